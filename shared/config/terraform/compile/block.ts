// A `resource` or `data` block, read once for all its instances in all instances of its module.

import type { Module, Resource } from '../module/model.ts';
import { whyNoType } from '../resource-types/index.ts';
import type { TerraformType } from '../resource-types/type.ts';
import type { Compilation } from './compilation.ts';
import { expressionsOf } from './conditions.ts';
import { type Layout, layoutOf, referencesOfLayout } from './layout.ts';
import { type Ignored, ignoredBy, TIMEOUTS, type Trigger } from './lifecycle.ts';
import { providerReferenceOf, providerTypeOf } from './providers.ts';
import { type Provisioning, readProvisioners } from './provisioners.ts';
import { boundBy, type Reference, type ReferenceReader } from './references.ts';

export interface Block {
  resource: Resource;
  /** Its key in the module, such as `data.TYPE.NAME`. */
  name: string;
  /** A block whose type Pawl lacks has only the reason. */
  typed: { type: TerraformType; layout: Layout; ignored: Ignored } | string;
  /** Those of its repetition and its `depends_on`. */
  shared: Reference[];
  /** Those of each instance. */
  references: Reference[];
  triggers: Trigger[];
  provisioning: Provisioning;
}

export function readBlock(
  compilation: Compilation,
  module: Module,
  [name, resource]: [string, Resource],
  reader: ReferenceReader,
): Block {
  const { diagnostics } = compilation;
  const bound = boundBy(resource);
  const typed = typedOf(compilation, module, resource);
  const triggers = resource.replaceTriggeredBy.flatMap((expression) => {
    const [reference] = reader.read([expression], bound);
    if (reference?.to === 'resource' && !reference.name.startsWith('data.')) return { expression, reference };
    if (reference) diagnostics.error(expression.range, 'replace_triggered_by takes only resources of this module');
    return [];
  });
  const own = [resource.provider?.key, resource.preventDestroy, ...expressionsOf(resource.preconditions)];
  const references = [
    ...(typeof typed === 'string' ? [] : referencesOfLayout(typed.layout, reader, bound)),
    ...reader.read(own, bound),
    ...reader.read(expressionsOf(resource.postconditions), [...bound, 'self']),
    ...triggers.map(({ reference }) => ({ ...reference, member: undefined })),
  ];
  const shared = reader.read([resource.count, resource.forEach, resource.enabled, ...resource.dependsOn]);
  const provisioning = readProvisioners(compilation, [name, resource], reader);
  return { resource, name, typed, shared, references, triggers, provisioning };
}

function typedOf(compilation: Compilation, module: Module, resource: Resource): Block['typed'] {
  const { mode, type: name, body, range } = resource;
  const type = compilation.typeNamed(mode, name);
  if (!type) return whyNoType(mode, name);
  const provider = providerTypeOf(module, providerReferenceOf(resource).name);
  if (!name.startsWith(`${provider.replace(/-beta$/, '')}_`))
    return `Its provider, ${provider}, is not one that Pawl has`;
  const schema = { ...type.schema, blocks: { ...type.schema.blocks, timeouts: TIMEOUTS } };
  const reading = { name, diagnostics: compilation.diagnostics, advice: (path: string[]) => type.advice(path) };
  return { type, layout: layoutOf(body, schema, range, reading), ignored: ignoredBy(compilation, resource, type) };
}
