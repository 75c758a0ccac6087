// A plan's second pass, over all that the request would delete. It needs every resource's planned change.

import type { Diagnostic } from '../../base/index.ts';
import { type Blocker, type Holder, ifManaged, type Managed, type Observed, type Reference } from '../../sdk/index.ts';
import { isNested } from '../model/nested.ts';
import type { Runtime } from '../model/ports.ts';
import { type Instance, logicalIdOf, type ResourceRecord } from '../model/records.ts';
import type { Action } from '../model/request.ts';
import { isDeleting } from '../model/route.ts';
import { ownerOf, ownerOfHolder } from '../resource/claims.ts';
import { givenIn } from '../resource/others.ts';
import { plainFields } from '../resource/spec.ts';
import { managedKind } from '../runtime/context.ts';
import { readAlone } from '../runtime/reader.ts';
import { whyLeft } from './decide.ts';
import type { Deletion, Findings } from './findings.ts';
import { type Kept, keptById, keptByName, type Leaving, mentionsIn, refuseContradictions } from './kept.ts';
import type { PlannedChange } from './plan.ts';

/** What the cloud says would be touched by one delete. */
interface Surroundings {
  deletion: Deletion;
  observed: Observed;
  holders: Holder[];
  blockers: Blocker[];
  taken: Reference[];
  /** A field, besides its name, by which a spec can name it. */
  alias?: string;
}

const MOST_NAMED = 3;

/** Shows what goes along with each delete, and refuses one that would stick or take what the request keeps. */
export async function checkDeletions(findings: Findings, { mayDelete }: Action): Promise<void> {
  const deletions = [...findings.deletions.values()];
  if (deletions.length === 0) return;
  const mentions = mentionsIn(findings);
  const doomed = deletions.map((it): Leaving => [it.instance, it]);
  const kept = [...keptById(findings, mentions), ...keptByName(findings, mentions, doomed)];
  // Intake reads only where a step's own guard would come too late, and not what the sender's plan has read.
  const mayBeTaken = kept.some(({ holder }) => holder === undefined);
  const named = new Set(kept.map(({ id }) => id));
  const mayBeNamed = ({ kind, id }: Instance): boolean =>
    named.has(id) || (mentions.length > 0 && !!managedKind(findings.runtime, kind).alias);
  const isRead = ({ order, instance }: Deletion): boolean =>
    findings.thorough || (!mayDelete && (!!order || mayBeTaken || mayBeNamed(instance)));
  const read = deletions
    .filter(isRead)
    .map((it) => findings.noting(it.desired.name, () => surroundingsOf(findings, it)));
  const all = (await Promise.all(read)).filter((it) => it !== undefined);

  const leaving = new Map(deletions.map((it) => [it.instance.id, it]));
  const along = all.flatMap(({ deletion, taken }) => taken.map((it): Leaving => [it, deletion]));
  for (const it of findings.alongside) along.push(it);
  for (const [{ id }, deletion] of along) if (!leaving.has(id)) leaving.set(id, deletion);
  const aliased = all.flatMap(({ deletion, alias }): Leaving[] =>
    alias ? [[deletion.instance, deletion, alias]] : [],
  );
  kept.push(...keptByName(findings, mentions, [...along, ...aliased]));
  const holdersOf = new Map(all.map(({ deletion, holders }) => [deletion.instance.id, holders]));
  const counts = ({ id, holder }: Kept): boolean =>
    holder === undefined || !!holdersOf.get(id)?.some(({ name }) => name.split(' ').includes(holder));
  refuseContradictions(findings, kept.filter(counts), leaving);
  for (const it of all) await findings.noting(it.deletion.desired.name, () => judge(findings, it, leaving));
}

/** Shows what leaves the stack and stays in the cloud. It comes last, as to every check of a delete it is unchanged. */
export function noteForgotten(findings: Findings): void {
  const { desiredStates, records } = findings.proposal;
  for (const desired of desiredStates.filter(({ action, lookup }) => action === 'forget' && !lookup))
    findings.change(desired, { action: 'forget', id: records.get(desired.logicalId)?.current?.id, fields: [] });
}

async function surroundingsOf(findings: Findings, deletion: Deletion): Promise<Surroundings | undefined> {
  const { desired, instance } = deletion;
  const observed = await findings.read(desired, instance);
  if (!observed) return undefined;
  const kind = managedKind(findings.runtime, instance.kind);
  const left = whyLeft(kind, desired, instance, observed);
  if (left) {
    const change = findings.changes.get(desired.logicalId);
    if (change?.action === 'delete') change.reason = `it only leaves the stack: ${left}`;
    return undefined;
  }
  const context = { ...findings.context(desired, instance.place), given: givenIn(instance.applied) };
  const warnings: string[] = [];
  const warn = (message: string): void => void warnings.push(message);
  const [holders = [], blockers = [], taken = [], alias] = await Promise.all([
    kind.holders?.(context, observed, []),
    kind.blockers?.(context, observed, plainFields(instance.applied)),
    kind.takesWith?.({ ...context, warn }, observed, plainFields(instance.applied)),
    kind.alias?.(context, observed),
  ]);
  // What goes along and is no resource, such as a bucket's objects, can only be told in words.
  const change = findings.changes.get(desired.logicalId);
  if (change && warnings.length > 0) change.reason = [change.reason, ...warnings].filter(Boolean).join(', and ');
  return { deletion, observed, holders, blockers, taken, alias };
}

async function judge(findings: Findings, surroundings: Surroundings, leaving: Map<string, Deletion>): Promise<void> {
  const { deletion, observed, holders, blockers, taken } = surroundings;
  const { desired, instance, order, isUncertain } = deletion;
  const { runtime, changes, proposal } = findings;
  const ownerOfIt = (it: Reference): Promise<ResourceRecord | undefined> =>
    ownerOf(runtime, { ...it, place: instance.place });
  const changeOf = ({ stack, desired }: ResourceRecord): PlannedChange | undefined =>
    stack === proposal.stack ? changes.get(desired.logicalId) : undefined;
  const stays = (owner: ResourceRecord, it: Reference): boolean => {
    if (owner.stack !== proposal.stack) return !isDeleting(owner, it);
    const action = changeOf(owner)?.action;
    if (action === 'delete' || action === 'replace') return false;
    // An update can move it away only from what it refers to.
    const dependencies =
      (action && proposal.desiredStates.find(({ logicalId }) => logicalId === owner.desired.logicalId)?.dependencies) ||
      [];
    const refersTo = [
      ...dependencies.map(({ logicalId }) => logicalId),
      ...(owner.current?.uses.map(logicalIdOf) ?? []),
    ];
    return action === undefined || !refersTo.includes(desired.logicalId);
  };
  // A delete that is blocked goes on by itself once the way is free, and holds up nothing that stays.
  const stop = (problem: Diagnostic, isRefused = order !== undefined): void => {
    if (isRefused && !isUncertain) findings.refuse(desired, problem);
    else findings.problems.push({ ...problem, resource: desired.name });
  };

  const unmanaged: Reference[] = [];
  for (const other of taken) {
    const owner = await ownerOfIt(other);
    if (!owner) unmanaged.push(other);
    else if (owner.stack === proposal.stack && callToRetain(runtime, instance, observed, other)) continue;
    else if (stays(owner, other)) stop(keptBy(owner, other, desired.name), !!order || owner.stack === proposal.stack);
  }

  const inTheWay: string[] = [];
  for (const holder of holders) {
    const { name, fixed, busy } = holder;
    const { owner, link } = (await ownerOfHolder(runtime, holder, instance.place)) ?? {};
    if (owner && link) {
      if (stays(owner, link)) inTheWay.push(`${name}, through ${owner.desired.name} of stack ${owner.stack}`);
    } else if (fixed && !busy && !name.split(' ').some((word) => leaving.has(word)))
      inTheWay.push(`${name} (${fixed})`);
  }
  for (const { name, resources } of blockers) {
    const isCleared = async (it: Reference): Promise<boolean> => {
      const owner = await ownerOfIt(it);
      if (owner && isNested(owner.stack)) return true;
      const change = owner && changeOf(owner);
      if (!change) return leaving.has(it.id) || (owner ? !stays(owner, it) : await isDuplicate(findings, deletion, it));
      // What stays waits for a successor that comes last, so only what is replaced for its sake lets go in time.
      return (
        order !== 'first' ||
        change.action === 'delete' ||
        (change.action === 'replace' && findings.awaits(owner.desired, ['replace']))
      );
    };
    if ((await Promise.all(resources.map(isCleared))).includes(true)) continue;
    const owner = (await Promise.all(resources.map(ownerOfIt))).find(Boolean);
    inTheWay.push(owner ? `${name}, through ${owner.desired.name} of stack ${owner.stack}` : name);
  }
  if (inTheWay.length > 0) {
    const more = inTheWay.length > MOST_NAMED ? ` and ${inTheWay.length - MOST_NAMED} more` : '';
    const users = inTheWay.slice(0, MOST_NAMED).join('; ') + more;
    stop({
      code: 'in_use',
      message: `${desired.name} cannot be ${order ? 'replaced' : 'deleted'} while it is used by ${users}${order ? '. Remove that, or move it away, in an earlier apply' : ''}`,
    });
  }

  const change = changes.get(desired.logicalId);
  if (!change) return;
  const released = holders.filter(({ fixed }) => !fixed).map(({ name }) => name);
  if (released.length > 0) change.detaches = released;
  showTakenAlong(runtime, change, instance, unmanaged);
}

/** Adds to a delete what the cloud deletes along with it, and no stack manages. */
export function showTakenAlong(
  runtime: Runtime,
  change: PlannedChange,
  instance: Instance,
  unmanaged: Reference[],
): void {
  if (unmanaged.length > 0) change.also_deletes = [...(change.also_deletes ?? []), ...unmanaged];
  if (instance.reached === 'converged' && unmanaged.some(({ kind }) => ifManaged(runtime.kinds.get(kind))?.holdsData))
    change.destroys_data = true;
}

/** A create that landed late has no claim until it is found, and its record then deletes it. */
async function isDuplicate(
  findings: Findings,
  { desired, instance }: Deletion,
  { kind, id }: Reference,
): Promise<boolean> {
  const lost = [...findings.proposal.records.values()]
    .flatMap(({ pendingCreates }) => pendingCreates)
    .filter((it) => it.kind === kind);
  if (lost.length === 0) return false;
  const managed = managedKind(findings.runtime, kind);
  const observed = await readAlone(managed, findings.context({ ...desired, kind }, instance.place), id);
  return lost.some(({ token }) => managed.identity === 'key' || token === observed?.mark?.token);
}

/** The call that keeps `other` from going with a failed create or a duplicate, if the kind has one. */
export function callToRetain(
  runtime: Runtime,
  instance: Instance,
  observed: Observed,
  other: Reference,
): ReturnType<NonNullable<Managed['retain']>> | undefined {
  const isFailedCreate = instance.reached !== 'converged' && observed.state === 'failed';
  if (!isFailedCreate && instance.source !== 'duplicate') return undefined;
  return managedKind(runtime, instance.kind).retain?.(observed, other);
}

/** Why a delete cannot go ahead that would take along what a stack keeps. */
export function keptBy({ stack, desired }: ResourceRecord, { kind, id }: Reference, subject = 'it'): Diagnostic {
  const message = `The cloud would delete ${kind} ${id} with ${subject}, which stack ${stack} keeps as ${desired.name}`;
  return { code: desired.protect ? 'protected' : 'claimed', message };
}
