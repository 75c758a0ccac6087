import { refuse } from '../base/index.ts';
import { deadLetters, isShown, isTroubled, overdueNow, resources, stacks, summaryOf } from '../engine/index.ts';
import { isOnHold } from '../jobs/cleanup/hold.ts';
import { countOverdue } from '../jobs/snapshots/status.ts';
import { isAdHoc } from '../sdk/index.ts';
import { openApprovals } from './approvals/records.ts';
import { isLimited } from './caller.ts';
import type { CallContext } from './context.ts';
import type { StoreMetrics } from './service.ts';

export async function storeMetrics({ runtime, scope }: CallContext): Promise<StoreMetrics> {
  if (isLimited(scope)) refuse('forbidden', 'The metrics are about every stack, and this token is limited');
  const phases = { working: 0, ready: 0, failed: 0, destroyed: 0 };
  const troubled: Record<string, number> = { stuck: 0, blocked: 0, failed: 0 };
  const drift = { drifted_stacks: 0, drifted_resources: 0 };
  let overdue = 0;
  for await (const { value: stack } of stacks(runtime).scan()) {
    const isUsers = !isAdHoc(stack.stack);
    if (isUsers) phases[stack.phase] += 1;
    const drifted = summaryOf(stack).drifted?.total ?? 0;
    drift.drifted_stacks += Math.sign(drifted);
    drift.drifted_resources += drifted;
    if (await overdueNow(runtime, stack)) overdue += 1;
    if (stack.phase === 'ready' || stack.phase === 'destroyed') continue;
    for await (const { value } of resources(runtime, stack.stack).scan()) {
      // A request by cloud id that has failed is over, and nothing would ever clear it.
      if (isTroubled(value) && isShown(value) && (isUsers || value.phase === 'stuck'))
        troubled[value.phase] = (troubled[value.phase] ?? 0) + 1;
    }
  }
  let letters = 0;
  for await (const { value } of deadLetters(runtime).scan('', 16)) if (!value.part) letters += 1;
  return {
    stacks: phases,
    troubled_resources: troubled,
    dead_letters: letters,
    cleanup_on_hold: await isOnHold(runtime),
    ...drift,
    overdue_expiries: overdue,
    overdue_snapshots: await countOverdue(runtime),
    waiting_approvals: (await openApprovals(runtime)).filter(({ state }) => state === 'waiting').length,
  };
}
