// What only the state has: the values that Terraform's providers generated.

import { holdsSealed, isObject, type Json, type JsonObject } from '../../../base/index.ts';
import { hasSensitiveContent } from '../../../engine/index.ts';
import { KINDS } from '../../../providers/kinds.ts';
import { ifManaged, type Managed } from '../../../sdk/index.ts';
import type { Seal } from '../../compiled/lower.ts';
import { typeNamed } from '../resource-types/index.ts';
import type { Entry } from './read.ts';
import { counterpartOf } from './types.ts';

/** Its kind, if it is in no cloud. */
export function builtinKindOf({ type }: Entry): Managed | undefined {
  const kind = ifManaged(KINDS.get(typeNamed('managed', type)?.kind ?? ''));
  return kind?.builtin && kind;
}

/** A state has a value that may be of any type together with that type. */
export function withoutType(recorded: Json | undefined): Json | undefined {
  return isObject(recorded) && 'type' in recorded && 'value' in recorded ? recorded.value : recorded;
}

/** The `generated` of its import. `spec` has its sensitive fields sealed. */
export function generatedIn(entry: Entry, kind: Managed, spec: JsonObject, seal: Seal): JsonObject | undefined {
  const names = kind.builtin ? Object.keys(kind.outputs) : (counterpartOf(entry)?.generated ?? []);
  if (!kind.builtin && (names.length === 0 || !names.every((name) => entry.attributes[name]))) return undefined;
  const { attributes } = typeNamed('managed', entry.type)?.schema ?? {};
  const isSensitive = (name: string): boolean =>
    kind.sensitiveOutputs?.includes(name) ||
    hasSensitiveContent(kind, spec) ||
    entry.sensitive.some(([first]) => first === name) ||
    [name, ...(kind.madeFrom?.[name] ?? [])].some((field) => holdsSealed(spec[field]));
  const values = names.flatMap((name) => {
    const recorded = entry.attributes[name];
    const value = attributes?.[name]?.type.kind === 'any' ? withoutType(recorded) : recorded;
    if (value === undefined || value === null) return [];
    return [[name, isSensitive(name) ? { $expr: [{ sealed: seal(value) }] } : value]];
  });
  return { ...(kind.builtin && { id: 'none' }), ...Object.fromEntries(values) };
}
