import { newToken } from '../../base/index.ts';
import type { Holder, Observed } from '../../sdk/index.ts';
import { block, fail, type Outcome, proceed, requeueAfter, waitOutPendingCall } from '../model/outcome.ts';
import { type Instance, isRolledOut } from '../model/records.ts';
import { hasLostPatience, isDeleting, isForgetting, nextToDelete } from '../model/route.ts';
import { lostDataRefusal, outdatedRefusal, whyLeft } from '../plan/decide.ts';
import { managedKind } from '../runtime/context.ts';
import { stacks } from '../runtime/tables.ts';
import { removeReader } from '../stack/readers.ts';
import { claim, claimedBy, describeOwner, isMoving, ownerOf, ownerOfHolder, releaseClaim } from './claims.ts';
import { failInStatus, notOurs, refreshLinked } from './converge.ts';
import { awaitDependents } from './dependencies.ts';
import { takeBackSuccessor } from './marks.ts';
import { laterRebuildRefusal } from './rebuilds.ts';
import { plainFields } from './spec.ts';
import type { Step } from './step.ts';
import { placeAfter } from './successor.ts';
import { countChange } from './triggers.ts';

interface Inspection {
  observed: Observed;
  /** Those that may be released now. */
  holders: Holder[];
}

/** Every check that stands between an instance and a detach or delete. Both functions make them all, each time. */
export async function inspect(step: Step, instance: Instance): Promise<Inspection | Outcome> {
  const { record, runtime } = step;
  const isToDelete = nextToDelete(record) === instance;
  const waiting = isToDelete && !instance.deleteSent ? await awaitDependents(step, instance) : undefined;
  if (waiting) return waiting;
  if (instance.source === 'lookup') return drop(step, instance, 'no longer looked up');

  step.begin(isToDelete && !record.progress.held ? 'delete' : 'detach');
  if (hasLostPatience(record)) return fail({ code: 'busy', message: record.error?.message ?? '' });
  const kind = managedKind(runtime, instance.kind);
  const observed = await step.read(instance, instance.deleteSent);
  if (!observed) return gone(step, instance);
  // Only the whole spec says what there is to undo of a setting, so that takes the key.
  if (kind.isReset?.(observed, plainFields(step.keyring.open(instance.applied)))) {
    // A setting never answers 404, so a change that is still on its way would set it again.
    return step.hasPendingCall ? waitOutPendingCall() : gone(step, instance);
  }

  const left = whyLeft(kind, record.desired, { ...instance, applied: step.lastSent(instance) }, observed);
  if (left) {
    step.warn(left);
    return gone(step, instance);
  }
  if (kind.identity === 'name' && !instance.deleteSent) takeBackSuccessor(step, instance, observed);
  const outdated =
    isToDelete &&
    (outdatedRefusal(kind, record.desired, instance) ?? (await laterRebuildRefusal(step, instance, observed)));
  if (outdated) return fail(outdated);
  const needsMark =
    kind.identity !== 'key' && ['created', 'duplicate'].includes(instance.source) && !record.desired.byId;
  if (needsMark && observed.mark?.token !== instance.token) {
    // The name was taken before our create, or since our delete.
    const isAnothers = kind.identity === 'name' && (instance.reached !== 'converged' || instance.deleteSent);
    if (isAnothers) return drop(step, instance, `${instance.id} is somebody else's`);
    if (observed.state !== 'deleting') return fail(notOurs(instance, step.record.desired.name));
  }
  const rival = await claim(runtime, record, instance);
  if (rival && instance.source === 'owned')
    return drop(step, instance, `${instance.id} is managed by stack ${rival.stack}`);
  if (rival) throw claimedBy(runtime, rival, instance);

  const carried = isToDelete ? await awaitCarrier(step, instance, observed) : undefined;
  if (carried) return carried;
  if (observed.state === 'undeletable') return failInStatus(step, instance, observed);
  if (observed.state === 'deleting' || (observed.state === 'pending' && !kind.deletesWhilePending)) {
    // Only a duplicate comes here while forgetting. It must not hold that up, and is looked for again later.
    if (isForgetting(record.desired)) return failInStatus(step, instance, observed);
    return step.waitOut(observed);
  }

  const holders = (await kind.holders?.(step.context(instance), observed, instance.holders ?? [])) ?? [];
  const isNew = holders.some(({ name, fixed }) => fixed && !instance.holders?.includes(name));
  instance.holders = holders.map(({ name }) => name);
  // A dependent that an older store lacks is being taken back just now, and will then make way.
  if (isNew && record.progress.replacing) return requeueAfter('waiting for what holds it to let go');
  const shared = instance.source === 'owned' ? await leaveShared(step, instance, holders) : undefined;
  return shared ?? (await obstacle(step, instance, holders)) ?? { observed, holders };
}

/** What cannot be deleted by itself lets go of what it relies on, so that the delete that takes it along comes first. */
async function awaitCarrier(step: Step, instance: Instance, observed: Observed): Promise<Outcome | undefined> {
  const { runtime, record } = step;
  const carriers = (await managedKind(runtime, instance.kind).goesWith?.(step.context(instance), observed)) ?? [];
  if (carriers.length === 0) return undefined;
  // Until then a carrier's record may not know yet that it is to go.
  const stack = await stacks(runtime).get(record.stack);
  if (stack && !isRolledOut(stack.value)) return requeueAfter('waiting for the request to reach the whole stack');
  for (const carrier of carriers) {
    const owner = await ownerOf(runtime, { ...carrier, place: instance.place });
    if (!owner || !isDeleting(owner, carrier)) continue;
    instance.uses = [];
    if (isMoving(runtime, owner))
      return requeueAfter(`waiting for ${owner.desired.name} to be deleted, which takes it along`);
    return block({
      code: 'dependency_failed',
      message: `It goes with ${describeOwner(runtime, owner)} (${owner.phase})`,
    });
  }
  return undefined;
}

/** The cloud has given up on deleting what others share. Waiting would delete it the first time that they let go. */
async function leaveShared(step: Step, instance: Instance, holders: Holder[]): Promise<Outcome | undefined> {
  let patience: Outcome | undefined;
  for (const { name, sharer } of holders) {
    if (!sharer) continue;
    const owner = await ownerOf(step.runtime, { ...sharer, place: instance.place });
    if (owner?.desired.action !== 'delete') {
      const note = `${instance.id} is left, as ${name} still has it`;
      step.warn(note);
      return drop(step, instance, note);
    }
    // The sharer may be waiting, directly or not, for what this record uses.
    instance.uses = [];
    patience = step.runtime.peers?.isIdle?.(owner.stack)
      ? block({ code: 'in_use', message: `It is shared with ${describeOwner(step.runtime, owner)}` })
      : requeueAfter(`waiting for ${name} to be deleted`);
  }
  return patience;
}

/** Looks at every holder before any is released, so that a blocked delete detaches nothing. */
async function obstacle(
  { runtime, record }: Step,
  instance: Instance,
  holders: Holder[],
): Promise<Outcome | undefined> {
  const inUse = (message: string): Outcome => {
    const problem = { code: 'in_use', message } as const;
    return instance.source === 'duplicate' ? fail(problem) : block(problem);
  };
  let patience: Outcome | undefined;
  for (const holder of holders) {
    const { name, busy, fixed, leftover } = holder;
    const owner = (await ownerOfHolder(runtime, holder, instance.place))?.owner;
    if (busy || (owner && isMoving(runtime, owner))) patience = requeueAfter(`waiting for ${name} to let go`);
    else if (owner) return inUse(`It is held by ${name}, through ${describeOwner(runtime, owner)}`);
    else if (fixed) return inUse(`It is held by ${name}: ${fixed}`);
    else if (
      record.desired.unattended ||
      instance.source === 'duplicate' ||
      (instance.source === 'owned' && !leftover)
    ) {
      return inUse(`It is held by ${name}, and Pawl detaches a stranger only when somebody asks for the delete`);
    }
  }
  return patience;
}

/** The cloud has answered 404 for this instance. */
export async function gone(step: Step, instance: Instance): Promise<Outcome> {
  const { record, runtime } = step;
  const kind = managedKind(runtime, instance.kind);
  if (kind.upserts && step.hasPendingCall) return waitOutPendingCall();
  const wouldBeMadeAnew =
    record.current === instance && record.desired.action === 'apply' && !record.progress.replacing;
  const loss = wouldBeMadeAnew ? lostDataRefusal(kind, record.desired, instance) : undefined;
  if (loss) return fail(loss);
  if (kind.link) await refreshLinked(step, instance.uses);
  for (const owned of instance.takesWith ?? []) {
    // Without a mark, a name may be somebody else's by now, or the successor's.
    if (managedKind(runtime, owned.kind).identity === 'name') continue;
    const made = { token: newToken(runtime), place: instance.place, applied: {}, revision: instance.revision };
    record.deposed.push({ ...owned, ...made, source: 'owned', uses: instance.uses, outputs: {} });
  }
  if (instance.source === 'duplicate')
    record.pendingCreates = record.pendingCreates.filter(({ token }) => token !== instance.token);
  return drop(step, instance, `${instance.id} is gone`);
}

/** Takes an instance off the record. */
export async function drop(step: Step, instance: Instance, note: string): Promise<Outcome> {
  const { record } = step;
  await (instance.source === 'lookup' ? removeReader : releaseClaim)(step.runtime, record, instance);
  record.deposed = record.deposed.filter((other) => other !== instance);
  record.operation = undefined;
  record.progress.held = undefined;
  delete record.progress.tries[`delete ${instance.id}`];
  if (record.current === instance) {
    const isReplaced = record.desired.action === 'apply' && (record.progress.replacing || instance.deleteSent);
    if (isReplaced && instance.reached === 'converged') countChange(record);
    record.current = undefined;
    record.place = placeAfter(step.runtime, instance);
    record.generation += 1;
    record.progress.replacing = undefined;
    record.progress.converged = undefined;
  }
  return proceed(note);
}
