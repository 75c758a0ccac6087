import type { JsonObject } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import { plainFields } from '../../engine/index.ts';
import { NETWORKS, SUBNETWORKS } from '../../providers/google/kinds/network/users.ts';
import { bucketNameOf } from '../../providers/google/kinds/storage/buckets.ts';
import { imagePath } from '../../providers/google/kinds/support/images.ts';
import { diskIdFrom, globalIdFrom, idFrom, nameOf, templateIdFrom, whereIs } from '../../providers/google/names.ts';
import { locate, type Where, whereOf } from '../../providers/google/place.ts';
import { ifManaged, type Observed, type Reference } from '../../sdk/index.ts';
import { isListed, isSharedId, wayOut } from './limits.ts';
import type { Reach } from './reach.ts';
import {
  ANY_ID,
  blocksOf,
  byId,
  closed,
  type Finder,
  isUnreadable,
  type KindRules,
  listed,
  naming,
  outOfReach,
  type Provider,
  prefixed,
  type Rule,
} from './rules.ts';

// Machine types, disk types, licences and health checks are a catalog, or change nothing in what they name, so they
// are plain.

const [NETWORK, SUBNETWORK, ADDRESS] = ['google.network', 'google.subnetwork', 'google.address'];
const [IMAGE, INSTANCE, BUCKET] = ['google.image', 'google.instance', 'google.storage_bucket'];

/** The projects in which Google publishes images. A name that only ends in `-cloud` can be anybody's. */
const PUBLISHERS = `almalinux-cloud centos-cloud cos-cloud debian-cloud fedora-cloud fedora-coreos-cloud opensuse-cloud
  oracle-linux-cloud rhel-cloud rhel-sap-cloud rocky-linux-cloud suse-cloud suse-sap-cloud ubuntu-os-cloud
  ubuntu-os-pro-cloud windows-cloud windows-sql-cloud`.split(/\s+/);

const where = ({ context, spec }: Reach): Where => whereOf(context, spec);

async function isOwnProject({ runtime, limits }: Reach, project: string): Promise<boolean> {
  return isListed(limits.clouds, project) || project === (await locate(runtime, undefined, {})).project;
}

const ownProject: Rule = async (reach, { value }) =>
  (await isOwnProject(reach, nameOf(String(value))))
    ? undefined
    : `This token may not use the project ${quote(String(value))}. ${wayOut('clouds')}`;

const diskKind = (id: string): string => (whereIs(id).zone ? 'google.disk' : 'google.region_disk');

function diskAt(around: (reach: Reach) => Where): Finder {
  return (reach, text, block) => {
    const id = diskIdFrom(text, around(reach));
    return byId(diskKind(id))(reach, id, block);
  };
}

const instanceId = (reach: Reach, text: string): string =>
  idFrom(text, { collection: 'instances', scope: 'zone' }, where(reach));

const disk = naming(diskAt(where), 'touch');
const snapshot = naming(
  byId('google.snapshot', (reach, text) => globalIdFrom(text, 'snapshots', where(reach))),
  'touch',
);
/** A template brings its service account and its disks along, so using one is touching those. */
const template = naming(
  byId('google.instance_template', (reach, text) => templateIdFrom(text, where(reach))),
  'touch',
);
const bucket = naming(
  byId(BUCKET, (_, text) => bucketNameOf(text)),
  'touch',
);

/** Using an image needs no right to read it, so a publisher's or a shared one is judged by its path. */
const image: Rule = async (reach, argument) => {
  const { value, isNew } = argument;
  const path = await reach.unlessUnknown(() => imagePath(reach.context, String(value), where(reach)));
  if (!path) return isNew ? outOfReach('use', value) : undefined;
  const { project } = whereIs(path);
  if (PUBLISHERS.includes(project) || isSharedId(reach.limits, IMAGE, path)) return undefined;
  const inFamily: Finder = async () => {
    const found = await reach.unlessUnknown(() => reach.find(IMAGE, { project, family: nameOf(path) }));
    return (found ?? []).map((observed) => ({ kind: IMAGE, observed }));
  };
  return naming(path.includes('/family/') ? inFamily : byId(IMAGE, () => path), 'use')(reach, argument);
};

const networkAt = byId(NETWORK, (reach, text) => idFrom(text, NETWORKS, where(reach)));
const subnetworkAt: Finder = (reach, text, block) => {
  const project = typeof block.subnetwork_project === 'string' ? block.subnetwork_project : where(reach).project;
  return byId(SUBNETWORK)(reach, idFrom(text, SUBNETWORKS, { ...where(reach), project }), block);
};

/** Every project's own `default` is what a machine gets anyway. One of a Shared VPC can be listed as it is written. */
function joining(find: Finder): Rule {
  return async (reach, argument) => {
    const text = String(argument.value);
    const [, project] = /^(?:https:\/\/[\w.]+\/compute\/\w+\/)?projects\/([^/]+)\//.exec(text) ?? [];
    const isDefault = text === 'default' || (project !== undefined && nameOf(text) === 'default');
    if (isDefault && (!project || (await isOwnProject(reach, project)))) return undefined;
    return (await listed(reach, argument)) && naming(find, 'use')(reach, argument);
  };
}
const [network, subnetwork] = [joining(networkAt), joining(subnetworkAt)];

const isDefault = async ({ id }: Observed, reach: Reach, isManaged: boolean): Promise<boolean> =>
  !isManaged && nameOf(id) === 'default' && isOwnProject(reach, whereIs(id).project);

/** Others' machines would land in it. */
const notDefault: Rule = (_reach, { value }) =>
  value === 'default' ? 'The name "default" is taken. Choose another' : undefined;

/** A rule holds for every machine in its network, so sharing the network is not enough. */
const guarded: Rule = (reach, argument) =>
  naming(networkAt, reach.limits.shared.includes('google.firewall.network') ? 'touch' : 'own')(reach, argument);

const reserved: Finder = async (reach, address) => {
  const { project, region } = where(reach);
  return (await reach.find(ADDRESS, { project, region, address })).map((observed) => ({ kind: ADDRESS, observed }));
};

const publicAddress: Rule = async (reach, argument) =>
  (await listed(reach, argument)) && naming(reserved, 'touch')(reach, argument);

/** Any internal address will do, unless somebody else has reserved it in that subnetwork. */
const internalAddress: Rule = async (reach, argument) => {
  const { value, block } = argument;
  const place = nameOf(String(block.subnetwork ?? block.network ?? 'default'));
  const here = (await reserved(reach, String(value), block)).filter(
    (it) => nameOf(String(it.observed.outputs.subnetwork)) === place,
  );
  return here.length > 0 ? naming(async () => here, 'touch')(reach, argument) : undefined;
};

/** With no address, a machine acts as the project's default account, which may usually change all of the project. */
const serviceAccount: Rule = (reach, argument) => {
  const { email = 'default' } = argument.block;
  const { kind, limits } = reach;
  if (email !== 'default') return listed(reach, { ...argument, path: 'service_account.email', value: email });
  const entry = `${kind}.service_account.email`;
  return limits.shared.includes(entry)
    ? undefined
    : `A limited token may not use the project's default service account. ${wayOut('shared', "another one's address")}`;
};

/** In place of a new boot disk, Google attaches one that has the instance's name already. */
async function impliedBootDisk(reach: Reach): Promise<string | undefined> {
  const { runtime, kind, context, spec } = reach;
  const instance = ifManaged(runtime.kinds.get(kind))?.idOf?.(context, spec);
  if (!instance || blocksOf(spec.boot_disk).some(({ source }) => source)) return undefined;
  const observed = await reach.read('google.disk', diskIdFrom(nameOf(instance), whereIs(instance)));
  if (!observed || observed.state === 'deleting' || [observed.outputs.users].flat().includes(instance))
    return undefined;
  const isLeftOver = reach.hasPrefix(nameOf(instance)) && (await reach.isLoose('google.disk', observed));
  if (isLeftOver || (await reach.allows('google.disk', observed, 'own'))) return undefined;
  return `The name ${quote(nameOf(instance))} is taken. Choose another`;
}

const MACHINE_PLAIN = `machine_type tags metadata metadata_startup_script can_ip_forward min_cpu_platform
  network_interface.nic_type network_interface.stack_type
  network_interface.access_config.network_tier network_interface.alias_ip_range.ip_cidr_range
  network_interface.alias_ip_range.subnetwork_range_name scheduling.automatic_restart scheduling.on_host_maintenance
  scheduling.preemptible scheduling.provisioning_model scheduling.instance_termination_action
  shielded_instance_config.enable_secure_boot shielded_instance_config.enable_vtpm
  shielded_instance_config.enable_integrity_monitoring guest_accelerator.type guest_accelerator.count`;

const MACHINE_RULES = {
  'network_interface.network': network,
  'network_interface.subnetwork': subnetwork,
  'network_interface.network_ip': internalAddress,
  'network_interface.subnetwork_project': ownProject,
  'network_interface.access_config.nat_ip': publicAddress,
  'service_account.email': serviceAccount,
  'service_account.scopes': serviceAccount,
};

const instance = {
  plain: `${MACHINE_PLAIN} boot_disk.initialize_params.size boot_disk.initialize_params.type
    boot_disk.initialize_params.labels boot_disk.auto_delete boot_disk.device_name boot_disk.interface
    attached_disk.device_name attached_disk.mode
    scratch_disk.interface discard_local_ssd hostname desired_status deletion_protection allow_stopping_for_update`,
  rules: {
    ...MACHINE_RULES,
    'boot_disk.initialize_params.image': image,
    'boot_disk.initialize_params.snapshot': snapshot,
    'attached_disk.source': disk,
    'boot_disk.source': naming(diskAt(where), (block) => (block.auto_delete ? 'own' : 'touch')),
  },
  implied: impliedBootDisk,
  borrowed: ({ context }, spec) =>
    blocksOf(spec.boot_disk).flatMap((block) => {
      if (isUnreadable(block, block.source)) return ANY_ID;
      return block.source ? diskIdFrom(String(block.source), whereOf(context, plainFields(spec))) : [];
    }),
} satisfies KindRules;

const someDisk: KindRules = {
  plain: `size type physical_block_size_bytes provisioned_iops provisioned_throughput access_mode licenses
    guest_os_features.type replica_zones`,
  rules: { image, snapshot, source_disk: disk },
  partOf: ({ outputs }) => [outputs.users ?? []].flat().map((id) => ({ kind: INSTANCE, id: String(id) })),
};

const ofBucket = ({ bucket }: JsonObject): Reference[] => [{ kind: BUCKET, id: String(bucket) }];

const byNameLater = closed("names a disk that Google looks for only later, in each instance's zone");

export const GOOGLE: Provider = {
  // A bucket's id names no project.
  isInReach: ({ id }, reach) => !id.startsWith('projects/') || isOwnProject(reach, whereIs(id).project),
  lookupPlace: ['project'],
  everywhere: { plain: 'region zone name description labels', rules: { project: ownProject } },
  kinds: {
    disk: someDisk,
    region_disk: someDisk,
    attached_disk: {
      plain: 'device_name device_naming mode interface',
      rules: {
        instance: naming(byId(INSTANCE, instanceId), 'touch'),
        disk: naming(
          diskAt((reach) => whereIs(instanceId(reach, String(reach.spec.instance)))),
          'touch',
        ),
      },
      partOf: ({ fields }) => [
        { kind: INSTANCE, id: String(fields.instance) },
        { kind: diskKind(String(fields.disk)), id: String(fields.disk) },
      ],
    },
    snapshot: { plain: 'storage_locations snapshot_type chain_name', rules: { source_disk: disk } },
    image: {
      plain: 'raw_disk.sha1 raw_disk.container_type disk_size_gb storage_locations licenses guest_os_features.type',
      rules: {
        name: prefixed,
        family: prefixed,
        source_disk: disk,
        source_image: image,
        source_snapshot: snapshot,
        'raw_disk.source': listed,
      },
      lookupPlace: [],
      isPublic: ({ id }) => PUBLISHERS.includes(whereIs(id).project),
    },
    instance,
    instance_from_template: { ...instance, rules: { ...instance.rules, source_instance_template: template } },
    instance_template: {
      plain: `${MACHINE_PLAIN} name_prefix instance_description disk.boot disk.auto_delete disk.disk_size_gb
        disk.disk_type disk.device_name disk.mode disk.interface disk.type disk.labels`,
      rules: {
        ...MACHINE_RULES,
        'disk.source_image': image,
        'disk.source_snapshot': snapshot,
        'disk.source': byNameLater,
        'disk.disk_name': byNameLater,
      },
    },
    region_instance_group_manager: {
      plain: `base_instance_name version.name version.target_size.fixed version.target_size.percent target_size
        update_strategy update_policy.type update_policy.minimal_action update_policy.most_disruptive_allowed_action
        update_policy.replacement_method update_policy.instance_redistribution_type update_policy.max_surge_fixed
        update_policy.max_surge_percent update_policy.max_unavailable_fixed update_policy.max_unavailable_percent
        named_port.name named_port.port auto_healing_policies.health_check auto_healing_policies.initial_delay_sec
        distribution_policy_zones distribution_policy_target_shape wait_for_instances`,
      rules: { instance_template: template, 'version.instance_template': template, target_pools: listed },
    },
    network: {
      plain: `auto_create_subnetworks routing_mode mtu network_firewall_policy_enforcement_order
        enable_ula_internal_ipv6 internal_ipv6_range`,
      rules: { name: notDefault },
      isPublic: isDefault,
    },
    subnetwork: {
      plain: `ip_cidr_range secondary_ip_range.range_name secondary_ip_range.ip_cidr_range private_ip_google_access
        private_ipv6_google_access purpose role stack_type ipv6_access_type log_config.aggregation_interval
        log_config.flow_sampling log_config.metadata log_config.metadata_fields log_config.filter_expr`,
      rules: { name: notDefault, network: naming(networkAt, 'touch') },
      isPublic: isDefault,
      partOf: ({ fields }) => [{ kind: NETWORK, id: String(fields.network) }],
    },
    firewall: {
      plain: `direction priority allow.protocol allow.ports deny.protocol deny.ports source_ranges source_tags
        source_service_accounts destination_ranges target_tags target_service_accounts disabled log_config.metadata`,
      rules: { network: guarded },
    },
    address: {
      plain: 'address_type network_tier purpose prefix_length ip_version ipv6_endpoint_type',
      rules: {
        subnetwork,
        network: naming(networkAt, 'touch'),
        // A public one that is named is some machine's at present, and would become the token's.
        address: (reach, it) => (it.block.address_type === 'INTERNAL' || !it.isNew ? undefined : listed(reach, it)),
      },
    },
    storage_bucket: {
      plain: `location storage_class force_destroy uniform_bucket_level_access public_access_prevention
        default_event_based_hold versioning.enabled website.main_page_suffix website.not_found_page
        logging.log_object_prefix soft_delete_policy.retention_duration_seconds cors.origin cors.method
        cors.response_header cors.max_age_seconds lifecycle_rule.action.type lifecycle_rule.action.storage_class
        ${`age created_before with_state num_newer_versions days_since_noncurrent_time days_since_custom_time
          noncurrent_time_before custom_time_before matches_storage_class matches_prefix matches_suffix`.replace(
          /\S+/g,
          'lifecycle_rule.condition.$&',
        )}`,
      rules: { 'logging.log_bucket': bucket, 'encryption.default_kms_key_name': listed },
    },
    storage_bucket_acl: {
      plain: 'predefined_acl role_entity default_acl',
      rules: { bucket },
      partOf: ({ fields }) => ofBucket(fields),
    },
    storage_object_acl: {
      plain: 'object predefined_acl role_entity',
      rules: { bucket },
      partOf: ({ fields }) => ofBucket(fields),
    },
    cluster: {
      closed: "its nodes act as the project's default service account, and its workloads as the project's",
      plain: `location resource_labels deletion_protection enable_autopilot initial_node_count node_config.machine_type
        node_config.disk_size_gb node_config.disk_type node_config.image_type node_config.oauth_scopes
        node_config.labels node_config.metadata node_config.tags node_config.spot node_config.preemptible
        node_locations min_master_version
        release_channel.channel ip_allocation_policy.cluster_secondary_range_name
        ip_allocation_policy.services_secondary_range_name ip_allocation_policy.cluster_ipv4_cidr_block
        ip_allocation_policy.services_ipv4_cidr_block workload_identity_config.workload_pool`,
      rules: { network, subnetwork, 'node_config.service_account': listed },
    },
  },
};
