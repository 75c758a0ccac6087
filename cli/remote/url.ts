import type { Host } from '../../shared/base/index.ts';

/** Whether commands go to a server. */
export function isRemote(env: Host['env']): boolean {
  return Boolean(env.PAWL_URL?.trim());
}
