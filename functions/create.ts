import { adopt, lookUp } from '../shared/engine/adopt.ts';
import { lookForAttempts } from '../shared/engine/attempts.ts';
import { claim, claimedBy } from '../shared/engine/claims.ts';
import { Clash, weigh } from '../shared/engine/clash.ts';
import { managedKind } from '../shared/engine/context.ts';
import { type Resolved, resolve } from '../shared/engine/converge.ts';
import { newToken } from '../shared/engine/identity.ts';
import { isOutcome, later, type Outcome, proceed, waitOutDoubt } from '../shared/engine/outcome.ts';
import { Failure } from '../shared/engine/problem.ts';
import { awaitsImport } from '../shared/engine/route.ts';
import { plainFields } from '../shared/engine/spec.ts';
import { MOST_TRIES, type Step } from '../shared/engine/step.ts';
import { timingOf } from '../shared/engine/timing.ts';

/** Gets the record an instance: by importing, by looking one up, or by creating it exactly once. */
export async function create(step: Step): Promise<Outcome> {
  if (step.record.goal.action !== 'apply') return adopt(step);
  const resolved = await resolve(step);
  if (isOutcome(resolved)) return resolved;
  if (step.record.goal.lookup) return lookUp(step, resolved);
  if (awaitsImport(step.record)) return adopt(step, resolved);

  step.begin('create');
  try {
    return await createOnce(step, resolved);
  } catch (error) {
    if (error instanceof Clash && takeBack(step, error)) return proceed(`keeping ${error.rival.id} after all`);
    if (!(error instanceof Failure) || error.handling !== 'final' || step.record.attempts.length === 0) throw error;
    // The name or the quota may be taken by our own earlier create, which landed late.
    const outcome = await lookForAttempts(step);
    if (step.record.current || step.record.retired.some(({ source }) => source === 'twin')) return outcome;
    throw error;
  }
}

/** A replacement that is undone half way meets its own earlier generation, which is then the resource again. */
function takeBack({ record }: Step, { rival }: Clash): boolean {
  const earlier = record.retired.find(({ id, source }) => id === rival.id && source !== 'twin' && source !== 'owned');
  if (!earlier || record.progress.tookBack) return false;
  record.progress.tookBack = true;
  record.retired = record.retired.filter((other) => other !== earlier);
  record.current = earlier;
  return true;
}

async function createOnce(step: Step, { spec, uses }: Resolved): Promise<Outcome> {
  const { runtime, record } = step;
  const { goal } = record;
  const kind = managedKind(runtime, goal.kind);
  if (step.tries('create') >= MOST_TRIES) {
    const why = step.before.trail.findLast(({ note }) => note.startsWith('outcome unknown'))?.note;
    throw new Failure(
      'not_converging',
      `It was sent ${MOST_TRIES} times, and ${why ? `never came (${why})` : 'vanished each time'}`,
    );
  }
  // A delete that is still on its way would hit a successor with the same id.
  if (kind.identity !== 'token' && step.isInDoubt) return waitOutDoubt();

  const place = await kind.locate(runtime, goal.cloud, plainFields(spec.stored), record.place);
  const made = {
    kind: kind.name,
    token: newToken(runtime),
    place,
    applied: spec.stored,
    uses,
    revision: goal.revision,
  };
  const id = kind.idOf?.(step.context(made), spec.values);
  const rival = id === undefined ? undefined : await claim(runtime, record, { ...made, id });
  if (rival && id !== undefined) throw claimedBy(rival, { kind: kind.name, id });
  const [existing] = kind.identity === 'key' && !kind.isReset ? await kind.find(step.context(made), spec.values) : [];
  if (existing?.state === 'deleting') return later(`waiting for the earlier ${existing.id} to go`);
  if (existing) {
    const message = `${kind.name} ${existing.id} exists already. Adopt it with "import: ${existing.id}"`;
    throw await weigh(runtime, record, step.context(made), new Clash({ kind: kind.name, id: existing.id }, message));
  }

  const { leaseMs, settleMs } = timingOf(runtime);
  const sent = await step.change({
    activity: 'create',
    name: 'create',
    target: made,
    intend: () =>
      record.attempts.push({ generation: record.generation, settleAt: step.now + leaseMs + settleMs, ...made }),
    send: (context) => kind.create(context, spec.values),
  });
  if (sent.id !== id) await claim(runtime, record, { id: sent.id, ...made });
  record.attempts = record.attempts.filter(({ token }) => token !== made.token);
  record.current = { id: sent.id, ...made, source: 'created', outputs: {} };
  return later(`create sent, id ${sent.id}`);
}
