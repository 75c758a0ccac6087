import { type Clock, MINUTE, ProviderError } from '../../shared/base/index.ts';
import type { QueueName, Sending } from '../../shared/engine/index.ts';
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
import { type Pool, poolOf, stackOfText } from '../worker/routing.ts';
import type { Database } from './database.ts';
import { type Lane, Lanes } from './lanes.ts';

/** A worker that is alive and holds a message this long is taken to be suspended. */
const LONGEST_HOLD_MS = 5 * MINUTE;

/** Losing one of these writes in a power cut only delivers a message again, so they wait for no fsync. */
const REPEATABLE = { durable: false };

const TAKEN = 'id AS row, queue, pool, stack, queued_at AS queuedAt, holder, failures, deaths, body';

export class SqliteQueue implements WorkQueue {
  /** Looking is one index read. */
  readonly pace = { lookMs: 50, reclaimMs: 250 };
  readonly #database: Database;
  readonly #clock: Pick<Clock, 'now'>;
  readonly #lanes: Lanes;
  readonly #worker: string | undefined;
  readonly #listeners = new Set<() => void>();

  /** `worker` is the one that sends through this object. */
  constructor(database: Database, clock: Pick<Clock, 'now'>, worker?: string) {
    this.#database = database;
    this.#clock = clock;
    this.#lanes = new Lanes(database);
    this.#worker = worker;
  }

  async send(sendings: Sending[]): Promise<void> {
    if (sendings.length === 0) return;
    const now = this.#clock.now();
    const inserts = sendings.map((sending) => {
      const { queue, message, delayMs = 0 } = sending;
      const body = JSON.stringify(message);
      const stack = laneOf(sending, this.#worker);
      return () => this.#insert(queue, stack, body, now, now + Math.max(0, Math.ceil(delayMs)));
    });
    await this.#add(inserts);
  }

  async sendText(queue: QueueName, body: string, worker?: string, delayMs = 0): Promise<void> {
    const now = this.#clock.now();
    const stack = worker === undefined ? stackOfText(body) : laneOfWorker(worker);
    await this.#add([() => this.#insert(queue, stack, body, now, now + Math.ceil(delayMs))]);
  }

  onSend(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  nextDue(pool: Pool, stacks?: readonly string[], worker = ''): Promise<number> {
    return this.#database.read(() => this.#lanes.first(pool, 1, worker, stacks)[0]?.turn ?? Number.POSITIVE_INFINITY);
  }

  backlog(): Promise<Backlog[]> {
    const sql = `SELECT queue, count(*) AS count, min(due) AS oldest FROM messages
                 WHERE holder IS NULL AND due <= ? GROUP BY queue`;
    return this.#database.read(() => this.#database.sql<Backlog>(sql).all(this.#clock.now()));
  }

  take(holder: string, pool: Pool, limit: number, stacks?: readonly string[], batch = 1): Promise<Taken[]> {
    return this.#database.write(() => {
      const now = this.#clock.now();
      const taken: Taken[] = [];
      while (taken.length < limit) {
        const room = limit - taken.length;
        const lanes = this.#lanes
          .first(pool, Math.ceil(room / batch), holder, stacks)
          .filter(({ turn }) => turn <= now);
        if (lanes.length === 0) break;
        for (const lane of lanes) taken.push(...this.#takeFrom(lane, holder, Math.floor(room / lanes.length), now));
      }
      return taken;
    }, REPEATABLE);
  }

  async acknowledge(message: Taken): Promise<void> {
    await this.#database.write(() => this.#delete(message), REPEATABLE);
  }

  fail(message: Taken, reason: string): Promise<'again' | 'dead'> {
    return this.#database.write(() => this.#settle(message, afterFailure(message, reason)), REPEATABLE);
  }

  /** A disk or a file that has failed does not mend itself. */
  isFatal(error: unknown): boolean {
    return error instanceof ProviderError && error.problem.code === 'store';
  }

  /** Frees the messages of workers that have ended, and those that a suspended one has held for too long. */
  async reclaim(self: string, hasEnded: (worker: string) => boolean): Promise<void> {
    const holders = await this.#database.read(() =>
      this.#database
        .sql<{ holder: string; since: number }>(
          'SELECT holder, min(due) AS since FROM messages WHERE holder IS NOT NULL AND holder != ? GROUP BY holder',
        )
        .all(self),
    );
    for (const { holder, since } of holders) {
      const overdueBefore = this.#clock.now() - LONGEST_HOLD_MS;
      if (hasEnded(holder)) {
        await this.#database.write(() => {
          for (const message of this.#heldBy(holder)) this.#settle(message, afterDeath(message));
        }, REPEATABLE);
      } else if (since <= overdueBefore) {
        await this.#database.write(() => {
          for (const message of this.#heldBy(holder, overdueBefore)) this.#putBack(message, 0);
        }, REPEATABLE);
      }
    }
    for (const worker of await this.#database.read(() => this.#lanes.workers())) {
      if (worker !== self && hasEnded(worker)) await this.#database.write(() => this.#share(worker), REPEATABLE);
    }
  }

  /** Moves what a worker published, and did not live to take in, to the lanes of its stacks. */
  #share(worker: string): void {
    const own: Lane = { pool: 'requests', stack: laneOfWorker(worker) };
    const waiting = this.#database
      .sql<{ id: number; due: number; body: string }>(
        'SELECT id, due, body FROM messages WHERE pool = ? AND stack = ? AND holder IS NULL',
      )
      .all(own.pool, own.stack);
    for (const { id, due, body } of waiting) {
      const stack = stackOfText(body);
      this.#database.sql('UPDATE messages SET stack = ? WHERE id = ?').run(stack, id);
      this.#lanes.expect({ pool: own.pool, stack }, due);
    }
    this.#lanes.sendToBack(own, this.#clock.now());
  }

  async #add(inserts: (() => void)[]): Promise<void> {
    await this.#database.write(() => {
      for (const insert of inserts) insert();
    });
    for (const listener of this.#listeners) listener();
  }

  #insert(queue: QueueName, stack: string, body: string, now: number, due: number): void {
    const pool = poolOf(queue);
    this.#database
      .sql('INSERT INTO messages (queue, pool, stack, queued_at, due, body) VALUES (?, ?, ?, ?, ?, ?)')
      .run(queue, pool, stack, now, due, body);
    this.#lanes.expect({ pool, stack }, due);
  }

  #takeFrom(lane: Lane, holder: string, limit: number, now: number): Taken[] {
    const taken = this.#database
      .sql<Taken>(
        `UPDATE messages SET holder = ?, due = ? WHERE id IN (
           SELECT id FROM messages WHERE pool = ? AND stack = ? AND holder IS NULL AND due <= ? ORDER BY due LIMIT +?
         ) RETURNING ${TAKEN}`,
      )
      .all(holder, now, lane.pool, lane.stack, now, limit);
    this.#lanes.sendToBack(lane, now);
    // RETURNING keeps no order, and requests should start in the order that they came.
    return taken.sort((a, b) => Number(a.row) - Number(b.row));
  }

  #heldBy(holder: string, takenBy: number = Number.MAX_SAFE_INTEGER): Taken[] {
    return this.#database
      .sql<Taken>(`SELECT ${TAKEN} FROM messages WHERE holder = ? AND due <= ?`)
      .all(holder, takenBy);
  }

  #settle(message: Taken, fate: Fate): 'again' | 'dead' {
    if ('again' in fate) {
      this.#putBack(fate.again, fate.delayMs);
      return 'again';
    }
    const now = this.#clock.now();
    if (this.#delete(message)) this.#insert('dead-letter', message.stack, JSON.stringify(fate.letter), now, now);
    return 'dead';
  }

  // These two check the holder, since a message may have been reclaimed from a worker that then goes on.

  #putBack(message: Taken, delayMs: number): void {
    const due = this.#clock.now() + Math.ceil(delayMs);
    const { changes } = this.#database
      .sql('UPDATE messages SET holder = NULL, due = ?, failures = ?, deaths = ? WHERE id = ? AND holder = ?')
      .run(due, message.failures, message.deaths, message.row, message.holder);
    if (changes === 1) this.#lanes.expect(message, due);
  }

  #delete({ row, holder }: Taken): boolean {
    return this.#database.sql('DELETE FROM messages WHERE id = ? AND holder = ?').run(row, holder).changes === 1;
  }
}
