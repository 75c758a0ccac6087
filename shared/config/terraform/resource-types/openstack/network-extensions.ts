import { NUMBER } from '../../../../language/values/types.ts';
import type { Declaration, Declarations } from '../declaration.ts';
import { TAGGED, TEXT_SET } from './common.ts';

const REVISED = { revision_number: { type: NUMBER } };
const TIMES = 'created_at updated_at';

const rule = (type: string, more: Partial<Declaration> = {}): Declaration => ({
  kind: `openstack.qos_${type}_rule`,
  ...more,
});

const EGRESS = { defaults: { direction: 'egress' } };

export const NETWORK_EXTENSIONS: Declarations = {
  networking_addressscope_v2: {
    kind: 'openstack.address_scope',
    required: 'name',
    computed: 'shared project_id',
    plain: 'project_id',
    defaults: { ip_version: 4 },
  },
  networking_subnetpool_v2: {
    kind: 'openstack.subnet_pool',
    gives: TIMES,
    attributes: { ...REVISED, all_tags: TEXT_SET },
    required: 'name',
    computed: 'project_id default_prefixlen min_prefixlen max_prefixlen ip_version',
    sets: 'tags',
    plain: 'project_id',
  },
  networking_trunk_v2: {
    kind: 'openstack.trunk',
    attributes: { all_tags: TEXT_SET },
    required: 'sub_port.segmentation_type sub_port.segmentation_id',
    computed: 'tenant_id',
    sets: 'sub_port tags',
    plain: 'name tenant_id port_id',
  },
  networking_qos_policy_v2: {
    kind: 'openstack.qos_policy',
    gives: TIMES,
    attributes: { ...REVISED, all_tags: TEXT_SET },
    computed: 'project_id',
    sets: 'tags',
    plain: 'name project_id',
  },
  networking_qos_bandwidth_limit_rule_v2: rule('bandwidth_limit', EGRESS),
  networking_qos_dscp_marking_rule_v2: rule('dscp_marking'),
  networking_qos_minimum_bandwidth_rule_v2: rule('minimum_bandwidth', EGRESS),
};

export const NETWORK_EXTENSIONS_DATA: Declarations = {
  networking_addressscope_v2: {
    kind: 'openstack.address_scope',
    lookup: 'one',
    without: 'id',
    plain: 'name project_id',
  },
  networking_subnetpool_v2: {
    kind: 'openstack.subnet_pool',
    lookup: 'one',
    without: 'id',
    gives: `${TIMES} prefixes`,
    attributes: { ...REVISED, ...TAGGED },
    sets: 'tags prefixes',
    plain: 'name project_id',
    dropsEmpty: 'shared is_default',
  },
  networking_trunk_v2: {
    kind: 'openstack.trunk',
    lookup: 'one',
    without: 'id tenant_id',
    gives: 'sub_port',
    attributes: { ...TAGGED, project_id: { output: 'tenant_id' } },
    sets: 'tags',
    plain: 'name project_id port_id',
    dropsEmpty: 'admin_state_up',
  },
  networking_qos_policy_v2: {
    kind: 'openstack.qos_policy',
    lookup: 'one',
    without: 'id',
    gives: TIMES,
    attributes: { ...REVISED, ...TAGGED },
    sets: 'tags',
    plain: 'name project_id',
    dropsEmpty: 'shared is_default',
  },
  networking_qos_bandwidth_limit_rule_v2: rule('bandwidth_limit', {
    lookup: 'one',
    without: 'direction',
    gives: 'direction',
  }),
  networking_qos_dscp_marking_rule_v2: rule('dscp_marking', { lookup: 'one' }),
  networking_qos_minimum_bandwidth_rule_v2: rule('minimum_bandwidth', { lookup: 'one' }),
};
