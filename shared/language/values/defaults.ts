import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { NOWHERE } from '../nowhere.ts';
import { tryConvert } from './convert.ts';
import { itemsOf, typeOf } from './inspect.ts';
import { held, list, map, object, set, tuple, unknown } from './make.ts';
import { markedLike } from './marks.ts';
import { factsOfType, typesIn } from './measure.ts';
import { hasKnownOrder } from './order.ts';
import { isNeverNull } from './refinements.ts';
import type { Type } from './types.ts';
import { canConvert, unify, withoutOptional } from './unify.ts';
import type { Residual, Value } from './value.ts';

const holding = new WeakMap<Type, boolean>();

function holdsDefault(type: Type): boolean {
  if (!factsOfType(type).holdsOptional) return false;
  const own = type.kind === 'object' ? type.optional?.values() : undefined;
  return getOrAdd(holding, type, () => [...(own ?? [])].some(Boolean) || typesIn(type).some(holdsDefault));
}

/** Fills in the optional attributes that are missing or null, at any depth. Convert the result to `type` next. */
export function withDefaults(value: Value, type: Type): Value {
  if (value.kind === 'null' || !holdsDefault(type)) return value;
  spend(1 + itemsOf(value).length);
  if (value.kind === 'unknown' || (type.kind !== 'set' && !hasKnownOrder(value))) {
    if (!canConvert(typeOf(value), type)) return value;
    return markedLike(unknown(withoutOptional(type), { type: 'convert', of: held(value), to: type }), value);
  }
  const fill = (item: Value, inner: Type | undefined): Value => (inner ? withDefaults(item, inner) : item);
  const element = 'element' in type ? type.element : undefined;
  if ('items' in value) {
    const items = value.items.map((item, i) => fill(item, type.kind === 'tuple' ? type.elements[i] : element));
    const alike = value.kind === 'tuple' ? undefined : unified(items);
    if (!alike) return items.length === 0 ? value : markedLike(tuple(items), value);
    return markedLike((value.kind === 'set' ? set : list)(alike.element, alike.items), value);
  }
  if (!('entries' in value)) return value;
  const typeAt = (key: string): Type | undefined => (type.kind === 'object' ? type.attributes.get(key) : element);
  const entries = new Map(Array.from(value.entries, ([key, item]) => [key, fill(item, typeAt(key))]));
  for (const [name, fallback] of (type.kind === 'object' && type.optional) || []) {
    const [given, wanted] = [value.entries.get(name), typeAt(name)];
    if (!fallback || !wanted || (given && isNeverNull(given))) continue;
    if (given?.kind !== 'unknown') entries.set(name, withDefaults(fallback, wanted));
    else if (canConvert(given.type, wanted)) entries.set(name, unlessNull(given, fallback, wanted));
  }
  const alike = value.kind === 'map' ? unified([...entries.values()]) : undefined;
  if (!alike) return entries.size === 0 ? value : markedLike(object(entries), value);
  const pairs = Array.from(entries.keys(), (key, i) => [key, alike.items[i] as Value] as const);
  return markedLike(map(alike.element, pairs), value);
}

function unified(given: Value[]): { element: Type; items: Value[] } | undefined {
  const element = unify(given.map(typeOf));
  if (!element || factsOfType(element).holdsAny) return undefined;
  const items = given.map((item) => tryConvert(item, element));
  return items.every((item) => item !== undefined) ? { element, items } : undefined;
}

/** Whether the default applies is decided once the value is known, by an object with that one attribute. */
function unlessNull(given: Value, fallback: Value, type: Type): Value {
  const name = 'value';
  const to: Type = { kind: 'object', attributes: new Map([[name, type]]), optional: new Map([[name, fallback]]) };
  const of: Residual = { type: 'convert', of: held(object([[name, given]])), to };
  return markedLike(unknown(withoutOptional(type), { type: 'attribute', of, name, range: NOWHERE }), given);
}
