// The schedule's part in the steps of its resource: it starts with an apply, and its snapshots leave with the resource.

import { equal, MINUTE, mapSome } from '../../base/index.ts';
import {
  alarms,
  block,
  fail,
  hasBegun,
  type Instance,
  isNested,
  isTroubled,
  managedKind,
  type Nesting,
  type Outcome,
  ownerOf,
  proceed,
  type Row,
  type Runtime,
  requeueAfter,
  resources,
  type Step,
  untilWon,
} from '../../engine/index.ts';
import type { Observed, Place } from '../../sdk/index.ts';
import { ask, asking, cloudIdOf, entriesOf, isLeaving, type Tracked, track, withoutGone } from './entries.ts';
import { listScheduled, type Subject, subjectOf, takeBack } from './marks.ts';
import { newSchedule, readSchedule, type Schedule, saveSchedule, sourceOf } from './schedule.ts';

/** While a resource's delete waits for one that failed, that is tried again this often. */
const RETRY_MS = 5 * MINUTE;

export const snapshotNesting: Nesting = { beforeStep, beforeDelete, afterLast };

/** Each request has the schedule look again. The write also defeats whoever is acting on the request before. */
async function beforeStep({ runtime, record, before, now }: Step): Promise<void> {
  const { stack, desired, hasNested, current } = record;
  // What is imported or taken back may have had a schedule in a store that was lost.
  const mayHaveSome = current?.source === 'imported' && managedKind(runtime, current.kind).snapshots;
  if (hasNested ? hasBegun(before) : !desired.snapshots && !mayHaveSome) return;
  await untilWon<unknown>(async () => {
    const row = await readSchedule(runtime, stack, desired.logicalId);
    if (!row && !desired.snapshots) return true;
    const schedule = row?.value ?? newSchedule(stack, desired.logicalId, now);
    const everyMs = desired.snapshots?.everyMs;
    const since = everyMs === schedule.everyMs ? schedule.since : now;
    // The request may have mended what was wrong.
    const trouble = everyMs && schedule.trouble ? { ...schedule.trouble, tries: 0, tryAt: now } : undefined;
    const at = Math.min(schedule.at ?? now, now);
    return saveSchedule(runtime, { ...schedule, everyMs, since, trouble, at }, row?.version);
  });
  record.hasNested = true;
}

async function beforeDelete(step: Step, instance: Instance, observed: Observed): Promise<Outcome | undefined> {
  const { runtime, record, installation, now } = step;
  const subject =
    instance.source === 'duplicate' ? undefined : subjectOf(runtime, installation, record.stack, instance);
  if (!subject) return undefined;
  const row = await readSchedule(runtime, record.stack, record.desired.logicalId);
  const all = withoutGone(await track(runtime, row?.value.entries ?? []), now);
  const source = sourceOf(runtime, instance);
  const own = all.filter(({ entry }) => entry.source === source);
  const others = all.filter(({ entry }) => entry.source !== source);
  if (own.length === 0 || !own.every(isLeaving)) {
    const blockers = await blockersOf(step, instance, observed);
    const listed = await listScheduled(subject);
    const { found } = await takeBack(subject, observed, listed, all);
    for (const it of found) (it.entry.source === source ? own : others).push(it);
    const obstacle = own.length > 0 && (await obstacleTo(step, subject, own, listed, blockers));
    if (obstacle) return obstacle;
  }
  return release(step, row, own, others, 'delete');
}

async function afterLast(step: Step): Promise<Outcome> {
  const { runtime, record, now } = step;
  const row = await readSchedule(runtime, record.stack, record.desired.logicalId);
  const all = withoutGone(await track(runtime, row?.value.entries ?? []), now);
  const action = record.desired.action === 'forget' ? 'forget' : 'delete';
  if (all.length > 0) step.begin(action === 'forget' ? 'update' : 'delete');
  const waiting = all.length > 0 ? await release(step, row, all, [], action) : undefined;
  if (waiting) return waiting;
  if (row && !((await isCurrent(step)) && (await alarms(runtime).remove(row)))) return requeueAfter(CHANGED);
  record.hasNested = undefined;
  return proceed();
}

const CHANGED = 'looking at its snapshots again';

type Blockers = { name: string; ids: string[] }[];

async function blockersOf(step: Step, instance: Instance, observed: Observed): Promise<Blockers> {
  const kind = managedKind(step.runtime, instance.kind);
  const blockers = (await kind.blockers?.(step.context(instance), observed, step.lastSent(instance))) ?? [];
  return blockers.map(({ name, resources }) => ({ name, ids: resources.map(({ id }) => id) }));
}

/** No snapshot is deleted for the sake of a delete that cannot follow, or of a successor that needs it. */
async function obstacleTo(
  { runtime, record }: Step,
  { instance }: Subject,
  own: Tracked[],
  listed: Observed[],
  blockers: Blockers,
): Promise<Outcome | undefined> {
  const ids = await idsKept(runtime, own, instance.place);
  const successor = JSON.stringify(instance === record.current && [record.desired.spec, record.progress.replacing]);
  const needed = ids.find((id) => successor.includes(`${id.replace(/^.*\//, '')}"`));
  if (needed) {
    const message = `Its successor is to be made from ${needed}, which would be deleted with it. Restore to a resource of another name`;
    return fail({ code: 'invalid', message });
  }
  const known = new Set([...ids, ...listed.map(({ id }) => id)]);
  const foreign = blockers.find((blocker) => !blocker.ids.some((id) => known.has(id)));
  return foreign && block({ code: 'in_use', message: `It is still used by ${foreign.name}` });
}

/** The ids of those that no user's stack has imported. */
export async function idsKept(runtime: Runtime, all: Tracked[], place?: Place): Promise<string[]> {
  const ids = await mapSome(all, async (it) => {
    const id = it.entry.action === 'forget' ? undefined : cloudIdOf(it);
    const owner = id === undefined ? undefined : await ownerOf(runtime, { kind: it.entry.kind, id, place });
    return id === undefined || (owner && !isNested(owner.stack)) ? [] : id;
  });
  return ids.flat();
}

/** Asks for the delete of `going`, or lets go of them. Undefined once there are none. */
async function release(
  step: Step,
  row: Row<Schedule> | undefined,
  going: Tracked[],
  staying: Tracked[],
  action: 'delete' | 'forget',
): Promise<Outcome | undefined> {
  const { runtime, record, now } = step;
  const { logicalId, revision: askedBy } = record.desired;
  const next = going.map((it) => {
    if (!isLeaving(it)) return asking(it, action, now, { askedBy });
    if (!it.record || !isTroubled(it.record) || it.entry.action === 'forget') return it;
    const isDue = it.entry.askedBy !== askedBy || (it.record.phase === 'failed' && now > it.entry.time + RETRY_MS);
    return isDue ? asking(it, action, now, { askedBy }) : it;
  });
  const schedule = row?.value ?? newSchedule(record.stack, logicalId, now);
  const entries = entriesOf([...staying, ...next]);
  // It is written even with nothing to go, so that a look that began before this request adds no snapshot.
  if (!equal(entries, schedule.entries) || (row && next.length === 0)) {
    const isStored =
      (await isCurrent(step)) && (await saveSchedule(runtime, { ...schedule, entries, since: now }, row?.version));
    if (!isStored) return requeueAfter(CHANGED);
  }
  await ask(runtime, [...staying, ...next]);
  if (next.length === 0) return undefined;
  const troubled = next.filter((it) => it.record && isTroubled(it.record) && it.entry.action === 'delete');
  const [first] = troubled;
  if (!first || troubled.length < next.length) return requeueAfter('waiting for its scheduled snapshots to go');
  const message = `Its scheduled snapshot ${cloudIdOf(first) ?? first.entry.logicalId} cannot be deleted: ${first.record?.error?.message}`;
  return block({ code: 'in_use', message });
}

/** A step that has stalled must not delete snapshots for a request that another has overtaken. */
async function isCurrent({ runtime, record: { stack, desired, seq } }: Step): Promise<boolean> {
  const stored = (await resources(runtime, stack).get(desired.logicalId))?.value;
  return stored?.desired.revision === desired.revision && stored.seq === seq;
}
