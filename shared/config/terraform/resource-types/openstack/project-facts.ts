import { string } from '../../../../language/values/make.ts';
import { BOOL, listOf, NUMBER, STRING } from '../../../../language/values/types.ts';
import { type Attribute, type Declaration, type Declarations, namesIn } from '../declaration.ts';
import { record, TEXT_LIST } from './common.ts';

const zones = (of: string): Declaration => ({
  kind: `openstack.${of}_availability_zones`,
  lookup: 'one',
  attributes: { names: TEXT_LIST, state: { send: 'lower(v)' } },
  defaults: { state: 'available' },
});

const LIMITS = `max_total_instances max_total_cores max_total_ram_size max_total_keypairs max_total_floating_ips
  max_server_groups max_server_group_members max_server_meta max_image_meta max_personality max_personality_size
  max_security_groups max_security_group_rules total_instances_used total_cores_used total_ram_used
  total_floating_ips_used total_security_groups_used total_server_groups_used`;

const SCOPE = `user_id user_name user_domain_id user_domain_name project_id project_name project_domain_id
  project_domain_name`;

const EMPTY: Attribute = { type: STRING, value: () => string('') };
const ENDPOINTS = listOf(record(['id', 'region', 'region_id', 'interface', 'url']));

export const PROJECT_FACTS_DATA: Declarations = {
  compute_availability_zones_v2: zones('compute'),
  blockstorage_availability_zones_v3: zones('volume'),
  compute_limits_v2: {
    kind: 'openstack.compute_limits',
    lookup: 'one',
    attributes: Object.fromEntries(namesIn(LIMITS).map((name) => [name, { type: NUMBER }])),
    required: 'project_id',
  },
  identity_auth_scope_v3: {
    kind: 'openstack.auth_scope',
    lookup: 'one',
    gives: SCOPE,
    attributes: {
      // Pawl logs in to a project, never to a domain.
      domain_id: EMPTY,
      domain_name: EMPTY,
      token_id: EMPTY,
      set_token_id: {
        type: BOOL,
        optional: true,
        refused: 'Pawl never stores its token. Use an application credential',
      },
      roles: { type: listOf(record(['role_id', 'role_name'])) },
      service_catalog: { type: listOf(record(['id', 'name', 'type'], { endpoints: ENDPOINTS })) },
    },
    required: 'name',
    sensitive: 'token_id',
    plain: SCOPE,
  },
};
