import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { handle } from '../../../functions/index.ts';
import { BackupFile } from '../../../infra/backup/file.ts';
import { restore } from '../../../infra/backup/restore.ts';
import { recover } from '../../../shared/engine/index.ts';
import { carryOn, frozenFolder } from '../../compatibility/format/carry-on.ts';
import { runInline } from '../../support/cli.ts';
import { cliRig, volumes } from '../../support/cli-rig.ts';
import { type Postgres, startPostgres } from '../../support/postgres.ts';
import { all, contentsOf, entriesIn, fill, itemsIn, NEVER, open, scratch } from './rig.ts';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.close());

const KEY = 'a-key-that-is-long-enough-to-be-used';
const STORES = {
  SQLite: async () => ({ PAWL_STATE: scratch()('state') }),
  PostgreSQL: async () => (await postgres.database()).env,
};
const pawl = (env, ...args: string[]) => runInline([...args, '--json'], { env });
const request = (stack: string, more = {}) =>
  JSON.stringify({ type: 'pawl.stack.apply', data: { stack, resources: volumes(1) }, ...more });

async function backupOf(prepare: (platform) => Promise<unknown>) {
  const at = scratch();
  const env = { PAWL_STATE: at('state') };
  await prepare(await open(env));
  expect(await pawl(env, 'backup', at('b'))).toMatchObject({ status: 0 });
  return at('b');
}

describe.each(Object.entries(STORES))('on %s', (_, newStore) => {
  test('a backup sees one moment, whatever is written while it reads', async () => {
    const platform = await open(await newStore());
    const { store } = platform.runtime;
    const items = await fill(store);
    await platform.publish(request('early'));
    const reading = platform.contents()[Symbol.asyncIterator]();
    const { value: first } = await reading.next();

    await Promise.all(items.map(async (key) => store.put(key, '{}', (await store.get(key)).version)));
    await platform.publish(request('late'));
    const entries = [first, ...(await all({ [Symbol.asyncIterator]: () => reading }))];
    expect(itemsIn(entries)).toEqual(items);
    expect(entries.filter(({ type }) => type === 'message')).toMatchObject([{ body: request('early') }]);
  });

  test('a restore has every item, its due time, and each message that no record could replace', async () => {
    let items: unknown;
    const path = await backupOf(async (platform) => {
      items = await fill(platform.runtime.store);
      await platform.publish(request('bare'));
      await platform.publish(request('whole', { id: 'own', time: '2020-01-01T00:00:00Z' }));
      await platform.publish('{"type": "a", "type": "b"}');
      await platform.sendText('notify', '"later"', 3_600_000);
      await platform.sendText('create', '"a step"');
    });
    const [bare, whole, twice, later, ...others] = (await entriesIn(path)).filter(({ type }) => type === 'message');
    expect(others).toEqual([]);

    const env = await newStore();
    expect((await pawl(env, 'restore', path)).json).toMatchObject({ records: 300, messages: 4, needs_key: false });
    const found = await contentsOf(env);
    expect(itemsIn(found)).toEqual(items);
    const messages = found.filter(({ type }) => type === 'message');
    const pinned = request('bare', { id: bare.id, time: new Date(bare.queuedAt).toISOString() });
    expect(messages.map(({ body }) => body).sort()).toEqual([pinned, whole.body, twice.body, later.body].sort());
    expect(messages.find(({ queue }) => queue === 'notify').due).toBeGreaterThanOrEqual(later.due);
  });

  test('a store that is in use, or has been, is refused and left as it is', async () => {
    const path = await backupOf(({ runtime }) => fill(runtime.store, 3));
    const env = await newStore();
    const other = await open(env);
    expect((await pawl(env, 'restore', path)).json.error.code).toBe('in_use');
    await other.publish(request('waiting'));
    await other.close();
    expect((await pawl(env, 'restore', path)).json.error.code).toBe('already_exists');
    expect(itemsIn(await contentsOf(env))).toEqual([]);

    const used = await newStore();
    const user = await open(used);
    await user.runtime.store.put({ partition: 'stacks', id: 'web' }, '{"format":2,"value":{}}', undefined);
    await user.close();
    expect((await pawl(used, 'restore', path)).json.error.code).toBe('already_exists');
    expect(await contentsOf(used)).toHaveLength(1);
  });

  test('after a restore that was cut short, nothing uses the store until it is run again', async () => {
    const installation = { partition: 'settings', id: 'installation' };
    const path = await backupOf(async ({ runtime: { store } }) => {
      await store.put(installation, '{"format":2,"value":"abc"}', undefined);
      await store.put({ partition: 'receipts', id: 'old' }, '{"format":2,"value":{}}', undefined, 1);
      await fill(store);
    });
    const env = await newStore();
    const target = await open(env, { toRestore: true });
    const { runtime } = target;
    const put = runtime.store.put.bind(runtime.store);
    let writes = 0;
    runtime.store.put = (...args) => (++writes > 280 ? Promise.reject(new Error('Killed')) : put(...args));
    const file = await BackupFile.open(path);
    onTestFinished(() => file.close());
    const options = { file, summary: await file.read(NEVER), where: 'here', withoutKey: false, signal: NEVER };
    await expect(restore(target, options)).rejects.toThrow('Killed');

    // As a deployment's functions would meet it.
    await expect(recover(runtime)).rejects.toThrow('has not finished');
    const delivery = { id: 'a', body: request('web'), queuedAt: Date.now() };
    await expect(handle(runtime, 'intake', delivery)).rejects.toThrow('has not finished');
    await target.close();
    for (const args of [['status'], ['serve', '--port', '0'], ['backup', `${path}.2`]])
      expect((await pawl(env, ...args)).json.error.message).toContain('has not finished');
    const another = await backupOf((it) => fill(it.runtime.store, 3));
    expect((await pawl(env, 'restore', another)).json.error.message).toContain('another backup');

    expect(await pawl(env, 'restore', path)).toMatchObject({ status: 0 });
    expect(itemsIn(await contentsOf(env))).toEqual(itemsIn(await entriesIn(path)));
    expect(await pawl(env, 'status')).toMatchObject({ status: 0 });
  });
});

test('a move to PostgreSQL finishes the work that was under way, with cleanup on hold', async () => {
  const rig = await cliRig();
  const path = join(rig.folder, 'b');
  await rig.apply(volumes(1));
  const release = rig.simulator.hold('volume_create');
  const applying = rig.start(['apply', ...rig.web(volumes(3))]);
  await expect.poll(() => rig.held().length, { timeout: 50_000 }).toBe(3);
  expect((await rig.pawl('backup', path, '--json')).json).toMatchObject({ stacks: 1, platform: 'local' });
  await applying.interrupt();
  await applying.done;
  release();

  const env = { ...rig.env, ...(await STORES.PostgreSQL()), PAWL_CALL_SECONDS: '2', PAWL_TICK_SECONDS: '0.5' };
  // A server that nobody has used leaves the store fit for a restore.
  const idle = rig.start(['serve', '--port', '0'], { env });
  await expect
    .poll(async () => (await contentsOf(env)).some((it) => it.type === 'item'), { timeout: 50_000 })
    .toBe(true);
  await idle.interrupt();
  await idle.done;
  expect(await pawl(env, 'restore', path)).toMatchObject({ status: 0 });

  const server = rig.start(['serve', '--port', '0'], { env });
  await expect.poll(async () => (await pawl(env, 'status', 'web')).json.phase, { timeout: 100_000 }).toBe('ready');
  // The server's own sweep, which the hold brings about.
  const warning = async () => (await pawl(env, 'sweep', '--report', 'latest')).json.warning ?? '';
  await expect.poll(warning, { timeout: 50_000, interval: 200 }).toContain('restored from a backup');
  await server.interrupt();
  await server.done;
  expect(rig.held()).toHaveLength(3);
  expect(await pawl(env, 'destroy', 'web', '--yes')).toMatchObject({ status: 0 });
  expect(rig.held()).toEqual([]);
});

test('the key is not in a backup, and a restore needs the right one', async () => {
  const rig = await cliRig();
  const path = join(rig.folder, 'b');
  await rig.apply({ login: { kind: 'builtin.random_password', spec: { length: 20 } } });
  expect((await rig.pawl('backup', path)).stderr).toContain('Keep a copy of state.db.key');
  const key = readFileSync(join(rig.env.PAWL_STATE, 'state.db.key'), 'utf8').trim();
  expect(gunzipSync(readFileSync(path)).toString()).not.toContain(key);

  const env = await STORES.SQLite();
  expect((await pawl(env, 'restore', path)).json.error.message).toContain('no key here');
  expect((await pawl({ ...env, PAWL_KEY: KEY }, 'restore', path)).json.error.message).toContain('another key');
  expect(await contentsOf(env)).toEqual([]);
  expect(await pawl({ ...env, PAWL_KEY: key }, 'restore', path)).toMatchObject({ status: 0 });
  expect(await pawl(await STORES.SQLite(), 'restore', path, '--without-key')).toMatchObject({ status: 0 });
});

test('a state folder of format 1 is restored as it was, and its work ends as it would have', async () => {
  const { folder, remove } = frozenFolder('format-1');
  onTestFinished(remove);
  const at = scratch();
  expect(await pawl({ PAWL_STATE: folder }, 'backup', at('b'))).toMatchObject({ status: 0 });
  expect(await pawl({ PAWL_STATE: at('new') }, 'restore', at('b'))).toMatchObject({ status: 0 });
  const items = itemsIn(await contentsOf({ PAWL_STATE: folder }));
  expect(items.length).toBeGreaterThan(20);
  expect(itemsIn(await contentsOf({ PAWL_STATE: at('new') }))).toEqual(items);

  const names = items.filter(({ partition }) => partition === 'stacks').map(({ id }) => id);
  const phasesIn = async (state: string) => {
    const worker = await carryOn('format-1', state);
    await worker.pass(180_000);
    const phases = await Promise.all(names.map(async (name) => [name, (await worker.status(name))?.phase]));
    await worker.close();
    return phases;
  };
  const phases = await phasesIn(at('new'));
  expect(phases.map(([, phase]) => phase)).toContain('ready');
  expect(phases).toEqual(await phasesIn(folder));
});

test('a damaged file is refused before a store is made', async () => {
  const path = await backupOf(({ runtime }) => fill(runtime.store));
  const env = await STORES.SQLite();
  expect((await pawl(env, 'restore', path, '--verify')).json).toMatchObject({ records: 300 });
  writeFileSync(path, readFileSync(path).subarray(0, -20));
  for (const more of [[], ['--verify']]) expect(await pawl(env, 'restore', path, ...more)).toMatchObject({ status: 2 });
  expect(existsSync(env.PAWL_STATE)).toBe(false);
});

test('an empty store, as a wrong setting gives, does not replace a backup', async () => {
  const path = await backupOf(({ runtime }) => fill(runtime.store, 3));
  for (const newStore of Object.values(STORES))
    expect((await pawl(await newStore(), 'backup', path)).json.error.message).toContain('nothing to back up');
  expect(await entriesIn(path)).toHaveLength(3);
});

test.each(['backup', 'restore'])('%s is refused with PAWL_URL', async (command) => {
  const env = { ...(await STORES.SQLite()), PAWL_URL: 'http://127.0.0.1:1', PAWL_TOKEN: KEY };
  expect((await pawl(env, command, scratch()('b'))).json.error.message).toContain('needs the store itself');
});
