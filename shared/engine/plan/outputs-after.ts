import { holdsSealed, type JsonObject } from '../../base/index.ts';
import type { Managed } from '../../sdk/index.ts';
import { awaiting, withEntries } from '../model/hidden.ts';
import type { Instance } from '../model/records.ts';
import { notYetIssued } from '../resource/generated.ts';
import { outputsToStore } from '../resource/outputs.ts';
import { plainFields } from '../resource/spec.ts';
import { arranged } from './arranged.ts';
import type { Comparison, Difference } from './diff.ts';

/** What a plan knows of the outputs that an instance will have once these differences are made in place. */
export async function outputsAfter(comparison: Comparison, last: Instance, found: Difference[]): Promise<JsonObject> {
  const { kind, spec } = comparison;
  const { observed, names, undecided } = await arranged(comparison);
  const stored = outputsToStore(kind, observed, spec, last);
  const open = found.some(({ field }) => names.includes(field)) ? Object.keys(undecided) : [];
  const known = plainFields(spec.stored);
  const stale = [
    ...open,
    ...notYetIssued(kind, last, known),
    ...found.flatMap(({ field }) => derivedFrom(kind, field).filter((it) => !names.includes(it))),
  ];
  const set = found.map(({ field }) => field).filter((field) => !names.includes(field));
  const after = Object.fromEntries([
    ...Object.entries(stored).filter(([name]) => !stale.includes(name)),
    ...set.map((field) => [field, known[field]]),
  ]);
  const lists = open.filter((name) => Array.isArray(stored[name]) && !holdsSealed(stored[name]));
  // What is still being made may yet get more.
  const outputs = awaiting(after, observed.state !== 'ready' || [...stale, ...set]);
  return lists.length > 0 ? withEntries(outputs, Object.fromEntries(lists.map((it) => [it, undecided[it]]))) : outputs;
}

/**
 * The outputs that change with a field, by the rule for names at `Observed.outputs`, and the other of an id and a name.
 */
function derivedFrom({ madeFrom = {} }: Managed, field: string): string[] {
  const other = field.replace(/_(id|name)$/, (_, part) => (part === 'id' ? '_name' : '_id'));
  return [
    `all_${field}`,
    `all_${field}s`,
    other,
    ...Object.keys(madeFrom).filter((it) => madeFrom[it]?.includes(field)),
  ];
}
