import { digest, HOUR, MINUTE, SECOND } from '../../base/index.ts';
import {
  forgotten,
  instancesOf,
  ownerOf,
  type ResourceRecord,
  type Runtime,
  readAlone,
  resources,
  type StackRecord,
  stacks,
} from '../../engine/index.ts';
import type { Context, Managed, Observed } from '../../sdk/index.ts';
import { awaitsSchedule } from '../snapshots/marks.ts';
import type { Run } from './records.ts';
import { isKnown, type References, referencesSince } from './references.ts';

/** A cloud's clock is not ours, and may count whole seconds. A wider margin would hide more of a restored store. */
export const SKEW_MS = 2 * SECOND;

/** Whether no record has this marked resource or is looking for it. */
export async function hasNoRecord(
  runtime: Runtime,
  { startedAt }: Run,
  references: References,
  { kind, context, observed }: { kind: Managed; context: Context; observed: Observed },
): Promise<boolean> {
  const { id, mark, state, createdAt } = observed;
  const isOnRecord = (known: References): boolean =>
    isKnown(known, 'has', id) || isKnown(known, 'awaits', mark?.token ?? '');
  if (!mark || state === 'deleting' || state === 'gone' || isOnRecord(references)) return false;

  // It may have been made since the survey. A pending create is stored before the call, and a claim before it goes.
  const record = await recordNamedBy(runtime, mark);
  if (record?.pendingCreates.some(({ token }) => token === mark.token)) return false;
  if (record && instancesOf(record).some((it) => it.id === id && it.source !== 'lookup')) return false;
  const isRecent = (createdAt ?? startedAt) > startedAt - 5 * MINUTE;
  if (isRecent && !mark.resource && isOnRecord(await referencesSince(runtime, startedAt))) return false;
  if (await ownerOf(runtime, { kind: kind.name, id, place: context.place })) return false;
  // And it may have been deleted or forgotten since it was listed.
  if (await forgotten(runtime).get(digest(kind.name, id))) return false;
  if (await awaitsSchedule(runtime, kind, context, observed)) return false;
  const now = await readAlone(kind, context, id);
  return now !== undefined && now.state !== 'deleting' && now.mark?.token === mark.token;
}

async function recordNamedBy(runtime: Runtime, mark: Observed['mark']): Promise<ResourceRecord | undefined> {
  return mark?.stack && mark.resource ? (await resources(runtime, mark.stack).get(mark.resource))?.value : undefined;
}

/** Whether the orphan bears the name of a stack's resource whose own instance is gone, as after a replacement. */
export async function isSuccessor(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  { mark }: Observed,
): Promise<boolean> {
  const record = await recordNamedBy(runtime, mark);
  const current = record?.desired.action === 'apply' ? record.current : undefined;
  if (current?.kind !== kind.name || current.source === 'lookup' || current.token === mark?.token) return false;
  return (await readAlone(kind, { ...context, place: current.place }, current.id)) === undefined;
}

/**
 * Whether this store can have made the orphan: it issued the token, or the orphan's stack was at work at the time.
 * A backup knows nothing of what was made after it, even once it has been in use again.
 */
export async function isExplained(runtime: Runtime, references: References, observed: Observed): Promise<boolean> {
  const { mark, createdAt } = observed;
  if (!mark || isKnown(references, 'issued', mark.token)) return true;
  if (createdAt === undefined) return false;
  if (mark.stack) return wasAtWork((await stacks(runtime).get(mark.stack))?.value, createdAt);
  // A short mark has no room for the stack's name.
  for await (const { value } of stacks(runtime).scan()) if (wasAtWork(value, createdAt)) return true;
  return false;
}

function wasAtWork(stack: StackRecord | undefined, time: number): boolean {
  const history = stack?.history ?? [];
  return history.some(({ at, phase }, index) => {
    const ended = history.slice(index).find((later) => ['ready', 'failed', 'destroyed'].includes(later.phase));
    const until = Math.min(ended?.at ?? Number.POSITIVE_INFINITY, at + HOUR);
    return phase === 'working' && time >= at - SKEW_MS && time <= until + SKEW_MS;
  });
}
