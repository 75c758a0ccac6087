import type { Session } from '../session.ts';
import { bold, dim, type Line, red, success, warning, yellow } from '../terminal/text.ts';
import { troubleLines } from '../views/plan.ts';
import { expiry, outputLines, stackRemarks } from '../views/status.ts';
import { showDuration, showTally } from '../views/words.ts';
import type { Outcome } from './change.ts';

/** Prints how a request ended, and gives the exit status. `done` says what success means, if not the stack's phase. */
export function report(session: Session, outcome: Outcome, done?: string): number {
  session.terminal.result(documentOf(outcome), () => linesOf(session, outcome, done));
  if (outcome.result === 'accepted') session.terminal.say(dim(whoWorks(session, outcome)));
  return outcome.result === 'done' || outcome.result === 'accepted' ? 0 : 1;
}

export function documentOf({ status, request, revision, superseded_by }: Outcome): object {
  return { ...status, request: { ...request, revision }, superseded_by };
}

function linesOf({ now }: Session, outcome: Outcome, done: string | undefined): Line[] {
  const { status, parts, revision, result, superseded_by: later } = outcome;
  const subject = outcome.isById ? (Object.keys(status.resources)[0] ?? '') : status.stack;
  if (result === 'accepted') return [success(`Accepted as revision ${revision} of `, bold(subject))];
  if (result === 'superseded') {
    const who = `${later?.type} by ${later?.actor}`;
    return [[yellow('! '), `A later request took over (${who}), and `, bold(subject), ` is now ${status.phase}`]];
  }
  const counts = showTally(parts.flatMap((part) => (part.isLookup ? [] : part.result)).sort());
  const figures = dim(`  ${[done ? '' : counts, showDuration(outcome.tookMs)].filter(Boolean).join(' · ')}`);
  const warnings = parts.flatMap(({ name, warnings = [] }) => warnings.map((text) => warning(`${name}: ${text}`)));
  if (result === 'done') {
    const isOtherwise = status.targets && status.phase !== 'ready';
    const headline = done ?? [isOtherwise ? 'The targets are done, and ' : '', bold(subject), ` is ${status.phase}`];
    const ending = success(headline, figures, '  ', expiry(status, now()));
    return [...warnings, ending, ...stackRemarks(status), ...(done ? [] : outputLines(status.outputs))];
  }
  const title = [red('✗ '), bold(subject), ' failed', figures];
  // What is only blocked by another failure comes after its cause.
  const problems = parts
    .flatMap(({ error }) => error ?? [])
    .sort((a, b) => Number(a.code === 'dependency_failed') - Number(b.code === 'dependency_failed'));
  return [
    ...warnings,
    ...(problems.length > 0 ? troubleLines(title, problems) : [title]),
    ...stackRemarks(status),
    dim(outcome.advice ?? 'Fix the cause and run the command again. It carries on from here.'),
  ];
}

function whoWorks({ platform, name }: Session, { stack, isById }: Outcome): string {
  const watch = isById ? '' : ` "pawl status ${stack}" shows how far it is.`;
  return platform?.work
    ? `The work is done by "pawl serve" on this state folder, or by this command without --no-wait.${watch}`
    : `The functions on ${name} do the work.${watch}`;
}
