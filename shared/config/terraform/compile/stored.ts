// Values as a request carries them, and what intake would say of those.

import type { Json, JsonObject } from '../../../base/index.ts';
import type { Manifest } from '../../../engine/index.ts';
import type { Range } from '../../../language/syntax/source.ts';
import { isPoisoned, sizeOf } from '../../../language/values/inspect.ts';
import { object } from '../../../language/values/make.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { type CompiledMistake, checkCompiled } from '../../compiled/check.ts';
import { lower, lowerFields } from '../../compiled/lower.ts';
import { showPath } from '../../manifest/problems.ts';
import { withNullForUnreadable } from '../resource-types/index.ts';
import { COSTS, type Compilation, type CompiledResource } from './compilation.ts';
import { attemptAt } from './placed.ts';
import type { Site } from './scope.ts';

/** Stands for what nothing can give yet, in a block that is only checked. */
export const MISSING: JsonObject = { $expr: [{ compute: 'null', inputs: [] }] };

export function lowered({ compilation }: Site, value: Value, range: Range): Json {
  if (isPoisoned(value)) return MISSING;
  const stored = attemptAt(compilation, range, () => {
    compilation.world.budget.step(sizeOf(value) * COSTS.storedValue);
    return lower(withNullForUnreadable(value), compilation.seal);
  });
  return stored === undefined ? MISSING : stored;
}

export function loweredSpec({ compilation }: Site, spec: ObjectValue, range: Range): JsonObject {
  compilation.world.budget.step(sizeOf(spec) * COSTS.storedValue);
  const entries = [...spec.entries];
  const known = isPoisoned(spec) ? object(entries.filter(([, value]) => !isPoisoned(value))) : spec;
  const stored = attemptAt(compilation, range, () => lowerFields(known, compilation.seal));
  if (!stored) return MISSING;
  for (const [field] of entries) if (!known.entries.has(field)) stored[field] = MISSING;
  return stored;
}

/** Reports, at their places in the files, the mistakes that the kinds and the limits on a stack show. */
export function reportMistakes({ compilation, instance }: Site, manifest: Manifest): void {
  const { diagnostics, resources, kinds } = compilation;
  for (const mistake of checkCompiled(manifest, kinds)) {
    const [part, name] = mistake.path;
    const compiled = resources.get(mistake.resource);
    const output =
      part === 'outputs' ? instance.module.outputs.get(String(name ?? largestOf(manifest.outputs))) : undefined;
    if (compiled) reportInResource(compilation, compiled, mistake);
    else diagnostics.error(output?.range, mistake.message, mistake.code);
  }
}

function largestOf(outputs: JsonObject): string | undefined {
  const sizes = Object.entries(outputs).map(([name, value]) => ({ name, size: JSON.stringify(value).length }));
  return sizes.sort((a, b) => b.size - a.size)[0]?.name;
}

export function reportInResource(
  { diagnostics }: Compilation,
  { desired, type, rangeOf }: CompiledResource,
  { resource, path: [part, ...inner], code, message }: CompiledMistake,
): void {
  if (part === 'spec' && (desired.spec === MISSING || desired.spec[inner[0] ?? ''] === MISSING)) return;
  const argument = part === 'spec' ? type.argumentOf(inner) : [];
  const subject = [resource, showPath(argument)].filter(Boolean).join(': ');
  diagnostics.error(rangeOf(argument), `${subject}: ${message}`, code);
}
