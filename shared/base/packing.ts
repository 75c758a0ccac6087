// Compression of large, repetitive values that must fit in one item of the store, or in one request.

import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Json } from './json.ts';

/** A few bytes may stand for very many. */
export const MOST_UNPACKED = 4 * 2 ** 20;

export function pack(value: Json): string {
  return deflateRawSync(JSON.stringify(value)).toString('base64');
}

/** Throws if `pack` did not make the text, or if it stands for too much. */
export function unpack(text: string, most = MOST_UNPACKED): Json {
  return JSON.parse(unpackText(text, most));
}

/** The JSON, for a caller that must look at it before it is parsed. Too much is a `RangeError`. */
export function unpackText(text: string, most: number): string {
  return inflateRawSync(Buffer.from(text, 'base64'), { maxOutputLength: most }).toString();
}
