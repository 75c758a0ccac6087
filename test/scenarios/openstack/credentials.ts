import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { openOutputs } from '../../../shared/engine/index.ts';
import { stacks } from '../../../shared/engine/runtime/tables.ts';
import { locate, loginAt } from '../../../shared/providers/openstack/client.ts';
import { credentialsOf } from '../../../shared/providers/openstack/credentials.ts';
import { sessionFor } from '../../../shared/providers/openstack/session.ts';
import { lifecycle } from '../lifecycle.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

export async function loginOf({ pawl: { runtime } }: OpenStackStage) {
  const place = await locate(runtime, undefined, {});
  return { project: place.project, user: String((await loginAt(runtime, place)).user) };
}

export async function outputsOf({ pawl: { runtime }, stack }: OpenStackStage) {
  const row = await stacks(runtime).get(stack);
  return row ? openOutputs(runtime, row.value) : {};
}

/** Keystone's status for a login with this identity. */
export async function tryLogin({ pawl: { runtime } }: OpenStackStage, identity: object) {
  const { session } = await sessionFor(runtime, undefined, undefined);
  const url = `${credentialsOf(session.config).keystone}/auth/tokens`;
  const request = {
    method: 'POST',
    url,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ auth: { identity } }),
  };
  return (await session.channel.send(request, {})).status;
}

export function credentials({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.application_credential', async (stage) => {
    const pathOf = async (id: string) => `/users/${(await loginOf(stage)).user}/application_credentials/${id}`;
    const access_rules = [{ service: 'compute', method: 'GET', path: '/v2.1/servers' }];
    return {
      spec: { description: 'CI', roles: ['member'], access_rules, expires_at: '2099-01-01T02:00:00+02:00' },
      read: async (id) => stage.cloud.get('identity', await pathOf(id)),
      shows: { name: `${stage.stack}-it`, access_rules, expires_at: expect.stringMatching(/^2099-01-01T00:00/) },
      // It has this role already, as `member` implies it.
      replacement: { set: { roles: ['reader'], access_rules: undefined }, shows: { roles: [{ name: 'reader' }] } },
      remove: async (id) => stage.cloud.remove('identity', await pathOf(id)),
    };
  });

  lifecycle(scenario, 'openstack.ec2_credential', async (stage) => {
    const { user, project } = await loginOf(stage);
    const hashOf = (access: string) => createHash('sha256').update(access).digest('hex');
    const all = () => stage.cloud.list('identity', '/credentials', 'credentials', { user_id: user });
    return {
      spec: {},
      read: async (access) => (await all()).find(({ id }) => id === hashOf(access)),
      shows: { type: 'ec2', user_id: user, project_id: project },
      remove: (access) => stage.cloud.remove('identity', `/credentials/${hashOf(access)}`),
    };
  });

  scenario('the secrets of credentials are the ones that Keystone has, and are never shown', async (stage) => {
    const { pawl, stack, cloud } = stage;
    const resources = { app: { kind: 'openstack.application_credential' }, s3: { kind: 'openstack.ec2_credential' } };
    const id = await stage.apply(resources, { outputs: { app: '${app.secret}', s3: '${s3.secret}' } });
    const { app, s3 } = await outputsOf(stage);
    const method = (secret) => ({
      methods: ['application_credential'],
      application_credential: { id: id('app'), secret },
    });
    expect([await tryLogin(stage, method(app)), await tryLogin(stage, method('wrong'))]).toEqual([201, 401]);
    const keys = await cloud.list(
      'identity',
      `/users/${(await loginOf(stage)).user}/credentials/OS-EC2`,
      'credentials',
    );
    expect(keys).toContainEqual(expect.objectContaining({ access: id('s3'), secret: s3 }));
    const shown = JSON.stringify([await pawl.status(stack), pawl.logs]);
    for (const secret of [app, s3]) expect(shown).not.toContain(secret);

    const second = { kind: 'openstack.application_credential', spec: { name: `${stack}-app` } };
    const refused = await stage.attempt({ second }, { stack: `${stack}-2` });
    expect(refused.resources.second).toMatchObject({ phase: 'failed', error: { code: 'already_exists' } });
    await stage.destroy();
  });
}
