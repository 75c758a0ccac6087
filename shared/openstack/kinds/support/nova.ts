import * as z from 'zod';
import type { Context } from '../../../engine/kind.ts';
import { CloudError, path, type Query, service } from '../../client.ts';
import type { Pair } from './attachment-id.ts';
import { hasFailed, isAtRest, readVolume } from './cinder.ts';
import { stackTag } from './marks.ts';
import { answerMap, answerText } from './schemas.ts';
import { together } from './sharing.ts';

// What several kinds ask of Nova.

/** Queens: the first that takes tags, and so the mark, in a create. */
export const NOVA_VERSION = '2.52';

/** Tags came with 2.49 and multiattach with 2.60. From 2.70 the tag can be read back. */
export const ATTACHMENT_VERSION = { min: NOVA_VERSION, max: '2.70' };

const address = z.object({
  addr: z.string(),
  version: z.number(),
  'OS-EXT-IPS:type': answerText,
  'OS-EXT-IPS-MAC:mac_addr': answerText,
});

export const serverAnswer = z.object({
  id: z.string(),
  name: z.string(),
  status: z.string(),
  created: answerText,
  updated: answerText,
  key_name: answerText,
  config_drive: z.union([z.string(), z.boolean()]).nullish(),
  accessIPv4: answerText,
  accessIPv6: answerText,
  metadata: answerMap,
  tags: z.array(z.string()).default([]),
  flavor: z.object({
    original_name: answerText,
    vcpus: z.number().optional(),
    ram: z.number().optional(),
    disk: z.number().optional(),
  }),
  /** Empty text for a server that boots from a volume. */
  image: z.union([z.object({ id: z.string() }).transform(({ id }) => id), answerText]),
  addresses: z.record(z.string(), z.array(address)).default({}),
  security_groups: z.array(z.object({ name: z.string() })).default([]),
  fault: z.object({ message: answerText }).nullish(),
  'OS-EXT-STS:task_state': answerText,
  'OS-EXT-AZ:availability_zone': answerText,
  'OS-EXT-SRV-ATTR:hypervisor_hostname': answerText,
  'OS-SRV-USG:launched_at': z.string().nullish(),
  'os-extended-volumes:volumes_attached': z
    .array(z.object({ id: z.string(), delete_on_termination: z.boolean().optional() }))
    .default([]),
});
export type Server = z.infer<typeof serverAnswer>;

const oneServer = z.object({ server: serverAnswer });

export function volumeIdsOf(server: Server): string[] {
  return server['os-extended-volumes:volumes_attached'].map(({ id }) => id);
}

export async function readServer(context: Context, id: string): Promise<Server | undefined> {
  const options = { version: NOVA_VERSION };
  return (await service(context, 'compute').getOrMissing(path`/servers/${id}`, oneServer, options))?.server;
}

/** Steps that ask for the same list together share one call. */
export function listServers(context: Context, query: Query = {}): Promise<Server[]> {
  return together(context, `servers ${JSON.stringify(query)}`, () =>
    service(context, 'compute').list('/servers/detail', 'servers', serverAnswer, { query, version: NOVA_VERSION }),
  );
}

export function serversOfStack(context: Context): Promise<Server[]> {
  return listServers(context, { tags: stackTag(context.mark) });
}

export function attachmentPath({ server, volume }: Pair): string {
  return path`/servers/${server}/os-volume_attachments/${volume}`;
}

/** Nova gives the same 400 for a volume that is busy for a moment and for one that will never attach. */
export async function attach(context: Context, pair: Pair, options: { device?: string; tag?: string }): Promise<void> {
  const body = { volumeAttachment: { volumeId: pair.volume, ...options } };
  const where = path`/servers/${pair.server}/os-volume_attachments`;
  try {
    await service(context, 'compute').change('POST', where, body, { version: ATTACHMENT_VERSION });
  } catch (error) {
    if (!(error instanceof CloudError)) throw error;
    if (error.status === 409 && /device path|vm_state error/i.test(error.reason))
      throw error.as('bad_request', 'final');
    if (error.status !== 400) throw error;
    const volume = await readVolume(context, pair.volume);
    if (!volume || hasFailed(volume)) throw error;
    const taken = /already attached/.test(error.reason);
    const wasBusy = /status must be/i.test(error.reason);
    const others = volume.attachments.filter(({ server_id }) => server_id !== pair.server);
    if (volume.status === 'in-use' && !volume.multiattach && others.length > 0) {
      const holder = others[0]?.server_id ? `server ${others[0].server_id}` : 'a bare host';
      throw error.as(
        'in_use',
        'final',
        `Volume ${volume.id} is attached to ${holder}, and its type is not multiattach`,
      );
    }
    throw taken || wasBusy || !isAtRest(volume) ? error.as('busy', 'retry') : error;
  }
}

/** A detach that meets another attach or detach of the volume is refused with a 400, and can be sent again later. */
export async function detach(context: Context, pair: Pair): Promise<void> {
  try {
    await service(context, 'compute').remove(attachmentPath(pair), { version: NOVA_VERSION });
  } catch (error) {
    const busy = error instanceof CloudError && error.status === 400 && /status must be/i.test(error.reason);
    throw busy ? error.as('busy', 'retry') : error;
  }
}

/** Nova tells only administrators which device is the root, and it is always the first. */
export function isRootDevice(server: Server, device: string): boolean {
  return server.image === '' && /^(\/dev\/)?(x?v|s|h)da$/.test(device);
}
