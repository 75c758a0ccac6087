import { expect } from 'vitest';
import { lifecycle } from '../../lifecycle.ts';
import type { Scenarios } from '../stage.ts';
import { byHand, found, os, port } from './parts.ts';

export const qosRule = (type: string, spec: object) => os(`qos_${type}_rule`, { qos_policy_id: '${gold.id}', ...spec });

const RULES = {
  bandwidth_limit: [
    { max_kbps: 1000, max_burst_kbps: 80 },
    { max_kbps: 2000, direction: 'ingress' },
  ],
  dscp_marking: [{ dscp_mark: 26 }, { dscp_mark: 0 }],
  minimum_bandwidth: [{ min_kbps: 100 }, { min_kbps: 200, direction: 'ingress' }],
};

export function qos({ adminScenario }: Scenarios) {
  lifecycle(adminScenario, 'openstack.qos_policy', (stage) => {
    const hand = byHand(stage, '/qos/policies', 'policy');
    return {
      ...hand,
      spec: { description: 'Gold', tags: ['a', 'z'] },
      shows: { name: `${stage.stack}-it`, shared: false, tags: expect.arrayContaining(['a', 'z']) },
      updates: [{ set: { shared: true, tags: ['v1.2 é'] }, shows: { shared: true, tags: ['v1.2 é'] } }],
      replacement: { set: { value_specs: { is_default: 'false' } }, shows: { shared: true } },
      lookup: ({ name }) => ({ name, shared: true, description: 'Gold' }),
      tamper: (id) => hand.put(id, { shared: false }),
    };
  });

  for (const [type, [first, second]] of Object.entries(RULES)) {
    lifecycle(adminScenario, `openstack.qos_${type}_rule`, (stage) => {
      const hand = byHand(stage, `/qos/policies/*/${type}_rules`, `${type}_rule`);
      return {
        ...hand,
        dependencies: { gold: os('qos_policy'), silver: os('qos_policy') },
        spec: qosRule(type, first).spec,
        shows: first,
        updates: [{ set: second, shows: second }],
        replacement: { set: { qos_policy_id: '${silver.id}' }, shows: second },
        lookup: ({ qos_policy_id }) => ({ qos_policy_id, ...second }),
        tamper: (id) => hand.put(id, first),
      };
    });
  }

  adminScenario('a minimum and its limit move together, and a policy that is in use stays', async (stage) => {
    const stack = (max_kbps: number, min_kbps: number) => ({
      gold: os('qos_policy'),
      most: qosRule('bandwidth_limit', { max_kbps }),
      least: qosRule('minimum_bandwidth', { min_kbps }),
      // It is no obstacle to a limit in the other direction.
      inward: qosRule('minimum_bandwidth', { min_kbps: 9000, direction: 'ingress' }),
    });
    const id = await stage.apply(stack(200, 100));
    await stage.apply(stack(400, 300));
    await stage.apply(stack(200, 100));
    const { least } = (await stage.attempt(stack(200, 300))).resources;
    expect(least).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining(id('most')) } });

    const guest = `${stage.stack}-guest`;
    const net = os('network', { qos_policy_id: id('gold') });
    await stage.apply({ gold: os('qos_policy') });
    const theirs = (await stage.apply({ net }, { stack: guest }))('net');
    const { gold } = (await stage.pawl.destroy(stage.stack)).resources;
    expect(gold).toMatchObject({ phase: 'blocked', error: { message: expect.stringContaining(`network ${theirs}`) } });
    await stage.destroy(guest);
    await stage.destroy();
  });

  adminScenario('QoS policies are set, changed and cleared on a network, a port and a gateway', async (stage) => {
    const ids = new Set();
    for (const name of ['gold', 'silver', '', 'gold', undefined]) {
      const qos_policy_id = name && `\${${name}.id}`;
      const stack = {
        ...(name && { [name]: os('qos_policy') }),
        net: os('network', { qos_policy_id }),
        nic: port([], { no_fixed_ip: true, qos_policy_id }),
        outside: found('network', { name: stage.offer.externalNetwork, external: true }),
        gate: os('router', {
          external_network_id: '${outside.id}',
          external_qos_policy_id: qos_policy_id,
          enable_snat: name ? false : undefined,
        }),
      };
      const id = await stage.apply(stack);
      const gateway = (await stage.cloud.get('network', `/routers/${id('gate')}`))?.external_gateway_info;
      const held = [
        await stage.cloud.get('network', `/networks/${id('net')}`),
        await stage.cloud.get('network', `/ports/${id('nic')}`),
        gateway,
      ];
      expect(held.map((each) => each.qos_policy_id ?? null)).toEqual(Array(3).fill(name ? id(name) : null));
      expect(gateway.enable_snat).toBe(!name);
      await stage.expectNoChanges(stack);
      ids.add(['net', 'nic', 'gate'].map(id).join());
    }
    expect(ids.size).toBe(1);
  });
}
