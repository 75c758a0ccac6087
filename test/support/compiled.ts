// Compiled stacks, built by hand.

import type { Json, JsonObject } from '../../shared/base/index.ts';
import { isOutput, partsOf } from '../../shared/base/index.ts';
import { eventDataOf } from '../../shared/config/compiled/write.ts';
import type { DesiredResource, Manifest } from '../../shared/engine/index.ts';

export const ref = (resource: string, ...path: (string | number)[]): Json => ({
  $expr: [{ resource, path: path.length > 0 ? path : ['id'] }],
});

/** It depends on whatever its spec refers to. */
export function resource(
  name: string,
  kind: string,
  spec: JsonObject = {},
  more: Partial<DesiredResource> = {},
): DesiredResource {
  const referred = partsOf(spec).flatMap((part) => (isOutput(part) ? part.resource : []));
  return { name, kind, spec, ...more, dependencies: [...new Set([...referred, ...(more.dependencies ?? [])])] };
}

export function manifest(resources: DesiredResource[], more: Partial<Manifest> = {}): Manifest {
  return { stack: 'shop', resources, outputs: {}, ...more };
}

export function compiled(resources: DesiredResource[], more: Partial<Manifest> = {}): JsonObject {
  return eventDataOf(manifest(resources, more));
}
