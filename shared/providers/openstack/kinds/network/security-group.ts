import * as z from 'zod';
import { type JsonObject, objectsIn } from '../../../../base/index.ts';
import { flag } from '../../../../sdk/fields.ts';
import { type Context, defineKind } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { type Field, inDescription, item, restMembers } from '../rest/index.ts';
import { filled, inPlace } from '../support/rules.ts';
import { answerText, idFilter, timeOf } from '../support/schemas.ts';
import { portsInGroup } from './blockers.ts';
import { asPolicy, policiesOn } from './cascades.ts';
import { inlineRules, inlineRulesField, isInline, unowned } from './inline-rules.ts';
import * as common from './neutron.ts';
import { args, filters, having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { stillUsed } from './users.ts';

const schema = z.strictObject({
  ...args,
  stateful: flag()
    .optional()
    .describe('Whether replies are let through by themselves. It changes only while no port has the group.'),
  delete_default_rules: flag()
    .optional()
    .describe('Whether to delete the rules that the cloud gives a new group, which allow all outgoing traffic.'),
  rule: inlineRules,
  exclusive: flag()
    .optional()
    .describe(
      'Whether a rule that somebody adds by hand, in either direction, is drift and is deleted. Its `rule` blocks, each ' +
        '`openstack.security_group_rule` and the two default outgoing rules stay.',
    ),
});

const rule = item.extend({ description: answerText, created_at: answerText });
const answer = item.extend({ description: answerText, created_at: answerText, security_group_rules: z.array(rule) });

type Spec = z.infer<typeof schema>;
type Group = z.infer<typeof answer>;

/**
 * Nothing on a rule says that the cloud made it, and an imported group may have had the same rule added by hand. So a
 * new group has this for its description until its default rules are gone, which also outlasts a crash.
 */
const UNCLEARED = 'Pawl is deleting the default rules';
const BORN_WITHIN_MS = 5000;

const isUncleared = ({ description }: Group): boolean => inDescription.split(description).own === UNCLEARED;

function defaultRules(group: Group): Group['security_group_rules'] {
  const born = timeOf(group.created_at) ?? 0;
  return group.security_group_rules.filter((each) => {
    if (inDescription.split(each.description).mark || (timeOf(each.created_at) ?? 0) - born > BORN_WITHIN_MS)
      return false;
    const isNarrow = each.protocol || each.remote_ip_prefix || each.remote_group_id || each.remote_address_group_id;
    return isUncleared(group) || (each.direction === 'egress' && !isNarrow && !each.description);
  });
}

const deleteDefaultRules: Field<Spec, Group> = {
  ...inPlace(false),
  output: false,
  isStandIn: ({ raw }) => isUncleared(raw),
  read: (raw) => (isUncleared(raw) ? 'under way' : undefined),
  // Rules that were deleted are not brought back.
  same: ({ from, to }) => !to && from !== 'under way',
  async sendAlone({ to }, { context, spec, observed: { raw } }, url) {
    const neutron = service(context, 'network');
    const [next] = to ? defaultRules(raw) : [];
    if (next) await neutron.remove(path`/security-group-rules/${next.id}`);
    else if (isUncleared(raw)) {
      const description = inDescription.join(spec.description, context.mark);
      await neutron.change('PUT', url, { security_group: { description } });
    }
    return next ? 'unfinished' : {};
  },
};

/** Where there are `rule` blocks, they see to the incoming rules. */
function handMade(context: Context, group: Group, spec: Partial<Spec> = {}): Promise<JsonObject[]> {
  const defaults = defaultRules(group);
  const others = group.security_group_rules.filter(
    (it) => !defaults.includes(it) && !(spec.rule && it.direction === 'ingress'),
  );
  return unowned(context, objectsIn(others).filter(isInline));
}

function inWords(rule: JsonObject): string {
  const ports = [...new Set([rule.port_range_min, rule.port_range_max])]
    .filter((it) => typeof it === 'number')
    .join('-');
  const remote =
    rule.remote_ip_prefix ?? rule.remote_group_id ?? rule.remote_address_group_id ?? `any ${rule.ethertype} address`;
  const traffic = [rule.protocol ?? 'all', ports].filter(Boolean).join(' ');
  return `${traffic} ${rule.direction === 'ingress' ? 'from' : 'to'} ${remote} (rule ${rule.id})`;
}

const exclusive: Field<Spec, Group> = {
  inPlace: true,
  output: false,
  asksAlways: true,
  // It is no setting of the cloud's, so it is always the rules that are compared.
  read: () => false,
  same: async ({ to }, { raw }, context, spec) => !to || (await handMade(context, raw, spec)).length === 0,
  held: async (_change, { raw }, context, spec) => (await handMade(context, raw, spec)).map(inWords),
  async sendAlone(_change, { context, spec, observed: { raw } }) {
    const [next, ...more] = await handMade(context, raw, spec);
    if (next) await service(context, 'network').remove(path`/security-group-rules/${String(next.id)}`);
    return more.length > 0 ? 'unfinished' : {};
  },
};

const members = restMembers({
  name: 'openstack.security_group',
  namedBy: ['security_groups'],
  description: 'A security group. Deleting it waits until no port has it, and takes its rules with it.',
  ...common.described,
  path: '/security-groups',
  one: 'security_group',
  answer,
  schema,
  createFirst: true,
  fields: {
    ...common.rules,
    stateful: inPlace(true),
    delete_default_rules: deleteDefaultRules,
    rule: inlineRulesField,
    exclusive,
  },
  outputs: { all_tags: common.allTags },
  // Its rules may be resources of their own.
  specOf: ({ fields }) => filled({ ...fields, rule: undefined, exclusive: undefined }),
  listed: ({ name }) => name !== 'default',
  preflight: preflightOf('security_group'),
  // Rules in other groups that name this one go too.
  async takesWith(context, { id, raw }) {
    const naming = await having(context, '/security-group-rules', item, { remote_group_id: id });
    const ids = new Set([...raw.security_group_rules, ...naming].map((each) => each.id));
    const rules = [...ids].map((each) => ({ kind: 'openstack.security_group_rule', id: each }));
    return [...rules, ...(await policiesOn(context, id)).map(asPolicy)];
  },
  blockers: (context, { id }) => portsInGroup(context, id),
  async refused(error, { action, context, observed }) {
    if (!observed || error.type !== 'SecurityGroupInUse') return undefined;
    const used = await stillUsed(error, () => portsInGroup(context, observed.id));
    return action === 'delete' ? used : error.as('in_use', 'final', used?.message);
  },
  lookup: {
    schema: z.strictObject({
      ...filters,
      secgroup_id: idFilter,
      stateful: flag().optional().describe('Whether it is stateful.'),
    }),
    removed: common.removedFilters,
    filters: {
      secgroup_id: 'id',
      // A cloud without the extension has only stateful groups.
      stateful: ({ raw }, wanted) => (raw.stateful ?? true) === wanted,
    },
  },
});

export const securityGroup = defineKind<Spec, Group>({
  ...members,
  create: (context, spec) =>
    members.create(context, spec.delete_default_rules ? { ...spec, description: UNCLEARED } : spec),
});
