import type { Reference } from '../../sdk/index.ts';
import type { StepName } from './message.ts';
import {
  type DesiredState,
  freshProgress,
  hasBegun,
  type Instance,
  instancesOf,
  type ResourceRecord,
} from './records.ts';

const MOST_ERRORS_TO_FORGET = 6;

/** Which function a record needs next, from the record alone. Undefined when nothing is left to do. */
export function route(record: ResourceRecord): StepName | undefined {
  const { desired, progress, current, pendingCreates } = record;
  if (record.operation || pendingCreates.some((pending) => !pending.settled)) return 'poll';
  if (pendingCreates.length > 0 && (progress.finished || !progress.searched)) return 'poll';
  if (progress.finished) return undefined;
  if (turnToEnd(record)) return 'update';
  if (nextToDelete(record)) return progress.held ? 'detach' : 'delete';
  if (awaitsImport(record)) return 'create';
  if (desired.detach && current && !progress.detached) return 'detach';
  if (desired.action === 'apply' && !progress.converged) return current && !desired.lookup ? 'update' : 'create';
  if (isLeftWithNested(record)) return 'delete';
  return desired.action === 'forget' && instancesOf(record).length > 0 ? 'update' : undefined;
}

/**
 * The function that takes a record's next message. A new desired state starts afresh, whatever the last one had come
 * to.
 */
export function nextFunction(record: ResourceRecord): StepName {
  return route(hasBegun(record) ? record : { ...record, progress: freshProgress(record.desired.revision) }) ?? 'poll';
}

/** The block in whose roll it has a turn, once its own work for that is done. */
export function turnToEnd({ turn, desired, progress }: ResourceRecord): string | undefined {
  return desired.action !== 'apply' || progress.converged || progress.provisionalAt !== undefined ? turn : undefined;
}

/** The instance whose turn it is to be deleted. An earlier generation stays until its successor is ready. */
export function nextToDelete({ desired, progress, current, deposed }: ResourceRecord): Instance | undefined {
  const duplicate = deposed.find((instance) => instance.source === 'duplicate');
  if (duplicate || isForgetting(desired)) return duplicate;
  if (current && (current.deleteSent || progress.replacing)) return current;
  if (desired.action === 'apply' && !progress.converged)
    return progress.clearing ? deposed.find(({ source }) => source === 'owned') : undefined;
  return deposed[0] ?? (desired.action === 'delete' ? current : undefined);
}

/** Whether the record means to delete this resource of its own, now or once something else is out of the way. */
export function isDeleting({ desired, progress, current, deposed }: ResourceRecord, { id }: Reference): boolean {
  if (desired.action === 'forget') return false;
  if (desired.action === 'delete' || deposed.some((instance) => instance.id === id)) return true;
  return Boolean(current?.deleteSent || progress.replacing);
}

/** It is on its way out of the stack, and only what a job keeps for it is left. */
export function isLeftWithNested(record: ResourceRecord): boolean {
  return record.hasNested === true && record.desired.action !== 'apply' && instancesOf(record).length === 0;
}

/** Somebody asked Pawl to let go. A detach by id also ends by forgetting, but has work to do first. */
export function isForgetting({ action, detach }: DesiredState): boolean {
  return action === 'forget' && !detach;
}

/** Forgetting is the way out of trouble, so it does not wait for ever for a cloud that fails. */
export function hasLostPatience({ desired, progress }: ResourceRecord): boolean {
  return isForgetting(desired) && (progress.errors ?? 0) >= MOST_ERRORS_TO_FORGET;
}

export function awaitsImport({ desired, imported }: ResourceRecord): boolean {
  return desired.import !== undefined && desired.import !== imported;
}
