import * as z from 'zod';
import { validate } from '../errors.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { fixedIpSchema, formatAddress, inCidr, parseAddress } from './addresses.ts';
import { dissociate } from './bgpvpns.ts';
import { type Collection, type Fields, getItem } from './collection.ts';
import { badRequest, invalidInput, neutronFault, notAuthorized, portInUse } from './errors.ts';
import { dropForwardingsPast, letGoOfPort } from './floating-ips.ts';
import { networks } from './networks.ts';
import { checkPolicy } from './qos.ts';
import { securityGroups } from './security-groups.ts';
import type { FixedIp, Network, Port, SecurityGroup, Subnet } from './state.ts';
import { checkNotTrunked, trunkDetails } from './trunks.ts';

const updateSchema = z.object({
  fixed_ips: z.array(fixedIpSchema).optional(),
  security_groups: z.array(z.string()).optional(),
  allowed_address_pairs: z
    .array(z.strictObject({ ip_address: z.string(), mac_address: z.string().optional() }))
    .optional(),
  extra_dhcp_opts: z
    .array(
      z.strictObject({ opt_name: z.string(), opt_value: z.string().nullable(), ip_version: z.number().default(4) }),
    )
    .optional(),
});
const createSchema = updateSchema.extend({ network_id: z.string() });

type Wish = z.infer<typeof fixedIpSchema>;

const keyOf = (ip: FixedIp): string => `${ip.subnet_id}/${ip.ip_address}`;

export function findGroup({ cloud, projectId }: Context, nameOrId: string): SecurityGroup | undefined {
  const own = [...cloud.neutron.securityGroups.values()].filter((group) => group.project_id === projectId);
  return own.find(({ id, name }) => id === nameOrId || name === nameOrId);
}

/** Like Neutron, it does not hand addresses out in order. */
function freeAddress({ world }: OpenStack, subnet: Subnet, taken: (ip: FixedIp) => boolean): FixedIp | undefined {
  for (const pool of subnet.allocation_pools) {
    const first = parseAddress(pool.start) ?? 0n;
    const size = (parseAddress(pool.end) ?? -1n) - first + 1n;
    const offset = BigInt(Math.floor(world.random() * 1024));
    for (let step = 0n; step < size; step++) {
      const ip = { subnet_id: subnet.id, ip_address: formatAddress(first + ((offset + step) % size), subnet.cidr) };
      if (!taken(ip)) return ip;
    }
  }
  return undefined;
}

/** Swaps the addresses `held` for those wished for, and changes nothing if a wish cannot be met. */
function allocate(cloud: OpenStack, network: Network, wishes: Wish[], held: FixedIp[]): FixedIp[] {
  const { allocated, subnets } = cloud.neutron;
  const chosen: FixedIp[] = [];
  const among = (ips: FixedIp[], ip: FixedIp): boolean => ips.some((other) => keyOf(other) === keyOf(ip));
  const taken = (ip: FixedIp): boolean => among(chosen, ip) || (allocated.has(keyOf(ip)) && !among(held, ip));
  const namedFirst = wishes.toSorted((a, b) => +!a.ip_address - +!b.ip_address);
  for (const { subnet_id: subnetId, ip_address: address } of namedFirst) {
    if (!subnetId && !address) throw invalidInput('IP allocation requires subnet_id or ip_address');
    const subnet = network.subnets
      .map((id) => subnets.get(id))
      .find((each) => each && (!subnetId || each.id === subnetId) && (!address || inCidr(address, each.cidr)));
    if (!subnet && !address) throw neutronFault(404, 'SubnetNotFound', `Subnet ${subnetId} could not be found.`);
    if (!subnet) {
      const message = `IP address ${address} is not a valid IP for any of the subnets on the specified network.`;
      throw neutronFault(400, 'InvalidIpForNetwork', message);
    }
    const ip = address ? { subnet_id: subnet.id, ip_address: address } : freeAddress(cloud, subnet, taken);
    if (!ip)
      throw neutronFault(409, 'IpAddressGenerationFailure', `No more IP addresses available on network ${network.id}.`);
    if (taken(ip))
      throw neutronFault(
        409,
        'IpAddressAlreadyAllocated',
        `IP address ${address} already allocated in subnet ${subnet.id}`,
      );
    chosen.push(ip);
  }
  for (const ip of held) allocated.delete(keyOf(ip));
  for (const ip of chosen) allocated.add(keyOf(ip));
  return chosen.sort((a, b) => (a.ip_address < b.ip_address ? -1 : 1));
}

export function setAddresses(context: Context, port: Port, wishes: Wish[]): void {
  port.fixed_ips = allocate(context.cloud, getItem(context, networks, port.network_id), wishes, port.fixed_ips);
}

function checkGroups(context: Context, ids: string[]): string[] {
  return ids.map((id) => getItem(context, securityGroups, id).id);
}

const UNBOUND: Fields = { 'binding:host_id': '', 'binding:profile': {} };
const BINDING_OF_ADMINS = Object.keys(UNBOUND);

function checkBinding({ token }: Context, fields: Fields): void {
  if (!token.user.admin && BINDING_OF_ADMINS.some((key) => key in fields)) throw notAuthorized();
}

function checkVnicType(port: Port, wanted: unknown): void {
  const isBound = port.device_owner.startsWith('compute:') && port.status === 'ACTIVE';
  if (isBound && wanted !== undefined && wanted !== port['binding:vnic_type']) throw portInUse(port);
}

/** Options are merged, and a null value removes one. */
function setExtras(
  port: Port,
  { allowed_address_pairs: pairs, extra_dhcp_opts: options }: z.infer<typeof updateSchema>,
): void {
  if (pairs) port.allowed_address_pairs = pairs.map((pair) => ({ mac_address: port.mac_address, ...pair }));
  const all = [...(port.extra_dhcp_opts as NonNullable<typeof options>), ...(options ?? [])];
  const merged = new Map(all.map((option) => [`${option.opt_name} ${option.ip_version}`, option]));
  port.extra_dhcp_opts = [...merged.values()].filter(({ opt_value }) => opt_value !== null);
}

export const isInterface = ({ device_owner }: Port): boolean => device_owner === 'network:router_interface';

export const ports: Collection<Port> = {
  singular: 'port',
  title: 'Port',
  items: (cloud) => cloud.neutron.ports,
  plain: [
    'admin_state_up',
    'mac_address',
    'device_id',
    'device_owner',
    'binding:vnic_type',
    'binding:host_id',
    'binding:profile',
    'port_security_enabled',
    'qos_policy_id',
    'dns_name',
  ],
  // Neutron takes `tags` in a port's create, and does not store them.
  special: ['network_id', 'fixed_ips', 'security_groups', 'tags', 'extra_dhcp_opts', 'allowed_address_pairs'],
  fixed: ['network_id'],
  create(context, base, fields) {
    checkBinding(context, fields);
    checkPolicy(context, fields);
    const order = validate(fields, createSchema, badRequest);
    const network = getItem(context, networks, order.network_id);
    const secured = fields.port_security_enabled ?? network.port_security_enabled;
    const fallback = secured ? findGroup(context, 'default') : undefined;
    const groups = checkGroups(context, order.security_groups ?? (fallback ? [fallback.id] : []));
    const isTaken = (port: Port): boolean => port.network_id === network.id && port.mac_address === fields.mac_address;
    if (fields.mac_address && [...context.cloud.neutron.ports.values()].some(isTaken)) {
      const reason = `The mac address ${fields.mac_address} is in use.`;
      throw neutronFault(409, 'MacAddressInUse', `Unable to complete operation for network ${network.id}. ${reason}`);
    }
    const wishes = order.fixed_ips ?? network.subnets.slice(0, 1).map((id) => ({ subnet_id: id }));
    return {
      ...base,
      network_id: network.id,
      mac_address: `fa:16:3e${context.cloud.world.hex(6).replace(/../g, ':$&')}`,
      admin_state_up: true,
      status: 'DOWN',
      device_id: '',
      device_owner: '',
      fixed_ips: allocate(context.cloud, network, wishes, []),
      allowed_address_pairs: [],
      extra_dhcp_opts: [],
      security_groups: groups,
      'binding:vnic_type': 'normal',
      port_security_enabled: secured,
      qos_policy_id: null,
      qos_network_policy_id: null,
      dns_name: '',
      dns_domain: '',
    };
  },
  afterCreate: (_, port, fields) => setExtras(port, validate(fields, updateSchema, badRequest)),
  view({ cloud, token }, port) {
    const [dns_name, domain] = cloud.neutron.hasDefaultDomain ? ['', 'openstacklocal.'] : [port.dns_name, 'lab.test.'];
    const dns_assignment = port.fixed_ips.map(({ ip_address }) => {
      const hostname = dns_name || `host-${ip_address.replace(/[.:]/g, '-')}`;
      return { ip_address, hostname, fqdn: `${hostname}.${domain}` };
    });
    const binding = BINDING_OF_ADMINS.map((key) => [key, token.user.admin ? (port[key] ?? UNBOUND[key]) : undefined]);
    return { ...port, ...Object.fromEntries(binding), ...trunkDetails(cloud, port), dns_name, dns_assignment };
  },
  update(context, port, fields) {
    checkBinding(context, fields);
    checkPolicy(context, fields);
    const order = validate(fields, updateSchema, badRequest);
    checkVnicType(port, fields['binding:vnic_type']);
    const groups = checkGroups(context, order.security_groups ?? port.security_groups);
    if (groups.length > 0 && (fields.port_security_enabled ?? port.port_security_enabled) === false) {
      const message =
        'Port has security group associated. Cannot disable port security or IP address until security group is removed.';
      throw neutronFault(409, 'PortSecurityPortHasSecurityGroup', message);
    }
    if (order.fixed_ips) {
      setAddresses(context, port, order.fixed_ips);
      dropForwardingsPast(context.cloud, port);
    }
    port.security_groups = groups;
    setExtras(port, order);
  },
  guardDelete(port, cloud) {
    const { id, device_owner } = port;
    checkNotTrunked(cloud, port);
    if (!/^network:(router_|floatingip)/.test(device_owner)) return;
    const message = `Port ${id} cannot be deleted directly via the port API: has device owner ${device_owner}.`;
    throw neutronFault(409, 'ServicePortInUse', message);
  },
  release(cloud, port) {
    for (const ip of port.fixed_ips) cloud.neutron.allocated.delete(keyOf(ip));
    letGoOfPort(cloud, port);
    dissociate(cloud, 'port', port.id);
  },
};
