import { describe, expect, test } from 'vitest';
import { handle } from '../../../functions/index.ts';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { DAY, HOUR, MINUTE, refuse } from '../../../shared/base/index.ts';
import { inProcess } from '../../../shared/service/in-process.ts';
import { EVERYTHING } from '../../../shared/service/index.ts';
import { keepLetter } from '../../../shared/service/kept-letters.ts';
import { compiled, disk, killAt, sealed } from '../../simulation/engine/compiled.ts';
import { scrape } from '../../support/api.ts';
import { applying, start, volume } from './rig.ts';

describe('a request', () => {
  test.each([
    ['accepted', ['stack.apply accepted', 'stack.apply done']],
    ['rejected', ['stack.apply rejected']],
  ])('stays %s, though a slower delivery of it comes to the opposite', async (first, entries) => {
    const { pawl, admin, told } = start();
    await admin.submit(applying('web', { data: volume() }));
    const [message] = pawl.queue.take('intake');
    /** A worker that has found no receipt, and goes on once `meanwhile` is over. */
    const deliver = (meanwhile: () => unknown, put = pawl.store.put.bind(pawl.store)) => {
      const store = Object.fromEntries(['remove', 'list'].map((it) => [it, pawl.store[it].bind(pawl.store)]));
      let hasPaused = false;
      const get = async (key) => {
        const item = await pawl.store.get(key);
        if (key.partition !== 'receipts' || hasPaused) return item;
        hasPaused = true;
        await meanwhile();
        return item;
      };
      return handle({ ...pawl.runtime, store: { ...store, get, put } }, 'intake', message);
    };
    const refusing = () => refuse('invalid', 'The cloud says otherwise now');
    // The one that accepts is killed before it writes the receipt.
    const put = (key, ...rest) =>
      key.partition === 'receipts' ? Promise.reject(new Error('killed')) : pawl.store.put(key, ...rest);
    const accepting = () => deliver(() => {}, put).catch(() => {});
    await deliver(first === 'accepted' ? () => accepting().then(refusing) : () => deliver(refusing));
    await pawl.pass(5 * MINUTE);
    expect(await told()).toEqual(entries);
  });

  test('is logged with its caller, its difference and its result', async () => {
    const { pawl, as, send, told } = start();
    const ci = as('ci');
    await send(ci, { ...applying('web', { data: volume(), old: volume() }), actor: 'ana' });
    await send(ci, applying('web', { data: volume({ size: 2 }) }));
    await send(ci, applying('web', { data: volume({ size: 2 }), bad: volume({ volume_type: 'none' }) }, true));
    expect(await told({ stack: 'web' })).toEqual([
      'stack.apply accepted',
      'stack.apply done',
      'stack.apply rejected',
      'stack.apply accepted',
      'stack.apply failed',
    ]);
    const [failed, changed, rejected, done, made] = (await ci.audit()).entries;
    expect(made).toMatchObject({ caller: 'ci', actor: 'ana', revision: 1, counts: { create: 2 } });
    expect(done).toMatchObject({ caller: 'ci', actor: 'ana', request: made.request });
    expect(rejected).toMatchObject({ caller: 'ci', reason: expect.stringContaining('old holds data') });
    expect(changed.counts).toEqual({ create: 1, update: 1, delete: 1 });
    expect(changed.changes.find(({ action }) => action === 'update').fields).toEqual([
      { field: 'size', from: 1, to: 2 },
    ]);
    expect(failed.reason).toMatch(/^bad: /);
    expect(await ci.stacks()).toMatchObject([
      { owner: 'ci (for ana)', created_at: made.time, size: 2, failure: (await pawl.status('web')).failure },
    ]);
  });

  test('cannot pose as another caller, and is logged when it is refused before the queue', async () => {
    const { as, send, admin } = start();
    const ci = as('ci', { prefix: 'ci-' });
    await send(ci, { ...applying('ci-1', {}), pawlcaller: 'admin', actor: 'admin' });
    const beyond = { ...applying('prod', {}), id: 'one', pawlcaller: 'admin' };
    for (const _ of [1, 2]) await expect(ci.submit(beyond)).rejects.toThrow('only for stacks');
    await expect(as('viewer', { readOnly: true }).submit(beyond)).rejects.toThrow('only read');
    const { entries } = await admin.audit();
    expect(entries.map(({ caller }) => caller)).toEqual(['ci', 'ci', 'ci']);
    expect((await admin.audit({ stack: 'prod' })).entries).toMatchObject([{ outcome: 'rejected' }]);
  });

  test('that made a stack is found after many more, and after the stack has gone', async () => {
    const { pawl, as, send, admin } = start();
    await send(as('maker'), applying('web', { data: volume() }));
    for (let at = 0; at < 30; at++) await send(admin, applying('web', { data: volume() }));
    const [{ owner, created_at }] = await admin.stacks();
    await pawl.destroy('web');
    await pawl.pass(400 * DAY);
    const { entries } = await admin.audit({ stack: 'web', until: created_at });
    expect([owner, entries]).toMatchObject(['maker', [{ caller: 'maker', counts: { create: 1 } }]]);
    await send(as('heir'), applying('web', {}));
    expect(await admin.stacks()).toMatchObject([{ owner: 'heir', size: 0 }]);
  });

  test('is superseded by one that comes before it has ended', async () => {
    const { pawl, told } = start();
    await pawl.submit('pawl.stack.apply', { stack: 'web', resources: { data: volume() } });
    await pawl.destroy('web');
    expect(await told()).toEqual([
      'stack.apply accepted',
      'stack.apply superseded',
      'stack.destroy accepted',
      'stack.destroy done',
    ]);
  });

  test('is logged once, wherever its worker is killed, though each message comes twice', async () => {
    for (let nth = 1, wasKilled = true; wasKilled; nth++) {
      for (const isStored of [false, true]) {
        const { pawl, told } = start();
        const killed = killAt(pawl, nth, isStored);
        const publish = async (type: string, data: object) => {
          await pawl.publish(JSON.stringify(pawl.event(type, data, { actor: 'ana' })));
          await pawl.pass(2 * MINUTE).catch((error) => expect(error.message).toBe('killed'));
          await pawl.pass(2 * MINUTE);
        };
        await publish('pawl.stack.apply', { stack: 'web', ttl: '1d', resources: {} });
        await publish('pawl.stack.extend', { stack: 'web', by: '1h' });
        await publish('pawl.stack.destroy', { stack: 'web', if_revision: 7 });
        await publish('pawl.stack.destroy', { stack: 'web' });
        for (const query of [{}, { stack: 'web' }, { actor: 'ana' }])
          expect(await told(query), `write ${nth}`).toEqual([
            'stack.apply accepted',
            'stack.apply done',
            'stack.extend done',
            'stack.destroy rejected',
            'stack.destroy accepted',
            'stack.destroy done',
          ]);
        wasKilled = killed();
      }
    }
  });

  test('of 5,000 resources has all its changes, in items that fit any store', async () => {
    const { pawl, admin } = start();
    const resources = { data: { ...volume({ description: 'x'.repeat(200) }), count: 5000 } };
    await pawl.publish(JSON.stringify(pawl.event('pawl.stack.apply', { stack: 'big', resources })));
    await pawl.deliver(pawl.queue.take()[0]);
    const [entry] = (await admin.audit()).entries;
    const names = new Set();
    for (let part = 0; part !== undefined; ) {
      const { changes, next } = await admin.auditChanges(entry.id, part);
      for (const { resource } of changes) names.add(resource);
      part = next;
    }
    expect([entry.counts, names.size]).toEqual([{ create: 5000 }, 5000]);
    expect(JSON.stringify(entry).length).toBeLessThan(2000);
    const items = pawl.store.items.filter(({ key }) => key.partition.startsWith('audit'));
    expect(items.length).toBeLessThan(15);
    expect(Math.max(...items.map(({ body }) => body.length))).toBeLessThan(350_000);
  });
});

test("chat, an expiry, a mend and a sweep's delete are logged, and drift is shown until it is mended", async () => {
  const { pawl, admin, told } = start();
  const cloud = outsider(pawl.simulator);
  const manifest = { stack: 'web', ttl: '9h', resources: { data: volume({ description: 'Mine' }) } };
  const { resources } = await pawl.apply({ ...manifest, drift: 'mend' });
  for (const stack of ['web', 'nothing']) await pawl.http(pawl.chat.command(`extend ${stack} 1h`));
  await pawl.pass(MINUTE);
  cloud('PUT', 'cinder', `/volumes/${resources.data.id}`, { volume: { description: 'Theirs' } });
  const stray = cloud('POST', 'cinder', '/volumes', { volume: { size: 1, name: 'stray' } }).body.volume.id;
  await pawl.pass(2 * HOUR);
  const policies = [{ name: 'old', kind: 'openstack.volume', match: { name: 'stray' }, action: 'delete', grace: '0s' }];
  await pawl.submit('pawl.sweep', { policies, dry_run: true });
  await pawl.pass(MINUTE);
  expect(await admin.stacks()).toMatchObject([{ drifted: { total: 1 } }]);
  expect(await scrape(pawl)).toMatch(/pawl_drifted_stacks 1\n.*pawl_drifted_resources 1\n/s);
  expect(await pawl.say('list')).toMatch(/web +ready +1 resource +by test +expires in .*; drift in 1, found/);
  await pawl.submit('pawl.sweep', { policies });
  await pawl.pass(MINUTE);
  expect((await admin.stacks())[0].drifted).toBeUndefined();
  expect(await scrape(pawl)).toContain('pawl_drifted_stacks 0\n');
  await pawl.pass(10 * HOUR);

  const oldest = async (type: string) => (await admin.audit({ type: `pawl.${type}` })).entries.at(-1);
  expect((await oldest('stack.extend')).caller).toMatch(/^(slack|mattermost):\w+$/);
  expect(await oldest('chat.command')).toMatchObject({
    outcome: 'rejected',
    reason: expect.stringContaining('nothing'),
  });
  expect(await oldest('sweep')).toMatchObject({ outcome: 'accepted', details: { dry_run: true } });
  expect(await oldest('stack.mend')).toMatchObject({
    actor: 'drift',
    changes: [{ action: 'update', fields: [{ field: 'description', from: 'Theirs', to: 'Mine' }] }],
  });
  expect(await oldest('resource.delete')).toMatchObject({ actor: 'policy old', changes: [{ id: stray }] });
  expect(await told({ actor: 'ttl' })).toEqual(['stack.destroy accepted', 'stack.destroy done']);
});

test('what no plan of intake shows is told from the revision: drift, protection, a detach and a forget', async () => {
  const { pawl, admin } = start();
  const manifest = { stack: 'web', drift: 'report', resources: { data: volume({ description: 'Mine' }) } };
  const { id } = (await pawl.apply(manifest)).resources.data;
  outsider(pawl.simulator)('PUT', 'cinder', `/volumes/${id}`, { volume: { description: 'Theirs' } });
  await pawl.submit('pawl.sweep', {});
  await pawl.pass(MINUTE);
  await pawl.apply(manifest);
  expect((await admin.stacks())[0].drifted).toBeUndefined();
  for (const protect of [true, false])
    await pawl.apply({ ...manifest, resources: { data: { ...manifest.resources.data, protect } } });
  for (const act of ['detach', 'forget']) await pawl.request(`pawl.resource.${act}`, { stack: 'web', name: 'data' });
  const { entries } = await admin.audit({ stack: 'web' });
  expect(entries.flatMap(({ changes = [] }) => changes).reverse()).toMatchObject([
    { action: 'create' },
    { action: 'mend', id, reason: 'it differs in description' },
    { action: 'update', fields: [{ field: 'protect', from: false, to: true }] },
    { action: 'update', fields: [{ field: 'protect', from: true, to: false }] },
    { action: 'detach', id },
    { action: 'forget', id },
  ]);
});

test('no secret or sensitive value is logged, and each time that one is revealed is', async () => {
  const { pawl, as, admin } = start({ PAWL_SECRET_NOTE: 'a-secret-text' });
  const shop = (description) =>
    compiled([disk('data', { description }), disk('more', { description: { $expr: [{ secret: 'NOTE' }] } })], {
      outputs: { password: sealed('hunter-two'), plain: 'text' },
    });
  for (const text of ['hunter-one', 'hunter-two']) await pawl.apply(shop(sealed(text)));
  await as('ana').outputs('shop');
  expect(await as('ana').outputs('shop', { reveal: true })).toMatchObject({ password: 'hunter-two' });
  const stored = JSON.stringify(pawl.store.items.filter(({ key }) => key.partition.startsWith('audit')));
  expect(stored).toContain('(sensitive)');
  expect(stored).not.toMatch(/hunter|a-secret-text|sealed/);
  expect((await admin.audit({ actor: 'ana' })).entries).toMatchObject([
    { type: 'pawl.output.reveal', stack: 'shop', details: { outputs: ['password'] } },
  ]);
  pawl.store.put = () => Promise.reject(new Error('The store is down'));
  await expect(admin.outputs('shop', { reveal: true })).rejects.toThrow('The store is down');
});

test("an operator's act is logged once, wherever it is killed and run again", async () => {
  for (let nth = 1, wasKilled = true; wasKilled; nth++) {
    const { pawl, as, told } = start();
    const ops = as('ops');
    outsider(pawl.simulator)('POST', 'cinder', '/volumes', { volume: { size: 1, name: 'stray' } });
    await pawl.pass(2 * HOUR);
    const policies = [{ name: 'old', kind: 'openstack.volume', match: { name: 'stray' }, action: 'delete' }];
    await pawl.submit('pawl.sweep', { policies, dry_run: true });
    await pawl.pass(MINUTE);
    for (const id of ['a', 'b']) {
      const body = JSON.stringify(pawl.event('pawl.stack.destroy', { stack: id }));
      await keepLetter(pawl.runtime, { id, queue: 'intake', body, reason: 'An outage', at: 1 });
    }
    const killed = killAt(pawl, nth, nth % 2 === 0);
    const actor = 'ana';
    for (const act of [
      () => ops.spare({ ids: ['stray'], actor }),
      () => ops.unspare({ ids: ['stray'], actor }),
      () => ops.spare({ ids: ['stray'], actor }),
      () => ops.pauseCleanup({ actor }),
      async () => ops.resumeCleanup({ actor, shown: await ops.cleanupHold() }),
      () => ops.pauseCleanup({ actor }),
      () => ops.redrive('a'),
      () => ops.discard('b'),
    ]) {
      pawl.clock.advance(10);
      await act().catch(act);
    }
    wasKilled = killed();
    expect((await told({ actor: 'ops' })).join().replaceAll(' done', ''), `write ${nth}`).toBe(
      'cleanup.spare,cleanup.unspare,cleanup.spare,cleanup.pause,cleanup.resume,cleanup.pause,dead_letter.redrive,dead_letter.discard',
    );
  }
});

test('the sweep finishes an entry whose writer was killed', async () => {
  const { pawl, as, told } = start();
  killAt(pawl, 1, true);
  await expect(as('ops').pauseCleanup({ actor: 'ana' })).rejects.toThrow('killed');
  expect(await told()).toEqual([]);
  await pawl.pass(MINUTE);
  expect(await told()).toEqual(['cleanup.pause done']);
});

describe('reading', () => {
  test('goes in pages, by stack, actor and time, and reads little more than it gives', async () => {
    const { pawl, as, send, admin } = start();
    for (let at = 0; at < 30; at++) await send(as(`user-${at % 3}`), applying(`stack-${at % 5}`, {}));
    const all = (await admin.audit({ limit: 500 })).entries;
    expect(all.map(({ time }) => time)).toEqual(
      all
        .map(({ time }) => time)
        .sort()
        .reverse(),
    );
    const list = pawl.store.list.bind(pawl.store);
    let read = 0;
    pawl.store.list = async (...args) => {
      const items = await list(...args);
      read += items.length;
      return items;
    };
    const [since, until] = [all[40].time, all[10].time];
    for (const [query, wanted] of [
      [{}, all],
      [{ stack: 'stack-1' }, all.filter(({ stack }) => stack === 'stack-1')],
      [{ actor: 'user-2' }, all.filter(({ caller }) => caller === 'user-2')],
      [{ since, until }, all.slice(10, 41)],
    ] as const) {
      const found = [];
      let after: string | undefined;
      do {
        read = 0;
        const page = await admin.audit({ ...query, limit: 4, after });
        expect(read).toBeLessThanOrEqual(5);
        found.push(...page.entries);
        after = page.next;
      } while (after);
      expect(found).toEqual(wanted);
    }
    await expect(admin.audit({ since: 'yesterday' })).rejects.toMatchObject({ problems: [{ field: 'since' }] });
  });

  test('finds a person by their name, and tells two of one name apart', async () => {
    const { pawl, send, admin } = start();
    for (const id of ['0000000a', '0000000b']) {
      const person = { label: `ana #${id}`, group: 'all', groups: ['all'] };
      await send(inProcess(pawl, { name: `person:${id}`, scope: EVERYTHING, person }), applying(`s${id}`, {}));
    }
    expect((await admin.audit({ actor: 'ana' })).entries).toHaveLength(4);
    const { entries } = await admin.audit({ actor: 'ana #0000000a' });
    expect(entries.map(({ caller, actor }) => [caller, actor])).toEqual(Array(2).fill(['ana #0000000a', undefined]));
  });

  test("gives a limited token only its own stacks' entries, and a reader no values", async () => {
    const { as, send, admin } = start();
    for (const stack of ['ci-1', 'prod']) await send(admin, applying(stack, { data: volume() }));
    await admin.pauseCleanup({ actor: 'ana' });
    const ci = as('ci', { prefix: 'ci-' });
    for (const query of [{}, { actor: 'admin' }])
      expect((await ci.audit(query)).entries.map(({ stack }) => stack)).toEqual(['ci-1', 'ci-1']);
    await expect(ci.audit({ stack: 'prod' })).rejects.toThrow('only for stacks');
    const { id } = (await admin.audit({ stack: 'prod' })).entries[1];
    await expect(ci.auditChanges(id)).rejects.toThrow('no entry');
    const viewer = as('viewer', { readOnly: true });
    expect((await admin.auditChanges(id)).changes[0].fields).toContainEqual({ field: 'size', to: 1 });
    expect((await viewer.auditChanges(id)).changes[0].fields).toContainEqual({ field: 'size' });
    expect(JSON.stringify(await viewer.audit())).not.toContain('"to"');
  });

  test('the list of stacks reads no resource', async () => {
    const { pawl, send, admin } = start();
    await send(admin, applying('web', { bad: volume({ volume_type: 'none' }) }));
    for (const partition of pawl.store.partitions.keys())
      if (partition.startsWith('resources/')) pawl.store.partitions.delete(partition);
    expect(await admin.stacks()).toMatchObject([{ size: 1, failure: expect.stringMatching(/^bad: /) }]);
  });
});
