/** A range of IP addresses. A single address is one whose `length` is its `width`. */
export interface Prefix {
  /** The first address. */
  start: bigint;
  /** How many leading bits are fixed. */
  length: number;
  width: 32 | 128;
}

/** What the first 96 bits are in an IPv6 address that stands for an IPv4 one. */
const MAPPED = 0xffffn;

/** How many addresses share a prefix of this length. */
export const addressCount = ({ length, width }: Omit<Prefix, 'start'>): bigint => 1n << BigInt(width - length);

/** Reads `10.1.2.3/16` as `10.1.0.0/16`. */
export function parsePrefix(text: string): Prefix | undefined {
  const [, address = '', digits] = /^([^/]*)\/(\d+)$/.exec(text) ?? [];
  return prefixOf(address, Number(digits));
}

export function parseAddress(text: string): Prefix | undefined {
  return prefixOf(text, text.includes(':') ? 128 : 32);
}

export function showAddress(address: bigint, width: Prefix['width']): string {
  if (width === 32 || address >> 32n === MAPPED)
    return [24n, 16n, 8n, 0n].map((by) => (address >> by) & 255n).join('.');
  const groups = address
    .toString(16)
    .padStart(32, '0')
    .replace(/.{4}(?!$)/g, '$&:');
  // A URL shortens its host as RFC 5952 asks.
  return new URL(`http://[${groups}]`).hostname.slice(1, -1);
}

export function showPrefix(prefix: Prefix): string {
  const { start, length, width } = unmapped(prefix);
  return `${showAddress(start, width)}/${length}`;
}

function prefixOf(text: string, length: number): Prefix | undefined {
  const width = text.includes(':') ? 128 : 32;
  const address = width === 32 ? parseV4(text) : parseV6(text);
  if (address === undefined || !(length <= width)) return undefined;
  return unmapped({ start: address - (address % addressCount({ length, width })), length, width });
}

function unmapped(prefix: Prefix): Prefix {
  const { start, length } = prefix;
  return start >> 32n === MAPPED && length >= 96
    ? { start: start & 0xffffffffn, length: length - 96, width: 32 }
    : prefix;
}

/** Terraform reads `010` as ten, where libraries refuse it or read eight. */
function parseV4(text: string): bigint | undefined {
  const bytes = /^(\d+)\.(\d+)\.(\d+)\.(\d+)$/.exec(text)?.slice(1).map(Number);
  if (!bytes?.every((byte) => byte <= 255)) return undefined;
  return BigInt(bytes.reduce((sum, byte) => sum * 256 + byte));
}

function parseV6(text: string): bigint | undefined {
  const last = text.lastIndexOf(':') + 1;
  const v4 = parseV4(text.slice(last));
  const halves = (v4 === undefined ? text : `${text.slice(0, last)}0:0`).split('::', 3);
  const [head = [], tail = []] = halves.map((half) => (half === '' ? [] : half.split(':', 9)));
  const omitted = 8 - head.length - tail.length;
  if (halves.length === 1 ? omitted !== 0 : halves.length > 2 || omitted < 1) return undefined;
  const groups = [...head, ...Array<string>(omitted).fill('0'), ...tail];
  if (!groups.every((group) => /^0*[\da-f]{1,4}$/i.test(group))) return undefined;
  return groups.reduce((sum, group) => (sum << 16n) | BigInt(Number.parseInt(group, 16)), 0n) | (v4 ?? 0n);
}
