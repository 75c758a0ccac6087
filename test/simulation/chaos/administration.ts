import type { OpenStack } from '../../../infra/simulator/openstack/state.ts';
import type { Fragment } from './fragments.ts';

const os = (kind: string, spec: object) => ({ kind: `openstack.${kind}`, spec });

const FOR_ADMINISTRATORS: Record<string, Fragment> = {
  directory: (pick) => ({
    team: os('project', { description: pick('a', 'b'), tags: pick(['a'], ['b']) }),
    person: os('user', { name: pick('ann', 'bea'), default_project_id: '${team.id}' }),
    duty: os('role', { name: pick('auditor', 'keeper') }),
    grant: os('role_assignment', {
      user_id: '${person.id}',
      project_id: '${team.id}',
      role_id: pick('${duty.id}', 'member'),
    }),
  }),
  flavor: (pick) => ({
    size: os('flavor', {
      vcpus: 1,
      ram: pick(64, 64, 96),
      disk: 0,
      is_public: false,
      extra_specs: pick({ a: '1' }, { b: '2' }),
    }),
    offer: os('flavor_access', { flavor_id: '${size.id}', tenant_id: pick('one', 'one', 'two') }),
  }),
  quotas: (pick) => ({
    novaLimits: os('compute_quota', {
      project_id: pick('one', 'one', 'two'),
      cores: pick(1, 2),
      ram: pick(3, undefined),
    }),
    neutronLimits: os('network_quota', { project_id: 'one', router: pick(1, 2) }),
    cinderLimits: os('volume_quota', {
      project_id: 'one',
      volumes: 1,
      volume_type_quota: pick({ volumes_fast: 1 }, undefined),
    }),
  }),
};

export const ADMINISTRATION: Record<string, Fragment> = {
  ...FOR_ADMINISTRATORS,
  credentials: (pick) => ({
    robot: os('application_credential', { description: pick('a', 'a', 'b') }),
    s3Keys: os('ec2_credential', {}),
  }),
};

export const needsAdministrator = (fragment: string) => fragment in FOR_ADMINISTRATORS;

/** The projects whose limits are still set, though no resource has them. A reset by value leaves the defaults set. */
export function strayLimits({ quotas }: OpenStack, kept: Set<string | null>) {
  const isSet = (limits: object) => Object.values(limits).some((limit) => limit > 0 && limit <= 3);
  return [...quotas].filter(([key, limits]) => isSet(limits) && !kept.has(`${key.split(' ')[1]}/RegionOne`));
}
