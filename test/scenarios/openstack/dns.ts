import { expect } from 'vitest';
import { lifecycle } from '../lifecycle.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

const email = 'ops@example.org';
const zone = (name: string) => ({ kind: 'openstack.dns_zone', spec: { name, email } });
const record = (name: string, type: string, ...records: string[]) => ({
  kind: 'openstack.dns_recordset',
  spec: { zone_id: '${zone.id}', name: `${name}.\${zone.name}`, type, records },
});
const domainOf = ({ stack }: OpenStackStage) => `${stack}.example.org.`;
const urlOf = (id: string) => `/zones/${id.replace('/', '/recordsets/')}`;

export function dns({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.dns_zone', (stage) => {
    const { cloud } = stage;
    const name = domainOf(stage);
    return {
      spec: { name, email, description: 'Ours' },
      read: (id) => cloud.get('dns', urlOf(id)),
      shows: { name, email, type: 'PRIMARY', status: 'ACTIVE', description: expect.stringMatching(/^Ours \[pawl:/) },
      updates: [
        {
          set: { ttl: 600, email: 'dns@example.org', description: 'x'.repeat(127) },
          shows: { ttl: 600, email: 'dns@example.org' },
        },
      ],
      replacement: { set: { name: `new-${name}` }, shows: { name: `new-${name}`, ttl: 600 } },
      lookup: () => ({ name: name.toUpperCase(), ttl: 600 }),
      tamper: (id) => cloud.send('dns', 'PATCH', urlOf(id), { ttl: 60 }),
      remove: (id) => cloud.remove('dns', urlOf(id)),
    };
  });

  lifecycle(scenario, 'openstack.dns_recordset', (stage) => {
    const { cloud } = stage;
    const name = `*.apps.${domainOf(stage)}`;
    const both = ['192.0.2.9', '192.0.2.1'];
    return {
      dependencies: { zone: zone(domainOf(stage)) },
      spec: { ...record('*.apps', 'a', '192.0.2.1').spec, ttl: 60 },
      read: (id) => cloud.get('dns', urlOf(id)),
      shows: { name, type: 'A', records: ['192.0.2.1'], ttl: 60, status: 'ACTIVE' },
      updates: [
        { set: { records: both, ttl: undefined }, shows: { records: expect.arrayContaining(both), ttl: null } },
      ],
      replacement: { set: { type: 'CNAME', records: ['example.org.'] }, shows: { name, type: 'CNAME' } },
      lookup: ({ zone_id }) => ({ zone_id, name, type: 'A' }),
      tamper: (id) => cloud.send('dns', 'PUT', urlOf(id), { records: ['192.0.2.7'] }),
      remove: (id) => cloud.remove('dns', urlOf(id)),
    };
  });

  scenario("somebody else's record set is neither overwritten nor deleted with its zone", async (stage) => {
    const { cloud, pawl, stack } = stage;
    const name = domainOf(stage);
    const zones = { zone: zone(name), below: zone(`sub.${name}`) };
    const id = (await stage.apply(zones))('zone');
    const theirs = { name: `www.${name}`, type: 'A', records: ['192.0.2.5'] };
    const url = urlOf(`${id}/${(await cloud.send('dns', 'POST', `/zones/${id}/recordsets`, theirs)).id}`);
    stage.afterwards(() => cloud.remove('dns', url));

    const { resources } = await stage.attempt({
      ...zones,
      same: record('www', 'A', '192.0.2.1'),
      alias: record('www', 'CNAME', 'example.org.'),
      bad: record('bad', 'TXT', 'two words'),
    });
    const taken = { code: 'already_exists', message: expect.stringContaining('has the A record set') };
    expect([resources.same?.error, resources.alias?.error]).toMatchObject([taken, taken]);
    expect(resources.bad?.error?.message).toContain("records.0: 'two words' is not a 'TXT' Record");

    const { problems } = await stage.plan({}, { allow_delete: true });
    expect(problems).toMatchObject([{ code: 'in_use', message: expect.stringContaining(theirs.name) }]);
    expect((await pawl.destroy(stack)).resources.zone).toMatchObject({
      phase: 'blocked',
      error: { code: 'in_use', message: expect.stringContaining(theirs.name) },
    });
    expect(await cloud.get('dns', url)).toMatchObject(theirs);

    await cloud.remove('dns', url);
    await stage.destroy();
    expect(await cloud.get('dns', urlOf(id))).toBeUndefined();
  });
}
