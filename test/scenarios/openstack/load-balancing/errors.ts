import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect } from 'vitest';
import { SimulatedPawl } from '../../../support/pawl.ts';
import { forwarding, guestOf } from '../networking/cascades.ts';
import { os, routed } from '../networking/parts.ts';
import type { OpenStackStage, Scenarios } from '../stage.ts';
import { backend, balancerOn, lb, listener, member, octaviaOf, pool } from './parts.ts';

/** No call makes the lab's drivers fail, so the status is written where Octavia's worker would write it. */
export async function setStatus(
  { pawl }: OpenStackStage,
  table: 'load_balancer' | 'listener',
  id: string,
  status: string,
) {
  if (pawl instanceof SimulatedPawl) Object.assign(pawl.simulator.openstack.octavia.parts.get(id) ?? {}, { status });
  else {
    const update = `UPDATE ${table} SET provisioning_status = '${status}' WHERE id = '${id}'`;
    await promisify(execFile)('lab-sql', ['octavia', '-e', update]);
  }
}

export function errors({ scenario, labScenario }: Scenarios) {
  labScenario("a load balancer in ERROR goes in one call with its stack's children", async (stage) => {
    const resources = {
      ...balancerOn(stage),
      http: listener(),
      pool: pool(),
      a: member(1),
      batch: lb('lb_members', { pool_id: '${pool.id}', member: [backend(2)] }),
      check: lb('lb_monitor', { pool_id: '${pool.id}', type: 'TCP', delay: 5, timeout: 1, max_retries: 1 }),
      policy: lb('lb_l7_policy', {
        listener_id: '${http.id}',
        action: 'REDIRECT_TO_POOL',
        redirect_pool_id: '${pool.id}',
      }),
      rule: lb('lb_l7_rule', { l7policy_id: '${policy.id}', type: 'PATH', compare_type: 'EQUAL_TO', value: '/' }),
    };
    const id = await stage.apply(resources);
    await setStatus(stage, 'load_balancer', id('balancer'), 'ERROR');
    // A worker that dies in a change leaves the child pending for good.
    await setStatus(stage, 'listener', id('http'), 'PENDING_UPDATE');
    const changes = await stage.changesDuring(() => stage.destroy());
    expect(changes).toMatchObject([{ method: 'DELETE', path: expect.stringContaining(id('balancer')), status: 204 }]);
    expect(await octaviaOf(stage).get(`/pools/${id('pool')}`)).toBeUndefined();
    expect(await stage.cloud.portsOf(`lb-${id('balancer')}`)).toEqual([]);
  });

  labScenario("a stranger's member keeps a load balancer in ERROR, and is named", async (stage) => {
    const octavia = octaviaOf(stage);
    const id = await stage.apply({ ...balancerOn(stage), pool: pool() });
    const theirs = await octavia.post(`/pools/${id('pool')}/members`, { member: backend(9) });
    const path = `/loadbalancers/${id('balancer')}`;
    stage.afterwards(() => octavia.remove(`${path}?cascade=true`));
    await stage.pawl.until(async () => (await octavia.get(path))?.provisioning_status === 'ACTIVE');
    await setStatus(stage, 'load_balancer', id('balancer'), 'ERROR');

    expect(await stage.changesDuring(() => stage.pawl.destroy(stage.stack))).toEqual([]);
    expect(await stage.resource('balancer')).toMatchObject({
      phase: 'blocked',
      error: { code: 'in_use', message: expect.stringContaining(theirs.id) },
    });
    await octavia.remove(`${path}?cascade=true`);
    await stage.pawl.until(async () => !(await octavia.get(path)));
    await stage.destroy();
  });

  scenario(
    "load balancers stay while another stack's forwarding or floating IP leads to their ports",
    async (stage) => {
      const { externalNetwork } = stage.offer;
      const base = routed(externalNetwork);
      const balancer = lb('loadbalancer', { vip_subnet_id: '${sub.id}' });
      await stage.apply({ ...base, a: balancer, b: balancer });
      const [a, b] = [(await stage.resource('a')).outputs, (await stage.resource('b')).outputs];
      const guest = await guestOf(stage, {
        ip: os('floating_ip', { pool: externalNetwork }),
        forward: forwarding({ internal_port_id: a.vip_port_id, internal_ip_address: a.vip_address }),
        front: os('floating_ip', { pool: externalNetwork, port_id: b.vip_port_id }),
      });
      expect((await stage.attempt(base)).resources).toMatchObject({ a: guest.blocks, b: guest.blocks });
      await guest.isIntact();
      await guest.destroy();
      await stage.destroy();
    },
  );
}
