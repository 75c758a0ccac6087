import { SignJWT, UnsecuredJWT } from 'jose';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ApiBackend } from '../../../shared/api/context.ts';
import { signInOf } from '../../../shared/service/sign-in/settings.ts';
import { callApi } from '../../support/api.ts';
import { SimulatedPawl } from '../../support/pawl.ts';
import { CLIENT, IdentityProvider, newKey } from './provider.ts';

const MINUTE = 60_000;
const ADMIN = 'the-token-of-admin';
const GROUPS = `
- { name: operators, group: /teams/operators, by_id: true }
- { name: web, prefix: web-, secrets: [WEB_*] }
- { name: data, group: 0b5e7c1a-52f0-4c6e-9d55-3d1f0e8a7b21, prefix: data- }
- { name: staff, group: "acme:staff", read_only: true }`;
const DATA = '0b5e7c1a-52f0-4c6e-9d55-3d1f0e8a7b21';

let provider: IdentityProvider;
let pawl: SimulatedPawl;
let skewMs: number;
let backend: ApiBackend;

beforeAll(async () => {
  provider = await IdentityProvider.start();
});
afterAll(() => provider.close());
beforeEach(() => {
  Object.assign(provider, { isDown: false, calls: [], alter: undefined });
  const signIn = { PAWL_OIDC_ISSUER: provider.issuer, PAWL_OIDC_CLIENT_ID: CLIENT, PAWL_OIDC_GROUPS: GROUPS };
  pawl = new SimulatedPawl({ env: { PAWL_TOKEN: ADMIN, ...signIn } });
  skewMs = 0;
  // The routes reach the provider over the network, and the functions reach the simulated cloud.
  const clock = { now: () => pawl.runtime.clock.now() + skewMs, gather: async () => {} };
  backend = { runtime: { ...pawl.runtime, clock, transport: undefined }, publish: (text) => pawl.publish(text) };
});

const seconds = () => Math.floor(backend.runtime.clock.now() / 1000);
const tokenOf = (claims = {}, key?) =>
  provider.sign({ exp: seconds() + 86_400, preferred_username: 'alice', groups: ['web'], ...claims }, key);
const call = (token: string, path = '/whoami', body?: object, headers = {}) =>
  callApi(backend, path, {
    headers: { authorization: `Bearer ${token}`, ...headers },
    ...(body && { method: 'POST', body: JSON.stringify(body) }),
  });
const statusOf = async (token: string | Promise<string>) => (await call(await token)).status;
const DISK = { kind: 'openstack.volume', spec: { size: 1 } };
const apply = (stack: string, it: object = DISK) => ({
  id: `apply-${stack}`,
  type: 'pawl.stack.apply',
  data: { stack, resources: { it } },
});

test('anybody is told where to sign in, and nothing of the groups', async () => {
  expect((await callApi(backend, '/sign-in')).json).toEqual({ issuer: provider.issuer, client_id: CLIENT });
  expect(provider.calls).toEqual([]);
});

describe('a token is refused', () => {
  const secret = new TextEncoder().encode('a-secret-that-both-sides-would-know');
  const claims = () => ({ iss: provider.issuer, aud: CLIENT, sub: 'alice', groups: ['web'], exp: seconds() + 60 });
  test.each([
    ['for another audience', () => tokenOf({ aud: 'wiki' }), 'another audience'],
    ['that another client got', () => tokenOf({ aud: ['wiki', CLIENT], azp: 'wiki' }), 'another client'],
    ['from another issuer', () => tokenOf({ iss: `${provider.issuer}/other` }), 'another issuer'],
    ['that has expired', () => tokenOf({ exp: seconds() - 31 }), 'has expired'],
    ['that never expires', () => tokenOf({ exp: undefined }), '"exp" is not valid'],
    ['that is not valid yet', () => tokenOf({ nbf: seconds() + 60 }), '"nbf" is not valid'],
    ['with no subject', () => tokenOf({ sub: undefined }), 'names nobody'],
    ['with no signature', () => new UnsecuredJWT(claims()).encode(), 'algorithm'],
    [
      'with a shared secret',
      () => new SignJWT(claims()).setProtectedHeader({ alg: 'HS256' }).sign(secret),
      'algorithm',
    ],
    ['with an unknown key', () => tokenOf({}, newKey()), 'not signed by a key'],
    ['with another key under a known id', () => tokenOf({}, { ...newKey(), kid: provider.keys[0].kid }), 'not signed'],
    ['that only looks like one', () => 'first.second.third', 'The token is wrong'],
  ])('%s', async (_, make, reason) => {
    const token = await make();
    const { status, json, headers, body } = await call(token);
    expect([status, json.error.code, headers['www-authenticate']]).toEqual([401, 'credentials', 'Bearer realm="pawl"']);
    expect(json.error.message).toContain(reason);
    expect(body + JSON.stringify(pawl.logs)).not.toContain(token.split('.')[1]);
  });
});

describe('groups', () => {
  test.each([
    ['Keycloak', undefined, { groups: ['/teams/operators'] }, 'operators'],
    ["Keycloak's roles", 'realm_access.roles', { realm_access: { roles: ['offline_access', 'web'] } }, 'web'],
    [
      "a client's roles",
      'resource_access.pawl.io.roles',
      { resource_access: { 'pawl.io': { roles: ['web'] } } },
      'web',
    ],
    ['Entra', undefined, { groups: [DATA] }, 'data'],
    ["Entra's roles", 'roles', { roles: ['web'] }, 'web'],
    ['Dex', undefined, { groups: ['acme:staff'] }, 'staff'],
    ['a claim named by an address', 'https://example.com/groups', { 'https://example.com/groups': 'web' }, 'web'],
  ])('are read as %s gives them', async (_, claim, claims, group) => {
    backend.runtime.env.PAWL_OIDC_GROUPS_CLAIM = claim;
    expect((await call(await tokenOf({ groups: undefined, ...claims }))).json).toMatchObject({ group });
  });

  test.each([
    [{ groups: ['webshop', 'operators'] }, 'PAWL_OIDC_GROUPS lists. The provider gives "webshop", "operators"'],
    [{ groups: 'webshop' }, 'no group that PAWL_OIDC_GROUPS lists'],
    [{ groups: [] }, 'no group that PAWL_OIDC_GROUPS lists'],
    [{ groups: undefined }, 'the token has no claim "groups"'],
    [{ groups: undefined, _claim_names: { groups: 'src1' } }, 'more groups than the provider puts in a token'],
  ])('a person with %j may do nothing', async (claims, reason) => {
    const { status, json } = await call(await tokenOf(claims), '/stacks');
    expect([status, json.error.message]).toEqual([403, expect.stringContaining(reason)]);
  });

  test('a person in several has the rights of one at a time, by default the first in the list', async () => {
    const token = await tokenOf({ groups: ['acme:staff', DATA, 'web'] });
    expect((await call(token)).json).toMatchObject({ group: 'web', groups: ['web', 'data', 'staff'] });
    backend.runtime.env.PAWL_SECRET_WEB_KEY = 'value';
    const secret = { ...DISK, spec: { size: 1, description: '${secret.WEB_KEY}' } };
    const statuses = (group?: string) =>
      Promise.all(
        [apply('web-a'), apply('data-a'), apply('data-b', secret)].map(
          async (event) => (await call(token, '/events', event, group && { 'pawl-group': group })).status,
        ),
      );
    expect(await statuses()).toEqual([202, 403, 403]);
    expect(await statuses('data')).toEqual([403, 202, 403]);
    expect(await statuses('staff')).toEqual([403, 403, 403]);
    const { status, json } = await call(token, '/stacks', undefined, { 'pawl-group': 'operators' });
    expect([status, json.error.message]).toEqual([
      403,
      expect.stringMatching(/"operators", only in web, data, staff$/),
    ]);
  });
});

describe('who a person is', () => {
  test('a request stays theirs under a new name, and is not that of whoever takes the old one', async () => {
    await call(await tokenOf(), '/events', { ...apply('web-a'), actor: 'root' });
    await pawl.pass(MINUTE);
    const seenBy = async (token: string) => (await call(token, '/requests/apply-web-a')).json.result;
    expect(await seenBy(await tokenOf({ preferred_username: 'alice.smith' }))).toBe('done');
    expect(await seenBy(await tokenOf({ sub: 'somebody-else' }))).toBeUndefined();
    expect(JSON.stringify(await pawl.history('web-a'))).toMatch(/"actor":"alice #[0-9a-f]{8}"/);
  });

  test("no name makes them a token's holder, or somebody else", async () => {
    await call(ADMIN, '/events', apply('web-a'));
    await pawl.pass(MINUTE);
    const admin = await tokenOf({ sub: 'admin', preferred_username: 'admin' });
    expect((await call(admin, '/requests/apply-web-a')).status).toBe(404);
    expect((await call(admin)).json.name).toMatch(/^admin #\w{8}$/);
    const { name } = (await call(await tokenOf({ sub: 'x', preferred_username: 'bob #1 (for \x1b[2J\u202e' }))).json;
    expect(name).toMatch(/^bob _1 _for __2J_ #\w{8}$/);
  });

  test('they cannot speak for others as a bot does', async () => {
    const token = await tokenOf({ groups: ['/teams/operators'] });
    expect((await call(token, '/chat/commands', { text: 'status', user: 'bob' })).status).toBe(403);
  });
});

test('a group can need approval, approve and have a max_ttl, and the audit log names its people', async () => {
  backend.runtime.env.PAWL_OIDC_GROUPS = `
    - { name: web, prefix: web-, needs_approval: true, max_ttl: 4h }
    - { name: leads, read_only: true, approver: true }`;
  const service = async (token: string, method: string, args: unknown[] = [], headers = {}) =>
    (await call(token, `/service/${method}`, { args }, headers)).json;
  const alice = await tokenOf({ groups: ['web', 'leads'] });
  const send = async (event: { id: string }) => {
    const { status } = await call(alice, '/events', event);
    await pawl.pass(MINUTE);
    return status === 202 ? (await call(alice, `/requests/${event.id}`)).json.result : 'rejected';
  };
  const lasting = (ttl: string) => ({ ...apply('web-a'), id: ttl, data: { ...apply('web-a').data, ttl } });
  expect([await send(lasting('5h')), await send(lasting('4h'))]).toEqual(['rejected', 'done']);
  expect(await send({ id: 'end', type: 'pawl.stack.destroy', data: { stack: 'web-a' } })).toBe('waiting');

  const [{ id }] = (await service(alice, 'approvals')).result;
  const renamed = await tokenOf({ groups: ['leads'], preferred_username: 'bob' });
  for (const token of [alice, renamed]) {
    const { error } = await service(token, 'approve', [{ id }], { 'pawl-group': 'leads' });
    expect(error.message).toContain('somebody else must decide');
  }
  const bob = await tokenOf({ sub: 'bob', preferred_username: 'bob', groups: ['leads'] });
  expect((await service(bob, 'approve', [{ id }])).result.state).toBe('approved');
  await pawl.pass(MINUTE);
  expect((await pawl.status('web-a')).phase).toBe('destroyed');

  const [asker, approver] = await Promise.all([alice, bob].map(async (it) => (await call(it)).json.name));
  const { entries } = (await service(ADMIN, 'audit', [{ type: 'pawl.stack.destroy' }])).result;
  expect(Object.fromEntries(entries.map(({ outcome, caller }) => [outcome, caller]))).toEqual({
    waiting: asker,
    approved: approver,
    accepted: asker,
    done: asker,
  });
});

describe("the provider's keys", () => {
  test('are read once for many requests, known or not', async () => {
    const tokens = await Promise.all([0, 1, 2, 3].flatMap(() => [tokenOf(), tokenOf({}, newKey())]));
    expect(await Promise.all(tokens.map(statusOf))).toEqual([200, 401, 200, 401, 200, 401, 200, 401]);
    expect(await statusOf(tokenOf())).toBe(200);
    expect(provider.count('/jwks')).toBe(1);
  });

  test('a new one is taken at once, and a withdrawn one is dropped within ten minutes', async () => {
    const [old, next] = [provider.keys[0], newKey()];
    expect(await statusOf(tokenOf())).toBe(200);
    provider.useKeys([next, old]);
    expect([await statusOf(tokenOf({}, next)), await statusOf(tokenOf({}, old))]).toEqual([200, 200]);
    provider.useKeys([next]);
    skewMs = 10 * MINUTE;
    expect(await statusOf(tokenOf({}, next))).toBe(200);
    skewMs += 1000;
    expect(await statusOf(tokenOf({}, old))).toBe(401);
  });

  test('while it is down, people get 503 and tokens work', async () => {
    provider.isDown = true;
    const { status, json, headers } = await call(await tokenOf());
    expect([status, json.error.code, headers['retry-after']]).toEqual([503, 'unavailable', '5']);
    expect(await Promise.all([tokenOf(), ADMIN, 'wrong'].map(statusOf))).toEqual([503, 200, 401]);
    expect(provider.calls).toEqual(['down']);
    expect(JSON.stringify(pawl.logs)).toContain('The identity provider is down');
    provider.isDown = false;
    skewMs = 5000;
    expect(await statusOf(tokenOf())).toBe(200);
  });

  test('those that are known outlast an hour of that', async () => {
    expect(await statusOf(tokenOf())).toBe(200);
    provider.isDown = true;
    skewMs = 59 * MINUTE;
    expect([await statusOf(tokenOf()), await statusOf(tokenOf({}, newKey()))]).toEqual([200, 503]);
    skewMs = 60 * MINUTE;
    expect(await statusOf(tokenOf())).toBe(503);
  });

  test.each([
    [{ issuer: 'https://127.0.0.1/other' }, 'Check PAWL_OIDC_ISSUER'],
    [{ jwks_uri: 'file:///keys' }, 'has no jwks_uri'],
    [{ keys: 'none' }, 'gave no list of keys'],
  ])('are not taken from a provider that says %j', async (change, reason) => {
    provider.alter = (ctx) => {
      ctx.body = { ...ctx.body, ...change };
    };
    expect(await statusOf(tokenOf())).toBe(503);
    expect(JSON.stringify(pawl.logs)).toContain(reason);
  });
});

test.each([
  [{ PAWL_OIDC_CLIENT_ID: ' ' }, 'Sign-in also needs PAWL_OIDC_CLIENT_ID'],
  [{ PAWL_OIDC_ISSUER: 'http://id.example.com' }, 'starts with https://'],
  [{ PAWL_OIDC_ISSUER: 'https://id.example.com/.well-known/openid-configuration' }, 'no /.well-known/ part'],
  [{ PAWL_OIDC_SCOPE: 'profile' }, 'must have "openid"'],
  [{ PAWL_OIDC_GROUPS: '- { name: web, prefx: web- }' }, 'prefix'],
])('the setting %j is refused', (change, reason) => {
  expect(() => signInOf({ ...pawl.runtime.env, ...change })).toThrow(reason);
});

test('a wrong setting shuts out people, and no token', async () => {
  backend.runtime.env.PAWL_OIDC_GROUPS = 'web';
  expect([await statusOf(tokenOf()), await statusOf(ADMIN)]).toEqual([503, 200]);
});
