// What a token's `needs_approval` and `max_ttl` add to each of its events, for intake to hold it to.

import * as z from 'zod';
import { refuse } from '../base/index.ts';
import type { Request, Restrictions } from '../engine/index.ts';
import type { Scope } from './caller.ts';

export const restrictionsSchema = z.object({
  sender: z.string(),
  needsApproval: z.boolean().optional(),
  maxTtlMs: z.number().positive().optional(),
});

export function restrictionsOf({ needsApproval, maxTtlMs }: Scope, sender = ''): Restrictions | undefined {
  return needsApproval || maxTtlMs ? { sender, needsApproval, maxTtlMs } : undefined;
}

/** Only a report says beforehand what a sweep will delete. */
export function refuseBlindSweep({ restrictions, action }: Request): void {
  if (!restrictions?.needsApproval || action.type !== 'sweep') return;
  const { dry_run, approve, expire } = action.options;
  if (dry_run || (approve && !expire)) return;
  const wayOut = 'Make a report with "pawl sweep", and ask for its deletes with "pawl sweep --approve REPORT"';
  refuse('forbidden', `This token needs approval, and a sweep that acts at once has no plan to approve. ${wayOut}`);
}

/** For what may lead to a delete, and has no plan that could be approved. */
export function requireNoApproval({ needsApproval }: Scope, what: string): void {
  if (needsApproval) refuse('forbidden', `${what} may lead to deletes, and this token needs approval for those`);
}
