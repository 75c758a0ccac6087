import { expect, test } from 'vitest';
import { Budget } from '../../shared/language/budget.ts';
import { LanguageError } from '../../shared/language/errors.ts';
import { inputsOf, inputValue, substitute } from '../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../shared/language/evaluate/stored.ts';
import { number, object, string, tuple } from '../../shared/language/values/make.ts';
import { STRING } from '../../shared/language/values/types.ts';
import type { Value } from '../../shared/language/values/value.ts';
import { evaluated, worldOf } from '../support/evaluate.ts';
import { fuzz } from './oracle/fuzz.ts';
import { ACCEPTED, checkLaw } from './oracle/law.ts';

const COUNT = Number(process.env.EVALUATOR_CASES ?? 1000);
const id = (resource: string) => inputValue({ resource, path: ['id'] }, STRING);
const TOO_LARGE = expect.objectContaining({ code: 'too_large' });

/** As a chain of locals, each made from the one before. */
function chain(length: number, text: string, first: Value) {
  const budget = new Budget({ steps: 300_000, bytes: 2 ** 22 });
  return Array.from({ length }).reduce<Value>((x) => evaluated(text, { x }, { budget }), first);
}

test('finishing a residual gives what evaluating at once gives', () => {
  const { waited, breaches } = checkLaw(1, COUNT);
  expect(breaches.filter(({ kind }) => !(kind in ACCEPTED))).toEqual([]);
  expect(waited).toBeGreaterThan(COUNT / 3);
});

test('mangled expressions give a value or a mistake, and no message shows a secret', () => {
  const { values, mistakes, faults } = fuzz(1, COUNT);
  expect(faults).toEqual([]);
  expect(Math.min(values, mistakes)).toBeGreaterThan(COUNT / 10);
});

test.each([
  ['[x, x]', number(1)],
  ['{ a = x, b = x }', number(1)],
  ['false ? [x, x] : null', number(1)],
  ['"${x}${x}"', string('a')],
  ['"${x}${x}"', id('a')],
  ['x * x', number(3)],
  ['[x]', number(1)],
  ['upper(x)', id('a')],
])('%s, again and again, is refused', (text, first) => {
  expect(() => chain(1000, text, first)).toThrow(TOO_LARGE);
});

test('a residual that shares its parts is finished in few steps, and is too long to print', () => {
  const shared = chain(80, 'x + x', inputValue({ resource: 'a', path: ['size'] }));
  const budget = new Budget({ steps: 2000, bytes: 0 });
  expect(substitute(shared, () => number(1), worldOf({ budget }))).toMatchObject({ value: { mantissa: 2n ** 80n } });
  expect(inputsOf(shared)).toHaveLength(1);
  expect(() => printResidual(shared)).toThrow(TOO_LARGE);
});

test.each([
  'upper(x)',
  '[for v in x : v]',
  'try(x.a, 1)',
  'x == "" ? "b" : "a"',
  '[for v in [1] : v if x == 1]',
  '"a${lower(x)}"',
])('the deepest residual of %s can be finished, and so can the deepest that is printed', (text) => {
  const all: Value[] = [inputValue({ resource: 'a', path: ['out'] })];
  expect(() => {
    for (;;) all.push(evaluated(text, { x: all.at(-1) }));
  }).toThrow(TOO_LARGE);
  const given = text.startsWith('[') ? tuple([]) : string('a');
  const expected = chain(all.length - 1, text, given);
  expect(substitute(all.at(-1), () => given, worldOf())).toEqual(expected);
  const printable = all.findLastIndex((value) => {
    try {
      return printResidual(value);
    } catch (error) {
      return expect(error).toEqual(TOO_LARGE);
    }
  });
  expect(printable).toBeGreaterThan(45);
  expect(evaluateStored(printResidual(all[printable]).text, [given], worldOf())).toEqual(chain(printable, text, given));
});

test.each([
  '[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1][0]][0]]',
  '[for a in range(1000) : [for b in range(1000) : try([][0], 1)][0]]',
  '[for a in range(1000) : [for b in range(1000) : big == other][0]]',
  '[for a in range(1000) : [for b in range(1000) : length(true ? big : [])][0]]',
  'try([for a in range(1000) : [for b in range(1000) : "${1 / 3}"][0]], 0)',
])('%s runs out of budget', (text) => {
  const [big, other] = [0, 1].map(() => tuple(Array.from({ length: 5000 }, (_, i) => number(i))));
  const budget = new Budget({ steps: 100_000, bytes: 2 ** 20 });
  expect(() => evaluated(text, { big, other }, { budget })).toThrow(TOO_LARGE);
});

test('templates that use each other cannot overflow the stack', () => {
  const text = string(`\${${'!'.repeat(200)}templatestring(text, { text = text })}`);
  expect(() => evaluated('templatestring(text, { text = text })', { text })).toThrow(LanguageError);
});

test.each(['all[i].id', 'element(all, i).id', 'try(all[i].id, "")', 'length(all)', '(all == null) ? 0 : 1'])(
  '%s takes few steps among 5,000 resources',
  (text) => {
    const all = tuple(Array.from({ length: 5000 }, (_, i) => object([['id', id(`r${i}`)]])));
    const budget = new Budget({ steps: 50, bytes: 0 });
    expect(() => evaluated(text, { all, i: number(4000) }, { budget })).not.toThrow();
  },
);

test('a splat over the same resources is worked out once', () => {
  const all = tuple(Array.from({ length: 1000 }, (_, i) => object([['id', id(`r${i}`)]])));
  const budget = new Budget({ steps: 50_000, bytes: 0 });
  expect(inputsOf(evaluated('[for i in range(1000) : element(all[*].id, i)]', { all }, { budget }))).toHaveLength(1000);
});
