import type { JsonObject } from '../../../../base/index.ts';
import {
  asLastSent,
  type Change,
  type FieldRule,
  mapRule,
  type Observed,
  option,
  type State,
} from '../../../../sdk/index.ts';
import { tidy } from '../../errors.ts';
import { nameOf, pathOf } from '../../names.ts';
import { scopeUrl } from '../instance/machine.ts';
import { markInLabels, withoutMark } from '../support/marks.ts';
import { asList, type Comparisons, camel, covers, referenceRule, sameSet, snake } from '../support/rules.ts';
import { type Cluster, type ClusterSpec, NODE_KEYS, RANGE_KEYS } from './schema.ts';

/** A degraded cluster serves, and only its user can repair it. */
export const STATES: Record<string, State> = {
  PROVISIONING: 'pending',
  RECONCILING: 'pending',
  RUNNING: 'ready',
  DEGRADED: 'ready',
  ERROR: 'failed',
  STOPPING: 'deleting',
};

export const OUTPUTS = {
  id: '`projects/PROJECT/locations/LOCATION/clusters/NAME`.',
  name: 'The name.',
  project: 'The project.',
  location: 'The zone or region.',
  self_link: 'The URL.',
  description: 'The description.',
  resource_labels: "The labels, without Pawl's mark.",
  status: "Google's word for its state.",
  endpoint: "The API server's IP address.",
  cluster_ca_certificate: "The public certificate of the cluster's authority, in base64.",
  master_version: "The control plane's version.",
  node_locations: "The nodes' zones, besides a zonal cluster's own.",
  network: 'The id of the network.',
  subnetwork: 'The id of the subnetwork.',
  cluster_ipv4_cidr: "The pods' range.",
  services_ipv4_cidr: "The services' range.",
  create_time: 'When it was made.',
};

export function toObserved(project: string, raw: Cluster): Observed<Cluster> {
  const { name, location, description, status, ipAllocationPolicy: ranges } = raw;
  const id = `projects/${project}/locations/${location}/clusters/${name}`;
  const [pool] = raw.autopilot.enabled ? [] : raw.nodePools;
  const { workloadPool } = raw.workloadIdentityConfig;
  const shown = {
    project,
    location,
    name,
    description,
    resource_labels: withoutMark(raw.resourceLabels),
    node_locations: raw.locations.filter((zone) => zone !== location),
    ...raw.networkConfig,
  };
  return {
    id,
    status,
    state: STATES[status] ?? 'pending',
    mark: markInLabels(raw.resourceLabels, id),
    fields: {
      ...shown,
      enable_autopilot: raw.autopilot.enabled,
      initial_node_count: pool?.initialNodeCount,
      node_config: pool && [snake({ spot: false, preemptible: false, ...pool.config }, NODE_KEYS)],
      min_master_version: raw.currentMasterVersion,
      release_channel: [raw.releaseChannel],
      ip_allocation_policy: ranges.useIpAliases ? [snake(ranges, RANGE_KEYS)] : [],
      workload_identity_config: workloadPool ? [{ workload_pool: workloadPool }] : [],
    },
    outputs: {
      ...shown,
      id,
      status,
      self_link: raw.selfLink,
      endpoint: raw.endpoint,
      cluster_ca_certificate: raw.masterAuth.clusterCaCertificate,
      master_version: raw.currentMasterVersion,
      cluster_ipv4_cidr: raw.clusterIpv4Cidr,
      services_ipv4_cidr: raw.servicesIpv4Cidr,
      create_time: raw.createTime,
    },
    createdAt: Date.parse(raw.createTime) || undefined,
    raw,
  };
}

export function reasonOf({ statusMessage, conditions }: Cluster): string | undefined {
  const said = new Set([statusMessage, ...conditions.map(({ message }) => message)].filter(Boolean));
  return tidy([...said].join('; ')) || undefined;
}

export const isZone = (location: string): boolean => location.split('-').length > 2;

/** What gcloud and Terraform give nodes. With the API's own default they could pull no private image. */
const USUAL_SCOPES = [
  'devstorage.read_only',
  'logging.write',
  'monitoring',
  'service.management.readonly',
  'servicecontrol',
  'trace.append',
];

/** The cluster to create, without its name and labels. */
export function bodyOf(spec: ClusterSpec, location: string): JsonObject {
  const [nodes = {}] = spec.node_config ?? [];
  const [ranges] = spec.ip_allocation_policy ?? [];
  const [identity] = spec.workload_identity_config ?? [];
  const config = { ...camel(nodes), oauthScopes: (nodes.oauth_scopes ?? USUAL_SCOPES).map(scopeUrl) };
  const pool = { name: 'default-pool', initialNodeCount: spec.initial_node_count ?? 1, config };
  const zones = spec.node_locations?.map(nameOf) ?? [];
  return {
    description: spec.description,
    ...(spec.enable_autopilot ? { autopilot: { enabled: true } } : { nodePools: [pool] }),
    locations: zones.length > 0 ? [...new Set([...(isZone(location) ? [location] : []), ...zones])] : undefined,
    initialClusterVersion: spec.min_master_version,
    releaseChannel: spec.release_channel?.[0],
    network: spec.network && pathOf(spec.network),
    subnetwork: spec.subnetwork && pathOf(spec.subnetwork),
    ipAllocationPolicy: ranges && { useIpAliases: true, ...camel(ranges) },
    workloadIdentityConfig: identity && camel(identity),
  };
}

function isAtLeast({ from, to }: Change): boolean {
  const [has = [], wants = []] = [from, to].map((version) => String(version).match(/\d+/g)?.map(Number) ?? []);
  const at = wants.findIndex((part, index) => part !== has[index]);
  return at < 0 || (has[at] ?? 0) > (wants[at] ?? 0);
}

/** Neither order, nor a scope's short name, nor the case of an image type is a reason to replace a cluster. */
const AS_GKE_SHOWS: Comparisons = {
  oauth_scopes: (from, to) => sameSet(from, asList(to).map(scopeUrl)),
  tags: sameSet,
  image_type: (from, to) => String(from).toUpperCase() === String(to).toUpperCase(),
};

/** How the cluster began. What became of it since, as when a pool is resized or removed, must never replace it. */
const initial: FieldRule = { same: (change) => asLastSent(change) || covers(change.from, change.to, AS_GKE_SHOWS) };

/** GKE can change it in place, so it is no reason to replace a cluster. */
const changedElsewhere = (same: FieldRule<Cluster>['same']): FieldRule<Cluster> => ({
  inPlace: true,
  same,
  refuse: () => 'Pawl changes only resource_labels in place. Change this with gcloud first, or leave it out',
});

export const RULES: Record<string, FieldRule<Cluster>> = {
  resource_labels: mapRule,
  deletion_protection: option,
  network: referenceRule,
  subnetwork: referenceRule,
  initial_node_count: initial,
  node_config: {
    ...initial,
    whyReplaced:
      'It says how the first node pool was made. GKE changes some of it on the pool, for which Pawl has no kind.',
  },
  ip_allocation_policy: initial,
  min_master_version: changedElsewhere((change) => asLastSent(change) || isAtLeast(change)),
  release_channel: changedElsewhere(({ to }) => asList(to).length === 0),
  workload_identity_config: changedElsewhere(undefined),
  node_locations: changedElsewhere(({ from, to }, { raw }) => {
    const others = asList(to)
      .map((zone) => nameOf(String(zone)))
      .filter((zone) => zone !== raw.location);
    return asList(to).length === 0 || sameSet(from, others);
  }),
};
