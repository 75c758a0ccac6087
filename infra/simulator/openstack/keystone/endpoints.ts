import * as z from 'zod';
import { type Answer, empty, json, raise } from '../../core/http.ts';
import type { Handler } from '../../core/router.ts';
import { keystoneFault, parseBody } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import type { CatalogEntry } from './state.ts';

type Endpoint = CatalogEntry['endpoints'][number];

// Keystone keeps the fields that it does not know.
const endpointSchema = z.looseObject({
  service_id: z.string(),
  interface: z.enum(['admin', 'internal', 'public']),
  url: z.string().regex(/^[a-zA-Z0-9+.-]+:.+/),
  region: z.string().optional(),
});
const createSchema = z.object({ endpoint: endpointSchema });
const serviceSchema = z.object({ name: z.string().default(''), type: z.string(), enabled: z.boolean().default(true) });

function serviceOf({ cloud }: Context, id: string, status = 404): CatalogEntry {
  const found = cloud.keystone.catalog.find((entry) => entry.id === id);
  return found ?? raise(keystoneFault(status, `Could not find service: ${id}.`));
}

function endpointOf({ cloud }: Context, id: string): [CatalogEntry, Endpoint] {
  for (const entry of cloud.keystone.catalog) {
    const found = entry.endpoints.find((endpoint) => endpoint.id === id);
    if (found) return [entry, found];
  }
  throw keystoneFault(404, `Could not find endpoint: ${id}.`);
}

function view(entry: CatalogEntry, endpoint: Endpoint): Record<string, unknown> {
  return { enabled: true, ...endpoint, service_id: entry.id, region_id: endpoint.region };
}

function emit({ cloud }: Context, action: 'create' | 'delete' | 'gone', endpoint: Endpoint): void {
  cloud.world.emit({ action, kind: 'openstack.identity_endpoint', id: endpoint.id, resource: endpoint });
}

function create(context: Context): Answer {
  const { service_id, ...given } = parseBody(context.call, createSchema, keystoneFault).endpoint;
  const entry = serviceOf(context, service_id, 400);
  const endpoint = { region: '', ...given, id: context.cloud.world.hex(32) };
  entry.endpoints.push(endpoint);
  context.cloud.keystone.regions.add(endpoint.region);
  emit(context, 'create', endpoint);
  return json(201, { endpoint: view(entry, endpoint) });
}

function update(context: Context, id: string): Answer {
  const [from, endpoint] = endpointOf(context, id);
  const body = z.object({ endpoint: endpointSchema.partial() });
  const { service_id = from.id, ...given } = parseBody(context.call, body, keystoneFault).endpoint;
  const entry = serviceOf(context, service_id, 400);
  from.endpoints = from.endpoints.filter((other) => other !== endpoint);
  entry.endpoints.push(Object.assign(endpoint, given));
  context.cloud.keystone.regions.add(endpoint.region);
  return json(200, { endpoint: view(entry, endpoint) });
}

function remove(context: Context, id: string): Answer {
  const [entry, endpoint] = endpointOf(context, id);
  emit(context, 'delete', endpoint);
  entry.endpoints = entry.endpoints.filter((other) => other !== endpoint);
  emit(context, 'gone', endpoint);
  return empty(204);
}

function list({ cloud, call }: Context): Answer {
  const given = [...call.query.keys()];
  const unknown = given.find((key) => !['interface', 'service_id', 'region_id'].includes(key));
  if (unknown) throw keystoneFault(400, `Additional properties are not allowed ('${unknown}' was unexpected)`);
  const filters = call.list.unfiltered ? [] : given;
  const endpoints = cloud.keystone.catalog
    .flatMap((entry) => entry.endpoints.map((endpoint) => view(entry, endpoint)))
    .filter((endpoint) => filters.every((key) => endpoint[key] === call.query.get(key)));
  return json(200, { endpoints, links: { next: null, previous: null } });
}

const routes: Routes = {
  'POST /endpoints': create,
  'GET /endpoints': list,
  'GET /endpoints/:id': (context, id) => json(200, { endpoint: view(...endpointOf(context, id)) }),
  'PATCH /endpoints/:id': update,
  'DELETE /endpoints/:id': remove,
  'POST /services': ({ cloud, call }) => {
    const given = parseBody(call, z.object({ service: serviceSchema }), keystoneFault).service;
    const service = { ...given, id: cloud.world.hex(32) };
    cloud.keystone.catalog.push({ ...service, endpoints: [] });
    return json(201, { service });
  },
  'GET /services/:id': (context, id) =>
    json(200, { service: { enabled: true, ...serviceOf(context, id), endpoints: undefined } }),
  'DELETE /services/:id': (context, id) => {
    const { keystone } = context.cloud;
    const entry = serviceOf(context, id);
    for (const endpoint of entry.endpoints) remove(context, endpoint.id);
    keystone.catalog = keystone.catalog.filter((other) => other !== entry);
    return empty(204);
  },
  'DELETE /regions/:id': ({ cloud }, id) => {
    if (!cloud.keystone.regions.delete(id)) throw keystoneFault(404, `Could not find region: ${id}.`);
    return empty(204);
  },
};

function forAdmin(handler: Handler<Context>): Handler<Context> {
  return (context, ...params) => {
    if (!context.token.user.admin) throw keystoneFault(403, 'You are not authorized to perform the requested action.');
    return handler(context, ...params);
  };
}

export const endpointRoutes = Object.fromEntries(
  Object.entries(routes).map(([key, handler]) => [key, forAdmin(handler)]),
);
