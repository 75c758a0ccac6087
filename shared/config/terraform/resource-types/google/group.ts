import { applying } from '../../../../language/evaluate/residual.ts';
import { number } from '../../../../language/values/make.ts';
import { BOOL, listOf, objectOf, STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { argument, blocksIn, either, NULL, onlyIf, prefer, textOf } from '../arguments.ts';
import type { Declaration, Refuse } from '../declaration.ts';
import { COUNT, inBlocks, LINK, unshown, unsupported } from './common.ts';
import { byNameOrLink } from './machines.ts';
import { dataSource, type Resource, resource } from './resource.ts';

/** The provider sends a percentage if it has one, and otherwise the fixed number or 0. Google refuses two zeros. */
function adjustPolicy(policy: Map<string, Value>): void {
  const get = (field: string): Value => policy.get(field) ?? NULL;
  const isGiven = (limit: string): Value =>
    applying('v != null', { v: either(get(`max_${limit}_fixed`), get(`max_${limit}_percent`)) });
  const others = { surge: isGiven('unavailable'), unavailable: isGiven('surge') };
  for (const [limit, isOtherGiven] of Object.entries(others)) {
    policy.set(`max_${limit}_fixed`, either(get(`max_${limit}_fixed`), onlyIf(isOtherGiven, number(0))));
    prefer(policy, `max_${limit}_percent`, `max_${limit}_fixed`);
  }
}

function adjust(spec: Map<string, Value>, config: ObjectValue, refuse: Refuse): void {
  inBlocks(spec, 'update_policy', adjustPolicy);
  inBlocks(spec, 'version', (version) => inBlocks(version, 'target_size', (size) => prefer(size, 'percent', 'fixed')));
  const type = argument(blocksIn(argument(config, 'update_policy'))[0], 'type');
  const waits = argument(config, 'wait_for_instances');
  const rolls = type.kind === 'string' && type.value === 'PROACTIVE';
  if (textOf(config, 'wait_for_instances_status') === 'UPDATED' && waits.kind === 'bool' && waits.value && !rolls)
    refuse(['wait_for_instances_status'], 'Pawl waits for UPDATED only with an update_policy of type PROACTIVE');
}

const MANAGER: Resource = {
  kind: 'google.region_instance_group_manager',
  without: 'instance_template update_strategy',
  gives: 'self_link creation_timestamp instance_group',
  attributes: {
    instance_group_manager_id: COUNT,
    status: { type: listOf(objectOf([['is_stable', BOOL]])), read: '[{ is_stable = v == "STABLE" }]' },
    'version.instance_template': LINK,
    wait_for_instances_status: { type: STRING, optional: true, field: false },
    ...unshown('fingerprint'),
    ...unsupported({ number: 'target_stopped_size target_suspended_size' }),
  },
  required: 'name base_instance_name version update_policy.type update_policy.minimal_action',
  computed: `project target_size distribution_policy_zones distribution_policy_target_shape update_policy
    update_policy.max_surge_fixed update_policy.max_unavailable_fixed`,
  sets: 'named_port target_pools distribution_policy_zones',
  plain: 'name project self_link instance_group',
  keepsEmpty: 'target_size update_policy.max_surge_fixed update_policy.max_unavailable_fixed',
  defaults: { wait_for_instances: false, wait_for_instances_status: 'STABLE', 'version.target_size.fixed': 0 },
  fixed: { deletion_policy: 'DELETE', list_managed_instances_results: 'PAGELESS' },
  lacks: `all_instances_config instance_flexibility_policy instance_lifecycle_policy resource_policies standby_policy
    stateful_disk stateful_external_ip stateful_internal_ip target_size_policy params update_policy.min_ready_sec`,
  advice: {
    instance_template: 'Write it in a version block',
    update_strategy: 'Write an update_policy block',
    rolling_update_policy: 'Write an update_policy block',
  },
  adjust,
};

export const GROUP: Declaration = resource(MANAGER);

export const GROUP_DATA: Declaration = dataSource(
  MANAGER,
  `description base_instance_name version target_size update_policy named_port distribution_policy_zones
    distribution_policy_target_shape target_pools auto_healing_policies`,
  byNameOrLink('self_link'),
);
