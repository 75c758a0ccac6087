import { type Matcher, MatcherInput, RE2JS, RE2JSSyntaxException } from 're2js';
import { cachePer, getOrAdd } from '../../../base/index.ts';
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { list, nullOf, object, string, tuple, unknown } from '../../values/make.ts';
import { ANY, listOf, objectOf, STRING, type Type, tupleOf } from '../../values/types.ts';
import type { Value } from '../../values/value.ts';
import type { Builtin } from '../builtin.ts';
import { textOf } from './define.ts';

const LARGEST_PATTERN = 100_000;
const PATTERN_TOKEN = /\\[xpP]\{\w*\}|\\.|\{(\d+)(?:,(\d*))?\}|./gs;
const REFERENCE = /\$(?:\$|\{([\p{L}\p{Nd}_]+)\}|([\p{L}\p{Nd}_]+))/gu;

const patternsOf = cachePer((_: Budget) => new Map<string, RE2JS>());

export const REGEX_FUNCTIONS: Record<string, Builtin> = {
  regex: matching(
    (type) => type,
    (_, [first]) => {
      if (!first) throw new LanguageError('The pattern matches no part of the string');
      return first;
    },
  ),
  regexall: matching(listOf, (type, matches) => list(type, [...matches])),
};

/** The pattern alone gives the result's type, so the string may be unknown. */
function matching(typeFor: (match: Type) => Type, take: (match: Type, matches: Iterable<Value>) => Value): Builtin {
  return {
    parameters: [
      { name: 'pattern', type: STRING },
      { name: 'string', type: STRING, takesUnknown: 'whole' },
    ],
    returns: typeFor(ANY),
    call([source, text], { budget }) {
      const pattern = compiled(textOf(source), 0, budget);
      const { type, read } = resultOf(pattern);
      if (text?.kind !== 'string') return unknown(typeFor(type));
      function* results(subject: string): Generator<Value> {
        for (const match of matchesIn(subject, pattern, budget)) yield read(match);
      }
      return take(type, results(text.value));
    },
  };
}

/** In `replacement`, `$1`, `$name` and `${name}` stand for groups, and `$$` for a dollar sign. */
export function replaceMatches(text: string, source: string, replacement: string, budget: Budget): string {
  const pattern = compiled(source, 1, budget);
  const named = new Map(Object.entries(pattern.namedGroups()));
  let [result, done] = ['', 0];
  for (const match of matchesIn(text, pattern, budget)) {
    budget.allocate(replacement.length);
    result += text.slice(done, match.start());
    result += replacement.replace(REFERENCE, (_, braced?: string, bare?: string) => {
      const name = braced ?? bare;
      if (name === undefined) return '$';
      const index = /^(0|[1-9]\d{0,8})$/.test(name) ? Number(name) : named.get(name);
      const group = index === undefined || index > pattern.groupCount() ? '' : (match.group(index) ?? '');
      budget.step();
      budget.allocate(group.length);
      return group;
    });
    done = match.end();
  }
  return result + text.slice(done);
}

function compiled(source: string, index: number, budget: Budget): RE2JS {
  budget.allocate(source.length);
  return getOrAdd(patternsOf(budget), source, () => compile(source, index, budget));
}

function compile(source: string, index: number, budget: Budget): RE2JS {
  const size = source.length > LARGEST_PATTERN ? source.length : sizeOf(source);
  if (size > LARGEST_PATTERN) {
    const message = `With its repeats written out, the pattern has more than ${LARGEST_PATTERN} characters`;
    throw new LanguageError(message, undefined, 'too_large');
  }
  budget.step(100 + size * 10);
  try {
    return RE2JS.compile(source);
  } catch (error) {
    if (!(error instanceof RE2JSSyntaxException)) throw error;
    throw new ArgumentError(index, `This is not a regular expression of RE2: ${error.getDescription()}`);
  }
}

/** About the size of a pattern's program, which must be known before that is built. */
function sizeOf(source: string): number {
  const outer: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of source.matchAll(PATTERN_TOKEN)) {
    const repeats = Number(most || least);
    if (token === '(') outer.push(size);
    else if (token === ')') last = size - (outer.pop() ?? 0);
    // RE2 refuses any more than these itself.
    else if (repeats > 0 && repeats <= 1000) size += last * (repeats - 1);
    else [size, last] = [size + 1, 1];
  }
  return Math.max(size, source.length);
}

/** An empty match right after another match does not count. Each match is valid until the next is asked for. */
function* matchesIn(text: string, pattern: RE2JS, budget: Budget): Generator<Matcher> {
  const matcher = pattern.matcher(MatcherInput.utf16(new MeteredText(text, pattern.programSize(), budget)));
  for (let from = 0, lastEnd = -1; from <= text.length && matcher.find(from); ) {
    budget.step(4 * (1 + pattern.groupCount()));
    const [start, end] = [matcher.start(), matcher.end()];
    if (end !== lastEnd) yield matcher;
    lastEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}

/** One search is linear, but each of many may read to the end of the text. So what the engine reads is paid for. */
class MeteredText extends String {
  readonly #text: string;
  readonly #price: number;
  readonly #budget: Budget;

  constructor(text: string, programSize: number, budget: Budget) {
    super(text);
    this.#text = text;
    this.#price = 1 / 4 + programSize / 20;
    this.#budget = budget;
  }

  override charCodeAt(index: number): number {
    this.#budget.step(this.#price);
    return this.#text.charCodeAt(index);
  }

  override indexOf(part: string, from = 0): number {
    const index = this.#text.indexOf(part, from);
    this.#budget.step(((index < 0 ? this.#text.length : index) - from) / 4096);
    return index;
  }
}

/** The whole match, a tuple of the groups, or an object of the named groups. */
function resultOf(pattern: RE2JS): { type: Type; read(match: Matcher): Value } {
  const names = Object.keys(pattern.namedGroups());
  const indexes = Array.from({ length: pattern.groupCount() }, (_, index) => index + 1);
  const group = (match: Matcher, key: number | string): Value => {
    const text = match.group(key);
    return text === null ? nullOf(STRING) : string(text);
  };
  if (indexes.length === 0) return { type: STRING, read: (match) => group(match, 0) };
  if (names.length === 0) {
    return { type: tupleOf(indexes.map(() => STRING)), read: (match) => tuple(indexes.map((at) => group(match, at))) };
  }
  if (names.length < indexes.length) throw new ArgumentError(0, 'Either all groups must have names, or none');
  return {
    type: objectOf(names.map((name) => [name, STRING])),
    read: (match) => object(names.map((name) => [name, group(match, name)])),
  };
}
