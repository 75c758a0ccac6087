// `POST /service/METHOD`, for each method of the service.

import type { MiddlewareHandler } from 'hono';
import { toDotPath } from 'zod/v4/core';
import {
  isAboutResource,
  isTooDense,
  jsonIn,
  MINUTE,
  ProviderError,
  refuse,
  unpackText,
  ValidationError,
  VERSION,
} from '../base/index.ts';
import { inProcess } from '../service/host.ts';
import { METHODS, type MethodName } from '../service/http/methods.ts';
import {
  bodyOf,
  CLOUD_FAILED,
  HEARTBEAT_MS,
  TIME_HEADER,
  VERSION_HEADER,
  versionMismatch,
} from '../service/http/protocol.ts';
import { patiently } from '../service/index.ts';
import type { ApiContext, ApiEnv } from './context.ts';
import { JSON_HEADERS, json, refused, unavailable } from './responses.ts';

const LONGEST_CALL_MS = 15 * MINUTE;
/** Far past what an event may have, and far short of what would overflow the stack. */
const DEEPEST = 200;

/** All that needs no cloud, no key and no write to the store. */
const WHEN_CONFINED: MethodName[] = [
  ...(['health', 'validate', 'submit', 'result', 'letterOf', 'progress', 'sweepProgress', 'report'] as const),
  ...(['stacks', 'stack', 'status', 'history', 'outputs', 'resources', 'provenance'] as const),
  ...(['approvals', 'approval', 'deadLetters', 'deadLetter', 'audit', 'auditChanges', 'metrics'] as const),
];

/** Marks each answer as Pawl's, whatever it says. */
export const stamp: MiddlewareHandler<ApiEnv> = async (c, next) => {
  await next();
  c.res.headers.set(VERSION_HEADER, VERSION);
  c.res.headers.set(TIME_HEADER, String(c.get('backend')?.runtime.clock.now() ?? Date.now()));
};

export async function postCall(name: MethodName, c: ApiContext): Promise<Response> {
  const { backend, caller, body } = c.var;
  const version = c.req.header(VERSION_HEADER);
  const mismatch = version && versionMismatch(version);
  if (mismatch) refuse('unsupported', mismatch);
  if (backend.confined && !WHEN_CONFINED.includes(name))
    refuse(
      'unsupported',
      `This deployment takes events and shows stacks, and runs no other command. ${backend.confined}`,
    );
  const args = argumentsIn(name, body);
  const service = inProcess(backend, { ...caller, patience: () => patiently() });
  const answer = (service[name] as (...args: unknown[]) => Promise<unknown>)(...args).then(
    // Only Pawl's own client unpacks.
    (result) => new Response(bodyOf({ result }, version !== undefined), { headers: JSON_HEADERS }),
    (error: Error) => failure(c, error),
  );
  const early = await withinHeartbeat(answer);
  if (early) return early;
  const late = new ProviderError(
    'deadline',
    `The server did not finish "${name}" in ${LONGEST_CALL_MS / MINUTE} minutes`,
  );
  return withHeartbeat(answer, () => failure(c, late));
}

/** What a cloud said is for the caller, as it is in a resource's status. Anything else is for the log. */
function failure({ req, var: { backend } }: ApiContext, error: Error): Response {
  if (error instanceof ValidationError) return refused(error);
  if (isAboutResource(error))
    return json(CLOUD_FAILED, { error: error.problem, handling: error.handling, retry_after_ms: error.retryAfterMs });
  // A bug would only happen again.
  return unavailable(
    backend.runtime.log,
    `${req.method} ${req.path}`,
    error,
    error instanceof ProviderError ? 503 : 500,
  );
}

function withinHeartbeat(answer: Promise<Response>): Promise<Response | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, HEARTBEAT_MS, undefined);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The status has to go first, so that of a failure goes in the body. */
function withHeartbeat(answer: Promise<Response>, tooLate: () => Response): Response {
  const deadline = Date.now() + LONGEST_CALL_MS;
  const encoder = new TextEncoder();
  const stream = new ReadableStream<Uint8Array>({
    start: (out) => out.enqueue(encoder.encode(' ')),
    async pull(out) {
      const done = Date.now() > deadline ? tooLate() : await withinHeartbeat(answer);
      if (!done) return out.enqueue(encoder.encode(' '));
      const text = done.ok ? await done.text() : JSON.stringify({ ...Object(await done.json()), status: done.status });
      out.enqueue(encoder.encode(text));
      out.close();
    },
  });
  return new Response(stream, { headers: { ...JSON_HEADERS, 'x-accel-buffering': 'no' } });
}

/** No refusal quotes an argument, which may be sensitive. */
function argumentsIn(name: MethodName, body: Uint8Array): unknown[] {
  const { args: schema, bytes } = METHODS[name];
  let call = parsed(Buffer.from(body).toString());
  if (typeof call.packed === 'string') call = parsed(unpackedUpTo(call.packed, bytes));
  const { args = [] } = call;
  // JSON has no other way to leave out an argument that is not the last.
  const { data, error } = schema.safeParse(Array.isArray(args) ? args.map((it) => it ?? undefined) : args);
  if (data) return data;
  throw new ValidationError(
    error.issues.slice(0, 20).map(({ path, message }) => ({
      code: 'invalid',
      field: toDotPath(['args', ...path]).slice(0, 200),
      message: message.slice(0, 200),
    })),
  );
}

function parsed(text: string): { args?: unknown; packed?: unknown } {
  if (isTooDense(text)) refuse('too_large', 'The call has too many keys and values');
  const value = text.trim() ? jsonIn(text.replace(/^\uFEFF/, '')) : {};
  if (typeof value !== 'object' || !value || Array.isArray(value))
    refuse('invalid', 'The body must be JSON, such as {"args":["web"]}');
  if (isDeeper(value, DEEPEST)) refuse('too_large', 'The call is nested too deeply');
  return value;
}

function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => isDeeper(item, levels - 1));
}

function unpackedUpTo(packed: string, bytes: number): string {
  try {
    return unpackText(packed, bytes);
  } catch (error) {
    return error instanceof RangeError
      ? refuse('too_large', `The call is larger than ${bytes} bytes`)
      : refuse('invalid', '"packed" is not deflated JSON in base64');
  }
}
