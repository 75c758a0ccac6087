import { setTimeout as sleep } from 'node:timers/promises';
import { type Host, refuse, SECOND } from '../../shared/base/index.ts';
import type { HttpServer } from '../local/http.ts';

/** Within the 30 s that Kubernetes allows by default. */
const DEFAULT_SECONDS = 25;
/** Long enough for a load balancer to see that the server is not ready. Requests then go to one that will work on them. */
const LISTEN_MS = 5 * SECOND;

/** How long a server that is told to stop gives the steps and requests that it has in hand. */
export function drainMsOf({ PAWL_DRAIN_SECONDS: text }: Host['env']): number {
  const seconds = Number(text?.trim() || DEFAULT_SECONDS);
  if (!(seconds >= 0 && seconds <= 3600))
    refuse('invalid', `PAWL_DRAIN_SECONDS is ${JSON.stringify(text)}. Set it to a number from 0 to 3600`);
  return seconds * SECOND;
}

/** For when the signal has come. `working` ends by itself within `drainMs`. */
export async function drain(server: HttpServer, working: Promise<void>, drainMs: number): Promise<void> {
  const deadline = performance.now() + drainMs;
  await Promise.race([working, sleep(LISTEN_MS, undefined, { ref: false })]);
  await Promise.all([working, server.close(Math.max(0, deadline - performance.now()))]);
}
