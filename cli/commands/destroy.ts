import type { JsonObject } from '../../shared/base/index.ts';
import { withTerms } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { stackToDestroy } from '../configuration.ts';
import { change } from '../request/change.ts';
import { destroy } from '../request/destroy.ts';
import { destroyOptions } from '../request/options.ts';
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
    const [attending, prepared] = [{ ...session, attend }, (): Promise<JsonObject> => prepare(session, stack)];
    const isPartial = session.flags.has('target');
    return report(session, await (isPartial ? change(attending, prepared) : destroy(attending, stack, prepared)));
  });
}

async function prepare(session: Session, stack: string): Promise<JsonObject> {
  const event = { type, data: { stack, ...destroyOptions(session.flags) } };
  const { plan, terms } = await reviewOf(session, event);
  if (plan.changes.length > 0) {
    const details = session.flags.has('yes') ? [] : [...(await changeLines(plan.changes)), ''];
    session.terminal.say(...details, ...summaryLines(plan));
    const what = showLoss(plan.changes);
    await confirm(
      session,
      `This deletes ${what}. ${plan.targets ? 'Go on' : `Destroy ${stack}`}?`,
      `This would delete ${what}`,
    );
  }
  return withTerms(event, terms);
}
