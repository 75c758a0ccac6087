import { expect, test } from 'vitest';
import { inputValue } from '../../../shared/language/evaluate/residual.ts';
import { parseNumber, showNumber } from '../../../shared/language/values/decimal.ts';
import { showType, typeOf } from '../../../shared/language/values/inspect.ts';
import { fromJson, toJson } from '../../../shared/language/values/json.ts';
import { fromDouble, toDouble } from '../../../shared/language/values/number.ts';
import { showValue } from '../../../shared/language/values/show.ts';
import { constrained, evaluated, typeNamed } from '../../support/evaluate.ts';

const shown = (text: string) => showValue(evaluated(text)).replace(/\n\s*/g, ' ');

test.each([
  ['0.1 + 0.2', '0.3'],
  ['9007199254740993 * 3', '27021597764222979'],
  ['1 / 3', `0.${'3'.repeat(154)}5`],
  ['length("a") / length("abc")', '0.33333333333333333334'],
  ['-7 % 3', '-1'],
  ['5 % 0', '5'],
  ['0 * -1', '-0'],
  ['-1 / 0', '-Inf'],
  ['"e\\u0301" == "é"', 'true'],
  ['toset(["😀", "\\uff5e", "b", "b"])', 'toset([ "b", "～", "😀", ])'],
  ['toset([[9], [10]])', 'toset([ [ 10, ], [ 9, ], ])'],
  ['true ? [1] : ["a", "b"]', 'tolist([ "1", ])'],
  ['false ? "a" : null', 'tostring(null)'],
  ['[] == tolist([])', 'false'],
])('%s is %s', (text, expected) => {
  expect(shown(text)).toBe(expected);
});

test.each(['1e1300', '1e-1300', '1e999999999999', '1p999999', '9'.repeat(100_000)])(
  'a number out of range is refused',
  (text) => {
    expect(() => parseNumber(text)).toThrow(/must be 0 or lie between/);
  },
);

test.each([0.1, 5e-324, 1.7976931348623157e308, -1.5, 1e21, -0])('%d is the same after a round trip', (double) => {
  expect(toDouble(fromDouble(double))).toBe(double);
  expect(toDouble(parseNumber(showNumber(fromDouble(double))))).toBe(double);
});

test('JSON keeps every key, and is refused when it is too deep', () => {
  const json = JSON.parse('{"__proto__":{"a":[1.5,null,true]},"b":0.1}');
  expect(JSON.stringify(toJson(fromJson(json)))).toBe(JSON.stringify(json));
  expect(() => fromJson(JSON.parse('['.repeat(5000) + ']'.repeat(5000)))).toThrow(/at most 100 levels/);
  expect(() => toJson(inputValue({ secret: 'A' }))).toThrow(/not known/);
});

test('defaults are filled in at every depth, for null too', () => {
  const type = 'list(object({ a = optional(number, 1), b = optional(object({ c = optional(string, "x") }), {}) }))';
  const value = constrained(evaluated('[{}, { a = null, b = { c = 2 }, extra = 1 }]'), type);
  expect(toJson(value)).toEqual([
    { a: 1, b: { c: 'x' } },
    { a: 1, b: { c: '2' } },
  ]);
  expect(showType(typeOf(value))).toBe('list(object({ a = number, b = object({ c = string }) }))');
});

test.each([
  ['"string"', 'string'],
  ['"list"', 'list(any)'],
  ['map', 'map(any)'],
  ['"set(number)"', 'set(number)'],
])('the old constraint %s is %s', (text, expected) => {
  expect(showType(typeNamed(text))).toBe(expected);
});

test.each([
  ['strng', /did you mean "string"/],
  ['list(map)', /as in map\(string\)/],
  ['list(optional(string))', /only for the type of an object's attribute/],
  ['object({ a = string, a = bool })', /declared twice/],
  ['object({ a = optional(number, "x") })', /default does not fit/],
  ['object({ a = optional(number, var.x) })', /cannot refer/],
  ['object({ a = optional(number, max(1)) })', /cannot call/],
])('the constraint %s is refused', (text, message) => {
  expect(() => typeNamed(text)).toThrow(message);
});

test.each([
  ['{ web = [{ port = true }] }', 'at web[0].port, a number is required, not a bool'],
  ['{ "a b" = [{ prot = 1 }] }', 'at ["a b"][0], the attribute "port" is required ("prot" is given)'],
  ['sensitive({ web = [{ prot = 1 }] })', 'at [(sensitive)][0], the attribute "port" is required'],
])('converting %s names the path', (text, message) => {
  expect(() => constrained(evaluated(text), 'map(list(object({ port = number })))')).toThrow(
    new Error(message).message,
  );
});
