import { didYouMean } from '../../base/index.ts';
import type { LanguageError } from '../errors.ts';
import type { Expression } from './ast.ts';
import type { Scanner } from './scanner.ts';
import { readText, removeIndent, stripEnd, stripStart, type Text } from './template-text.ts';
import { endOfLine, heredocMarker, type Token } from './tokens.ts';

/** Passed in, as expressions and templates hold each other. */
export type ReadExpression = (scanner: Scanner) => Expression;

export interface ForClause {
  keyName?: string;
  valueName: string;
  collection: Expression;
}

type Sequence =
  | { kind: 'interpolation' | 'if'; expression: Expression }
  | { kind: 'for'; clause: ForClause }
  | { kind: 'else' | 'endif' | 'endfor' };

/** A template as it is written, before each directive is matched with its end. */
export type Piece = Text | (Sequence & { start: number; end: number });

const DIRECTIVES = ['if', 'else', 'endif', 'for', 'endfor'];

/** Reads through the end of what `opener`, a quote or a heredoc's first line, began. With none, it reads all. */
export function readPieces(scanner: Scanner, opener: Token | undefined, read: ReadExpression): Piece[] {
  const { text } = scanner;
  const isQuoted = opener?.text === '"';
  const marker = opener?.kind === 'heredoc' ? heredocMarker(opener) : undefined;
  const pieces: Piece[] = [];
  let strips = false;
  while (!acceptEnd(scanner, opener, marker)) {
    const start = scanner.offset;
    scanner.count(start);
    if (text.startsWith('${', start) || text.startsWith('%{', start)) {
      const last = pieces.at(-1);
      if (text[start + 2] === '~' && last?.kind === 'text') last.value = stripBefore(last.value, isQuoted);
      pieces.push({ ...readSequence(scanner, read), start, end: scanner.offset });
      strips = text[scanner.offset - 2] === '~';
    } else {
      const piece = readText(scanner, isQuoted);
      if (strips) piece.value = stripStart(piece.value);
      pieces.push(piece);
      strips = false;
    }
  }
  if (opener?.text.startsWith('<<-')) removeIndent(pieces);
  return pieces;
}

/** OpenTofu cuts a line in two after a `$` or `%` and one last character, and strips only the second part. */
function stripBefore(text: string, isQuoted: boolean): string {
  return !isQuoted && /^[$%][\t-\r ]\n$/.test(text.slice(-3)) ? text.slice(0, -1) : stripEnd(text);
}

function acceptEnd(scanner: Scanner, opener: Token | undefined, marker: string | undefined): boolean {
  const { text, offset } = scanner;
  const next = text[offset];
  if (!opener) return next === undefined;
  if (marker === undefined) {
    if (next === undefined || next === '\n' || next === '\r')
      throw scanner.error('This string is not closed on its line. For several lines, use \\n or a heredoc', opener);
    if (next === '"') scanner.moveTo(offset + 1);
    return next === '"';
  }
  if (next === undefined) {
    const message = 'This heredoc is never closed. The word that opens it must close it, alone on a line';
    throw scanner.error(message, { start: opener.start, end: opener.end - 1 });
  }
  if (text[offset - 1] !== '\n') return false;
  const end = endOfLine(text, offset);
  if (stripEnd(stripStart(text.slice(offset, end))) !== marker) return false;
  if (end === text.length)
    throw scanner.error('A line end must follow the word that closes a heredoc', { start: offset, end });
  scanner.moveTo(end);
  return true;
}

/** Reads from a `${` or `%{` through its `}`. */
function readSequence(scanner: Scanner, read: ReadExpression): Sequence {
  const start = scanner.offset;
  if (scanner.text[start] === '$')
    return { kind: 'interpolation', expression: readInterpolation(scanner, start + 2, read) };
  return scanner.within(open(scanner, '%{', start + 2), false, () => {
    const directive = readDirective(scanner, read);
    if (!scanner.accept('~}')) scanner.expect('}', '"}" to end the directive');
    return directive;
  });
}

/** Reads from `offset`, which is just after a `${`, through the `}`. */
export function readInterpolation(scanner: Scanner, offset: number, read: ReadExpression): Expression {
  const opener = open(scanner, '${', offset);
  return scanner.within(opener, false, () => {
    const expression = read(scanner);
    if (!scanner.accept('}') && !scanner.accept('~}')) throw notClosed(scanner, opener);
    return expression;
  });
}

function open(scanner: Scanner, text: string, end: number): Token {
  scanner.moveTo(scanner.text[end] === '~' ? end + 1 : end);
  return { kind: 'sign', text, start: Math.max(0, end - text.length), end };
}

function notClosed(scanner: Scanner, opener: Token): LanguageError {
  const token = scanner.peek();
  if (token.text === '"') return scanner.error('This "${" is never closed', opener);
  if (token.text !== ':') return scanner.unexpected('"}" to end the interpolation');
  return scanner.error('An interpolation takes no ":" here. If it is meant for a shell, write "$${" for "${"', token);
}

function readDirective(scanner: Scanner, read: ReadExpression): Sequence {
  if (scanner.accept('if')) return { kind: 'if', expression: read(scanner) };
  if (scanner.accept('for')) return { kind: 'for', clause: readForClause(scanner, read) };
  for (const kind of ['else', 'endif', 'endfor'] as const) if (scanner.accept(kind)) return { kind };
  const token = scanner.peek();
  const message = 'A directive is if, else, endif, for or endfor. For the text "%{", write "%%{"';
  throw scanner.error(`${message}${didYouMean(token.text, DIRECTIVES)}`, token);
}

/** What follows the keyword `for`, in an expression or a directive. */
export function readForClause(scanner: Scanner, read: ReadExpression): ForClause {
  const first = scanner.name('a name after "for"');
  const names = scanner.accept(',')
    ? { keyName: first, valueName: scanner.name('a second name') }
    : { valueName: first };
  scanner.expect('in', '"in"');
  return { ...names, collection: read(scanner) };
}
