import type { OpenStack } from '../../../infra/simulator/openstack/state.ts';
import { needsAdministrator } from './administration.ts';
import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object, more: object = {}) => ({ kind: `openstack.${kind}`, spec, ...more });
const backend = (host: number | string, more: object = {}) => ({
  address: `192.0.2.${host}`,
  protocol_port: 80,
  ...more,
});
const HTTP = { protocol: 'HTTP', lb_method: 'ROUND_ROBIN' };

/** A load balancer called `name`, on a network of its own. */
const balancer = (name: string, spec: object = {}) => ({
  [`${name}_net`]: os('network', {}),
  [`${name}_subnet`]: os('subnet', { network_id: `\${${name}_net.id}`, cidr: '10.70.0.0/24' }),
  [name]: os('loadbalancer', { vip_subnet_id: `\${${name}_subnet.id}`, ...spec }),
});

export const LOAD_BALANCING: Record<string, Fragment> = {
  balanced: (pick) => ({
    ...balancer('front', { description: pick('a', 'b'), vip_address: pick(undefined, undefined, '10.70.0.9') }),
    door: os('lb_listener', { loadbalancer_id: '${front.id}', protocol: 'HTTP', protocol_port: pick(80, 80, 81) }),
    crowd: os('lb_pool', { listener_id: '${door.id}', ...HTTP, tags: pick(['a'], undefined) }),
    worker: os(
      'lb_member',
      { pool_id: '${crowd.id}', ...backend('1${index}', { weight: pick(1, 2) }) },
      { count: pick(1, 2) },
    ),
    pulse: os('lb_monitor', {
      pool_id: '${crowd.id}',
      type: pick('TCP', 'PING'),
      delay: 5,
      timeout: 1,
      max_retries: 1,
    }),
  }),
  batched: (pick) => ({
    ...balancer('hub'),
    herd: os('lb_pool', { loadbalancer_id: '${hub.id}', ...HTTP, protocol: pick('HTTP', 'HTTP', 'TCP') }),
    flock: os('lb_members', {
      pool_id: '${herd.id}',
      member: pick([backend(1), backend(2)], [backend(2, { weight: 3 }), backend(3)], []),
    }),
    ...pick({}, { loner: os('lb_member', { pool_id: '${herd.id}', ...backend(9) }) }),
  }),
  routed_l7: (pick) => ({
    ...balancer('gate'),
    entry: os('lb_listener', { loadbalancer_id: '${gate.id}', protocol: 'HTTP', protocol_port: 80 }),
    aside: os('lb_pool', { loadbalancer_id: '${gate.id}', ...HTTP, protocol: pick('HTTP', 'PROXY') }),
    detour: os('lb_l7_policy', {
      listener_id: '${entry.id}',
      ...pick({ action: 'REJECT' }, { action: 'REDIRECT_TO_POOL', redirect_pool_id: '${aside.id}' }),
    }),
    sign: os('lb_l7_rule', {
      l7policy_id: '${detour.id}',
      type: 'PATH',
      compare_type: 'EQUAL_TO',
      value: pick('/a', '/b'),
    }),
  }),
  lb_quota: (pick) => ({
    allowance: os('lb_quota', { project_id: pick('one', 'one', 'two'), pool: pick(1, 2), member: pick(3, undefined) }),
  }),
  endpoint: (pick) => ({
    listed: os('identity_endpoint', { service_id: 'spare', endpoint_region: 'far', url: pick('http://a', 'http://b') }),
  }),
};

/** Some fragments need an administrator, and one a service that no client uses. */
export function prepareFor(fragments: string[], { keystone }: OpenStack) {
  if (
    !['lb_quota', 'endpoint', 'shaped'].some((name) => fragments.includes(name)) &&
    !fragments.some(needsAdministrator)
  )
    return;
  for (const user of keystone.users) if (user.name === 'lab') user.admin = true;
  keystone.catalog.push({ id: 'spare', name: 'spare', type: 'spare', enabled: false, endpoints: [] });
}

/** A quota is always there, so the cloud tells of no create or delete for it. */
export function strayQuotas({ octavia }: OpenStack, kept: Set<string | undefined>) {
  const isSet = (limits: object) => Object.values(limits).some((limit) => limit !== null);
  return [...octavia.quotas].filter(([project, limits]) => isSet(limits) && !kept.has(`${project}/RegionOne`));
}
