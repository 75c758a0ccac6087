import { HOUR, MINUTE, ProviderError } from '../../../../base/index.ts';
import { type Change, type Context, defineKind, type Observed, option, type Sent } from '../../../../sdk/index.ts';
import { type CloudError, type Microversion, path } from '../../client.ts';
import { restMembers } from '../rest/index.ts';
import { check } from '../support/preflight.ts';
import { changeTo, filled } from '../support/rules.ts';
import { access, issueKubeconfig } from './access.ts';
import { inLabels, labelsRule, labelsToPrint, labelsToSend } from './labels.ts';
import {
  bodyOf,
  byName,
  checkFlavors,
  findTemplate,
  MAGNUM,
  made,
  magnum,
  RECORD_OUTPUTS,
  spelt,
  templateNamed,
  withMagnumReads,
} from './magnum.ts';
import { takesWith } from './members.ts';
import { failureIn, operation, ordered, START_MS } from './orders.ts';
import { type ClusterSpec, clusterSchema, lookupSchema } from './schemas.ts';
import { type Cluster, clusterAnswer, readCluster, reasonOf, STATES, withWorkers } from './state.ts';

/** Magnum takes a count of 0 from 1.10. */
const versionFor = (count: unknown, min: string): Microversion => ({ min: count === 0 ? '1.10' : min, max: '1.10' });

async function create(context: Context, spec: ClusterSpec): Promise<Sent & { id: string }> {
  const template = await templateNamed(context, spec.cluster_template_id);
  const body = {
    name: context.defaultName.replace(/^(?![a-z])/i, 'p'),
    ...bodyOf({ ...spec, merge_labels: undefined, issue_kubeconfig: undefined }),
    cluster_template_id: template.uuid,
    labels: labelsToSend(spec, template.labels, context.mark),
  };
  const options = { schema: made, version: versionFor(spec.node_count, '1.1'), conflict: 'final' } as const;
  const { uuid } = await magnum(context).change('POST', '/clusters', body, options);
  return { id: uuid, ...ordered(context, 'CREATE', uuid) };
}

/** A resize goes first, since it is all that Magnum takes after a failed update. */
async function update(
  context: Context,
  { id, raw }: Observed<Cluster>,
  changes: Change[],
  { node_count, cluster_template_id }: ClusterSpec,
): Promise<Sent & { changed: string[] }> {
  const resizes = changeTo(changes, 'node_count') !== undefined;
  const [action, body, version] = resizes
    ? ['resize', { node_count }, versionFor(node_count, '1.7')]
    : [
        'upgrade',
        { cluster_template: (await templateNamed(context, cluster_template_id)).uuid, max_batch_size: 1 },
        '1.8',
      ];
  // Somebody else has begun a change, or deleted it, since it was read.
  const refused = (error: CloudError): CloudError =>
    error.missing || /status is "\w+_IN_PROGRESS"/.test(error.reason) ? error.as('busy', 'retry') : error;
  await magnum(context).change('POST', path`/clusters/${id}/actions/${action}`, body, { version, refused });
  return { ...ordered(context, 'UPDATE', id, raw), changed: [resizes ? 'node_count' : 'cluster_template_id'] };
}

async function remove(context: Context, { id, raw, createdAt = 0 }: Observed<Cluster>): Promise<Sent> {
  // Magnum would find no stack to delete and drop its record, and the stack that it then makes would be nobody's.
  if (raw.status === 'CREATE_IN_PROGRESS' && !raw.stack_id && context.host.clock.now() - createdAt < START_MS) {
    throw new ProviderError('busy', `Magnum is still starting to create ${id}`, { handling: 'retry' });
  }
  await magnum(context).remove(path`/clusters/${id}`);
  return ordered(context, 'DELETE', id, raw);
}

async function checkTemplate(context: Context, spec: Partial<ClusterSpec>, wanted: string): Promise<void> {
  const template = await templateNamed(context, wanted);
  if ((spec.master_count ?? 1) > 1 && !(spec.master_lb_enabled ?? template.master_lb_enabled)) {
    throw new ProviderError('invalid', 'A master_count over 1 needs master_lb_enabled, here or in the template');
  }
}

const members = restMembers<ClusterSpec, Cluster>({
  name: 'openstack.cluster',
  role: 'node',
  description: 'A Kubernetes cluster from Magnum.',
  dialect: MAGNUM,
  path: '/clusters',
  listPath: '/clusters/detail',
  schema: clusterSchema,
  answer: clusterAnswer,
  complete: withWorkers,
  mark: inLabels,
  setMark: undefined,
  status: { field: 'status', states: STATES },
  holdsData: true,
  hasMembers: true,
  takesWith,
  deletesWhilePending: true,
  // Magnum's own limit on a create is an hour, and its reason says more than a time-out does.
  timeouts: { create: HOUR + 15 * MINUTE, update: 2 * HOUR, delete: HOUR },
  fields: {
    cluster_template_id: {
      inPlace: true,
      same: async ({ from, to }, _observed, context) => (await findTemplate(context, String(from)))?.name === to,
    },
    // After a failed update Magnum shows the size that was asked for, whatever it reached.
    node_count: {
      inPlace: true,
      output: false,
      read: (raw) => (raw.status === 'UPDATE_FAILED' ? null : raw.node_count),
    },
    flavor: { api: spelt('flavor') },
    master_flavor: { api: spelt('master_flavor') },
    labels: labelsRule,
    merge_labels: { api: false, cleared: false, same: ({ previous, to }) => Boolean(previous) === to },
    create_timeout: option,
    issue_kubeconfig: { ...option, api: false },
  },
  outputs: {
    ...RECORD_OUTPUTS,
    node_count: 'The size of the default worker group.',
    status: "Magnum's word for its state.",
    api_address: "The API server's address.",
    coe_version: 'The version of Kubernetes.',
    container_version: 'The version of the container runtime.',
    master_addresses: "The control plane's addresses.",
    node_addresses: "The workers' addresses.",
    stack_id: "The id of Heat's stack, or of its like in another driver.",
    kubeconfig:
      'With `issue_kubeconfig`: a map of `raw_config`, which is the file, and `host`, `cluster_ca_certificate`, `client_certificate` and `client_key`.',
  },
  sensitiveOutputs: ['kubeconfig'],
  issued: { names: ({ issue_kubeconfig }) => (issue_kubeconfig ? ['kubeconfig'] : []), request: issueKubeconfig },
  lookup: { schema: lookupSchema, filters: { name: byName } },
  create,
  update,
  // An upgrade restarts each node in turn.
  disruption: (_observed, changes) => (changeTo(changes, 'cluster_template_id') ? 'restart' : undefined),
  delete: remove,
  operation,
  knownOutputs: (_context, { name }) => ({ name }),
  explain: async (_context, { raw }) => reasonOf(raw),
  specOf: ({ fields, raw }) => filled({ ...fields, discovery_url: undefined, ...labelsToPrint(raw) }),

  async settling(_context, { raw }) {
    if (raw.status === 'UPDATE_FAILED') throw failureIn(raw);
    return undefined;
  },

  async preflight(context, planned) {
    const checks = planned.flatMap(({ resource, spec }) => [
      checkFlavors(context, resource, spec),
      check(resource, 'cluster_template_id', spec.cluster_template_id, (it) => checkTemplate(context, spec, it)),
    ]);
    return (await Promise.all(checks)).flat();
  },
});

/** Not every 404 is the cluster's own, and `readCluster` throws for one that is not. */
async function read(context: Context, id: string): Promise<Observed<Cluster> | undefined> {
  return (await members.read(context, id)) ?? ((await readCluster(context, id)) && members.read(context, id));
}

export const cluster = defineKind({ ...withMagnumReads({ ...members, read }), access });
