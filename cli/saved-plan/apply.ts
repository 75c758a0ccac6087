// Applies a saved plan. It is one event with one id, so intake takes it once, and holds it to the plan's terms.

import { canonical, type JsonObject, refuse, ValidationError } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Plan, RequestOutcome } from '../../shared/service/index.ts';
import type { Flags, Invocation } from '../command.ts';
import { change, hasMovedOn, notePlanned } from '../request/change.ts';
import { destroy } from '../request/destroy.ts';
import { outgoing } from '../request/event.ts';
import { report } from '../request/report.ts';
import { readingIfAble } from '../request/review.ts';
import { type Session, withSession } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { summaryLines } from '../views/plan.ts';
import { reopenConfiguration } from './configuration.ts';
import { readPlanFile, type SavedPlan } from './file.ts';

const PLANNED_FLAGS = ['target', 'replace', 'batch', 'destroy', 'fresh', 'skip-provisioners', 'workspace'];
const MOST_NAMED = 5;
const ANEW = 'Make a new plan';

export async function applySaved(invocation: Invocation, path: string): Promise<number> {
  const saved = await readPlanFile(invocation, path);
  checkFlags(invocation.flags, saved);
  return withSession(invocation, 'write', async (session) => {
    const { plan, configuration } = saved;
    const event = outgoing(session, saved.event);
    const earlier = await session.service.result({ source: String(event.source), id: saved.event.id });
    if (earlier) refuseIfOver(earlier, path);
    const reopened = configuration === undefined ? undefined : await reopenConfiguration(session, saved, configuration);
    if (earlier) session.terminal.say(dim('This plan was begun before, so Pawl carries on with it.'));
    else if (await isConfirmed(session, saved)) {
      reopened?.checkRequest();
      session.terminal.say(...summaryLines(plan));
    }

    const attending = { ...session, attend: reopened?.attend };
    const prepared = async (): Promise<JsonObject> => event;
    const isWholeDestroy = saved.event.type === 'pawl.stack.destroy' && !plan.targets;
    const sending = isWholeDestroy
      ? destroy(attending, plan.stack, prepared, false)
      : change(attending, prepared, false);
    const outcome = await sending.catch((error: unknown) => {
      throw error instanceof ValidationError ? explained(error) : error;
    });
    notePlanned(outcome, plan.changes);
    return report(session, { ...outcome, advice: 'Fix the cause, and make a new plan. It starts from here.' });
  });
}

function checkFlags(flags: Flags, { plan, configuration }: SavedPlan): void {
  const fixed = [...PLANNED_FLAGS, ...(configuration === undefined ? ['var', 'var-file'] : [])].find(flags.has);
  if (fixed) refuse('invalid', `A saved plan is applied as it is. Give --${fixed} to "pawl plan"`);
  const stack = flags.get('stack');
  if (stack !== undefined && stack !== plan.stack)
    refuse('invalid', `The saved plan is for stack ${plan.stack}, and not for ${quote(stack)}. Leave out --stack`);
}

function refuseIfOver({ result, revision, stack, errors = [] }: RequestOutcome, path: string): void {
  if (result === 'working') return;
  if (result === 'rejected') throw explained(new ValidationError(errors));
  const ending = result === 'failed' ? ', and it failed' : '';
  refuse('plan_mismatch', `${quote(path)} was applied already, as revision ${revision} of ${stack}${ending}. ${ANEW}`);
}

/**
 * Throws if the plan would now differ. Intake checks that too, but cannot say how, and its refusal is for good. False
 * leaves it to intake, which also knows a request that it took a moment before a kill.
 */
async function isConfirmed(session: Session, { event, plan }: SavedPlan): Promise<boolean> {
  const { if_plan, ...data } = event.data;
  const info = await session.service.stack(plan.stack);
  if ((info?.revision ?? 0) < plan.revision) {
    const state = info ? `is only at revision ${info.revision}` : 'does not exist';
    refuse('plan_mismatch', `The plan was saved with another store. In this one, stack ${plan.stack} ${state}`);
  }
  const reviewing = session.service.review(outgoing(session, { ...event, data }), { strict: true, exact: true });
  const review = await readingIfAble(session, reviewing).catch((error: unknown) => {
    if (!hasMovedOn(error)) throw error;
  });
  if (!review) return false;
  if (review.terms.if_plan === if_plan) return true;
  const differing = differences(plan, review.plan);
  if (differing.length === 0)
    refuse('plan_mismatch', 'The plan was saved for another cloud, project, region or store than this command has');
  const names = differing.slice(0, MOST_NAMED).join(', ') + (differing.length > MOST_NAMED ? ' and more' : '');
  const why = `The cloud has changed since the plan was saved, and it would now differ in ${names}`;
  return refuse('plan_mismatch', `${why}. ${ANEW}`);
}

/** The names of the resources and outputs about which the two say different things. */
function differences(saved: Plan, now: Plan): string[] {
  const statements = ({ changes, outputs = {} }: Plan): Map<string, string> =>
    new Map([
      ...changes.map((it): [string, string] => [canonical(it), it.resource]),
      ...Object.entries(outputs).map((it): [string, string] => [canonical(it), `the output ${it[0]}`]),
    ]);
  const [before, after] = [statements(saved), statements(now)];
  const lone = [...before, ...after].filter(([text]) => before.has(text) !== after.has(text));
  return [...new Set(lone.map(([, name]) => name))];
}

function explained(error: ValidationError): ValidationError {
  if (!hasMovedOn(error)) return error;
  const why = 'The saved plan is out of date, as another request has changed the stack';
  return new ValidationError(error.problems.map((it) => ({ ...it, message: `${why}. ${it.message}. ${ANEW}` })));
}
