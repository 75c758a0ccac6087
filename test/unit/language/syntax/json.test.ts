import { expect, test } from 'vitest';
import { parseJsonFile } from '../../../../shared/language/syntax/json.ts';
import { placeOf } from '../../../../shared/language/syntax/position.ts';
import { literalOf, referencesIn, unquoted } from '../../../../shared/language/syntax/static.ts';
import { print } from '../../../support/syntax/print.ts';

const parse = (text: string, literal = false) => parseJsonFile({ name: 'f', text }, { literal });
const value = (json: string, literal = false) => parse(`{"a": ${json}}`, literal).body.content({}).attributes[0].value;
const blocks = (text: string, labels: number) =>
  parse(text)
    .body.content({ b: labels })
    .blocks.map(({ labels, body }) => [...labels, ...body.content({}).attributes.map(({ name }) => name)].join(' '));

test.each([
  ['[null, true, -1.50, 12345678901234567890123]', '[null, true, (-1.50), 12345678901234567890123]'],
  ['"${a}"', 'a'],
  ['"\\\\n ${f(\\"b\\")}"', 'join("", ["\\\\n ", f("b")])'],
  ['{"${k}": 1, "k": 2, "//": 3}', '{(k) = 1, "k" = 2, "//" = 3}'],
  ['"e\\u0301\\ud800"', '"é\uFFFD"'],
])('%s is %s', (json, reading) => expect(print(value(json))).toBe(reading));

test('strings can be taken literally, even those that are no templates', () => {
  const json = '{"${k}": ["${a}", "$${b}", "${"]}';
  const reading = '{"\\u0024{k}" = ["\\u0024{a}", "$\\u0024{b}", "\\u0024{"]}';
  expect(print(literalOf(value(json)))).toBe(reading);
  expect(print(value(json, true))).toBe(reading);
  expect(() => referencesIn(value(json))).toThrow('never closed');
});

test('places within a string allow for its escapes', () => {
  expect(placeOf(referencesIn(value('"\\u00e9\\n${b}"'))[0].range)).toBe('f:1:18');
  expect(placeOf(referencesIn(unquoted(value('"list(string)"')))[0].range)).toBe('f:1:13');
});

test('blocks come from objects, arrays and repeated keys, in order', () => {
  expect(blocks('{"b": {"x": 1, "//": 2}, "b": [{"y": 1}, {}], "b": null, "b": []}', 0)).toEqual(['x', 'y', '']);
  const text = '[{"b": {"p": {"q": {"x": 1}, "q": [{"y": 1}, {"z": 1}]}}}, {"b": [{"r": [{"s": {}}]}]}]';
  expect(blocks(text, 2)).toEqual(['p q x', 'p q y', 'p q z', 'r s']);
});

test('a name that every object has is no block', () => {
  expect(parse('{"constructor": 1, "__proto__": 2}').body.content({}).attributes).toHaveLength(2);
});

test.each([
  ['{"b": "x"}', 0, 'Expected a JSON object'],
  ['{"b": [1]}', 1, 'Expected a JSON object'],
  ['{"b": {}}', 1, 'keys are labels'],
  ['{"a": 1,\n"a": 2}', 0, '"a" is already set on line 1'],
  ['{"a": [{"k": 1, "k": 2}]}', 0, 'already set'],
])('the content of %j is refused', (text, labels, message) => expect(() => blocks(text, labels)).toThrow(message));

test.each([
  ['{"a": 1,}', 'f:1:8', 'a comma after the last item'],
  ['{\n// c\n}', 'f:2:1', 'not valid JSON'],
  ['', 'f:1:1', 'not valid JSON'],
  ['[]', 'f:1:1', 'must hold a JSON object'],
  ['{"a": 1, "a": 2}', 'f:1:10', 'already set'],
  ['['.repeat(100_000), 'f:1:257', 'more than 256 deep'],
])('variable file %# is refused', (text, place, message) => {
  const found = parse(text, true).errors.map((error) => [placeOf(error.range), error.message]);
  expect(found).toEqual([[place, expect.stringContaining(message)]]);
});

test('the depth of a template adds to that of the arrays around it', () => {
  expect(() => value(`${'['.repeat(200)}"\${a${'.b'.repeat(100)}}"${']'.repeat(200)}`)).toThrow('deep');
});
