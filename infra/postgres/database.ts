import { setTimeout as sleep } from 'node:timers/promises';
import type { PoolClient } from 'pg';
import { digest, getOrAdd, type Log, MINUTE, ProviderError, SECOND } from '../../shared/base/index.ts';
import type { Address } from './address.ts';
import { Connections } from './connections.ts';
import { failureOf, Outage } from './failures.ts';
import { migrate, versionOf } from './schema.ts';

const MOST_CONNECTIONS = 8;
const RETRY_MS = SECOND / 2;
/** Nothing would run a command again, so it sits out a long outage. */
const COMMAND_PATIENCE_MS = 5 * MINUTE;
/** Enough for a restart. After that a server's caller gets an answer, and its message is delivered again. */
const SERVER_PATIENCE_MS = 8 * SECOND;

interface OpenOptions {
  readOnly?: boolean;
  log: Log;
}

/** Pawl's tables in PostgreSQL. Every statement is a transaction of its own, so a worker that is cut off holds no lock. */
export class Database {
  readonly name: string;
  /** When a statement last met an outage, by `performance.now`. */
  outageAt = Number.NEGATIVE_INFINITY;
  readonly #options: OpenOptions;
  readonly #connections: Connections;
  /** For the heartbeat, which must not wait behind the work. */
  readonly #reserved: Connections;
  readonly #statements = new Map<string, string>();
  #patienceMs = COMMAND_PATIENCE_MS;
  #hasTables = true;
  #isDown = false;
  #changedAt = 0;
  #failure: ProviderError | undefined;

  /** Makes or migrates the tables, unless it is to read only. A database that cannot be reached is told at once. */
  static async open(address: Address, options: OpenOptions): Promise<Database> {
    const database = new Database(address, options);
    try {
      await database.#connections.use((client) => database.#prepare(client));
      return database;
    } catch (error) {
      await database.close();
      if (error instanceof ProviderError) throw error;
      // The driver has no code for this.
      if (address.mayBePlain && /does not support SSL/.test(String(error)))
        return Database.open({ ...address, mayBePlain: false, config: { ...address.config, ssl: false } }, options);
      throw failureOf(address.name, error);
    }
  }

  private constructor({ name, config }: Address, options: OpenOptions) {
    this.name = name;
    this.#options = options;
    this.#connections = new Connections(config, MOST_CONNECTIONS);
    this.#reserved = new Connections(config, 1);
  }

  beServer(): void {
    this.#patienceMs = SERVER_PATIENCE_MS;
  }

  /** Runs a statement once. Throws an `Outage` if that may have failed for the moment, or may even have worked. */
  async query<Row>(text: string, values: unknown[] = [], { isUrgent = false } = {}): Promise<Row[]> {
    if (this.#failure) throw this.#failure;
    const name = getOrAdd(this.#statements, text, () => digest(text));
    const began = performance.now();
    try {
      const connections = isUrgent ? this.#reserved : this.#connections;
      const { rows } = await connections.use((client) => client.query({ name, text, values }));
      this.#note(began);
      return rows;
    } catch (error) {
      const failure = this.#failure ?? failureOf(this.name, error);
      if (failure instanceof Outage) this.#note(began, failure);
      // Until something makes the tables, a command that only looks finds nothing.
      else if (!this.#hasTables && !this.#failure) return [];
      else if (failure instanceof ProviderError) this.stop(failure);
      throw failure;
    }
  }

  /** Repeats `attempt` through an outage, for a time. */
  async patiently<T>(attempt: (isRepeat: boolean) => Promise<T>): Promise<T> {
    const began = performance.now();
    for (let isRepeat = false; ; isRepeat = true) {
      try {
        return await attempt(isRepeat);
      } catch (error) {
        if (!(error instanceof Outage) || performance.now() - began > this.#patienceMs) throw error;
        await sleep(RETRY_MS * (0.5 + Math.random()));
      }
    }
  }

  /** For a statement that does no harm if it runs twice. */
  repeat<Row>(text: string, values?: unknown[]): Promise<Row[]> {
    return this.patiently(() => this.query<Row>(text, values));
  }

  /** Gives `read` a connection to itself. An outage ends it. */
  async *stream<T>(read: (client: PoolClient) => AsyncIterable<T>): AsyncGenerator<T> {
    try {
      if (this.#hasTables) yield* this.#connections.stream(read);
    } catch (error) {
      throw failureOf(this.name, error);
    }
  }

  assertWritable(): void {
    if (this.#options.readOnly) throw new ProviderError('store', `PostgreSQL's ${this.name} is open to read only`);
  }

  /** From now on, everything is refused with this failure. */
  stop(failure: ProviderError): void {
    this.#failure ??= failure;
  }

  isStoppedBy(error: unknown): boolean {
    return error !== undefined && error === this.#failure;
  }

  async close(): Promise<void> {
    this.stop(new ProviderError('store', `PostgreSQL's ${this.name} is closed`));
    await Promise.all([this.#connections.close(), this.#reserved.close()]);
  }

  async #prepare(client: PoolClient): Promise<void> {
    if (this.#options.readOnly) this.#hasTables = (await versionOf(client, this.name)) > 0;
    else await migrate(client, this.name);
  }

  /** Logs an outage once, and its end once. A statement from before the last change says nothing new. */
  #note(began: number, outage?: Outage): void {
    if (outage) this.outageAt = performance.now();
    if (this.#isDown === Boolean(outage) || began < this.#changedAt) return;
    this.#isDown = !this.#isDown;
    this.#changedAt = performance.now();
    if (outage) this.#options.log('warn', 'Waiting for the database', { reason: outage.message });
    else this.#options.log('info', 'The database is back');
  }
}
