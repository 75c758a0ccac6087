import { expect, it } from 'vitest';
import { lower, lowerFields } from '../../../shared/config/compiled/lower.ts';
import { applying, inputValue } from '../../../shared/language/evaluate/residual.ts';
import { STRING } from '../../../shared/language/values/types.ts';

const input = { resource: 'a', path: ['id'] };
const evaluated = (text: string) => applying(text, { id: inputValue(input, STRING) });
const seal = (value) => `<${JSON.stringify(value)}>`;
const computed = (compute) => ({ $expr: [{ compute, inputs: [input] }] });

it.each([
  ['{ a = [1, "b", true], c = null }', { a: [1, 'b', true], c: null }],
  ['[id]', [{ $expr: [input] }]],
  ['"to ${id}!"', { $expr: ['to ', input, '!'] }],
  ['upper(id)', computed(expect.stringMatching(/^upper\(/))],
  ['toset([id, "b"])', computed(expect.any(String))],
  ['{ a = sensitive("x"), b = 1 }', { a: { $expr: [{ sealed: '<"x">' }] }, b: 1 }],
  ['sensitive({ a = sensitive("x") })', { $expr: [{ sealed: '<{"a":"x"}>' }] }],
  ['"${sensitive("x")} ${id}"', computed({ sealed: expect.any(String) })],
  ['sensitive(id)', computed({ sealed: expect.any(String) })],
  ['sensitive({ key = id })', computed({ sealed: expect.stringContaining('key') })],
])('lowers %s', (text, stored) => {
  expect(lower(evaluated(text), seal)).toEqual(stored);
});

it('leaves what is null out of a spec, at any depth', () => {
  const spec = evaluated('{ a = null, b = [{ c = null, d = 1 }], e = sensitive({ f = null }), g = sensitive(null) }');
  expect(lowerFields(spec, seal)).toEqual({ b: [{ d: 1 }], e: { $expr: [{ sealed: '<{}>' }] } });
});

it.each(['$expr', '$digest', '__proto__'])('refuses the key %s', (key) => {
  for (const text of [`{ "${key}" = [] }`, `sensitive([{ "${key}" = [] }])`])
    expect(() => lower(evaluated(text), seal)).toThrow(key);
});
