import { expect, test } from 'vitest';
import { Budget } from '../../../shared/language/budget.ts';
import { inputsOf, inputValue, substitute } from '../../../shared/language/evaluate/residual.ts';
import { isWhollyKnown, showType, typeOf } from '../../../shared/language/values/inspect.ts';
import { object, string, tuple } from '../../../shared/language/values/make.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import { STRING } from '../../../shared/language/values/types.ts';
import type { Value } from '../../../shared/language/values/value.ts';
import { evaluated, worldOf } from '../../support/evaluate.ts';

const id = (resource: string) => inputValue({ resource, path: ['id'] }, STRING);
const WAITING = { a: id('a'), b: id('b'), untyped: inputValue({ resource: 'untyped', path: ['id'] }) };
const finished = (value: Value) => substitute(value, (input) => string(input.resource), worldOf());

/** On one line, with `?` for what is unknown and `*` for what is sensitive. */
const shown = (value: Value) =>
  showValue(value)
    .replace(/,?\n *(?=[\]}])|(?<=[[{])\n */g, '')
    .replace(/,?\n */g, ', ')
    .replaceAll('(known after apply)', '?')
    .replaceAll('(sensitive value)', '*');

// The right values are OpenTofu 1.11.5's.
test.each([
  ['[abs(-1.5), ceil(-1.5), floor(-1.5), signum(-7), max(1, "3", 2), min(1, -1)]', '[1.5, -1, -2, -1, 3, -1]'],
  ['[log(1000, 10), log(1.271, pow(2, 63))]', '[2.9999999999999996, 0.005491492545124949]'],
  ['[pow(1.1, 10), pow(10, -2), pow(9, 0.5)]', '[2.593742460100002, 0.01, 3]'],
  ['[parseint("-fF", 16), parseint("aA", 62), parseint("+007", 8)]', '[-255, 656, 7]'],
  ['sum([9007199254740993, "1", 0.5])', '9007199254740994.5'],
  ['[alltrue([]), alltrue(["true", null]), anytrue([]), anytrue([null, true])]', '[true, false, false, true]'],
  ['chunklist([1, 2, 3], 2)', 'tolist([tolist([1, 2]), tolist([3])])'],
  ['chunklist([1, 2], 0)', 'tolist([tolist([1, 2])])'],
  ['[coalesce(null, "", 1), coalesce(0, 1), coalescelist([], [null], [1])]', '["1", 0, [null]]'],
  ['compact(["a", "", null, 1])', 'tolist(["a", "1"])'],
  ['[concat(tolist([1]), tolist(["a"])), concat(tolist([1]), ["a"])]', '[tolist(["1", "a"]), [1, "a"]]'],
  ['[contains([1], "1"), contains([{ a = 1 }], { b = 1 }), index([1, "1", "1"], "1")]', '[false, false, 1]'],
  ['distinct([2, "2", 1, 2])', 'tolist(["2", "1"])'],
  ['[element([1, 2, 3], 4), element([1, 2, 3], -1), element([1, 2], 9007199254740993)]', '[2, 3, 2]'],
  ['flatten([[1, [null]], toset([3, 2]), { a = [] }])', '[1, null, 2, 3, {"a" = []}]'],
  ['[keys({ b = 1, a = 2 }), values(tomap({ b = 1, a = 2 }))]', '[["a", "b"], tolist([2, 1])]'],
  ['[length("👍🏽e\\u0301\\r\\n"), length({ a = 1 }), length(toset([1, 1]))]', '[3, 1, 1]'],
  ['[lookup(tomap({ a = "x" }), "b", 1), lookup({ a = "x" }, "b", 1), lookup({ a = null }, "a", 1)]', '["1", 1, null]'],
  ['matchkeys(["a", "b", "c"], [1, 2, 1], ["1"])', 'tolist(["a", "c"])'],
  ['merge(tomap({ a = 1 }), tomap({ a = 2 }))', 'tomap({"a" = 2})'],
  ['merge(tomap({ b = 1 }), null, { __proto__ = "x" })', '{"__proto__" = "x", "b" = 1}'],
  ['[one([]), one(toset([1, 1]))]', '[null, 1]'],
  ['[range(-2), range(1, 2, 0.5), length(range(1024))]', '[tolist([0, -1]), tolist([1, 1.5]), 1024]'],
  ['[reverse([1, "a"]), reverse(toset([1, 2])), slice([1, 2, 3], 1, 2)]', '[["a", 1], tolist([2, 1]), [2]]'],
  ['[setunion([1], ["a"], []), setintersection([1, 2], [2, 3])]', '[toset(["1", "a"]), toset([2])]'],
  ['setsubtract([1, 2], ["2"])', 'toset(["1"])'],
  ['setproduct([2, 1], ["a", 3])', 'tolist([[2, "a"], [2, "3"], [1, "a"], [1, "3"]])'],
  ['[setproduct([null, [1]], []), setproduct([[1], [null, 1]], [])]', '[tolist([]), tolist([])]'],
  ['setproduct([9, 10], toset(["a"]))', 'toset([[10, "a"], [9, "a"]])'],
  ['sort([9, 10, "😀", "～"])', 'tolist(["10", "9", "～", "😀"])'],
  ['transpose({ b = ["x"], a = ["x", "y"] })', 'tomap({"x" = tolist(["a", "b"]), "y" = tolist(["a"])})'],
  ['[zipmap(["a", "a"], [1, "b"]), zipmap([1], tolist([2]))]', '[{"a" = "b"}, tomap({"1" = 2})]'],
  ['[tobool("1"), tonumber("1e3"), tostring(null), ephemeralasnull(1)]', '[true, 1000, tostring(null), 1]'],
  ['[cidrhost("010.1.2.3/16", -2), cidrhost("fd00::/64", 65536)]', '["10.1.255.254", "fd00::1:0"]'],
  ['[cidrnetmask("10.0.0.0/12"), cidrsubnet("10.1.0.0/16", -8, 0)]', '["255.240.0.0", "10.1.0.0/8"]'],
  ['cidrsubnet("0:0:1:0:0:1::/96", 16, 1)', '"::1:0:0:1:1:0/112"'],
  ['cidrsubnets("10.0.0.0/16", 8, 4, 8)', 'tolist(["10.0.0.0/24", "10.0.16.0/20", "10.0.32.0/24"])'],
  ['[cidrcontains("10.0.0.0/8", "::ffff:10.1.1.1"), cidrcontains("10.0.0.0/8", "10.0.0.0/7")]', '[true, false]'],
  [`formatdate("EEE, D MMM YY 'o''c' H:mmaa ZZZ", "0099-01-02T00:05:00-00:30")`, `"Fri, 2 Jan 99 o'c 12:05am -0030"`],
  ['timeadd("1970-01-01T00:00:00+01:00", "-1.5h1ns")', '"1969-12-31T22:29:59+01:00"'],
  ['timecmp("2024-01-01T01:00:00+01:00", "2024-01-01T00:00:00.000000001Z")', '-1'],
  ['[concat([sensitive(1)], [2]), reverse([sensitive(1), 2]), flatten([[sensitive(1)]])]', '[[*, 2], [2, *], [*]]'],
  ['[concat(sensitive([]), [2]), flatten([sensitive([1])]), distinct([sensitive(1)])]', '[*, *, *]'],
  ['[keys({ a = sensitive(1) }), length([sensitive(1)]), length(sensitive([]))]', '[["a"], 1, *]'],
  ['[lookup({ a = 1, b = sensitive(2) }, "a"), lookup({ a = 1 }, sensitive("a"))]', '[1, *]'],
  ['[merge({ a = sensitive(1) }, { a = 2 }), merge(sensitive({}), { a = 2 })]', '[{"a" = 2}, *]'],
  ['[zipmap(["a"], [sensitive(1)]), zipmap([sensitive("a")], [1]), toset([sensitive(1)])]', '[{"a" = *}, *, *]'],
  ['[issensitive([sensitive(1)]), issensitive(sensitive(1)), nonsensitive([sensitive(1)])]', '[false, true, [*]]'],
])('%s is %s', (text, expected) => {
  expect(shown(evaluated(text))).toBe(expected);
});

test.each([
  ['signum(0.5)', 'a whole number is required'],
  ['log(-1, 2)', 'not a number'],
  ['parseint("12", 2)', 'not a whole number in that base'],
  ['sum([])', 'an empty list has no sum'],
  ['coalesce("", null)', 'null or an empty string'],
  ['coalescelist([1], null)', 'must not be null'],
  ['concat([], toset([1]))', 'a list or a tuple is required, not a set of numbers. To give it an order'],
  ['concat(tolist([]), tolist([1]), tolist([[1]]))', 'the same type'],
  ['element([], 0)', 'must not be empty'],
  ['element(a, 0)', 'a list or a tuple is required, not a string'],
  ['index([1], 2)', 'no such item'],
  ['lookup({ b = a }, "c")', 'there is no key "c"'],
  ['lookup(tomap({ b = 1 }), "b", [])', 'a number is required'],
  ['one([a, b])', 'no more than one item'],
  ['range(1025)', 'at most 1024'],
  ['range(0, 1, 0)', 'must not be zero'],
  ['setunion([null], [[1]])', 'the same type'],
  ['slice([a], 0, 2)', 'greater than the length'],
  ['zipmap(["a"], [])', 'as many keys as values'],
  ['list(1)', 'tolist('],
  ['cidrhost("10.0.0.0/30", -5)', 'too long'],
  ['cidrsubnet("10.0.0.0/8", 2, 4)', 'too few'],
  ['cidrsubnet("10.0.0.0/8", 2, -1)', 'must not be negative'],
  ['cidrsubnets("10.0.0.0/8", 1, 2, 1)', 'no room'],
  ['formatdate("YYYY-MM-DDThh", "2024-01-01T00:00:00Z")', 'must be in single quotes'],
  ['timeadd("2023-02-29T00:00:00Z", "1h")', 'RFC 3339'],
  ['timeadd("2024-02-29T00:00:00Z", "1d")', 'a duration such as'],
])('%s is refused', (text, message) => {
  expect(() => evaluated(text, WAITING)).toThrow(message);
});

test.each([
  'lookup({}, sensitive("hunter2"))',
  'lookup(sensitive({ hunter2 = 1 }), "hunter")',
  'tonumber(sensitive("hunter2"))',
  'tomap(sensitive({ hunter2 = [], b = 1 }))',
  'setproduct(sensitive([{ hunter2 = [] }, 1]), [])',
  'cidrhost(sensitive("hunter2"), 1)',
])('the error of %s holds no secret', (text) => {
  expect(() => evaluated(text)).toThrow(/^(?!.*hunter2)/s);
});

test.each([
  ['concat([a], ["x"], [b])', '[?, "x", ?]'],
  ['flatten([[{ id = a }], [[b]]])', '[{"id" = ?}, ?]'],
  ['flatten([[a], untyped])', '?'],
  ['merge({ x = a, y = a }, { y = 1 })', '{"x" = ?, "y" = 1}'],
  ['[keys({ x = a }), values({ x = a }), length([a, b])]', '[["x"], [?], 2]'],
  ['[lookup({ x = a, y = 1 }, "y", b), lookup({ x = a }, "y", b), element([a, 1], 1)]', '[1, ?, 1]'],
  ['[zipmap(["x"], [a]), zipmap([a], [1])]', '[{"x" = ?}, ?]'],
  ['[slice([a, 1, b], 1, 3), reverse([a, 1]), one([[a]])]', '[[1, ?], [1, ?], [?]]'],
  ['chunklist([a, "x", b], 2)', 'tolist([tolist([?, "x"]), tolist([?])])'],
  ['setproduct([a, "x"], [1])', 'tolist([[?, 1], ["x", 1]])'],
  ['[coalesce("x", a), coalesce("", a, "x"), coalescelist([], [a])]', '["x", ?, [?]]'],
  ['coalesce(1, untyped)', '?'],
  ['[contains(toset([a, "x"]), "x"), contains([a], "x"), contains([a], 1)]', '[true, ?, false]'],
  ['[index(["x", a], "x"), index([a, "a"], "a")]', '[0, ?]'],
  ['[alltrue([false, a == "a"]), anytrue([a == "a", true]), anytrue([a == "a"])]', '[false, true, ?]'],
  ['[length(toset([a])), length(toset([a, "a"])), one(toset([a, "a"]))]', '[1, ?, ?]'],
  ['[sort([b, a]), distinct([a, "a"]), matchkeys([1], ["a"], [a])]', '[?, ?, ?]'],
  ['[nonsensitive(sensitive(a)), issensitive(sensitive(a)), tolist([a, 1])]', '[?, true, tolist([?, "1"])]'],
])('%s is %s until its resources exist', (text, expected) => {
  const early = evaluated(text, WAITING);
  expect(shown(early)).toBe(expected);
  const late = evaluated(text, { a: string('a'), b: string('b'), untyped: string('untyped') });
  expect([shown(finished(early)), showType(typeOf(finished(early)))]).toEqual([shown(late), showType(typeOf(late))]);
});

test.each(['element([a, b], 1)', 'lookup({ x = a, y = b }, "y")', 'values(merge({ x = a }, { x = b }))'])(
  '%s waits only for the item that it takes',
  (text) => {
    expect(inputsOf(evaluated(text, WAITING))).toEqual([{ resource: 'b', path: ['id'] }]);
  },
);

test('both timestamps are the time of the request', () => {
  const value = evaluated('[timestamp(), plantimestamp()]', {}, { now: Date.parse('2030-01-02T03:04:05.678Z') });
  expect(shown(value)).toBe('["2030-01-02T03:04:05Z", "2030-01-02T03:04:05Z"]');
});

const names = Array.from({ length: 1000 }, (_, i) => `r${i}`);
const MANY = { all: object(names.map((name) => [name, id(name)])), names: tuple(names.map(string)) };
const budgeted = (text: string) => evaluated(text, MANY, { budget: new Budget({ steps: 50_000, bytes: 2 ** 20 }) });

test.each([
  '[for name in names : [lookup(all, name, null), length(all)][1]]',
  '[for i, name in names : [element(values(all), i), tolist(names)[i]][1]]',
  '[for name in names : contains(keys(all), name) ? index(names, name) : 0]',
  '[distinct(names), setsubtract(names, keys(all)), matchkeys(names, names, names)]',
])('%s takes steps in proportion to the list', (text) => {
  expect(isWhollyKnown(budgeted(text))).toBe(true);
});

test.each([
  'setproduct(names, names, names, names)',
  'concat([for name in names : names]...)',
  'flatten([for name in names : names])',
  'parseint(join("", names), 36)',
])('%s is too large', (text) => {
  expect(() => budgeted(text)).toThrow(expect.objectContaining({ code: 'too_large' }));
});
