import { isExpression, isObject, type Json } from '../../../base/index.ts';
import type { Path } from './read.ts';

/** Every text inside a value, with the way to it. */
export function textsIn(value: Json | undefined, path: Path = []): { path: Path; text: string }[] {
  if (typeof value === 'string') return value ? [{ path, text: value }] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => textsIn(item, [...path, index]));
  if (!isObject(value) || isExpression(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => textsIn(item, [...path, key]));
}
