import { Refusal } from '../../core/http.ts';
import { ADMIN_PROJECT, LAB_PROJECT } from '../keystone/state.ts';
import { zonedTime } from '../timing.ts';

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

export interface NeutronState {
  networks: Map<string, Network>;
  subnets: Map<string, Subnet>;
  ports: Map<string, Port>;
  securityGroups: Map<string, SecurityGroup>;
  rules: Map<string, Standard>;
  routers: Map<string, Router>;
  floatingIps: Map<string, FloatingIp>;
  forwardings: Map<string, Standard>;
  rbacPolicies: Map<string, Standard>;
  bgpvpns: Map<string, Standard>;
  associations: Record<'network' | 'router' | 'port', Map<string, Standard>>;
  /** `SUBNET_ID/ADDRESS` for each address in use. */
  allocated: Set<string>;
  /** By the singular name, such as `port`. Absent or -1 is no limit. */
  quota: Record<string, number>;
  /** Whether its `dns_domain` setting is the default, which makes it ignore the DNS names of ports. */
  hasDefaultDomain?: boolean;
  /** Whether it has an external DNS service. Without one it drops the DNS names of floating IPs. */
  hasDnsService?: boolean;
}

export function neutronFault(status: number, type: string, message: string): Refusal {
  return new Refusal(status, { NeutronError: { type, message, detail: '' } });
}

export function badInput(resource: string, reason: string): Refusal {
  return neutronFault(400, 'BadRequest', `Bad ${resource} request: ${reason}.`);
}

export function invalidInput(reason: string): Refusal {
  return neutronFault(400, 'InvalidInput', `Invalid input for operation: ${reason}.`);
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

export function newSubnet(
  base: Standard,
  networkId: string,
  cidr: string,
  gateway: string,
  start: string,
  end: string,
): Subnet {
  return Object.assign(base, {
    network_id: networkId,
    ip_version: cidr.includes(':') ? 6 : 4,
    subnetpool_id: null,
    enable_dhcp: true,
    ipv6_ra_mode: null,
    ipv6_address_mode: null,
    gateway_ip: gateway,
    cidr,
    allocation_pools: [{ start, end }],
    host_routes: [],
    dns_nameservers: [],
    service_types: [],
    dns_publish_fixed_ip: false,
  });
}

const seededId = (number: number): string => `4e700000-0000-4000-a000-00000000000${number}`;
const byId = <T extends Standard>(...items: T[]): Map<string, T> => new Map(items.map((item) => [item.id, item]));

export function seedNeutron(): NeutronState {
  const inner = newNetwork(standard(seededId(1), LAB_PROJECT, 0, 'private'));
  const outer = newNetwork(standard(seededId(2), ADMIN_PROJECT, 0, 'public'));
  const innerBase = standard(seededId(3), LAB_PROJECT, 0, 'private-subnet');
  const outerBase = standard(seededId(4), ADMIN_PROJECT, 0, 'public-subnet');
  const innerSubnet = newSubnet(innerBase, inner.id, '10.0.0.0/20', '10.0.0.1', '10.0.0.2', '10.0.15.254');
  const outerSubnet = newSubnet(outerBase, outer.id, '198.18.0.0/20', '198.18.0.1', '198.18.0.2', '198.18.15.254');
  inner.subnets.push(innerSubnet.id);
  Object.assign(outer, { subnets: [outerSubnet.id], 'router:external': true, mtu: 1500 });
  outerSubnet.enable_dhcp = false;
  const group = Object.assign(standard(seededId(5), LAB_PROJECT, 0, 'default'), {
    description: 'Default security group',
    stateful: true,
    shared: false,
  });
  return {
    networks: byId(inner, outer),
    subnets: byId(innerSubnet, outerSubnet),
    ports: new Map(),
    securityGroups: byId<SecurityGroup>(group),
    rules: new Map(),
    routers: new Map(),
    floatingIps: new Map(),
    forwardings: new Map(),
    rbacPolicies: new Map(),
    bgpvpns: new Map(),
    associations: { network: new Map(), router: new Map(), port: new Map() },
    allocated: new Set(),
    quota: { port: 4000 },
  };
}
