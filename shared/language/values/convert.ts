import { didYouMean } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { isMistake, LanguageError } from '../errors.ts';
import { parseNumber, showNumber } from './decimal.ts';
import { describeType, holdsAny, isPoisoned, isUntyped, isWhollyKnown, itemsOf, sameType, typeOf } from './inspect.ts';
import { bool, held, list, map, noteRisk, nullOf, number, object, set, string, tuple, unknown } from './make.ts';
import { markedLike } from './marks.ts';
import { factsOf, typesIn } from './measure.ts';
import { hasKnownOrder } from './order.ts';
import type { Type } from './types.ts';
import { canConvert, convertedType, elementFor, fitsCollection, unify, withoutOptional } from './unify.ts';
import { noteConversion, unifiedLater } from './untyped.ts';
import type { Residual, Value } from './value.ts';

export { canConvert, unify, withoutOptional } from './unify.ts';

type Collection = Extract<Type, { element: Type }>;

/** Where in a value a conversion is. */
interface Place {
  parent?: Place;
  key?: string | number;
  /** Inside a sensitive value, whose keys no message may show. */
  isHidden: boolean;
}

function mismatch(place: Place, problem: string): LanguageError {
  let path = '';
  for (let step = place; step.parent; step = step.parent) {
    const { key } = step;
    const isName = typeof key === 'string' && /^[A-Za-z_][\w-]*$/.test(key);
    path = (isName ? `.${key}` : `[${key === undefined ? '(sensitive)' : JSON.stringify(key)}]`) + path;
  }
  return new LanguageError(path === '' ? problem : `at ${path.replace(/^\./, '')}, ${problem}`);
}

const required = (place: Place, to: Type, from: Type): LanguageError =>
  mismatch(place, `${describeType(to)} is required, not ${describeType(from)}`);

/**
 * The value as one of that type, with its marks. The error's message is a clause to put after a colon, such as
 * `at rules[0].port, a number is required, not a bool`. What is unknown is converted once it is known.
 */
export function convert(value: Value, type: Type): Value {
  return convertAt(value, type, { isHidden: false });
}

/** The same, or `undefined` if it does not fit. */
export function tryConvert(value: Value, type: Type): Value | undefined {
  try {
    return convert(value, type);
  } catch (error) {
    if (isMistake(error)) return undefined;
    throw error;
  }
}

function convertAt(value: Value, to: Type, place: Place): Value {
  if (to.kind === 'any' || sameType(typeOf(value), to)) return value;
  spend();
  if (value.kind === 'null' || value.kind === 'unknown') {
    if (!canConvert(value.type, to) && !mayYetFit(value, to)) throw required(place, to, value.type);
    return value.kind === 'null' ? markedLike(nullOf(convertedType(value.type, to)), value) : later(value, to);
  }
  return markedLike(convertKnown(value, to, value.sensitive ? { ...place, isHidden: true } : place), value);
}

/** Items that have no type in common may get one, once all their own are known. */
function mayYetFit(value: Value, to: Type): boolean {
  return isUntyped(value) && 'element' in to && holdsAny(to) && fitsCollection(typeOf(value).kind, to.kind);
}

function later(value: Value, to: Type): Value {
  const type = factsOf(value).holdsUntyped ? withoutOptional(to) : convertedType(typeOf(value), to);
  return markedLike(unknown(type, { type: 'convert', of: held(value), to }), value);
}

function convertKnown(value: Value, to: Type, place: Place): Value {
  if (to.kind === 'string' && value.kind === 'number') return string(showNumber(value.value));
  if (to.kind === 'string' && value.kind === 'bool') return string(String(value.value));
  if (to.kind === 'number' && value.kind === 'string') {
    const parsed = parseNumber(value.value);
    if (!parsed) throw mismatch(place, 'a number is required, and this string is not one');
    return number(parsed);
  }
  if (to.kind === 'bool' && value.kind === 'string') {
    if (/^(true|false|1|0)$/.test(value.value)) return bool(value.value === 'true' || value.value === '1');
    throw mismatch(place, 'a bool is required, and this string is neither "true" nor "false"');
  }
  if (to.kind === 'tuple' && value.kind === 'tuple') {
    const [wanted, given] = [to.elements.length, value.items.length];
    if (wanted !== given) throw mismatch(place, `a tuple of length ${wanted} is required, not of length ${given}`);
    return tuple(value.items.map((item, i) => convertAt(item, to.elements[i] as Type, inside(place, i))));
  }
  if (to.kind === 'object' && 'entries' in value) return toObject(value.entries, to, place);
  if ('element' in to && fitsCollection(value.kind, to.kind)) return toCollection(value, to, place);
  throw required(place, to, typeOf(value));
}

const inside = (parent: Place, key: Place['key']): Place => ({ parent, key, isHidden: parent.isHidden });

/** Terraform forgets that a null was sensitive when it converts what holds it. */
const plainIfNull = (value: Value): Value => (value.kind === 'null' && value.sensitive ? nullOf(typeOf(value)) : value);

function toObject(entries: ReadonlyMap<string, Value>, to: Type & { kind: 'object' }, place: Place): Value {
  return object(
    Array.from(to.attributes, ([name, type]) => {
      const given = entries.get(name);
      if (given) return [name, plainIfNull(convertAt(given, type, inside(place, to.sensitive ? undefined : name)))];
      if (to.optional?.has(name)) return [name, nullOf(withoutOptional(type))];
      if (to.sensitive) throw mismatch(place, 'an attribute is required whose name is sensitive');
      const others = place.isHidden ? [] : [...entries.keys()].filter((key) => !to.attributes.has(key));
      const hint = didYouMean(name, others).replace(/did you mean (.*)\?/, '$1 is given');
      throw mismatch(place, `the attribute ${JSON.stringify(name)} is required${hint}`);
    }),
  );
}

function toCollection(value: Value, to: Collection, place: Place): Value {
  const given = itemsOf(value);
  spend(given.length);
  if (given.length === 0) {
    if (!canConvert(typeOf(value), to)) throw required(place, to, typeOf(value));
    const element = to.element.kind === 'any' && 'element' in value ? value.element : withoutOptional(to.element);
    return to.kind === 'map' ? map(element, []) : { kind: to.kind, element, items: [] };
  }
  if (to.kind === 'list' && !hasKnownOrder(value)) return later(value, to);
  const keys = 'entries' in value ? [...value.entries.keys()] : undefined;
  const convertAll = (items: readonly Value[], type: Type): Value[] =>
    items.map((item, i) => convertAt(item, type, inside(place, keys ? (place.isHidden ? undefined : keys[i]) : i)));

  const items = convertAll(given, to.element);
  const collection = (element: Type, all: readonly Value[]): Value => {
    if (keys) return map(element, new Map(keys.map((key, i) => [key, all[i] as Value])));
    if (to.kind === 'set') return set(element, all.map(plainIfNull));
    return list(element, value.kind === 'tuple' ? all : all.map(plainIfNull));
  };
  if (!holdsAny(to.element)) return collection(withoutOptional(to.element), items);
  const alike = madeAlike(value, items, to, convertAll);
  const holdsUntyped = items.some((item) => factsOf(item).holdsUntyped);
  if (!alike && (holdsUntyped || (!isWhollyKnown(value) && holdsAny(typeOf(value))))) return later(value, to);
  if (!alike) throw mismatch(place, `all items of a ${to.kind} must have the same type`);
  const element = typeOf(alike[0] as Value);
  if ('element' in value || items.length < 2 || !holdsUntyped) return collection(element, alike);
  const result = collection(element, to.kind === 'set' ? alike : unifiedLater(alike));
  const of = held(keys ? object(keys.map((key, i) => [key, items[i] as Value])) : tuple(items));
  const conversion: Residual = { type: 'convert', of, to };
  // Their types may yet turn out to have none in common.
  noteRisk(conversion);
  noteConversion(result, conversion);
  return result;
}

/** Gives one type to the items of a collection whose element type has `any` in it, if that can be done now. */
function madeAlike(
  value: Value,
  given: Value[],
  to: Collection,
  convertAll: (items: Value[], type: Type) => Value[],
): Value[] | undefined {
  const toAll = (items: Value[] | undefined, type: Type | undefined): Value[] | undefined =>
    items && type && !items.some((item) => isGuess(item, type)) ? convertAll(items, type) : undefined;
  const common = commonType(value, given, to);
  let items = toAll(given, common);
  if (!items || !common) return undefined;
  // A type with `any` in it may have been met in several ways. Terraform tries once more, except for a set.
  const isStructured = to.kind === 'list' || (to.kind === 'map' && ('element' in common || common.kind === 'object'));
  if (holdsAny(common) && isStructured) items = toAll(items, unify(items.map(typeOf)) ?? common);
  const types = items?.map(typeOf) ?? [];
  const element = types.find(({ kind }) => kind !== 'any') ?? common;
  return types.every((type) => type.kind === 'any' || sameType(type, element)) ? toAll(items, element) : undefined;
}

/** The type for items that have each been converted to an element type with `any` in it. */
function commonType(value: Value, items: Value[], to: Collection): Type | undefined {
  if (to.element.kind === 'any') return 'element' in value ? value.element : elementFor(items.map(typeOf), to);
  const isUnified = to.kind === 'list' ? value.kind === 'tuple' : to.kind === 'map' && to.element.kind !== 'tuple';
  return isUnified ? unify(items.map(typeOf), value.kind !== 'map') : withoutOptional(to.element);
}

/** Whether its neighbours would force a type on a value whose own is not known yet. Only a string is sure to win. */
export function isGuess(value: Value, to: Type): boolean {
  if (isWhollyKnown(value) || to.kind === 'any' || to.kind === 'string') return false;
  const { holdsUntyped } = factsOf(value);
  if (!holdsUntyped && (!holdsAny(to) || isPoisoned(value))) return false;
  // A tuple that became a `list(any)` would lose the types of its items.
  if (value.kind === 'unknown') return holdsUntyped ? !sameType(value.type, to) : value.type.kind !== to.kind;
  spend();
  if (to.kind === 'object' && 'entries' in value) {
    return [...value.entries].some(([name, item]) => isGuess(item, to.attributes.get(name) ?? typeOf(item)));
  }
  const parts = typesIn(to);
  return itemsOf(value).some((item, i) => isGuess(item, parts['element' in to ? 0 : i] ?? typeOf(item)));
}
