// IP addresses and ranges in specs.

import ipaddr from 'ipaddr.js';
import * as z from 'zod';
import { text } from '../sdk/fields.ts';
import type { FieldRule } from '../sdk/index.ts';

// ipaddr.js also takes the old octal and shortened forms of IPv4, which clouds refuse.
export const isAddress = (value: string): boolean =>
  ipaddr.IPv4.isValidFourPartDecimal(value) || ipaddr.IPv6.isValid(value);
export const isCidr = (value: string): boolean => ipaddr.isValidCIDR(value) && isAddress(value.split('/')[0] ?? '');

export const checked = (test: (value: string) => boolean, message: string): z.ZodType<string> =>
  text(z.string().trim().refine(test, message));

export const address = (): z.ZodType<string> => checked(isAddress, 'Must be an IP address, such as 192.0.2.10');

export const cidr = (): z.ZodType<string> => checked(isCidr, 'Must be a CIDR, such as 192.0.2.0/24');

export const addressOrCidr = (): z.ZodType<string> =>
  checked((value) => isAddress(value) || isCidr(value), 'Must be an IP address or a CIDR, such as 192.0.2.0/24');

export const versionOf = (addressOrRange: string): 4 | 6 => (addressOrRange.includes(':') ? 6 : 4);

/** The first and last address that an address or a CIDR stands for. Undefined if it is neither. */
export function rangeOf(value: unknown): [bigint, bigint] | undefined {
  if (typeof value !== 'string' || !(isAddress(value) || isCidr(value))) return undefined;
  const [written = '', length] = value.split('/');
  const bytes = ipaddr.parse(written).toByteArray();
  const number = bytes.reduce((sum, byte) => (sum << 8n) + BigInt(byte), 0n);
  const hosts = length === undefined ? 0n : (1n << BigInt(bytes.length * 8 - Number(length))) - 1n;
  return [number & ~hosts, number | hosts];
}

/** One spelling for all that mean the same: `2001:DB8::0:1` and `2001:db8::1/128`, or `10.0.0.5/24` and `10.0.0.0/24`. */
export function canonical(value: unknown): string {
  const range = rangeOf(value);
  return range ? `${versionOf(String(value))} ${range.join('-')}` : String(value ?? '');
}

export const sameAddress: FieldRule = { same: ({ from, to }) => canonical(from) === canonical(to) };
