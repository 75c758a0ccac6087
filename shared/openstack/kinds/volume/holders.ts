import type { Context, Holder, Seen, Sent } from '../../../engine/kind.ts';
import { path, service } from '../../client.ts';
import { attachmentId } from '../support/attachment-id.ts';
import { hasFailed, isAtRest, type Volume } from '../support/cinder.ts';
import { detach, isRootDevice, listServers, readServer, type Server, volumeIdsOf } from '../support/nova.ts';
import { ifOffered } from '../support/optional.ts';

const SERVER = 'server ';

/** Statuses in which an attachment exists that Cinder does not list. */
const HALF_ATTACHED = ['reserved', 'attaching', 'detaching'];

/** Whatever holds a volume, by Cinder's word or by Nova's. */
export async function holders(context: Context, { raw: volume }: Seen<Volume>, known: string[]): Promise<Holder[]> {
  const servers = await serversHolding(context, volume, known);
  const others = volume.attachments.filter(({ server_id }) => !servers.some(({ id }) => id === server_id));
  const found = [
    ...servers.map((server) => serverHolder(volume, server)),
    ...others.map((attachment) => cinderHolder(volume, attachment)),
  ];
  if (found.length > 0 || !HALF_ATTACHED.includes(volume.status)) return found;
  return [{ name: `an unfinished attachment (the volume is ${volume.status})`, busy: true, release: async () => ({}) }];
}

/** Nova cannot be asked by volume, so all its servers are listed, once for all the volumes that go together. */
async function serversHolding(context: Context, volume: Volume, known: string[]): Promise<Server[]> {
  const suspects = [
    ...volume.attachments.map(({ server_id }) => server_id).filter(Boolean),
    ...known.filter((name) => name.startsWith(SERVER)).map((name) => name.slice(SERVER.length)),
  ];
  // Cinder can run without Nova, and a user may have rights to volumes alone.
  const listed = (await ifOffered(listServers(context))) ?? [];
  // A list skips the cells that are down, so only a 404 clears a server that is known to be involved.
  const unlisted = [...new Set(suspects)].filter((id) => !listed.some((server) => server.id === id));
  const read = await Promise.all(unlisted.map((id) => readServer(context, id)));
  return [...listed, ...read].filter((server): server is Server => !!server && volumeIdsOf(server).includes(volume.id));
}

function serverHolder(volume: Volume, server: Server): Holder {
  const pair = { server: server.id, volume: volume.id };
  const attachment = volume.attachments.find(({ server_id }) => server_id === server.id);
  const leaving = server['OS-EXT-STS:task_state'] === 'deleting' || server.status === 'DELETED';
  const isRoot = attachment && isRootDevice(server, attachment.device) && !leaving;
  return {
    name: SERVER + server.id,
    link: { kind: 'openstack.volume_attachment', id: attachmentId(pair) },
    // Nova detaches only what Cinder calls `in-use`.
    busy: leaving || !attachment || volume.status !== 'in-use' || server.status === 'BUILD',
    sharer: volume.multiattach && attachment && !leaving ? { kind: 'openstack.server', id: server.id } : undefined,
    fixed: isRoot ? 'It is the disk that the server boots from. Delete the server first' : undefined,
    async release(context): Promise<Sent> {
      await detach(context, pair);
      return {};
    },
  };
}

/** A bare host, or a server that Nova no longer ties to the volume. Cinder refuses if Nova does after all. */
function cinderHolder(volume: Volume, { attachment_id, server_id }: Volume['attachments'][number]): Holder {
  return {
    name: server_id ? SERVER + server_id : `a bare host (attachment ${attachment_id})`,
    leftover: server_id !== '',
    busy: !isAtRest(volume) && !hasFailed(volume),
    async release(context): Promise<Sent> {
      await service(context, 'volume').remove(path`/attachments/${attachment_id}`, { version: '3.27' });
      return {};
    },
  };
}
