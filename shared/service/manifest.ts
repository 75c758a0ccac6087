import {
  isCompute,
  isExpression,
  isObject,
  isOutput,
  isSealed,
  type Json,
  type JsonObject,
  MINUTE,
  partsOf,
  SECOND,
  showPart,
} from '../base/index.ts';
import { writtenSchedule } from '../config/snapshots.ts';
import {
  type DesiredResource,
  type DesiredState,
  hasKey,
  isAddress,
  isShown,
  type Runtime,
  resources,
  type StackRecord,
  stacks,
} from '../engine/index.ts';
import type { WrittenManifest } from './service.ts';

/** A manifest that left out some of the stack would delete them, so it is either whole or plainly a part. */
export async function manifestWith(
  runtime: Runtime,
  name: string,
  resource: string,
): Promise<WrittenManifest | undefined> {
  const stack = (await stacks(runtime).get(name))?.value;
  const records = (await resources(runtime, name).all()).filter(isShown);
  const desiredStates = records.map(({ desired }) => desired).filter(({ action }) => action === 'apply');
  const desired = desiredStates.find((it) => it.name === resource);
  if (!stack || !desired) return undefined;
  return !stack.packedOutputs && canBeWritten(desiredStates, stack.desiredOutputs)
    ? { is_whole: true, manifest: manifestOf(stack, desiredStates, runtime.clock.now()) }
    : { is_whole: false, manifest: { resources: { [resource]: resourceOf(desired, stack.cloud) } } };
}

/** A stored value as a manifest has it: references in `${...}`, and any other `${` escaped. */
export function asWritten(value: Json | undefined): Json | undefined {
  if (typeof value === 'string') return value.replaceAll('${', () => '$${');
  if (isExpression(value))
    return value.$expr.map((it) => (typeof it === 'string' ? asWritten(it) : showPart(it))).join('');
  if (Array.isArray(value)) return value.map((item) => asWritten(item) ?? null);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, it]) => [asWritten(key), asWritten(it)]))
    : value;
}

/** A manifest can give a resource neither an address nor an instance's name, and has no sealed or computed values. */
export function canBeWritten(desiredStates: DesiredState[], outputs: JsonObject = {}): boolean {
  const values = [outputs, ...desiredStates.map(({ spec }) => spec)];
  const isCompiled = partsOf(values).some((part) => isSealed(part) || isCompute(part));
  return !isCompiled && desiredStates.every(({ name }) => !hasKey(name) && !isAddress(name));
}

export function manifestOf(stack: StackRecord, desiredStates: DesiredState[], now: number): JsonObject {
  const { cloud, expiresAt, drift, desiredOutputs } = stack;
  return {
    stack: stack.stack,
    cloud,
    ttl: expiresAt && `${Math.max(1, Math.ceil((expiresAt - now) / MINUTE))}m`,
    drift,
    resources: Object.fromEntries(desiredStates.map((desired) => [desired.name, resourceOf(desired, cloud)])),
    outputs: Object.keys(desiredOutputs).length > 0 ? asWritten(desiredOutputs) : undefined,
  };
}

export function resourceOf(
  desired: Omit<DesiredResource, 'dependencies'> & { dependencies: { name: string }[] },
  stackCloud: string | undefined,
): JsonObject {
  const referred = new Set(partsOf(desired.spec).flatMap((part) => (isOutput(part) ? part.resource : [])));
  const waitsFor = desired.dependencies.map(({ name }) => name).filter((name) => !referred.has(name));
  const timeouts = Object.entries(desired.timeouts ?? {}).map(([activity, ms]) => [activity, `${ms / SECOND}s`]);
  return {
    kind: desired.kind,
    cloud: desired.cloud === stackCloud ? undefined : desired.cloud,
    import: asWritten(desired.import),
    protect: desired.protect || undefined,
    depends_on: waitsFor.length > 0 ? waitsFor : undefined,
    timeouts: timeouts.length > 0 ? Object.fromEntries(timeouts) : undefined,
    snapshots: writtenSchedule(desired.snapshots),
    ignore_changes: desired.ignoreChanges,
    all: desired.lookup === 'all' || undefined,
    [desired.lookup ? 'lookup' : 'spec']: asWritten(desired.spec),
  };
}
