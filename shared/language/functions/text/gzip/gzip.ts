import { crc32 } from 'node:zlib';
import type { Budget } from '../../../budget.ts';
import { codeLengths, codeWords } from './huffman.ts';
import { type Token, tokensOf } from './matches.ts';

const HEADER = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const TOKENS_IN_BLOCK = 16_384;
const END_OF_BLOCK = 256;
const LENGTHS_ORDER = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/** A symbol of a Huffman code, and the plain bits that follow it. */
type Coded = [symbol: number, extra: number, extraBits: number];
type Field = [value: number, bits: number];

/**
 * The same bytes as Go's gzip gives when it is closed, flushed first or not, which zlib's are not. They often become a server's
 * `user_data`, where any other bytes would replace the server.
 */
export function gzip(data: Buffer, budget: Budget, isFlushed = true): Buffer {
  budget.step(500 + (data.length >> 3));
  const output = new Bits(data.length);
  for (const byte of HEADER) output.write([byte, 8]);
  let tokens: Token[] = [];
  for (const token of tokensOf(data, (candidates) => budget.step(1 + (candidates >> 3)))) {
    if (tokens.push(token) < TOKENS_IN_BLOCK) continue;
    writeBlock(output, tokens, data);
    tokens = [];
  }
  if (tokens.length > 0) writeBlock(output, tokens, data);
  if (isFlushed) writeStored(output, [], false);
  writeStored(output, [], true);
  for (const word of [crc32(data), data.length]) output.write([word & 0xffff, 16]).write([word >>> 16, 16]);
  return output.bytes();
}

class Bits {
  readonly #bytes: Buffer;
  #count = 0;

  constructor(dataLength: number) {
    // No block is longer than its data with nine bits a byte.
    this.#bytes = Buffer.alloc(2 * dataLength + 64);
  }

  write([value, bits]: Field): this {
    const at = this.#count >>> 3;
    this.#bytes.writeUInt32LE(this.#bytes.readUInt8(at) | (value << (this.#count % 8)), at);
    this.#count += bits;
    return this;
  }

  align(): this {
    return this.write([0, -this.#count & 7]);
  }

  bytes(): Buffer {
    return this.#bytes.subarray(0, this.#count / 8);
  }
}

function writeStored(output: Bits, bytes: Buffer | [], isLast: boolean): void {
  output.write([isLast ? 1 : 0, 3]).align();
  output.write([bytes.length, 16]).write([0xffff - bytes.length, 16]);
  for (const byte of bytes) output.write([byte, 8]);
}

/** In the smallest of the three forms: with the fixed codes, with codes of its own, or stored. */
function writeBlock(output: Bits, tokens: Token[], data: Buffer): void {
  const heads = tokens.map(({ start, length, distance }): Coded => {
    return distance ? codedLength(length) : [data.readUInt8(start), 0, 0];
  });
  heads.push([END_OF_BLOCK, 0, 0]);
  const tails = tokens.map(({ distance }) => (distance ? inSteps(distance - 1, 1) : undefined));
  const distances = tails.filter((tail) => tail !== undefined);
  // A block with no match must still describe a code for distances, and Go counts its one word in both sizes.
  if (distances.length === 0) distances.push([0, 0, 0]);

  const own = { heads: lengthsFor(heads, 15), tails: lengthsFor(distances, 15) };
  const forms = [
    { header: [[0b010, 3]] as Field[], heads: fixedLengths(), tails: new Array<number>(30).fill(5) },
    { header: headerFor(own.heads, own.tails), ...own },
  ].map((form) => ({
    ...form,
    size: form.header.reduce((sum, [, bits]) => sum + bits, sizeOf(heads, form.heads) + sizeOf(distances, form.tails)),
  }));
  const form = forms.reduce((best, other) => (other.size < best.size ? other : best));

  const start = tokens[0]?.start ?? 0;
  const size = tokens.reduce((sum, { length }) => sum + length, 0);
  if (size <= 0xffff && (size + 5) * 8 < form.size) {
    writeStored(output, data.subarray(start, start + size), false);
    return;
  }
  const [head, tail] = [encoderFor(form.heads), encoderFor(form.tails)];
  for (const field of form.header) output.write(field);
  heads.forEach((coded, at) => {
    output.write(head(coded)).write([coded[1], coded[2]]);
    const distance = tails[at];
    if (distance) output.write(tail(distance)).write([distance[1], distance[2]]);
  });
}

function codedLength(length: number): Coded {
  if (length === 258) return [285, 0, 0];
  const [symbol, extra, bits] = inSteps(length - 3, 2);
  return [END_OF_BLOCK + 1 + symbol, extra, bits];
}

/** Deflate gives each doubling of a number `2 ** precision` symbols, and the rest of it in plain bits. */
function inSteps(value: number, precision: number): Coded {
  const bits = Math.max(0, 31 - Math.clz32(value) - precision);
  return [(bits << precision) + (value >> bits), value & ((1 << bits) - 1), bits];
}

function fixedLengths(): number[] {
  return Array.from({ length: 288 }, (_, symbol) => (symbol < 144 || symbol >= 280 ? 8 : symbol < 256 ? 9 : 7));
}

/** It ends at the last symbol that is used. */
function lengthsFor(symbols: Coded[], limit: number): number[] {
  const counts: number[] = [];
  for (const [symbol] of symbols) counts[symbol] = (counts[symbol] ?? 0) + 1;
  return codeLengths(
    Array.from(counts, (count) => count ?? 0),
    limit,
  );
}

function sizeOf(symbols: Coded[], lengths: number[]): number {
  return symbols.reduce((sum, [symbol, , bits]) => sum + (lengths[symbol] ?? 0) + bits, 0);
}

function encoderFor(lengths: number[]): (coded: Coded) => Field {
  const words = codeWords(lengths);
  return ([symbol]) => [words[symbol] ?? 0, lengths[symbol] ?? 0];
}

/** Describes a block's own two codes, in a third. */
function headerFor(heads: number[], tails: number[]): Field[] {
  const runs = runsOf([...heads, ...tails]);
  const lengths = lengthsFor(runs, 7);
  const ordered = LENGTHS_ORDER.map((symbol) => lengths[symbol] ?? 0);
  const count = Math.max(4, ordered.findLastIndex((length) => length > 0) + 1);
  const encode = encoderFor(lengths);
  return [
    [0b100, 3],
    [heads.length - 257, 5],
    [tails.length - 1, 5],
    [count - 4, 4],
    ...ordered.slice(0, count).map((length): Field => [length, 3]),
    ...runs.flatMap((run): Field[] => [encode(run), [run[1], run[2]]]),
  ];
}

function runsOf(lengths: number[]): Coded[] {
  const runs: Coded[] = [];
  for (let at = 0; at < lengths.length; ) {
    const length = lengths[at] ?? 0;
    let count = 1;
    while (count < (length ? 6 : 138) && lengths[at + count] === length) count += 1;
    if (count < 3 || (length > 0 && lengths[at - 1] !== length)) count = 1;
    if (count === 1) runs.push([length, 0, 0]);
    else if (length > 0) runs.push([16, count - 3, 2]);
    else runs.push(count < 11 ? [17, count - 3, 3] : [18, count - 11, 7]);
    at += count;
  }
  return runs;
}
