import * as z from 'zod';
import { type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import { blocks } from '../../../../sdk/fields.ts';
import { Conflict, type Context, defineKind, type Managed, type Observed, type Sent } from '../../../../sdk/index.ts';
import { type CloudError, locate, path, service, unlessMissing } from '../../client.ts';
import { type Item, item } from '../rest/index.ts';
import { id, region } from '../support/schemas.ts';
import { together } from '../support/sharing.ts';
import { address, canonical, cidr, normalized, sameAddress } from './addresses.ts';
import { ifUnchanged } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import {
  isMerged,
  mergedRoutes,
  type RouteParent,
  routeId,
  routesIn,
  routesRule,
  routesWithout,
} from './route-lists.ts';

const LIST = { router: 'routes', subnet: 'host_routes' };

const route = {
  destination_cidr: cidr().describe('The range that it leads to.'),
  next_hop: address().describe('The address of the next router.'),
};

const urlOf = (parent: RouteParent, id: string): string => `/${parent}s${path`/${id}`}`;

async function readParent(context: Context, parent: RouteParent, id: string): Promise<Item | undefined> {
  const url = urlOf(parent, id);
  const get = (): Promise<Record<string, Item> | undefined> =>
    service(context, 'network').getOrMissing(url, z.object({ [parent]: item }));
  return (await together(context, `routes of ${url}`, get))?.[parent];
}

/** The interface may be on its way: nothing in a route's spec refers to it. */
function awaitingInterface(error: CloudError): ProviderError | undefined {
  if (!/nexthop is not connected/.test(error.reason)) return undefined;
  return error.as('busy', 'retry', `The router needs a router_interface on the next hop's subnet. ${error.message}`);
}

type Edit = { previous?: Json; to?: Json };

/**
 * Why the list may not have a route that is new to it and on the router already, as its delete would remove that. As
 * with a single route, what no record has on the stack's own router is taken over: a lost store may have known it.
 */
async function whyNotTaken(context: Context, router: Item, { previous, to }: Edit): Promise<ProviderError | undefined> {
  const added = routesWithout(to, previous);
  for (const { destination, nexthop } of routesWithout(added, routesWithout(added, router.routes))) {
    const route = { destination: normalized(String(destination)), nexthop: normalized(String(nexthop)) };
    const rival = { kind: 'openstack.router_route', id: routeId(router.id, route) };
    const has = `Router ${router.id} has the route to ${destination} by ${nexthop} already`;
    const owner = await context.otherOwnerOf(rival);
    if (owner) return new Conflict(rival, `${has}, as ${owner.name} of stack ${owner.stack}`);
    if ((await context.otherOwnerOf({ kind: 'openstack.router', id: router.id }))?.stack !== context.mark.stack) {
      const advice = previous ? '' : ", or import the list by the router's id";
      return new ProviderError('already_exists', `${has}. Take it off the router or out of the list${advice}`);
    }
    context.warn(`${has}. It is now this list's, and is deleted with it`);
  }
  return undefined;
}

/** The list is sent whole, and counts only if nobody has changed it since it was read. */
async function edit(
  context: Context,
  parent: RouteParent,
  id: string,
  change: Edit,
  refusalOf?: typeof whyNotTaken,
): Promise<Sent> {
  const raw = await readParent(context, parent, id);
  if (!raw && !change.to) return {};
  if (!raw) throw new ProviderError('not_found', `There is no ${parent} with the id "${id}"`);
  const refusal = await refusalOf?.(context, raw, change);
  if (refusal) throw refusal;
  const to = routesIn(change.to).map((it) => ({
    destination: normalized(it.destination),
    nexthop: normalized(it.nexthop),
  }));
  const body = { [parent]: { [LIST[parent]]: mergedRoutes(raw[LIST[parent]], { ...change, to }) } };
  const options = { ...ifUnchanged(raw), refused: awaitingInterface };
  const sending = service(context, 'network').change('PUT', urlOf(parent, id), body, options);
  return (await (change.to ? sending : unlessMissing(sending))) ?? {};
}

function observed(context: Context, id: string, own: JsonObject, raw: Item): Observed<Item> {
  const fields = { region: context.place.region, ...own };
  return { id, state: 'ready', status: 'present', fields, outputs: { ...fields, id }, raw };
}

function singleRoute(parent: RouteParent, description: string): Managed {
  const field = `${parent}_id`;
  const where = { region, [field]: id().describe(`The ${parent}.`) };
  const form = `${field.toUpperCase()}/DESTINATION_CIDR/NEXT_HOP`;
  const idOf = (spec: JsonObject): string =>
    routeId(String(spec[field]), {
      destination: normalized(String(spec.destination_cidr)),
      nexthop: normalized(String(spec.next_hop)),
    });

  async function read(context: Context, id: string): Promise<Observed<Item> | undefined> {
    const [, above, destination_cidr, next_hop] = /^([^/]+)\/([^/]+\/\d+)\/([^/]+)$/.exec(id) ?? [];
    if (!above) throw new ProviderError('invalid', `The id of a route is written ${form}, and "${id}" is not`);
    const own = { [field]: above, destination_cidr, next_hop };
    const raw = await readParent(context, parent, above);
    return raw && routesWithout([own], raw[LIST[parent]]).length === 0
      ? observed(context, idOf(own), own, raw)
      : undefined;
  }

  return defineKind<JsonObject, Item>({
    name: `openstack.${parent}_route`,
    description,
    schema: z.strictObject({ ...where, ...route }),
    outputs: {
      id: `The id, as \`${form}\`.`,
      region: 'The region.',
      [field]: `The id of the ${parent}.`,
      destination_cidr: 'The range that it leads to.',
      next_hop: 'The address of the next router.',
    },
    identity: 'key',
    link: true,
    fields: { destination_cidr: sameAddress, next_hop: sameAddress },
    locate,
    read,
    parent: (spec) => `${parent} ${spec[field]}`,
    idOf: (_, spec) => idOf(spec),
    partOf: (_, spec) => [{ kind: `openstack.${parent}`, id: String(spec[field]) }],
    preflight: preflightOf(undefined, { [field]: parent }),
    find: async (context, spec) => [(await read(context, idOf(spec))) ?? []].flat(),
    async create(context, spec) {
      await edit(context, parent, String(spec[field]), { to: [spec] });
      return { id: idOf(spec) };
    },
    delete: (context, { raw, fields }) => edit(context, parent, raw.id, { previous: [fields] }),
    lookup: {
      schema: z.strictObject({ ...where, ...z.object(route).partial().shape }),
      async find(context, filters) {
        const raw = await readParent(context, parent, String(filters[field]));
        const fits = (own: JsonObject): boolean =>
          Object.keys(route).every((name) => !filters[name] || canonical(filters[name]) === canonical(own[name]));
        return routesIn(raw?.[LIST[parent]]).flatMap(({ destination, nexthop }) => {
          const own = { [field]: filters[field], destination_cidr: destination, next_hop: nexthop };
          return raw && fits(own) ? [observed(context, idOf(own), own, raw)] : [];
        });
      },
    },
  });
}

export const routerRoute = singleRoute('router', "One static route of a router. The router's other routes stay.");

export const subnetRoute = singleRoute('subnet', "One route that a subnet's DHCP hands out. Its other routes stay.");

const listSchema = z.strictObject({
  region,
  router_id: id().describe('The router.'),
  routes: blocks(z.strictObject(route)).optional().describe('The routes. Those that others add are left alone.'),
});

async function readList(context: Context, id: string): Promise<Observed<Item> | undefined> {
  const [router_id = ''] = id.split('/');
  const raw = await readParent(context, 'router', router_id);
  const routes = routesIn(raw?.routes).map((it) => ({ destination_cidr: it.destination, next_hop: it.nexthop }));
  return raw && observed(context, `${router_id}/routes`, { router_id, routes }, raw);
}

const hasNone = ({ raw }: Observed<Item>, { routes = [] }: { routes?: JsonObject[] }): boolean =>
  routesWithout(routes, raw.routes).length === routes.length;

export const routerRoutes = defineKind<z.infer<typeof listSchema>, Item>({
  name: 'openstack.router_routes',
  description: 'Several static routes of a router, which change in one call. A router can have one such list.',
  schema: listSchema,
  outputs: {
    id: 'The id, as `ROUTER_ID/routes`.',
    region: 'The region.',
    router_id: 'The id of the router.',
    routes: "All the router's routes, each with `destination_cidr` and `next_hop`.",
  },
  identity: 'key',
  link: true,
  fields: {
    routes: {
      ...routesRule,
      asksAlways: true,
      same: async (change, { raw }, context) => isMerged(change) && !(await whyNotTaken(context, raw, change)),
    },
  },
  locate,
  read: readList,
  isReset: hasNone,
  parent: ({ router_id }) => `router ${router_id}`,
  idOf: (_, { router_id }) => `${router_id}/routes`,
  preflight: preflightOf(undefined, { router_id: 'router' }),
  async find(context, spec) {
    const found = await readList(context, spec.router_id ?? '');
    return found && !hasNone(found, spec) ? [found] : [];
  },
  async create(context, { router_id, routes = [] }) {
    await edit(context, 'router', router_id, { to: routes }, whyNotTaken);
    return { id: `${router_id}/routes` };
  },
  async update(context, { raw }, [change]) {
    await edit(context, 'router', raw.id, change ?? {}, whyNotTaken);
    return { changed: ['routes'] };
  },
  delete: (context, { raw }, { routes }) => edit(context, 'router', raw.id, { previous: routes }),
});
