import { userInfo } from 'node:os';
import type { Host } from '../shared/base/index.ts';

/** Who the user says that they are. */
export function actorOf(env: Host['env']): string {
  try {
    return env.PAWL_ACTOR?.trim() || userInfo().username;
  } catch {
    // A container's user may have no name.
    return 'pawl:cli';
  }
}
