import { mapSome, newToken, timingOf } from '../../base/index.ts';
import type { Runtime, Sending } from '../model/ports.ts';
import { type DesiredState, freshProgress, type ResourceRecord, type StackRecord } from '../model/records.ts';
import { isForgetting } from '../model/route.ts';
import { enqueueResource, save } from '../runtime/outbox.ts';
import { dependents, resources, revisions, stacks, untilWon } from '../runtime/tables.ts';

/** A chunk fits one item of any store, and is rolled out within one function's time limit. */
const CHUNK_BYTES = 200 * 1024;
const CHUNK_STATES = 250;
const CHUNK_WRITES = 2000;

const chunkId = ({ id }: StackRecord['chunks'], index: number): string => `${id}/${index}`;

/** Stores a revision. It counts for nothing until the stack's record points to it. */
export async function writeRevision(
  runtime: Runtime,
  stack: string,
  revision: number,
  desiredStates: DesiredState[],
): Promise<StackRecord['chunks']> {
  const parts: DesiredState[][] = [[]];
  let bytes = 0;
  let writes = 0;
  for (const desired of desiredStates) {
    const size = Buffer.byteLength(JSON.stringify(desired));
    if (bytes + size > CHUNK_BYTES || writes > CHUNK_WRITES || parts.at(-1)?.length === CHUNK_STATES) {
      parts.push([]);
      bytes = 0;
      writes = 0;
    }
    parts.at(-1)?.push(desired);
    bytes += size;
    writes += 1 + desired.dependencies.length;
  }
  const chunks = { id: `${revision}/${newToken(runtime)}`, count: parts.length, rolledOut: 0 };
  await mapSome([...parts.entries()], ([index, part]) =>
    revisions(runtime, stack).put(chunkId(chunks, index), part, undefined),
  );
  return chunks;
}

/** Undefined if a later revision has taken its place. */
export async function readRevision(
  runtime: Runtime,
  { stack, chunks }: StackRecord,
): Promise<DesiredState[] | undefined> {
  const indexes = Array.from({ length: chunks.count }, (_, index) => index);
  const rows = await mapSome(indexes, (index) => revisions(runtime, stack).get(chunkId(chunks, index)));
  return rows.every((row) => row !== undefined) ? rows.flatMap((row) => row.value) : undefined;
}

/** Removes earlier revisions, and those of requests that lost the race for this number. */
export async function pruneRevisions(runtime: Runtime, { stack, revision, chunks }: StackRecord): Promise<void> {
  const table = revisions(runtime, stack);
  for await (const row of table.scan('', 8)) {
    if (Number.parseInt(row.id, 10) <= revision && !row.id.startsWith(`${chunks.id}/`)) await table.remove(row);
  }
}

/** The desired states of a destroy that is long done say nothing more: the stack's own record orders late events. */
export async function dropDestroyedStates(runtime: Runtime, name: string): Promise<void> {
  let row = await stacks(runtime).get(name);
  if (row?.value.phase !== 'destroyed' || row.value.time > row.value.wholeTime) return;
  if (row.value.chunks.count > 0) {
    const chunks = { id: `${row.value.revision}/none`, count: 0, rolledOut: 0 };
    row = await save(runtime, stacks(runtime), row, { ...row.value, chunks });
  }
  if (row) await pruneRevisions(runtime, row.value);
}

/** Copies the next chunk's desired states to their records and wakes them. Anyone may repeat it. */
export async function rollOutChunk(runtime: Runtime, { stack, chunks }: StackRecord): Promise<void> {
  const chunk = await revisions(runtime, stack).get(chunkId(chunks, chunks.rolledOut));
  const sendings = await mapSome(chunk?.value ?? [], (desired) => untilWon(() => setDesired(runtime, stack, desired)));
  await runtime.queue.send(sendings.flat());
}

/** Gives the message that wakes the record, if it needs one. Undefined if it lost a race. */
export async function setDesired(
  runtime: Runtime,
  stack: string,
  desired: DesiredState,
): Promise<Sending[] | undefined> {
  const table = resources(runtime, stack);
  const row = await table.get(desired.logicalId);
  // A record never goes back to an older revision.
  if (row && row.value.desired.revision >= desired.revision) {
    return row.value.progress.revision < desired.revision ? [enqueueResource(row.value)] : [];
  }
  // The edges come first, so that nothing can rely on a resource without its knowing.
  await mapSome(desired.dependencies, ({ logicalId }) =>
    untilWon(async () => {
      const edges = dependents(runtime, stack, logicalId);
      const edge = await edges.get(desired.logicalId);
      return edge && edge.value >= desired.revision
        ? edge
        : edges.put(desired.logicalId, desired.revision, edge?.version);
    }),
  );
  const now = runtime.clock.now();
  const due = row?.value.lease?.until ?? now + timingOf(runtime).graceMs;
  const record = { ...(row?.value ?? blankRecord(stack)), desired, due, updatedAt: now };
  // An operation is otherwise waited for whatever is asked next, but this one may never end.
  if (isForgetting(desired) && record.phase === 'stuck') record.operation = undefined;
  return (await save(runtime, table, row ?? { id: desired.logicalId }, record)) && [enqueueResource(record)];
}

function blankRecord(stack: string): Omit<ResourceRecord, 'desired' | 'updatedAt'> {
  return {
    stack,
    seq: 0,
    phase: 'waiting',
    progress: freshProgress(0),
    deposed: [],
    pendingCreates: [],
    generation: 0,
    history: [],
  };
}
