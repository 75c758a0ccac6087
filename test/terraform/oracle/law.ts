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

export interface Breach {
  text: string;
  where: string;
  way: string;
  expected: string;
  got: string;
  stored?: string;
  kind: keyof typeof ACCEPTED | 'wrong';
}

/** The ways in which the two may differ. OpenTofu's plan has both, and loses them when it evaluates again to apply. */
export const ACCEPTED = {
  openType: `Something empty or null lacks the type that it would take from a value whose own type is not known yet, as
    in setproduct([], [x]) or tolist([{ a = x }, { a = y }])[0].a. OpenTofu's plan has "dynamic" there.`,
  extraMark: `A condition's result is sensitive because of the other result, which is skipped and turns out to fail.
    OpenTofu's plan marks it too, as it cannot know that either.`,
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

function kindOf(expected: Value | string, got: Value | string, hasUntypedInput: boolean): Breach['kind'] {
  if (typeof expected === 'string' || typeof got === 'string') return 'wrong';
  if (content(expected) !== content(got) || !keepsMarks(expected, got)) return 'wrong';
  if (keepsMarks(got, expected)) return hasUntypedInput ? 'openType' : 'wrong';
  return bare(expected) === bare(got) ? 'extraMark' : 'wrong';
}

/** `waited` counts the cases that left a residual. */
export function checkLaw(seed: number, count: number): { waited: number; breaches: Breach[] } {
  const random = seeded(seed);
  let known: Record<string, Value> = {};
  let pending: Record<string, Value> = {};
  const valueFor = (input: Input) => known[(input as { resource: string }).resource];

  function disguise(text: string): string {
    if (random() > 0.25 || /\b(u\d+|[kv]\d*)\b/.test(text) || outcome(() => evaluated(text)) === ERROR) return text;
    const [name, value] = [`u${Object.keys(known).length}`, evaluated(text)];
    if (holdsSensitive(value)) return text;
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
    // A part that is dropped, as in `length([f(x)])`, cannot fail later. Inside `try` even that counts.
    const isGuarded = !type && random() < 0.5;
    const text = isGuarded ? `try([${written}], "failed")` : written;
    const run = (variables: Record<string, Value>) =>
      type ? constrained(evaluated(text, variables), type) : evaluated(text, variables);

    const expected = outcome(() => run(known));
    let partial: Value;
    let stored: string;
    const finished = {
      'at once': () => (partial = run(pending)),
      substituted: () => substitute(partial, valueFor, worldOf()),
      'in two rounds': () => {
        const some = (input: Input) => (/[13579]"/.test(JSON.stringify(input)) ? valueFor(input) : undefined);
        return substitute(substitute(partial, some, worldOf()), valueFor, worldOf());
      },
      stored: () => {
        const printed = printResidual(partial);
        stored = printed.text;
        return evaluateStored(stored, printed.inputs.map(valueFor), worldOf());
      },
    };
    const first = outcome(finished['at once']);
    const results: [string, Value | string][] = partial
      ? Object.entries(finished)
          .slice(1)
          .map(([way, work]) => [way, outcome(work)])
      : [['at once', first]];
    if (partial && !isWhollyKnown(partial)) waited++;
    const mayDiffer = (got: Value | string) => got === 'unsupported' || (expected === ERROR && !isGuarded && !type);
    const used = Object.keys(known).filter((it) => it !== 'u0' && new RegExp(`\\b${it}\\b`).test(text));
    const hasUntypedInput = used.some((it) => holdsAny(typeOf(pending[it])));
    const found = results
      .filter(([, got]) => shown(got) !== shown(expected) && !mayDiffer(got))
      .map(([way, got]) => ({ way, got: shown(got), kind: kindOf(expected, got, hasUntypedInput) }));
    if (found.length === 0) continue;
    const where = used.map((it) => `${it}: ${showType(typeOf(pending[it]))} = ${printResidual(known[it]).text}`);
    breaches.push({
      ...(found.find(({ kind }) => kind === 'wrong') ?? found[0]),
      text: type ? `${text} as ${type}` : text,
      where: where.join('; '),
      expected: shown(expected),
      stored,
    });
  }
  return { waited, breaches };
}
