import { PassThrough } from 'node:stream';
import { describe, expect, test } from 'vitest';
import { Terminal } from '../../../cli/terminal/terminal.ts';
import { loadConfig } from '../../../shared/providers/openstack/config.ts';
import { sessionFor } from '../../../shared/providers/openstack/session.ts';
import { SIGN_ON, signOn } from '../../support/sign-on.ts';
import { answer, failureOf, settle } from './fake-cloud.ts';

const HOUR = 3_600_000;
const USER = { OS_USERNAME: 'ada', OS_PASSWORD: SIGN_ON.password };

/** With `typed`, a command at a terminal whose user gives those answers. Each `host()` is another part of it. */
function rig(settingsOf, typed) {
  let now = Date.parse('2030-01-01');
  const mock = signOn({ now: () => now });
  const seen = { logs: [], asked: [], said: [], slept: [] };
  const pass = (ms) => (now += ms);
  const prompter = typed && {
    canAsk: true,
    askSecret: async (question) => seen.asked.push(question) && typed.shift(),
    say: (...lines) => seen.said.push(...lines),
    sleep: async (ms) => seen.slept.push(ms) && pass(ms),
  };
  const host = (more = {}) => ({
    env: { ...mock.settings, ...settingsOf(mock), ...more },
    clock: { now: () => now },
    log: (...line) => seen.logs.push(line),
    transport: mock.respond,
    prompter,
  });
  const first = host();
  const token = async (at = first, rejected) => (await sessionFor(at, undefined, undefined)).session.token(rejected);
  const to = (origin) => JSON.stringify(mock.requests.filter(({ url }) => url.startsWith(origin)));
  return { mock, ...seen, host, first, token, pass, to };
}

const oidc =
  (type, more = {}) =>
  ({ federation, client }) => ({ ...federation, ...client, OS_AUTH_TYPE: `v3oidc${type}`, ...more });
const PASSWORD_GRANT = oidc('password', { ...USER, OS_CLIENT_SECRET: SIGN_ON.clientSecret });
const SECRETS = /p&ss|p%26ss|s3cret|t0ken|c0de|rece1pt|123456/;
const formOf = ({ body }) => Object.fromEntries(new URLSearchParams(body));

describe('OpenID Connect', () => {
  test.each([
    ['password', PASSWORD_GRANT],
    ['clientcredentials', oidc('clientcredentials', { OS_CLIENT_SECRET: SIGN_ON.clientSecret })],
    ['accesstoken', oidc('accesstoken', { OS_ACCESS_TOKEN: `${SIGN_ON.accessToken}\n` })],
  ])('%s needs no terminal, is renewed, and sends each secret only where it belongs', async (_, settings) => {
    const { token, pass, to, logs } = rig((mock) => ({ ...settings(mock), OS_USER_DOMAIN_NAME: 'Default' }));
    const first = await token();
    pass(HOUR);
    const second = await token();
    expect([first.project.name, second.project.name]).toEqual(['web', 'web']);
    expect(second.expiresAt - first.expiresAt).toBe(HOUR);
    expect(to('https://keystone.test')).not.toMatch(/p&ss|p%26ss|s3cret|Basic/);
    expect(to('https://idp.test')).not.toMatch(/t0ken/);
    expect(JSON.stringify(logs)).not.toMatch(SECRETS);
  });

  test('the scope, the type of token and the token endpoint can be set', async () => {
    const more = { OS_OPENID_SCOPE: 'openid email', OS_ACCESS_TOKEN_TYPE: 'id_token', OS_DISCOVERY_ENDPOINT: '' };
    const { token, mock } = rig(
      oidc('password', { ...USER, ...more, OS_ACCESS_TOKEN_ENDPOINT: 'https://idp.test/token' }),
    );
    await token();
    const form = { grant_type: 'password', scope: 'openid email', client_id: 'cli', username: 'ada' };
    expect(formOf(mock.requests[0])).toEqual({ ...form, password: SIGN_ON.password });
    expect(mock.requests[1].headers.authorization).toBe(`Bearer ${SIGN_ON.accessToken}-id`);
  });

  const DISCOVERY = 'GET https://idp.test/.well-known/openid-configuration';
  const TOKEN = 'POST https://idp.test/token';
  const FEDERATION = 'POST https://keystone.test/v3/OS-FEDERATION/identity_providers/campus/protocols/openid/auth';
  const elsewhere = answer(307, '', { location: 'https://other.test/x' });
  test.each([
    [DISCOVERY, answer(200, '<html>'), 'final', /OS_DISCOVERY_ENDPOINT leads to no OpenID Connect discovery/],
    [DISCOVERY, answer(200, { token_endpoint: 'http://other.test/token' }), 'final', /not safe for a login/],
    [DISCOVERY, answer(302, '', { location: 'http://other.test/' }), 'final', /not safe for a login/],
    [DISCOVERY, answer(200, { grant_types_supported: ['implicit'] }), 'final', /does not offer the grant "password"/],
    [DISCOVERY, answer(200, {}), 'final', /set OS_ACCESS_TOKEN_ENDPOINT/],
    [DISCOVERY, answer(503), 'retry', /answered 503/],
    [TOKEN, elsewhere, 'final', /answered 307/],
    [TOKEN, answer(200, { refresh_token: 'refresh-t0ken' }), 'final', /gave no access_token/],
    [TOKEN, answer(502, 'access-t0ken'), 'retry', /answered 502/],
    [FEDERATION, elsewhere, 'final', /Check OS_IDENTITY_PROVIDER, OS_PROTOCOL/],
    [FEDERATION, answer(401, 'Bad access-t0ken'), 'final', /Bad \*\*\*/],
    [FEDERATION, answer(200, '<form>'), 'final', /Keystone gave no token/],
  ])('%s, case %#', async (route, given, handling, message) => {
    const { token, mock, to } = rig(PASSWORD_GRANT);
    mock.routes[route] = () => given;
    const failure = await failureOf(token());
    expect(failure).toMatchObject({ handling, message: expect.stringMatching(message) });
    expect(failure.message).not.toMatch(SECRETS);
    expect(to('https://other.test') + to('http://')).toBe('[][]');
  });

  test('a provider that repeats a wrong password is not quoted with it', async () => {
    const { message } = await failureOf(rig(oidc('password', { ...USER, OS_PASSWORD: 'p&ss 2' })).token());
    expect(message).toMatch(/Check OS_USERNAME, OS_PASSWORD.*invalid_grant: No user has \*\*\*/);
    expect(message).not.toMatch(SECRETS);
  });

  test('all that is missing is named at once', async () => {
    const { token, mock } = rig(() => ({ OS_AUTH_TYPE: 'v3oidcclientcredentials', OS_PROJECT_NAME: '' }));
    await expect(token()).rejects.toThrow(
      'Set OS_IDENTITY_PROVIDER, OS_PROTOCOL, OS_CLIENT_ID, OS_DISCOVERY_ENDPOINT, OS_CLIENT_SECRET, OS_PROJECT_NAME',
    );
    expect(mock.requests).toEqual([]);
  });

  test("a provider's own passcode is asked for once", async () => {
    const { token, host, mock, asked } = rig(oidc('password', { ...USER, OS_IDP_OTP_KEY: 'otp' }), ['123456']);
    await token();
    await token(host());
    expect(asked).toHaveLength(1);
    expect(mock.requests.map(formOf).flatMap(({ otp }) => otp ?? [])).toEqual(['123456']);
  });

  const ENTRY = {
    auth_type: 'v3oidcpassword',
    auth_url: 'https://keystone.test',
    discovery_endpoint: 'https://idp.test/d',
  };
  test.each([
    [ENTRY, {}, true],
    [{ ...ENTRY, client_secret: 'x' }, { OS_AUTH_URL: ENTRY.auth_url, OS_AUTH_TYPE: 'v3oidcpassword' }, true],
    [ENTRY, { OS_AUTH_URL: ENTRY.auth_url }, false],
    [ENTRY, { OS_ACCESS_TOKEN_ENDPOINT: 'https://other.test/token' }, false],
    [{ auth_type: 'password', auth_url: ENTRY.auth_url }, { OS_AUTH_TYPE: 'v3oidcpassword' }, false],
  ])('OS_PASSWORD joins an entry only if it is meant for the same host, case %#', async (entry, variables, joins) => {
    const env = { PAWL_CLOUDS_YAML: JSON.stringify({ clouds: { a: entry } }), OS_CLOUD: 'a', OS_PASSWORD: 'x' };
    const { values } = await loadConfig({ env: { ...env, ...variables } });
    expect('password' in values).toBe(joins);
    expect(values.access_token_endpoint).toBeUndefined();
  });
});

describe('the device flow', () => {
  test('is confirmed once for a whole command, and again when its token has expired', async () => {
    const { token, host, mock, said, slept, pass, logs } = rig(oidc('deviceauthz'), []);
    mock.polls = ['authorization_pending', 'slow_down'];
    const tokens = await Promise.all([token(), token(host()), token(host({ OS_PROJECT_NAME: 'data' }))]);
    expect(tokens.map(({ project }) => project.name)).toEqual(['web', 'web', 'data']);
    expect(said.join(' ')).toMatch(/open https:\/\/idp\.test\/confirm\?code=WXYZ-1234 and confirm the code WXYZ-1234$/);
    expect(slept).toEqual([1000, 1000, 6000]);
    pass(HOUR - 60_000);
    await token();
    expect(said).toHaveLength(2);
    pass(60_000);
    await token();
    expect(said).toHaveLength(4);
    expect(JSON.stringify([said, logs])).not.toMatch(SECRETS);
  });

  test.each([
    [Array(100).fill('authorization_pending'), /not confirmed in time/],
    [['expired_token'], /not confirmed in time/],
    [['access_denied'], /refused the login\. https:\/\/idp\.test answered 400: access_denied/],
  ])('ends, case %#', async (polls, message) => {
    const { token, mock } = rig(oidc('deviceauthz'), []);
    mock.polls = polls;
    expect(await failureOf(token())).toMatchObject({ handling: 'final', message: expect.stringMatching(message) });
  });

  test('with no terminal it fails before any request', async () => {
    const { token, mock } = rig(oidc('deviceauthz'));
    const message = expect.stringMatching(/in a browser, and Pawl has no terminal.*application credential/);
    expect(await failureOf(token())).toMatchObject({ code: 'credentials', handling: 'final', message });
    expect(mock.requests).toEqual([]);
  });
});

describe('a second factor', () => {
  const MULTI = { ...USER, OS_AUTH_TYPE: 'v3multifactor', OS_AUTH_METHODS: 'v3password, v3totp' };

  test.each([
    ['both at once', MULTI],
    ['a password and its receipt', USER],
    ['a passcode and its receipt', { ...USER, OS_AUTH_TYPE: 'v3totp' }],
  ])('%s: the passcode is asked for once, and again when the token is gone', async (_, settings) => {
    const { token, first, host, asked, mock, pass, logs } = rig(() => settings, ['123 456', '222222', '333333']);
    const tokens = await Promise.all([token(), token(host()), token(host({ OS_PROJECT_NAME: 'data' }))]);
    expect(tokens.map(({ project }) => project.name)).toEqual(['web', 'web', 'data']);
    pass(HOUR - 60_000);
    const late = await token();
    expect(late.expiresAt).toBe(tokens[0].expiresAt);
    expect(asked).toEqual(['Passcode of ada for the cloud at OS_AUTH_URL:']);
    mock.revokeAll();
    await token(first, late);
    pass(HOUR);
    await token();
    expect(asked.slice(1)).toEqual(Array(2).fill('New passcode of ada for the cloud at OS_AUTH_URL:'));
    expect(JSON.stringify(logs)).not.toMatch(SECRETS);
  });

  test.each(['123456', 'wrong'])('a server never sends OS_PASSCODE=%s twice', async (OS_PASSCODE) => {
    const { token, pass, to } = rig(() => ({ ...MULTI, OS_PASSCODE }));
    expect(await token().then(Boolean, () => false)).toBe(OS_PASSCODE === '123456');
    for (const _ of [1, 2]) {
      pass(HOUR);
      await expect(token()).rejects.toThrow(/needs a new passcode.*no terminal.*application credential/);
    }
    expect(to('https://keystone.test').split(OS_PASSCODE)).toHaveLength(2);
  });

  test('a list of methods in clouds.yaml is read, and one that Pawl lacks is refused', async () => {
    const { token, host } = rig(() => ({ ...USER, OS_PASSCODE: '123456', OS_CLOUD: 'a' }));
    const having = (list) =>
      host({ PAWL_CLOUDS_YAML: `clouds: {a: {auth_type: v3multifactor, auth_methods: ${list}}}` });
    expect((await token(having('[v3password, v3totp]'))).project.name).toBe('web');
    await expect(token(having('[v3password, v3kerberos]'))).rejects.toThrow(/auth_methods .* must list v3password/);
  });

  test('a password that is left out is asked for once, unless it was wrong', async () => {
    const { token, host, mock, asked, pass } = rig(() => ({ OS_USERNAME: 'ada' }), ['wrong', SIGN_ON.password]);
    mock.rules = [['password']];
    await expect(token()).rejects.toThrow(/refused/);
    pass(HOUR);
    await token();
    pass(HOUR);
    await Promise.all([token(), token(host())]);
    expect(asked).toEqual(Array(2).fill('Password of ada for the cloud at OS_AUTH_URL:'));
  });
});

test('a terminal asks one question at a time, and shows no secret and no progress meanwhile', async () => {
  const [stdin, stderr] = [1, 2].map(() => Object.assign(new PassThrough(), { isTTY: true }));
  const signal = new AbortController().signal;
  const terminal = new Terminal({ env: { NO_COLOR: '1' }, stdin, stdout: stderr, stderr, signal }, { json: false });
  let shown = '';
  stderr.on('data', (text) => (shown += text));
  const answers = Promise.all([terminal.askSecret('Password:'), terminal.ask('Go on?')]);
  while (!shown) await settle();
  terminal.draw(['working']);
  stdin.write('s3cret\r');
  while (!shown.includes('Go on')) await settle();
  stdin.write('y\n');
  expect(await answers).toEqual(['s3cret', true]);
  expect(shown).toBe('Password: \nGo on? [y/N] \n');
  expect(terminal.canAsk).toBe(true);
  terminal.stopAsking();
  expect(terminal.canAsk).toBe(false);
});
