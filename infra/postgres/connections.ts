import { Socket } from 'node:net';
import pg from 'pg';
import { SECOND } from '../../shared/base/index.ts';

/** Well within the settle window: a step whose lease was stored must not make its call much later. */
const ANSWER_MS = 10 * SECOND;

/**
 * A queue's tables swing between empty and large, and a plan that was made for an empty one must still use the
 * indexes. A compare-and-set must see the latest row, and a lease must outlast a crash of PostgreSQL.
 */
const SESSION = `
  SET statement_timeout = ${ANSWER_MS}; SET idle_in_transaction_session_timeout = ${ANSWER_MS / 2};
  SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
  SET default_transaction_isolation = 'read committed';
  SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`;

/** A pool in which nothing waits for ever, not even on a connection that a broken network left hanging. */
export class Connections {
  readonly #pool: pg.Pool;
  readonly #sockets = new Set<Socket>();
  readonly #prepared = new WeakSet<pg.PoolClient>();

  constructor(config: pg.ClientConfig, most: number) {
    this.#pool = new pg.Pool({
      ...config,
      max: most,
      connectionTimeoutMillis: ANSWER_MS,
      query_timeout: ANSWER_MS,
      keepAlive: true,
      keepAliveInitialDelayMillis: ANSWER_MS,
      stream: () => this.#newSocket(),
    });
    // Whoever uses a broken connection hears of it, and an idle one is just dropped.
    this.#pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  }

  /** A connection on which anything failed is closed, which also rolls back its transaction. */
  async use<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect();
    try {
      if (!this.#prepared.has(client)) await client.query(SESSION);
      this.#prepared.add(client);
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw error;
    }
  }

  /** For a long read. Its connection is closed afterwards, even if the reader stops early. */
  async *stream<T>(read: (client: pg.PoolClient) => AsyncIterable<T>): AsyncGenerator<T> {
    const client = await this.#pool.connect();
    try {
      yield* read(client);
    } finally {
      client.release(true);
    }
  }

  /** Says goodbye where it can, and cuts the rest. */
  async close(): Promise<void> {
    void this.#pool.end().catch(() => {});
    await new Promise((resolve) => setImmediate(resolve));
    for (const socket of this.#sockets) socket.destroy();
  }

  #newSocket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    return socket.once('close', () => this.#sockets.delete(socket));
  }
}
