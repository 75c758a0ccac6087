import {
  HIDDEN,
  holdsSealed,
  isCompute,
  isExpression,
  isObject,
  isOutput,
  type Json,
  type JsonObject,
  NOT_KNOWN,
  partsOf,
  SENSITIVE,
  valueAt,
} from '../../base/index.ts';

/** Lists the stored outputs that were left out for a secret. They have no value, so no reference can pass one on. */
const HIDDEN_KEY = '$hidden';

/** Only in a plan: lists the outputs that are not known yet, or is `true` for all that have no value. */
const AWAITED_KEY = '$awaited';

/** Only in a plan: the entries that are known of lists that are awaited. The others are null. */
const ENTRIES_KEY = '$entries';

export function hiddenIn(stored: JsonObject): string[] {
  const names = stored[HIDDEN_KEY];
  return Array.isArray(names) ? names.map(String) : [];
}

/** Stored outputs for people. The result is never a value for a spec. */
export function shownOutputs(stored: JsonObject): JsonObject {
  const { [HIDDEN_KEY]: _, ...outputs } = stored;
  const shown = Object.entries(outputs).map(([name, value]) => [name, holdsSealed(value) ? SENSITIVE : value]);
  return Object.fromEntries([...shown, ...hiddenIn(stored).map((name) => [name, HIDDEN])]);
}

/** A value for people, with no sealed text and none that is still to be evaluated. */
export function masked(value: Json): Json {
  if (Array.isArray(value)) return value.map(masked);
  if (!isObject(value)) return value;
  if (!isExpression(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, item && masked(item)]));
  if (!needsMask(value)) return value;
  if (partsOf(value).some(isOutput)) return { $expr: [NOT_KNOWN] };
  return holdsSealed(value) ? SENSITIVE : HIDDEN;
}

export function needsMask(value: Json | undefined): boolean {
  return holdsSealed(value) || partsOf(value).some(isCompute);
}

/** Outputs of which a plan does not know these, or any that has no value. Otherwise one with no value is null. */
export function awaiting(outputs: JsonObject, names: string[] | true = true): JsonObject {
  return { ...outputs, [AWAITED_KEY]: names };
}

export function isAwaited(outputs: JsonObject, name: string): boolean {
  const names = outputs[AWAITED_KEY];
  return outputs[name] === undefined && (names === true || (Array.isArray(names) && names.includes(name)));
}

export function withEntries(outputs: JsonObject, lists: JsonObject): JsonObject {
  return { ...outputs, [ENTRIES_KEY]: lists };
}

/** The awaited lists, if the path leads into one of their entries that is known. */
export function entriesFor(outputs: JsonObject, path: (string | number)[]): JsonObject | undefined {
  const lists = outputs[ENTRIES_KEY];
  return isObject(lists) && path.length > 1 && valueAt(lists, path.slice(0, 2)) ? lists : undefined;
}

/** Those of `names`, and of any others, whose values are certain. One that the resource lacks is null. */
export function certainOutputs(outputs: JsonObject, names: string[]): JsonObject {
  const isCertain = (name: string): boolean =>
    ![HIDDEN_KEY, AWAITED_KEY, ENTRIES_KEY].includes(name) &&
    !isAwaited(outputs, name) &&
    !hiddenIn(outputs).includes(name);
  return Object.fromEntries(
    [...names, ...Object.keys(outputs)].filter(isCertain).map((it) => [it, outputs[it] ?? null]),
  );
}

/** Outputs to store, with only the names of the `hidden` ones. */
export function hiding(outputs: JsonObject, hidden: string[]): JsonObject {
  const kept = Object.fromEntries(Object.entries(outputs).filter(([name]) => !hidden.includes(name)));
  return hidden.length > 0 ? { ...kept, [HIDDEN_KEY]: hidden } : kept;
}
