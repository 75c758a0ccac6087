import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import PgBoss from 'pg-boss';
import { type Clock, SECOND } from '../../shared/base/index.ts';
import type { QueueName, Sending } from '../../shared/engine/index.ts';
import { Batcher } from '../batcher.ts';
import {
  afterDeath,
  afterFailure,
  type Backlog,
  type Fate,
  laneOf,
  laneOfWorker,
  type Taken,
  type WorkQueue,
} from '../worker/queue.ts';
import { type Pool, stackOfText } from '../worker/routing.ts';
import type { Database } from './database.ts';
import { Outage } from './failures.ts';
import {
  ABANDONED,
  BACKLOG,
  type JobRow,
  keyOfLane,
  type Message,
  NEXT_DUE,
  PUT_BACK,
  SHARE,
  TAKE,
  toJob,
  toTaken,
} from './jobs.ts';
import type { Presence } from './presence.ts';
import { QUEUE_SCHEMA } from './schema.ts';

const BATCH = { window: nextTurn, items: 500 };
const BATCH_BYTES = 2 * 1024 * 1024;
const OUTAGE_PAUSE_MS = SECOND / 2;

/** The worker's side of it waits out an outage: a message that could not be settled is reclaimed afterwards. */
export class PostgresQueue implements WorkQueue {
  readonly pace = { lookMs: 100, reclaimMs: SECOND };
  readonly #database: Database;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #presence: Presence;
  readonly #boss: PgBoss;
  readonly #listeners = new Set<() => void>();
  /** What this worker knows that it holds, and since when. */
  readonly #held = new Map<Taken, number>();
  readonly #inserts = new Batcher<Message, unknown>(
    { ...BATCH, bytes: { most: BATCH_BYTES, of: ({ body }) => body.length } },
    (messages) => this.#boss.insert(messages.map(toJob)),
  );
  readonly #deletes = new Batcher<Taken, unknown, Pool>(BATCH, (messages, pool) =>
    this.#boss.deleteJob(pool, messages.map(idOf)),
  );

  constructor(database: Database, clock: Pick<Clock, 'now'>, presence: Presence) {
    this.#database = database;
    this.#clock = clock;
    this.#presence = presence;
    // It is never started: the worker is Pawl's, and a job that is done is deleted, so there is nothing to maintain.
    this.#boss = new PgBoss({
      schema: QUEUE_SCHEMA,
      db: { executeSql: async (text, values) => ({ rows: await database.repeat(text, values) }) },
    });
  }

  send(sendings: Sending[]): Promise<void> {
    const queuedAt = this.#clock.now();
    return this.#add(
      sendings.map((sending) => ({
        queue: sending.queue,
        lane: laneOf(sending, this.#presence.worker),
        isPinned: sending.pinned,
        body: JSON.stringify(sending.message),
        queuedAt,
        due: queuedAt + Math.max(0, Math.ceil(sending.delayMs ?? 0)),
      })),
    );
  }

  sendText(queue: QueueName, body: string, worker?: string, delayMs = 0): Promise<void> {
    const now = this.#clock.now();
    const lane = worker === undefined ? stackOfText(body) : laneOfWorker(worker);
    return this.#add([
      { queue, lane, isPinned: worker !== undefined, body, queuedAt: now, due: now + Math.ceil(delayMs) },
    ]);
  }

  onSend(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  async nextDue(pool: Pool, stacks?: readonly string[], worker = ''): Promise<number> {
    const rows = await unlessDown(
      this.#database.query<{ due: number | null }>(NEXT_DUE, lanesOf(pool, worker, stacks)),
    );
    return rows?.[0]?.due ?? Number.POSITIVE_INFINITY;
  }

  async take(holder: string, pool: Pool, limit: number, stacks?: readonly string[], batch = 1): Promise<Taken[]> {
    this.#database.assertWritable();
    const values = [...lanesOf(pool, holder, stacks), new Date(this.#clock.now()), holder, limit, batch];
    const taking = this.#database.query<JobRow>(TAKE, values).then(async (rows) => {
      // A step must know of the worker that sent its message, and that the one who last held it has ended.
      if (rows.length > 0) await this.#presence.look();
      return rows.map(toTaken);
    });
    const taken = (await unlessDown(taking)) ?? [];
    for (const message of taken) this.#held.set(message, performance.now());
    // RETURNING keeps no order, and requests should start in the order that they came.
    return taken.sort((a, b) => a.queuedAt - b.queuedAt);
  }

  async acknowledge(message: Taken): Promise<void> {
    await unlessDown(this.#deletes.add(message.pool, message));
    this.#held.delete(message);
  }

  async fail(message: Taken, reason: string): Promise<'again' | 'dead'> {
    // Whatever the error says, an outage during the step may be its cause. `reclaim` frees it, with nothing counted.
    const isExcused = this.#database.outageAt >= (this.#held.get(message) ?? Number.POSITIVE_INFINITY);
    const fate = isExcused ? undefined : afterFailure(message, reason);
    if (fate) await unlessDown(this.#settle([[message, fate]]));
    this.#held.delete(message);
    return fate && 'letter' in fate ? 'dead' : 'again';
  }

  /** One damaged record must not stop every server, so its message becomes a dead letter. */
  isFatal(error: unknown): boolean {
    return this.#database.isStoppedBy(error);
  }

  /** Also frees what this worker holds and is not working on, as when the answer to a `take` was lost. */
  async reclaim(self: string): Promise<void> {
    const canJudge = this.#presence.canJudge();
    const values = [self, [...this.#held.keys()].map(idOf), canJudge];
    const freeing = this.#database.query<JobRow>(ABANDONED, values).then(async (rows) => {
      const fateOf = (it: Taken): Fate => (it.holder === self ? { again: it, delayMs: 0 } : afterDeath(it));
      await this.#settle(rows.map(toTaken).map((message) => [message, fateOf(message)]));
      if (canJudge) await this.#database.query(SHARE);
    });
    await unlessDown(freeing);
  }

  backlog(): Promise<Backlog[]> {
    return this.#database.repeat<Backlog>(BACKLOG, [new Date(this.#clock.now())]);
  }

  async #add(messages: Message[]): Promise<void> {
    if (messages.length === 0) return;
    this.#database.assertWritable();
    await Promise.all(new Set(messages.map((message) => this.#inserts.add('', message))));
    for (const listener of this.#listeners) listener();
  }

  async #settle(fates: [Taken, Fate][]): Promise<void> {
    const now = this.#clock.now();
    const back: object[] = [];
    for (const [message, fate] of fates) {
      if ('again' in fate) {
        const { pool, row, holder, failures, deaths } = fate.again;
        back.push({ pool, row, holder, failures, deaths, due: new Date(now + Math.ceil(fate.delayMs)) });
      } else {
        // In this order a crash can only double the letter, and two of one message are kept as one.
        await this.sendText('dead-letter', JSON.stringify(fate.letter));
        await this.#deletes.add(message.pool, message);
      }
    }
    if (back.length > 0) await this.#database.query(PUT_BACK, [JSON.stringify(back)]);
  }
}

const idOf = ({ row }: Taken): string => String(row);

function lanesOf(pool: Pool, worker: string, stacks: readonly string[] | undefined): unknown[] {
  return [pool, keyOfLane(laneOfWorker(worker)), stacks && [...new Set(stacks)].map(keyOfLane)];
}

/** In an outage it gives nothing, after a pause that keeps the worker from spinning. */
async function unlessDown<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof Outage)) throw error;
    return sleep(OUTAGE_PAUSE_MS, undefined);
  }
}
