import { createHash } from 'node:crypto';
import * as z from 'zod';
import { type Answer, empty, json, raise } from '../../core/http.ts';
import { keystoneFault, parseBody } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { forbidden, passesFilters, tell } from './common.ts';
import type { ApplicationCredential, Ec2Credential } from './state.ts';

const applicationSchema = z.object({
  application_credential: z.strictObject({
    name: z.string(),
    description: z.string().nullish(),
    secret: z.string().nullish(),
    expires_at: z.string().nullish(),
    unrestricted: z.boolean().default(false),
    roles: z.array(z.object({ name: z.string() })).optional(),
    access_rules: z.array(z.object({ service: z.string(), method: z.string(), path: z.string() })).optional(),
  }),
});
const ec2Schema = z.object({
  credential: z.object({ type: z.literal('ec2'), user_id: z.string(), project_id: z.string(), blob: z.string() }),
});

/** Each implies those after it. */
const LADDER = ['admin', 'member', 'reader'];

function requireOwner({ token: { user } }: Context, userId: string | undefined): void {
  if (userId !== user.id && !user.admin) throw forbidden();
}

function requireUnrestricted({ token: { credential } }: Context): void {
  if (credential && !credential.attributes?.unrestricted)
    throw keystoneFault(
      403,
      "Using method 'application_credential' is not allowed for managing application credentials.",
    );
}

function applicationView({ id, name, userId, projectId, attributes }: ApplicationCredential): Record<string, unknown> {
  return { expires_at: null, roles: [], ...attributes, id, name, user_id: userId, project_id: projectId };
}

function createApplication(context: Context, userId: string): Answer {
  const { cloud, call, token, projectId } = context;
  requireUnrestricted(context);
  if (userId !== token.user.id) throw keystoneFault(403, 'Cannot create an application credential for another user.');
  const { name, secret, ...given } = parseBody(call, applicationSchema, keystoneFault).application_credential;
  const all = cloud.keystone.applicationCredentials;
  if (all.some((it) => it.userId === userId && it.name === name))
    throw keystoneFault(
      409,
      `Conflict occurred attempting to store application_credential - Duplicate entry found with name ${name}.`,
    );
  const asked = given.roles?.map((role) => role.name) ?? [token.user.admin ? 'admin' : 'member'];
  const roles = new Set(asked.flatMap((role) => (LADDER.includes(role) ? LADDER.slice(LADDER.indexOf(role)) : role)));
  const attributes = {
    ...given,
    roles: [...roles].map((role) => ({ id: role, name: role })),
    access_rules: given.access_rules?.map((rule) => ({ ...rule, id: cloud.world.hex(32) })),
    expires_at: given.expires_at ? new Date(given.expires_at).toISOString().replace('Z', '000') : null,
  };
  const made = { id: cloud.world.hex(32), name, secret: secret ?? cloud.world.hex(64), userId, projectId, attributes };
  all.push(made);
  tell(cloud, 'create', 'application_credential', made.id, applicationView(made));
  return json(201, { application_credential: { ...applicationView(made), secret: made.secret } });
}

function applicationOf(context: Context, userId: string, id: string): ApplicationCredential {
  const found = context.cloud.keystone.applicationCredentials.find((it) => it.id === id);
  requireOwner(context, found?.userId ?? userId);
  return found ?? raise(keystoneFault(404, `Could not find Application Credential: ${id}.`));
}

export function removeApplication(cloud: OpenStack, doomed: ApplicationCredential): void {
  const { keystone } = cloud;
  keystone.applicationCredentials = keystone.applicationCredentials.filter((it) => it !== doomed);
  for (const [key, { credential }] of keystone.tokens) if (credential === doomed) keystone.tokens.delete(key);
  tell(cloud, 'delete', 'application_credential', doomed.id, applicationView(doomed));
}

const accessOf = ({ blob }: Pick<Ec2Credential, 'blob'>): string => JSON.parse(blob).access;

function createEc2(context: Context): Answer {
  const { cloud, call } = context;
  const given = parseBody(call, ec2Schema, keystoneFault).credential;
  requireOwner(context, given.user_id);
  const credential = { ...given, id: createHash('sha256').update(accessOf(given)).digest('hex') };
  if (cloud.keystone.ec2Credentials.has(credential.id))
    throw keystoneFault(409, 'Conflict occurred attempting to store credential - Duplicate entry.');
  cloud.keystone.ec2Credentials.set(credential.id, credential);
  tell(cloud, 'create', 'ec2_credential', accessOf(credential), credential);
  return json(201, { credential });
}

/** The policy is asked first, so one that does not exist is forbidden to all but an administrator. */
function ec2Of(context: Context, id: string): Ec2Credential {
  const found = context.cloud.keystone.ec2Credentials.get(id);
  requireOwner(context, found?.user_id);
  return found ?? raise(keystoneFault(404, `Could not find credential: ${id}.`));
}

export const credentialRoutes: Routes = {
  'POST /users/:user/application_credentials': createApplication,
  'GET /users/:user/application_credentials': (context, userId) => {
    requireOwner(context, userId);
    const own = context.cloud.keystone.applicationCredentials.filter((it) => it.userId === userId);
    return json(200, { application_credentials: own.map(applicationView).filter(passesFilters(context, ['name'])) });
  },
  'GET /users/:user/application_credentials/:id': (context, userId, id) =>
    json(200, { application_credential: applicationView(applicationOf(context, userId, id)) }),
  'DELETE /users/:user/application_credentials/:id': (context, userId, id) => {
    requireUnrestricted(context);
    removeApplication(context.cloud, applicationOf(context, userId, id));
    return empty(204);
  },
  'POST /credentials': createEc2,
  'GET /credentials': (context) => {
    const { user } = context.token;
    const visible = [...context.cloud.keystone.ec2Credentials.values()].filter(
      (it) => user.admin || it.user_id === user.id,
    );
    return json(200, { credentials: visible.filter(passesFilters(context, ['user_id', 'type'])) });
  },
  'GET /credentials/:id': (context, id) => json(200, { credential: ec2Of(context, id) }),
  'DELETE /credentials/:id': (context, id) => {
    const credential = ec2Of(context, id);
    context.cloud.keystone.ec2Credentials.delete(id);
    tell(context.cloud, 'delete', 'ec2_credential', accessOf(credential), credential);
    return empty(204);
  },
  'GET /users/:user/credentials/OS-EC2': (context, userId) => {
    requireOwner(context, userId);
    const own = [...context.cloud.keystone.ec2Credentials.values()].filter((it) => it.user_id === userId);
    const credentials = own.map(({ blob, project_id }) => {
      const { access, secret, trust_id } = JSON.parse(blob);
      return { access, secret, trust_id, user_id: userId, tenant_id: project_id };
    });
    return json(200, { credentials });
  },
};
