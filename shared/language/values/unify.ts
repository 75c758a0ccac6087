import { getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { sameType } from './inspect.ts';
import { factsOfType, typesIn } from './measure.ts';
import { ANY, objectOf, type Type, tupleOf } from './types.ts';

/** Without `mayFail`, only conversions count that succeed for every value: a number to a string, but not back. */
export function canConvert(from: Type, to: Type, mayFail = true): boolean {
  spend();
  if (from === to) return true;
  if (from.kind === 'any') return mayFail || to.kind === 'any';
  const can = (inner: Type, wanted: Type): boolean => canConvert(inner, wanted, mayFail);
  switch (to.kind) {
    case 'string':
      return ['string', 'number', 'bool'].includes(from.kind);
    case 'number':
    case 'bool':
      return from.kind === to.kind || (from.kind === 'string' && mayFail);
    case 'tuple':
      if (from.kind !== 'tuple' || from.elements.length !== to.elements.length) return false;
      return to.elements.every((wanted, i) => can(from.elements[i] as Type, wanted));
    case 'object':
      if (from.kind !== 'object' && !(from.kind === 'map' && mayFail)) return false;
      return [...to.attributes].every(([name, wanted]) => {
        const given = from.kind === 'object' ? from.attributes.get(name) : from.element;
        return (to.optional?.has(name) && (!given || from.kind === 'map')) || (given && can(given, wanted));
      });
    case 'list':
    case 'set':
    case 'map': {
      if (!fitsCollection(from.kind, to.kind) || (from.kind === 'list' && to.kind === 'set' && !mayFail)) return false;
      if ('element' in from) return can(from.element, to.element);
      const inner = typesIn(from);
      const element = inner.length === 0 ? to.element : elementFor(inner, to, mayFail);
      return element !== undefined && inner.every((type) => can(type, element));
    }
    case 'any':
      return true;
  }
}

export function fitsCollection(from: string, to: 'list' | 'set' | 'map'): boolean {
  return (to === 'map' ? ['map', 'object'] : ['list', 'set', 'tuple']).includes(from);
}

/** What the items of a tuple or an object are converted to when it becomes the collection `to`. */
export function elementFor(items: readonly Type[], to: Type & { element: Type }, mayFail = true): Type | undefined {
  if (to.element.kind !== 'any') return to.element;
  const element = unify(items, mayFail);
  return element?.kind === 'any' && to.kind !== 'map' && items.some(({ kind }) => kind !== 'any') ? undefined : element;
}

function distinct(types: readonly Type[]): Type[] {
  spend(types.length);
  const seen = new Map<number, Type[]>();
  return [...new Set(types)].filter((type) => {
    const alike = getOrAdd(seen, factsOfType(type).hash, () => []);
    return !alike.some((other) => sameType(type, other)) && alike.push(type);
  });
}

/** The one type that values of all these types can be converted to, if there is one. */
export function unify(given: readonly Type[], mayFail = true): Type | undefined {
  const types = distinct(given);
  if (types.length <= 1) return types[0];
  const kinds = new Set(types.map(({ kind }) => kind));
  const hasAny = kinds.delete('any');
  const fitsAll = (type: Type | undefined): Type | undefined =>
    type && types.every((from) => canConvert(from, type, mayFail)) ? type : undefined;
  const collection = (kind: 'list' | 'set' | 'map', of: Type[]): Type | undefined => {
    const element = unify(of.flatMap(typesIn), mayFail);
    return element && of.every((from) => canConvert(from, { kind, element }, mayFail)) ? { kind, element } : undefined;
  };
  const [only] = kinds.size === 1 ? kinds : [];
  if (only === 'list' || only === 'set' || only === 'map') return hasAny ? ANY : collection(only, types);
  if (only === 'tuple' || only === 'object') {
    if (hasAny) return ANY;
    const asCollection = (): Type | undefined => collection(only === 'tuple' ? 'list' : 'map', types);
    if (!types.every((type) => sameShape(type, types[0] as Type))) return asCollection();
    const structure = unifyParts(types, mayFail);
    return structure && (fitsAll(structure) ?? asCollection());
  }
  for (const [kind, structural] of [['list', 'tuple'] as const, ['map', 'object'] as const]) {
    if (kinds.size !== 2 || !kinds.has(kind) || !kinds.has(structural)) continue;
    const merged = collection(
      kind,
      types.filter((type) => type.kind === structural),
    );
    const result =
      merged &&
      unify(
        types.map((type) => (type.kind === structural ? merged : type)),
        mayFail,
      );
    if (result?.kind === kind) return result;
  }
  if (kinds.has('tuple') && kinds.has('object')) return undefined;
  return byPreference(types).find(fitsAll);
}

function sameShape(a: Type, b: Type): boolean {
  if (a.kind === 'tuple' && b.kind === 'tuple') return a.elements.length === b.elements.length;
  if (a.kind !== 'object' || b.kind !== 'object' || a.attributes.size !== b.attributes.size) return false;
  return [...a.attributes.keys()].every((name) => b.attributes.has(name));
}

/** The parts of a tuple or an object, in the order that one of the same shape has them. */
function partsLike(type: Type, model: Type): readonly Type[] {
  if (type.kind !== 'object' || model.kind !== 'object') return typesIn(type);
  return Array.from(model.attributes.keys(), (name) => type.attributes.get(name) as Type);
}

function unifyParts(types: Type[], mayFail: boolean): Type | undefined {
  const model = types[0] as Type;
  const rows = types.map((type) => partsLike(type, model));
  const parts: Type[] = [];
  for (const index of typesIn(model).keys()) {
    const column = rows.map((row) => row[index] as Type);
    const part = unify(column, mayFail);
    if (!part) return undefined;
    parts.push(part);
  }
  if (model.kind !== 'object') return tupleOf(parts);
  const isSensitive = types.every((type) => type.kind === 'object' && type.sensitive);
  return objectOf(
    Array.from(model.attributes.keys(), (name, index) => [name, parts[index] as Type]),
    isSensitive,
  );
}

const PREFERRED: Partial<Record<Type['kind'], Type['kind'][]>> = {
  string: ['number', 'bool'],
  list: ['tuple', 'set'],
  tuple: ['set'],
  map: ['object'],
};

/** Below 0 if `a` is the better type for both, above if `b` is, and 0 if neither. */
function preference(a: Type, b: Type): number {
  spend();
  if (a.kind !== b.kind) {
    const beats = (x: Type, y: Type): boolean => y.kind === 'any' || PREFERRED[x.kind]?.includes(y.kind) === true;
    return Number(beats(b, a)) - Number(beats(a, b));
  }
  if (!('element' in a) && !sameShape(a, b)) return 0;
  const others = partsLike(b, a);
  const parts = typesIn(a).map((part, index) => preference(part, others[index] as Type));
  return Number(parts.some((part) => part > 0)) - Number(parts.some((part) => part < 0));
}

/** Each type after all that are preferred to it, and otherwise as given. */
function byPreference(types: Type[]): Type[] {
  const worse = new Map(types.map((type) => [type, types.filter((other) => preference(type, other) < 0)]));
  const betterLeft = new Map<Type, number>();
  for (const type of [...worse.values()].flat()) betterLeft.set(type, (betterLeft.get(type) ?? 0) + 1);
  const order = types.filter((type) => !betterLeft.has(type));
  for (const type of order) {
    for (const next of worse.get(type) ?? []) {
      betterLeft.set(next, (betterLeft.get(next) ?? 0) - 1);
      if (betterLeft.get(next) === 0) order.push(next);
    }
  }
  return order;
}

const plain = new WeakMap<Type, Type>();

/** The type that a value has once it meets this constraint. */
export function withoutOptional(type: Type): Type {
  if (!factsOfType(type).holdsOptional) return type;
  return getOrAdd(plain, type, (): Type => {
    if ('element' in type) return { kind: type.kind, element: withoutOptional(type.element) };
    if (type.kind !== 'object') return tupleOf(typesIn(type).map(withoutOptional));
    return objectOf(Array.from(type.attributes, ([name, attribute]) => [name, withoutOptional(attribute)]));
  });
}

/** The type of a null or unknown value after conversion: `to`, with what `from` has in the place of each `any`. */
export function convertedType(from: Type | undefined, to: Type): Type {
  if (!from || from.kind === 'any' || !factsOfType(to).holdsAny) return withoutOptional(to);
  spend();
  if ('element' in to) return { kind: to.kind, element: convertedType(unify(typesIn(from)), to.element) };
  if (to.kind === 'tuple') return tupleOf(to.elements.map((element, i) => convertedType(typesIn(from)[i], element)));
  if (to.kind !== 'object') return from;
  const given = (name: string): Type | undefined =>
    from.kind === 'object' ? from.attributes.get(name) : typesIn(from)[0];
  return objectOf(
    Array.from(to.attributes, ([name, attribute]) => [name, convertedType(given(name), attribute)]),
    to.sensitive,
  );
}
