import { expect, test } from 'vitest';
import { reader } from '../scenarios/lifecycle.ts';
import { os } from '../scenarios/openstack/tokens.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';
import { Team } from '../scenarios/team.ts';

const zone = (name: string, more = {}) => os('dns_zone', { name, email: 'ops@example.org', ...more });
const record = (zone_id: string, name: string, more = {}) =>
  os('dns_recordset', { zone_id, name, type: 'A', records: ['192.0.2.1'], ...more });

test('a record set is ready once it is published, or at once without the status check', async () => {
  const stage = simulatedStage();
  const id = (await stage.apply({ zone: zone('example.org.') }))('zone');
  const publish = stage.simulator.hold('dns_publish');
  const resources = {
    zone: zone('example.org.'),
    hasty: record(id, 'a.example.org.', { disable_status_check: true }),
    patient: { ...record(id, 'b.example.org.'), timeouts: { create: '1m' } },
  };
  expect((await stage.attempt(resources)).resources).toMatchObject({
    zone: { phase: 'ready' },
    hasty: { phase: 'ready' },
    patient: { phase: 'stuck' },
  });
  publish();
  await stage.apply(resources);
});

test('a zone is not made in another project than was asked for', async () => {
  const stage = simulatedStage();
  const { resources } = await stage.attempt({ zone: zone('example.org.', { project_id: 'elsewhere' }) });
  expect(resources.zone?.error?.message).toContain('Log in to project elsewhere');
  expect(stage.simulator.openstack.designate.zones.size).toBe(0);
});

test("cleanup does not see a zone's own SOA and NS record sets", async () => {
  const stage = simulatedStage();
  const idOf = await stage.apply({ zone: zone('example.org.'), www: record('${zone.id}', 'www.example.org.') });
  const { kind, context } = await reader(stage, 'openstack.dns_recordset', {});
  const page = await stage.pawl.patiently(async () => kind.list?.(context));
  expect(page?.items.map(({ id }) => id)).toEqual([idOf('www')]);
});

test("a limited token answers for no name in another's zone, until that is shared", async () => {
  const stage = simulatedStage();
  const team = new Team(stage);
  const id = (await stage.apply({ zone: zone('example.org.') }))('zone');
  const inside = { www: record(id, 'www.example.org.'), below: zone('a.b.EXAMPLE.org.') };
  await team.expectRefused({ ...inside, copy: zone('example.com.', { type: 'SECONDARY', masters: ['192.0.2.1'] }) });
  await team.apply({ zone: zone('example.net.'), www: record('${zone.id}', 'www.example.net.') });
  team.grant({ shared: `openstack.dns_zone:${id}` });
  await team.apply(inside, 'lent');
});
