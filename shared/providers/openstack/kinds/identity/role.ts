import * as z from 'zod';
import type { Context, Holder } from '../../../../sdk/index.ts';
import { service } from '../../client.ts';
import { inDescription, item } from '../rest/index.ts';
import { keptBy } from '../support/owning.ts';
import { nameRule } from '../support/rules.ts';
import { basicFilters, id, optionalName, region } from '../support/schemas.ts';
import { directoryKind, domainFilter } from './directory.ts';
import { KEYSTONE } from './keystone.ts';
import { assignmentId } from './role-assignment.ts';

const schema = z.strictObject({
  region,
  name: optionalName,
  domain_id: id().optional().describe('The one domain that has it. By default, all do.'),
});

const hasId = z.object({ id: z.string() }).optional();
const assignment = z.object({
  role: hasId,
  user: hasId,
  group: hasId,
  scope: z.object({ project: hasId, domain: hasId }),
});

const SHOWN = 10;

/** Keystone would take the role from everybody who has it. */
async function assignmentsOf(context: Context, role_id: string): Promise<Holder[]> {
  const query = { 'role.id': role_id };
  const all = await service(context, 'identity').list('/role_assignments', 'role_assignments', assignment, { query });
  const own = all.filter((it) => it.role?.id === role_id).slice(0, SHOWN);
  return own.map(({ user, group, scope: { project, domain } }) => {
    const ends = { user_id: user?.id, group_id: group?.id, project_id: project?.id, domain_id: domain?.id };
    const link = { kind: 'openstack.role_assignment', id: assignmentId({ ...ends, role_id }) };
    return keptBy({ name: `role assignment ${link.id}`, why: 'it would go with the role. Remove it first' }, link);
  });
}

export const role = directoryKind<z.infer<typeof schema>>({
  name: 'openstack.role',
  description: 'A role in Keystone, for an administrator. Pawl does not delete one that somebody still has.',
  dialect: KEYSTONE,
  mark: inDescription,
  path: '/roles',
  one: 'role',
  answer: item,
  schema,
  fields: { name: nameRule, domain_id: { whyReplaced: "Terraform's provider plans an update, and sends none." } },
  holders: (context, observed) => assignmentsOf(context, observed.id),
  lookup: { schema: z.strictObject({ ...basicFilters, domain_id: domainFilter }) },
});
