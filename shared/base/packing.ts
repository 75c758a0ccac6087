// Compression of large, repetitive values that must fit in one item of the store.

import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { Json } from './json.ts';

/** A few bytes may stand for very many. */
export const MOST_UNPACKED = 4 * 2 ** 20;

export function pack(value: Json): string {
  return deflateRawSync(JSON.stringify(value)).toString('base64');
}

/** Throws if `pack` did not make the text, or if it stands for too much. */
export function unpack(text: string): Json {
  return JSON.parse(inflateRawSync(Buffer.from(text, 'base64'), { maxOutputLength: MOST_UNPACKED }).toString());
}
