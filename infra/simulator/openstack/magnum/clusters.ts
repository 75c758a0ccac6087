import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { parseBody } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import * as conductor from './conductor.ts';
import { checkReferences, find, list, recordView } from './records.ts';
import { type Cluster, type Labels, magnumFault } from './state.ts';
import { findTemplate } from './templates.ts';

const text = z.string().min(1).max(255).optional();

const creation = z.strictObject({
  name: z
    .string()
    .regex(/^[a-zA-Z][\w.-]{0,241}$/)
    .default('zeta-22-cluster'),
  cluster_template_id: z.string(),
  node_count: z.int().min(0).default(1),
  master_count: z.int().min(1).default(1),
  create_timeout: z.int().min(0).default(60),
  labels: z.record(z.string(), z.coerce.string()).default({}),
  merge_labels: z.boolean().default(false),
  docker_volume_size: z.int().min(1).optional(),
  floating_ip_enabled: z.boolean().optional(),
  master_lb_enabled: z.boolean().optional(),
  keypair: text,
  flavor_id: text,
  master_flavor_id: text,
  fixed_network: text,
  fixed_subnet: text,
  discovery_url: text,
});

const INHERITED = [
  'docker_volume_size',
  'flavor_id',
  'master_flavor_id',
  'fixed_network',
  'fixed_subnet',
  'floating_ip_enabled',
  'master_lb_enabled',
];
const BRIEF = ['uuid', 'name', 'cluster_template_id', 'labels', 'status', 'node_count', 'master_count', 'stack_id'];

const picked = <T>(from: Record<string, T>, keep: (key: string) => boolean): Record<string, T> =>
  Object.fromEntries(Object.entries(from).filter(([key]) => keep(key)));

export const findCluster = (context: Context, wanted: string): Cluster =>
  find(context, 'Cluster', context.cloud.magnum.clusters, wanted);

function view({ cloud }: Context, cluster: Cluster): Record<string, unknown> {
  const { id, groups, labels, status, stackId } = cluster;
  const count = (ofMasters: boolean): number =>
    groups.reduce((sum, { role, node_count }) => sum + ((role === 'master') === ofMasters ? node_count : 0), 0);
  if (count(true) === 0) {
    throw magnumFault(
      400,
      "Invalid input for field/attribute master_count. Value: '0'. Value should be greater or equal to 1",
    );
  }
  const parent: Labels = cloud.magnum.templates.get(cluster.templateId)?.labels ?? {};
  return {
    ...recordView(cluster),
    cluster_template_id: cluster.templateId,
    status,
    status_reason: cluster.reason ?? null,
    stack_id: stackId ?? null,
    api_address: stackId ? `https://${id}.invalid:6443` : null,
    coe_version: labels.kube_tag ?? null,
    container_version: null,
    master_count: count(true),
    node_count: count(false),
    master_addresses: [],
    node_addresses: [],
    labels_added: picked(labels, (key) => !(key in parent)),
    labels_overridden: picked(parent, (key) => key in labels && labels[key] !== parent[key]),
    labels_skipped: picked(parent, (key) => !(key in labels)),
  };
}

function show(context: Context, wanted: string): Answer {
  const cluster = findCluster(context, wanted);
  const failed = cluster.groups.filter(({ status }) => status.endsWith('FAILED'));
  const faults = Object.fromEntries(failed.map(({ name, reason }) => [name, reason]));
  return json(200, { ...view(context, cluster), ...(cluster.status.endsWith('FAILED') && { faults }) });
}

function checkCount({ version }: Context, count: number): void {
  if (count === 0 && version < 10)
    throw magnumFault(400, 'Resizing a nodegroup to zero is not supported in the provided microversion.');
}

function requireVersion({ version }: Context, since: number): void {
  if (version < since)
    throw magnumFault(
      406,
      `Version 1.${version} was requested but the requested API is not supported for this version.`,
    );
}

function create(context: Context): Answer {
  const { cloud, projectId: project } = context;
  const body = parseBody(context.call, creation, magnumFault);
  const { name, cluster_template_id, labels: own, merge_labels, node_count, master_count, ...given } = body;
  checkCount(context, node_count);
  const template = findTemplate(context, cluster_template_id);
  const { quota, clusters } = cloud.magnum;
  if ([...clusters.values()].filter((it) => it.project === project).length >= quota) {
    throw magnumFault(403, `Resource limit exceeded: You have reached the maximum clusters per project, ${quota}.`);
  }
  const fields: Record<string, unknown> = {
    ...picked(template.fields, (key) => INHERITED.includes(key)),
    keypair: template.fields.keypair_id,
    discovery_url: null,
    user_id: context.token.user.id,
    ...given,
  };
  checkReferences(context, fields);
  if (master_count > 1 && !fields.master_lb_enabled) {
    throw magnumFault(400, 'master_count must be 1 when master_lb_enabled is False');
  }
  const labels = { ...((merge_labels || Object.keys(own).length === 0) && template.labels), ...own };
  const id = cloud.world.uuid();
  const fresh = { templateId: template.id, status: 'CREATE_IN_PROGRESS', groups: [], changeCount: 0, createdAt: 0 };
  conductor.create(
    cloud,
    { id, name, project, labels, fields, ...fresh },
    { master: master_count, worker: node_count },
  );
  return json(202, { uuid: id });
}

function resize(context: Context, wanted: string): Answer {
  requireVersion(context, 7);
  const { node_count } = parseBody(context.call, z.strictObject({ node_count: z.int().min(0) }), magnumFault);
  checkCount(context, node_count);
  const cluster = findCluster(context, wanted);
  conductor.resize(context.cloud, cluster, node_count);
  return json(202, { uuid: cluster.id });
}

function upgrade(context: Context, wanted: string): Answer {
  requireVersion(context, 8);
  const shape = z.strictObject({ cluster_template: z.string(), max_batch_size: z.int().min(1).optional() });
  const cluster = findCluster(context, wanted);
  const template = findTemplate(context, parseBody(context.call, shape, magnumFault).cluster_template);
  if (!/^(CREATE|UPDATE)_COMPLETE$/.test(cluster.status)) {
    throw magnumFault(400, `Upgrading a cluster when status is "${cluster.status}" is not supported.`);
  }
  conductor.upgrade(context.cloud, cluster, template);
  return json(202, { uuid: cluster.id });
}

export const clusterRoutes: Routes = {
  'GET /clusters': (context) =>
    list(context, 'clusters', context.cloud.magnum.clusters, (it) =>
      picked(view(context, it), (key) => BRIEF.includes(key)),
    ),
  'GET /clusters/detail': (context) =>
    list(context, 'clusters', context.cloud.magnum.clusters, (it) => view(context, it)),
  'GET /clusters/:id': show,
  'GET /clusters/:id/nodegroups': (context, id) => {
    requireVersion(context, 9);
    return json(200, { nodegroups: findCluster(context, id).groups.map(({ reason: _reason, ...group }) => group) });
  },
  'POST /clusters': create,
  'POST /clusters/:id/actions/resize': resize,
  'POST /clusters/:id/actions/upgrade': upgrade,
  'DELETE /clusters/:id': (context, id) => {
    conductor.remove(context.cloud, findCluster(context, id));
    return empty(204);
  },
};
