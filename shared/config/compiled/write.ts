import { type JsonObject, SECOND } from '../../base/index.ts';
import type { Condition, DesiredResource, Manifest } from '../../engine/index.ts';
import { writtenSchedule } from '../snapshots.ts';

/** The data of the `pawl.stack.apply` event that asks for a manifest as it is. `read.ts` is the inverse. */
export function eventDataOf(manifest: Manifest): JsonObject {
  const { stack, cloud, ttlMs, drift, resources, outputs, conditions, checks, deferred, forget } = manifest;
  const compiled = given({
    resources: resources.map((resource) => written(resource, cloud)),
    outputs,
    conditions: writtenConditions(conditions),
    checks: writtenConditions(checks),
    deferred,
    forget,
  });
  return given({ stack, cloud, ttl: asDuration(ttlMs), drift, compiled });
}

function written(resource: DesiredResource, stackCloud: string | undefined): JsonObject {
  const { name, kind, cloud, spec, lookup, dependencies, protect, timeouts, renames, optional } = resource;
  return given({
    name,
    kind,
    cloud: cloud === stackCloud ? undefined : cloud,
    spec,
    lookup,
    dependencies: dependencies.length > 0 ? dependencies : undefined,
    protect,
    timeouts:
      timeouts && given(Object.fromEntries(Object.entries(timeouts).map(([step, ms]) => [step, asDuration(ms)]))),
    snapshots: writtenSchedule(resource.snapshots),
    rollout: resource.rollout,
    import: resource.import,
    generated: resource.generated,
    moved_from: resource.movedFrom,
    renames,
    ignore_changes: resource.ignoreChanges,
    ignore_parts: resource.ignoreParts,
    create_first: resource.createFirst,
    replace_triggers: resource.replaceTriggers,
    preconditions: writtenConditions(resource.preconditions),
    postconditions: writtenConditions(resource.postconditions),
    optional,
    local: resource.local,
  });
}

function writtenConditions(conditions: Condition[] | undefined): JsonObject[] | undefined {
  return conditions?.map(({ holds, message, at }) => given({ holds, message, at }));
}

function asDuration(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : `${Math.ceil(ms) / SECOND}s`;
}

/** Without the keys that hold `undefined`. */
export function given<T extends object>(fields: T): T {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;
}
