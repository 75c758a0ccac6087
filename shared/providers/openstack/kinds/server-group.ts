import * as z from 'zod';
import { type JsonObject, objectsIn } from '../../../base/index.ts';
import { anything, blocks, integer, textList } from '../../../sdk/fields.ts';
import { type Context, defineKind, everyPage, type Observed, type Page } from '../../../sdk/index.ts';
import { locate, path, service } from '../client.ts';
import { cutShort } from '../paging.ts';
import { extraFields } from './network/neutron.ts';
import { NOVA_VERSION } from './support/nova.ts';
import { overQuota } from './support/preflight.ts';
import { filled, matching } from './support/rules.ts';
import { addIssue, answerText, basicFilters, optionalName, region } from './support/schemas.ts';

// Nova keeps nothing on a group but its name and policy, and lets several have the same. So a group has no mark.

const policy = z
  .string()
  .regex(/^(soft-)?(anti-)?affinity$/, 'Must be affinity, anti-affinity, soft-affinity or soft-anti-affinity');

const rule = z.strictObject({
  max_server_per_host: integer(1).optional().describe('How many of its servers a host may have. By default, one.'),
});

const schema = z
  .strictObject({
    region,
    name: optionalName,
    policies: textList(policy, 1)
      .optional()
      .describe('One of `affinity`, `anti-affinity`, `soft-affinity` and `soft-anti-affinity`. A soft one is a wish.'),
    rules: blocks(rule, 1).optional().describe('For `anti-affinity`.'),
    value_specs: z.record(z.string(), anything).optional().describe('More fields for the create call.'),
  })
  .superRefine(({ policies, rules, value_specs }, context) => {
    if (!policies?.length && !value_specs) addIssue(context, 'policies', 'Give a policy, such as anti-affinity');
    if (rules?.[0]?.max_server_per_host && policies?.[0] && policies[0] !== 'anti-affinity')
      addIssue(context, 'rules', 'Only the policy anti-affinity takes rules');
  });

const answer = z.object({
  id: z.string(),
  name: answerText,
  policy: z.string().optional(),
  policies: z.array(z.string()).default([]),
  rules: z.object({ max_server_per_host: z.coerce.number().optional() }).nullish(),
  members: z.array(z.string()).default([]),
  project_id: answerText,
  user_id: answerText,
});

type Spec = z.infer<typeof schema>;
type Group = z.infer<typeof answer>;

/** 2.64 has `policy` in place of `policies`, and takes rules. */
const WITH_RULES = '2.64';
const version = { min: NOVA_VERSION, max: WITH_RULES };
const one = z.object({ server_group: answer });
const PAGE = 500;

const limitIn = (rules: unknown): unknown => objectsIn(rules)[0]?.max_server_per_host ?? 1;

function toObserved({ place }: Context, raw: Group): Observed<Group> {
  const { id, name, members, project_id, user_id } = raw;
  const fields = {
    region: place.region,
    name,
    policies: raw.policy ? [raw.policy] : raw.policies,
    rules: raw.rules?.max_server_per_host ? [raw.rules] : [],
  };
  const outputs = { ...fields, id, members, project_id, user_id };
  return { id, state: 'ready', status: 'present', fields, outputs, raw };
}

/** This list has no links to its next page, and goes by an offset. */
async function list(context: Context, cursor = '0'): Promise<Page<Group>> {
  const options = { version, query: { limit: PAGE, offset: cursor } };
  const { items } = await service(context, 'compute').page('/os-server-groups', 'server_groups', answer, options);
  const next = items.length < PAGE ? undefined : String(Number(cursor) + PAGE);
  return { items: items.map((raw) => toObserved(context, raw)), next };
}

async function search(context: Context, filters: JsonObject): Promise<Observed<Group>[]> {
  const loops = (): Error => cutShort('Nova', 'server_groups', 'its pages go round in a circle');
  return matching(await everyPage((cursor) => list(context, cursor), loops), filters);
}

const nameIn = (context: Context, { name }: Partial<Spec>): string => name ?? context.defaultName;

const alike = (context: Context, spec: Partial<Spec>): Promise<Observed<Group>[]> =>
  search(context, { name: nameIn(context, spec), policies: spec.policies });

export const serverGroup = defineKind<Spec, Group>({
  name: 'openstack.server_group',
  description:
    'Keeps servers on one host, or apart. A server joins by `scheduler_hints` when it is made. Any change replaces the group, and so its servers.',
  schema,
  outputs: {
    id: 'The id.',
    region: 'The region.',
    name: 'The name.',
    policies: 'A list of its one policy.',
    rules: 'As the argument, read back from the cloud.',
    members: 'The ids of its servers, when it was last read.',
    project_id: 'The project that owns it.',
    user_id: 'The user who made it.',
  },
  identity: 'key',
  fields: { rules: { cleared: [], same: ({ from, to }) => limitIn(from) === limitIn(to) } },
  locate,
  list,
  statuses: ['present'],
  // `find` reports the empty ones, which another resource's create may just have made.
  namesakes: async (context, spec) => (await alike(context, spec)).filter(({ raw }) => raw.members.length > 0),
  specOf: ({ fields }) => filled(fields),
  parent: (spec, context) => `server group ${context.place.project} ${nameIn(context, spec)}`,
  // No server can have joined a group whose id was lost.
  find: async (context, spec) => (await alike(context, spec)).filter(({ raw }) => raw.members.length === 0),
  preflight: (context, planned) =>
    overQuota(
      context,
      'compute',
      planned.map(({ resource, observed }) => ({ resource, more: { server_groups: observed ? 0 : 1 } })),
    ),

  async read(context, id) {
    const found = await service(context, 'compute').getOrMissing(path`/os-server-groups/${id}`, one, { version });
    return found && toObserved(context, found.server_group);
  },

  async create(context, spec) {
    const nova = service(context, 'compute');
    const rules = spec.rules?.[0]?.max_server_per_host ? spec.rules[0] : undefined;
    const isCurrent = rules !== undefined || (await nova.supports(WITH_RULES));
    const placement = isCurrent ? { policy: spec.policies?.[0], rules } : { policies: spec.policies };
    const body = { server_group: { ...extraFields(spec), name: nameIn(context, spec), ...filled(placement) } };
    const exact = isCurrent ? WITH_RULES : NOVA_VERSION;
    const options = { schema: one, version: { min: exact, max: exact }, conflict: 'final' } as const;
    return { id: (await nova.change('POST', '/os-server-groups', body, options)).server_group.id };
  },

  delete: (context, { id }) => service(context, 'compute').remove(path`/os-server-groups/${id}`),

  lookup: { schema: z.strictObject(basicFilters), find: search },
});
