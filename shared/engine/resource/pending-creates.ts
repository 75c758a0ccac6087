import { DAY, holdsSealed, isAboutResource, type Json, MINUTE } from '../../base/index.ts';
import { Conflict, type Observed } from '../../sdk/index.ts';
import { fail, type Outcome, proceed, requeueAfter } from '../model/outcome.ts';
import { type Instance, instancesOf, isSameRecord, type PendingCreate, type ResourceRecord } from '../model/records.ts';
import { awaitsImport, hasLostPatience, isForgetting } from '../model/route.ts';
import { managedKind } from '../runtime/context.ts';
import { readAlone } from '../runtime/reader.ts';
import { isAboutSettings } from './binding.ts';
import { claim, ownerOf } from './claims.ts';
import { homeOf } from './homes.ts';
import { reopen } from './lifecycle.ts';
import { plainFields } from './spec.ts';
import type { Step } from './step.ts';

/** How long a lost create is looked for. Without a mark it is short: later, a lookalike is somebody else's. */
const REMEMBER_MS = { token: 30 * DAY, name: 30 * DAY, key: 15 * MINUTE };
const MOST_PENDING = 32;
const IN_THE_WAY = ['already_exists', 'busy', 'in_use'];
/** Enough for the longest text that is stored whole. */
const SEALED_TEXT_LENGTH = 1500;

/** Looks for what pending creates may have made. Each find becomes the resource, or a duplicate to delete. */
export async function findPendingCreates(step: Step): Promise<Outcome> {
  const { record } = step;
  try {
    return await search(step);
  } catch (error) {
    if (!isAboutResource(error) || record.progress.finished) throw error;
    if (!isForgetting(record.desired) || (error.handling !== 'final' && !hasLostPatience(record))) throw error;
    // What an open pending create made is the resource itself, which is to be left.
    record.pendingCreates = record.pendingCreates.filter(({ settled }) => settled);
    record.progress.searched = true;
    step.warn(`A create whose answer was lost may have left something with Pawl's mark: ${error.message}`);
    return proceed();
  }
}

/** For a call that the cloud has refused for now. One of the record's own late creates may be in its way for good. */
export async function findLateObstacle(step: Step, error: unknown): Promise<Outcome> {
  const isRefusal = isAboutResource(error) && error.handling === 'retry' && IN_THE_WAY.includes(error.problem.code);
  if (!isRefusal || step.name === 'poll') throw error;
  const twin = error instanceof Conflict ? await findTwin(step, error) : undefined;
  if (twin) return twin;
  if (step.record.pendingCreates.length === 0) throw error;
  const known = instancesOf(step.record).length;
  const outcome = await findPendingCreates(step);
  if (instancesOf(step.record).length > known) return outcome;
  throw error;
}

/**
 * The name that an update wants is held by a twin with the resource's mark. After a restore no search may ever find it:
 * it has been renamed since its create, or the store knows of no such create.
 */
async function findTwin(step: Step, { rival }: Conflict): Promise<Outcome | undefined> {
  const { runtime, record, installation } = step;
  const { current } = record;
  if (step.name !== 'update' || current?.kind !== rival.kind) return undefined;
  if (await ownerOf(runtime, { ...rival, place: current.place })) return undefined;
  if (instancesOf(record).some(({ id }) => id === rival.id)) return undefined;
  const observed = await readAlone(managedKind(runtime, rival.kind), step.context(current), rival.id);
  if (observed?.state !== 'ready' || observed.mark?.installation !== installation) return undefined;
  const pending = record.pendingCreates.find(({ token }) => token === observed.mark?.token);
  // It is met a second time only if it could not be deleted.
  if (pending && step.tries(`twin ${rival.id}`) === 0) {
    record.progress.tries[`twin ${rival.id}`] = 1;
    return proceed(await takeIn(step, pending, observed));
  }
  const message = `${rival.kind} ${rival.id} has that name already. It bears this resource's mark, but ${pending ? 'cannot be deleted' : 'this store has no record of it'}. Rename or delete it, and apply again`;
  return fail({ code: 'already_exists', message });
}

async function search(step: Step): Promise<Outcome> {
  const { record, now } = step;
  const notes: string[] = [];
  let outOfReach: Error | undefined;
  if (record.pendingCreates.some((pending) => !pending.settled)) step.begin('create');
  // Oldest first: a find without a mark fits every pending create at its key, and must not settle one that may yet
  // land.
  for (const pending of [...record.pendingCreates]) {
    const { identity } = managedKind(step.runtime, pending.kind);
    const isTooOld = pending.settled === true && now > pending.settleAt + REMEMBER_MS[identity];
    let found: Observed[] = [];
    try {
      if (!isTooOld || identity !== 'key') found = await madeBy(step, pending);
    } catch (error) {
      if (!isAboutSettings(error) || !isInFormerProject(record, pending)) throw error;
      outOfReach = error;
      continue;
    }
    for (const observed of found) notes.push(await takeIn(step, pending, observed));
    // `now` was read before the list was, so the absence is from after the window.
    if (found.length > 0 || now >= pending.settleAt) pending.settled = true;
    const hasDuplicate = record.deposed.some(({ token, source }) => token === pending.token && source === 'duplicate');
    if (!hasDuplicate && (isTooOld || record.current?.token === pending.token)) {
      record.pendingCreates = record.pendingCreates.filter((other) => other !== pending);
    }
  }
  if (record.pendingCreates.some((pending) => !pending.settled))
    return requeueAfter('looking for a create whose answer was lost');
  // With nothing to hold up and nothing to store, it is left to a worker that can look there.
  if (outOfReach && record.progress.finished) throw outOfReach;
  if (outOfReach) step.warn(`A lost create in its former project is looked for later. ${outOfReach.message}`);
  keepSmall(step);
  record.progress.searched = true;
  return proceed(notes.join('; ') || undefined);
}

/** The stack was destroyed there and made again elsewhere, and no worker need be able to reach both. */
function isInFormerProject(record: ResourceRecord, { settled, place }: PendingCreate): boolean {
  const home = homeOf(record) ?? record.desired.place ?? record.pendingCreates.at(-1)?.place;
  return settled === true && home?.project !== undefined && home.project !== place.project;
}

/** A long outage, with many applies, must not grow the record past what a store takes. */
function keepSmall(step: Step): void {
  const { record } = step;
  for (const pending of record.pendingCreates.filter(({ revision }) => revision < record.desired.revision)) {
    // It can only turn up as a duplicate now, and finding one takes names and ids.
    pending.applied = Object.fromEntries(Object.entries(pending.applied).filter(([, value]) => isSmall(value)));
    pending.triggers = undefined;
  }
  if (record.pendingCreates.length <= MOST_PENDING) return;
  record.pendingCreates = record.pendingCreates.slice(-MOST_PENDING);
  step.warn(`Only the last ${MOST_PENDING} lost creates are looked for. A sweep reports an older one as an orphan`);
}

function isSmall(value: Json | undefined): boolean {
  return typeof value !== 'object' || (holdsSealed(value) && JSON.stringify(value).length <= SEALED_TEXT_LENGTH);
}

async function madeBy(step: Step, pending: PendingCreate): Promise<Observed[]> {
  const kind = managedKind(step.runtime, pending.kind);
  const known = new Set(instancesOf(step.record).map(({ id }) => id));
  // What is about to be imported is no duplicate, whoever made it.
  if (awaitsImport(step.record)) known.add(step.record.desired.import ?? '');
  const ours: Observed[] = [];
  // With no mark to check, a search by half a spec might find what is somebody else's.
  const applied = {
    ...(kind.identity === 'key' ? step.keyring.open(pending.applied) : step.keyring.openIfAble(pending.applied)),
    ...step.keyring.openIfAble(pending.generated ?? {}),
  };
  const found = await kind.find(step.context(pending), plainFields(applied)).catch((error): Observed[] => {
    if (!isAboutResource(error) || error.problem.code !== 'invalid' || !holdsSealed(applied)) throw error;
    // Its parent's id is sealed. One that was searched for in vain holds up no destroy, and is left to a later search.
    if (!pending.settled) step.keyring.open(applied);
    return [];
  });
  for (const observed of found) {
    const bearsMark = observed.mark?.token === pending.token && observed.mark.installation === step.installation;
    if (observed.state === 'gone' || known.has(observed.id) || !(bearsMark || kind.identity === 'key')) continue;
    if (kind.isRemade?.(observed, applied)) continue;
    const owner = await ownerOf(step.runtime, { ...pending, id: observed.id });
    if (!owner || isSameRecord(owner, step.record)) ours.push(observed);
  }
  return ours;
}

async function takeIn(step: Step, pending: PendingCreate, observed: Observed): Promise<string> {
  const { record } = step;
  const { settleAt, settled, generation, ...made } = pending;
  const instance: Instance = { ...made, id: observed.id, source: 'created', outputs: {} };
  const isAwaited = !settled || (record.desired.action === 'apply' && pending.revision === record.desired.revision);
  if (record.progress.finished) reopen(record);
  if (record.current || !isAwaited) {
    record.deposed.push({ ...instance, source: 'duplicate' });
    return `found a duplicate, ${observed.id}`;
  }
  await claim(step.runtime, record, instance);
  record.current = instance;
  return `found ${observed.id}, whose answer was lost`;
}
