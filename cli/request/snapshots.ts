import { schedulesOnDemand } from '../../infra/hosting.ts';
import type { StackSummary } from '../../shared/service/index.ts';
import type { Session } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { counted } from '../views/words.ts';
import { drain, working } from './follow.ts';

/** By stack. */
export type Schedules = Record<string, NonNullable<StackSummary['snapshots']>>;

/** Makes the snapshots that are due, and prunes. A deployment does that by itself. */
export async function makeDueSnapshots(session: Session): Promise<Schedules | undefined> {
  const { platform, service, terminal } = session;
  if (!platform?.work) return undefined;
  const { advanceSchedules, dueSchedules } = await schedulesOnDemand();
  let left = await dueSchedules(platform.runtime);
  const stacks = [...new Set(left.map(({ stack }) => stack))];
  if (stacks.length > 0) {
    terminal.draw([dim(`Keeping ${counted(left.length, 'schedule')} of snapshots…`)]);
    await working(session, { stacks }, async (pause) => {
      for (; left.length > 0; await pause()) left = await advanceSchedules(platform.runtime, left);
      for (const stack of stacks) await drain(session, stack, pause);
    }).finally(() => terminal.erase());
  }
  const all = (await service.stacks()).flatMap(({ stack, snapshots }) => (snapshots ? [[stack, snapshots]] : []));
  return all.length > 0 ? Object.fromEntries(all) : undefined;
}
