import { refusalOf } from '../../core/http.ts';
import { completeAttachment, dropAttachment } from '../cinder/attachments.ts';
import { createVolume, deleteVolume } from '../cinder/lifecycle.ts';
import { getVolume, setStatus, type Volume } from '../cinder/state.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { attempt } from '../timing.ts';
import type { BootOrder, Mapping } from './boot-order.ts';
import { addDisk, connectDisk } from './disks.ts';
import { plug, unplug } from './interfaces.ts';
import { hasHostFor } from './server-groups.ts';
import { beginTask, failServer, type Server, setState } from './state.ts';

export function bootServer(context: Context, order: BootOrder): Server {
  const { cloud } = context;
  const { fields } = order;
  const server: Server = {
    id: cloud.world.uuid(),
    projectId: context.projectId,
    userId: context.token.user.id,
    name: fields.name,
    hostname:
      fields.hostname ??
      fields.name
        .toLowerCase()
        .replace(/[ _.]/g, '-')
        .replace(/[^a-z0-9-]/g, ''),
    description: fields.description ?? null,
    vmState: 'building',
    taskState: null,
    flavor: order.flavor,
    imageId: order.imageId,
    zone: fields.availability_zone ?? cloud.nova.zones[0] ?? '',
    metadata: fields.metadata ?? {},
    tags: [...new Set(fields.tags)],
    keyName: fields.key_name ?? null,
    userData: fields.user_data ?? null,
    configDrive: fields.config_drive ?? false,
    locked: false,
    groupId: order.serverGroup,
    disks: [],
    nics: [],
    fault: null,
    beforeResize: null,
    sequence: cloud.nova.servers.size + cloud.nova.deletedServers.size,
    createdAt: cloud.world.now(),
    updatedAt: cloud.world.now(),
    launchedAt: null,
    rebuilds: [],
  };
  cloud.world.add('openstack.server', cloud.nova.servers, server);
  for (const mapping of order.mappings) {
    if (mapping.source_type === 'volume') map(cloud, server, getVolume(context, mapping.uuid ?? ''), mapping);
  }
  beginTask(cloud, server, 'scheduling', 'server_schedule', () => {
    const failure = cloud.world.failure('server_schedule', [server.id]);
    if (failure || !hasHostFor(cloud, server))
      failServer(cloud, server, failure?.reason ?? 'No valid host was found. ');
    else prepare(context, server, order);
  });
  return server;
}

function map(cloud: OpenStack, server: Server, volume: Volume, mapping: Mapping): void {
  addDisk(cloud, server, volume, { ...mapping, device: mapping.device_name, root: mapping.boot_index === 0 });
}

/** Makes the server's ports, then its new volumes one after another. */
function prepare(context: Context, server: Server, order: BootOrder): void {
  const { cloud } = context;
  const pending = order.mappings.filter((mapping) => mapping.source_type !== 'volume');
  const next = (): void => {
    const mapping = pending.shift();
    if (!mapping) {
      spawn(cloud, server);
      return;
    }
    const refusal = refusalOf(() => {
      const volume = createVolume(context, {
        name: mapping.source_type === 'blank' ? `${server.id}-blank-vol` : '',
        description: '',
        size: mapping.volume_size,
        volume_type: mapping.volume_type,
        imageRef: mapping.source_type === 'image' ? mapping.uuid : undefined,
        snapshot_id: mapping.source_type === 'snapshot' ? mapping.uuid : undefined,
      });
      volume.onBuilt = () => {
        if (adopt(cloud, server, volume, mapping)) next();
      };
    });
    if (refusal) abort(cloud, server, refusal);
  };
  setState(cloud, server, 'building', 'block_device_mapping');
  const refusal = refusalOf(() => {
    for (const nic of order.nics) plug(context, server, nic, order.groupIds);
  });
  if (refusal) abort(cloud, server, 'Failed to allocate the network(s), not rescheduling.');
  else next();
}

/** Takes a volume that Nova made for a build. Says whether the build goes on. */
function adopt(cloud: OpenStack, server: Server, volume: Volume, mapping: Mapping): boolean {
  const building = server.taskState === 'block_device_mapping';
  if (building && volume.status === 'available') {
    map(cloud, server, volume, mapping);
    return true;
  }
  if (mapping.delete_on_termination && volume.status !== 'deleted')
    refusalOf(() => deleteVolume(cloud, volume, { cause: server.id }));
  if (building)
    abort(cloud, server, `Volume ${volume.id} did not finish being created. And its status is ${volume.status}.`);
  return false;
}

const aborted = ({ id }: Server, reason: string): string => `Build of instance ${id} aborted: ${reason}`;

function spawn(cloud: OpenStack, server: Server): void {
  for (const disk of server.disks) {
    connectDisk(cloud, disk);
    completeAttachment(cloud, disk.attachment);
  }
  beginTask(cloud, server, 'spawning', 'server_boot', () => {
    const failure = cloud.world.failure('server_boot', [server.id]);
    if (failure) {
      failServer(cloud, server, failure.reason ?? aborted(server, 'Failed to spawn the instance.'));
      return;
    }
    server.launchedAt = cloud.world.now();
    setState(cloud, server, 'active');
  });
}

function abort(cloud: OpenStack, server: Server, reason: string): void {
  // Nova detaches them all, and goes on listing those that it does not delete.
  const listed = server.disks.filter(({ deleteOnTermination }) => !deleteOnTermination);
  release(cloud, server);
  server.disks = listed;
  failServer(cloud, server, aborted(server, reason));
}

export function deleteServer(cloud: OpenStack, server: Server): void {
  if (server.taskState === 'deleting') return;
  const { world, nova } = cloud;
  world.emit({ action: 'delete', kind: 'openstack.server', id: server.id, resource: server });
  setState(cloud, server, server.vmState, 'deleting');
  attempt(cloud, 'server_delete', [server.id], (failure) => {
    if (failure) {
      failServer(cloud, server, failure.reason ?? 'Failed to terminate the instance.');
      return;
    }
    release(cloud, server);
    setState(cloud, server, 'deleted');
    nova.deletedServers.set(server.id, server);
    world.drop('openstack.server', nova.servers, server);
  });
}

/** The server is only switched off. It keeps its ports and volumes until the cloud reclaims it. */
export function softDeleteServer(cloud: OpenStack, server: Server): void {
  if (server.taskState === 'deleting' || server.taskState === 'soft-deleting') return;
  beginTask(cloud, server, 'soft-deleting', 'server_power', () => {
    setState(cloud, server, 'soft-delete');
    const since = server.updatedAt;
    cloud.world.schedule(cloud.nova.reclaimSeconds * 1000, () => {
      if (server.vmState === 'soft-delete' && server.updatedAt === since) deleteServer(cloud, server);
    });
  });
}

/** Nova only logs what goes wrong here, so a volume can outlive its server, even attached. */
function release(cloud: OpenStack, server: Server): void {
  const cause = server.id;
  for (const nic of server.nics) unplug(cloud, server, nic, cause);
  for (const { attachment, volumeId, deleteOnTermination } of server.disks) {
    const volume = cloud.cinder.volumes.get(volumeId);
    if (!cloud.world.failure('volume_release', [volumeId, cause])) dropAttachment(cloud, attachment, { cause });
    else if (volume?.status === 'detaching') setStatus(cloud, volume, 'in-use');
    if (volume && deleteOnTermination) refusalOf(() => deleteVolume(cloud, volume, { cause }));
  }
  server.disks = [];
}
