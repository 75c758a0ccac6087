import { setImmediate as nextTurn } from 'node:timers/promises';
import type { MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { Limiter } from '../base/http/limiter.ts';
import { cachePer, getOrAdd, refuse } from '../base/index.ts';
import { identify, inProcess, type Runtime } from '../service/host.ts';
import { GROUP_HEADER } from '../service/http/protocol.ts';
import type { ApiEnv } from './context.ts';
import { problem } from './responses.ts';

const MOST_AT_ONCE = 8;

const lanes = cachePer((_: Runtime) => new Map<string, Limiter>());

export const CHAT_BYTES = 64 * 1024;

/** Goes before `readBody`, so that no body is read for a stranger, or while its request waits for a turn. */
export const requireToken: MiddlewareHandler<ApiEnv> = async (c, next) => {
  const { runtime } = c.var.backend;
  const caller = await identify(runtime, c.req.header('authorization'), c.req.header(GROUP_HEADER));
  if ('refused' in caller)
    return problem(401, 'credentials', caller.refused, { 'www-authenticate': 'Bearer realm="pawl"' });
  c.env?.onToken?.(caller.name);
  c.set('caller', caller);
  c.set('service', inProcess(c.var.backend, caller));
  return inLane(runtime, caller.name, next);
};

/** Keeps the bytes as they were sent, since chat signs them. */
export function readBody(maxSize: number): MiddlewareHandler<ApiEnv> {
  const limit = bodyLimit({
    maxSize,
    onError: () => problem(413, 'too_large', `The body is larger than ${maxSize} bytes`),
  });
  return async (c, next) => {
    if (!/^(identity)?$/i.test(c.req.header('content-encoding') ?? ''))
      refuse('invalid', 'Send the body uncompressed, with no Content-Encoding');
    const read = async (): Promise<void> => c.set('body', new Uint8Array(await c.req.arrayBuffer()));
    const tooLarge = await limit(c, read).catch(() => refuse('invalid', 'The body was cut short'));
    return tooLarge ?? next();
  };
}

/** A token's requests wait for each other, unread, so that one token takes neither all the memory nor every turn. */
async function inLane<T>(runtime: Runtime, token: string, work: () => Promise<T>): Promise<T> {
  const lane = getOrAdd(lanes(runtime), token, () => new Limiter(MOST_AT_ONCE));
  const release = await lane.take();
  try {
    return await work();
  } finally {
    // With a store that answers at once, the next in line would otherwise start before any other socket is read.
    void nextTurn().then(() => release());
  }
}
