import {
  equal,
  holdsSealed,
  isOutput,
  isUuid,
  type Json,
  type JsonObject,
  ProviderError,
  partsOf,
} from '../../base/index.ts';
import type { Change, Context, FieldRule, Managed, Observed, Place } from '../../sdk/index.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import { placeOf } from '../resource/binding.ts';
import { type Filled, isConcealed, type Prepared, plainFields, prepareKnown } from '../resource/spec.ts';
import { ignoredFields } from './ignored.ts';

export interface Difference extends Change {
  replaces: boolean;
  /** Its new value waits for another resource. */
  unknown?: boolean;
  refused?: string;
}

export interface Comparison {
  kind: Managed;
  context: Context;
  desired: DesiredState;
  spec: Prepared;
  /** In clear. */
  applied: JsonObject;
  instance: Pick<Instance, 'unsettled' | 'outputs'>;
  observed: Observed;
}

/** Where the spec and the cloud disagree. */
export async function differences(comparison: Comparison): Promise<Difference[]> {
  const { kind, context, desired, spec, applied } = comparison;
  const ignored = ignoredFields(desired);
  const named = Object.keys({ ...comparison.instance.unsettled, ...applied, ...spec.stored }).filter(
    (field) => (field !== 'region' || kind.absoluteIds) && !ignored.includes(field),
  );
  const standIns = Object.keys(kind.fields).filter((it) => kind.fields[it]?.isStandIn?.(comparison.observed, context));
  const fields = [...new Set([...named, ...standIns])];
  const found = await Promise.all(fields.map((field) => differenceIn(field, comparison)));
  const where = plainFields(spec.stored);
  if (ignored.includes('region')) delete where.region;
  const moved = kind.absoluteIds
    ? undefined
    : moveBetween(context.place, await placeOf(context.host, kind, desired, where, context.place));
  const all = [moved, ...found].filter((difference) => difference !== undefined);
  // What cannot be done to this instance, such as shrinking it, is no obstacle to its successor.
  const isReplaced = all.some(({ replaces, unknown, refused }) => replaces && !unknown && !refused);
  return isReplaced ? all.map((each) => (each.replaces ? each : { ...each, refused: undefined })) : all;
}

/** What the cloud has in a field, what was last sent and what is wanted, whether or not they differ. */
export function changeIn(field: string, { kind, context, spec, applied, observed, instance }: Comparison): Change {
  const { cleared, arrange } = kind.fields[field] ?? {};
  const [previous, shown, given] = [applied[field], observed.fields[field], spec.values[field]];
  const to = given !== undefined ? given : typeof cleared === 'function' ? cleared(context, spec.values) : cleared;
  const change = { field, from: shown !== undefined ? shown : previous, to, previous };
  return arrange ? { ...change, lastOutput: spec.keyring.open(instance.outputs[field]) } : change;
}

async function differenceIn(field: string, comparison: Comparison): Promise<Difference | undefined> {
  const { kind, context, spec, observed } = comparison;
  const rule = kind.fields[field] ?? {};
  const readable = observed.fields[field] !== undefined;
  const change = changeIn(field, comparison);
  const { to, previous } = change;
  const withHeld = async (made: Change): Promise<Change> =>
    rule.held ? { ...made, from: await rule.held(made, observed, context, spec.values) } : made;

  if (spec.unknown.includes(field)) {
    const replaces =
      (await rule.replacesIfUnknown?.(change, observed, context, spec.values)) ??
      partsOf(fixedPartOf(rule, spec.values, field)).some(isOutput);
    return { ...(await withHeld(change)), replaces, unknown: true };
  }
  const classified = async (made: Change): Promise<Difference> => {
    const isInPlace = rule.inPlace || (await rule.inPlaceIf?.(change, observed, context));
    const refused = await rule.refuse?.(change, observed, spec.values, context);
    return { ...(await withHeld(made)), replaces: !isInPlace, refused };
  };
  const entries = comparison.instance.unsettled?.[field];
  if (entries && to !== undefined) return classified({ ...change, previous: entries });
  if (to === undefined || (equal(change.from, to) && !rule.asksAlways)) return undefined;
  const onlyRemembered = !readable || isConcealed(spec.opened[field]);
  if (onlyRemembered && equal(previous, spec.opened[field])) return undefined;
  if (await rule.same?.(change, observed, context, spec.values)) return undefined;
  return classified(change);
}

/** The differences that can bring back a resource that has failed since its create. */
export function remediesAmong({ kind, observed }: Comparison, { reached }: Instance, all: Difference[]): Difference[] {
  if (observed.state !== 'failed' || reached !== 'converged') return [];
  return all.filter((it) => !it.replaces && kind.disruption?.(observed, [it]) === 'rebuild');
}

/** Notes that a list which the cloud does not show may hold any of its entries so far, or of `next`. */
export function unsettle(instance: Instance, { fields }: Observed, field: string, next: Json | undefined): void {
  if (holdsSealed(instance.applied[field]) || holdsSealed(next)) return;
  const lists = [instance.unsettled?.[field] ?? instance.applied[field], next].filter(Array.isArray);
  if (fields[field] !== undefined || lists.length === 0 || lists.some(isConcealed)) return;
  const entries = new Map(lists.flat().map((entry) => [JSON.stringify(entry), entry]));
  instance.unsettled = { ...instance.unsettled, [field]: [...entries.values()] };
}

/** What of a field cannot change in place when a resource that it refers to is replaced. */
export function fixedPartOf(rule: FieldRule | undefined, spec: JsonObject, field: string): Json | undefined {
  if (rule?.fixedPart) return rule.fixedPart(spec[field], spec);
  return rule?.inPlace ? undefined : spec[field];
}

function moveBetween(from: Place, to: Place): Difference | undefined {
  const moved = (field: string, was: string, now: string): Difference => ({
    field,
    from: was,
    to: now,
    previous: was,
    replaces: true,
  });
  if (from.project === to.project)
    return from.region === to.region ? undefined : moved('region', from.region, to.region);
  if (from.cloud !== to.cloud) return moved('cloud', from.cloud ?? from.project, to.cloud ?? to.project);
  // The same name for another project is a mistake in the credentials far more often than a wish to move.
  const message = `It was made in project ${from.project}, and would now be in ${to.project}. Use the first project's credentials, or give the resource a new name`;
  throw new ProviderError('wrong_project', message);
}

/**
 * What an instance's spec was. For one that was recovered, today's manifest stands in for the one that was lost,
 * except where the cloud shows that it was made from something else.
 */
export function appliedOf(
  kind: Managed,
  { recovered, applied, madeAt }: Instance,
  desired: DesiredState,
  { stored, opened, keyring }: Prepared,
  observed: Observed,
): JsonObject {
  if (!recovered || desired.import !== undefined) return applied;
  const shown = Object.entries(observed.fields).filter(([field, value]) => isUuid(value) && isUuid(stored[field]));
  // On what it took back by its mark, a backup's own request may have set these. One that drops them must clear them.
  const settable = Object.entries(madeAt === undefined ? {} : applied).filter(([field]) => kind.fields[field]?.inPlace);
  for (const [field, value] of Object.entries(opened)) {
    const made = value === undefined ? value : kind.fields[field]?.asMade?.(value, observed);
    if (made !== undefined && !equal(made, value)) shown.push([field, keyring.seal(made, holdsSealed(stored[field]))]);
  }
  return { ...Object.fromEntries(settable), ...stored, ...Object.fromEntries(shown) };
}

/** The outputs of a resource yet to be made that its spec already decides. */
export function knownOutputs(kind: Managed, context: Context, spec: Filled): JsonObject {
  if (kind.knownOutputs) return kind.knownOutputs(context, plainFields(spec.stored));
  const fields = {
    ...(kind.createFirst || 'name' in spec.stored ? {} : { name: context.defaultName }),
    ...plainFields(spec.stored),
  };
  return Object.fromEntries(Object.entries(fields).filter(([field]) => field in kind.outputs));
}

/** What is known of a successor when its instance goes ahead of a dependency, so that no reference can be filled in. */
export function earlyOutputs(kind: Managed, context: Context, { spec }: DesiredState): JsonObject {
  const unfilled = prepareKnown(kind.schema, spec, () => undefined);
  return knownOutputs(kind, context, unfilled);
}
