import { equal, isObject, isUuid, type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Change, Context, Observed, Reference, Sent } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import {
  attach,
  detach,
  rootVolumeOf,
  setDeleteOnTermination,
  whyNotDetachable,
  whyTiedUp,
} from '../support/attaching.ts';
import { attachmentId, type Pair, parseAttachmentId } from '../support/attachment-id.ts';
import { hasFailed, isAtRest, readVolume, type Volume } from '../support/cinder.ts';
import { readServer, type Server, volumeIdsOf } from '../support/nova.ts';
import { isOffloaded } from '../support/server-statuses.ts';
import type { BlockDevice, ServerSpec } from './schema.ts';

/** A block device with its defaults, as Nova takes it. */
type Disk = Omit<BlockDevice, 'multiattach'> & { boot_index: number; delete_on_termination: boolean };

export function disksOf({ block_device = [], image_id, image_name }: Partial<ServerSpec>): Disk[] {
  const rootIsChosen = Boolean(image_id ?? image_name) || block_device.some(({ boot_index }) => boot_index === 0);
  return block_device.map(({ multiattach: _implied, ...block }, index) => ({
    ...block,
    destination_type: block.destination_type ?? 'volume',
    boot_index: block.boot_index ?? (index === 0 && !rootIsChosen ? 0 : -1),
    delete_on_termination: block.delete_on_termination ?? block.destination_type === 'local',
  }));
}

export function isMadeByNova({ source_type, destination_type }: Disk): boolean {
  return destination_type === 'volume' && source_type !== 'volume';
}

function disksIn(blocks: Json | undefined, server: Server): Disk[] {
  const block_device = (Array.isArray(blocks) ? blocks : []) as BlockDevice[];
  return disksOf({ block_device, image_id: server.image || undefined });
}

/** An existing volume that the server does not boot from. It can come and go. */
const isExtra = (disk: Disk): boolean => disk.source_type === 'volume' && disk.boot_index !== 0;

const rootOf = (disks: Disk[]): Disk | undefined => disks.find(({ boot_index }) => boot_index === 0);

/** The existing volume that the server boots from, if any. The spec may still hold references. */
export function bootVolume(blocks: Json | undefined, { image_id, image_name }: JsonObject): Json {
  // Until every reference is filled in, a single block may stand for a list, and a number or a word be any text.
  const all = [blocks].flat().filter(isObject);
  const indexOf = ({ boot_index }: JsonObject): number | undefined =>
    boot_index === undefined ? undefined : Number(boot_index);
  const rootIsChosen = Boolean(image_id ?? image_name) || all.some((block) => indexOf(block) === 0);
  const isRoot = (block: JsonObject, at: number): boolean => (indexOf(block) ?? (rootIsChosen ? -1 : at)) === 0;
  return all
    .filter(isRoot)
    .flatMap(({ source_type, uuid }) => (String(source_type).toLowerCase() === 'volume' ? [uuid ?? null] : []));
}

/** The blocks with the volume that the server really boots from, where they name one that it does not have. */
export function withBootVolume(blocks: Json, { raw }: Observed<Server & { root?: string }>): Json {
  if (!Array.isArray(blocks) || raw.image !== '') return blocks;
  const disks = disksIn(blocks, raw);
  const wanted = rootOf(disks);
  if (wanted?.source_type !== 'volume' || !isUuid(wanted.uuid)) return blocks;
  const attached = raw['os-extended-volumes:volumes_attached'];
  if (attached.some(({ id }) => id === wanted.uuid?.toLowerCase())) return blocks;
  const unnamed = attached.filter(({ id }) => !disks.some(({ uuid }) => uuid === id));
  const root = attached.find(({ id }) => id === raw.root) ?? unnamed[0];
  if (!root) return blocks;
  // The store may have lost that volume too, and nothing else would then keep a replacement from taking it.
  if ([root, ...unnamed].some(({ delete_on_termination }) => delete_on_termination)) {
    const message = `Server ${raw.id} boots from volume ${root.id} and not from ${wanted.uuid}, and a replacement would delete data with it. Apply with the first as its boot volume before you change that`;
    throw new ProviderError('unsupported', message);
  }
  return blocks.map((block, at) => (disks[at] === wanted && isObject(block) ? { ...block, uuid: root.id } : block));
}

export function sameDisks({ from, to }: Change, { raw }: Observed<Server>): boolean {
  return equal(disksIn(from, raw), disksIn(to, raw));
}

/** Whether it is to boot from another existing volume, which takes a new server. */
export function swapsBootVolume({ from, to }: Change, { raw }: Observed<Server>): boolean {
  const [was, wanted] = [rootOf(disksIn(from, raw)), rootOf(disksIn(to, raw))];
  return was?.source_type === 'volume' && wanted?.source_type === 'volume' && was.uuid !== wanted.uuid;
}

/** A server is not replaced for its other disks, so what cannot be done to a running one is refused. */
export function refuseDisks({ from, to }: Change, { raw }: Observed<Server>): string | undefined {
  const [before, after] = [disksIn(from, raw), disksIn(to, raw)];
  const [was, wanted] = [rootOf(before)?.volume_size ?? 0, rootOf(after)?.volume_size ?? 0];
  if (wanted > 0 && wanted < was) return `A volume cannot shrink, and the boot volume has ${was} GB`;
  const fixed = (disks: Disk[]): Json[] =>
    disks
      .filter((disk) => !isExtra(disk))
      .map((disk) => {
        if (disk.boot_index !== 0) return disk;
        const root = disk.source_type === 'image' ? { ...disk, uuid: undefined } : disk;
        return disk.destination_type !== 'volume'
          ? root
          : { ...root, volume_size: undefined, delete_on_termination: undefined };
      });
  if (equal(fixed(before), fixed(after))) return undefined;
  return (
    'Only the image, size and delete_on_termination of the boot volume can change, and existing volumes can be added or ' +
    'removed. Pawl never replaces a server for its volumes: to build it anew, use --replace'
  );
}

export async function rootVolume(context: Context, server: Server): Promise<Volume> {
  const id = await rootVolumeOf(context, server);
  const root = id === undefined ? undefined : await readVolume(context, id);
  if (root) return root;
  throw new ProviderError('not_found', 'Pawl cannot tell which volume the server boots from');
}

/** The image that its boot disk was last written from. */
export async function currentImage(context: Context, server: Server): Promise<string | undefined> {
  return server.image || (await rootVolume(context, server)).volume_image_metadata.image_id;
}

/** Makes the next change to the server's disks. Undefined when none is left. */
export async function changeDisks(context: Context, server: Server, change: Change): Promise<Sent | undefined> {
  const [before, after] = [disksIn(change.previous, server), disksIn(change.to, server)];
  const attached = server['os-extended-volumes:volumes_attached'];
  const has = (id: string | undefined): boolean => volumeIdsOf(server).includes(String(id));
  const pairOf = (volume: string | undefined): Pair => ({ server: server.id, volume: String(volume) });

  const dropped = before.filter(isExtra).find(({ uuid }) => has(uuid) && !after.some((disk) => disk.uuid === uuid));
  if (dropped) {
    const refused = whyNotDetachable(server, await readVolume(context, String(dropped.uuid)));
    if (refused) throw new ProviderError('unsupported', refused);
    await detach(context, server, String(dropped.uuid));
    return { operation: `disk ${attachmentId(pairOf(dropped.uuid))}` };
  }
  const added = after.filter(isExtra).find(({ uuid }) => !has(uuid));
  if (added) {
    await attach(context, pairOf(added.uuid), {});
    return { operation: `disk ${attachmentId(pairOf(added.uuid))}` };
  }

  const root = rootOf(after);
  const rootChanged = root?.destination_type === 'volume' && !equal(root, rootOf(before));
  const volume = rootChanged ? await rootVolume(context, server) : undefined;
  if (volume && root?.volume_size && root.volume_size > volume.size) {
    const tiedUp = await whyTiedUp(context, volume);
    if (tiedUp) throw new ProviderError('unsupported', tiedUp);
    const body = { 'os-extend': { new_size: root.volume_size } };
    await service(context, 'volume').change('POST', path`/volumes/${volume.id}/action`, body, { version: '3.42' });
    return { operation: `disk ${attachmentId(pairOf(volume.id))}` };
  }
  for (const { id, delete_on_termination: now } of attached) {
    const wanted = (id === volume?.id ? root : after.filter(isExtra).find(({ uuid }) => uuid === id))
      ?.delete_on_termination;
    if (wanted === undefined || wanted === now) continue;
    return setDeleteOnTermination(context, pairOf(id), wanted);
  }
  return undefined;
}

/** Whether a disk has come to rest, with Nova and Cinder agreeing on whether it is attached. */
export async function diskIsSettled(context: Context, id: string): Promise<boolean | ProviderError> {
  const pair = parseAttachmentId(id);
  const [server, volume] = await Promise.all([readServer(context, pair.server), readVolume(context, pair.volume)]);
  if (!server || !volume) return true;
  // Nova attaches to a shelved server, and detaches from it, before it answers.
  if (isOffloaded(server)) return true;
  if (hasFailed(volume)) return new ProviderError('cloud_error', `Volume ${volume.id} is in status ${volume.status}`);
  // One that broke on the shelf has no host to connect the volume, which stays reserved for it.
  if (server.status === 'ERROR' && volume.status === 'reserved' && volumeIdsOf(server).includes(volume.id)) return true;
  const byCinder = volume.attachments.some(({ server_id }) => server_id === server.id);
  // It may be reserved for another server, which is shelved.
  return (isAtRest(volume) || volume.status === 'reserved') && byCinder === volumeIdsOf(server).includes(volume.id);
}

/**
 * The volumes that go with a server. Nova only logs a failure to delete one, so the engine sees to it. A server that
 * never started also takes the volumes that Nova made for it, which hold nothing and which nobody else knows of.
 */
export async function volumesTaken(context: Context, server: Server, spec: Partial<ServerSpec>): Promise<Reference[]> {
  const attached = server['os-extended-volumes:volumes_attached'];
  const ids = attached.filter(({ delete_on_termination }) => delete_on_termination).map(({ id }) => id);
  if (server['OS-SRV-USG:launched_at'] === null && disksOf(spec).some(isMadeByNova)) {
    const given = disksOf(spec).map(({ uuid }) => uuid?.toLowerCase());
    // Nova does not record a volume that failed while it waited, and names it only in the fault.
    const abandoned = /Volume ([\da-f-]{36}) did not finish being created/.exec(server.fault?.message ?? '')?.[1];
    for (const id of [...volumeIdsOf(server), ...(abandoned ? [abandoned] : [])]) {
      if (ids.includes(id) || given.includes(id)) continue;
      // Nova names a blank volume after the server, and gives the others no name.
      const name = (await readVolume(context, id))?.name;
      if (name === '' || name === `${server.id}-blank-vol`) ids.push(id);
    }
  }
  return ids.map((id) => ({ kind: 'openstack.volume', id }));
}
