import { BOOL, STRING } from '../../../../language/values/types.ts';
import type { Declaration, Declarations } from '../declaration.ts';
import { TEXT_LIST } from './common.ts';

const COMPUTE_LIMITS = `instances cores ram key_pairs metadata_items server_groups server_group_members injected_files
  injected_file_content_bytes injected_file_path_bytes`;
const NETWORK_LIMITS =
  'network subnet subnetpool port router floatingip security_group security_group_rule rbac_policy';
const VOLUME_LIMITS = 'volumes snapshots gigabytes per_volume_gigabytes backups backup_gigabytes groups';

const IN_NEUTRON = 'Nova no longer keeps this limit. Use openstack_networking_quota_v2';
const MOVED_LIMITS = Object.fromEntries(
  ['fixed_ips', 'floating_ips', 'security_groups', 'security_group_rules'].map((name) => [name, IN_NEUTRON]),
);
const IS_DOMAIN = { type: BOOL, optional: true, field: false, refused: 'Pawl has no kind for a domain' } as const;
const BY_NAME = 'Pawl finds a user by name, domain_id and enabled';

const quota = (kind: string, limits: string): Declaration => ({ kind, computed: limits, keepsEmpty: limits });

export const ADMINISTRATION: Declarations = {
  identity_application_credential_v3: {
    kind: 'openstack.application_credential',
    gives: 'project_id',
    attributes: { 'access_rules.id': { type: STRING } },
    required: 'name',
    computed: 'secret roles',
    sets: 'roles access_rules',
    sensitive: 'secret',
    plain: 'project_id',
    defaults: { unrestricted: false },
  },
  identity_ec2_credential_v3: {
    kind: 'openstack.ec2_credential',
    gives: 'access secret trust_id',
    computed: 'project_id user_id',
    sensitive: 'secret',
    plain: 'access project_id user_id',
  },
  identity_project_v3: {
    kind: 'openstack.project',
    attributes: { is_domain: IS_DOMAIN },
    computed: 'domain_id parent_id',
    sets: 'tags',
    plain: 'name domain_id',
    defaults: { enabled: true, is_domain: false },
  },
  identity_user_v3: {
    kind: 'openstack.user',
    computed: 'domain_id default_project_id',
    sensitive: 'password',
    plain: 'name domain_id',
    defaults: { enabled: true },
  },
  identity_role_v3: { kind: 'openstack.role', required: 'name', computed: 'domain_id' },
  identity_role_assignment_v3: { kind: 'openstack.role_assignment' },
  compute_flavor_v2: {
    kind: 'openstack.flavor',
    required: 'name',
    computed: 'flavor_id extra_specs',
    plain: 'flavor_id',
    defaults: { is_public: false, rx_tx_factor: 1 },
  },
  compute_flavor_access_v2: { kind: 'openstack.flavor_access' },
  compute_quotaset_v2: { ...quota('openstack.compute_quota', COMPUTE_LIMITS), advice: MOVED_LIMITS },
  networking_quota_v2: quota('openstack.network_quota', NETWORK_LIMITS),
  blockstorage_quotaset_v3: quota('openstack.volume_quota', VOLUME_LIMITS),
};

export const ADMINISTRATION_DATA: Declarations = {
  identity_project_v3: {
    kind: 'openstack.project',
    lookup: 'one',
    without: 'name_regex tags',
    gives: 'description tags',
    attributes: { project_id: { output: 'id' }, is_domain: IS_DOMAIN },
    sets: 'tags',
    plain: 'name domain_id',
    defaults: { enabled: true, is_domain: false },
  },
  identity_project_ids_v3: {
    kind: 'openstack.project',
    lookup: 'all',
    without: 'project_id',
    attributes: { ids: TEXT_LIST, is_domain: IS_DOMAIN },
    sets: 'tags',
    defaults: { enabled: true, is_domain: false },
  },
  identity_user_v3: {
    kind: 'openstack.user',
    lookup: 'one',
    without: 'id',
    gives: 'description default_project_id',
    plain: 'name domain_id',
    advice: { idp_id: BY_NAME, protocol_id: BY_NAME, unique_id: BY_NAME, password_expires_at: BY_NAME },
  },
  identity_role_v3: { kind: 'openstack.role', lookup: 'one', without: 'id', required: 'name' },
  compute_quotaset_v2: { kind: 'openstack.compute_quota', lookup: 'one', gives: COMPUTE_LIMITS, advice: MOVED_LIMITS },
  networking_quota_v2: { kind: 'openstack.network_quota', lookup: 'one', gives: NETWORK_LIMITS },
  blockstorage_quotaset_v3: {
    kind: 'openstack.volume_quota',
    lookup: 'one',
    gives: `${VOLUME_LIMITS} volume_type_quota`,
  },
};
