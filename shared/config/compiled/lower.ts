// Turns a value of the language into what a spec, an output or a condition stores.

import { type Json, type JsonObject, type Part, RESERVED_KEYS } from '../../base/index.ts';
import { LanguageError } from '../../language/errors.ts';
import { printResidual } from '../../language/evaluate/stored.ts';
import { isWhollyKnown } from '../../language/values/inspect.ts';
import { toJson } from '../../language/values/json.ts';
import { unmarkedDeep } from '../../language/values/marks.ts';
import type { Type } from '../../language/values/types.ts';
import type { MapValue, ObjectValue, Residual, Value } from '../../language/values/value.ts';

/** Gives a value's sealed text, as `sealer` does. It is called only for what is sensitive. */
export type Seal = (value: Json) => string;

interface Lowering {
  seal: Seal;
  keepsNull: boolean;
}

/** Throws a `LanguageError` for a key that Pawl reserves, and for an unknown value that nothing can give. */
export function lower(value: Value, seal: Seal): Json {
  return walk(value, { seal, keepsNull: true });
}

/** For a spec, in which a field or an attribute that is null is left out. Each field is sealed by itself. */
export function lowerFields(fields: ObjectValue, seal: Seal): JsonObject {
  return entriesIn(fields, { seal, keepsNull: false });
}

function walk(value: Value, lowering: Lowering): Json {
  if (value.sensitive && isWhollyKnown(value))
    return { $expr: [{ sealed: lowering.seal(walk(unmarkedDeep(value), lowering)) }] };
  if (value.kind === 'unknown' && !value.sensitive && value.residual && needsNoConversion(value.type)) {
    const parts = bareParts(value.residual);
    if (parts) return { $expr: parts };
  }
  // Items of a set that are not known yet may turn out equal, and in another order.
  const isWhole = value.kind === 'unknown' || value.sensitive || (value.kind === 'set' && !isPlainSet(value.items));
  if (isWhole) return computed(value, lowering.seal);
  if ('entries' in value) return entriesIn(value, lowering);
  return 'items' in value ? value.items.map((item) => walk(item, lowering)) : toJson(value);
}

/** An output comes as JSON, which has no order for a set, and may have more attributes than an object's type. */
function needsNoConversion(type: Type): boolean {
  if (type.kind === 'list' || type.kind === 'map') return needsNoConversion(type.element);
  return !['set', 'object', 'tuple'].includes(type.kind);
}

function isPlainSet(items: readonly Value[]): boolean {
  return items.length < 2 || items.every(isWhollyKnown);
}

function entriesIn({ entries, sensitive }: ObjectValue | MapValue, lowering: Lowering): JsonObject {
  const kept = [...entries].filter(([, item]) => lowering.keepsNull || item.kind !== 'null');
  return Object.fromEntries(
    kept.map(([key, item]) => {
      if (RESERVED_KEYS.includes(key)) throw new LanguageError(`The key "${key}" is kept for Pawl's own use`);
      return [key, walk(sensitive ? { ...item, sensitive } : item, lowering)];
    }),
  );
}

function computed(value: Value, seal: Seal): Json {
  const { text, inputs, holdsSensitive } = printResidual(value);
  return { $expr: [{ compute: holdsSensitive || value.sensitive ? { sealed: seal(text) } : text, inputs }] };
}

/** An input alone, or inputs between texts. These need no evaluation, and a plan shows what they refer to. */
function bareParts(residual: Residual): Part[] | undefined {
  if (residual.type === 'input') return [residual.input];
  if (residual.type !== 'template' || residual.parts.length < 2) return undefined;
  const parts = residual.parts.map(barePart);
  return parts.every((part) => part !== undefined) ? parts : undefined;
}

function barePart(residual: Residual): Part | undefined {
  if (residual.type === 'input') return residual.input;
  if (residual.type !== 'value' || residual.value.sensitive) return undefined;
  const { value } = residual;
  if (value.kind === 'string') return value.value;
  return value.kind === 'unknown' && value.residual ? barePart(value.residual) : undefined;
}
