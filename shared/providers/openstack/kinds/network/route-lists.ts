import { type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import type { Change, FieldRule, Reference } from '../../../../sdk/index.ts';
import { canonical } from './addresses.ts';

// Neutron keeps a router's routes, and a subnet's, as one list. Several resources may each have a part of it.

export type RouteParent = 'router' | 'subnet';

/** Takes the API's names, or the provider's. */
export function routesIn(value: unknown): { destination: string; nexthop: string }[] {
  return objectsIn(value).map((route) => ({
    destination: String(route.destination ?? route.destination_cidr),
    nexthop: String(route.nexthop ?? route.next_hop),
  }));
}

const spelt = ({ destination, nexthop }: JsonObject): string => `${canonical(destination)} ${canonical(nexthop)}`;

export function routesWithout(routes: unknown, unwanted: unknown): JsonObject[] {
  const gone = new Set(routesIn(unwanted).map(spelt));
  return routesIn(routes).filter((route) => !gone.has(spelt(route)));
}

/** The list after a change: routes that others added stay, and those that the user removed go. */
export function mergedRoutes(held: unknown, { previous, to }: { previous?: Json; to?: Json }): JsonObject[] {
  const all = [...routesIn(to), ...routesWithout(held, routesWithout(previous, to))];
  return [...new Map(all.map((route) => [spelt(route), route])).values()];
}

export function isMerged(change: Change): boolean {
  const merged = mergedRoutes(change.from, change);
  return routesWithout(merged, change.from).length + routesWithout(change.from, merged).length === 0;
}

export const routesRule: FieldRule = { inPlace: true, merges: true, cleared: [], same: isMerged };

export const routeId = (parent: string, { destination, nexthop }: JsonObject): string =>
  `${parent}/${destination}/${nexthop}`;

/** The resources that may have given a router this route. */
export const ownersOfRoute = (router: string, route: JsonObject): Reference[] => [
  { kind: 'openstack.router_route', id: routeId(router, route) },
  { kind: 'openstack.router_routes', id: `${router}/routes` },
];
