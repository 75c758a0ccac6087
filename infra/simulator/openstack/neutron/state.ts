import { ADMIN_PROJECT, LAB_PROJECT } from '../keystone/state.ts';
import { zonedTime } from '../timing.ts';
import { cidrRange, formatAddress } from './addresses.ts';

/** Neutron's resources are kept as the API shows them. */
export interface Standard {
  id: string;
  name: string;
  description: string;
  tenant_id: string;
  project_id: string;
  tags: string[];
  created_at: string;
  updated_at: string;
  revision_number: number;
  [field: string]: unknown;
}

export interface Network extends Standard {
  subnets: string[];
}

export interface Subnet extends Standard {
  network_id: string;
  cidr: string;
  allocation_pools: { start: string; end: string }[];
}

export interface SubnetPool extends Standard {
  prefixes: string[];
  ip_version: number;
  min_prefixlen: number;
  default_prefixlen: number;
  max_prefixlen: number;
}

export interface SubPort {
  port_id: string;
  segmentation_type: string;
  segmentation_id: number;
}

export interface Trunk extends Standard {
  port_id: string;
  sub_ports: SubPort[];
}

export interface FixedIp {
  subnet_id: string;
  ip_address: string;
}

export interface Port extends Standard {
  network_id: string;
  mac_address: string;
  status: string;
  device_id: string;
  device_owner: string;
  fixed_ips: FixedIp[];
  security_groups: string[];
}

export type SecurityGroup = Standard;

export interface Router extends Standard {
  routes: { destination: string; nexthop: string }[];
  /** Its addresses are those of the gateway's port. */
  gateway: { network_id: string; enable_snat: boolean; qos_policy_id?: unknown; port: string } | null;
}

export interface FloatingIp extends Standard {
  floating_network_id: string;
  floating_ip_address: string;
  port_id: string | null;
  fixed_ip_address: string | null;
  router_id: string | null;
}

/** An item without the attributes that only some of Neutron's resources have. */
export function bare(item: Standard, ...more: string[]): Record<string, unknown> {
  const hidden = ['tags', 'created_at', 'updated_at', 'revision_number', ...more];
  return Object.fromEntries(Object.entries(item).filter(([key]) => !hidden.includes(key)));
}

export function standard(id: string, projectId: string, time: number, name = ''): Standard {
  const stamp = zonedTime(time);
  return {
    id,
    name,
    description: '',
    tenant_id: projectId,
    project_id: projectId,
    tags: [],
    created_at: stamp,
    updated_at: stamp,
    revision_number: 1,
  };
}

export function newNetwork(base: Standard): Network {
  return Object.assign(base, {
    admin_state_up: true,
    mtu: 1450,
    status: 'ACTIVE',
    subnets: [],
    shared: false,
    availability_zone_hints: [],
    availability_zones: [],
    ipv4_address_scope: null,
    ipv6_address_scope: null,
    'router:external': false,
    port_security_enabled: true,
    qos_policy_id: null,
    dns_domain: '',
  });
}

/** Makes a subnet of `network`. Its gateway is the first address, and the others are its pool. */
export function newSubnet(base: Standard, network: Network, cidr: string): Subnet {
  const { first = 0n, last = 0n } = cidrRange(cidr) ?? {};
  const at = (address: bigint): string => formatAddress(address, cidr);
  const isV6 = cidr.includes(':');
  network.subnets.push(base.id);
  return Object.assign(base, {
    network_id: network.id,
    ip_version: isV6 ? 6 : 4,
    subnetpool_id: null,
    enable_dhcp: true,
    ipv6_ra_mode: null,
    ipv6_address_mode: null,
    gateway_ip: at(first + 1n),
    cidr: `${at(first)}/${cidr.split('/')[1]}`,
    allocation_pools: [{ start: at(first + 2n), end: at(isV6 ? last : last - 1n) }],
    host_routes: [],
    dns_nameservers: [],
    service_types: [],
    dns_publish_fixed_ip: false,
  });
}

export function newSecurityGroup(base: Standard): SecurityGroup {
  return { ...base, stateful: true, shared: false };
}

export class NeutronState {
  networks = new Map<string, Network>();
  subnets = new Map<string, Subnet>();
  subnetPools = new Map<string, SubnetPool>();
  addressScopes = new Map<string, Standard>();
  ports = new Map<string, Port>();
  trunks = new Map<string, Trunk>();
  qosPolicies = new Map<string, Standard>();
  qosRules: Record<'bandwidth_limit' | 'dscp_marking' | 'minimum_bandwidth', Map<string, Standard>> = {
    bandwidth_limit: new Map(),
    dscp_marking: new Map(),
    minimum_bandwidth: new Map(),
  };
  securityGroups = new Map<string, SecurityGroup>();
  rules = new Map<string, Standard>();
  routers = new Map<string, Router>();
  floatingIps = new Map<string, FloatingIp>();
  forwardings = new Map<string, Standard>();
  rbacPolicies = new Map<string, Standard>();
  bgpvpns = new Map<string, Standard>();
  associations: Record<'network' | 'router' | 'port', Map<string, Standard>> = {
    network: new Map(),
    router: new Map(),
    port: new Map(),
  };
  /** `SUBNET_ID/ADDRESS` for each address in use. */
  allocated = new Set<string>();
  /** By the singular name, such as `port`. Absent or -1 is no limit. */
  quota: Record<string, number> = { port: 4000 };
  /** Whether its `dns_domain` setting is the default, which makes it ignore the DNS names of ports. */
  hasDefaultDomain = false;
  /** Whether it has an external DNS service. Without one it drops the DNS names of floating IPs. */
  hasDnsService = false;
  /** Whether a trunk can be made and deleted while a server has its parent port, as with OVN and not Open vSwitch. */
  trunksBoundPorts = true;

  constructor() {
    const seed = (number: number, projectId: string, name: string): Standard =>
      standard(`4e700000-0000-4000-a000-00000000000${number}`, projectId, 0, name);
    const inner = newNetwork(seed(1, LAB_PROJECT, 'private'));
    const outer = { ...newNetwork(seed(2, ADMIN_PROJECT, 'public')), 'router:external': true, mtu: 1500 };
    const innerSubnet = newSubnet(seed(3, LAB_PROJECT, 'private-subnet'), inner, '10.0.0.0/20');
    const outerSubnet = newSubnet(seed(4, ADMIN_PROJECT, 'public-subnet'), outer, '198.18.0.0/20');
    outerSubnet.enable_dhcp = false;
    const group = newSecurityGroup({ ...seed(5, LAB_PROJECT, 'default'), description: 'Default security group' });
    this.networks.set(inner.id, inner).set(outer.id, outer);
    this.subnets.set(innerSubnet.id, innerSubnet).set(outerSubnet.id, outerSubnet);
    this.securityGroups.set(group.id, group);
  }
}
