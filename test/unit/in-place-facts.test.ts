import { expect, test } from 'vitest';
import { KINDS } from '../../shared/providers/kinds.ts';

// Which arguments can replace a resource, against the source of Terraform's providers for OpenStack and Google
// (`ForceNew`, and what an update sends), and of the services. Every argument that is not here changes in place.

/** Where a resource lives, and what only a create takes. */
const ALWAYS_FIXED = ['region', 'project', 'project_id', 'tenant_id', 'value_specs'];

/** A change, or for a block a change to some of it, replaces the resource in Terraform too, or has no call in the API. */
const FIXED = {
  'openstack.volume': 'availability_zone snapshot_id source_vol_id backup_id consistency_group_id',
  'openstack.volume_snapshot': 'volume_id',
  'openstack.volume_backup': 'volume_id snapshot_id incremental container availability_zone',
  'openstack.volume_attachment': 'instance_id volume_id tag',
  'openstack.server': `config_drive network_mode availability_zone availability_zone_hints
    hypervisor_hostname scheduler_hints`,
  'openstack.server_group': 'name policies rules',
  'openstack.interface_attachment': 'instance_id port_id network_id fixed_ip',
  'openstack.flavor': 'flavor_id name vcpus ram disk swap ephemeral rx_tx_factor is_public',
  'openstack.keypair': 'name public_key user_id',
  'openstack.image': 'image_source_url local_file_path image_source_checksum decompress image_id',
  'openstack.network': 'availability_zone_hints transparent_vlan',
  'openstack.subnet': `network_id cidr subnetpool_id prefix_length ip_version ipv6_address_mode
    ipv6_ra_mode`,
  'openstack.port': 'network_id',
  'openstack.router': 'availability_zone_hints flavor_id',
  'openstack.router_interface': 'router_id subnet_id port_id',
  'openstack.router_route': 'router_id destination_cidr next_hop',
  'openstack.router_routes': 'router_id',
  'openstack.subnet_route': 'subnet_id destination_cidr next_hop',
  'openstack.floating_ip': 'pool address dns_name dns_domain',
  'openstack.floating_ip_association': 'floating_ip instance_id fixed_ip',
  'openstack.port_forwarding': 'floatingip_id',
  'openstack.security_group': '',
  'openstack.security_group_rule': `description security_group_id direction ethertype protocol port_range_min
    port_range_max remote_ip_prefix remote_group_id remote_address_group_id`,
  'openstack.port_security_group_association': 'port_id',
  'openstack.rbac_policy': 'object_type object_id action',
  'openstack.subnet_pool': 'ip_version shared',
  'openstack.address_scope': 'ip_version',
  'openstack.trunk': 'port_id',
  'openstack.qos_policy': '',
  'openstack.qos_bandwidth_limit_rule': 'qos_policy_id',
  'openstack.qos_dscp_marking_rule': 'qos_policy_id',
  'openstack.qos_minimum_bandwidth_rule': 'qos_policy_id',
  'openstack.dns_zone': 'name type attributes',
  'openstack.dns_recordset': 'zone_id name type',
  'openstack.object_container': 'name storage_policy storage_class',
  'openstack.object': 'container_name name',
  'openstack.bgpvpn': 'type vni',
  'openstack.bgpvpn_network_association': 'bgpvpn_id network_id',
  'openstack.bgpvpn_router_association': 'bgpvpn_id router_id',
  'openstack.bgpvpn_port_association': 'bgpvpn_id port_id',
  'openstack.loadbalancer': `vip_subnet_id vip_network_id vip_port_id vip_address flavor_id
    loadbalancer_provider availability_zone`,
  'openstack.lb_listener': 'loadbalancer_id protocol protocol_port',
  'openstack.lb_pool': 'loadbalancer_id listener_id protocol',
  'openstack.lb_member': 'pool_id address protocol_port subnet_id',
  'openstack.lb_members': 'pool_id',
  'openstack.lb_monitor': 'pool_id type',
  'openstack.lb_l7_policy': 'listener_id',
  'openstack.lb_l7_rule': 'l7policy_id',
  'openstack.lb_quota': '',
  'openstack.identity_endpoint': '',
  'openstack.application_credential': 'name description secret roles access_rules unrestricted expires_at',
  'openstack.ec2_credential': 'user_id',
  'openstack.project': 'domain_id parent_id',
  'openstack.user': '',
  'openstack.role': '',
  'openstack.role_assignment': 'role_id user_id group_id domain_id',
  'openstack.flavor_access': 'flavor_id',
  'openstack.compute_quota': '',
  'openstack.network_quota': '',
  'openstack.volume_quota': '',
  'openstack.cluster_template': '',
  'openstack.cluster': `name master_count flavor master_flavor keypair labels merge_labels
    docker_volume_size fixed_network fixed_subnet floating_ip_enabled
    master_lb_enabled discovery_url`,
  'google.network': 'name description auto_create_subnetworks internal_ipv6_range',
  'google.subnetwork': 'name description network ip_cidr_range',
  'google.firewall': 'name network direction',
  'google.address': `name description address address_type network_tier subnetwork purpose network
    prefix_length ip_version ipv6_endpoint_type`,
  'google.disk': `name description type image snapshot source_disk physical_block_size_bytes
    licenses guest_os_features zone`,
  'google.region_disk': `name description type image snapshot source_disk physical_block_size_bytes
    licenses guest_os_features replica_zones`,
  'google.attached_disk': 'zone instance disk device_name mode interface',
  'google.snapshot': 'zone name description source_disk storage_locations snapshot_type chain_name',
  'google.image': `name source_disk source_image source_snapshot raw_disk disk_size_gb
    storage_locations licenses guest_os_features`,
  'google.instance': 'name guest_accelerator zone boot_disk scratch_disk hostname',
  'google.instance_template': `name description machine_type network_interface labels tags metadata
    metadata_startup_script can_ip_forward min_cpu_platform scheduling
    service_account shielded_instance_config guest_accelerator name_prefix
    instance_description disk`,
  'google.instance_from_template': `name guest_accelerator zone boot_disk scratch_disk hostname
    source_instance_template`,
  'google.region_instance_group_manager': 'name distribution_policy_zones',
  'google.storage_bucket': 'name location',
  'google.storage_bucket_acl': 'bucket',
  'google.storage_object_acl': 'bucket object',
  'google.cluster': `location name description enable_autopilot initial_node_count network subnetwork
    ip_allocation_policy`,
};

/** The API has an update for it, or the provider plans one. Where Pawl makes none, the kind must say why. */
const OFFERED = {
  'openstack.volume': 'image_id scheduler_hints',
  'openstack.volume_attachment': 'device',
  'openstack.server': 'key_pair user_data network block_device personality',
  'openstack.image': 'container_format disk_format',
  'openstack.network': 'segments',
  'openstack.port': 'mac_address',
  'openstack.router': 'distributed',
  'openstack.floating_ip': 'subnet_id',
  'openstack.floating_ip_association': 'port_id',
  'openstack.subnet_pool': 'prefixes',
  'openstack.address_scope': 'shared',
  'openstack.qos_bandwidth_limit_rule': 'direction',
  'openstack.qos_minimum_bandwidth_rule': 'direction',
  'openstack.lb_l7_rule': 'type',
  'openstack.user': 'domain_id',
  'openstack.role': 'domain_id',
  'openstack.cluster_template': `coe image flavor master_flavor keypair_id labels external_network_id
    fixed_network fixed_subnet network_driver dns_nameserver floating_ip_enabled
    master_lb_enabled apiserver_port tls_disabled volume_driver
    docker_storage_driver docker_volume_size registry_enabled insecure_registry
    http_proxy https_proxy no_proxy server_type cluster_distro`,
  'google.instance': 'network_interface metadata_startup_script scheduling',
  'google.instance_from_template': 'network_interface metadata_startup_script scheduling',
  'google.cluster': 'node_config',
  'google.subnetwork': 'ipv6_access_type',
  'google.firewall': 'allow deny',
};

const words = (text = '') => text.split(/\s+/).filter(Boolean);

const IN_A_CLOUD = [...KINDS.values()].filter((kind) => kind.schema && !kind.builtin).map(({ name }) => name);

test.each(IN_A_CLOUD)('%s is replaced for no other argument than these', (name) => {
  const { schema, fields } = KINDS.get(name);
  const replacing = Object.keys(schema.shape).filter((it) => !fields[it]?.inPlace && !ALWAYS_FIXED.includes(it));
  expect(replacing.sort()).toEqual([...words(FIXED[name]), ...words(OFFERED[name])].sort());
  expect(words(OFFERED[name]).filter((it) => !fields[it]?.whyReplaced)).toEqual([]);
});
