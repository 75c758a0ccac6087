import { MINUTE, ProviderError } from '../shared/base/index.ts';
import { isNested } from '../shared/engine/model/nested.ts';
import {
  block,
  fail,
  isOutcome,
  type Outcome,
  proceed,
  requeueAfter,
  waitOutPendingCall,
} from '../shared/engine/model/outcome.ts';
import { type Instance, isWorking, type ResourceRecord } from '../shared/engine/model/records.ts';
import { awaitsImport, isDeleting, isLeftWithNested, nextToDelete } from '../shared/engine/model/route.ts';
import { callToRetain, keptBy } from '../shared/engine/plan/deletions.ts';
import type { DeleteAdmission } from '../shared/engine/resource/admission.ts';
import { deleteBuiltin } from '../shared/engine/resource/builtin-steps.ts';
import { tellOwner } from '../shared/engine/resource/carriers.ts';
import { describeOwner, isMoving, ownerOf } from '../shared/engine/resource/claims.ts';
import { waitsForThis } from '../shared/engine/resource/deadlock.ts';
import { awaitLocalDestroy } from '../shared/engine/resource/local-steps.ts';
import type { Nesting } from '../shared/engine/resource/nesting.ts';
import { MOST_TRIES, type Step } from '../shared/engine/resource/step.ts';
import { inspect } from '../shared/engine/resource/teardown.ts';
import { managedKind } from '../shared/engine/runtime/context.ts';
import { readAlone } from '../shared/engine/runtime/reader.ts';
import type { Observed, Reference } from '../shared/sdk/index.ts';
import { checkDelete } from '../shared/service/scope/index.ts';

/** The cloud removes its own leftovers, such as a deleted server's ports, well within this. */
const LEFTOVER_MS = MINUTE;

/** Deletes one instance by id, once it is known to be ours and free. */
export async function remove(step: Step, admission: DeleteAdmission, nesting: Nesting): Promise<Outcome> {
  const { record, runtime } = step;
  if (isLeftWithNested(record)) return nesting.afterLast(step);
  const instance = nextToDelete(record);
  if (!instance) throw new Error(`${record.desired.name} has nothing to delete`);
  await admission.beforeTeardown(step, instance);
  // Asked before the read, which a call may land just after.
  const mayYetLand = instance.deleteSent && step.hasPendingCall;
  const inspection = await inspect(step, instance);
  if (isOutcome(inspection)) return inspection;
  const { observed, holders } = inspection;
  const kind = managedKind(runtime, instance.kind);
  if (kind.builtin)
    return (await awaitLocalDestroy(step, kind, instance)) ?? deleteBuiltin(step, kind.builtin, instance);
  // Asked before any holder is released, so that a blocked delete detaches nothing.
  const unmanaged: Reference[] = [];
  for (const other of (await kind.takesWith?.(step.context(instance), observed, step.lastSent(instance))) ?? []) {
    const owner = await ownerOf(runtime, { ...other, place: instance.place });
    if (!owner) unmanaged.push(other);
    else if (!(await tellOwner(step, instance, owner, other))) {
      if (mayYetLand) return waitOutPendingCall();
      if (instance.deleteSent && callOff(step))
        return proceed(`keeping ${instance.id}, which is wanted again with ${other.id}`);
      if (mayYetLeave(step, owner)) return requeueAfter(`waiting to see whether ${owner.desired.name} moves away`);
      return (await retain(step, instance, observed, owner, other)) ?? block(keptBy(owner, other));
    }
  }

  const local = await awaitLocalDestroy(step, kind, instance);
  if (local) return local;
  if (holders.length > 0) {
    record.progress.held = true;
    step.begin('detach');
    return proceed(`held by ${holders.map(({ name }) => name).join(', ')}`);
  }

  const cut = step.before.error?.code === 'in_use' && (await cutOffLeavers(step, instance, observed));
  if (cut) return cut;

  const name = `delete ${instance.id}`;
  // Cinder puts a snapshot that is busy back as it was. Nobody watches a job's delete, so that too must end.
  if ((observed.state === 'failed' || isNested(record.stack)) && step.tries(name) >= MOST_TRIES) {
    const reason = await kind.explain?.(step.context(instance), observed);
    const message = `${instance.id} is still ${observed.status} after ${MOST_TRIES} deletes${reason ? `: ${reason}` : ''}`;
    return fail({ code: 'not_converging', message });
  }

  if (!kind.hasMembers) {
    await checkDelete(step, unmanaged);
    await refuseUnplanned(step, instance, unmanaged);
  }
  // Pawl sees to it that these go. Any other id may be somebody else's by then, or the successor's.
  const followed = unmanaged.filter((it) => !kind.hasMembers && managedKind(runtime, it.kind).identity === 'token');
  const nested = record.hasNested && (await nesting.beforeDelete(step, instance, observed));
  if (nested) return nested;
  await admission.beforeDelete(step, instance, unmanaged);
  try {
    await step.change({
      activity: 'delete',
      name,
      target: instance,
      intend: () => {
        instance.deleteSent = true;
        const known = (instance.takesWith ?? []).filter(({ id }) => !followed.some((other) => other.id === id));
        instance.takesWith = [...known, ...followed];
      },
      send: (context) => kind.delete(context, observed, step.lastSent(instance)),
    });
  } catch (error) {
    if (!(error instanceof ProviderError) || error.problem.code !== 'in_use') throw error;
    if (callOff(step) || keepDuplicate(step))
      return proceed(`keeping ${instance.id}, which is in use and wanted again`);
    const user = await lastingUser(step, instance, observed);
    if (user) return block({ code: 'in_use', message: `It is still used by ${user}` });
    throw error;
  }
  return requeueAfter(`delete sent for ${instance.id}`);
}

/** After a restore, a record may not say what it uses, so the delete has not waited for it to move away. */
function mayYetLeave({ runtime, record }: Step, owner: ResourceRecord): boolean {
  if (record.desired.action !== 'delete' || owner.stack !== record.stack) return false;
  return isMoving(runtime, owner) && owner.progress.waitingFor !== record.desired.logicalId;
}

const isLink = ({ runtime }: Step, it: Reference | undefined): boolean =>
  it !== undefined && managedKind(runtime, it.kind).link === true;

/** What another stack keeps will not go by itself, so it is not waited for. Anything else at rest gets a short while. */
async function lastingUser(step: Step, instance: Instance, observed: Observed): Promise<string | undefined> {
  const { runtime, record } = step;
  if (instance.source === 'duplicate' || step.record.lease) return undefined;
  const kind = managedKind(runtime, instance.kind);
  // A blocked delete has had its while. With another, it and all that waits for it would never come to rest.
  const wasBlocked = record.phase === 'blocked' && record.error?.code === 'in_use';
  const isOverdue = wasBlocked || step.now - (record.progress.since ?? step.now) > LEFTOVER_MS;
  const blockers = (await kind.blockers?.(step.context(instance), observed, step.lastSent(instance))) ?? [];
  for (const { name, resources } of blockers) {
    const owners = await Promise.all(resources.map((it) => ownerOf(runtime, { ...it, place: instance.place })));
    const mayGo = await Promise.all(
      owners.map(async (owner) => owner && isMoving(runtime, owner) && !(await waitsForThis(step, owner))),
    );
    // Once the link has gone, it does not matter who keeps its ends.
    if (mayGo.some((it, at) => it && isLink(step, resources[at]))) continue;
    const keeper = owners.find((owner) => owner && owner.stack !== record.stack && !isMoving(runtime, owner));
    if (keeper) return `${name}, through ${describeOwner(runtime, keeper)}`;
    if (isOverdue && !mayGo.includes(true)) return name;
  }
  return undefined;
}

/**
 * A floating IP can move to its port's successor only once that has a router interface, and keeps the old interface
 * from making way for it. So the stack's own is cut off early from what is to be deleted anyway.
 */
async function cutOffLeavers(step: Step, instance: Instance, observed: Observed): Promise<Outcome | undefined> {
  const { runtime, record } = step;
  if (!record.progress.replacing || record.current !== instance) return undefined;
  const kind = managedKind(runtime, instance.kind);
  const blockers = (await kind.blockers?.(step.context(instance), observed, step.lastSent(instance))) ?? [];
  for (const { name, resources, cutOff } of blockers) {
    const [first] = resources;
    if (!cutOff || !first || step.tries(`cut off ${first.id}`) >= MOST_TRIES) continue;
    const [user, used] = await Promise.all(
      [first, cutOff.from].map((it) => ownerOf(runtime, { ...it, place: instance.place })),
    );
    if (user?.stack !== record.stack || used?.stack !== record.stack) continue;
    if (!isWorking(user) || !isDeleting(used, cutOff.from)) continue;
    if (cutOff.deletes && (user.desired.protect || user.desired.keep)) continue;
    await step.change({ activity: 'delete', name: `cut off ${first.id}`, target: instance, send: cutOff.send });
    return requeueAfter(`cutting off ${name}, which is to move`);
  }
  return undefined;
}

/** No update reaches a failed create or a duplicate, so nothing else would ever get the stack's own out of its way. */
async function retain(
  step: Step,
  instance: Instance,
  observed: Observed,
  owner: ResourceRecord,
  other: Reference,
): Promise<Outcome | undefined> {
  const name = `leave ${other.id}`;
  const mayTry = owner.stack === step.record.stack && step.tries(name) < MOST_TRIES;
  const send = mayTry && callToRetain(step.runtime, instance, observed, other);
  if (!send) return undefined;
  await step.change({ activity: 'delete', name, target: instance, send });
  return requeueAfter(`keeping ${other.id} from going with it`);
}

/** Data that came to hang on the resource after the plan was made is no part of what was agreed to. */
async function refuseUnplanned(step: Step, instance: Instance, taken: Reference[]): Promise<void> {
  const { desired } = step.record;
  // What is still being made has yet to get its own disks.
  if (!desired.mayTake || instance.reached !== 'converged') return;
  // A delete that has been sent was agreed to, and later plans do not show it.
  const agreed = [...desired.mayTake, ...(instance.takesWith ?? []).map(({ id }) => id)];
  for (const { kind: name, id } of taken.filter(({ id }) => !agreed.includes(id))) {
    const kind = managedKind(step.runtime, name);
    const observed = kind.holdsData && (await readAlone(kind, step.context(instance), id));
    if (!observed || observed.state === 'deleting') continue;
    const message = `The cloud would delete ${name} ${id} with it, and the plan did not show that. Run the command again to see the new plan`;
    throw new ProviderError('delete_not_allowed', message);
  }
}

/**
 * A delete that an apply overtook is seen through, since it may have landed. Once it can land no more, a refusal
 * shows that it did not, and the users that the apply has made meanwhile would never let go.
 */
function callOff({ record, hasPendingCall }: Step): boolean {
  const { current, desired, progress } = record;
  if (
    !current ||
    nextToDelete(record) !== current ||
    desired.action !== 'apply' ||
    progress.replacing ||
    hasPendingCall
  )
    return false;
  current.deleteSent = undefined;
  current.takesWith = undefined;
  return true;
}

/** A late create at a key serves the stack's other resources as a new one would, and is in a new one's way. */
function keepDuplicate({ record, runtime, hasPendingCall }: Step): boolean {
  const { current, desired } = record;
  const duplicate = nextToDelete(record);
  const isWanted =
    desired.action === 'apply' && !desired.lookup && !awaitsImport(record) && desired.kind === duplicate?.kind;
  if (current || !isWanted || duplicate.source !== 'duplicate' || hasPendingCall) return false;
  if (managedKind(runtime, duplicate.kind).identity !== 'key') return false;
  record.deposed = record.deposed.filter((other) => other !== duplicate);
  record.pendingCreates = record.pendingCreates.filter(({ token }) => token !== duplicate.token);
  record.current = { ...duplicate, source: 'created', deleteSent: undefined, takesWith: undefined };
  return true;
}
