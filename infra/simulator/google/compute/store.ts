import * as z from 'zod';
import type { Effect } from '../../core/world.ts';
import { alreadyExists, notFound, notReady } from '../errors.ts';
import type { Google } from '../state.ts';
import { homeOf, link } from './paths.ts';

const labelText = /^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$/u;
export const labelsShape = z.record(z.string().regex(labelText), z.string().regex(labelText));

export const named = z.looseObject({
  name: z.string().regex(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/),
  labels: labelsShape.optional(),
});

export interface Body {
  name: string;
  status?: unknown;
  labels?: Record<string, string>;
  [field: string]: unknown;
}

export interface Entry<B extends Body = Body> {
  id: string;
  collection: string;
  /** As in a manifest. */
  kind: string;
  /** What the API shows. */
  body: B;
  createdAt: number;
  /** An operation on it is under way, and others are refused. */
  busy?: boolean;
  /** The id of what it was made as a part of. */
  partOf?: string;
}

export interface Operation {
  status: 'RUNNING' | 'DONE';
  [field: string]: unknown;
}

export const fingerprint = (google: Google): string =>
  Buffer.from(String(++google.serial).padStart(8, '0')).toString('base64');

export const numericId = (google: Google): string => `7${String(++google.serial).padStart(17, '0')}`;

export function emit(google: Google, action: Effect['action'], entry: Entry, cause?: string): void {
  google.world.emit({ action, kind: entry.kind, id: entry.id, resource: entry, cause });
}

export function checkFree({ resources }: Google, id: string): void {
  if (resources.has(id)) throw alreadyExists(id);
}

export function add<B extends Body>(google: Google, id: string, kind: string, body: B, partOf?: string): Entry<B> {
  checkFree(google, id);
  const [home, collection = '', now] = [homeOf(id), id.split('/').at(-2), google.world.now()];
  const scope = home.split('/')[2];
  const whole = {
    ...body,
    kind: `compute#${collection.slice(0, -1)}`,
    id: numericId(google),
    creationTimestamp: new Date(now).toISOString(),
    selfLink: link(id),
    ...(scope !== 'global' && { [scope === 'zones' ? 'zone' : 'region']: link(home) }),
  };
  const entry = { id, collection, kind, body: whole, createdAt: now, partOf };
  google.resources.set(id, entry);
  emit(google, 'create', entry);
  return entry;
}

export function drop(google: Google, entry: Entry): void {
  google.resources.delete(entry.id);
  emit(google, 'gone', entry);
}

export function get<B extends Body>({ resources }: Google, id: string, collection?: string): Entry<B> {
  const entry = resources.get(id);
  if (!entry || (collection && entry.collection !== collection)) throw notFound(id);
  return entry as Entry<B>;
}

/** A resource that is made from another needs that one to be at rest. */
export function source<B extends Body>(google: Google, id: string, collection: string): Entry<B> {
  const entry = get<B>(google, id, collection);
  if (entry.body.status !== undefined && entry.body.status !== 'READY') throw notReady(id);
  return entry;
}

export function entriesOf<B extends Body>({ resources }: Google, collection: string): Entry<B>[] {
  return [...resources.values()].filter((entry) => entry.collection === collection) as Entry<B>[];
}
