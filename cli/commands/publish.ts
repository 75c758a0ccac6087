import { type Diagnostic, isObject, type JsonObject, ValidationError } from '../../shared/base/index.ts';
import { type Language, withLanguage } from '../../shared/config/manifest/language.ts';
import type { Path, Problems } from '../../shared/config/manifest/problems.ts';
import { readYaml } from '../../shared/config/manifest/yaml.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { BARE_SOURCE, isCloudEvent } from '../../shared/service/events/envelope.ts';
import { problemsIn, readEvent } from '../../shared/service/events/incoming.ts';
import type { Review } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { readInput } from '../files.ts';
import { withPolicies } from '../policies.ts';
import { change } from '../request/change.ts';
import { checkBy } from '../request/check.ts';
import { destroy } from '../request/destroy.ts';
import { outgoing, parsed } from '../request/event.ts';
import { submit } from '../request/follow.ts';
import { report } from '../request/report.ts';
import { confirm, reviewOf } from '../request/review.ts';
import { showSweep, sweepBy } from '../request/sweep.ts';
import { type Session, withSession } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { changeLines, showLoss } from '../views/plan.ts';
import { sendExtension } from './extend.ts';

export async function run(invocation: Invocation): Promise<number> {
  const event = await readInput(invocation, invocation.operands[0] ?? '', (bytes, file) =>
    withLanguage((language) => eventIn(bytes, file, language)),
  );
  const configured = event.type === 'pawl.sweep' ? await withPolicies(invocation) : invocation;
  return withSession(configured, 'write', async (session) => {
    if (event.type === 'pawl.stack.extend') return sendExtension(session, event);
    if (event.type === 'pawl.check') return checkBy(session, event);
    if (event.type === 'pawl.sweep') return sweep(session, outgoing(session, event));
    const action = event.type === 'pawl.stack.destroy' ? parsed(outgoing(session, event)).action : undefined;
    const prepared = (): Promise<JsonObject> => prepare(session, event);
    if (action?.type === 'stack.destroy' && !action.targets)
      return report(session, await destroy(session, action.stack, prepared, false));
    return report(session, await change(session, prepared, false));
  });
}

async function sweep(session: Session, event: JsonObject): Promise<number> {
  const { action } = parsed(event);
  if (action.type === 'sweep' && !action.options.dry_run)
    await confirm(session, 'This sweep may delete resources. Go on?', 'This sweep may delete');
  if (!session.flags.has('no-wait')) return showSweep(session, await sweepBy(session, event));
  const { id } = await session.service.sweepProgress((await submit(session, event)).request);
  session.terminal.result({ id }, () => [`Accepted as sweep ${id}`]);
  return 0;
}

function eventIn(bytes: Uint8Array, file: string, language?: Language): JsonObject {
  const read = readYaml(bytes, file);
  const problems: Problems = read.problems;
  const { data } = read;
  if (isObject(data) && data.resources && !data.type) {
    problems.stop([], 'This is a manifest, not an event. Give it to "pawl apply -f"', 'invalid');
  }
  for (const problem of problemsIn(data, KINDS, language)) problems.add(pathOf(problem), problem.message, problem.code);
  problems.throwIfAny();
  const event = Object.fromEntries(Object.entries(data as JsonObject).filter(([, value]) => value !== null));
  // A bare event with an id is the same event whichever way it comes.
  return isCloudEvent(event) || event.id === undefined ? event : { source: BARE_SOURCE, ...event };
}

function pathOf({ field = '' }: Diagnostic): Path {
  const steps = field.matchAll(/\[(\d+)\]|\["(.*?)"\]|([^.[]+)/g);
  return [...steps].map(([, index, quoted, word]) => (index ? Number(index) : (quoted ?? word ?? '')));
}

async function prepare(session: Session, written: JsonObject): Promise<JsonObject> {
  const event = outgoing(session, written);
  const { origin, action, isEvaluated } = await readEvent({ id: '', body: JSON.stringify(event), queuedAt: 0 }, KINDS);
  // Its expressions must give in the apply what they gave in the plan.
  const attributes = isEvaluated ? event : written;
  if (await session.service.result(origin)) {
    session.terminal.say(dim(`The event ${origin.id} was seen before, so it changes nothing.`));
    return event;
  }
  const review = await preflight(session, event);
  const deletions = review?.deletions ?? [];
  const isAllowed = action.type === 'resource.detach' || ('allowDelete' in action && action.allowDelete);
  if (deletions.length > 0 && !isAllowed && !session.flags.has('yes')) {
    const what = showLoss(deletions);
    session.terminal.say(...(await changeLines(deletions)), '');
    await confirm(session, `This deletes ${what}. Go on?`, `This event would delete ${what}`);
  }
  const { data } = attributes;
  // What the event allows by itself needs no plan. What a person has agreed to holds it to that plan.
  const isAgreed = !isAllowed && !action.mayDelete && isObject(data);
  return isAgreed ? { ...attributes, data: { ...data, may_delete: review?.terms.may_delete } } : attributes;
}

/** Undefined if intake will refuse it. That is left to intake, so that subscribers hear of it as of any other event. */
async function preflight(session: Session, event: JsonObject): Promise<Review | undefined> {
  const asIntake = await session.service.review(event, { thorough: false }).catch((error: unknown) => {
    if (error instanceof ValidationError) return undefined;
    throw error;
  });
  // Without waiting, the work is another process's, and so are the credentials.
  return !asIntake || session.flags.has('no-wait') ? asIntake : reviewOf(session, event);
}
