import { createHash } from 'node:crypto';
import { encodeBase64, hashSync } from 'bcryptjs';
import { ArgumentError, LanguageError } from '../../errors.ts';
import { string } from '../../values/make.ts';
import { NUMBER, STRING } from '../../values/types.ts';
import type { Builtin } from '../builtin.ts';
import { base64Argument, utf8Of } from './bytes.ts';
import { textOf, textToText, wholeAt } from './define.ts';
import { rsaDecrypt } from './rsa.ts';

/** Each also has a function for a file, whose name starts with `file`. */
export const HASHES: [name: string, algorithm: string, encoding: 'hex' | 'base64'][] = [
  ['md5', 'md5', 'hex'],
  ['sha1', 'sha1', 'hex'],
  ['sha256', 'sha256', 'hex'],
  ['sha512', 'sha512', 'hex'],
  ['base64sha256', 'sha256', 'base64'],
  ['base64sha512', 'sha512', 'base64'],
];

const NAMESPACES = new Map([
  ['dns', '6ba7b810-9dad-11d1-80b4-00c04fd430c8'],
  ['url', '6ba7b811-9dad-11d1-80b4-00c04fd430c8'],
  ['oid', '6ba7b812-9dad-11d1-80b4-00c04fd430c8'],
  ['x500', '6ba7b814-9dad-11d1-80b4-00c04fd430c8'],
]);

const BCRYPT = { leastCost: 4, usualCost: 10, mostCost: 31, mostBytes: 72, stepsInRound: 100 };

export const CRYPTO_FUNCTIONS: Record<string, Builtin> = {
  ...Object.fromEntries(
    HASHES.map(([name, algorithm, encoding]) => [
      name,
      textToText(['str'], ([text]) => createHash(algorithm).update(text).digest(encoding)),
    ]),
  ),
  bcrypt: {
    parameters: [{ name: 'str', type: STRING }],
    rest: { name: 'cost', type: NUMBER },
    returns: STRING,
    call(args, { budget, randomBytes }) {
      if (args.length > 2) throw new LanguageError('bcrypt takes at most two arguments');
      const text = textOf(args[0]);
      if (Buffer.byteLength(text) > BCRYPT.mostBytes) {
        throw new ArgumentError(0, `bcrypt takes at most ${BCRYPT.mostBytes} bytes`);
      }
      const asked = args.length > 1 ? wholeAt(args, 1) : BCRYPT.usualCost;
      if (asked > BCRYPT.mostCost) throw new ArgumentError(1, `The cost is at most ${BCRYPT.mostCost}`);
      const cost = asked < BCRYPT.leastCost ? BCRYPT.usualCost : asked;
      budget.step(2 ** cost * BCRYPT.stepsInRound);
      return string(hashSync(text, `$2a$${String(cost).padStart(2, '0')}$${encodeBase64(randomBytes(16), 16)}`));
    },
  },
  rsadecrypt: textToText(['ciphertext', 'privatekey'], ([ciphertext, key], { budget }) =>
    utf8Of(rsaDecrypt(base64Argument(ciphertext), key, budget)),
  ),
  // OpenTofu's has no version either: all of its bits are random.
  uuid: textToText([], (_, { randomBytes }) => showUuid(Buffer.from(randomBytes(16)))),
  uuidv5: textToText(['namespace', 'name'], ([namespace, name]) => {
    const hash = createHash('sha1').update(namespaceOf(namespace)).update(name).digest();
    hash[6] = (hash.readUInt8(6) & 0x0f) | 0x50;
    hash[8] = (hash.readUInt8(8) & 0x3f) | 0x80;
    return showUuid(hash);
  }),
};

function showUuid(bytes: Buffer): string {
  return bytes.toString('hex', 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/** A UUID may be a URN, be in brackets, or have no hyphens. */
function namespaceOf(text: string): Buffer {
  const uuid = NAMESPACES.get(text) ?? text.replace(/^urn:uuid:(.{36})$|^[ -~](.{36})[ -~]$/i, '$1$2');
  if (!/^([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32})$/i.test(uuid)) {
    throw new ArgumentError(0, 'The namespace must be dns, url, oid, x500 or a UUID');
  }
  return Buffer.from(uuid.replaceAll('-', ''), 'hex');
}
