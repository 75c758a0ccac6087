import { type Diagnostic, HOUR, MINUTE, ProviderError, SECOND } from '../../base/index.ts';
import {
  alarms,
  installationOf,
  isAnothers,
  isWorking,
  managedKind,
  notOurs,
  type ResourceRecord,
  type Runtime,
  readAlone,
  readingContext,
  resources,
  type StackRecord,
  stacks,
  untilWon,
} from '../../engine/index.ts';
import type { Context, Observed } from '../../sdk/index.ts';
import { isInDoubt, suspect, trustOf } from '../cleanup/hold.ts';
import { noteAlert, sendNews } from './alert.ts';
import { ask, asking, entriesOf, isLeaving, type Tracked, track, withoutGone } from './entries.ts';
import { listScheduled, logicalIdAt, type Subject, stampOf, subjectOf, takeBack } from './marks.ts';
import { confirm, isUnconfirmed, observe, prune } from './retention.ts';
import { dueAt, isGood, overdueOf, readSchedule, type Schedule, saveSchedule, sourceOf } from './schedule.ts';

/** An overdue schedule is looked at this often, as the deployments' alarms want their log line every 5 minutes. */
const LOOK_MS = 3 * MINUTE;
/** The wait between tries doubles from the first to the last, and is never longer than a period. */
const RETRY = { firstMs: MINUTE, lastMs: HOUR };
/** With so many that failed and will not go, or never end, no more are made. */
const MOST_FAILED = 3;
/** After so many errors in a row, a command does not wait for a snapshot. */
const MOST_ERRORS = 5;

/** One look at one schedule. `schedule` and `all` are drafts. */
interface Look {
  runtime: Runtime;
  stack: StackRecord;
  record: ResourceRecord;
  schedule: Schedule;
  all: Tracked[];
  now: number;
}

/** Handles a schedule's alarm. It changes nothing in the cloud: it decides, and the engine's steps do the work. */
export async function reconcileSchedule(runtime: Runtime, name: string, logicalId: string): Promise<void> {
  await untilWon<unknown>(async () => {
    // The schedule is read first, so a request that reaches the record after this also makes the write below lose.
    const row = await readSchedule(runtime, name, logicalId);
    const now = runtime.clock.now();
    if (row?.value.at === undefined || row.value.at > now) return 'dropped';
    const record = (await resources(runtime, name).get(logicalId))?.value;
    const stack = (await stacks(runtime).get(name))?.value;
    const schedule = { ...row.value };
    if (!record || !stack || (schedule.entries.length === 0 && !record.desired.snapshots))
      return (await alarms(runtime).remove(row)) || undefined;
    await sendNews(runtime, stack, schedule);
    // The record's own steps see to the snapshots of what is leaving.
    if (record.desired.action !== 'apply')
      return saveSchedule(runtime, { ...schedule, at: undefined, isBusy: false }, row.version);

    const all = withoutGone(await track(runtime, schedule.entries), now);
    const look = { runtime, stack, record, schedule, all, now };
    const wasMissed = overdueOf(runtime, schedule, record) !== undefined;
    await advance(look);
    schedule.entries = entriesOf(look.all);
    schedule.isBusy = look.all.some(isGettingOn);
    schedule.at = nextLook(look);
    const alert = noteAlert(runtime, schedule, record, look.all, wasMissed);
    // With news to send it stays due, so that a death before the sending loses nothing.
    const saved = await saveSchedule(runtime, schedule.news ? { ...schedule, at: now } : schedule, row.version);
    if (!saved) return undefined;
    // The deployments' alarms watch for this line.
    if (alert)
      runtime.log('warn', alert, { step: 'sweep', stack: name, overdue_snapshot: `${name}/${record.desired.name}` });
    if (await sendNews(runtime, stack, schedule)) await saveSchedule(runtime, schedule, saved.version);
    await ask(runtime, look.all);
    return 'done';
  });
}

async function advance(look: Look): Promise<void> {
  const { runtime, record, schedule, now } = look;
  const { current, progress } = record;
  look.all = look.all.map((it) => noteFailure(look, it));
  if (current?.reached !== 'converged') return;
  const source = sourceOf(runtime, current);
  if (schedule.source !== source) Object.assign(schedule, { source, since: now, trouble: undefined });
  // An apply is never held up, and a replacement may have begun to delete the snapshots.
  if (isWorking(record) || progress.replacing || current.deleteSent) return;

  const subject = subjectOf(runtime, await installationOf(runtime), record.stack, current);
  const hasWork = isDue(look) || look.all.some((it) => isUnconfirmed(it) && it.record?.phase === 'ready');
  if (!subject || !hasWork || now < (schedule.trouble?.tryAt ?? now)) return;
  try {
    await attend(look, subject);
  } catch (error) {
    // Thrown on, this would end as a dead letter that raises no alert for the schedule.
    if (!(error instanceof ProviderError) || error.problem.code === 'store') throw error;
    backOff(look, error.problem, error.handling === 'final');
  }
}

function noteFailure(look: Look, it: Tracked): Tracked {
  const { entry, record } = it;
  if (isLeaving(it) || entry.wanted?.import || record?.phase !== 'failed') return it;
  backOff(look, record.error ?? { code: 'cloud_error', message: 'It failed' }, true);
  return asking(it, 'delete', look.now, { hasFailed: true });
}

const isStuck = ({ record }: Tracked): boolean => record?.phase === 'stuck' && record.current !== undefined;

/** One that the next waits for: it is on its first try, and the cloud is not stuck with it. */
const isOpen = (it: Tracked): boolean =>
  !isLeaving(it) && !it.entry.good && it.entry.revision === 1 && !isStuck(it) && it.record?.phase !== 'failed';

function isGettingOn({ entry, record }: Tracked): boolean {
  return record ? isWorking(record) && (record.progress.errors ?? 0) < MOST_ERRORS : !isGood(entry);
}

function isDue({ runtime, schedule, record, all, now }: Look): boolean {
  const due = dueAt(runtime, { ...schedule, entries: entriesOf(all) }, record);
  return due !== undefined && due <= now && !all.some(isOpen);
}

/** Reads the cloud, prunes, and asks for the snapshot that is due. */
async function attend(look: Look, subject: Subject): Promise<void> {
  const { runtime, stack, record, schedule, now } = look;
  const { instance } = subject;
  const { logicalId, name, snapshots } = record.desired;
  const kind = managedKind(runtime, instance.kind);
  const own = { ...subject.context.mark, stack: record.stack, logicalId, generation: 0 };
  const context = readingContext(runtime, own, instance);
  const source = await readAlone(kind, context, instance.id);
  if (!source) throw new ProviderError('not_found', `${instance.id} was deleted outside Pawl`);
  if (isAnothers(kind, instance, source)) throw new ProviderError('not_ours', notOurs(instance, name).message);

  const listed = await listScheduled(subject);
  const seen = await observe(subject, listed, look.all);
  const { found, hasOwnMark } = await takeBack(subject, source, listed, look.all);
  // The store has no trace of making them, so its `keep` may be out of date too.
  if (hasOwnMark) await suspect(runtime, true, undefined);
  const before = look.all;
  look.all = [...before.map((it) => confirm(it, seen, now)), ...found];
  const made = look.all.filter(({ entry }, index) => isGood(entry) && !before[index]?.entry.good);
  for (const { entry } of made) {
    runtime.log('info', `snapshot ${entry.good?.id} is ready`, { step: 'sweep', stack: stack.stack, resource: name });
  }
  const { trouble } = schedule;
  if (made.length > 0 || !trouble?.isFinal) schedule.trouble = undefined;

  const failed = look.all.filter((it) => it.entry.hasFailed || (!isLeaving(it) && isStuck(it)));
  if (isDue(look) && failed.length >= MOST_FAILED) {
    const message = `${failed.length} snapshots have failed or never ended, and the cloud does not delete them. No more are made until one has gone`;
    backOff(look, { code: 'cloud_error', message }, true);
  } else if (isDue(look)) look.all.push(start(look, subject, context, source));
  if (snapshots && !isInDoubt(await trustOf(runtime), stack))
    look.all = await prune(subject, seen, look.all, snapshots.keep);
}

function start({ record, schedule, now }: Look, subject: Subject, context: Context, source: Observed): Tracked {
  const { runtime, instance, snapshots, kind } = subject;
  const { scope, cloud, snapshots: { keep } = {} } = record.desired;
  // Two workers' clocks may differ, and no logical id may be given out twice.
  const at = Math.max(now, (schedule.askedAt ?? 0) + SECOND);
  schedule.askedAt = at;
  const spec = snapshots.specFor(source, `${context.defaultName}-${stampOf(at)}`);
  const entry = {
    stack: subject.context.mark.stack,
    logicalId: logicalIdAt(at),
    kind: kind.name,
    source: sourceOf(runtime, instance),
    wanted: { spec, cloud, place: instance.place, scope },
  };
  return { entry: { ...entry, action: 'apply', revision: 1, time: now, at, keep } };
}

function backOff({ schedule, now }: Look, { code, message }: Diagnostic, isFinal: boolean): void {
  const { trouble, everyMs = RETRY.lastMs } = schedule;
  const tries = trouble?.tries ?? 0;
  const tryAt = now + Math.min(RETRY.firstMs * 2 ** tries, RETRY.lastMs, everyMs);
  const said = { code, message: message.slice(0, 1000) };
  schedule.trouble = { ...said, isFinal: isFinal || trouble?.isFinal === true, tries: tries + 1, tryAt };
}

function nextLook({ runtime, schedule, record, all, now }: Look): number | undefined {
  const after = (since: number): number => now + Math.min(Math.max((now - since) / 2, SECOND), LOOK_MS);
  const tryAt = schedule.trouble?.tryAt ?? 0;
  const awaited = all.filter((it) => !isGood(it.entry) && it.record?.phase !== 'failed');
  const times = awaited.map(({ entry }) => after(entry.time));
  const due = dueAt(runtime, schedule, record);
  if (due !== undefined && due > now) times.push(due);
  else if (due !== undefined) times.push(tryAt > now ? Math.min(tryAt, now + LOOK_MS) : after(Math.max(due, tryAt)));
  else if (record.desired.snapshots) times.push(record.phase === 'failed' ? now + HOUR : after(schedule.since));
  if (isWorking(record)) times.push(after(record.desired.time));
  return times.length > 0 ? Math.min(...times) : undefined;
}
