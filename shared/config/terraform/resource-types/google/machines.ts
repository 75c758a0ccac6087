import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { string, tuple } from '../../../../language/values/make.ts';
import { markedLike } from '../../../../language/values/marks.ts';
import { STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { SCOPE_NAMES } from '../../../../providers/google/kinds/instance/machine.ts';
import { argument, blocksIn, either, isSet, NULL, onlyIf } from '../arguments.ts';
import type { Declaration, Declarations, Refuse } from '../declaration.ts';
import { type Attributes, dropPlaceIn, each, inBlocks, LINK, unshown, unsupported, within } from './common.ts';
import { byName } from './disks.ts';
import { dataSource, type Resource, resource } from './resource.ts';

const SCOPE_URL = `"https://www.googleapis.com/auth/\${lookup(${JSON.stringify(SCOPE_NAMES)}, it, it)}"`;

const MACHINE_ATTRIBUTES: Attributes = {
  ...unshown('metadata_fingerprint tags_fingerprint'),
  ...unsupported({ text: 'key_revocation_action_type', texts: 'resource_policies' }),
  ...within('network_interface', {
    ...each('network subnetwork', LINK),
    name: { type: STRING },
    ...unshown('ipv6_access_type parent_nic_name'),
    ...unsupported({
      text: 'igmp_query ipv6_address network_attachment access_config.public_ptr_domain_name',
      number: 'internal_ipv6_prefix_length queue_count vlan',
    }),
  }),
  ...within('scheduling', unsupported({ number: 'availability_domain min_node_cpus', text: 'termination_time' })),
  'service_account.scopes': { show: `toset([for it in v : strcontains(it, "/") ? it : ${SCOPE_URL}])` },
};

const MACHINE_COMPUTED = `project scheduling scheduling.on_host_maintenance scheduling.provisioning_model
  shielded_instance_config service_account.email network_interface.network network_interface.subnetwork
  network_interface.subnetwork_project network_interface.stack_type network_interface.access_config.nat_ip
  network_interface.access_config.network_tier`;

const MACHINE_DEFAULTS = {
  can_ip_forward: false,
  ...within('scheduling', { automatic_restart: true, preemptible: false }),
  ...within('shielded_instance_config', {
    enable_secure_boot: false,
    enable_vtpm: true,
    enable_integrity_monitoring: true,
  }),
};

const MACHINE_LACKS = `advanced_machine_features confidential_instance_config network_performance_config
  reservation_affinity partner_metadata network_interface.ipv6_access_config network_interface.security_policy
  scheduling.local_ssd_recovery_timeout scheduling.max_run_duration scheduling.node_affinities
  scheduling.on_instance_stop_action scheduling.maintenance_interval scheduling.host_error_timeout_seconds
  scheduling.graceful_shutdown`;

/** A block with a count of 0 is the usual way to ask for no GPU. */
function dropUnusedAccelerators(spec: Map<string, Value>): void {
  const v = spec.get('guest_accelerator');
  if (!v) return;
  const isUsed = blocksIn(v).map((block) => isSet(argument(block, 'count')));
  const used = isUsed.includes(undefined)
    ? applying('[for it in v : it if it.count > 0]', { v })
    : tuple(blocksIn(v).filter((_, at) => isUsed[at]));
  spec.set('guest_accelerator', v.kind === 'null' ? v : markedLike(used, v));
}

const ENCRYPTION = unsupported({
  text: 'disk_encryption_key_raw disk_encryption_key_rsa disk_encryption_service_account kms_key_self_link',
  flag: 'force_attach',
});

const INSTANCE: Resource = {
  kind: 'google.instance',
  labels: 'labels',
  without: 'discard_local_ssd',
  gives: 'self_link creation_timestamp instance_id cpu_platform current_status',
  attributes: {
    ...MACHINE_ATTRIBUTES,
    ...unshown('label_fingerprint'),
    ...unsupported({ flag: 'enable_display' }),
    ...within('attached_disk', { source: LINK, ...ENCRYPTION, ...unshown('disk_encryption_key_sha256') }),
    ...within('boot_disk', {
      source: LINK,
      ...ENCRYPTION,
      ...unshown('disk_encryption_key_sha256'),
      ...unsupported({ texts: 'guest_os_features' }),
    }),
    ...within('boot_disk.initialize_params', {
      ...each('image snapshot', LINK),
      ...unsupported({
        text: 'architecture storage_pool',
        flag: 'enable_confidential_compute',
        number: 'provisioned_iops provisioned_throughput',
        texts: 'replica_zones resource_policies',
        map: 'resource_manager_tags',
      }),
    }),
    ...within('scratch_disk', unsupported({ text: 'device_name' })),
  },
  required: 'name',
  computed: `${MACHINE_COMPUTED} zone min_cpu_platform guest_accelerator network_interface.network_ip
    attached_disk.device_name boot_disk.device_name boot_disk.source boot_disk.initialize_params
    boot_disk.initialize_params.image boot_disk.initialize_params.snapshot boot_disk.initialize_params.size
    boot_disk.initialize_params.type boot_disk.initialize_params.labels`,
  sets: 'tags service_account.scopes',
  plain: 'name project zone self_link instance_id',
  defaults: {
    ...MACHINE_DEFAULTS,
    deletion_protection: false,
    'boot_disk.auto_delete': true,
    'attached_disk.mode': 'READ_WRITE',
  },
  fixed: { deletion_policy: 'DELETE', 'boot_disk.mode': 'READ_WRITE', 'scratch_disk.size': 375 },
  lacks: `${MACHINE_LACKS} instance_encryption_key params boot_disk.initialize_params.source_image_encryption_key
    boot_disk.initialize_params.source_snapshot_encryption_key`,
  adjust: dropUnusedAccelerators,
};

/** What it leaves out is the template's, so it has no defaults. */
const FROM_TEMPLATE: Resource = {
  ...INSTANCE,
  kind: 'google.instance_from_template',
  computed: `${INSTANCE.computed} ${Object.keys(INSTANCE.defaults ?? {}).join(' ')} machine_type description labels tags
    metadata metadata_startup_script hostname desired_status allow_stopping_for_update attached_disk boot_disk
    scratch_disk network_interface service_account boot_disk.interface scheduling.instance_termination_action
    network_interface.nic_type network_interface.access_config network_interface.alias_ip_range
    network_interface.alias_ip_range.subnetwork_range_name`,
  defaults: {},
};

function adjustTemplate(spec: Map<string, Value>): void {
  dropUnusedAccelerators(spec);
  inBlocks(spec, 'disk', (disk) => {
    const isNew = applying('v == null', { v: disk.get('source') ?? NULL });
    disk.set('disk_type', either(disk.get('disk_type') ?? NULL, onlyIf(isNew, string('pd-standard'))));
  });
}

const TEMPLATE: Resource = {
  kind: 'google.instance_template',
  labels: 'labels',
  gives: 'self_link creation_timestamp numeric_id',
  attributes: {
    ...MACHINE_ATTRIBUTES,
    self_link_unique: {
      type: STRING,
      value: (_config, output) =>
        convert(
          applying(`"\${link}?uniqueId=\${id}"`, { link: output('self_link'), id: output('numeric_id') }),
          STRING,
        ),
    },
    'network_interface.access_config.public_ptr_domain_name': { type: STRING },
    // The name of a successor that stands beside it has a suffix.
    name: { value: (_config, output) => convert(output('name'), STRING) },
    ...unsupported({ map: 'resource_manager_tags' }),
    ...within(
      'disk',
      unsupported({
        text: 'architecture storage_pool',
        number: 'provisioned_iops provisioned_throughput',
        texts: 'guest_os_features resource_policies',
        map: 'resource_manager_tags',
      }),
    ),
  },
  computed: `${MACHINE_COMPUTED} name name_prefix region disk.boot disk.device_name disk.disk_size_gb disk.disk_type
    disk.interface disk.mode disk.source_image disk.type`,
  sets: 'tags service_account.scopes',
  plain: 'name project self_link',
  // The provider boots from the first disk even if that says false.
  dropsEmpty: 'disk.boot',
  defaults: { ...MACHINE_DEFAULTS, 'disk.auto_delete': true },
  lacks: `${MACHINE_LACKS} enable_display disk.disk_encryption_key disk.source_image_encryption_key
    disk.source_snapshot_encryption_key`,
  adjust: adjustTemplate,
};

export const MACHINES: Declarations = {
  compute_instance: resource(INSTANCE),
  compute_instance_from_template: resource(FROM_TEMPLATE),
  compute_instance_template: resource(TEMPLATE),
};

/** For a data source that takes a name or a link. The kind's `name` takes either. */
export function byNameOrLink(link: string): Pick<Declaration, 'attributes' | 'adjust'> {
  const adjust = (spec: Map<string, Value>, config: ObjectValue, refuse: Refuse): void => {
    const reference = either(spec.get(link) ?? NULL, spec.get('name') ?? NULL);
    if (reference.kind === 'null' && !isSet(argument(config, 'filter'))) refuse([], `Give name or ${link}`);
    dropPlaceIn(reference, spec, ['project', 'zone', 'region']);
    spec.set('name', reference).delete(link);
  };
  return { attributes: { [link]: { optional: true, field: link, decides: ['name'] } }, adjust };
}

const OF_MACHINE = `labels description machine_type tags can_ip_forward min_cpu_platform network_interface scheduling
  service_account shielded_instance_config guest_accelerator metadata metadata_startup_script`;
const BY_UNIQUE_LINK = byNameOrLink('self_link_unique');

export const MACHINES_DATA: Declarations = {
  compute_instance: dataSource(
    INSTANCE,
    `${OF_MACHINE} boot_disk attached_disk scratch_disk hostname deletion_protection`,
    { without: 'labels', ...byNameOrLink('self_link') },
  ),
  compute_instance_template: dataSource(TEMPLATE, `${OF_MACHINE} disk instance_description`, {
    ...BY_UNIQUE_LINK,
    attributes: {
      ...byName('name').attributes,
      self_link_unique: { ...TEMPLATE.attributes?.self_link_unique, ...BY_UNIQUE_LINK.attributes?.self_link_unique },
    },
  }),
};
