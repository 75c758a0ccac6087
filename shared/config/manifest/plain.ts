import { isExpression, isObject, type Json, LIMITS } from '../../base/index.ts';
import { type Path, type Problems, quote } from './problems.ts';

export const TOO_DEEP = `Nested more than ${LIMITS.nesting} levels deep`;
export const TOO_DENSE = `There are more than ${LIMITS.values} keys and values`;

/** JavaScript gives the first a meaning, and the engine the second. */
export function isReservedKey(key: string): boolean {
  return key === '__proto__' || key === '$expr';
}

export function reservedKeyMessage(key: string): string {
  return `${quote(key)} is reserved, and cannot be a key`;
}

/** A copy of parsed JSON that is safe to walk: within the limits on nesting and on values, and without reserved keys. */
export function plain(data: unknown, at: Path, problems: Problems, expressionsIn?: string): Json {
  const path = [...at];
  let values = 0;
  const child = (step: string | number, value: unknown): Json => {
    values += typeof step === 'string' ? 2 : 1;
    if (values > LIMITS.values) problems.stop(at, TOO_DENSE);
    path.push(step);
    const copied = copy(value);
    path.pop();
    return copied;
  };
  const copy = (value: unknown): Json => {
    if (typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) {
      problems.add(path, 'This number is too long to keep all its digits. Put it in quotes');
    }
    if (typeof value !== 'object' || value === null) return (value ?? null) as Json;
    if (path.length - at.length >= LIMITS.nesting) problems.stop(path, TOO_DEEP);
    if (Array.isArray(value)) return value.map((item, index) => child(index, item));
    const object: Record<string, Json> = {};
    for (const key of Object.keys(value)) {
      const item = (value as Record<string, unknown>)[key];
      const isAllowed = key === '$expr' && expressionsIn !== undefined && path[at.length] === expressionsIn;
      if (isReservedKey(key) && !isAllowed) problems.add([...path, key], reservedKeyMessage(key));
      else if (item !== undefined) object[key] = child(key, item);
    }
    return object;
  };
  return copy(data);
}

/** The same for an event's data, in which only a compiled stack has expressions. Its reader checks each. */
export function plainData(data: unknown, at: Path, problems: Problems): Json {
  return plain(data, at, problems, 'compiled');
}

/** One step into a value, never into its prototype. */
export function childOf(value: unknown, step: string | number): Json | undefined {
  if (Array.isArray(value)) return typeof step === 'number' ? value[step] : undefined;
  return isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
}

/**
 * The path to the same field in the value as it was written. They differ because one block may be written with or
 * without a list around it.
 */
export function writtenPath(root: unknown, path: readonly PropertyKey[]): Path {
  const written: (string | number)[] = [];
  let value = root;
  for (const key of path) {
    const step = typeof key === 'symbol' ? String(key) : key;
    if (step === 0 && value !== undefined && !Array.isArray(value)) continue;
    if (typeof step === 'string' && Array.isArray(value) && value.length === 1) {
      written.push(0);
      value = value[0];
    }
    written.push(step);
    value = childOf(value, step);
  }
  return written;
}

export function bytesOf(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value) ?? '');
}

/** How many values it is made of, with itself. A reference is one. */
export function valuesIn(value: Json | undefined): number {
  if (isExpression(value)) return value.$expr.length;
  if (typeof value !== 'object' || value === null) return 1;
  return Object.values(value).reduce((sum: number, item) => sum + valuesIn(item), 1);
}
