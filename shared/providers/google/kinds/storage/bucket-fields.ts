import type { Json, JsonObject } from '../../../../base/index.ts';
import type { Observed } from '../../../../sdk/index.ts';
import { markInLabels, withoutMark } from '../support/marks.ts';
import { asList, asObject, camel, filled, only, snake } from '../support/rules.ts';
import { type Bucket, CONDITIONS } from './bucket-schema.ts';

// A bucket's settings, to the API's terms and back.

const IS_LIVE: Record<string, boolean> = { LIVE: true, ARCHIVED: false };

export function ruleBody(rule: Json): JsonObject {
  const { with_state, ...condition } = filled(only(asObject(rule).condition));
  return {
    action: camel(only(asObject(rule).action)),
    condition: { ...camel(condition), isLive: IS_LIVE[String(with_state)] },
  };
}

/** Rules are sent whole, so one with a condition that a spec cannot state would come to match more objects. */
export function wouldWiden({ lifecycle }: Bucket, rules: Json | undefined): string | undefined {
  const known = { isLive: true, ...camel(Object.fromEntries(CONDITIONS.map((name) => [name, true]))) };
  const unknown = lifecycle?.rule.flatMap(({ condition }) => Object.keys(condition)).find((key) => !(key in known));
  if (!unknown || asList(rules).length === 0) return undefined;
  return `A rule has the condition ${unknown}, which Pawl would drop. Change the rules with gcloud, or apply an empty list first`;
}

export const corsBody = (rule: Json): JsonObject => camel(filled(asObject(rule)));
const blockBody = (value: Json): JsonObject | null => (asList(value).length > 0 ? camel(only(value)) : null);

/** Each field's part of an insert or a patch. */
const PARTS: Record<string, (value: Json) => JsonObject> = {
  storage_class: (storageClass) => ({ storageClass }),
  default_event_based_hold: (defaultEventBasedHold) => ({ defaultEventBasedHold }),
  uniform_bucket_level_access: (enabled) => ({ iamConfiguration: { uniformBucketLevelAccess: { enabled } } }),
  public_access_prevention: (publicAccessPrevention) => ({ iamConfiguration: { publicAccessPrevention } }),
  versioning: (value) => ({ versioning: { enabled: only(value).enabled ?? false } }),
  website: (value) => ({
    website: blockBody(value) && { mainPageSuffix: null, notFoundPage: null, ...blockBody(value) },
  }),
  logging: (value) => ({ logging: blockBody(value) }),
  encryption: (value) => ({ encryption: { defaultKmsKeyName: only(value).default_kms_key_name ?? null } }),
  // No block leaves Google's default, as 0 would turn soft delete off.
  soft_delete_policy: (value) => ({
    softDeletePolicy:
      asList(value).length > 0
        ? { retentionDurationSeconds: String(only(value).retention_duration_seconds) }
        : undefined,
  }),
  cors: (value) => ({ cors: asList(value).map(corsBody) }),
  lifecycle_rule: (value) => ({ lifecycle: { rule: asList(value).map(ruleBody) } }),
};

export function bodyOf(values: [string, Json | undefined][]): JsonObject {
  const parts = values.map(([name, value]): JsonObject => (value === undefined ? {} : (PARTS[name]?.(value) ?? {})));
  const iam = parts.map(({ iamConfiguration }) => iamConfiguration).filter(Boolean);
  return Object.assign({}, ...parts, iam.length > 0 && { iamConfiguration: Object.assign({}, ...iam) });
}

export function toObserved(raw: Bucket): Observed<Bucket> {
  const { name, iamConfiguration: iam, softDeletePolicy: soft } = raw;
  const blockOf = (block: object | undefined, keys: string[]): JsonObject[] =>
    [snake(block, keys)].filter((it) => Object.keys(it).length > 0);
  const shown = { name, location: raw.location, storage_class: raw.storageClass, labels: withoutMark(raw.labels) };
  const fields = {
    ...shown,
    default_event_based_hold: raw.defaultEventBasedHold,
    uniform_bucket_level_access: iam.uniformBucketLevelAccess?.enabled ?? false,
    public_access_prevention: iam.publicAccessPrevention === 'enforced' ? 'enforced' : 'inherited',
    versioning: [{ enabled: raw.versioning?.enabled ?? false }],
    website: blockOf(raw.website, ['main_page_suffix', 'not_found_page']),
    logging: blockOf(raw.logging, ['log_bucket', 'log_object_prefix']),
    encryption: blockOf(raw.encryption, ['default_kms_key_name']),
    soft_delete_policy: [{ retention_duration_seconds: soft?.retentionDurationSeconds ?? 0 }],
    cors: raw.cors.map((rule) => snake(rule, ['origin', 'method', 'response_header', 'max_age_seconds'])),
    lifecycle_rule: (raw.lifecycle?.rule ?? []).map(({ action, condition }) => ({
      action: [snake(action, ['type', 'storage_class'])],
      condition: [
        {
          ...snake(condition, CONDITIONS),
          with_state: Object.keys(IS_LIVE).find((state) => IS_LIVE[state] === condition.isLive),
        },
      ],
    })),
  };
  const {
    default_event_based_hold: _hold,
    encryption: _key,
    cors: _cors,
    lifecycle_rule: _rules,
    ...settings
  } = fields;
  const outputs = {
    ...settings,
    id: name,
    url: `gs://${name}`,
    self_link: raw.selfLink,
    project_number: raw.projectNumber,
    time_created: raw.timeCreated,
  };
  const createdAt = Date.parse(raw.timeCreated) || undefined;
  return {
    id: name,
    state: 'ready',
    status: 'READY',
    mark: markInLabels(raw.labels, name),
    fields,
    outputs,
    createdAt,
    raw,
  };
}
