import { MINUTE, mapSome, ProviderError, timingOf } from '../../base/index.ts';
import { finishIntent } from '../audit/log.ts';
import type { Key, Runtime, Sending } from '../model/ports.ts';
import { hasBegun, type Reconciled, type ResourceRecord } from '../model/records.ts';
import { reopen } from '../resource/lifecycle.ts';
import { knownInstallation, SWEEP_STACK } from '../runtime/identity.ts';
import { enqueueStack, nextStep, save, wakeStack } from '../runtime/outbox.ts';
import { idleDelay } from '../runtime/pace.ts';
import {
  alarms,
  auditIntents,
  dependents,
  type Row,
  resources,
  revisions,
  stacks,
  Table,
  untilWon,
} from '../runtime/tables.ts';
import { dropDestroyedStates } from './revisions.ts';

const AT_ONCE = 1000;
const ASIDE_MS = 15 * MINUTE;

/** Wakes the records that are past their due time, so a lost message costs time and nothing else. Gives their number. */
export async function recover(runtime: Runtime): Promise<number> {
  const keys = await runtime.store.overdue(runtime.clock.now(), AT_ONCE);
  // It throws for a store that is half restored.
  if (keys.length > 0) await knownInstallation(runtime);
  const failures: unknown[] = [];
  // One damaged record must not keep the others asleep.
  const newer: Key[] = [];
  const sendings = await mapSome(keys, (key) =>
    attend(runtime, key).catch((error) => {
      if (error instanceof ProviderError && error.problem.code === 'newer_format') newer.push(key);
      return void failures.push(error);
    }),
  );
  await runtime.queue.send(sendings.filter((sending) => sending !== undefined));
  if (keys.length === AT_ONCE) await mapSome(newer, (key) => stepAside(runtime, key));
  if (failures.length > 0) throw failures[0];
  return keys.length;
}

/** A newer Pawl's items stay overdue, and enough of them would hide all others. Only their place in the index moves. */
async function stepAside({ store, clock }: Runtime, key: Key): Promise<void> {
  const item = await store.get(key);
  if (item) await store.put(key, item.body, item.version, clock.now() + ASIDE_MS);
}

async function attend(runtime: Runtime, { partition, id }: Key): Promise<Sending | undefined> {
  if (partition === 'stacks') {
    const row = await stacks(runtime).get(id);
    return row && (await postpone(runtime, stacks(runtime), row)) ? wakeStack(row.value) : undefined;
  }
  if (partition.startsWith('resources/')) {
    const table = new Table<ResourceRecord>(runtime.store, partition);
    const row = await table.get(id);
    if (row && isForgettable(runtime, row.value)) return prune(runtime, row);
    return row && (await postpone(runtime, table, row)) ? nextStep(row.value) : undefined;
  }
  if (partition === 'alarms') return fireAlarm(runtime, id);
  const intent = partition === 'audit-intents' ? await auditIntents(runtime).get(id) : undefined;
  if (intent?.value.entry) return void (await finishIntent(runtime, intent));
  // Any other item is due only to expire.
  const table = new Table<{ until?: number }>(runtime.store, partition);
  const row = await table.get(id);
  if (row && (row.value.until ?? 0) <= runtime.clock.now()) await table.remove(row);
  return undefined;
}

/** An alarm fires again and again until its job moves or removes it. */
async function fireAlarm(runtime: Runtime, id: string): Promise<Sending | undefined> {
  const row = await alarms(runtime).get(id);
  const now = runtime.clock.now();
  if (row?.value.at === undefined || row.value.at > now) return undefined;
  if (!(await alarms(runtime).put(id, row.value, row.version, now + idleDelay(runtime, row.value.at))))
    return undefined;
  return row.value.sending;
}

/** Moves the due time on before waking, so that a long queue is not filled with the same wake-up. */
async function postpone<T extends Reconciled>(runtime: Runtime, table: Table<T>, row: Row<T>): Promise<boolean> {
  const { due, outbox, updatedAt } = row.value;
  const now = runtime.clock.now();
  if (!outbox && (due === undefined || due > now)) return false;
  const next = now + idleDelay(runtime, updatedAt);
  const value = due !== undefined && due <= now ? { ...row.value, due: next } : row.value;
  return (await table.put(row.id, value, row.version, next)) !== undefined;
}

function isForgettable(runtime: Runtime, record: ResourceRecord): boolean {
  const isOver = hasBegun(record) && record.phase === 'deleted' && record.pendingCreates.length === 0 && !record.outbox;
  return isOver && (record.due ?? Number.POSITIVE_INFINITY) <= runtime.clock.now();
}

async function prune(runtime: Runtime, row: Row<ResourceRecord>): Promise<undefined> {
  const { stack, desired } = row.value;
  const edges = dependents(runtime, stack, row.id);
  for await (const edge of edges.scan()) if (edge.value < desired.revision) await edges.remove(edge);
  // Before the record goes, since it is the record's due time that brings this about.
  await dropDestroyedStates(runtime, stack);
  if (!(await resources(runtime, stack).remove(row)) || !stack.startsWith(SWEEP_STACK)) return;
  // A sweep deletes by the thousand. Its lapsed order stops a late event, so the stack need not be kept for that.
  const own = await stacks(runtime).get(stack);
  if (own?.value.revision !== desired.revision || !(await stacks(runtime).remove(own))) return;
  const chunk = await revisions(runtime, stack).get(`${own.value.chunks.id}/0`);
  if (chunk) await revisions(runtime, stack).remove(chunk);
}

/** Wakes everything unfinished in a stack now, without waiting for it to be overdue. */
export async function resume(runtime: Runtime, name: string): Promise<void> {
  const stack = await stacks(runtime).get(name);
  if (!stack) return;
  const sendings: Sending[] = stack.value.due !== undefined || stack.value.outbox ? [wakeStack(stack.value)] : [];
  for await (const { value } of resources(runtime, name).scan()) {
    if (!hasBegun(value) || !value.progress.finished || value.outbox) sendings.push(nextStep(value));
  }
  await runtime.queue.send(sendings);
}

/** Has a resource that a dead letter failed take up its desired state again. */
export async function redrive(runtime: Runtime, stack: string, logicalId: string): Promise<void> {
  const table = resources(runtime, stack);
  const row = await untilWon(async () => {
    const row = await table.get(logicalId);
    if (row?.value.phase !== 'failed' || row.value.error?.code !== 'dead_letter') return row ?? null;
    reopen(row.value);
    row.value.progress.since = undefined;
    const due = runtime.clock.now() + timingOf(runtime).graceMs;
    return save(runtime, table, row, { ...row.value, error: undefined, seq: row.value.seq + 1, due });
  });
  if (row) await runtime.queue.send([nextStep(row.value), enqueueStack(stack, 'recheck')]);
}
