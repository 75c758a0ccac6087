// The key that seals sensitive values.

import { hkdfSync, randomBytes } from 'node:crypto';
import { refuse } from '../shared/base/index.ts';

const SHORTEST = 32;
const MAKE_ONE = 'Make one with "openssl rand -hex 32"';

export function newKey(): string {
  return randomBytes(32).toString('hex');
}

/** Tells one key from another, and is of no use in opening anything. */
export function fingerprintOf(key: string): string {
  return Buffer.from(hkdfSync('sha256', key, 'pawl/fingerprint', '', 8)).toString('hex');
}

/** No key is stretched, so whoever has the store could guess a short one. */
export function strongKey(key: string, what = 'PAWL_KEY', advice = MAKE_ONE): string {
  if (key.trim().length < SHORTEST)
    refuse('invalid', `${what} must be at least ${SHORTEST} characters long. ${advice}`);
  return key;
}

/** A deployment's functions must have the key too, so the command never makes one up. */
export function deployedKey(key: string | undefined, howToSet: string): string {
  if (key) return strongKey(key);
  return refuse('secret_missing', `Sensitive values need a key, and PAWL_KEY is not set. ${MAKE_ONE}, and ${howToSet}`);
}
