import { map } from '../../../../language/values/make.ts';
import { BOOL, NUMBER, STRING, setOf } from '../../../../language/values/types.ts';
import type { Attribute, Declaration, Declarations } from '../declaration.ts';
import { NO_EFFECT, record, SORTING, TEXT_LIST, TEXT_MAP } from './common.ts';

const attachment: Attribute = { type: setOf(record(['id', 'instance_id', 'device'])) };

const volume = (without: string, more: Partial<Declaration> = {}): Declaration => ({
  kind: 'openstack.volume',
  without,
  computed: 'availability_zone metadata volume_type',
  plain: 'name availability_zone volume_type',
  ...more,
  attributes: { attachment, ...more.attributes },
});

const PLACED = {
  sets: 'scheduler_hints',
  dropsEmpty: 'scheduler_hints',
  attributes: {
    source_replica: {
      type: STRING,
      optional: true,
      refused: 'Cinder no longer takes it. To clone a volume, use source_vol_id',
    },
  },
};

const SINCE_V3 = 'enable_online_resize volume_retype_policy backup_id';

/** The provider reads it from a key that Glance does not have. The properties are in `properties`. */
const NO_METADATA: Attribute = { ...TEXT_MAP, value: () => map(STRING, []) };

export const STORAGE: Declarations = {
  blockstorage_volume_v1: volume(`${SINCE_V3} consistency_group_id scheduler_hints`),
  blockstorage_volume_v2: volume(SINCE_V3, PLACED),
  blockstorage_volume_v3: volume('', {
    ...PLACED,
    attributes: {
      ...PLACED.attributes,
      volume_retype_policy: { send: 'lower(v)' },
      multiattach: {
        type: BOOL,
        optional: true,
        refused: 'Cinder no longer takes it. Set volume_type to a type that allows multiattach',
      },
    },
    defaults: { volume_retype_policy: 'never' },
  }),
  images_image_v2: {
    kind: 'openstack.image',
    without: 'image_source_checksum',
    gives: 'file checksum created_at updated_at owner schema status',
    attributes: {
      image_cache_path: NO_EFFECT,
      metadata: NO_METADATA,
      size_bytes: { type: NUMBER },
      update_at: { type: STRING, output: 'updated_at' },
    },
    required: 'name',
    computed: 'image_id properties',
    sets: 'tags',
    sensitive: 'image_source_password',
    plain: 'image_id',
    defaults: { min_disk_gb: 0, min_ram_mb: 0, protected: false, hidden: false, visibility: 'private' },
  },
};

const volumeData: Declaration = {
  kind: 'openstack.volume',
  lookup: 'one',
  without: 'id availability_zone',
  gives: 'size source_volume_id host',
  attributes: { attachment, bootable: { type: STRING }, multiattach: { type: BOOL } },
  plain: 'name status volume_type',
  advice: { host: 'It can only be read: the provider does not filter by it' },
};

const snapshotData: Declaration = {
  kind: 'openstack.volume_snapshot',
  lookup: 'one',
  without: 'id metadata',
  gives: 'description metadata',
  attributes: { size: { type: NUMBER } },
  plain: 'name status volume_id',
};

export const STORAGE_DATA: Declarations = {
  blockstorage_volume_v2: volumeData,
  blockstorage_volume_v3: volumeData,
  blockstorage_snapshot_v2: snapshotData,
  blockstorage_snapshot_v3: snapshotData,
  images_image_v2: {
    kind: 'openstack.image',
    lookup: 'one',
    without: 'id',
    gives: 'min_disk_gb min_ram_mb protected checksum created_at updated_at file schema',
    // Several matches are an error unless the newest is asked for, so their order decides nothing.
    attributes: {
      sort: NO_EFFECT,
      sort_key: NO_EFFECT,
      sort_direction: NO_EFFECT,
      metadata: NO_METADATA,
      size_bytes: { type: NUMBER },
    },
    sets: 'tags',
    plain: 'name',
    defaults: { most_recent: false, hidden: false },
  },
  images_image_ids_v2: {
    kind: 'openstack.image',
    lookup: 'all',
    without: 'id most_recent',
    attributes: { ids: TEXT_LIST },
    sets: 'tags',
    defaults: { hidden: false },
    advice: { ...SORTING, sort: SORTING.sort_key },
  },
};
