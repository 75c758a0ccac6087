import { expect, it } from 'vitest';
import { opener, sealer } from '../../../shared/base/index.ts';

const [seal, open] = [sealer('key', 'shop'), opener('key', 'shop')];

it.each([null, '', 'é😀\ud800', 1.5, false, [1, { a: [] }]])('opens %j as it was', (value) => {
  expect(open(seal(value))).toEqual(value);
});

it('gives equal values, and only those, the same text', () => {
  expect(seal({ a: 1, b: 2 })).toBe(sealer('key', 'shop')({ b: 2, a: 1 }));
  expect(new Set([seal('1'), seal(1), sealer('key', 'other')(1), sealer('other', 'shop')(1)]).size).toBe(4);
});

it('opens nothing with another key, for another stack, or once it is damaged', () => {
  const text = seal('value');
  expect(() => opener('other', 'shop')(text)).toThrow(/another key/);
  expect(() => opener('key', 'other')(text)).toThrow(/another stack/);
  const at = text.length - 4;
  const changed = text.slice(0, at) + (text[at] === 'A' ? 'B' : 'A') + text.slice(at + 1);
  for (const damaged of [changed, text.slice(0, -4), text.slice(0, 15), text.replace('v1', 'v2'), ''])
    expect(() => open(damaged)).toThrow(/damaged/);
});
