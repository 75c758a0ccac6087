import { rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { handle } from '../../functions/index.ts';
import { LIMITS } from '../../shared/base/index.ts';
import { checkCompiled } from '../../shared/config/compiled/check.ts';
import { installationOf } from '../../shared/engine/index.ts';
import { withNewNames } from '../../shared/engine/stack/renames.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { isManaged } from '../../shared/sdk/index.ts';
import { parseEvent } from '../../shared/service/events/incoming.ts';
import { FRAGMENTS } from '../simulation/chaos/fragments.ts';
import { prepareFor } from '../simulation/chaos/load-balancing.ts';
import { KEY } from '../simulation/chaos/weather.ts';
import { start } from '../simulation/engine/stacks.ts';
import { cliRig } from '../support/cli-rig.ts';
import { compiled, manifest, ref, resource } from '../support/compiled.ts';
import { seeded } from '../support/memory.ts';

const MINUTE = 60_000;
const idsOf = ({ resources }) => Object.fromEntries(Object.entries(resources).map(([name, { id }]) => [name, id]));
const errorsOf = ({ resources }) => Object.values(resources).flatMap(({ error }) => error ?? []);
const parse = (data) =>
  parseEvent({ id: '', body: JSON.stringify({ type: 'pawl.stack.apply', data }), queuedAt: 0 }, KINDS).action.manifest;

/** What the simulated clouds have made and not deleted, and how many creates that took. */
function watch(simulator) {
  const seen = { live: new Set(), creates: 0 };
  simulator.onEffect(({ action, id }) => {
    if (action === 'delete') seen.live.delete(id);
    if (action === 'create') seen.creates += Number(Boolean(seen.live.add(id)));
  });
  return seen;
}

describe('addresses with odd keys', () => {
  const addressOf = (name, at) =>
    `module.größe["eu west"].t_v.${name.replace(/\[.*/, '')}["${at} a/b],~r1@*\\"é\\n${'名'.repeat(at % 2 ? 900 : 1)}"]`;

  it.each(Object.keys(FRAGMENTS))('are marked, found again by an older store, and deleted: %s', async (fragment) => {
    const { pawl, simulator } = start({ env: { PAWL_IMAGE_HOSTS: 'http://127.0.0.1:1', PAWL_KEY: KEY } });
    const seen = watch(simulator);
    prepareFor([fragment], simulator.openstack);
    const written = JSON.parse(JSON.stringify(FRAGMENTS[fragment]((first) => first, 'shop')));
    if (fragment === 'image') written.golden.spec.web_download = true;
    const { resources } = parse({ stack: 'shop', resources: written });
    const renamed = new Map(resources.map(({ name }, at) => [name, addressOf(name, at)]));
    const data = compiled(
      resources.map((it) => ({
        ...it,
        name: renamed.get(it.name),
        spec: withNewNames(it.spec, renamed),
        dependencies: it.dependencies.map((name) => renamed.get(name)),
      })),
    );
    await installationOf(pawl.runtime);
    const backup = pawl.store.items;
    const first = await pawl.apply(data);
    expect(errorsOf(first)).toEqual([]);
    expect(Math.max(...pawl.store.items.flatMap(({ key }) => [key.partition.length, key.id.length]))).toBeLessThan(100);
    // These bear no mark.
    if (['bgpvpn', 'keypair', 'lb_quota', 'quotas', 'endpoint', 'grouped', 'scoped', 'builtin'].includes(fragment))
      return;
    const { creates } = seen;
    const marked = (status) =>
      Object.entries(idsOf(status)).filter(([name]) => {
        const kind = KINDS.get(status.resources[name].kind);
        return isManaged(kind) && kind.identity !== 'key';
      });

    await pawl.pass(3 * MINUTE);
    pawl.store.restore(backup);
    pawl.queue.messages = [];
    pawl.runtime = { ...pawl.runtime };
    const second = await pawl.apply(data);
    expect(errorsOf(second)).toEqual([]);
    expect(marked(second)).toEqual(marked(first));
    expect(seen.creates).toBe(creates);
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
  });
});

describe('rounds and renames', () => {
  const network = (name, more = {}) => resource(name, 'openstack.network', { name: 'n' }, more);
  const subnet = (name, on, cidr, more = {}) => resource(name, 'openstack.subnet', { network_id: ref(on), cidr }, more);
  const port = (name, net, on, more = {}) =>
    resource(name, 'openstack.port', { network_id: ref(net), fixed_ip: [{ subnet_id: ref(on) }] }, more);
  const volume = (name) => resource(name, 'openstack.volume', { size: 1 });
  const [NET, SUB, PORT] = ['module.a["x y"].t.net', 'module.a["x y"].t.sub[0]', 't.port["~@]"]'];
  const moved = [network(NET, { renames: ['t.net'] }), subnet(SUB, NET, '10.2.0.0/24', { renames: ['t.sub'] })];
  const REQUESTS = [
    compiled([
      network('t.net'),
      subnet('t.sub', 't.net', '10.1.0.0/24'),
      port('t.port[0]', 't.net', 't.sub'),
      volume('t.left'),
      volume('t.gone'),
    ]),
    compiled(moved, { deferred: ['t.port'], forget: ['t.left'] }),
    compiled([...moved, port(PORT, NET, SUB, { renames: ['t.port[0]'] })], { forget: ['t.left'] }),
  ];

  it.each(Array.from({ length: 16 }, (_, seed) => seed))('survive kills and repeats with seed %i', async (seed) => {
    const { pawl, simulator, volumes } = start({ seed });
    const random = seeded(seed);
    const seen = watch(simulator);
    const killed = new Error('killed');
    // A worker dies before or after any write or send, and does nothing more.
    const doomed = () => {
      let isDead = false;
      const dying =
        (call) =>
        async (...args) => {
          isDead ||= random() < 0.04;
          const result = isDead ? undefined : await call(...args);
          isDead ||= random() < 0.04;
          if (isDead) throw killed;
          return result;
        };
      const { store, queue, transport } = pawl.runtime;
      return {
        ...pawl.runtime,
        store: {
          get: (key) => store.get(key),
          list: (...args) => store.list(...args),
          overdue: (...args) => store.overdue(...args),
          put: dying((...args) => store.put(...args)),
          remove: dying((...args) => store.remove(...args)),
        },
        queue: { send: dying((sendings) => queue.send(sendings)) },
        transport: (request) => (isDead ? Promise.reject(killed) : transport(request)),
      };
    };
    pawl.deliver = async (message) => {
      const isDone = await handle(doomed(), message.queue, message).then(
        () => true,
        (error) => (error === killed ? false : Promise.reject(error)),
      );
      if (!isDone || random() < 0.2)
        pawl.queue.messages.push({ ...message, dueAt: pawl.clock.now() + random() * 3000 });
    };

    const first = idsOf(await pawl.apply(REQUESTS[0]));
    const round = { ...REQUESTS[1], allow_delete: true };
    if (seed % 2) await pawl.submit('pawl.stack.apply', round);
    else {
      expect((await pawl.apply(round)).phase).toBe('ready');
      expect(volumes()).toHaveLength(2);
    }
    const status = await pawl.apply({ ...REQUESTS[2], allow_delete: true });
    expect(status).toMatchObject({ phase: 'ready', resources: { [NET]: { id: first['t.net'] } } });
    expect(status.resources[PORT].outputs.all_fixed_ips).toEqual([expect.stringMatching(/^10\.2\./)]);
    expect((await pawl.destroy('shop')).phase).toBe('destroyed');
    await pawl.pass(10 * MINUTE);
    expect([...seen.live]).toEqual([first['t.left']]);
  });
});

describe('a stack at the limit', () => {
  const at = (index, rest) => `module.site["eu-west-${Math.floor(index / 50)}"].${rest}`;
  const stack = (user_data) =>
    Array.from({ length: LIMITS.resourcesInStack / 2 }, (_, index) => {
      const port = at(index, `openstack_networking_port_v2.node[${index % 50}]`);
      const name = `node-${index}`;
      const server = { name, image_name: 'ubuntu', flavor_name: 'small', metadata: { role: 'web' }, user_data };
      const box = at(index, `openstack_compute_instance_v2.node[${index % 50}]`);
      return [
        resource(port, 'openstack.port', { name, network_id: '1a6e0000-0000-4000-a000-000000000001' }),
        resource(box, 'openstack.server', { ...server, network: [{ port: ref(port) }] }, { protect: false }),
      ];
    }).flat();

  it('fits in an event', () => {
    expect(parse(compiled(stack('x'.repeat(1200)))).resources).toHaveLength(LIMITS.resourcesInStack);
  });

  it('is refused by its size before its resources are read', () => {
    expect(checkCompiled(manifest(stack('x'.repeat(2400))), KINDS)).toMatchObject([
      { resource: '', code: 'too_large' },
    ]);
  });
});

describe('the command line', () => {
  it('publishes a compiled stack, takes it back after a lost store, and forgets by address', async () => {
    const { pawl, file, env, simulator } = await cliRig();
    const seen = watch(simulator);
    const stack = 'a-folder-whose-name-leaves-a-mark-little-room-for-more';
    const [net, sub] = ['network_v2.main', 'subnet_v2.main["a/b]~@*\\"é"]'].map(
      (name) => `module.net["eu west"].openstack_networking_${name}`,
    );
    const resources = [
      resource(net, 'openstack.network'),
      resource(sub, 'openstack.subnet', { network_id: ref(net), cidr: '10.9.0.0/24' }),
      resource('openstack_blockstorage_volume_v3.data[0]', 'openstack.volume', { size: 1 }),
    ];
    const event = file({ type: 'pawl.stack.apply', data: compiled(resources, { stack }) });
    const before = idsOf((await pawl('publish', event, '--json')).json);
    expect(Object.keys(before)).toHaveLength(3);

    rmSync(env.PAWL_STATE, { recursive: true });
    const refused = await pawl('publish', event);
    const advice = /"pawl (sweep .*?)"/.exec(refused.stdout + refused.stderr)?.[1].split(' ') ?? [];
    expect((await pawl(...advice, '--yes')).status).toBe(0);
    expect([idsOf((await pawl('publish', event, '--json')).json), seen.creates]).toEqual([before, 3]);

    expect((await pawl('forget', stack, sub)).stdout).toContain(`${sub} is no longer part of`);
    expect((await pawl('import', stack, sub, 'openstack.subnet', before[sub])).status).toBe(0);
    expect(idsOf((await pawl('status', stack, '--json')).json)).toEqual(before);
  });
});
