import { LanguageError } from '../errors.ts';
import { SYNTAX_LIMITS, tooDeep, tooManyTokens } from './limits.ts';
import { lineAt } from './lines.ts';
import { normalized } from './normalize.ts';
import { mayQuote } from './privacy.ts';
import type { Range } from './source.ts';
import { causeOf, describe } from './stray.ts';
import { type Token, tokenAt } from './tokens.ts';

/** Gives the place in a source of a part of the text, which may be the content of a string in that source. */
export type Locate = (start: number, end: number) => Range;

const CLOSERS = new Set([')', ']', '}']);

/** Reads tokens on demand, as what follows a quote or the `}` of an interpolation is text, and has none. */
export class Scanner {
  readonly text: string;
  readonly locate: Locate;
  /** Past what has been read. */
  offset = 0;
  /** Whether a line end is a token. It is in a block and an object, but not within other brackets. */
  seesLines = false;
  /** Whether `a.b` may be an object's key, as it may where keys are addresses and are never evaluated. */
  takesDottedKeys = false;
  depth = 0;
  /** The innermost bracket that is open in the expression. */
  opener: Token | undefined;
  #next: Token | undefined;
  readonly #tally: { tokens: number };

  /** The strings of one JSON file share a `tally`. */
  constructor(text: string, locate: Locate, tally = { tokens: 0 }) {
    this.text = text;
    this.locate = locate;
    this.#tally = tally;
  }

  peek(): Token {
    this.#next ??= tokenAt(this.text, this.offset);
    while (!this.seesLines && this.#next.kind === 'newline') this.#next = tokenAt(this.text, this.#next.end);
    return this.#next;
  }

  take(): Token {
    const token = this.peek();
    if (token.kind !== 'newline') this.count(token.start);
    this.moveTo(token.end);
    return token;
  }

  moveTo(offset: number): void {
    this.offset = offset;
    this.#next = undefined;
  }

  count(offset: number): void {
    if (++this.#tally.tokens > SYNTAX_LIMITS.tokens) throw tooManyTokens(this.locate(offset, offset));
  }

  /** For a sign or a keyword. */
  sees(text: string): boolean {
    return this.peek().text === text;
  }

  accept(text: string): boolean {
    const isThere = this.sees(text);
    if (isThere) this.take();
    return isThere;
  }

  expect(text: string, expected: string): void {
    if (!this.accept(text)) throw this.unexpected(expected);
  }

  /** Normalised as strings are, since a name is also a key. */
  name(expected: string): string {
    if (this.peek().kind !== 'name') throw this.unexpected(expected);
    return normalized(this.take().text);
  }

  /** Reads what one level holds. After a throw, whoever carries on resets the state. */
  nested<T>(read: () => T): T {
    if (++this.depth > SYNTAX_LIMITS.nesting) throw tooDeep(this.locate(this.offset, this.offset));
    const result = read();
    this.depth--;
    return result;
  }

  /** Reads from after an opening bracket through the closing one. */
  within<T>(opener: Token, seesLines: boolean, read: () => T): T {
    const { opener: outer, seesLines: sawLines } = this;
    this.opener = opener;
    this.seesLines = seesLines;
    const result = this.nested(read);
    this.opener = outer;
    this.seesLines = sawLines;
    return result;
  }

  /** From `start` to the end of what has been read. */
  since(start: number): Range {
    return this.locate(start, this.offset);
  }

  error(message: string, { start, end }: { start: number; end: number }): LanguageError {
    return new LanguageError(message, this.locate(start, end));
  }

  lineOf(offset: number): number {
    const { source, start } = this.locate(offset, offset);
    return lineAt(source, start).number;
  }

  /** The error for the next token, which is not what was `expected`. */
  unexpected(expected: string): LanguageError {
    const token = this.peek();
    const range = this.locate(token.start, token.end);
    const cause = causeOf(token, this.text);
    if (cause) return new LanguageError(cause, range);
    const { opener } = this;
    if (opener && this.#isLeftOpen(opener, token)) return this.error(`This "${opener.text}" is never closed`, opener);
    const line = opener && this.lineOf(opener.start);
    const open =
      opener && line !== this.lineOf(token.start) ? `. The "${opener.text}" of line ${line} is still open` : '';
    return new LanguageError(`Expected ${expected}, but found ${describe(token, mayQuote(range))}${open}`, range);
  }

  #isLeftOpen(opener: Token, found: Token): boolean {
    const closer = opener.text === '(' ? ')' : opener.text === '[' ? ']' : '}';
    return found.kind === 'end' || (CLOSERS.has(found.text) && found.text !== closer);
  }
}
