import { equal, type Json, type JsonObject } from './json.ts';
import type { Change, Context, Managed, Place, Seen } from './kind.ts';
import { Failure, type Problem } from './problem.ts';
import type { Goal, Instance } from './records.ts';
import { isConcealed, type Prepared, plainFields } from './spec.ts';

export interface Difference extends Change {
  replaces: boolean;
  /** Its new value waits for another resource. */
  unknown?: boolean;
  refused?: string;
}

interface Comparison {
  kind: Managed;
  context: Context;
  goal: Goal;
  spec: Prepared;
  applied: JsonObject;
  seen: Seen;
}

/** Where the spec and the cloud disagree. A plan and a step both ask here, so they cannot differ. */
export async function differences(comparison: Comparison): Promise<Difference[]> {
  const { kind, context, goal, spec, applied } = comparison;
  const named = Object.keys({ ...applied, ...spec.stored }).filter(
    (field) => (field !== 'region' || kind.absoluteIds) && !goal.ignoreChanges?.includes(field),
  );
  const standIns = Object.keys(kind.fields).filter((it) => kind.fields[it]?.isStandIn?.(comparison.seen, context));
  const fields = [...new Set([...named, ...standIns])];
  const found = await Promise.all(fields.map((field) => differenceIn(field, comparison)));
  const moved = kind.absoluteIds
    ? undefined
    : moveBetween(context.place, await kind.locate(context.host, goal.cloud, plainFields(spec.stored), context.place));
  const all = [moved, ...found].filter((difference) => difference !== undefined);
  // What cannot be done to this instance, such as shrinking it, is no obstacle to its successor.
  const isReplaced = all.some(({ replaces, unknown, refused }) => replaces && !unknown && !refused);
  return isReplaced ? all.map((each) => (each.replaces ? each : { ...each, refused: undefined })) : all;
}

async function differenceIn(field: string, comparison: Comparison): Promise<Difference | undefined> {
  const { kind, context, spec, applied, seen } = comparison;
  const rule = kind.fields[field] ?? {};
  const previous = applied[field];
  const readable = seen.fields[field] !== undefined;
  const cleared = (): Json | undefined =>
    typeof rule.cleared === 'function' ? rule.cleared(context, spec.values) : rule.cleared;
  const to = spec.values[field] !== undefined ? spec.values[field] : cleared();
  const change = { field, from: readable ? seen.fields[field] : previous, to, previous };
  const replaces = !rule.inPlace;

  if (spec.unknown.includes(field)) return { ...change, replaces, unknown: true };
  if (to === undefined || equal(change.from, to)) return undefined;
  const onlyRemembered = !readable || isConcealed(spec.stored[field]);
  if (onlyRemembered && equal(previous, spec.stored[field])) return undefined;
  if (await rule.same?.(change, seen, context)) return undefined;
  const isInPlace = rule.inPlace || (await rule.inPlaceIf?.(change, seen, context));
  return { ...change, replaces: !isInPlace, refused: rule.refuse?.(change, seen) };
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
  throw new Failure('wrong_project', message);
}

/** Why this instance may not be replaced, if it may not. */
export function replacementRefusal(kind: Managed, goal: Goal, instance: Instance, why: string): Problem | undefined {
  if (!instance.reached || instance.deleteSent) return undefined;
  if (goal.protect) {
    return { code: 'protected', message: `${goal.name} is protected, and would be replaced because ${why}` };
  }
  if (kind.holdsData && !goal.allowDelete) {
    const message = `${goal.name} holds data, and would be replaced because ${why}. Allow it with --allow-delete or allow_delete`;
    return { code: 'delete_not_allowed', message };
  }
  return undefined;
}

/** Whether an instance in a failed state is only a create that went wrong, which the next apply clears away. */
export function isFailedCreate({ protect }: Goal, { reached }: Instance): boolean {
  return !reached || (reached === 'running' && !protect);
}

export function becauseOf(changes: { field: string }[]): string {
  return `${changes.map(({ field }) => field).join(', ')} cannot change in place`;
}

/** The outputs of a resource yet to be made that its spec already decides. */
export function knownOutputs(kind: Managed, context: Context, spec: Prepared): JsonObject {
  if (kind.foretell) return kind.foretell(context, plainFields(spec.stored));
  const fields = {
    ...(kind.createFirst || 'name' in spec.stored ? {} : { name: context.defaultName }),
    ...plainFields(spec.stored),
  };
  return Object.fromEntries(Object.entries(fields).filter(([field]) => field in kind.outputs));
}
