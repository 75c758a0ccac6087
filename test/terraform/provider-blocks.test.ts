import { describe, expect, test } from 'vitest';
import { providerNamed } from '../../shared/config/terraform/providers/index.ts';
import { expectPhase } from '../scenarios/stage.ts';
import { SimulatedPawl } from '../support/pawl.ts';
import { configOf } from '../support/resource-types.ts';

function rig() {
  const pawl = new SimulatedPawl();
  const usual = { ...pawl.runtime.env };
  const without = (pattern: RegExp) => Object.fromEntries(Object.entries(usual).filter(([it]) => !pattern.test(it)));
  return {
    pawl,
    usual,
    without,
    /** Another process on the same store, which has logged in nowhere yet. */
    start(env: object) {
      pawl.runtime = { ...pawl.runtime, env: { ...env } };
    },
    /** Reads a block, as a command in the folder does. It gives the cloud of the block's resources. */
    read(address: string, given: object) {
      const type = providerNamed(address.replace(/\..*/, ''));
      const settings = type?.configure(configOf(type.schema, given), address, (_, why) => expect.fail(why));
      Object.assign(pawl.runtime.env, settings?.env);
      return settings?.cloud;
    },
    async apply(resources: object, stack = 'one') {
      const status = await pawl.apply({ stack, resources });
      expectPhase(status, 'ready');
      return status.resources;
    },
    async expectEmpty(resources: object) {
      expect(await pawl.plan({ stack: 'one', resources })).toMatchObject({ changes: [], problems: [], refusals: [] });
    },
    /** Whatever a plan says, or fails with. */
    told: (resources: object) => pawl.plan({ stack: 'one', resources }).then(JSON.stringify, String),
  };
}

describe('OpenStack', () => {
  const network = (cloud?: string) => ({ kind: 'openstack.network', cloud, spec: {} });
  const login = (name: string) => ({ user_name: name, password: `${name}-password`, tenant_name: name });
  const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
  const projectsOf = ({ simulator }: SimulatedPawl, resources: Record<string, { id?: string }>) =>
    Object.values(resources).map(({ id = '' }) => simulator.openstack.neutron.networks.get(id)?.project_id);

  test("each alias has its own project, other stacks keep the environment's, and no password is kept", async () => {
    const { pawl, usual, start, without, read, apply } = rig();
    const [west, east] = [read('openstack.west', login('admin')), read('openstack.east', login('lab'))];
    const [admin, lab] = projectsOf(pawl, await apply({ a: network(west), b: network(east) }));
    expect(admin).not.toBe(lab);
    expect(projectsOf(pawl, await apply({ c: network() }, 'two'))).toEqual([lab]);

    start(without(/^OS_/));
    const alone = read('openstack', { ...login('admin'), auth_url: usual.OS_AUTH_URL });
    expect(projectsOf(pawl, await apply({ d: network(alone) }, 'three'))).toEqual([admin]);
    const kept = JSON.stringify([pawl.store, pawl.logs, pawl.events], (_, it) => (it instanceof Map ? [...it] : it));
    expect(kept).toContain(alone);
    expect(kept).not.toContain('-password');
  });

  test('a worker that lacks the block says so, and serves only if it leads to the same project', async () => {
    const { pawl, usual, start, read, apply } = rig();
    const made = await apply({ a: network(read('openstack', login('admin'))) });

    start(usual);
    read('openstack', login('lab'));
    const { error } = (await pawl.destroy('one')).resources.a ?? {};
    expect(error?.message).toMatch(/block of provider openstack.*in the Terraform folder.*lead to project "lab"/);
    expect(projectsOf(pawl, made)).not.toContain(undefined);

    start({ ...usual, ...ADMIN });
    expectPhase(await pawl.destroy('one'), 'destroyed');
    expect(projectsOf(pawl, made)).toEqual([undefined]);
  });

  test('credentials move into the block, to another alias, out again and into clouds.yaml, and nothing changes', async () => {
    const { usual, start, without, read, apply, expectEmpty } = rig();
    const auth_url = usual.OS_AUTH_URL;
    const key = (cloud?: string) => ({ kind: 'openstack.security_group', cloud, spec: {} });
    await apply({ a: network() });

    start(without(/^OS_/));
    const cloud = read('openstack', { ...login('lab'), auth_url });
    await expectEmpty({ a: network(cloud) });
    const ids = Object.values(await apply({ a: network(cloud), b: key(cloud) })).map(({ id }) => id);

    const auth = { auth_url, username: 'lab', password: 'lab-password', project_name: 'lab' };
    const PAWL_CLOUDS_YAML = JSON.stringify({ clouds: { lab: { auth }, spare: { auth } } });
    for (const [env, block] of [
      [without(/^OS_/), { ...login('lab'), auth_url }],
      [usual, {}],
      [{ PAWL_CLOUDS_YAML }, { cloud: 'lab' }],
    ] as const) {
      start(env);
      const now = read('openstack.renamed', block);
      await expectEmpty({ a: network(now), b: key(now) });
      expect(Object.values(await apply({ a: network(now), b: key(now) })).map(({ id }) => id)).toEqual(ids);
    }
  });

  test('a wrong password is told by its argument, and the environment does not stand in for it', async () => {
    const { read, apply, told } = rig();
    await apply({ a: network(read('openstack', login('lab'))) });
    const said = await told({ a: network(read('openstack', { ...login('lab'), password: 'hush' })) });
    expect(said).toMatch(/Check password, user_name.* of provider openstack/);
    expect(said).not.toContain('hush');
  });

  test("a block fills the gaps in its cloud's entry, and may not contradict it", async () => {
    const { usual, start, read, apply, told } = rig();
    const auth = { auth_url: usual.OS_AUTH_URL, username: 'lab', project_name: 'lab' };
    start({ PAWL_CLOUDS_YAML: JSON.stringify({ clouds: { lab: { auth } } }) });
    await apply({ a: network(read('openstack', { cloud: 'lab', password: 'lab-password' })) });
    const other = read('openstack', { cloud: 'lab', password: 'lab-password', tenant_name: 'admin' });
    expect(await told({ a: network(other) })).toMatch(/tenant_name of provider openstack is .*admin.*Make them agree/);
  });

  test('endpoint_overrides says where a service is', async () => {
    const { usual, read, told, pawl } = rig();
    const endpoint_overrides = { network: new URL('/moved/v2.0/', usual.OS_AUTH_URL).href };
    await told({
      a: { kind: 'openstack.network', cloud: read('openstack', { endpoint_overrides }), lookup: { name: 'x' } },
    });
    expect(JSON.stringify(pawl.logs)).toContain('/moved/v2.0/networks');
  });
});

describe('Google', () => {
  const disk = (cloud?: string) => ({ kind: 'google.disk', cloud, spec: { size: 10 } });
  const TOKEN = /^GOOGLE_OAUTH/;

  test('a token moves into the block and out of it, and a worker with neither says so', async () => {
    const { pawl, usual, start, without, read, apply, expectEmpty } = rig();
    await apply({ a: disk() });

    start(without(TOKEN));
    const cloud = read('google', { access_token: usual.GOOGLE_OAUTH_ACCESS_TOKEN });
    await expectEmpty({ a: disk(cloud) });
    await apply({ a: disk(cloud), b: disk(cloud) });

    start(usual);
    await expectEmpty({ a: disk(), b: disk() });

    start(without(TOKEN));
    expect((await pawl.destroy('one')).resources.b?.error?.message).toMatch(/block of provider google.*no Google cred/);
    start(usual);
    expectPhase(await pawl.destroy('one'), 'destroyed');
  });

  test("a block's own token is the only one tried, and is never shown", async () => {
    const { read, told, apply } = rig();
    const said = await told({ a: disk(read('google', { access_token: 'hush hush' })) });
    expect(said).toContain('access_token of provider google holds a space');
    expect(said).not.toContain('hush');
    await apply({ a: disk() }, 'two');
  });

  test("a 404 at other endpoints than the block's does not pass for gone", async () => {
    const { pawl, usual, start, read, apply } = rig();
    const endpoints = ['compute', 'container', 'storage'].map((api) => [
      `${api}_custom_endpoint`,
      usual[`GOOGLE_${api.toUpperCase()}_CUSTOM_ENDPOINT`],
    ]);
    await apply({ a: disk(read('google', Object.fromEntries(endpoints))) });
    start({ ...usual, GOOGLE_COMPUTE_CUSTOM_ENDPOINT: `${usual.GOOGLE_COMPUTE_CUSTOM_ENDPOINT}moved/` });
    expect((await pawl.destroy('one')).resources.a?.error?.message).toMatch(
      /endpoints here are not those of the block/,
    );
    start(usual);
    expectPhase(await pawl.destroy('one'), 'destroyed');
  });
});
