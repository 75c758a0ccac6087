import { LanguageError } from '../errors.ts';
import type { Range, Source } from './source.ts';

/** Stated limits on one file, template or expression. */
export const SYNTAX_LIMITS = {
  fileBytes: 4 * 1024 * 1024,
  /** Names, numbers, signs, and the lines of templates. Each costs far more memory than its bytes. */
  tokens: 500_000,
  /** Of blocks and brackets, and of an expression's tree, in which `a + b + c` and `a.b.c` are three deep. */
  nesting: 256,
  /** Reading a file stops after so many. */
  mistakes: 20,
} as const;

export function checkSize(source: Source): void {
  if (Buffer.byteLength(source.text) <= SYNTAX_LIMITS.fileBytes) return;
  const message = `The text is larger than ${SYNTAX_LIMITS.fileBytes / 2 ** 20} MiB`;
  throw new LanguageError(message, { source, start: 0, end: 0 }, 'too_large');
}

export function tooManyTokens(range: Range): LanguageError {
  return new LanguageError(
    `The text has more than ${SYNTAX_LIMITS.tokens} names, values and signs`,
    range,
    'too_large',
  );
}

export function tooDeep(range: Range): LanguageError {
  return new LanguageError(`This is nested or chained more than ${SYNTAX_LIMITS.nesting} deep`, range, 'too_large');
}
