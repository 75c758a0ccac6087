import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../shared/base/index.ts';
import { IMAGE, KEYS, os } from '../chaos/fragments.ts';
import { addNextImage, NEXT_IMAGE } from '../chaos/rolling.ts';
import { compiled, killAt, ref, resource } from './compiled.ts';
import { phasesOf, server, stackOf, start } from './stacks.ts';

const count = 3;
const nodes = (spec = {}, more = {}) => ({ ...server({ name: 'n${index}', ...spec }), count, ...more });
const app = (resources, more = {}) => stackOf(resources, { allow_delete: true, ...more });
const reimaged = { image_id: NEXT_IMAGE };
const resized = { flavor_name: 'small' };
const booted = (disk = {}, spec = {}, more = {}) => ({
  boot: os('volume', { size: 1, image_id: IMAGE, ...disk }, { count }),
  node: nodes(
    {
      image_name: undefined,
      block_device: [{ source_type: 'volume', destination_type: 'volume', uuid: '${boot[index].id}', boot_index: 0 }],
      ...spec,
    },
    more,
  ),
});
const balanced = (pool = {}) => ({
  net: os('network', {}),
  sub: os('subnet', { network_id: '${net.id}', cidr: '10.70.0.0/24' }),
  front: os('loadbalancer', { vip_subnet_id: '${sub.id}' }),
  pool: os('lb_pool', { loadbalancer_id: '${front.id}', protocol: 'TCP', lb_method: 'ROUND_ROBIN' }, pool),
  pulse: os('lb_monitor', { pool_id: '${pool.id}', type: 'TCP', delay: 2, timeout: 1, max_retries: 1 }),
});
const backend = (key) => ({ address: `\${node[${key}].access_ip_v4}`, protocol_port: 80 });
const MEMBERS = {
  lb_member: os('lb_member', { pool_id: '${pool.id}', ...backend('index') }, { count }),
  lb_members: os('lb_members', { pool_id: '${pool.id}', member: [0, 1, 2].map(backend) }),
};

/** Watches the cloud after each call: which nodes go out of service in which order, and how many are out at once. */
async function running(resources, isServing = (_world, _server) => true) {
  const world = start();
  const { pawl, servers } = world;
  addNextImage(world.simulator);
  expect((await pawl.apply(resources.stack ? resources : app(resources))).phase).toBe('ready');
  const names = servers().map(({ name }) => name);
  const seen = { order: [] as string[], most: 0 };
  let down: string[] = [];
  const { transport } = pawl.runtime;
  pawl.runtime.transport = async (request) => {
    const answer = await transport(request);
    const up = servers().filter((it) => it.vmState === 'active' && !it.taskState && isServing(world, it));
    const now = names.filter((name) => !up.some((it) => it.name === name));
    seen.order.push(...now.filter((name) => !down.includes(name)));
    seen.most = Math.max(seen.most, now.length);
    down = now;
    return answer;
  };
  return { ...world, seen, ids: () => Object.fromEntries(servers().map(({ name, id }) => [name, id])) };
}

const ONE_BY_ONE = { order: ['n0', 'n1', 'n2'], most: 1 };

describe('a roll', () => {
  const keyed = (name) => ({
    key: os('keypair', { name, public_key: KEYS[0] }),
    node: nodes({ key_pair: '${key.name}' }),
  });
  const noted = (at) => ({
    note: { kind: 'builtin.terraform_data', spec: { triggers_replace: at } },
    node: nodes({ user_data: '${note.id}' }),
  });
  const onAll = { depends_on: ['boot'] };
  const eleven = (disk) => ({
    ...booted(disk, {}, onAll),
    boot: os('volume', { size: 1, image_id: IMAGE, ...disk }, { count: 11 }),
  });
  const plugged = (disk = {}) => ({
    node: nodes(),
    data: os('volume', { size: 1, ...disk }, { count }),
    plug: os('volume_attachment', { instance_id: '${node[index].id}', volume_id: '${data[index].id}' }, { count }),
  });
  const hasDisk = (_, { disks }) => disks.length > 0;

  it.each<[string, object, object, typeof hasDisk?]>([
    ['a replacement', { node: nodes() }, { node: nodes({ user_data: 'b' }) }],
    ['a rebuild', { node: nodes() }, { node: nodes({ image_name: 'next' }) }],
    ['a resize', { node: nodes() }, { node: nodes(resized) }],
    ['a new image on the boot volumes', booted(), booted(reimaged)],
    ['that, where each waits for all the volumes', booted({}, {}, onAll), booted(reimaged, {}, onAll)],
    ['that, where each used to wait for all', booted({}, {}, onAll), booted(reimaged)],
    ['that, through a group', eleven({}), eleven(reimaged)],
    ['a new key pair that they share', keyed('a'), keyed('b')],
    ['a new value in the script of each', noted(1), noted(2)],
    ['new data volumes', plugged(), plugged({ image_id: IMAGE }), hasDisk],
  ])('takes one node at a time for %s, as its plan says', async (_, before, after, isServing) => {
    const { pawl, seen } = await running(before, isServing);
    const { rollouts, warnings } = await pawl.plan(app(after));
    expect([rollouts, warnings]).toEqual([
      [{ block: 'node', batch: 1, order: ['node[0]', 'node[1]', 'node[2]'] }],
      undefined,
    ]);
    const began = pawl.clock.now();
    expect((await pawl.apply(app(after))).phase).toBe('ready');
    expect(seen).toEqual(ONE_BY_ONE);
    // No step was left to be woken by its due time.
    expect(pawl.clock.now() - began).toBeLessThan(20_000);
    expect((await pawl.plan(app(after))).changes).toEqual([]);
    expect(pawl.store.items.filter(({ key }) => key.partition === 'rolls')).toEqual([]);
  });

  it.each([
    ['the request', { batch: 2 }, {}, 2],
    ['the resource', {}, { rollout: { batch: 2 } }, 2],
    ['the request, over the resource', { batch: 'all' }, { rollout: { batch: 2 } }, 3],
  ])('takes as many as %s says', async (_, request, more, most) => {
    const { pawl, seen } = await running({ node: nodes() });
    const data = app({ node: nodes(resized, more) }, request);
    expect((await pawl.plan(data)).rollouts?.[0]?.batch).toBe(most);
    expect([(await pawl.apply(data)).phase, seen.most]).toEqual(['ready', most]);
  });

  it.each([0, 1.5, 'some'])('refuses the batch %j', async (batch) => {
    const { pawl } = start();
    await expect(pawl.plan(app({ node: nodes() }, { batch }))).rejects.toThrow(/batch/);
    await expect(pawl.plan(app({ node: nodes({}, { rollout: { batch } }) }))).rejects.toThrow(/batch/);
  });

  it.each([
    ['scaling in', 'pawl.stack.apply', app({ node: nodes({}, { count: 1 }) }), 2],
    ['a destroy', 'pawl.stack.destroy', { stack: 'app' }, 3],
  ])('leaves %s parallel', async (_, type, data, deleted) => {
    const { pawl, simulator, changes } = await running({ node: nodes() });
    simulator.hold('server_delete');
    await pawl.submit(type, data);
    await pawl.pass(2000);
    expect(changes().filter(({ method }) => method === 'DELETE')).toHaveLength(deleted);
  });

  it('spans the instances of a module, and makes each successor first if asked', async () => {
    const cluster = (user_data, create_first = false) =>
      compiled(
        ['a', 'b', 'c'].flatMap((key, at) => {
          const [disk, box] = ['disk', 'box'].map((name) => `module.m["${key}"].t.${name}`);
          const spec = { ...server().spec, name: `n${at}`, user_data };
          return [
            resource(box, 'openstack.server', spec, { create_first }),
            resource(disk, 'openstack.volume', { size: 1 }),
            resource(`${box}_disk`, 'openstack.volume_attachment', { instance_id: ref(box), volume_id: ref(disk) }),
          ];
        }),
        { allow_delete: true },
      );
    const { pawl, seen } = await running(cluster('a'), hasDisk);
    expect((await pawl.apply({ ...cluster('b'), allow_delete: true })).phase).toBe('ready');
    expect((await pawl.apply({ ...cluster('c', true), allow_delete: true })).phase).toBe('ready');
    expect(seen).toEqual({ order: [...ONE_BY_ONE.order, ...ONE_BY_ONE.order], most: 1 });
  });

  it('rolls a block only when the block that it needs is done', async () => {
    const both = (user_data, disk) => ({
      lead: { ...server({ name: 'l${index}', user_data }), count: 2 },
      ...booted(disk, { user_data: '${lead[0].id} ${lead[1].id}' }),
    });
    const { pawl, seen } = await running(both('a', {}));
    expect((await pawl.apply(app(both('b', reimaged)))).phase).toBe('ready');
    expect(seen).toEqual({ order: ['l0', 'l1', 'n0', 'n1', 'n2'], most: 1 });
  });

  it('ends right where each node has the address of every port, and the ports are replaced', async () => {
    const peers = (on) => ({
      net: os('network', {}, { count: 2 }),
      sub: os('subnet', { network_id: '${net[index].id}', cidr: '10.${index}.0.0/24' }, { count: 2 }),
      port: os('port', { network_id: `\${net[${on}].id}` }, { count, depends_on: ['sub'] }),
      node: nodes({
        network: [{ port: '${port[index].id}' }],
        user_data: [0, 1, 2].map((at) => `\${port[${at}].all_fixed_ips[0]}`).join(),
      }),
    });
    const { pawl, seen } = await running(peers(0));
    expect([(await pawl.apply(app(peers(1)))).phase, seen.most]).toEqual(['ready', 1]);
    expect((await pawl.plan(app(peers(1)))).changes).toEqual([]);
  });

  it('says so where the nodes must all let go of what is deleted first', async () => {
    const on = (cidr) => ({
      net: os('network', {}),
      sub: os('subnet', { network_id: '${net.id}', cidr }),
      node: nodes({ network: [{ uuid: '${net.id}' }], user_data: '${sub.id}' }),
    });
    const { pawl } = await running(on('10.1.0.0/24'));
    const { rollouts, warnings } = await pawl.plan(app(on('10.1.0.0/23')));
    expect([rollouts?.[0]?.batch, warnings?.[0]?.message]).toEqual([
      3,
      expect.stringMatching(/go down together, as sub/),
    ]);
    expect((await pawl.apply(app(on('10.1.0.0/23')))).phase).toBe('ready');
  });

  it('starts with a node that is down already', async () => {
    const { pawl, seen, other, ids } = await running(booted());
    other('POST', 'nova', `/servers/${ids().n2}/action`, { 'os-stop': null });
    await pawl.pass(MINUTE);
    const after = app(booted(reimaged));
    expect((await pawl.plan(after)).rollouts?.[0]?.order).toEqual(['node[2]', 'node[0]', 'node[1]']);
    expect([(await pawl.apply(after)).phase, seen]).toEqual(['ready', { order: ['n2', 'n0', 'n1'], most: 1 }]);
  });

  it.each([1, 2])('stops at the first failure, and the same request carries on (batch %i)', async (batch) => {
    const five = (spec = {}) => app({ node: nodes(spec, { count: 5 }) }, { batch });
    const { pawl, seen, simulator, ids } = await running(five());
    const before = ids();
    const mend = simulator.fail('server_boot');
    const status = await pawl.apply(five({ user_data: 'b' }));
    expect(status.phase).toBe('failed');
    expect(status.resources['node[4]']).toMatchObject({ phase: 'blocked', id: before.n4 });
    expect(status.resources['node[4]'].error?.message).toMatch(
      /^The roll of node has stopped, as node\[0\] has failed/,
    );
    await pawl.pass(MINUTE);
    expect(seen.order).toHaveLength(batch);
    mend();
    expect([(await pawl.apply(five({ user_data: 'b' }))).phase, seen.most]).toEqual(['ready', batch]);
  });

  it('stays stopped while its nodes look for lost creates', async () => {
    const { pawl, simulator } = start();
    simulator.inject({ method: 'POST', path: /\/servers$/, times: count, status: 500 });
    expect((await pawl.apply(app({ node: nodes() }))).phase).toBe('ready');
    simulator.fail('server_boot');
    expect((await pawl.apply(app({ node: nodes({ user_data: 'b' }) }))).phase).toBe('failed');
    await pawl.pass(MINUTE);
    const [history, calls] = [await pawl.history('app'), simulator.calls.length];
    await pawl.pass(3 * MINUTE);
    expect(simulator.calls.slice(calls).some(({ path }) => path.includes('/servers/detail'))).toBe(true);
    expect(await pawl.history('app')).toEqual(history);
  });

  it('takes no second node down for a new revision in mid-roll, and says what each waits for', async () => {
    const { pawl, seen } = await running(booted());
    await pawl.submit('pawl.stack.apply', app(booted(reimaged)));
    await pawl.until(() => seen.order.length === 2);
    const status = await pawl.status('app');
    expect(status.resources['boot[2]']).toMatchObject({
      phase: 'waiting',
      note: 'waiting for its turn, after node[1]',
    });
    expect((await pawl.apply(app(booted(reimaged, resized)))).phase).toBe('ready');
    expect(seen).toEqual({ order: ['n0', 'n1', 'n0', 'n2'], most: 1 });
  });

  it('goes on from the node that is down when its block is renamed in mid-roll', async () => {
    const { pawl, seen } = await running({ node: nodes() });
    await pawl.submit('pawl.stack.apply', app({ node: nodes(resized) }));
    await pawl.until(() => seen.order.length === 2);
    const status = await pawl.apply(app({ box: nodes({ user_data: 'b' }, { moved_from: 'node' }) }));
    expect([status.phase, seen.most, seen.order.slice(-2)]).toEqual(['ready', 1, ['n0', 'n2']]);
    expect(pawl.store.items.filter(({ key }) => key.partition === 'rolls')).toEqual([]);
  });

  it('holds for the instances that a request names for replacing', async () => {
    const { pawl, seen } = await running({ node: nodes() });
    const status = await pawl.apply(app({ node: nodes() }, { replace: ['node[2]', 'node[0]'] }));
    expect([status.phase, seen]).toEqual(['ready', { order: ['n0', 'n2'], most: 1 }]);
  });

  it('holds for requests that each change one instance', async () => {
    const { pawl, seen } = await running({ node: nodes() });
    for (const target of ['node[2]', 'node[0]'])
      await pawl.submit('pawl.stack.apply', app({ node: nodes(resized) }, { target: [target] }));
    expect([(await pawl.settle('app')).phase, seen.order.sort(), seen.most]).toEqual(['ready', ['n0', 'n2'], 1]);
  });

  it('holds when drift is mended', async () => {
    const { pawl, seen, servers, simulator } = await running({ node: nodes() });
    for (const it of servers()) it.flavor = simulator.openstack.nova.flavors[1];
    expect([(await pawl.request('pawl.stack.mend', { stack: 'app' })).phase, seen]).toEqual(['ready', ONE_BY_ONE]);
  });

  it.each([14, 19])('survives a kill at write %i, with every message doubled', async (nth) => {
    const { pawl, seen } = await running({ node: nodes() });
    const wasKilled = killAt(pawl, nth, nth % 2 === 0);
    expect([(await pawl.apply(app({ node: nodes(resized) }))).phase, wasKilled(), seen]).toEqual([
      'ready',
      true,
      ONE_BY_ONE,
    ]);
  });
});

describe('a roll in which a list shifts', () => {
  const addressed = (hosts: number[]) => ({
    net: os('network', {}),
    sub: os('subnet', { network_id: '${net.id}', cidr: '10.70.0.0/24' }),
    node: nodes(
      { network: [{ uuid: '${sub.network_id}', fixed_ip_v4: `10.70.0.\${[${hosts}][index]}` }] },
      { count: hosts.length },
    ),
  });
  const mounted = (disks: number[]) => ({
    node: nodes({}, { count: disks.length }),
    data: os('volume', { size: 1 }, { count: 4 }),
    plug: os(
      'volume_attachment',
      { instance_id: '${node[index].id}', volume_id: `\${data[[${disks}][index]].id}` },
      { count: disks.length },
    ),
  });
  const plugged = (ports: number[]) => ({
    ...addressed([]),
    port: os('port', { network_id: '${sub.network_id}' }, { count: 4 }),
    node: nodes({ network: [{ port: `\${port[[${ports}][index]].id}` }] }, { count: ports.length }),
  });
  const lists = Object.entries({
    addresses: (all) => addressed(all.map((it) => it + 10)),
    ports: plugged,
    volumes: mounted,
  });

  it.each(lists)('gives a new node what an old one lets go of in its turn: %s', async (_, stack) => {
    const { pawl } = await running(stack([1, 2]));
    expect((await pawl.apply(app(stack([0, 1, 2])))).phase).toBe('ready');
  });

  it.each(lists)(
    'stops at once where a node needs what a later one has, and says how to go on: %s',
    async (_, stack) => {
      const { pawl } = await running(stack([0, 1, 2]));
      const began = pawl.clock.now();
      const { resources } = await pawl.apply(app(stack([1, 2, 3])));
      const failed = Object.values(resources).filter(({ phase }) => phase === 'failed');
      expect(failed).toMatchObject([
        { error: { message: expect.stringMatching(/\[1\] keeps until its own turn.*--batch all/) } },
      ]);
      expect(pawl.clock.now() - began).toBeLessThan(MINUTE);
      expect((await pawl.apply(app(stack([0, 1, 2])))).phase).toBe('ready');
      expect((await pawl.apply(app(stack([1, 2, 3]), { batch: 'all' }))).phase).toBe('ready');
    },
  );
});

describe('a roll behind a load balancer', () => {
  const addressOf = ({ simulator }, { id }) =>
    [...simulator.openstack.neutron.ports.values()].find(({ device_id }) => device_id === id)?.fixed_ips[0].ip_address;
  const isInPool = (world, it) =>
    [...world.simulator.openstack.octavia.parts.values()].some(({ fields }) => fields.address === addressOf(world, it));
  const pooled = (kind, spec = {}, pool = {}) => ({
    ...balanced(pool),
    node: nodes(spec, { timeouts: { update: '20s' } }),
    members: MEMBERS[kind],
  });
  /** A monitor that passes each server but those that `isSick`. */
  const monitor = (world, isSick) => {
    world.simulator.openstack.octavia.check = (address) =>
      world.servers().some((it) => addressOf(world, it) === address && !isSick(it)) ? 'ONLINE' : 'ERROR';
  };

  it.each([
    ['lb_member', {}],
    ['lb_members', {}],
    ['lb_member', { depends_on: ['node'] }],
  ])('puts each node back in the pool before the next: %s %j', async (kind, pool) => {
    const { pawl, seen } = await running(pooled(kind, {}, pool), isInPool);
    const after = app(pooled(kind, { user_data: 'b' }, pool));
    expect([(await pawl.apply(after)).phase, seen]).toEqual(['ready', ONE_BY_ONE]);
    expect((await pawl.plan(after)).changes).toEqual([]);
  });

  it.each(Object.keys(MEMBERS))('stops at a node that does not get healthy, until it does: %s', async (kind) => {
    const world = await running(pooled(kind));
    const { pawl, seen } = world;
    monitor(world, ({ flavor }) => flavor.name === 'small');
    const status = await pawl.apply(app(pooled(kind, resized)));
    expect(phasesOf(status)).toMatchObject({ 'node[0]': 'blocked', 'node[1]': 'blocked', 'node[2]': 'blocked' });
    expect(status.resources['node[2]'].error?.message).toMatch(
      /node\[0\] is not healthy after 20 s: \S+ port 80 is ERROR/,
    );
    expect(seen.order).toEqual(['n0']);
    monitor(world, () => false);
    await pawl.until(async () => (await pawl.status('app')).phase === 'ready');
    expect(seen).toEqual(ONE_BY_ONE);
  });

  it('goes on when the block is renamed while a node waits to be back in the pool', async () => {
    const { pawl, seen, simulator } = await running(pooled('lb_members'), isInPool);
    const heal = simulator.inject({ method: 'PUT', path: '/members', status: 503 });
    await pawl.submit('pawl.stack.apply', app(pooled('lb_members', { user_data: 'b' })));
    await pawl.until(async () => (await pawl.status('app')).resources['node[0]'].note === 'waiting for members');
    const renamed = JSON.parse(JSON.stringify(pooled('lb_members', { user_data: 'b' })).replaceAll('node', 'box'));
    await pawl.submit('pawl.stack.apply', app({ ...renamed, box: { ...renamed.box, moved_from: 'node' } }));
    heal();
    expect([(await pawl.settle('app')).phase, seen]).toEqual(['ready', ONE_BY_ONE]);
  });

  it('does not trust a monitor that has yet to notice', async () => {
    const world = await running(pooled('lb_member'));
    const { pawl, seen } = world;
    const began = pawl.clock.now();
    monitor(world, ({ flavor }) => flavor.name === 'small' && pawl.clock.now() > began + 12_000);
    expect([(await pawl.apply(app(pooled('lb_member', resized)))).phase, seen.order]).toEqual(['failed', ['n0']]);
  });

  it('takes an unhealthy node first, and no healthy one while it stays so', async () => {
    const world = await running(pooled('lb_member'));
    monitor(world, ({ name }) => name === 'n1');
    const status = await world.pawl.apply(app(pooled('lb_member', resized)));
    expect([status.phase, world.seen.order]).toEqual(['failed', ['n1']]);
  });
});

it('a roll first brings back a node that is missing and waits for a later one', async () => {
  const stack = (image_id: string) => {
    return compiled([
      resource('a', 'openstack.volume', { size: 1, image_id: IMAGE }),
      resource('b', 'openstack.volume', { size: 1, image_id }),
      ...['a', 'b'].map((disk, at) =>
        resource(
          `node[${at}]`,
          'openstack.server',
          {
            ...server({ name: `n${at}`, image_name: undefined }).spec,
            block_device: [{ source_type: 'volume', uuid: ref(disk), boot_index: 0 }],
          },
          { dependencies: ['b'] },
        ),
      ),
    ]);
  };
  const { pawl, other, seen, ids } = await running(stack(IMAGE));
  other('DELETE', 'nova', `/servers/${ids().n0}`);
  await pawl.pass(MINUTE);
  expect((await pawl.apply({ ...stack(NEXT_IMAGE), allow_delete: true })).phase).toBe('ready');
  expect(seen).toEqual({ order: ['n0', 'n1'], most: 1 });
});
