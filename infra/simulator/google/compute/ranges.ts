import { invalidField } from '../errors.ts';

const numberOf = (address: string): number => address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);

export const addressOf = (number: number): string => [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join('.');

/** The first and last address of an IPv4 range. */
export function boundsOf(range: string): [number, number] {
  const [, start = '', length] = /^(\d+(?:\.\d+){3})\/(\d+)$/.exec(range) ?? [];
  const [first, size] = [numberOf(start), 2 ** (32 - Number(length))];
  if (!(size >= 8 && first % size === 0)) throw invalidField('resource.ipCidrRange', range, 'Invalid IPCidrRange.');
  return [first, first + size - 1];
}

export function overlap(one: string, other: string): boolean {
  const [a, b] = [boundsOf(one), boundsOf(other)];
  return a[0] <= b[1] && b[0] <= a[1];
}

export function contains(range: string, address: string): boolean {
  const [first, last] = boundsOf(range);
  return numberOf(address) >= first && numberOf(address) <= last;
}
