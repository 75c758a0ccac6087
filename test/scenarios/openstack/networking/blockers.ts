import { expect } from 'vitest';
import type { Resources } from '../../stage.ts';
import type { OpenStackStage, Scenarios } from '../stage.ts';
import { LAN, os, port, routed, subnet } from './parts.ts';

async function expectRefusal(stage: OpenStackStage, resources: Resources, resource: string, words: string) {
  const refusal = { resource, code: 'in_use', message: expect.stringContaining(words) };
  expect((await stage.plan(resources)).refusals).toContainEqual(refusal);
  expect(await stage.changesDuring(() => expect(stage.attempt(resources)).rejects.toThrow(words))).toEqual([]);
}

/** A replacement that Neutron would hold up is refused before any change. */
export function blockers({ scenario }: Scenarios) {
  const wider = subnet('10.50.0.0/23');

  scenario('a subnet cannot widen under a server that names only its network', async (stage) => {
    await stage.apply(LAN);
    const box = stage.server({ network: [{ uuid: '${net.id}' }] });
    const id = await stage.apply({ ...LAN, box });
    const [held] = await stage.cloud.portsOf(id('box'));
    await expectRefusal(stage, { ...LAN, sub: wider, box }, 'sub', `port ${held?.id} of server ${id('box')}`);
    await stage.apply({ ...LAN, sub: wider }, { allow_delete: true });
  });

  scenario("a subnet widens under a router's interface, and not under a port that stays", async (stage) => {
    const { outside: _, gate: __, ...joined } = routed();
    const base = { ...joined, gate: os('router') };
    const id = await stage.apply({ ...base, nic: port() });
    await expectRefusal(stage, { ...base, sub: wider, nic: port() }, 'sub', `port ${id('nic')}`);
    expect(await stage.actions({ ...base, sub: wider })).toEqual({ sub: 'replace', leg: 'replace', nic: 'delete' });
    await stage.apply({ ...base, sub: wider });
  });

  scenario('a router is not replaced while a floating IP leads through it', async (stage) => {
    const pool = stage.offer.externalNetwork;
    const base = { ...routed(pool), nic: port() };
    const ip = os('floating_ip', { pool, port_id: '${nic.id}' });
    await stage.apply({ ...base, ip });
    const gate = os('router', { ...base.gate.spec, value_specs: { admin_state_up: true } });
    await expectRefusal(
      stage,
      { ...base, ip, gate },
      'leg',
      `floating IP ${(await stage.resource('ip')).outputs.address}`,
    );
    await stage.apply({ ...base, gate });
  });

  scenario('a router takes a range that overlaps another only once that has left', async (stage) => {
    const join = (name: string) => os('router_interface', { router_id: '${gate.id}', subnet_id: `\${${name}.id}` });
    const twin = subnet('10.50.0.0/25', { network_id: '${far.id}' });
    const base = { ...LAN, far: os('network'), twin, gate: os('router') };
    const leg = (await stage.apply({ ...base, leg: join('sub') }))('leg');
    const { foot } = (await stage.attempt({ ...base, leg: join('sub'), foot: join('twin') })).resources;
    expect(foot).toMatchObject({ phase: 'failed', error: { message: expect.stringMatching(`${leg}.*overlaps`) } });
    await stage.apply({ ...base, foot: join('twin') });
    await stage.apply({ ...base, leg: join('sub') });
  });

  scenario('a plan names the port that holds up the delete of a network and a security group', async (stage) => {
    const id = await stage.apply({ net: os('network'), group: os('security_group') });
    const nic = os('port', { network_id: id('net'), no_fixed_ip: true, security_group_ids: [id('group')] });
    const theirs = (await stage.apply({ nic }, { stack: `${stage.stack}-guest` }))('nic');
    const { problems } = await stage.pawl.plan({ stack: stage.stack }, 'pawl.stack.destroy');
    const named = problems.filter(({ message }) => message.includes(`port ${theirs}`));
    expect(named.map(({ resource }) => resource).sort()).toEqual(['group', 'net']);
  });
}
