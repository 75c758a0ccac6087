import { expect, test } from 'vitest';
import { typeNamed, whyNoType, withNullForUnreadable } from '../../../shared/config/terraform/resource-types/index.ts';
import { string } from '../../../shared/language/values/make.ts';
import { marked } from '../../../shared/language/values/marks.ts';
import { held, instanceOf, ref, sent, settled } from '../../support/resource-types.ts';

const SERVER = 'openstack_compute_instance_v2';
const RULE = 'openstack_networking_secgroup_rule_v2';
const PORT = 'openstack_networking_port_v2';
const SUBNET = 'openstack_networking_subnet_v2';
const NETWORK = 'openstack_networking_network_v2';
const ROUTER = 'openstack_networking_router_v2';
const VOLUME = 'openstack_blockstorage_volume_v3';
const KEYPAIR = 'openstack_compute_keypair_v2';
const MEMBER = 'openstack_lb_member_v2';

const OTHER = { other: { id: 'x', empty: '', zero: 0, none: [], nothing: null, text: 't', no: false } };
const later = (output: string) => ref('other', output);
const FROM_VOLUME = { source_type: 'volume', destination_type: 'volume', uuid: ref('other') };
const FROM_IMAGE = { source_type: 'image', destination_type: 'local', uuid: 'i' };
const absent = undefined;

test.each<[string, object, object]>([
  [
    SERVER,
    { key_pair: '', user_data: '', tags: [], metadata: {} },
    { key_pair: absent, user_data: absent, tags: absent },
  ],
  [SERVER, { key_pair: later('empty'), tags: later('none') }, { key_pair: absent, tags: absent }],
  [SERVER, { key_pair: later('text'), tags: later('nothing') }, { key_pair: 't', tags: absent }],
  [SERVER, { power_state: later('nothing') }, { power_state: 'active' }],
  [SERVER, { metadata: { a: null, b: 1 } }, { metadata: { b: '1' } }],
  [SERVER, { image_id: ref('other'), image_name: 'n' }, { image_id: 'x', image_name: absent }],
  [SERVER, { image_id: '', image_name: 'n' }, { image_id: absent, image_name: 'n' }],
  [SERVER, { image_id: later('empty'), image_name: 'n' }, { image_id: absent, image_name: 'n' }],
  [SERVER, { flavor_id: later('text'), flavor_name: 'n' }, { flavor_id: 't', flavor_name: absent }],
  [SERVER, { image_name: 'n', block_device: FROM_VOLUME }, { image_name: absent }],
  [SERVER, { image_id: 'i', block_device: [FROM_IMAGE, FROM_VOLUME] }, { image_id: 'i' }],
  [SERVER, { image_id: 'i', block_device: { ...FROM_IMAGE, destination_type: later('text') } }, { image_id: absent }],
  [
    SERVER,
    { block_device: { ...FROM_VOLUME, volume_size: later('zero'), volume_type: '' } },
    { block_device: [{ ...FROM_VOLUME, uuid: 'x', boot_index: 0, delete_on_termination: false, multiattach: false }] },
  ],
  [SERVER, { availability_zone: 'a:host' }, { availability_zone: absent, availability_zone_hints: 'a:host' }],
  [SERVER, { network: { name: 'n', port: '', access_network: true } }, { network: [{ name: 'n' }] }],
  [SERVER, { scheduler_hints: { group: '' } }, { scheduler_hints: absent }],
  [RULE, { protocol: 'icmp', port_range_min: 8, port_range_max: 0 }, { port_range_min: 8, port_range_max: absent }],
  [NETWORK, { external: later('no'), shared: false, mtu: 0 }, { external: absent, shared: false, mtu: absent }],
  [SUBNET, {}, { ip_version: 4, enable_dhcp: true, no_gateway: false }],
  [SUBNET, { allocation_pools: { start: 'a', end: 'b' } }, { allocation_pool: [{ start: 'a', end: 'b' }] }],
  [
    SUBNET,
    { host_routes: { destination_cidr: 'a', next_hop: 'b' } },
    { host_routes: [{ destination: 'a', nexthop: 'b' }] },
  ],
  [ROUTER, { external_gateway: 'a', external_network_id: later('empty') }, { external_network_id: 'a' }],
  [PORT, { security_group_ids: [ref('other'), ref('other')] }, { security_group_ids: ['x'] }],
  [
    PORT,
    { allowed_address_pairs: [{ ip_address: 'b' }, { ip_address: 'a' }, { ip_address: 'b' }] },
    { allowed_address_pairs: [{ ip_address: 'a' }, { ip_address: 'b' }] },
  ],
  [MEMBER, { weight: 0, monitor_port: 0 }, { weight: 0, monitor_port: absent }],
  [
    'openstack_lb_pool_v2',
    { listener_id: ref('other'), loadbalancer_id: 'b' },
    { listener_id: 'x', loadbalancer_id: absent },
  ],
  ['openstack_containerinfra_cluster_v1', { node_count: 0 }, { node_count: 0 }],
  ['openstack_containerinfra_clustertemplate_v1', {}, { floating_ip_enabled: false }],
  [`data.${SUBNET}`, { dhcp_disabled: true, name: '' }, { dhcp_enabled: false, name: absent }],
  ['data.openstack_compute_flavor_v2', { disk: 0, min_ram: 0 }, { disk: 0, min_ram: absent }],
])('the spec of %s, case %#', (address, config, expected) => {
  const { spec, refusals } = instanceOf(address, config);
  const fields = sent(spec, OTHER);
  expect(Object.fromEntries(Object.keys(expected).map((name) => [name, fields[name]]))).toEqual(expected);
  expect(refusals).toEqual([]);
});

test.each<[string, object, string]>([
  [VOLUME, { multiattach: true }, 'multiattach: Cinder no longer takes it'],
  [VOLUME, { source_replica: later('text'), multiattach: false }, 'source_replica: Cinder no longer takes it'],
])('%s refuses what Pawl cannot do, case %#', (address, config, message) => {
  expect(instanceOf(address, config).refusals).toEqual([expect.stringContaining(message)]);
});

const nic = (uuid: string, port: string) => ({
  uuid,
  name: `net-${uuid}`,
  port,
  mac: `m-${port}`,
  fixed_ip_v4: `ip-${port}`,
  fixed_ip_v6: '',
});
const NICS = { network: [nic('a', '1'), nic('b', '3'), nic('a', 'x'), nic('a', '2')], access_ip_v4: 'ip-1' };
const BLOCKS = [{ uuid: 'a' }, { name: 'net-b', access_network: true }, { port: ref('other') }, { name: 'net-a' }];
const shown = (uuid: string, port: string, access_network = false) => ({ ...nic(uuid, port), access_network });

test.each<[string, object, string, object, unknown]>([
  [
    SERVER,
    { network: BLOCKS },
    'network',
    NICS,
    [shown('a', '1'), shown('b', '3', true), shown('a', 'x'), shown('a', '2')],
  ],
  [SERVER, { network: BLOCKS }, 'access_ip_v4', NICS, 'ip-3'],
  [SERVER, { network: { name: 'net-a' } }, 'network', NICS, [shown('a', '1')]],
  [SERVER, {}, 'network', { network: [nic('a', '1')] }, [shown('a', '1')]],
  [SERVER, { user_data: 'abc' }, 'user_data', {}, 'a9993e364706816aba3e25717850c26c9cd0d89d'],
  [SERVER, { block_device: FROM_VOLUME }, 'image_id', {}, 'Attempt to boot from volume - no image supplied'],
  [SERVER, {}, 'created', { created: '2026-01-02T13:04:05Z' }, '2026-01-02 13:04:05 +0000 UTC'],
  [SERVER, { availability_zone: '' }, 'availability_zone', { availability_zone: 'nova' }, 'nova'],
  [SERVER, {}, 'tags', {}, []],
  [SERVER, {}, 'security_groups', { security_groups: ['b', 'a'] }, ['a', 'b']],
  [SUBNET, {}, 'gateway_ip', { gateway_ip: null }, ''],
  [SUBNET, {}, 'prefix_length', {}, null],
  [NETWORK, {}, 'segments', { segments: null }, []],
  [NETWORK, {}, 'name', { name: 'web-net' }, 'web-net'],
  [PORT, { fixed_ip: { subnet_id: ref('other') } }, 'fixed_ip', {}, [{ subnet_id: 'x', ip_address: '' }]],
  [
    PORT,
    {},
    'binding',
    { binding: [{ host_id: null, profile: { a: 1 }, vnic_type: 'normal', vif_details: { b: true, c: { d: 1 } } }] },
    [{ host_id: '', profile: '{"a":1}', vnic_type: 'normal', vif_type: '', vif_details: { b: 'true', c: '{"d":1}' } }],
  ],
  [
    ROUTER,
    { external_fixed_ip: { subnet_id: 's' } },
    'external_fixed_ip',
    { external_fixed_ip: [{ subnet_id: 's', ip_address: 'a' }] },
    [{ subnet_id: 's', ip_address: 'a' }],
  ],
  ['openstack_lb_l7rule_v2', {}, 'id', { id: 'policy/rule' }, 'rule'],
  [KEYPAIR, { name: 'k', user_id: 'u' }, 'id', {}, 'k'],
  [`data.${NETWORK}`, {}, 'shared', { shared: true }, 'true'],
  ['data.openstack_images_image_v2', { tags: ['a'] }, 'tags', { tags: ['a', 'b'] }, ['a', 'b']],
])('an attribute of %s, case %#', (address, config, name, self, expected) => {
  expect(settled(instanceOf(address, config).get(name), { ...OTHER, self })).toEqual(expected);
});

test('an id stays a plain reference, in an attribute and in a spec', () => {
  const id = instanceOf(PORT, {}, 'nic').get('id');
  const reference = { type: { kind: 'string' }, residual: { type: 'input', input: { resource: 'nic', path: ['id'] } } };
  expect(id).toMatchObject(reference);
  expect(instanceOf('openstack_networking_floatingip_v2', { port_id: id }).spec.entries.get('port_id')).toMatchObject(
    reference,
  );
});

test('each instance reads its own outputs', () => {
  const addresses = ['a', 'b'].map((name) => instanceOf(PORT, {}, name).get('all_fixed_ips'));
  const outputs = { a: { all_fixed_ips: ['1'] }, b: { all_fixed_ips: ['2'] } };
  expect(addresses.map((value) => settled(value, outputs))).toEqual([['1'], ['2']]);
});

test('a server has as many networks as blocks before it is made', () => {
  expect(instanceOf(SERVER, { network: BLOCKS }).get('network')).toMatchObject({ items: { length: 4 } });
});

test("an ignored argument is read from the cloud, and not from today's configuration", () => {
  const { get } = instanceOf(SERVER, { name: 'new', key_pair: 'k' }, 'self', [['name']]);
  expect([settled(get('name'), { self: { name: 'old' } }), settled(get('key_pair'))]).toEqual(['old', 'k']);
});

test('what is sensitive is marked in the spec and in the attributes', () => {
  const { spec, get } = instanceOf(SERVER, {
    admin_pass: 'p',
    user_data: held(marked(string('u'))),
    tags: [held(marked(string('t')))],
  });
  for (const name of ['admin_pass', 'user_data', 'tags']) {
    expect([spec.entries.get(name)?.sensitive, get(name).sensitive], name).toEqual([true, true]);
  }
});

test('an attribute that Pawl cannot give is an error alone, and null in the whole resource', () => {
  const { attributes, get } = instanceOf('openstack_compute_floatingip_v2', { pool: 'p' });
  expect(() => settled(get('instance_id'))).toThrow('Pawl cannot give the attribute "instance_id"');
  const self = { id: 'i', region: 'r', address: 'a', fixed_ip: null };
  expect(settled(withNullForUnreadable(attributes), { self })).toEqual({
    ...self,
    pool: 'p',
    fixed_ip: '',
    instance_id: null,
  });
});

test('a computed argument that is left out is left alone', () => {
  const leftAlone = (config: object) => {
    const { type, config: value } = instanceOf(ROUTER, config);
    return type.fieldsLeftAlone(value);
  };
  expect(leftAlone({ external_network_id: '' })).toContain('external_network_id');
  expect(leftAlone({ external_gateway: 'a' })).not.toContain('external_network_id');
  expect(leftAlone({})).not.toContain('description');
});

test('arguments and fields lead to each other', () => {
  const [subnet, server] = [instanceOf(SUBNET, {}).type, instanceOf(SERVER, {}).type];
  expect(subnet.fieldsOf(['host_routes', 1, 'next_hop'])).toEqual([['host_routes', 1, 'nexthop']]);
  expect(subnet.argumentOf(['host_routes', 1, 'nexthop'])).toEqual(['host_routes', 1, 'next_hop']);
  expect(server.fieldsOf(['metadata', 'name'])).toEqual([['metadata', 'name']]);
  expect(server.fieldsOf(['availability_zone'])).toEqual([['availability_zone'], ['availability_zone_hints']]);
  expect(server.fieldsOf(['all_metadata'])).toEqual([]);
});

test.each<[string, object, string, string]>([
  [MEMBER, { pool_id: 'p' }, 'q/m', 'q/m'],
  ['openstack_networking_portforwarding_v2', { floatingip_id: 'f' }, 'p', 'f/p'],
  ['openstack_lb_monitor_v2', {}, 'm/p', 'm'],
  [KEYPAIR, { user_id: 'u' }, 'k', 'u/k'],
])('the id to import %s by', (address, given, id, expected) => {
  const { type, config } = instanceOf(address, given);
  expect(type.importId(id, config)).toBe(expected);
});

test.each<['managed' | 'data', string, string]>([
  ['managed', 'openstack_dns_quota_v2', 'Pawl has no kind for the resource type "openstack_dns_quota_v2" yet'],
  ['managed', 'openstack_compute_instence_v2', `(did you mean "${SERVER}"?)`],
  ['data', RULE, 'only a resource type of that name'],
  ['managed', 'openstack_constructor', 'There is no resource type'],
  ['data', 'archive_file', 'of the archive provider yet'],
  ['data', 'aws_ami', 'belongs to the provider "aws". Pawl runs no plugins'],
])('why there is no %s type %s', (mode, name, reason) => {
  expect(typeNamed(mode, name)).toBeUndefined();
  expect(whyNoType(mode, name)).toContain(reason);
});
