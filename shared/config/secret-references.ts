// Turns a secret's value, where a spec holds it, into a reference to that secret.

import { type Host, isExpression, isObject, type Json, type JsonObject, type Part } from '../base/index.ts';
import { tellingSecrets } from '../engine/index.ts';

type Path = (string | number)[];

/** A shorter secret counts only as a whole value, or "1" would be found in every id. */
export const SHORTEST_PART = 8;

export const holds = (text: string, secret: string): boolean =>
  secret.length < SHORTEST_PART ? text === secret : text.includes(secret);

/** Where a cloud keeps any text, and so where it may hold a copy of what it was given for another resource. */
export const FREE_TEXT = ['metadata', 'labels', 'properties', 'description'];

/** A spec that was read from a cloud, with a reference wherever its free text holds one of the operator's secrets. */
export function withReferences(spec: JsonObject, env: Host['env']): JsonObject {
  const known = tellingSecrets({ env }).flatMap(([name, value]) =>
    [value, value.trim() || value].map((form) => [form, name] as const),
  );
  return mapTexts(spec, (text, [field]) => (FREE_TEXT.includes(String(field)) ? conceal(text, new Map(known)) : text));
}

export function conceal(text: string, supplied: Map<string, string>): Json {
  let parts: Part[] = [text];
  for (const [value, secret] of [...supplied].sort(([a], [b]) => b.length - a.length)) {
    parts = parts.flatMap((part): Part[] =>
      typeof part === 'string' && holds(part, value)
        ? part.split(value).flatMap((piece, index) => (index > 0 ? [{ secret }, piece] : [piece]))
        : [part],
    );
  }
  return parts.length === 1 ? text : { $expr: parts.filter((part) => part !== '') };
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
