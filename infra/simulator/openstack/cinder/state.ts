import { raise } from '../../core/http.ts';
import { fault, notFound } from '../errors.ts';
import { type Context, getOwned } from '../service.ts';
import type { OpenStack } from '../state.ts';
import type { VolumeOrder } from './volumes.ts';

export interface VolumeType {
  id: string;
  name: string;
  description: string | null;
  multiattach: boolean;
}

export interface Attachment {
  id: string;
  volumeId: string;
  /** Null for a bare host. */
  serverId: string | null;
  host: string | null;
  device: string | null;
  /** A volume shows only those that are `attached`. */
  status: 'reserved' | 'attaching' | 'attached';
  mode: string;
  attachedAt: number | null;
}

export interface Stored {
  id: string;
  projectId: string;
  userId: string;
  name: string | null;
  description: string | null;
  status: string;
  size: number;
  metadata: Record<string, string>;
  createdAt: number;
  updatedAt: number | null;
}

export interface Volume extends Stored {
  zone: string;
  type: VolumeType;
  bootable: boolean;
  imageId: string | null;
  snapshotId: string | null;
  sourceVolumeId: string | null;
  /** Whether the scheduler has given it a host. */
  placed: boolean;
  attachments: Attachment[];
  /** For Nova, which waits for the volumes that it makes. Called once, however the create ends. */
  onBuilt?: () => void;
}

export interface Snapshot extends Stored {
  volumeId: string;
}

export interface Backup extends Stored {
  volumeId: string;
  snapshotId: string | null;
  /** The backup that an incremental one builds on. */
  parentId: string | null;
  container: string | null;
  zone: string | null;
  takenAt: number;
  /** What a restore puts on the volume. */
  volumeMetadata: Record<string, string>;
  failReason: string | null;
}

export interface Transfer {
  volume: Volume;
  authKey: string;
}

export interface Message {
  id: string;
  projectId: string;
  resourceType: string;
  resourceId: string;
  eventId: string;
  text: string;
  requestId: string;
  createdAt: number;
}

export class CinderState {
  volumes = new Map<string, Volume>();
  snapshots = new Map<string, Snapshot>();
  backups = new Map<string, Backup>();
  attachments = new Map<string, Attachment>();
  messages = new Map<string, Message>();
  transfers = new Map<string, Transfer>();
  types: VolumeType[] = ['fast', 'multiattach', 'standard', '__DEFAULT__'].map((name, at) => ({
    id: `7e9e0000-0000-4000-a000-00000000000${at + 1}`,
    name,
    description: name === '__DEFAULT__' ? 'Default Volume Type' : null,
    multiattach: name === 'multiattach',
  }));
  defaultType = 'standard';
  zones = ['nova'];
  /** -1 is no limit. */
  quota = { volumes: 2000, snapshots: 2000, backups: 2000, gigabytes: 200_000 };
  gigabytesUsed = 0;
}

export function getVolume(context: Context, id: string): Volume {
  return getOwned(context, 'Volume', context.cloud.cinder.volumes, id);
}

export function getSnapshot(context: Context, id: string): Snapshot {
  return getOwned(context, 'Snapshot', context.cloud.cinder.snapshots, id);
}

export function getBackup(context: Context, id: string): Backup {
  return getOwned(context, 'Backup', context.cloud.cinder.backups, id);
}

export function getType({ cinder }: OpenStack, nameOrId: string): VolumeType {
  const type = cinder.types.find(({ id, name }) => id === nameOrId || name === nameOrId);
  return type ?? raise(notFound(/^[0-9a-f-]{36}$/.test(nameOrId) ? 'Volume type' : 'Volume type with name', nameOrId));
}

/** What a new volume, snapshot and backup have alike. */
export function newStored({ cloud, projectId, token }: Context, order: VolumeOrder, size: number): Stored {
  return {
    id: cloud.world.uuid(),
    projectId,
    userId: token.user.id,
    name: order.name?.trim() ?? null,
    description: order.description?.trim() ?? null,
    status: 'creating',
    size,
    metadata: { ...order.metadata },
    createdAt: cloud.world.now(),
    updatedAt: null,
  };
}

export function snapshotsOf({ cinder }: OpenStack, volume: Volume): Snapshot[] {
  return [...cinder.snapshots.values()].filter(({ volumeId }) => volumeId === volume.id);
}

export function setStatus({ world }: OpenStack, resource: Stored, status: string): void {
  resource.status = status;
  resource.updatedAt = world.now();
}

export function report({ cloud, requestId }: Context, about: Stored, event: string, text: string): void {
  const id = cloud.world.uuid();
  const resourceType = 'volumeId' in about ? 'VOLUME_SNAPSHOT' : 'VOLUME';
  cloud.cinder.messages.set(id, {
    id,
    projectId: about.projectId,
    resourceType,
    resourceId: about.id,
    eventId: `VOLUME_${resourceType}_${event}`,
    text,
    requestId,
    createdAt: cloud.world.now(),
  });
}

/** Takes `gigabytes` from the quota, and checks that there is room for one more of `adding`. */
export function reserveQuota({ cinder }: OpenStack, gigabytes: number, adding?: 'volumes' | 'snapshots'): void {
  const { quota, gigabytesUsed } = cinder;
  if (quota.gigabytes >= 0 && gigabytesUsed + gigabytes > quota.gigabytes) {
    const figures = `Requested ${gigabytes}G, quota is ${quota.gigabytes}G and ${gigabytesUsed}G has been consumed.`;
    const reason = 'Requested volume or snapshot exceeds allowed gigabytes quota.';
    throw fault(413, `VolumeSizeExceedsAvailableQuota: ${reason} ${figures}`);
  }
  if (adding && quota[adding] >= 0 && cinder[adding].size >= quota[adding]) {
    const reason = `Maximum number of ${adding} allowed (${quota[adding]}) exceeded`;
    if (adding === 'snapshots') throw fault(413, `SnapshotLimitExceeded: ${reason}`);
    throw fault(413, `VolumeLimitExceeded: ${reason} for quota 'volumes'.`);
  }
  cinder.gigabytesUsed += gigabytes;
}
