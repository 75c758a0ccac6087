import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { sameNumber } from './decimal.ts';
import { number, string } from './make.ts';
import { markedType } from './marks.ts';
import { factsOf, factsOfType } from './measure.ts';
import { compareText } from './order.ts';
import { ANY, BOOL, NUMBER, objectOf, STRING, type Type, tupleOf } from './types.ts';
import type { ListValue, MapValue, Value } from './value.ts';

const types = new WeakMap<object, Type>();

export function typeOf(value: Value): Type {
  return value.sensitive ? markedType(unmarkedTypeOf(value)) : unmarkedTypeOf(value);
}

function unmarkedTypeOf(value: Value): Type {
  switch (value.kind) {
    case 'string':
      return STRING;
    case 'number':
      return NUMBER;
    case 'bool':
      return BOOL;
    case 'null':
    case 'unknown':
      return value.type;
    case 'tuple':
      return getOrAdd(types, value.items, () => tupleOf(value.items.map(typeOf)));
    case 'object':
      return getOrAdd(types, value.entries, () => objectOf(Array.from(value.entries, ([k, v]) => [k, typeOf(v)])));
    default:
      return { kind: value.kind, element: value.element };
  }
}

/** What a collection's items must be converted to once all are known. Types that were open are unified anew. */
export function settledType(value: ListValue | MapValue): Type {
  return { kind: value.kind, element: factsOf(value).holdsUntyped ? ANY : value.element };
}

/** Which attributes are optional does not count. */
export function sameType(a: Type, b: Type): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind) return false;
  if ('element' in a && 'element' in b) return sameType(a.element, b.element);
  if (a.kind === 'tuple' && b.kind === 'tuple') {
    if (a.elements.length !== b.elements.length || factsOfType(a).hash !== factsOfType(b).hash) return false;
    spend(1 + (a.elements.length >> 3));
    return a.elements.every((element, i) => sameType(element, b.elements[i] as Type));
  }
  if (a.kind === 'object' && b.kind === 'object') {
    if (a.attributes.size !== b.attributes.size || factsOfType(a).hash !== factsOfType(b).hash) return false;
    spend(1 + (a.attributes.size >> 3));
    for (const [name, attribute] of a.attributes) {
      const other = b.attributes.get(name);
      if (!other || !sameType(attribute, other)) return false;
    }
  }
  return true;
}

/** As a constraint is written, such as `list(object({ a = string }))`. Its attribute names may be sensitive. */
export function showType(type: Type): string {
  spend();
  if ('element' in type) return `${type.kind}(${showType(type.element)})`;
  if (type.kind === 'tuple') return `tuple([${type.elements.map(showType).join(', ')}])`;
  if (type.kind !== 'object') return type.kind;
  const attributes = [...type.attributes]
    .sort(([a], [b]) => compareText(a, b))
    .map(([name, attribute]) => {
      const shown = type.optional?.has(name) ? `optional(${showType(attribute)})` : showType(attribute);
      return `${/^[A-Za-z_][\w-]*$/.test(name) ? name : JSON.stringify(name)} = ${shown}`;
    });
  return attributes.length === 0 ? 'object({})' : `object({ ${attributes.join(', ')} })`;
}

/** For a message, such as `a list of strings`. It is short, and names no attribute. */
export function describeType(type: Type): string {
  const plural = (inner: Type): string =>
    'element' in inner && inner.element.kind !== 'any'
      ? `${inner.kind}s of ${plural(inner.element)}`
      : `${inner.kind}s`;
  if (type.kind === 'any') return 'a value of any type';
  if ('element' in type && type.element.kind !== 'any') return `a ${type.kind} of ${plural(type.element)}`;
  return type.kind === 'object' ? 'an object' : `a ${type.kind}`;
}

/** For a message: `null`, or what its type is. */
export const describe = (value: Value): string => (value.kind === 'null' ? 'null' : describeType(typeOf(value)));

export const isWhollyKnown = (value: Value): boolean => !factsOf(value).holdsUnknown;

/** Whether it holds an unknown value that nothing can give, as after a mistake. */
export const isPoisoned = (value: Value): boolean => factsOf(value).isPoisoned;

/** Whether it holds an unknown value whose type will be known later. A stand-in for a mistake never gets one. */
export const isUntyped = (value: Value): boolean => factsOf(value).holdsUntyped && !isPoisoned(value);

/** About how many steps a walk over all of it takes. */
export const sizeOf = (value: Value): number => factsOf(value).size;

export const holdsAny = (type: Type): boolean => factsOfType(type).holdsAny;

/** The values directly inside one, without its mark. */
export function itemsOf(value: Value): readonly Value[] {
  return 'items' in value ? value.items : 'entries' in value ? [...value.entries.values()] : [];
}

/** The keys and values that `for` sees, without the collection's mark. A set's items are their own keys. */
export function entriesOf(value: Value): [key: Value, value: Value][] {
  if ('entries' in value) return Array.from(value.entries, ([key, item]) => [string(key), item]);
  return itemsOf(value).map((item, index) => [value.kind === 'set' ? item : number(index), item]);
}

/** As `==` has it, marks aside. It is `undefined` if that depends on an unknown value. */
export function equals(a: Value, b: Value): boolean | undefined {
  if (a.kind === 'null' && b.kind === 'null') return true;
  const areKnown = isWhollyKnown(a) && isWhollyKnown(b);
  return areKnown && !sameType(typeOf(a), typeOf(b)) ? false : sameContent(a, b);
}

function sameContent(a: Value, b: Value): boolean | undefined {
  spend();
  if (a.kind === 'unknown' || b.kind === 'unknown') {
    const [pending, other] = a.kind === 'unknown' ? [a, b] : [b, a];
    if (other.kind === 'unknown' || other.kind === 'null') return undefined;
    return [other.kind, 'any'].includes(typeOf(pending).kind) ? undefined : false;
  }
  if (a.kind !== b.kind) return false;
  if (a.kind === 'number' && b.kind === 'number') return sameNumber(a.value, b.value);
  if (a.kind === 'string') spend(a.value.length >> 10);
  if ('value' in a && 'value' in b) return a.value === b.value;
  if (a.kind === 'set' && !(isWhollyKnown(a) && isWhollyKnown(b))) return undefined;
  if ('items' in a && 'items' in b) {
    return a.items.length === b.items.length && allSame(a.items.entries(), (index) => b.items[index]);
  }
  if ('entries' in a && 'entries' in b) {
    return a.entries.size === b.entries.size && allSame(a.entries, (key) => b.entries.get(key));
  }
  return true;
}

function allSame<K>(entries: Iterable<[K, Value]>, otherAt: (key: K) => Value | undefined): boolean | undefined {
  let result: true | undefined = true;
  for (const [key, item] of entries) {
    const other = otherAt(key);
    const isSame = other !== undefined && ((item === other && isWhollyKnown(item)) || sameContent(item, other));
    if (isSame === false) return false;
    result &&= isSame;
    if (item === other) spend();
  }
  return result;
}
