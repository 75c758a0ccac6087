import { LanguageError } from '../errors.ts';
import type { Attribute, Block, Body } from './ast.ts';
import { readExpression } from './expression.ts';
import { SYNTAX_LIMITS } from './limits.ts';
import { lineAt } from './lines.ts';
import { normalized } from './normalize.ts';
import { mayQuote } from './privacy.ts';
import { indentAt, skipItem } from './recovery.ts';
import type { Scanner } from './scanner.ts';
import type { Range } from './source.ts';
import { readText } from './template-text.ts';
import type { Token } from './tokens.ts';
import { checkDepth } from './tree.ts';

interface Items {
  attributes: Map<string, Attribute>;
  blocks: Block[];
}

export function bodyOf(attributes: Attribute[], blocks: Block[], range: Range): Body {
  return { content: () => ({ attributes: [...attributes], blocks: [...blocks] }), range };
}

/** Reads a file of the native syntax. After a mistake it carries on at the next attribute or block. */
export class BodyReader {
  readonly errors: LanguageError[] = [];
  readonly #scanner: Scanner;
  /** Once text was skipped, a brace too many or too few may be no mistake of its own. */
  #hasSkipped = false;
  /** The braces of each block that was closed, from which indents tell the one that was left open. */
  readonly #closed: { opener: Token; closer: Token }[] = [];

  constructor(scanner: Scanner) {
    this.#scanner = scanner;
    scanner.seesLines = true;
  }

  /** Reads through the `}` that matches `opener`, or with none, the whole file. */
  read(opener?: Token): Body {
    const scanner = this.#scanner;
    const { depth } = scanner;
    const items: Items = { attributes: new Map(), blocks: [] };
    for (;;) {
      const token = scanner.peek();
      if (token.kind === 'end') {
        if (opener && !this.#hasSkipped) this.#reportUnclosed(opener);
        break;
      }
      if (token.text === '}' && opener) {
        scanner.moveTo(token.end);
        this.#closed.push({ opener, closer: token });
        break;
      }
      try {
        if (token.kind === 'newline' || (token.text === '}' && this.#hasSkipped)) scanner.take();
        else this.#readItem(items);
      } catch (error) {
        if (!(error instanceof LanguageError)) throw error;
        Object.assign(scanner, { depth, seesLines: true, opener: undefined });
        this.#hasSkipped = true;
        if (this.#report(error)) scanner.moveTo(skipItem(scanner.text, token.start, scanner.offset));
      }
    }
    return bodyOf([...items.attributes.values()], items.blocks, scanner.since(opener?.start ?? 0));
  }

  /** Tells whether reading goes on. */
  #report(error: LanguageError): boolean {
    const isOneTooMany = this.errors.length === SYNTAX_LIMITS.mistakes;
    const message = `There are more than ${SYNTAX_LIMITS.mistakes} mistakes, so the file was not read beyond this one`;
    this.errors.push(isOneTooMany ? new LanguageError(message, error.range) : error);
    if (!isOneTooMany && error.code !== 'too_large') return true;
    this.#hasSkipped = true;
    this.#scanner.moveTo(this.#scanner.text.length);
    return false;
  }

  #reportUnclosed(opener: Token): void {
    const { text } = this.#scanner;
    const unclosed = this.#closed.find(
      ({ opener: inner, closer }) =>
        inner.start > opener.start && indentAt(text, closer.start) < indentAt(text, inner.start),
    );
    this.#report(this.#scanner.error('This "{" is never closed', unclosed?.opener ?? opener));
    this.#hasSkipped = true;
  }

  #readItem(items: Items): void {
    const scanner = this.#scanner;
    const first = scanner.peek();
    if (first.text === '}') throw scanner.error('This "}" closes nothing', first);
    if (first.text === '"') throw scanner.error('The name of an argument or a block takes no quotes', first);
    const name = scanner.name('an argument or a block');
    if (!scanner.sees('=')) {
      items.blocks.push(this.#readBlock(name, first.start));
      this.#endLine('a new line after the block');
      return;
    }
    const attribute = this.#readAttribute(name, first.start);
    if (scanner.sees(','))
      throw scanner.error('Arguments take no commas. Put each on a line of its own', scanner.peek());
    this.#endLine('a new line after the argument');
    const earlier = items.attributes.get(name);
    if (earlier) this.#report(setTwice(attribute, earlier));
    else items.attributes.set(name, attribute);
  }

  #endLine(expected: string): void {
    if (this.#scanner.peek().kind !== 'end') this.#scanner.expect('\n', expected);
  }

  #readAttribute(name: string, start: number): Attribute {
    const scanner = this.#scanner;
    const range = scanner.since(start);
    scanner.expect('=', '"=", as a block on one line can hold only one argument');
    scanner.takesDottedKeys = name === 'providers';
    return { name, value: checkDepth(readExpression(scanner)), range };
  }

  #readBlock(type: string, start: number): Block {
    const scanner = this.#scanner;
    const labels: string[] = [];
    while (!scanner.sees('{')) {
      const expected =
        labels.length > 0 ? '"{" on the line that starts the block' : '"=" for an argument, or "{" for a block';
      labels.push(scanner.sees('"') ? this.#readLabel() : scanner.name(expected));
    }
    const range = scanner.since(start);
    const opener = scanner.take();
    const { kind, text } = scanner.peek();
    const isOneLine = kind !== 'newline' && kind !== 'end' && text !== '}';
    return {
      type,
      labels,
      body: scanner.nested(() => (isOneLine ? this.#readOneLine(opener) : this.read(opener))),
      range,
    };
  }

  #readOneLine(opener: Token): Body {
    const scanner = this.#scanner;
    const { start } = scanner.peek();
    const attribute = this.#readAttribute(scanner.name('an argument or a new line'), start);
    scanner.expect('}', '"}", as a block with an argument on its first line holds only that one and ends there');
    return bodyOf([attribute], [], scanner.since(opener.start));
  }

  #readLabel(): string {
    const scanner = this.#scanner;
    const opener = scanner.take();
    const { value, end } = readText(scanner, true);
    const next = scanner.text[end];
    if (next === '$' || next === '%')
      throw scanner.error('A label cannot hold "${" or "%{"', { start: end, end: end + 2 });
    if (next !== '"') throw scanner.error('This string is not closed on its line', opener);
    scanner.moveTo(end + 1);
    return normalized(value);
  }
}

export function setTwice(again: { name: string; range: Range }, earlier: { range: Range }): LanguageError {
  const name = mayQuote(again.range) && /^[\p{L}\p{N}_.-]{1,80}$/u.test(again.name) ? `"${again.name}"` : 'This';
  const line = lineAt(earlier.range.source, earlier.range.start).number;
  return new LanguageError(`${name} is already set on line ${line}`, again.range);
}
