import { LanguageError } from '../../../language/errors.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { Compilation } from './compilation.ts';

/** Reports the work's mistake, at `range` if it has no place of its own. */
export function attemptAt<T>({ diagnostics }: Compilation, range: Range | undefined, work: () => T): T | undefined {
  return diagnostics.attempt(() => {
    try {
      return work();
    } catch (error) {
      if (error instanceof LanguageError) error.range ??= range;
      throw error;
    }
  });
}
