import { isObject, type Json, type JsonObject } from '../engine/json.ts';
import type { Host } from '../engine/ports.ts';
import { Failure } from '../engine/problem.ts';
import { findConfigFile } from './config-files.ts';

/** One cloud's settings from every source, flat: the keys under `auth` stand beside the others. */
export interface Config {
  /** Its name in clouds.yaml. Without one, it comes from `OS_*` variables alone. */
  cloud?: string;
  /** The file or variable that holds the entry. */
  source?: string;
  /** The region that was asked for, else the configured one. */
  region?: string;
  values: Record<string, string>;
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
/** Ways to say one thing. Variables fill in a group only if the entry says nothing of it. */
const GROUPS = [
  ['username', 'user_id'],
  ['project_id', 'project_name'],
  ['user_domain_id', 'user_domain_name'],
  ['project_domain_id', 'project_domain_name'],
  ['application_credential_id', 'application_credential_name'],
  ['password', 'token', 'application_credential_secret'],
];
const MUST_BE_TEXT = new Set([...GROUPS.flat(), ...OVERRIDING, 'auth_url', 'auth_type']);

export async function loadConfig(host: Host, asked: string | undefined, region: string | undefined): Promise<Config> {
  const { env } = host;
  const variables = fromVariables(env);
  const name = asked ?? (env.OS_CLOUD || undefined);
  if (variables.auth_url && (name === undefined || name === (env.OS_CLOUD_NAME || 'envvars'))) {
    return finish({ region: region ?? variables.region_name, values: variables });
  }

  const [file, secure] = await Promise.all([findConfigFile(host, 'clouds'), findConfigFile(host, 'secure')]);
  const source = (file ?? secure)?.source;
  const clouds = merge(mapOf(file?.content.clouds), mapOf(secure?.content.clouds));
  const names = Object.keys(clouds);
  const cloud = name ?? (names.length === 1 ? names[0] : undefined);
  if (cloud === undefined || !names.includes(cloud)) throw new Failure('credentials', noCloud(cloud, source, names));

  for (const each of [file, secure]) each?.checkEntry('clouds', cloud);
  const where = `cloud "${cloud}" in ${source}`;
  const own = mapOf(clouds[cloud]);
  const profile = await profileOf(host, own, where);
  const regions = regionsOf(own) ?? regionsOf(profile) ?? [];
  const chosen = region ?? variables.region_name ?? regions[0]?.name;
  const regional = regions.find((entry) => entry.name === chosen)?.values ?? {};
  const values = Object.assign({}, ...[profile, own, regional].map((layer) => flatten(layer, where)));
  return finish({ cloud, source, region: chosen, values: withVariables(values, variables) });
}

/** How to name settings to whoever must set them. */
export function settingName({ cloud, source }: Config, ...keys: string[]): string {
  if (cloud === undefined) return keys.map((key) => `OS_${key.toUpperCase()}`).join(', ');
  return `${keys.join(', ')} for cloud "${cloud}" in ${source}`;
}

export function cloudName({ cloud }: Config): string {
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

function mapOf(value: Json | undefined): JsonObject {
  return isObject(value) ? value : {};
}

function merge(base: JsonObject, over: JsonObject): JsonObject {
  const merged = Object.entries(over).map(([key, value]) => {
    const under = Object.hasOwn(base, key) ? base[key] : undefined;
    return [key, isObject(under) && isObject(value) ? merge(under, value) : (value ?? under)];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

async function profileOf(host: Host, entry: JsonObject, where: string): Promise<JsonObject> {
  const name = entry.profile ?? entry.cloud;
  if (typeof name !== 'string') return {};
  const file = await findConfigFile(host, 'clouds-public');
  file?.checkEntry('public-clouds', name);
  const profile = mapOf(file?.content['public-clouds'])[name];
  if (isObject(profile)) return profile;
  if (flatten(entry, where).auth_url) return {};
  const advice = "Pawl has no built-in profiles: add it there, or set auth_url to the provider's Keystone";
  throw new Failure('credentials', `The profile "${name}" of ${where} is in no clouds-public.yaml. ${advice}`);
}

function regionsOf(entry: JsonObject): { name: string; values: JsonObject }[] | undefined {
  const listed = entry.regions ?? entry.region_name ?? entry['region-name'] ?? mapOf(entry.auth).region_name;
  if (!listed) return undefined;
  return (typeof listed === 'string' ? listed.split(',') : [listed].flat()).flatMap((region) => {
    const { name, values } = isObject(region) ? region : { name: region, values: {} };
    return typeof name === 'string' ? [{ name: name.trim(), values: mapOf(values) }] : [];
  });
}

function flatten(layer: JsonObject, where: string): Values {
  const values: Values = {};
  for (const [written, value] of [...Object.entries(layer), ...Object.entries(mapOf(layer.auth))]) {
    const spelt = written.replaceAll('-', '_').replace(/endpoint_type$/, 'interface');
    const key = Object.hasOwn(SYNONYMS, spelt) ? (SYNONYMS[spelt] ?? spelt) : spelt;
    if (typeof value === 'string') {
      if (value !== '') values[key] = value;
    } else if (value && MUST_BE_TEXT.has(key)) {
      throw new Failure('credentials', `${written} of ${where} must be text. Put quotes around it`);
    }
  }
  return values;
}

function fromVariables(env: Host['env']): Values {
  const entries = Object.keys(env)
    .filter((name) => name.startsWith('OS_'))
    // The old names sort after the new ones, and must lose to them.
    .sort()
    .reverse()
    // An openrc file with CRLF line ends leaves a carriage return on every value.
    .map((name) => [name.slice(3).toLowerCase(), env[name]?.replace(/\r$/, '')]);
  return flatten(Object.fromEntries(entries), 'the environment');
}

function withVariables(entry: Values, variables: Values): Values {
  const keystone = (url: string): string => url.replace(/(\/v\d[\d.]*)?\/*$/, '');
  // Variables that describe another cloud must not send it their password.
  if (variables.auth_url && entry.auth_url && keystone(variables.auth_url) !== keystone(entry.auth_url)) return entry;
  const values = { ...entry };
  const hasSecret = GROUPS.at(-1)?.some((key) => key in entry);
  for (const [key, value] of Object.entries(variables)) {
    const group = GROUPS.find((keys) => keys.includes(key)) ?? [key];
    if (key === 'auth_type' && hasSecret) continue;
    if (OVERRIDING.includes(key) || !group.some((other) => other in entry)) values[key] = value;
  }
  return values;
}

/** Addresses may hold `{region_name}`. The region then leaves the values, so that regions can share a login. */
function finish(config: Config): Config {
  const { region_name: _, ...values } = config.values;
  for (const [key, value] of Object.entries(values)) {
    if (!/^auth_url$|_endpoint(_override)?$/.test(key)) continue;
    values[key] = value.trim().replaceAll('{region_name}', () => {
      if (config.region) return config.region;
      throw new Failure('credentials', `${key} holds {region_name}. Set ${settingName(config, 'region_name')}`);
    });
  }
  return { ...config, values };
}
