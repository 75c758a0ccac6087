import { httpUrl } from '../../base/http/url.ts';
import { type JsonObject, ProviderError } from '../../base/index.ts';
import { Contradiction } from '../../sdk/index.ts';
import { type Config, cloudName, settingName } from './config.ts';
import { conflicts, isIdentity, refuseConflicts, UNSUPPORTED } from './scope.ts';

/** What a user proves with a secret that may be typed. */
export type Factor = 'password' | 'totp';

/** How OpenID Connect gives the token that Keystone takes. */
export type Grant = 'password' | 'clientcredentials' | 'accesstoken' | 'deviceauthz';

/** How the settings say to log in. At most one of `proof`, `factors` and `grant` is set. */
export interface Credentials {
  /** The address of `/v3`. */
  keystone: string;
  scope?: JsonObject;
  /** A login that needs nothing beyond the settings. */
  proof?: Proof;
  factors?: Factor[];
  /** Whose the factors are. */
  user?: JsonObject;
  grant?: Grant;
  /** The settings to check if the login is refused. */
  keys: string[];
}

/** One request for a token. */
export interface Proof {
  /** Without one, the first secret is a token that is used as it is. */
  identity?: JsonObject;
  secrets: string[];
  /** Stands for the factors that Keystone has accepted so far. */
  receipt?: string;
}

export const tokenProof = (id: string): Proof => ({ identity: { methods: ['token'], token: { id } }, secrets: [id] });

/** The `auth_type`, without its `v3`, that each secret implies. */
const IMPLIED = new Map([
  ['applicationcredential', 'application_credential_secret'],
  ['password', 'password'],
  ['token', 'token'],
]);
const GRANTS: Grant[] = ['password', 'clientcredentials', 'accesstoken', 'deviceauthz'];
const METHODS = [...IMPLIED.keys(), 'totp', 'multifactor', ...GRANTS.map((grant) => `oidc${grant}`)];

/** With `canAsk`, the password may be left out. */
export function credentialsOf(config: Config, canAsk = false): Credentials {
  const { values } = config;
  const method = methodOf(config);
  refuseUnhonoured(config, method);
  const missing: string[] = [];
  const keys: string[] = [];
  /** The first of these settings that is set. */
  const need = (...choices: [string, ...string[]]): [key: string, value: string] => {
    const key = choices.find((choice) => values[choice]);
    if (key) keys.push(key);
    else missing.push(choices.find((choice) => /name$/.test(choice)) ?? choices[0]);
    return [key ?? '', values[key ?? ''] ?? ''];
  };
  const needPassword = (): unknown => (canAsk ? keys.push('password') : need('password'));
  const domain = (of: 'user' | 'project'): JsonObject => {
    const choices = [`${of}_domain_id`, `${of}_domain_name`, 'domain_id', 'domain_name', 'default_domain_name'];
    const key = choices.find((choice) => values[choice]);
    keys.push(key ?? `${of}_domain_name`);
    if (!key) return { id: values.default_domain_id ?? values.default_domain ?? 'default' };
    return key.endsWith('_id') ? { id: values[key] } : { name: values[key] };
  };
  const named = (of: 'user' | 'project', nameKey: string): JsonObject => {
    const [key, value] = need(`${of}_id`, nameKey);
    return key.endsWith('_id') ? { id: value } : { name: value, domain: domain(of) };
  };
  const scope = (isNeeded = false): JsonObject | undefined => {
    if (values.trust_id) return { 'OS-TRUST:trust': { id: need('trust_id')[1] } };
    const hasProject = isNeeded || values.project_id || values.project_name;
    return hasProject ? { project: named('project', 'project_name') } : undefined;
  };

  const grant = GRANTS.find((each) => method === `oidc${each}`);
  let way: Omit<Credentials, 'keystone' | 'keys'>;
  if (grant) {
    need('identity_provider');
    need('protocol');
    need(grant === 'accesstoken' ? 'access_token' : 'client_id');
    if (grant !== 'accesstoken') need('discovery_endpoint', 'access_token_endpoint');
    if (grant === 'deviceauthz' && values.access_token_endpoint)
      need('device_authorization_endpoint', 'discovery_endpoint');
    if (grant === 'clientcredentials') need('client_secret');
    if (grant === 'password') {
      need('username');
      needPassword();
    }
    way = { grant, scope: scope(true) };
  } else if (method === 'token') {
    const token = need('token')[1].trim();
    const wanted = scope();
    way = { proof: wanted ? tokenProof(token) : { secrets: [token] }, scope: wanted };
  } else if (method === 'applicationcredential') {
    const [, secret] = need('application_credential_secret');
    // It is bound to its project, and Keystone refuses any scope beside it.
    const byName = !values.application_credential_id && values.application_credential_name;
    const which = byName
      ? { name: need('application_credential_name')[1], user: named('user', 'username') }
      : { id: need('application_credential_id')[1] };
    const identity = { methods: ['application_credential'], application_credential: { ...which, secret } };
    way = { proof: { identity, secrets: [secret] } };
  } else {
    const factors = factorsOf(config, method);
    if (factors.includes('password')) needPassword();
    way = { factors, user: named('user', 'username'), scope: scope() };
  }
  if (!values.auth_url) missing.unshift('auth_url');
  if (missing.length > 0) {
    throw new ProviderError(
      'credentials',
      `The OpenStack credentials are incomplete. Set ${settingName(config, ...missing)}`,
    );
  }
  return { keystone: keystoneOf(config), ...way, keys };
}

function factorsOf(config: Config, method: string): Factor[] {
  const listed = method === 'multifactor' ? (config.values.auth_methods ?? '').split(',').map(plainName) : [method];
  if (listed.every((name) => name === 'password' || name === 'totp')) return [...new Set(listed)];
  throw new ProviderError('credentials', `${settingName(config, 'auth_methods')} must list v3password, v3totp or both`);
}

const plainName = (type: string): string => type.toLowerCase().replace(/[_\s]/g, '').replace(/^v3/, '');

function refuseUnhonoured(config: Config, method: string): void {
  const { values, statements } = config;
  for (const [key, advice] of UNSUPPORTED) {
    const variable = config.cloud === undefined ? '' : `, or OS_${key.toUpperCase()},`;
    if (values[key]) throw new Contradiction(`${settingName(config, key)}${variable} is set. ${advice}`);
  }
  // Before the login, so that one user's password is not tried on another's account.
  const identities = statements.filter(({ key }) => isIdentity(key));
  refuseConflicts(conflicts(identities, values, cloudName(config)));
  const domain = ['domain_id', 'domain_name'].find((key) => values[key]);
  if (
    domain &&
    !['token', 'applicationcredential'].includes(method) &&
    !(values.project_id || values.project_name || values.trust_id)
  ) {
    const asks = `With no project, ${settingName(config, domain)} asks for a login to a whole domain`;
    throw new Contradiction(`${asks}. Pawl works inside a project: set ${settingName(config, 'project_name')}`);
  }
}

function methodOf(config: Config): string {
  const { values } = config;
  if (!values.auth_type) {
    const given = [...IMPLIED].find(([, key]) => values[key])?.[0];
    return given ?? (values.application_credential_id ? 'applicationcredential' : 'password');
  }
  const method = plainName(values.auth_type);
  if (METHODS.includes(method)) return method;
  throw new ProviderError(
    'credentials',
    `Pawl cannot log in by "${values.auth_type}". Set ${settingName(config, 'auth_type')} to one of ` +
      `${METHODS.map((name) => `v3${name}`).join(', ')}. Or run "openstack application credential create pawl"`,
  );
}

/** Keystone serves v3 under `/v3` wherever it is mounted, so asking for its versions would only cost a call. */
function keystoneOf(config: Config): string {
  const url = httpUrl(config.values.auth_url ?? '');
  if (!url || url.username) {
    const rule = 'must be an address such as https://keystone.example.com:5000/v3';
    throw new ProviderError('credentials', `${settingName(config, 'auth_url')} ${rule}`);
  }
  return `${url.origin}${url.pathname.replace(/(\/v[23](\.\d+)?(\/auth\/tokens)?)?\/*$/, '')}/v3`;
}
