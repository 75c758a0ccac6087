import { objectsIn } from '../../../../base/index.ts';
import type { Context, Holder, Mark, Reference, Sent } from '../../../../sdk/index.ts';
import { path, type Query, service, unlessMissing } from '../../client.ts';
import { type Item, inDescription, isAnothers, item } from '../rest/index.ts';
import { orNone, unlessFailed } from '../support/optional.ts';
import { asList, filled } from '../support/rules.ts';
import { together } from '../support/sharing.ts';
import { having, ifUnchanged, nearTo } from './neutron.ts';
import { associationOf, type Port } from './users.ts';

// What Neutron deletes, or empties, along with something else, and says nothing of.

/** Deletes that are due together share it. */
function shared(context: Context, url: string, query: Query = {}): Promise<Item[]> {
  return together(context, `${url} ${JSON.stringify(query)}`, () => having(context, url, item, {}, query));
}

const listed = (context: Context, url: string, query?: Query): Promise<Item[]> => orNone(shared(context, url, query));

/** Each with the id that Pawl knows it by, `PARENT/ID`. The parent has said that it has some, so a refusal counts. */
async function listedUnder(context: Context, parent: string, url: string): Promise<Item[]> {
  const children = await unlessMissing(unlessFailed(shared(context, url), ['unsupported']));
  return (children ?? []).map((each) => ({ ...each, id: `${parent}/${each.id}` }));
}

export function forwardingsOf(context: Context, floatingIp: string): Promise<Item[]> {
  return listedUnder(context, floatingIp, path`/floatingips/${floatingIp}/port_forwardings`);
}

export function disassociate(context: Context, ip: Item): Promise<Sent> {
  const body = { floatingip: { port_id: null } };
  return service(context, 'network').change('PUT', path`/floatingips/${ip.id}`, body, ifUnchanged(ip));
}

export type End = 'network' | 'router' | 'port';

export function associationsOf(context: Context, vpn: string, end: End): Promise<Item[]> {
  return listedUnder(context, vpn, path`/bgpvpn/bgpvpns/${vpn}/${`${end}_associations`}`);
}

export const asAssociation = (end: End, { id }: Item): Reference => ({
  kind: `openstack.bgpvpn_${end}_association`,
  id,
});

async function associationsIn(context: Context, end: End, has: (joined: string[]) => boolean): Promise<Item[]> {
  const vpns = (await listed(context, '/bgpvpn/bgpvpns')).filter((vpn) => has(asList(vpn[`${end}s`])));
  return (await Promise.all(vpns.map(({ id }) => associationsOf(context, id, end)))).flat();
}

export async function associationsWith(context: Context, end: End, id: string): Promise<Reference[]> {
  const all = await associationsIn(context, end, (joined) => joined.includes(id));
  return all.filter((each) => each[`${end}_id`] === id).map((each) => asAssociation(end, each));
}

export async function policiesOn(context: Context, object_id: string): Promise<Item[]> {
  return (await listed(context, '/rbac-policies', { object_id })).filter((each) => each.object_id === object_id);
}

export const asPolicy = ({ id }: Item): Reference => ({ kind: 'openstack.rbac_policy', id });

/** Those of the other resource's project and of this one. */
export const listedNear = (context: Context, url: string, other: Item): Promise<Item[]> =>
  listed(context, url, nearTo(context, other));

export async function forwardingsTo(context: Context, port: Port): Promise<Item[]> {
  const leadsThere = ({ port_forwardings }: Item): boolean =>
    objectsIn(port_forwardings).some((each) => port.fixed_ips.some((ip) => ip.ip_address === each.internal_ip_address));
  const candidates = (await listedNear(context, '/floatingips', port)).filter(leadsThere);
  const all = await Promise.all(candidates.map(({ id }) => forwardingsOf(context, id)));
  return all.flat().filter(({ internal_port_id }) => internal_port_id === port.id);
}

export async function goneWithPort(context: Context, port: Port): Promise<Reference[]> {
  const [forwardings, associations] = await Promise.all([
    forwardingsTo(context, port),
    associationsWith(context, 'port', port.id),
  ]);
  return [...forwardings.map(({ id }) => ({ kind: 'openstack.port_forwarding', id })), ...associations];
}

export async function goneWithNetwork(context: Context, network: Item): Promise<Reference[]> {
  const { id } = network;
  const [policies, associations, addresses] = await Promise.all([
    policiesOn(context, id),
    associationsWith(context, 'network', id),
    network['router:external'] ? listed(context, '/floatingips', { floating_network_id: id }) : [],
  ]);
  const spare = addresses.filter((each) => each.floating_network_id === id && !each.port_id && !each.router_id);
  return [
    ...asList(network.subnets).map((subnet) => ({ kind: 'openstack.subnet', id: subnet })),
    ...policies.map(asPolicy),
    ...associations,
    ...spare.map((each) => ({ kind: 'openstack.floating_ip', id: each.id })),
  ];
}

/** Other stacks' floating IPs, which would outlast the port and lead nowhere. The stack's own follow its successor. */
export async function othersFloatingIps(context: Context, port: Port): Promise<{ ip: Item; mark: Mark }[]> {
  return (await listedNear(context, '/floatingips', port)).flatMap((ip) => {
    const { mark } = inDescription.split(ip.description);
    return ip.port_id === port.id && isAnothers(mark, context.mark) ? [{ ip, mark }] : [];
  });
}

export async function floatingIpsHolding(context: Context, port: Port): Promise<Holder[]> {
  return (await othersFloatingIps(context, port)).map(({ ip, mark }): Holder => {
    return {
      name: `floating IP ${ip.floating_ip_address}`,
      link: { kind: 'openstack.floating_ip', id: ip.id },
      through: associationOf(ip),
      fixed: mark.installation === context.mark.installation ? undefined : 'another installation of Pawl manages that',
      release: (now) => disassociate(now, ip),
    };
  });
}

/** The port associations of other BGP VPNs that advertise this one's routes, and would lose that entry. */
export async function advertisersOf(context: Context, vpn: string): Promise<Holder[]> {
  const all = await associationsIn(context, 'port', (joined) => joined.length > 0);
  return all.flatMap((association): Holder[] => {
    const [parent = '', id = ''] = association.id.split('/');
    const routes = objectsIn(association.routes);
    if (parent === vpn || !routes.some(({ bgpvpn_id }) => bgpvpn_id === vpn)) return [];
    const url = path`/bgpvpn/bgpvpns/${parent}/port_associations/${id}`;
    const body = {
      port_association: { routes: routes.filter(({ bgpvpn_id }) => bgpvpn_id !== vpn).map((each) => filled(each)) },
    };
    const holder: Holder = {
      name: `a route of port association ${association.id}`,
      link: asAssociation('port', association),
      release: (now) => service(now, 'network').change('PUT', url, body),
    };
    return [holder];
  });
}
