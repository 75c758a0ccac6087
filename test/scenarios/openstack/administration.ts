import { expect } from 'vitest';
import type { ServiceName } from '../../../shared/providers/openstack/client.ts';
import { lifecycle } from '../lifecycle.ts';
import { outputsOf, tryLogin } from './credentials.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

const os = (kind: string, spec: object = {}) => ({ kind: `openstack.${kind}`, spec });

/** Makes a project, a user or a role behind Pawl's back. */
async function byHand(stage: OpenStackStage, what: string): Promise<string> {
  const { cloud, stack } = stage;
  const { id } = await cloud.send('identity', 'POST', `/${what}s`, { [what]: { name: `${stack}-by-hand` } });
  stage.afterwards(() => cloud.remove('identity', `/${what}s/${id}`));
  return id;
}

function inKeystone({ cloud }: OpenStackStage, what: string, tampering: object) {
  return {
    read: (id: string) => cloud.get('identity', `/${what}s/${id}`),
    lookup: ({ name }) => ({ name }),
    tamper: (id: string) => cloud.send('identity', 'PATCH', `/${what}s/${id}`, { [what]: tampering }),
    remove: (id: string) => cloud.remove('identity', `/${what}s/${id}`),
  };
}

const QUOTAS: [string, ServiceName, string, string, string, string][] = [
  ['compute_quota', 'compute', '/os-quota-sets', 'defaults', 'instances', 'cores'],
  ['network_quota', 'network', '/quotas', 'default', 'router', 'port'],
  ['volume_quota', 'volume', '/os-quota-sets', 'defaults', 'volumes', 'gigabytes'],
];

export function administration({ adminScenario }: Scenarios) {
  lifecycle(adminScenario, 'openstack.project', (stage) => ({
    ...inKeystone(stage, 'project', { enabled: true }),
    spec: { description: 'Team', tags: ['a'] },
    shows: { name: `${stage.stack}-it`, enabled: true, tags: ['a'] },
    updates: [{ set: { name: stage.stack, enabled: false, tags: ['b'] }, shows: { enabled: false, tags: ['b'] } }],
  }));

  lifecycle(adminScenario, 'openstack.user', (stage) => ({
    ...inKeystone(stage, 'user', { email: 'other@example.com' }),
    read: (id) => stage.cloud.get('identity', `/users/${id}`).then((it) => it && { ...it, desk: it.desk ?? 'none' }),
    spec: { extra: { email: 'a@example.com', desk: '4' }, ignore_password_expiry: true },
    shows: { name: `${stage.stack}-it`, email: 'a@example.com', options: { ignore_password_expiry: true } },
    updates: [
      {
        set: {
          extra: { email: 'b@example.com' },
          ignore_password_expiry: undefined,
          multi_factor_auth_rule: [{ rule: ['password', 'totp'] }],
        },
        shows: { email: 'b@example.com', desk: 'none', options: { multi_factor_auth_rules: [['password', 'totp']] } },
      },
    ],
  }));

  lifecycle(adminScenario, 'openstack.role', (stage) => ({
    ...inKeystone(stage, 'role', { name: `${stage.stack}-other` }),
    spec: {},
    shows: { name: `${stage.stack}-it` },
    updates: [{ set: { name: stage.stack }, shows: { name: stage.stack } }],
  }));

  lifecycle(adminScenario, 'openstack.role_assignment', async (stage) => {
    const [project_id, user_id] = [await byHand(stage, 'project'), await byHand(stage, 'user')];
    const roles = `/projects/${project_id}/users/${user_id}/roles`;
    const roleIn = (id: string) => id.split('/')[4];
    return {
      dependencies: { one: os('role'), two: os('role') },
      spec: { project_id, user_id, role_id: '${one.id}' },
      read: async (id) =>
        (await stage.cloud.list('identity', roles, 'roles'))
          .map(({ id, name }) => ({ id, name }))
          .find((it) => it.id === roleIn(id)),
      shows: { name: `${stage.stack}-one` },
      replacement: { set: { role_id: '${two.id}' }, shows: { name: `${stage.stack}-two` } },
      remove: (id) => stage.cloud.remove('identity', `${roles}/${roleIn(id)}`),
    };
  });

  lifecycle(adminScenario, 'openstack.flavor', ({ cloud, stack }) => ({
    spec: { vcpus: 1, ram: 64, disk: 0, is_public: false, extra_specs: { 'hw:a': '1', 'hw:b': '2' } },
    read: (id) => cloud.get('compute', `/flavors/${id}`),
    shows: { name: `${stack}-it`, ram: 64, extra_specs: { 'hw:a': '1', 'hw:b': '2' } },
    updates: [
      {
        set: { description: 'Small', extra_specs: { 'hw:a': '3' } },
        shows: { extra_specs: expect.toSatisfy((specs) => JSON.stringify(specs) === '{"hw:a":"3"}') },
      },
    ],
    lookup: ({ name }) => ({ name }),
    tamper: (id) => cloud.send('compute', 'POST', `/flavors/${id}/os-extra_specs`, { extra_specs: { 'hw:a': '9' } }),
    replacement: { set: { ram: 96, flavor_id: stack }, shows: { id: stack, ram: 96 } },
    remove: (id) => cloud.remove('compute', `/flavors/${id}`),
  }));

  lifecycle(adminScenario, 'openstack.flavor_access', async (stage) => {
    const tenant = await byHand(stage, 'project');
    const flavorOf = (id: string) => `/flavors/${id.split('/')[0]}`;
    return {
      dependencies: { size: os('flavor', { vcpus: 1, ram: 64, disk: 0, is_public: false }) },
      spec: { flavor_id: '${size.id}', tenant_id: tenant },
      read: async (id) => (await stage.cloud.get('compute', `${flavorOf(id)}/os-flavor-access`))?.[0],
      shows: { tenant_id: tenant },
      remove: (id) => stage.cloud.send('compute', 'POST', `${flavorOf(id)}/action`, { removeTenantAccess: { tenant } }),
    };
  });

  for (const [kind, service, path, defaults, first, second] of QUOTAS) {
    lifecycle(adminScenario, `openstack.${kind}`, async (stage) => {
      const { cloud } = stage;
      const project_id = await byHand(stage, 'project');
      const url = `${path}/${project_id}`;
      const typed = kind === 'volume_quota' && { [`volumes_${stage.offer.otherType}`]: 2 };
      return {
        spec: { project_id, [first]: 3, ...(typed && { volume_type_quota: typed }) },
        async read() {
          const [quota, usual] = [await cloud.get(service, url), await cloud.get(service, `${url}/${defaults}`)];
          return Object.keys(usual ?? {}).some((name) => quota?.[name] !== usual?.[name]) ? quota : undefined;
        },
        shows: { [first]: 3, ...typed },
        updates: [{ set: { [first]: undefined, [second]: 0 }, shows: { [second]: 0 } }],
        lookup: () => ({ project_id }),
        tamper: () =>
          cloud.send(service, 'PUT', url, { [path === '/quotas' ? 'quota' : 'quota_set']: { [second]: 7 } }),
        remove: () => cloud.remove(service, url),
      };
    });
  }

  adminScenario(
    'a destroy leaves a project that has resources, and a role that somebody else gave out',
    async (stage) => {
      const { cloud, pawl, stack } = stage;
      const user_id = await byHand(stage, 'user');
      const resources = { team: os('project'), duty: os('role') };
      const id = await stage.apply(resources);
      const grant = `/projects/${id('team')}/users/${user_id}/roles/${id('duty')}`;
      await cloud.send('identity', 'PUT', grant, {});
      const router = await cloud.send('network', 'POST', '/routers', { router: { project_id: id('team') } });
      stage.afterwards(() => cloud.remove('network', `/routers/${router.id}`));

      const again = os('role_assignment', { user_id, project_id: '${team.id}', role_id: '${duty.id}' });
      expect((await stage.attempt({ ...resources, again })).resources.again?.error?.code).toBe('already_exists');
      expect((await pawl.destroy(stack)).resources).toMatchObject({
        team: { phase: 'blocked', error: { message: expect.stringContaining(`router ${router.id}`) } },
        duty: { phase: 'blocked', error: { message: expect.stringContaining(user_id) } },
      });

      await cloud.remove('network', `/routers/${router.id}`);
      await cloud.remove('identity', grant);
      await stage.destroy();
    },
  );

  adminScenario('a project waits for its security groups, and takes the default one along', async (stage) => {
    const { cloud, pawl, stack } = stage;
    const project_id = (await stage.apply({ team: os('project') }))('team');
    const groups = async () =>
      (await cloud.list('network', '/security-groups', 'security_groups')).filter((it) => it.project_id === project_id);
    const add = (name: string) =>
      cloud.send('network', 'POST', '/security-groups', { security_group: { name, project_id } });
    stage.afterwards(async () => {
      for (const { id } of await groups()) await cloud.remove('network', `/security-groups/${id}`);
    });
    await stage.plan({}, { allow_delete: true });
    expect(await groups()).toEqual([]);

    const web = await add('web');
    // The simulator does not make it by itself.
    if ((await groups()).length === 1) await add('default');
    expect((await pawl.destroy(stack)).resources.team).toMatchObject({
      phase: 'blocked',
      error: { message: expect.stringContaining(`security_group ${web.id}`) },
    });
    expect(await groups()).toHaveLength(2);
    await cloud.remove('network', `/security-groups/${web.id}`);
    await stage.destroy();
    expect(await groups()).toEqual([]);
  });

  adminScenario('a user logs in with a generated password, which is never shown', async (stage) => {
    const resources = (length: number) => ({
      word: { kind: 'builtin.random_password', spec: { length } },
      person: os('user', { password: '${word.result}', default_project_id: '${team.id}' }),
      team: os('project'),
      member: { kind: 'openstack.role', lookup: { name: 'member' } },
      grant: os('role_assignment', { user_id: '${person.id}', project_id: '${team.id}', role_id: '${member.id}' }),
    });
    for (const length of [20, 24]) {
      const id = await stage.apply(resources(length), { outputs: { password: '${word.result}' }, allow_delete: true });
      const { password } = await outputsOf(stage);
      expect(await tryLogin(stage, { methods: ['password'], password: { user: { id: id('person'), password } } })).toBe(
        201,
      );
      expect(JSON.stringify([await stage.pawl.status(stage.stack), stage.pawl.logs])).not.toContain(
        JSON.stringify(password).slice(1, -1),
      );
    }
    await stage.destroy();
  });
}
