// What users see of schedules. It reads only the store.

import { durationText, groupBy, mapSome } from '../../base/index.ts';
import {
  namesAmong,
  type ResourceRecord,
  type Runtime,
  resources,
  type SnapshotStatus,
  type SnapshotsStatus,
  type StackStatus,
  type StackSummary,
} from '../../engine/index.ts';
import { cloudIdOf, type Tracked, track, withoutGone } from './entries.ts';
import { dueAt, listSchedules, overdueOf, type Schedule, sourceOf } from './schedule.ts';

type Paired = { schedule: Schedule; record: ResourceRecord };

async function paired(runtime: Runtime, stack?: string): Promise<Paired[]> {
  const pairs = await mapSome(await listSchedules(runtime, stack), async (schedule) => {
    const record = (await resources(runtime, schedule.stack).get(schedule.logicalId))?.value;
    return record ? { schedule, record } : [];
  });
  return pairs.flat();
}

/** What a stack's summary says of its schedules. */
function summaryOf(runtime: Runtime, pairs: Paired[]): Pick<StackSummary, 'snapshots'> {
  const active = pairs.filter(({ record }) => record.desired.snapshots);
  const late = active.filter(({ schedule, record }) => overdueOf(runtime, schedule, record));
  const overdue = late.map(({ record }) => record.desired.name);
  return active.length > 0 ? { snapshots: { schedules: active.length, overdue } } : {};
}

export async function withSchedules(runtime: Runtime, summaries: StackSummary[]): Promise<StackSummary[]> {
  const byStack = groupBy(await paired(runtime), ({ record }) => record.stack);
  return summaries.map((it) => ({ ...it, ...summaryOf(runtime, byStack.get(it.stack) ?? []) }));
}

export async function countOverdue(runtime: Runtime): Promise<number> {
  return summaryOf(runtime, await paired(runtime)).snapshots?.overdue.length ?? 0;
}

export async function withSnapshots(runtime: Runtime, status: StackStatus): Promise<StackStatus> {
  const pairs = await paired(runtime, status.stack);
  if (pairs.length === 0) return status;
  const nameOf = namesAmong(await resources(runtime, status.stack).all());
  const all = { ...status.resources };
  await mapSome(pairs, async (pair) => {
    const name = nameOf(pair.record);
    const resource = all[name];
    if (resource) all[name] = { ...resource, snapshots: await snapshotsOf(runtime, pair) };
  });
  return { ...status, ...summaryOf(runtime, pairs), resources: all };
}

async function snapshotsOf(runtime: Runtime, { schedule, record }: Paired): Promise<SnapshotsStatus> {
  const { snapshots } = record.desired;
  const due = dueAt(runtime, schedule, record);
  const overdue = overdueOf(runtime, schedule, record);
  const source = record.current && sourceOf(runtime, record.current);
  const all = withoutGone(await track(runtime, schedule.entries), runtime.clock.now());
  const shown = all.filter(({ entry }) => entry.action !== 'forget').sort((a, b) => b.entry.at - a.entry.at);
  return {
    ...(snapshots && { every: durationText(snapshots.everyMs), keep: snapshots.keep }),
    ...(due !== undefined && { next_at: new Date(due).toISOString() }),
    ...(overdue && { overdue }),
    items: shown.map((it) => itemOf(it, source)),
  };
}

function itemOf(it: Tracked, source: string | undefined): SnapshotStatus {
  const { entry, record } = it;
  const isMade = entry.good !== undefined || record?.phase === 'ready';
  const hasFailed = entry.hasFailed || (entry.action === 'apply' && record?.phase === 'failed');
  const note =
    record?.error?.message ??
    (entry.usedBy && `It is kept, as ${entry.usedBy} was made from it`) ??
    (entry.source === source || entry.action !== 'apply' ? undefined : 'It is kept, as what it was taken of is lost');
  return {
    id: cloudIdOf(it) ?? null,
    time: new Date(entry.at).toISOString(),
    phase: hasFailed ? 'failed' : entry.action === 'delete' ? 'deleting' : isMade ? 'ready' : 'creating',
    ...(note && { note }),
  };
}
