import { type Answer, empty, json, raise } from '../../core/http.ts';
import type { Context } from '../service.ts';
import { type Container, described, type Headers, keptOf, notFound, refusal } from './state.ts';

const KIND = 'openstack.object_container';
const POLICY = 'standard';
const KEPT = /^x-(container-(read|write|sync-to|sync-key|meta-.+)|versions-enabled|(versions|history)-location)$/;

export function accountOf({ cloud: { swift }, projectId }: Context): Map<string, Container> {
  const account = swift.accounts.get(projectId) ?? new Map<string, Container>();
  swift.accounts.set(projectId, account);
  return account;
}

export const containerOf = (context: Context, name: string): Container =>
  accountOf(context).get(name) ?? raise(notFound());

export const keepsVersions = ({ headers }: Container): boolean => headers['x-versions-enabled'] === 'True';

/** One page, in the order of the names. */
export function listed<T extends { name: string }>({ call: { query } }: Context, all: T[]): Answer {
  const later = all.filter(({ name }) => name > (query.get('marker') ?? '')).sort((a, b) => (a.name < b.name ? -1 : 1));
  return json(200, later.slice(0, Number(query.get('limit') ?? 10_000)));
}

function merged(current: Headers, sent: Headers): Headers {
  const given = keptOf(sent, KEPT);
  const enabled = given['x-versions-enabled'];
  if (enabled) given['x-versions-enabled'] = /^true$/i.test(enabled) ? 'True' : 'False';
  for (const acl of ['x-container-read', 'x-container-write'])
    if (given[acl]) given[acl] = given[acl].replace(/\s/g, '').replace(/\.ref\w*:/g, '.r:');
  if (given['x-container-write']?.includes('.r:')) throw refusal(400, 'Referrers not allowed in write ACL');
  const hasLegacy = (headers: Headers): boolean =>
    Boolean(headers['x-versions-location'] ?? headers['x-history-location']);
  if (
    (hasLegacy(given) && current['x-versions-enabled'] === 'True') ||
    (given['x-versions-enabled'] === 'True' && hasLegacy(current))
  )
    throw refusal(400, 'Cannot enable object versioning and legacy versioning at once');
  const headers = { ...current };
  if (hasLegacy(given) || sent['x-remove-versions-location'])
    Object.assign(headers, { 'x-versions-location': '', 'x-history-location': '' });
  for (const name of Object.keys(sent))
    if (name.startsWith('x-remove-container-')) headers[name.replace('-remove', '')] = '';
  return Object.fromEntries(Object.entries({ ...headers, ...given }).filter(([, value]) => value));
}

/** It takes the name of one that exists too, and then changes that. */
function put(context: Context, name: string): Answer {
  const { cloud, call } = context;
  if ((call.headers['x-storage-policy'] ?? POLICY).toLowerCase() !== POLICY)
    throw refusal(400, 'Invalid X-Storage-Policy');
  const existing = accountOf(context).get(name);
  const headers = merged(existing?.headers ?? {}, call.headers);
  if (existing) existing.headers = headers;
  else {
    const container = { id: name, headers, objects: new Map(), versions: [], createdAt: cloud.world.now() };
    cloud.world.add(KIND, accountOf(context), container);
  }
  return empty(existing ? 202 : 201);
}

export const containerMethods: Record<string, (context: Context, name: string) => Answer> = {
  PUT: put,
  POST(context, name) {
    const container = containerOf(context, name);
    container.headers = merged(container.headers, context.call.headers);
    return empty(204);
  },
  HEAD(context, name) {
    const { headers, objects, createdAt } = containerOf(context, name);
    return described(204, {
      ...headers,
      'x-storage-policy': POLICY,
      'x-timestamp': (createdAt / 1000).toFixed(5),
      'x-container-object-count': String(objects.size),
      'x-container-bytes-used': String([...objects.values()].reduce((sum, { data }) => sum + data.length, 0)),
    });
  },
  GET(context, name) {
    const { objects, versions } = containerOf(context, name);
    const withVersions = context.call.query.has('versions');
    const all = [...objects.values(), ...(withVersions ? versions : [])];
    return listed(
      context,
      all.map((it) => ({ name: it.name, bytes: it.data.length, version_id: withVersions ? it.version : undefined })),
    );
  },
  DELETE(context, name) {
    const { world } = context.cloud;
    const container = containerOf(context, name);
    if (container.objects.size + container.versions.length > 0) throw refusal(409, 'Conflict');
    world.emit({ action: 'delete', kind: KIND, id: name, resource: container });
    world.drop(KIND, accountOf(context), container);
    return empty(204);
  },
};
