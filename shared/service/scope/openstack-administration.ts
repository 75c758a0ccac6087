import type { KindRules } from './rules.ts';

const QUOTA = 'it holds for the whole project';
const LOGIN = "it logs in with the server's own rights";
const ACCESS = 'it decides who may use the cloud';

/** A limited token may manage none of these. */
export const ADMINISTRATION: Record<string, KindRules> = {
  application_credential: {
    closed: LOGIN,
    plain: 'secret roles unrestricted expires_at access_rules.service access_rules.method access_rules.path',
  },
  ec2_credential: { closed: LOGIN },
  project: { closed: ACCESS, plain: 'domain_id parent_id enabled' },
  user: {
    closed: ACCESS,
    plain: `domain_id default_project_id enabled password extra ignore_change_password_upon_first_use
      ignore_password_expiry ignore_lockout_failure_attempts multi_factor_auth_enabled multi_factor_auth_rule.rule`,
  },
  role: { closed: ACCESS, plain: 'domain_id' },
  role_assignment: { closed: ACCESS, plain: 'role_id group_id domain_id' },
  flavor: {
    closed: "it changes the whole cloud's catalog",
    plain: 'flavor_id vcpus ram disk swap ephemeral rx_tx_factor is_public extra_specs',
    isPublic: () => true,
  },
  flavor_access: { closed: "it changes the whole cloud's catalog", plain: 'flavor_id' },
  compute_quota: {
    closed: QUOTA,
    plain: `instances cores ram key_pairs metadata_items server_groups server_group_members injected_files
      injected_file_content_bytes injected_file_path_bytes`,
  },
  network_quota: {
    closed: QUOTA,
    plain: 'network subnet subnetpool port router floatingip security_group security_group_rule rbac_policy',
  },
  volume_quota: {
    closed: QUOTA,
    plain: 'volumes snapshots gigabytes per_volume_gigabytes backups backup_gigabytes groups volume_type_quota',
  },
};
