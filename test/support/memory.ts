import type { Clock } from '../../shared/base/host.ts';
import type { QueueName } from '../../shared/engine/model/message.ts';
import type { Delivery, Item, Key, Queue, Sending, Store } from '../../shared/engine/model/ports.ts';

/** Time that passes only when a test says so. */
export class VirtualClock implements Clock {
  time = Date.UTC(2030, 0, 1);
  #gathering: Promise<void> | undefined;

  now = () => this.time;

  advance(ms: number) {
    this.time += ms;
  }

  gather() {
    this.#gathering ??= new Promise((resolve) =>
      setImmediate(() => {
        this.#gathering = undefined;
        resolve();
      }),
    );
    return this.#gathering;
  }
}

export class MemoryStore implements Store {
  readonly partitions = new Map<string, Map<string, Item & { due?: number }>>();
  #versions = 0;

  get items() {
    return [...this.partitions.values()].flatMap((items) => [...items.values()]);
  }

  /** The items but for the audit log, which only grows. */
  get state() {
    return this.items.filter(({ key }) => !key.partition.startsWith('audit'));
  }

  get nextDue() {
    return this.items.reduce((earliest, { due }) => Math.min(earliest, due ?? Infinity), Infinity);
  }

  /** Puts a backup of `items` in the place of all that it holds. */
  restore(items: MemoryStore['items']) {
    this.partitions.clear();
    for (const item of items) {
      const { partition, id } = item.key;
      this.partitions.set(partition, (this.partitions.get(partition) ?? new Map()).set(id, item));
    }
  }

  async get({ partition, id }: Key) {
    const item = this.partitions.get(partition)?.get(id);
    return item && { key: item.key, body: item.body, version: item.version };
  }

  async put(key: Key, body: string, version: string | undefined, due?: number) {
    const items = this.partitions.get(key.partition) ?? new Map();
    if (items.get(key.id)?.version !== version) return undefined;
    const next = String(++this.#versions);
    this.partitions.set(key.partition, items.set(key.id, { key, body, version: next, due }));
    return next;
  }

  async remove({ partition, id }: Key, version: string) {
    const items = this.partitions.get(partition);
    return items?.get(id)?.version === version && items.delete(id);
  }

  async list(partition: string, from: string, limit: number) {
    return [...(this.partitions.get(partition)?.values() ?? [])]
      .filter(({ key }) => key.id >= from)
      .sort((a, b) => (a.key.id < b.key.id ? -1 : 1))
      .slice(0, limit)
      .map(({ key, body, version }) => ({ key, body, version }));
  }

  async overdue(now: number, limit: number) {
    return this.items
      .filter(({ due }) => due !== undefined && due <= now)
      .sort((a, b) => (a.due ?? 0) - (b.due ?? 0))
      .slice(0, limit)
      .map(({ key }) => key);
  }
}

export type Queued = Delivery & { queue: QueueName; dueAt: number };

export class MemoryQueue implements Queue {
  messages: Queued[] = [];
  readonly #clock: Clock;
  #ids = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get nextDue() {
    return this.messages.reduce((earliest, { dueAt }) => Math.min(earliest, dueAt), Infinity);
  }

  async send(sendings: Sending[]) {
    for (const { queue, message, delayMs } of sendings) this.sendText(queue, JSON.stringify(message), delayMs);
  }

  sendText(queue: QueueName, body: string, delayMs = 0) {
    const queuedAt = this.#clock.now();
    this.messages.push({ id: `m${++this.#ids}`, queue, body, queuedAt, dueAt: queuedAt + Math.ceil(delayMs) });
  }

  /** Removes and gives what is due, from one queue or from all. */
  take(only?: QueueName) {
    const isDue = ({ queue, dueAt }: Queued) => dueAt <= this.#clock.now() && (!only || queue === only);
    const due = this.messages.filter(isDue);
    this.messages = this.messages.filter((message) => !isDue(message));
    return due;
  }
}

/** A small seeded generator (SplitMix32), so that a run can be replayed. */
export function seeded(seed: number) {
  let state = Math.imul(seed + 1, 0x85ebca6b);
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  };
}
