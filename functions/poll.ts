import { ProviderError } from '../shared/base/index.ts';
import { fail, isOutcome, type Outcome, proceed, requeueAfter } from '../shared/engine/model/outcome.ts';
import { type Instance, instancesOf } from '../shared/engine/model/records.ts';
import { nextToDelete, route, turnToEnd } from '../shared/engine/model/route.ts';
import { unlockParent } from '../shared/engine/resource/claims.ts';
import { converge, resolve } from '../shared/engine/resource/converge.ts';
import { findPendingCreates } from '../shared/engine/resource/pending-creates.ts';
import type { Step } from '../shared/engine/resource/step.ts';
import { drop, gone } from '../shared/engine/resource/teardown.ts';
import { managedKind } from '../shared/engine/runtime/context.ts';
import { learnDuration } from '../shared/engine/runtime/pace.ts';
import { checkSpec } from '../shared/service/scope/index.ts';

/** Looks once at a change that is under way, or for a create whose answer was lost. It never changes the cloud. */
export async function poll(step: Step): Promise<Outcome> {
  const { record, runtime } = step;
  const { operation } = record;
  if (!operation) return findPendingCreates(step);
  const instance = instancesOf(record).findLast(({ token }) => token === operation.token);
  if (!instance) throw new Error(`${record.desired.name} has an operation on an instance that it does not have`);

  if (operation.id) {
    const result = await managedKind(runtime, instance.kind).operation?.(step.context(instance), operation.id);
    if (result === false) return requeueAfter('operation running');
    if (result instanceof ProviderError) {
      if (result.handling === 'unknown' && operation.activity === 'create') return lose(step, instance, result);
      record.operation = undefined;
      if (operation.activity === 'delete' && !record.pendingCall) instance.deleteSent = undefined;
      if (operation.undo) instance.applied = operation.undo;
      throw result;
    }
    operation.id = undefined;
    // A delete that was asked for meanwhile had to wait only for the operation.
    const isOvertaken = operation.activity !== 'delete' && nextToDelete(record) === instance;
    if (isOvertaken && managedKind(runtime, instance.kind).deletesWhilePending) {
      record.operation = undefined;
      return proceed();
    }
  }

  const observed = await step.readForPoll(instance);
  if (observed && managedKind(runtime, instance.kind).freesParent?.(observed)) await unlockParent(runtime, record);
  if (observed?.state === 'pending' || observed?.state === 'deleting') return requeueAfter(observed.status);
  learnDuration(runtime, record, operation);
  if (!observed) return gone(step, instance);
  record.operation = undefined;
  if (route(record) !== 'update' || turnToEnd(record) || record.desired.action !== 'apply') return proceed();

  // With the read in hand, the usual case needs no further step.
  const resolved = await resolve(step);
  if (isOutcome(resolved)) return resolved.type === 'fail' ? resolved : proceed();
  await checkSpec(step, resolved.spec.values);
  const result = await converge(step, instance, observed, resolved);
  return isOutcome(result) ? result : proceed();
}

/** A create that was accepted and has not come may yet land, so it is remembered like one whose answer was lost. */
async function lose(step: Step, instance: Instance, { problem }: ProviderError): Promise<Outcome> {
  const { record, now } = step;
  const { id, source, outputs, ...made } = instance;
  record.pendingCreates.push({ ...made, generation: record.generation, settleAt: now, settled: true });
  const dropped = await drop(step, instance, `${id} has not come`);
  return record.desired.action === 'apply' ? fail(problem) : dropped;
}
