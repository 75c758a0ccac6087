import { isUtf8 } from 'node:buffer';
import { ValidationError } from './errors.ts';

/** Windows PowerShell's `>` writes UTF-16, which starts with one of these byte-order marks. */
const UTF_16: Record<string, string> = { '255,254': 'utf-16le', '254,255': 'utf-16be' };

const refusal = (what: string): Error => new ValidationError([{ code: 'invalid', message: `The text ${what}` }]);

/**
 * Reads UTF-8, or UTF-16 with its byte-order mark. Any other encoding would be a guess, so it throws what `wrong`
 * makes of the words "is not UTF-8…".
 */
export function decodeText(bytes: Uint8Array, wrong: (what: string) => Error = refusal): string {
  const text = decodeUnchecked(bytes);
  const offset = text.indexOf('\0');
  if (offset >= 0) throw wrong(`is not UTF-8 at line ${positionOf(text, offset).line}. Save it as UTF-8`);
  return text;
}

/** For a caller that cannot refuse. What does not decode becomes NUL, which valid JSON never holds. */
export function decodeUnchecked(bytes: Uint8Array): string {
  const text = new TextDecoder(UTF_16[bytes.subarray(0, 2).join()] ?? 'utf-8').decode(bytes);
  return cleanText(isUtf8(bytes) ? text : text.replaceAll('\uFFFD', '\0'));
}

/** Drops the byte-order mark, and makes every line end `\n`. */
export function cleanText(text: string): string {
  return text.replace(/^\uFEFF+/, '').replace(/(?<!\r)\r+\n|\r/g, '\n');
}

/** Both count from 1. */
export function positionOf(text: string, offset: number): { line: number; column: number } {
  const lines = text.slice(0, offset).split('\n');
  return { line: lines.length, column: (lines.at(-1)?.length ?? 0) + 1 };
}

/** What a server said, fit for a message: one line of bounded length, with nothing that a terminal would act on. */
export function withoutSecrets(text: string, secrets: string[]): string {
  const longestFirst = secrets.filter(Boolean).sort((a, b) => b.length - a.length);
  const masked = longestFirst.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
  const line = masked.replace(/[\p{Cc}\s]+/gu, ' ').trim();
  return line.length > 800 ? `${line.slice(0, 800)}…` : line;
}
