import { equal, isAboutResource, timingOf } from '../../base/index.ts';
import { NotAllowedHere } from '../../sdk/index.ts';
import type { StepName, Wake } from '../model/message.ts';
import { block, fail, type Outcome, proceed, requeueAfter, retry } from '../model/outcome.ts';
import type { Runtime } from '../model/ports.ts';
import { hasBegun, type ResourceRecord } from '../model/records.ts';
import { nextToDelete, route } from '../model/route.ts';
import { awaitRival } from '../roll/rivals.ts';
import { coalesce } from '../runtime/coalesce.ts';
import { decline } from '../runtime/decline.ts';
import { installationOf } from '../runtime/identity.ts';
import { type Commit, runJob, withOutbox } from '../runtime/job.ts';
import { nextStep } from '../runtime/outbox.ts';
import { retryDelay } from '../runtime/pace.ts';
import { resources } from '../runtime/tables.ts';
import { isAboutSettings } from './binding.ts';
import { isParentLocked, unlockParent } from './claims.ts';
import { conclude } from './conclude.ts';
import { HeldByAnother } from './conflicts.ts';
import { restart } from './lifecycle.ts';
import { findLateObstacle } from './pending-creates.ts';
import { ParentLocked, Step } from './step.ts';

export type Logic = (step: Step) => Promise<Outcome>;

/** Handles one message about one resource. */
export function reconcileResource(
  runtime: Runtime,
  name: StepName,
  logic: Logic,
  wake: Wake & { logicalId: string },
): Promise<void> {
  const look = (): Promise<void> =>
    runJob(runtime, withOutbox(runtime, resources(runtime, wake.stack), wake.logicalId), {
      accepts: (record) => isLive(runtime, record, wake),
      step: async (record, checkpoint) =>
        takeStep(new Step(runtime, await installationOf(runtime), name, record, checkpoint), logic, wake),
    });
  return wake.seq === undefined ? coalesce(runtime, [wake.stack, wake.logicalId, name], look) : look();
}

async function takeStep(step: Step, logic: Logic, wake: Wake): Promise<Commit<ResourceRecord> | undefined> {
  const { runtime, name } = step;
  if (step.record.lease) noteUnknownOutcome(step);
  if (!hasBegun(step.record)) restart(step.record);
  const wanted = route(step.record);
  if (!wanted && step.record.progress.finished) return undefined;
  if (wanted && wanted !== name) return void (await runtime.queue.send([{ queue: wanted, message: wake }]));
  if (wake.declined?.by.includes(runtime.worker) && (await decline(runtime, name, wake))) return undefined;
  const outcome = wanted ? await runLogic(step, logic, wake) : proceed();
  return outcome && commit(step, outcome);
}

/** A lease keeps every message out. One with no number only moves a record that has no message coming. */
function isLive(runtime: Runtime, record: ResourceRecord, { seq }: Wake): boolean {
  const { lease } = record;
  if (lease && runtime.clock.now() < lease.until && !runtime.hasEnded?.(lease.worker)) return false;
  if (seq !== undefined) return seq === record.seq;
  return !hasBegun(record) || ['waiting', 'blocked'].includes(record.phase) || record.progress.waitingFor !== undefined;
}

/** A worker died in a call, or lost its answer. The call may yet land, so the settle window runs from now. */
function noteUnknownOutcome({ record, runtime, now }: Step): void {
  const settleAt = now + timingOf(runtime).settleMs;
  const pending = record.pendingCreates.find(({ token }) => token === record.lease?.token);
  if (record.lease?.activity === 'create' && pending) pending.settleAt = settleAt;
  else if (record.pendingCall) record.pendingCall.until = settleAt;
  record.lease = undefined;
}

/** Undefined when the step is left to another worker. */
async function runLogic(step: Step, logic: Logic, wake: Wake): Promise<Outcome | undefined> {
  const { queuedFor } = step.record.progress;
  step.record.progress.queuedFor = undefined;
  // It waits for a turn only for as long as each step finds that it needs one.
  step.record.progress.queue = undefined;
  try {
    // What a step reads from the cloud is wasted while it cannot act.
    if (queuedFor && (await isParentLocked(step.runtime, step.record, queuedFor))) throw new ParentLocked(queuedFor);
    return await logic(step).catch((error) => findLateObstacle(step, error));
  } catch (error) {
    const isForAnother = isAboutSettings(error) || error instanceof NotAllowedHere;
    if (!step.lease && isForAnother && (await decline(step.runtime, step.name, wake))) return undefined;
    const outcome = outcomeOf(step, error);
    return error instanceof HeldByAnother ? awaitRival(step, error, outcome) : outcome;
  }
}

/** A call that cannot be made, or that fails, throws. Here that becomes an outcome like any other. */
function outcomeOf(step: Step, error: unknown): Outcome {
  const { record, runtime, name } = step;
  if (error instanceof ParentLocked) {
    record.progress.queuedFor = error.parent;
    return requeueAfter(error.message);
  }
  if (!isAboutResource(error)) throw error;
  const { problem, handling, retryAfterMs } = error;
  // What holds a resource may yet let go, so that is no reason to give up deleting it.
  const isHeld = problem.code === 'in_use' && name === 'delete' && nextToDelete(record)?.source !== 'duplicate';
  if (handling === 'final') return isHeld ? block(problem) : fail(problem);
  if (record.lease) noteUnknownOutcome(step);
  const afterMs = retryDelay(runtime, record.progress.errors ?? 0, retryAfterMs);
  return retry(handling === 'unknown' ? 'outcome unknown' : 'will try again', problem, afterMs);
}

async function commit(step: Step, outcome: Outcome): Promise<Commit<ResourceRecord> | undefined> {
  const { runtime, before } = step;
  const delayMs = await conclude(step, outcome);
  const { record } = step;
  const isStillWaiting =
    ['wait', 'block'].includes(outcome.type) && equal({ ...record, due: 0 }, { ...before, due: 0 });
  // A lease is in the store, and must be taken out again.
  if (isStillWaiting && !step.lease) return undefined;

  if (!record.operation) await unlockParent(runtime, record);
  record.seq += 1;
  record.updatedAt = step.now;
  return {
    record,
    merge: step.lease && ((latest) => withNewDesired(step, latest)),
    onStored: async (stored) => {
      log(step);
      if (!hasBegun(stored)) return nextStep(stored);
      return delayMs === undefined ? undefined : nextStep(stored, delayMs);
    },
  };
}

/** The answer to a call must not be lost just because a new desired state arrived during it. */
function withNewDesired({ runtime, record, lease, now }: Step, latest: ResourceRecord): ResourceRecord | undefined {
  // Whoever took the lease over treats the call's outcome as unknown, and will find it.
  if (latest.lease?.id !== lease?.id) return undefined;
  const { desired } = latest;
  const due = desired.revision === record.desired.revision ? record.due : now + timingOf(runtime).graceMs;
  return { ...record, desired, due };
}

function log({ runtime, name, before, record: { stack, desired, phase, error, history } }: Step): void {
  const latest = history.at(-1);
  if (equal(latest, before.history.at(-1))) return;
  const fields = { stack, resource: desired.name, step: name, phase, request_id: error?.request_id };
  runtime.log(error ? 'warn' : 'info', latest?.note || phase, fields);
}
