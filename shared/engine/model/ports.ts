import type { Host } from '../../base/index.ts';
import type { Kind } from '../../sdk/index.ts';
import type { Messages, OutboundEvent } from './message.ts';

/** Both parts are non-empty text of at most 400 characters, and may hold any printable character. */
export interface Key {
  partition: string;
  id: string;
}

export interface Item {
  key: Key;
  /** JSON text of at most 350 KB. */
  body: string;
  /** Opaque. Never repeats for a key, even after the item was removed. */
  version: string;
}

/** Single-item compare-and-set is all that the engine asks of a store. Reads are consistent, except `overdue`. */
export interface Store {
  get(key: Key): Promise<Item | undefined>;
  /**
   * Writes if the item is still at `version`, or is absent when `version` is undefined. Gives the new version, or
   * undefined if the item has moved on. Without `due`, the item leaves the overdue index.
   */
  put(key: Key, body: string, version: string | undefined, due?: number): Promise<string | undefined>;
  /** False if the item has moved on or is absent. */
  remove(key: Key, version: string): Promise<boolean>;
  /** Items in order of id, from `from` inclusive. Fewer than `limit` means that there are no more. */
  list(partition: string, from: string, limit: number): Promise<Item[]>;
  /** Keys whose due time is at or before `now`, earliest first. May lag: it suggests work and proves nothing. */
  overdue(now: number, limit: number): Promise<Key[]>;
}

/** A message, and a queue that takes it. */
export type Sending = Messages[keyof Messages] & {
  delayMs?: number;
  /** Where workers may differ in their clouds and secrets, no other takes it while the sender lives. */
  pinned?: boolean;
};

/** At least once, in any order. Throws unless every message was taken. */
export interface Queue {
  send(sendings: Sending[]): Promise<void>;
}

/** A message as a platform hands it to a function. It is acknowledged when the function returns. */
export interface Delivery {
  /** The same on every redelivery. */
  id: string;
  body: string;
  queuedAt: number;
}

/** The other workers on one store, each of which has credentials and secrets of its own. */
export interface Peers {
  /** Those that are alive and take this stack's steps. */
  workingOn(stack: string): string[];
  /** Whether a peer has lately shown that it is not suspended. */
  isAwake?(worker: string): boolean;
  /** Whether no worker at all takes this stack's steps, not even this one. */
  isIdle?(stack: string): boolean;
  /** Whether this worker's settings may stand in for those that a sender left open. Beside a server, only the server's do. */
  mayBind(): boolean;
}

/** Everything that a function is given. A platform builds one for each process. */
export interface Runtime extends Host {
  store: Store;
  queue: Queue;
  kinds: ReadonlyMap<string, Kind>;
  /** Names this process in leases. */
  worker: string;
  /** True only if the worker has certainly ended. A platform that cannot tell leaves it out. */
  hasEnded?(worker: string): boolean;
  /** Sees to it that `env` has a `PAWL_KEY`, on a platform that can make one. */
  makeKey?(): Promise<unknown>;
  /** Left out where every worker has the same settings, as in a deployment. */
  peers?: Peers;
  /** Send an outbound event to a subscriber's queue or topic, by type of sink. A platform gives those that it can reach. */
  outlets?: Partial<Record<string, (address: string, event: OutboundEvent) => Promise<void>>>;
}
