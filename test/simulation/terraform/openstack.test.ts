import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parse } from 'yaml';
import { KINDS } from '../../../shared/providers/kinds.ts';
import type { Managed } from '../../../shared/sdk/index.ts';
import { runInline } from '../../support/cli.ts';
import { volumes } from '../../support/cli-rig.ts';
import { block, sensitive } from '../../support/terraform.ts';
import { projectRig } from './rig.ts';

const VOLUME = 'openstack_blockstorage_volume_v3';
const SERVER = 'openstack_compute_instance_v2';
const SECRET = 'correct-horse-battery';

const attached = (server: object = {}) => ({
  ...volumes(2),
  box: {
    kind: 'openstack.server',
    spec: { image_name: 'tiny', flavor_name: 'tiny', network: { name: 'private' }, ...server },
  },
  mount: { kind: 'openstack.volume_attachment', spec: { instance_id: '${box.id}', volume_id: '${data[0].id}' } },
});

const attachedState = (idOf: (name: string) => string, server: object = {}) => [
  block(
    `${VOLUME}.data`,
    ...[0, 1].map((index_key) => ({ index_key, attributes: { id: idOf(`data[${index_key}]`) } })),
  ),
  block(`${SERVER}.box`, { attributes: { id: idOf('box'), user_data: SECRET }, ...server }),
  block('openstack_compute_volume_attach_v2.mount', {
    attributes: { id: idOf('mount') },
    dependencies: [`${VOLUME}.data`, `${SERVER}.box`],
  }),
];

test('a web tier gets references in place of ids, and is destroyed in order', async () => {
  const example = readFileSync(new URL('../../../examples/web-tier.yaml', import.meta.url), 'utf8');
  const vars = { servers: '1', image: 'tiny', flavor: 'tiny', external: 'public' };
  const { resources } = parse(example.replace(/\$\{var\.(\w+)\}/g, (_, name: keyof typeof vars) => vars[name]));
  const { idOf, takeOver, pawl, held } = await projectRig(resources);
  const neutron = (type: string, name: string) => `openstack_networking_${type}_v2.${name}`;
  const one = (address: string, name: string, ...dependencies: string[]) =>
    block(address, { attributes: { id: idOf(name), region: 'RegionOne' }, dependencies });
  const [pool_id, id] = idOf('member[0]').split('/');

  const { manifest, left_out } = await takeOver([
    one(`data.${neutron('network', 'outside')}`, 'outside'),
    one(neutron('network', 'main'), 'net'),
    one(neutron('subnet', 'main'), 'subnet'),
    one(neutron('router', 'main'), 'router'),
    one(neutron('router_interface', 'uplink'), 'uplink', neutron('router', 'main')),
    one(neutron('secgroup', 'firewall'), 'firewall'),
    one(neutron('secgroup_rule', 'allow'), 'allow_http', neutron('subnet', 'main')),
    one(`module.app.${neutron('port', 'nic')}`, 'port[0]'),
    one(`module.app.${SERVER}.web`, 'web[0]'),
    one('module.app.openstack_blockstorage_volume_v2.data', 'data[0]'),
    one('module.app.openstack_compute_volume_attach_v2.mount', 'mount[0]'),
    one('openstack_lb_loadbalancer_v2.balancer', 'balancer'),
    one('openstack_lb_listener_v2.http', 'http'),
    one('openstack_lb_pool_v2.pool', 'pool', 'openstack_lb_listener_v2.http'),
    block('openstack_lb_member_v2.member', {
      index_key: 'a',
      attributes: { id, pool_id },
      dependencies: [`module.app.${neutron('port', 'nic')}`],
    }),
    one('openstack_lb_monitor_v2.health', 'health'),
    one(neutron('floatingip', 'address'), 'address', neutron('router', 'main')),
    one(
      neutron('floatingip_associate', 'address'),
      'address',
      neutron('router_interface', 'uplink'),
      neutron('router', 'main'),
    ),
  ]);
  expect(left_out.map(({ reason }: { reason: string }) => reason)).toEqual([
    expect.stringContaining('data source'),
    expect.stringContaining('port_id of the floating IP'),
  ]);
  expect(manifest.resources).toMatchObject({
    main_subnet: { import: idOf('subnet'), spec: { network_id: '${main_network.id}' } },
    main_router: { spec: { external_network_id: idOf('outside') } },
    allow: { spec: { security_group_id: '${firewall.id}', remote_ip_prefix: '${main_subnet.cidr}' } },
    app_web: { spec: { network: [{ port: '${app_nic.id}' }] } },
    http: { spec: { default_pool_id: '${pool.id}' } },
    member_a: { spec: { pool_id: '${pool.id}', address: '${app_nic.all_fixed_ips[0]}' } },
    address: { depends_on: ['uplink'], spec: { port_id: '${balancer.vip_port_id}' } },
  });
  expect(manifest.resources.pool.depends_on).toBeUndefined();
  expect([(await pawl('destroy', 'moved', '--yes')).status, held()]).toEqual([0, []]);
});

test('only the mark changes, the stack keeps what it had, and a second run changes nothing', async () => {
  const { idOf, takeOver, apply, held, changingCalls } = await projectRig(attached(), 'theirs');
  await apply(
    { box: { kind: 'openstack.volume', spec: { size: 2 } } },
    { drift: 'report', outputs: { a: '${box.id}' } },
  );
  const before = changingCalls().length;
  const first = await takeOver(attachedState(idOf), { stack: 'web' });
  expect(first.manifest).toMatchObject({ drift: 'report', outputs: { a: '${box.id}' } });
  expect(Object.keys(first.manifest.resources)).toEqual(['box', 'data_0', 'data_1', 'box_server', 'mount']);
  expect(first.manifest.resources.mount.depends_on).toBeUndefined();
  const marking = changingCalls().slice(before);
  expect(marking.map(({ path }) => path.replace(/.*\//, '')).sort()).toEqual(['metadata', 'metadata', 'tags']);

  const second = await takeOver(attachedState(idOf), { stack: 'web' });
  expect([second.manifest, changingCalls().length, held().length]).toEqual([first.manifest, before + 3, 3]);
});

test('an import that was stopped half way is finished by the next', async () => {
  const { idOf, importing, takeOver, changingCalls, simulator } = await projectRig(attached());
  const before = changingCalls().length;
  const stopped = importing(attachedState(idOf));
  await expect.poll(() => changingCalls().length, { interval: 1, timeout: 50_000 }).toBeGreaterThan(before);
  await stopped.interrupt();
  await stopped.done;
  const { resources } = await takeOver(attachedState(idOf));
  expect(Object.keys(resources).sort()).toEqual(['box', 'data_0', 'data_1', 'mount']);
  expect(simulator.calls.filter(({ method }) => method === 'DELETE')).toEqual([]);
});

test('a stack that has drifted is not mended by an import', async () => {
  const { idOf, importing, apply, held, changingCalls } = await projectRig(volumes(1), 'theirs');
  await apply({ own: { kind: 'openstack.volume', spec: { size: 1, name: 'own' } } });
  Object.assign(held()[1] ?? {}, { name: 'renamed' });
  const before = changingCalls().length;
  const state = [block(`${VOLUME}.data`, { attributes: { id: idOf('data[0]') } })];
  const refused = await importing(state, { stack: 'web' }).done;
  expect([refused.status, changingCalls().length]).toEqual([2, before]);
  expect(refused.stderr).toContain('own: Pawl would change its name');
});

test('a resource that would be changed is left out, and what refers to it keeps its id', async () => {
  const { idOf, takeOver, held } = await projectRig(attached());
  const misread = vi.spyOn(KINDS.get('openstack.volume') as Required<Managed>, 'specOf');
  onTestFinished(() => misread.mockRestore());
  misread.mockImplementation(({ id }) =>
    id === idOf('data[0]') ? { size: 1, source_vol_id: idOf('data[1]') } : { size: 2 },
  );
  const { left_out, manifest } = await takeOver(attachedState(idOf));
  expect(left_out.map(({ reason }: { reason: string }) => reason)).toEqual([
    'Pawl would change its size',
    'Pawl would replace it',
  ]);
  expect(manifest.resources.mount.spec).toMatchObject({ instance_id: '${box.id}', volume_id: idOf('data[0]') });
  expect(held().map(({ size }) => size)).toEqual([1, 1]);
});

test('lists what it leaves out, and why', async () => {
  const { idOf, importing, takeOver, held } = await projectRig(volumes(3));
  const volume = (name: string, id: string, more: object = {}) =>
    block(`${VOLUME}.${name}`, { attributes: { id }, ...more });
  await takeOver([volume('a', idOf('data[0]'))], { stack: 'first' });
  Object.assign(held().find(({ id }) => id === idOf('data[2]')) ?? {}, { status: 'error' });
  const hopeless = [
    volume('claimed', idOf('data[0]')),
    volume('broken', idOf('data[2]')),
    volume('gone', '00000000-0000-4000-a000-000000000000'),
    volume('tainted', idOf('data[1]'), { status: 'tainted' }),
    volume('deposed', idOf('data[1]'), { deposed: '0a1b2c3d' }),
    block('openstack_compute_volume_attach_v2.odd', { attributes: { id: SECRET } }),
    block('random_password.db', { attributes: { id: 'none', result: SECRET } }),
  ];
  const nothing = await importing(hopeless).done;
  expect([nothing.status, nothing.json.left_out.length]).toEqual([2, hopeless.length]);

  const { left_out, imported, printed } = await takeOver([
    ...hopeless,
    volume('b', idOf('data[1]')),
    volume('c', idOf('data[1]')),
  ]);
  expect(imported).toEqual([
    { address: `${VOLUME}.b`, name: 'b', kind: 'openstack.volume', id: idOf('data[1]'), withheld: [] },
  ]);
  const reasons = [
    'stack first, as a',
    'status error',
    'not found',
    'tainted',
    'deposed',
    'valid id',
    'in no cloud',
    'the same',
  ];
  expect(left_out).toMatchObject(reasons.map((reason) => ({ reason: expect.stringContaining(reason) })));
  expect(printed).not.toContain(SECRET);
});

test('a secret that the state marks only on another resource is kept out too', async () => {
  const { idOf, takeOver } = await projectRig(attached({ metadata: { url: `db://me:${SECRET}@host` } }));
  const source = { attributes: { id: 'none', result: SECRET }, sensitive_attributes: [sensitive('result')] };
  const { left_out, printed } = await takeOver([...attachedState(idOf), block('random_password.db', source)]);
  expect(left_out[0]).toEqual({
    address: `${SERVER}.box`,
    reason: expect.stringMatching(/^metadata.url is sensitive/),
  });
  expect(printed).not.toContain(SECRET);
});

test('a sensitive value that the cloud shows is never stored, and can be given as a secret', async () => {
  const { idOf, takeOver, env } = await projectRig(attached({ metadata: { token: SECRET, role: 'db' } }));
  const state = attachedState(idOf, { sensitive_attributes: [sensitive('metadata', 'token')] });
  const without = await takeOver(state);
  expect(without.left_out).toEqual([
    { address: `${SERVER}.box`, reason: expect.stringMatching(/^metadata.token is sensitive/) },
  ]);
  expect(without.manifest.resources.mount.spec.instance_id).toBe(idOf('box'));

  const given = await takeOver(state, { env: { PAWL_SECRET_TOKEN: SECRET } });
  expect(given.manifest.resources).toMatchObject({
    box: { spec: { metadata: { token: '${secret.TOKEN}', role: 'db' } } },
    mount: { spec: { instance_id: '${box.id}' } },
  });
  const files = readdirSync(env.PAWL_STATE, { withFileTypes: true }).filter((it) => it.isFile());
  const stored = files.map(({ name }) => readFileSync(join(env.PAWL_STATE, name), 'latin1')).join();
  expect(stored).toContain(idOf('box'));
  expect(stored + without.printed + given.printed).not.toContain(SECRET);
});

test.each([
  [['import', 'web', 'box', '--terraform-state', 'x'], 'Usage: pawl import [STACK] --terraform-state FILE'],
  [['import', '--terraform-state', 'x'], "Give the state's folder with -f, or else a STACK"],
  [['import', 'web'], "missing required argument 'NAME'"],
])('pawl %j is refused', async (args, message) => {
  expect(await runInline(args)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
});

test("a rule's zeros are those of the cloud, since a state has 0 for what is not set", async () => {
  const rule = (spec: object) => ({
    kind: 'openstack.security_group_rule',
    spec: { security_group_id: '${group.id}', direction: 'ingress', protocol: 'icmp', ...spec },
  });
  const rules = { all: rule({}), reply: rule({ port_range_min: 0 }) };
  const { idOf, takeOver } = await projectRig({ group: { kind: 'openstack.security_group' }, ...rules });
  const { manifest } = await takeOver(
    Object.keys(rules).map((name) =>
      block(`openstack_networking_secgroup_rule_v2.${name}`, {
        attributes: { id: idOf(name), port_range_min: 0, port_range_max: 0 },
      }),
    ),
  );
  const bounds = ({ spec }) => [spec.port_range_min, spec.port_range_max];
  expect(bounds(manifest.resources.all)).toEqual([undefined, undefined]);
  expect(bounds(manifest.resources.reply)).toEqual([0, undefined]);
});
