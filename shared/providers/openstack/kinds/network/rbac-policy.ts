import * as z from 'zod';
import { MINUTE } from '../../../../base/index.ts';
import { Conflict } from '../../../../sdk/index.ts';
import { type Field, item, restKind } from '../rest/index.ts';
import { id, region } from '../support/schemas.ts';
import { portsLetInBy } from './blockers.ts';
import { filters, having, neutron, removedFilters } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { sharedKind } from './rbac-objects.ts';
import { inTheWay, stillUsed } from './users.ts';

const KIND = 'openstack.rbac_policy';

const OBJECT_TYPES = [
  'address_scope',
  'address_group',
  'network',
  'qos_policy',
  'security_group',
  'subnetpool',
  'bgpvpn',
];

const schema = z.strictObject({
  region,
  object_type: z.enum(OBJECT_TYPES).describe('What kind of thing is shared.'),
  object_id: id().describe('Its id.'),
  action: z.enum(['access_as_shared', 'access_as_external']).describe('What the other project may use it as.'),
  target_tenant: id().describe('The id of the other project, or `*` for all.'),
});

/** Neutron answers 500 to an update that would make a duplicate, so Pawl looks first. */
const target: Field<z.infer<typeof schema>> = {
  inPlace: true,
  async send(_, { context, spec: { object_type, object_id, action, target_tenant }, observed }) {
    const key = { object_type, object_id, action, target_tenant };
    const rival = observed && (await having(context, '/rbac-policies', item, key)).find(({ id }) => id !== observed.id);
    if (rival)
      throw new Conflict({ kind: KIND, id: rival.id }, `${KIND} ${rival.id} shares it with ${target_tenant} already`);
    return { target_tenant };
  },
};

export const rbacPolicy = restKind({
  name: KIND,
  description: 'Shares a network, a security group, a BGP VPN or the like with another project.',
  dialect: neutron,
  path: '/rbac-policies',
  one: 'rbac_policy',
  answer: item,
  schema,
  mark: { key: ['object_type', 'object_id', 'action', 'target_tenant'] },
  fields: { target_tenant: target },
  outputs: { tenant_id: 'The project that owns it.' },
  preflight: preflightOf('rbac_policy'),
  partOf: (_, { object_type, object_id }) => [{ kind: `openstack.${sharedKind(object_type)}`, id: object_id }],
  blockers: (context, { raw }) => portsLetInBy(context, raw),
  // A duplicate that another project made is never in the list.
  timeouts: { create: MINUTE },
  async refused(error, { context, observed }) {
    // The list that was read just before the create lacked it. The next try finds it, and whose it is.
    if (error.type === 'DuplicateRbacPolicy' && !observed) return error.as('busy', 'retry');
    if (error.type !== 'RbacPolicyInUse' || !observed) return inTheWay(error, ['DuplicateRbacPolicy']);
    return stillUsed(error, () => portsLetInBy(context, observed.raw));
  },
  lookup: { schema: schema.partial().extend({ id: filters.id }), removed: removedFilters },
});
