// Evaluating with some literals unknown, and then finishing the residual, gives what evaluating at once gives.
import type { Input } from '../../../shared/base/index.ts';
import { LanguageError } from '../../../shared/language/errors.ts';
import { inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import {
  entriesOf,
  holdsAny,
  isWhollyKnown,
  itemsOf,
  sameType,
  showType,
  typeOf,
} from '../../../shared/language/values/inspect.ts';
import { bool } from '../../../shared/language/values/make.ts';
import { holdsSensitive, unmarkedDeep } from '../../../shared/language/values/marks.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import { BOOL } from '../../../shared/language/values/types.ts';
import type { Value } from '../../../shared/language/values/value.ts';
import { constrained, evaluated, worldOf } from '../../support/evaluate.ts';
import { seeded } from '../../support/memory.ts';
import { collectionCalls } from './collection-calls.ts';
import { constraints } from './constraints.ts';
import { expressions } from './expressions.ts';
import { textCalls } from './text-calls.ts';

type Variables = Record<string, Value>;
type Checked = { waited: boolean; breach?: Breach };

export interface Breach {
  text: string;
  where: string;
  way: string;
  expected: string;
  got: string;
  stored?: string;
  kind: keyof typeof ACCEPTED | 'wrong';
}

/** The ways in which the two may differ. docs/terraform-differences.md tells users of each. */
export const ACCEPTED = {
  openType: `Something empty or null lacks the type that it would take from a value whose own type is not known yet, as
    in setproduct([], [x]) or tolist([{ a = null }, { a = x }])[0].a. Every other part is the same.`,
  extraMark: `The value and type are the same, and more of it is sensitive: a part that bore a mark has turned out to
    fail where its mistake does not count.`,
  droppedMistake: `A part that the result does not need would have failed, as in length([f(x)]). With try around the
    whole, the two agree.`,
  refused: 'A template that waited reads a file, which Pawl refuses as unsupported.',
};

const ERROR = 'error';

function outcome(work: () => Value): Value | string {
  try {
    return work();
  } catch (error) {
    if (error instanceof LanguageError) return error.code === 'invalid' ? ERROR : error.code;
    throw error;
  }
}

const bare = (value: Value) => `${showValue(unmarkedDeep(value))} | ${showType(typeOf(value))}`;
const shown = (it: Value | string) =>
  typeof it === 'string' ? it : `${showValue(it)} | ${bare(it)}`.replace(/\n\s*/g, ' ');

/** Without the types of what is null or empty. */
function content(value: Value): string {
  if (value.kind === 'null') return 'null';
  if (!('items' in value || 'entries' in value)) return showValue(unmarkedDeep(value));
  const parts = entriesOf(value).map((entry) => entry.map(content).join('='));
  return `${parts.length > 0 ? value.kind : 'items' in value}(${parts})`;
}

function keepsMarks(expected: Value, got: Value): boolean {
  if (got.sensitive || expected.sensitive) return got.sensitive === true;
  return itemsOf(expected).every((item, index) => keepsMarks(item, itemsOf(got)[index]));
}

/** Of values with the same content, whether each type that differs is open. That of `[]` and `{}` counts as open. */
function isOpen(expected: Value, got: Value): boolean {
  const [type, items] = [typeOf(got), itemsOf(got)];
  if (items.length > 0) return items.every((item, index) => isOpen(itemsOf(expected)[index], item));
  return sameType(typeOf(expected), type) || holdsAny(type) || got.kind === 'tuple' || got.kind === 'object';
}

function kindOf(expected: Value | string, got: Value | string): Breach['kind'] {
  if (got === 'unsupported') return 'refused';
  if (typeof expected === 'string' || typeof got === 'string') return 'wrong';
  if (content(expected) !== content(got) || !keepsMarks(expected, got)) return 'wrong';
  if (keepsMarks(got, expected)) return isOpen(expected, got) ? 'openType' : 'wrong';
  return bare(expected) === bare(got) ? 'extraMark' : 'wrong';
}

/** What evaluating gives with the `pending` values, and then each way of finishing that with the `known` ones. */
function finishes(run: (variables: Variables) => Value, pending: Variables, known: Variables) {
  const partial = outcome(() => run(pending));
  if (typeof partial === 'string') return { results: { 'at once': partial }, waited: false };
  const valueFor = (input: Input) => known[(input as { resource: string }).resource];
  const some = (input: Input) => (/[13579]"/.test(JSON.stringify(input)) ? valueFor(input) : undefined);
  let stored: string;
  const results = {
    substituted: outcome(() => substitute(partial, valueFor, worldOf())),
    'in two rounds': outcome(() => substitute(substitute(partial, some, worldOf()), valueFor, worldOf())),
    stored: outcome(() => {
      const printed = printResidual(partial);
      stored = printed.text;
      return evaluateStored(stored, printed.inputs.map(valueFor), worldOf());
    }),
  };
  return { results, stored, waited: !isWhollyKnown(partial) };
}

const guarded = (text: string) => `try([${text}], "failed")`;

/** With `type`, the expression is given to a variable of that type. */
export function checkCase(text: string, pending: Variables, known: Variables, type?: string): Checked {
  const run = (variables: Variables) =>
    type ? constrained(evaluated(text, variables), type) : evaluated(text, variables);
  const expected = outcome(() => run(known));
  const { results, stored, waited } = finishes(run, pending, known);
  const found = Object.entries<Value | string>(results)
    .filter(([, got]) => shown(got) !== shown(expected))
    .map(([way, got]) => {
      const isDropped =
        expected === ERROR && typeof got !== 'string' && !type && !checkCase(guarded(text), pending, known).breach;
      return { way, got: shown(got), kind: isDropped ? ('droppedMistake' as const) : kindOf(expected, got) };
    });
  if (found.length === 0) return { waited };
  const where = Object.keys(known)
    .filter((it) => it !== 'u0' && new RegExp(`\\b${it}\\b`).test(text))
    .map((it) => `${it}: ${showType(typeOf(pending[it]))} = ${printResidual(known[it]).text}`);
  const worst = found.find(({ kind }) => kind === 'wrong') ?? found[0];
  const written = type ? `${text} as ${type}` : text;
  return { waited, breach: { ...worst, text: written, where: where.join('; '), expected: shown(expected), stored } };
}

/** `waited` counts the cases that left a residual. */
export function checkLaw(seed: number, count: number): { waited: number; breaches: Breach[] } {
  const random = seeded(seed);
  let known: Variables = {};
  let pending: Variables = {};

  function disguise(text: string): string {
    if (random() > 0.25 || /\b(u\d+|[kv]\d*)\b/.test(text) || outcome(() => evaluated(text)) === ERROR) return text;
    const [name, value] = [`u${Object.keys(known).length}`, evaluated(text)];
    // An input comes as JSON, so its numbers have full precision.
    if (holdsSensitive(value) || text.includes('pow(')) return text;
    known[name] = value;
    pending[name] = inputValue({ resource: name, path: ['out'] }, random() < 0.6 ? typeOf(value) : undefined);
    return name;
  }
  const expression = expressions(random, { disguise, unknownTrue: 'u0' });
  const constraint = constraints(random, disguise);
  const calls = [
    ...Object.entries(collectionCalls(random, (text) => (random() < 0.03 ? `sensitive(${text})` : disguise(text)))),
    ...Object.entries(textCalls(random))
      .filter(([name]) => !/file|path|rsa/.test(name))
      .map(([name, args]) => [name, () => args().map((it) => (it.endsWith('...') ? it : disguise(it)))] as const),
  ];

  const breaches: Breach[] = [];
  let waited = 0;
  for (let i = 0; i < count; i++) {
    known = { u0: bool(true) };
    pending = { u0: inputValue({ resource: 'u0', path: ['out'] }, BOOL) };
    const [name, args] = calls[(i >> 2) % calls.length];
    const { value: written, type } =
      i % 8 === 0
        ? constraint()
        : { value: i % 4 === 1 ? `${name}(${args().join(', ')})` : expression(), type: undefined };
    const checked = checkCase(!type && random() < 0.5 ? guarded(written) : written, pending, known, type);
    if (checked.waited) waited++;
    if (checked.breach) breaches.push(checked.breach);
  }
  return { waited, breaches };
}
