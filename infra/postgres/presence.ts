import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { jsonIn, SECOND } from '../../shared/base/index.ts';
import { type Role, type Roles, Roster, roleSchema } from '../worker/peers.ts';
import type { Database } from './database.ts';
import { ifNewer } from './schema.ts';

const BEAT_MS = SECOND;
const SILENCE_MS = 8 * SECOND;
const LEAVE_MS = SECOND;

/** Starts each worker's name, so that its lane is told from those of Pawl's own stacks, such as a sweep's. */
export const WORKER_PREFIX = 'postgres-';

/** By the database's clock, so the workers' clocks need not agree on it. */
export const IS_ALIVE = `seen_at > now() - interval '${SILENCE_MS} milliseconds'`;

const BEAT = `INSERT INTO pawl.workers VALUES ($1, now(), $2)
  ON CONFLICT (name) DO UPDATE SET seen_at = excluded.seen_at, role = excluded.role`;
const LOOK = `SELECT version, name, role, ${IS_ALIVE} AS alive FROM pawl.installation LEFT JOIN pawl.workers ON true`;
const LEAVE = `UPDATE pawl.workers SET seen_at = now() - interval '${SILENCE_MS} milliseconds' WHERE name = $1`;
// The row of a worker that has ended stays for longer than its leases.
const TIDY = `DELETE FROM pawl.workers WHERE name IN (
  SELECT name FROM pawl.workers WHERE seen_at < now() - interval '10 minutes' FOR UPDATE SKIP LOCKED)`;

interface Row {
  version: number;
  name: string | null;
  role: string | null;
  alive: boolean;
}

/**
 * Which workers are alive. Each renews a row every second, and has ended when it has not for eight. One that was only
 * cut off does no harm: it can store no lease, so it starts no call, and its calls under way are as a killed worker's.
 */
export class Presence extends Roster {
  /** The machine and the process id are there for people. */
  readonly worker =
    `${WORKER_PREFIX}${hostname().replace(/[^\w.-]/g, '')}-${process.pid}-${randomBytes(8).toString('hex')}`;
  readonly #database: Database;
  readonly #readOnly: boolean;
  readonly #leaving = new AbortController();
  #role: Role | undefined;
  #known = { at: 0, rows: new Map<string | null, Row>() };
  #beatAt: number | undefined;
  #doubtUntil = 0;

  constructor(database: Database, readOnly = false) {
    super();
    this.#database = database;
    this.#readOnly = readOnly;
  }

  /** Must come before the worker's name is written anywhere, since the messages of a name without a row are freed. */
  async enter(): Promise<void> {
    if (!this.#readOnly) await this.#database.repeat(TIDY);
    await this.#database.patiently(() => this.#beat());
    void this.#keepBeating();
  }

  /** Spares the others the wait. If the database does not answer, they have it all the same. */
  async leave(): Promise<void> {
    this.#leaving.abort();
    if (this.#readOnly) return;
    // On the heartbeat's connection, so that it comes after the last beat.
    const left = this.#database.query(LEAVE, [this.worker], { isUrgent: true }).catch(() => {});
    await Promise.race([left, sleep(LEAVE_MS, undefined, { ref: false })]);
  }

  /** Reads the others' rows. If a newer Pawl has migrated the tables since this one started, that stops this one. */
  async look({ isUrgent = false } = {}): Promise<void> {
    const at = performance.now();
    const rows = await this.#database.query<Row>(LOOK, [], { isUrgent });
    const refusal = ifNewer(rows[0]?.version ?? 0, this.#database.name);
    if (refusal) this.#database.stop(refusal);
    if (at > this.#known.at) this.#known = { at, rows: new Map(rows.map((row) => [row.name, row])) };
  }

  /** After an outage every worker is silent, so each gets time to come back before it is taken to have ended. */
  canJudge(): boolean {
    const now = performance.now();
    return now >= this.#doubtUntil && now - (this.#beatAt ?? now) < SILENCE_MS / 2;
  }

  hasEnded(worker: string): boolean {
    return worker !== this.worker && this.#known.rows.get(worker)?.alive === false && this.canJudge();
  }

  isAlone(): boolean {
    return [...this.#known.rows.keys()].every((name) => name === null || name === this.worker || this.hasEnded(name));
  }

  isAwake(worker: string): boolean {
    return this.#known.rows.has(worker) && !this.hasEnded(worker);
  }

  protected async announce(role: Role): Promise<() => void> {
    this.#role = role;
    await this.#database.patiently(() => this.#beat());
    if (role.isServer) this.#database.beServer();
    return () => {};
  }

  protected others(): Roles {
    return [...this.#known.rows.values()].flatMap(({ name, role: text }): Roles => {
      if (name === null || text === null || name === this.worker || this.hasEnded(name)) return [];
      const role = roleSchema.safeParse(jsonIn(text)).data;
      return role ? [[name, role]] : [];
    });
  }

  async #keepBeating(): Promise<void> {
    for (;;) {
      await sleep(BEAT_MS, undefined, { ref: false });
      if (this.#leaving.signal.aborted) return;
      // The database logs an outage, and any other failure reaches whoever uses it next.
      await this.#beat().catch(() => {});
    }
  }

  async #beat(): Promise<void> {
    const values = [this.worker, this.#role && JSON.stringify(this.#role)];
    if (!this.#readOnly) await this.#database.query(BEAT, values, { isUrgent: true });
    await this.look({ isUrgent: true });
    const now = performance.now();
    if (now - (this.#beatAt ?? now) >= SILENCE_MS / 2) this.#doubtUntil = now + SILENCE_MS;
    this.#beatAt = now;
  }
}
