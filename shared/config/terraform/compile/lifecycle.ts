// The `lifecycle` and `timeouts` blocks of a resource.

import { didYouMean } from '../../../base/index.ts';
import { byBlock, type DesiredResource, isGroupName } from '../../../engine/index.ts';
import { inputsOf } from '../../../language/evaluate/residual.ts';
import { parseDuration } from '../../../language/functions/time.ts';
import type { Expression } from '../../../language/syntax/ast.ts';
import { itemsOf } from '../../../language/values/inspect.ts';
import { nullOf } from '../../../language/values/make.ts';
import { BOOL, STRING } from '../../../language/values/types.ts';
import type { Value } from '../../../language/values/value.ts';
import { ifManaged, type Timeouts } from '../../../sdk/index.ts';
import { quote } from '../../manifest/problems.ts';
import { fieldsAt } from '../../manifest/zod-fields.ts';
import type { Resource } from '../module/model.ts';
import type { BlockSchema, Path, TerraformType } from '../resource-types/type.ts';
import { type Arguments, converted } from './arguments.ts';
import type { Compilation } from './compilation.ts';
import type { Reference } from './references.ts';
import { instanceAt, type Site, valueAt } from './scope.ts';

const DURATION = { type: STRING, optional: true };

export const TIMEOUTS: BlockSchema = {
  nesting: 'list',
  max: 1,
  schema: {
    attributes: { create: DURATION, read: DURATION, update: DURATION, delete: DURATION, default: DURATION },
    blocks: {},
  },
};

/** The block as an expression reads it. */
export function timeoutsIn({ config }: Arguments): Value {
  return itemsOf(config.entries.get('timeouts') ?? nullOf())[0] ?? nullOf();
}

/** `read` is only checked: a read is one call, and has the time-out of any call. */
export function timeoutsOf({ compilation }: Site, written: Arguments): Timeouts | undefined {
  const { rangeOf } = written;
  const block = timeoutsIn(written);
  if (block.kind !== 'object') return undefined;
  const given = new Map<string, number>();
  for (const [name, value] of block.entries) {
    if (value.kind === 'null' || (value.kind === 'unknown' && !value.residual)) continue;
    const nanoseconds = value.kind === 'string' ? parseDuration(value.value) : undefined;
    if (nanoseconds !== undefined && nanoseconds > 0n)
      given.set(name, Math.max(1000, Number(nanoseconds / 1_000_000n)));
    else compilation.diagnostics.error(rangeOf(['timeouts', 0, name]), 'A time-out is a known duration, such as "10m"');
  }
  const timeouts = ['create', 'update', 'delete'].map((name) => [name, given.get(name) ?? given.get('default')]);
  return Object.fromEntries(timeouts.filter(([, ms]) => ms !== undefined));
}

export function isProtected(site: Site, { preventDestroy }: Resource): boolean {
  if (!preventDestroy) return false;
  const value = converted(site, valueAt(site, preventDestroy), BOOL, 'prevent_destroy', preventDestroy.range);
  if (value.kind === 'null' || (value.kind === 'unknown' && value.residual))
    site.compilation.diagnostics.error(preventDestroy.range, 'prevent_destroy must be known to be true or false');
  return value.kind !== 'bool' || value.value;
}

export interface Ignored extends Pick<DesiredResource, 'ignoreChanges' | 'ignoreParts'> {
  /** In the provider's terms. */
  paths: Path[];
}

export function ignoredBy({ diagnostics, kinds }: Compilation, resource: Resource, type: TerraformType): Ignored {
  const names = Object.keys({ ...type.schema.attributes, ...type.schema.blocks });
  if (resource.ignoreChanges === 'all') {
    const schema = ifManaged(kinds.get(type.kind))?.schema;
    return { paths: names.map((name) => [name]), ignoreChanges: schema && fieldsAt(schema) };
  }
  const paths = resource.ignoreChanges.flatMap(({ path, range }) => {
    const name = String(path[0]);
    if (names.includes(name)) return [path];
    // Pawl never changes an argument that it does not take.
    if (name !== 'timeouts' && !type.advice([name]))
      diagnostics.error(range, `${resource.type} has no argument ${quote(name)}${didYouMean(name, names)}`);
    return [];
  });
  const fields = paths.flatMap((path) => type.fieldsOf(path));
  const whole = [...new Set(fields.flatMap(([field, ...rest]) => (rest.length === 0 ? String(field) : [])))];
  const parts = fields.filter(([field]) => !whole.includes(String(field)));
  return { paths, ...(whole.length > 0 && { ignoreChanges: whole }), ...(parts.length > 0 && { ignoreParts: parts }) };
}

export interface Trigger {
  expression: Expression;
  reference: Reference;
}

/** An entry of `replace_triggered_by` names a block, an instance, or an attribute of one. */
export function triggersOf(site: Site, triggers: Trigger[]): DesiredResource['replaceTriggers'] {
  const { compilation, instance } = site;
  const all = triggers.flatMap(({ expression, reference: { name, key, member } }) => {
    const block = instance.resources.get(name);
    if (!block?.expansion.isKnown || site.isStandIn || instance.isStandIn) return [];
    const value = valueAt(site, expression);
    const picked = key ? [instanceAt(block, valueAt(site, key))] : [...block.byKey.values()];
    const names = picked.flatMap((one) => one?.name ?? []);
    if (member === undefined) return names.map((resource) => ({ resource }));
    const read = inputsOf(value).flatMap((input) =>
      'resource' in input && names.includes(input.resource) ? input : [],
    );
    if (read.length > 0) return read;
    // The attribute repeats an argument.
    return names.flatMap((resource) => {
      const type = compilation.resources.get(resource)?.type;
      const outputs = compilation.kinds.get(type?.kind ?? '')?.outputs ?? {};
      const fields = (type?.fieldsOf([member]) ?? []).filter(([field = '']) => Object.hasOwn(outputs, field));
      if (fields.length > 0) return fields.map((path) => ({ resource, path }));
      const message = `Pawl cannot watch ${quote(member)}, which the cloud does not show. Name the whole resource`;
      compilation.diagnostics.error(expression.range, message, 'unsupported');
      return [];
    });
  });
  return all.length > 0 ? all : undefined;
}

/** As in Terraform: a successor that is made first cannot be built on something that is deleted first. */
export function spreadCreateFirst(resources: DesiredResource[]): void {
  const byName = new Map(resources.map((resource) => [resource.name, [resource]]));
  const blocks = byBlock(resources);
  const reached = new Set(resources.flatMap((resource) => (resource.createFirst ? resource.dependencies : [])));
  for (const name of reached) {
    for (const resource of (isGroupName(name) ? blocks : byName).get(name) ?? []) {
      if (!resource.lookup) resource.createFirst = true;
      for (const further of resource.dependencies) reached.add(further);
    }
  }
}
