import { equal, holdsSealed, type JsonObject } from '../../base/index.ts';
import { AnotherUsers, type Context, ifManaged, type Managed, type Observed } from '../../sdk/index.ts';
import { isGroup } from '../model/groups.ts';
import { awaiting } from '../model/hidden.ts';
import { wordsFor } from '../model/names.ts';
import { type DesiredState, type Instance, isWorking, useOf } from '../model/records.ts';
import type { Action } from '../model/request.ts';
import { importOverAnother } from '../resource/adopt.ts';
import { placeOf } from '../resource/binding.ts';
import { withOwn } from '../resource/conditions.ts';
import { isAnothers, notOurs } from '../resource/converge.ts';
import { type OutputsOf, type Sources, sourcesFor } from '../resource/evaluate.ts';
import { Keyring } from '../resource/keyring.ts';
import { isMadeFor, takenOver } from '../resource/marks.ts';
import { plainFields } from '../resource/spec.ts';
import { holdsWhatIsNeeded, placeAfter, takesSameId, whyNameIsTaken } from '../resource/successor.ts';
import { outlasts } from '../roll/members.ts';
import { managedKind } from '../runtime/context.ts';
import { type Existing, refuseSecond, type Subject, standIn, toImport, toTakeBack } from './adoption.ts';
import {
  type Decision,
  decide,
  type Facts,
  isAskedFirst,
  isRequested,
  type Leaving,
  lostDataRefusal,
  whyLapsed,
  whyLeft,
} from './decide.ts';
import { appliedOf, differences, earlyOutputs, knownOutputs, remediesAmong } from './diff.ts';
import type { Deletion, Findings } from './findings.ts';
import { comparable } from './ignored.ts';
import { outputsAfter } from './outputs-after.ts';
import { planLookup } from './plan-lookup.ts';
import { firedFor, instanceFor, mayBeNoChange } from './triggers.ts';
import { failuresOf, prepareFor, shownChange, storedOutputs } from './values.ts';

/** Notes what would become of one wanted resource, and gives those of its outputs that can be known. */
export async function planApply(
  findings: Findings,
  desired: DesiredState,
  outputsOf: OutputsOf,
): Promise<JsonObject | undefined> {
  if (isGroup(desired)) return void findings.groupActions.set(desired.logicalId, findings.awaited(desired));
  const sources = sourcesFor(findings.runtime, findings.proposal.stack, desired, outputsOf, findings);
  const holds = async (role: 'precondition' | 'postcondition', given: Sources): Promise<boolean> => {
    const failures = await failuresOf(findings, given, desired[`${role}s`], role);
    for (const failure of failures)
      desired.optional ? findings.warn(desired, failure) : findings.refuse(desired, failure);
    return failures.length === 0;
  };
  if (desired.preconditions && !(await holds('precondition', sources))) return undefined;
  const outputs = await (desired.lookup ? planLookup : planManaged)(findings, desired, sources);
  if (desired.postconditions) await holds('postcondition', withOwn(sources, desired.name, outputs));
  return outputs;
}

/** A kind is asked about a delete with what was last sent, as a step asks it. */
function noteDeletion({ runtime, proposal, deletions }: Findings, deletion: Deletion): void {
  const { desired, instance } = deletion;
  const applied = new Keyring(runtime, proposal.stack).openIfAble(instance.applied);
  deletions.set(
    desired.logicalId,
    holdsSealed(instance.applied) ? { ...deletion, instance: { ...instance, applied } } : deletion,
  );
}

async function planManaged(
  findings: Findings,
  desired: DesiredState,
  sources: Sources,
): Promise<JsonObject | undefined> {
  const { runtime, proposal, thorough } = findings;
  const record = proposal.records.get(desired.logicalId);
  const current = instanceFor(findings, desired.logicalId);
  const kind = managedKind(runtime, desired.kind);
  const spec = await prepareFor(findings, desired, sources, kind.schema);
  if (!spec) return undefined;
  const importing =
    desired.import !== undefined && desired.import !== record?.imported && desired.import !== current?.id;
  const mayBeLost = current && lostDataRefusal(kind, desired, current);
  const isUnchanged = current
    ? equal(spec.stored, current.applied) &&
      !current.local?.create &&
      !isRequested(desired, current) &&
      desired.cloud === record?.desired.cloud &&
      firedFor(findings, desired, sources, current).length === 0
    : !desired.place;
  if (!thorough && !importing && !mayBeLost && isUnchanged) return storedOutputs(current);

  const previous = current ? placeAfter(runtime, current) : record?.place;
  const place = await placeOf(runtime, kind, desired, plainFields(spec.stored), previous);
  const subject = { desired, kind, spec, sources, context: findings.context(desired, place) };
  let observed: Observed | undefined;
  try {
    observed = current && (await findings.read(desired, current));
  } catch (error) {
    // The worker may well be that user, as when a deployment has a login of its own.
    if (error instanceof AnotherUsers && isUnchanged && !importing) return storedOutputs(current);
    throw error;
  }
  if (importing) {
    const imported = await toImport(findings, subject);
    if (!current || !observed) return planExisting(findings, subject, imported, 'import');
    if (observed.id !== imported.observed.id) findings.refuse(desired, importOverAnother(desired, current).problem);
  }
  // Asked before any field is compared, as that is wasted on what cannot stay.
  const decision = current && decide({ kind, desired, instance: current, observed: observed ?? 'gone' });
  if (current && observed && decision?.action === 'none') {
    const outputs = await planExisting(findings, subject, { instance: current, observed });
    if (kind.holdsData && findings.deletions.has(desired.logicalId)) await refuseSecond(findings, subject);
    return outputs;
  }
  for (const refusal of decision?.refusals ?? []) findings.refuse(desired, refusal);

  const earlier = observed?.state === 'failed' ? undefined : await toTakeBack(findings, subject);
  if (!earlier) return planNew(findings, subject, observed, decision);
  return planExisting(findings, subject, earlier, 'import', "it bears this resource's mark, and the store lacks it");
}

/** `observed` is what it has now and cannot keep, such as the remains of a failed create. */
function planNew(
  findings: Findings,
  subject: Subject,
  observed: Observed | undefined,
  decision: Decision | undefined,
): JsonObject {
  const { desired, kind, spec, context } = subject;
  const record = findings.proposal.records.get(desired.logicalId);
  const isPending = record?.pendingCreates.some(({ settled }) => !settled);
  const why = decision && 'reason' in decision ? decision.reason : undefined;
  const reason = why ?? (isPending ? 'an earlier create may have landed; if so, it is kept' : undefined);
  const change = {
    id: observed?.id,
    fields: Object.entries(spec.shown).map(([field, to]) => ({ field, to })),
    reason,
  };
  const failed = decision?.action === 'replace' ? record?.current : undefined;
  if (failed) noteDeletion(findings, { desired, instance: failed, order: 'first', isUncertain: true });
  findings.change(desired, {
    action: failed ? 'replace' : 'create',
    ...change,
    destroys_data: destroysData(kind, failed),
  });
  if (!record?.current && !record?.place) findings.creations.set(desired.logicalId, subject);
  findings.willAsk(kind, context, { resource: desired.name, spec: plainFields(spec.stored), observed });
  return awaiting(knownOutputs(kind, context, spec));
}

async function planExisting(
  findings: Findings,
  { desired, kind, spec: wanted, sources, context }: Subject,
  { instance, observed }: Existing,
  action: 'update' | 'import' = 'update',
  why?: string,
): Promise<JsonObject> {
  const requested = isRequested(desired, instance) || undefined;
  if (desired.replace?.length && !requested) {
    const message = `${desired.name} has been replaced already, by the request that this one carries on. To replace it once more, ask again when this one has succeeded, or after an apply without --replace`;
    findings.warn(desired, { code: 'already_exists', message });
  }
  const lost = takenOver(instance, observed.mark, context.mark);
  // Where the id is a name, a step takes back a successor that an older store never heard of.
  const isSuccessor =
    kind.identity === 'name' &&
    observed.mark?.installation === context.mark.installation &&
    isMadeFor(observed, findings.proposal.stack, desired.logicalId);
  if (lost) findings.refuse(desired, lost);
  else if (isAnothers(kind, instance, observed) && !isSuccessor)
    findings.problems.push({ resource: desired.name, ...notOurs(instance, desired.name) });
  const last = { ...instance, applied: appliedOf(kind, instance, desired, wanted, observed) };
  const { spec, applied } = comparable(kind, desired, wanted, last, observed);
  const known = plainFields(spec.stored);
  const here = findings.context(desired, instance.place);
  const comparison = { kind, context: here, desired, spec, applied, instance, observed };
  const found = await differences(comparison);
  const isMended = requested || remediesAmong(comparison, instance, found).length > 0;
  if ((observed.state === 'failed' && !isMended) || observed.state === 'undeletable') {
    const message = `${observed.id} is in status ${observed.status}`;
    findings.problems.push({ resource: desired.name, code: 'cloud_error', message });
  }
  const leaving = leavingDependencies(findings, desired, instance, sources.outputsOf);
  const fired = firedFor(findings, desired, sources, instance);
  const triggered = fired.map(({ name }) => name);
  const { values, keyring } = wanted;
  const facts = { kind, desired, instance, observed, differences: found, values, leaving, keyring, triggered };
  const decision = await decideWithOrder(findings, facts, context);
  const forced = decision.action === 'replace' ? decision.forced : [];
  const stranded = forced
    .filter((field) => !found.some((other) => other.field === field))
    .map((field) => ({ field, from: applied[field], to: undefined, previous: applied[field] }));
  const fields = [...found, ...stranded].map((it) =>
    shownChange({ ...it, replaces: forced.includes(it.field) }, spec, last),
  );
  if (fired.length > 0) fields.push({ field: 'replace_triggered_by', to: triggered, replaces: true });
  const disruption = decision.action === 'update' ? decision.disruption : undefined;
  const effects = disruption && {
    disruption,
    destroys_data: disruption === 'rebuild' ? destroysData(kind, instance) : undefined,
  };
  // Without the whole picture, a value that is unknown may well turn out the same.
  const isCertain =
    found.some((it) => it.replaces && !it.unknown) ||
    (disruption === 'rebuild' &&
      kind.disruption?.(
        observed,
        found.filter(({ unknown }) => !unknown),
      ) === 'rebuild') ||
    whyLapsed(facts) !== undefined ||
    findings.awaits(desired, ['create', 'replace']) ||
    fired.some(({ logicalId, isUncertain }) => !isUncertain && !mayBeNoChange(findings, logicalId));
  for (const refusal of decision.refusals) {
    if (findings.thorough || isCertain || refusal.code === 'unsupported') findings.refuse(desired, refusal);
  }
  const changes = action === 'import' || decision.action !== 'none';
  const changed = found.filter(({ unknown }) => !unknown).map(({ field }) => field);
  if (changes)
    findings.willAsk(kind, context, {
      resource: desired.name,
      spec: decision.action === 'replace' ? plainFields(wanted.stored) : known,
      observed,
      changed,
      replaces: decision.action === 'replace',
    });

  if (decision.action !== 'replace' && instance.local?.create === 'due' && desired.local?.create) {
    const reason = kind.builtin?.isLocal ? 'its file has yet to be written' : 'its provisioners have yet to run';
    findings.change(desired, { action, id: observed.id, fields, reason, ...effects });
    return awaiting({});
  }
  if (decision.action !== 'replace') {
    if (changes) findings.change(desired, { action, id: observed.id, fields, reason: why, ...effects });
    return outputsAfter(comparison, last, found);
  }
  const { order, reason, cause, warning } = decision;
  if (cause === 'dependency') {
    const causes = desired.dependencies.flatMap(({ name, logicalId }) => (leaving.has(name) ? logicalId : []));
    findings.madeWayFor.set(desired.logicalId, causes);
  }
  if (warning) findings.warn(desired, { code: 'unsupported', message: warning });
  const left = whyLeft(kind, desired, instance, observed);
  if (left && kind.idOf?.(context, wanted.values) === observed.id) {
    const message = `${left}. Make the spec agree with it, or give another name`;
    findings.problems.push({ resource: desired.name, code: 'already_exists', message });
  }
  const taken =
    findings.thorough &&
    wanted.unknown.length === 0 &&
    (await whyNameIsTaken(kind, context, observed.id, wanted.values));
  if (taken) findings.refuse(desired, taken);
  noteDeletion(findings, { desired, instance, order, isUncertain: !isCertain });
  findings.change(desired, {
    action: 'replace',
    id: observed.id,
    fields,
    reason,
    requested,
    destroys_data: destroysData(kind, instance),
  });
  return awaiting(cause === 'dependency' ? earlyOutputs(kind, context, desired) : knownOutputs(kind, context, wanted));
}

async function decideWithOrder(findings: Findings, facts: Facts, context: Context): Promise<Decision> {
  const decision = decide(facts);
  if (!isAskedFirst(facts, decision)) return decision;
  const { kind, desired, instance, values = {} } = facts;
  if (takesSameId(kind, context, instance, values)) return decide({ ...facts, isInTheWay: true });
  const staying = desired.dependencies
    .filter(({ logicalId }) => !findings.deletions.has(logicalId))
    .flatMap(({ logicalId }) => findings.proposal.records.get(logicalId) ?? []);
  const isInTheWay = await holdsWhatIsNeeded(findings.runtime, desired, instance, staying, (record, { place }) =>
    findings.context(record.desired, place),
  );
  return decide({ ...facts, isInTheWay });
}

function leavingDependencies(
  { deletions, runtime }: Findings,
  desired: DesiredState,
  { uses, recovered }: Instance,
  outputsOf: OutputsOf,
): Map<string, Leaving> {
  const leaving = new Map<string, Leaving>();
  for (const { name, logicalId } of desired.dependencies) {
    const deletion = deletions.get(logicalId);
    if (deletion && outlasts(runtime.kinds, desired, deletion.desired)) continue;
    if (deletion?.order === 'first' && (recovered || uses.includes(useOf(logicalId, deletion.instance))))
      leaving.set(name, { was: deletion.instance.outputs, known: outputsOf(name) ?? {} });
  }
  return leaving;
}

function destroysData({ holdsData }: Managed, instance: Instance | undefined): true | undefined {
  return (holdsData && instance?.reached !== undefined) || undefined;
}

export async function planRemoval(findings: Findings, desired: DesiredState, action: Action): Promise<undefined> {
  const isApply = action.type.endsWith('apply');
  const mayDelete = !isApply || ('allowDelete' in action && action.allowDelete === true);
  const { runtime, thorough } = findings;
  const { records, removed, before } = findings.proposal;
  const kind = ifManaged(runtime.kinds.get(desired.kind));
  if (desired.action !== 'delete' || desired.lookup || !kind) return;
  const record = records.get(desired.logicalId);
  const current = record?.current;
  // The last revision may have yet to reach the record.
  const isAskedAgain = ({ logicalId, action, revision }: DesiredState): boolean =>
    logicalId === desired.logicalId && action === 'apply' && revision > (record?.desired.revision ?? 0);
  const mayHaveLanded = record?.pendingCreates.some(({ settled }) => !settled);
  const mayYetBeMade =
    !record || isWorking(record) || mayHaveLanded || (!current?.reached && before.some(isAskedAgain));
  const destroys =
    kind.holdsData === true &&
    (mayYetBeMade || current?.reached !== undefined || record.deposed.some(({ deposedBy }) => deposedBy));
  if (destroys && !mayDelete && removed.has(desired.logicalId)) {
    const message = `${desired.name} holds data, and would be deleted. Allow it with --allow-delete or allow_delete`;
    findings.refuse(desired, { code: 'delete_not_allowed', message });
  }
  if (
    destroys &&
    isApply &&
    removed.has(desired.logicalId) &&
    current?.recovered &&
    record?.desired.import !== undefined
  ) {
    const { source, movedFrom } = wordsFor(
      ('manifest' in action && action.manifest.resources[0]?.name) || desired.name,
    );
    const message = `${desired.name} was adopted by its mark, holds data, and is not in the ${source}. If it has been renamed, give the new name ${movedFrom(desired.name)}. If it is to go, run "pawl delete ${desired.kind} ${current.id}"`;
    findings.refuse(desired, { code: 'protected', message });
  }
  if (!current && !mayYetBeMade && !record.deposed.length && !desired.byId) return;
  const id = current?.id ?? desired.import ?? record?.deposed[0]?.id;
  findings.change(desired, { action: 'delete', id, destroys_data: destroys || undefined, fields: [] });
  const isNamed = thorough && !current && desired.import !== undefined;
  const instance = isNamed ? standIn(desired, await placeOf(runtime, kind, desired, desired.spec), {}) : current;
  if (instance) noteDeletion(findings, { desired, instance });
}
