import { recheck, standingOrder } from '../shared/cleanup/guard.ts';
import { ownerOf } from '../shared/engine/claims.ts';
import { managedKind } from '../shared/engine/context.ts';
import type { Reference } from '../shared/engine/kind.ts';
import { block, isOutcome, later, type Outcome, proceed } from '../shared/engine/outcome.ts';
import { Failure } from '../shared/engine/problem.ts';
import { awaitsImport, doomed } from '../shared/engine/route.ts';
import { plainFields } from '../shared/engine/spec.ts';
import { MOST_TRIES, type Step } from '../shared/engine/step.ts';
import { inspect } from '../shared/engine/teardown.ts';

/** Deletes one instance by id, once it is known to be ours and free. */
export async function remove(step: Step): Promise<Outcome> {
  const { record, runtime } = step;
  const instance = doomed(record);
  if (!instance) throw new Error(`${record.goal.name} has nothing to delete`);
  if (record.goal.order && !instance.deleteSent) await standingOrder(step);
  const inspection = await inspect(step, instance);
  if (isOutcome(inspection)) return inspection;
  const { seen, holders } = inspection;
  if (holders.length > 0) {
    record.progress.held = true;
    step.begin('detach');
    return proceed(`held by ${holders.map(({ name }) => name).join(', ')}`);
  }

  const kind = managedKind(runtime, instance.kind);
  const name = `delete ${instance.id}`;
  if (seen.state === 'failed' && step.tries(name) >= MOST_TRIES) {
    const reason = await kind.explain?.(step.context(instance), seen);
    throw new Failure(
      'not_converging',
      `${instance.id} is still ${seen.status} after ${MOST_TRIES} deletes${reason ? `: ${reason}` : ''}`,
    );
  }

  const unmanaged: Reference[] = [];
  for (const other of (await kind.takesWith?.(step.context(instance), seen, plainFields(instance.applied))) ?? []) {
    const owner = await ownerOf(runtime, { ...other, place: instance.place });
    if (!owner) unmanaged.push(other);
    else if (owner.goal.action !== 'delete' && !owner.progress.replacing) {
      const message = `The cloud would delete ${other.kind} ${other.id} with it, which stack ${owner.stack} keeps as ${owner.goal.name}`;
      return block({ code: owner.goal.protect ? 'protected' : 'claimed', message });
    }
  }

  if (record.goal.order) await recheck(step, instance, unmanaged);
  try {
    await step.change({
      activity: 'delete',
      name,
      target: instance,
      intend: () => {
        instance.deleteSent = true;
        const known = (instance.takesWith ?? []).filter(({ id }) => !unmanaged.some((other) => other.id === id));
        instance.takesWith = [...known, ...unmanaged];
      },
      send: (context) => kind.delete(context, seen, plainFields(instance.applied)),
    });
  } catch (error) {
    if (error instanceof Failure && error.problem.code === 'in_use' && (callOff(step) || keepTwin(step))) {
      return proceed(`keeping ${instance.id}, which is in use and wanted again`);
    }
    throw error;
  }
  return later(`delete sent for ${instance.id}`);
}

/**
 * A delete that an apply overtook is seen through, since it may have landed. Once it can land no more, a refusal
 * shows that it did not, and the users that the apply has made meanwhile would never let go.
 */
function callOff({ record, isInDoubt }: Step): boolean {
  const { current, goal, progress } = record;
  if (!current || doomed(record) !== current || goal.action !== 'apply' || progress.replacing || isInDoubt)
    return false;
  current.deleteSent = undefined;
  current.takesWith = undefined;
  return true;
}

/** A late create at a key serves the stack's other resources as a new one would, and is in a new one's way. */
function keepTwin({ record, runtime, isInDoubt }: Step): boolean {
  const { current, goal } = record;
  const twin = doomed(record);
  const isWanted = goal.action === 'apply' && !goal.lookup && !awaitsImport(record) && goal.kind === twin?.kind;
  if (current || !isWanted || twin.source !== 'twin' || isInDoubt) return false;
  if (managedKind(runtime, twin.kind).identity !== 'key') return false;
  record.retired = record.retired.filter((other) => other !== twin);
  record.attempts = record.attempts.filter(({ token }) => token !== twin.token);
  record.current = { ...twin, source: 'created', deleteSent: undefined, takesWith: undefined };
  return true;
}
