// For a command that stands in for the alarms, where nothing else is running.

import { mapSome } from '../../base/index.ts';
import type { Runtime } from '../../engine/index.ts';
import { reconcileSchedule } from './run.ts';
import { listSchedules, readSchedule, type Schedule } from './schedule.ts';

type Named = Pick<Schedule, 'stack' | 'logicalId'>;

export async function dueSchedules(runtime: Runtime): Promise<Named[]> {
  const now = runtime.clock.now();
  return (await listSchedules(runtime)).filter(({ at, isBusy }) => at !== undefined && (at <= now || isBusy));
}

/** Looks at each whose time has come, and gives those that are still at work. */
export async function advanceSchedules(runtime: Runtime, schedules: Named[]): Promise<Named[]> {
  const busy = await mapSome(schedules, async ({ stack, logicalId }) => {
    await reconcileSchedule(runtime, stack, logicalId);
    return (await readSchedule(runtime, stack, logicalId))?.value.isBusy;
  });
  return schedules.filter((_, index) => busy[index]);
}
