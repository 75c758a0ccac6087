import * as z from 'zod';
import { validate } from '../errors.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { type Collection, deleteAll, type Fields, getItem } from './collection.ts';
import { badRequest, neutronFault, notAuthorized } from './errors.ts';
import { dropPolicies, isSharedWith } from './rbac.ts';
import { bare, type NeutronState, type Standard } from './state.ts';

type RuleType = keyof NeutronState['qosRules'];

const kilobits = z
  .int()
  .min(0)
  .max(2 ** 31 - 1);
const direction = z.enum(['egress', 'ingress']).default('egress');
const isDscpMark = (mark: number): boolean =>
  [0, 44, 46, 48, 56].includes(mark) || (mark % 2 === 0 && mark >= 8 && mark <= 40);

const SCHEMAS = {
  bandwidth_limit: z.object({ max_kbps: kilobits, max_burst_kbps: kilobits.default(0), direction }),
  dscp_marking: z.object({ dscp_mark: z.int().refine(isDscpMark, 'is not a valid DSCP mark') }),
  minimum_bandwidth: z.object({ min_kbps: kilobits, direction }),
};
const TYPES = Object.keys(SCHEMAS) as RuleType[];

function rulesOf({ neutron }: OpenStack, policy: unknown): Standard[] {
  return TYPES.flatMap((type) => [...neutron.qosRules[type].values()].filter((it) => it.qos_policy_id === policy));
}

const ruleView = (rule: Standard, ...more: string[]): Fields =>
  bare(rule, 'name', 'description', 'tenant_id', 'project_id', ...more);

function checkAdmin({ token }: Context): void {
  if (!token.user.admin) throw notAuthorized();
}

export function defaultPolicyOf({ neutron }: OpenStack, project: string): string | undefined {
  return [...neutron.qosPolicies.values()].find((it) => it.is_default && it.project_id === project)?.id;
}

/** Throws if a network, a port or a gateway is given a policy that the caller cannot see. */
export function checkPolicy(context: Context, { qos_policy_id }: Fields): void {
  if (qos_policy_id) getItem(context, qosPolicies, String(qos_policy_id));
}

function checkChange(context: Context, { id, project_id }: Standard, { is_default }: Fields): void {
  checkAdmin(context);
  if (is_default && (defaultPolicyOf(context.cloud, project_id) ?? id) !== id)
    throw neutronFault(409, 'QoSPolicyDefaultAlreadyExists', `A default QoS policy exists for project ${project_id}.`);
}

export const qosPolicies: Collection = {
  singular: 'policy',
  kind: 'qos_policy',
  title: 'QosPolicy',
  path: '/qos/policies',
  missing: (id) => `QoS policy ${id} could not be found.`,
  items: (cloud) => cloud.neutron.qosPolicies,
  shared: ({ id, shared }, context) => shared === true || isSharedWith(context, id),
  plain: ['shared', 'is_default'],
  view: ({ cloud }, policy) => ({ ...policy, rules: rulesOf(cloud, policy.id).map((rule) => ruleView(rule)) }),
  create(context, base, fields) {
    checkChange(context, base, fields);
    return { ...base, shared: false, is_default: false };
  },
  update: checkChange,
  checkDelete({ neutron }, { id }) {
    const { networks: network, ports: port, routers: router, floatingIps: fip } = neutron;
    for (const [type, all] of Object.entries<Map<string, Standard>>({ network, port, fip, router })) {
      const user = [...all.values()].find((it) => ((it.gateway as Fields | undefined) ?? it).qos_policy_id === id);
      if (user) throw neutronFault(409, 'QosPolicyInUse', `QoS Policy ${id} is used by ${type} ${user.id}.`);
    }
  },
  release(cloud, { id }) {
    for (const rules of qosRules) deleteAll(cloud, rules, ({ qos_policy_id }) => qos_policy_id === id, id);
    dropPolicies(cloud, id);
  },
};

/** `sent` is compared with the rules of both directions if it names none. */
function checkRule(context: Context, rule: Standard, sent: Fields): void {
  checkAdmin(context);
  const policy = rule.qos_policy_id;
  for (const other of rulesOf(context.cloud, policy).filter(({ id }) => id !== rule.id)) {
    const isCrossed = Number(sent.min_kbps) > Number(other.max_kbps) || Number(other.min_kbps) > Number(sent.max_kbps);
    if (isCrossed && (sent.direction ?? other.direction) === other.direction) {
      const message = `Unable to add the rule with value ${sent.min_kbps ?? sent.max_kbps} to the policy ${policy} as the existing rule of type ${other.type} has value ${other.min_kbps ?? other.max_kbps}.`;
      throw neutronFault(409, 'QoSRuleParameterConflict', message);
    }
    if (other.type === rule.type && other.direction === rule.direction) {
      const message = `Rule ${rule.type} conflicts with rule ${other.id} which already exists in QoS Policy ${policy}.`;
      throw neutronFault(409, 'QoSRulesConflict', message);
    }
  }
}

export const qosRules: Collection[] = TYPES.map((type) => ({
  singular: `${type}_rule`,
  kind: `qos_${type}_rule`,
  title: 'QosRule',
  path: `/qos/policies/:parent/${type}_rules`,
  parent: { field: 'qos_policy_id', check: (context, id) => void getItem(context, qosPolicies, id) },
  missing: (id) => `QoS rule ${id} could not be found.`,
  items: (cloud) => cloud.neutron.qosRules[type],
  // Whoever sees the policy sees its rules.
  shared: () => true,
  plain: Object.keys(SCHEMAS[type].shape),
  view: (_, rule) => ruleView(rule, 'type', 'qos_policy_id'),
  create(context, base, fields) {
    const sent = validate<Fields>(fields, SCHEMAS[type], badRequest);
    const rule = { ...base, ...sent, type, qos_policy_id: fields.qos_policy_id };
    checkRule(context, rule, sent);
    return rule;
  },
  update(context, rule, fields) {
    validate<Fields>({ ...rule, ...fields }, SCHEMAS[type], badRequest);
    checkRule(context, { ...rule, ...fields }, fields);
  },
}));
