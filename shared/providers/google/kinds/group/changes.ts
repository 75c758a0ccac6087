import type { JsonObject } from '../../../../base/index.ts';
import type { Context, Sent } from '../../../../sdk/index.ts';
import { idFrom, isRegional, nameOf, templateIdFrom, whereIs } from '../../names.ts';
import { start } from '../../operations.ts';
import type { Where } from '../../place.ts';
import type { Edit } from '../support/compute-kind.ts';
import { markedDescription } from '../support/marks.ts';
import { camel } from '../support/rules.ts';
import type { Group, GroupSpec } from './schema.ts';

export const PATCHED = [
  'version',
  'instance_template',
  'update_strategy',
  'update_policy',
  'description',
  'base_instance_name',
  'auto_healing_policies',
  'target_pools',
  'distribution_policy_target_shape',
];

function policyType({ update_strategy: strategy, update_policy: [policy] = [] }: GroupSpec): string | undefined {
  return policy?.type ?? (strategy && (strategy === 'ROLLING_UPDATE' ? 'PROACTIVE' : 'OPPORTUNISTIC'));
}

/** In a patch, `null` takes away the measure that is no longer used. */
function policyBody(spec: GroupSpec, unused?: null): JsonObject {
  const { max_surge_fixed, max_surge_percent, max_unavailable_fixed, max_unavailable_percent, ...plain } =
    spec.update_policy?.[0] ?? {};
  const amount = (fixed?: number, percent?: number): JsonObject | undefined =>
    (fixed ?? percent) === undefined ? undefined : { fixed: fixed ?? unused, percent: percent ?? unused };
  return {
    ...camel(plain),
    type: policyType(spec),
    maxSurge: amount(max_surge_fixed, max_surge_percent),
    maxUnavailable: amount(max_unavailable_fixed, max_unavailable_percent),
  };
}

export function groupBody(spec: GroupSpec, where: Where): JsonObject {
  const versions = spec.version ?? [{ instance_template: spec.instance_template ?? '' }];
  const checkId = (check: string): string =>
    idFrom(check, { collection: 'healthChecks', scope: isRegional(check) ? 'region' : 'global' }, where);
  return {
    baseInstanceName: spec.base_instance_name,
    versions: versions.map(({ instance_template, name, target_size }) => ({
      instanceTemplate: templateIdFrom(instance_template, where),
      name,
      targetSize: target_size?.[0],
    })),
    updatePolicy: policyBody(spec),
    targetSize: spec.target_size ?? 0,
    namedPorts: spec.named_port,
    autoHealingPolicies: spec.auto_healing_policies?.map((policy) => ({
      ...camel(policy),
      healthCheck: checkId(policy.health_check),
    })),
    targetPools: spec.target_pools?.map((pool) => idFrom(pool, { collection: 'targetPools', scope: 'region' }, where)),
    distributionPolicy: {
      targetShape: spec.distribution_policy_target_shape,
      zones: spec.distribution_policy_zones?.map((zone) => ({
        zone: `projects/${where.project}/zones/${nameOf(zone)}`,
      })),
    },
  };
}

/**
 * Some calls turn the policy to `OPPORTUNISTIC` and say so only in a warning, so every patch names the policy's type.
 * Should Google override it all the same, the next read shows a difference, and it is sent again.
 */
export function patch(
  context: Context,
  id: string,
  raw: Group,
  changed: JsonObject,
  policy: JsonObject = {},
): Promise<Sent> {
  const updatePolicy = { ...policy, type: policy.type ?? raw.updatePolicy.type };
  return start(context, {
    method: 'PATCH',
    path: id,
    body: { ...changed, updatePolicy, fingerprint: raw.fingerprint },
  });
}

export function patchFields({ context, id, raw, spec, changes }: Edit<GroupSpec, Group>): Promise<Sent> {
  const whole = groupBody(spec, whereIs(id));
  const has = (...fields: string[]): boolean => changes.some(({ field }) => fields.includes(field));
  const changed = {
    ...(has('version', 'instance_template') && { versions: whole.versions }),
    ...(has('description') && { description: markedDescription(spec.description ?? '', context.mark, id) }),
    ...(has('base_instance_name') && { baseInstanceName: whole.baseInstanceName }),
    ...(has('auto_healing_policies') && { autoHealingPolicies: whole.autoHealingPolicies ?? [] }),
    ...(has('target_pools') && { targetPools: whole.targetPools ?? [] }),
    ...(has('distribution_policy_target_shape') && {
      distributionPolicy: { targetShape: spec.distribution_policy_target_shape },
    }),
  };
  // A field that was removed is in the changes, with the value that it goes back to.
  const wanted = { ...spec, ...Object.fromEntries(changes.map(({ field, to }) => [field, to])) };
  return patch(context, id, raw, changed, policyBody(wanted, null));
}
