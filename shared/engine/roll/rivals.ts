// A node may need an address, a port or a volume that another node has until its own turn, as when a list has shifted.

import { fail, type Outcome } from '../model/outcome.ts';
import { rollOf } from '../model/rolls.ts';
import type { HeldByAnother } from '../resource/conflicts.ts';
import type { Step } from '../resource/step.ts';
import { rollsAwaiting } from './provisional.ts';
import { isHeldUp } from './waits.ts';

/** `retrying` is the step's outcome outside a roll. */
export async function awaitRival(step: Step, { holder, problem }: HeldByAnother, retrying: Outcome): Promise<Outcome> {
  const { stack, desired } = step.record;
  const [own, theirs] = [rollOf(desired), holder.stack === stack ? holder.desired.roll : undefined];
  if (!own || theirs?.block !== own.block || theirs.node.logicalId === own.node.logicalId) return retrying;
  if (own.batch === 1 && (await rollsAwaiting(step)) && (await isHeldUp(step, holder, [own.block]))) {
    const message = `It needs what ${holder.desired.name} keeps until its own turn, so the two cannot go one at a time. Put the old values back, or pass --batch all to take them down together. ${problem.message}`;
    return fail({ ...problem, code: 'in_use', message });
  }
  // The others go by whom it waits for, and so do not wait for it in turn.
  return retrying.type === 'requeue' ? { ...retrying, logicalId: holder.desired.logicalId } : retrying;
}
