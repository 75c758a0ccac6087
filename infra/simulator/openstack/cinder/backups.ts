import * as z from 'zod';
import { type Answer, empty, json, type Refusal } from '../../core/http.ts';
import { fault, parseBody, refuseNewerFields, requireVersion } from '../errors.ts';
import { cinderMetadata, shortText } from '../metadata.ts';
import type { View } from '../paging.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { attempt, bareTime } from '../timing.ts';
import { equals, type Filters, isTrue, listStored } from './filters.ts';
import { invalidVolume } from './lifecycle.ts';
import {
  type Backup,
  getBackup,
  getSnapshot,
  getVolume,
  newStored,
  type Snapshot,
  setStatus,
  type Volume,
} from './state.ts';
import { links } from './views.ts';

const editable = { name: shortText.nullish(), description: shortText.nullish(), metadata: cinderMetadata.nullish() };
const flag = z.union([z.boolean(), z.string()]).optional();
const createSchema = z.object({
  backup: z.strictObject({
    ...editable,
    volume_id: z.string(),
    snapshot_id: z.string().nullish(),
    container: shortText.nullish(),
    availability_zone: shortText.nullish(),
    incremental: flag,
    force: flag,
  }),
});
const updateSchema = z.object({ backup: z.strictObject(editable) });
const SINCE = { metadata: 43, availability_zone: 51 };

const invalidBackup = (reason: string): Refusal => fault(400, `Invalid backup: ${reason}`);

const childrenOf = ({ cinder }: OpenStack, { id }: Backup): Backup[] =>
  [...cinder.backups.values()].filter(({ parentId }) => parentId === id);

const summary: View<Backup> = (context, { id, name }) => ({ id, name, links: links(context, `backups/${id}`) });

const detail: View<Backup> = (context, backup) => ({
  ...summary(context, backup),
  status: backup.status,
  size: backup.size,
  description: backup.description,
  volume_id: backup.volumeId,
  snapshot_id: backup.snapshotId,
  container: backup.container,
  availability_zone: backup.zone,
  fail_reason: backup.failReason,
  created_at: bareTime(backup.createdAt),
  updated_at: bareTime(backup.updatedAt),
  data_timestamp: bareTime(backup.takenAt),
  is_incremental: backup.parentId !== null,
  has_dependent_backups: childrenOf(context.cloud, backup).some(
    ({ status }) => !['creating', 'error'].includes(status),
  ),
  ...(context.version >= 43 && { metadata: backup.metadata }),
  ...(context.version >= 18 && context.token.user.admin && { 'os-backup-project-attr:project_id': backup.projectId }),
});

function list(context: Context, view: View<Backup>): Answer {
  const filters: Filters<Backup> = {
    name: equals('name'),
    status: equals('status'),
    volume_id: equals('volumeId'),
    ...(context.token.user.admin && { project_id: equals('projectId') }),
  };
  return listStored(context, 'Backup', context.cloud.cinder.backups, filters, view);
}

function checkSource(volume: Volume, snapshot: Snapshot | undefined, force: boolean): void {
  const current = `but the current status is "${(snapshot ?? volume).status}".`;
  if (snapshot) {
    if (snapshot.volumeId !== volume.id)
      throw invalidVolume(`Volume ${volume.id} does not match with snapshot.volume_id ${snapshot.volumeId}.`);
    if (snapshot.status !== 'available')
      throw fault(400, `Invalid snapshot: Snapshot to be backed up must be available, ${current}`);
  } else if (!['available', 'in-use'].includes(volume.status))
    throw invalidVolume(`Volume to be backed up must be available or in-use, ${current}`);
  else if (volume.status === 'in-use' && !force)
    throw invalidVolume('Backing up an in-use volume must use the force flag.');
}

/** The newest that is available, and older than the snapshot if there is one. */
function parentFor({ cinder }: OpenStack, volume: Volume, snapshot?: Snapshot): Backup {
  const usable = [...cinder.backups.values()].filter(
    (it) => it.volumeId === volume.id && it.status === 'available' && (!snapshot || it.takenAt < snapshot.createdAt),
  );
  const parent = usable.sort((a, b) => a.takenAt - b.takenAt).at(-1);
  if (!parent) throw invalidBackup('No backups available to do an incremental backup.');
  return parent;
}

function create(context: Context): Answer {
  const { cloud } = context;
  const { cinder, world } = cloud;
  const order = parseBody(context.call, createSchema).backup;
  refuseNewerFields('backup', order, context.version, SINCE);
  const volume = getVolume(context, order.volume_id);
  const snapshot = order.snapshot_id ? getSnapshot(context, order.snapshot_id) : undefined;
  checkSource(volume, snapshot, isTrue(order.force));
  if (cinder.quota.backups >= 0 && cinder.backups.size >= cinder.quota.backups)
    throw fault(413, `BackupLimitExceeded: Maximum number of backups allowed (${cinder.quota.backups}) exceeded`);
  const backup: Backup = {
    ...newStored(context, order, volume.size),
    volumeId: volume.id,
    snapshotId: snapshot?.id ?? null,
    parentId: isTrue(order.incremental) ? parentFor(cloud, volume, snapshot).id : null,
    container: order.container ?? null,
    zone: order.availability_zone ?? null,
    takenAt: snapshot?.createdAt ?? world.now(),
    volumeMetadata: { ...volume.metadata },
    failReason: null,
  };
  const source = snapshot ?? volume;
  const before = source.status;
  setStatus(cloud, source, 'backing-up');
  world.add('openstack.volume_backup', cinder.backups, backup);
  attempt(cloud, 'backup_create', [backup.id], (failure) => {
    if (source.status === 'backing-up') setStatus(cloud, source, before);
    if (failure) backup.failReason = failure.reason ?? 'The backup driver failed.';
    setStatus(cloud, backup, failure ? 'error' : 'available');
  });
  return json(202, { backup: summary(context, backup) });
}

function update(context: Context, id: string): Answer {
  requireVersion(context.version, 9);
  const changes = parseBody(context.call, updateSchema).backup;
  refuseNewerFields('backup', changes, context.version, SINCE);
  const backup = Object.assign(getBackup(context, id), changes, { updatedAt: context.cloud.world.now() });
  return json(200, { backup: summary(context, backup) });
}

function remove(context: Context, id: string): Answer {
  const { cloud } = context;
  const backup = getBackup(context, id);
  if (!['available', 'error'].includes(backup.status)) throw invalidBackup('Backup status must be available or error');
  if (childrenOf(cloud, backup).length > 0) throw invalidBackup('Incremental backups exist for this backup.');
  cloud.world.emit({ action: 'delete', kind: 'openstack.volume_backup', id, resource: backup });
  setStatus(cloud, backup, 'deleting');
  attempt(cloud, 'backup_delete', [id], (failure) => {
    if (!failure) return cloud.world.drop('openstack.volume_backup', cloud.cinder.backups, backup);
    backup.failReason = failure.reason ?? 'The backup driver failed.';
    setStatus(cloud, backup, 'error');
  });
  return empty(202);
}

export const backupRoutes: Routes = {
  'GET /backups': (context) => list(context, summary),
  'GET /backups/detail': (context) => list(context, detail),
  'GET /backups/:id': (context, id) => json(200, { backup: detail(context, getBackup(context, id)) }),
  'POST /backups': create,
  'PUT /backups/:id': update,
  'DELETE /backups/:id': remove,
};
