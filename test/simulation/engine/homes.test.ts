import { describe, expect, it } from 'vitest';
import { ADMIN_PROJECT, LAB_PROJECT } from '../../../infra/simulator/openstack/keystone/state.ts';
import { refusalOf, stackOf, start, volume } from './stacks.ts';

const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
const peers = { workingOn: () => [], mayBind: () => true };

describe('a stack is not split between projects', () => {
  it('while its first create is on its way', async () => {
    const { pawl, simulator, volumes } = start();
    simulator.inject({ method: 'POST', path: '/volumes', times: 1, landsAfterMs: 5000 });
    await pawl.submit('pawl.stack.apply', stackOf({ a: volume() }));
    await pawl.pass(1000);
    const { runtime } = pawl;
    pawl.runtime = { ...runtime, env: { ...runtime.env, ...ADMIN } };
    const second = pawl.submit('pawl.stack.apply', stackOf({ a: volume(), b: volume() }));
    expect(await refusalOf(second)).toContain('wrong_project');
    expect(volumes().map(({ projectId }) => projectId)).not.toContain(ADMIN_PROJECT);
  });

  it('by the worker that binds what intake could not', async () => {
    const { pawl, simulator, volumes } = start();
    await pawl.apply(stackOf({ a: volume() }));
    pawl.runtime = { ...pawl.runtime, peers, env: { ...pawl.runtime.env, ...ADMIN } };
    const heal = simulator.inject({ path: '/auth/tokens', status: 503 });
    await pawl.submit('pawl.resource.apply', { stack: 'app', name: 'b', ...volume() });
    heal();
    expect((await pawl.settle('app')).resources.b.error?.code).toBe('wrong_project');
    expect(volumes().map(({ projectId }) => projectId)).toEqual([LAB_PROJECT]);
  });
});

it('a lost create in the project that a stack has left holds nothing up, and is still cleaned up', async () => {
  const { pawl, simulator, volumes } = start();
  const { runtime } = pawl;
  simulator.inject({ method: 'POST', path: '/volumes', times: 1, landsAfterMs: 600_000 });
  await pawl.apply(stackOf({ a: volume() }));
  await pawl.destroy('app');
  pawl.runtime = { ...runtime, env: { ...runtime.env, ...ADMIN } };
  simulator.inject({ method: 'POST', path: '/volumes', times: 1, lose: 'cut' });
  expect((await pawl.apply(stackOf({ a: volume() }))).phase).toBe('ready');
  await pawl.pass(600_000);
  expect(volumes().map(({ projectId }) => projectId)).toEqual([ADMIN_PROJECT, LAB_PROJECT]);
  pawl.runtime = runtime;
  await pawl.until(() => volumes().length === 1);
  expect(volumes().map(({ projectId }) => projectId)).toEqual([ADMIN_PROJECT]);
});

it('a stack is not split between regions, unless its manifest says so', async () => {
  const { pawl } = start();
  await pawl.apply(stackOf({ a: volume() }));
  const elsewhere = { project: LAB_PROJECT, region: 'Two' };
  const binding = { places: { 'openstack///': elsewhere, 'openstack///Two': elsewhere } };
  const adding = (b: object) => pawl.submit('pawl.stack.apply', { ...stackOf({ a: volume(), b }), binding });
  expect(await refusalOf(adding(volume()))).toContain('wrong_project');
  expect((await adding(volume({ region: 'Two' }))).accepted).toBe(true);
});

it("a delete by name does not mean the namesake in intake's own project", async () => {
  const { pawl, simulator } = start();
  const public_key = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${'A'.repeat(43)} me`;
  await pawl.apply(stackOf({ key: { kind: 'openstack.keypair', spec: { name: 'deploy', public_key } } }));
  const binding = { places: { 'openstack///': { project: ADMIN_PROJECT, region: 'RegionOne' } } };
  const asked = pawl.request('pawl.resource.delete', { kind: 'openstack.keypair', id: 'deploy', binding });
  expect(await refusalOf(asked)).toContain('wrong_project');
  expect(simulator.openstack.nova.keypairs).toHaveLength(1);
});

it('a region that is ignored moves nothing', async () => {
  const { pawl, simulator } = start();
  const { keystone } = simulator.openstack;
  keystone.regions.add('Two');
  for (const { endpoints } of keystone.catalog) endpoints.push(...endpoints.map((it) => ({ ...it, region: 'Two' })));
  const at = (region: string, more?: object) => stackOf({ a: volume({ region }, more) });
  await pawl.apply(at('RegionOne'));
  expect((await pawl.plan(at('Two'))).changes).toMatchObject([{ action: 'replace' }]);
  expect(await pawl.plan(at('Two', { ignore_changes: 'all' }))).toMatchObject({ changes: [], problems: [] });
  expect((await pawl.apply(at('Two', { ignore_changes: 'all' }))).phase).toBe('ready');
});
