import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { openPlatform } from '../../../infra/platform.ts';
import { addressOf } from '../../../infra/postgres/address.ts';
import { startSchedule } from '../../../infra/worker/schedule.ts';
import { cliRig, volumes } from '../../support/cli-rig.ts';
import { PASSWORD } from '../../support/postgres.ts';
import { tool } from '../../support/tools.ts';
import { until, usePostgres } from './rig.ts';

const folder = mkdtempSync(join(tmpdir(), 'pawl-tls-'));
afterAll(() => rmSync(folder, { recursive: true }));

function certificate(name: string) {
  const [cert, key] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)];
  const kind = 'req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=db'.split(' ');
  const rest = ['-addext', 'subjectAltName=DNS:localhost', '-out', cert, '-keyout', key];
  execFileSync(tool('postgres', 'openssl'), [...kind, ...rest], { stdio: 'ignore' });
  return { cert: readFileSync(cert, 'utf8'), key: readFileSync(key, 'utf8') };
}

const postgres = usePostgres(() => ({ tls: certificate('own') }));

async function open(env: Record<string, string>, readOnly = false) {
  const platform = await openPlatform(env, { readOnly, log: () => {} });
  onTestFinished(() => platform.close());
  return platform;
}
const at = (url: string) => ({ PAWL_PLATFORM: 'postgres', PAWL_DATABASE_URL: url });

describe('the tables', () => {
  test('are made once by servers that start together, which then send one tick between them', async () => {
    const { env, sql } = await postgres.database();
    const platforms = await Promise.all([1, 2, 3, 4, 5].map(() => open(env)));
    expect(await sql('SELECT version FROM pawl.installation')).toEqual([{ version: 1 }]);
    for (const platform of platforms) startSchedule(platform)();
    const ticks = () => sql('SELECT FROM pawl_queue.job');
    await until(async () => expect(await ticks()).not.toEqual([]));
    const claims = async () => (await Promise.all(platforms.map((it) => it.claimTick(60_000)))).filter(Boolean);
    expect([await claims(), await ticks()]).toEqual([[], [{}]]);
    await sql("UPDATE pawl.installation SET ticked_at = now() - interval '1 minute'");
    expect(await claims()).toEqual([true]);
  });

  test('of a newer Pawl are refused, and stop a server that is running', async () => {
    const { env, sql } = await postgres.database();
    const newer = { problem: { code: 'newer_format', message: expect.stringContaining('has schema 99') } };
    const stopped = expect((await open(env)).work(new AbortController().signal)).rejects.toMatchObject(newer);
    await sql('UPDATE pawl.installation SET version = 99');
    for (const readOnly of [false, true]) await expect(open(env, readOnly)).rejects.toMatchObject(newer);
    await stopped;
  });

  test('are not made by a command that only looks', async () => {
    const { env, sql } = await postgres.database();
    const { runtime, publish } = await open(env, true);
    expect(await runtime.store.list('stacks', '', 5)).toEqual([]);
    await expect(runtime.store.put({ partition: 'p', id: 'i' }, '{}', undefined)).rejects.toThrow('to read only');
    await expect(publish('{}')).rejects.toThrow('to read only');
    expect(await sql("SELECT FROM pg_namespace WHERE nspname LIKE 'pawl%'")).toEqual([]);
  });
});

describe('the URL', () => {
  test.each([
    ['', 'so set PAWL_DATABASE_URL'],
    ['mysql://pawl:hunter2@127.0.0.1/pawl', 'must look like'],
    ['host=127.0.0.1 password=hunter2', 'must look like'],
    ['postgres://pawl:hunter2@127.0.0.1', 'names no database'],
    ['postgres://pawl:12/hunter2@127.0.0.1/pawl', 'write @ as %40'],
    ['postgres://pawl:a@hunter2/b@127.0.0.1/pawl', 'write @ as %40'],
    ['postgres://pawl:12?hunter2@127.0.0.1/pawl', 'write @ as %40'],
    ['postgres://pawl:hunter2#@127.0.0.1/pawl', 'write @ as %40'],
    ['postgres://pawl:hunter2%@127.0.0.1/pawl', 'write @ as %40'],
    ['postgres://pawl@127.0.0.1/pawl?password=a&hunter2', 'does not know'],
    ['postgres://pawl:hunter2@127.0.0.1/pawl?sslmod=require', 'sslmode'],
    ['postgres://pawl:hunter2@127.0.0.1/pawl?sslmode=yes', 'one of: disable'],
    ['postgres://pawl:hunter2@127.0.0.1/pawl?sslmode=verify-ca', 'needs a file as sslrootcert'],
    [`postgres://pawl:hunter2@127.0.0.1/pawl?sslrootcert=${folder}/absent`, 'cannot be read (ENOENT)'],
  ])('is refused without its password: %s', (url, reason) => {
    expect(() => addressOf(at(url))).toThrow(reason);
    expect(() => addressOf(at(url))).not.toThrow('hunter2');
  });

  test.each([
    ['postgresql://a%40b:c+d%2F@[::1]:6432/e%20f\r\n', { user: 'a@b', password: 'c+d/', host: '::1', database: 'e f' }],
    ['postgres://pawl@/pawl?host=/run/postgresql', { host: '/run/postgresql', port: 5432, ssl: false }],
  ])('is read: %s', (url, config) => {
    expect(addressOf(at(url)).config).toMatchObject(config);
  });

  test('needs the platform, so that no command starts a second store by mistake', async () => {
    await expect(open({ PAWL_DATABASE_URL: 'postgres:///pawl', PAWL_STATE: folder })).rejects.toThrow(
      'Set it to postgres',
    );
  });

  test('has its TLS settings honoured', async () => {
    const { url, name } = await postgres.database();
    certificate('other');
    const [own, other] = ['own', 'other'].map((it) => `sslrootcert=${join(folder, `${it}.crt`)}`);
    const outcomes = {
      '': true,
      'sslmode=disable': false,
      'sslmode=require': true,
      [`sslmode=require&${other}`]: /self.signed/,
      [`sslmode=verify-ca&${own}`]: true,
      [`sslmode=verify-full&${own}&host=localhost`]: true,
      [`sslmode=verify-full&${own}`]: /does not match.*Check sslmode/,
      'sslmode=verify-full&host=localhost': /self.signed/,
    };
    for (const [index, [query, outcome]] of Object.entries(outcomes).entries()) {
      const opening = open(at(`${url}?application_name=${name}_${index}&${query}`));
      if (outcome instanceof RegExp) await expect(opening, query).rejects.toThrow(outcome);
      else {
        await opening;
        const used = `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = '${name}_${index}'`;
        expect(await postgres.sql(used), query).toEqual([{ ssl: outcome }]);
      }
    }
  });
});

describe('a command', () => {
  test('applies and destroys with no server, and needs a key only for a sensitive value', async () => {
    const { env, sql } = await postgres.database();
    const { start, web, held } = await cliRig();
    const pawl = (args: string[], more = {}) => start(args, { env: { ...env, ...more } }).done;
    expect((await pawl(['apply', ...web(volumes(2))])).status).toBe(0);
    expect(held()).toHaveLength(2);

    const secret = web({ ...volumes(2), password: { kind: 'builtin.random_password', spec: { length: 20 } } });
    const refused = await pawl(['apply', ...secret]);
    expect([refused.status > 0, refused.stdout + refused.stderr]).toEqual([
      true,
      expect.stringContaining('PAWL_KEY is not set'),
    ]);
    expect((await pawl(['apply', ...secret], { PAWL_KEY: 'k'.repeat(32) })).status).toBe(0);
    expect(await sql(`SELECT FROM pawl.items WHERE position('"sealed"' IN body) > 0`)).not.toEqual([]);

    expect((await pawl(['destroy', 'web', '--yes'])).status).toBe(0);
    expect(held()).toEqual([]);
  });

  test('says what is wrong with the database, and never the password', async () => {
    const { url, name } = await postgres.database();
    const { start, web } = await cliRig();
    const reasons = {
      [url.replace('@', 'x@')]: 'Check the user and the password',
      [url.replace(name, 'absent')]: 'Create it',
      [url.replace(name, 'postgres')]: 'its owner',
      [`${url}?options=-c%20default_transaction_read_only%3Don`]: 'not to a standby',
    };
    for (const [wrong, reason] of Object.entries(reasons)) {
      const { status, stderr } = await start(['apply', ...web(volumes(1))], {
        env: { ...at(wrong), PAWL_LOG: 'debug' },
      }).done;
      expect([status > 0, stderr]).toEqual([true, expect.stringContaining(reason)]);
      for (const form of [PASSWORD, encodeURIComponent(PASSWORD)]) expect(stderr).not.toContain(form);
    }
  });
});
