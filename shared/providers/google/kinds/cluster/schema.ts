import * as z from 'zod';
import { integer, text, textMap } from '../../../../sdk/fields.ts';
import * as field from '../support/schemas.ts';
import { LONGEST_NAME } from './gke.ts';

const location = text(z.string().regex(/^[a-z]+(-[a-z0-9]+)+$/, 'Takes a zone or a region, such as us-central1-a'));

const version = z
  .string()
  .regex(/^(latest|\d+\.\d+(\.\d+(-gke\.\d+)?)?)$/, 'Takes latest, or a version such as 1.30 or 1.30.5-gke.100');

const nodeConfig = {
  machine_type: field.optionalText('By default `e2-medium`.'),
  disk_size_gb: integer(10).optional().describe("The size of each node's boot disk."),
  disk_type: field.optionalText('Such as `pd-balanced`.'),
  image_type: field.optionalText('Such as `COS_CONTAINERD`.'),
  service_account: field.optionalText("The nodes' service account, by email."),
  oauth_scopes: field.optionalTexts(
    "The service account's scopes, as URLs or short names. By default those of gcloud's `gke-default`.",
  ),
  labels: textMap().optional().describe('Kubernetes labels for each node.'),
  metadata: textMap().optional().describe('Compute Engine metadata for each node.'),
  tags: field.optionalTexts('Network tags.'),
  spot: field.optionalFlag('Whether the nodes are Spot VMs.'),
  preemptible: field.optionalFlag('Whether the nodes are preemptible.'),
};

const ipAllocation = {
  cluster_secondary_range_name: field.optionalText("The subnetwork's range for pods."),
  services_secondary_range_name: field.optionalText("The subnetwork's range for services."),
  cluster_ipv4_cidr_block: field.optionalText('A new range for pods, or only its size, such as `/14`.'),
  services_ipv4_cidr_block: field.optionalText('A new range for services, or only its size.'),
};

export const NODE_KEYS = Object.keys(nodeConfig);
export const RANGE_KEYS = Object.keys(ipAllocation);

export const clusterSchema = z
  .strictObject({
    project: field.project,
    location: location.optional().describe('A zone, or a region. By default `GOOGLE_ZONE`, then `GOOGLE_REGION`.'),
    name: text(field.legalText(LONGEST_NAME))
      .optional()
      .describe('The name. By default, one made from the stack and the resource.'),
    description: field.description,
    resource_labels: field.labelMap("Google Cloud's labels. Those that others add are left alone."),
    deletion_protection: field.optionalFlag('Keeps Pawl from deleting it until this has been applied as `false`.'),
    enable_autopilot: field.optionalFlag('Whether Google manages the nodes.'),
    initial_node_count: integer(0).optional().describe("The first pool's nodes in each zone. By default 1."),
    node_config: field.block(nodeConfig, "The first pool's nodes, as they are made."),
    node_locations: field.optionalTexts("The nodes' zones. A zonal cluster's own zone is always one."),
    min_master_version: text(version).optional().describe('The version to start with. A later one is no difference.'),
    release_channel: field.block(
      { channel: field.choice('UNSPECIFIED', 'RAPID', 'REGULAR', 'STABLE', 'EXTENDED').describe('The channel.') },
      'How soon Google upgrades it.',
    ),
    network: field.optionalText('The network. By default `default`.'),
    subnetwork: field.optionalText('The subnetwork.'),
    ip_allocation_policy: field.block(ipAllocation, 'The address ranges of a VPC-native cluster.'),
    workload_identity_config: field.block(
      { workload_pool: field.requiredText('`PROJECT.svc.id.goog`.') },
      "Lets Kubernetes service accounts use Google Cloud's APIs.",
    ),
  })
  .superRefine((spec, context) => {
    for (const name of ['initial_node_count', 'node_config'] as const) {
      if (!spec.enable_autopilot || spec[name] === undefined) continue;
      context.addIssue({ code: 'custom', path: [name], message: 'With enable_autopilot, Google chooses the nodes' });
    }
  });

export type ClusterSpec = z.infer<typeof clusterSchema>;

export const lookupSchema = z.strictObject({
  project: field.project,
  location: location.optional().describe('The zone or region. Without it, all are searched.'),
  name: field.optionalText('The name.'),
  resource_labels: field.labelFilter,
});

/** Of `masterAuth`, only the authority's public certificate is kept: the rest may hold a client's key. */
export const clusterAnswer = z.object({
  name: z.string(),
  location: z.string(),
  status: z.string(),
  statusMessage: field.answerText,
  conditions: z.array(z.object({ message: field.answerText })).default([]),
  selfLink: field.answerText,
  description: field.answerText,
  createTime: field.answerText,
  resourceLabels: field.answerMap,
  labelFingerprint: field.answerText,
  endpoint: field.answerText,
  masterAuth: z.object({ clusterCaCertificate: field.answerText }).prefault({}),
  currentMasterVersion: field.answerText,
  clusterIpv4Cidr: field.answerText,
  servicesIpv4Cidr: field.answerText,
  locations: field.answerTexts,
  networkConfig: z.object({ network: field.answerText, subnetwork: field.answerText }).prefault({}),
  nodePools: z
    .array(
      z.object({
        initialNodeCount: z.number().default(0),
        config: z.looseObject({}).prefault({}),
        instanceGroupUrls: field.answerTexts,
      }),
    )
    .default([]),
  autopilot: z.object({ enabled: z.boolean().default(false) }).prefault({}),
  releaseChannel: z.object({ channel: z.string().default('UNSPECIFIED') }).prefault({}),
  ipAllocationPolicy: z.looseObject({ useIpAliases: z.boolean().default(false) }).prefault({}),
  workloadIdentityConfig: z.object({ workloadPool: field.answerText }).prefault({}),
});

export type Cluster = z.infer<typeof clusterAnswer>;
