// The request that takes over a state. Each resource has what Terraform last applied as its spec, and ignores changes
// in all of it, so no step can update or replace it, however far the configuration or the cloud has moved since.

import { groupBy, isCompute, isOutput, type Json, type JsonObject, LIMITS, partsOf } from '../../../base/index.ts';
import { byBlock, type DesiredResource, groupName, hasKey, type Manifest, SMALL_BLOCK } from '../../../engine/index.ts';
import { ifManaged, NOT_IMPORTED } from '../../../sdk/index.ts';
import { checkCompiled } from '../../compiled/check.ts';
import type { Seal } from '../../compiled/lower.ts';
import { given } from '../../compiled/write.ts';
import type { Kinds } from '../../manifest/reading.ts';
import { fieldsAt } from '../../manifest/zod-fields.ts';
import { generatedIn } from './generated.ts';
import { Graph } from './graph.ts';
import type { Present } from './locate.ts';
import type { Match } from './match.ts';
import { priorSpec, sensitiveFields } from './prior.ts';
import { textOf } from './read.ts';
import { secretsIn } from './secrets.ts';
import { hashIn, standInFor } from './user-data.ts';
import { textsIn } from './values.ts';

export interface Adopted extends Match {
  present: Present;
  /** The configuration's, if the state has its hash. */
  userData?: string;
}

const PLACE = ['region', 'project', 'zone'];

/** `configured` is the configuration's own manifest. */
export function adoptionOf(adopted: Adopted[], configured: Manifest, kinds: Kinds, seal: Seal): Manifest {
  const secrets = secretsIn(adopted.map(({ entry }) => entry));
  const lookups = readableLookups(configured, adopted);
  const names = new Set([...adopted, ...lookups].map(({ name }) => name));
  const graph = graphOf(adopted, lookups);
  const isReadable = (value: Json | undefined): boolean => resourcesIn(value).every((name) => names.has(name));
  const outputs = Object.fromEntries(Object.entries(configured.outputs).filter(([, value]) => isReadable(value)));

  const resourceOf = (it: Adopted, fromCloud: boolean): DesiredResource => {
    const { name, cloud, present, resource } = it;
    const kind = ifManaged(kinds.get(present.kind));
    const fields = kind ? fieldsAt(kind.schema) : [];
    const spec = specOf(it, fields, fromCloud);
    for (const field of sensitiveFields(it, spec, secrets)) {
      const value = spec[field];
      if (value !== undefined) spec[field] = { $expr: [{ sealed: seal(value) }] };
    }
    const { protect, timeouts, renames, createFirst, replaceTriggers = [] } = resource?.desired ?? {};
    const dependencies = graph.dependenciesOf(name);
    const triggers = replaceTriggers.filter((trigger) => names.has(trigger.resource));
    return given({
      ...{ name, kind: present.kind, cloud, spec, dependencies, protect, timeouts, createFirst },
      renames: renames?.filter((former) => !names.has(former)),
      import: present.id,
      generated: kind && generatedIn(it.entry, kind, spec, seal),
      ignoreChanges: fields,
      replaceTriggers: triggers.length > 0 ? triggers : undefined,
    });
  };
  const manifestOf = (fromCloud: (it: Adopted) => boolean): Manifest => ({
    stack: configured.stack,
    resources: [...adopted.map((it) => resourceOf(it, fromCloud(it))), ...lookups],
    outputs,
  });
  // Seen through a block that has changed a lot, the state's arguments may not make a valid spec.
  const first = manifestOf(({ resource }) => !resource);
  const invalid = new Set(checkCompiled(first, kinds).map(({ resource }) => resource));
  return invalid.size === 0 ? first : manifestOf(({ name, resource }) => !resource || invalid.has(name));
}

function specOf(adopted: Adopted, fields: string[], fromCloud: boolean): JsonObject {
  const { entry, resource, present, userData } = adopted;
  const prior = priorSpec(adopted);
  const unshown = Object.entries(prior).filter(([field]) => !present.shown.includes(field));
  const spec = fromCloud ? { ...present.spec, ...Object.fromEntries(unshown) } : prior;
  // It is where the state says, whatever the configuration and the environment say today.
  for (const field of PLACE) if (fields.includes(field) && textOf(entry, field)) spec[field] = textOf(entry, field);
  const hash = hashIn(entry);
  // With no block there is nothing to compare, and one that comes back must not cost the server.
  if (hash) spec.user_data = resource ? (userData ?? standInFor(hash)) : NOT_IMPORTED;
  return spec;
}

function resourcesIn(value: Json | undefined): string[] {
  const inputs = partsOf(value).flatMap((part) => (isCompute(part) ? part.inputs : [part]));
  return inputs.filter(isOutput).map(({ resource }) => resource);
}

/** Those that wait for nothing new. Their conditions are left to the next plan, as are those of all the rest. */
function readableLookups({ resources }: Manifest, adopted: Adopted[]): DesiredResource[] {
  const there = new Set(adopted.map(({ name }) => name));
  const blocks = byBlock(resources);
  const isThere = (name: string): boolean => there.has(name) || !!blocks.get(name)?.every((it) => there.has(it.name));
  // The compiler lists each resource after those that it needs.
  return resources.flatMap(({ preconditions: _, postconditions: __, ...lookup }) => {
    if (!lookup.lookup || lookup.optional || !lookup.dependencies.every(isThere)) return [];
    there.add(lookup.name);
    return lookup;
  });
}

/** The configuration's dependencies, and then the state's, which keep deletes in order once a reference has gone. */
function graphOf(adopted: Adopted[], lookups: DesiredResource[]): Graph {
  const all = [...adopted, ...lookups];
  const groups = byBlock(all);
  const there = new Set([...all.map(({ name }) => name), ...groups.keys()]);
  const graph = new Graph();
  const add = (name: string, others: string[]): void => {
    const held = new Set(graph.dependenciesOf(name));
    const fresh = [...new Set(others)].filter((it) => there.has(it) && !held.has(it));
    const wanted = fresh.filter((it) => !hasKey(it) || !held.has(groupName(it)));
    if (wanted.length > 0) graph.add(name, wanted.slice(0, Math.max(0, LIMITS.dependencies - held.size)));
  };
  for (const [group, members] of groups)
    graph.add(
      group,
      members.map(({ name }) => name),
    );
  for (const { name, dependencies } of lookups) add(name, dependencies);
  for (const { name, resource } of adopted) add(name, resource?.desired.dependencies ?? []);

  const byId = groupBy(adopted, ({ entry }) => textOf(entry, 'id'));
  const blocks = groupBy(adopted, ({ entry }) => entry.block);
  const unconfigured = groupBy(
    adopted.filter(({ resource }) => !resource),
    ({ entry }) => entry.block,
  );
  for (const { name, entry, resource } of adopted) {
    const declared = new Set(entry.dependencies);
    const named = textsIn(entry.attributes)
      .flatMap(({ text }) => byId.get(text) ?? [])
      .filter((other) => declared.has(other.entry.block));
    // A dependency names a whole block. An id of one of its instances says which was meant.
    for (const other of named) declared.delete(other.entry.block);
    const whole = [...declared].flatMap((block) => {
      const members = (resource ? unconfigured : blocks).get(block) ?? [];
      return members.map((it) => (members.length > SMALL_BLOCK && hasKey(it.name) ? groupName(it.name) : it.name));
    });
    add(name, [...named.map((it) => it.name), ...whole]);
  }
  return graph;
}
