// Public keys in the format of OpenSSH, which Node does not write.

import type { KeyObject } from 'node:crypto';

const CURVES: Record<string, string> = { prime256v1: 'nistp256', secp384r1: 'nistp384', secp521r1: 'nistp521' };

/** Each part after its length. */
export function framed(...parts: (Buffer | string)[]): Buffer {
  return Buffer.concat(
    parts.flatMap((part) => {
      const length = Buffer.alloc(4);
      length.writeUInt32BE(Buffer.byteLength(part));
      return [length, Buffer.from(part)];
    }),
  );
}

/** A number that is not negative, in as few bytes as leave its first bit clear. */
export function signed(bytes: Buffer): Buffer {
  const first = bytes.findIndex((byte) => byte !== 0);
  const digits = bytes.subarray(first < 0 ? bytes.length : first);
  return (digits[0] ?? 0) < 0x80 ? digits : Buffer.concat([Buffer.of(0), digits]);
}

export const fromJwk = (part = ''): Buffer => Buffer.from(part, 'base64url');

/** The name of the key's type, and its public numbers. Undefined for a curve that OpenSSH lacks. */
export function publicParts(key: KeyObject): [type: string, ...numbers: (Buffer | string)[]] | undefined {
  const curve = CURVES[key.asymmetricKeyDetails?.namedCurve ?? ''];
  if (key.asymmetricKeyType === 'ec' && !curve) return undefined;
  const { e, n, x, y } = key.export({ format: 'jwk' });
  if (curve) return [`ecdsa-sha2-${curve}`, curve, Buffer.concat([Buffer.of(4), fromJwk(x), fromJwk(y)])];
  return n ? ['ssh-rsa', signed(fromJwk(e)), signed(fromJwk(n))] : ['ssh-ed25519', fromJwk(x)];
}

/** A line of `authorized_keys` without its end, or empty for a curve that OpenSSH lacks. */
export function authorizedKey(key: KeyObject): string {
  const parts = publicParts(key);
  return parts ? `${parts[0]} ${framed(...parts).toString('base64')}` : '';
}
