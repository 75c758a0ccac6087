import { describe, expect, test } from 'vitest';
import { hop, ROUTED } from '../scenarios/openstack/associations.ts';
import { byHand, found, LAN, os, port, routed } from '../scenarios/openstack/networking/parts.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';

const ssh = { ip_protocol: 'tcp', from_port: 22, to_port: 22, cidr: '0.0.0.0/0' };
const onLan = { network: [{ uuid: '${net.id}' }] };
const errorsOf = ({ resources }) => Object.values<{ error?: object }>(resources).flatMap(({ error }) => error ?? []);

test.each([
  [os('floating_ip_association', { floating_ip: '192.0.2.1' }), 'Give port_id or instance_id'],
  [os('floating_ip_association', { floating_ip: 'public', port_id: 'p' }), 'Must be an IP address'],
  [os('interface_attachment', { instance_id: 's', port_id: 'p', network_id: 'n' }), 'Give port_id or network_id'],
  [os('interface_attachment', { instance_id: 's', port_id: 'p', fixed_ip: '10.0.0.1' }), 'not both'],
  [os('router_route', { router_id: 'r', ...hop(2), destination_cidr: '192.0.2.1' }), 'Must be a CIDR'],
  [os('security_group', { rule: { ...ssh, self: true } }), 'Give one of cidr'],
  [os('security_group', { rule: { ...ssh, from_port: -1 } }), 'the lower first'],
  [os('security_group', { rule: { ...ssh, ip_protocol: 'icmp', from_port: -1 } }), 'ICMP type and code'],
  [os('server_group', {}), 'Give a policy'],
  [os('server_group', { policies: 'apart' }), 'Must be affinity'],
  [os('server_group', { policies: 'affinity', rules: { max_server_per_host: 2 } }), 'Only the policy'],
])('%j is refused before any call', async (it, message) => {
  const stage = simulatedStage();
  await expect(stage.attempt({ it })).rejects.toThrow(message);
  expect(stage.calls).toEqual([]);
});

test('a server undoes none of its associations, and its successor gets them all', async () => {
  const stage = simulatedStage();
  const { neutron } = stage.simulator.openstack;
  const stack = (user_data: string) => ({
    ...routed(),
    own: os('security_group'),
    more: os('security_group'),
    box: stage.server({ ...onLan, user_data, security_groups: ['${own.name}'] }),
    ip: os('floating_ip', { pool: 'public' }),
    nic: port(undefined, { no_security_groups: true }),
    exposed: os('floating_ip_association', { floating_ip: '${ip.address}', instance_id: '${box.id}' }),
    given: os('interface_attachment', { instance_id: '${box.id}', port_id: '${nic.id}' }, { depends_on: ['exposed'] }),
    made: os(
      'interface_attachment',
      { instance_id: '${box.id}', network_id: '${net.id}' },
      { depends_on: ['exposed'] },
    ),
    guarded: os('port_security_group_association', { port_id: '${exposed.port_id}', security_group_ids: '${more.id}' }),
  });
  const before = neutron.ports.size;
  for (const user_data of ['one', 'two']) {
    const id = await stage.apply(stack(user_data), { allow_delete: true });
    await stage.expectNoChanges(stack(user_data));
    const first = neutron.ports.get(String(neutron.floatingIps.get(id('ip'))?.port_id));
    expect(first).toMatchObject({ device_id: id('box'), security_groups: [id('own'), id('more')] });
    expect(await stage.cloud.portsOf(id('box'))).toHaveLength(3);
    expect(neutron.ports.get(id('nic'))?.security_groups).toEqual([]);
  }
  expect((await stage.pawl.plan({ stack: stage.stack, resources: {}, allow_delete: true })).problems).toEqual([]);
  await stage.destroy();
  expect(neutron.ports.size).toBe(before);
});

describe('a floating IP of another stack', () => {
  async function setUp() {
    const stage = simulatedStage();
    const base = await stage.apply({ ip: os('floating_ip', { pool: 'public' }) }, { stack: 'base' });
    const ip = stage.simulator.openstack.neutron.floatingIps.get(base('ip'));
    const stack = (user_data = 'one') => ({
      ...routed(),
      spare: port(),
      box: stage.server({ ...onLan, user_data }),
      it: os('floating_ip_association', { floating_ip: ip?.floating_ip_address, instance_id: '${box.id}' }),
    });
    return { stage, ip, stack, id: await stage.apply(stack()) };
  }

  test('is in the way of neither a replacement nor a destroy, and is kept', async () => {
    const { stage, ip, stack } = await setUp();
    expect(await stage.actions(stack('two'))).toEqual({ box: 'replace', it: 'replace' });
    await stage.apply(stack('two'), { allow_delete: true });
    expect(await stage.actions({})).toMatchObject({ leg: 'delete' });
    await stage.destroy();
    expect(stage.simulator.openstack.neutron.floatingIps.get(String(ip?.id))).toMatchObject({ port_id: null });
  });

  test('is neither taken back nor released once somebody has pointed it elsewhere', async () => {
    const { stage, ip, stack, id } = await setUp();
    await byHand(stage, '/floatingips', 'floatingip').put(String(ip?.id), { port_id: id('spare') });
    expect(errorsOf(await stage.attempt(stack()))).toMatchObject([
      { message: expect.stringContaining('Free it first') },
    ]);
    const { it: _, ...rest } = stack();
    await stage.apply(rest);
    expect(ip?.port_id).toBe(id('spare'));
  });
});

test("two of a stack's floating IPs can swap ports, and one that was moved by hand is moved back", async () => {
  const stage = simulatedStage();
  const pointing = (ip: string, to: string) =>
    os('floating_ip_association', { floating_ip: `\${${ip}.address}`, port_id: `\${${to}.id}` });
  const ip = os('floating_ip', { pool: 'public' });
  const base = { ...routed(), a: port(), b: port(), c: port(), x: ip, y: ip };
  const id = await stage.apply({ ...base, one: pointing('x', 'a'), two: pointing('y', 'b') });
  const swapped = { ...base, one: pointing('x', 'b'), two: pointing('y', 'a') };
  await stage.apply(swapped);
  const hand = byHand(stage, '/floatingips', 'floatingip');
  await hand.put(id('x'), { port_id: id('c') });
  await stage.apply(swapped);
  expect([await hand.read(id('x')), await hand.read(id('y'))]).toMatchObject([
    { port_id: id('b') },
    { port_id: id('a') },
  ]);
});

test('a group stays on a port for as long as the port or any association asks for it', async () => {
  const stage = simulatedStage();
  const group = os('security_group');
  const adding = (...names: string[]) =>
    os('port_security_group_association', {
      port_id: '${nic.id}',
      security_group_ids: names.map((it) => `\${${it}.id}`),
    });
  const base = (tags: string[]) => ({
    ...LAN,
    a: group,
    b: group,
    c: group,
    nic: port(undefined, { security_group_ids: ['${a.id}'], tags }),
  });
  const all = { ...base(['x']), one: adding('a', 'b'), two: adding('b', 'c') };
  const id = await stage.apply(all);
  const nic = stage.simulator.openstack.neutron.ports.get(id('nic'));
  const held = () => ['a', 'b', 'c'].filter((name) => nic?.security_groups.includes(id(name))).join('');
  await stage.expectNoChanges(all);
  expect([held(), (await stage.resource('nic')).outputs.all_tags]).toEqual(['abc', ['x']]);
  await stage.apply({ ...base(['y']), one: all.one });
  expect(held()).toBe('ab');
  await stage.apply(base(['y']));
  expect([held(), nic?.tags]).toEqual(['a', ['y']]);
});

test('with enforce, every other group is taken off the port', async () => {
  const stage = simulatedStage();
  const it = os('port_security_group_association', {
    port_id: '${nic.id}',
    security_group_ids: '${a.id}',
    enforce: true,
  });
  const id = await stage.apply({ ...LAN, a: os('security_group'), nic: port(), it });
  expect(stage.simulator.openstack.neutron.ports.get(id('nic'))?.security_groups).toEqual([id('a')]);
});

test("a plan knows that the stack's routes and attachments go before what they hold", async () => {
  const stage = simulatedStage();
  const box = stage.server();
  await stage.apply({
    ...ROUTED,
    box,
    nic: port(),
    plug: os('interface_attachment', { instance_id: '${box.id}', port_id: '${nic.id}' }),
    one: os('router_route', { router_id: '${gate.id}', ...hop(2) }),
    rest: os('router_routes', { router_id: '${gate.id}', routes: [hop(3)] }),
  });
  expect(await stage.actions({ box })).toMatchObject({ leg: 'delete', nic: 'delete' });
  await stage.apply({ box });
});

describe('a server group', () => {
  const apart = os('server_group', { name: 'apart', policies: 'anti-affinity' });

  test('has no more servers than there are hosts for', async () => {
    const stage = simulatedStage();
    stage.simulator.openstack.nova.hosts = 2;
    const box = stage.server({ scheduler_hints: { group: '${apart.id}' } }, { count: 3 });
    const status = await stage.attempt({ apart, box });
    expect(errorsOf(status)).toMatchObject([{ message: expect.stringContaining('No valid host') }]);
  });

  test.each([
    ['anti-affinity', ['spawning']],
    ['soft-anti-affinity', ['scheduling']],
  ])('with %s, is sent its second server while the first is %s', async (policies, states) => {
    const stage = simulatedStage();
    const { servers } = stage.simulator.openstack.nova;
    const seen: unknown[][] = [];
    stage.simulator.onEffect(({ action, kind, id }) => {
      if (action === 'create' && kind === 'openstack.server')
        seen.push([...servers.values()].filter((it) => it.id !== id).map(({ taskState }) => taskState));
    });
    const box = stage.server({ scheduler_hints: { group: '${apart.id}' } }, { count: 2 });
    await stage.apply({ apart: os('server_group', { policies }), box });
    expect(seen).toEqual([[], states]);
  });

  test("may have the name of any stack's, but not of one that no stack has", async () => {
    const stage = simulatedStage();
    const id = await stage.apply({ apart, twin: apart });
    const other = await stage.apply({ apart }, { stack: 'other' });
    expect(new Set([id('apart'), id('twin'), other('apart')]).size).toBe(3);
    await stage.ask('forget', 'twin');
    const status = await stage.attempt({ apart }, { stack: 'third' });
    expect(errorsOf(status)).toMatchObject([{ code: 'already_exists', message: expect.stringContaining(id('twin')) }]);
  });

  test('that does not exist is foreseen, and so is a quota', async () => {
    const stage = simulatedStage();
    stage.simulator.openstack.nova.quota.serverGroups = 0;
    const { problems, refusals } = await stage.plan({
      apart,
      box: stage.server({ scheduler_hints: { group: 'none' } }),
    });
    expect([...problems, ...refusals].map(({ message }) => message).sort()).toEqual([
      expect.stringContaining('The quota "server_groups" allows 0'),
      expect.stringContaining('There is no server group "none"'),
    ]);
  });
});

test('no zone is unavailable', async () => {
  const stage = simulatedStage();
  await stage.apply({ down: found('compute_availability_zones', { state: 'unavailable' }) });
  expect((await stage.resource('down')).outputs.names).toEqual([]);
});

describe('a rule that moves from a block to a resource of its own', () => {
  const group = (...rule: object[]) => os('security_group', { rule });
  const web = { ...ssh, from_port: 80, to_port: 80 };
  const spec = {
    security_group_id: '${group.id}',
    direction: 'ingress',
    protocol: 'tcp',
    port_range_min: 22,
    port_range_max: 22,
  };

  test.each(['in one apply', 'in two applies', 'by an import'])('is never deleted: %s', async (how) => {
    const stage = simulatedStage();
    const id = await stage.apply({ group: group(ssh, web) });
    const incoming = async () =>
      (await byHand(stage, '/security-groups', 'security_group').read(id('group')))?.security_group_rules.filter(
        ({ direction }) => direction === 'ingress',
      );
    const rule = (await incoming()).find(({ port_range_min }) => port_range_min === 22).id;
    const own = os('security_group_rule', spec, how === 'by an import' ? { import: rule } : {});
    if (how === 'in two applies') await stage.apply({ group: group(ssh, web), own });
    const moved = { group: group(), own };
    expect((await stage.apply(moved))('own')).toBe(rule);
    expect(await incoming()).toMatchObject([{ id: rule }]);
    await stage.expectNoChanges(moved);
  });
});

describe('a listed route that the router has already', () => {
  const theirs = { destination: hop(3).destination_cidr, nexthop: hop(3).next_hop };
  const list = (router_id: string, ...thirds: number[]) => os('router_routes', { router_id, routes: thirds.map(hop) });

  test.each([
    ['a create', [], [2, 3]],
    ['an update that adds only it', [2], [3, 2]],
    ['an update that adds more', [2], [2, 3, 4]],
  ])("fails %s on another's router, and outlasts the destroy", async (_, before, after) => {
    const stage = simulatedStage();
    const gate = (await stage.apply(ROUTED, { stack: 'base' }))('gate');
    const hand = byHand(stage, '/routers', 'router');
    if (before.length > 0) await stage.apply({ it: list(gate, ...before) });
    await hand.put(gate, { routes: [theirs, ...((await hand.read(gate))?.routes ?? [])] });
    expect(errorsOf(await stage.attempt({ it: list(gate, ...after) }))).toMatchObject([{ code: 'already_exists' }]);
    await stage.destroy();
    expect((await hand.read(gate))?.routes).toEqual([theirs]);
  });

  test("is taken over with a warning on the stack's own router, unless it is a resource", async () => {
    const stage = simulatedStage();
    const base = { ...ROUTED, one: os('router_route', { router_id: '${gate.id}', ...hop(2) }) };
    const gate = (await stage.apply(base))('gate');
    const hand = byHand(stage, '/routers', 'router');
    await hand.put(gate, { routes: [theirs, ...((await hand.read(gate))?.routes ?? [])] });
    await stage.apply({ ...base, it: list('${gate.id}', 3) });
    expect((await stage.resource('it')).warnings).toEqual([expect.stringContaining("It is now this list's")]);
    expect(errorsOf(await stage.attempt({ ...base, it: list('${gate.id}', 2, 3) }))).toMatchObject([
      { message: expect.stringContaining('as one of stack') },
    ]);
  });
});

test('a port that another attachment made is only unplugged by one that names it', async () => {
  const stage = simulatedStage();
  const base = { ...LAN, box: stage.server() };
  const plug = (end: object) => os('interface_attachment', { instance_id: '${box.id}', ...end });
  const id = await stage.apply({ ...base, maker: plug({ network_id: '${net.id}' }) });
  const { port_id } = (await stage.resource('maker')).outputs;
  await stage.ask('forget', 'maker');
  await stage.apply({ ...base, it: { ...plug({ port_id }), import: id('maker') } });
  const held = () => stage.simulator.openstack.neutron.ports.get(port_id)?.device_id;
  await stage.apply(base);
  expect(held()).toBe('');
  await stage.apply({ ...base, again: plug({ port_id }) });
  expect(held()).toBe(id('box'));
  await stage.apply(base);
  expect(held()).toBe('');
});

test('the second association of a floating IP fails, and takes nothing from the first', async () => {
  const stage = simulatedStage();
  const to = (nic: string) => os('floating_ip_association', { floating_ip: '${ip.address}', port_id: `\${${nic}.id}` });
  const base = { ...routed(), a: port(), b: port(), ip: os('floating_ip', { pool: 'public' }) };
  const refused = [{ code: 'already_exists', message: expect.stringContaining('only one association') }];
  const both = { ...base, one: to('a'), two: to('b') };
  expect(errorsOf(await stage.attempt(both))).toMatchObject(refused);
  const id = await stage.apply({ ...base, one: to('a') });
  expect(errorsOf(await stage.attempt(both))).toMatchObject(refused);
  expect(stage.simulator.openstack.neutron.floatingIps.get(id('ip'))?.port_id).toBe(id('a'));
});
