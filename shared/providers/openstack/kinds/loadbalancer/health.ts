import * as z from 'zod';
import { SECOND } from '../../../../base/index.ts';
import type { Context, Health } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { together } from '../support/sharing.ts';
import { readAncestor } from './family.ts';
import type { Answer } from './octavia.ts';

/** By default an amphora reports this often. */
const HEARTBEAT_SECONDS = 10;

/** A member that is `DRAINING` has weight 0, and passes its checks. One that is `OFFLINE` has yet to be reported on. */
const STATES: Record<string, Health['state']> = { ONLINE: 'healthy', DRAINING: 'healthy', ERROR: 'failing' };

const monitorAnswer = z.object({
  healthmonitor: z.object({
    admin_state_up: z.boolean(),
    delay: z.number(),
    timeout: z.number(),
    max_retries_down: z.number(),
  }),
});

/** How long the pool's monitor can take to report a dead member. Undefined if nothing checks the pool. */
async function lagOf(context: Context, id: string): Promise<number | undefined> {
  const pool = await readAncestor(context, 'pool', id);
  // So is one that is disabled or has no listener, and every pool of a provider that reports nothing.
  if (!pool?.healthmonitor_id || pool.operating_status === 'OFFLINE') return undefined;
  const url = path`/lbaas/healthmonitors/${String(pool.healthmonitor_id)}`;
  const monitor = (await service(context, 'load-balancer').getOrMissing(url, monitorAnswer))?.healthmonitor;
  if (!monitor?.admin_state_up) return undefined;
  return ((monitor.delay + monitor.timeout) * monitor.max_retries_down + HEARTBEAT_SECONDS) * SECOND;
}

/** What the pool's monitor says of each of these members that it checks. */
export async function healthIn(context: Context, pool: string, members: () => Promise<Answer[]>): Promise<Health[]> {
  const lagMs = await together(context, `monitor of ${pool}`, () => lagOf(context, pool));
  if (lagMs === undefined) return [];
  return (await members())
    .filter(({ admin_state_up, operating_status }) => admin_state_up !== false && operating_status !== 'NO_MONITOR')
    .map(({ address, protocol_port, operating_status }) => ({
      state: STATES[String(operating_status)] ?? 'unknown',
      detail: `${address} port ${protocol_port} is ${operating_status} in pool ${pool}`,
      lagMs,
    }));
}
