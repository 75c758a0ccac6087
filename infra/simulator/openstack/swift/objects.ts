import { createHash } from 'node:crypto';
import { type Answer, empty, raise } from '../../core/http.ts';
import type { Effect } from '../../core/world.ts';
import type { Context } from '../service.ts';
import { containerOf, keepsVersions } from './containers.ts';
import { type Container, described, type Headers, keptOf, notFound, refusal, type StoredObject } from './state.ts';

const KEPT = /^(content-(type|disposition|encoding|language)|cache-control|x-delete-at|x-object-(manifest|meta-.+))$/;

const md5Of = (data: string): string => createHash('md5').update(data, 'latin1').digest('hex');

function emit({ cloud }: Context, action: Effect['action'], object: StoredObject): void {
  cloud.world.emit({ action, kind: 'openstack.object', id: object.id, resource: object });
}

/** One that has expired stays listed, and cannot be read. */
function objectOf({ cloud }: Context, { objects }: Container, name: string): StoredObject {
  const object = objects.get(name);
  return object && !(Number(object.headers['x-delete-at']) * 1000 <= cloud.world.now()) ? object : raise(notFound());
}

function headersSent({ call, cloud }: Context, contentType = 'application/octet-stream'): Headers {
  const now = Math.floor(cloud.world.now() / 1000);
  const after = call.headers['x-delete-after'];
  const expiry: Headers = after ? { 'x-delete-at': String(now + Number(after)) } : {};
  const headers: Headers = { 'content-type': contentType, ...keptOf(call.headers, KEPT), ...expiry };
  if (Number(headers['x-delete-at']) <= now) throw refusal(400, 'X-Delete-At in past');
  return headers;
}

function originalOf(context: Context): StoredObject | undefined {
  const { 'x-copy-from': from, 'if-none-match': condition } = context.call.headers;
  if (!from) return undefined;
  const [container = '', ...name] = decodeURIComponent(from).replace(/^\//, '').split('/');
  const original = objectOf(context, containerOf(context, container), name.join('/'));
  // The condition is passed on to the read of the original.
  return condition ? raise(refusal(304, 'Not Modified')) : original;
}

function put(context: Context, container: Container, name: string): Answer {
  const { call, cloud } = context;
  const original = originalOf(context);
  const data = original?.data ?? call.body;
  const existing = container.objects.get(name);
  if (existing && call.headers['if-none-match']) throw refusal(412, 'Precondition Failed');
  if (call.headers.etag && !original && call.headers.etag !== md5Of(data)) throw refusal(422, 'Unprocessable Entity');
  const inherited = call.headers['x-fresh-metadata'] ? {} : original?.headers;
  const object = {
    id: `${container.id}/${name}`,
    name,
    data,
    headers: { ...inherited, ...headersSent(context, original?.headers['content-type']) },
    version: keepsVersions(container) ? cloud.world.hex(12) : 'null',
    storedAt: cloud.world.now(),
  };
  if (existing && keepsVersions(container)) container.versions.push({ ...existing });
  container.objects.set(name, Object.assign(existing ?? object, object));
  if (!existing) emit(context, 'create', object);
  return empty(201);
}

function head(context: Context, container: Container, name: string): Answer {
  const { headers, data, storedAt } = objectOf(context, container, name);
  return described(200, {
    ...headers,
    etag: md5Of(data),
    'content-length': String(data.length),
    'x-timestamp': (storedAt / 1000).toFixed(5),
    'last-modified': new Date(storedAt).toUTCString(),
  });
}

function remove(context: Context, container: Container, name: string): Answer {
  const version = context.call.query.get('version-id');
  const old = container.versions.findIndex((it) => it.name === name && it.version === version);
  if (old >= 0) {
    container.versions.splice(old, 1);
    return empty(204);
  }
  const object = container.objects.get(name);
  if (!object || (version ?? object.version) !== object.version) throw notFound();
  emit(context, 'delete', object);
  if (version === null && (keepsVersions(container) || object.version !== 'null')) container.versions.push(object);
  container.objects.delete(name);
  emit(context, 'gone', object);
  return empty(204);
}

export const objectMethods: Record<string, (context: Context, container: Container, name: string) => Answer> = {
  PUT: put,
  HEAD: head,
  DELETE: remove,
  GET(context, container, name) {
    // An answer's body is text here, so its length may differ from that of the bytes.
    const { 'content-length': _, ...headers } = head(context, container, name).headers;
    return { status: 200, headers, body: Buffer.from(objectOf(context, container, name).data, 'latin1').toString() };
  },
  /** It replaces every header but the media type. */
  POST(context, container, name) {
    const object = objectOf(context, container, name);
    object.headers = headersSent(context, object.headers['content-type']);
    return empty(202);
  },
};
