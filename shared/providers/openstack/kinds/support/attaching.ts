import * as z from 'zod';
import { ProviderError } from '../../../../base/index.ts';
import { Conflict, type Context, type Sent } from '../../../../sdk/index.ts';
import { type CloudError, path, service } from '../../client.ts';
import { attachmentId, type Pair } from './attachment-id.ts';
import { hasFailed, isAtRest, readVolume, type Volume } from './cinder.ts';
import { listServers, NOVA_VERSION, readServer, type Server, volumeIdsOf } from './nova.ts';
import { ifOffered } from './optional.ts';
import { answerText } from './schemas.ts';
import { isBusy, isOffloaded, whyNot } from './server-statuses.ts';

// Every attach and detach of a volume goes through here.

/** Tags came with 2.49 and multiattach with 2.60. From 2.70 the tag can be read back. */
export const ATTACHMENT_VERSION = { min: NOVA_VERSION, max: '2.70' };

export function attachmentPath({ server, volume }: Pair): string {
  return path`/servers/${server}/os-volume_attachments/${volume}`;
}

/** Why a volume can be neither grown, copied nor attached until somebody acts, though it has not failed. */
export async function whyTiedUp(context: Context, { id, status }: Volume): Promise<string | undefined> {
  if (status === 'awaiting-transfer') {
    return `Volume ${id} is offered to another project. Cancel that first, with "openstack volume transfer request delete"`;
  }
  if (status !== 'reserved') return undefined;
  const shelved = (await ifOffered(listServers(context, { status: 'SHELVED_OFFLOADED' }))) ?? [];
  const keeper = shelved.find((server) => isOffloaded(server) && !isBusy(server) && volumeIdsOf(server).includes(id));
  return keeper && `Volume ${id} is reserved for server ${keeper.id}, which is shelved. Unshelve the server first`;
}

/** Nova gives the same 400 for a volume that is busy for a moment and for one that will never attach. */
export function attach(context: Context, pair: Pair, options: { device?: string; tag?: string }): Promise<Sent> {
  const body = { volumeAttachment: { volumeId: pair.volume, ...options } };
  return service(context, 'compute').change('POST', path`/servers/${pair.server}/os-volume_attachments`, body, {
    version: ATTACHMENT_VERSION,
    refused(error) {
      if (error.status === 409) return classifyConflict(context, error, pair);
      return error.status === 400 ? classifyRefusal(context, error, pair) : undefined;
    },
  });
}

async function classifyConflict(context: Context, error: CloudError, pair: Pair): Promise<CloudError> {
  if (/device path/i.test(error.reason)) return error.as('bad_request', 'final');
  const server = await readServer(context, pair.server);
  const lasting = server && whyNot(server, 'volumes');
  return lasting ? error.as('unsupported', 'final', lasting) : error;
}

async function classifyRefusal(context: Context, error: CloudError, pair: Pair): Promise<ProviderError> {
  const volume = await readVolume(context, pair.volume);
  if (!volume || hasFailed(volume)) return error;
  const others = volume.attachments.filter(({ server_id }) => server_id !== pair.server);
  if (volume.status === 'in-use' && !volume.multiattach && others.length > 0) {
    const server = others[0]?.server_id;
    const message = `Volume ${volume.id} is attached to ${server ? `server ${server}` : 'a bare host'}, and its type is not multiattach`;
    const rival = server && { kind: 'openstack.volume_attachment', id: attachmentId({ server, volume: volume.id }) };
    if (!rival || !(await context.otherOwnerOf(rival))) return error.as('in_use', 'final', message);
    // A stack may be about to detach it there.
    return new Conflict(rival, message, { requestId: error.problem.request_id }, 'in_use');
  }
  const tiedUp = await whyTiedUp(context, volume);
  // If it is reserved for this very server, an earlier call has landed.
  if (tiedUp && !tiedUp.includes(pair.server)) return error.as('in_use', 'final', tiedUp);
  return /already attached|status must be/i.test(error.reason) || !isAtRest(volume) ? error.as('busy', 'retry') : error;
}

/** Why Nova will not detach the volume until somebody acts. A delete of the server frees it all the same. */
export function whyNotDetachable(server: Server, volume: Volume | undefined): string | undefined {
  const refused = whyNot(server, 'volumes');
  if (refused || isBusy(server) || isOffloaded(server) || !volume || !hasFailed(volume)) return refused;
  const advice = `An administrator must reset its state: openstack volume set --state in-use ${volume.id}`;
  return `Nova cannot detach a volume that is ${volume.status}. ${advice}`;
}

/** Whether Nova would take a detach at this moment. One from a shelved server does not look at the volume. */
export function isDetachable(server: Server, volume: Volume | undefined): boolean {
  return !isBusy(server) && !whyNot(server, 'volumes') && (isOffloaded(server) || volume?.status === 'in-use');
}

export function setDeleteOnTermination(context: Context, pair: Pair, wanted: boolean): Promise<Sent> {
  const body = { volumeAttachment: { volumeId: pair.volume, delete_on_termination: wanted } };
  return service(context, 'compute').change('PUT', attachmentPath(pair), body, { version: '2.85' });
}

/**
 * Takes one step towards a detach, and is called until the server no longer lists the volume. A detach from a shelved
 * server deletes a volume that has `delete_on_termination`. Any server may be shelved meanwhile, so that goes first.
 */
export async function detach(context: Context, server: Server, volume: string): Promise<Sent> {
  const pair = { server: server.id, volume };
  const listed = server['os-extended-volumes:volumes_attached'].find(({ id }) => id === volume);
  if (listed?.delete_on_termination && (await keepVolume(context, server, pair))) return {};
  return service(context, 'compute').remove(attachmentPath(pair), {
    version: NOVA_VERSION,
    // It has met another attach or detach of the volume.
    refused: (error) =>
      error.status === 400 && /status must be/i.test(error.reason) ? error.as('busy', 'retry') : error,
  });
}

/** False if the cloud is too old for it, or forbids it, and the server is not shelved. */
async function keepVolume(context: Context, server: Server, pair: Pair): Promise<boolean> {
  try {
    await setDeleteOnTermination(context, pair, false);
    return true;
  } catch (error) {
    if (!(error instanceof ProviderError) || error.handling !== 'final') throw error;
    // Somebody else has detached it.
    if (error.problem.code === 'not_found') return true;
    if (!['unsupported', 'forbidden'].includes(error.problem.code)) throw error;
    if (!server.status.startsWith('SHELVED')) return false;
    throw new ProviderError(
      'unsupported',
      `Nova would delete volume ${pair.volume} as it detaches it from shelved server ${server.id}, and does not let ` +
        `Pawl turn off delete_on_termination (${error.message}). Unshelve the server first`,
    );
  }
}

/** Nova tells only administrators which device is the root, and it is always the first. */
export function isRootDevice(server: Server, device: string): boolean {
  return server.image === '' && /^(\/dev\/)?(x?v|s|h)da$/.test(device);
}

const devices = z.object({ volumeAttachments: z.array(z.object({ volumeId: z.string(), device: answerText })) });

/** The volume that a server boots from. Nova knows the devices even when the server is shelved, and Cinder does not. */
export async function rootVolumeOf(context: Context, server: Server): Promise<string | undefined> {
  const ids = volumeIdsOf(server);
  if (server.image !== '' || ids.length < 2) return server.image === '' ? ids[0] : undefined;
  const found = await service(context, 'compute').getOrMissing(
    path`/servers/${server.id}/os-volume_attachments`,
    devices,
  );
  return found?.volumeAttachments.find(({ device }) => isRootDevice(server, device))?.volumeId;
}
