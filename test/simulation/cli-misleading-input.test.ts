import { expect, test } from 'vitest';
import { cliRig, volumes } from '../support/cli-rig.ts';

// Each input reads as one thing and would do another, so the command must stop and say why.

async function applyWith(auth: object, variables: object = {}) {
  const { env, file, start, web, held } = await cliRig();
  const unset = Object.fromEntries(Object.keys(env).flatMap((name) => (name.startsWith('OS_') ? [[name, '']] : [])));
  const login = { auth_url: env.OS_AUTH_URL, username: 'lab', password: 'lab-password', project_name: 'lab' };
  const OS_CLIENT_CONFIG_FILE = file({ clouds: { prod: { auth: { ...login, ...auth } } } });
  const shell = { ...unset, OS_CLIENT_CONFIG_FILE, OS_CLOUD: 'prod', ...variables };
  return { ...(await start(['apply', ...web(volumes(1))], { env: shell }).done), held: held() };
}

test('a project in the shell that differs from the entry of clouds.yaml is refused, naming both', async () => {
  const { status, stderr, held } = await applyWith({}, { OS_PROJECT_NAME: 'staging' });
  expect([status, held]).toEqual([2, []]);
  expect(stderr).toMatch(/OS_PROJECT_NAME.*"staging".*"lab"/s);
});

test("an entry that leads on to another Keystone makes nothing in the user's own", async () => {
  const { status, stderr, held } = await applyWith({ service_provider: 'partner', remote_project_name: 'far' });
  expect([status, held]).toEqual([2, []]);
  expect(stderr).toContain('service_provider');
});

test('a policy with a misspelt status is refused', async () => {
  const { pawl, file } = await cliRig();
  const policies = [{ name: 'idle', kind: 'openstack.volume', match: { status: 'availble' } }];
  const { status, stderr } = await pawl('sweep', '-f', file({ policies }));
  expect(status).toBe(2);
  expect(stderr).toContain('did you mean "available"');
});

test("a server's flavor as a kind does not lead to a load balancer's", async () => {
  const { pawl, web } = await cliRig();
  const { status, stderr } = await pawl('plan', ...web({ size: { kind: 'openstack.flavor', spec: {} } }));
  expect(stderr).not.toContain('lb_flavor');
  expect([status, stderr]).toEqual([2, expect.stringContaining('vcpus')]);
});
