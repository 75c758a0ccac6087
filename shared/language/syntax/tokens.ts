export interface Token {
  /** A `sign` is an operator, a bracket, the quote that opens a string, or a character that the language lacks. */
  kind: 'name' | 'number' | 'sign' | 'heredoc' | 'newline' | 'end';
  text: string;
  start: number;
  end: number;
}

const NAME = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;
const HEREDOC = /<<-?[\p{ID_Start}_][\p{ID_Continue}-]*\r?\n/uy;
/** Takes `1.2.3` whole, so that it is refused as a number. */
const NUMBER = /\d[\d.]*(?:[eE][+-]?\d[\d.]*)*/y;
const LONE_SIGNS = '"{}[](),';
const SIGN = /[=!<>]=|&&|\|\||::|\.\.\.|=>|~\}|\/\*|<<|./suy;

/** The first token at or after `offset`. A `/*` that is never closed is a sign. */
export function tokenAt(text: string, offset: number): Token {
  const start = skipBlanks(text, offset);
  const first = text[start];
  if (first === undefined) return { kind: 'end', text: '', start, end: start };
  if (first === '\n') return { kind: 'newline', text: first, start, end: start + 1 };
  if (LONE_SIGNS.includes(first)) return { kind: 'sign', text: first, start, end: start + 1 };
  if (first >= '0' && first <= '9') {
    let end = endOf(NUMBER, text, start);
    while (text[end - 1] === '.') end--;
    return token('number', text, start, end);
  }
  const name = endOf(NAME, text, start);
  if (name > start) return token('name', text, start, name);
  const heredoc = first === '<' ? endOf(HEREDOC, text, start) : start;
  return heredoc > start
    ? token('heredoc', text, start, heredoc)
    : token('sign', text, start, endOf(SIGN, text, start));
}

/** Where a sticky pattern's match ends, or `start` if there is none. */
export function endOf(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}

export function endOfLine(text: string, offset: number): number {
  const end = text.indexOf('\n', offset);
  return end < 0 ? text.length : end;
}

export function heredocMarker(opener: Token): string {
  return opener.text.replace(/^<<-?/, '').trimEnd();
}

function token(kind: Token['kind'], text: string, start: number, end: number): Token {
  return { kind, text: text.slice(start, end), start, end };
}

function skipBlanks(text: string, offset: number): number {
  let at = offset;
  for (;;) {
    const character = text[at];
    if (character === ' ' || character === '\t' || (character === '\r' && text[at + 1] === '\n')) at++;
    else if (character === '#' || (character === '/' && text[at + 1] === '/')) return endOfLine(text, at);
    else if (character === '/' && text[at + 1] === '*') {
      const end = text.indexOf('*/', at + 2);
      if (end < 0) return at;
      at = end + 2;
    } else return at;
  }
}
