import type { Diagnostic } from '../../base/index.ts';
import type { LanguageError } from '../errors.ts';
import { lineAt } from './lines.ts';
import { hiddenFrom } from './privacy.ts';
import type { Range } from './source.ts';

/** Of a long line, such as a whole JSON file, an excerpt has only what is near the place. */
const BEFORE = 80;
const WIDTH = 140;
const MASK = '***';

/** `file:line:column`. */
export function placeOf({ source, start }: Range): string {
  const line = lineAt(source, start);
  return `${source.name}:${line.number}:${start - line.start + 1}`;
}

export function diagnosticOf({ code, message, range }: LanguageError): Diagnostic {
  return range ? { code, message, at: placeOf(range), excerpt: excerptOf(range) } : { code, message };
}

function excerptOf({ source, start, end }: Range): NonNullable<Diagnostic['excerpt']> {
  const line = lineAt(source, start);
  const hidden = hiddenFrom(source, line) ?? line.end;
  const place = Math.min(start, hidden);
  const from =
    hidden - line.start > WIDTH ? wholeCharacter(source.text, Math.max(line.start, place - BEFORE)) : line.start;
  const to = wholeCharacter(source.text, Math.min(hidden, from + WIDTH));
  const before = `${from > line.start ? '…' : ''}${source.text.slice(from, place)}`;
  const rest = to < hidden ? '…' : hidden < line.end ? MASK : '';
  const length = Math.min(end, to) - place + (end > to || start > to ? rest.length : 0);
  return { text: `${before}${source.text.slice(place, to)}${rest}`, start: before.length, length: Math.max(1, length) };
}

/** Moves an offset out of the middle of a surrogate pair. */
function wholeCharacter(text: string, offset: number): number {
  return (text.codePointAt(offset - 1) ?? 0) > 0xffff ? offset + 1 : offset;
}
