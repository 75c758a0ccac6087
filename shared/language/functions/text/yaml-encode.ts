import type { Budget } from '../../budget.ts';
import { showNumber } from '../../values/decimal.ts';
import type { Value } from '../../values/value.ts';
import { Output } from './output.ts';

const WIDTH = 80;
const LONGEST_SIMPLE_KEY = 128;
const BREAK = /[\n\r\x85\u2028\u2029]/;
/** To libyaml, that includes a tab, and all of Unicode past its first plane. */
const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const ESCAPED = new RegExp(`["\\\\]|${BREAK.source}|${UNPRINTABLE.source}`, 'gu');
const ESCAPES = new Map([...'\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029'].map((c, i) => [c, '0abtnvfre"\\N_LP'[i]]));

/** The same bytes as OpenTofu's libyaml gives, which no option of the `yaml` package does. */
export function encodeYaml(value: Value, budget: Budget): string {
  const writer = new Writer(budget);
  writer.node(value, undefined);
  return writer.end(value.kind === 'null' || value.kind === 'bool' || value.kind === 'number');
}

class Writer {
  readonly #output: Output;
  #column = 0;
  /** The line has only indentation so far, which `- ` and the like count as. */
  #isIndenting = true;

  constructor(budget: Budget) {
    this.#output = new Output(budget);
  }

  end(isPlain: boolean): string {
    this.#indent(0);
    if (isPlain) this.#output.write('...\n');
    return this.#output.text();
  }

  /** `outer` is the indentation of the collection that holds the value. */
  node(value: Value, outer: number | undefined): void {
    const inner = outer === undefined ? 0 : outer + 2;
    if (value.kind === 'string') this.#string(value.value, inner || 2);
    else if ('items' in value) {
      if (value.items.length === 0) this.#word('[]');
      // A sequence under a key lines up with the key.
      const indent = this.#isIndenting ? inner : inner - 2;
      for (const item of value.items) {
        this.#mark('-', indent);
        this.node(item, indent);
      }
    } else if ('entries' in value) {
      if (value.entries.size === 0) this.#word('{}');
      for (const [key, item] of value.entries) {
        this.#key(key, inner);
        this.node(item, inner);
      }
    } else if (value.kind === 'number') this.#word(showNumber(value.value));
    else this.#word(value.kind === 'bool' ? String(value.value) : 'null');
  }

  #key(key: string, indent: number): void {
    if (BREAK.test(key) || Buffer.byteLength(key) > LONGEST_SIMPLE_KEY) {
      this.#mark('?', indent);
      this.#string(key, indent + 2);
      this.#mark(':', indent);
    } else {
      this.#indent(indent);
      this.#write(`"${escaped(key)}":`);
    }
  }

  #string(text: string, indent: number): void {
    const isBlock = text.includes('\n') && !UNPRINTABLE.test(text) && !/ ([\n\u2028\u2029]|$)/.test(text);
    if (isBlock) this.#block(text, indent);
    else this.#quoted(text, indent);
  }

  #block(text: string, indent: number): void {
    const ends = (back: number): boolean => BREAK.test(text.at(-back) ?? '\n');
    const chomping = ends(1) ? (ends(2) ? '+' : '') : '-';
    this.#word(`|${/^[ \n\u2028\u2029]/.test(text) ? '2' : ''}${chomping}`);
    this.#break('\n');
    for (const [piece] of text.matchAll(/[^\n\u2028\u2029]+|./gs)) {
      if (BREAK.test(piece)) this.#break(piece);
      else {
        this.#indent(indent);
        this.#write(piece);
      }
    }
  }

  /** A line that is past the width ends at the first of the next spaces. */
  #quoted(text: string, indent: number): void {
    this.#word('"');
    const body = escaped(text);
    for (const { 0: piece, index } of body.matchAll(/ +|[^ ]+/g)) {
      if (piece.startsWith(' ') && this.#column > WIDTH && index > 0 && index < body.length - 1) {
        this.#indent(indent);
        if (piece.length > 1) this.#write(`\\${piece.slice(1)}`);
      } else this.#write(piece);
    }
    this.#write('"');
  }

  #mark(indicator: string, indent: number): void {
    this.#indent(indent);
    this.#write(indicator);
    this.#isIndenting = true;
  }

  #word(text: string): void {
    this.#write(this.#column > 0 ? ` ${text}` : text);
  }

  #indent(indent: number): void {
    if (!this.#isIndenting || this.#column > indent) this.#break('\n');
    this.#output.repeat(' ', indent - this.#column);
    this.#column = indent;
  }

  #break(character: string): void {
    this.#output.write(character);
    this.#column = 0;
    this.#isIndenting = true;
  }

  #write(text: string): void {
    this.#output.write(text);
    this.#column += text.length;
    this.#isIndenting = false;
  }
}

/** libyaml escapes every character of a text that starts with a byte-order mark. */
function escaped(text: string): string {
  return text.replace(text.startsWith('\ufeff') ? /./gsu : ESCAPED, (character) => {
    const code = character.codePointAt(0) ?? 0;
    const [letter, digits] = code <= 0xff ? ['x', 2] : code <= 0xffff ? ['u', 4] : ['U', 8];
    return `\\${ESCAPES.get(character) ?? letter + code.toString(16).toUpperCase().padStart(digits, '0')}`;
  });
}
