import { describe, expect, test } from 'vitest';
import { locate } from '../../../shared/providers/openstack/client.ts';
import {
  answer,
  anything,
  entry,
  failureOf,
  fakeCloud,
  PASSWORD,
  PROJECT,
  tokenAnswer,
  VARIABLES,
} from './fake-cloud.ts';

const MINUTE = 60_000;
const UNAUTHORIZED = answer(401, { error: { code: 401, title: 'Unauthorized', message: 'Requires authentication.' } });
const { OS_AUTH_URL } = VARIABLES;

async function loginWith(env) {
  const cloud = fakeCloud({ env });
  await locate(cloud.host, undefined, {});
  return cloud.logins[0];
}

describe('what is sent to Keystone', () => {
  test('the user and the project each have their own domain', async () => {
    const login = await loginWith({ ...VARIABLES, OS_USER_DOMAIN_NAME: 'staff', OS_PROJECT_DOMAIN_ID: 'd2' });
    expect(login.json.auth).toEqual({
      identity: {
        methods: ['password'],
        password: { user: { name: 'ada', domain: { name: 'staff' }, password: PASSWORD } },
      },
      scope: { project: { name: 'web', domain: { id: 'd2' } } },
    });
    expect(login.headers['user-agent']).toMatch(/^pawl\/\d+\.\d+\.\d+/);
  });

  test.each([undefined, 'v3applicationcredential'])('an application credential sends no scope (%s)', async (type) => {
    const credential = { OS_APPLICATION_CREDENTIAL_ID: 'c1', OS_APPLICATION_CREDENTIAL_SECRET: 's3cret' };
    expect((await loginWith({ ...VARIABLES, ...credential, OS_AUTH_TYPE: type })).json.auth).toEqual({
      identity: { methods: ['application_credential'], application_credential: { id: 'c1', secret: 's3cret' } },
    });
  });

  test('a token is scoped to the project, or without one is used as it is', async () => {
    expect((await loginWith({ OS_AUTH_URL, OS_TOKEN: 'given', OS_PROJECT_ID: 'p' })).json.auth).toEqual({
      identity: { methods: ['token'], token: { id: 'given' } },
      scope: { project: { id: 'p' } },
    });
    const cloud = fakeCloud({ env: { OS_AUTH_URL, OS_TOKEN: 'given' } });
    await cloud.service().get('/volumes', anything);
    expect(cloud.logins).toMatchObject([{ method: 'GET', headers: { 'x-subject-token': 'given' } }]);
    expect(cloud.calls[0].headers['x-auth-token']).toBe('given');
  });

  test.each(['', '/', '/v3', '/v3/', '/v2.0', '/v3/auth/tokens'])('auth_url may end in "%s"', async (ending) => {
    const login = await loginWith({ ...VARIABLES, OS_AUTH_URL: `https://cloud.test/identity${ending}` });
    expect(login.url).toBe('https://cloud.test/identity/v3/auth/tokens');
  });
});

describe('bad credentials say what to set', () => {
  test.each([
    [{ OS_AUTH_URL }, /Set OS_PASSWORD, OS_USERNAME$/],
    [{ OS_USERNAME: 'ada', OS_PASSWORD: 'x' }, /OS_AUTH_URL/],
    [{ OS_AUTH_URL, OS_APPLICATION_CREDENTIAL_ID: 'c' }, /Set OS_APPLICATION_CREDENTIAL_SECRET$/],
    [{ ...VARIABLES, OS_AUTH_URL: 'keystone.test:5000' }, /^OS_AUTH_URL must be an address/],
    [{ ...VARIABLES, OS_AUTH_TYPE: 'v3samlpassword' }, /OS_AUTH_TYPE.*application credential/],
    [
      { PAWL_CLOUDS_YAML: 'clouds: {a: {auth: {username: x}}}' },
      /auth_url, password for cloud "a" in PAWL_CLOUDS_YAML/,
    ],
  ])('%j', async (env, message) => {
    const cloud = fakeCloud({ env });
    const failure = await failureOf(locate(cloud.host, undefined, {}));
    expect(failure).toMatchObject({ code: 'credentials', handling: 'final', message: expect.stringMatching(message) });
    expect(cloud.logins).toEqual([]);
  });

  test.each([
    [UNAUTHORIZED, 'credentials', /refused\. Check OS_PASSWORD, OS_USERNAME, OS_USER_DOMAIN_NAME, OS_PROJECT_NAME/],
    [answer(400, { error: { title: 'Bad', message: `Invalid: ${PASSWORD}` } }), 'credentials', /Invalid: \*\*\*$/],
    [answer(401, {}, { 'openstack-auth-receipt': 'r' }), 'credentials', /second factor/],
    [answer(201, { token: {} }, { 'x-subject-token': 't' }), 'credentials', /no project\. Set OS_PROJECT_NAME/],
    [answer(200, '<html>Dashboard</html>'), 'unreachable', /not answer as Keystone does\. Check OS_AUTH_URL/],
    [answer(404, '<h1>Not Found</h1>'), 'unreachable', /no Keystone v3 at .* Check OS_AUTH_URL/],
    [answer(302, '', { location: 'https://sso.test/?key=1' }), 'unreachable', /redirects to https:\/\/sso\.test\/$/],
  ])('login answer %#', async (given, code, message) => {
    const cloud = fakeCloud();
    cloud.logIn = () => given;
    const failure = await failureOf(locate(cloud.host, undefined, {}));
    expect(failure).toMatchObject({ code, message: expect.stringMatching(message) });
  });

  test("Keystone's 404 for a deleted credential does not pass for a resource that is gone", async () => {
    const cloud = fakeCloud();
    const message = 'Could not find Application Credential: 1f0c.';
    cloud.logIn = () => answer(404, { error: { code: 404, title: 'Not Found', message } });
    const refused = { code: 'credentials', handling: 'final' };
    expect(await failureOf(cloud.service().getOrMissing('/volumes/1', anything))).toMatchObject(refused);
    expect(await failureOf(cloud.service().remove('/volumes/1'))).toMatchObject(refused);
  });

  test('a wrong password is tried once for a whole stack, and a mended one is picked up', async () => {
    const cloud = fakeCloud();
    cloud.logIn = ({ body }) => (body.includes('mended') ? tokenAnswer('good', cloud.catalog) : UNAUTHORIZED);
    for (let step = 0; step < 5; step++) await failureOf(cloud.service().get('/volumes', anything));
    expect(cloud.logins).toHaveLength(1);
    cloud.host.env.OS_PASSWORD = 'mended';
    cloud.now += MINUTE;
    await cloud.service().get('/volumes', anything);
    expect(cloud.calls[0].headers['x-auth-token']).toBe('good');
  });
});

describe('keeping a token', () => {
  const read = (cloud) => cloud.service().get('/volumes', anything);
  const many = (cloud) => Promise.all(Array.from({ length: 30 }, () => read(cloud)));

  test('everything shares one login, renewed before it expires whatever our clock says', async () => {
    const cloud = fakeCloud();
    await Promise.all([locate(cloud.host, undefined, {}), many(cloud)]);
    cloud.now += 50 * MINUTE;
    await many(cloud);
    expect(cloud.logins).toHaveLength(1);
    cloud.now += 7 * MINUTE;
    await many(cloud);
    expect(cloud.logins).toHaveLength(2);
    expect(cloud.calls.at(-1).headers['x-auth-token']).toBe('token-2');
  });

  test('a token that still works is used while Keystone is down', async () => {
    const cloud = fakeCloud();
    await read(cloud);
    cloud.logIn = () => answer(503);
    cloud.now += 57 * MINUTE;
    await read(cloud);
    cloud.now += 4 * MINUTE;
    expect(await failureOf(read(cloud))).toMatchObject({ handling: 'retry', status: 503 });
  });

  test('calls that meet a revoked token share one new login', async () => {
    const cloud = fakeCloud({
      respond: ({ headers }) => (headers['x-auth-token'] === 'token-1' ? UNAUTHORIZED : answer(200, {})),
    });
    await many(cloud);
    expect(cloud.logins).toHaveLength(2);
  });

  test('a second 401 is not repeated', async () => {
    const cloud = fakeCloud({ respond: () => UNAUTHORIZED });
    expect(await failureOf(read(cloud))).toMatchObject({ code: 'credentials', handling: 'retry' });
    expect(cloud.calls).toHaveLength(2);
  });

  test('a call that access rules forbid fails for good, once a new token has not helped', async () => {
    const cloud = fakeCloud({ respond: () => UNAUTHORIZED });
    cloud.logIn = () => {
      const plain = tokenAnswer(`token-${cloud.logins.length}`, cloud.catalog);
      const application_credential = { access_rules: [{ service: 'compute', method: 'GET', path: '/v2.1/servers' }] };
      return answer(201, { token: { ...JSON.parse(plain.body).token, application_credential } }, plain.headers);
    };
    expect(await failureOf(cloud.service('compute').remove('/servers/1'))).toMatchObject({
      code: 'forbidden',
      handling: 'final',
      message: expect.stringMatching(/DELETE \/v2\.1\/servers\/1\. .*access rules/),
    });
    expect(cloud.logins).toHaveLength(2);

    const upload = { data: [Buffer.from('{}')], timeoutMs: 1000 };
    const unrepeated = await failureOf(cloud.service().change('PUT', '/file', undefined, { upload }));
    expect(unrepeated).toMatchObject({ code: 'credentials', handling: 'retry' });
  });

  test('credentials for another project are refused before any call, and after a new login too', async () => {
    const cloud = fakeCloud({ respond: () => UNAUTHORIZED });
    const elsewhere = cloud.service('volume', { place: { project: 'other', region: 'one' } });
    expect(await failureOf(elsewhere.getOrMissing('/volumes/1', anything))).toMatchObject({ code: 'wrong_project' });
    expect(cloud.calls).toEqual([]);
    cloud.logIn = () => tokenAnswer('new', cloud.catalog, 'made-again');
    expect(await failureOf(read(cloud))).toMatchObject({ code: 'wrong_project' });
    expect(cloud.calls).toHaveLength(1);
  });
});

describe('locate', () => {
  const auth = `{auth_url: "${OS_AUTH_URL}", username: ada, password: x, project_name: web}`;
  const PAWL_CLOUDS_YAML = `clouds: {a: {region_name: one, auth: ${auth}}, b: {auth: ${auth}}}`;
  const catalog = ['one', 'two', 'three'].map((region) => entry('compute', `https://${region}.test/v2.1`, region));
  const cloudWith = (env) => fakeCloud({ env: { PAWL_CLOUDS_YAML, OS_CLOUD: 'a', ...env }, catalog });
  const previous = { cloud: 'b', project: PROJECT, region: 'three' };

  test("the region is the spec's, then OS_REGION_NAME, then the entry's, all on one login", async () => {
    expect(await locate(cloudWith().host, undefined, {})).toEqual({ cloud: 'a', project: PROJECT, region: 'one' });
    const { host, logins } = cloudWith({ OS_REGION_NAME: 'two' });
    expect((await locate(host, undefined, {})).region).toBe('two');
    expect((await locate(host, 'a', { region: 'three' })).region).toBe('three');
    expect(logins).toHaveLength(1);
  });

  test('a resource stays where it was made, unless its manifest moves it', async () => {
    const { host } = cloudWith({ OS_REGION_NAME: 'two' });
    expect(await locate(host, undefined, {}, previous)).toEqual(previous);
    expect(await locate(host, 'a', {}, previous)).toEqual({ ...previous, cloud: 'a' });
    expect(await locate(host, undefined, { region: 'one' }, previous)).toEqual({ ...previous, region: 'one' });
  });

  test('other credentials under the same name are not a move', async () => {
    for (const spec of [{}, { region: 'one' }]) {
      const failure = await failureOf(locate(cloudWith().host, 'b', spec, { ...previous, project: 'first' }));
      expect(failure).toMatchObject({ code: 'wrong_project', message: expect.stringContaining('first') });
    }
  });

  test('an only region needs no setting, and several are never chosen between', async () => {
    expect(await locate(fakeCloud().host, undefined, {})).toStrictEqual({ project: PROJECT, region: 'one' });
    expect((await failureOf(locate(cloudWith().host, 'b', {}))).message).toMatch(/one, three, two\. Set region_name/);
    expect((await failureOf(locate(cloudWith().host, 'a', { region: 'One' }))).message).toMatch(/has: one, three, two/);
  });
});
