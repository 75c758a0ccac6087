import * as z from 'zod';
import { type JsonObject, objectsIn, type ProviderError } from '../../../../base/index.ts';
import { flag } from '../../../../sdk/fields.ts';
import {
  type Blocker,
  type Context,
  defineKind,
  type Holder,
  type Observed,
  option,
  type Reference,
  type Sent,
} from '../../../../sdk/index.ts';
import { CloudError, locate, path, service, unlessMissing } from '../../client.ts';
import { type Item, item } from '../rest/index.ts';
import { asList, matching } from '../support/rules.ts';
import { id, region, timeOf } from '../support/schemas.ts';
import { overlap, versionOf } from './addresses.ts';
import { routedThrough } from './blockers.ts';
import { goneWithPort } from './cascades.ts';
import { checkAbsence, having, ifUnchanged } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { ownersOfRoute } from './route-lists.ts';
import {
  inTheWay,
  interfaceOf,
  isInterface,
  type Port,
  portAnswer,
  portsWith,
  readPort,
  rivalPort,
  stillUsed,
} from './users.ts';

const schema = z
  .strictObject({
    region,
    router_id: id().describe('The router.'),
    subnet_id: id().optional().describe("The subnet to join, at the subnet's gateway address."),
    port_id: id().optional().describe('The port to join, in place of a subnet. Neutron deletes it with the interface.'),
    force_destroy: flag().optional().describe("Whether a delete first removes the router's routes through it."),
  })
  .refine((spec) => !spec.subnet_id !== !spec.port_id, { path: ['subnet_id'], error: 'Give subnet_id or port_id' });

type Spec = z.infer<typeof schema>;

const filterSchema = z.strictObject({
  region,
  router_id: id().describe('The router.'),
  subnet_id: id().optional().describe('The subnet.'),
});

/** With `subnet`, the interface is only that subnet's part of the port. */
function toObserved({ place }: Context, raw: Port, subnet?: string): Observed<Port> {
  const id = subnet ? `${raw.id}/${subnet}` : raw.id;
  const subnet_id = subnet ?? raw.fixed_ips[0]?.subnet_id ?? null;
  const fields = { region: place.region, router_id: raw.device_id, subnet_id, port_id: raw.id };
  const createdAt = timeOf(String(raw.created_at));
  const outputs = { ...fields, id, tenant_id: String(raw.tenant_id ?? '') };
  return { id, state: 'ready', status: 'present', fields, outputs, createdAt, raw };
}

/** Neutron puts all of a network's IPv6 subnets on one port of the router. */
function interfacesOn(context: Context, port: Port): Observed<Port>[] {
  if (!isInterface(port)) return [];
  if (port.fixed_ips.some(({ ip_address }) => versionOf(ip_address) === 4)) return [toObserved(context, port)];
  return port.fixed_ips.map(({ subnet_id }) => toObserved(context, port, subnet_id));
}

async function read(context: Context, id: string): Promise<Observed<Port> | undefined> {
  const [portId = '', subnet] = id.split('/');
  const port = await readPort(context, portId);
  if (!port || !isInterface(port)) return undefined;
  const isThere = !subnet || port.fixed_ips.some(({ subnet_id }) => subnet_id === subnet);
  return isThere ? toObserved(context, port, subnet) : undefined;
}

async function unplug(context: Context, router: string, which: Record<string, string>): Promise<Sent> {
  const url = path`/routers/${router}/remove_router_interface`;
  return (await unlessMissing(service(context, 'network').change('PUT', url, which))) ?? {};
}

/** Removing an interface deletes its port, so one that somebody made and named is never removed for them. */
export function interfaceAsHolder(port: Port): Holder {
  const isMade = Boolean(port.name || port.description);
  return {
    name: `interface ${port.id} of router ${port.device_id}`,
    link: interfaceOf(port),
    fixed: isMade ? 'removing that would delete its port. Delete the router_interface first' : undefined,
    release: (context) => unplug(context, port.device_id, { port_id: port.id }),
  };
}

async function rangesOf(context: Context, { id, raw }: Observed<Port>): Promise<string[]> {
  const own = raw.fixed_ips.map(({ subnet_id }) => subnet_id).filter((subnet) => id === raw.id || id.endsWith(subnet));
  const subnets = await having(context, '/subnets', item, {}, { id: own });
  return subnets.filter((each) => own.includes(each.id)).map(({ cidr }) => String(cidr));
}

/** The router, and those of its static routes whose next hop is not behind the interface. Undefined if that is all. */
async function routesWithout(
  context: Context,
  observed: Observed<Port>,
): Promise<{ router: Item; routes: JsonObject[] } | undefined> {
  const url = path`/routers/${observed.raw.device_id}`;
  const { router } = await service(context, 'network').get(url, z.object({ router: item }));
  const all = objectsIn(router.routes);
  const ranges = all.length > 0 ? await rangesOf(context, observed) : [];
  const routes = all.filter(({ nexthop }) => !ranges.some((range) => overlap(String(nexthop), range)));
  return routes.length < all.length ? { router, routes } : undefined;
}

/** False if there are none to take away. */
async function dropRoutes(context: Context, observed: Observed<Port>): Promise<boolean> {
  const found = await routesWithout(context, observed);
  if (!found) return false;
  const { router, routes } = found;
  const url = path`/routers/${router.id}`;
  await service(context, 'network').change('PUT', url, { router: { routes } }, ifUnchanged(router));
  return true;
}

async function routesBehind(context: Context, observed: Observed<Port>): Promise<Blocker[]> {
  const { router, routes } = (await routesWithout(context, observed)) ?? {};
  return objectsIn(router?.routes)
    .filter((route) => !routes?.includes(route))
    .map((route) => ({
      name: `the router's static route to ${route.destination}, which "force_destroy: true" removes`,
      resources: ownersOfRoute(observed.raw.device_id, route),
    }));
}

async function blockers(
  context: Context,
  observed: Observed<Port>,
  { force_destroy }: Partial<Spec>,
): Promise<Blocker[]> {
  const routes = force_destroy ? [] : await routesBehind(context, observed);
  return [...routes, ...(await routedThrough(context, observed.raw.device_id, await rangesOf(context, observed)))];
}

/** The port goes with its last subnet. One that Neutron made for the interface is no resource of its own. */
async function takesWith(
  context: Context,
  { id, raw }: Observed<Port>,
  { port_id }: Partial<Spec>,
): Promise<Reference[]> {
  if (id !== raw.id && raw.fixed_ips.length > 1) return [];
  const port = port_id || raw.name || raw.description ? [{ kind: 'openstack.port', id: raw.id }] : [];
  return [...port, ...(await goneWithPort(context, raw))];
}

/** The gateway's address may be with an interface on another router, which is about to be removed. */
function gatewayTaken(context: Context, error: CloudError, subnet: Item): Promise<ProviderError | undefined> {
  const hasGateway = (port: Port): boolean => port.fixed_ips.some((ip) => ip.ip_address === subnet.gateway_ip);
  return inTheWay(error, ['IpAddressAlreadyAllocated'], () =>
    rivalPort(context, String(subnet.network_id), hasGateway),
  );
}

/** A router takes no two ranges that overlap, and the other's interface may be about to be removed. */
async function rangeTaken(context: Context, error: CloudError, device_id: string): Promise<ProviderError | undefined> {
  const other = /overlaps with cidr \S+ of subnet ([\w-]+)/.exec(error.reason)?.[1];
  if (!other) return undefined;
  return inTheWay(error, [error.type ?? ''], async () => {
    const ports = await portsWith(context, { device_id });
    const port = ports.filter(isInterface).find(({ fixed_ips }) => fixed_ips.some((ip) => ip.subnet_id === other));
    const rival = port && interfacesOn(context, port).find(({ id }) => id === port.id || id.endsWith(other));
    if (rival) return { kind: 'openstack.router_interface', id: rival.id };
    const [router] = await having(context, '/routers', item, { id: device_id });
    const outside = objectsIn([router?.external_gateway_info]).map(({ network_id }) => String(network_id));
    const networks = await Promise.all(outside.map((id) => having(context, '/networks', item, { id })));
    return networks.flat().some(({ subnets }) => asList(subnets).includes(other)) ? undefined : 'gone';
  });
}

export const routerInterface = defineKind<Spec, Port>({
  name: 'openstack.router_interface',
  description: 'Joins a subnet, or a port, to a router.',
  schema,
  outputs: {
    id: 'The id of its port. For an IPv6 subnet, which may share that port with others, `PORT_ID/SUBNET_ID`.',
    region: 'The region.',
    router_id: 'The id of the router.',
    subnet_id: 'The id of the subnet.',
    port_id: 'The id of its port.',
    tenant_id: 'The project that owns its port.',
  },
  identity: 'key',
  link: true,
  fields: {
    force_destroy: option,
    subnet_id: { same: ({ to }, { raw }) => raw.fixed_ips.some(({ subnet_id }) => subnet_id === to) },
  },
  locate,
  read,
  checkAbsence,
  specOf: ({ fields: { port_id, subnet_id, ...fields }, raw }) => ({
    ...fields,
    ...(raw.name ? { port_id } : { subnet_id }),
  }),
  preflight: preflightOf(undefined, { router_id: 'router', subnet_id: 'subnet', port_id: 'port' }),
  statuses: ['present'],
  takesWith,
  blockers,
  partOf: (_, { router_id, subnet_id = '', port_id }) => [
    { kind: 'openstack.router', id: router_id },
    port_id ? { kind: 'openstack.port', id: port_id } : { kind: 'openstack.subnet', id: subnet_id },
  ],

  async find(context, { router_id, subnet_id, port_id }) {
    if (port_id) {
      const observed = await read(context, port_id);
      return observed && observed.raw.device_id === router_id ? [observed] : [];
    }
    // An IPv6 subnet joins any port that has an IPv6 address, even one that has an IPv4 address too.
    return (await portsWith(context, { device_id: router_id ?? '' })).filter(isInterface).flatMap((port) => {
      const held = port.fixed_ips.find((each) => each.subnet_id === subnet_id);
      return held ? [toObserved(context, port, versionOf(held.ip_address) === 6 ? subnet_id : undefined)] : [];
    });
  },

  async create(context, { router_id, subnet_id, port_id }) {
    const neutron = service(context, 'network');
    const subnet = subnet_id && (await neutron.get(path`/subnets/${subnet_id}`, z.object({ subnet: item }))).subnet;
    const url = path`/routers/${router_id}/add_router_interface`;
    const options = {
      schema: z.object({ port_id: z.string() }),
      refused: async (error: CloudError) =>
        (await rangeTaken(context, error, router_id)) ?? (subnet ? gatewayTaken(context, error, subnet) : undefined),
    };
    const made = await neutron.change('PUT', url, { subnet_id, port_id }, options);
    return { id: subnet && subnet.ip_version === 6 ? `${made.port_id}/${subnet_id}` : made.port_id };
  },

  async readMany(context, ids) {
    const wanted = new Set(ids);
    const ports = await portsWith(context, {}, { id: ids.slice(0, 100).map((each) => each.split('/')[0] ?? '') });
    return ports.flatMap((port) => interfacesOn(context, port)).filter(({ id }) => wanted.has(id));
  },

  async list(context, cursor) {
    const { project } = context.place;
    const options = { cursor, query: { tenant_id: project, limit: 500 } };
    const page = await service(context, 'network').page('/ports', 'ports', portAnswer, options);
    const own = page.items.filter(({ tenant_id }) => tenant_id === project);
    return { ...page, items: own.flatMap((port) => interfacesOn(context, port)) };
  },

  async delete(context, observed, { force_destroy }) {
    // The engine sees that it is still there, and asks again.
    if (force_destroy && (await dropRoutes(context, observed))) return {};
    const [port_id = '', subnet_id] = observed.id.split('/');
    try {
      return await unplug(context, observed.raw.device_id, subnet_id ? { subnet_id } : { port_id });
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      throw (await stillUsed(error, () => blockers(context, observed, { force_destroy }))) ?? error;
    }
  },

  lookup: {
    schema: filterSchema,
    async find(context, filters) {
      const ports = await portsWith(context, { device_id: String(filters.router_id) });
      const interfaces = ports.flatMap((port) => interfacesOn(context, port));
      return matching(interfaces, filters);
    },
  },
});
