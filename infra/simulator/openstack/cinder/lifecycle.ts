import type { Refusal } from '../../core/http.ts';
import { fault } from '../errors.ts';
import { findImage, type Image } from '../glance/state.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { after, attempt } from '../timing.ts';
import {
  type Backup,
  getBackup,
  getSnapshot,
  getType,
  getVolume,
  newStored,
  report,
  reserveQuota,
  type Snapshot,
  setStatus,
  snapshotsOf,
  type Volume,
} from './state.ts';
import type { VolumeOrder } from './volumes.ts';

const DELETABLE = ['available', 'error', 'error_restoring', 'error_extending', 'error_managing'];
const CREATE_ATTEMPTS = 3;

export const invalidInput = (reason: string): Refusal => fault(400, `Invalid input received: ${reason}`);
export const invalidVolume = (reason: string): Refusal => fault(400, `Invalid volume: ${reason}`);

/** An id, a URL that ends in one, or else a name, which images of any status answer to. */
function imageFor(context: Context, reference: string): Image {
  const byId = findImage(context, reference.split('/').at(-1) ?? '');
  if (byId) return byId;
  // Glance refuses a name with a colon as a filter.
  const [image, another] = [...context.cloud.glance.images.values()].filter(
    ({ id, name }) => name === reference && !reference.includes(':') && findImage(context, id),
  );
  if (another) throw fault(409, `Multiple matches found for '${reference}', use an ID to be more specific.`);
  if (!image) throw fault(400, 'Invalid image identifier or unable to access requested image.');
  return image;
}

export function createVolume(context: Context, order: VolumeOrder): Volume {
  const { cloud } = context;
  const { cinder, world } = cloud;
  const askedType = order.volume_type ? getType(cloud, order.volume_type) : undefined;
  const snapshot = order.snapshot_id ? getSnapshot(context, order.snapshot_id) : undefined;
  const source = order.source_volid ? getVolume(context, order.source_volid) : undefined;
  const backup = order.backup_id && context.version >= 47 ? getBackup(context, order.backup_id) : undefined;
  const image = order.imageRef ? imageFor(context, order.imageRef) : undefined;
  const parent = source ?? (snapshot && cinder.volumes.get(snapshot.volumeId));
  const size = order.size ?? snapshot?.size ?? source?.size ?? backup?.size;
  if (!size) throw invalidInput("Volume size 'None' must be an integer and greater than 0");
  checkSources(size, snapshot, source, image);
  if (backup) checkBackup(size, backup);
  const zone = order.availability_zone ?? parent?.zone ?? cinder.zones[0] ?? '';
  if (!cinder.zones.includes(zone)) throw fault(400, `Availability zone '${zone}' is invalid.`);
  reserveQuota(cloud, size, 'volumes');

  const volume: Volume = {
    ...newStored(context, order, size),
    zone,
    type: askedType ?? parent?.type ?? getType(cloud, cinder.defaultType),
    bootable: parent?.bootable ?? false,
    imageId: image?.id ?? parent?.imageId ?? null,
    snapshotId: snapshot?.id ?? null,
    sourceVolumeId: source?.id ?? null,
    placed: false,
    attachments: [],
  };
  world.add('openstack.volume', cinder.volumes, volume);
  after(cloud, 'volume_schedule', [volume.id], () => {
    if (!cinder.volumes.has(volume.id)) {
      finishBuild(cloud, volume, 'deleted');
      return;
    }
    volume.placed = true;
    volume.updatedAt = world.now();
    build(context, volume, image !== undefined, backup);
  });
  return volume;
}

function checkSources(size: number, snapshot?: Snapshot, source?: Volume, image?: Image): void {
  if (snapshot && snapshot.status !== 'available') {
    throw fault(400, "Invalid snapshot: Originating snapshot status must be one of 'available' values");
  }
  if (source && source.status !== 'available' && source.status !== 'in-use') {
    throw invalidVolume("Originating source volume status must be one of 'available, in-use' values");
  }
  const tooSmall = `Volume size '${size}'GB cannot be smaller than`;
  if (snapshot && size < snapshot.size) {
    throw invalidInput(`${tooSmall} the snapshot size ${snapshot.size}GB. They must be >= original snapshot size.`);
  }
  if (source && size < source.size) {
    throw invalidInput(`${tooSmall} original volume size  ${source.size}GB. They must be >= original volume size.`);
  }
  if (image && image.status !== 'active') throw invalidInput(`Image ${image.id} is not active.`);
  if (image && size < image.min_disk) {
    throw invalidInput(`Volume size ${size}GB cannot be smaller than the image minDisk size ${image.min_disk}GB.`);
  }
}

function checkBackup(size: number, backup: Backup): void {
  if (backup.status !== 'available')
    throw fault(400, "Invalid backup: Originating backup status must be one of 'available' values");
  if (size < backup.size)
    throw invalidInput(`Volume size ${size}GB cannot be smaller than the backup size ${backup.size}GB.`);
}

/** A restore replaces all the volume's metadata with the backup's, if that has any. */
function restore(cloud: OpenStack, volume: Volume, backup: Backup): void {
  if (!['available', 'restoring'].includes(backup.status)) {
    finishBuild(cloud, volume, 'error');
    return;
  }
  setStatus(cloud, backup, 'restoring');
  setStatus(cloud, volume, 'restoring-backup');
  after(cloud, 'backup_restore', [volume.id, backup.id], () => {
    const metadata = Object.keys(backup.volumeMetadata).length > 0 ? backup.volumeMetadata : volume.metadata;
    volume.metadata = { ...metadata, src_backup_id: backup.id };
    if (backup.status === 'restoring') setStatus(cloud, backup, 'available');
    finishBuild(cloud, volume, 'available');
  });
}

function build(context: Context, volume: Volume, download: boolean, backup?: Backup): void {
  const { cloud } = context;
  attempt(cloud, 'volume_create', [volume.id], (failure) => {
    if (failure || volume.metadata.lab_fail === 'create') failBuild(context, volume, 1, failure?.reason);
    else if (backup) restore(cloud, volume, backup);
    else if (!download) finishBuild(cloud, volume, 'available');
    else {
      setStatus(cloud, volume, 'downloading');
      after(cloud, 'volume_download', [volume.id], () => {
        volume.bootable = true;
        finishBuild(cloud, volume, volume.status === 'downloading' ? 'available' : volume.status);
      });
    }
  });
}

/** The scheduler tries again before it gives up, and its own vaguer message is the newest. */
function failBuild(context: Context, volume: Volume, tries: number, reason?: string): void {
  report(
    context,
    volume,
    '008_012',
    `create volume from backend storage:${reason ?? 'Driver failed to create the volume.'}`,
  );
  if (tries < CREATE_ATTEMPTS) {
    after(context.cloud, 'volume_create', [volume.id], () => failBuild(context, volume, tries + 1, reason));
    return;
  }
  report(context, volume, '001_003', 'schedule allocate volume:Could not find any available weighted backend.');
  volume.placed = false;
  finishBuild(context.cloud, volume, 'error');
}

function finishBuild(cloud: OpenStack, volume: Volume, status: string): void {
  setStatus(cloud, volume, status);
  volume.onBuilt?.();
  volume.onBuilt = undefined;
}

export function deleteVolume(
  cloud: OpenStack,
  volume: Volume,
  how: { cascade?: boolean; force?: boolean; cause?: string },
): void {
  const { cinder, world } = cloud;
  const snapshots = snapshotsOf(cloud, volume);
  const resting = how.force || DELETABLE.includes(volume.status);
  const attached = volume.attachments.some(({ status }) => status === 'attached');
  if (volume.placed && (!resting || attached || (snapshots.length > 0 && !how.cascade))) {
    throw invalidVolume(
      `Volume status must be ${DELETABLE.join(' or ')} and must not be migrating, attached, belong to a group, ` +
        'have snapshots, awaiting a transfer, or be disassociated from snapshots after volume transfer.',
    );
  }
  if (snapshots.some(({ status }) => !['available', 'error', 'deleting'].includes(status))) {
    throw invalidVolume('Failed to update snapshot status.');
  }
  world.emit({ action: 'delete', kind: 'openstack.volume', id: volume.id, resource: volume, cause: how.cause });
  const remove = (): void => {
    if (!cinder.volumes.has(volume.id)) return;
    cinder.gigabytesUsed -= volume.size;
    world.drop('openstack.volume', cinder.volumes, volume, how.cause);
  };
  if (!volume.placed) {
    remove();
    return;
  }
  setStatus(cloud, volume, 'deleting');
  for (const snapshot of snapshots) beginSnapshotDelete(cloud, snapshot, volume.id);
  after(cloud, 'volume_delete', [volume.id], () => {
    for (const snapshot of snapshots) removeSnapshot(cloud, snapshot);
    const fails = world.failure('volume_delete', [volume.id]) || volume.metadata.lab_fail === 'delete';
    if (fails && !how.force) setStatus(cloud, volume, 'error_deleting');
    else remove();
  });
}

export function beginSnapshotDelete(cloud: OpenStack, snapshot: Snapshot, cause?: string): void {
  if (snapshot.status === 'deleting') return;
  cloud.world.emit({ action: 'delete', kind: 'openstack.volume_snapshot', id: snapshot.id, resource: snapshot, cause });
  setStatus(cloud, snapshot, 'deleting');
}

export function removeSnapshot({ cinder, world }: OpenStack, snapshot: Snapshot): void {
  if (!cinder.snapshots.has(snapshot.id)) return;
  cinder.gigabytesUsed -= snapshot.size;
  world.drop('openstack.volume_snapshot', cinder.snapshots, snapshot);
}
