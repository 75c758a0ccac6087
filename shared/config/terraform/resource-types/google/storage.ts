import { BOOL } from '../../../../language/values/types.ts';
import { textOf } from '../arguments.ts';
import type { Declarations } from '../declaration.ts';
import { COUNT, unshown, unsupported, within } from './common.ts';
import { dataSource, type Resource, resource } from './resource.ts';

const CONDITION = 'lifecycle_rule.condition';

/** A condition of 0 is left out unless a flag asks for it. Each flag fills its field where the number has not. */
const IF_ZERO = within(
  CONDITION,
  Object.fromEntries(
    ['age', 'num_newer_versions', 'days_since_custom_time', 'days_since_noncurrent_time'].map((field) => [
      `send_${field}_if_zero`,
      { type: BOOL, optional: true, field, send: '0' },
    ]),
  ),
);

const BUCKET: Resource = {
  kind: 'google.storage_bucket',
  labels: 'labels',
  gives: 'self_link url time_created',
  attributes: {
    location: { show: 'upper(v)' },
    project_number: COUNT,
    ...IF_ZERO,
    'encryption.default_kms_key_name': { optional: true },
    'soft_delete_policy.retention_duration_seconds': { optional: true },
    ...unshown('updated soft_delete_policy.effective_time'),
    ...unsupported({ flag: 'enable_object_retention requester_pays' }),
  },
  required: 'name',
  computed: `project public_access_prevention uniform_bucket_level_access versioning website soft_delete_policy
    logging.log_object_prefix`,
  sets: `lifecycle_rule.action ${CONDITION}`,
  plain: 'name self_link url',
  dropsEmpty: `encryption ${Object.keys(IF_ZERO).join(' ')}`,
  defaults: {
    force_destroy: false,
    storage_class: 'STANDARD',
    [`${CONDITION}.with_state`]: 'ANY',
    'soft_delete_policy.retention_duration_seconds': 604_800,
  },
  fixed: { deletion_policy: 'DELETE', rpo: 'DEFAULT' },
  lacks: `autoclass custom_placement_config hierarchical_namespace ip_filter retention_policy
    ${CONDITION}.size_above_bytes ${CONDITION}.size_below_bytes encryption.customer_managed_encryption_enforcement_config
    encryption.customer_supplied_encryption_enforcement_config encryption.google_managed_encryption_enforcement_config`,
  advice: {
    bucket_policy_only: 'Use uniform_bucket_level_access',
    [`${CONDITION}.is_live`]: 'Use with_state',
    [`${CONDITION}.no_age`]: 'Remove it: an age is sent only if it is above 0, or with send_age_if_zero',
  },
};

export const STORAGE: Declarations = {
  storage_bucket: resource(BUCKET),
  storage_bucket_acl: resource({
    kind: 'google.storage_bucket_acl',
    attributes: { id: { read: 'replace(v, "/[/]acl$/", "-acl")' } },
    computed: 'role_entity',
    fixed: { deletion_policy: 'DELETE' },
    importId: (id) => id.replace(/-acl$/, '/acl'),
  }),
  storage_object_acl: resource({
    kind: 'google.storage_object_acl',
    attributes: { id: { read: `"\${regex("(?s)^[^/]+/o/(.*)", v)[0]}-acl"` } },
    computed: 'role_entity',
    sets: 'role_entity',
    fixed: { deletion_policy: 'DELETE' },
    importId(id, config) {
      const [bucket, object] = [textOf(config, 'bucket'), textOf(config, 'object')];
      return bucket && id === `${object}-acl` ? `${bucket}/o/${object}` : id;
    },
  }),
};

export const STORAGE_DATA: Declarations = {
  storage_bucket: dataSource(
    BUCKET,
    `labels location storage_class uniform_bucket_level_access public_access_prevention versioning website logging
      soft_delete_policy`,
    { without: 'labels', required: 'name', computed: 'project' },
  ),
};
