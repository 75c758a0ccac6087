import type { Scanner } from './scanner.ts';
import { endOf } from './tokens.ts';

/** Literal text of a template. Outside quotes it is at most one line, which is as far as a `~` reaches. */
export interface Text {
  kind: 'text';
  value: string;
  start: number;
  end: number;
}

const SPACE = /\p{White_Space}/u;
const SPACES = /\p{White_Space}*/uy;
const QUOTED_STOP = /["\\\n\r]|\$\$?\{|%%?\{/g;
const LINE_STOP = /\n|\$\$?\{|%%?\{/g;
const CODE_POINT = /u[\da-fA-F]{4}|U[\da-fA-F]{8}/y;
const ESCAPES = new Map(Object.entries({ n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\' }));

/** Reads up to the next `${` or `%{`, and at most up to the closing quote or, outside quotes, through the line. */
export function readText(scanner: Scanner, isQuoted: boolean): Text {
  const { text, offset: start } = scanner;
  const stops = isQuoted ? QUOTED_STOP : LINE_STOP;
  let value = '';
  let end = start;
  for (;;) {
    stops.lastIndex = end;
    const { 0: stop = '', index = text.length } = stops.exec(text) ?? {};
    value += text.slice(end, index);
    end = index;
    if (stop === '$${' || stop === '%%{') {
      value += stop.slice(1);
      end += stop.length;
    } else if (stop === '\\') {
      const [character, length] = escapeAt(scanner, end);
      value += character;
      end += length;
    } else {
      if (stop === '\n' && !isQuoted) value += text[end++];
      scanner.moveTo(end);
      return { kind: 'text', value, start, end };
    }
  }
}

function escapeAt(scanner: Scanner, start: number): [character: string, length: number] {
  const letter = scanner.text[start + 1] ?? '';
  const simple = ESCAPES.get(letter);
  if (simple) return [simple, 2];
  const end = endOf(CODE_POINT, scanner.text, start + 1);
  if (end === start + 1) {
    const message = /u/i.test(letter)
      ? 'The escape \\u takes four hexadecimal digits, and \\U takes eight. For a backslash, write \\\\'
      : 'This is no escape. A string knows \\n, \\r, \\t, \\", \\u and \\U. For a backslash, write \\\\';
    throw scanner.error(message, { start, end: start + 1 + letter.length });
  }
  const code = Number.parseInt(scanner.text.slice(start + 2, end), 16);
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    throw scanner.error('This escape is no Unicode character. Above \\uFFFF, write \\U and eight digits', {
      start,
      end,
    });
  return [String.fromCodePoint(code), end - start];
}

/** Unicode's white space, which is not quite what `trimStart` takes. */
export function stripStart(text: string): string {
  return text.slice(endOf(SPACES, text, 0));
}

export function stripEnd(text: string): string {
  let end = text.length;
  while (end > 0 && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(0, end);
}

/**
 * Takes the indent that all lines share from a `<<-` heredoc. It comes after `~`, so a line whose preceding line end
 * was stripped keeps its indent. Blank lines are left as they are.
 */
export function removeIndent(
  pieces: (Text | { kind: 'interpolation' | 'if' | 'for' | 'else' | 'endif' | 'endfor' })[],
): void {
  const lines: Text[] = [];
  let indent = Number.POSITIVE_INFINITY;
  let startsLine = true;
  for (const piece of pieces) {
    if (piece.kind !== 'text') {
      if (startsLine) return;
      continue;
    }
    const endsLine = piece.value.endsWith('\n');
    const spaces = endOf(SPACES, piece.value, 0);
    if (startsLine && !(endsLine && spaces === piece.value.length)) {
      lines.push(piece);
      indent = Math.min(indent, spaces);
    }
    startsLine = endsLine;
  }
  for (const line of lines) line.value = line.value.slice(indent);
}
