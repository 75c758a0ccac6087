import {
  copy,
  digest,
  holdsSealed,
  isAboutResource,
  isObject,
  type Json,
  ProviderError,
} from '../shared/base/index.ts';
import { fail, isOutcome, type Outcome, requeueAfter } from '../shared/engine/model/outcome.ts';
import { type Instance, instancesOf } from '../shared/engine/model/records.ts';
import { hasLostPatience, turnToEnd } from '../shared/engine/model/route.ts';
import { unsettle } from '../shared/engine/plan/diff.ts';
import { checkSecrets } from '../shared/engine/resource/binding.ts';
import { updateBuiltin } from '../shared/engine/resource/builtin-steps.ts';
import { converge, resolve, type Update } from '../shared/engine/resource/converge.ts';
import { isConcealed } from '../shared/engine/resource/spec.ts';
import { MOST_TRIES, type Step } from '../shared/engine/resource/step.ts';
import { drop, gone } from '../shared/engine/resource/teardown.ts';
import { countChange } from '../shared/engine/resource/triggers.ts';
import { noteReleased } from '../shared/engine/resource/untrusted.ts';
import { endTurn } from '../shared/engine/roll/return.ts';
import { managedKind } from '../shared/engine/runtime/context.ts';
import { forgotten } from '../shared/engine/runtime/tables.ts';
import type { Mark, Observed } from '../shared/sdk/index.ts';
import { checkSpec } from '../shared/service/scope/index.ts';

/** Compares the instance with its spec, and makes one change towards it. */
export async function update(step: Step): Promise<Outcome> {
  const { current, desired, progress } = step.record;
  const block = turnToEnd(step.record);
  if (block) return endTurn(step, block);
  if (desired.action === 'forget') return forget(step);
  if (!current) throw new Error(`${desired.name} has nothing to update`);
  const resolved = await resolve(step);
  if (isOutcome(resolved)) return resolved;

  await checkSpec(step, resolved.spec.values);
  const mayBeOvertaken = step.hasPendingCall;
  const observed = await step.read(current, Object.keys(progress.tries).length > 0);
  if (!observed) return gone(step, current);
  const result = await converge(step, current, observed, resolved);
  if (isOutcome(result)) return result;
  step.beginConverging(current);
  const kind = managedKind(step.runtime, current.kind);
  if (kind.builtin) return updateBuiltin(step, kind, current, result);
  if (result.changes.length === 0) return setMark(step, current, observed, step.context(current).mark);
  return sendChanges(step, current, observed, result, resolved.uses).catch((error: unknown) => {
    throw mayBeOvertaken ? asPassing(error) : error;
  });
}

/** A lost call that lands between the read and its repeat makes the cloud refuse the repeat, so look again. */
function asPassing(error: unknown): unknown {
  if (!isAboutResource(error) || error.handling !== 'final' || error.problem.code !== 'bad_request') return error;
  return new ProviderError('busy', error.message, {
    handling: 'retry',
    requestId: error.problem.request_id,
    cause: error,
  });
}

async function sendChanges(
  step: Step,
  current: Instance,
  observed: Observed,
  { changes, spec }: Update,
  uses: string[],
): Promise<Outcome> {
  const { record } = step;
  const kind = managedKind(step.runtime, current.kind);
  const { update: send } = kind;
  const fields = changes.map(({ field }) => field).join(', ');
  if (!send) return fail({ code: 'unsupported', message: `${kind.name} cannot change ${fields}` });
  const { keyring } = spec;
  const undo = copy(current.applied);
  const isSensitive = (field: string): boolean => holdsSealed([spec.stored[field] ?? null, undo[field] ?? null]);
  const held = changes.map(({ field, from = null }) => keyring.seal(from, isSensitive(field)));
  // Tries count only while the cloud's side stays the same, as a long list may take a call for each entry.
  const name = `update ${fields} (${digest(JSON.stringify(held)).slice(0, 4)})`;
  await stopRepeating(step, current, observed, name);
  await checkSecrets(
    step.runtime,
    record,
    changes.map(({ field }) => field),
  );

  const isReadable = (field: string): boolean =>
    observed.fields[field] !== undefined && !isConcealed(spec.opened[field]) && !isConcealed(keyring.open(undo[field]));
  const sent = await step.change({
    activity: 'update',
    name,
    target: current,
    intend: () => {
      if (current.reached === 'converged') countChange(record);
      if (kind.disruption?.(observed, changes) === 'rebuild') current.rebuildSentAt = step.now;
      current.uses = [...new Set([...current.uses, ...uses])];
      for (const { field } of changes) unsettle(current, observed, field, spec.stored[field]);
      // If the answer is lost and the next manifest drops what was set, it must still be cleared.
      for (const { field, previous } of changes.filter((change) => isReadable(change.field))) {
        const next = spec.opened[field] ?? previous;
        const either = bothOf(previous, next, kind.fields[field]?.merges);
        current.applied[field] = either === undefined ? either : keyring.seal(either, isSensitive(field));
      }
      for (const field of changes.flatMap((change) => kind.fields[change.field]?.supersedes ?? [])) {
        if (field in current.applied) current.applied[field] = null;
      }
    },
    send: (context) => send(context, observed, changes, spec.values),
  });
  for (const field of sent.changed.filter((changed) => !isReadable(changed)))
    current.applied[field] = spec.stored[field];
  for (const field of sent.changed) delete current.unsettled?.[field];
  // A call that is only a part of a change is not a try at it. If the parts never end, the time-out says so.
  if (sent.changed.length === 0) record.progress.tries[name] = 0;
  if (record.operation?.id) record.operation.undo = undo;
  return requeueAfter(`changing ${sent.changed.join(', ') || fields}`);
}

function bothOf(previous: Json | undefined, next: Json | undefined, merges = false): Json | undefined {
  if (isObject(previous) && isObject(next)) return { ...previous, ...next };
  if (!merges || !Array.isArray(previous) || !Array.isArray(next)) return previous ?? next;
  return [...new Map([...previous, ...next].map((entry) => [JSON.stringify(entry), entry])).values()];
}

async function setMark(
  step: Step,
  current: Instance,
  observed: Observed,
  mark: Required<Mark> | undefined,
): Promise<Outcome> {
  const { setMark: send } = managedKind(step.runtime, current.kind);
  await stopRepeating(step, current, observed, 'mark');
  await step.change({
    activity: 'update',
    name: 'mark',
    target: current,
    send: async (context) => (await send?.(context, observed, mark)) ?? {},
  });
  return requeueAfter(mark ? 'marking it' : 'removing the mark');
}

async function stopRepeating(step: Step, current: Instance, observed: Observed, change: string): Promise<void> {
  if (step.tries(change) < MOST_TRIES) return;
  const reason = await managedKind(step.runtime, current.kind).explain?.(step.context(current), observed);
  throw new ProviderError(
    'not_converging',
    `"${change.replace(/ \(.*/, '')}" was sent ${MOST_TRIES} times with no effect${reason ? `: ${reason}` : ''}`,
  );
}

/** Lets go of one instance. Forgetting is the way out of trouble, so a mark that cannot be removed does not stop it. */
async function forget(step: Step): Promise<Outcome> {
  // A call that the cloud refuses swaps the draft for an earlier copy.
  const first = (): Instance => instancesOf(step.record)[0] as Instance;
  const { id, kind, source, token, deleteSent } = first();
  const managed = source === 'lookup' ? undefined : managedKind(step.runtime, kind);
  const isMarkable = managed?.setMark;
  let keepsMark = !isMarkable;
  try {
    if (hasLostPatience(step.record)) throw new ProviderError('busy', step.record.error?.message ?? '');
    const observed = isMarkable ? await step.read(first(), true) : undefined;
    if (observed?.mark?.token === token) {
      step.begin('update');
      const outcome = await setMark(step, first(), observed, undefined);
      // It may never come to rest, so only an operation is waited for.
      if (!step.record.operation?.id) step.record.operation = undefined;
      return outcome;
    }
  } catch (error) {
    if (!isAboutResource(error) || error.handling !== 'final') throw error;
    step.warn(`${id} may still carry Pawl's mark: ${error.message}`);
    keepsMark = true;
  }
  // With a mark and no record, it would pass for an orphan.
  if (keepsMark && managed && !managed.builtin && managed.identity !== 'key' && source !== 'named')
    await forgotten(step.runtime).put(digest(kind, id), step.now, undefined);
  const { record } = step;
  if (source === 'created' && !managed?.builtin) await noteReleased(step.runtime, record.desired, { kind, id });
  if (deleteSent) step.warn(`A delete was sent for ${id} earlier, and the cloud may yet carry it out`);
  else if (first() !== record.current) step.warn(`${id} was due to be deleted, and is left too`);
  // Once it is off the record, a lost create that it would answer to must not take it for a duplicate.
  record.pendingCreates = record.pendingCreates.filter(
    (pending) => pending.token !== token && managedKind(step.runtime, pending.kind).identity !== 'key',
  );
  return drop(step, first(), `${id} is left as it is`);
}
