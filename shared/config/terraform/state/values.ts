import { isExpression, isObject, type Json, type JsonObject } from '../../../base/index.ts';
import type { Path } from './read.ts';

/** Every text inside a value, with the way to it. */
export function textsIn(value: Json | undefined, path: Path = []): { path: Path; text: string }[] {
  if (typeof value === 'string') return value ? [{ path, text: value }] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => textsIn(item, [...path, index]));
  if (!isObject(value) || isExpression(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => textsIn(item, [...path, key]));
}

/** A copy of a spec with each text replaced. What is a reference already stays. */
export function mapTexts(spec: JsonObject, replace: (text: string, path: Path) => Json): JsonObject {
  const walk = (value: Json | undefined, path: Path): Json | undefined => {
    if (typeof value === 'string') return replace(value, path);
    if (Array.isArray(value)) return value.map((item, index) => walk(item, [...path, index]) ?? null);
    if (!isObject(value) || isExpression(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, walk(item, [...path, key])]));
  };
  return walk(spec, []) as JsonObject;
}
