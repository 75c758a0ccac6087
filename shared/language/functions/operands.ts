// What the functions on numbers and collections share to declare and read their arguments.

import { ArgumentError, isMistake } from '../errors.ts';
import { convert } from '../values/convert.ts';
import { describe, sameType, typeOf } from '../values/inspect.ts';
import { factsOf } from '../values/measure.ts';
import { isInteger } from '../values/number.ts';
import { ANY, type Type } from '../values/types.ts';
import type { NumberValue, Value } from '../values/value.ts';
import type { Parameter } from './builtin.ts';

/** A parameter whose items are passed on as they are, unknown or sensitive. */
export const passedOn = (name: string, type: Type = ANY): Parameter => ({
  name,
  type,
  takesUnknown: 'inside',
  takesSensitive: true,
});

/** A parameter that takes every value as it is. */
export const anyValue = (name: string): Parameter => ({
  name,
  type: ANY,
  takesNull: true,
  takesUnknown: 'whole',
  takesSensitive: true,
});

/** The type of an argument, which must be of one of these kinds if it is known. */
export function typeAt<K extends Type['kind']>(
  args: Value[],
  index: number,
  ...kinds: K[]
): Type & { kind: K | 'any' } {
  const value = args[index] as Value;
  const type = typeOf(value);
  if (type.kind === 'any' || kinds.includes(type.kind as K)) return type as Type & { kind: K };
  const hint = type.kind === 'set' && kinds.includes('list' as K) ? '. To give it an order, use tolist or sort' : '';
  const names = kinds.map((kind) => (kind === 'object' ? 'an object' : `a ${kind}`));
  const wanted = names.join(', ').replace(/,(?!.*,)/, ' or');
  throw new ArgumentError(index, `${wanted} is required, not ${describe(value)}${hint}`);
}

/** An argument that is neither null nor unknown, and must be of one of these kinds. */
export function valueAt<K extends Type['kind']>(args: Value[], index: number, ...kinds: K[]): Value & { kind: K } {
  const value = args[index] as Value;
  if (!kinds.includes(value.kind as K)) typeAt(args, index, ...kinds);
  return value as Value & { kind: K };
}

export const textAt = (args: Value[], index: number): string => valueAt(args, index, 'string').value;

export function integerAt(args: Value[], index: number): bigint {
  const { value } = args[index] as NumberValue;
  if (!isInteger(value)) throw new ArgumentError(index, 'a whole number is required');
  return value.mantissa;
}

/** Terraform refuses a larger index or size, whatever it is used for. */
export function int64At(args: Value[], index: number): bigint {
  const integer = integerAt(args, index);
  if (BigInt.asIntN(64, integer) !== integer) throw new ArgumentError(index, 'the number must fit in 64 bits');
  return integer;
}

export function convertedAt(args: Value[], index: number, type: Type): Value {
  try {
    return convert(args[index] as Value, type);
  } catch (error) {
    throw isMistake(error) ? new ArgumentError(index, error.message) : error;
  }
}

/** Whether the type that values have in common may yet change, once all their own are known. A string always wins. */
export function isTentative(common: Type, values: Value[]): boolean {
  if ((common.kind === 'set' ? common.element : common).kind === 'string') return false;
  const untyped = new Set(values.filter((value) => factsOf(value).holdsUntyped));
  if (untyped.size !== 1) return untyped.size > 1;
  const [first = ANY, ...others] = values.filter((it) => it.kind !== 'null' || it.type.kind !== 'any').map(typeOf);
  return others.some((type) => !sameType(type, first));
}
