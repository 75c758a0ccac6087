import { randomInt } from 'node:crypto';
import * as z from 'zod';
import { integer, text } from '../../../sdk/fields.ts';
import { builtinKind, watched } from '../define.ts';
import { ADJECTIVES, ADVERBS, ANIMALS } from './words.ts';

function oneOf(list: string): string {
  const words = list.split(/\s+/);
  return words[randomInt(words.length)] ?? '';
}

export const randomPet = builtinKind({
  name: 'builtin.random_pet',
  description: 'A random name that is easy to say, such as `amber-otter`.',
  schema: z.strictObject({
    length: integer(1, 100).optional().describe('How many words. 2 by default.'),
    prefix: text(z.string().max(1000)).optional().describe('A word to put first.'),
    separator: text(z.string().max(100)).optional().describe('What goes between the words. `-` by default.'),
    keepers: watched(),
  }),
  outputs: { id: 'The name.' },
  madeFrom: { id: ['prefix', 'separator'] },
  defaults: { length: 2, prefix: '', separator: '-' },
  generate({ length = 2, prefix, separator = '-' }) {
    const words = Array.from({ length }, (_, at) => oneOf([ANIMALS, ADJECTIVES][length - 1 - at] ?? ADVERBS));
    return { id: (prefix ? prefix + separator : '') + words.join(separator).toLowerCase() };
  },
});
