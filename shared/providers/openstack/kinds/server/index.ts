import { MINUTE, objectsIn } from '../../../../base/index.ts';
import { type Context, defineKind, type Observed } from '../../../../sdk/index.ts';
import { locate, path, service } from '../../client.ts';
import { markAsTags, ownTags, tokenTag } from '../support/marks.ts';
import { listServers, NOVA_VERSION, readServer, serverAnswer, serversOfStack } from '../support/nova.ts';
import { isUnplugged } from '../support/plugging.ts';
import { isElsewhere, movedAway } from '../support/project.ts';
import { matching } from '../support/rules.ts';
import { SERVER_STATUSES } from '../support/server-statuses.ts';
import { failedAction, isRebuiltSince } from './actions.ts';
import { create, preflight } from './create.ts';
import { blockers, portIsUnplugged, remove, retain, takesWith } from './delete.ts';
import { diskIsSettled } from './disks.ts';
import { whyIncomplete } from './not-imported.ts';
import { type Detailed, read, specOf, toObserved } from './observed.ts';
import { parent } from './placement.ts';
import { isReimaged } from './rebuild.ts';
import { fields } from './rules.ts';
import { SERVER_OUTPUTS, type ServerSpec, serverFilters, serverSchema } from './schema.ts';
import { explainSoftDelete } from './soft-delete.ts';
import { disruption, isStopped, requireStatus, update } from './update.ts';

async function explain(context: Context, observed: Observed<Detailed>): Promise<string | undefined> {
  const { id, raw } = observed;
  if (isElsewhere(context, raw.tenant_id)) return movedAway(`Server ${id}`, raw.tenant_id);
  if (raw.status === 'SOFT_DELETED') return explainSoftDelete(raw);
  const cause = raw.fault?.message || (await failedAction(context, id));
  if (raw.status !== 'ERROR' || !raw['OS-SRV-USG:launched_at']) return cause;
  const advice = `Try "openstack server reboot --hard ${id}", or remove it with "pawl delete" and apply again. If a rebuild failed, the next apply repeats it`;
  return cause ? `${cause.replace(/[.\s]+$/, '')}. ${advice}` : advice;
}

export const server = defineKind<ServerSpec, Detailed>({
  name: 'openstack.server',
  description:
    'A Nova server, booted from an image or a volume. A new image rebuilds it, and its interfaces change in place. ' +
    'It is replaced with the existing volume that it boots from.',
  schema: serverSchema,
  outputs: SERVER_OUTPUTS,
  removed: {
    floating_ip: "Use an openstack.floating_ip whose port_id is the server's port, such as ${box.network[0].port}",
    'network.floating_ip': "Use an openstack.floating_ip whose port_id is the server's port",
    volume: 'Use an openstack.volume_attachment for each volume, or block_device to boot from one',
  },
  identity: 'token',
  holdsData: true,
  role: 'node',
  isStopped,
  addresses: ({ raw }) => Object.values(raw.addresses).flatMap((all) => all.map(({ addr }) => addr)),
  deletesWhilePending: true,
  statuses: SERVER_STATUSES,
  timeouts: { create: 30 * MINUTE, update: 30 * MINUTE, delete: 30 * MINUTE },
  fields,
  locate,
  // Nova refuses a network that has no subnet yet.
  follows: ({ network }) => ({
    kind: 'openstack.subnet',
    field: 'network_id',
    values: objectsIn(network).flatMap(({ uuid, port }) => (uuid && !port ? [uuid] : [])),
  }),
  parent,
  freesParent: ({ raw }) => Boolean(raw.hostId),
  create,
  read,
  update,
  disruption,
  isRebuiltSince,
  blockers,
  takesWith,
  retain,
  delete: remove,
  explain,
  preflight,
  specOf,
  // Leaving a stand-in out does not say what it stood for.
  whyNotReplaced: (spec, applied) => whyIncomplete({ ...applied, ...spec }),

  find: async (context) => toObserved(context, await listServers(context, { tags: tokenTag(context.mark) })),

  listStack: async (context) => toObserved(context, await serversOfStack(context)),

  async readMany(context, ids) {
    const wanted = new Set(ids);
    const servers = (await serversOfStack(context)).filter(({ id }) => wanted.has(id));
    return toObserved(context, servers);
  },

  async list(context, cursor) {
    const options = { cursor, query: { limit: 200 }, version: NOVA_VERSION };
    const { items, next } = await service(context, 'compute').page('/servers/detail', 'servers', serverAnswer, options);
    return { items: await toObserved(context, items), next };
  },

  operation(context, operation) {
    const [what, ...words] = operation.split(' ');
    const subject = words.join(' ');
    if (what === 'interface') return isUnplugged(context, subject);
    if (what === 'rebuild') return isReimaged(context, subject);
    return what === 'port' ? portIsUnplugged(context, subject) : diskIsSettled(context, subject);
  },

  async setMark(context, { id, raw }, mark) {
    requireStatus(raw, 'tags');
    const tags = [...ownTags(raw.tags), ...(mark ? markAsTags(mark) : [])];
    return service(context, 'compute').change('PUT', path`/servers/${id}/tags`, { tags }, { version: NOVA_VERSION });
  },

  lookup: {
    schema: serverFilters,
    async find(context, filters) {
      const { id, name, tags } = serverFilters.parse(filters);
      // Nova reads a name as a regular expression, in its database's dialect. A dot matches any sign in all of them.
      const query = { name: name?.replace(/[^\p{L}\p{N} _-]/gu, '.'), tags: tags?.join(',') || undefined };
      const found = id ? [await readServer(context, id)] : await listServers(context, query);
      const servers = found.filter((raw) => raw !== undefined);
      const present = servers.filter(({ status }) => status !== 'SOFT_DELETED');
      return matching(await toObserved(context, present), filters);
    },
  },
});
