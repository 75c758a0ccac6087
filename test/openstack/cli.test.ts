import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { type CliResult, runCli, startCli } from '../support/cli.ts';

const PATIENTLY = { timeout: 300_000, interval: 1000 };
const NAMES = ['box', 'data[0]', 'data[1]', 'mount[0]', 'mount[1]'];

/** The official client, which shares no code with Pawl. */
async function openstack(...args: string[]) {
  return (await promisify(execFile)('openstack', args)).stdout;
}

async function officially(what: 'server' | 'volume', stack: string) {
  const all: { ID: string; Name: string; Status: string }[] = JSON.parse(await openstack(what, 'list', '-f', 'json'));
  return all.filter(({ Name }) => Name?.startsWith(stack)).map(({ ID, Status }) => `${ID} ${Status}`);
}

/** The example manifest under a name of its own, in a folder of its own. */
async function withExample(work: (rig: ReturnType<typeof rigFor>) => Promise<void>) {
  const rig = rigFor(mkdtempSync(join(tmpdir(), 'pawl-cli-')), `cli-${randomUUID().slice(0, 8)}`);
  try {
    await work(rig);
  } finally {
    await rig.pawl(['destroy', rig.stack, '--yes']);
    rmSync(rig.options.cwd, { recursive: true, force: true });
  }
}

function rigFor(cwd: string, stack: string) {
  const example = parse(readFileSync(new URL('../../examples/analytics.yaml', import.meta.url), 'utf8'));
  const manifest = { ...example, stack, cloud: process.env.OS_CLOUD };
  writeFileSync(join(cwd, 'stack.yaml'), stringify(manifest));
  const env = { ...process.env, PAWL_PLATFORM: 'local', PAWL_STATE: join(cwd, 'state'), PAWL_TOKEN: randomUUID() };
  const pawl = (args: string[], input?: string) =>
    runCli([...args, '--json'], { cwd, input, env: { ...env, PAWL_LOG: 'debug' } });
  return { stack, manifest, pawl, options: { cwd, env } };
}

function done(result: CliResult) {
  expect(result.status, result.stdout).toBe(0);
  return result.json;
}

/** Every call that the command made, but for logging in. */
function methodsOf({ stderr }: CliResult) {
  const logged = stderr.split('\n').flatMap((line) => (line.startsWith('{') ? JSON.parse(line) : []));
  const calls = logged.filter(({ message, path }) => message === 'Cloud call' && !path.endsWith('/auth/tokens'));
  return [...new Set(calls.map(({ method }) => method))];
}

async function expectInCloud(stack: string, { resources }: CliResult['json']) {
  expect(Object.keys(resources)).toEqual(NAMES);
  const [servers, volumes] = [await officially('server', stack), await officially('volume', stack)];
  expect(servers).toEqual([`${resources.box.id} ACTIVE`]);
  expect(volumes.sort()).toEqual([`${resources['data[0]'].id} in-use`, `${resources['data[1]'].id} in-use`].sort());
}

async function expectNothingLeft(stack: string, server: string) {
  expect([...(await officially('server', stack)), ...(await officially('volume', stack))]).toEqual([]);
  expect(JSON.parse(await openstack('port', 'list', '--device-id', server, '-f', 'json'))).toEqual([]);
}

describe.skipIf(!process.env.OS_CLOUD).concurrent('the built command, on the cloud in OS_CLOUD', () => {
  test('applies the example, leaves it alone, mends a deleted volume, and leaves nothing', () =>
    withExample(async ({ stack, pawl }) => {
      const first = await pawl(['apply', '-f', 'stack.yaml']);
      const { resources } = done(first);
      await expectInCloud(stack, first.json);
      expect(methodsOf(first)).toContain('POST');

      const second = await pawl(['apply', '-f', 'stack.yaml']);
      expect(done(second)).toMatchObject({ phase: 'ready', revision: 2 });
      expect(methodsOf(second)).toEqual(['GET']);

      const lost = resources['data[1]'].id;
      const lostNow = async () => (await officially('volume', stack)).filter((row) => row.startsWith(lost));
      await openstack('server', 'remove', 'volume', resources.box.id, lost);
      await vi.waitFor(async () => expect(await lostNow()).toEqual([`${lost} available`]), PATIENTLY);
      await openstack('volume', 'delete', lost);
      await vi.waitFor(async () => expect(await lostNow()).toEqual([]), PATIENTLY);

      expect(done(await pawl(['plan', '-f', 'stack.yaml'])).changes).toMatchObject([
        { resource: 'data[1]', action: 'create', reason: `${lost} was deleted outside Pawl` },
        { resource: 'mount[1]', action: 'create' },
      ]);
      const mended = done(await pawl(['apply', '-f', 'stack.yaml']));
      await expectInCloud(stack, mended);
      expect(mended.resources['data[0]'].id).toBe(resources['data[0]'].id);
      expect(done(await pawl(['plan', '-f', 'stack.yaml'])).changes).toEqual([]);

      expect(done(await pawl(['destroy', stack, '--yes'])).phase).toBe('destroyed');
      await expectNothingLeft(stack, resources.box.id);
    }));

  test('is driven by events alone, over HTTP and by publish', () =>
    withExample(async ({ stack, manifest, pawl, options }) => {
      const serve = await startCli(['serve', '--port', '0'], options);
      try {
        const [url] = await serve.printed(/http:\/\/127\.0\.0\.1:\d+/);
        const headers = { authorization: `Bearer ${options.env.PAWL_TOKEN}` };
        const status = async () => (await fetch(`${url}/stacks/${stack}`, { headers })).json();
        const event = { specversion: '1.0', source: 'test', id: stack, type: 'pawl.stack.apply', data: manifest };
        const posted = await fetch(`${url}/events`, { method: 'POST', headers, body: JSON.stringify(event) });
        expect(posted.status).toBe(202);
        await vi.waitFor(async () => expect((await status()).phase).toMatch(/ready|failed/), PATIENTLY);
        const ready = await status();
        await expectInCloud(stack, ready);

        const destroy = JSON.stringify({ type: 'pawl.stack.destroy', data: { stack } });
        done(await pawl(['publish', '-', '--yes', '--no-wait'], destroy));
        await vi.waitFor(async () => expect((await status()).phase).toBe('destroyed'), PATIENTLY);
        await expectNothingLeft(stack, ready.resources.box.id);
      } finally {
        serve.child.kill('SIGTERM');
        await serve.done;
      }
    }));

  test('imports a volume and a server whose manifest then plans empty', () =>
    withExample(async ({ stack, pawl }) => {
      const made = async (...args: string[]) => (await openstack(...args, '-f', 'value', '-c', 'id')).trim();
      const volume = await made('volume', 'create', '--size', '1', '--property', 'cost=${five}', `${stack}-old`);
      done(await pawl(['import', stack, 'old', 'openstack.volume', volume]));
      const boot = ['--image', 'tiny', '--flavor', 'tiny', '--network', 'private', '--wait'];
      const server = await made('server', 'create', ...boot, `${stack}-host`);
      const { manifest } = done(await pawl(['import', stack, 'host', 'openstack.server', server]));

      expect(JSON.stringify(manifest)).not.toContain('ignore_changes');
      expect(done(await pawl(['plan', '-f', '-'], JSON.stringify(manifest))).changes).toEqual([]);
      done(await pawl(['forget', stack, 'old']));
      done(await pawl(['delete', 'openstack.volume', volume, '--yes']));
      done(await pawl(['destroy', stack, '--yes']));
      await expectNothingLeft(stack, server);
    }));
});
