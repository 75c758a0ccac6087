import { string } from '../../../../language/values/make.ts';
import { BOOL, NUMBER, STRING } from '../../../../language/values/types.ts';
import { isRegional } from '../../../../providers/google/names.ts';
import { argument, isSet, textOf } from '../arguments.ts';
import type { Declaration, Declarations } from '../declaration.ts';
import { COUNT, dropPlaceIn, each, fromCloud, LINK, LINKS, TEXTS, unshown, unsupported } from './common.ts';
import { dataSource, type Resource, resource } from './resource.ts';

const DELETED = { deletion_policy: 'DELETE' };
const SOURCE_KEYS = 'source_image_encryption_key source_snapshot_encryption_key';

const REGION_DISK: Resource = {
  kind: 'google.region_disk',
  labels: 'labels',
  gives: 'self_link creation_timestamp disk_id',
  attributes: {
    users: { type: TEXTS, ...LINKS },
    licenses: LINKS,
    ...each('image snapshot source_disk', LINK),
    ...each('physical_block_size_bytes provisioned_iops provisioned_throughput', { read: COUNT.read }),
    ...unshown(`label_fingerprint last_attach_timestamp last_detach_timestamp source_disk_id source_image_id
      source_snapshot_id`),
    ...unsupported({ flag: 'create_snapshot_before_destroy', text: 'create_snapshot_before_destroy_prefix' }),
  },
  required: 'name',
  computed: `project size access_mode licenses guest_os_features physical_block_size_bytes provisioned_iops
    provisioned_throughput`,
  sets: 'guest_os_features',
  plain: 'name project self_link',
  defaults: { type: 'pd-standard' },
  fixed: DELETED,
  lacks: `async_primary_disk disk_encryption_key ${SOURCE_KEYS} interface`,
};

const DISK: Resource = {
  ...REGION_DISK,
  kind: 'google.disk',
  attributes: {
    ...REGION_DISK.attributes,
    ...unshown('source_instant_snapshot_id'),
    ...unsupported({
      flag: 'enable_confidential_compute',
      text: 'architecture source_instant_snapshot source_storage_object storage_pool',
    }),
  },
  computed: `${REGION_DISK.computed} zone`,
  plain: `${REGION_DISK.plain} zone`,
  lacks: `${REGION_DISK.lacks} params resource_policies multi_writer`,
};

const ATTACHED_DISK: Resource = {
  kind: 'google.attached_disk',
  without: 'device_naming',
  attributes: {
    id: { read: 'replace(v, "/[/](disks|regionDisks)([/][^/]+)$/", "$2")' },
    project: fromCloud('project'),
    zone: fromCloud('zone'),
  },
  computed: 'project zone device_name',
  defaults: { mode: 'READ_WRITE' },
  fixed: DELETED,
  adjust(spec, config) {
    dropPlaceIn(argument(config, 'instance'), spec, ['project', 'zone']);
    spec.set('device_naming', string('NUMBER'));
  },
  // The provider's id does not say whether the disk is regional.
  importId: (id, config) =>
    isRegional(textOf(config, 'disk') ?? '') ? id.replace(/(\/regionDisks)?\/(?=[^/]+$)/, '/regionDisks/') : id,
};

const SNAPSHOT: Resource = {
  kind: 'google.snapshot',
  labels: 'labels',
  gives: 'self_link creation_timestamp',
  attributes: {
    snapshot_id: COUNT,
    disk_size_gb: COUNT,
    licenses: { type: TEXTS, ...LINKS },
    source_disk: LINK,
    ...unshown('label_fingerprint'),
    ...unshown('storage_bytes', NUMBER),
    ...unsupported({ text: 'source_instant_snapshot' }),
  },
  required: 'name',
  computed: 'project zone storage_locations',
  plain: 'name project self_link',
  fixed: DELETED,
  lacks: 'snapshot_encryption_key source_disk_encryption_key guest_flush',
  adjust: (spec, config) => dropPlaceIn(argument(config, 'source_disk'), spec, ['zone']),
};

const IMAGE: Resource = {
  kind: 'google.image',
  labels: 'labels',
  gives: 'self_link creation_timestamp',
  attributes: {
    licenses: LINKS,
    source_disk: LINK,
    disk_size_gb: { read: COUNT.read },
    ...unshown('label_fingerprint'),
    ...unshown('archive_size_bytes', NUMBER),
  },
  required: 'name',
  computed: 'project disk_size_gb licenses storage_locations guest_os_features',
  sets: 'guest_os_features',
  plain: 'name project self_link',
  defaults: { 'raw_disk.container_type': 'TAR' },
  fixed: DELETED,
  lacks: `image_encryption_key source_disk_encryption_key ${SOURCE_KEYS} params shielded_instance_initial_state`,
};

export const DISKS: Declarations = {
  compute_disk: resource(DISK),
  compute_region_disk: resource(REGION_DISK),
  compute_attached_disk: resource(ATTACHED_DISK),
  compute_snapshot: resource(SNAPSHOT),
  compute_image: resource(IMAGE),
};

/** For a data source that could also search by a filter of the API's. */
export function byName(...names: string[]): Pick<Declaration, 'attributes' | 'adjust'> {
  const refused = `Pawl cannot search by a filter yet. Give ${names.join(' or ')}`;
  return {
    attributes: {
      filter: { type: STRING, optional: true, refused },
      // It only chooses among what a filter finds.
      most_recent: { type: BOOL, optional: true, field: false },
    },
    adjust(_spec, config, refuse) {
      if ([...names, 'filter'].every((name) => isSet(argument(config, name)) === false))
        refuse([], `Give ${names.join(' or ')}`);
    },
  };
}

const OF_DISK = `labels description size type image snapshot source_disk physical_block_size_bytes provisioned_iops
  provisioned_throughput access_mode licenses guest_os_features`;
const NAMED = { without: 'labels', required: 'name' };
const BY_FAMILY = byName('name', 'family');

export const DISKS_DATA: Declarations = {
  compute_disk: dataSource(DISK, OF_DISK, NAMED),
  compute_region_disk: dataSource(REGION_DISK, `${OF_DISK} replica_zones`, NAMED),
  compute_snapshot: dataSource(SNAPSHOT, 'labels description source_disk storage_locations snapshot_type chain_name', {
    without: 'labels source_disk',
    ...byName('name'),
  }),
  compute_image: dataSource({ ...IMAGE, labels: undefined }, 'labels description disk_size_gb licenses source_disk', {
    without: 'labels',
    ...BY_FAMILY,
    attributes: {
      ...BY_FAMILY.attributes,
      ...each('image_id status', { type: STRING }),
      ...unshown('image_encryption_key_sha256 source_disk_encryption_key_sha256 source_disk_id source_image_id'),
    },
  }),
};
