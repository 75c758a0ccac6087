import { spend } from '../budget.ts';
import { normalized } from '../syntax/normalize.ts';
import { parseNumber } from './decimal.ts';
import { holdsSensitive, marked, unmarkedDeep } from './marks.ts';
import { factsOf, residualsIn, withinLimits } from './measure.ts';
import { type BigFloat, fromDouble, fromInteger } from './number.ts';
import { compareText, inSetOrder } from './order.ts';
import { record } from './recording.ts';
import { ANY, type Type } from './types.ts';
import type {
  BoolValue,
  ListValue,
  MapValue,
  NullValue,
  NumberValue,
  ObjectValue,
  Residual,
  StringValue,
  TupleValue,
  UnknownValue,
  Value,
} from './value.ts';

type Entries = Iterable<readonly [string, Value]>;

const TRUE: BoolValue = { kind: 'bool', value: true };
const FALSE: BoolValue = { kind: 'bool', value: false };

/** Text is kept in Unicode's composed form, so that what looks the same is equal. */
export const string = (text: string): StringValue => ({ kind: 'string', value: normalized(text) });

export const bool = (value: boolean): BoolValue => (value ? TRUE : FALSE);

/** A whole JavaScript number is taken as a count, and any other as the decimal that it prints as. */
export function number(value: number | bigint | BigFloat): NumberValue {
  if (typeof value === 'object') return { kind: 'number', value };
  if (typeof value === 'bigint' || Number.isSafeInteger(value)) return { kind: 'number', value: fromInteger(value) };
  return { kind: 'number', value: parseNumber(String(value)) ?? fromDouble(value) };
}

export const nullOf = (type: Type = ANY): NullValue => ({ kind: 'null', type });

/** The items must be of the type `element`. To convert them, use `convert(tuple(items), listOf(element))`. */
export const list = (element: Type, items: readonly Value[]): ListValue =>
  withinLimits({ kind: 'list', element, items });

/** The same holds here. It drops what is repeated, sorts the rest, and moves their marks to the set. */
export function set(element: Type, items: readonly Value[]): ListValue {
  const value: ListValue = { kind: 'set', element, items: inSetOrder(items.map(unmarkedDeep)) };
  return marked(withinLimits(value), items.some(holdsSensitive));
}

export const tuple = (items: readonly Value[]): TupleValue => withinLimits({ kind: 'tuple', items });

/** Of entries with the same key, the last one stays. */
function sorted(entries: Entries): Map<string, Value> {
  const all = Array.from(entries, ([key, value]) => [normalized(key), value] as const);
  spend(all.reduce((steps, [key]) => steps + 1 + (key.length >> 8), 0));
  return new Map(all.sort(([a], [b]) => compareText(a, b)));
}

export const map = (element: Type, entries: Entries): MapValue =>
  withinLimits({ kind: 'map', element, entries: sorted(entries) });

export const object = (entries: Entries): ObjectValue => withinLimits({ kind: 'object', entries: sorted(entries) });

function isPoisoned(node: Residual): boolean {
  return node.type === 'value' ? factsOf(node.value).isPoisoned : residualsIn(node).some(isPoisoned);
}

/** For an operation that may still fail, though no unknown value stands for it. */
export function noteRisk(residual: Residual): void {
  if (!isPoisoned(residual)) record(residual);
}

/** It gets no residual if the one given holds an unknown value that has none. */
export function unknown(type: Type = ANY, residual?: Residual): UnknownValue {
  if (!residual || isPoisoned(residual)) return withinLimits({ kind: 'unknown', type });
  record(residual);
  return withinLimits({ kind: 'unknown', type, residual });
}

/** A value as a part of a residual. */
export const held = (value: Value): Residual => ({ type: 'value', value });
