// The outputs of a list that follows the spec's order, and not the cloud's.

import type { Json, JsonObject } from '../../base/index.ts';
import type { Observed } from '../../sdk/index.ts';
import { type Comparison, changeIn } from './diff.ts';
import { ignoredFields } from './ignored.ts';

export interface Arranged {
  /** With all that is known of its outputs. */
  observed: Observed;
  /** The outputs that were arranged. */
  names: string[];
  /** Those that a change has yet to decide. A list has null for each such entry. */
  undecided: JsonObject;
}

const isUndecided = (value: Json | undefined): boolean =>
  value === undefined || (Array.isArray(value) && value.includes(null));

export async function arranged(comparison: Comparison): Promise<Arranged> {
  const { kind, context, desired, observed } = comparison;
  const entries: [string, Json | undefined][] = [];
  for (const [field, { arrange }] of Object.entries(kind.fields)) {
    if (!arrange) continue;
    const change = changeIn(field, comparison);
    const to = ignoredFields(desired).includes(field) ? change.previous : change.to;
    if (to !== undefined) entries.push(...Object.entries(await arrange({ ...change, to }, observed, context)));
  }
  if (entries.length === 0) return { observed, names: [], undecided: {} };
  const known = entries.flatMap(([name, value]) =>
    value === undefined ? [] : [[name, Array.isArray(value) ? value.filter((it) => it !== null) : value]],
  );
  return {
    observed: { ...observed, outputs: { ...observed.outputs, ...Object.fromEntries(known) } },
    names: entries.map(([name]) => name),
    undecided: Object.fromEntries(entries.filter(([, value]) => isUndecided(value))),
  };
}
