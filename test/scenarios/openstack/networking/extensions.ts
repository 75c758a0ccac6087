import { randomBytes } from 'node:crypto';
import { expect } from 'vitest';
import type { OpenStackStage, Scenarios } from '../stage.ts';
import { byHand, found, LAN, os, port } from './parts.ts';

const [A, B, C] = ['a', 'b', 'c'].map((letter) => letter.repeat(32));

const ownNetwork = async (stage: OpenStackStage) =>
  stage.cloud.get('network', `/networks/${(await stage.apply({ net: LAN.net }))('net')}`);

/** Port bindings, DNS, RBAC and BGP VPNs, where Neutron does other than its API suggests. */
export function extensions({ scenario, labScenario, adminScenario }: Scenarios) {
  scenario("a member's port takes a binding with an empty host and profile", async (stage) => {
    const stack = (binding?: object) => ({ net: LAN.net, nic: port([], { no_fixed_ip: true, binding }) });
    for (const vnic_type of ['direct', 'macvtap', undefined]) {
      const next = stack(vnic_type ? { vnic_type, host_id: '', profile: '' } : undefined);
      const id = (await stage.apply(next))('nic');
      expect((await stage.cloud.get('network', `/ports/${id}`))?.['binding:vnic_type']).toBe(vnic_type ?? 'normal');
      await stage.expectNoChanges(next);
    }
  });

  adminScenario("a binding's host and profile are set and cleared, and what others bound stays", async (stage) => {
    const hand = byHand(stage, '/ports', 'port');
    const stack = (binding: object) => ({ net: LAN.net, nic: port([], { no_fixed_ip: true, binding }) });
    const id = (await stage.apply(stack({ host_id: 'one', profile: { mine: 1 } })))('nic');
    expect(await hand.read(id)).toMatchObject({ 'binding:host_id': 'one', 'binding:profile': { mine: 1 } });

    await hand.put(id, { 'binding:profile': { mine: 1, theirs: 2 } });
    await stage.apply(stack({ host_id: '' }));
    const cleared = await hand.read(id);
    expect([cleared?.['binding:host_id'], cleared?.['binding:profile']]).toEqual(['', { theirs: 2 }]);

    await hand.put(id, { 'binding:host_id': 'two' });
    await stage.expectNoChanges(stack({ host_id: '' }));
  });

  scenario('a port is looked up by its dns_name in any case', async (stage) => {
    const dns_name = `Web-${stage.stack}`;
    const id = await stage.apply({
      ...LAN,
      nic: port(undefined, { dns_name }),
      same: found('port', { dns_name }, { depends_on: ['nic'] }),
    });
    expect(id('same')).toBe(id('nic'));
  });

  labScenario('a floating IP whose DNS name the cloud drops says why, and is not replaced', async (stage) => {
    const stack = (spec = {}) => ({ ip: os('floating_ip', { pool: stage.offer.externalNetwork, ...spec }) });
    const named = stack({ dns_name: 'web', dns_domain: 'example.org.' });
    const first = (await stage.attempt(named)).resources.ip;
    expect(first?.error).toMatchObject({ code: 'unsupported', message: expect.stringContaining('external DNS') });
    await stage.attempt(named).catch((refusal) => expect(refusal.message).toContain('external DNS'));
    expect((await stage.apply(stack()))('ip')).toBe(first?.id);
  });

  scenario('RBAC policies take over the targets of one another, and a duplicate is named', async (stage) => {
    const lent = { object_type: 'network', object_id: '${net.id}', action: 'access_as_shared' };
    const stack = (...targets: unknown[]) => ({
      net: LAN.net,
      ...Object.fromEntries(targets.map((it, at) => [`to${at}`, os('rbac_policy', { ...lent, target_tenant: it })])),
    });
    await stage.apply(stack(A, B, C));
    const id = await stage.apply(stack(B, C));
    const { resources } = await stage.attempt(stack(C, C));
    expect(resources.to0?.error?.message).toContain(id('to1'));
    expect(stage.calls.filter(({ status }) => status === 500)).toEqual([]);
  });

  labScenario('a member looks up a BGP VPN by its project, though Neutron hides that from members', async (stage) => {
    const project_id = (await ownNetwork(stage))?.project_id;
    const bgpvpn = { name: stage.stack, project_id };
    const { id } = await stage.admin.send('network', 'POST', '/bgpvpn/bgpvpns', { bgpvpn });
    stage.afterwards(() => stage.admin.remove('network', `/bgpvpn/bgpvpns/${id}`));
    const stack = {
      net: LAN.net,
      vpn: found('bgpvpn', bgpvpn),
      site: os('bgpvpn_network_association', { bgpvpn_id: '${vpn.id}', network_id: '${net.id}', project_id }),
    };
    expect((await stage.apply(stack))('vpn')).toBe(id);
    expect((await stage.resource('vpn')).outputs).toMatchObject({ project_id: null });
    await stage.expectNoChanges(stack);
  });

  adminScenario("an association with another project's BGP VPN says what it lacks", async (stage) => {
    const project_id = randomBytes(16).toString('hex');
    const stack = (spec = {}) => ({
      net: os('network', { tenant_id: project_id }),
      vpn: os('bgpvpn', { project_id }),
      site: os('bgpvpn_network_association', { bgpvpn_id: '${vpn.id}', network_id: '${net.id}', ...spec }),
    });
    // Neutron gives a project a default security group with its first network.
    stage.afterwards(async () => {
      const groups = await stage.cloud.list('network', '/security-groups', 'security_groups', { project_id });
      for (const { id } of groups.filter((group) => group.project_id === project_id))
        await stage.cloud.remove('network', `/security-groups/${id}`);
    });
    expect((await stage.attempt(stack())).resources.site?.error?.message).toContain('"project_id"');
    await stage.apply(stack({ project_id }));
    await stage.expectNoChanges(stack({ project_id }));
  });

  adminScenario("a port association's routes outlast a change to its other argument", async (stage) => {
    const hand = byHand(stage, '/bgpvpn/bgpvpns/*/port_associations', 'port_association');
    const stack = (spec = {}) => ({
      net: LAN.net,
      nic: port([], { no_fixed_ip: true }),
      vpn: os('bgpvpn'),
      peer: os('bgpvpn_port_association', { bgpvpn_id: '${vpn.id}', port_id: '${nic.id}', ...spec }),
    });
    const id = (await stage.apply(stack()))('peer');
    const routes = [{ type: 'prefix', prefix: '192.0.2.0/24' }];
    await hand.put(id, { routes });
    await stage.apply(stack({ advertise_fixed_ips: false }));
    expect(await hand.read(id)).toMatchObject({ advertise_fixed_ips: false, routes });
  });
}
