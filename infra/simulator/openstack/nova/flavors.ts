// What an administrator does with flavors.

import * as z from 'zod';
import { type Answer, empty, json, raise } from '../../core/http.ts';
import { fault, notFound, parseBody } from '../errors.ts';
import { tell } from '../keystone/common.ts';
import { type Context, type Routes, requireAdmin } from '../service.ts';
import { flavorDetail, getFlavor } from './project.ts';
import type { Flavor } from './state.ts';

const createSchema = z.object({
  flavor: z.strictObject({
    id: z.string().optional(),
    name: z.string(),
    description: z.string().optional(),
    vcpus: z.int().min(1),
    ram: z.int().min(1),
    disk: z.int().min(0),
    swap: z.int().optional(),
    rxtx_factor: z.number().optional(),
    'OS-FLV-EXT-DATA:ephemeral': z.int().optional(),
    'os-flavor-access:is_public': z.boolean().optional(),
  }),
});
const tenant = z.object({ tenant: z.string() }).optional();

function managed(context: Context, id: string): Flavor {
  requireAdmin(context, 'os_compute_api:os-flavor-manage');
  return getFlavor(context, id);
}

function create(context: Context): Answer {
  requireAdmin(context, 'os_compute_api:os-flavor-manage:create');
  const { cloud, call } = context;
  const flavor = { id: cloud.world.uuid(), ...parseBody(call, createSchema).flavor };
  if (cloud.nova.flavors.some(({ id, name }) => id === flavor.id || name === flavor.name))
    throw fault(409, `Flavor with name ${flavor.name} already exists.`);
  cloud.nova.flavors.push(flavor);
  tell(cloud, 'create', 'flavor', flavor.id, flavor);
  return json(200, { flavor: flavorDetail(context, flavor) });
}

function accessList({ id, projects = [] }: Flavor): Answer {
  return json(200, { flavor_access: projects.map((tenant_id) => ({ flavor_id: id, tenant_id })) });
}

function takeAccess({ cloud }: Context, flavor: Flavor, project: string): void {
  flavor.projects = flavor.projects?.filter((it) => it !== project);
  tell(cloud, 'delete', 'flavor_access', `${flavor.id}/${project}`, {});
}

function act(context: Context, id: string): Answer {
  const flavor = managed(context, id);
  const body = parseBody(context.call, z.object({ addTenantAccess: tenant, removeTenantAccess: tenant }));
  const project =
    (body.addTenantAccess ?? body.removeTenantAccess)?.tenant ?? raise(fault(400, 'Malformed request body'));
  const has = flavor.projects?.includes(project);
  if (body.removeTenantAccess) {
    if (!has) throw fault(404, `Flavor access not found for ${id} / ${project} combination.`);
    takeAccess(context, flavor, project);
    return accessList(flavor);
  }
  if (flavor['os-flavor-access:is_public'] !== false) throw fault(409, 'Can not add access to a public flavor.');
  if (has) throw fault(409, `Flavor access already exists for flavor ${id} and project ${project} combination.`);
  flavor.projects = [...(flavor.projects ?? []), project];
  tell(context.cloud, 'create', 'flavor_access', `${id}/${project}`, {});
  return accessList(flavor);
}

export const flavorRoutes: Routes = {
  'POST /flavors': create,
  'PUT /flavors/:id': (context, id) => {
    const body = z.object({ flavor: z.strictObject({ description: z.string().nullable() }) });
    const flavor = Object.assign(managed(context, id), parseBody(context.call, body).flavor);
    return json(200, { flavor: flavorDetail(context, flavor) });
  },
  'DELETE /flavors/:id': (context, id) => {
    const [flavor, { cloud }] = [managed(context, id), context];
    for (const project of flavor.projects ?? []) takeAccess(context, flavor, project);
    cloud.nova.flavors = cloud.nova.flavors.filter((it) => it !== flavor);
    tell(cloud, 'delete', 'flavor', id, flavor);
    return empty(202);
  },
  'POST /flavors/:id/os-extra_specs': (context, id) => {
    const flavor = managed(context, id);
    const { extra_specs } = parseBody(context.call, z.object({ extra_specs: z.record(z.string(), z.string()) }));
    flavor.extra_specs = { ...flavor.extra_specs, ...extra_specs };
    return json(200, { extra_specs });
  },
  'DELETE /flavors/:id/os-extra_specs/:key': (context, id, key) => {
    const { extra_specs = {} } = managed(context, id);
    if (!Object.hasOwn(extra_specs, key)) throw notFound('Extra spec', key);
    delete extra_specs[key];
    return empty(200);
  },
  'GET /flavors/:id/os-flavor-access': (context, id) => {
    const flavor = managed(context, id);
    if (flavor['os-flavor-access:is_public'] === false) return accessList(flavor);
    throw fault(404, 'Access list not available for public flavors.');
  },
  'POST /flavors/:id/action': act,
};
