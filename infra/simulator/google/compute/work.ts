import * as z from 'zod';
import { checkFingerprint, parsed } from '../errors.ts';
import type { Google } from '../state.ts';
import { type Body, drop, type Entry, emit, fingerprint, labelsShape } from './store.ts';

/** What a changing call sets going. */
export interface Work {
  /** It takes no other change meanwhile. */
  target: Entry;
  /** For delays, holds and failures. */
  name: string;
  ms: number;
  /** The disk of an attach, which takes none either. */
  alsoLocks?: Entry;
  warnings?: { code: string; message: string }[];
  finish?(): void;
  /** Runs in place of `finish` when the operation is made to fail. */
  undo?(): void;
}

export interface Request {
  google: Google;
  home: string;
  query: URLSearchParams;
  body: unknown;
}

export interface Collection<B extends Body = Body> {
  scopes: string[];
  /** The one with this id, if Google made it by itself. */
  given?(google: Google, id: string): Body | undefined;
  /** Adds what follows from other resources. */
  view?(google: Google, id: string, body: Body): Body;
  insert(request: Request): Work;
  remove(request: Request, entry: Entry<B>): Work;
  /** By `POST` and a name, or by `PATCH` or `PUT` alone. */
  methods?: Record<string, (request: Request, entry: Entry<B>) => Work>;
  /** Methods that only read. */
  reads?: Record<string, (request: Request, entry: Entry<B>) => object>;
}

/** The usual create: the resource shows at once, is ready when the operation ends, and vanishes if that fails. */
export function creating(google: Google, entry: Entry, name: string, ms: number): Work {
  const finish = (): void => {
    if (entry.body.status) entry.body.status = 'READY';
  };
  return { target: entry, name, ms, finish, undo: () => drop(google, entry) };
}

export function deleting(google: Google, entry: Entry, name: string, ms: number): Work {
  const { status } = entry.body;
  emit(google, 'delete', entry);
  if (status) entry.body.status = 'DELETING';
  return {
    target: entry,
    name,
    ms,
    finish: () => drop(google, entry),
    undo: () => Object.assign(entry.body, { status }),
  };
}

/** A change that shows at once, and is taken back if its operation fails. */
export function changing(entry: Entry, name: string, changes: object, ms = 50): Work {
  const before = Object.fromEntries(Object.keys(changes).map((key) => [key, entry.body[key]]));
  Object.assign(entry.body, changes);
  return { target: entry, name, ms, undo: () => Object.assign(entry.body, before) };
}

const labelling = z.object({ labels: labelsShape.default({}), labelFingerprint: z.string() });

export function setLabels({ google, body }: Request, entry: Entry): Work {
  const { labels, labelFingerprint } = parsed(labelling, body);
  checkFingerprint(labelFingerprint, entry.body.labelFingerprint);
  return changing(entry, 'gce_set_labels', { labels, labelFingerprint: fingerprint(google) });
}
