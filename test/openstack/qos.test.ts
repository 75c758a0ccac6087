import { expect } from 'vitest';
import { found, os, port } from '../scenarios/openstack/networking/parts.ts';
import { real } from '../scenarios/openstack/venues.ts';

// The simulator has no QoS policies.

real.adminScenario('QoS policies are set, changed and cleared on a network, a port and a gateway', async (stage) => {
  const policy = async () => {
    const { id } = await stage.cloud.send('network', 'POST', '/qos/policies', { policy: { name: stage.stack } });
    stage.afterwards(() => stage.cloud.remove('network', `/qos/policies/${id}`));
    return id;
  };
  const [gold, silver] = [await policy(), await policy()];
  const ids = new Set();
  for (const qos_policy_id of [gold, silver, '', gold, undefined]) {
    const stack = {
      net: os('network', { qos_policy_id }),
      nic: port([], { no_fixed_ip: true, qos_policy_id }),
      outside: found('network', { name: stage.offer.externalNetwork, external: true }),
      gate: os('router', {
        external_network_id: '${outside.id}',
        external_qos_policy_id: qos_policy_id,
        enable_snat: qos_policy_id ? false : undefined,
      }),
    };
    const id = await stage.apply(stack);
    const gateway = (await stage.cloud.get('network', `/routers/${id('gate')}`))?.external_gateway_info;
    const held = [
      await stage.cloud.get('network', `/networks/${id('net')}`),
      await stage.cloud.get('network', `/ports/${id('nic')}`),
      gateway,
    ];
    expect(held.map((each) => each.qos_policy_id ?? null)).toEqual(Array(3).fill(qos_policy_id || null));
    expect(gateway.enable_snat).toBe(!qos_policy_id);
    await stage.expectNoChanges(stack);
    ids.add(['net', 'nic', 'gate'].map(id).join());
  }
  expect(ids.size).toBe(1);
});
