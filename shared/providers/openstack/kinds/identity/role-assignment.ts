import * as z from 'zod';
import { ProviderError } from '../../../../base/index.ts';
import { type Context, defineKind, type Observed } from '../../../../sdk/index.ts';
import { locate, loginAt, path, service, unlessMissing } from '../../client.ts';
import { keptBy } from '../support/owning.ts';
import { addIssue, atMostOneOf, id, region } from '../support/schemas.ts';
import { LOGGED_IN } from './keystone.ts';

const fields = z.strictObject({
  region,
  role_id: id().describe('The role.'),
  user_id: id().optional().describe('The user who gets it. Give this or `group_id`.'),
  group_id: id().optional().describe('The group that gets it.'),
  project_id: id().optional().describe('The project in which it holds. Give this or `domain_id`.'),
  domain_id: id().optional().describe('The domain in which it holds.'),
});
type Spec = z.infer<typeof fields>;

const schema = fields
  .superRefine(atMostOneOf<Spec>('user_id', 'group_id'))
  .superRefine(atMostOneOf<Spec>('project_id', 'domain_id'))
  .superRefine((spec, context) => {
    if (!spec.user_id && !spec.group_id) addIssue(context, 'user_id', 'Give user_id or group_id');
    if (!spec.project_id && !spec.domain_id) addIssue(context, 'project_id', 'Give project_id or domain_id');
  });

const PARTS = ['domain_id', 'project_id', 'group_id', 'user_id', 'role_id'] as const;
const FORM = 'DOMAIN_ID/PROJECT_ID/GROUP_ID/USER_ID/ROLE_ID';
type Parts = Record<(typeof PARTS)[number], string>;

export const assignmentId = (spec: Partial<Spec>): string => PARTS.map((part) => spec[part] ?? '').join('/');

function parseId(given: string): Parts {
  const [domain_id = '', project_id = '', group_id = '', user_id = '', role_id = '', ...more] = given.split('/');
  if (role_id && more.length === 0 && !domain_id !== !project_id && !group_id !== !user_id)
    return { domain_id, project_id, group_id, user_id, role_id };
  const message = `The id of a role assignment is written ${FORM}, with two parts left empty, and "${given}" is not`;
  throw new ProviderError('invalid', message);
}

function rolesUrl({ domain_id, project_id, group_id, user_id }: Parts): string {
  const target = project_id ? path`/projects/${project_id}` : path`/domains/${domain_id}`;
  return target + (user_id ? path`/users/${user_id}/roles` : path`/groups/${group_id}/roles`);
}

const urlOf = (parts: Parts): string => rolesUrl(parts) + path`/${parts.role_id}`;

const role = z.object({ id: z.string(), name: z.string() });

interface Raw extends Parts {
  /** All that the user or the group was given there. */
  roles: z.infer<typeof role>[];
}

async function read(context: Context, given: string): Promise<Observed<Raw> | undefined> {
  const parts = parseId(given);
  const roles = await unlessMissing(service(context, 'identity').list(rolesUrl(parts), 'roles', role));
  if (!roles?.some((it) => it.id === parts.role_id)) return undefined;
  const shown = { region: context.place.region, ...parts };
  const outputs = { id: given, ...shown };
  return { id: given, state: 'ready', status: 'present', fields: shown, outputs, raw: { ...parts, roles } };
}

/** Keystone also deletes a user's application credentials for a project along with any of their roles in it. */
async function isNeededToLogIn(
  { host, place }: Context,
  { user_id, project_id, role_id, roles }: Raw,
): Promise<boolean> {
  const login = await loginAt(host, place);
  if (user_id !== login.user || project_id !== place.project) return false;
  const isAdmin = roles.some((it) => it.id === role_id && it.name.toLowerCase() === 'admin');
  return isAdmin || roles.length === 1 || login.credential !== undefined;
}

export const roleAssignment = defineKind<Spec, Raw>({
  name: 'openstack.role_assignment',
  description: 'A role that a user or a group has in a project or a domain, for an administrator.',
  schema,
  outputs: {
    id: `The id, as \`${FORM}\`.`,
    region: 'The region.',
    ...Object.fromEntries(PARTS.map((part) => [part, 'As the argument, or empty.'])),
  },
  identity: 'key',
  statuses: ['present'],
  locate,
  fields: Object.fromEntries(PARTS.map((part) => [part, { cleared: '' }])),
  idOf: (_, spec) => assignmentId(spec),
  read,
  async find(context, spec) {
    const found = await read(context, assignmentId(spec));
    return found ? [found] : [];
  },
  partOf: (_, { project_id, user_id }) =>
    project_id && user_id
      ? [
          { kind: 'openstack.project', id: project_id },
          { kind: 'openstack.user', id: user_id },
        ]
      : [],
  async create(context, spec) {
    const made = assignmentId(spec);
    await service(context, 'identity').change('PUT', urlOf(parseId(made)));
    return { id: made };
  },
  holders: async (context, { raw }) => ((await isNeededToLogIn(context, raw)) ? [keptBy(LOGGED_IN)] : []),
  delete: (context, { raw }) => service(context, 'identity').remove(urlOf(raw)),
});
