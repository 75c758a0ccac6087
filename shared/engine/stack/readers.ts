// Which stacks read another's outputs. An entry only says where to look, and the lookup's own record has the last word,
// so no crash can leave a stack held by a reader that has gone.

import { mapSome } from '../../base/index.ts';
import { STACK_KIND } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { hasBegun, type Instance, instancesOf, type ResourceRecord } from '../model/records.ts';
import { save } from '../runtime/outbox.ts';
import { readers, resources, stacks, untilWon } from '../runtime/tables.ts';

const keyOf = ({ stack, desired }: ResourceRecord): string => `${stack}/${desired.logicalId}`;

export async function addReader(runtime: Runtime, producer: string, lookup: ResourceRecord): Promise<void> {
  const table = readers(runtime, producer);
  const { stack, desired } = lookup;
  const { logicalId, revision } = desired;
  await untilWon(async () => {
    const row = await table.get(keyOf(lookup));
    if (row && row.value.revision >= revision) return row;
    return table.put(keyOf(lookup), { stack, logicalId, revision }, row?.version);
  });
}

/**
 * Intake reads a stack's record, then its readers, and accepts with a compare-and-set on that record. So once the record
 * has been written again, by this call or by whoever beat it, no request that missed a new reader can be accepted.
 */
export async function outdateRequests(runtime: Runtime, producer: string): Promise<void> {
  const row = await stacks(runtime).get(producer);
  if (row) await save(runtime, stacks(runtime), row, row.value);
}

/** For a lookup's instance that is about to leave its record. */
export async function removeReader(runtime: Runtime, lookup: ResourceRecord, leaving: Instance): Promise<void> {
  if (leaving.kind !== STACK_KIND || instancesOf(lookup).some((it) => it !== leaving && it.id === leaving.id)) return;
  const table = readers(runtime, leaving.id);
  const row = await table.get(keyOf(lookup));
  // A step that is late must not remove what a later request has added.
  if (row && row.value.revision <= lookup.desired.revision) await table.remove(row);
}

/** The lookups that have a stack's outputs, or are about to read them. */
export async function readersOf(runtime: Runtime, producer: string): Promise<ResourceRecord[]> {
  const found = await mapSome(await readers(runtime, producer).all(), async ({ stack, logicalId, revision }) => {
    const record = (await resources(runtime, stack).get(logicalId))?.value;
    if (!record) return [];
    const isReading = record.desired.revision === revision && !(hasBegun(record) && record.progress.finished);
    return isReading || instancesOf(record).some(({ kind, id }) => kind === STACK_KIND && id === producer)
      ? [record]
      : [];
  });
  return found.flat();
}

/** Whether `reader` reads `producer`, directly or through other stacks. */
export async function isReaderOf(runtime: Runtime, reader: string, producer: string): Promise<boolean> {
  const reached = new Set([producer]);
  for (const name of reached) {
    for (const { stack } of await readersOf(runtime, name)) reached.add(stack);
    if (reached.has(reader)) return true;
  }
  return false;
}
