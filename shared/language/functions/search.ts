// The functions that count a collection's items or look for some.

import { cachePer, getOrAdd } from '../../base/index.ts';
import { type Budget, spend } from '../budget.ts';
import { ArgumentError } from '../errors.ts';
import { lengthBounds } from '../values/bounds.ts';
import { unify } from '../values/convert.ts';
import { equals, isWhollyKnown, itemsOf, typeOf } from '../values/inspect.ts';
import { bool, list, number, unknown } from '../values/make.ts';
import { markedLike, mayGainMark } from '../values/marks.ts';
import { factsOfType } from '../values/measure.ts';
import { hasKnownOrder, identityOf } from '../values/order.ts';
import { ANY, BOOL, listOf, NUMBER, type Type } from '../values/types.ts';
import type { Value } from '../values/value.ts';
import type { Builtin, Parameter } from './builtin.ts';
import { convertedAt, typeAt, valueAt } from './operands.ts';
import { graphemesOf } from './text/graphemes.ts';

const searched = (name: string, type: Type = ANY): Parameter => ({ name, type, takesUnknown: 'inside' });

const keyOf = (value: Value): string => `${factsOfType(typeOf(value)).hash}:${identityOf(value)}`;

/** Kept for each list, since one is often searched once for every item of another. */
const positionsIn = cachePer((items: readonly Value[]) => {
  spend(items.length);
  const known = new Map<string, number[]>();
  const waiting: number[] = [];
  for (const [index, item] of items.entries()) {
    (isWhollyKnown(item) ? getOrAdd(known, keyOf(item), (): number[] => []) : waiting).push(index);
  }
  return { known, waiting };
});

/** The position of the first item that equals `value`, and of the first that may turn out to. */
function search(items: readonly Value[], value: Value): { sure?: number; possible?: number } {
  const { known, waiting } = positionsIn(items);
  const isKnown = isWhollyKnown(value);
  const first = (among: Iterable<number>, result: true | undefined): number | undefined => {
    for (const index of among) if (equals(items[index] as Value, value) === result) return index;
    return undefined;
  };
  if (!isKnown) return { possible: first(items.keys(), undefined) };
  return { sure: first(known.get(keyOf(value)) ?? [], true), possible: first(waiting, undefined) };
}

function lengthOf(args: Value[], budget: Budget): number | undefined {
  const value = args[0] as Value;
  if (value.kind === 'string') return graphemesOf(value.value, budget).length;
  if ('entries' in value) return value.entries.size;
  if ('items' in value) return hasKnownOrder(value) ? value.items.length : undefined;
  const type = typeAt(args, 0, 'string', 'list', 'tuple', 'set', 'map', 'object');
  if (mayGainMark(value)) return undefined;
  if (type.kind === 'tuple') return type.elements.length;
  if (type.kind === 'object') return type.attributes.size;
  const [least, most] = lengthBounds(value);
  return least === most ? least : undefined;
}

function typeOfKeys(args: Value[]): Type {
  const common = unify([typeAt(args, 1, 'list'), typeAt(args, 2, 'list')]);
  if (!common) throw new ArgumentError(2, 'its items must have the same type as the keys');
  return common;
}

const isTrue = (value: Value): boolean => value.kind === 'bool' && value.value;

export const SEARCH_FUNCTIONS: Record<string, Builtin> = {
  alltrue: {
    parameters: [searched('list', listOf(BOOL))],
    returns: BOOL,
    call(args, { budget }) {
      const { items } = valueAt(args, 0, 'list');
      budget.step(items.length);
      const other = items.find((item) => !isTrue(item));
      return other?.kind === 'unknown' ? unknown(BOOL) : bool(!other);
    },
  },
  anytrue: {
    parameters: [searched('list', listOf(BOOL))],
    returns: BOOL,
    call(args, { budget }) {
      const whole = valueAt(args, 0, 'list');
      budget.step(whole.items.length);
      if (whole.items.some(isTrue)) return bool(true);
      return isWhollyKnown(whole) ? bool(false) : unknown(BOOL);
    },
  },
  contains: {
    // A set may be known to hold the value while its order is not known.
    parameters: [{ name: 'list', type: ANY, takesUnknown: 'whole' }, searched('value')],
    returns: BOOL,
    call(args) {
      if (args[0]?.kind === 'unknown') return unknown(BOOL);
      const { sure, possible } = search(valueAt(args, 0, 'list', 'tuple', 'set').items, args[1] as Value);
      return sure === undefined && possible !== undefined ? unknown(BOOL) : bool(sure !== undefined);
    },
  },
  index: {
    parameters: [searched('list'), searched('value')],
    returns: NUMBER,
    call(args) {
      const { sure = Infinity, possible = Infinity } = search(
        valueAt(args, 0, 'list', 'tuple').items,
        args[1] as Value,
      );
      if (possible < sure) return unknown(NUMBER);
      if (sure === Infinity) throw new ArgumentError(1, 'the list has no such item');
      return number(sure);
    },
  },
  length: {
    parameters: [{ name: 'value', type: ANY, takesUnknown: 'whole', takesSensitive: true }],
    returns: NUMBER,
    call(args, { budget }) {
      const length = lengthOf(args, budget);
      return markedLike(length === undefined ? unknown(NUMBER) : number(length), args[0] as Value);
    },
  },
  matchkeys: {
    parameters: ['values', 'keys', 'searchset'].map((name) => searched(name, listOf(ANY))),
    returns(args) {
      typeOfKeys(args);
      return typeAt(args, 0, 'list');
    },
    call(args, { budget }) {
      const { element, items } = valueAt(args, 0, 'list');
      const common = typeOfKeys(args);
      if (valueAt(args, 1, 'list').items.length !== items.length) {
        throw new ArgumentError(1, 'there must be as many keys as values');
      }
      if (valueAt(args, 2, 'list').items.length === 0) return list(element, []);
      if (!args.slice(1).every(isWhollyKnown)) return unknown(listOf(element));
      const [keys = [], wanted = []] = [1, 2].map((index) => itemsOf(convertedAt(args, index, common)));
      budget.step(keys.length + wanted.length);
      const identities = new Set(wanted.map(identityOf));
      return list(
        element,
        items.filter((_, index) => identities.has(identityOf(keys[index] as Value))),
      );
    },
  },
};
