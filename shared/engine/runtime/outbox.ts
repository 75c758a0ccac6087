import { digest, type JsonObject, timingOf } from '../../base/index.ts';
import { append } from '../audit/log.ts';
import { FORMAT } from '../model/format.ts';
import type { Messages, OutboundEvent, StepName, Wake } from '../model/message.ts';
import type { Runtime, Sending } from '../model/ports.ts';
import type { Reconciled, ResourceRecord } from '../model/records.ts';
import type { Origin } from '../model/request.ts';
import { nextFunction } from '../model/route.ts';
import { dependents, type Row, type Table } from './tables.ts';

/** The id depends only on what happened and to which request, so a repeat can be told by it. */
export function outboundEvent(
  runtime: Runtime,
  installation: string,
  { type, subject, origin, data }: { type: string; subject: string; origin: Origin; data: JsonObject },
): OutboundEvent {
  return {
    specversion: '1.0',
    id: digest(type, subject, origin.source, origin.id),
    source: `urn:pawl:${installation}`,
    type: `pawl.${type}`,
    subject,
    time: new Date(runtime.clock.now()).toISOString(),
    data: { ...data, request: { ...origin } },
  };
}

export function notice(event: OutboundEvent, stack?: string): Sending {
  return { queue: 'notify', message: { format: FORMAT, type: 'notice', event, stack } };
}

function wake(queue: StepName, about: Omit<Wake, 'format' | 'type'>): Messages['wake'] {
  return { queue, message: { format: FORMAT, type: 'wake', ...about } };
}

/** The message that takes a record's next step. */
export function nextStep(record: ResourceRecord, delayMs?: number): Sending {
  const { stack, desired, seq } = record;
  return { ...wake(nextFunction(record), { stack, logicalId: desired.logicalId, seq }), delayMs };
}

/** With no sequence number, it moves only a record that has no message coming. */
export function enqueueResource(record: ResourceRecord): Sending {
  return wake(nextFunction(record), { stack: record.stack, logicalId: record.desired.logicalId });
}

export function wakeStack({ stack, seq }: Reconciled): Messages['wake'] {
  return wake('poll', { stack, seq });
}

export function enqueueStack(stack: string, how: 'enqueue' | 'recheck'): Sending {
  return wake('poll', { stack, recheck: how === 'recheck' || undefined });
}

/** Writes a record. One with something to send stays due, so that a death before the sending loses nothing. */
export function save<T extends Reconciled>(
  runtime: Runtime,
  table: Table<T>,
  { id, version }: { id: string; version?: string },
  record: T,
): Promise<Row<T> | undefined> {
  const soon = runtime.clock.now() + timingOf(runtime).graceMs;
  return table.put(id, record, version, record.outbox ? Math.min(record.due ?? soon, soon) : record.due);
}

/** Sends the outbox and clears it. Undefined if the record moved on meanwhile; its next reader sends it again. */
export async function flush<T extends Reconciled>(
  runtime: Runtime,
  table: Table<T>,
  row: Row<T>,
): Promise<Row<T> | undefined> {
  const { outbox, stack } = row.value;
  if (!outbox) return row;
  const logicalIds = new Set(outbox.logicalIds);
  if (outbox.dependents) for await (const { id } of dependents(runtime, stack, row.id).scan()) logicalIds.add(id);
  const sendings: Sending[] = [...logicalIds].map((logicalId) => wake('poll', { stack, logicalId }));
  if (outbox.stack) sendings.push(enqueueStack(stack, outbox.stack));
  sendings.push(...outbox.events.map((event) => notice(event)));
  await append(runtime, outbox.audit);
  if (sendings.length > 0) await runtime.queue.send(sendings);
  return save(runtime, table, row, { ...row.value, outbox: undefined });
}
