import { getOrAdd } from '../../../base/index.ts';
import { applying } from '../../../language/evaluate/residual.ts';
import { convert } from '../../../language/values/convert.ts';
import { unknown } from '../../../language/values/make.ts';
import { ANY, type Type } from '../../../language/values/types.ts';
import type { Residual, Value } from '../../../language/values/value.ts';

// Every instance of a type shapes its outputs in the same way. So each expression is evaluated once, over a
// placeholder, and an instance gets a copy of only the nodes that lead to that.

type Copier = (residual: Residual) => unknown;

const PLACEHOLDER: Residual = { type: 'input', input: { resource: '', path: [] } };

const copiers = new Map<Type, Map<string, Copier>>();

/** Undefined for what does not hold the placeholder, and so can be shared. */
function copierOf(part: unknown): Copier | undefined {
  if (part === PLACEHOLDER) return (residual) => residual;
  if (typeof part !== 'object' || part === null) return undefined;
  const entries: [unknown, unknown][] = part instanceof Map ? [...part] : Object.entries(part);
  const inner = entries.map(([key, item]) => [key, copierOf(item), item] as const);
  const changing = inner.flatMap(([key, copy]) => (copy ? [[String(key), copy] as const] : []));
  if (changing.length === 0) return undefined;
  if (part instanceof Map) return (it) => new Map(inner.map(([key, copy, item]) => [key, copy ? copy(it) : item]));
  return (residual) => {
    const copied = (Array.isArray(part) ? [...part] : { ...part }) as Record<string, unknown>;
    for (const [key, copy] of changing) copied[key] = copy(residual);
    return copied;
  };
}

/** An expression of `v`, converted to `type`. */
export function reshape(text: string, type: Type, v: Value): Value {
  const evaluated = (v: Value): Value => convert(applying(text, { v }), type);
  if (v.kind !== 'unknown' || v.type.kind !== 'any' || v.sensitive || !v.residual) return evaluated(v);
  const ofType = getOrAdd(copiers, type, () => new Map<string, Copier>());
  const copy = getOrAdd(ofType, text, () => {
    const model = evaluated(unknown(ANY, PLACEHOLDER));
    return copierOf(model) ?? (() => model);
  });
  return copy(v.residual) as Value;
}
