// An instance's `attached_disk` blocks. A disk that they have never named is somebody else's to attach and detach.

import { type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import type { Change, Context, FieldRule, Sent } from '../../../../sdk/index.ts';
import { diskIdFrom, pathOf, whereIs } from '../../names.ts';
import { act } from '../../operations.ts';
import type { Where } from '../../place.ts';
import { type Attached, detach, isAttachment } from '../support/attachments.ts';
import type { Edit } from '../support/compute-kind.ts';
import { idOf } from '../support/listing.ts';
import type { Instance, InstanceSpec } from './schema.ts';

export const attachedDiskField = ({ disks }: Instance): JsonObject[] =>
  disks
    .filter(isAttachment)
    .map(({ source, deviceName, mode }) => ({ source: pathOf(source), device_name: deviceName, mode }));

/** The blocks in the API's terms. */
export const attachedDiskBodies = (blocks: Json | undefined, where: Where): JsonObject[] =>
  objectsIn(blocks).map(({ source, device_name: deviceName, mode = 'READ_WRITE' }) => ({
    source: diskIdFrom(String(source), where),
    deviceName,
    mode,
    autoDelete: false,
  }));

const fits = ({ source, deviceName, mode }: Attached, wanted: JsonObject): boolean =>
  pathOf(source) === wanted.source && mode === wanted.mode && (wanted.deviceName ?? deviceName) === deviceName;

/** Disks come off first, which frees their device names. */
function nextCall({ previous, to }: Change, instance: Instance): ((context: Context) => Promise<Sent>) | undefined {
  const id = idOf(instance);
  const [before, wanted] = [attachedDiskBodies(previous, whereIs(id)), attachedDiskBodies(to, whereIs(id))];
  const named = new Set([...before, ...wanted].map(({ source }) => source));
  const attached = instance.disks.filter(isAttachment);
  const extra = attached.find((disk) => named.has(pathOf(disk.source)) && !wanted.some((it) => fits(disk, it)));
  if (extra) return (context) => detach(context, id, extra);
  const missing = wanted.find((it) => !attached.some((disk) => fits(disk, it)));
  return missing && ((context) => act(context, id, 'attachDisk', missing));
}

export const attachedDiskRule: FieldRule<Instance> = {
  inPlace: true,
  cleared: [],
  same: (change, { raw }) => !nextCall(change, raw),
};

export async function changeAttachedDisks({ context, raw, changes }: Edit<InstanceSpec, Instance>): Promise<Sent> {
  return (await nextCall(changes[0], raw)?.(context)) ?? {};
}
