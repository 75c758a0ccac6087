import { quotaKind } from '../support/quota.ts';
import { withVersions } from './versions.ts';

const kind = quotaKind({
  name: 'openstack.lb_quota',
  title: 'Octavia',
  service: 'load-balancer',
  path: '/lbaas/quotas',
  one: 'quota',
  defaults: 'default',
  most: 2_000_000_000,
  resetsByNull: true,
  limits: {
    loadbalancer: 'load balancers',
    listener: 'listeners',
    pool: 'pools',
    member: 'members',
    health_monitor: 'monitors',
    l7_policy: 'L7 policies',
    l7_rule: 'L7 rules',
  },
  apiNames: { loadbalancer: 'load_balancer', l7_policy: 'l7policy', l7_rule: 'l7rule' },
});

export const quota = withVersions(kind, { l7_policy: '2.19', l7_rule: '2.19' }, false);
