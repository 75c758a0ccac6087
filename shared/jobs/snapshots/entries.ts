// Between a schedule's entries and their records. An entry is stored first, so asking again is all that a crash needs.

import { HOUR, mapSome } from '../../base/index.ts';
import {
  type DesiredState,
  hasBegun,
  type ResourceRecord,
  type Runtime,
  resources,
  setDesired,
  untilWon,
} from '../../engine/index.ts';
import { type Entry, isGood } from './schedule.ts';

/** An entry with its record, which is missing for a good one, and until it has begun on what the entry asks. */
export interface Tracked {
  entry: Entry;
  record?: ResourceRecord;
}

export const SCHEDULE_SOURCE = 'pawl:snapshots';

/** A large disk's first snapshot takes long. */
const TIMEOUTS = { create: HOUR };

export function track(runtime: Runtime, entries: Entry[]): Promise<Tracked[]> {
  return mapSome(entries, async (entry) => {
    const record = isGood(entry) ? undefined : (await resources(runtime, entry.stack).get(entry.logicalId))?.value;
    return record?.desired.revision === entry.revision && hasBegun(record) ? { entry, record } : { entry };
  });
}

/** The revision only grows, so a worker that has stalled cannot bring an earlier wish back. */
export function asking({ entry }: Tracked, action: Entry['action'], time: number, more?: Partial<Entry>): Tracked {
  return { entry: { ...entry, ...more, action, time, revision: entry.revision + 1 } };
}

export const isLeaving = ({ entry }: Tracked): boolean => entry.action !== 'apply';

/** Drops what has gone, and lets go of what somebody else has taken over. */
export function withoutGone(all: Tracked[], now: number): Tracked[] {
  return all.flatMap((it) => {
    const { entry, record } = it;
    if (!isLeaving(it) || !record?.progress.finished) return it;
    if (record.phase === 'deleted' || entry.action === 'forget') return [];
    return ['not_ours', 'claimed'].includes(record.error?.code ?? '') ? asking(it, 'forget', now) : it;
  });
}

/** Gives each record that lacks it its desired state, and wakes it. Anyone may repeat it. */
export async function ask(runtime: Runtime, all: Tracked[]): Promise<void> {
  const waiting = all.filter(({ entry, record }) => !record && !isGood(entry));
  const sendings = await mapSome(waiting, ({ entry }) =>
    untilWon(() => setDesired(runtime, entry.stack, desiredOf(entry))),
  );
  if (waiting.length > 0) await runtime.queue.send(sendings.flat());
}

function desiredOf({ stack, logicalId, kind, action, revision, time, wanted }: Entry): DesiredState {
  const origin = { source: SCHEDULE_SOURCE, id: `${stack}/${logicalId}/${revision}` };
  const rest = action === 'forget' ? undefined : wanted;
  const own = { name: logicalId, logicalId, kind, action, revision, time, origin };
  return { spec: {}, ...rest, ...own, dependencies: [], timeouts: TIMEOUTS, unattended: true, fresh: true };
}

export const entriesOf = (all: Tracked[]): Entry[] => all.map(({ entry }) => entry);

export function cloudIdOf({ entry, record }: Tracked): string | undefined {
  return entry.good?.id ?? record?.current?.id ?? entry.wanted?.import;
}
