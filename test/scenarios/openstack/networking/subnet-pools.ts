import { expect } from 'vitest';
import { lifecycle } from '../../lifecycle.ts';
import type { Scenarios } from '../stage.ts';
import { byHand, os } from './parts.ts';

export const pooled = (spec: object = {}) =>
  os('subnet', { network_id: '${net.id}', subnetpool_id: '${pool.id}', ...spec });

export function subnetPools({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.address_scope', (stage) => {
    const hand = byHand(stage, '/address-scopes', 'address_scope');
    const name = `${stage.stack} wan`;
    return {
      ...hand,
      spec: {},
      shows: { name: `${stage.stack}-it`, ip_version: 4, shared: false },
      updates: [{ set: { name }, shows: { name } }],
      replacement: { set: { ip_version: 6 }, shows: { name, ip_version: 6 } },
      lookup: () => ({ name, ip_version: 4 }),
      tamper: (id) => hand.put(id, { name: 'other' }),
    };
  });

  lifecycle(scenario, 'openstack.subnet_pool', (stage) => {
    const hand = byHand(stage, '/subnetpools', 'subnetpool');
    return {
      ...hand,
      dependencies: { scope: os('address_scope') },
      spec: { prefixes: ['10.60.1.0/24', '10.60.0.0/24'], default_prefixlen: 26, default_quota: 256, tags: ['a'] },
      shows: { name: `${stage.stack}-it`, prefixes: ['10.60.0.0/23'], default_prefixlen: '26', tags: ['a'] },
      updates: [
        {
          set: { address_scope_id: '${scope.id}', default_quota: undefined, min_prefixlen: 24 },
          shows: { address_scope_id: expect.any(String), default_quota: 0, min_prefixlen: '24' },
        },
        {
          set: { prefixes: ['10.60.1.0/24', '10.60.2.0/24'], address_scope_id: undefined },
          shows: {
            prefixes: expect.toSatisfy((all) => String(all.toSorted()) === '10.60.1.0/24,10.60.2.0/24'),
            address_scope_id: null,
          },
        },
      ],
      replacement: {
        set: { prefixes: 'fd00:60::/48', min_prefixlen: undefined, default_prefixlen: 64 },
        shows: { ip_version: 6 },
      },
      lookup: ({ name }) => ({ name, default_prefixlen: 26, tags: 'a' }),
      tamper: (id) => hand.put(id, { prefixes: ['10.60.0.0/16'] }),
    };
  });

  scenario(
    'subnets take their ranges from a pool, which says when it is full and stays while they do',
    async (stage) => {
      const base = { pool: os('subnet_pool', { prefixes: '10.61.0.0/24', default_prefixlen: 25 }), net: os('network') };
      const named = pooled({ cidr: '10.61.0.128/25' });
      const id = await stage.apply({ ...base, named });
      const full = { ...base, named, any: pooled() };
      const { more } = (
        await stage.attempt({ ...full, more: { ...pooled({ prefix_length: 28 }), depends_on: ['any'] } })
      ).resources;
      expect((await stage.resource('any')).outputs.cidr).toBe('10.61.0.0/25');
      expect(more).toMatchObject({
        phase: 'failed',
        error: { message: expect.stringContaining('Insufficient prefix') },
      });
      expect(stage.calls.filter(({ status }) => status === 500)).toHaveLength(1);

      const smaller = os('subnet_pool', { ...base.pool.spec, prefixes: '10.61.0.0/25' });
      const { pool } = (await stage.attempt({ ...full, pool: smaller })).resources;
      expect(pool).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining(id('named')) } });
      // The one takes the range that the other gives up.
      await stage.apply({ ...base, named, renamed: pooled() });

      const theirs = { far: os('network'), far_sub: pooled({ network_id: '${far.id}', subnetpool_id: id('pool') }) };
      await stage.apply({ ...base, named });
      const guest = `${stage.stack}-guest`;
      const held = (await stage.apply(theirs, { stack: guest }))('far_sub');
      const { resources } = await stage.pawl.destroy(stage.stack);
      expect(resources.pool).toMatchObject({ phase: 'blocked', error: { message: expect.stringContaining(held) } });
      await stage.destroy(guest);
      await stage.destroy();
    },
  );
}
