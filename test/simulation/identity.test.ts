import { expect, test } from 'vitest';
import { ADMIN_PROJECT } from '../../infra/simulator/openstack/keystone/state.ts';
import { refusalsOf } from '../../shared/service/scope/action.ts';
import { reader } from '../scenarios/lifecycle.ts';
import { loginOf, outputsOf } from '../scenarios/openstack/credentials.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';
import { compiled, resource } from '../support/compiled.ts';

const PAWL_KEY = 'the key of these tests';
const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
const os = (kind: string, spec: object = {}, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });
const LOCKED_OUT = { phase: 'blocked', error: { message: expect.stringContaining('would lock Pawl out') } };

test('a secret survives a lost answer, and is stored only sealed', async () => {
  const stage = simulatedStage({ env: { PAWL_KEY } });
  const { pawl, simulator } = stage;
  const { runtime } = pawl;
  const transport = async (request) => {
    const answer = await runtime.transport?.(request);
    if (request.method === 'POST' && /credentials$/.test(request.url)) throw new Error('The connection was cut');
    return answer;
  };
  pawl.runtime = { ...runtime, transport };
  const resources = { app: os('application_credential'), s3: os('ec2_credential') };
  await stage.apply(resources, { outputs: { app: '${app.secret}', s3: '${s3.secret}' } });
  const { app, s3 } = await outputsOf(stage);
  const { applicationCredentials, ec2Credentials } = simulator.openstack.keystone;
  expect(applicationCredentials.map(({ secret }) => secret)).toEqual(['lab-secret', app]);
  expect([...ec2Credentials.values()].map(({ blob }) => JSON.parse(blob).secret)).toEqual([s3]);
  for (const secret of [app, s3]) expect(JSON.stringify(pawl.store.items)).not.toContain(secret);
});

test('the credential that Pawl is logged in with is neither replaced nor deleted', async () => {
  const stage = simulatedStage({ env: { PAWL_KEY } });
  const { pawl, simulator } = stage;
  const app = (description: string) => ({ app: os('application_credential', { unrestricted: true, description }) });
  const id = (await stage.apply(app('a'), { outputs: { secret: '${app.secret}' } }))('app');
  const { runtime } = pawl;
  const login = {
    OS_AUTH_TYPE: 'v3applicationcredential',
    OS_PASSWORD: undefined,
    OS_APPLICATION_CREDENTIAL_ID: id,
    OS_APPLICATION_CREDENTIAL_SECRET: String((await outputsOf(stage)).secret),
  };
  pawl.runtime = { ...runtime, env: { ...runtime.env, ...login } };
  await expect(stage.attempt(app('b'), { allow_delete: true })).rejects.toThrow('would lock Pawl out');
  expect((await pawl.destroy(stage.stack)).resources.app).toMatchObject(LOCKED_OUT);
  expect(simulator.openstack.keystone.applicationCredentials).toContainEqual(expect.objectContaining({ id }));
  pawl.runtime = runtime;
  await stage.destroy();
});

test("nor are the login's project, user and role deleted or switched off", async () => {
  const stage = simulatedStage({ env: ADMIN });
  const { user } = await loginOf(stage);
  const resources = (enabled: boolean) => ({
    home: os('project', { enabled }, { import: ADMIN_PROJECT }),
    self: os('user', { enabled }, { import: user }),
    grant: os('role_assignment', { project_id: ADMIN_PROJECT, user_id: user, role_id: 'admin' }),
  });
  await stage.apply(resources(true));
  const refused = { phase: 'failed', error: LOCKED_OUT.error };
  expect((await stage.attempt(resources(false))).resources).toMatchObject({ home: refused, self: refused });
  const { resources: left } = await stage.pawl.destroy(stage.stack);
  expect(left).toMatchObject({ home: LOCKED_OUT, self: LOCKED_OUT, grant: LOCKED_OUT });
});

test('a password in clear is refused', async () => {
  const stage = simulatedStage({ env: ADMIN });
  await expect(stage.plan({ ann: os('user', { password: 'in clear' }) })).rejects.toThrow(/secret/);
});

test.each(['application_credential', 'ec2_credential', 'project', 'user', 'role', 'flavor'])(
  'cleanup sees no %s that Pawl did not make',
  async (name) => {
    const stage = simulatedStage({ env: { PAWL_KEY } });
    const { keystone } = stage.simulator.openstack;
    for (const user of keystone.users) user.admin = true;
    const { user, project } = await loginOf(stage);
    const blob = JSON.stringify({ access: 'theirs', secret: 'theirs' });
    const credential = { type: 'ec2', user_id: user, project_id: project, blob };
    await stage.cloud.send('identity', 'POST', '/credentials', { credential });

    const it = os(name, name === 'flavor' ? { vcpus: 1, ram: 64, disk: 0 } : {});
    const id = (await stage.apply({ it }))('it');
    const { kind, context } = await reader(stage, it.kind, {});
    expect((await kind.list?.(context))?.items.map((item) => item.id)).toEqual([id]);
  },
);

test.each([
  ...['application_credential', 'ec2_credential', 'project', 'user', 'role', 'role_assignment'],
  ...['flavor', 'flavor_access', 'compute_quota', 'network_quota', 'volume_quota'],
])('a limited token may not manage %s', (name) => {
  const limits = { prefix: 'a-', byId: false, clouds: [], secrets: [], shared: [] };
  expect(refusalsOf(limits, {}, os(name))).toEqual([expect.stringContaining('may not manage')]);
});

const FLAVOR = { name: 'one', vcpus: 1, ram: 64, disk: 1 };

test.each([
  ['application_credential', { name: 'one' }, { description: 'b' }, ['delete', 'create']],
  ['application_credential', { name: 'one' }, { name: 'two' }, ['create', 'delete']],
  ['flavor', FLAVOR, { ram: 128 }, ['delete', 'create']],
  ['flavor', FLAVOR, { name: 'two' }, ['create', 'delete']],
  ['flavor', { ...FLAVOR, flavor_id: 'f' }, { name: 'two' }, ['delete', 'create']],
])('a %s that is to be made first needs room for its name: %j and then %j', async (kind, spec, change, order) => {
  const { pawl, simulator } = simulatedStage({ env: { ...ADMIN, PAWL_KEY } });
  const apply = (more: object) =>
    pawl.apply({
      ...compiled([resource('t.it', `openstack.${kind}`, { ...spec, ...more }, { createFirst: true })]),
      allow_delete: true,
    });
  await apply({});
  const actions: string[] = [];
  simulator.onEffect(({ action }) => action !== 'gone' && actions.push(action));
  expect([(await apply(change)).phase, actions]).toEqual(['ready', order]);
});
