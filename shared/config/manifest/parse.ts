import { isObject, type Json, type JsonObject, LIMITS } from '../../base/index.ts';
import { type DesiredResource, isAddress, type Manifest } from '../../engine/index.ts';
import { check, checkFields } from './check.ts';
import { findCycles, showCycle } from './cycles.ts';
import { withoutDeferred } from './deferred.ts';
import { withImpliedDependencies } from './implied.ts';
import { instancesOf, TOO_MANY } from './instances.ts';
import { showValue } from './issues.ts';
import { bytesOf } from './plain.ts';
import { type Path, type Problems, quote, showBytes } from './problems.ts';
import type { Reading } from './reading.ts';
import { shapeOf } from './references.ts';
import { baseOf, checkTakeovers, earlierName } from './renames.ts';
import { readResource } from './resource.ts';
import { plainName, RESERVED_NAMES, resourceName } from './scalars.ts';
import { declarationSchema, IGNORED_KEYS, manifestSchema, ONLY_VERSION_1 } from './schema.ts';
import { ANY_INSTANCE, DEFERRED, type Instance, type Need, type Scope, type Sections, type Target } from './scope.ts';
import { localsOf, modulesOf } from './sections.ts';
import { targetMaker } from './targets.ts';

/** The fields of each resource, by name. */
type Declared = Map<string, JsonObject | undefined>;

/** After this many instances of one block had a mistake, the rest would mostly repeat it, at a cost. */
const MOST_FAULTY = 10;

/** `data` has been through `plain`. The result means nothing if a problem was added. */
export function expandManifest(data: Json, at: Path, reading: Reading): Manifest {
  const { problems, expander } = reading;
  if (!isObject(data)) {
    return problems.stop(at, `A manifest is a map with "stack" and "resources", not ${showValue(data)}`, 'invalid');
  }
  if (bytesOf(data) > LIMITS.manifestBytes) {
    problems.stop(at, `The manifest is larger than ${showBytes(LIMITS.manifestBytes)}`);
  }
  // The rest of another version's manifest may mean anything.
  if (typeof data.version !== 'object' && Number(data.version ?? 1) !== 1)
    problems.stop([...at, 'version'], ONLY_VERSION_1, 'invalid');
  const pathOf = (name: string): Path => [
    ...at,
    ...(isAddress(name) ? ['modules', moduleOf(name)] : ['resources', baseOf(name)]),
  ];
  const declared = declarationsOf(data.resources, [...at, 'resources'], problems);
  const scope = scopeOf(data, at, declared, reading);
  const { locals, modules } = scope.sections;
  const written = Object.fromEntries(Object.entries(data).filter(([key]) => !IGNORED_KEYS.test(key)));
  for (const key of ['stack', 'cloud', 'ttl', 'drift']) {
    if (written[key] !== undefined) written[key] = expander.expand(written[key], [...at, key], scope);
  }
  if (modules.size > 0) written.resources ??= {};
  const { stack = '', cloud, ttl, drift } = checkFields(manifestSchema, written, { at, problems, advice });

  const roots = [...declared.keys(), ...(isEmpty(locals) ? [] : ['local']), ...(modules.size > 0 ? ['module'] : [])];
  checkVars(scope.vars, [...at, 'vars'], new Set(roots), problems);
  for (const target of scope.targets.values()) target.shape();
  problems.settle();
  const deferred = new Set<string>();
  const own = [...declared].flatMap(([name, fields]) =>
    fields ? expandResource(name, fields, pathOf(name), scope, deferred, reading) : [],
  );
  const outputs = readOutputs(
    data.outputs,
    [...at, 'outputs'],
    { ...scope, allows: 'outputs', takesOff: true },
    reading,
  );
  const called = isEmpty(locals) && modules.size === 0 ? undefined : reading.evaluator().finish(own, scope);
  const resources = own
    .concat(called?.resources ?? [])
    .map((resource) => (cloud === undefined ? resource : { cloud, ...resource }));
  if (resources.length > LIMITS.resourcesInStack) problems.stop([...at, 'modules'], TOO_MANY);
  checkTakeovers(resources, pathOf, problems);
  for (const cycle of findCycles(resources)) {
    problems.add(pathOf(cycle[0] ?? ''), showCycle(cycle));
    problems.settle();
  }
  const whole: Manifest = {
    stack,
    ...(cloud ? { cloud } : {}),
    ...(ttl ? { ttlMs: ttl } : {}),
    ...(drift ? { drift } : {}),
    ...called,
    resources: withImpliedDependencies(resources, reading.kinds),
    outputs,
    deferred: [...deferred, ...(called?.deferred ?? [])],
  };
  const manifest = whole.deferred?.length ? withoutDeferred(whole) : whole;
  for (const key of ['conditions', 'checks', 'deferred', 'forget'] as const)
    if (!manifest[key]?.length) delete manifest[key];
  return manifest;
}

const isEmpty = (map: JsonObject): boolean => Object.keys(map).length === 0;
const moduleOf = (address: string): string => address.split(/[.[]/)[1] ?? '';

function scopeOf(
  data: JsonObject,
  at: Path,
  declared: Declared,
  reading: Reading,
): Scope & Required<Pick<Scope, 'targets' | 'sections'>> {
  const targets = new Map<string, Target>();
  const modules = new Map<string, { fields: JsonObject; target: Target }>();
  const sections: Sections = { at, locals: localsOf(data, at, reading.problems), modules };
  const vars = isObject(data.vars) ? data.vars : {};
  const scope = {
    vars,
    usedVars: reading.usedVars,
    needs: new Set<Need>(),
    targets,
    sections,
    allows: 'values' as const,
  };
  const targetOf = targetMaker(scope, reading);
  for (const [name, fields = {}] of declared) targets.set(name, targetOf(name, fields, [...at, 'resources', name]));
  for (const [name, fields] of modulesOf(data, at, reading))
    modules.set(name, { fields, target: targetOf(`module.${name}`, fields, [...at, 'modules', name]) });
  return scope;
}

function advice([key]: Path): string | undefined {
  if (key === 'variables' || key === 'variable') return `Write "vars" in place of ${quote(key)}`;
  if (key === 'local' || key === 'module') return `Write "${key}s" in place of "${key}"`;
  if (key === 'region') return 'A region goes on each resource, or in OS_REGION_NAME for all of them';
  if (key === 'allow_delete') return 'allow_delete belongs to a request, not to a manifest. Pass --allow-delete';
  return undefined;
}

/** Variables are never expanded, so whoever sets one cannot reach a secret. Say so where a reference was meant. */
function checkVars(vars: JsonObject, at: Path, names: Set<string>, problems: Problems): void {
  for (const [name, value] of Object.entries(vars)) {
    check(plainName, name, { at: [...at, name], problems });
    const roots = [...JSON.stringify(value).matchAll(/\$\{ *([\w-]+)[.[]/g)].map(([, root = '']) => root);
    if (roots.some((root) => RESERVED_NAMES.includes(root) || names.has(root))) {
      problems.add([...at, name], 'A variable is a plain value, and cannot hold a reference');
    }
  }
}

/** A resource that is not even a map keeps its name, so that references to it are not mistakes too. */
function declarationsOf(resources: Json | undefined, at: Path, problems: Problems): Declared {
  const entries = isObject(resources) ? Object.entries(resources) : [];
  if (entries.length > LIMITS.resourcesInStack) problems.stop(at, TOO_MANY);
  return new Map(
    entries.map(([name, fields]) => {
      const path = [...at, name];
      const named = check(resourceName, name, { at: path, problems }).parsed !== undefined;
      if (!isObject(fields)) problems.add(path, `A resource is a map with "kind" and "spec", not ${showValue(fields)}`);
      return [name, isObject(fields) && (named || !name.includes('[')) ? fields : undefined];
    }),
  );
}

/** Adds the block to `deferred` if it must wait for a later round. */
function expandResource(
  base: string,
  fields: JsonObject,
  at: Path,
  outer: Scope,
  deferred: Set<string>,
  reading: Reading,
): DesiredResource[] {
  const { problems } = reading;
  const scope = { ...outer, needs: new Set<Need>() };
  const read = (name: string, instance: Instance): DesiredResource => {
    const own = { ...scope, instance, needs: new Set(scope.needs) };
    const resource = readResource({ name, fields, at, schema: declarationSchema }, own, reading);
    if (own.needs.has(DEFERRED)) deferred.add(base);
    return resource;
  };
  const target = scope.targets?.get(base);
  // Expanded a second time, now that the references in for_each can be checked.
  const instances = target && shapeOf(target, scope).keys && instancesOf(fields, at, scope, reading)?.on;
  if (!instances) read(base, ANY_INSTANCE);
  let faulty = 0;
  return (instances ?? []).flatMap((instance, position) => {
    if (faulty === MOST_FAULTY) return [];
    const { met } = problems;
    const name = instance.key === undefined ? base : `${base}[${instance.key}]`;
    if (name !== base && name.length > LIMITS.resourceNameLength) {
      problems.add(at, `The name ${quote(name)} is longer than ${LIMITS.resourceNameLength} characters`, 'too_large');
    }
    const { movedFrom: written, ...resource } = read(name, instance);
    const movedFrom = written && earlierName(name, written, position === 0);
    if (name !== base) problems.settle();
    if (problems.met > met) faulty += 1;
    return movedFrom ? { ...resource, movedFrom } : resource;
  });
}

function readOutputs(written: Json | undefined, at: Path, scope: Scope, { problems, expander }: Reading): JsonObject {
  if (!isObject(written)) return {};
  const outputs = expander.expand(written, at, scope) as JsonObject;
  for (const name of Object.keys(outputs)) check(plainName, name, { at: [...at, name], problems });
  if (bytesOf(outputs) > LIMITS.outputsBytes) {
    problems.add(at, `The outputs are larger than ${showBytes(LIMITS.outputsBytes)}`, 'too_large');
  }
  return outputs;
}
