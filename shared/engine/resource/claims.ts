import { digest, MINUTE, ProviderError } from '../../base/index.ts';
import { type Holder, ifManaged, type Place, type Reference } from '../../sdk/index.ts';
import { isNested } from '../model/nested.ts';
import type { Runtime } from '../model/ports.ts';
import { type Claim, instancesOf, isWorking, type ParentLock, type ResourceRecord } from '../model/records.ts';
import { claims, parentLocks, resources, untilWon } from '../runtime/tables.ts';

type Located = Reference & { place?: Place };

/** An id that the cloud picks is the same from any project. A name is not. */
export function isUniversal({ kinds }: Runtime, kind: string): boolean {
  const known = ifManaged(kinds.get(kind));
  return known?.identity === 'token' || known?.absoluteIds === true;
}

function isAbsolute({ kinds }: Runtime, kind: string): boolean {
  return ifManaged(kinds.get(kind))?.absoluteIds === true;
}

function keyOf(runtime: Runtime, { kind, id, place }: Located): string {
  if (isAbsolute(runtime, kind)) return digest(id);
  return isUniversal(runtime, kind) ? digest(kind, id) : digest(kind, id, place?.project, place?.region);
}

/** What belongs to a user, as a keypair does, is the same in each of that user's projects. */
function userKeyOf(runtime: Runtime, { kind, id, place }: Located): string | undefined {
  return place?.user && !isUniversal(runtime, kind) ? digest(kind, id, 'user', place.user, place.region) : undefined;
}

const isBy = (claim: Claim, { stack, desired }: ResourceRecord): boolean =>
  claim.stack === stack && claim.logicalId === desired.logicalId;

export function holds(record: ResourceRecord, { kind, id }: Reference): boolean {
  return instancesOf(record).some((held) => held.kind === kind && held.id === id && held.source !== 'lookup');
}

/** A claim counts while its record has the id, or is at work and may be about to. So none can be left dangling. */
async function claimant(runtime: Runtime, claim: Claim, located: Located): Promise<ResourceRecord | undefined> {
  const record = (await resources(runtime, claim.stack).get(claim.logicalId))?.value;
  // Two kinds may describe one resource.
  const kind = record && isAbsolute(runtime, located.kind) ? record.desired.kind : located.kind;
  return record && (holds(record, { kind, id: located.id }) || isWorking(record)) ? record : undefined;
}

export async function ownerOf(runtime: Runtime, located: Located): Promise<ResourceRecord | undefined> {
  const row = await claims(runtime).get(keyOf(runtime, located));
  return row && claimant(runtime, row.value, located);
}

/** The resource by which a holder holds, and the record that manages it. */
export async function ownerOfHolder(
  runtime: Runtime,
  { through, link }: Holder,
  place: Place,
): Promise<{ link: Reference; owner: ResourceRecord } | undefined> {
  for (const candidate of [through, link]) {
    const owner = candidate && (await ownerOf(runtime, { ...candidate, place }));
    if (owner) return { link: candidate, owner };
  }
  return undefined;
}

/** What a job keeps is its user's to import, or to delete by id, while it is at rest. The job then lets go of it. */
export function givesWay(owner: ResourceRecord): boolean {
  return isNested(owner.stack) && !isWorking(owner);
}

/** Claims a cloud id for a record. Gives the other record if one has it. */
export async function claim(
  runtime: Runtime,
  record: ResourceRecord,
  located: Located,
): Promise<ResourceRecord | undefined> {
  // Any number of built-in resources may have one id.
  if (ifManaged(runtime.kinds.get(located.kind))?.builtin) return undefined;
  const rival = await claimKey(runtime, record, located, keyOf(runtime, located));
  const userKey = userKeyOf(runtime, located);
  if (rival || !userKey) return rival;
  const elsewhere = await claimKey(runtime, record, located, userKey);
  // A create sees for itself whether the name is free, and two clouds may have a user with the same id.
  return record.desired.import === undefined || holds(record, located) ? undefined : elsewhere;
}

async function claimKey(
  runtime: Runtime,
  record: ResourceRecord,
  located: Located,
  key: string,
): Promise<ResourceRecord | undefined> {
  const { rival } = await untilWon<{ rival?: ResourceRecord }>(async () => {
    const row = await claims(runtime).get(key);
    const isOurs = row !== undefined && isBy(row.value, record);
    if (isOurs && holds(record, located)) return {};
    const rival = row && !isOurs ? await claimant(runtime, row.value, located) : undefined;
    if (rival && !(record.desired.import !== undefined && givesWay(rival))) return { rival };
    return (
      (await claims(runtime).put(key, { stack: record.stack, logicalId: record.desired.logicalId }, row?.version)) && {}
    );
  });
  return rival;
}

/** Whether a record is worth waiting for. That of a killed command stays unfinished until somebody runs it again. */
export function isMoving({ peers }: Runtime, record: ResourceRecord): boolean {
  return isWorking(record) && !peers?.isIdle?.(record.stack);
}

/** Names a record to another stack's user. */
export function describeOwner(runtime: Runtime, record: ResourceRecord): string {
  const isLeft = isWorking(record) && !isMoving(runtime, record);
  const advice = isLeft ? ', which is unfinished. Run its last command again, or "pawl serve"' : '';
  return `${record.desired.name} of stack ${record.stack}${advice}`;
}

/** The failure for an id that another record has. It passes if that record is still at work. */
export function claimedBy(runtime: Runtime, rival: ResourceRecord, { kind, id }: Reference): ProviderError {
  const message = `${kind} ${id} is managed by stack ${rival.stack}, as ${rival.desired.name}`;
  const mayLetGo = isMoving(runtime, rival) && (rival.desired.action !== 'apply' || !holds(rival, { kind, id }));
  return new ProviderError('claimed', message, { handling: mayLetGo ? 'retry' : 'final' });
}

export async function releaseClaim(runtime: Runtime, record: ResourceRecord, located: Located): Promise<void> {
  for (const key of [keyOf(runtime, located), userKeyOf(runtime, located)]) {
    const row = key && (await claims(runtime).get(key));
    if (row && isBy(row.value, record)) await claims(runtime).remove(row);
  }
}

/** A parent lock only spares the cloud conflicts that would be retried anyway, so it may lapse. */
const LOCK_MS = 2 * MINUTE;

async function isAnothers(runtime: Runtime, record: ResourceRecord, lock: ParentLock | undefined): Promise<boolean> {
  if (!lock || runtime.clock.now() >= lock.until || isBy(lock, record)) return false;
  const holder = (await resources(runtime, lock.stack).get(lock.logicalId))?.value;
  return holder !== undefined && isMoving(runtime, holder);
}

export async function isParentLocked(runtime: Runtime, record: ResourceRecord, parent: string): Promise<boolean> {
  return isAnothers(runtime, record, (await parentLocks(runtime).get(digest(parent)))?.value);
}

export function lockParent(runtime: Runtime, record: ResourceRecord, parent: string): Promise<boolean> {
  return untilWon(async () => {
    const now = runtime.clock.now();
    const row = await parentLocks(runtime).get(digest(parent));
    if (row && now < row.value.until && isBy(row.value, record)) return true;
    if (await isAnothers(runtime, record, row?.value)) return false;
    const lock = { stack: record.stack, logicalId: record.desired.logicalId, until: now + LOCK_MS };
    return (await parentLocks(runtime).put(digest(parent), lock, row?.version, lock.until)) && true;
  });
}

export async function unlockParent(runtime: Runtime, record: ResourceRecord): Promise<void> {
  if (!record.parentLock) return;
  const row = await parentLocks(runtime).get(digest(record.parentLock));
  if (row && isBy(row.value, record)) await parentLocks(runtime).remove(row);
  record.parentLock = undefined;
}
