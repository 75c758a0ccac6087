import * as z from 'zod';
import type { Channel } from '../../base/http/channel.ts';
import { HOUR, type Host, type HttpAnswer, type HttpRequest, ProviderError } from '../../base/index.ts';
import { type Config, cloudName, settingName } from './config.ts';
import type { Credentials, Proof } from './credentials.ts';
import { errorOf, parseJson } from './errors.ts';
import { JSON_HEADERS } from './headers.ts';
import { checkScope } from './scope.ts';

const endpointSchema = z.object({
  id: z.string().optional(),
  interface: z.string(),
  url: z.string(),
  region: z.string().nullish(),
  region_id: z.string().nullish(),
});
const catalogSchema = z.array(
  z.object({
    id: z.string().optional(),
    type: z.string(),
    name: z.string().nullish(),
    endpoints: z.array(endpointSchema).default([]),
  }),
);
const namedSchema = z.object({ id: z.string(), name: z.string().optional() });
const inDomainSchema = namedSchema.extend({ domain: namedSchema.optional() });
const tokenSchema = z.object({
  issued_at: z.string().optional(),
  expires_at: z.string().nullish(),
  project: inDomainSchema.optional(),
  user: inDomainSchema.optional().catch(undefined),
  roles: z.array(namedSchema).catch([]),
  'OS-TRUST:trust': namedSchema.nullish(),
  catalog: catalogSchema.default([]),
  application_credential: namedSchema
    .partial()
    .extend({ access_rules: z.array(z.unknown()).nullish() })
    .nullish(),
});
const answerSchema = z.object({ token: tokenSchema });

export type Catalog = z.infer<typeof catalogSchema>;

/** Whose a token is, by Keystone's answer. */
export type Scope = z.infer<typeof tokenSchema> & { project: z.infer<typeof inDomainSchema> };

export interface Token {
  id: string;
  project: { id: string; name?: string };
  user?: string;
  isAdmin?: boolean;
  /** The id of the application credential that it comes from. */
  credential?: string;
  catalog: Catalog;
  scope: Scope;
  /** It comes from an application credential that allows only some calls. */
  hasAccessRules: boolean;
  /** By our clock. */
  expiresAt: number;
}

/** Without it, Keystone answers 404 about a token that has access rules. */
const KNOWS_ACCESS_RULES = { 'openstack-identity-access-rules': '1.0' };

/** What each part of a login works with. */
export interface Attempt {
  host: Host;
  channel: Channel;
  config: Config;
  credentials: Credentials;
}

export interface Reply {
  proof: Proof;
  answer: HttpAnswer;
  asked: number;
}

export function callKeystone({ channel, config }: Attempt, request: HttpRequest): Promise<HttpAnswer> {
  const addressAdvice = `Check ${settingName(config, 'auth_url')}`;
  return channel.send(request, { addressAdvice, logFields: { cloud: config.cloud } });
}

export async function askForToken(attempt: Attempt, proof: Proof): Promise<Reply> {
  const { identity, secrets, receipt } = proof;
  const { keystone, scope } = attempt.credentials;
  const [secret = ''] = secrets;
  const headers = identity
    ? { ...JSON_HEADERS, 'content-type': 'application/json', ...(receipt && { 'openstack-auth-receipt': receipt }) }
    : { ...JSON_HEADERS, ...KNOWS_ACCESS_RULES, 'x-auth-token': secret, 'x-subject-token': secret };
  if (!identity && !isTokenText(secret)) {
    throw new ProviderError('credentials', `${settingName(attempt.config, 'token')} is not a Keystone token`);
  }
  const body = identity && JSON.stringify({ auth: { identity, scope } });
  const asked = attempt.host.clock.now();
  const request = { method: body ? 'POST' : 'GET', url: `${keystone}/auth/tokens`, headers, body };
  return { proof, asked, answer: await callKeystone(attempt, request) };
}

export const isTokenText = (text: string): boolean => /^[\x21-\x7e]+$/.test(text);

/** Throws unless Keystone gave a token for the project that the settings mean. */
export function tokenFrom(attempt: Attempt, { proof, answer, asked }: Reply): Token {
  const { config, credentials } = attempt;
  const { identity, secrets } = proof;
  if (answer.status >= 300) throw refusal(attempt, answer, proof);
  const token = answerSchema.safeParse(parseJson(answer.body)).data?.token;
  const id = identity ? answer.headers['x-subject-token'] : secrets[0];
  if (!token || !id) {
    const message = `${credentials.keystone}/auth/tokens did not answer as Keystone does. Check ${settingName(config, 'auth_url')}`;
    throw new ProviderError('unreachable', message, { handling: 'retry' });
  }
  if (!token.project) {
    const message = `The login to ${cloudName(config)} leads to no project. Set ${settingName(config, 'project_name')}`;
    throw new ProviderError('credentials', message);
  }
  const { statements, values } = config;
  const unsent = statements.filter(({ key, value }) => !credentials.keys.includes(key) || values[key] !== value);
  // The identity provider, and no setting, decides the domain of its users.
  const binding = unsent.filter(({ key }) => !(credentials.grant && key.startsWith('user_domain_')));
  checkScope(binding, statements, { ...token, project: token.project }, cloudName(config));
  // Both ends of the lifetime are by the cloud's clock, so ours may be wrong.
  const issued = Date.parse((identity ? token.issued_at : answer.headers.date) ?? '') || asked;
  const lifetime = Date.parse(token.expires_at ?? '') - issued;
  return {
    id,
    project: token.project,
    user: token.user?.id,
    isAdmin: token.roles.some(({ name }) => name?.toLowerCase() === 'admin'),
    credential: token.application_credential?.id,
    catalog: token.catalog,
    scope: { ...token, project: token.project },
    hasAccessRules: Boolean(token.application_credential?.access_rules?.length),
    expiresAt: asked + (lifetime > 0 ? lifetime : HOUR),
  };
}

function refusal({ host, config, credentials }: Attempt, answer: HttpAnswer, proof: Proof): ProviderError {
  const { keystone } = credentials;
  const { identity, secrets: secret } = proof;
  const keys = identity?.totp ? ['passcode', ...credentials.keys] : credentials.keys;
  const error = errorOf(answer, { service: 'Keystone', changing: false, now: host.clock.now(), secret });
  const { status } = error;
  const said = error.message.replace(/\.$/, '');
  if (status === 401 && answer.headers['openstack-auth-receipt']) {
    const message = `${cloudName(config)} asks for a second factor that Pawl cannot give with this login. Use a password and a passcode, or an application credential`;
    return error.as('credentials', 'final', `The login to ${message}`);
  }
  if ([400, 401, 403].includes(status) || error.missing) {
    const expired = keys.includes('token') ? ' The token may have expired or been revoked.' : '';
    const advice = `Check ${settingName(config, ...keys)}.${expired}`;
    return error.as('credentials', 'final', `The login to ${cloudName(config)} was refused. ${advice} ${said}`);
  }
  if (status === 500 && keys.includes('application_credential_name')) {
    const advice = `It also answers so if the user has no such credential. Check ${settingName(config, 'application_credential_name')}`;
    return error.as('credentials', 'retry', `${said}. ${advice}`);
  }
  if (status >= 500 || error.problem.code === 'busy') return error;
  const advice = `Check ${settingName(config, 'auth_url')}`;
  return error.as(
    'unreachable',
    error.handling,
    `There is no Keystone v3 at ${keystone}/auth/tokens. ${advice}. ${said}`,
  );
}
