import { isExpression, isOutput, type Json, LIMITS, partsOf } from '../../base/index.ts';
import type { DesiredResource } from '../../engine/index.ts';
import { scheduleFor } from '../snapshots.ts';
import { type Declaration, kindOf, lookupOf } from './declaration.ts';
import { unknownKind } from './kind-names.ts';
import { bytesOf } from './plain.ts';
import { showBytes } from './problems.ts';
import type { Reading } from './reading.ts';
import { resolveAddress } from './references.ts';
import type { Scope } from './scope.ts';
import { readSettings } from './settings.ts';
import { readSpec } from './spec.ts';
import { Mistake, parseAddress, type Reference } from './template.ts';

/** One instance of a resource. After a mistake it is given all the same, so that cycles can be found. */
export function readResource(declaration: Declaration, scope: Scope, reading: Reading): DesiredResource {
  const { name, fields, at } = declaration;
  const { problems, expander, kinds } = reading;
  const kind = kindOf(fields, kinds);
  if (!kind && fields.kind !== undefined && typeof fields.kind !== 'object') {
    problems.add([...at, 'kind'], () => unknownKind(String(fields.kind), kinds));
  }
  const settings = readSettings(declaration, scope, reading);
  const lookup = lookupOf(fields);
  const body = lookup ? 'lookup' : 'spec';
  const allows = lookup ? 'outputs' : 'secrets';
  const expanded = expander.expand(fields[body] ?? {}, [...at, body], { ...scope, allows });
  const dependencies = dependenciesOf(expanded, declaration, scope, reading);
  const bytes = bytesOf([expanded, dependencies, settings.ignore_changes]);
  const fits = bytes <= LIMITS.resourceBytes;
  if (!fits) {
    const sizes = `${showBytes(Math.ceil(bytes / 1024) * 1024)}, and the limit is ${showBytes(LIMITS.resourceBytes)}`;
    problems.add([...at, body], `The resource takes ${sizes}`, 'too_large');
  }
  const spec = fits ? readSpec(expanded, declaration, settings, reading) : {};
  const conditions = [...scope.needs].filter((need) => typeof need === 'object');
  const optional = {
    cloud: settings.cloud,
    lookup,
    protect: settings.protect,
    timeouts: settings.timeouts,
    snapshots: scheduleFor(lookup ? undefined : kind, settings.snapshots, (path, message) =>
      problems.add([...at, 'snapshots', ...path], message),
    ),
    rollout: settings.rollout,
    import: settings.import,
    movedFrom: settings.moved_from,
    ignoreChanges: settings.ignore_changes,
    preconditions: conditions.length > 0 ? conditions : undefined,
  };
  const given = Object.entries(optional).filter(([, value]) => value !== undefined);
  return { name, kind: kind?.name ?? '', spec, dependencies, ...Object.fromEntries(given) };
}

/** What the spec refers to, what `depends_on` lists, and what the scope has come to need. */
export function dependenciesOf(
  spec: Json,
  { fields, at }: Pick<Declaration, 'fields' | 'at'>,
  scope: Scope,
  { problems, expander, evaluator }: Reading,
): string[] {
  const resolved = (address: Reference): string[] => {
    const [step, ...rest] = address.steps;
    if (address.root !== 'module' || !scope.sections?.modules.size) return resolveAddress(address, scope);
    if (!step || !('field' in step) || rest.length > 0) throw new Mistake('Name the whole module, as in module.net');
    evaluator().dependOn(step.field, scope);
    return [];
  };
  const path = [...at, 'depends_on'];
  const listed = expander.expand(fields.depends_on ?? [], path, { ...scope, allows: 'outputs' });
  const outputs = partsOf([spec, listed]).filter(isOutput);
  const dependencies = new Set(outputs.map((part) => part.resource));
  for (const [index, entry] of (Array.isArray(listed) ? listed.flat() : [listed]).entries()) {
    if (dependencies.size > LIMITS.dependencies) break;
    if (isExpression(entry)) continue;
    const address = typeof entry === 'object' ? undefined : parseAddress(String(entry));
    if (!address) problems.add([...path, index], 'Must be the name of a resource, such as box or data[0]');
    const names = address && expander.attempt([...path, index], () => resolved(address));
    expander.charge(bytesOf(names), path, names?.length);
    for (const name of names ?? []) dependencies.add(name);
  }
  for (const need of scope.needs) {
    if (typeof need === 'string') dependencies.add(need);
    const read = typeof need === 'object' ? partsOf([need.holds, need.message]).filter(isOutput) : [];
    for (const { resource } of read) dependencies.add(resource);
  }
  if (dependencies.size <= LIMITS.dependencies) {
    expander.chargeDependencies(dependencies.size, at);
    return [...dependencies];
  }
  problems.add(at, `A resource can refer to or depend on at most ${LIMITS.dependencies} others`, 'too_large');
  return [];
}
