import * as z from 'zod';
import { type Answer, json, Refusal, raise } from '../../core/http.ts';
import { page } from '../paging.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { attempt, bareTime } from '../timing.ts';
import type { Entry, Zone } from './state.ts';

export const refusal = (code: number, type: string, message: string): Refusal =>
  new Refusal(code, { code, type, message, request_id: 'req-designate' });

export function invalid(path: PropertyKey[], message: string): Refusal {
  return new Refusal(400, { code: 400, type: 'invalid_object', errors: { errors: [{ path, message }] } });
}

export const changeable = {
  description: z.string().max(160).nullish(),
  ttl: z.int().min(0).nullish(),
};

export const fullName = z.string().regex(/^(\*\.)?([\w-]{1,63}\.)+$/, 'Host name does not end with a dot');

export function bodyOf<T>({ call }: Context, schema: z.ZodType<T>): T {
  const { data, error } = schema.safeParse(JSON.parse(call.body || '{}'));
  return data ?? raise(invalid(error?.issues[0]?.path ?? [], error?.issues[0]?.message ?? ''));
}

export function checkUuid(name: string, id: string): void {
  if (!/^[0-9a-f-]{36}$/.test(id)) throw refusal(400, 'invalid_uuid', `Invalid UUID ${name}: ${id}`);
}

/** Even an administrator sees only the project's own. */
export function zoneOf({ cloud, projectId }: Context, id: string): Zone {
  checkUuid('zone_id', id);
  const zone = cloud.designate.zones.get(id);
  return zone?.project_id === projectId ? zone : raise(refusal(404, 'zone_not_found', 'Could not find Zone'));
}

export function refuseDeleting({ action }: Zone): void {
  if (action === 'DELETE') throw refusal(400, 'bad_request', 'Can not update a deleting zone');
}

export function newEntry({ cloud: { world }, projectId }: Context): Omit<Entry, 'name' | 'type'> {
  const state = { status: 'ACTIVE', action: 'NONE', version: 0 } as const;
  return { ...state, id: world.uuid(), project_id: projectId, description: null, ttl: null, createdAt: world.now() };
}

/** It is `PENDING` until the name servers have its last change. */
export function publish(cloud: OpenStack, entry: Entry, action: 'CREATE' | 'UPDATE'): void {
  const version = entry.version + 1;
  Object.assign(entry, { status: 'PENDING', action, version });
  attempt(cloud, 'dns_publish', [entry.id], (failure) => {
    if (entry.version === version)
      Object.assign(entry, failure ? { status: 'ERROR' } : { status: 'ACTIVE', action: 'NONE' });
  });
}

export function view({ createdAt, ...entry }: Entry): object {
  return { ...entry, partOf: undefined, created_at: bareTime(createdAt), updated_at: null };
}

/** A filter ignores letter case, and `*` in it stands for any text. */
function fits(value: unknown, filter: string): boolean {
  const parts = filter.split('*').map((part) => part.replace(/[^\w]/g, '\\$&'));
  return new RegExp(`^${parts.join('.*')}$`, 'is').test(String(value ?? ''));
}

export function list<T extends Entry>(
  context: Context,
  key: string,
  all: T[],
  accepted: (keyof T & string)[],
  show: (entry: T) => object = view,
): Answer {
  const { call, base } = context;
  const query = new URLSearchParams(call.query);
  const filters = [...query].filter(([name]) => name !== 'limit' && name !== 'marker');
  const unknown = filters.find(([name]) => !accepted.some((it) => it === name));
  if (unknown) throw refusal(400, 'bad_request', `Invalid filters ${unknown[0]}`);
  query.set('limit', (query.get('limit') ?? '20').replace('max', '1000'));
  const { items, next } = page(
    { ...context, call: { ...call, query } },
    {
      all,
      matches: (entry) => filters.every(([name, filter]) => fits(entry[name as keyof T], filter)),
      createdAt: ({ createdAt }) => createdAt,
      badMarker: (marker) => refusal(400, 'marker_not_found', `Marker ${marker} could not be found`),
    },
  );
  return json(200, { [key]: items.map(show), links: { next: next && `${base}${call.path}?${next}` } });
}
