import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { RealPawl } from '../support/pawl.ts';

const stack = `roll-${Math.random().toString(36).slice(2, 8)}`;
const os = (kind: string, spec: object, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });

const cluster = (spec: object, update?: string) => ({
  stack,
  allow_delete: true,
  resources: {
    net: os('network', {}),
    sub: os('subnet', { network_id: '${net.id}', cidr: '10.93.0.0/24' }),
    front: os('loadbalancer', { vip_subnet_id: '${sub.id}' }),
    pool: os('lb_pool', { loadbalancer_id: '${front.id}', protocol: 'TCP', lb_method: 'ROUND_ROBIN' }),
    pulse: os('lb_monitor', {
      name: 'lab-health',
      pool_id: '${pool.id}',
      type: 'TCP',
      delay: 1,
      timeout: 1,
      max_retries: 1,
      max_retries_down: 1,
    }),
    node: os(
      'server',
      { image_name: 'tiny', flavor_name: 'tiny', network: [{ uuid: '${net.id}' }], ...spec },
      { count: 2, timeouts: { update } },
    ),
    member: os(
      'lb_member',
      { pool_id: '${pool.id}', address: '${node[index].access_ip_v4}', protocol_port: 80 },
      { count: 2 },
    ),
  },
});

// Only the lab's Octavia can be told that a server is unwell.
describe.skipIf(process.env.OS_CLOUD !== 'lab')('a roll on the lab', { timeout: 500_000 }, () => {
  let pawl: RealPawl;
  beforeAll(async () => {
    pawl = await RealPawl.open();
  });
  afterAll(async () => {
    await pawl.destroy(stack).finally(() => pawl.close());
  }, 300_000);

  it('stops at a node that its monitor fails, and carries on once that is mended', async () => {
    const first = await pawl.apply(cluster({}));
    expect(first.phase).toBe('ready');

    const stopped = await pawl.apply(cluster({ user_data: 'next', metadata: { lab_health: 'failing' } }, '3s'));
    expect(stopped.resources['node[1]']).toMatchObject({ phase: 'blocked', id: first.resources['node[1]'].id });
    expect(stopped.resources['node[1]'].error?.message).toMatch(
      /node\[0\] is not healthy after 3 s: .* is (ERROR|OFFLINE)/,
    );

    expect((await pawl.apply(cluster({ user_data: 'next' }))).phase).toBe('ready');
    const steps = (await pawl.history(stack))?.filter(({ revision }) => revision === 3) ?? [];
    const at = (resource: string, phase: string) =>
      steps.find((it) => it.resource === resource && it.phase === phase)?.at;
    expect(at('node[1]', 'deleting')).toBeGreaterThan(Number(at('node[0]', 'ready')));
  });
});
