import { lazily } from '../../../base/index.ts';
import { BOOL, mapOf, NUMBER, STRING } from '../../../language/values/types.ts';
import type { ObjectValue } from '../../../language/values/value.ts';
import { loginName, variablesFor } from '../../../providers/logins.ts';
import { BLOCK_ARGUMENTS } from '../../../providers/openstack/config.ts';
import { isIdentity, isPlace } from '../../../providers/openstack/scope.ts';
import { argument } from '../resource-types/arguments.ts';
import type { Refuse } from '../resource-types/declaration.ts';
import type { ProviderSettings, ProviderType } from './provider.ts';
import { optional, placeFor, settingOf, settingsOf } from './settings.ts';

/** How the provider retries, logs and renews its token. None changes what is made. */
const WITHOUT_EFFECT = {
  ...optional(NUMBER, 'max_retries'),
  ...optional(BOOL, 'allow_reauth delayed_auth disable_no_cache_header enable_logging'),
};

const REFUSED_IF_TRUE = {
  swauth: 'Pawl logs in through Keystone only. Remove swauth',
  system_scope: 'Pawl works inside a project. Remove system_scope, and name a project',
};

/** An override is an address, or else the service's type in the catalog. */
function overridesIn(config: ObjectValue): Record<string, string> {
  const overrides = argument(config, 'endpoint_overrides');
  const entries = [...(overrides.kind === 'map' ? overrides.entries : [])].flatMap(([name, value]) => {
    if (value.kind !== 'string' || !value.value) return [];
    const service = name === 'octavia' ? 'load_balancer' : name.replaceAll('-', '_');
    return [[`${service}_${value.value.includes('/') ? 'endpoint_override' : 'service_type'}`, value.value]];
  });
  return Object.fromEntries(entries);
}

function check(config: ObjectValue, refuse: Refuse): void {
  for (const [name, message] of Object.entries(REFUSED_IF_TRUE)) {
    if (settingOf(config, name) === 'true') refuse([name], message);
  }
  if (!/^(public|internal|admin)(URL)?$/.test(settingOf(config, 'endpoint_type') ?? 'public'))
    refuse(['endpoint_type'], 'endpoint_type must be public, internal or admin');
}

export const OPENSTACK: ProviderType = {
  schema: {
    attributes: {
      ...optional(STRING, `cloud region ${Object.keys(BLOCK_ARGUMENTS).join(' ')}`),
      ...optional(BOOL, 'insecure swauth system_scope use_octavia'),
      ...optional(mapOf(STRING), 'endpoint_overrides'),
      ...WITHOUT_EFFECT,
    },
    blocks: {},
  },
  advice: () => undefined,

  configure(config, address, refuse) {
    check(config, refuse);
    const refuseNeutron = lazily(() => {
      refuse(['use_octavia'], "Pawl makes load balancers with Octavia, not with Neutron's LBaaS. Remove use_octavia");
      return true;
    });
    const defaultsFor: ProviderSettings['defaultsFor'] = (type) => {
      if (settingOf(config, 'use_octavia') === 'false' && /\.(lb_|loadbalancer)/.test(type.kind)) refuseNeutron();
      return placeFor(type, { region: settingOf(config, 'region') });
    };
    const own = { ...settingsOf(config, BLOCK_ARGUMENTS), ...overridesIn(config) };
    if (Object.keys(own).length === 0) return { cloud: settingOf(config, 'cloud'), defaultsFor };

    const settings = { ...own, ...settingsOf(config, { cloud: 'cloud' }) };
    const identity = Object.entries(settings).filter(([key]) => key === 'cloud' || isPlace(key) || isIdentity(key));
    // An address may hold a password.
    const cloud = loginName(
      address,
      identity.flatMap(([key, value]) => [key, value.replace(/\/\/.*@/s, '//')]),
    );
    return { cloud, defaultsFor, env: variablesFor({ cloud, provider: 'openstack', settings }) };
  },
};
