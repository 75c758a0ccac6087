import { applying } from '../../../language/evaluate/residual.ts';
import { nullOf } from '../../../language/values/make.ts';
import { markedLike } from '../../../language/values/marks.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';

// Questions about arguments, whose values may be unknown.

export const NULL: Value = nullOf();

export const argument = (config: Value | undefined, name: string): Value =>
  (config?.kind === 'object' && config.entries.get(name)) || NULL;

export const blocksIn = (value: Value): readonly Value[] => ('items' in value ? value.items : []);

/** An argument's text, if it is known, set and not sensitive. */
export function textOf(config: ObjectValue, name: string): string | undefined {
  const value = argument(config, name);
  return (value.kind === 'string' && !value.sensitive && value.value) || undefined;
}

/** A resource's id is never empty, so a reference to it needs no test, and stays a plain reference. */
function isId(value: Value): boolean {
  const input = value.kind === 'unknown' && value.residual?.type === 'input' ? value.residual.input : undefined;
  return input !== undefined && 'path' in input && input.path.length === 1 && input.path[0] === 'id';
}

/** Whether it is other than null, "", 0 or an empty collection. Undefined if only the step can tell. */
export function isSet(value: Value): boolean | undefined {
  if (value.kind === 'unknown') return isId(value) || undefined;
  if (value.kind === 'string') return value.value !== '';
  if (value.kind === 'number') return value.value.mantissa !== 0n;
  if ('items' in value) return value.items.length > 0;
  return 'entries' in value ? value.entries.size > 0 : value.kind !== 'null';
}

function isNull(value: Value): boolean | undefined {
  return value.kind === 'unknown' && !isId(value) ? undefined : value.kind === 'null';
}

/** The first, or the second if that is null. */
export function either(first: Value, second: Value): Value {
  if (second.kind === 'null' || isNull(first) === false) return first;
  return first.kind === 'null' ? second : applying('first == null ? second : first', { first, second });
}

/** The value if the condition holds, or else null. */
export function onlyIf(condition: Value, v: Value): Value {
  if (v.kind === 'null') return v;
  if (condition.kind === 'bool') return condition.value ? markedLike(v, condition) : NULL;
  return applying('condition ? v : null', { condition, v });
}

/** Leaves a field out of a spec wherever another, which the provider prefers, is there. */
export function prefer(spec: Map<string, Value>, preferred: string, field: string): void {
  const [other, v] = [spec.get(preferred) ?? NULL, spec.get(field) ?? NULL];
  if (other.kind === 'null' || v.kind === 'null') return;
  spec.set(field, isNull(other) === false ? NULL : applying('other == null ? v : null', { other, v }));
}
