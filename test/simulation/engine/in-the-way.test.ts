import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../shared/base/index.ts';
import { prepareFor } from '../chaos/load-balancing.ts';
import { NETWORKING } from '../chaos/networking.ts';
import { compiled, computed, resource, sealedText, startKeyed } from './compiled.ts';
import { os, phasesOf, refusalOf, server, stackOf, start } from './stacks.ts';

const anyhow = (resources: object, more = {}) => stackOf(resources, { allow_delete: true, ...more });

describe("a resource's own instance that has its name", () => {
  const size = (ram: number) => ({ size: os('flavor', { vcpus: 1, ram, disk: 0 }) });

  it('is deleted as a duplicate, if it lands between a delete and the next create', async () => {
    const { pawl, simulator } = start();
    prepareFor(['flavor'], simulator.openstack);
    const made: string[] = [];
    simulator.onEffect(({ action, id }) => action === 'create' && made.push(id));
    simulator.inject({ method: 'POST', path: '/flavors', times: 1, landsAfterMs: 10 * MINUTE });
    const landsAt = pawl.clock.now() + 10 * MINUTE;
    await pawl.apply(anyhow(size(64)));
    await pawl.pass(landsAt - pawl.clock.now() - 15_000);
    // The wait for this delete's lost answer spans the landing.
    simulator.inject({ method: 'DELETE', path: '/flavors/', times: 1, lose: 'cut' });
    const { phase, resources } = await pawl.apply(anyhow(size(96)));
    expect(phase).toBe('ready');
    expect(made).toHaveLength(3);
    expect(resources.size).toMatchObject({ id: made[2], outputs: { ram: 96 } });
  });

  it('is taken back, if a replacement is undone before it has gone', async () => {
    const { pawl, simulator } = start();
    prepareFor(['flavor'], simulator.openstack);
    const named = (name: string) =>
      compiled([resource('size', 'openstack.flavor', { name, vcpus: 1, ram: 64, disk: 0 }, { createFirst: true })]);
    const { id } = (await pawl.apply(named('petite'))).resources.size;
    simulator.inject({ method: 'DELETE', path: '/flavors/', status: 400 });
    expect((await pawl.apply(named('little'))).phase).toBe('failed');
    simulator.heal();
    expect(await pawl.apply(named('petite'))).toMatchObject({ phase: 'ready', resources: { size: { id } } });
  });
});

describe('the replacement of a subnet that a port of the stack is on', () => {
  const wired = {
    net: os('network', {}),
    sub: os('subnet', { network_id: '${net.id}', cidr: '10.21.0.0/24' }),
    nic: os('port', { network_id: '${net.id}', fixed_ip: { subnet_id: '${sub.id}' } }),
    box: server(),
  };

  it('is refused, though the port leaves its server', async () => {
    const { pawl } = start();
    const cord = os('interface_attachment', { instance_id: '${box.id}', port_id: '${nic.id}' });
    await pawl.apply(anyhow({ ...wired, cord }));
    expect(await refusalOf(pawl.apply(anyhow(wired, { replace: ['sub'] })))).toEqual(['in_use']);
  });

  it('is blocked, and does not wait for the port that waits for it, if no plan has seen that', async () => {
    const { pawl } = start();
    await pawl.apply(anyhow(wired));
    const status = await pawl.apply(anyhow(wired, { replace: ['sub'], may_delete: { sub: [] } }));
    expect(phasesOf(status)).toMatchObject({ sub: 'blocked', nic: 'blocked' });
    expect(status.resources.sub.error?.message).toContain(`used by port ${status.resources.nic.id}`);
    expect((await pawl.apply(anyhow(wired))).phase).toBe('ready');
  });
});

it("a floating IP and a forwarding move to a network's successor, and the addresses stay", async () => {
  const { pawl } = start();
  const exposed = NETWORKING.floating((first) => first, 'app');
  const before = (await pawl.apply(anyhow(exposed))).resources;
  const { phase, resources } = await pawl.apply(anyhow(exposed, { replace: ['home'] }));
  expect(phase).toBe('ready');
  expect(resources.web.id).not.toBe(before.web.id);
  expect(resources.exposed).toMatchObject({ id: before.exposed.id, outputs: { port_id: resources.web.id } });
  expect(resources.forward.outputs).toMatchObject({
    floatingip_id: before.back.id,
    internal_port_id: resources.ssh.id,
  });
});

it('an old lost create under a sensitive parent holds up no destroy without the key', async () => {
  const { pawl, simulator } = startKeyed();
  const zone_id = sealedText(computed('$0', 'zone.id'));
  const stack = compiled([
    resource('zone', 'openstack.dns_zone', { name: 'example.org.', email: 'ops@example.org' }),
    resource('www', 'openstack.dns_recordset', {
      zone_id,
      name: 'www.example.org.',
      type: 'A',
      records: ['192.0.2.1'],
    }),
  ]);
  simulator.inject({ method: 'POST', path: '/recordsets', times: 1, lose: 'cut', acts: false });
  expect((await pawl.apply(stack)).phase).toBe('ready');
  pawl.runtime = { ...pawl.runtime, env: { ...pawl.runtime.env, PAWL_KEY: undefined } };
  expect((await pawl.destroy('shop')).phase).toBe('destroyed');
});
