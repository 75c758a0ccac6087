import { isObject, jsonIn } from '../../../base/index.ts';
import { map, string } from '../../../language/values/make.ts';
import { markedLike } from '../../../language/values/marks.ts';
import { BOOL, listOf, mapOf, STRING } from '../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../language/values/value.ts';
import { BLOCK_ARGUMENTS, endpointsIn } from '../../../providers/google/provider-block.ts';
import { loginName, variablesFor } from '../../../providers/logins.ts';
import { argument, blocksIn } from '../resource-types/arguments.ts';
import type { Refuse } from '../resource-types/declaration.ts';
import type { TerraformType } from '../resource-types/type.ts';
import type { ProviderType } from './provider.ts';
import { optional, placeFor, settingOf, settingsOf } from './settings.ts';

const FULL_SCOPE = 'https://www.googleapis.com/auth/cloud-platform';

const ADVICE = new Map(
  Object.entries({
    external_credentials: 'Give credentials the JSON of a workload identity federation instead',
    impersonate_service_account_delegates:
      'Run "gcloud auth application-default login --impersonate-service-account" with the whole chain instead',
  }),
);

function check(config: ObjectValue, refuse: Refuse): void {
  const scopes = blocksIn(argument(config, 'scopes'));
  if (scopes.length > 0 && !scopes.some((scope) => scope.kind === 'string' && scope.value === FULL_SCOPE))
    refuse(['scopes'], `Pawl logs in with the scope ${FULL_SCOPE}. Add it, or remove scopes`);
  if (settingOf(config, 'credentials') && settingOf(config, 'access_token'))
    refuse(['access_token'], 'Set credentials or access_token, not both');
  if ((settingOf(config, 'universe_domain') ?? 'googleapis.com') !== 'googleapis.com')
    refuse(['universe_domain'], 'Pawl knows only the universe googleapis.com');
  if (settingOf(config, 'prefer_regional_endpoints') === 'true')
    refuse(['prefer_regional_endpoints'], 'Pawl calls the global endpoints. For another, set its custom endpoint');
}

/** Terraform's label for what it has made is added only if it is asked for. */
function defaultLabels(config: ObjectValue): Value {
  const given = argument(config, 'default_labels');
  const labels = new Map(given.kind === 'map' ? given.entries : []);
  if (settingOf(config, 'add_terraform_attribution_label') === 'true')
    labels.set('goog-terraform-provisioned', string('true'));
  return markedLike(map(STRING, labels), given);
}

function defaultsFor(config: ObjectValue, type: TerraformType): Record<string, Value> {
  const { project, zone, region, deletion_policy } = Object.fromEntries(
    ['project', 'zone', 'region', 'deletion_policy'].map((name) => [name, settingOf(config, name)]),
  );
  const location = type.kind === 'google.cluster' ? zone : undefined;
  const place = placeFor(type, { project, zone, region: region ?? zone?.replace(/-[^-]+$/, ''), location });
  if (type.lookup) return place;
  // No configuration can set terraform_labels, so it carries these to the type.
  const labels = type.schema.attributes.terraform_labels && { terraform_labels: defaultLabels(config) };
  return { ...place, ...placeFor(type, { deletion_policy }), ...labels };
}

/** Whose the login is, as far as that is no secret. */
function identityOf(config: ObjectValue): string[] {
  const key = jsonIn(settingOf(config, 'credentials') ?? '');
  const account = isObject(key) ? String(key.client_email) : '';
  const others = ['project', 'impersonate_service_account', 'billing_project', 'request_reason'];
  return [account, ...others.map((name) => settingOf(config, name) ?? '')];
}

export const GOOGLE: ProviderType = {
  schema: {
    attributes: {
      ...optional(STRING, Object.keys(BLOCK_ARGUMENTS).join(' ')),
      ...optional(STRING, 'project region zone deletion_policy universe_domain'),
      ...optional(BOOL, 'user_project_override add_terraform_attribution_label prefer_regional_endpoints'),
      ...optional(listOf(STRING), 'scopes'),
      ...optional(mapOf(STRING), 'default_labels'),
      // These, and batching, change nothing that is made.
      ...optional(STRING, 'poll_interval request_timeout terraform_attribution_label_addition_strategy'),
      ...optional(BOOL, 'prefer_global_endpoints'),
    },
    blocks: {
      batching: {
        nesting: 'list',
        max: 1,
        schema: { attributes: { ...optional(STRING, 'send_after'), ...optional(BOOL, 'enable_batching') }, blocks: {} },
      },
    },
  },
  advice: ([name = '']) =>
    name.endsWith('_custom_endpoint') ? 'Pawl never calls that API, so remove it' : ADVICE.get(name),

  configure(config, address, refuse) {
    check(config, refuse);
    const settings = settingsOf(config, BLOCK_ARGUMENTS);
    const own = { defaultsFor: (type: TerraformType) => defaultsFor(config, type) };
    if (Object.keys(settings).length === 0) return own;
    const cloud = loginName(address, identityOf(config), endpointsIn(settings));
    const all = { ...settings, ...settingsOf(config, { project: 'GOOGLE_PROJECT' }) };
    return { ...own, cloud, env: variablesFor({ cloud, provider: 'google', settings: all }) };
  },
};
