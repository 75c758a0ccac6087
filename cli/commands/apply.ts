import { equal, type JsonObject, refuse, ValidationError } from '../../shared/base/index.ts';
import { type PlannedChange, type ResourceProgress, withTerms } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { type Configuration, loadConfiguration, type Round } from '../configuration.ts';
import { change, notePlanned, type Outcome } from '../request/change.ts';
import { outgoing } from '../request/event.ts';
import { applyOptions } from '../request/options.ts';
import { report } from '../request/report.ts';
import { confirm, reviewOf } from '../request/review.ts';
import { type Session, withSession } from '../session.ts';
import { dim, paragraph } from '../terminal/text.ts';
import { changeLines, showLoss, summaryLines } from '../views/plan.ts';

const type = 'pawl.stack.apply';

export async function run(invocation: Invocation): Promise<number> {
  const [saved, other] = [...invocation.operands, ...invocation.flags.all('plan')];
  if (other !== undefined) refuse('invalid', 'Give the saved plan once, with or without --plan');
  if (saved !== undefined) return (await import('../saved-plan/apply.ts')).applySaved(invocation, saved);
  if (invocation.flags.has('destroy')) return (await import('./destroy.ts')).run(invocation);
  const configuration = await loadConfiguration(invocation);
  if (configuration.objection) {
    // Looked for without writing, so that a refusal leaves no state in the folder.
    const objection = await withSession(invocation, 'read', configuration.objection);
    if (objection) throw new ValidationError([objection]);
  }
  return withSession(invocation, 'write', async (session) =>
    report(session, await applyRounds(session, configuration)),
  );
}

/** Blocks whose `count` or `for_each` waits for a resource come in a later request, with a plan and consent of its own. */
async function applyRounds(session: Session, configuration: Configuration): Promise<Outcome> {
  const { flags } = session;
  const waiting: Session = { ...session, flags: { ...flags, has: (name) => name !== 'no-wait' && flags.has(name) } };
  let last: { round: Round; outcome: Outcome } | undefined;
  for (;;) {
    const round = await configuration.round(session, last?.outcome.status);
    if (equal(round.deferred, last?.round.deferred)) {
      const which = round.deferred.slice(0, 5).join(', ');
      refuse('invalid', `Everything else is made, and it is still not known what ${which} should be`);
    }
    // No target may be a deferred block, so one round does them all.
    const isLast = round.deferred.length === 0 || flags.has('target');
    const planned: PlannedChange[] = [];
    let awaited: string | undefined;
    const outcome = await change({ ...(isLast ? session : waiting), attend: round.attend }, async () => {
      const event = await prepare(session, { ...round.data, ...applyOptions(flags) }, planned);
      configuration.remember?.();
      awaited = flags.has('replace') ? String(event.id) : undefined;
      if (awaited) await noteWaiting(session, configuration.stack, awaited, true);
      return event;
    });
    if (awaited) await noteWaiting(session, configuration.stack, awaited, false);
    notePlanned(outcome, planned);
    last = { round, outcome: last ? together(last.outcome, outcome) : outcome };
    if (isLast || outcome.result !== 'done') return last.outcome;
  }
}

function noteWaiting({ service, platform }: Session, stack: string, requestId: string, waits: boolean): Promise<void> {
  return service.awaitResult(stack, requestId, waits).catch((error: unknown) => {
    // With a deployment's own store, the caller may lack the right to note it.
    if (!platform || platform.work) throw error;
  });
}

function together(earlier: Outcome, later: Outcome): Outcome {
  const parts = new Map<string, ResourceProgress>(earlier.parts.map((part) => [part.name, part]));
  for (const part of later.parts) if (part.result !== 'unchanged' || !parts.has(part.name)) parts.set(part.name, part);
  return { ...later, parts: [...parts.values()], tookMs: earlier.tookMs + later.tookMs };
}

/** Adds the plan's changes to `changes`. */
async function prepare(session: Session, data: JsonObject, changes: PlannedChange[]): Promise<JsonObject> {
  const { flags, terminal, service } = session;
  // Deletions are asked about below, and are no reason to refuse.
  const planned = outgoing(session, { type, data: { ...data, allow_delete: true } });
  const { plan, deletions, terms } = await reviewOf(session, planned, { strict: true });
  changes.push(...plan.changes);
  const isAllowed = flags.has('allow-delete') || flags.has('yes');
  const mustAsk = !isAllowed && deletions.length > 0;
  const isUnfinished = (await service.stack(plan.stack))?.phase === 'working';
  terminal.say(
    ...paragraph(await changeLines(mustAsk ? plan.changes : deletions)),
    ...(isUnfinished ? [dim('An earlier request is unfinished. What it has made already is kept.')] : []),
    ...summaryLines(plan),
  );
  if (mustAsk) {
    const what = showLoss(deletions);
    await confirm(session, `This deletes ${what}. Go on?`, `This would delete ${what}`, 'Allow it with --allow-delete');
  }
  const allow_delete = isAllowed || deletions.some(({ destroys_data }) => destroys_data);
  // Under the plan's id, the steps share its lists of the cloud.
  return withTerms({ type, id: planned.id, data: { ...data, allow_delete } }, terms);
}
