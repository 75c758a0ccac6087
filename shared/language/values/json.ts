import type { Json } from '../../base/index.ts';
import { spend } from '../budget.ts';
import { LanguageError } from '../errors.ts';
import { VALUE_LIMITS } from './limits.ts';
import { bool, nullOf, number, object, string, tuple } from './make.ts';
import { tooDeep } from './measure.ts';
import { fromInteger, PRECISION, toDouble } from './number.ts';
import type { Value } from './value.ts';

/** As `jsondecode` reads it: an array is a tuple, and null has no type. */
export function fromJson(json: Json | undefined): Value {
  return read(json, 0);
}

function read(json: Json | undefined, depth: number): Value {
  spend();
  if (json === null || json === undefined) return nullOf();
  if (typeof json === 'string') return string(json);
  if (typeof json === 'boolean') return bool(json);
  if (typeof json === 'number') return number(Number.isSafeInteger(json) ? fromInteger(json, PRECISION) : json);
  if (depth >= VALUE_LIMITS.depth) throw tooDeep();
  if (Array.isArray(json)) return tuple(json.map((item) => read(item, depth + 1)));
  const entries = Object.entries(json).filter(([, item]) => item !== undefined);
  return object(entries.map(([key, item]) => [key, read(item, depth + 1)]));
}

/** Of a wholly known value. Marks are dropped, and a number becomes the nearest that JavaScript has. */
export function toJson(value: Value): Json {
  spend();
  switch (value.kind) {
    case 'unknown':
      throw new LanguageError('This value is not known until a resource has been made');
    case 'null':
      return null;
    case 'string':
    case 'bool':
      return value.value;
    case 'number': {
      const double = toDouble(value.value);
      if (!Number.isFinite(double)) throw new LanguageError('This number is too large for JSON');
      return double || 0;
    }
    case 'map':
    case 'object':
      return Object.fromEntries(Array.from(value.entries, ([key, item]) => [key, toJson(item)]));
    default:
      return value.items.map(toJson);
  }
}
