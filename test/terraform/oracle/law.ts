// Evaluating with some literals unknown, and then finishing the residual, gives what evaluating at once gives.
import type { Input } from '../../../shared/base/index.ts';
import { LanguageError } from '../../../shared/language/errors.ts';
import { inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import { isWhollyKnown, showType, typeOf } from '../../../shared/language/values/inspect.ts';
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
  /**
   * Only the type of what is null or empty differs, or a mark, or an error is missed. That is so where values whose
   * types are not known yet would have been unified, and only a part of the result is used.
   */
  isSlight: boolean;
}

const ERROR = 'error';

function outcome(work: () => Value): string {
  try {
    const value = work();
    return [showValue(value), showValue(unmarkedDeep(value)), showType(typeOf(value))]
      .join(' | ')
      .replace(/\n\s*/g, ' ');
  } catch (error) {
    if (error instanceof LanguageError) return error.code === 'invalid' ? ERROR : error.code;
    throw error;
  }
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
    const results = partial
      ? Object.entries(finished)
          .slice(1)
          .map(([way, work]) => [way, outcome(work)])
      : [['at once', first]];
    if (partial && !isWhollyKnown(partial)) waited++;
    const mayDiffer = (got: string) => got === 'unsupported' || (expected === ERROR && !isGuarded && !type);
    const [way, got] = results.findLast(([, it]) => it !== expected && !mayDiffer(it)) ?? [];
    if (!way) continue;
    const where = Object.keys(known)
      .filter((it) => it !== 'u0' && new RegExp(`\\b${it}\\b`).test(text))
      .map((it) => `${it}: ${showType(typeOf(pending[it]))} = ${printResidual(known[it]).text}`);
    const plain = (shown: string) =>
      shown
        .split(' | ')
        .at(-2)
        ?.replace(/to\w+\(null\)|null| \/\*.*?\*\//g, '');
    const isSlight = expected === ERROR || expected.startsWith('"failed"') || plain(expected) === plain(got);
    breaches.push({
      isSlight,
      text: type ? `${text} as ${type}` : text,
      where: where.join('; '),
      way,
      expected,
      got,
      stored,
    });
  }
  return { waited, breaches };
}
