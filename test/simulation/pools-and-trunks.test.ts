import { expect, test } from 'vitest';
import { rangesWithout } from '../../shared/providers/openstack/kinds/network/addresses.ts';
import { byHand, LAN, os, port } from '../scenarios/openstack/networking/parts.ts';
import { pooled } from '../scenarios/openstack/networking/subnet-pools.ts';
import { PORTS, trunk, vlan } from '../scenarios/openstack/networking/trunks.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';

test.each([
  [['10.0.0.0/23'], ['10.0.1.0/24', '10.0.0.0/24'], []],
  [['10.0.0.0/22'], ['10.0.1.0/24'], ['10.0.0.0/24', '10.0.2.0/23']],
  [['10.0.0.9/24', '10.1.0.0/24'], ['10.1.0.0/16'], ['10.0.0.0/24']],
  [['FD00::/47'], ['fd00::/48', '0.0.0.0/0'], ['fd00:0:1::/48']],
])('%j without %j is %j', (ranges, others, left) => {
  expect(rangesWithout(ranges, others)).toEqual(left);
});

test.each([
  [os('subnet_pool', { prefixes: ['10.0.0.0/8', 'fd00::/48'] }), 'either IPv4 or IPv6'],
  [os('subnet_pool', { prefixes: '10.0.0.0/8', ip_version: 6 }), 'not IPv6'],
  [os('subnet_pool', { prefixes: '10.0.0.0/8', min_prefixlen: 24, max_prefixlen: 20 }), 'at least min_prefixlen'],
  [os('subnet_pool', { prefixes: '10.0.0.0' }), 'Must be a CIDR'],
  [os('trunk', { port_id: 'a', sub_port: { port_id: 'b', segmentation_id: 4095 } }), 'from 1 to 4094'],
])('bad input %# is refused before any call', async (it, message) => {
  const stage = simulatedStage();
  await expect(stage.attempt({ it })).rejects.toThrow(message);
  expect(stage.calls).toEqual([]);
});

test('a subnet moves into a pool, whose prefixes may be references', async () => {
  const stage = simulatedStage();
  const base = { ...LAN, pool: os('subnet_pool', { prefixes: ['${range.output}'], default_prefixlen: 26 }) };
  const range = { kind: 'builtin.terraform_data', spec: { input: '10.62.0.0/24' } };
  await stage.apply({ ...base, range });
  await stage.apply({ ...base, range, sub: pooled() });
  expect((await stage.resource('sub')).outputs.cidr).toBe('10.62.0.0/26');
});

test('a new sub-port leaves the others in place', async () => {
  const stage = simulatedStage();
  const { b: _, ...ports } = PORTS;
  await stage.apply({ ...ports, it: trunk([vlan('a', 10)]) });
  const more = { ...PORTS, it: trunk([vlan('a', 10), vlan('b', 20)]) };
  expect(await stage.actions(more)).toEqual({ b: 'create', it: 'update' });
  await stage.apply(more);
  expect([stage.sent('PUT', '/remove_subports').length, stage.sent('PUT', '/add_subports').length]).toEqual([0, 1]);
});

test('a port leaves a trunk that no stack manages, but does not take its own trunk along', async () => {
  const stage = simulatedStage();
  const id = await stage.apply(PORTS);
  const sub_ports = [{ port_id: id('a'), segmentation_type: 'vlan', segmentation_id: 5 }];
  const hand = byHand(stage, '/trunks', 'trunk');
  const theirs = (await hand.post({ port_id: id('parent'), sub_ports })).id;
  const { resources } = await stage.pawl.destroy(stage.stack);
  expect(resources.parent).toMatchObject({ phase: 'blocked', error: { message: expect.stringContaining(theirs) } });
  expect([await hand.read(theirs), stage.simulator.openstack.neutron.ports.has(id('a'))]).toMatchObject([
    { sub_ports: [] },
    false,
  ]);
});

test('where a bound port takes no trunk, a server goes by the trunk, and the error says so', async () => {
  const stage = simulatedStage();
  stage.simulator.openstack.neutron.trunksBoundPorts = false;
  const base = { ...LAN, parent: port(), box: stage.server({ network: { port: '${parent.id}' } }) };
  await stage.apply(base);
  expect((await stage.attempt({ ...base, it: trunk([]) })).resources.it?.error?.message).toContain("trunk's port_id");
  await stage.destroy();
  await stage.apply({ ...base, it: trunk([]), box: stage.server({ network: { port: '${it.port_id}' } }) });
  await stage.destroy();
});
