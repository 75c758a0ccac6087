import * as z from 'zod';
import { validate } from '../errors.ts';
import type { OpenStack } from '../state.ts';
import { cidrRange, overlap } from './addresses.ts';
import { dissociate } from './bgpvpns.ts';
import { type Collection, deleteAll, type Fields, findItem, getItem } from './collection.ts';
import { badRequest, invalidInput, neutronFault } from './errors.ts';
import { floatingIps } from './floating-ips.ts';
import { checkPolicy, defaultPolicyOf } from './qos.ts';
import { dropPolicies, isSharedWith, rbacPolicies } from './rbac.ts';
import { type Network, newNetwork, newSubnet, type Port, type Subnet } from './state.ts';
import { rangeFor } from './subnet-pools.ts';

const subnetSchema = z.object({
  network_id: z.string(),
  cidr: z.string().optional(),
  subnetpool_id: z.string().nullish(),
  prefixlen: z.number().optional(),
  ip_version: z.number().optional(),
});

function checkMtu(network: string, mtu: unknown, cidr: string): void {
  const least = cidr.includes(':') ? 1280 : 68;
  if (Number(mtu) >= least) return;
  const message = `MTU of ${network} is not valid, subnet requires a minimum of ${least}`;
  throw neutronFault(409, 'NetworkMTUSubnetConflict', message);
}

function makeInternal(cloud: OpenStack, id: string): void {
  if ([...cloud.neutron.routers.values()].some(({ gateway }) => gateway?.network_id === id)) {
    const message = `External network ${id} cannot be updated to be made non-external, since it has existing gateway ports.`;
    throw neutronFault(409, 'ExternalNetworkInUse', message);
  }
  deleteAll(cloud, rbacPolicies, ({ object_id, action }) => object_id === id && action === 'access_as_external', id);
}

/** Of a segment, only a VLAN's id changes. */
function checkSegment({ neutron }: OpenStack, network: Network, fields: Fields): void {
  const [TYPE, PHYSICAL, ID] = ['provider:network_type', 'provider:physical_network', 'provider:segmentation_id'];
  if ([TYPE, PHYSICAL].some((key) => key in fields && fields[key] !== network[key]))
    throw invalidInput(
      `Plugin does not support updating the following provider network attributes: ${TYPE}, ${PHYSICAL}`,
    );
  if (!fields[ID]) return;
  if (network[TYPE] !== 'vlan') throw invalidInput('Only VLAN type networks can be updated.');
  if ([...neutron.networks.values()].some((it) => it[PHYSICAL] === network[PHYSICAL] && it[ID] === fields[ID])) {
    const message = `Unable to create the network. The VLAN ${fields[ID]} on physical network ${network[PHYSICAL]} is in use.`;
    throw neutronFault(409, 'VlanIdInUse', message);
  }
}

export const networks: Collection<Network> = {
  singular: 'network',
  title: 'Network',
  items: (cloud) => cloud.neutron.networks,
  shared: (network, context) =>
    network.shared === true || network['router:external'] === true || isSharedWith(context, network.id),
  fixed: ['availability_zone_hints'],
  plain: [
    'admin_state_up',
    'mtu',
    'shared',
    'port_security_enabled',
    'availability_zone_hints',
    'dns_domain',
    'qos_policy_id',
    'router:external',
    'provider:network_type',
    'provider:physical_network',
    'provider:segmentation_id',
  ],
  create(context, base, fields) {
    checkPolicy(context, fields);
    return Object.assign(newNetwork(base), { qos_policy_id: defaultPolicyOf(context.cloud, base.project_id) ?? null });
  },
  update(context, network, fields) {
    const { cloud } = context;
    const { mtu = network.mtu, 'router:external': external } = fields;
    checkPolicy(context, fields);
    checkSegment(cloud, network, fields);
    for (const id of network.subnets) checkMtu(network.id, mtu, cloud.neutron.subnets.get(id)?.cidr ?? '');
    if (external === false && network['router:external']) makeInternal(cloud, network.id);
  },
  checkDelete({ neutron }, { id }) {
    const isSpareAddress = ({ device_id }: Port): boolean => neutron.floatingIps.get(device_id)?.router_id === null;
    if ([...neutron.ports.values()].some((port) => port.network_id === id && !isSpareAddress(port))) {
      const reason = 'There are one or more ports still in use on the network.';
      throw neutronFault(409, 'NetworkInUse', `Unable to complete operation on network ${id}. ${reason}`);
    }
  },
  release(cloud, { id }) {
    deleteAll(cloud, floatingIps, ({ floating_network_id }) => floating_network_id === id, id);
    deleteAll(cloud, subnets, ({ network_id }) => network_id === id, id);
    dissociate(cloud, 'network', id);
    dropPolicies(cloud, id);
  },
};

export const subnets: Collection<Subnet> = {
  singular: 'subnet',
  title: 'Subnet',
  items: (cloud) => cloud.neutron.subnets,
  plain: [
    'enable_dhcp',
    'gateway_ip',
    'allocation_pools',
    'host_routes',
    'dns_nameservers',
    'dns_publish_fixed_ip',
    'service_types',
    'ipv6_ra_mode',
    'ipv6_address_mode',
    'subnetpool_id',
  ],
  fixed: ['network_id', 'cidr', 'subnetpool_id', 'prefixlen', 'ip_version', 'ipv6_ra_mode', 'ipv6_address_mode'],
  shared: ({ network_id }, context) => findItem(context, networks, network_id) !== undefined,
  special: ['network_id', 'cidr', 'prefixlen', 'ip_version'],
  create(context, base, fields) {
    const { network_id: networkId, ...order } = validate(fields, subnetSchema, badRequest);
    const network = getItem(context, networks, networkId);
    const cidr = rangeFor(context, network, order);
    if (!cidrRange(cidr)) throw badRequest(400, `Invalid input for cidr. Reason: '${cidr}' is not a valid IP subnet.`);
    if (network.subnets.some((id) => overlap(cidr, context.cloud.neutron.subnets.get(id)?.cidr ?? ''))) {
      throw invalidInput(`Requested subnet with cidr: ${cidr} for network: ${networkId} overlaps with another subnet`);
    }
    checkMtu(networkId, network.mtu, cidr);
    return newSubnet(base, network, cidr);
  },
  checkDelete({ neutron }, { id }) {
    if ([...neutron.ports.values()].some((port) => port.fixed_ips.some((ip) => ip.subnet_id === id))) {
      const reason = 'One or more ports have an IP allocation from this subnet.';
      throw neutronFault(409, 'SubnetInUse', `Unable to complete operation on subnet ${id}: ${reason}`);
    }
  },
  release({ neutron }, subnet) {
    const network = neutron.networks.get(subnet.network_id);
    if (network) network.subnets = network.subnets.filter((id) => id !== subnet.id);
  },
};
