import { describe, expect, test } from 'vitest';
import { closest, didYouMean } from '../../../shared/base/suggest.ts';
import { unknownKind } from '../../../shared/config/manifest/kind-names.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';

const WORDS = ['id', 'size', 'name', 'flavor_name', 'flavor_id', 'availability_zone', 'x'];

test.each([
  ['szie', 'size'],
  ['Size', 'size'],
  ['flavorName', 'flavor_name'],
  ['flavour_id', 'flavor_id'],
  ['flavour', 'flavor_name'],
  ['zone', 'availability_zone'],
  ['colour', undefined],
  ['y', undefined],
  ['', undefined],
])('%j suggests %j', (word, expected) => {
  expect(closest(word, WORDS)).toBe(expected);
});

test('a suggestion can be appended to any message', () => {
  expect([didYouMean('nmae', WORDS), didYouMean('colour', WORDS)]).toEqual([' (did you mean "name"?)', '']);
});

test.each([
  ['volume_size', ['volume_type'], undefined],
  ['ip_address', ['mac_address'], undefined],
  ['address', ['mac_address'], undefined],
  ['ip', ['id'], undefined],
  ['access_ip_v6', ['access_ip_v4'], undefined],
  ['max_size', ['min_size', 'size'], undefined],
  ['key_name', ['name'], undefined],
  ['name', ['dns_name'], undefined],
  ['count', ['service_account'], undefined],
  ['port', ['port_security_enabled'], undefined],
  ['type', ['volume_type', 'source_type'], undefined],
  ['security_group', ['no_security_groups', 'security_group_ids'], 'security_group_ids'],
  ['size_gb', ['size'], 'size'],
  ['desc', ['description'], 'description'],
  ['ubuntu', ['ubuntu-24.04'], 'ubuntu-24.04'],
  ['availabilty_zome', ['availability_zone'], 'availability_zone'],
])('%j among %j suggests %j, and nothing that means another thing', (word, known, expected) => {
  expect(closest(word, known)).toBe(expected);
});

describe('an unknown kind', () => {
  const suggested = (name: string) => /did you mean "(.*)"/.exec(unknownKind(name, KINDS))?.[1];

  test.each([
    ...['quota', 'policy', 'group', 'volume_type', 'route'].map((name) => `openstack.${name}`),
    'openstack_db_instance_v1',
    'openstack_fw_rule_v2',
    'openstack_sharedfilesystem_snapshot_v2',
    'google_sql_database_instance',
    'google.storage_bucket_object',
    'google.instance_group_manager',
    'google.router',
    'aws_instance',
    'aws_ebs_volume',
    'pawl.group',
  ])('%s leads to no kind that is another thing', (name) => {
    expect(suggested(name)).toBeUndefined();
  });

  test.each([
    ['opnstack.servr', 'openstack.server'],
    ['openstack.disk', 'openstack.volume'],
    ['google.volume', 'google.disk'],
    ['google.server', 'google.instance'],
    ['openstack.listener', 'openstack.lb_listener'],
    ['openstack_lb_l7policy_v2', 'openstack.lb_l7_policy'],
    ['openstack_lb_loadbalancer_v2', 'openstack.loadbalancer'],
    ['openstack_networking_floatingip_v2', 'openstack.floating_ip'],
    ['openstack_bgpvpn_port_associate_v2', 'openstack.bgpvpn_port_association'],
    ['openstack_networking_floatingip_associate_v2', 'openstack.floating_ip_association'],
    ['google_container_cluster', 'google.cluster'],
  ])('%s leads to %s', (name, kind) => {
    expect(suggested(name)).toBe(kind);
  });

  test("that is a server's flavor does not lead to a load balancer's", () => {
    expect(suggested('openstack_compute_flavor_v2')).toBe('openstack.flavor');
  });
});
