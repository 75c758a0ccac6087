// Compares a schedule's entries with the cloud, and decides which snapshots go.

import { mapSome } from '../../base/index.ts';
import { readAlone } from '../../engine/index.ts';
import type { Observed } from '../../sdk/index.ts';
import { asking, cloudIdOf, isLeaving, type Tracked } from './entries.ts';
import type { Subject } from './marks.ts';
import { goodOf, isGood, sourceOf } from './schedule.ts';

/** By cloud id. */
type Seen = Map<string, Observed | undefined>;

/** Whether the engine has finished making it, or taking it back, and the schedule has yet to note how that went. */
export const isUnconfirmed = (it: Tracked): boolean => !isLeaving(it) && it.record?.progress.finished === true;

/** What the cloud has of the instance's snapshots. One that the list lacks is read alone. */
export async function observe(subject: Subject, listed: Observed[], all: Tracked[]): Promise<Seen> {
  const { kind, context } = subject;
  const seen: Seen = new Map(listed.map((it) => [it.id, it]));
  const own = all.filter((it) => (it.entry.stack === context.mark.stack && isGood(it.entry)) || isUnconfirmed(it));
  await mapSome(own, async (it) => {
    const id = cloudIdOf(it);
    if (id && (!seen.has(id) || isUnconfirmed(it))) seen.set(id, await readAlone(kind, context, id));
  });
  return seen;
}

/** Notes what has become good, lets go of what is gone or another's, and tries again what the engine gave up on. */
export function confirm(it: Tracked, seen: Seen, now: number): Tracked {
  const { entry, record } = it;
  if (isLeaving(it)) return record?.phase === 'failed' ? asking(it, 'delete', now) : it;
  const id = cloudIdOf(it) ?? '';
  if (!seen.has(id) || !(entry.good || isUnconfirmed(it))) return it;
  const observed = seen.get(id);
  if (!observed || (entry.good && observed.mark?.token !== entry.good.token)) return asking(it, 'forget', now);
  if (entry.good) return it;
  // Only one that is being taken back comes here failed. It may be good, so that is no reason to delete it.
  if (record?.phase !== 'ready' || !record.current)
    return observed.state === 'failed' ? asking(it, 'delete', now, { hasFailed: true }) : asking(it, 'apply', now);
  // The cloud's clock is not ours.
  const at = Math.min(Math.max(observed.createdAt ?? now, entry.at), Math.max(record.updatedAt, entry.at));
  return { entry: { ...entry, at, wanted: undefined, good: { id, token: record.current.token } } };
}

/**
 * Asks for the delete of what is older than the newest `keep` that the cloud shows to be in order. A lower `keep`
 * counts only once a snapshot has been made under it.
 */
export async function prune(subject: Subject, seen: Seen, all: Tracked[], keep: number): Promise<Tracked[]> {
  const { runtime, instance, snapshots, kind, context } = subject;
  const good = goodOf(
    all.map(({ entry }) => entry),
    sourceOf(runtime, instance),
  );
  const sound = good.filter((entry) => seen.get(entry.good?.id ?? '')?.state === 'ready');
  const [newest] = sound;
  const oldestKept = sound[Math.max(keep, newest?.keep ?? Number.POSITIVE_INFINITY) - 1];
  const surplus = new Set(oldestKept ? good.slice(good.indexOf(oldestKept) + 1) : []);
  if (surplus.size === 0 || !newest?.good) return all;
  // A list may lag.
  if ((await readAlone(kind, context, newest.good.id))?.state !== 'ready') return all;
  const users = await snapshots.users?.(context);
  return all.map((it) => {
    if (!surplus.has(it.entry)) return it;
    const usedBy = users?.get(cloudIdOf(it) ?? '');
    return usedBy ? { entry: { ...it.entry, usedBy } } : asking(it, 'delete', runtime.clock.now(), { usedBy });
  });
}
