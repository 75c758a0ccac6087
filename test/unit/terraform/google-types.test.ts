import { expect, test } from 'vitest';
import { providerNamed } from '../../../shared/config/terraform/providers/index.ts';
import { object } from '../../../shared/language/values/make.ts';
import { configOf, held, instanceOf, ref, sent, settled } from '../../support/resource-types.ts';

const BOX = 'projects/q/zones/z-1-b/instances/box';
const OUTPUTS = { box: { id: BOX, name: 'box', link: BOX, none: 0, two: 2 } };
const MACHINE = { name: 'a', machine_type: 'm', network_interface: {} };
const INSTANCE = { ...MACHINE, boot_disk: { source: 'd' } };
const GROUP = { name: 'g', base_instance_name: 'g', version: { instance_template: 't' } };
const POLICY = { type: 'PROACTIVE', minimal_action: 'REPLACE' };
const bucketWith = (condition: object) => ({
  name: 'b',
  location: 'US',
  lifecycle_rule: { action: { type: 'Delete' }, condition },
});
const gpus = (...counts: unknown[]) => ({
  ...INSTANCE,
  guest_accelerator: counts.map((count) => ({ type: 't', count })),
});

test.each<[string, object, string, unknown]>([
  ['compute_disk', { name: 'a', size: 0, image: '' }, '', { name: 'a', type: 'pd-standard' }],
  ['compute_instance', INSTANCE, 'boot_disk', [{ source: 'd', auto_delete: true }]],
  ['compute_instance', gpus(0, 1), 'guest_accelerator', [{ type: 't', count: 1 }]],
  ['compute_instance', gpus(ref('box', 'none'), ref('box', 'two')), 'guest_accelerator', [{ type: 't', count: 2 }]],
  [
    'compute_instance_from_template',
    { name: 'a', source_instance_template: 't', scheduling: {} },
    '',
    { name: 'a', source_instance_template: 't', scheduling: [{}] },
  ],
  [
    'compute_instance_template',
    { ...MACHINE, disk: [{ boot: false }, { source: 'd' }] },
    'disk',
    [
      { auto_delete: true, disk_type: 'pd-standard' },
      { auto_delete: true, source: 'd' },
    ],
  ],
  ['compute_attached_disk', { instance: 'box', disk: 'd', zone: 'z' }, 'zone', 'z'],
  ['compute_attached_disk', { instance: BOX, disk: 'd', zone: 'z' }, 'zone', undefined],
  ['compute_attached_disk', { instance: ref('box', 'name'), disk: 'd', project: 'p' }, 'project', 'p'],
  ['compute_attached_disk', { instance: ref('box', 'link'), disk: 'd', project: 'p' }, 'project', undefined],
  ['compute_region_instance_group_manager', { ...GROUP, target_size: 0 }, 'target_size', 0],
  [
    'compute_region_instance_group_manager',
    { ...GROUP, update_policy: { ...POLICY, max_surge_percent: 20 } },
    'update_policy',
    [{ ...POLICY, max_surge_percent: 20, max_unavailable_fixed: 0 }],
  ],
  [
    'compute_region_instance_group_manager',
    { ...GROUP, version: { instance_template: 't', target_size: { percent: 5 } } },
    'version.0.target_size',
    [{ percent: 5 }],
  ],
  ['storage_bucket', bucketWith({ age: 0 }), 'lifecycle_rule.0.condition', [{ with_state: 'ANY' }]],
  ['storage_bucket', bucketWith({ send_age_if_zero: false }), 'lifecycle_rule.0.condition.0.age', undefined],
  ['storage_bucket', bucketWith({ send_age_if_zero: true }), 'lifecycle_rule.0.condition.0.age', 0],
  ['storage_bucket', bucketWith({ age: 3, send_age_if_zero: true }), 'lifecycle_rule.0.condition.0.age', 3],
  ['container_cluster', { name: 'k' }, '', { name: 'k', network: 'default', deletion_protection: true }],
])('%s sends what the provider does (%#)', (type, config, path, expected) => {
  const { spec, refusals } = instanceOf(`google_${type}`, config);
  expect(refusals).toEqual([]);
  expect((path.match(/\w+/g) ?? []).reduce((it, key) => it[key], sent(spec, OUTPUTS))).toEqual(expected);
});

test.each<[string, object, RegExp]>([
  ['google_compute_disk', { name: 'a', deletion_policy: 'ABANDON' }, /^deletion_policy: .*removed block/],
  ['google_compute_instance', { ...INSTANCE, enable_display: true }, /^enable_display: /],
  ['google_compute_instance', { ...MACHINE, boot_disk: { mode: 'READ_ONLY' } }, /^boot_disk.0.mode: .*READ_WRITE/],
  ['google_container_cluster', { name: 'k', enable_shielded_nodes: false }, /^enable_shielded_nodes: /],
  ['google_container_cluster', { name: 'k', remove_default_node_pool: true }, /one pool/],
  ['data.google_compute_image', { filter: 'name = a', most_recent: true }, /^filter: /],
  ['data.google_compute_instance', {}, /Give name or self_link/],
])('%s refuses %j', (type, config, message) => {
  expect(instanceOf(type, config).refusals).toEqual([expect.stringMatching(message)]);
});

test("a regional disk's attachment is imported by the provider's id", () => {
  const { type, config } = instanceOf('google_compute_attached_disk', { instance: BOX, disk: 'regions/r/disks/d' });
  expect(type.importId(`${BOX}/d`, config)).toBe(`${BOX}/regionDisks/d`);
});

function configure(name: string, given: object) {
  const [type, refusals] = [providerNamed(name), [] as string[]];
  if (!type) throw new Error(`There is no provider ${name}`);
  const settings = type.configure(configOf(type.schema, given), name, (path) => refusals.push(path.join('.')));
  return { ...settings, refusals };
}

test("a provider block's place and labels reach each type that takes them, with no login", () => {
  const block = configure('google-beta', { project: 'p', zone: 'z-1-b', default_labels: { a: '1', b: '2' } });
  expect([block.cloud, block.env]).toEqual([undefined, undefined]);
  const under = (address: string, given: object) => {
    const { type, config } = instanceOf(address, given);
    const defaults = Object.entries(block.defaultsFor(type)).filter(([name]) => !(name in given));
    return { type, config: object(new Map([...config.entries, ...defaults])) };
  };
  const specOf = ({ type, config }: ReturnType<typeof under>) =>
    sent(
      type.specOf(config, () => {}),
      OUTPUTS,
    );
  const disk = under('google_compute_disk', { name: 'd', labels: held(object([['b', ref('box', 'name')]])) });
  expect(specOf(disk)).toMatchObject({ project: 'p', zone: 'z-1-b', labels: { a: '1', b: 'box' } });
  const { entries } = disk.type.attributesOf(disk.config, (output) => ref('self', output), []);
  const labels = [...entries].filter(([name]) => /^(terraform_)?labels$/.test(name));
  expect(settled(object(labels), OUTPUTS)).toEqual({ labels: { b: 'box' }, terraform_labels: { a: '1', b: 'box' } });
  expect(specOf(under('google_compute_region_instance_group_manager', GROUP)).region).toBe('z-1');
  const cluster = specOf(under('google_container_cluster', { name: 'k' }));
  expect(cluster).toMatchObject({ location: 'z-1-b', resource_labels: { a: '1', b: '2' } });
  expect(specOf(under('data.google_compute_disk', { name: 'd' }))).toEqual({ name: 'd', project: 'p', zone: 'z-1-b' });
});

test('an OpenStack block that only says where needs no login, and "" is unset', () => {
  const block = configure('openstack', { cloud: 'lab', region: 'r', password: '', max_retries: 3, use_octavia: true });
  expect(block).toMatchObject({ cloud: 'lab', refusals: [] });
  expect(block.env).toBeUndefined();
  const { type } = instanceOf('openstack_networking_network_v2', {});
  expect(settled(object(Object.entries(block.defaultsFor(type))))).toEqual({ region: 'r' });
});

test("a login's name depends on whose it is, and not on its secret", () => {
  const nameOf = (user_name: string, password: string) => configure('openstack', { user_name, password }).cloud;
  expect(nameOf('a', 'one')).toBe(nameOf('a', 'two'));
  expect(nameOf('a', 'one')).not.toBe(nameOf('b', 'one'));
});

test.each<[string, object]>([
  ['openstack', { swauth: true }],
  ['openstack', { system_scope: true }],
  ['openstack', { endpoint_type: 'private' }],
  ['google', { scopes: ['https://www.googleapis.com/auth/compute'] }],
  ['google', { universe_domain: 'example.com' }],
])('provider %s refuses %j', (name, given) => {
  expect(configure(name, given).refusals).toEqual(Object.keys(given));
});

test('use_octavia = false is refused only where there is a load balancer', () => {
  const { defaultsFor, refusals } = configure('openstack', { use_octavia: false });
  defaultsFor(instanceOf('openstack_networking_network_v2', {}).type);
  expect(refusals).toEqual([]);
  defaultsFor(instanceOf('openstack_lb_loadbalancer_v2', {}).type);
  expect(refusals).toEqual(['use_octavia']);
});
