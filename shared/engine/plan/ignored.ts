// What `ignoreChanges` and `ignoreParts` take out of the comparison of a spec with its instance.

import { holdsSealed, isExpression, isObject, type Json, type JsonObject, partsOf, valueAt } from '../../base/index.ts';
import type { Managed, Observed } from '../../sdk/index.ts';
import { masked } from '../model/hidden.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import { isConcealed, type Prepared, parseField, unknownIn } from '../resource/spec.ts';

type Path = (string | number)[];

export function ignoredFields({ ignoreChanges = [], ignoreParts = [] }: DesiredState): string[] {
  return [...ignoreChanges, ...ignoreParts.flatMap((path) => (path.length === 1 ? [String(path[0])] : []))];
}

/** The spec as it is written, less all that is ignored. */
export function heededSpec(desired: DesiredState): JsonObject {
  const paths = [...ignoredFields(desired).map((field) => [field]), ...(desired.ignoreParts ?? [])];
  return paths.reduce<JsonObject>((spec, path) => withPart(spec, path, undefined), desired.spec);
}

/** A copy with `part` at `path`, or with nothing there. Where the path leads nowhere, nothing changes. */
function withPart<T extends Json | undefined>(value: T, [step, ...rest]: Path, part: Json | undefined): T {
  if (step === undefined) return part as T;
  if (Array.isArray(value)) {
    return value.map((item, at) => (at === step ? (withPart(item, rest, part) ?? item) : item)) as T;
  }
  if (!isObject(value) || isExpression(value) || '$digest' in value) return value;
  // A single block may be written without its list.
  if (typeof step === 'number') return step === 0 ? withPart(value, rest, part) : value;
  const object: JsonObject = value;
  const inner = withPart(valueAt(object, [step]), rest, part);
  const { [step]: _, ...others } = object;
  return (inner === undefined ? others : { ...object, [step]: inner }) as T;
}

/**
 * The spec to hold an instance to, and in clear what was last sent. In both, an ignored part is as the cloud has it or,
 * where the cloud does not show it, as it was last sent. So it is no difference, and an update leaves it alone.
 */
export function comparable(
  kind: Managed,
  desired: DesiredState,
  spec: Prepared,
  instance: Pick<Instance, 'applied' | 'reached'>,
  { fields }: Observed,
): { spec: Prepared; applied: JsonObject } {
  const { keyring } = spec;
  const lastSent = keyring.open(instance.applied);
  const paths = (desired.ignoreParts ?? []).filter((path) => path.length > 1);
  if (paths.length === 0) return { spec, applied: lastSent };

  let [{ values, opened, shown }, applied] = [spec, lastSent];
  for (const path of paths) {
    const field = String(path[0]);
    const isKey = path.length === 2 && typeof path[1] === 'string';
    // Clearing a map that has left the spec would take the ignored key along.
    if (
      isKey &&
      values[field] === undefined &&
      isObject(lastSent[field]) &&
      kind.fields[field]?.cleared !== undefined
    ) {
      [values, opened, shown] = [
        { ...values, [field]: {} },
        { ...opened, [field]: {} },
        { ...shown, [field]: {} },
      ];
    }
    const sent = valueAt(lastSent, path);
    // A key that the cloud lacks was removed, unless the create has yet to set it. An attribute may only be unreadable.
    const isRemoved = isKey && isObject(fields[field]) && instance.reached === 'converged';
    const held = valueAt(fields, path) ?? (isRemoved ? undefined : sent);
    if (partsOf(held).length === 0) values = withPart(values, path, held);
    // What the cloud holds may be a secret, so it is never stored.
    opened = withPart(opened, path, sent);
    shown = withPart(shown, path, holdsSealed(instance.applied[field]) ? undefined : sent && masked(sent));
    if (!isConcealed(lastSent[field]) && !isConcealed(opened[field])) applied = withPart(applied, path, held);
  }

  const stored = { ...spec.stored };
  for (const field of new Set(paths.map(([first]) => String(first)))) {
    const [value, kept] = [values[field], opened[field]];
    if (value === undefined || kept === undefined) continue;
    // It may have waited only for an ignored part, and so never have been parsed.
    if (spec.unknown.includes(field)) {
      values = { ...values, [field]: parseField(kind.schema, field, value) };
      opened = { ...opened, [field]: parseField(kind.schema, field, kept) };
    }
    const isSensitive = needsSealing(spec, instance.applied, field);
    stored[field] = keyring.seal(opened[field] ?? kept, isSensitive);
  }
  return { spec: { ...spec, values, opened, stored, shown, unknown: unknownIn(values) }, applied };
}

/** The part that is kept may be what made the field sensitive. */
function needsSealing({ stored }: Prepared, applied: JsonObject, field: string): boolean {
  return holdsSealed(stored[field]) || holdsSealed(applied[field]);
}
