import { httpUrl } from '../../base/http/url.ts';
import { Contradiction } from '../../sdk/index.ts';
import type { Scope } from './token.ts';

type Values = Record<string, string>;

/** What one setting says about where requests go, or as whom. */
export interface Statement {
  key: string;
  value: string;
  /** The setting, as its owner knows it. */
  name: string;
  isVariable?: boolean;
}

const PLACE =
  /^(auth_url|trust_id|default_domain|(project|(project_|user_|default_)?domain)_(id|name))$|_(endpoint(_override)?|region_name|service_(type|name))$/;
const IDENTITY = /^(username|user_id|application_credential_(id|name))$/;

/** The addresses of an OpenID Connect provider. The first that is set is where a password goes. */
export const OIDC_ENDPOINTS = ['access_token_endpoint', 'discovery_endpoint', 'device_authorization_endpoint'];

const FEDERATED =
  "Pawl cannot log in through one Keystone to another. Use an application credential of the other cloud, with that cloud's auth_url";
const ONE_SERVICE = 'Say which service it is for, as in compute_endpoint_override';

/** Settings with which other OpenStack clients go somewhere else than Pawl would, and what to do instead. */
export const UNSUPPORTED = new Map([
  ['service_provider', FEDERATED],
  ['remote_project_id', FEDERATED],
  ['remote_project_name', FEDERATED],
  ['system_scope', 'Pawl works inside a project. Remove it, and name a project'],
  ['endpoint', ONE_SERVICE],
  ['endpoint_override', ONE_SERVICE],
]);

/** Whether the setting decides where a request lands. */
export const isPlace = (key: string): boolean => PLACE.test(key);
export const isIdentity = (key: string): boolean => IDENTITY.test(key);

/** Keystone takes names in any case, and answers at its root and under each version. */
export function means(key: string, a: string, b: string): boolean {
  const plain = (text: string): string => {
    const url = httpUrl(text.trim());
    if (!url) return text.toLowerCase();
    const version = key === 'auth_url' ? /(\/v\d[\d.]*(\/auth\/tokens)?)?\/*$/ : /\/*$/;
    return url.origin + url.pathname.replace(version, '');
  };
  return plain(a) === plain(b);
}

/** An address is shown without any password in it. */
const shown = (value: string): string => JSON.stringify(value.replace(/\/\/.*@/, '//'));

/** The variables that an entry contradicts, each as a clause that names both values. */
export function conflicts(variables: Statement[], entry: Values, where: string): string[] {
  return variables.flatMap(({ key, value, name }) => {
    const own = [key, key.replace(/^(project|user)_domain/, 'domain')].find((each) => entry[each]);
    const said = own && entry[own];
    if (!said || means(key, value, said)) return [];
    return `${name} is ${shown(value)}, but ${own} of ${where} is ${shown(said)}`;
  });
}

export function refuseConflicts(found: string[]): void {
  if (found.length === 0) return;
  const advice = found.length === 1 ? 'Unset the variable' : 'Unset the variables';
  throw new Contradiction(`${found.join('. ')}. ${advice}, or choose another cloud`);
}

/**
 * A login sends one way of naming its project, and an application credential sends none. The settings that it left
 * out must be true of the token all the same, or requests would land where their sender did not mean.
 */
export function checkScope(unsent: Statement[], all: Statement[], scope: Scope, cloud: string): void {
  const says = (key: string, from = all): boolean => from.some((statement) => statement.key === key);
  for (const { key, value, name, isVariable } of unsent) {
    const peers = all.filter((statement) => statement.isVariable === isVariable);
    // A domain only says where a name is looked up.
    if (/^(project_)?domain_/.test(key) && (!says('project_name') || says('project_id', peers))) continue;
    if (/^domain_/.test(key) && (says('project_domain_id') || says('project_domain_name'))) continue;
    if (/^user_domain_/.test(key) && (!isVariable || says('user_id', peers))) continue;
    const fact = factsOf(scope)[key];
    if (!fact || fact.value === undefined || means(key, value, fact.value)) continue;
    const { id, name: title } = scope.project;
    const project = `project ${title ? `"${title}" (${id})` : id}`;
    const detail = fact.value ? `${fact.noun} "${fact.value}"` : `no ${fact.noun}`;
    const actual = fact.noun === 'project' ? project : `${project}, with ${detail}`;
    const advice = `${isVariable ? 'Unset the variable' : 'Remove the setting'}, or use credentials that fit it`;
    throw new Contradiction(`${name} is ${shown(value)}, but the login to ${cloud} leads to ${actual}. ${advice}`);
  }
}

/** A value is empty if the token has no such thing, and undefined if Keystone does not tell. */
function factsOf(scope: Scope): Record<string, { noun: string; value: string | undefined } | undefined> {
  const { project, user } = scope;
  const credential = scope.application_credential ?? { id: '', name: '' };
  return {
    project_id: { noun: 'project', value: project.id },
    project_name: { noun: 'project', value: project.name },
    project_domain_id: { noun: 'domain', value: project.domain?.id },
    project_domain_name: { noun: 'domain', value: project.domain?.name },
    domain_id: { noun: 'domain', value: project.domain?.id },
    domain_name: { noun: 'domain', value: project.domain?.name },
    user_id: { noun: 'user', value: user?.id },
    username: { noun: 'user', value: user?.name },
    user_domain_id: { noun: 'a user of domain', value: user?.domain?.id },
    user_domain_name: { noun: 'a user of domain', value: user?.domain?.name },
    trust_id: { noun: 'trust', value: scope['OS-TRUST:trust']?.id ?? '' },
    application_credential_id: { noun: 'application credential', value: credential.id },
    application_credential_name: { noun: 'application credential', value: credential.name },
  };
}
