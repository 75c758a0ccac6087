import { cachePer, getOrAdd } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { ArgumentError, LanguageError } from '../errors.ts';
import { callOf } from '../values/derived.ts';
import { isUntyped, itemsOf, sameType, typeOf } from '../values/inspect.ts';
import { list, map, noteRisk, object, string, tuple, unknown } from '../values/make.ts';
import { marked, markedLike, mayGainMark } from '../values/marks.ts';
import { compareText } from '../values/order.ts';
import { ANY, listOf, mapOf, STRING, type Type, tupleOf } from '../values/types.ts';
import type { MapValue, ObjectValue, Value } from '../values/value.ts';
import type { Builtin } from './builtin.ts';
import { anyValue, convertedAt, passedOn, typeAt, valueAt } from './operands.ts';

const STRING_LISTS = mapOf(listOf(STRING));

// Both are kept, as `contains(keys(m), k)` and `values(m)[i]` are often evaluated once for every entry.
const keysOf = cachePer((whole: MapValue | ObjectValue): Value => {
  spend(whole.entries.size);
  const keys = Array.from(whole.entries.keys(), (key) => string(key));
  return markedLike(whole.kind === 'map' ? list(STRING, keys) : tuple(keys), whole);
});

const valuesOf = cachePer((whole: MapValue | ObjectValue): Value => {
  spend(whole.entries.size);
  return markedLike(whole.kind === 'map' ? list(whole.element, itemsOf(whole)) : tuple(itemsOf(whole)), whole);
});

function attributesOf({ attributes }: Type & { kind: 'object' }): [string, Type][] {
  spend(attributes.size);
  return [...attributes].sort(([a], [b]) => compareText(a, b));
}

/** What `lookup` gives for a key that is not there. It must fit a map even if it is not used. */
function defaultOf(args: Value[], type: Type | undefined): Value | undefined {
  if (args.length > 3) throw new LanguageError('It takes two or three arguments');
  return args[2] && convertedAt(args, 2, type ?? ANY);
}

function missingKey(args: Value[]): Error {
  const { value, sensitive } = valueAt(args, 1, 'string');
  const key = sensitive ? 'such key' : `key ${JSON.stringify(value.slice(0, 100))}`;
  return new ArgumentError(1, `there is no ${key}, and no default is given`);
}

/** The type of all the arguments of `merge`, if that is one type of map. */
function commonMap(args: Value[]): (Type & { element: Type }) | undefined {
  let first: Type | undefined;
  let isShared = true;
  for (const [index, arg] of args.entries()) {
    const type = arg.kind === 'object' ? undefined : typeAt(args, index, 'map', 'object');
    // Terraform checks no type after one that is not known, so an empty list may follow a null.
    if (type?.kind === 'any') return undefined;
    first ??= type;
    isShared &&= type?.kind === 'map' && sameType(type, first ?? type);
  }
  return isShared && first?.kind === 'map' ? first : undefined;
}

/** Maps give a map only if their types are the same, which may not be known yet. */
const mayBeAlike = (args: Value[]): boolean =>
  args.length > 1 && args.some(isUntyped) && args.every((arg) => arg.kind !== 'object' && typeOf(arg).kind === 'map');

function keysAt(args: Value[], count: number): string[] {
  const { items } = valueAt(args, 0, 'list');
  if (items.length !== count) throw new ArgumentError(0, 'there must be as many keys as values');
  spend(count);
  return items.map((key, index) => {
    if (key.kind !== 'string') throw new ArgumentError(0, `at [${index}], a string is required, not null`);
    return key.value;
  });
}

export const MAP_FUNCTIONS: Record<string, Builtin> = {
  keys: {
    parameters: [{ ...passedOn('inputMap'), takesUnknown: 'whole' }],
    returns: ANY,
    call(args) {
      if (args[0]?.kind !== 'unknown') return keysOf(valueAt(args, 0, 'map', 'object'));
      const type = typeAt(args, 0, 'map', 'object');
      if (type.kind !== 'object' || mayGainMark(args[0])) {
        return markedLike(unknown(type.kind === 'map' ? listOf(STRING) : ANY), args[0]);
      }
      return marked(tuple(attributesOf(type).map(([name]) => string(name))), type.sensitive === true);
    },
  },
  lookup: {
    parameters: [passedOn('inputMap'), passedOn('key', STRING)],
    rest: anyValue('default'),
    returns(args) {
      const type = typeAt(args, 0, 'map', 'object');
      const fallback = defaultOf(args, type.kind === 'map' ? type.element : undefined);
      if (type.kind === 'map') return type.element;
      if (type.kind !== 'object' || args[1]?.kind !== 'string') return ANY;
      const found = type.attributes.get(args[1].value) ?? (fallback && typeOf(fallback));
      if (!found) throw missingKey(args);
      return found;
    },
    call(args) {
      const [whole, key] = [valueAt(args, 0, 'map', 'object'), valueAt(args, 1, 'string')];
      const fallback = defaultOf(args, whole.kind === 'map' ? whole.element : undefined);
      // The default is converted to the items' type, or fails to be.
      if (fallback && fallback.kind !== 'null' && whole.kind === 'map' && isUntyped(whole)) {
        if (!whole.entries.has(key.value)) return markedLike(unknown(), whole, key);
        noteRisk(callOf('lookup', args));
      }
      const found = whole.entries.get(key.value) ?? fallback;
      if (!found) throw missingKey(args);
      return markedLike(found, whole, key);
    },
  },
  merge: {
    parameters: [],
    rest: { ...passedOn('maps'), takesNull: true },
    returns: (args) => (mayBeAlike(args) ? ANY : (commonMap(args) ?? ANY)),
    call(args, { budget }) {
      const isSensitive = args.some(({ kind, sensitive }) => sensitive && kind !== 'null');
      if (mayBeAlike(args)) return marked(unknown(), isSensitive);
      const common = commonMap(args);
      const entries = new Map<string, Value>();
      for (const [index, arg] of args.entries()) {
        if (arg.kind === 'null' || ('items' in arg && arg.items.length === 0)) continue;
        const part = valueAt(args, index, 'map', 'object');
        budget.step(part.entries.size);
        for (const [key, item] of part.entries) entries.set(key, item);
      }
      return marked(common ? map(common.element, entries) : object(entries), isSensitive);
    },
  },
  transpose: {
    parameters: [{ name: 'values', type: STRING_LISTS }],
    returns: STRING_LISTS,
    call(args, { budget }) {
      const keysByItem = new Map<string, Value[]>();
      for (const [key, part] of valueAt(args, 0, 'map').entries) {
        if (part.kind !== 'list') throw new ArgumentError(0, 'no list in it may be null');
        budget.step(1 + part.items.length);
        const name = string(key);
        for (const item of part.items) {
          if (item.kind !== 'string') throw new ArgumentError(0, 'no string in it may be null');
          getOrAdd(keysByItem, item.value, (): Value[] => []).push(name);
        }
      }
      return map(
        listOf(STRING),
        Array.from(keysByItem, ([item, keys]) => [item, list(STRING, keys)]),
      );
    },
  },
  values: {
    parameters: [passedOn('mapping')],
    returns(args) {
      const type = typeAt(args, 0, 'map', 'object');
      if (type.kind === 'object') return tupleOf(attributesOf(type).map(([, attribute]) => attribute));
      return type.kind === 'map' ? listOf(type.element) : ANY;
    },
    call: (args) => valuesOf(valueAt(args, 0, 'map', 'object')),
  },
  zipmap: {
    parameters: [{ name: 'keys', type: listOf(STRING) }, passedOn('values')],
    returns(args) {
      const type = typeAt(args, 1, 'list', 'tuple');
      return type.kind === 'list' ? mapOf(type.element) : ANY;
    },
    call(args) {
      const values = valueAt(args, 1, 'list', 'tuple');
      const entries = keysAt(args, values.items.length).map((key, i) => [key, values.items[i] as Value] as const);
      return markedLike(values.kind === 'tuple' ? object(entries) : map(values.element, entries), values);
    },
  },
};
