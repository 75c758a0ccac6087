import { expect, test } from 'vitest';
import { lower } from '../../../shared/config/compiled/lower.ts';
import { Budget } from '../../../shared/language/budget.ts';
import { isMistake } from '../../../shared/language/errors.ts';
import { inputsOf, inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { evaluateStored, printResidual } from '../../../shared/language/evaluate/stored.ts';
import { toJson } from '../../../shared/language/values/json.ts';
import { number, object, string, tuple } from '../../../shared/language/values/make.ts';
import { holdsSensitive } from '../../../shared/language/values/marks.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import { BOOL, STRING, type Type } from '../../../shared/language/values/types.ts';
import type { Value } from '../../../shared/language/values/value.ts';
import { evaluated, worldOf } from '../../support/evaluate.ts';

const input = (resource: string, type?: Type) => inputValue({ resource, path: [] }, type);
const server = (i: number) =>
  object(['id', 'ip', 'zone'].map((name) => [name, input(`${name}${i}`, STRING)] as [string, Value]));

/** The types of `a` and `b` are not known. */
const PENDING = {
  a: input('a'),
  b: input('b'),
  yes: input('yes', BOOL),
  id: input('id', STRING),
  ip: input('ip', STRING),
  servers: tuple([server(0), server(1)]),
  secrets: evaluated('sensitive({ hunter2 = 1 })'),
};

function outcome(work: () => Value): string {
  try {
    return showValue(work()).replace(/\s/g, '').replace(/,]/g, ']');
  } catch (error) {
    if (isMistake(error)) return 'error';
    throw error;
  }
}

test.each([
  ['tolist([a, b])[0]', '1', '"x"', '"1"'],
  ['[for x in tomap({ p = { n = a }, q = { n = b } }) : x.n]', 'true', '"x"', '["true","x"]'],
  ['tolist([tolist([a]), tolist([b])])[0][0]', '1', '"x"', '"1"'],
  ['concat(tolist([a]), tolist([b]))[0]', '1', '"x"', '"1"'],
  ['merge(tomap({ p = a }), tomap({ q = b })).p', '1', '"x"', '1'],
  ['tomap(merge(tomap({ p = a }), tomap(b)))', '1', '{}', 'tomap({"p"=1})'],
  ['lookup(tomap({ p = a }), "q", 1)', '"x"', '0', '"1"'],
  ['tolist([toset([[1, a]]), []])[b]', 'true', '0', 'toset([[1,true]])'],
  ['tomap({ p = a, q = b }).p', 'null', '{ r = 1 }', 'null/*object*/'],
  ['concat(tolist(["x"]), tolist([a]))', '[]', '0', '["x",[]]'],
  // A result that fails, and is not chosen.
  ['yes ? 1 : ["x", [][0]][a]', '0', '0', '"1"'],
  ['yes ? 1 : ([] ? a : b)', '"x"', '"y"', '"1"'],
  ['yes ? [1] : tonumber(a)', '"x"', '0', '[1]'],
  ['yes ? 1 : tolist([a.b])', '0', '0', '1'],
  // A part that is dropped still counts for `try`.
  ['try((yes ? { p = true, q = [][0] }.p : null) || yes, "failed")', '0', '0', '"failed"'],
  ['try([for x in [tonumber(a)] : x if b], "failed")', '"x"', 'false', '"failed"'],
  ['try([for x in [] : x if {}[a] ? true : x], "failed")', '"x"', '0', '"failed"'],
  ['try([for x in [] : x if a], "failed")', 'null', '0', '"failed"'],
  ['try(length(tolist([a, b])), "failed")', '1', '[]', '"failed"'],
  ['try(coalesce("x", a), "failed")', '[]', '0', '"failed"'],
  ['try(coalescelist([1], a), "failed")', '"x"', '0', '"failed"'],
  ['try(templatestring("x", a), "failed")', '{ "p q" = 1 }', '0', '"failed"'],
  // A mark that comes late.
  ['merge({ p = secrets }, a).p == null', '{}', '0', '(sensitivevalue)'],
])('%s with %s and %s gives %s, at once or later', (text, a, b, expected) => {
  const known = { ...PENDING, a: evaluated(a), b: evaluated(b), yes: evaluated('true') };
  const valueFor = ({ resource }) => known[resource];
  const waiting = evaluated(text, PENDING);
  const stored = printResidual(waiting);
  expect([
    outcome(() => evaluated(text, known)),
    outcome(() => substitute(waiting, valueFor, worldOf())),
    outcome(() => evaluateStored(stored.text, stored.inputs.map(valueFor), worldOf())),
  ]).toEqual([expected, expected, expected]);
});

test('a list whose items have no type yet is stored with each once', () => {
  expect(printResidual(evaluated('tolist([a, b])', PENDING)).text).toBe('convert([input[0], input[1]], list(any))');
});

test.each([
  'true ? [] : [secrets]',
  '[true ? [] : [secrets], id][a]',
  'yes ? (true ? [] : [secrets]) : a',
  'concat(slice(tolist([secrets]), 0, 0), a)',
  '[true ? null : { p = secrets }, id][a]',
  'tolist([a, b, secrets])[0]',
  'try([[for k, x in secrets : tonumber("${k}${id}")], 1][1], 0)',
])('the keys of a sensitive object are not stored in clear by %s', (text) => {
  const value = evaluated(text, PENDING);
  const stored = printResidual(value);
  expect(stored).toMatchObject({ text: expect.stringContaining('hunter2'), holdsSensitive: true });
  expect(JSON.stringify(lower(value, () => 'sealed'))).not.toContain('hunter2');
});

test('the keys in a stored type stay sensitive when it is finished', () => {
  const { text } = printResidual(evaluated('yes ? (true ? [] : [secrets]) : a', PENDING));
  const waiting = evaluateStored(text, [PENDING.yes, PENDING.a], worldOf());
  expect(printResidual(waiting).holdsSensitive).toBe(true);
  expect(holdsSensitive(evaluated('keys((true ? [] : [secrets])[a])', PENDING))).toBe(true);
});

test.each([
  ['[for s in servers : s if s.ip != ""][*].id', 'id0 id1 ip0 ip1'],
  ['[for s in servers : s if s.ip != ""][0].id', 'id0 id1 ip0 ip1'],
  ['[for s in [for s in servers : s if yes] : s.ip]', 'ip0 ip1 yes'],
  ['element(servers, a).zone', 'a zone0 zone1'],
  ['[for s in [for s in servers : s if yes] : s]', 'id0 id1 ip0 ip1 yes zone0 zone1'],
])('%s waits only for %s', (text, expected) => {
  const names = inputsOf(evaluated(text, PENDING)).map((it) => 'resource' in it && it.resource);
  expect(names.sort().join(' ')).toBe(expected);
});

test.each([
  ['length(toset([id, ip])) > 0', true],
  ['length(toset([id, ip])) == 3', false],
  ['length(sort([id, ip]))', 2],
  ['(yes ? 1 : 2) >= 1', true],
  ['format("a-%s", id) == ""', false],
  ['jsonencode([id]) != "{}"', true],
])('%s is known to be %s', (text, expected) => {
  expect(toJson(evaluated(text, PENDING))).toEqual(expected);
});

test.each(['length(toset([id, ip])) > 1', '(yes ? 1 : 2) > 1', '"e${id}" == "é"'])('%s waits', (text) => {
  expect(evaluated(text, PENDING).kind).toBe('unknown');
});

test.each(['concat(all[*].id, [""])', '[for s in all : s.id]', 'i < 0 ? [] : all[*].id'])(
  '%s is worked out once for 1,000 instances',
  (list) => {
    const all = tuple(Array.from({ length: 1000 }, (_, i) => server(i)));
    const budget = new Budget({ steps: 100_000, bytes: 0 });
    const value = evaluated(`[for i in range(1000) : element(${list}, i)]`, { all }, { budget });
    expect(inputsOf(value)).toHaveLength(1000);
  },
);

test('what is worked out once follows its operands', () => {
  const all = tuple(Array.from({ length: 100 }, (_, i) => number(i)));
  const text = '[for x in ["a", "b", "a"] : [concat(all, [x])[100], [for i in all : x][0]]]';
  expect(toJson(evaluated(text, { all }))).toEqual(['a', 'b', 'a'].map((x) => [x, x]));
});

test('a long run of accents is broken up as in OpenTofu, so that sorting it is cheap', () => {
  expect(string(`x${'\u0301'.repeat(31)}`).value).toBe(`x${'\u0301'.repeat(30)}\u034f\u0301`);
});
