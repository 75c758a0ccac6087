import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { fault, parseBody } from '../errors.ts';
import { shortText } from '../metadata.ts';
import { type Context, getOwned, type Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import type { Server, ServerGroup } from './state.ts';

const KIND = 'openstack.server_group';

const name = shortText.min(1);
const policy = z.enum(['affinity', 'anti-affinity', 'soft-affinity', 'soft-anti-affinity']);
const rules = z.strictObject({ max_server_per_host: z.coerce.number().int().min(1).optional() });
const current = z.object({ server_group: z.strictObject({ name, policy, rules: rules.default({}) }) });
const former = z.object({ server_group: z.strictObject({ name, policies: z.tuple([policy]) }) });
const hintsSchema = z.object({ 'os:scheduler_hints': z.looseObject({ group: z.guid().optional() }).optional() });

const membersOf = ({ nova }: OpenStack, group: string): Server[] =>
  [...nova.servers.values()].filter(({ groupId }) => groupId === group);

const getGroup = (context: Context, id: string): ServerGroup =>
  getOwned(context, 'Instance group', context.cloud.nova.serverGroups, id);

function view({ cloud, version }: Context, group: ServerGroup): object {
  const { id, name, policy, rules } = group;
  return {
    id,
    name,
    members: membersOf(cloud, id).map((server) => server.id),
    ...(version >= 64 ? { policy, rules } : { policies: [policy], metadata: {} }),
    ...(version >= 13 && { project_id: group.projectId, user_id: group.userId }),
  };
}

function readOrder({ call, version }: Context): Pick<ServerGroup, 'name' | 'policy' | 'rules'> {
  if (version >= 64) return parseBody(call, current).server_group;
  const { name, policies } = parseBody(call, former).server_group;
  return { name, policy: policies[0], rules: {} };
}

function create(context: Context): Answer {
  const { cloud, projectId, token } = context;
  const { serverGroups, quota } = cloud.nova;
  const order = readOrder(context);
  if (quota.serverGroups >= 0 && serverGroups.size >= quota.serverGroups)
    throw fault(403, 'Quota exceeded, too many server groups.');
  if (order.policy !== 'anti-affinity' && order.rules.max_server_per_host)
    throw fault(400, 'Only anti-affinity policy supports rules.');
  const group = { ...order, id: cloud.world.uuid(), projectId, userId: token.user.id };
  cloud.world.add(KIND, serverGroups, group);
  return json(200, { server_group: view(context, group) });
}

/** The group that a boot asks to join. */
export function groupAsked(context: Context): string | undefined {
  const id = parseBody(context.call, hintsSchema)['os:scheduler_hints']?.group;
  if (!id) return undefined;
  const { serverGroups, quota } = context.cloud.nova;
  if (!serverGroups.has(id)) throw fault(400, `Instance group ${id} could not be found.`);
  if (quota.serverGroupMembers >= 0 && membersOf(context.cloud, id).length >= quota.serverGroupMembers)
    throw fault(403, 'Quota exceeded, too many servers in group');
  return id;
}

/** Only `anti-affinity` can run out of hosts, as a host here has room for any number of servers. */
export function hasHostFor(cloud: OpenStack, server: Server): boolean {
  const group = cloud.nova.serverGroups.get(server.groupId ?? '');
  if (group?.policy !== 'anti-affinity') return true;
  const placed = membersOf(cloud, group.id).filter(
    ({ taskState, vmState, launchedAt }) => taskState !== 'scheduling' && (vmState !== 'error' || launchedAt !== null),
  );
  return placed.length < cloud.nova.hosts * (group.rules.max_server_per_host ?? 1);
}

export const serverGroupRoutes: Routes = {
  'GET /os-server-groups': (context) => {
    const { query } = context.call;
    const own = [...context.cloud.nova.serverGroups.values()].filter((it) => it.projectId === context.projectId);
    const page = own.slice(Number(query.get('offset'))).slice(0, Number(query.get('limit')) || 1000);
    return json(200, { server_groups: page.map((group) => view(context, group)) });
  },
  'GET /os-server-groups/:id': (context, id) => json(200, { server_group: view(context, getGroup(context, id)) }),
  'POST /os-server-groups': create,
  'DELETE /os-server-groups/:id': (context, id) => {
    const { world, nova } = context.cloud;
    const group = getGroup(context, id);
    world.emit({ action: 'delete', kind: KIND, id, resource: group });
    world.drop(KIND, nova.serverGroups, group);
    return empty(204);
  },
};
