import { randomBytes as secureBytes } from 'node:crypto';
import * as z from 'zod';
import { isUuid, type JsonObject } from '../../../base/index.ts';
import { integer, text } from '../../../sdk/fields.ts';
import { builtinKind, invalid, watched } from '../define.ts';

const length = integer(1, 4096).describe('How many bytes, up to 4096.');

function decoded(id: string, encoding: 'base64' | 'base64url', wanted: number | undefined): Buffer {
  const bytes = Buffer.from(id, encoding);
  if (bytes.length === 0 || bytes.toString(encoding) !== id) invalid(`The id must be the bytes in ${encoding}`);
  if (bytes.length !== (wanted ?? bytes.length)) invalid(`The id has ${bytes.length} bytes, and not ${wanted}`);
  return bytes;
}

function idOutputs(bytes: Buffer, prefix = ''): JsonObject {
  const [id, hex] = [bytes.toString('base64url'), bytes.toString('hex')];
  const dec = prefix + BigInt(`0x${hex}`);
  return { id, b64_url: prefix + id, b64_std: prefix + bytes.toString('base64'), hex: prefix + hex, dec };
}

export const randomId = builtinKind({
  name: 'builtin.random_id',
  description: 'Random bytes that are no secret, as for the end of a name. Import it as `B64_URL` or `PREFIX,B64_URL`.',
  schema: z.strictObject({
    byte_length: length,
    prefix: text(z.string().max(1000)).optional().describe('What each output but `id` starts with.'),
    keepers: watched(),
  }),
  outputs: {
    id: 'The bytes in base64 for URLs.',
    b64_url: 'The same, after the prefix.',
    b64_std: 'The prefix and the bytes in base64.',
    hex: 'The prefix and the bytes in hexadecimal.',
    dec: 'The prefix and the bytes as a decimal number.',
  },
  madeFrom: { b64_url: ['prefix'], b64_std: ['prefix'], hex: ['prefix'], dec: ['prefix'] },
  defaults: { prefix: '' },
  generate: ({ byte_length, prefix }) => idOutputs(secureBytes(byte_length), prefix),
  fromId(id, spec) {
    const comma = id.lastIndexOf(',');
    const prefix = id.slice(0, Math.max(comma, 0));
    if (prefix !== (spec.prefix ?? prefix)) invalid('The id must be PREFIX,B64_URL, with the same prefix as the spec');
    return idOutputs(decoded(id.slice(comma + 1), 'base64url', spec.byte_length), prefix);
  },
});

const secretOutputs = (bytes: Buffer): JsonObject => ({
  id: 'none',
  base64: bytes.toString('base64'),
  hex: bytes.toString('hex'),
});

export const randomBytes = builtinKind({
  name: 'builtin.random_bytes',
  description: 'Random bytes that are a secret, as for a key.',
  schema: z.strictObject({ length, keepers: watched() }),
  outputs: { id: 'Always `none`.', base64: 'The bytes in base64.', hex: 'The bytes in hexadecimal.' },
  sensitiveOutputs: ['base64', 'hex'],
  secretId: 'base64',
  generate: (spec) => secretOutputs(secureBytes(spec.length)),
  fromId: (id, spec) => secretOutputs(decoded(id, 'base64', spec.length)),
});

export const randomUuid = builtinKind({
  name: 'builtin.random_uuid',
  description: 'A UUID of which every bit is random. Import it by its value.',
  schema: z.strictObject({ keepers: watched() }),
  outputs: { id: 'The UUID.', result: 'The UUID.' },
  generate() {
    const id = secureBytes(16)
      .toString('hex')
      .replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
    return { id, result: id };
  },
  fromId(written) {
    const id = written.toLowerCase();
    return isUuid(id) ? { id, result: id } : invalid('The id must be a UUID');
  },
});
