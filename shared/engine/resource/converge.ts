import { type Diagnostic, holdsSealed, type JsonObject, mapSome, ProviderError } from '../../base/index.ts';
import { type Context, ifManaged, type Managed, type Observed } from '../../sdk/index.ts';
import { wordsFor } from '../model/names.ts';
import { fail, isOutcome, type Outcome, proceed, requeueAfter, waitOutPendingCall } from '../model/outcome.ts';
import {
  type DesiredState,
  type Instance,
  instancesOf,
  logicalIdOf,
  type ResourceRecord,
  type Triggers,
} from '../model/records.ts';
import { arranged } from '../plan/arranged.ts';
import { decide, type Facts, isAskedFirst, type Replacement } from '../plan/decide.ts';
import { appliedOf, type Difference, differences, knownOutputs, remediesAmong, unsettle } from '../plan/diff.ts';
import { comparable, ignoredFields } from '../plan/ignored.ts';
import { type Provisional, pause } from '../roll/provisional.ts';
import { awaitTurn } from '../roll/queue.ts';
import { kindNamed, managedKind, readingContext } from '../runtime/context.ts';
import { save } from '../runtime/outbox.ts';
import { resources, untilWon } from '../runtime/tables.ts';
import { checkSecrets } from './binding.ts';
import { awaitCarrierDelete } from './carriers.ts';
import { checkConditions, withOwn } from './conditions.ts';
import { awaitDependencies } from './dependencies.ts';
import { type Sources, sourcesFor } from './evaluate.ts';
import { requestIssued } from './generated.ts';
import { awaitLocalCreate } from './local-steps.ts';
import { packedTextsOf } from './long-texts.ts';
import { takeBackSuccessor } from './marks.ts';
import { outputsToStore } from './outputs.ts';
import { laterRebuildRefusal } from './rebuilds.ts';
import { type Prepared, plainFields, prepare, sensitiveRefusal } from './spec.ts';
import type { Step } from './step.ts';
import { holdsWhatIsNeeded, placeAfter, takesSameId, whyNameIsTaken } from './successor.ts';
import { countChange, firedTriggers, hasPredecessor, triggersNow } from './triggers.ts';

const LARGE_OUTPUT = 16 * 1024;

export interface Resolved {
  spec: Prepared;
  uses: string[];
  sources: Sources;
  triggers: Triggers | undefined;
  dependencies: ResourceRecord[];
  provisional?: Provisional;
}

/** What `update` must change, and the spec to do it with. No fields means the mark. */
export interface Update {
  changes: Difference[];
  spec: Prepared;
}

/** The desired state's spec, once everything that it needs is ready. */
export async function resolve(step: Step): Promise<Resolved | Outcome> {
  const supplied = await awaitDependencies(step);
  if (isOutcome(supplied)) return supplied;
  const { desired } = step.record;
  const schema = desired.lookup
    ? step.runtime.kinds.get(desired.kind)?.lookup?.schema
    : managedKind(step.runtime, desired.kind).schema;
  if (!schema) return fail({ code: 'unsupported', message: `${desired.kind} cannot be looked up` });
  const { outputsOf, uses, records, provisional } = supplied;
  const sources = sourcesFor(step.runtime, step.record.stack, desired, outputsOf);
  await checkConditions(sources, desired.preconditions, 'precondition');
  const spec = await prepare(sources, schema, desired.spec);
  step.concealed.push(spec.concealed);
  const refusal = sensitiveRefusal(kindNamed(step.runtime, desired.kind), spec.stored);
  if (refusal) return fail(refusal);
  const triggers = triggersNow(sources, desired, (logicalId) => records.get(logicalId)?.changes ?? 0);
  return { spec, uses, sources, triggers, dependencies: [...records.values()], provisional };
}

/** Compares the instance with its spec. */
export async function converge(
  step: Step,
  current: Instance,
  observed: Observed,
  resolved: Resolved,
): Promise<Outcome | Update> {
  const { desired, progress } = step.record;
  const kind = managedKind(step.runtime, current.kind);
  if (kind.identity === 'name') takeBackSuccessor(step, current, observed);
  current.applied = appliedOf(kind, current, desired, resolved.spec, observed);
  // Neither the adoption itself, nor a request from before it was made, can say what it was made from.
  const isAdoption = desired.import !== undefined && desired.revision === current.revision;
  if (current.recovered && !isAdoption && desired.time >= (current.madeAt ?? 0)) {
    current.recovered = undefined;
    const unread = Object.keys(resolved.spec.stored).filter((field) => observed.fields[field] === undefined);
    if (unread.length > 0)
      step.warn(`The cloud does not show ${unread.join(', ')}, so the manifest is taken to say how it was made`);
    for (const [field, value] of Object.entries(current.applied)) {
      if (kind.fields[field]?.inPlace || kind.fields[field]?.fixedPart) unsettle(current, observed, field, value);
    }
  }
  if (isAnothers(kind, current, observed)) return fail(notOurs(current, step.record.desired.name));

  if (observed.state === 'pending' || observed.state === 'deleting') {
    step.beginConverging(current);
    return step.waitOut(observed);
  }
  const context = step.context(current);
  const { spec, applied } = comparable(kind, desired, resolved.spec, current, observed);
  const comparison = { kind, context, desired, spec, applied, instance: current, observed };
  let changes: Difference[] = [];
  if (observed.state === 'ready') {
    current.reached ??= 'running';
    const carried = await awaitCarrierDelete(step, current);
    if (carried) return carried;
    changes = await differences(comparison);
  } else if (kind.disruption && current.reached === 'converged' && Object.keys(progress.tries).length === 0) {
    // Only as a request's first change, so that a rebuild that fails is not sent again unasked.
    changes = remediesAmong(comparison, current, await differences(comparison));
  }

  const isNew = current.revision === desired.revision;
  const triggered = firedTriggers(step.keyring, desired, current, resolved.triggers).map(({ name }) => name);
  const { values } = resolved.spec;
  const facts: Facts = { kind, desired, instance: current, observed, isNew, differences: changes, values, triggered };
  let decision = decide(facts);
  if (isAskedFirst(facts, decision)) {
    const contextOf = (_: ResourceRecord, it: Instance): Context => step.context(it);
    // Having taken it back, the step has been told by the cloud that it is in its successor's way.
    const isInTheWay =
      progress.tookBack ||
      takesSameId(kind, successorContext(step, current), current, values) ||
      (await holdsWhatIsNeeded(step.runtime, desired, current, resolved.dependencies, contextOf));
    decision = decide({ ...facts, isInTheWay });
  }
  const losesDisk =
    decision.action === 'replace' || (decision.action === 'update' && decision.disruption === 'rebuild');
  const refusal = decision.refusals[0] ?? (losesDisk && (await laterRebuildRefusal(step, current, observed)));
  if (refusal) return fail(refusal);
  if (decision.action === 'replace') return replace(step, kind, current, decision, resolved.spec);
  if (observed.state !== 'ready' && changes.length === 0) return failInStatus(step, current, observed);
  const turn = decision.action === 'update' && decision.disruption && (await awaitTurn(step));
  if (turn) return turn;
  const isUnmarked = kind.identity !== 'key' && observed.mark?.token !== current.token;
  if (decision.action === 'update' || (isUnmarked && kind.setMark)) return { changes, spec };
  if (step.hasPendingCall) return waitOutPendingCall();
  const awaited = await kind.settling?.(context, observed, spec.values);
  if (awaited) {
    step.beginConverging(current);
    return requeueAfter(step.hide(awaited));
  }

  if (kind.link && current.reached !== 'converged') await refreshLinked(step, resolved.uses);
  await requestIssued(step, kind, current, spec);
  if (!isUnmarked) current.source = 'created';
  current.outputs = outputsToStore(kind, (await arranged(comparison)).observed, spec, current);
  current.applied = { ...spec.stored, ...keptFields(desired, spec, current.applied) };
  current.packedTexts = packedTextsOf(current, spec);
  current.triggers = resolved.triggers;
  current.unsettled = undefined;
  current.uses = resolved.uses;
  if (current.reached !== 'converged' && hasPredecessor(step.record)) countChange(step.record);
  current.reached = 'converged';
  for (const instance of instancesOf(step.record)) instance.deposedBy = undefined;
  const local = await awaitLocalCreate(step, kind, current, resolved.spec);
  if (local) return local;
  const sources = withOwn(resolved.sources, desired.name, current.outputs);
  await checkConditions(sources, desired.postconditions, 'postcondition');
  if (resolved.provisional) return pause(step, resolved.provisional);
  progress.converged = true;
  return proceed();
}

/** An ignored field stays as it was last sent, and is sealed once it has come to be sensitive. */
function keptFields(desired: DesiredState, { stored, keyring }: Prepared, applied: JsonObject): JsonObject {
  const kept = ignoredFields(desired).map((field) => {
    const value = applied[field];
    return [
      field,
      value === undefined ? value : keyring.seal(value, holdsSealed(stored[field]) && !holdsSealed(value)),
    ];
  });
  return Object.fromEntries(kept);
}

function successorContext(step: Step, current: Instance): Context {
  return step.context({ ...current, place: placeAfter(step.runtime, current) });
}

async function replace(
  step: Step,
  kind: Managed,
  current: Instance,
  { cause, forced, order, reason, warning }: Replacement,
  spec: Prepared,
): Promise<Outcome> {
  const { record } = step;
  const context = successorContext(step, current);
  // Nothing is deleted for a successor that this worker could not make, or whose spec names what does not exist.
  await checkSecrets(step.runtime, record);
  const turn = cause === 'failed-create' ? undefined : await awaitTurn(step);
  if (turn) return turn;
  if (cause === 'change') {
    const successor = { resource: record.desired.name, spec: plainFields(spec.opened), replaces: true };
    const expected = await kind.preflight?.(context, [successor]);
    const certain =
      expected?.find(({ code }) => code !== 'quota') ?? (await whyNameIsTaken(kind, context, current.id, spec.values));
    if (certain && !forced.includes('region') && !forced.includes('cloud'))
      throw new ProviderError(certain.code, certain.message);
  }

  if (warning) step.warn(warning);
  if (order === 'last') {
    current.deposedBy = kind.createFirst ? undefined : record.desired.revision;
    current.outputs = withoutLarge(current.outputs);
    if ((current.packedTexts?.length ?? 0) > LARGE_OUTPUT) current.packedTexts = undefined;
    if (current.local?.texts) current.local.texts = withoutLarge(current.local.texts);
    record.deposed.push(current);
    record.current = undefined;
    record.place = context.place;
    record.generation += 1;
  } else {
    record.progress.replacing = knownOutputs(kind, context, spec);
  }
  return proceed(cause === 'failed-create' ? 'replacing what failed to be created' : `replacing it, as ${reason}`);
}

/** Two instances with a large script in both their specs and their outputs would not fit in one record. */
function withoutLarge(outputs: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(outputs).filter(([, it]) => JSON.stringify(it ?? null).length <= LARGE_OUTPUT),
  );
}

/** An id that the cloud picked is still ours when somebody has wiped the mark. A name may be theirs now. */
export function isAnothers({ identity }: Managed, { source, token }: Instance, { mark }: Observed): boolean {
  return identity !== 'key' && source === 'created' && (mark ? mark.token !== token : identity === 'name');
}

export async function failInStatus(step: Step, instance: Instance, observed: Observed): Promise<Outcome> {
  const reason = await managedKind(step.runtime, instance.kind).explain?.(step.context(instance), observed);
  return fail({
    code: 'cloud_error',
    message: `${instance.id} is in status ${observed.status}${reason ? `: ${reason}` : ''}`,
  });
}

export function notOurs({ kind, id }: Instance, name: string): Diagnostic {
  const advice = `Let go of it with "pawl forget", take it back with ${wordsFor(name).importing(id)}, or remove it with "pawl delete"`;
  return { code: 'not_ours', message: `${kind} ${id} no longer carries this resource's mark. ${advice}` };
}

/** When a link comes or goes, the resources at its ends show it in their outputs. */
export async function refreshLinked(step: Step, uses: string[]): Promise<void> {
  const { runtime, installation, keyring } = step;
  const { stack } = step.record;
  const table = resources(runtime, stack);
  await mapSome(uses, (use) =>
    untilWon(async () => {
      const row = await table.get(logicalIdOf(use));
      const end = row?.value.current;
      const kind = end && ifManaged(runtime.kinds.get(end.kind));
      if (!row || !end || !kind?.linkedOutputs) return 'nothing to show';
      if (row.value.desired.action !== 'apply' || row.value.progress.replacing) return 'on its way out';
      const context = readingContext(
        runtime,
        { installation, stack, logicalId: row.id, generation: row.value.generation },
        end,
      );
      const observed = await kind.read(context, end.id);
      for (const name of kind.linkedOutputs) {
        const [before, value] = [end.outputs[name], observed?.outputs[name]];
        // A link's delete needs no key, and leaves what it cannot seal until the next apply.
        if (value === undefined || value === null || holdsSealed(keyring.openIfAble({ before }))) continue;
        end.outputs[name] = keyring.seal(value, holdsSealed(before));
      }
      return save(runtime, table, row, row.value);
    }),
  );
}
