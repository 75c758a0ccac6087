import * as z from 'zod';
import { objectsIn } from '../../../../base/index.ts';
import type { Blocker, Context, Reference } from '../../../../sdk/index.ts';
import { path, type Query, service } from '../../client.ts';
import { type Item, inDescription, item } from '../rest/index.ts';
import { unlessFailed } from '../support/optional.ts';
import { together } from '../support/sharing.ts';
import { overlap } from './addresses.ts';
import { disassociate, forwardingsOf } from './cascades.ts';
import { groupAssociationsOn } from './group-tags.ts';
import { having } from './neutron.ts';
import { associationOf, attachmentOf, isInterface, type Port, portsWith } from './users.ts';

// What Neutron refuses a delete for. A plan names these, and so does the refusal.

const os = (kind: string, id: unknown): Reference => ({ kind: `openstack.${kind}`, id: String(id) });

const SERVICE_OWNERS = [
  'network:dhcp',
  'network:distributed',
  'network:floatingip_agent_gateway',
  'network:router_centralized_snat',
  'ovn-lb-hm:distributed',
];

/** These go with their subnet, or with a router's or a load balancer's own port, which is named in their place. */
const isServicePort = ({ device_owner, name }: Port): boolean =>
  SERVICE_OWNERS.includes(device_owner) || /^octavia-lb-(vrrp|member)-/.test(name);

/** What the port belongs to, in words and as resources. */
function deviceOf(port: Port): [string, Reference[]] {
  const { id, device_owner: owner, device_id: device, fixed_ips } = port;
  if (isInterface(port)) {
    const ids = [id, ...fixed_ips.map(({ subnet_id }) => `${id}/${subnet_id}`)];
    return [`router ${device}`, [os('router', device), ...ids.map((each) => os('router_interface', each))]];
  }
  if (owner.startsWith('compute:')) return [`server ${device}`, [os('server', device), attachmentOf(device, id)]];
  if (owner === 'network:router_gateway') return [`router ${device}`, [os('router', device)]];
  if (owner === 'network:floatingip') return [`floating IP ${device}`, [os('floating_ip', device)]];
  if (device.startsWith('lb-')) return [`load balancer ${device.slice(3)}`, [os('loadbalancer', device.slice(3))]];
  return [`${owner || 'device'} ${device}`, []];
}

function asBlocker(port: Port, links: Reference[] = []): Blocker {
  const { id, name, description, device_id } = port;
  const [device, resources] = deviceOf(port);
  // A stack's own port outlasts whatever it is plugged into, unless that is a router.
  const staysBehind = inDescription.split(description).mark !== undefined && !isInterface(port);
  return {
    name: `port ${id}${name && ` "${name}"`}${device_id && ` of ${device}`}`,
    resources: [os('port', id), ...(staysBehind ? [] : resources), ...links],
  };
}

const cluster = z.looseObject({ uuid: z.string() });

/** Nothing on a node's port says that it is a cluster's, so any cluster on the network may be what removes it. */
async function clustersOn(context: Context, network: string, subnet?: string): Promise<Reference[]> {
  const list = (): Promise<z.infer<typeof cluster>[]> =>
    service(context, 'container-infra').list('/clusters/detail', 'clusters', cluster);
  const all = (await unlessFailed(together(context, 'clusters', list))) ?? [];
  const isOn = (each: z.infer<typeof cluster>): boolean =>
    each.fixed_network === network || (subnet !== undefined && each.fixed_subnet === subnet);
  return all.filter(isOn).map(({ uuid }) => os('cluster', uuid));
}

/** The ports that pass `uses`, which `query` asks the cloud for. */
export async function portsUsing(
  context: Context,
  values: Record<string, string>,
  query: Query = {},
  uses: (port: Port) => boolean = () => true,
): Promise<Blocker[]> {
  const ports = await portsWith(context, values, query);
  return ports.filter((port) => uses(port) && !isServicePort(port)).map((port) => asBlocker(port));
}

async function withClusters(context: Context, ports: Blocker[], network: string, subnet?: string): Promise<Blocker[]> {
  const clusters = ports.length > 0 ? await clustersOn(context, network, subnet) : [];
  return ports.map(({ name, resources }) => ({ name, resources: [...resources, ...clusters] }));
}

/** A floating IP that leads nowhere goes with its network. One that is in use has a router's gateway there. */
export async function portsOnNetwork(context: Context, network_id: string): Promise<Blocker[]> {
  const ports = await portsUsing(context, { network_id }, {}, (port) => port.device_owner !== 'network:floatingip');
  return withClusters(context, ports, network_id);
}

/** Neutron takes back by itself the addresses that ports worked out for themselves. */
export async function portsOnSubnet(context: Context, subnet: Item & { network_id: string }): Promise<Blocker[]> {
  const { id, network_id, ipv6_address_mode, ipv6_ra_mode } = subnet;
  const isAutomatic = [ipv6_address_mode, ipv6_ra_mode].some((mode) => mode === 'slaac' || mode === 'dhcpv6-stateless');
  const holds = (port: Port): boolean =>
    port.fixed_ips.some(({ subnet_id }) => subnet_id === id) && (!isAutomatic || isInterface(port));
  const ports = await portsUsing(context, { network_id }, { fixed_ips: `subnet_id=${id}` }, holds);
  return withClusters(context, ports, network_id, id);
}

export async function portsInGroup(
  context: Context,
  id: string,
  uses = (_: Port): boolean => true,
): Promise<Blocker[]> {
  const ports = await portsWith(context, {}, { security_groups: id });
  return ports
    .filter((port) => uses(port) && port.security_groups?.includes(id) && !isServicePort(port))
    .map((port) => asBlocker(port, groupAssociationsOn(port, id)));
}

/** The ports of projects that only this policy lets use its network or security group. */
export async function portsLetInBy(context: Context, policy: Item): Promise<Blocker[]> {
  const { id, object_type, action, target_tenant, tenant_id } = policy;
  const object_id = String(policy.object_id);
  if (action !== 'access_as_shared' || (object_type !== 'network' && object_type !== 'security_group')) return [];
  const others = (await having(context, '/rbac-policies', item, { object_id, action })).filter((it) => it.id !== id);
  const needsIt = (port: Port): boolean =>
    (target_tenant === '*' ? ![tenant_id, ''].includes(port.tenant_id) : port.tenant_id === target_tenant) &&
    !others.some((other) => other.target_tenant === '*' || other.target_tenant === port.tenant_id);
  if (object_type === 'network') return portsUsing(context, { network_id: object_id }, {}, needsIt);
  return portsInGroup(context, object_id, needsIt);
}

/** The floating IPs and forwardings that lead through a router into these ranges. */
export async function routedThrough(context: Context, router_id: string, ranges: string[]): Promise<Blocker[]> {
  const isBehind = (address: unknown): boolean => ranges.some((range) => overlap(String(address), range));
  const found = (await having(context, '/floatingips', item, { router_id })).map(async (ip): Promise<Blocker[]> => {
    const name = `floating IP ${ip.floating_ip_address}`;
    if (isBehind(ip.fixed_ip_address)) {
      const from = os('port', ip.port_id);
      const cutOff = { from, send: (now: Context) => disassociate(now, ip) };
      return [{ name, resources: [os('floating_ip', ip.id), from, associationOf(ip)], cutOff }];
    }
    if (objectsIn(ip.port_forwardings).length === 0) return [];
    return (await forwardingsOf(context, ip.id))
      .filter(({ internal_ip_address }) => isBehind(internal_ip_address))
      .map(({ id, internal_port_id }) => ({
        name: `port forwarding ${id} of ${name}`,
        resources: [os('port_forwarding', id), os('port', internal_port_id)],
        cutOff: {
          from: os('port', internal_port_id),
          deletes: true,
          send: (now) =>
            service(now, 'network').remove(path`/floatingips/${ip.id}/port_forwardings/${id.slice(ip.id.length + 1)}`),
        },
      }));
  });
  return (await Promise.all(found)).flat();
}
