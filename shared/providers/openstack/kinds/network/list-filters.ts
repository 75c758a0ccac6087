import type { Query } from '../../client.ts';

const PAGING = ['fields', 'limit'];
const USUAL = ['id', 'tenant_id'];

/**
 * Neutron answers 400 to a filter that neutron-lib does not mark `is_filter`, or whose extension is not loaded. BGP VPNs
 * and their associations have none. A floating IP's forwardings are too few to need one.
 */
const FILTERS: Record<string, string[]> = {
  networks: [...USUAL, 'name', 'shared', 'mtu', 'router:external'],
  subnets: [
    ...USUAL,
    'name',
    'network_id',
    'ip_version',
    'subnetpool_id',
    'gateway_ip',
    'enable_dhcp',
    'ipv6_ra_mode',
    'ipv6_address_mode',
  ],
  ports: [
    ...USUAL,
    'name',
    'network_id',
    'admin_state_up',
    'mac_address',
    'fixed_ips',
    'device_id',
    'device_owner',
    'security_groups',
  ],
  routers: [...USUAL, 'name', 'admin_state_up'],
  floatingips: [...USUAL, 'floating_ip_address', 'floating_network_id', 'router_id', 'port_id', 'fixed_ip_address'],
  security_groups: [...USUAL, 'name'],
  security_group_rules: [
    ...USUAL,
    'security_group_id',
    'remote_group_id',
    'direction',
    'ethertype',
    'protocol',
    'port_range_min',
    'port_range_max',
  ],
  subnetpools: [...USUAL, 'name', 'address_scope_id'],
  address_scopes: [...USUAL, 'name'],
  trunks: [...USUAL, 'name', 'port_id'],
  policies: [...USUAL, 'name'],
  rbac_policies: [...USUAL, 'object_type', 'object_id', 'action', 'target_tenant'],
};

export function accepted(key: string, query: Query): Query {
  const known = [...PAGING, ...(FILTERS[key] ?? [])];
  return Object.fromEntries(Object.entries(query).filter(([name]) => known.includes(name)));
}
