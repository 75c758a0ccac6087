import { type JsonObject, timingOf } from '../../base/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import { withResult } from '../audit/requests.ts';
import type { Wake } from '../model/message.ts';
import type { Runtime } from '../model/ports.ts';
import {
  addToHistory,
  isRolledOut,
  isTroubled,
  isWorking,
  type ResourceRecord,
  type StackRecord,
} from '../model/records.ts';
import { coalesce } from '../runtime/coalesce.ts';
import { decline } from '../runtime/decline.ts';
import { installationOf } from '../runtime/identity.ts';
import { type Commit, runJob, withOutbox } from '../runtime/job.ts';
import { outboundEvent, wakeStack } from '../runtime/outbox.ts';
import { idleDelay } from '../runtime/pace.ts';
import { resources, stacks } from '../runtime/tables.ts';
import { conditionAfter, type ObservedStack } from './condition.ts';
import { expiryOf } from './expiry.ts';
import { overviewOf } from './overview.ts';
import { noteAccepted } from './receipts.ts';
import { resultsOf } from './results.ts';
import { pruneRevisions, rollOutChunk } from './revisions.ts';
import { isResult, statusOf } from './status.ts';

/** The cursor is stored only after it has moved this far, so the stack's record is not written for each resource. */
const CURSOR_STRIDE = 16;
/** Only 64 KiB of an event is sure to be forwarded. */
const EVENT_BYTES = 48 * 1024;
/** Computed outputs may be far larger than a manifest's, and the stack's record holds its event too. */
const EVENT_OUTPUTS_BYTES = 40 * 1024;

/** Handles a message about a stack. Unnumbered ones that come together share one look. */
export function reconcileStack(runtime: Runtime, wake: Wake): Promise<void> {
  const { stack, seq, recheck = false } = wake;
  const look = (): Promise<void> =>
    runJob(runtime, withOutbox(runtime, stacks(runtime), stack), {
      accepts: (record) => (seq === undefined ? isRolledOut(record) : seq === record.seq),
      step: async (record) => {
        if (!isRolledOut(record)) return rollOut(runtime, record);
        const mayHaveRecovered = record.phase === 'failed' && (recheck || seq !== undefined);
        return record.phase === 'working' || mayHaveRecovered ? advance(runtime, record, wake) : undefined;
      },
    });
  return seq !== undefined || recheck ? look() : coalesce(runtime, [stack], look);
}

async function rollOut(runtime: Runtime, stack: StackRecord): Promise<Commit<StackRecord>> {
  if (stack.chunks.rolledOut === 0) await noteAccepted(runtime, stack);
  await rollOutChunk(runtime, stack);
  const chunks = { ...stack.chunks, rolledOut: stack.chunks.rolledOut + 1 };
  if (chunks.rolledOut === chunks.count) await pruneRevisions(runtime, stack);
  const record = stillDue(runtime, { ...stack, chunks, seq: stack.seq + 1 });
  return { record, onStored: async () => wakeStack(record) };
}

/** Moves the cursor to the first resource still at work. With none left, sums the stack up. */
async function advance(runtime: Runtime, stack: StackRecord, wake: Wake): Promise<Commit<StackRecord> | undefined> {
  const table = resources(runtime, stack.stack);
  const workingAt = (cursor: string): Commit<StackRecord> => ({
    record: stillDue(runtime, { ...stack, phase: 'working', cursor }),
  });
  let passed = 0;
  for await (const { id, value } of table.scan(stack.cursor, 4)) {
    if (!isWorking(value)) passed += 1;
    // A recheck always writes, so that a step that read the resource before it recovered loses its race.
    else return passed < CURSOR_STRIDE && stack.phase === 'working' && !wake.recheck ? undefined : workingAt(id);
  }
  // Read again, as the last to finish may have changed the outputs of one that the scan had passed.
  const records = await table.all();
  const straggler = records.find(isWorking);
  return straggler ? workingAt(straggler.desired.logicalId) : sumUp(runtime, stack, records, wake);
}

async function sumUp(
  runtime: Runtime,
  stack: StackRecord,
  records: ResourceRecord[],
  wake: Wake,
): Promise<Commit<StackRecord> | undefined> {
  const { fields, lacksSettings } = await resultsOf(runtime, stack, records);
  const phase = records.some(isTroubled) || fields.errors ? 'failed' : stack.destroy ? 'destroyed' : 'ready';
  if (phase === stack.phase && !wake.recheck && stack.due !== undefined) return undefined;
  if (lacksSettings && (await decline(runtime, 'poll', wake))) return undefined;
  const now = runtime.clock.now();
  const summed: ObservedStack = {
    ...stack,
    ...conditionAfter(stack, records),
    phase,
    cursor: '',
    ...fields,
    ...overviewOf(records, fields.errors),
    updatedAt: now,
  };
  if (phase === 'destroyed' || !stack.destroy) summed.expiresAt = expiryOf(stack);
  const mayRecover = records.some(
    (record) => isTroubled(record) && (!record.progress.finished || record.pendingCreates.length > 0),
  );
  summed.due = mayRecover ? now + idleDelay(runtime, now) : undefined;
  const last = stack.history.findLast(isResult);
  if (last?.revision !== stack.revision || last.phase !== phase)
    addToHistory(summed, { at: now, revision: stack.revision, phase, note: '' });
  if (phase !== stack.phase && !isAdHoc(stack.stack)) {
    const event = {
      type: `stack.${phase}`,
      subject: stack.stack,
      origin: stack.origin,
      data: eventData(summed, records),
    };
    summed.outbox = { events: [outboundEvent(runtime, await installationOf(runtime), event)] };
  }
  return { record: withResult(summed, records) };
}

function stillDue(runtime: Runtime, stack: StackRecord): StackRecord {
  const now = runtime.clock.now();
  return { ...stack, updatedAt: now, due: now + timingOf(runtime).graceMs };
}

/** The status, or for a large stack a summary: how many are in each phase, and the first few in trouble. */
function eventData(stack: StackRecord, records: ResourceRecord[]): JsonObject {
  const status = statusOf(stack, records);
  if (JSON.stringify(status).length <= EVENT_BYTES) return status;
  const counts: Record<string, number> = {};
  const all = Object.entries(status.resources);
  for (const [, { phase }] of all) counts[phase] = (counts[phase] ?? 0) + 1;
  const troubled = all.filter(([, { error }]) => error).slice(0, 5);
  return {
    ...status,
    outputs: JSON.stringify(status.outputs).length <= EVENT_OUTPUTS_BYTES ? status.outputs : {},
    summary: counts,
    resources: Object.fromEntries(troubled.map(([name, it]) => [name, { ...it, outputs: {} }])),
  };
}
