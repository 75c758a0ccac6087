import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { fault, parseBody, refuseNewerFields, requireVersion, validate } from '../errors.ts';
import { metadataRoutes, novaMetadata, shortText } from '../metadata.ts';
import { matchesTags, newestFirst, pagedList, TAG_FILTER, type View } from '../paging.ts';
import type { Context, Routes } from '../service.ts';
import { bareTime, parseTime, wholeSeconds } from '../timing.ts';
import { readBootOrder, serverNameSchema, tagsSchema } from './boot-order.ts';
import { bootServer, deleteServer, softDeleteServer } from './lifecycle.ts';
import { checkMetadataQuota, getServer, requireUnlocked, requireVmState, type Server, type VmState } from './state.ts';
import { groupsOf, links, serverDetail, serverSummary, statusOf } from './views.ts';

const AT_REST: VmState[] = ['active', 'paused', 'suspended', 'stopped'];

const DELETED: VmState[] = ['soft-delete', 'deleted'];

const updateSchema = z.object({
  server: z.strictObject({
    name: serverNameSchema.optional(),
    description: shortText.nullish(),
    hostname: z.string().optional(),
  }),
});
const tagsBodySchema = z.strictObject({ tags: tagsSchema });

/** Nova drops every other filter without a word, `metadata` among them. */
function filter({ version }: Context, key: string, value: string): (server: Server) => boolean {
  if (key === 'name') {
    const pattern = compile(value);
    return ({ name }) => pattern.test(name);
  }
  if (key === 'status') return (server) => statusOf(server) === value.toUpperCase();
  if (key === 'image') return ({ imageId }) => imageId === value;
  if (key === 'flavor') return ({ flavor }) => flavor.id === value;
  if (key === 'changes-since') {
    const since = parseTime(value);
    if (Number.isNaN(since)) throw fault(400, 'Invalid changes-since value');
    return ({ updatedAt }) => wholeSeconds(updatedAt) >= since;
  }
  if (version >= 26 && TAG_FILTER.test(key)) return ({ tags }) => matchesTags(key, value, tags);
  return () => true;
}

function compile(pattern: string): RegExp {
  try {
    return new RegExp(pattern);
  } catch {
    throw fault(400, `Invalid input for query parameters name. Value: ${pattern}. '${pattern}' is not a 'regex'`);
  }
}

function list(context: Context, view: View<Server>): Answer {
  const { query } = context.call;
  const { servers, deletedServers } = context.cloud.nova;
  const withDeleted = query.has('changes-since');
  const all = newestFirst(servers);
  if (withDeleted || deletedServers.has(query.get('marker') ?? '')) {
    for (const server of deletedServers.values()) all.push(server);
    all.sort((a, b) => b.sequence - a.sequence);
  }
  const tests = [...query].map(([key, value]) => filter(context, key, value));
  const everyProject = context.token.user.admin && query.has('all_tenants');
  return pagedList(context, 'servers', {
    all,
    view,
    visible: ({ projectId, vmState }) =>
      (everyProject || projectId === context.projectId) && (withDeleted || !DELETED.includes(vmState)),
    matches: (server) => tests.every((test) => test(server)),
    createdAt: ({ createdAt }) => createdAt,
    sortValue: (server, key) =>
      ({ display_name: server.name, uuid: server.id, updated_at: server.updatedAt })[key] ?? server.sequence,
    badMarker: (marker) => fault(400, `marker [${marker}] not found`),
  });
}

function create(context: Context): Answer {
  const order = readBootOrder(context);
  const { id } = bootServer(context, order);
  const server = {
    id,
    links: links(context, `servers/${id}`),
    'OS-DCF:diskConfig': 'MANUAL',
    security_groups: order.fields.security_groups ?? [{ name: 'default' }],
    adminPass: order.fields.adminPass ?? context.cloud.world.hex(12),
  };
  return json(202, { server }, { location: `${context.base}/v2.1/servers/${id}` });
}

function update(context: Context, id: string): Answer {
  const changes = parseBody(context.call, updateSchema).server;
  refuseNewerFields('server', changes, context.version, { description: 19, hostname: 90 });
  const server = Object.assign(getServer(context, id), changes, { updatedAt: context.cloud.world.now() });
  return json(200, { server: serverDetail(context, server) });
}

function remove(context: Context, id: string): Answer {
  const server = getServer(context, id);
  requireUnlocked(context, server);
  const isKept = context.cloud.nova.reclaimSeconds > 0 && server.launchedAt !== null;
  // A server without a host is deleted by the API itself, which keeps nothing.
  if (isKept && server.vmState !== 'shelved_offloaded') softDeleteServer(context.cloud, server);
  else deleteServer(context.cloud, server);
  return empty(204);
}

function tagged(context: Context, id: string, verb?: string): Server {
  requireVersion(context.version, 26);
  const server = getServer(context, id);
  if (verb) requireVmState(server, verb, AT_REST);
  return server;
}

export const serverRoutes: Routes = {
  'GET /servers': (context) => list(context, serverSummary),
  'GET /servers/detail': (context) => list(context, serverDetail),
  'GET /servers/:id': (context, id) => json(200, { server: serverDetail(context, getServer(context, id)) }),
  'POST /servers': create,
  'PUT /servers/:id': update,
  'DELETE /servers/:id': remove,
  // Nova lists its other actions too.
  'GET /servers/:id/os-instance-actions': (context, id) => {
    const asAction = (at: number): object => ({ action: 'rebuild', message: null, start_time: bareTime(at) });
    return json(200, { instanceActions: getServer(context, id).rebuilds.map(asAction) });
  },
  'GET /servers/:id/os-security-groups': (context, id) => {
    const groups = [...new Set(groupsOf(context.cloud, getServer(context, id)))];
    const views = groups.map(({ id, description, name, tenant_id }) => ({
      id,
      description,
      name,
      tenant_id,
      rules: [],
    }));
    return json(200, { security_groups: views });
  },
  'GET /servers/:id/tags': (context, id) => json(200, { tags: tagged(context, id).tags }),
  'PUT /servers/:id/tags': (context, id) => {
    const server = tagged(context, id, 'update tags');
    server.tags = [...new Set(parseBody(context.call, tagsBodySchema).tags)];
    return json(200, { tags: server.tags });
  },
  'DELETE /servers/:id/tags': (context, id) => {
    tagged(context, id, 'delete tags').tags = [];
    return empty(204);
  },
  'PUT /servers/:id/tags/:tag': (context, id, tag) => {
    const server = tagged(context, id, 'update tag');
    if (server.tags.includes(tag)) return empty(204);
    server.tags = validate([...server.tags, tag], tagsSchema);
    return empty(201);
  },
  'DELETE /servers/:id/tags/:tag': (context, id, tag) => {
    const server = tagged(context, id, 'delete tag');
    if (!server.tags.includes(tag)) throw fault(404, `Instance ${id} has no tag '${tag}'`);
    server.tags = server.tags.filter((other) => other !== tag);
    return empty(204);
  },
  ...metadataRoutes({
    path: '/servers',
    schema: novaMetadata,
    find: getServer,
    check(context, server, metadata, verb) {
      requireUnlocked(context, server);
      requireVmState(server, `${verb} metadata`, AT_REST);
      checkMetadataQuota(context.cloud, metadata);
    },
    missing: () => 'Metadata item was not found',
    deleteStatus: 204,
  }),
};
