import { describe, expect, test } from 'vitest';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { alarms } from '../../../shared/engine/runtime/tables.ts';
import { reject } from '../../../shared/engine/stack/receipts.ts';
import { pause } from '../../../shared/jobs/cleanup/hold.ts';
import { scrape } from '../../support/api.ts';
import { cliRig, volumes } from '../../support/cli-rig.ts';
import { DAY, HOUR, MINUTE, Rig, SERVER, volume } from './rig.ts';

const brief = { stack: 'brief', ttl: '2h', resources: { data: volume() } };
const isExpiry = (body: string) => body.includes('if_expires_at');
const gauge = async ({ runtime }: Rig) => Number(/^pawl_overdue_expiries (\d+)$/m.exec(await scrape({ runtime }))?.[1]);
const refuseLogins = ({ simulator }: Rig) => simulator.inject({ status: 401 });
const refuseDeletes = ({ simulator }: Rig) => simulator.inject({ method: 'DELETE', status: 403 });

async function nearlyExpired(manifest: object = brief) {
  const rig = new Rig();
  const end = rig.clock.now() + 2 * HOUR;
  const status = await rig.apply(manifest);
  await rig.pass(end - 1000 - rig.clock.now());
  return { rig, status };
}

describe('an expiry', () => {
  test.each(['before', 'after'])('outlasts logins that are refused from just %s its request', async (when) => {
    const { rig } = await nearlyExpired();
    if (when === 'before') refuseLogins(rig);
    else rig.before('intake', () => refuseLogins(rig), isExpiry);
    await rig.pass(8000);
    rig.simulator.heal();
    await rig.pass(MINUTE);
    expect([(await rig.status('brief')).phase, rig.volumes]).toEqual(['destroyed', []]);
    await rig.pass(HOUR);
    expect([rig.told('stack.expiry_blocked'), rig.store.partitions.get('alarms')?.size]).toEqual([[], 0]);
  });

  test('is asked for again after intake has refused it', async () => {
    const { rig } = await nearlyExpired();
    const { deliver } = rig;
    rig.deliver = async (message) => {
      if (!isExpiry(message.body)) return deliver(message);
      rig.deliver = deliver;
      await reject(rig.runtime, JSON.parse(message.body), 'brief', [{ code: 'credentials', message: 'No login' }], {});
    };
    await rig.pass(2 * MINUTE);
    expect([rig.told('request.rejected').length, rig.volumes]).toEqual([1, []]);
  });

  test.each(['intake', 'poll', 'sweep'])('outlasts ten minutes of dead letters from %s', async (queue) => {
    const { rig } = await nearlyExpired();
    const { deliver } = rig;
    rig.deliver = (message) => deliver(message.queue === queue ? { ...message, queue: 'dead-letter' } : message);
    await rig.pass(10 * MINUTE);
    rig.deliver = deliver;
    await rig.pass(30 * MINUTE);
    expect(rig.volumes).toEqual([]);
  });

  test('destroys a stack whose first apply failed', async () => {
    const rig = new Rig();
    const bad = volume({ volume_type: 'none such' });
    expect((await rig.apply({ ...brief, resources: { data: volume(), bad } })).phase).toBe('failed');
    await rig.pass(2 * HOUR + MINUTE);
    expect([(await rig.status('brief')).phase, rig.volumes]).toEqual(['destroyed', []]);
  });

  test("finishes a user's destroy that failed, once the ttl is over", async () => {
    const rig = new Rig();
    await rig.apply(brief);
    await rig.pass(HOUR);
    const heal = refuseDeletes(rig);
    expect((await rig.destroy('brief')).phase).toBe('failed');
    heal();
    await rig.pass(50 * MINUTE);
    expect(rig.volumes).toHaveLength(1);
    await rig.pass(15 * MINUTE);
    expect(rig.volumes).toEqual([]);
  });

  test('that failed and has no alarm is taken up by the next sweep', async () => {
    const { rig } = await nearlyExpired();
    const heal = refuseDeletes(rig);
    await rig.pass(MINUTE);
    await alarms(rig.runtime).remove((await alarms(rig.runtime).get('expiry/brief')) ?? expect.unreachable());
    heal();
    await rig.tick(2 * HOUR);
    expect(rig.volumes).toEqual([]);
  });

  test.each([
    ['pawl.stack.apply', { ...brief, ttl: undefined }],
    ['pawl.stack.apply', { ...brief, ttl: '30d' }],
    ['pawl.resource.apply', { stack: 'brief', name: 'data', ...volume() }],
  ])('that is tried again gives way to a %s', async (type, data) => {
    const { rig, status } = await nearlyExpired();
    const heal = refuseDeletes(rig);
    await rig.pass(10 * MINUTE);
    const overtake = () => {
      heal();
      return rig.request(type, data);
    };
    rig.before('intake', overtake, isExpiry);
    await rig.pass(DAY);
    const after = await rig.status('brief');
    expect([after.phase, after.overdue, rig.volumes]).toEqual(['ready', undefined, [status.resources.data.id]]);
    expect([await gauge(rig), after.expires_at !== undefined]).toEqual([0, data.ttl !== undefined]);
  });

  test("takes no volume from a stranger's server when it is tried again", async () => {
    const { rig, status } = await nearlyExpired({ ...brief, resources: { data: volume(), more: volume() } });
    const heal = refuseDeletes(rig);
    await rig.pass(MINUTE);
    const box = (await rig.apply({ stack: 'other', resources: { box: SERVER } })).resources.box.id;
    rig.attach(box, status.resources.data.id);
    heal();
    await rig.pass(2 * HOUR);
    expect(rig.volumes).toEqual([status.resources.data.id]);
    expect((await rig.status('brief')).overdue?.reason).toContain(box);
  });

  test('does not wait for a service that the stack does not use', async () => {
    const { rig } = await nearlyExpired();
    rig.simulator.inject({ path: '/ports', status: 500 });
    await rig.pass(2 * MINUTE);
    expect(rig.volumes).toEqual([]);
  });
});

describe('an overdue expiry', () => {
  const protect = (rig: Rig, protect: boolean) =>
    rig.request('pawl.resource.apply', { stack: 'brief', name: 'data', ...volume({}, { protect }) });
  const heal = (rig: Rig) => rig.simulator.heal();

  test.each([
    ['refused logins', 'credentials', refuseLogins, heal],
    ['refused deletes', 'forbidden', refuseDeletes, heal],
    ['a delete that never ends', 'deadline', (rig: Rig) => rig.simulator.hold('volume_delete'), heal],
    ['protection', 'protected', (rig: Rig) => protect(rig, true), (rig: Rig) => protect(rig, false)],
    ['a hold', 'store', (rig: Rig) => pause(rig.runtime, 'u1'), (rig: Rig) => rig.resume()],
  ])('raises its alerts for as long as it meets %s', async (_, code, obstruct, clear) => {
    const rig = new Rig();
    await rig.apply(brief);
    await rig.pass(HOUR);
    await obstruct(rig);
    expect(await gauge(rig)).toBe(0);
    await rig.pass(HOUR + 20 * MINUTE);
    for (let round = 0; round < 12; round++) {
      rig.logs.length = 0;
      await rig.pass(4 * MINUTE);
      expect(rig.logs).toContainEqual(expect.objectContaining({ level: 'warn', overdue_expiry: 'brief' }));
      expect(await gauge(rig)).toBe(1);
    }
    expect(rig.told('stack.expiry_blocked').map(({ data }) => data.error)).toMatchObject([{ code }]);
    expect((await rig.status('brief')).revision).toBeLessThan(15);

    await clear(rig);
    await rig.pass(HOUR + 5 * MINUTE);
    rig.logs.length = 0;
    await rig.pass(HOUR);
    expect([rig.volumes, await gauge(rig), rig.logs]).toEqual([[], 0, []]);
  });

  test('is published again each day', async () => {
    const { rig } = await nearlyExpired();
    refuseLogins(rig);
    await rig.pass(2 * DAY + HOUR);
    expect(rig.told('stack.expiry_blocked')).toHaveLength(3);
  });

  test('shows in the metric when nothing tends it', async () => {
    const rig = new Rig();
    await rig.apply(brief);
    rig.clock.advance(3 * HOUR);
    expect(await gauge(rig)).toBe(1);
  });
});

test('pawl status tells that nothing is running to expire a stack', async () => {
  const { pawl, apply } = await cliRig();
  await apply(volumes(1), { ttl: '0.001s' });
  for (const args of [[], ['web']])
    expect((await pawl('status', ...args)).stdout).toMatch(/overdue.*Nothing is running to expire it.*pawl serve/s);
  expect((await pawl('status', 'web', '--json')).json.overdue.reason).toContain('Nothing is running');
});

test('pawl sweep --yes tries a failed expiry again', async () => {
  const { pawl, apply, simulator, held } = await cliRig();
  await apply(volumes(1), { ttl: '0.001s' });
  const heal = simulator.inject({ method: 'DELETE', status: 403 });
  expect((await pawl('sweep', '--yes')).status).toBe(1);
  expect((await pawl('status')).stdout).toContain('overdue');
  heal();
  expect([(await pawl('sweep', '--yes')).status, held()]).toEqual([0, []]);
});

test('pawl sweep --yes fails when what is expired cannot go', async () => {
  const { pawl, apply, simulator } = await cliRig();
  const volume_id = (await apply(volumes(1), { ttl: '0.001s' })).resources['data[0]'].id;
  outsider(simulator)('POST', 'cinder', '/snapshots', { snapshot: { volume_id } });
  const { status, stdout } = await pawl('sweep', '--yes');
  expect([status, stdout]).toEqual([1, expect.stringMatching(/web.*(snapshot|failed)/)]);
});
