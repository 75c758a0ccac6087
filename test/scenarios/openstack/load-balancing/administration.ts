import { expect } from 'vitest';
import { lifecycle } from '../../lifecycle.ts';
import type { Scenarios } from '../stage.ts';
import { octaviaOf } from './parts.ts';

export function administration({ adminScenario }: Scenarios) {
  lifecycle(adminScenario, 'openstack.lb_quota', (stage) => {
    const octavia = octaviaOf(stage);
    const pathOf = (id: string) => `/quotas/${id.split('/')[0]}`;
    return {
      // Octavia does not ask Keystone about the project, so this limits nobody.
      spec: { project_id: stage.stack, loadbalancer: 3, health_monitor: 4, l7_policy: 5 },
      async read(id) {
        const [quota, usual] = [await octavia.get(pathOf(id)), await octavia.get(`${pathOf(id)}/default`)];
        return JSON.stringify(quota) === JSON.stringify(usual) ? undefined : quota;
      },
      shows: { load_balancer: 3, health_monitor: 4, l7policy: 5 },
      updates: [
        {
          set: { loadbalancer: 0, l7_policy: undefined, l7_rule: 6 },
          shows: { load_balancer: 0, l7policy: -1, l7rule: 6 },
        },
      ],
      lookup: ({ project_id }) => ({ project_id }),
      tamper: (id) => octavia.put(pathOf(id), { quota: { l7rule: 60 } }),
      replacement: { set: { project_id: `${stage.stack}-2` }, shows: { load_balancer: 0, l7rule: 6 } },
      remove: (id) => octavia.remove(pathOf(id)),
    };
  });

  adminScenario(
    'a flavor is found by its name or its id',
    async (stage) => {
      const octavia = octaviaOf(stage);
      const flavorprofile = { name: stage.stack, provider_name: 'amphora', flavor_data: '{}' };
      const profile = await octavia.post('/flavorprofiles', { flavorprofile });
      stage.afterwards(() => octavia.remove(`/flavorprofiles/${profile.id}`));
      const { id } = await octavia.post('/flavors', { flavor: { name: stage.stack, flavor_profile_id: profile.id } });
      stage.afterwards(() => octavia.remove(`/flavors/${id}`));

      const flavor = (lookup: object) => ({ kind: 'openstack.lb_flavor', lookup });
      const { resources } = await stage.attempt({
        named: flavor({ name: stage.stack }),
        known: flavor({ flavor_id: id }),
        missing: flavor({ name: `${stage.stack}-not` }),
      });
      expect(resources).toMatchObject({
        named: { id, outputs: { enabled: true, flavor_profile_id: profile.id } },
        known: { outputs: { name: stage.stack } },
        missing: { error: { code: 'not_found' } },
      });
    },
    { lookups: ['openstack.lb_flavor'] },
  );

  lifecycle(adminScenario, 'openstack.identity_endpoint', async (stage) => {
    const { cloud, stack } = stage;
    stage.afterwards(() => cloud.remove('identity', `/regions/${stack}`));
    // Switched off, it is in nobody's catalog.
    const service = await cloud.send('identity', 'POST', '/services', {
      service: { name: stack, type: stack, enabled: false },
    });
    stage.afterwards(() => cloud.remove('identity', `/services/${service.id}`));
    const url = 'http://127.0.0.1:1/v1/%(project_id)s';
    return {
      spec: { service_id: service.id, endpoint_region: stack, url },
      read: (id) => cloud.get('identity', `/endpoints/${id}`),
      shows: { name: `${stack}-it`, region_id: stack, interface: 'public', url },
      updates: [
        { set: { interface: 'internal', name: 'inner', url: `${url}/x` }, shows: { name: 'inner', url: `${url}/x` } },
      ],
      lookup: () => ({ service_type: stack, endpoint_region: stack, interface: 'internal' }),
      tamper: (id) => cloud.send('identity', 'PATCH', `/endpoints/${id}`, { endpoint: { url } }),
      remove: (id) => cloud.remove('identity', `/endpoints/${id}`),
    };
  });
}
