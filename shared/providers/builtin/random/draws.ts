// With a seed, the random provider's results are those of Go's math/rand: a lagged Fibonacci generator, whose state
// starts from the seed and a fixed table.

import { randomBytes } from 'node:crypto';
import { lazily } from '../../../base/index.ts';

/** Gives a whole number from 0 up to, but not including, `bound`. */
export type Draw = (bound: number) => number;

const [LENGTH, FEED] = [607, 334];
const MODULUS = 2n ** 31n - 1n;

const wrapped = (value: bigint): bigint => BigInt.asUintN(64, value);
const at = (values: bigint[], index: number): bigint => values[index] ?? 0n;

/** Go keeps its state in a ring that it walks backwards. Here it is in the order of use. */
const inOrder = (ring: bigint[]): bigint[] => ring.map((_, index) => at(ring, (LENGTH + FEED - 1 - index) % LENGTH));

/** Each word is made of three numbers from a small generator, `shift` bits apart. */
function wordsFrom(seed: bigint, shift: bigint): bigint[] {
  let x = seed;
  const next = (): bigint => {
    x = (x * 48_271n) % MODULUS;
    return x;
  };
  for (let skipped = 0; skipped < 20; skipped++) next();
  return Array.from({ length: LENGTH }, () => wrapped((next() << (2n * shift)) ^ (next() << shift) ^ next()));
}

/** The product of two polynomials, modulo the generator's own. Packed, they take one multiplication. */
function product(a: bigint[], b: bigint[]): bigint[] {
  const DIGITS = 36;
  const pack = (terms: bigint[]): bigint =>
    BigInt(
      `0x${terms
        .map((it) => it.toString(16).padStart(DIGITS, '0'))
        .reverse()
        .join('')}`,
    );
  const packed = (pack(a) * pack(b)).toString(16).padStart(2 * LENGTH * DIGITS, '0');
  const terms = Array.from({ length: 2 * LENGTH }, (_, power) => {
    const end = packed.length - power * DIGITS;
    return BigInt(`0x${packed.slice(end - 16, end)}`);
  });
  for (let power = terms.length - 1; power >= LENGTH; power--) {
    for (const lower of [power - LENGTH, power - LENGTH + FEED]) terms[lower] = at(terms, lower) + at(terms, power);
  }
  return terms.slice(0, LENGTH).map(wrapped);
}

/** Go's table is the generator's own state after 7.8e12 steps from the seed 1. Squaring gets there in 43. */
const table = lazily((): bigint[] => {
  const steps = 7_800_000_000_000;
  let jump = [1n];
  for (const bit of steps.toString(2)) jump = product(jump, bit === '1' ? [0n, ...jump] : jump);
  const run = inOrder(wordsFrom(1n, 10n));
  for (let index = 0; index < LENGTH; index++) run.push(wrapped(at(run, index) + at(run, index + FEED)));
  return Array.from({ length: LENGTH }, (_, place) => {
    const start = (2 * LENGTH + FEED - 1 - (steps % LENGTH) - place) % LENGTH;
    return wrapped(jump.reduce((sum, factor, power) => sum + factor * at(run, start + power), 0n));
  });
});

function crc64(text: string): bigint {
  let crc = wrapped(-1n);
  for (const byte of Buffer.from(text)) {
    crc ^= BigInt(byte);
    for (let bit = 0; bit < 8; bit++) crc = (crc >> 1n) ^ (crc & 1n ? 0xd8n << 56n : 0n);
  }
  return BigInt.asIntN(64, ~crc);
}

/** Gives 64 bits at a time. */
function seeded(seed: string): () => bigint {
  const start = ((crc64(seed) % MODULUS) + MODULUS) % MODULUS || 89_482_311n;
  const state = inOrder(wordsFrom(start, 20n).map((word, place) => word ^ at(table(), place)));
  let step = 0;
  return () => {
    const place = step++ % LENGTH;
    state[place] = wrapped(at(state, place) + at(state, (place + FEED) % LENGTH));
    return at(state, place);
  };
}

/** Without a seed, the numbers are from the system's secure source. */
export function drawing(seed?: string): Draw {
  const next = seed ? seeded(seed) : (): bigint => randomBytes(8).readBigUInt64BE();
  return (bound) => {
    const [n, bits] = [BigInt(bound), bound <= MODULUS ? 31n : 63n];
    const fair = (1n << bits) - ((1n << bits) % n);
    for (;;) {
      const value = BigInt.asUintN(63, next()) >> (63n - bits);
      if (value < fair) return Number(value % n);
    }
  };
}

export function permutation(length: number, draw: Draw): number[] {
  const order: number[] = [];
  for (let index = 0; index < length; index++) {
    const other = draw(index + 1);
    order[index] = order[other] ?? index;
    order[other] = index;
  }
  return order;
}
