import { badRequest } from './errors.ts';

const STANDARD =
  'id tenant_id project_id description revision_number changed_since tags tags-any not-tags not-tags-any';

/** The attributes that neutron-lib marks `is_filter`. */
const FILTERS: Record<string, string> = {
  network: `${STANDARD} name admin_state_up status shared mtu router:external is_default vlan_transparent provider:network_type provider:physical_network provider:segmentation_id`,
  subnet: `${STANDARD} name ip_version network_id subnetpool_id cidr gateway_ip enable_dhcp ipv6_ra_mode ipv6_address_mode shared`,
  port: `${STANDARD} name network_id admin_state_up mac_address fixed_ips device_id device_owner status binding:host_id security_groups`,
  router: `${STANDARD} name admin_state_up`,
  floatingip: `${STANDARD} floating_ip_address floating_network_id router_id port_id fixed_ip_address status`,
  port_forwarding: 'id description external_port external_port_range protocol internal_port_id',
  security_group: `${STANDARD} name shared`,
  security_group_rule: `${STANDARD} security_group_id remote_group_id remote_address_group_id direction protocol port_range_min port_range_max ethertype remote_ip_prefix`,
  rbac_policy: 'id tenant_id project_id object_type object_id target_tenant action',
  subnetpool: `${STANDARD} name ip_version shared is_default address_scope_id default_quota default_prefixlen min_prefixlen max_prefixlen`,
  address_scope: 'id tenant_id project_id name ip_version shared',
  trunk: `${STANDARD} name admin_state_up port_id`,
  policy: `${STANDARD} name shared is_default`,
  bandwidth_limit_rule: 'id max_kbps max_burst_kbps direction',
  dscp_marking_rule: 'id dscp_mark',
  minimum_bandwidth_rule: 'id min_kbps direction',
  bgpvpn: 'shared',
};

/** Before Neutron 29, loading the BGP VPN plugin turned this check off for every collection. */
export function checkFilters(singular: string, keys: string[]): void {
  const known = FILTERS[singular]?.split(' ') ?? [];
  const invalid = keys.filter((key) => !known.includes(key));
  if (invalid.length > 0) throw badRequest(400, `['${invalid.join("', '")}'] is invalid attribute for filtering`);
}
