// What the kinds in Keystone have in common.

import { type Host, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, Place } from '../../../../sdk/index.ts';
import { locate, loginAt } from '../../client.ts';
import type { Dialect } from '../rest/index.ts';

/** From release 2025.1 on, these lists refuse any other filter. */
const FILTERS: Record<string, string[]> = {
  endpoints: ['interface', 'region_id', 'service_id'],
  roles: ['name', 'domain_id'],
};

export const KEYSTONE: Dialect = {
  service: 'identity',
  edit: (body) => ({ method: 'PATCH', body }),
  // Most of its lists have no second page.
  accepted: (key, { limit: _limit, ...query }) =>
    Object.fromEntries(Object.entries(query).filter(([name]) => FILTERS[key]?.includes(name) ?? true)),
};

/** For what belongs to the user who made it. */
export async function locateUser(
  host: Host,
  cloud: string | undefined,
  spec: JsonObject,
  previous?: Place,
): Promise<Place> {
  const place = await locate(host, cloud, spec, previous);
  return { ...place, user: (await loginAt(host, place)).user };
}

export async function userOf({ host, place }: Context): Promise<string> {
  const user = place.user ?? (await loginAt(host, place)).user;
  if (!user) throw new ProviderError('credentials', 'Keystone does not say whose the login is');
  return user;
}

export const LOGGED_IN = { name: "Pawl's own login", why: 'deleting it would lock Pawl out. Log in another way' };
