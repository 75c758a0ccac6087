import * as z from 'zod';
import { type Answer, json, type Refusal } from '../../core/http.ts';
import { parseBody, validate } from '../errors.ts';
import { type Context, maySee, type Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { cidrRange, firstBlock, joinRanges, overlap, rangesMinus } from './addresses.ts';
import { type Collection, type Fields, getItem, touch } from './collection.ts';
import { badInput, badRequest, invalidInput, neutronFault, notAuthorized } from './errors.ts';
import { checkPublishing, dropPolicies, isSharedWith } from './rbac.ts';
import { bare, type Network, type Subnet, type SubnetPool } from './state.ts';

const prefixList = z.array(z.string().refine((cidr) => cidrRange(cidr) !== undefined, 'is not a valid IP subnet'));
const LENGTHS = ['min_prefixlen', 'default_prefixlen', 'max_prefixlen'] as const;

const versionOf = (cidr: string): number => (cidr.includes(':') ? 6 : 4);

const poolsIn = ({ neutron }: OpenStack, scope: unknown): SubnetPool[] =>
  [...neutron.subnetPools.values()].filter(({ address_scope_id }) => address_scope_id === scope);

const subnetsFrom = ({ neutron }: OpenStack, { id }: SubnetPool): Subnet[] =>
  [...neutron.subnets.values()].filter(({ subnetpool_id }) => subnetpool_id === id);

const illegalUpdate = (reason: string): Refusal =>
  neutronFault(400, 'IllegalSubnetPoolPrefixUpdate', `Illegal update to prefixes: ${reason}.`);

export const addressScopes: Collection = {
  singular: 'address_scope',
  title: 'AddressScope',
  missing: (id) => `Address scope ${id} could not be found.`,
  items: (cloud) => cloud.neutron.addressScopes,
  shared: ({ id, shared }, context) => shared === true || isSharedWith(context, id),
  plain: ['ip_version', 'shared'],
  fixed: ['ip_version'],
  view: (_, scope) => bare(scope, 'description'),
  create(context, base, fields) {
    checkPublishing(context, fields, 'shared');
    validate(fields, z.object({ ip_version: z.literal([4, 6]) }), badRequest);
    return { ...base, shared: false };
  },
  update(context, { id, shared }, fields) {
    checkPublishing(context, fields, 'shared');
    if (!shared || fields.shared !== false) return;
    const message = `Unable to update address scope ${id} : Shared address scope can't be unshared.`;
    throw neutronFault(400, 'AddressScopeUpdateError', message);
  },
  checkDelete(cloud, { id }) {
    if (poolsIn(cloud, id).length === 0) return;
    const message = `Unable to complete operation on address scope ${id}. There are one or more subnet pools in use on the address scope.`;
    throw neutronFault(409, 'AddressScopeInUse', message);
  },
  release: (cloud, { id }) => dropPolicies(cloud, id),
};

/** Throws unless the pool may be as given. */
function check(context: Context, pool: SubnetPool): void {
  const { id, prefixes, ip_version, address_scope_id } = pool;
  if (prefixes.some((prefix) => versionOf(prefix) !== ip_version))
    throw neutronFault(400, 'PrefixVersionMismatch', 'Cannot mix IPv4 and IPv6 prefixes in a subnet pool.');
  if (pool.min_prefixlen > pool.default_prefixlen || pool.default_prefixlen > pool.max_prefixlen) {
    const bounds = LENGTHS.map((key) => `${key}=${pool[key]}`).join(', ');
    throw neutronFault(400, 'IllegalSubnetPoolPrefixBounds', `Illegal prefix bounds: ${bounds}.`);
  }
  const others = [...context.cloud.neutron.subnetPools.values()].filter((other) => other.id !== id);
  if (pool.is_default && others.some((other) => other.is_default && other.ip_version === ip_version))
    throw invalidInput('A default subnetpool for this IP family has already been set');
  if (!address_scope_id) return;
  const scope = getItem(context, addressScopes, String(address_scope_id));
  if (scope.ip_version !== ip_version) {
    const message = `Illegal subnetpool association: subnetpool ${id} cannot associate with address scope ${scope.id} because subnetpool ip_version is not ${scope.ip_version}.`;
    throw neutronFault(400, 'IllegalSubnetPoolIpVersionAssociationToAddressScope', message);
  }
  const taken = poolsIn(context.cloud, scope.id).flatMap((other) => (other.id === id ? [] : other.prefixes));
  if (prefixes.some((prefix) => taken.some((other) => overlap(prefix, other)))) {
    const message = 'Failed to associate address scope: subnetpools within an address scope must have unique prefixes.';
    throw neutronFault(409, 'AddressScopePrefixConflict', message);
  }
}

function update(context: Context, pool: SubnetPool, fields: Fields): void {
  checkPublishing(context, fields, 'is_default');
  const { prefixes = pool.prefixes } = validate(fields, z.object({ prefixes: prefixList.optional() }), badRequest);
  if (rangesMinus(pool.prefixes, prefixes).length > 0)
    throw illegalUpdate('Existing prefixes must be a subset of the new prefixes');
  check(context, { ...pool, ...fields, prefixes });
  pool.prefixes = joinRanges(prefixes);
}

export const subnetPools: Collection<SubnetPool> = {
  singular: 'subnetpool',
  kind: 'subnet_pool',
  title: 'SubnetPool',
  missing: (id) => `Subnet pool ${id} could not be found.`,
  items: (cloud) => cloud.neutron.subnetPools,
  shared: ({ id, shared }, context) => shared === true || isSharedWith(context, id),
  plain: [...LENGTHS, 'default_quota', 'address_scope_id', 'shared', 'is_default'],
  special: ['prefixes'],
  fixed: ['shared'],
  view: (_, pool) => ({ ...pool, ...Object.fromEntries(LENGTHS.map((key) => [key, String(pool[key])])) }),
  create(context, base, fields) {
    checkPublishing(context, fields, 'shared', 'is_default');
    const { prefixes } = validate(fields, z.object({ prefixes: prefixList.min(1) }), badRequest);
    const ip_version = versionOf(prefixes[0] ?? '');
    const [least, max_prefixlen] = ip_version === 6 ? [64, 128] : [8, 32];
    const min_prefixlen = Number(fields.min_prefixlen ?? least);
    const lengths = { min_prefixlen, max_prefixlen, default_prefixlen: min_prefixlen };
    const usual = { default_quota: null, address_scope_id: null, shared: false, is_default: false };
    const pool = { ...base, ...usual, ...lengths, ...fields, ip_version, prefixes };
    check(context, pool);
    return { ...pool, prefixes: joinRanges(prefixes) };
  },
  update,
  checkDelete(cloud, pool) {
    if (subnetsFrom(cloud, pool).length === 0) return;
    const message = 'Unable to delete subnet pool: Subnet pool has existing allocations.';
    throw neutronFault(400, 'SubnetPoolDeleteError', message);
  },
  release: (cloud, { id }) => dropPolicies(cloud, id),
};

function changePrefixes(context: Context, id: string, isRemoval: boolean): Answer {
  const pool = getItem(context, subnetPools, id);
  if (!maySee(context, pool.project_id)) throw notAuthorized();
  const { prefixes } = parseBody(context.call, z.object({ prefixes: prefixList }), badRequest);
  if (!isRemoval) update(context, pool, { prefixes: [...pool.prefixes, ...prefixes] });
  else if (subnetsFrom(context.cloud, pool).some(({ cidr }) => prefixes.some((prefix) => overlap(prefix, cidr))))
    throw illegalUpdate('One or more the prefixes to be removed is in use by a subnet.');
  else pool.prefixes = rangesMinus(pool.prefixes, prefixes);
  touch(context.cloud, pool);
  return json(200, { prefixes: pool.prefixes });
}

export const prefixRoutes: Routes = {
  'PUT /subnetpools/:id/add_prefixes': (context, id) => changePrefixes(context, id, false),
  'PUT /subnetpools/:id/remove_prefixes': (context, id) => changePrefixes(context, id, true),
};

interface RangeOrder {
  cidr?: string;
  subnetpool_id?: string | null;
  prefixlen?: number;
  ip_version?: number;
}

/** A network's subnets of one IP version come from one pool or address scope, or all from none. */
function checkAffinity({ neutron }: OpenStack, network: Network, version: number, pool?: SubnetPool): void {
  const originOf = (id: unknown): unknown => neutron.subnetPools.get(String(id))?.address_scope_id ?? id ?? null;
  const siblings = network.subnets.map((id) => neutron.subnets.get(id)).filter((it) => it?.ip_version === version);
  if (siblings.every((it) => originOf(it?.subnetpool_id) === originOf(pool?.id))) return;
  const message = 'Subnets hosted on the same network must be allocated from the same subnet pool.';
  throw neutronFault(400, 'NetworkSubnetPoolAffinityError', message);
}

function checkLength(pool: SubnetPool, length: number): void {
  const refuse = (bound: 'Min' | 'Max', allowed: number): Refusal =>
    neutronFault(
      400,
      `${bound}PrefixSubnetAllocationError`,
      `Unable to allocate subnet with prefix length ${length}, ${bound.toLowerCase()}imum allowed prefix is ${allowed}.`,
    );
  if (length < pool.min_prefixlen) throw refuse('Min', pool.min_prefixlen);
  if (length > pool.max_prefixlen) throw refuse('Max', pool.max_prefixlen);
}

/** The range of a new subnet: the one that it names, or a free one of its pool. */
export function rangeFor(context: Context, network: Network, order: RangeOrder): string {
  const { cloud } = context;
  const { cidr, subnetpool_id, prefixlen, ip_version } = order;
  if (cidr && prefixlen) throw badInput('subnets', 'cidr and prefixlen must not be supplied together');
  if (!subnetpool_id) {
    if (!cidr) throw badInput('subnets', 'a subnetpool must be specified in the absence of a cidr');
    checkAffinity(cloud, network, versionOf(cidr));
    return cidr;
  }
  const pool = getItem(context, subnetPools, subnetpool_id);
  if (ip_version && ip_version !== pool.ip_version)
    throw badInput('subnets', `Cannot allocate IPv${ip_version} subnet from IPv${pool.ip_version} subnet pool`);
  const length = cidr ? Number(cidr.split('/')[1]) : (prefixlen ?? pool.default_prefixlen);
  checkLength(pool, length);
  const taken = subnetsFrom(cloud, pool).map((subnet) => subnet.cidr);
  const free = rangesMinus(pool.prefixes, taken);
  const chosen = cidr ? rangesMinus([cidr], free).length === 0 && cidr : firstBlock(free, length);
  if (!chosen) {
    const reason = cidr
      ? 'Cannot allocate requested subnet from the available set of prefixes'
      : `Insufficient prefix space to allocate subnet size /${length}`;
    throw neutronFault(500, 'SubnetAllocationError', `Failed to allocate subnet: ${reason}.`);
  }
  checkAffinity(cloud, network, pool.ip_version, pool);
  return chosen;
}
