import type { JsonObject } from '../../shared/base/index.ts';
import { withTerms } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { stackToDestroy } from '../configuration.ts';
import { destroy } from '../request/destroy.ts';
import { report } from '../request/report.ts';
import { confirm, reviewOf } from '../request/review.ts';
import { existingStack, type Session, withSession } from '../session.ts';
import { changeLines, showLoss, summaryLines } from '../views/plan.ts';

const type = 'pawl.stack.destroy';

export async function run(invocation: Invocation): Promise<number> {
  const { stack, attend, logIn } = await stackToDestroy(invocation, invocation.operands[0]);
  // Looked for without writing, so that a command in the wrong folder leaves no state there.
  await withSession(invocation, 'read', (session) => existingStack(session, stack));
  return withSession(invocation, 'write', async (session) => {
    await logIn?.(session);
    return report(session, await destroy({ ...session, attend }, stack, () => prepare(session, stack)));
  });
}

async function prepare(session: Session, stack: string): Promise<JsonObject> {
  const event = { type, data: { stack } };
  const { plan, terms } = await reviewOf(session, event);
  if (plan.changes.length > 0) {
    const details = session.flags.has('yes') ? [] : [...(await changeLines(plan.changes)), ''];
    session.terminal.say(...details, ...summaryLines(plan));
    const what = showLoss(plan.changes);
    await confirm(session, `This deletes ${what}. Destroy ${stack}?`, `This would delete ${what}`);
  }
  return withTerms(event, terms);
}
