import { cachePer, DAY, getOrAdd, HOUR, ValidationError } from '../../base/index.ts';
import { idleDelay, type Runtime, reject } from '../../engine/index.ts';
import { SCHEDULE, startSweep } from './api.ts';
import { beat } from './hold.ts';
import { notes, runs } from './records.ts';
import { operatorSettings } from './settings.ts';

/** Starts a sweep if one is due. Otherwise it costs two reads, and now and then the heartbeat's write. */
export async function keepSchedule(runtime: Runtime): Promise<void> {
  const { signs } = await beat(runtime);
  const now = runtime.clock.now();
  const last = await notes(runtime).get('scheduled');
  // A sweep's report is what tells of a hold, so one brings a sweep at once, and then at least daily.
  const isUntold =
    Object.values(signs).some(({ at }) => at > Number(last?.value ?? 0) || now >= Number(last?.value) + DAY) ||
    // Only a sweep ends a silence, so one that could not read the cloud is soon followed by the next.
    (signs.silence !== undefined && now >= Number(last?.value) + idleDelay(runtime, signs.silence.at));
  if (last && !isUntold && now < Number(last.value) + periodOf(runtime)) return;
  // Without policies nothing else is urgent, so the first sweep waits for a whole period.
  if (last || isUntold || runtime.env.PAWL_POLICIES?.trim()) {
    const running = await notes(runtime).get('running');
    const busy = running && (await runs(runtime).get(running.value))?.value;
    if (busy && busy.stage !== 'done') return;
    // Ticks that come together read the same note, and so start the same sweep.
    const origin = { source: SCHEDULE, id: `after ${last?.value ?? 'none'}` };
    await startSweep(runtime, origin).catch((error: unknown) => {
      if (!(error instanceof ValidationError)) throw error;
      return reject(runtime, origin, undefined, error.problems, { type: 'pawl.sweep' });
    });
  }
  await notes(runtime).put('scheduled', String(now), last?.version);
}

const periodsByText = cachePer((_: Runtime) => new Map<string | undefined, number>());

/** Policies that are wrong are told when the sweep is due, and not each minute. */
function periodOf(runtime: Runtime): number {
  return getOrAdd(periodsByText(runtime), runtime.env.PAWL_POLICIES, () => {
    try {
      return operatorSettings(runtime).every ?? HOUR;
    } catch (error) {
      if (error instanceof ValidationError) return HOUR;
      throw error;
    }
  });
}
