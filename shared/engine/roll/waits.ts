// How a step of a roll waits for another record, and when it must not.

import { type Diagnostic, MINUTE, SECOND } from '../../base/index.ts';
import type { Health } from '../../sdk/index.ts';
import { block, type Outcome, requeueAfter, waitFor } from '../model/outcome.ts';
import { hasBegun, isTroubled, type ResourceRecord } from '../model/records.ts';
import type { RollProgress } from '../model/rolls.ts';
import type { Step } from '../resource/step.ts';
import { enqueueResource } from '../runtime/outbox.ts';
import { waitDelay } from '../runtime/pace.ts';
import { dependents, resources } from '../runtime/tables.ts';
import type { Node } from './nodes.ts';

const HEALTH_TIMEOUT_MS = 10 * MINUTE;
const STOPPED = 'The roll of ';

export const NOT_REACHED = 'waiting for the request to reach the whole stack';

export function progressInRoll(record: ResourceRecord): RollProgress {
  return hasBegun(record) && !record.progress.finished ? record.progress : {};
}

export const hasConverged = (record: ResourceRecord): boolean => hasBegun(record) && record.progress.converged === true;

/** It has nothing more to do before the roll goes on. */
export function isDone(record: ResourceRecord): boolean {
  return hasConverged(record) || progressInRoll(record).provisionalAt !== undefined;
}

/**
 * Whether a record can get no further until a roll of one of these blocks goes on, so that the roll must not wait for it.
 * It follows who waits for whom. The nodes that are `out`, in their turns, get on regardless.
 */
export async function isHeldUp(
  step: Step,
  first: ResourceRecord,
  blocks: string[],
  out: string[] = [],
): Promise<boolean> {
  const { stack, desired } = step.record;
  const seen = new Set<string>();
  for (let record = first; hasBegun(record); ) {
    const { queue, provisionalAt } = progressInRoll(record);
    if ((queue || provisionalAt !== undefined) && blocks.includes(record.desired.roll?.block ?? '')) return true;
    const { waitingFor, replacing } = record.progress;
    // What it waits for to let go does so whatever that waits for in turn.
    if (replacing || out.includes(record.desired.roll?.node.logicalId ?? '')) return false;
    if (waitingFor === desired.logicalId) return !step.record.progress.converged;
    if (!waitingFor || seen.has(waitingFor)) return false;
    seen.add(waitingFor);
    const next = (await resources(step.runtime, stack).get(waitingFor))?.value;
    // The wait may be over, and its message still on the way.
    if (!next || (hasConverged(next) && !(queue && next.turn))) return false;
    record = next;
  }
  return false;
}

/** Looks again after a while. As with any wait for another resource, the time does not count towards a time-out. */
export function lookAgain(step: Step, note: string, since: number, awaited?: ResourceRecord): Outcome {
  step.record.progress.activity = undefined;
  step.record.progress.since = undefined;
  return requeueAfter(note, waitDelay(step.runtime, since), awaited?.desired.logicalId);
}

/** From now on, `awaited` wakes this record as it does its dependents. False if it did so already. */
async function subscribe({ runtime, record }: Step, awaited: ResourceRecord): Promise<boolean> {
  const { logicalId, revision } = record.desired;
  const edges = dependents(runtime, record.stack, awaited.desired.logicalId);
  if (await edges.get(logicalId)) return false;
  await edges.put(logicalId, revision, undefined);
  return true;
}

/** Has a record that waits look again, as it may get further now that its node has a turn. */
export async function wakeIfWaiting({ runtime }: Step, record: ResourceRecord): Promise<void> {
  const isWaiting = hasBegun(record) && ['waiting', 'blocked'].includes(record.phase) && !record.progress.returning;
  if (isWaiting) await runtime.queue.send([enqueueResource(record)]);
}

/** Waits for a record, or stops with it if it is in trouble. */
export async function awaitRecord(step: Step, awaited: ResourceRecord, note: string, since: number): Promise<Outcome> {
  await subscribe(step, awaited);
  return isTroubled(awaited) ? stopWith(step, awaited) : lookAgain(step, note, since, awaited);
}

/** The same, and sends nothing: for a wait that ends only when that record gets or ends a turn, or no longer needs one. */
export async function awaitMessageFrom(step: Step, awaited: ResourceRecord, note: string): Promise<Outcome> {
  const { logicalId } = awaited.desired;
  // That may have happened just before it knew whom to wake.
  if (await subscribe(step, awaited)) return requeueAfter(note, 0, logicalId);
  return isTroubled(awaited) ? stopWith(step, awaited) : waitFor(logicalId, note);
}

/** Each record that the roll has stopped names the first cause. */
function stopWith({ record }: Step, { desired, phase, error }: ResourceRecord): Outcome {
  const message = error?.message.startsWith(STOPPED)
    ? error.message
    : `${STOPPED}${record.desired.roll?.block} has stopped, as ${desired.name} ${phase === 'failed' ? 'has' : 'is'} ${phase}. The rest is untouched. Mend that, and apply again`;
  return block({ code: 'dependency_failed', message }, desired.logicalId);
}

export function awaitHealth(step: Step, { own }: Node, { detail }: Health, since: number): Outcome {
  const { name, timeouts, roll } = own.desired;
  const timeoutMs = timeouts?.update ?? HEALTH_TIMEOUT_MS;
  if (step.now - since <= timeoutMs) return lookAgain(step, `waiting for ${name} to be healthy: ${detail}`, since);
  const problem: Diagnostic = {
    code: 'deadline',
    message: `${STOPPED}${roll?.block} has stopped, as ${name} is not healthy after ${Math.round(timeoutMs / SECOND)} s: ${detail}. The rest is untouched. Mend that and apply again, or pass --batch all to go on regardless`,
  };
  return block(problem);
}
