import * as z from 'zod';
import type { Channel } from '../../base/http/channel.ts';
import { type Clock, HOUR, type HttpAnswer, ProviderError, USER_AGENT } from '../../base/index.ts';
import { type Config, cloudName, settingName } from './config.ts';
import type { Credentials } from './credentials.ts';
import { errorOf, parseJson } from './errors.ts';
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

export const JSON_HEADERS = { accept: 'application/json', 'user-agent': USER_AGENT };

/** Without it, Keystone answers 404 about a token that has access rules. */
const KNOWS_ACCESS_RULES = { 'openstack-identity-access-rules': '1.0' };

export async function logIn(channel: Channel, clock: Clock, config: Config, credentials: Credentials): Promise<Token> {
  const { url, body, secret } = credentials;
  const headers = body
    ? { ...JSON_HEADERS, 'content-type': 'application/json' }
    : { ...JSON_HEADERS, ...KNOWS_ACCESS_RULES, 'x-auth-token': secret, 'x-subject-token': secret };
  if (!body && !/^[\x21-\x7e]+$/.test(secret)) {
    throw new ProviderError('credentials', `${settingName(config, 'token')} is not a Keystone token`);
  }
  const addressAdvice = `Check ${settingName(config, 'auth_url')}`;
  const asked = clock.now();
  const answer = await channel.send(
    { method: body ? 'POST' : 'GET', url, headers, body: body && JSON.stringify(body) },
    { addressAdvice, logFields: { cloud: config.cloud } },
  );
  if (answer.status >= 300) throw refusal(answer, clock.now(), config, credentials);

  const token = answerSchema.safeParse(parseJson(answer.body)).data?.token;
  const id = body ? answer.headers['x-subject-token'] : secret;
  if (!token || !id) {
    const message = `${url} did not answer as Keystone does. ${addressAdvice}`;
    throw new ProviderError('unreachable', message, { handling: 'retry' });
  }
  if (!token.project) {
    const message = `The login to ${cloudName(config)} leads to no project. Set ${settingName(config, 'project_name')}`;
    throw new ProviderError('credentials', message);
  }
  const { statements, values } = config;
  const unsent = statements.filter(({ key, value }) => !credentials.keys.includes(key) || values[key] !== value);
  checkScope(unsent, statements, { ...token, project: token.project }, cloudName(config));
  // Both ends of the lifetime are by the cloud's clock, so ours may be wrong.
  const issued = Date.parse((body ? token.issued_at : answer.headers.date) ?? '') || asked;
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

function refusal(answer: HttpAnswer, now: number, config: Config, { url, secret, keys }: Credentials): ProviderError {
  const error = errorOf(answer, { service: 'Keystone', changing: false, now, secret });
  const { status } = error;
  const said = error.message.replace(/\.$/, '');
  if (status === 401 && answer.headers['openstack-auth-receipt']) {
    const message = `${cloudName(config)} asks for a second factor. Use an application credential`;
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
  return error.as('unreachable', error.handling, `There is no Keystone v3 at ${url}. ${advice}. ${said}`);
}
