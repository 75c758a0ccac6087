import type { Code } from '../base/index.ts';
import type { Range } from './syntax/source.ts';

/** A mistake in what a user wrote. Its message never holds a sensitive value. */
export class LanguageError extends Error {
  /** A function leaves it out, and the evaluator gives it that of the call. */
  range: Range | undefined;
  /** `try` and `can` let `too_large` through, so that no limit can be caught and tried again. */
  readonly code: Extract<Code, 'invalid' | 'too_large' | 'unsupported'>;

  constructor(message: string, range?: Range, code: LanguageError['code'] = 'invalid') {
    super(message);
    this.range = range;
    this.code = code;
  }
}

/** Thrown by a function, about its argument at `index`. */
export class ArgumentError extends LanguageError {
  readonly index: number;

  constructor(index: number, message: string) {
    super(message);
    this.index = index;
  }
}

/** A reference to something that is not declared. It counts wherever it stands, so `try` does not catch it. */
export class UndeclaredError extends LanguageError {}

/** A mistake that `try` may catch, or that does not count in a branch that is not taken. */
export function isMistake(error: unknown): error is LanguageError {
  return error instanceof LanguageError && error.code === 'invalid' && !(error instanceof UndeclaredError);
}

/** Runs `work`, and gives this place to an error that has none. */
export function at<T>(range: Range, work: () => T): T {
  try {
    return work();
  } catch (error) {
    if (error instanceof LanguageError) error.range ??= range;
    throw error;
  }
}
