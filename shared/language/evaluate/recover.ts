import { LanguageError, UndeclaredError } from '../errors.ts';
import type { Range } from '../syntax/source.ts';
import { unknown } from '../values/make.ts';
import type { Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import { type Frame, MISTAKE_STEPS, raise } from './frame.ts';

/** Gives an error its place, and throws it on. Where mistakes may not count, it gives a stand-in of that type. */
export function recover(error: unknown, range: Range | undefined, type: Type, frame: Frame): Value {
  if (!(error instanceof LanguageError)) throw error;
  error.range ??= range;
  if (error.code === 'too_large' || error instanceof UndeclaredError) throw error;
  raise(error, frame);
  frame.scope.budget.step(MISTAKE_STEPS);
  return unknown(type);
}
