import { constants, createPrivateKey, type KeyObject, privateDecrypt } from 'node:crypto';
import type { Budget } from '../../budget.ts';
import { ArgumentError, LanguageError } from '../../errors.ts';

const OPENSSH = /-----BEGIN OPENSSH PRIVATE KEY-----([^-]*)-----END/;
const MAGIC = 'openssh-key-v1\0';
const MOST_BITS = 16_384;

/** PKCS #1 v1.5, with which clouds encrypt a server's first password. */
export function rsaDecrypt(ciphertext: Buffer, pem: string, budget: Budget): Buffer {
  const key = keyOf(pem);
  const bits = key?.asymmetricKeyDetails?.modulusLength ?? Number.POSITIVE_INFINITY;
  if (key?.asymmetricKeyType !== 'rsa' || bits > MOST_BITS) {
    throw new ArgumentError(1, "This is not an RSA private key with no passphrase, in PEM or OpenSSH's format");
  }
  budget.step((bits / 128) ** 3);
  const failed = new LanguageError('The ciphertext was not made for this key');
  let padded: Buffer;
  try {
    // Node refuses to remove this padding itself, as a server that did so would show by its timing what it held.
    padded = privateDecrypt({ key, padding: constants.RSA_NO_PADDING }, ciphertext);
  } catch {
    throw failed;
  }
  const end = padded.indexOf(0, 2);
  if (padded.readUInt16BE(0) !== 2 || end < 10) throw failed;
  return padded.subarray(end + 1);
}

function keyOf(pem: string): KeyObject | undefined {
  const openSsh = OPENSSH.exec(pem)?.[1];
  try {
    // With no passphrase at all, OpenSSL might ask the terminal for one.
    return openSsh ? openSshKey(Buffer.from(openSsh, 'base64')) : createPrivateKey({ key: pem, passphrase: '' });
  } catch {
    return undefined;
  }
}

/** The format is in PROTOCOL.key of OpenSSH's source. */
function openSshKey(bytes: Buffer): KeyObject | undefined {
  let at = MAGIC.length;
  const field = (): Buffer => {
    const start = at + 4;
    at = start + bytes.readUInt32BE(at);
    return bytes.subarray(start, at);
  };
  const [cipher] = [field(), field(), field()];
  // The number of keys, the public one, and then the length of the private part and its two check numbers.
  at += 4;
  field();
  at += 12;
  if (String(cipher) !== 'none' || String(field()) !== 'ssh-rsa') return undefined;
  const next = (): bigint => BigInt(`0x${field().toString('hex')}`);
  const [n, e, d, qi, p, q] = [next(), next(), next(), next(), next(), next()];
  const numbers = Object.entries({ n, e, d, p, q, qi, dp: d % (p - 1n), dq: d % (q - 1n) }).map(([name, value]) => {
    const hex = value.toString(16);
    return [name, Buffer.from(hex.length % 2 ? `0${hex}` : hex, 'hex').toString('base64url')];
  });
  return createPrivateKey({ format: 'jwk', key: { kty: 'RSA', ...Object.fromEntries(numbers) } });
}
