// What the kinds in Keystone have in common.

import { type Host, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, Place } from '../../../../sdk/index.ts';
import { locate, loginAt } from '../../client.ts';
import type { Dialect } from '../rest/index.ts';

export const KEYSTONE: Dialect = {
  service: 'identity',
  edit: (body) => ({ method: 'PATCH', body }),
  // Most of its lists have no second page.
  accepted: (_, { limit: _limit, ...query }) => query,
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
