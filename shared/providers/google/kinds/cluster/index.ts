import * as z from 'zod';
import { HOUR, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import { type Context, defineKind, mergedMap, type Observed, type Sent } from '../../../../sdk/index.ts';
import { unless, unlessForbidden, unlessMissing } from '../../client.ts';
import { checked, nameOf, pathOf, whereIs } from '../../names.ts';
import { locate, regionOfZone, required, whereOf } from '../../place.ts';
import { goingWithGroup, servicesUsing } from '../support/groups.ts';
import { markedLabels } from '../support/marks.ts';
import { type Checks, checkEach, checkLocation, checkNetworks, checkType, checkZones } from '../support/preflight.ts';
import { filled, matches, only } from '../support/rules.ts';
import { access } from './access.ts';
import { bodyOf, isZone, OUTPUTS, RULES, reasonOf, STATES, toObserved } from './fields.ts';
import { clusterId, clusterName, defaultLocation, gke, homeOf, operation, start } from './gke.ts';
import { type Cluster, type ClusterSpec, clusterAnswer, clusterSchema, lookupSchema } from './schema.ts';

const idOf = (context: Context, spec: Partial<ClusterSpec>): string =>
  clusterId(spec.name ?? clusterName(context.defaultName), whereOf(context, spec), spec.location);

async function read(context: Context, reference: string): Promise<Observed<Cluster> | undefined> {
  const id = clusterId(reference, whereOf(context));
  const raw = await gke(context).getOrMissing(id, clusterAnswer);
  return raw && toObserved(id.split('/')[1] ?? '', raw);
}

const listAnswer = z.object({ clusters: z.array(clusterAnswer).default([]) });

/** GKE gives them all at once. */
async function listIn(context: Context, project: string, location = '-'): Promise<Observed<Cluster>[]> {
  const path = `${checked(`projects/${project}`)}/locations/${location}/clusters`;
  return (await gke(context).get(path, listAnswer)).clusters.map((raw) => toObserved(project, raw));
}

/** The groups that hold its nodes. Those of Autopilot are Google's, and cannot be seen. */
function groupsOf({ raw }: Observed<Cluster>): string[] {
  return raw.autopilot.enabled ? [] : raw.nodePools.flatMap(({ instanceGroupUrls }) => instanceGroupUrls.map(pathOf));
}

async function setLabels(context: Context, { id, raw }: Observed<Cluster>, resourceLabels: TextMap): Promise<Sent> {
  const body = { resourceLabels, labelFingerprint: raw.labelFingerprint };
  const sent = await unlessMissing(start(context, id, { method: 'POST', path: `${id}:setResourceLabels`, body }));
  if (sent) return sent;
  throw new ProviderError('not_found', `${id} was deleted since it was read`, { handling: 'retry' });
}

/** Leaves out the version, which Google moves on, and gives each range by its name or its addresses, never both. */
function specOf({ fields }: Observed<Cluster>): JsonObject {
  const ranges = { ...only(fields.ip_allocation_policy) };
  for (const of of ['cluster', 'services']) {
    if (ranges[`${of}_secondary_range_name`]) ranges[`${of}_ipv4_cidr_block`] = undefined;
  }
  const ip_allocation_policy = Object.keys(ranges).length > 0 ? [ranges] : [];
  return filled({ ...fields, min_master_version: undefined, ip_allocation_policy });
}

const FIRST_POOL = 'Pawl makes one pool, from initial_node_count and node_config. Add others with gcloud';

export const cluster = defineKind<ClusterSpec, Cluster>({
  name: 'google.cluster',
  role: 'node',
  description: 'A Kubernetes Engine (GKE) cluster. Its credentials are not among the outputs.',
  schema: clusterSchema,
  outputs: OUTPUTS,
  fields: RULES,
  removed: {
    zone: 'Use location',
    region: 'Use location',
    additional_zones: 'Use node_locations',
    labels: 'Use resource_labels, or for Kubernetes labels node_config.labels',
    node_pool: FIRST_POOL,
    remove_default_node_pool: FIRST_POOL,
  },
  identity: 'name',
  absoluteIds: true,
  holdsData: true,
  statuses: Object.keys(STATES),
  timeouts: { create: HOUR, update: HOUR, delete: HOUR },
  locate,
  // A cluster's default location is the place's `zone`, even where that is a region.
  placeIn: (id, place) => ({ ...place, project: whereIs(id).project, zone: nameOf(homeOf(id)) }),
  idOf,
  read,
  operation,
  specOf,
  access,
  knownOutputs: (context, spec) => ({ project: whereOf(context, spec).project, location: spec.location }),
  explain: async (_context, { raw }) => reasonOf(raw),
  setMark: (context, observed, mark) =>
    setLabels(context, observed, markedLabels(observed.raw.resourceLabels, mark, observed.id)),

  async blockers(context, observed, { deletion_protection }) {
    const guard = deletion_protection
      ? [{ name: 'its deletion_protection (apply it as false first)', resources: [] }]
      : [];
    return [...guard, ...(await servicesUsing(context, groupsOf(observed)))];
  },

  async delete(context, { id }, { deletion_protection }) {
    if (deletion_protection)
      throw new ProviderError('protected', `${id} has deletion_protection. Apply it as false first`);
    return (await unlessMissing(start(context, id, { method: 'DELETE', path: id }))) ?? {};
  },

  hasMembers: true,
  async takesWith(context, observed) {
    const pools = groupsOf(observed).map((group) => unlessForbidden(goingWithGroup(context, group)));
    return (await Promise.all(pools)).flatMap((references) => references ?? []);
  },

  async create(context, spec) {
    const id = idOf(context, spec);
    const resourceLabels = markedLabels(spec.resource_labels, context.mark, id);
    const body = { cluster: { ...bodyOf(spec, nameOf(homeOf(id))), name: nameOf(id), resourceLabels } };
    return { id, ...(await start(context, id, { method: 'POST', path: `${homeOf(id)}/clusters`, body })) };
  },

  async find(context, spec) {
    const observed = await read(context, idOf(context, spec));
    return observed ? [observed] : [];
  },

  async update(context, observed, changes) {
    const change = changes.find(({ field }) => field === 'resource_labels');
    if (!change) throw new ProviderError('unsupported', 'google.cluster changes only resource_labels in place');
    return {
      ...(await setLabels(context, observed, mergedMap(observed.raw.resourceLabels, change))),
      changed: [change.field],
    };
  },

  async settling(context, { id, raw }) {
    if (raw.status === 'DEGRADED') context.warn(`${id} is degraded: ${reasonOf(raw) ?? 'Google gives no reason'}`);
    return undefined;
  },

  async list(context) {
    const listing = listIn(context, required(whereOf(context), 'project'));
    // Most projects have never switched the API on, and a sweep of them is not incomplete for that.
    return { items: (await unless(({ message }) => /API has not been used in project/.test(message), listing)) ?? [] };
  },

  preflight: (context, planned) =>
    checkEach(planned, ({ spec, replaces }): Checks[] => {
      const around = whereOf(context, spec);
      const location = spec.location ?? (around.zone || around.region);
      const scope = isZone(location) ? 'zone' : 'region';
      const where = { ...around, zone: location, region: scope === 'zone' ? regionOfZone(location) : location };
      const type = scope === 'zone' ? spec.node_config?.[0]?.machine_type : undefined;
      return [
        { location: () => defaultLocation(where) && checkLocation(context, where, scope) },
        {
          node_locations: () => checkZones(context, where, spec.node_locations),
          network: () => replaces && checkNetworks(context, where, [spec]),
          node_config: () => checkType(context, where, 'machine', type),
        },
      ];
    }),

  lookup: {
    schema: lookupSchema,
    async find(context, filters) {
      const { location, name, resource_labels } = lookupSchema.parse(filters);
      const items = await listIn(context, required(whereOf(context, filters), 'project'), location);
      return items.filter((observed) => matches(observed, { location, name, resource_labels }));
    },
  },
});
