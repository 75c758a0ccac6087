import { LIMITS } from './limits.ts';

export type Json = string | number | boolean | null | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether a text has so many values that it must not even be parsed. What is parsed is counted exactly. */
export function isTooDense(json: string): boolean {
  let values = 0;
  for (let at = 0; at < json.length; at++) {
    const sign = json[at];
    if (sign === '"') {
      for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === '\\') at++;
    } else if (sign === '{' || sign === '[' || sign === ',' || sign === ':') values += 1;
  }
  return values > 2 * LIMITS.values;
}

/** Undefined for a text that is not JSON. */
export function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object that a text holds, if it holds one of a size that can be read. */
export function objectIn(text: string): JsonObject | undefined {
  const value = isTooDense(text) ? undefined : jsonIn(text);
  return isObject(value) ? value : undefined;
}

/** The objects of a list. Any other value has none. */
export const objectsIn = (value: unknown): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

/** A deep copy of plain data, at a fraction of the cost of `structuredClone`. */
export function copy<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  const result = { ...value };
  for (const key in result) result[key] = copy(result[key]);
  return result;
}

/** Deep equality, in which key order and keys holding `undefined` do not count. */
export function equal(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => equal(item, b[index]));
  }
  if (isObject(a) && isObject(b)) {
    return Object.keys({ ...a, ...b }).every((key) => equal(a[key], b[key]));
  }
  return false;
}

/** Equality of two lists in any order. */
export function equalSets(a: unknown, b: unknown): boolean {
  if (!Array.isArray(a) || !Array.isArray(b)) return equal(a, b);
  const [ours, theirs] = [new Set(a.map(canonical)), new Set(b.map(canonical))];
  return ours.size === theirs.size && [...ours].every((item) => theirs.has(item));
}

/** The same text for values that are `equal`. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_, item: unknown) =>
    isObject(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1))) : item,
  );
}
