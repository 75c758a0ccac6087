// Texts of several lines, such as cloud-init, as people read them.

import { isUtf8 } from 'node:buffer';
import { gunzipSync } from 'node:zlib';
import { HIDDEN, isExpression, type Json, NOT_KNOWN, SENSITIVE, showPart } from '../../base/index.ts';
import type { Stretch } from './alignment.ts';

export interface Text {
  text: string;
  /** How the value holds it, if not as it is. */
  encoding?: 'base64' | 'gzip and base64';
}

export type TextLine = { type: 'same' | 'removed' | 'added'; text: string } | { type: 'skipped'; count: number };

const CONTEXT = 3;
/** A few compressed bytes may stand for very many. */
const LONGEST_DECODED = 2 ** 20;

export function isMask(value: Json | undefined): boolean {
  const [only, second] = isExpression(value) ? value.$expr : [value];
  return second === undefined && (only === SENSITIVE || only === HIDDEN || only === NOT_KNOWN);
}

/** Undefined for what is no text, or only stands in for one. References are as their author wrote them. */
export function textIn(value: Json | undefined): Text | undefined {
  if (isMask(value)) return undefined;
  if (typeof value === 'string') return decoded(value) ?? { text: value };
  const isJoined = isExpression(value) && value.$expr.length > 1;
  return isJoined ? { text: value.$expr.map(showPart).join('') } : undefined;
}

/** A word may be base64 by chance, so the result must be lines of text. */
function decoded(value: string): Text | undefined {
  const compact = value.replace(/\r?\n/g, '');
  if (compact.length % 4 !== 0 || !/^[A-Za-z0-9+/]{14,}={0,2}$/.test(compact)) return undefined;
  const given = Buffer.from(compact, 'base64');
  const isCompressed = given[0] === 0x1f && given[1] === 0x8b;
  const bytes = isCompressed ? decompressed(given) : given;
  const text = bytes && isUtf8(bytes) ? bytes.toString() : '';
  if (!text.includes('\n') || /[^\P{Cc}\t\r\n]/u.test(text)) return undefined;
  return { text, encoding: isCompressed ? 'gzip and base64' : 'base64' };
}

function decompressed(bytes: Buffer): Buffer | undefined {
  try {
    return gunzipSync(bytes, { maxOutputLength: LONGEST_DECODED });
  } catch {
    return undefined;
  }
}

export function linesOf({ text }: Text): string[] {
  return text === '' ? [] : text.replace(/\r?\n$/, '').split(/\r?\n/);
}

/** The lines that change, each with a few around it. */
export function withContext(before: string[], after: string[], stretches: Stretch[]): TextLine[] {
  const taken = (type: 'same' | 'removed' | 'added', lines: string[], indexes: number[]): TextLine[] =>
    indexes.map((at) => ({ type, text: lines[at] ?? '' }));
  return stretches.flatMap((stretch, at): TextLine[] => {
    if (!stretch.isSame) return [...taken('removed', before, stretch.before), ...taken('added', after, stretch.after)];
    const [head, tail] = [at > 0 ? CONTEXT : 0, at < stretches.length - 1 ? CONTEXT : 0];
    const count = stretch.after.length - head - tail;
    if (count < 2) return taken('same', after, stretch.after);
    return [
      ...taken('same', after, stretch.after.slice(0, head)),
      { type: 'skipped', count },
      ...taken('same', after, stretch.after.slice(head + count)),
    ];
  });
}
