import { type Code, LIMITS } from '../../base/index.ts';
import { type Message, quote, type Within } from './problems.ts';

/** What stands in `${...}`: a first word and the steps after it. */
export interface Reference {
  root: string;
  steps: Step[];
}

/** `.name`, or in brackets: a key, a number, `*`, or a reference that gives one. */
export type Step = { field: string } | { key: string | number | Reference; isBare?: boolean } | { every: true };

/** One `${...}`, which starts at `start` in `text`. */
export interface Interpolation {
  text: string;
  start: number;
  /** Missing unless it has the form of a plain reference. `end` is past its `}`. */
  plain?: { reference: Reference; end: number };
}

export type Template = (string | Interpolation)[];

/** Something that cannot be expanded. Whoever knows the field reports it. */
export class Mistake {
  readonly message: Message;
  readonly within: Within | undefined;
  readonly code: Code;

  constructor(message: Message, within?: Within, code: Code = 'invalid') {
    this.message = message;
    this.within = within;
    this.code = code;
  }
}

export const ESCAPE_HINT = 'For a literal "${", write "$${"';

const WORD = /\s*([\w-]+)/y;
const FIELD = /\.([\w-]+)/y;
const OPEN = /\[\s*/y;
const CLOSE = /\s*\]/y;
const EVERY = /\*/y;
const QUOTED = /"([^"]*)"|'([^']*)'/y;
const COMPUTED = /(?=index\s*\]|each\.|var\.)/y;
const BARE = /[\w.-]+/y;
const END = /\s*\}/y;
const SPACE = /\s*/y;

class Scanner {
  readonly text: string;
  position = 0;

  constructor(text: string) {
    this.text = text;
  }

  take(pattern: RegExp): RegExpExecArray | null {
    pattern.lastIndex = this.position;
    const match = pattern.exec(this.text);
    if (match) this.position = pattern.lastIndex;
    return match;
  }

  reference(depth = 0): Reference | undefined {
    const root = this.take(WORD)?.[1];
    if (root === undefined || depth > LIMITS.nesting) return undefined;
    const steps: Step[] = [];
    while (steps.length <= LIMITS.nesting) {
      const field = this.take(FIELD)?.[1];
      if (field === undefined && !this.take(OPEN)) return { root, steps };
      const step = field === undefined ? this.bracketed(depth) : { field };
      if (!step || (field === undefined && !this.take(CLOSE))) break;
      steps.push(step);
    }
    return undefined;
  }

  bracketed(depth: number): Step | undefined {
    if (this.take(EVERY)) return { every: true };
    const quoted = this.take(QUOTED);
    if (quoted) return { key: quoted[1] ?? quoted[2] ?? '' };
    const key = this.take(COMPUTED) ? this.reference(depth + 1) : this.take(BARE)?.[0];
    return typeof key === 'string' ? { key: asIndex(key), isBare: true } : key && { key };
  }
}

export function asIndex(key: string): string | number {
  return /^(0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key;
}

/** Splits text into its pieces. `parse` gives the end of one that is no plain reference. Throws a `Mistake`. */
export function parseTemplate(text: string, parse: (interpolation: Interpolation) => number): Template {
  const scanner = new Scanner(text);
  const template: Template = [];
  let literal = '';
  for (let start = text.indexOf('${'); start >= 0; start = text.indexOf('${', scanner.position)) {
    const escaped = start > scanner.position && text[start - 1] === '$';
    literal += escaped ? `${text.slice(scanner.position, start)}{` : text.slice(scanner.position, start);
    scanner.position = start + 2;
    if (escaped) continue;
    const reference = scanner.reference();
    const plain = reference && scanner.take(END) ? { reference, end: scanner.position } : undefined;
    const interpolation = { text, start, plain };
    if (!text.includes('}', start)) throw new Mistake(`${quote(text.slice(start))} has no closing "}". ${ESCAPE_HINT}`);
    if (!plain) scanner.position = parse(interpolation);
    if (text[start + 2] === '~') literal = literal.trimEnd();
    if (text[scanner.position - 2] === '~') scanner.take(SPACE);
    template.push(...(literal ? [literal] : []), interpolation);
    literal = '';
  }
  literal += text.slice(scanner.position);
  return literal ? [...template, literal] : template;
}

/** A reference with no `${}` around it, as in `depends_on`. */
export function parseAddress(text: string): Reference | undefined {
  const scanner = new Scanner(text.trim());
  const reference = scanner.reference();
  return scanner.position === scanner.text.length ? reference : undefined;
}
