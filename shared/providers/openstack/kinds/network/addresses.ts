import ipaddr from 'ipaddr.js';
import * as z from 'zod';
import { text } from '../../../../sdk/fields.ts';
import { checked, isAddress, isCidr, rangeOf, versionOf } from '../../../addresses.ts';

export { address, addressOrCidr, canonical, cidr, sameAddress, versionOf } from '../../../addresses.ts';

/** Empty text stands for "any", as a variable that is not set gives it. */
export const addressOrEmpty = (): z.ZodType<string> =>
  checked((value) => value === '' || isAddress(value), 'Must be an IP address, such as 192.0.2.10');

export const mac = (): z.ZodType<string> =>
  text(
    z
      .string()
      .trim()
      .toLowerCase()
      .regex(/^[0-9a-f]{2}(:[0-9a-f]{2}){5}$/, 'Must be a MAC address, such as fa:16:3e:00:00:01'),
  );

/** An address or a CIDR as Neutron writes it. */
export function normalized(value: string): string {
  if (isAddress(value)) return ipaddr.parse(value).toString();
  if (!isCidr(value)) return value;
  const family = versionOf(value) === 6 ? ipaddr.IPv6 : ipaddr.IPv4;
  return `${family.networkAddressFromCIDR(value)}/${Number(value.split('/')[1])}`;
}

export function overlap(one: string, other: string): boolean {
  const [a, b] = [rangeOf(one), rangeOf(other)];
  return !!a && !!b && versionOf(one) === versionOf(other) && a[0] <= b[1] && b[0] <= a[1];
}

/** The CIDRs that make up the part of `ranges` which is in none of `others`. */
export function rangesWithout(ranges: string[], others: string[]): string[] {
  const lengthOf = (range: string): number => Number(range.split('/')[1]);
  return ranges.map(normalized).flatMap((range) => {
    const near = others.filter((other) => overlap(range, other));
    if (near.length === 0) return [range];
    // Of two CIDRs that overlap, one holds the other.
    if (near.some((other) => lengthOf(other) <= lengthOf(range))) return [];
    const family = versionOf(range) === 6 ? ipaddr.IPv6 : ipaddr.IPv4;
    const ends = [family.networkAddressFromCIDR(range), family.broadcastAddressFromCIDR(range)];
    const halves = ends.map((end) => `${end}/${lengthOf(range) + 1}`);
    return rangesWithout(halves, near);
  });
}

/** The gateway that Neutron gives a new subnet: the first host for IPv4, and the prefix itself for IPv6. */
export function usualGateway(range: string): string {
  if (versionOf(range) === 6) return ipaddr.IPv6.networkAddressFromCIDR(range).toString();
  const [a, b, c, d = 0] = ipaddr.IPv4.networkAddressFromCIDR(range).octets;
  return [a, b, c, d + 1].join('.');
}

/** Whether SLAAC made this address from the MAC address. Neutron adds those by itself, and never lets them go. */
export function isAutomatic(value: string, macAddress: string): boolean {
  if (!ipaddr.IPv6.isValid(value)) return false;
  const [first = 0, ...rest] = macAddress.split(':').map((pair) => Number.parseInt(pair, 16));
  const expected = [first ^ 2, ...rest.slice(0, 2), 0xff, 0xfe, ...rest.slice(2)];
  return ipaddr.parse(value).toByteArray().slice(8).join() === expected.join();
}
