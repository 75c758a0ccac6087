import { type JsonObject, ProviderError, refuse } from '../../shared/base/index.ts';
import { Contradiction, type Review, type ReviewOptions } from '../../shared/service/index.ts';
import { unlessInterrupted } from '../failure.ts';
import type { Session } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { outgoing } from './event.ts';

/** Reads the cloud, and says so on a terminal while it takes. */
export async function reading<T>({ terminal, signal }: Session, work: Promise<T>): Promise<T> {
  terminal.draw([dim('Reading the cloud…')]);
  try {
    return await unlessInterrupted(signal, work);
  } finally {
    terminal.erase();
  }
}

/** As `reading`, but undefined where the functions run elsewhere and this machine cannot see their cloud. */
export async function readingIfAble<T>(session: Session, work: Promise<T>): Promise<T | undefined> {
  try {
    return await reading(session, work);
  } catch (error) {
    const isBlind =
      error instanceof ProviderError && ['credentials', 'wrong_project', 'unreachable'].includes(error.problem.code);
    // A server sees what the steps will see, as does a command that takes them itself.
    if (!isBlind || error instanceof Contradiction || !session.platform || session.platform.work) throw error;
    return undefined;
  }
}

/** Without sight of the cloud, it is the review that the records alone give. */
export async function reviewOf(session: Session, given: JsonObject, options?: ReviewOptions): Promise<Review> {
  const event = outgoing(session, given);
  const { service, terminal, name } = session;
  const whole = await readingIfAble(session, service.review(event, options));
  if (whole) return whole;
  terminal.say(dim(`This machine cannot read the cloud, so the functions on ${name} will.`));
  return reading(session, service.review(event, { thorough: false }));
}

/** Returns if the user agrees, by `--yes` or at the terminal. Where nobody can be asked, `effect` is the refusal. */
export async function confirm(
  { flags, terminal }: Session,
  question: string,
  effect: string,
  wayOut = 'Confirm it with --yes',
): Promise<void> {
  if (flags.has('yes')) return;
  if (!terminal.canAsk) refuse('delete_not_allowed', `${effect}. ${wayOut}`);
  if (!(await terminal.ask(question))) refuse('delete_not_allowed', 'The answer was not yes, so nothing was changed');
}
