// A scheduled snapshot is known by its mark, which names its nested stack, even when the store has lost it.

import { digest, mapSome } from '../../base/index.ts';
import {
  type Instance,
  ifUnknown,
  isNested,
  managedKind,
  nestedStackOf,
  type Runtime,
  readAlone,
  readingContext,
} from '../../engine/index.ts';
import { type Context, ifManaged, type Managed, type Observed, type Snapshots } from '../../sdk/index.ts';
import { cloudIdOf, type Tracked } from './entries.ts';
import { sourceOf } from './schedule.ts';

const LOGICAL_ID = /^scheduled-\d{8}-\d{6}/;

/** One instance, and the means to read its snapshots. */
export interface Subject {
  runtime: Runtime;
  instance: Instance;
  snapshots: Snapshots;
  /** The snapshots' kind, and a context in their nested stack. */
  kind: Managed;
  context: Context;
}

/** Undefined for a kind that has no snapshots. */
export function subjectOf(
  runtime: Runtime,
  installation: string,
  stack: string,
  instance: Instance,
): Subject | undefined {
  const { snapshots } = managedKind(runtime, instance.kind);
  if (!snapshots) return undefined;
  const nested = { installation, stack: nestedStackOf(stack, instance.id), logicalId: '', generation: 0 };
  const context = readingContext(runtime, nested, { kind: snapshots.kind, place: instance.place, token: '' });
  return { runtime, instance, snapshots, kind: managedKind(runtime, snapshots.kind), context };
}

/** Such as `20300131-120000`. */
export const stampOf = (at: number): string =>
  new Date(at).toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');

export const logicalIdAt = (at: number): string => `scheduled-${stampOf(at)}`;

/** A label has no room for the name of a long stack. */
function isScheduled({ mark }: Observed): boolean {
  return LOGICAL_ID.test(mark?.resource ?? '') && (mark?.stack === undefined || isNested(mark.stack));
}

/** What any installation's schedule made of the instance, or of an earlier one with its id. A list may lack some. */
export async function listScheduled({ instance, snapshots, kind, context }: Subject): Promise<Observed[]> {
  const { stack } = context.mark;
  return ((await kind.listStack?.(context)) ?? []).filter(
    (it) => isScheduled(it) && (it.mark?.stack ?? stack) === stack && it.fields[snapshots.sourceField] === instance.id,
  );
}

/** Entries for those of `listed` that the store knows nothing of, as after it was lost or restored. */
export async function takeBack(
  subject: Subject,
  source: Observed,
  listed: Observed[],
  known: Tracked[],
): Promise<{ found: Tracked[]; hasOwnMark: boolean }> {
  const { runtime, instance, kind, context, snapshots } = subject;
  const now = runtime.clock.now();
  const ids = new Set(known.map(cloudIdOf));
  // A create that is still open finds its own.
  const open = new Set(known.flatMap(({ entry }) => (entry.action === 'apply' && !entry.good ? entry.logicalId : [])));
  let hasOwnMark = false;
  const found = await mapSome(listed, async ({ id, mark, createdAt = now }): Promise<Tracked[]> => {
    if (!mark || ids.has(id) || open.has(mark.resource ?? '')) return [];
    const isOwn = mark.installation === context.mark.installation;
    const isEarlier = managedKind(runtime, instance.kind).identity !== 'token' && createdAt < (source.createdAt ?? 0);
    // Another installation once had a disk of this name.
    if (isEarlier && !isOwn) return [];
    const observed = await ifUnknown(runtime, kind, context, { id, mark, isElsewhere: false });
    if (!observed) return [];
    hasOwnMark ||= isOwn;
    const hasFailed = observed.state === 'failed' || observed.state === 'undeletable' || undefined;
    const { place } = instance;
    const entry = {
      stack: context.mark.stack,
      logicalId: `${logicalIdAt(createdAt)}-${digest(id, mark.token).slice(0, 6)}`,
      kind: kind.name,
      source: isEarlier ? '' : sourceOf(runtime, instance),
      at: createdAt,
      wanted: { spec: { [snapshots.sourceField]: instance.id }, cloud: place.cloud, place, import: id },
    };
    return [{ entry: { ...entry, action: hasFailed ? 'delete' : 'apply', hasFailed, revision: 1, time: now } }];
  });
  return { found: found.flat(), hasOwnMark };
}

/** Whether a snapshot with no record still has its volume, whose schedule takes it back. It is then no orphan. */
export async function awaitsSchedule(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  observed: Observed,
): Promise<boolean> {
  if (!isScheduled(observed)) return false;
  const source = [...runtime.kinds.values()].map(ifManaged).find((it) => {
    const id = it?.snapshots?.kind === kind.name && observed.fields[it.snapshots.sourceField];
    return typeof id === 'string' && (it?.snapshots?.isOwnId?.(id) ?? true);
  });
  const id = source?.snapshots && String(observed.fields[source.snapshots.sourceField]);
  return !!source && !!id && (await readAlone(source, context, id)) !== undefined;
}
