import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { listStacks } from '../../shared/engine/stack/status.ts';
import { RealPawl } from '../support/pawl.ts';

const SCRIPT = `#cloud-config\n${'# padding\n'.repeat(150)}`;

test.skipIf(!process.env.OS_CLOUD)(
  "a server on another stack's network holds it, and plans its cloud-init",
  async () => {
    const pawl = await RealPawl.open();
    const [app, base] = ['app', 'base'].map((name) => `${name}-${randomBytes(4).toString('hex')}`);
    onTestFinished(async () => {
      for (const { stack, phase } of await listStacks(pawl.runtime))
        if (phase !== 'destroyed') await pawl.destroy(stack);
      await pawl.close();
    });
    const { outputs } = await pawl.apply({
      stack: base,
      resources: {
        net: { kind: 'openstack.network', spec: {} },
        subnet: { kind: 'openstack.subnet', spec: { network_id: '${net.id}', cidr: '10.77.0.0/24' } },
      },
      outputs: { id: '${subnet.network_id}' },
    });
    const reader = (word: string) => {
      const uuid = '${base.outputs.id}';
      const spec = {
        image_name: 'tiny',
        flavor_name: 'tiny',
        network: [{ uuid }],
        user_data: `${SCRIPT}# ${word} ${uuid}`,
      };
      const resources = {
        base: { kind: 'pawl.stack', lookup: { name: base } },
        box: { kind: 'openstack.server', spec },
      };
      return { stack: app, resources, outputs: { address: '${box.access_ip_v4}' } };
    };
    expect((await pawl.apply(reader('old'))).outputs.address).toMatch(/^10\.77\.0\./);

    const [from, to] = ['old', 'new'].map((word) => `${SCRIPT}# ${word} ${outputs.id}`);
    expect((await pawl.plan(reader('new'))).changes).toMatchObject([{ fields: [{ field: 'user_data', from, to }] }]);
    await expect(pawl.destroy(base)).rejects.toThrow(`in use by the stack ${app}`);
    for (const stack of [app, base]) expect((await pawl.destroy(stack)).phase).toBe('destroyed');
  },
);
