import * as z from 'zod';
import { type JsonObject, objectsIn } from '../../../../base/index.ts';
import { integer, number } from '../../../../sdk/fields.ts';
import { type Context, defineKind, type Managed, type Reference } from '../../../../sdk/index.ts';
import { type Dialect, type Field, type Item, item, restMembers } from '../rest/index.ts';
import { inPlace } from '../support/rules.ts';
import { id, region } from '../support/schemas.ts';
import { having, neutron, removedFilters } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { inTheWay } from './users.ts';

// A rule has no place for a mark. A policy takes one rule of each type and direction, which is therefore its key.

const TYPES = ['bandwidth_limit', 'dscp_marking', 'minimum_bandwidth'] as const;
type RuleType = (typeof TYPES)[number];

interface Rule extends Reference {
  type: RuleType;
  direction: unknown;
}

/** Those of a policy's rules that Pawl has a kind for. */
export function rulesIn(policy: Item): Rule[] {
  return objectsIn(policy.rules).flatMap(({ id, type: given, direction }) => {
    const type = TYPES.find((each) => each === given);
    return type ? [{ kind: `openstack.qos_${type}_rule`, id: `${policy.id}/${id}`, type, direction }] : [];
  });
}

async function rulesOf(context: Context, policy: unknown): Promise<Rule[]> {
  return (await having(context, '/qos/policies', item, { id: String(policy) })).flatMap(rulesIn);
}

/** An update that names no direction is checked against the rules of both. */
const keepingDirection: Dialect = {
  ...neutron,
  edit(wrapped, raw) {
    const sent = Object.entries(wrapped).map(([key, it]) => [key, { direction: raw.direction, ...(it as JsonObject) }]);
    return neutron.edit(Object.fromEntries(sent), raw);
  },
};

function ruleKind(type: RuleType, description: string, own: z.ZodRawShape, rules: Record<string, Field>): Managed {
  const directionIn = (spec: JsonObject): unknown => ('direction' in own ? (spec.direction ?? 'egress') : undefined);
  const where = { region, qos_policy_id: id().describe('The QoS policy.') };
  const direction: Field = {
    cleared: 'egress',
    whyReplaced:
      'A policy takes one rule of a type in each direction, so two swap directions only by making way first.',
    inPlaceIf: async ({ to }, { raw }, context) =>
      !(await rulesOf(context, raw.qos_policy_id)).some((other) => other.type === type && other.direction === to),
  };
  const members = restMembers<JsonObject, Item>({
    name: `openstack.qos_${type}_rule`,
    description,
    dialect: keepingDirection,
    path: `/qos/policies/:qos_policy_id/${type}_rules`,
    one: `${type}_rule`,
    answer: item,
    schema: z.strictObject({ ...where, ...own }),
    mark: { key: [] },
    fields: { ...rules, direction },
    partOf: (_, spec) => [{ kind: 'openstack.qos_policy', id: String(spec.qos_policy_id) }],
    preflight: preflightOf(undefined, { qos_policy_id: 'QoS policy' }),
    // The rule that is in the way may be changing too, as when a minimum and its limit both go up.
    refused: (error, { context, spec, observed }) =>
      inTheWay(error, ['QoSRulesConflict', 'QoSRuleParameterConflict'], async () => {
        const isRival = (other: Rule): boolean =>
          other.id !== observed?.id &&
          other.direction === directionIn(spec) &&
          (other.type === type) === (error.type === 'QoSRulesConflict');
        const rival = (await rulesOf(context, spec.qos_policy_id)).find(isRival);
        return rival ? { kind: rival.kind, id: rival.id } : 'gone';
      }),
    lookup: { schema: z.strictObject({ ...where, ...z.object(own).partial().shape }), removed: removedFilters },
  });
  return defineKind({
    ...members,
    find: async (context, spec) =>
      (await members.find(context, spec)).filter(({ raw }) => raw.direction === directionIn(spec)),
  });
}

const DSCP_MARKS = [0, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 44, 46, 48, 56];

const kilobits = (): z.ZodType<number> => integer(0, 2 ** 31 - 1);
const direction = z
  .enum(['egress', 'ingress'])
  .optional()
  .describe('Which traffic, as the server sees it. A new rule is `egress` by default.');

export const QOS_RULES = [
  ruleKind(
    'bandwidth_limit',
    "Limits the bandwidth of each port that has the rule's QoS policy. A policy takes one for each direction.",
    {
      max_kbps: kilobits().describe('The limit, in kilobits a second.'),
      max_burst_kbps: kilobits().optional().describe('The largest burst, in kilobits.'),
      direction,
    },
    { max_kbps: inPlace(), max_burst_kbps: inPlace(0) },
  ),
  ruleKind(
    'dscp_marking',
    "Marks the packets that leave each port that has the rule's QoS policy. A policy takes one.",
    { dscp_mark: number(z.literal(DSCP_MARKS)).describe('The DSCP value.') },
    { dscp_mark: inPlace() },
  ),
  ruleKind(
    'minimum_bandwidth',
    "Reserves bandwidth for each port that has the rule's QoS policy. A policy takes one for each direction.",
    { min_kbps: kilobits().describe('The least bandwidth, in kilobits a second.'), direction },
    { min_kbps: inPlace() },
  ),
];
