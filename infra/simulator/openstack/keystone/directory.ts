// Projects, users, roles, and the roles that users have in projects.

import * as z from 'zod';
import { empty, json, raise } from '../../core/http.ts';
import { keystoneFault, parseBody } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { forbidden, passesFilters, tell } from './common.ts';
import { removeApplication } from './credentials.ts';
import { type Assignment, DEFAULT_DOMAIN, type Entry, type Project, type User } from './state.ts';

type Noun = 'project' | 'user' | 'role';

const bodySchema = z.looseObject({
  name: z.string().min(1).optional(),
  password: z.string().optional(),
  options: z.record(z.string(), z.unknown()).optional(),
});

const USUAL: Record<Noun, object> = {
  project: { description: '', enabled: true, is_domain: false, parent_id: 'default', domain_id: 'default', tags: [] },
  user: { enabled: true, domain_id: 'default', password_expires_at: null, options: {} },
  role: { description: null, domain_id: null },
};

const allOf = ({ cloud }: Context, noun: Noun): Entry[] => cloud.keystone[`${noun}s`];

function entryOf(context: Context, noun: Noun, id: string): Entry {
  if (!context.token.user.admin) throw forbidden();
  return allOf(context, noun).find((it) => it.id === id) ?? raise(keystoneFault(404, `Could not find ${noun}: ${id}.`));
}

function view({ cloud }: Context, noun: Noun, entry: Entry): Record<string, unknown> {
  const { id, name, domain } = entry;
  return { ...USUAL[noun], ...(domain && { domain_id: domain.id }), ...cloud.keystone.attributes.get(id), id, name };
}

function write(context: Context, noun: Noun, entry: Entry): void {
  const body = parseBody(context.call, z.object({ [noun]: bodySchema }), keystoneFault)[noun] ?? {};
  const { name = entry.name, password, options, ...rest } = body;
  if (allOf(context, noun).some((it) => it !== entry && it.name === name))
    throw keystoneFault(
      409,
      `Conflict occurred attempting to store ${noun} - Duplicate entry found with name ${name}.`,
    );
  const { attributes } = context.cloud.keystone;
  const kept = Object.assign(attributes.get(entry.id) ?? {}, rest, { name });
  if (options) {
    const merged = Object.entries({ ...(kept.options as object), ...options });
    kept.options = Object.fromEntries(merged.filter(([, value]) => value !== null));
  }
  attributes.set(entry.id, kept);
  Object.assign(entry, { name }, password && { password });
}

const idOf = ({ projectId, userId, roleId }: Assignment): string => `/${projectId}//${userId}/${roleId}`;

function revoke(cloud: OpenStack, isDoomed: (assignment: Assignment) => boolean): void {
  const { keystone } = cloud;
  for (const doomed of keystone.assignments.filter(isDoomed)) {
    const { userId, projectId } = doomed;
    keystone.assignments = keystone.assignments.filter((it) => it !== doomed);
    const projects = keystone.users.find(({ id }) => id === userId)?.projectIds;
    projects?.splice(projects.lastIndexOf(projectId), 1);
    for (const credential of keystone.applicationCredentials)
      if (credential.userId === userId && credential.projectId === projectId) removeApplication(cloud, credential);
    tell(cloud, 'delete', 'role_assignment', idOf(doomed), doomed);
  }
}

function collection(noun: Noun, blank: () => Partial<Project & User>): Routes {
  return {
    [`POST /${noun}s`]: (context) => {
      if (!context.token.user.admin) throw forbidden();
      const { cloud } = context;
      const entry = { ...blank(), id: cloud.world.hex(32), name: '' };
      write(context, noun, entry);
      allOf(context, noun).push(entry);
      tell(cloud, 'create', noun, entry.id, cloud.keystone.attributes.get(entry.id) ?? {});
      return json(201, { [noun]: view(context, noun, entry) });
    },
    [`GET /${noun}s`]: (context) => {
      if (!context.token.user.admin) throw forbidden();
      const views = allOf(context, noun).map((entry) => view(context, noun, entry));
      return json(200, {
        [`${noun}s`]: views.filter(passesFilters(context, ['name', 'domain_id', 'parent_id', 'enabled'])),
      });
    },
    [`GET /${noun}s/:id`]: (context, id) => json(200, { [noun]: view(context, noun, entryOf(context, noun, id)) }),
    [`PATCH /${noun}s/:id`]: (context, id) => {
      const entry = entryOf(context, noun, id);
      write(context, noun, entry);
      return json(200, { [noun]: view(context, noun, entry) });
    },
    [`DELETE /${noun}s/:id`]: (context, id) => {
      const [entry, all] = [entryOf(context, noun, id), allOf(context, noun)];
      revoke(context.cloud, (assignment) => assignment[`${noun}Id`] === id);
      tell(context.cloud, 'delete', noun, id, view(context, noun, entry));
      all.splice(all.indexOf(entry), 1);
      return empty(204);
    },
  };
}

function rolesOf(context: Context, projectId: string, userId: string): Assignment[] {
  entryOf(context, 'project', projectId);
  entryOf(context, 'user', userId);
  return context.cloud.keystone.assignments.filter((it) => it.projectId === projectId && it.userId === userId);
}

const GRANTS = '/projects/:project/users/:user/roles';

export const directoryRoutes: Routes = {
  ...collection('project', () => ({ domain: DEFAULT_DOMAIN })),
  ...collection('user', () => ({ domain: DEFAULT_DOMAIN, projectIds: [], admin: false })),
  ...collection('role', () => ({})),
  [`GET ${GRANTS}`]: (context, projectId, userId) => {
    const roles = rolesOf(context, projectId, userId).map(({ roleId }) => entryOf(context, 'role', roleId));
    return json(200, { roles });
  },
  [`PUT ${GRANTS}/:role`]: (context, projectId, userId, roleId) => {
    entryOf(context, 'role', roleId);
    if (rolesOf(context, projectId, userId).some((it) => it.roleId === roleId)) return empty(204);
    const assignment = { projectId, userId, roleId };
    context.cloud.keystone.assignments.push(assignment);
    (entryOf(context, 'user', userId) as User).projectIds.push(projectId);
    tell(context.cloud, 'create', 'role_assignment', idOf(assignment), assignment);
    return empty(204);
  },
  [`DELETE ${GRANTS}/:role`]: (context, projectId, userId, roleId) => {
    const doomed = rolesOf(context, projectId, userId).find((it) => it.roleId === roleId);
    if (!doomed) throw keystoneFault(404, `Could not find role assignment with role: ${roleId}.`);
    revoke(context.cloud, (it) => it === doomed);
    return empty(204);
  },
  'GET /role_assignments': ({ cloud, call, token }) => {
    if (!token.user.admin) throw forbidden();
    const role_assignments = cloud.keystone.assignments
      .filter(({ roleId }) => call.list.unfiltered || roleId === (call.query.get('role.id') ?? roleId))
      .map((it) => ({ role: { id: it.roleId }, user: { id: it.userId }, scope: { project: { id: it.projectId } } }));
    return json(200, { role_assignments });
  },
};
