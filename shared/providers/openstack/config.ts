import { httpUrl } from '../../base/http/url.ts';
import { type Host, isObject, type JsonObject, ProviderError } from '../../base/index.ts';
import { Contradiction, NoDefault } from '../../sdk/index.ts';
import { stayInSimulator } from '../simulated.ts';
import { findConfigFile, mapOf, merge } from './config-files.ts';
import {
  conflicts,
  isIdentity,
  isPlace,
  means,
  OIDC_ENDPOINTS,
  refuseConflicts,
  type Statement,
  UNSUPPORTED,
} from './scope.ts';

/** One cloud's settings from every source, flat: the keys under `auth` stand beside the others. */
export interface Config {
  /** Its name in clouds.yaml. Without one, it comes from `OS_*` variables alone. */
  cloud?: string;
  /** The file or variable that holds the entry. */
  source?: string;
  /** The Terraform `provider` block that it comes from, for messages. */
  block?: string;
  /** The region that was asked for, else the configured one. */
  region?: string;
  values: Record<string, string>;
  /** What must be true of a login, whether or not `values` took it up. */
  statements: Statement[];
}

type Values = Config['values'];

const SYNONYMS: Values = {
  tenant_id: 'project_id',
  tenant_name: 'project_name',
  user_name: 'username',
  auth_token: 'token',
  auth_plugin: 'auth_type',
};
/** Variables that win over a cloud's entry, as they do for the `openstack` command. */
const OVERRIDING = ['interface', 'cacert', 'cert', 'key', 'insecure', 'verify'];
const SECRETS = ['password', 'token', 'application_credential_secret', 'access_token'];
/** The rest of what only one Keystone or one identity provider may be sent. */
const FURTHER_SECRETS = ['client_id', 'client_secret', 'passcode'];
const DOMAIN = ['domain_id', 'domain_name'];
/** Ways to say one thing. Variables fill in a group only if the entry says nothing of it. */
const GROUPS = [
  ['username', 'user_id'],
  ['project_id', 'project_name', 'trust_id'],
  DOMAIN,
  ['default_domain', 'default_domain_id', 'default_domain_name'],
  ['user_domain_id', 'user_domain_name'],
  ['project_domain_id', 'project_domain_name'],
  ['application_credential_id', 'application_credential_name'],
  OIDC_ENDPOINTS,
  SECRETS,
];
const MUST_BE_TEXT = new Set([
  ...GROUPS.flat(),
  ...FURTHER_SECRETS,
  ...OVERRIDING,
  ...UNSUPPORTED.keys(),
  'auth_url',
  'auth_type',
]);

/** The setting that each argument of a Terraform `provider` block is. */
export const BLOCK_ARGUMENTS: Values = {
  auth_url: 'auth_url',
  user_name: 'username',
  user_id: 'user_id',
  password: 'password',
  token: 'token',
  application_credential_id: 'application_credential_id',
  application_credential_name: 'application_credential_name',
  application_credential_secret: 'application_credential_secret',
  tenant_id: 'project_id',
  tenant_name: 'project_name',
  user_domain_id: 'user_domain_id',
  user_domain_name: 'user_domain_name',
  project_domain_id: 'project_domain_id',
  project_domain_name: 'project_domain_name',
  domain_id: 'domain_id',
  domain_name: 'domain_name',
  default_domain: 'default_domain',
  endpoint_type: 'interface',
  insecure: 'insecure',
  cacert_file: 'cacert',
  cert: 'cert',
  key: 'key',
};

export function argumentFor(key: string): string {
  if (key.endsWith('_endpoint_override')) return 'endpoint_overrides';
  return Object.keys(BLOCK_ARGUMENTS).find((name) => BLOCK_ARGUMENTS[name] === key) ?? key.replace(/_name$/, '');
}

export async function loadConfig(host: Host, asked: string | undefined, region: string | undefined): Promise<Config> {
  const { env } = host;
  const variables = fromVariables(env);
  const stated = statementsIn(variables, (key) => ({ name: variableFor(env, key), isVariable: true }));
  const name = asked ?? (env.OS_CLOUD || undefined);
  const ownName = env.OS_CLOUD_NAME || 'envvars';
  if (variables.auth_url && (name === undefined || name === ownName)) {
    const statements = stated.filter(({ key }) => isPlace(key));
    return finish(env, { region: region ?? variables.region_name, values: variables, statements });
  }
  stayInSimulator(env, name === undefined ? 'a clouds.yaml' : `cloud "${name}". The simulated one is "${ownName}"`);

  const [file, secure] = await Promise.all([findConfigFile(host, 'clouds'), findConfigFile(host, 'secure')]);
  const source = (file ?? secure)?.source;
  const clouds = merge(mapOf(file?.content.clouds), mapOf(secure?.content.clouds));
  const names = Object.keys(clouds);
  const cloud = name ?? (names.length === 1 ? names[0] : undefined);
  if (cloud === undefined) throw new NoDefault(noCloud(cloud, source, names));
  if (!names.includes(cloud)) throw new ProviderError('credentials', noCloud(cloud, source, names));

  for (const each of [file, secure]) each?.checkEntry('clouds', cloud);
  const read = (which: string, wanted: string | undefined): Promise<Entry> =>
    readEntry(host, mapOf(clouds[which]), `cloud "${which}" in ${source}`, wanted ?? variables.region_name);
  const entry = await read(cloud, region);
  const shell = env.OS_CLOUD && env.OS_CLOUD !== cloud && names.includes(env.OS_CLOUD) ? env.OS_CLOUD : undefined;
  // A fault in the shell's entry is no fault of this one.
  const shellEntry = shell === undefined ? undefined : await read(shell, undefined).catch(() => undefined);
  const isForeign =
    env.OS_CLOUD !== cloud &&
    (describesOwnCloud(variables, entry) || (shellEntry !== undefined && conflictsOf(stated, shellEntry).length === 0));
  if (!isForeign) refuseConflicts(conflictsOf(stated, entry));

  const own = statementsIn(entry.values, (key) => ({ name: `${key} of ${entry.where}` }));
  return finish(env, {
    cloud,
    source,
    region: entry.region,
    values: withVariables(entry, variables, isForeign),
    statements: [...own.filter(({ key }) => isPlace(key)), ...(isForeign ? [] : stated)],
  });
}

/** An entry of clouds.yaml, over its profile and under its region's values. */
interface Entry {
  where: string;
  region: string | undefined;
  values: Values;
}

async function readEntry(host: Host, own: JsonObject, where: string, wanted: string | undefined): Promise<Entry> {
  const profile = await profileOf(host, own, where);
  const regions = regionsOf(own) ?? regionsOf(profile) ?? [];
  const region = wanted ?? regions[0]?.name;
  const regional = regions.find((entry) => entry.name === region)?.values ?? {};
  const values = Object.assign({}, ...[profile, own, regional].map((layer) => flatten(layer, where)));
  return { where, region, values };
}

export function statementsIn(values: Values, origin: (key: string) => Omit<Statement, 'key' | 'value'>): Statement[] {
  const telling = Object.entries(values).filter(([key]) => isPlace(key) || isIdentity(key));
  return telling.map(([key, value]) => ({ key, value, ...origin(key) }));
}

function conflictsOf(variables: Statement[], { values, region, where }: Entry): string[] {
  const filled = Object.entries(values).map(([key, value]) => [key, inRegion(value, region)]);
  const places = variables.filter(({ key }) => isPlace(key));
  return conflicts(
    places.map((statement) => ({ ...statement, value: inRegion(statement.value, region) })),
    Object.fromEntries(filled),
    where,
  );
}

function inRegion(text: string, region: string | undefined): string {
  return text.replaceAll('{region_name}', (unfilled) => region ?? unfilled);
}

export const hasSecret = (values: Values): boolean =>
  SECRETS.some((key) => key in values) ||
  (/clientcredentials/i.test(values.auth_type ?? '') && 'client_secret' in values);

/** Whether the variables' secrets are for Keystone and the entry's for an identity provider, or for two providers. */
function isOtherVerifier(variables: Values, { values }: Entry): boolean {
  const originOf = (of: Values): string | undefined =>
    OIDC_ENDPOINTS.map((key) => httpUrl(of[key]?.trim() ?? '')?.origin).find(Boolean);
  const isOidc = (of: Values): boolean => (of.auth_type ? /oidc/i.test(of.auth_type) : originOf(of) !== undefined);
  const [given, own] = [originOf(variables), originOf(values)];
  if (given && own) return given !== own;
  const bothSay = (variables.auth_type ?? variables.auth_url ?? given) && values.auth_type;
  return Boolean(bothSay) && isOidc(variables) !== isOidc(values);
}

function isOtherKeystone({ auth_url: given }: Values, { values: { auth_url: own }, region }: Entry): boolean {
  return Boolean(given && own && !means('auth_url', inRegion(given, region), inRegion(own, region)));
}

/** They name another Keystone, or they and the entry are each a whole login, as when an openrc file is loaded. */
function describesOwnCloud(variables: Values, entry: Entry): boolean {
  return isOtherKeystone(variables, entry) || ('auth_url' in variables && [variables, entry.values].every(hasSecret));
}

/** How to name settings to whoever must set them. */
export function settingName({ cloud, source, block }: Config, ...keys: string[]): string {
  if (block) return `${[...new Set(keys.map(argumentFor))].join(', ')} of ${block}`;
  if (cloud === undefined) return keys.map((key) => `OS_${key.toUpperCase()}`).join(', ');
  return `${keys.join(', ')} for cloud "${cloud}" in ${source}`;
}

export function cloudName({ cloud, block }: Config): string {
  if (block) return `the cloud of ${block}`;
  return cloud === undefined ? 'the cloud at OS_AUTH_URL' : `cloud "${cloud}"`;
}

function noCloud(cloud: string | undefined, source: string | undefined, names: string[]): string {
  const known = names.length > 0 ? `${source} has: ${names.join(', ')}` : `${source} has no entry under "clouds:"`;
  const places = 'in this folder, ~/.config/openstack or /etc/openstack, or name it in OS_CLIENT_CONFIG_FILE';
  if (cloud !== undefined) {
    return `There is no cloud "${cloud}". ${source ? known : `No clouds.yaml was found: put one ${places}`}`;
  }
  if (names.length > 0) return `No cloud is chosen. Set OS_CLOUD, or "cloud" in the manifest. ${known}`;
  const variables = 'Or load an openrc file, which sets OS_AUTH_URL and the other OS_* variables';
  const advice = source ? known : `Put a clouds.yaml ${places}, and set OS_CLOUD`;
  return `There are no OpenStack credentials. ${advice}. ${variables}`;
}

async function profileOf(host: Host, entry: JsonObject, where: string): Promise<JsonObject> {
  const name = entry.profile ?? entry.cloud;
  if (typeof name !== 'string') return {};
  const profile = await (await import('./profiles.ts')).findProfile(host, name, where);
  if (profile || flatten(entry, where).auth_url) return profile ?? {};
  const lack = `The profile "${name}" of ${where} is in no clouds-public.yaml, and in no openstacksdk on this machine`;
  throw new ProviderError('credentials', `${lack}. Add it to that file, or set auth_url to the provider's Keystone`);
}

function regionsOf(entry: JsonObject): { name: string; values: JsonObject }[] | undefined {
  const listed = entry.regions ?? entry.region_name ?? entry['region-name'] ?? mapOf(entry.auth).region_name;
  if (!listed) return undefined;
  return (typeof listed === 'string' ? listed.split(',') : [listed].flat()).flatMap((region) => {
    const { name, values } = isObject(region) ? region : { name: region, values: {} };
    return typeof name === 'string' ? [{ name: name.trim(), values: mapOf(values) }] : [];
  });
}

/** With `isOrdered`, a later spelling of a setting wins. Otherwise two that differ are refused. */
function flatten(layer: JsonObject, where: string, isOrdered = false): Values {
  const values: Values = {};
  for (const [written, value] of [...Object.entries(layer), ...Object.entries(mapOf(layer.auth))]) {
    const spelt = written.replaceAll('-', '_').replace(/endpoint_type$/, 'interface');
    const key = Object.hasOwn(SYNONYMS, spelt) ? (SYNONYMS[spelt] ?? spelt) : spelt;
    if (key === 'auth_methods' && Array.isArray(value)) values[key] = value.join(',');
    else if (typeof value === 'string') {
      if (value === '') continue;
      const earlier = values[key];
      if (!isOrdered && /^project_/.test(key) && isPlace(key) && earlier && !means(key, earlier, value)) {
        throw new Contradiction(`${key} of ${where} is both "${earlier}" and "${value}". Remove one`);
      }
      values[key] = value;
    } else if (value && MUST_BE_TEXT.has(key)) {
      throw new ProviderError('credentials', `${written} of ${where} must be text. Put quotes around it`);
    }
  }
  return values;
}

export function fromVariables(env: Host['env']): Values {
  const entries = Object.keys(env)
    .filter((name) => name.startsWith('OS_'))
    // The old names sort after the new ones, and must lose to them.
    .sort()
    .reverse()
    // An openrc file with CRLF line ends leaves a carriage return on every value.
    .map((name) => [name.slice(3).toLowerCase(), env[name]?.replace(/\r$/, '')]);
  return flatten(Object.fromEntries(entries), 'the environment', true);
}

/** The variable that a setting came from, which may have an old name. */
function variableFor(env: Host['env'], key: string): string {
  const spellings = [key, ...Object.keys(SYNONYMS).filter((old) => SYNONYMS[old] === key)];
  return spellings.map((spelt) => `OS_${spelt.toUpperCase()}`).find((name) => env[name]) ?? `OS_${key.toUpperCase()}`;
}

export function withVariables(entry: Entry, variables: Values, isForeign: boolean): Values {
  // Variables that describe another cloud must not send it their password.
  if (isOtherKeystone(variables, entry)) return entry.values;
  const values = { ...entry.values };
  const withheld = isOtherVerifier(variables, entry) ? [...SECRETS, ...FURTHER_SECRETS] : [];
  for (const [key, value] of Object.entries(variables)) {
    const group = GROUPS.find((keys) => keys.includes(key)) ?? [key];
    const fallbacks = /^(user|project)_domain_/.test(key) ? DOMAIN : [];
    if (withheld.includes(key)) continue;
    if ((key === 'auth_type' && hasSecret(entry.values)) || (isForeign && UNSUPPORTED.has(key))) continue;
    if (OVERRIDING.includes(key) || ![...group, ...fallbacks].some((other) => other in entry.values))
      values[key] = value;
  }
  return values;
}

/** Addresses may hold `{region_name}`. The region then leaves the values, so that regions can share a login. */
export function finish(env: Host['env'], config: Config): Config {
  const { region_name: _, ...values } = config.values;
  for (const [key, value] of Object.entries(values)) {
    if (!/^auth_url$|_endpoint(_override)?$/.test(key)) continue;
    values[key] = value.trim().replaceAll('{region_name}', () => {
      if (config.region) return config.region;
      throw new ProviderError('credentials', `${key} holds {region_name}. Set ${settingName(config, 'region_name')}`);
    });
    stayInSimulator(env, `the address in ${settingName(config, key)}`, values[key]);
  }
  return { ...config, values };
}
