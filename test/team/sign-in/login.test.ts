import { existsSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { LoginFile } from '../../../cli/sign-in/file.ts';
import { realClock } from '../../../infra/host.ts';
import { serveHttp } from '../../../infra/local/http.ts';
import { runCli, runInline, startCli, startInline } from '../../support/cli.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { CLIENT, IdentityProvider } from './provider.ts';

const ADMIN = 'the-token-of-admin';
const GROUPS = '[{ name: web, prefix: web- }, { name: data, prefix: data- }]';
const MANIFEST = 'stack: web-shop\nresources: { disk: { kind: openstack.volume, spec: { size: 1 } } }\n';

let provider: IdentityProvider;
let pawl: SimulatedPawl;
let server: Awaited<ReturnType<typeof serveHttp>>;
let serverEnv: Record<string, string | undefined>;
let env: Record<string, string>;
let path: string;
let printed: string;

beforeAll(async () => {
  provider = await IdentityProvider.start();
});
afterAll(() => provider.close());
beforeEach(async () => {
  const people = { alice: ['web', 'data'], guest: ['visitors'] };
  Object.assign(provider, { people, isDown: false, calls: [], alter: undefined, idTokenSeconds: 3600 });
  pawl = new SimulatedPawl();
  // The provider and the commands go by the real time, which must not be ahead of the simulation.
  pawl.clock.advance(Math.max(0, Date.now() - pawl.clock.now()));
  const signIn = { PAWL_OIDC_ISSUER: provider.issuer, PAWL_OIDC_CLIENT_ID: CLIENT, PAWL_OIDC_GROUPS: GROUPS };
  serverEnv = { ...pawl.runtime.env, PAWL_TOKEN: ADMIN, ...signIn };
  const transport = provider.beside(pawl.runtime.transport);
  const runtime = { ...pawl.runtime, env: serverEnv, clock: realClock(), transport };
  server = await serveHttp({ runtime, publish: (text) => pawl.publish(text) }, { port: 0 });
  env = { PAWL_URL: server.url, HOME: mkdtempSync(join(tmpdir(), 'pawl-login-')) };
  path = new LoginFile(env, server.url).path;
  printed = '';
});
afterEach(async () => {
  await server.close();
  rmSync(env.HOME, { recursive: true });
  const seen = printed + JSON.stringify(pawl.logs);
  expect(provider.secrets.filter((secret) => seen.includes(secret))).toEqual([]);
});

async function noted(running) {
  const result = await running;
  printed += result.stdout + result.stderr;
  return result;
}
const run = (args: string[], more = {}) => noted(runInline(args, { env: { ...env, PAWL_LOG: 'debug', ...more } }));

async function logIn(account = 'alice', { start = startInline, answers = {}, more = {} } = {}) {
  const command = await start(['login'], { env: { ...env, ...more } });
  await provider.confirm((await command.printed(/open (\S+)/))[1], account, answers);
  return noted(command.done);
}

const stored = () => JSON.parse(readFileSync(path, 'utf8'));
const change = (fields: object) => writeFileSync(path, JSON.stringify({ ...stored(), ...fields }));
const expire = (more = {}) => change({ refresh_at: 0, expires_at: 0, id_token: 'expired', ...more });

test('the built command logs in, shares one refresh among several at once, and logs out', async () => {
  const { status, stdout } = await logIn('alice', { start: startCli });
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(/as alice #\w{8}, in the group web\n.*PAWL_GROUP to data/),
  ]);
  expect([statSync(path).mode & 0o777, statSync(dirname(path)).mode & 0o777]).toEqual([0o600, 0o700]);

  const first = stored().refresh_token;
  expire();
  const all = await Promise.all([runCli, runCli, runInline, runInline].map((it) => noted(it(['status'], { env }))));
  expect(all.map(({ status, stderr }) => [status, stderr])).toEqual(Array(4).fill([0, '']));
  expect(provider.count('refresh_token')).toBe(1);
  expect([stored().refresh_token === first, statSync(path).mode & 0o777]).toEqual([false, 0o600]);

  const copy = readFileSync(path);
  expect((await run(['logout', '--json'])).json).toEqual({ url: server.url, logged_out: true });
  expect(await run(['status'])).toMatchObject({ status: 2, stderr: expect.stringContaining('Run "pawl login"') });
  expect((await run(['logout'])).stdout).toContain('You are not logged in');

  writeFileSync(path, copy);
  expire();
  const revoked = await run(['status']);
  expect([revoked.status, revoked.stderr]).toEqual([
    2,
    expect.stringMatching(/expired. Run "pawl login".*invalid_grant/),
  ]);
});

test('an apply outlasts its token and an outage of the provider, and the history names the person', async () => {
  await logIn();
  const file = join(env.HOME, 'pawl.yaml');
  writeFileSync(file, MANIFEST);
  const publish = vi.spyOn(pawl, 'publish');
  const apply = startInline(['apply', '-f', file, '--yes'], { env });
  await vi.waitUntil(() => publish.mock.calls.length > 0, 60_000);
  provider.isDown = true;
  expire();
  await apply.printed(/cannot be refreshed.*Trying again/);
  provider.isDown = false;
  await pawl.pass(60_000);
  expect(await noted(apply.done)).toMatchObject({ status: 0 });
  expect(provider.count('refresh_token')).toBe(1);
  expect((await run(['history', 'web-shop'])).stdout).toMatch(/by alice #\w{8}/);

  const asData = await run(['apply', '-f', file, '--yes'], { PAWL_GROUP: 'data' });
  expect([asData.status, asData.stderr]).toEqual([2, expect.stringContaining('start with "data-"')]);
});

test('a login is for its own server, gives way to PAWL_TOKEN, and is kept through an outage', async () => {
  expect((await logIn('alice', { more: { PAWL_TOKEN: ADMIN } })).stderr).toContain('PAWL_TOKEN is set');
  expect((await run(['status'], { PAWL_URL: `${server.url}/` })).status).toBe(0);
  expect((await run(['status'], { PAWL_URL: `${server.url}/other` })).stderr).toContain('There is no token');
  expect((await run(['dead-letters'])).status).toBe(2);
  expect((await run(['dead-letters'], { PAWL_TOKEN: ADMIN })).status).toBe(0);
  expect((await run(['status'], { PAWL_TOKEN: 'wrong' })).stderr).toMatch(/The token is wrong\n/);

  provider.isDown = true;
  change({ refresh_at: 0 });
  expect((await run(['status'])).status).toBe(0);
  expire();
  expect(await run(['status'])).toMatchObject({ status: 1, stderr: expect.stringContaining('answered 502') });
  provider.isDown = false;
  expect((await run(['status'])).status).toBe(0);

  serverEnv.PAWL_OIDC_CLIENT_ID = 'another';
  expect((await run(['status'])).stderr).toContain('another audience. Run "pawl login"');
  provider.isDown = true;
  expect(await run(['logout'])).toMatchObject({ status: 0, stderr: expect.stringContaining('was not revoked') });
  expect(existsSync(path)).toBe(false);
});

test('with no refresh token, a login says when it ends, and that it has', async () => {
  serverEnv.PAWL_OIDC_SCOPE = 'openid groups';
  expect((await logIn()).stderr).toContain('no refresh token');
  expire();
  expect((await run(['status'])).stderr).toContain('has expired. Run "pawl login"');
  writeFileSync(path, '{"url":');
  expect((await run(['status'])).stderr).toContain('Run "pawl login"');
});

test.each([
  ['is in no group', 'guest', {}, 'no group that PAWL_OIDC_GROUPS lists. The provider gives "visitors"'],
  ['declines', 'alice', { abort: 'yes' }, 'access_denied'],
])('a person who %s gets no login', async (_, account, answers, reason) => {
  expect(await logIn(account, { answers })).toMatchObject({ status: 2, stderr: expect.stringContaining(reason) });
  expect(existsSync(path)).toBe(false);
});

test("the provider's words stay text, and lose any code that they repeat", async () => {
  provider.alter = (ctx) => {
    if (ctx.path === '/device/auth') ctx.body.user_code = 'AB\x1b]0;title\x07\nCD';
    if (ctx.path === '/token') ctx.body = { error: 'bad\x1b[2J', error_description: `code ${provider.secrets.at(-1)}` };
  };
  const { status, stderr } = await run(['login']);
  expect([status, stderr]).toEqual([2, expect.stringContaining('the code AB\\u001b]0;title\\u0007 CD')]);
  expect(stderr).toContain('code ***');
  expect(stderr).not.toContain('\x1b');
});

test('what stands in the way of a login is named before any code is shown', async () => {
  const failure = async (more = {}) => {
    const { status, stderr } = await run(['login'], more);
    expect([status, stderr.includes('confirm the code')]).toEqual([2, false]);
    return stderr;
  };
  expect(await failure({ PAWL_URL: '' })).toContain('Set PAWL_URL');
  expect(await failure({ PAWL_URL: provider.issuer })).toContain('not as Pawl does');
  expect(await failure({ HOME: '' })).toContain('Set HOME');
  expect(await failure({ PAWL_GROUP: '/teams/web' })).toContain('PAWL_GROUP must be');
  serverEnv.PAWL_OIDC_CLIENT_ID = 'unknown';
  expect(await failure()).toContain('invalid_client');
  Object.assign(serverEnv, { PAWL_OIDC_ISSUER: '', PAWL_OIDC_CLIENT_ID: '', PAWL_OIDC_GROUPS: '' });
  expect(await failure()).toContain('has no sign-in');
});
