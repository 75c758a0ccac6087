import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { fault, invalidField, parseBody } from '../errors.ts';
import { cinderMetadata, metadataRoutes, shortText } from '../metadata.ts';
import type { View } from '../paging.ts';
import { type Context, type Routes, requireAdmin } from '../service.ts';
import { byMetadata, byTime, equals, type Filters, isTrue, listStored } from './filters.ts';
import { createVolume, deleteVolume, invalidVolume } from './lifecycle.ts';
import { getVolume, type Volume } from './state.ts';
import { volumeDetail, volumeSummary, volumeView } from './views.ts';

export const sizeSchema = z.coerce
  .number()
  .int({ error: (issue) => `${issue.input} is not of type 'integer', 'string', 'null'` })
  .min(1, { error: (issue) => `${issue.input} is less than the minimum of 1` });

const editable = { name: shortText.nullish(), description: shortText.nullish(), metadata: cinderMetadata.nullish() };
const reference = z.string().nullish();
const createFields = {
  ...editable,
  size: sizeSchema.nullish(),
  availability_zone: reference,
  volume_type: reference,
  imageRef: reference,
  image_id: reference,
  snapshot_id: reference,
  source_volid: reference,
  backup_id: reference,
  group_id: z.null().optional(),
  consistencygroup_id: z.null().optional(),
  multiattach: z.unknown().optional(),
};
const lenientCreate = z.object({ volume: z.object(createFields) });
const strictCreate = z.object({ volume: z.strictObject(createFields) });
const lenientUpdate = z.object({ volume: z.object(editable) });
const strictUpdate = z.object({ volume: z.strictObject(editable) });

export type VolumeOrder = z.infer<typeof strictCreate>['volume'];

const filters: Filters<Volume> = {
  name: equals('name'),
  status: equals('status'),
  size: equals('size'),
  availability_zone: equals('zone'),
  bootable: (value) => (volume) => volume.bootable === isTrue(value),
  consumes_quota: (value) => () => isTrue(value),
  group_id: () => () => false,
  migration_status: () => () => false,
  metadata: byMetadata,
};
const filtersWithTimes: Filters<Volume> = {
  ...filters,
  created_at: byTime('createdAt'),
  updated_at: byTime('updatedAt'),
};

function list(context: Context, view: View<Volume>): Answer {
  const known = context.version >= 60 ? filtersWithTimes : filters;
  return listStored(context, 'Volume', context.cloud.cinder.volumes, known, view);
}

function create(context: Context): Answer {
  const order = parseBody(context.call, context.version >= 53 ? strictCreate : lenientCreate).volume;
  if (isTrue(order.multiattach)) {
    throw fault(
      400,
      'multiattach parameter has been removed. The default behavior is to use multiattach enabled volume types. ' +
        'Contact your administrator to create a multiattach enabled volume type and use it to create multiattach volumes.',
    );
  }
  const volume = createVolume(context, { ...order, imageRef: order.imageRef ?? order.image_id });
  return json(202, { volume: volumeView(context, volume) });
}

function update(context: Context, id: string): Answer {
  const schema = context.version >= 53 ? strictUpdate : lenientUpdate;
  const { name, description, metadata } = parseBody(context.call, schema).volume;
  if (context.version >= 53 && name === undefined && description === undefined && metadata === undefined) {
    throw fault(400, invalidField('volume', {}, '{} is not valid under any of the given schemas'));
  }
  const volume = getVolume(context, id);
  if (volume.status === 'maintenance') throw invalidVolume('The volume cannot be updated during maintenance.');
  if (name !== undefined) volume.name = name?.trim() ?? null;
  if (description !== undefined) volume.description = description?.trim() ?? null;
  if (metadata) volume.metadata = metadata;
  volume.updatedAt = context.cloud.world.now();
  return json(200, { volume: volumeView(context, volume) });
}

function remove(context: Context, id: string): Answer {
  const volume = getVolume(context, id);
  const force = context.version >= 23 && isTrue(context.call.query.get('force'));
  if (force) requireAdmin(context, 'volume:force_delete');
  deleteVolume(context.cloud, volume, { force, cascade: isTrue(context.call.query.get('cascade')) });
  return empty(202);
}

export const volumeRoutes: Routes = {
  'GET /volumes': (context) => list(context, volumeSummary),
  'GET /volumes/detail': (context) => list(context, volumeDetail),
  'GET /volumes/:id': (context, id) => json(200, { volume: volumeDetail(context, getVolume(context, id)) }),
  'POST /volumes': create,
  'PUT /volumes/:id': update,
  'DELETE /volumes/:id': remove,
  ...metadataRoutes({
    path: '/volumes',
    schema: cinderMetadata,
    find: getVolume,
    missing: (id, key) => `Volume ${id} has no metadata with key ${key}.`,
    deleteStatus: 200,
  }),
};
