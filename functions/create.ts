import { isAboutResource, type JsonObject, ProviderError, timingOf } from '../shared/base/index.ts';
import { isGroup } from '../shared/engine/model/groups.ts';
import { wordsFor } from '../shared/engine/model/names.ts';
import { isOutcome, type Outcome, proceed, requeueAfter, waitOutPendingCall } from '../shared/engine/model/outcome.ts';
import { instancesOf, type Made } from '../shared/engine/model/records.ts';
import { awaitsImport } from '../shared/engine/model/route.ts';
import { adopt, isOwnPart, lookUp, takeOver } from '../shared/engine/resource/adopt.ts';
import { checkSecrets, isAboutSettings, placeForStep } from '../shared/engine/resource/binding.ts';
import { createBuiltin } from '../shared/engine/resource/builtin-steps.ts';
import { claim, claimedBy, ownerOf } from '../shared/engine/resource/claims.ts';
import { classifyConflict } from '../shared/engine/resource/conflicts.ts';
import { type Resolved, resolve } from '../shared/engine/resource/converge.ts';
import { awaitDependencies } from '../shared/engine/resource/dependencies.ts';
import { generateFor } from '../shared/engine/resource/generated.ts';
import { gather } from '../shared/engine/resource/group-steps.ts';
import { localStateFor } from '../shared/engine/resource/local-steps.ts';
import { madeEarlier, takenBack } from '../shared/engine/resource/marks.ts';
import { findPendingCreates } from '../shared/engine/resource/pending-creates.ts';
import { plainFields } from '../shared/engine/resource/spec.ts';
import { lookUpStack } from '../shared/engine/resource/stack-lookup.ts';
import { MOST_TRIES, type Step } from '../shared/engine/resource/step.ts';
import { predecessorOf } from '../shared/engine/resource/successor.ts';
import { managedKind } from '../shared/engine/runtime/context.ts';
import { newMarkToken } from '../shared/engine/runtime/identity.ts';
import { Conflict, type Context, type Managed, type Observed, STACK_KIND } from '../shared/sdk/index.ts';
import { checkSpec, visible } from '../shared/service/scope/index.ts';

/** Gets the record an instance: by importing, by looking one up, or by creating it exactly once. */
export async function create(step: Step): Promise<Outcome> {
  if (step.record.desired.action !== 'apply') return adopt(step);
  if (isGroup(step.record.desired)) {
    const supplied = await awaitDependencies(step);
    return isOutcome(supplied) ? supplied : gather(step, supplied.uses);
  }
  if (returnToPredecessor(step)) return proceed('starting again from what its successor was to replace');
  if (!step.record.desired.optional) return obtain(step);
  try {
    return await obtain(step);
  } catch (error) {
    if (!isAboutResource(error) || error.handling !== 'final' || isAboutSettings(error)) throw error;
    step.warn(error.message);
    step.record.current = undefined;
    step.record.progress.converged = true;
    return proceed('it is left without a result');
  }
}

/** As in Terraform, a successor that could not be made costs nothing. */
function returnToPredecessor({ record }: Step): boolean {
  const earlier = record.current ? undefined : predecessorOf(record, record.desired);
  if (!earlier) return false;
  record.deposed = record.deposed.filter((other) => other !== earlier);
  record.current = earlier;
  return true;
}

async function obtain(step: Step): Promise<Outcome> {
  const resolved = await resolve(step);
  if (isOutcome(resolved)) return resolved;
  await checkSpec(step, resolved.spec.values);
  if (step.record.desired.kind === STACK_KIND) return lookUpStack(step, resolved);
  if (step.record.desired.lookup) return lookUp(step, resolved, (matches) => visible(step, matches));
  if (awaitsImport(step.record)) return adopt(step, resolved);

  step.begin('create');
  const kind = managedKind(step.runtime, step.record.desired.kind);
  if (kind.builtin) return createBuiltin(step, kind, await toMake(step, kind, resolved), resolved.spec);
  try {
    return await createOnce(step, resolved);
  } catch (error) {
    if (error instanceof Conflict && takeBack(step, error)) return proceed(`keeping ${error.rival.id} after all`);
    if (!(error instanceof ProviderError) || error.handling !== 'final' || isAboutSettings(error)) throw error;
    if (step.record.pendingCreates.length > 0) {
      // The name or the quota may be taken by our own earlier create, which landed late.
      const outcome = await findPendingCreates(step);
      if (step.record.current || step.record.deposed.some(({ source }) => source === 'duplicate')) return outcome;
    }
    if (error instanceof Conflict && (await takePart(step, error, resolved))) return proceed(`found ${error.rival.id}`);
    if (error.problem.code === 'already_exists' && isNamedByGeneration(step)) {
      step.record.generation += 1;
      return proceed(`trying the next name: ${error.message}`);
    }
    throw error;
  }
}

/** A store that was lost or restored has lost count of the generations, so a successor's name may be taken. */
function isNamedByGeneration({ runtime, record: { desired, generation } }: Step): boolean {
  const { createFirst, identity } = managedKind(runtime, desired.kind);
  return createFirst === true && identity === 'name' && generation > 0;
}

/** Such as a new group's default rule, or an attachment that a lost store knew of. */
async function takePart(step: Step, { rival }: Conflict, resolved: Resolved): Promise<boolean> {
  const kind = managedKind(step.runtime, step.record.desired.kind);
  if (rival.kind !== kind.name || instancesOf(step.record).some(({ id }) => id === rival.id)) return false;
  const made = await toMake(step, kind, resolved);
  if (!(await isOwnPart(step.runtime, kind, step.context(made), resolved.spec.values, rival.id))) return false;
  return takeOver(step, {
    ...made,
    local: undefined,
    id: rival.id,
    source: 'imported',
    outputs: {},
    reached: 'converged',
  });
}

async function toMake({ runtime, record }: Step, kind: Managed, { spec, uses, triggers }: Resolved): Promise<Made> {
  const { stack, desired } = record;
  const place = await placeForStep(runtime, kind, record, plainFields(spec.stored), record.place);
  const token = newMarkToken(runtime, stack, desired.logicalId);
  const local = localStateFor(kind, desired);
  return { kind: kind.name, token, place, applied: spec.stored, uses, revision: desired.revision, triggers, local };
}

/** A replacement that is undone half way meets its own earlier generation, which is then the resource again. */
function takeBack({ record }: Step, { rival }: Conflict): boolean {
  const earlier = record.deposed.find(
    ({ id, source }) => id === rival.id && source !== 'duplicate' && source !== 'owned',
  );
  if (!earlier || record.progress.tookBack) return false;
  record.progress.tookBack = true;
  record.deposed = record.deposed.filter((other) => other !== earlier);
  record.current = earlier;
  return true;
}

/** Where several may have one key, only what no stack has could later be mistaken for a lost create's. */
async function alreadyAtKey(
  { runtime }: Step,
  kind: Managed,
  context: Context,
  spec: JsonObject,
): Promise<Observed | undefined> {
  if (kind.identity !== 'key' || kind.isReset) return undefined;
  for (const found of await kind.find(context, spec)) {
    if (!kind.namesakes || !(await ownerOf(runtime, { kind: kind.name, id: found.id, place: context.place })))
      return found;
  }
  return undefined;
}

async function createOnce(step: Step, resolved: Resolved): Promise<Outcome> {
  const { runtime, record } = step;
  const { spec } = resolved;
  const { desired } = record;
  const kind = managedKind(runtime, desired.kind);
  if (step.tries('create') >= MOST_TRIES) {
    const why = step.before.history.findLast(({ note }) => note.startsWith('outcome unknown'))?.note;
    throw new ProviderError(
      'not_converging',
      `It was sent ${MOST_TRIES} times, and ${why ? `never came (${why})` : 'vanished each time'}`,
    );
  }
  // A delete that is still on its way would hit a successor with the same id.
  if (kind.identity !== 'token' && step.hasPendingCall) return waitOutPendingCall();

  const made = await toMake(step, kind, resolved);
  const earlier = await madeEarlier(runtime, kind, step.context(made), desired, record, spec.values);
  if (earlier && (await takeOver(step, takenBack(step.context(made), earlier, { ...made, local: undefined })))) {
    return proceed(`found ${earlier.id}, which bears this resource's mark`);
  }
  await checkSecrets(runtime, record);
  made.generated = await generateFor(step, kind, made, spec);
  const values = { ...spec.values, ...step.keyring.open(made.generated) };
  const id = kind.idOf?.(step.context(made), values) ?? (await kind.readIdOf?.(step.context(made), values));
  const rival = id === undefined ? undefined : await claim(runtime, record, { ...made, id });
  if (rival && id !== undefined) throw claimedBy(runtime, rival, { kind: kind.name, id });
  const existing = await alreadyAtKey(step, kind, step.context(made), values);
  if (existing?.state === 'deleting') return requeueAfter(`waiting for the earlier ${existing.id} to go`);
  if (existing) {
    const message = `${kind.name} ${existing.id} exists already. Adopt it with ${wordsFor(record.desired.name).importing(existing.id)}`;
    throw await classifyConflict(
      runtime,
      record,
      step.context(made),
      new Conflict({ kind: kind.name, id: existing.id }, message),
    );
  }

  const { leaseMs, settleMs } = timingOf(runtime);
  const sent = await step.change({
    activity: 'create',
    name: 'create',
    target: made,
    intend: () =>
      record.pendingCreates.push({ generation: record.generation, settleAt: step.now + leaseMs + settleMs, ...made }),
    send: (context) => kind.create(context, values),
  });
  if (sent.id !== id) await claim(runtime, record, { id: sent.id, ...made });
  record.pendingCreates = record.pendingCreates.filter(({ token }) => token !== made.token);
  record.current = { id: sent.id, ...made, source: 'created', outputs: {} };
  return requeueAfter(`create sent, id ${sent.id}`);
}
