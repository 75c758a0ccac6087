// A compiled stack comes from outside like any manifest, and is checked as strictly. The text of its expressions is
// not parsed here: a step does that, within its own limits.

import { getOrAdd, type Json, type JsonObject, LIMITS, TOO_MANY_DEPENDENCIES } from '../../base/index.ts';
import { byBlock, type DesiredResource, isAddress, type Manifest, withoutKeys } from '../../engine/index.ts';
import { checkFields, parseExactly } from '../manifest/check.ts';
import { findCycles, showCycle } from '../manifest/cycles.ts';
import { outputsOf } from '../manifest/declaration.ts';
import { withImpliedDependencies } from '../manifest/implied.ts';
import { TOO_MANY } from '../manifest/instances.ts';
import { bytesOf, childOf } from '../manifest/plain.ts';
import { type Path, type Problems, quote, showBytes } from '../manifest/problems.ts';
import type { Reading } from '../manifest/reading.ts';
import { checkTakeovers } from '../manifest/renames.ts';
import { identifierPattern, NAME_PATTERN, nameMistake } from '../manifest/scalars.ts';
import { type Reachable, readValue } from './expressions.ts';
import { readConditions, readResource, type StackReading } from './resource.ts';
import { compiledSchemas } from './schema.ts';
import { given } from './write.ts';

/** After this many instances of one block had a mistake, the rest would mostly repeat it, at a cost. */
const MOST_FAULTY = 10;

/** `data` has been through `plain`. The result means nothing if a problem was added. */
export function readCompiled(
  data: JsonObject,
  at: Path,
  { kinds, problems }: Pick<Reading, 'kinds' | 'problems'>,
): Manifest {
  const { compiled = null, ...header } = data;
  const within = [...at, 'compiled'];
  if (bytesOf(compiled) > LIMITS.compiledBytes)
    problems.stop(within, `The compiled stack is larger than ${showBytes(LIMITS.compiledBytes)}. Split it in two`);
  const advice = ([key]: Path): string | undefined =>
    ['vars', 'resources', 'outputs'].includes(String(key)) ? `"compiled" stands in place of "${key}"` : undefined;
  const { stack = '', cloud, ttl, drift } = checkFields(compiledSchemas().header, header, { at, problems, advice });
  const outline = parseExactly(compiledSchemas().outline, compiled, { at: within, problems }) ?? { resources: [] };

  const listed = outline.resources as Json[];
  const places = placesOf(listed, [...within, 'resources'], problems);
  const named = [...places].map(([name, path]) => ({ name, fields: listed[Number(path.at(-1))] }));
  const targets = new Map(named.map(({ name, fields }) => [name, targetOf(fields, kinds)]));
  const reading = { kinds, problems, targets, groups: new Set(byBlock(named).keys()) };
  const resources = readResources(listed, [...within, 'resources'], reading).map((resource) =>
    cloud === undefined ? resource : { cloud, ...resource },
  );
  checkTogether(resources, (name) => places.get(name) ?? within, problems);

  const conditions = readConditions(outline.conditions, [...within, 'conditions'], { targets }, problems);
  const checks = readConditions(outline.checks, [...within, 'checks'], { targets }, problems);
  if (bytesOf([conditions, checks]) > LIMITS.conditionsBytes) {
    const message = `The stack's conditions and checks are larger than ${showBytes(LIMITS.conditionsBytes)}`;
    problems.add([...within, conditions?.length ? 'conditions' : 'checks'], message, 'too_large');
  }
  for (const [index, address] of (outline.forget ?? []).entries()) {
    if (!isAddress(address) || address.includes('[') || nameMistake(address))
      problems.add([...within, 'forget', index], 'Must be an address with no keys, such as module.a or TYPE.NAME');
  }
  return given({
    stack,
    cloud,
    ttlMs: ttl,
    drift,
    resources: withImpliedDependencies(resources, kinds),
    outputs: readOutputs((outline.outputs ?? {}) as JsonObject, [...within, 'outputs'], { targets }, problems),
    conditions,
    checks,
    deferred: outline.deferred,
    forget: outline.forget,
  });
}

/** Where each name is. A resource with other mistakes keeps its name, so that references to it are not mistakes too. */
function placesOf(listed: Json[], at: Path, problems: Problems): Map<string, Path> {
  if (listed.length > LIMITS.resourcesInStack) problems.stop(at, TOO_MANY);
  const places = new Map<string, Path>();
  for (const [index, fields] of listed.entries()) {
    const name = childOf(fields, 'name');
    if (typeof name !== 'string' || name.length > LIMITS.addressLength) continue;
    if (places.has(name)) problems.add([...at, index, 'name'], `${quote(name)} is given twice`);
    else places.set(name, [...at, index]);
  }
  return places;
}

function targetOf(fields: Json | undefined, kinds: Reading['kinds']): ReturnType<typeof outputsOf> {
  const [kind, lookup] = ['kind', 'lookup'].map((key) => childOf(fields, key));
  return outputsOf({ kind, ...(lookup === 'all' && { lookup: { all: true } }) }, kinds);
}

function readResources(listed: Json[], at: Path, reading: StackReading): DesiredResource[] {
  const { problems } = reading;
  const faulty = new Map<string, { count: number }>();
  let dependencies = 0;
  return listed.flatMap((fields, index) => {
    const name = childOf(fields, 'name');
    const block = typeof name === 'string' ? withoutKeys(name.slice(0, LIMITS.addressLength)) : '';
    const mistakes = getOrAdd(faulty, block, () => ({ count: 0 }));
    if (mistakes.count >= MOST_FAULTY) return [];
    const { met } = problems;
    const parsed = parseExactly(compiledSchemas().resource, fields, { at: [...at, index], problems });
    dependencies += parsed?.dependencies?.length ?? 0;
    if (dependencies > LIMITS.dependenciesInStack) problems.stop([...at, index], TOO_MANY_DEPENDENCIES);
    const resource = parsed && readResource(parsed, [...at, index], reading);
    if (problems.met > met) mistakes.count += 1;
    return resource ?? [];
  });
}

function checkTogether(resources: DesiredResource[], pathOf: (name: string) => Path, problems: Problems): void {
  checkTakeovers(resources, pathOf, problems);
  const names = new Set(resources.map(({ name }) => name));
  const heirs = new Map(resources.flatMap(({ name, movedFrom }) => (movedFrom ? [[movedFrom, name]] : [])));
  for (const { name, renames = [] } of resources) {
    for (const former of renames.filter((it) => !names.has(it))) {
      const heir = getOrAdd(heirs, former, () => name);
      if (heir !== name)
        problems.add([...pathOf(name), 'renames'], `${heir} and ${name} cannot both be moved from ${former}`);
    }
  }
  for (const cycle of findCycles(resources)) problems.add(pathOf(cycle[0] ?? ''), showCycle(cycle));
}

function readOutputs(written: JsonObject, at: Path, reachable: Reachable, problems: Problems): JsonObject {
  if (bytesOf(written) > LIMITS.compiledOutputsBytes) {
    problems.add(at, `The outputs are larger than ${showBytes(LIMITS.compiledOutputsBytes)}`, 'too_large');
    return {};
  }
  const outputs = Object.entries(written).map(([name, value = null]) => {
    if (name.length > LIMITS.resourceNameLength || !(NAME_PATTERN.test(name) || identifierPattern().test(name)))
      problems.add([...at, name], `A name holds at most ${LIMITS.resourceNameLength} letters, digits, "_" and "-"`);
    return [name, readValue(value, [...at, name], reachable, problems)];
  });
  return Object.fromEntries(outputs);
}
