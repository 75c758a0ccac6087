import * as z from 'zod';
import { flag, number } from '../../../../sdk/fields.ts';
import { type Blocker, type Context, defineKind } from '../../../../sdk/index.ts';
import { item, restMembers } from '../rest/index.ts';
import { asPolicy, policiesOn } from './cascades.ts';
import { markedName, withMarkInName } from './name-mark.ts';
import { args, filters, having, neutron, removedFilters } from './neutron.ts';
import { stillUsed } from './users.ts';

const ipVersion = number(z.literal([4, 6])).optional();

async function poolsIn(context: Context, address_scope_id: string): Promise<Blocker[]> {
  const pools = await having(context, '/subnetpools', item, { address_scope_id });
  return pools.map(({ id }) => ({ name: `subnet pool ${id}`, resources: [{ kind: 'openstack.subnet_pool', id }] }));
}

const members = restMembers({
  name: 'openstack.address_scope',
  description: 'A set of subnet pools whose ranges never overlap. Deleting it waits until it has no pool.',
  dialect: neutron,
  path: '/address-scopes',
  one: 'address_scope',
  answer: item,
  schema: z.strictObject({
    region: args.region,
    name: args.name,
    project_id: args.tenant_id,
    ip_version: ipVersion.describe('4, the default, or 6.'),
    shared: flag().optional().describe('Whether every project may use it. Taking that back replaces it.'),
  }),
  mark: { key: [] },
  createFirst: true,
  defaults: () => ({ ip_version: 4 }),
  fields: {
    name: markedName,
    ip_version: { cleared: 4 },
    shared: {
      cleared: false,
      inPlaceIf: ({ to }) => to === true,
      whyReplaced: 'Neutron cannot stop sharing an address scope.',
    },
  },
  takesWith: async (context, { id }) => (await policiesOn(context, id)).map(asPolicy),
  blockers: (context, { id }) => poolsIn(context, id),
  refused: (error, { action, context, observed }) =>
    action === 'delete' && observed ? stillUsed(error, () => poolsIn(context, observed.id)) : undefined,
  lookup: {
    schema: z.strictObject({
      region: filters.region,
      id: filters.id,
      name: filters.name,
      project_id: filters.tenant_id,
      ip_version: ipVersion.describe('4 or 6.'),
      shared: flag().optional().describe('Whether it is shared.'),
    }),
    removed: removedFilters,
  },
});

export const addressScope = defineKind(withMarkInName(members));
