import * as z from 'zod';
import type { Peers } from '../../shared/engine/index.ts';
import { stackOf } from './routing.ts';

/** Without `stacks`, a worker may take the steps of any. */
export const roleSchema = z.object({ isServer: z.boolean(), stacks: z.array(z.string()).readonly().optional() });
export type Role = z.infer<typeof roleSchema>;
export type Roles = [worker: string, role: Role][];

/** What each living worker of a store works on. A platform says where that is written. */
export abstract class Roster implements Peers {
  #role: Role = { isServer: false };

  /** Tells the others that this worker is at work, until the returned function is called. */
  async begin(role: Role): Promise<() => void> {
    this.#role = role;
    return this.announce(role);
  }

  workingOn(stack: string): string[] {
    const lane = stackOf({ stack });
    const among = (roles: Roles): string[] =>
      roles.filter(([, { stacks }]) => stacks?.includes(lane) ?? true).map(([worker]) => worker);
    const recent = among(this.recent());
    // That nobody is there fails a step, so it is never taken from memory.
    return recent.length > 0 ? recent : among(this.others());
  }

  isIdle(stack: string): boolean {
    return this.#role.stacks?.includes(stackOf({ stack })) === false && this.workingOn(stack).length === 0;
  }

  mayBind(): boolean {
    return this.#role.isServer || !this.others().some(([, { isServer }]) => isServer);
  }

  abstract isAwake(worker: string): boolean;

  protected abstract announce(role: Role): Promise<() => void>;

  /** The other living workers that have begun. */
  protected abstract others(): Roles;

  /** What `others` gave a moment ago, where it is costly. */
  protected recent(): Roles {
    return [];
  }
}
