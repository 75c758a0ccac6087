import { describe, expect, test } from 'vitest';
import { handle } from '../../../functions/index.ts';
import { seeded } from '../../support/memory.ts';
import { DAY, HOUR, MINUTE, Rig, SERVER, volume } from './rig.ts';

const brief = { stack: 'brief', ttl: '8h', resources: { data: volume() } };
const isExpiry = (body: string) => body.includes('if_expires_at');

describe('a ttl', () => {
  const story = (rig: Rig, start: number, unit: number) =>
    rig.events
      .filter(({ type }) => type.startsWith('pawl.stack.'))
      .map(({ type, time }) => `${type.slice(11)} ${Math.floor((Date.parse(time) - start) / unit)}`);

  test.each([
    ['8h', HOUR, ['ready 0', 'expiring 7', 'destroyed 8']],
    ['8s', 1000, ['ready 0', 'expiring 6', 'destroyed 8']],
  ])('of %s warns, and then destroys', async (ttl, unit, expected) => {
    const rig = new Rig();
    const start = rig.clock.now();
    await rig.apply({ ...brief, ttl });
    await rig.pass(DAY);
    expect(story(rig, start, unit)).toEqual(expected);
    expect([rig.volumes, rig.store.partitions.get('alarms')?.size]).toEqual([[], 0]);
  });

  test('destroys in order', async () => {
    const rig = new Rig();
    const mount = { kind: 'openstack.volume_attachment', spec: { instance_id: '${box.id}', volume_id: '${data.id}' } };
    await rig.apply({ ...brief, resources: { box: SERVER, data: volume(), mount } });
    await rig.pass(9 * HOUR);
    const gone = rig.told('resource.deleted').map(({ subject }) => subject?.replace('brief/', ''));
    expect([gone[0], gone.toSorted(), rig.volumes]).toEqual(['mount', ['box', 'data', 'mount'], []]);
  });

  test('is extended once by an event, however often it comes, and nothing is applied', async () => {
    const rig = new Rig();
    const start = rig.clock.now();
    await rig.apply(brief);
    await rig.pass(7.5 * HOUR);
    const calls = rig.simulator.calls.length;
    const events = ['2h', '1h'].map((ttl) =>
      JSON.stringify(rig.event('pawl.stack.extend', { stack: 'brief', by: ttl })),
    );
    for (const batch of [[...events, ...events], events]) {
      for (const text of batch) await rig.publish(text);
      await rig.pass(MINUTE);
    }
    expect([(await rig.status('brief')).revision, rig.simulator.calls.length]).toEqual([1, calls]);
    await rig.pass(DAY);
    const told = story(rig, start, HOUR).filter((it) => !it.startsWith('extended'));
    expect(told).toEqual(['ready 0', 'expiring 7', 'expiring 10', 'destroyed 11']);
    expect(rig.told('stack.extended')).toHaveLength(2);
  });

  test('publishes an extension whose worker died, also when another extension follows it', async () => {
    const rig = new Rig();
    await rig.apply(brief);
    const body = JSON.stringify(rig.event('pawl.stack.extend', { stack: 'brief', by: '1h' }));
    const queue = { send: () => Promise.reject(new Error('It died')) };
    await expect(handle({ ...rig.runtime, queue }, 'intake', { id: 'a', body, queuedAt: 0 })).rejects.toThrow('died');
    await rig.submit('pawl.stack.extend', { stack: 'brief', by: '2h' });
    await rig.publish(body);
    await rig.pass(MINUTE);
    expect(rig.told('stack.extended')).toHaveLength(2);
  });

  test.each([
    ['before', -MINUTE, 8 * HOUR + 7 * DAY],
    ['after', MINUTE, 8 * HOUR + 2 * MINUTE],
  ])('that was extended meets an apply that was sent %s the extension', async (_, sentMs, lifeMs) => {
    const rig = new Rig();
    const start = rig.clock.now();
    await rig.request('pawl.stack.apply', brief, { time: new Date(start - 2 * MINUTE).toISOString() });
    await rig.submit('pawl.stack.extend', { stack: 'brief', by: '7d' });
    await rig.pass(2 * MINUTE);
    const { expires_at } = await rig.request('pawl.stack.apply', brief, {
      time: new Date(start + sentMs).toISOString(),
    });
    expect(Math.abs(Date.parse(expires_at) - start - lifeMs)).toBeLessThan(MINUTE);
  });

  test('is extended from the time that a late warning gave, and then expires', async () => {
    const rig = new Rig();
    // A quarter of it is no whole number of milliseconds.
    await rig.apply({ ...brief, ttl: '3600.001s' });
    rig.clock.advance(9 * HOUR);
    const { data } = await rig.until(() => rig.told('stack.expiring')[0]);
    await rig.pass(MINUTE);
    await rig.submit('pawl.stack.extend', { stack: 'brief', by: '15m' });
    expect(Date.parse((await rig.status('brief')).expires_at) - Date.parse(data.expires_at)).toBe(15 * MINUTE);
    await rig.pass(HOUR);
    expect(rig.volumes).toEqual([]);
  });

  test('cannot be extended where there is none', async () => {
    const rig = new Rig();
    const extend = () => rig.submit('pawl.stack.extend', { stack: 'brief', by: '1h' });
    await expect(extend()).rejects.toThrow('There is no stack');
    await rig.apply({ ...brief, ttl: undefined });
    await expect(extend()).rejects.toThrow('has no ttl');
    await rig.destroy('brief');
    await expect(extend()).rejects.toThrow('is destroyed');
  });

  test.each([
    ['pawl.stack.extend', { stack: 'brief', by: '2h' }],
    ['pawl.stack.apply', brief],
    ['pawl.stack.apply', { ...brief, ttl: undefined }],
  ])('gives way to a %s that overtakes the destroy', async (type, data) => {
    const rig = new Rig();
    await rig.apply(brief);
    rig.before('intake', () => rig.request(type, data), isExpiry);
    await rig.pass(9 * HOUR);
    expect(rig.told('request.rejected')).toHaveLength(1);
    expect([(await rig.status('brief')).phase, rig.deletes]).toEqual(['ready', []]);
  });

  test('does not make an apply stale that was sent just before it', async () => {
    const rig = new Rig();
    await rig.apply(brief);
    await rig.pass(8 * HOUR - MINUTE);
    const time = new Date(rig.clock.now()).toISOString();
    await rig.pass(2 * MINUTE);
    expect((await rig.request('pawl.stack.apply', brief, { time })).phase).toBe('ready');
  });

  test('is blocked by a protected resource with one event, and warns again once that is lifted', async () => {
    const rig = new Rig();
    await rig.apply({ ...brief, resources: { data: volume({}, { protect: true }), other: volume() } });
    await rig.tick(10 * HOUR);
    expect(rig.told('stack.expiry_blocked').map(({ data }) => data.error)).toMatchObject([{ code: 'protected' }]);
    expect(rig.events.filter(({ type }) => /blocked|rejected|expiring/.test(type))).toHaveLength(2);
    await rig.request('pawl.resource.apply', { stack: 'brief', name: 'data', ...volume({}, { protect: false }) });
    await rig.tick(30 * MINUTE);
    expect([rig.told('stack.expiring').length, rig.deletes]).toEqual([2, []]);
    await rig.tick(HOUR);
    expect(rig.volumes).toEqual([]);
  });

  test("does not take a volume from a stranger's server", async () => {
    const rig = new Rig();
    const box = (await rig.apply({ stack: 'other', resources: { box: SERVER } })).resources.box.id;
    rig.attach(box, (await rig.apply(brief)).resources.data.id);
    await rig.pass(8 * HOUR + 5 * MINUTE);
    expect((await rig.status('brief')).resources.data).toMatchObject({ phase: 'blocked', error: { code: 'in_use' } });
    expect(rig.deletes).toEqual([]);
  });

  test('that an old backup finds long past brings a warning first', async () => {
    const rig = new Rig();
    await rig.apply(brief);
    await rig.pass(7.5 * HOUR);
    const restore = rig.backUp();
    await rig.submit('pawl.stack.extend', { stack: 'brief', by: '30d' });
    await rig.pass(DAY);
    restore();
    await rig.pass(50 * MINUTE);
    expect([rig.told('stack.expiring').length, rig.deletes]).toEqual([2, []]);
  });

  test('outlasts lost messages', async () => {
    const rig = new Rig();
    await rig.apply(brief);
    const { deliver } = rig;
    const chance = seeded(1);
    rig.deliver = async (message) => (chance() < 0.5 ? deliver(message) : undefined);
    await rig.pass(9 * HOUR);
    expect([rig.told('stack.expiring').length, rig.volumes]).toEqual([1, []]);
  });
});

describe('drift', () => {
  async function drifted(drift: string | undefined) {
    const rig = new Rig();
    const manifest = { stack: 'web', ttl: '30d', drift, resources: { data: volume({ metadata: { tier: 'gold' } }) } };
    const before = await rig.apply(manifest);
    const id = before.resources.data.id ?? '';
    await rig.pass(MINUTE);
    rig.setMetadata(id, { tier: 'tin' });
    return { rig, manifest, before, id };
  }

  test.each([
    [undefined, 0],
    ['report', 1],
  ])('with the choice %s is announced %i times, and left', async (choice, times) => {
    const { rig, id } = await drifted(choice);
    await rig.tick(4 * HOUR);
    const changes = [{ resource: 'data', action: 'update', fields: ['metadata'] }];
    expect(rig.told('stack.drifted').map(({ data }) => data.changes)).toEqual(Array(times).fill(changes));
    expect(rig.metadataOf(id)).toMatchObject({ tier: 'tin' });
  });

  test('is announced again when it comes back after an apply', async () => {
    const { rig, manifest, id } = await drifted('report');
    await rig.sweep({});
    await rig.apply(manifest);
    rig.setMetadata(id, { tier: 'tin' });
    await rig.sweep({});
    expect(rig.told('stack.drifted')).toHaveLength(2);
  });

  test('is mended with the ttl as it was, and outdates no event or plan', async () => {
    const { rig, manifest, before, id } = await drifted('mend');
    const time = new Date(rig.clock.now()).toISOString();
    expect((await rig.sweep({ dry_run: true })).drift).toMatchObject([{ stack: 'web', mending: false }]);
    expect(rig.metadataOf(id)).toMatchObject({ tier: 'tin' });
    await rig.tick(2 * HOUR);
    expect(rig.metadataOf(id)).toMatchObject({ tier: 'gold' });
    expect(await rig.status('web')).toMatchObject({ phase: 'ready', revision: 2, expires_at: before.expires_at });
    await rig.request('pawl.resource.apply', { stack: 'web', name: 'data', ...volume() }, { time });
    await rig.sweep({});
    await rig.request('pawl.stack.mend', { stack: 'web' });
    expect((await rig.request('pawl.stack.apply', { ...manifest, if_revision: 3 }, { time })).phase).toBe('ready');
    await expect(rig.apply({ ...manifest, if_revision: 3 })).rejects.toThrow('not 3');
  });

  test('is not mended at the cost of data, even if the last apply allowed that', async () => {
    const rig = new Rig();
    const [source = ''] = await rig.strays(1, { name: 'base' });
    const base = { kind: 'openstack.volume', lookup: { name: 'base' } };
    const resources = { base, data: volume({ source_vol_id: '${base.id}' }) };
    await rig.apply({ stack: 'web', drift: 'mend', allow_delete: true, resources });
    rig.other('PUT', 'cinder', `/volumes/${source}`, { volume: { name: 'old' } });
    await rig.strays(1, { name: 'base' });
    expect((await rig.sweep({})).drift).toMatchObject([
      { mending: false, reason: expect.stringContaining('holds data') },
    ]);
    expect((await rig.request('pawl.stack.mend', { stack: 'web' })).resources.data.error?.code).toBe(
      'delete_not_allowed',
    );
    expect(rig.deletes).toEqual([]);
  });
});
