// Authenticated encryption in which equal values give equal text, so that a plan can compare what it cannot read.
// The IV is an HMAC of the value, and so is also its tag.

import { createCipheriv, createHmac, hkdfSync, timingSafeEqual } from 'node:crypto';
import { ProviderError } from './errors.ts';
import { canonical, type Json } from './json.ts';

const VERSION = 'v1';
const IV_BYTES = 16;

interface Keys {
  id: string;
  cipher: Buffer;
  mac: Buffer;
}

/** Each stack has keys of its own, so that no other stack can have its values opened. */
function keysFor(key: string, stack: string): Keys {
  const bytes = Buffer.from(hkdfSync('sha256', key, `pawl/seal/${VERSION}`, stack, 68));
  return { cipher: bytes.subarray(0, 32), mac: bytes.subarray(32, 64), id: bytes.toString('hex', 64) };
}

const ivOf = ({ mac }: Keys, clear: Buffer): Buffer =>
  createHmac('sha256', mac).update(clear).digest().subarray(0, IV_BYTES);

/** In counter mode, decrypting is the same as encrypting. */
const crypt = ({ cipher }: Keys, iv: Buffer, bytes: Buffer): Buffer =>
  createCipheriv('aes-256-ctr', cipher, iv).update(bytes);

/** The text is `VERSION.KEY_ID.DATA`. */
export function sealer(key: string, stack: string): (value: Json) => string {
  const keys = keysFor(key, stack);
  return (value) => {
    const clear = Buffer.from(canonical(value));
    const iv = ivOf(keys, clear);
    return [VERSION, keys.id, Buffer.concat([iv, crypt(keys, iv, clear)]).toString('base64url')].join('.');
  };
}

/** The inverse of `sealer`. It throws `secret_missing` for what another key sealed, and `invalid` for what is damaged. */
export function opener(key: string, stack: string): (sealed: string) => Json {
  const keys = keysFor(key, stack);
  return (sealed) => {
    const [version, id, data = ''] = sealed.split('.');
    if (version !== VERSION)
      throw new ProviderError('invalid', 'A sensitive value is damaged, or was sealed by a newer Pawl');
    if (id !== keys.id) {
      const message = `A sensitive value was sealed with another key than this PAWL_KEY, or for another stack than ${stack}`;
      throw new ProviderError('secret_missing', message);
    }
    const bytes = Buffer.from(data, 'base64url');
    const iv = bytes.subarray(0, IV_BYTES);
    const clear = iv.length === IV_BYTES ? crypt(keys, iv, bytes.subarray(IV_BYTES)) : undefined;
    if (!clear || !timingSafeEqual(iv, ivOf(keys, clear)))
      throw new ProviderError('invalid', 'A sensitive value is damaged');
    return JSON.parse(clear.toString()) as Json;
  };
}
