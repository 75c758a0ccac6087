import { isIP } from 'node:net';
import * as z from 'zod';

/** How a request asks for an address. */
export const fixedIpSchema = z.strictObject({ subnet_id: z.string().optional(), ip_address: z.string().optional() });

/** An address as a number, or undefined if it is none. */
export function parseAddress(text: string): bigint | undefined {
  const family = isIP(text);
  if (family === 4) return text.split('.').reduce((sum, part) => (sum << 8n) + BigInt(part), 0n);
  if (family !== 6 || /[.%]/.test(text)) return undefined;
  const [head = [], tail = []] = text.split('::').map((half) => (half ? half.split(':') : []));
  const groups: string[] = [...head, ...Array(8 - head.length - tail.length).fill('0'), ...tail];
  return groups.reduce((sum, group) => (sum << 16n) + BigInt(`0x${group}`), 0n);
}

/** Writes `value` in the family of `like`, which is an address or a CIDR. */
export function formatAddress(value: bigint, like: string): string {
  if (!like.includes(':')) return [24n, 16n, 8n, 0n].map((shift) => (value >> shift) & 255n).join('.');
  const full = value
    .toString(16)
    .padStart(32, '0')
    .replace(/.{4}(?!$)/g, '$&:');
  return new URL(`http://[${full}]`).hostname.slice(1, -1);
}

export function cidrRange(cidr: string): { first: bigint; last: bigint } | undefined {
  const [, text = '', length = ''] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  const address = parseAddress(text);
  const hostBits = (text.includes(':') ? 128 : 32) - Number(length);
  if (address === undefined || hostBits < 0) return undefined;
  const mask = (1n << BigInt(hostBits)) - 1n;
  return { first: address & ~mask, last: address | mask };
}

export function inCidr(text: string, cidr: string): boolean {
  const address = parseAddress(text);
  const range = cidrRange(cidr);
  return address !== undefined && range !== undefined && range.first <= address && address <= range.last;
}

export function overlap(one: string, other: string): boolean {
  const [a, b] = [cidrRange(one), cidrRange(other)];
  return !!a && !!b && one.includes(':') === other.includes(':') && a.first <= b.last && b.first <= a.last;
}

type Span = { first: bigint; last: bigint };

/** In order, with those that touch joined. */
function spansOf(cidrs: string[]): Span[] {
  const spans: Span[] = [];
  for (const span of cidrs.flatMap((cidr) => cidrRange(cidr) ?? []).sort((a, b) => (a.first < b.first ? -1 : 1))) {
    const before = spans.at(-1);
    if (!before || span.first > before.last + 1n) spans.push(span);
    else if (span.last > before.last) before.last = span.last;
  }
  return spans;
}

/** The fewest CIDRs that cover the span, in the family of `like`. */
function cidrsOf({ first, last }: Span, like: string): string[] {
  if (first > last) return [];
  let bits = 0n;
  while (first % (2n << bits) === 0n && first + (2n << bits) - 1n <= last) bits++;
  const cidr = `${formatAddress(first, like)}/${(like.includes(':') ? 128n : 32n) - bits}`;
  return [cidr, ...cidrsOf({ first: first + (1n << bits), last }, like)];
}

/** What `cidrs` cover and `holes` do not, as the fewest CIDRs. All are of one family. */
export function rangesMinus(cidrs: string[], holes: string[]): string[] {
  let spans = spansOf(cidrs);
  for (const hole of spansOf(holes)) {
    spans = spans.flatMap((span) =>
      hole.last < span.first || hole.first > span.last
        ? [span]
        : [
            { first: span.first, last: hole.first - 1n },
            { first: hole.last + 1n, last: span.last },
          ].filter(({ first, last }) => first <= last),
    );
  }
  return spans.flatMap((span) => cidrsOf(span, cidrs[0] ?? ''));
}

export const joinRanges = (cidrs: string[]): string[] => rangesMinus(cidrs, []);

/** The start of the smallest free range that has room for this prefix length. */
export function firstBlock(free: string[], length: number): string | undefined {
  const lengthOf = (cidr: string): number => Number(cidr.split('/')[1]);
  const [smallest] = free.filter((cidr) => lengthOf(cidr) <= length).sort((a, b) => lengthOf(b) - lengthOf(a));
  return smallest?.replace(/\d+$/, String(length));
}
