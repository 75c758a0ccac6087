// Which networks and subnetworks there are, and what is in them.

import { inUse, invalidField, notFound, notReady } from '../errors.ts';
import type { Google } from '../state.ts';
import { REGIONS } from './catalog.ts';
import { homeOf, lastOf, link, projectOf, regionOf, resolve } from './paths.ts';
import { addressOf, boundsOf, contains } from './ranges.ts';
import { type Body, entriesOf } from './store.ts';

export interface Subnetwork extends Body {
  selfLink: string;
  network: string;
  ipCidrRange: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange: string }[];
}

interface Placed {
  network?: string;
  subnetwork?: string;
}
interface Interface extends Placed {
  networkIP?: string;
  accessConfigs?: { natIP?: string }[];
}

export const pathIn = (url: string): string => url.slice(url.indexOf('projects/'));

/** What Google makes by itself is worked out when it is asked for, and is in no list. */
export function networkAt({ resources }: Google, id: string): Body | undefined {
  const given = { kind: 'compute#network', name: 'default', selfLink: link(id), autoCreateSubnetworks: true };
  return id.endsWith('/global/networks/default') ? given : resources.get(id)?.body;
}

export function subnetworkAt(google: Google, id: string): Subnetwork | undefined {
  const made = google.resources.get(id);
  if (made) return made.body as Subnetwork;
  const [name, at] = [lastOf(id), REGIONS.indexOf(lastOf(homeOf(id)))];
  const network = `${projectOf(id)}/global/networks/${name}`;
  if (at < 0 || !networkAt(google, network)?.autoCreateSubnetworks) return undefined;
  const range = { ipCidrRange: `10.${128 + 2 * at}.0.0/20`, gatewayAddress: `10.${128 + 2 * at}.0.1` };
  return { kind: 'compute#subnetwork', name, selfLink: link(id), network: link(network), ...range };
}

export function subnetworksOf(google: Google, network: string): Subnetwork[] {
  const automatic = REGIONS.map((region) => `${projectOf(network)}/regions/${region}/subnetworks/${lastOf(network)}`);
  const ids = new Set([...automatic, ...entriesOf(google, 'subnetworks').map(({ id }) => id)]);
  return [...ids].flatMap((id) => subnetworkAt(google, id) ?? []).filter((it) => it.network === link(network));
}

/** The URL of a network or a subnetwork that something is to be made in. */
export function usable(google: Google, home: string, field: 'network' | 'subnetwork', reference: string): string {
  const id = resolve(home, field, reference);
  const found = id.includes(`/${field}s/`) && (field === 'network' ? networkAt : subnetworkAt)(google, id);
  if (!found) throw notFound(id);
  if (google.resources.get(id)?.busy) throw notReady(id);
  return link(id);
}

/** Where an interface is. A subnetwork decides the network, and only an automatic network decides the subnetwork. */
export function placeOf(google: Google, home: string, given: Placed): Required<Placed> {
  const field = 'resource.networkInterfaces[0]';
  const network =
    given.subnetwork && !given.network
      ? undefined
      : usable(google, home, 'network', given.network ?? 'global/networks/default');
  if (network && !given.subnetwork && !networkAt(google, pathIn(network))?.autoCreateSubnetworks)
    throw invalidField(field, network, 'Subnetwork should be specified for custom subnetmode network');
  const region = regionOf(home).split('/').slice(2).join('/');
  const implied = network && `${projectOf(pathIn(network))}/${region}/subnetworks/${lastOf(network)}`;
  const subnetwork = usable(google, home, 'subnetwork', given.subnetwork ?? implied ?? '');
  const own = subnetworkAt(google, pathIn(subnetwork))?.network ?? '';
  if (network && network !== own) throw invalidField(field, subnetwork, 'Subnetwork does not belong to the network.');
  if (!home.endsWith('/global') && !subnetwork.includes(`/${region}/`))
    throw invalidField(field, subnetwork, 'The subnetwork must be in the same region.');
  return { network: own, subnetwork };
}

export function interfacesIn(google: Google): (Interface & { instance: string })[] {
  return entriesOf<Body & { networkInterfaces: Interface[] }>(google, 'instances').flatMap(({ id, body }) =>
    body.networkInterfaces.map((each) => ({ ...each, instance: id })),
  );
}

/** The address that is asked for, or else the first that is free. Google keeps two at each end of a range. */
export function addressIn(google: Google, subnetwork: string, asked?: string): string {
  const range = subnetworkAt(google, pathIn(subnetwork))?.ipCidrRange ?? '';
  if (asked && !contains(range, asked)) throw invalidField('resource.address', asked, 'It is outside the subnetwork.');
  if (asked) return asked;
  const taken = new Set([
    ...interfacesIn(google).map((it) => it.subnetwork === subnetwork && it.networkIP),
    ...entriesOf(google, 'addresses').map(({ body }) => body.subnetwork === subnetwork && body.address),
  ]);
  const [first, last] = boundsOf(range);
  for (let number = first + 2; number < last - 1; number++) if (!taken.has(addressOf(number))) return addressOf(number);
  throw invalidField('resource.subnetwork', subnetwork, 'The IP space of the subnetwork is exhausted.');
}

export const gatewayOf = (range: string): string => addressOf(boundsOf(range)[0] + 1);

/** Refuses the delete of a network or a subnetwork while anything is in one of these. */
export function checkUnused(google: Google, id: string, urls: string[]): void {
  const isIn = ({ network = '', subnetwork = '' }: Placed): boolean =>
    urls.includes(network) || urls.includes(subnetwork);
  const user =
    interfacesIn(google).find(isIn)?.instance ??
    [...google.resources.values()].find(({ body }) => isIn(body as Placed))?.id;
  if (user) throw inUse(id.includes('/networks/') ? 'network' : 'subnetwork', id, user);
}
