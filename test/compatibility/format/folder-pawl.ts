import { handle } from '../../../functions/index.ts';
import { Database } from '../../../infra/local/database.ts';
import { SqliteQueue } from '../../../infra/local/queue.ts';
import { SqliteStore } from '../../../infra/local/store.ts';
import { deliveryOf, type Taken } from '../../../infra/worker/queue.ts';
import { POOLS } from '../../../infra/worker/routing.ts';
import { recover } from '../../../shared/engine/stack/recover.ts';
import { CheckingPawl } from '../../simulation/check/rig.ts';
import { seeded } from '../../support/memory.ts';

export const HOOK = 'https://hook.test';
export const TOKEN = 'a-token-for-the-fixtures';
export const SETTINGS = {
  PAWL_TOKEN: TOKEN,
  PAWL_SINKS: JSON.stringify([
    { name: 'audit', webhook: HOOK, secret: 'not-a-real-secret', types: 'pawl.stack.expiring' },
  ]),
};

/** The real functions on a real state folder, with a virtual clock and the simulated clouds. */
export class FolderPawl extends CheckingPawl {
  readonly #database: Database;
  readonly #queue: SqliteQueue;
  /** May keep a message without running it, as a worker does that is about to be killed. */
  run = (message: Taken): Promise<'done' | 'kept'> =>
    handle(this.runtime, message.queue, deliveryOf(message)).then(() => 'done');
  onFailure = (_message: Taken, error: Error): void => {
    throw error;
  };

  static async open(folder: string, worker: string, seed: number) {
    return new FolderPawl(await Database.open(folder), worker, seed);
  }

  private constructor(database: Database, worker: string, seed: number) {
    super(SETTINGS);
    this.#database = database;
    this.#queue = new SqliteQueue(database, this.clock);
    // Nothing here outlives the test, so it waits for no disk.
    const write = database.write.bind(database);
    database.write = (run) => write(run, { durable: false });
    const hasEnded = (other: string) => other !== worker;
    const store = new SqliteStore(database);
    Object.assign(this.runtime, { store, queue: this.#queue, worker, hasEnded, random: seeded(seed) });
    // New resources must not get the ids that an earlier run gave out.
    Object.assign(this.simulator.openstack.world, { random: seeded(-seed) });
    this.recordEvents();
  }

  override publish(text: string) {
    return this.#queue.sendText('intake', text);
  }

  override async until<T>(check: () => T | Promise<T>, withinMs = 7_200_000) {
    const deadline = this.clock.now() + withinMs;
    for (;;) {
      const result = await check();
      if (result) return result;
      if (this.clock.now() >= deadline) throw new Error(`It did not happen within ${withinMs} ms: ${check}`);
      await this.#work(deadline);
    }
  }

  override async pass(ms: number) {
    const deadline = this.clock.now() + ms;
    while (this.clock.now() < deadline) await this.#work(deadline);
  }

  override close() {
    return this.#database.close();
  }

  /** One at a time, so that a recording is the same each time. */
  async #work(deadline: number) {
    const { worker, hasEnded } = this.runtime;
    await this.#queue.reclaim(worker, hasEnded);
    await recover(this.runtime);
    const due = (await Promise.all(POOLS.map((pool) => this.#queue.take(worker, pool, 100)))).flat();
    for (const message of due) {
      try {
        if ((await this.run(message)) === 'done') await this.#queue.acknowledge(message);
      } catch (error) {
        this.onFailure(message, error);
        await this.#queue.fail(message, error.message);
      }
    }
    const sql =
      'SELECT min(due) AS due FROM (SELECT due FROM items UNION ALL SELECT due FROM messages WHERE holder IS NULL)';
    const next = Math.min(this.#database.sql(sql).get().due ?? deadline, deadline);
    this.clock.advance(due.length > 0 ? 1 : Math.max(1, next - this.clock.now()));
  }
}
