// A new image for a server that stays. Nova keeps its id, interfaces, volumes, metadata, tags, key and user data.

import { equal, isObject, type Json, ProviderError } from '../../../../base/index.ts';
import {
  asLastSent,
  type Change,
  type Context,
  type FieldRule,
  NOT_IMPORTED,
  type Sent,
} from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { rootVolumeOf } from '../support/attaching.ts';
import { imageNamed, unlessUnknown } from '../support/names.ts';
import { awaitPendingCall, NOVA_VERSION, readServer, type Server } from '../support/nova.ts';
import { isBusy } from '../support/server-statuses.ts';
import { filesOf, imageOf } from './create.ts';
import { currentImage, disksOf, rootVolume } from './disks.ts';
import { whyIncomplete } from './not-imported.ts';
import type { Detailed } from './observed.ts';
import type { ServerSpec } from './schema.ts';

/** Zed: the first that writes a new image to a boot volume. */
const REIMAGE_VERSION = '2.93';

const IMAGE_FIELDS = ['image_id', 'image_name'];

export const imageRule: FieldRule<Detailed> = {
  inPlace: true,
  asksAlways: true,
  // Nova shows the new image from the start, and goes on showing it if the rebuild fails.
  supersedes: IMAGE_FIELDS,
  async same(change, { raw, state }, context) {
    // A server that boots from a volume has no image, and an image may be renamed, deleted or succeeded under its name.
    if (!raw.image || asLastSent(change)) return true;
    if (state === 'failed' && change.previous === null) return false;
    if (change.from === change.to) return true;
    return (
      change.field === 'image_name' && (await unlessUnknown(imageNamed(context, String(change.to))))?.id === raw.image
    );
  },
};

/** The blocks may still hold references. */
const imagesIn = (blocks: Json | undefined): (Json | undefined)[] =>
  [blocks]
    .flat()
    .filter(isObject)
    .flatMap(({ source_type, uuid }) => (String(source_type).toLowerCase() === 'image' ? [uuid] : []));

/** Whether a change of `block_device` gives the boot disk another image. No other disk's may change. */
export function hasNewImage({ from, previous, to }: Change): boolean {
  const wanted = imagesIn(to);
  const isGone = (image: Json | undefined): boolean => !wanted.some((it) => equal(it, image));
  return wanted.length > 0 && [from, previous].flatMap(imagesIn).some(isGone);
}

export function rebuilds(server: Server, change: Change): boolean {
  return change.field === 'block_device' ? hasNewImage(change) : IMAGE_FIELDS.includes(change.field) && !!server.image;
}

/** Whether the change needs a rebuild that this cloud cannot make. */
export async function cannotRebuild(context: Context, server: Server, change: Change): Promise<boolean> {
  return hasNewImage(change) && !server.image && !(await service(context, 'compute').supports(REIMAGE_VERSION));
}

/** Why a new server cannot stand in for the rebuild, if its boot volume would outlive this one. */
export async function whyBootVolumeIsLeft(context: Context, server: Server): Promise<string | undefined> {
  const root = await rootVolumeOf(context, server);
  const attached = server['os-extended-volumes:volumes_attached'];
  if (attached.some(({ id, delete_on_termination }) => id === root && delete_on_termination)) return undefined;
  return (
    `This cloud cannot give a boot volume a new image, which takes Nova's API version ${REIMAGE_VERSION}, and a new ` +
    `server would leave volume ${root} behind. Set delete_on_termination: true in an earlier apply, or use --replace to keep the volume`
  );
}

/** Nova forgets the files of `personality`, so a rebuild sends them again. */
export function whyFilesAreLost(server: Server, { personality }: Partial<ServerSpec>): string | undefined {
  if (!personality?.length) return undefined;
  if (!server.image) return 'Nova takes no personality with a new image for a boot volume. Use user_data, or --replace';
  return whyIncomplete({ personality });
}

/** Undefined if it has that image already, as after a call whose answer was lost. */
export async function rebuild(context: Context, server: Detailed, spec: ServerSpec): Promise<Sent | undefined> {
  const imageRef = (await imageOf(context, spec)) ?? disksOf(spec).find(({ boot_index }) => boot_index === 0)?.uuid;
  if (server.status !== 'ERROR' && (await currentImage(context, server)) === imageRef) return undefined;
  awaitPendingCall(context);
  if (!server.image) await requireOwnDisk(context, server);
  const adminPass = spec.admin_pass === NOT_IMPORTED ? undefined : spec.admin_pass;
  const body = { rebuild: { imageRef, adminPass, personality: filesOf(spec) } };
  const version = server.image ? NOVA_VERSION : REIMAGE_VERSION;
  await service(context, 'compute').change('POST', path`/servers/${server.id}/action`, body, { version });
  return server.image ? {} : { operation: `rebuild ${server.id}/${imageRef}` };
}

async function requireOwnDisk(context: Context, server: Server): Promise<void> {
  const { id } = await rootVolume(context, server);
  const owner = await context.otherOwnerOf({ kind: 'openstack.volume', id });
  if (owner)
    throw new ProviderError(
      'claimed',
      `A rebuild would erase volume ${id}, which stack ${owner.stack} keeps as ${owner.name}`,
    );
}

/** Only the boot volume shows the new image, and only at the end. A rebuild that left the old one is not sent again. */
export async function isReimaged(context: Context, subject: string): Promise<boolean | ProviderError> {
  const [id = '', image] = subject.split('/');
  const server = await readServer(context, id);
  if (!server || isBusy(server)) return !server;
  if (!['ACTIVE', 'SHUTOFF'].includes(server.status)) return true;
  const held = await currentImage(context, server);
  return held === image || new ProviderError('cloud_error', `Nova's rebuild left image ${held} on the boot volume`);
}
