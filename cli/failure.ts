import { type Code, type Diagnostic, ProviderError, ValidationError } from '../shared/base/index.ts';
import type { Terminal } from './terminal/terminal.ts';
import { dim, red } from './terminal/text.ts';
import { problemLines, type Source } from './views/problems.ts';

/** Failures that lie in what the user gave or set, not in the work. */
const BAD_INPUT: Code[] = ['invalid', 'too_large', 'not_found', 'unsupported', 'credentials', 'wrong_project'];

/** Ctrl-C, or a polite request to end. */
export class Interrupt extends Error {
  readonly status: number;
  /** How to carry on, from whoever knows how far the command came. */
  advice = 'Nothing was changed.';
  isAwaitingApproval = false;

  constructor(signal: 'SIGINT' | 'SIGTERM') {
    super('Interrupted');
    this.status = signal === 'SIGINT' ? 130 : 143;
  }
}

/** Ends a command with `--no-wait` whose request waits for approval. That is no failure. */
export class LeftWaiting extends Error {
  readonly document: object;

  constructor(document: object) {
    super('The request waits for approval');
    this.document = document;
  }
}

/** Mistakes in a file, whose lines can be shown beside them. */
export class FileRefusal extends ValidationError {
  readonly source: Source;

  constructor(problems: Diagnostic[], source: Source) {
    super(problems);
    this.source = source;
  }
}

/** Gives up waiting on Ctrl-C. For work that changes nothing, and can simply be left. */
export function unlessInterrupted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => reject(signal.reason);
    if (signal.aborted) giveUp();
    signal.addEventListener('abort', giveUp);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', giveUp));
  });
}

export function untilInterrupted(signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
}

/** Tells the user what went wrong, and gives the exit status. `more` goes into the JSON of a refusal. */
export function reportFailure(terminal: Terminal, error: unknown, more: object = {}): number {
  if (error instanceof LeftWaiting) {
    terminal.document(error.document);
    return 0;
  }
  if (error instanceof Interrupt) {
    terminal.say('', `Interrupted. ${error.advice}`);
    terminal.document({ error: { code: 'interrupted', message: `Interrupted. ${error.advice}` } });
    return error.status;
  }
  if (error instanceof ValidationError || error instanceof ProviderError) {
    const problems = error instanceof ValidationError ? error.problems : [error.problem];
    terminal.say(...problemLines(problems, error instanceof FileRefusal ? error.source : undefined));
    terminal.document({ ...more, error: { ...problems[0], message: error.message }, problems });
    return error instanceof ValidationError || BAD_INPUT.includes(error.problem.code) ? 2 : 1;
  }
  const { message, stack = '' } = error instanceof Error ? error : new Error(String(error));
  const frames = stack.split('\n').filter((line) => /^\s+at /.test(line));
  terminal.say(
    [red('Unexpected error: '), message],
    ...frames.map(dim),
    'Pawl keeps its place, so it is safe to run the command again.',
  );
  terminal.document({ error: { code: 'internal', message } });
  return 1;
}
