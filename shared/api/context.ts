import type { Context, HonoRequest } from 'hono';
import { refuse } from '../base/index.ts';
import type { Backend } from '../service/host.ts';
import type { Caller, PawlService } from '../service/index.ts';
import type { Metric } from './prometheus.ts';

/** What the routes need of a platform. */
export interface ApiBackend extends Backend {
  /** What only the process that runs the functions can measure. */
  metrics?(): Promise<Metric[]>;
  /** Rejects if the queue cannot be read. */
  checkQueue?(): Promise<unknown>;
}

export interface ApiEnv {
  /** `onToken` tells the server whose connection this is, once the token is verified. `stopping` is its signal. */
  Bindings: { onToken?(name: string): void; stopping?: AbortSignal };
  /** `requireToken` sets `caller`, and `service` with that caller's rights. `readBody` sets `body`. */
  Variables: { backend: ApiBackend; service: PawlService; caller: Caller; body: Uint8Array };
}
export type ApiContext = Context<ApiEnv>;

/** The id in an address that `locationOf` made. */
export function idIn(req: HonoRequest<string>): string {
  return req.param('id') || req.query('id') || refuse('invalid', 'Give the id at the end of the path, or as ?id=ID');
}
