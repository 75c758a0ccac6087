import * as z from 'zod';
import { EVENT_BYTES, envelopeSchema } from '../service/events/envelope.ts';
import { EVENT_TYPES } from '../service/events/types.ts';
import { METHODS } from '../service/http/methods.ts';
import { CLOUD_FAILED, SERVICE_PATH } from '../service/http/protocol.ts';
import { commandSchema } from './bot.ts';
import { CHAT_BYTES } from './middleware.ts';
import * as bodies from './schemas.ts';

interface Operation {
  operationId: string;
  summary: string;
  /** It needs no bearer token. */
  open?: true;
  query?: string[];
  body?: { maxBytes: number; schema: SchemaName | `${string}Call`; type?: string };
  /** The body of each success. */
  answers: Record<number, SchemaName>;
  errors?: (keyof typeof ERRORS)[];
}
type SchemaName = keyof typeof SCHEMAS;

const ERRORS = {
  400: 'The request is wrong. `problems` lists every mistake.',
  401: 'The token or the signature is missing or wrong.',
  403: 'The token lacks the right.',
  404: 'There is no such thing, or it is still queued.',
  413: 'The body is larger than `x-max-bytes`.',
  [CLOUD_FAILED]: 'A cloud failed, or could not be reached.',
  429: 'The token has too many requests waiting. Send it again after `Retry-After`.',
  503: 'The store or the identity provider failed, or a setting is wrong.',
};

const events = [...EVENT_TYPES].map(([type, { schema }]) =>
  envelopeSchema.extend({ type: z.literal(type), data: schema }),
);

const SCHEMAS = {
  ...bodies,
  Event: z.union(events).describe("A CloudEvent or a bare event. event.schema.json also has each kind's `spec`."),
  Queued: z.object({ id: z.string() }).describe('It is stored. The header `Location` says where its result will be.'),
  Request: z.object({ id: z.string(), ...bodies.RequestResult.shape }),
  Stacks: z.object({ stacks: z.array(bodies.StackSummary) }),
  Metrics: z.string().describe("Prometheus's text format."),
  Health: z.object({ status: z.literal('ok') }),
  Ready: z.object({ status: z.literal('ready') }),
  Description: z.looseObject({ openapi: z.string() }),
  CallResult: z
    .object({ result: z.unknown().optional() })
    .describe('What the method of `PawlService` gives. A call that fails after 10 s has `error` and `status` here.'),
  CallError: bodies.ErrorBody.extend({ handling: z.string(), retry_after_ms: z.number().optional() }),
  Command: commandSchema,
  SlashCommand: z.looseObject({ user_id: z.string(), text: z.string().optional() }),
  SlashReply: z.looseObject({ response_type: z.enum(['ephemeral', 'in_channel']), text: z.string() }).partial(),
};

const request = { summary: 'What became of an event', answers: { 200: 'Request' } } as const;
const reply = { summary: 'The reply to a queued chat command', answers: { 200: 'CommandReply' } } as const;
const slash = {
  open: true,
  body: { maxBytes: CHAT_BYTES, schema: 'SlashCommand', type: 'application/x-www-form-urlencoded' },
  answers: { 200: 'SlashReply' },
  errors: [401],
} satisfies Partial<Operation>;

const OPERATIONS: Record<string, Operation> = {
  'post /events': {
    operationId: 'publishEvent',
    summary: 'Publish an event',
    body: { maxBytes: EVENT_BYTES, schema: 'Event' },
    answers: { 202: 'Queued' },
    errors: [403, 429],
  },
  'get /requests/{id}': { operationId: 'getRequest', ...request, query: ['source'], errors: [404] },
  'get /requests': { operationId: 'findRequest', ...request, query: ['id', 'source'], errors: [400, 404] },
  'get /stacks': {
    operationId: 'listStacks',
    summary: 'The stacks that the token may see',
    answers: { 200: 'Stacks' },
  },
  'get /stacks/{name}': {
    operationId: 'getStack',
    summary: 'One stack',
    answers: { 200: 'StackStatus' },
    errors: [403, 404],
  },
  'get /metrics': { operationId: 'getMetrics', summary: 'Metrics', answers: { 200: 'Metrics' }, errors: [403] },
  'get /health': {
    operationId: 'getHealth',
    summary: 'Whether the store answers',
    open: true,
    answers: { 200: 'Health' },
  },
  'get /sign-in': {
    operationId: 'getSignIn',
    summary: 'Where people sign in',
    open: true,
    answers: { 200: 'SignIn' },
    errors: [404],
  },
  'get /whoami': { operationId: 'getCaller', summary: 'Whose token this is', answers: { 200: 'Caller' } },
  'get /ready': {
    operationId: 'getReady',
    summary: 'Whether this server should be sent requests',
    open: true,
    answers: { 200: 'Ready' },
  },
  'get /openapi.json': {
    operationId: 'describe',
    summary: 'This document',
    open: true,
    answers: { 200: 'Description' },
  },
  'post /chat/slack': { operationId: 'slack', summary: 'A slash command, signed by Slack', ...slash },
  'post /chat/mattermost': { operationId: 'mattermost', summary: "A slash command, with Mattermost's token", ...slash },
  'post /chat/commands': {
    operationId: 'sendCommand',
    summary: 'A chat command from any other bot',
    body: { maxBytes: CHAT_BYTES, schema: 'Command' },
    answers: { 200: 'CommandReply', 202: 'CommandReply' },
    errors: [429],
  },
  'get /chat/commands/{id}': { operationId: 'getCommand', ...reply, errors: [404] },
  'get /chat/commands': { operationId: 'findCommand', ...reply, query: ['id'], errors: [400, 404] },
};

const calls = Object.entries(METHODS);
for (const [name, { access, summary, bytes }] of calls) {
  OPERATIONS[`post ${SERVICE_PATH}/${name}`] = {
    operationId: `service.${name}`,
    summary: access === 'read' ? `${summary}. It stores nothing` : summary,
    body: { maxBytes: bytes, schema: `${name}Call` },
    answers: { 200: 'CallResult' },
    errors: [403, CLOUD_FAILED, 429],
  };
}

const uri = (name: string): string => `#/components/schemas/${name}`;

/** The routes of `app.ts` in OpenAPI 3.1. A test holds the two together. */
export function openApi(): object {
  const paths: Record<string, object> = {};
  for (const [route, operation] of Object.entries(OPERATIONS)) {
    const [method = '', path = ''] = route.split(' ');
    paths[path] = { ...paths[path], [method]: describe(path, operation) };
  }
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(SCHEMAS).sort(([a], [b]) => (a < b ? -1 : 1))) registry.add(schema, { id });
  for (const [name, { args }] of calls) registry.add(z.object({ args }), { id: `${name}Call` });
  const { schemas } = z.toJSONSchema(registry, {
    uri,
    io: 'input',
    unrepresentable: 'any',
    override({ jsonSchema }) {
      // JSON Schema allows no empty list here.
      if (jsonSchema.prefixItems?.length === 0) delete jsonSchema.prefixItems;
    },
  });
  return {
    openapi: '3.1.0',
    info: { title: 'Pawl', version: '1' },
    paths,
    components: {
      // An `$id` may not hold a fragment, and would change what each `$ref` is relative to.
      schemas: Object.fromEntries(Object.entries(schemas).map(([id, { $schema, $id, ...schema }]) => [id, schema])),
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
    },
  };
}

function describe(path: string, { open, query = [], body, answers, errors = [], ...about }: Operation): object {
  const content = (name: string, type = name === 'Metrics' ? 'text/plain' : 'application/json'): object => ({
    content: { [type]: { schema: { $ref: uri(name) } } },
  });
  const parameter = (name: string, place: string): object => ({
    name,
    in: place,
    required: name !== 'source',
    schema: { type: 'string' },
  });
  const failures = [
    ...errors,
    ...(open ? [] : ([401, 403] as const)),
    ...(body ? ([400, 413] as const) : []),
    503 as const,
  ];
  return {
    ...about,
    security: open ? [] : [{ token: [] }],
    parameters: [
      ...(path.match(/(?<=\{)\w+/g) ?? []).map((name) => parameter(name, 'path')),
      ...query.map((name) => parameter(name, 'query')),
    ],
    requestBody: body && { required: true, 'x-max-bytes': body.maxBytes, ...content(body.schema, body.type) },
    responses: Object.fromEntries([
      ...Object.entries(answers).map(([status, name]) => [
        status,
        { description: status === '202' ? 'Queued.' : 'OK.', ...content(name) },
      ]),
      ...failures.map((status) => [
        status,
        { description: ERRORS[status], ...content(status === CLOUD_FAILED ? 'CallError' : 'ErrorBody') },
      ]),
    ]),
  };
}
