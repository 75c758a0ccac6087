import { expect, test } from 'vitest';
import { KINDS } from '../../shared/providers/kinds.ts';

const group = (type, isReached = true) => ({ updatePolicy: { type }, status: { versionTarget: { isReached } } });
const GROUP = 'google.region_instance_group_manager';

test.each([
  ['openstack.server', { status: 'ACTIVE' }, { flavor_name: 'big' }, 'restart'],
  ['openstack.server', { status: 'VERIFY_RESIZE' }, { flavor_id: '2' }, 'restart'],
  ['openstack.server', { status: 'ACTIVE' }, { power_state: 'shutoff' }, 'restart'],
  ['openstack.server', { status: 'ACTIVE' }, { name: 'other', metadata: {} }, undefined],
  ['openstack.server', { status: 'SHUTOFF' }, { flavor_name: 'big', power_state: 'active' }, undefined],
  ['openstack.server', { status: 'SHUTOFF', image: 'old' }, { image_name: 'new' }, 'rebuild'],
  ['openstack.server', { status: 'ACTIVE', image: '' }, { image_id: 'unused' }, undefined],
  ['openstack.cluster', {}, { cluster_template_id: 'next' }, 'restart'],
  ['openstack.cluster', {}, { node_count: 3 }, undefined],
  ['google.instance', { status: 'RUNNING' }, { machine_type: 'e2-small' }, 'restart'],
  ['google.instance', { status: 'RUNNING' }, { tags: ['web'] }, undefined],
  ['google.instance', { status: 'TERMINATED' }, { machine_type: 'e2-small' }, undefined],
  ['google.instance_from_template', { status: 'RUNNING' }, { desired_status: 'TERMINATED' }, 'restart'],
  [GROUP, group('PROACTIVE'), { instance_template: 'next' }, 'restart'],
  [GROUP, group('PROACTIVE'), { instance_template: 'next', update_strategy: 'NONE' }, undefined],
  [GROUP, group('PROACTIVE'), { target_size: 4 }, undefined],
  [GROUP, group('OPPORTUNISTIC'), { instance_template: 'next' }, undefined],
  [GROUP, group('OPPORTUNISTIC', false), { update_policy: [{ type: 'PROACTIVE' }] }, 'restart'],
])('%s that is %j and gets %j: %s', async (name, raw, wanted, expected) => {
  const changes = Object.entries(wanted).map(([field, to]) => ({ field, to }));
  expect(KINDS.get(name).disruption({ status: raw.status, raw }, changes)).toBe(expected);
});
