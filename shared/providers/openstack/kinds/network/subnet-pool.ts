import * as z from 'zod';
import type { Json, ProviderError } from '../../../../base/index.ts';
import { flag, integer, number } from '../../../../sdk/fields.ts';
import type { Blocker, Context } from '../../../../sdk/index.ts';
import { type CloudError, service } from '../../client.ts';
import { type Field, type Item, item, nullable, restKind } from '../rest/index.ts';
import { asList, bothEmpty, filled, inPlace } from '../support/rules.ts';
import { addIssue, id, idOrEmpty } from '../support/schemas.ts';
import { cidr, overlap, rangesWithout, versionOf } from './addresses.ts';
import { asPolicy, policiesOn } from './cascades.ts';
import * as common from './neutron.ts';
import { having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { inTheWay, stillUsed } from './users.ts';

const KIND = 'openstack.subnet_pool';
const LENGTHS = ['min_prefixlen', 'default_prefixlen', 'max_prefixlen'] as const;

const length = (meaning: string): z.ZodOptional<z.ZodType<number>> => integer(0, 128).optional().describe(meaning);

const settings = {
  default_prefixlen: length('The prefix length of a subnet that asks for none. By default, `min_prefixlen`.'),
  min_prefixlen: length('The shortest prefix that a subnet may have. By default 8, or 64 for IPv6.'),
  max_prefixlen: length('The longest prefix that a subnet may have. By default 32, or 128 for IPv6.'),
  default_quota: integer().optional().describe('How many addresses a project may take. For IPv6, how many /64 ranges.'),
  ip_version: number(z.literal([4, 6]))
    .optional()
    .describe('4 or 6. It follows from the prefixes.'),
  shared: flag().optional().describe('Whether every project may use it. It cannot change later.'),
  is_default: flag().optional().describe("Whether it is the cloud's default pool for its IP version."),
};

const schema = z
  .strictObject({
    ...common.projectArgs,
    prefixes: z
      .preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(cidr()).min(1))
      .describe('The ranges that subnets are taken from. Neutron joins those that touch.'),
    address_scope_id: idOrEmpty().optional().describe('The address scope.'),
    ...settings,
    value_specs: common.valueSpecs,
  })
  .superRefine((spec, context) => {
    const versions = new Set<number>(spec.prefixes.filter((each) => typeof each === 'string').map(versionOf));
    if (versions.size > 1) addIssue(context, 'prefixes', 'A pool is either IPv4 or IPv6');
    else if (spec.ip_version && versions.size > 0 && !versions.has(spec.ip_version))
      addIssue(context, 'ip_version', `The prefixes are not IPv${spec.ip_version} ranges`);
    const given = LENGTHS.filter((field) => spec[field] !== undefined);
    for (const [at, field] of given.entries()) {
      const before = given[at - 1];
      if (before && Number(spec[before]) > Number(spec[field])) addIssue(context, field, `Must be at least ${before}`);
    }
  });

type Spec = z.infer<typeof schema>;

const beyond = (ranges: Json | undefined, others: Json | undefined): string[] =>
  rangesWithout(asList(ranges), asList(others));

/** A plain update can only add. Adding comes first, so that the pool is never empty. */
const prefixes: Field<Spec> = {
  inPlaceIf: ({ from, to }) => versionOf(String(from)) === versionOf(String(to)),
  whyReplaced: 'Neutron cannot give a pool prefixes of the other IP version.',
  same: ({ from, to }) => beyond(from, to).length + beyond(to, from).length === 0,
  send: ({ to }) => ({ prefixes: to }),
  async sendAlone({ from, to }, { context }, url) {
    const neutron = service(context, 'network');
    const added = beyond(to, from);
    if (added.length === 0) return neutron.change('PUT', `${url}/remove_prefixes`, { prefixes: beyond(from, to) });
    await neutron.change('PUT', `${url}/add_prefixes`, { prefixes: added });
    return 'unfinished';
  },
};

const subnetsFrom = (context: Context, subnetpool_id: string): Promise<Item[]> =>
  having(context, '/subnets', item, { subnetpool_id });

async function blockers(context: Context, pool: string): Promise<Blocker[]> {
  return (await subnetsFrom(context, pool)).map(({ id, cidr, network_id }) => ({
    name: `subnet ${id} (${cidr})`,
    resources: [
      { kind: 'openstack.subnet', id },
      { kind: 'openstack.network', id: String(network_id) },
    ],
  }));
}

/** For a subnet that its pool has no room for: the room may be with one that a stack is deleting. */
export function awaitingRoom(
  context: Context,
  error: CloudError,
  { subnetpool_id = '', cidr }: { subnetpool_id?: string; cidr?: string },
): Promise<ProviderError | undefined> {
  return inTheWay(error, ['SubnetAllocationError'], async () => {
    for (const { id, cidr: held } of await subnetsFrom(context, subnetpool_id)) {
      const other = { kind: 'openstack.subnet', id };
      if (cidr ? overlap(cidr, String(held)) : (await context.otherOwnerOf(other))?.isWanted === false) return other;
    }
    return undefined;
  });
}

/** A subnet that stays waits for its pool, so only one that is being deleted is worth waiting for. */
async function rangeInUse(
  context: Context,
  error: CloudError,
  pool: string,
  spec: Partial<Spec>,
): Promise<ProviderError> {
  for (const { id, cidr } of await subnetsFrom(context, pool)) {
    if (beyond([String(cidr)], spec.prefixes).length === 0) continue;
    if ((await context.otherOwnerOf({ kind: 'openstack.subnet', id }))?.isWanted === false) continue;
    const advice = `Subnet ${id} has ${cidr}, which the pool would lose. Move or remove it in an earlier apply`;
    return error.as('in_use', 'final', `${advice}. ${error.message}`);
  }
  return error.as('busy', 'retry');
}

// Neutron writes these numbers as text.
const lengthAnswer = z.coerce.number();

export const subnetPool = restKind<Spec, Item>({
  name: KIND,
  description: 'Ranges of addresses that subnets take theirs from. Deleting it waits until it has no subnet.',
  ...common.described,
  path: '/subnetpools',
  one: 'subnetpool',
  answer: item.extend({ default_prefixlen: lengthAnswer, min_prefixlen: lengthAnswer, max_prefixlen: lengthAnswer }),
  schema,
  coexists: (_, spec) => !spec.address_scope_id && !spec.is_default,
  defaults: common.extraFields,
  fields: {
    ...common.rules,
    prefixes,
    address_scope_id: nullable,
    default_prefixlen: inPlace(),
    min_prefixlen: inPlace(),
    max_prefixlen: inPlace(),
    default_quota: { ...inPlace(0), same: bothEmpty },
    ip_version: { send: () => ({}) },
    shared: {
      cleared: false,
      refuse: () => 'Neutron cannot change it. Share a pool by an rbac_policy, or make a new pool under another name',
    },
    is_default: inPlace(false),
  },
  outputs: { ...common.revisionOutputs, all_tags: common.allTags },
  specOf: ({ fields }) =>
    filled({ ...fields, ip_version: undefined, default_quota: fields.default_quota || undefined }),
  preflight: preflightOf('subnetpool', { address_scope_id: 'address scope' }),
  takesWith: async (context, { id }) => (await policiesOn(context, id)).map(asPolicy),
  blockers: (context, { id }) => blockers(context, id),
  refused(error, { context, spec, observed }) {
    if (observed && error.type === 'SubnetPoolDeleteError')
      return stillUsed(error.as('busy', 'retry'), () => blockers(context, observed.id));
    if (observed && error.type === 'IllegalSubnetPoolPrefixUpdate')
      return rangeInUse(context, error, observed.id, spec);
    return inTheWay(error, ['AddressScopePrefixConflict'], async () => {
      const address_scope_id = spec.address_scope_id || String(observed?.raw.address_scope_id);
      const isRival = (other: Item): boolean =>
        other.id !== observed?.id && asList(other.prefixes).some((a) => spec.prefixes?.some((b) => overlap(a, b)));
      const rival = (await having(context, '/subnetpools', item, { address_scope_id })).find(isRival);
      if (rival) return { kind: KIND, id: rival.id };
      const [scope] = await having(context, '/address-scopes', item, { id: address_scope_id });
      return scope?.shared === false ? 'gone' : undefined;
    });
  },
  lookup: {
    schema: z.strictObject({
      ...common.projectFilters,
      ...settings,
      address_scope_id: id().optional().describe('The address scope.'),
    }),
    removed: common.removedFilters,
  },
});
