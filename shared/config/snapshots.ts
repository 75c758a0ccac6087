// A schedule of snapshots as users write it.

import * as z from 'zod';
import { durationText, isExpression, isObject, type JsonObject } from '../base/index.ts';
import type { DesiredResource } from '../engine/index.ts';
import { ifManaged, type Kind } from '../sdk/index.ts';
import type { Path } from './manifest/problems.ts';
import { numberOf, positiveDuration } from './manifest/scalars.ts';

/** A schedule lists its snapshots in one item of the store. */
const MOST_KEPT = 400;
const KEEP = `Must be a whole number from 1 to ${MOST_KEPT}`;
const KEY_PREFIX = 'pawl-snapshots';
const KEYS = { every: `${KEY_PREFIX}-every`, keep: `${KEY_PREFIX}-keep` };

export const snapshotsSchema = z.strictObject({
  every: positiveDuration.describe('How often one is made, such as `1d`.'),
  keep: z.int().min(1, KEEP).max(MOST_KEPT, KEEP).describe('How many good ones are kept.'),
});

type Schedule = DesiredResource['snapshots'];
type Refuse = (path: Path, message: string) => void;

/** `refuse` is given a path within `snapshots`. */
export function scheduleFor(
  kind: Kind | undefined,
  written: Partial<z.output<typeof snapshotsSchema>> | undefined,
  refuse: Refuse,
): Schedule {
  if (!kind || written?.every === undefined || written.keep === undefined) return undefined;
  const { snapshots } = ifManaged(kind) ?? {};
  if (!snapshots) return void refuse([], `${kind.name} has no snapshots. Give the schedule to a volume or a disk`);
  if (written.every < snapshots.shortestMs)
    return void refuse(['every'], `Must be at least ${durationText(snapshots.shortestMs)} for ${kind.name}`);
  return { everyMs: written.every, keep: written.keep };
}

export function writtenSchedule(schedule: Schedule): JsonObject | undefined {
  return schedule && { every: durationText(schedule.everyMs), keep: schedule.keep };
}

/**
 * Terraform refuses an argument that its provider lacks, so a folder gives the schedule as two keys of the metadata or
 * the labels. They go to the cloud like any others. `refuse` is given a path within the spec.
 */
export function scheduleInSpec(kind: Kind | undefined, spec: JsonObject, refuse: Refuse): Schedule {
  const field = ifManaged(kind)?.snapshots?.mapField;
  const map = field && spec[field];
  if (!field || !isObject(map) || !JSON.stringify(map).includes(KEY_PREFIX)) return undefined;
  const unknowable = 'A schedule of snapshots must be known before the apply, and cannot be sensitive';
  if (isExpression(map)) return void refuse([field], unknowable);
  const given = Object.keys(map).filter((key) => key.startsWith(KEY_PREFIX));
  if (given.length === 0) return undefined;
  if (given.length !== 2 || !Object.values(KEYS).every((key) => given.includes(key)))
    return void refuse([field], `A schedule of snapshots takes exactly the keys ${KEYS.every} and ${KEYS.keep}`);
  const unknown = given.find((key) => isObject(map[key]));
  if (unknown) return void refuse([field, unknown], unknowable);

  const at = ([key]: readonly PropertyKey[]): Path => [field, key === 'keep' ? KEYS.keep : KEYS.every];
  const keep = numberOf(String(map[KEYS.keep]));
  if (!Number.isInteger(keep)) return void refuse(at(['keep']), KEEP);
  const { data, error } = snapshotsSchema.safeParse({ every: String(map[KEYS.every]), keep });
  for (const { path, message } of error?.issues ?? []) refuse(at(path), message);
  return scheduleFor(kind, data, (path, message) => refuse(at(path), message));
}
