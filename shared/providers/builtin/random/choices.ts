import * as z from 'zod';
import { LIMITS } from '../../../base/index.ts';
import { integer, text, textList } from '../../../sdk/fields.ts';
import { builtinKind, invalid, watched } from '../define.ts';
import { drawing, permutation } from './draws.ts';

const MOST_ITEMS = 10_000;

const seed = text(z.string().max(4096))
  .optional()
  .describe("With one, the result is always the same, and is that of Terraform's provider.");
const bound = integer(Number.MIN_SAFE_INTEGER);

export const randomInteger = builtinKind({
  name: 'builtin.random_integer',
  description: 'A random whole number. Import it as `RESULT,MIN,MAX` or `RESULT,MIN,MAX,SEED`.',
  schema: z
    .strictObject({
      min: bound.describe('The least that it may be.'),
      max: bound.describe('The most that it may be.'),
      seed,
      keepers: watched(),
    })
    .refine(({ min, max }) => !(max < min), { path: ['max'], error: 'Must be at least min' })
    .refine(({ min, max }) => !(max - min >= 2 ** 53), { path: ['max'], error: 'Must be less than 2^53 above min' }),
  outputs: { id: 'The number, as text.', result: 'The number.' },
  defaults: { seed: '' },
  generate({ min, max, seed }) {
    const result = min + drawing(seed)(max - min + 1);
    return { id: String(result), result };
  },
  fromId(id, spec) {
    const [result = Number.NaN, min, max] = /^(-?\d+),(-?\d+),(-?\d+)(?:,[^,]*)?$/.exec(id)?.slice(1).map(Number) ?? [];
    if (!Number.isSafeInteger(result)) invalid('The id must be RESULT,MIN,MAX or RESULT,MIN,MAX,SEED');
    if (min !== (spec.min ?? min) || max !== (spec.max ?? max)) invalid('The id has another min or max than the spec');
    return { id: String(result), result };
  },
});

export const randomShuffle = builtinKind({
  name: 'builtin.random_shuffle',
  description: 'The items of a list, in a random order.',
  schema: z.strictObject({
    input: textList(z.string(), MOST_ITEMS).describe('The items.'),
    result_count: integer(0, MOST_ITEMS)
      .optional()
      .describe('How many to give, by default all. An item comes again only once all have come.'),
    seed,
    keepers: watched(),
  }),
  outputs: { id: 'Always `-`.', result: 'The list.' },
  madeFrom: { result: ['input'] },
  defaults: { seed: '' },
  generate({ input, result_count: count = input.length, seed }) {
    const rounds = input.length > 0 ? Math.ceil(count / input.length) : 0;
    if ((rounds - 1) * input.join('').length > LIMITS.resourceBytes)
      invalid(`result_count: The result would take more than ${LIMITS.resourceBytes / 1024} KiB`);
    const draw = drawing(seed);
    const order = Array.from({ length: rounds }, () => permutation(input.length, draw)).flat();
    return { id: '-', result: order.slice(0, count).map((at) => input[at] ?? '') };
  },
});
