// The items of `tolist([a, b])` get one type. While their own are not known, the list has a length, but `a` may yet
// have to become a string for the sake of `b`.

import { spend } from '../budget.ts';
import { NOWHERE } from '../nowhere.ts';
import { isUntyped, itemsOf, typeOf } from './inspect.ts';
import { held, list, map, number, object, tuple, unknown } from './make.ts';
import { markedLike } from './marks.ts';
import { ANY, mapOf } from './types.ts';
import type { Residual, Value } from './value.ts';

const conversions = new WeakMap<object, Residual>();
const commonMaps = new WeakSet<Residual>();

const partsOf = (value: Value): object => ('items' in value ? value.items : 'entries' in value ? value.entries : value);

/** Notes that a collection is only the first result of a conversion, which must be done again from the start. */
export function noteConversion(collection: Value, conversion: Residual): void {
  conversions.set(partsOf(collection), conversion);
}

export function conversionOf(value: Value): Residual | undefined {
  const node = conversions.get(partsOf(value));
  return node?.type === 'convert' && node.to.kind === value.kind ? node : undefined;
}

/** Values of one type, in which each part whose type is not known waits for those at the same place in the others. */
export function unifiedLater(values: readonly Value[]): readonly Value[] {
  spend(values.length);
  const untyped = [...new Set(values.filter(isUntyped))];
  if (untyped.length < 2) return values;
  const isWhole = untyped.some(({ kind }) => kind === 'unknown' || kind === 'set');
  const results = isWhole ? asItemsOfOneMap(untyped) : withPartsUnified(untyped);
  const replaced = new Map(untyped.map((value, index) => [value, markedLike(results[index] as Value, value)]));
  return values.map((value) => replaced.get(value) ?? value);
}

function asItemsOfOneMap(values: Value[]): Value[] {
  const [first, ...others] = values.map((it) =>
    it.kind === 'unknown' && it.residual?.type === 'index' ? it.residual.of : undefined,
  );
  if (first && commonMaps.has(first) && others.every((other) => other === first)) return values;
  // Unlike a list, a map takes a null beside an object.
  const all = held(object(values.map((it, index) => [String(index), it])));
  const of = held(unknown(mapOf(ANY), { type: 'convert', of: all, to: mapOf(ANY) }));
  commonMaps.add(of);
  return values.map((it, index) =>
    unknown(typeOf(it), { type: 'index', of, key: held(number(index)), range: NOWHERE }),
  );
}

function withPartsUnified(values: Value[]): Value[] {
  const rows = values.map(itemsOf);
  if (values.some((value) => 'element' in value)) {
    const all = unifiedLater(rows.flat()).values();
    return values.map((value) => withItems(value, () => all.next().value));
  }
  const columns = (rows[0] ?? []).map((_, index) => unifiedLater(rows.map((row) => row[index] as Value)));
  return values.map((value, row) => withItems(value, (index) => columns[index]?.[row]));
}

function withItems(value: Value, itemAt: (index: number) => Value | undefined): Value {
  if ('items' in value) {
    const items = value.items.map((item, index) => itemAt(index) ?? item);
    return 'element' in value ? list(value.element, items) : tuple(items);
  }
  if (!('entries' in value)) return value;
  const entries = Array.from(value.entries, ([key, item], index) => [key, itemAt(index) ?? item] as const);
  return 'element' in value ? map(value.element, entries) : object(entries);
}
