import { laneOfWorker } from '../worker/queue.ts';
import type { Pool } from '../worker/routing.ts';
import type { Database } from './database.ts';

/** The waiting messages of one stack in one pool. */
export interface Lane {
  pool: Pool;
  stack: string;
}

const WORKER_LANES = laneOfWorker('local-*');

/**
 * Stacks take turns. A lane's turn comes when its first message is due, and a lane that was served goes to the back
 * of the line. Every method is an index look-up, and runs inside the caller's `read` or `write`.
 */
export class Lanes {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** A message of this lane will be due at `due`. */
  expect({ pool, stack }: Lane, due: number): void {
    this.#database
      .sql(
        `INSERT INTO lanes (pool, stack, turn) VALUES (?, ?, ?)
         ON CONFLICT DO UPDATE SET turn = excluded.turn WHERE excluded.turn < turn`,
      )
      .run(pool, stack, due);
  }

  /** The front of the line, whether or not its turn has come. */
  first(pool: Pool, limit: number, worker: string, stacks?: readonly string[]): (Lane & { turn: number })[] {
    type Row = Lane & { turn: number };
    if (!stacks) {
      return this.#database
        .sql<Row>(
          `SELECT pool, stack, turn FROM lanes WHERE pool = ? AND (+stack = ? OR stack NOT GLOB '${WORKER_LANES}')
           ORDER BY turn, rowid LIMIT +?`,
        )
        .all(pool, laneOfWorker(worker), limit);
    }
    // `+turn` keeps SQLite from walking every other stack's lane in order of turn.
    return this.#database
      .sql<Row>(
        `SELECT pool, stack, turn FROM lanes WHERE pool = ? AND stack IN (SELECT value FROM json_each(?))
         ORDER BY +turn, rowid LIMIT +?`,
      )
      .all(pool, JSON.stringify([...stacks, laneOfWorker(worker)]), limit);
  }

  /** The workers that have something waiting in their own lane. */
  workers(): string[] {
    return this.#database
      .sql<{ stack: string }>(`SELECT stack FROM lanes WHERE pool = 'requests' AND stack GLOB '${WORKER_LANES}'`)
      .all()
      .map(({ stack }) => stack.slice(1));
  }

  /** The new row sorts after others with the same turn. A lane with nothing waiting gets none. */
  sendToBack({ pool, stack }: Lane, now: number): void {
    this.#database.sql('DELETE FROM lanes WHERE pool = ? AND stack = ?').run(pool, stack);
    this.#database
      .sql(
        `INSERT INTO lanes (pool, stack, turn)
         SELECT pool, stack, max(due, ?) FROM messages WHERE pool = ? AND stack = ? AND holder IS NULL
         ORDER BY due LIMIT 1`,
      )
      .run(now, pool, stack);
  }
}
