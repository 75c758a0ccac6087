import { randomBytes, randomInt } from 'node:crypto';
import * as z from 'zod';
import type { JsonObject } from '../../../base/index.ts';
import { flag, integer, text } from '../../../sdk/fields.ts';
import { builtinKind, invalid, watched } from '../define.ts';
import { permutation } from './draws.ts';

const LONGEST = 4096;
const CLASSES = ['upper', 'lower', 'numeric', 'special'] as const;
const LETTERS = 'abcdefghijklmnopqrstuvwxyz';
const SPECIAL = '!@#$%&*()-_=+[]{}<>:?';

const allows = (what: string) => flag().optional().describe(`Whether it may have ${what}. True by default.`);
const least = (what: string) => integer(0, LONGEST).optional().describe(`The fewest ${what} that it has.`);

const schema = z
  .strictObject({
    length: integer(1, LONGEST).describe(`How many characters, up to ${LONGEST}.`),
    upper: allows('capital letters'),
    lower: allows('small letters'),
    numeric: allows('digits'),
    special: allows('special characters'),
    min_upper: least('capital letters'),
    min_lower: least('small letters'),
    min_numeric: least('digits'),
    min_special: least('special characters'),
    override_special: text(z.string().max(1000))
      .optional()
      .describe(`The special characters, in place of \`${SPECIAL}\`.`),
    keepers: watched(),
  })
  .refine((spec) => CLASSES.some((it) => spec[it] !== false), 'One of upper, lower, numeric and special must be true')
  .refine((spec) => !(CLASSES.reduce((sum, it) => sum + (spec[`min_${it}`] ?? 0), 0) > spec.length), {
    path: ['length'],
    error: 'Must be at least the sum of min_upper, min_lower, min_numeric and min_special',
  });
type Spec = z.infer<typeof schema>;

const defaults = {
  ...Object.fromEntries(
    CLASSES.flatMap((it) => [
      [it, true],
      [`min_${it}`, 0],
    ]),
  ),
  override_special: '',
};

function draw(spec: Spec): string {
  const special = spec.override_special || SPECIAL;
  const alphabets = { upper: LETTERS.toUpperCase(), lower: LETTERS, numeric: '0123456789', special };
  const some = (alphabet: string, count = 0): string[] => {
    const characters = [...alphabet];
    return Array.from({ length: count }, () => characters[randomInt(characters.length)] ?? '');
  };
  const required = CLASSES.flatMap((it) => some(alphabets[it], spec[`min_${it}`]));
  const allowed = CLASSES.map((it) => (spec[it] === false ? '' : alphabets[it])).join('');
  const all = [...required, ...some(allowed, spec.length - required.length)];
  return permutation(all.length, randomInt)
    .map((at) => all[at])
    .join('');
}

function checked(id: string, { length }: Partial<Spec>): string {
  const actual = [...id].length;
  return actual === (length ?? actual) ? id : invalid(`The id has ${actual} characters, and length is ${length}`);
}

export const randomString = builtinKind({
  name: 'builtin.random_string',
  description: 'A random text that is no secret. Import it by its value.',
  schema,
  defaults,
  outputs: { id: 'The text.', result: 'The text.' },
  generate(spec) {
    const result = draw(spec);
    return { id: result, result };
  },
  fromId: (id, spec) => ({ id, result: checked(id, spec) }),
});

async function passwordOutputs(result: string): Promise<JsonObject> {
  const { encodeBase64, hash } = await import('bcryptjs');
  return { id: 'none', result, bcrypt_hash: await hash(result, `$2a$10$${encodeBase64(randomBytes(16), 16)}`) };
}

export const randomPassword = builtinKind({
  name: 'builtin.random_password',
  description: 'A random text that is a secret.',
  schema,
  defaults,
  outputs: { id: 'Always `none`.', result: 'The password.', bcrypt_hash: 'A bcrypt hash of its first 72 bytes.' },
  sensitiveOutputs: ['result', 'bcrypt_hash'],
  secretId: 'result',
  generate: (spec) => passwordOutputs(draw(spec)),
  fromId: (id, spec) => passwordOutputs(checked(id, spec)),
});
