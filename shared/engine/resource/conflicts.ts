import { ProviderError } from '../../base/index.ts';
import type { Conflict, Context, Reference } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { isSameRecord, type PendingCreate, type ResourceRecord } from '../model/records.ts';
import { managedKind } from '../runtime/context.ts';
import { readAlone } from '../runtime/reader.ts';
import { resources } from '../runtime/tables.ts';
import { isMoving, ownerOf } from './claims.ts';

/** A conflict that may pass, as the record that has what is in the way is at work. */
export class HeldByAnother extends ProviderError {
  readonly holder: ResourceRecord;

  constructor(holder: ResourceRecord, { problem }: Conflict) {
    super('busy', problem.message, { handling: 'retry', requestId: problem.request_id });
    this.holder = holder;
  }
}

/** A conflict is final, unless the rival has just gone or is to go: a renamed resource, or a late duplicate. */
export async function classifyConflict(
  runtime: Runtime,
  record: ResourceRecord,
  context: Context,
  conflict: Conflict,
): Promise<ProviderError> {
  const { rival, problem } = conflict;
  const findOwner = (): Promise<ResourceRecord | undefined> => ownerOf(runtime, { ...rival, place: context.place });
  const known = await findOwner();
  const lost = known ? [] : await lostByOthers(runtime, record, rival);
  // Asked again after the scan, as a find turns a pending create into a claim.
  const owner = known ?? (await findOwner());
  if (owner && isSameRecord(owner, record)) return conflict;
  if (owner && isMoving(runtime, owner)) return new HeldByAnother(owner, conflict);
  const mayPass = new ProviderError('busy', problem.message, { handling: 'retry', requestId: problem.request_id });
  if (!owner && lost.some(({ settled }) => !settled)) return mayPass;

  const kind = managedKind(runtime, rival.kind);
  const observed = await readAlone(kind, context, rival.id);
  const isLateDuplicate =
    !owner && lost.some(({ token }) => kind.identity === 'key' || token === observed?.mark?.token);
  return !observed || isLateDuplicate ? mayPass : conflict;
}

/** What another resource's lost create made has no claim until it is found, unless its id could be told beforehand. */
async function lostByOthers(runtime: Runtime, record: ResourceRecord, rival: Reference): Promise<PendingCreate[]> {
  if (managedKind(runtime, rival.kind).idOf) return [];
  const others = (await resources(runtime, record.stack).all()).filter((other) => !isSameRecord(other, record));
  return others.flatMap(({ pendingCreates }) => pendingCreates).filter(({ kind }) => kind === rival.kind);
}
