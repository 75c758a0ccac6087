import { equal, type JsonObject, objectsIn } from '../../../../base/index.ts';
import type { Context, Holder, Observed, Sent } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { item, nullable, restKind } from '../rest/index.ts';
import { readServer } from '../support/nova.ts';
import { asList, filled, inPlace } from '../support/rules.ts';
import { stateOf, whyNot } from '../support/server-statuses.ts';
import { canonical, isAutomatic, overlap } from './addresses.ts';
import { floatingIpsHolding, goneWithPort } from './cascades.ts';
import { subnetsOf } from './fixed-ips.ts';
import { withoutGroupTags } from './group-tags.ts';
import * as common from './neutron.ts';
import * as fields from './port-fields.ts';
import { filterSchema, type Spec, schema } from './port-schema.ts';
import { preflightOf } from './preflight.ts';
import { interfaceAsHolder } from './router-interface.ts';
import { trunksHolding } from './trunk-ports.ts';
import { attachmentOf, inTheWay, isInterface, type Port, portAnswer, rivalPort } from './users.ts';

/** Whether the port has an address or the MAC address that the spec names. */
function isRival(port: Port, spec: Partial<Spec>): boolean {
  const named = (spec.fixed_ip ?? []).map(({ ip_address }) => canonical(ip_address));
  const shares =
    port.mac_address === spec.mac_address || port.fixed_ips.some((ip) => named.includes(canonical(ip.ip_address)));
  return port.network_id === spec.network_id && shares;
}

async function pluggedInto(context: Context, raw: Port): Promise<Holder[]> {
  const { id, device_id, device_owner } = raw;
  if (isInterface(raw)) {
    // A detach must not delete, and Neutron cannot take a port off a router without doing so.
    const fixed = 'Neutron deletes the port with its interface. Delete the router_interface instead';
    return [{ ...interfaceAsHolder(raw), name: `router ${device_id}`, fixed }];
  }
  if (!device_id || !device_owner.startsWith('compute:')) return [];
  // A spec may name a device that Nova knows nothing of.
  const url = path`/servers/${device_id}/os-interface/${id}`;
  if (!(await service(context, 'compute').getOrMissing(url, item.partial()))) return [];
  const release = (now: Context): Promise<Sent> => service(now, 'compute').remove(url);
  const server = await readServer(context, device_id);
  // A task ends by itself, and so does a soft delete. The engine waits for a server that a stack is deleting.
  const fixed = server && ['ready', 'failed'].includes(stateOf(server)) ? whyNot(server, 'ports') : undefined;
  const link = { kind: 'openstack.server', id: device_id };
  return [{ name: `server ${device_id}`, link, through: attachmentOf(device_id, id), fixed, release }];
}

/** What a server or a router wrote on the port is theirs, and stays out of an imported spec. */
function specOf({ fields: all, raw }: Observed<Port>): JsonObject {
  const { vnic_type, profile } = objectsIn(all.binding)[0] ?? {};
  const binding = filled({ vnic_type: vnic_type === 'normal' ? '' : vnic_type, profile: raw.device_id ? '' : profile });
  return filled({
    ...all,
    ...(raw.device_id && { device_id: '', device_owner: '', dns_name: '' }),
    fixed_ip: raw.fixed_ips.filter(({ ip_address }) => !isAutomatic(ip_address, raw.mac_address)),
    no_fixed_ip: all.no_fixed_ip || undefined,
    no_security_groups: all.no_security_groups || undefined,
    binding: equal(binding, {}) ? [] : [binding],
  });
}

const NO_SUBNET =
  'Its network had no subnet when it was made. An apply gives it an address once there is one. If it needs none, say "no_fixed_ip: true"';

/** The subnet may come from elsewhere, or name the network in another way than the port does. */
const SUBNET_WAIT_MS = 10_000;

/** An entry with only an address does not refer to its subnet, which may still have been on its way. */
async function wasTooEarly(context: Context, { network_id = '', fixed_ip = [] }: Partial<Spec>): Promise<boolean> {
  const subnets = await subnetsOf(context, network_id);
  const hasSubnet = (address: string): boolean => subnets.some(({ cidr }) => overlap(address, String(cidr)));
  return subnets.length === 0 || fixed_ip.every(({ ip_address }) => !ip_address || hasSubnet(ip_address));
}

const preflightIds = preflightOf('port', {
  network_id: 'network',
  security_group_ids: 'security group',
  qos_policy_id: 'QoS policy',
});

export const port = restKind<Spec, Port>({
  name: 'openstack.port',
  role: 'part',
  description: 'A port on a network, with its addresses and security groups. Deleting it unplugs it from its server.',
  ...common.described,
  path: '/ports',
  one: 'port',
  answer: portAnswer,
  schema,
  // `BUILD` is the binding's progress, which is the business of whatever is plugged in.
  status: common.statusWith({ BUILD: 'ready', 'N/A': 'ready' }),
  within: ['network_id'],
  createFirst: true,
  linkedOutputs: ['all_security_group_ids', 'device_id', 'device_owner'],
  conflicts: ({ raw }, spec) => isRival(raw, spec),
  follows: ({ fixed_ip, no_fixed_ip, network_id }) =>
    fixed_ip || no_fixed_ip ? undefined : { kind: 'openstack.subnet', field: 'network_id', values: [network_id] },
  async defaults(spec, context) {
    const takesAny = !spec.fixed_ip?.length && !spec.no_fixed_ip;
    if (takesAny && (await subnetsOf(context, spec.network_id)).length === 0) context.warn(NO_SUBNET);
    return common.extraFields(spec);
  },
  fields: {
    ...common.rules,
    tags: fields.tags,
    mac_address: {
      whyReplaced:
        'Neutron changes it only on a port that is not plugged in, and by default only for an administrator.',
    },
    device_owner: inPlace(),
    device_id: inPlace(),
    fixed_ip: fields.fixedIp,
    no_fixed_ip: fields.noFixedIp,
    security_group_ids: fields.securityGroups,
    no_security_groups: fields.noSecurityGroups,
    port_security_enabled: inPlace(),
    allowed_address_pairs: fields.addressPairs,
    extra_dhcp_option: fields.dhcpOptions,
    binding: fields.binding,
    dns_name: fields.dnsName,
    qos_policy_id: nullable,
  },
  outputs: {
    status: "Neutron's status. It is `DOWN` until something is plugged in.",
    all_fixed_ips: {
      meaning: "Its addresses, in the API's order.",
      read: (raw) => raw.fixed_ips.map(({ ip_address }) => ip_address),
    },
    all_security_group_ids: { meaning: 'The ids of its security groups.', read: (raw) => raw.security_groups ?? [] },
    dns_assignment: 'For each address: `ip_address`, `hostname` and `fqdn`.',
    all_tags: { ...common.allTags, read: (raw) => withoutGroupTags(raw.tags) },
  },
  // The ports of routers, DHCP, floating IPs and load balancers come and go with those.
  listed: ({ device_owner }) => !/^(network:|octavia)/i.test(device_owner),
  holders: async (context, { raw }) =>
    (
      await Promise.all([pluggedInto(context, raw), floatingIpsHolding(context, raw), trunksHolding(context, raw)])
    ).flat(),
  takesWith: (context, { raw }) => goneWithPort(context, raw),
  async settling({ host }, { raw, createdAt = 0 }, { no_fixed_ip }) {
    const isYoung = Math.abs(host.clock.now() - createdAt) < SUBNET_WAIT_MS;
    const lacksAddress = raw.fixed_ips.length === 0 && !no_fixed_ip && raw.ip_allocation !== 'deferred';
    return isYoung && lacksAddress ? 'waiting for its network to get a subnet' : undefined;
  },
  specOf,
  async preflight(context, planned) {
    const losses = planned.map(async ({ resource, spec, observed }) => {
      const problem = observed && (await fields.forwardingAtStake(context, observed.raw as Port, spec));
      return problem ? [{ ...problem, resource, field: 'fixed_ip' }] : [];
    });
    return (await Promise.all([preflightIds(context, planned), ...losses])).flat();
  },
  async refused(error, { context, spec, observed }) {
    if (error.type === 'InvalidIpForNetwork' && (await wasTooEarly(context, spec))) return error.as('busy', 'retry');
    if (error.type?.startsWith('PortInUseAs')) return error.as('in_use', 'retry');
    if (error.type === 'PortInUse') {
      const advice = 'Neutron changes no vnic_type while the port is bound. Take the port off its server first';
      return error.as('in_use', 'final', `${advice}. ${error.message}`);
    }
    const taken = ['IpAddressAlreadyAllocated', 'IpAddressInUse', 'MacAddressInUse'];
    const isOther = (port: Port): boolean => port.id !== observed?.id && isRival(port, spec);
    return inTheWay(error, taken, () => rivalPort(context, spec.network_id ?? '', isOther));
  },
  lookup: {
    schema: filterSchema,
    removed: common.removedFilters,
    filters: {
      port_id: 'id',
      project_id: 'tenant_id',
      fixed_ip: {
        query: (wanted) => ({ fixed_ips: `ip_address=${wanted}` }),
        keep: (found, wanted) =>
          found.filter(({ raw }) =>
            raw.fixed_ips.some(({ ip_address }) => canonical(ip_address) === canonical(wanted)),
          ),
      },
      security_group_ids: ({ raw }, wanted) => asList(wanted).some((group) => raw.security_groups?.includes(group)),
    },
  },
});
