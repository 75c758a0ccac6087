import { digest, LIMITS, MINUTE, ProviderError, refuse, TOO_MANY_DEPENDENCIES } from '../../base/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import { isGroup } from '../model/groups.ts';
import { isNested } from '../model/nested.ts';
import type { Runtime } from '../model/ports.ts';
import { type DesiredState, hasBegun, isRolledOut, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Action, ById, Manifest, Named, Request } from '../model/request.ts';
import { boundPart, placedAt, placeOf } from '../resource/binding.ts';
import { holds, isUniversal, ownerOf } from '../resource/claims.ts';
import { managedKind } from '../runtime/context.ts';
import { logicalIdFor, SWEEP_STACK } from '../runtime/identity.ts';
import { lastTimes, type Row, resources, stacks } from '../runtime/tables.ts';
import { type Declared, declaredBy } from './declared.ts';
import { withoutFinishedReplacements, withReplacements } from './replacing.ts';
import { Draft } from './revise.ts';
import { readRevision } from './revisions.ts';
import { followersAmong, partOf, type Standing, selectToApply, selectToDestroy } from './targets.ts';

const MOST_AHEAD_MS = 5 * MINUTE;
const DESIRED_BYTES = LIMITS.resourceBytes * 1.5;

/** The stack that a request is about. */
export interface Addressed {
  stack: string;
  /** The resource's name, when a request by id turns out to be about a managed one. */
  name?: string;
  row: Row<StackRecord> | undefined;
}

/** What a request would make of its stack. Nothing is written, so intake and `plan` share it. */
export interface Proposal {
  stack: string;
  revision: number;
  desiredStates: DesiredState[];
  /** The stack's record as it was read. Intake accepts the request only if it has not been written since. */
  previous?: StackRecord;
  /** The desired states of the last revision. */
  before: DesiredState[];
  removed: Set<string>;
  /** Deletes that are done, and leave the revision. */
  dropped: DesiredState[];
  records: Map<string, ResourceRecord>;
  /** For an apply of a stack: its manifest or, with targets, the part of that which is put in force. */
  manifest?: Manifest;
  declared?: Declared;
}

export async function address(runtime: Runtime, action: Action): Promise<Addressed> {
  if (action.type === 'sweep' || action.type === 'check' || action.type === 'stack.extend')
    refuse('invalid', `pawl.${action.type} has no plan`);
  const target =
    'target' in action ? action.target : { stack: 'manifest' in action ? action.manifest.stack : action.stack };
  const found: Partial<Named> & { stack: string } =
    'id' in target ? await addressById(runtime, target, action) : target;
  return { stack: found.stack, name: found.name, row: await stacks(runtime).get(found.stack) };
}

async function addressById(runtime: Runtime, target: ById, action: Action): Promise<Named | { stack: string }> {
  const { kind, id, cloud, region, order } = target;
  const toForget = action.type === 'resource.forget';
  // A name means what it does in the sender's project.
  const meant = { ...placedAt(target), ...boundPart(placedAt(target), action.binding) };
  const isName = !isUniversal(runtime, kind);
  // Forgetting needs no login, and a sweep's place is its own.
  const known = (toForget || order) && meant.place?.project ? meant.place : undefined;
  const place = isName ? (known ?? (await placeOf(runtime, managedKind(runtime, kind), meant, { region }))) : undefined;
  const key = place ? digest(kind, id, place.project, place.region) : digest(kind, id, cloud, region);
  // Never addressed to a stack that has taken the resource on meanwhile. That stack's claim then stops it.
  if (order) return { stack: `${SWEEP_STACK}-${key}` };
  const owner = await ownerOf(runtime, { kind, id, place });
  // Forgetting calls off the request by id that is at work on it, whichever cloud and region that named.
  if (toForget && owner && isAdHoc(owner.stack)) return { stack: owner.stack, name: owner.desired.name };
  const isManaged = owner && !isAdHoc(owner.stack) && holds(owner, { kind, id }) && owner.current?.id === id;
  if (isManaged && !isNested(owner.stack)) return { stack: owner.stack, name: owner.desired.name };
  return { stack: `~${key}`, ...(toForget && { name: id }) };
}

/**
 * Throws a `ValidationError` for a request that cannot stand. Undefined if the stack moved on while it was read. A
 * request with targets takes up the dependents of what is `replaced`.
 */
export async function propose(
  runtime: Runtime,
  request: Request,
  addressed: Addressed,
  replaced: ReadonlySet<string>,
): Promise<Proposal | undefined> {
  const { stack, row } = addressed;
  const previous = row ? await readRevision(runtime, row.value) : [];
  if (!previous) {
    if ((await stacks(runtime).get(stack))?.version !== row?.version) return undefined;
    throw new ProviderError(
      'store',
      `Revision ${row?.value.revision} of stack ${stack} is missing. Restore the store from a backup`,
    );
  }
  await checkOrder(runtime, request, addressed, previous);

  const records = new Map((await resources(runtime, stack).all()).map((record) => [record.desired.logicalId, record]));
  const isDone = (desired: DesiredState): boolean => {
    const record = records.get(desired.logicalId);
    if (desired.action === 'apply') return false;
    // With no record it was pruned, or the rollout has yet to reach it.
    if (!record) return !row || isRolledOut(row.value);
    return record.desired.revision === desired.revision && hasBegun(record) && record.phase === 'deleted';
  };
  const revision = (row?.value.revision ?? 0) + 1;
  const before = await withoutFinishedReplacements(
    runtime,
    previous.filter((desired) => !isDone(desired)),
    row?.value,
    records,
  );
  const draft = new Draft(runtime.kinds, stack, before, request, revision);
  const { action } = request;
  const standing = { desiredStates: before, records };
  const selection =
    'manifest' in action && action.targets ? selectToApply(action.targets, action.manifest, standing) : undefined;
  if ('manifest' in action && selection) {
    draft.applyAll({ ...action.manifest, deferred: undefined }, action.allowDelete, selection);
    draft.askFollowers((live) => followersAmong(live, revision, replaced, records), action.allowDelete);
  } else edit(draft, action, addressed, standing);
  let desiredStates = draft.finish();
  let manifest = 'manifest' in action ? action.manifest : undefined;
  if (manifest && action.replace)
    desiredStates = withReplacements(desiredStates, action.replace, { manifest, revision, before, records });
  if (manifest && selection) manifest = partOf(manifest, selection, row?.value, desiredStates, draft.renamed);
  checkSize(desiredStates, previous, revision);
  return {
    stack,
    revision,
    desiredStates,
    previous: row?.value,
    before: previous,
    removed: draft.removed,
    dropped: previous.filter(isDone),
    records,
    manifest,
    declared: manifest && declaredBy(manifest, row?.value, draft.renamed),
  };
}

function edit(draft: Draft, action: Action, { name, row }: Addressed, standing: Standing): void {
  if (action.type === 'stack.apply') draft.applyAll(action.manifest, action.allowDelete);
  else if (action.type === 'stack.destroy')
    draft.destroyAll(action.targets && selectToDestroy(action.targets, standing));
  else if (action.type === 'stack.mend') draft.mendAll();
  else if (action.type === 'resource.apply') {
    draft.applyOne({ ...action.resource, cloud: action.resource.cloud ?? row?.value.cloud }, action.allowDelete);
  } else if (!('target' in action)) throw new Error(`pawl.${action.type} makes no revision`);
  else if (name === undefined)
    draft.actById(action.target as ById, action.type === 'resource.detach' ? 'detach' : 'delete');
  else if (action.type === 'resource.detach') draft.detachOne(name);
  else draft.removeOne(name, action.type === 'resource.forget' ? 'forget' : 'delete', 'id' in action.target);
}

/** A late event must not undo a later one. */
async function checkOrder(
  runtime: Runtime,
  { time, action, origin }: Request,
  addressed: Addressed,
  desiredStates: DesiredState[],
): Promise<void> {
  const stack = addressed.row?.value;
  const when = (moment: number): string => new Date(moment).toISOString();
  if (time > runtime.clock.now() + MOST_AHEAD_MS) {
    refuse(
      'future_event',
      `The event's time, ${when(time)}, is more than five minutes ahead. Check the sender's clock`,
    );
  }
  const { revision = 0, mends = 0, expiresAt, destroy = true } = stack ?? {};
  const expected = ('ifRevision' in action ? action.ifRevision : undefined) ?? revision;
  // Mending changes nothing that was asked for, so it outdates no plan.
  if (expected > revision || expected < revision - mends) {
    refuse('revision_mismatch', `Stack ${addressed.stack} is at revision ${revision}, not ${expected}`);
  }
  if ('ifExpiresAt' in action && action.ifExpiresAt !== undefined && action.ifExpiresAt !== expiresAt) {
    refuse('revision_mismatch', `Stack ${addressed.stack} no longer expires at ${when(action.ifExpiresAt)}`);
  }
  if (action.type === 'stack.mend' && destroy) refuse('not_found', `There is no live stack ${addressed.stack}`);
  if (action.type === 'stack.mend') return;
  // It has waited while others went ahead, and its approver has seen what it does to them.
  if (!stack || origin.approved_by !== undefined) return;
  const name = action.type === 'resource.apply' ? action.resource.name : addressed.name;
  const times =
    name === undefined
      ? [stack.time]
      : [stack.wholeTime, (await lastTimes(runtime, stack.stack).get(logicalIdFor(stack.stack, name)))?.value ?? 0];
  const latest = Math.max(
    ...times,
    ...desiredStates.filter((desired) => desired.name === name).map((desired) => desired.time),
  );
  if (time < latest)
    refuse('stale_event', `The event's time, ${when(time)}, is before that of one already accepted, ${when(latest)}`);
}

function checkSize(desiredStates: DesiredState[], previous: DesiredState[], revision: number): void {
  const dependenciesIn = (some: DesiredState[]): number =>
    some.reduce((sum, desired) => sum + (isGroup(desired) ? 0 : desired.dependencies.length), 0);
  if (dependenciesIn(desiredStates) > Math.max(LIMITS.dependenciesInStack, dependenciesIn(previous)))
    refuse('too_large', TOO_MANY_DEPENDENCIES);
  if (
    desiredStates.filter((desired) => desired.action === 'apply' && !isGroup(desired)).length > LIMITS.resourcesInStack
  ) {
    refuse('too_large', `A stack holds at most ${LIMITS.resourcesInStack} resources`);
  }
  const large = desiredStates.find(
    (desired) => desired.revision === revision && Buffer.byteLength(JSON.stringify(desired)) > DESIRED_BYTES,
  );
  if (large)
    refuse('too_large', `${large.name} is too large to store. Shorten its spec, or let it depend on fewer resources`);
}
