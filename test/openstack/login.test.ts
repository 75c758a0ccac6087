import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import * as z from 'zod';
import { locate, path, service } from '../../shared/providers/openstack/client.ts';
import { sessionFor } from '../../shared/providers/openstack/session.ts';

const ADMIN_CLOUD = process.env.PAWL_TEST_ADMIN_CLOUD;
const unique = `pawl-login-${randomBytes(4).toString('hex')}`;
const withId = z.looseObject({ id: z.string() });

/** Logs in as a new process would. `calls` holds a line for each call made. */
async function connect(env, cloud, prompter) {
  const calls = [];
  const log = (_level, _message, fields) => calls.push(`${fields.method} ${fields.path} ${fields.status}`);
  const host = { env, clock: { now: Date.now, gather: async () => {} }, random: Math.random, log, prompter };
  const place = await locate(host, cloud, {});
  const context = { host, place, requestId: randomUUID(), logFields: {}, beforeChange: async () => {} };
  const { session } = await sessionFor(host, place.cloud, place.region);
  return { place, calls, session, use: (name) => service(context, name) };
}

const listVolumes = ({ use }) => use('volume').list('/volumes', 'volumes', withId, { query: { name: unique } });

/** The variables that say how to reach the same cloud, with none of its credentials. */
function wayTo({ session, place }) {
  const keys = ['auth_url', 'interface', 'cacert', 'cert', 'key', 'insecure', 'verify'];
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /_proxy$/i.test(name))),
    ...Object.fromEntries(keys.map((key) => [`OS_${key.toUpperCase()}`, session.config.values[key]])),
    OS_REGION_NAME: place.region,
  };
}

/** RFC 6238, as an authenticator app computes it. */
function passcodeFor(key) {
  const step = Buffer.alloc(8);
  step.writeBigUInt64BE(BigInt(Math.floor(Date.now() / 30_000)));
  const hash = createHmac('sha1', key).update(step).digest();
  return String((hash.readUInt32BE(hash[19] & 15) & 0x7fffffff) % 1e6).padStart(6, '0');
}

async function create(keystone, kind, fields, collection = `/${kind}s`) {
  const schema = z.object({ [kind]: withId });
  return (await keystone.change('POST', collection, { [kind]: fields }, { schema }))[kind];
}

describe('as the user of OS_CLOUD', () => {
  test('one login and one discovery serve calls made together', async () => {
    const user = await connect(process.env);
    const options = { query: { name: unique }, version: { min: '3.3', max: '3.70' } };
    await Promise.all([1, 2, 3].map(() => user.use('volume').list('/volumes', 'volumes', withId, options)));
    expect(user.calls).toHaveLength(5);
  });

  test.each([
    ['volume', '/volumes'],
    ['compute', '/servers'],
    ['image', '/images'],
    ['network', '/ports'],
  ])('%s tells a missing resource from a missing route', async (name, collection) => {
    const api = (await connect(process.env)).use(name);
    expect(await api.getOrMissing(`${collection}/${randomUUID()}`, withId)).toBeUndefined();
    await expect(api.getOrMissing('/no-such-route/1', withId)).rejects.toMatchObject({ status: 404, missing: false });
  });

  test("a refusal carries the cloud's reason and request id", async () => {
    const cinder = (await connect(process.env)).use('volume');
    await expect(cinder.change('POST', '/volumes', { volume: { name: unique, size: -1 } })).rejects.toMatchObject({
      handling: 'final',
      problem: {
        code: 'bad_request',
        message: expect.stringMatching(/size/),
        request_id: expect.stringMatching(/^req-/),
      },
    });
    await expect(cinder.get('/volumes', z.unknown(), { version: '3.999' })).rejects.toMatchObject({
      problem: { code: 'unsupported' },
    });
  });

  test("every page is read of Glance's list, whose next link is relative", async () => {
    const glance = (await connect(process.env)).use('image');
    const ids = [randomUUID(), randomUUID(), randomUUID()];
    try {
      for (const id of ids) await glance.change('POST', '/images', { id, name: unique });
      const query = { name: unique, limit: 1 };
      expect((await glance.get('/images', z.object({ next: z.string() }), { query })).next).toMatch(/^\//);
      const listed = await glance.list('/images', 'images', withId, { query });
      expect(listed.map(({ id }) => id).sort()).toEqual(ids.toSorted());
    } finally {
      for (const id of ids) await glance.remove(path`/images/${id}`);
    }
  });

  test('a token logs in, with a project or without', async () => {
    const user = await connect(process.env);
    const env = { ...wayTo(user), OS_TOKEN: (await user.session.token()).id };
    for (const scope of [{}, { OS_PROJECT_ID: user.place.project }]) {
      const bearer = await connect({ ...env, ...scope });
      expect(bearer.place.project).toBe(user.place.project);
      expect(await listVolumes(bearer)).toEqual([]);
    }
  });
});

describe.skipIf(!ADMIN_CLOUD)('as a new user whose project is in another domain', () => {
  const password = `0${randomBytes(12).toString('hex')} é"$`;
  const domains = [];
  let [admin, keystone, user, project, env] = [];

  beforeAll(async () => {
    admin = await connect(process.env, ADMIN_CLOUD);
    keystone = admin.use('identity');
    for (const name of ['users', 'projects']) {
      domains.push(await create(keystone, 'domain', { name: `${unique}-${name}` }));
    }
    user = await create(keystone, 'user', { name: unique, password, domain_id: domains[0].id });
    project = await create(keystone, 'project', { name: unique, domain_id: domains[1].id });
    const [role] = await keystone.list('/roles', 'roles', withId, { query: { name: 'member' } });
    await keystone.change('PUT', path`/projects/${project.id}/users/${user.id}/roles/${role.id}`);
    env = {
      ...wayTo(admin),
      OS_USERNAME: unique,
      OS_PASSWORD: password,
      OS_USER_DOMAIN_NAME: `${unique}-users`,
      OS_PROJECT_NAME: unique,
      OS_PROJECT_DOMAIN_NAME: `${unique}-projects`,
    };
  });

  afterAll(async () => {
    for (const { id } of domains) {
      await keystone.change('PATCH', path`/domains/${id}`, { domain: { enabled: false } });
      await keystone.remove(path`/domains/${id}`);
    }
  });

  const revoke = (token) =>
    keystone.change('DELETE', '/auth/tokens', undefined, { headers: { 'x-subject-token': token } });

  test('the login works, also from an auth_url with no version', async () => {
    const member = await connect({ ...env, OS_AUTH_URL: env.OS_AUTH_URL.replace(/\/v3\/?$/, '') });
    expect(member.place.project).toBe(project.id);
    expect(await listVolumes(member)).toEqual([]);
  });

  test.each([
    ['OS_PASSWORD', 'wrong-password'],
    ['OS_PROJECT_DOMAIN_NAME', `${unique}-users`],
  ])('a wrong %s is among the settings to check', async (name, value) => {
    await expect(connect({ ...env, [name]: value })).rejects.toMatchObject({
      handling: 'final',
      problem: { code: 'credentials', message: expect.stringContaining(name) },
    });
  });

  test('a user with a second factor logs in, and is asked once', async () => {
    const name = `${unique}-totp`;
    const options = { multi_factor_auth_enabled: true, multi_factor_auth_rules: [['password', 'totp']] };
    const { id } = await create(keystone, 'user', { name, password, domain_id: domains[0].id, options });
    const other = await create(keystone, 'project', { name, domain_id: domains[1].id });
    const [role] = await keystone.list('/roles', 'roles', withId, { query: { name: 'member' } });
    for (const each of [project, other])
      await keystone.change('PUT', path`/projects/${each.id}/users/${id}/roles/${role.id}`);
    // Twenty bytes of ones, in base 32.
    await create(keystone, 'credential', { type: 'totp', user_id: id, blob: '7'.repeat(32) });
    const passcode = () => passcodeFor(Buffer.alloc(20, 255));
    const own = { ...env, OS_USERNAME: name };

    await expect(connect(own)).rejects.toThrow(/needs a passcode as a second factor/);
    await expect(connect({ ...own, OS_PASSCODE: '00000a' })).rejects.toThrow(/was refused.*OS_PASSCODE/);
    const both = { OS_AUTH_TYPE: 'v3multifactor', OS_AUTH_METHODS: 'v3password,v3totp' };
    for (const way of [both, { OS_AUTH_TYPE: 'v3totp' }, {}]) {
      expect((await connect({ ...own, ...way, OS_PASSCODE: passcode() })).place.project).toBe(project.id);
    }

    const asked = [];
    const prompter = { canAsk: true, askSecret: async (question) => asked.push(question) && passcode() };
    const first = await connect(own, undefined, prompter);
    expect(await listVolumes(await connect(own, undefined, prompter))).toEqual([]);
    expect((await connect({ ...own, OS_PROJECT_NAME: name }, undefined, prompter)).place.project).toBe(other.id);
    expect(asked).toHaveLength(1);
    const token = await first.session.token();
    await revoke(token.id);
    expect((await first.session.token(token)).id).not.toBe(token.id);
    expect(asked).toHaveLength(2);
  });

  test('an application credential works while project variables are set', async () => {
    const own = (await connect(env)).use('identity');
    const collection = path`/users/${user.id}/application_credentials`;
    const { id, secret } = await create(own, 'application_credential', { name: unique }, collection);
    const base = { ...env, OS_PASSWORD: undefined, OS_APPLICATION_CREDENTIAL_SECRET: secret };
    for (const which of [{ OS_APPLICATION_CREDENTIAL_ID: id }, { OS_APPLICATION_CREDENTIAL_NAME: unique }]) {
      const application = await connect({ ...base, ...which, OS_AUTH_TYPE: 'v3applicationcredential' });
      expect(application.place.project).toBe(project.id);
      expect(await listVolumes(application)).toEqual([]);
    }
  });

  test('a variable that names another project than the login leads to is refused', async () => {
    const own = (await connect(env)).use('identity');
    const collection = path`/users/${user.id}/application_credentials`;
    const { id, secret } = await create(own, 'application_credential', { name: `${unique}-bound` }, collection);
    const [{ OS_AUTH_URL: auth_url, ...way }, user_id] = [wayTo(admin), user.id];
    const logins = [
      { user_id, password, project_name: unique, project_domain_id: domains[1].id },
      { user_id, password, project_id: project.id },
      { application_credential_id: id, application_credential_secret: secret },
    ];
    for (const auth of logins) {
      const PAWL_CLOUDS_YAML = JSON.stringify({ clouds: { prod: { auth: { auth_url, ...auth } } } });
      const shell = { ...way, PAWL_CLOUDS_YAML, OS_CLOUD: 'prod' };
      const agreeing = { OS_PROJECT_NAME: unique, OS_PROJECT_DOMAIN_NAME: domains[1].name, OS_USERNAME: unique };
      expect((await connect({ ...shell, ...agreeing })).place.project).toBe(project.id);
      await expect(connect({ ...shell, OS_PROJECT_NAME: 'staging' })).rejects.toThrow(
        new RegExp(`OS_PROJECT_NAME is "staging".*"${unique}"`),
      );
      await expect(connect({ ...shell, OS_PROJECT_ID: admin.place.project })).rejects.toThrow(project.id);
      await expect(connect({ ...shell, ...agreeing, OS_PROJECT_DOMAIN_NAME: domains[0].name })).rejects.toThrow(
        domains[1].name,
      );
    }
  });

  test('a trust leads to its project, and a project setting must agree', async () => {
    const own = (await connect(env)).use('identity');
    const fields = { trustor_user_id: user.id, trustee_user_id: user.id, project_id: project.id, impersonation: false };
    const trust = await create(own, 'trust', { ...fields, roles: [{ name: 'member' }] }, '/OS-TRUST/trusts');
    const trusted = { ...env, OS_TRUST_ID: trust.id };
    expect((await connect(trusted)).place.project).toBe(project.id);
    await expect(connect({ ...trusted, OS_PROJECT_NAME: 'staging' })).rejects.toThrow('OS_PROJECT_NAME is "staging"');
    await own.remove(path`/OS-TRUST/trusts/${trust.id}`);
  });

  test('an application credential of an unknown name is among the settings to check', async () => {
    const unknown = { OS_APPLICATION_CREDENTIAL_NAME: 'no-such-name', OS_APPLICATION_CREDENTIAL_SECRET: password };
    await expect(connect({ ...env, OS_PASSWORD: undefined, ...unknown })).rejects.toMatchObject({
      problem: { code: 'credentials', message: expect.stringContaining('OS_APPLICATION_CREDENTIAL_NAME') },
    });
  });

  test('access rules let their calls through and fail the others for good, also with the token alone', async () => {
    const own = (await connect(env)).use('identity');
    const collection = path`/users/${user.id}/application_credentials`;
    const root = new URL(env.OS_AUTH_URL).pathname.replace(/\/(v3\/?)?$/, '');
    const access_rules = [{ service: 'identity', method: 'GET', path: `${root}/v3/auth/projects` }];
    const fields = { name: `${unique}-ruled`, access_rules };
    const { id, secret } = await create(own, 'application_credential', fields, collection);
    const way = wayTo(admin);
    const ruled = await connect({ ...way, OS_APPLICATION_CREDENTIAL_ID: id, OS_APPLICATION_CREDENTIAL_SECRET: secret });
    const bearer = await connect({ ...way, OS_TOKEN: (await ruled.session.token()).id });
    for (const each of [ruled, bearer]) {
      expect(await each.use('identity').list('/auth/projects', 'projects', withId)).toMatchObject([{ id: project.id }]);
      await expect(listVolumes(each)).rejects.toMatchObject({
        status: 401,
        handling: 'final',
        problem: { code: 'forbidden', message: expect.stringMatching(/GET .*\/volumes\. .*access rules/) },
      });
    }
  });

  // Services cache their check of a token, so it is revoked before any of them has seen it.
  test('a revoked token is replaced, and the call repeated', async () => {
    const member = await connect(env);
    await revoke((await member.session.token()).id);
    expect(await listVolumes(member)).toEqual([]);
    expect(member.calls.map((line) => line.slice(-3))).toEqual(['201', '401', '201', '200']);
  });

  test('a revoked token that is the only credential says so', async () => {
    const { id } = await (await connect(env)).session.token();
    await revoke(id);
    for (const scope of [{}, { OS_PROJECT_ID: project.id }]) {
      const error = await connect({ ...wayTo(admin), OS_TOKEN: id, ...scope }).catch((thrown) => thrown);
      expect(error.problem).toMatchObject({ code: 'credentials', message: expect.stringMatching(/OS_TOKEN.*revoked/) });
      expect(error.message).not.toContain(id);
    }
  });

  test("another project's credentials cannot make a resource look gone", async () => {
    const { place } = admin;
    const host = { env, clock: { now: Date.now }, log() {} };
    const cinder = service({ host, place: { project: place.project, region: place.region } }, 'volume');
    await expect(cinder.getOrMissing(path`/volumes/${randomUUID()}`, withId)).rejects.toMatchObject({
      problem: { code: 'wrong_project' },
    });
  });
});
