// Every method of `PawlService`, as HTTP carries it. One line here gives its route, its description and its client.

import * as z from 'zod';
import { isObject, type Json, type JsonObject } from '../../base/index.ts';
import { checkSchema } from '../../jobs/check/request.ts';
import { auditQuerySchema } from '../audit.ts';
import { EVENT_BYTES } from '../events/envelope.ts';
import type { PawlService } from '../service.ts';

export type MethodName = keyof PawlService;

export interface Method<Args = unknown[]> {
  /**
   * Whether it stores anything. Either is sent again when no answer comes, so a write must act once however often it
   * is called. This grants nothing: the service checks the caller's rights.
   */
  access: 'read' | 'write';
  summary: string;
  args: z.ZodType<Args>;
  /** The most that its arguments may take, as JSON. */
  bytes: number;
  /** It removes something, so after a lost answer `not_found` means that it is done. */
  removes?: true;
}

const MIB = 2 ** 20;
const EVENT = { bytes: EVENT_BYTES + 4096 };
const STATE = { bytes: 32 * MIB };

const method =
  (access: Method['access']) =>
  <const Items extends [] | [z.ZodType, ...z.ZodType[]]>(
    summary: string,
    items: Items,
    more: Partial<Pick<Method, 'bytes' | 'removes'>> = {},
  ) => ({
    access,
    summary,
    args: z.tuple(items as [z.ZodType]) as unknown as z.ZodTuple<Items, null>,
    bytes: MIB,
    ...more,
  });
const [read, write] = [method('read'), method('write')];

/** Long enough for any address. A store may refuse a key with a control character. */
const text = z
  .string()
  .max(2000)
  .regex(/^\P{Cc}*$/u, 'Must have no control character');
/** Of a stack or a dead letter. The service answers that there is none of a name that none could have. */
const name = z.string().max(2000);
const flag = z.boolean().optional();
const object = z.custom<JsonObject>(isObject, 'Must be an object').meta({ type: 'object' });
const event = object.describe('As for `POST /events`.');
const actor = text.describe("Whom the token's holder acts for. It is added to the token's name.");
const origin = z.object({ id: text, source: text });
const place = { stack: text, cloud: text.optional(), region: text.optional() };
const adoption = z.object({ ...place, name: text, kind: text, id: text, protect: z.literal(true).optional() });
const deciding = z.strictObject({ id: text, actor: actor.optional(), comment: text.optional() });
const step = z.union([z.string(), z.number()]);
const entry = z.object({
  address: z.string(),
  block: z.string(),
  module: z.string(),
  type: z.string(),
  name: z.string(),
  key: step.optional(),
  provider: z.string().optional(),
  standing: z.enum(['managed', 'data', 'tainted', 'deposed']),
  attributes: object,
  sensitive: z.array(z.array(step)),
  dependencies: z.array(z.string()),
});
const sealing = z.strictObject({ stack: text, purpose: z.literal('saved plan').optional() });
const attending = z.strictObject({ id: text.max(64), stack: text, request: origin });
const instance = z.strictObject({ logicalId: text.min(1).max(400), token: text });
const task = instance.extend({ activity: z.enum(['create', 'confirm', 'destroy']) });
const note = z.string().transform((it) => it.slice(0, 1000));
const taskResult = z.strictObject({
  error: note.optional(),
  warnings: z.array(note).max(100).optional(),
  outputs: z
    .record(z.string().regex(/^(id|content_\w{1,20})$/), z.string().max(200))
    .refine((it) => Object.keys(it).length <= 20)
    .optional(),
});
const input = z.union([
  z.strictObject({ secret: text }),
  z.strictObject({ resource: z.string(), path: z.array(step) }),
]);
const wanted = z.union([
  z.strictObject({ input, of: instance.optional() }),
  z.strictObject({ field: text, of: instance }),
]);

export const METHODS: { [Name in MethodName]: Method<Parameters<PawlService[Name]>> } = {
  validate: read('Check an event, and queue nothing', [event], EVENT),
  plan: read('What an event would do', [event], EVENT),
  review: read(
    'The plan to agree to, and the terms that hold the event to it',
    [event, z.strictObject({ thorough: flag, strict: flag, exact: flag }).optional()],
    EVENT,
  ),
  submit: write('Queue an event', [event], EVENT),
  result: read('What became of a request', [origin, z.strictObject({ event, at: z.number() }).optional()], EVENT),
  letterOf: read('The dead letter that a request has become', [origin, z.number()]),
  progress: read('How far each resource of a revision has come', [name, z.int()]),

  approvals: read('The requests that wait for approval', []),
  approval: read('A request that needs approval, with its plan', [text]),
  approve: write('Let the plan of a waiting request run', [deciding]),
  reject: write('Turn a waiting request down', [deciding]),
  withdraw: write("Take back one of the token's own waiting requests", [deciding]),

  stacks: read('The stacks that the token may see', []),
  stack: read('A stack without its resources', [name]),
  status: read('A stack with its resources', [name]),
  history: read("A stack's requests and steps", [name]),
  outputs: write("A stack's outputs. To reveal a sensitive one is logged", [
    name,
    z.strictObject({ reveal: flag }).optional(),
  ]),

  audit: read('A page of the audit log, newest first', [auditQuerySchema.optional()]),
  auditChanges: read("One part of an audit entry's changes", [name, z.int().min(0).optional()]),

  resources: read('What a stack wants, or still has', [name]),
  unknownPart: read('What the cloud has of a stack, and the store lacks', [name]),
  find: read('A resource of a kind, by its id or its name', [text, text]),
  inspect: read('What a delete or a detach would act on', [event]),

  planImport: read('The event that imports a resource as it is', [adoption]),
  planStateImport: read(
    'The manifest that adopts a Terraform state',
    [z.strictObject({ ...place, entries: z.array(entry) })],
    STATE,
  ),
  locateState: read(
    'What the cloud has for each entry of a Terraform state',
    [z.strictObject({ stack: text, sought: z.array(z.object({ entry, cloud: text.optional() })) })],
    STATE,
  ),
  provenance: read("Where a stack's resources have come from", [name]),
  orphans: read("The orphans in a sweep's report", [z.strictObject({ report: text, stack: text.optional() })]),
  planAdoption: read('The event that adopts an orphan', [adoption]),
  manifest: read("A stack's manifest, or one resource's entry", [name, text]),

  seal: read("Seal a stack's sensitive values", [sealing, z.array(z.custom<Json>())], STATE),
  open: write("Open a stack's sealed values", [sealing, z.array(z.string())], STATE),
  storedResources: read("A stack's resources as they are stored", [text]),
  awaitResult: write('Say whether a command waits for a request that replaces', [text, text, z.boolean()]),
  attend: write('Say that a command is at hand for provisioners and local files', [attending]),
  leave: write('Say that the command has left', [attending]),
  localTasks: read('What waits for the command', [attending]),
  beginTask: write('Say that provisioners are about to run', [attending, task]),
  finishTask: write('Say how a task ended', [attending, task, taskResult]),
  localInstances: read('The instances that names have', [text, z.array(z.string())], EVENT),
  localValues: write('The values that a task refers to', [text, z.array(wanted), z.int().optional()], EVENT),

  kubeconfigs: read('The kubeconfigs that the token may check', []),
  cluster: read('What a check would call its cluster', [checkSchema]),

  sweepProgress: read('How far a sweep has come', [origin]),
  report: read("A sweep's report", [
    z.strictObject({ id: text.optional(), limit: z.int().min(0).optional() }).optional(),
  ]),
  spare: write('Keep findings from every sweep', [
    z.strictObject({ report: text.optional(), ids: z.array(text), actor }),
  ]),
  unspare: write('Stop keeping findings from sweeps', [z.strictObject({ ids: z.array(text), actor })]),
  cleanupHold: write('Why cleanup is on hold', []),
  pauseCleanup: write('Put cleanup on hold', [z.strictObject({ actor })]),
  resumeCleanup: write('End the hold on cleanup', [z.strictObject({ actor, shown: z.string().optional() })]),

  deadLetters: read('The dead letters', []),
  deadLetter: read('One dead letter, with its body', [name]),
  redrive: write('Send a dead letter again', [name], { removes: true }),
  discard: write('Remove a dead letter', [name], { removes: true }),

  metrics: read('Counts over every stack', []),
  health: read('Whether the store answers', []),
};

export const METHOD_NAMES = Object.keys(METHODS) as MethodName[];
