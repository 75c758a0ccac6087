import { getOrAdd, isObject, isOutput, type Json, partsOf } from '../../base/index.ts';
import { blockOf, type Condition, groupName, isGroupName, type Manifest } from '../../engine/index.ts';
import { isUnknown } from './scope.ts';

const groupOf = (name: string): string => (isGroupName(name) ? name : groupName(name));

function holdsUnknown(value: Json | undefined): boolean {
  if (isUnknown(value)) return true;
  return (isObject(value) || Array.isArray(value)) && Object.values(value).some(holdsUnknown);
}

/** Leaves out the deferred blocks, and whatever waits for one of them, for a later round. A block waits whole. */
export function withoutDeferred(manifest: Manifest): Manifest {
  const dependents = new Map<string, Set<string>>();
  for (const { name, dependencies } of manifest.resources) {
    for (const needed of dependencies) getOrAdd(dependents, groupOf(needed), () => new Set()).add(blockOf(name));
  }
  const deferred = new Set(manifest.deferred);
  for (const block of deferred) for (const dependent of dependents.get(groupOf(block)) ?? []) deferred.add(dependent);

  const isReady = (value: Json | undefined): boolean =>
    !holdsUnknown(value) && !partsOf(value).some((part) => isOutput(part) && deferred.has(blockOf(part.resource)));
  const ready = (conditions?: Condition[]): Condition[] | undefined =>
    conditions?.filter(({ holds, message }) => isReady([holds, message]));
  return {
    ...manifest,
    resources: manifest.resources.filter(({ name }) => !deferred.has(blockOf(name))),
    outputs: Object.fromEntries(Object.entries(manifest.outputs).filter(([, value]) => isReady(value))),
    conditions: ready(manifest.conditions),
    checks: ready(manifest.checks),
    deferred: [...deferred],
  };
}
