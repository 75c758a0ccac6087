import { expect, test } from 'vitest';
import { forwarding } from '../scenarios/openstack/networking/cascades.ts';
import { byHand, LAN, os, port, routed, subnet } from '../scenarios/openstack/networking/parts.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';

type Stage = ReturnType<typeof simulatedStage>;

async function expectOneTry(stage: Stage, resources: Record<string, object>, name: string, words: string) {
  expect((await stage.attempt(resources)).resources[name]).toMatchObject({
    phase: 'failed',
    error: { message: expect.stringContaining(words) },
  });
  expect(stage.calls.filter(({ status }) => status === 409)).toHaveLength(1);
}

test('a new vnic_type on a bound port fails at once', async () => {
  const stage = simulatedStage();
  const stack = (vnic_type: string) => ({
    ...LAN,
    nic: port(undefined, { binding: { vnic_type } }),
    box: stage.server({ network: [{ port: '${nic.id}' }] }),
  });
  await stage.apply(stack('normal'));
  await expectOneTry(stage, stack('direct'), 'nic', 'vnic_type');
});

test.each(['net', 'sub'])('an MTU that is too small for a subnet fails %s at once', async (name) => {
  const stage = simulatedStage();
  const sub = subnet('2001:db8::/64');
  if (name === 'net') await stage.apply({ net: os('network'), sub });
  await expectOneTry(stage, { net: os('network', { mtu: 1000 }), sub }, name, 'minimum of 1280');
});

test('taking away a gateway that a floating IP needs fails at once, unless that goes too', async () => {
  const stage = simulatedStage();
  const base = { ...routed(), nic: port() };
  const ip = os('floating_ip', { pool: 'public', port_id: '${nic.id}' }, { depends_on: ['nic'] });
  await stage.apply(base);
  const id = await stage.apply({ ...base, ip });
  const { resources } = await stage.attempt({ ...base, ip, gate: os('router') });
  expect(resources.gate).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining(id('ip')) } });
  await stage.apply({ ...base, gate: os('router') });
});

test('giving a port to a floating IP that has a forwarding fails, and names it', async () => {
  const stage = simulatedStage();
  const base = { ...routed(), nic: port(), web: port() };
  await stage.apply(base);
  const id = await stage.apply({ ...base, ip: os('floating_ip', { pool: 'public' }) });
  const spec = {
    floatingip_id: id('ip'),
    internal_port_id: '${nic.id}',
    internal_ip_address: '${nic.all_fixed_ips[0]}',
  };
  const stack = (more: object) => ({
    ...base,
    ip: os('floating_ip', { pool: 'public', ...more }),
    forward: forwarding(spec),
  });
  const forward = (await stage.apply(stack({})))('forward');
  const { resources } = await stage.attempt(stack({ port_id: '${web.id}' }));
  expect(resources.ip).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining(forward) } });
});

test.each([
  ['QosRuleNotSupported', 'failed'],
  ['DuplicateRecordSet', 'failed'],
  ['IpAddressGenerationFailureNoMatchingSubnet', 'failed'],
  ['HostNotCompatibleWithFixedIps', 'failed'],
  ['DeviceIDNotOwnedByTenant', 'failed'],
  ['NeutronDbObjectDuplicateEntry', 'ready'],
  ['SomePluginIsBusy', 'ready'],
])('one 409 %s leaves a port %s', async (type, phase) => {
  const stage = simulatedStage();
  const body = { NeutronError: { type, message: 'No.', detail: '' } };
  stage.simulator.inject({ method: 'POST', path: /\/ports$/, status: 409, body, times: 1 });
  expect((await stage.attempt({ ...LAN, nic: port() })).resources.nic?.phase).toBe(phase);
});

test.each([true, false])(
  'a plan weighs the static routes through an interface (force_destroy: %s)',
  async (force_destroy) => {
    const stage = simulatedStage();
    const leg = os('router_interface', { router_id: '${gate.id}', subnet_id: '${sub.id}', force_destroy });
    const stack = { ...LAN, gate: os('router'), leg };
    const id = await stage.apply(stack);
    await byHand(stage, '/routers', 'router').put(id('gate'), {
      routes: [{ destination: '192.0.2.0/24', nexthop: '10.50.0.7' }],
    });
    const { refusals } = await stage.plan({ ...stack, sub: subnet('10.50.0.0/23') });
    expect(refusals).toMatchObject(
      force_destroy ? [] : [{ resource: 'leg', message: expect.stringContaining('force_destroy') }],
    );
  },
);

test('a delete that a stranger holds up stays blocked, with all that waits for it, until the way is free', async () => {
  const stage = simulatedStage();
  const { pawl, stack } = stage;
  const leg = os('router_interface', { router_id: '${gate.id}', subnet_id: '${sub.id}' });
  const id = await stage.apply({ ...LAN, gate: os('router'), leg });
  const router = byHand(stage, '/routers', 'router');
  await router.put(id('gate'), { routes: [{ destination: '192.0.2.0/24', nexthop: '10.50.0.7' }] });
  expect((await pawl.destroy(stack)).phase).toBe('failed');
  for (let look = 0; look < 10; look++) {
    await pawl.pass(15_000);
    const { resources } = await pawl.status(stack);
    expect(Object.values(resources).map(({ phase }) => phase)).toEqual(Array(4).fill('blocked'));
  }
  await router.put(id('gate'), { routes: [] });
  expect((await pawl.destroy(stack)).phase).toBe('destroyed');
});

test("a subnet that overlaps the gateway's network fails to join the router at once", async () => {
  const stage = simulatedStage();
  const { leg } = (await stage.attempt({ ...routed(), sub: subnet('198.18.0.0/24') })).resources;
  expect(leg).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining('198.18.0.0/20') } });
  expect(stage.sent('PUT', '/add_router_interface')).toHaveLength(1);
});
