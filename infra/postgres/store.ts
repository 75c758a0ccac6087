import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Item, Key, Store } from '../../shared/engine/index.ts';
import { Batcher } from '../batcher.ts';
import type { Database } from './database.ts';
import { Outage } from './failures.ts';

const BATCH = { window: nextTurn, items: 200 };
const BATCH_BYTES = 2 * 1024 * 1024;
/** What an entry of an index can hold. Two parts of 400 characters always fit. */
const LONGEST_KEY_BYTES = 2600;

const GET = `SELECT n::integer, version, body
  FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS wanted (partition, id, n),
  LATERAL (SELECT version, body FROM pawl.items WHERE partition = wanted.partition AND id = wanted.id LIMIT 1) AS item`;
// Every batch locks its rows in the same order, so no two wait for each other.
const WRITE = `SELECT n::integer, pawl.write(partition, id, expected, version, due, body) AS won FROM (
  SELECT * FROM unnest($1::bytea[], $2::bytea[], $3::text[], $4::text[], $5::float8[], $6::bytea[])
  WITH ORDINALITY AS given (partition, id, expected, version, due, body, n) ORDER BY partition, id, n) AS sorted`;
const LIST = 'SELECT id, version, body FROM pawl.items WHERE partition = $1 AND id >= $2 ORDER BY id LIMIT $3';
const OVERDUE = 'SELECT partition, id FROM pawl.items WHERE due <= $1 ORDER BY due LIMIT $2';

interface Row {
  version: string;
  body: Buffer;
}

/** Without a body, it removes the item. */
interface Write {
  key: Key;
  expected?: string;
  version?: string;
  due?: number;
  body?: Buffer;
}

type Result = 'won' | 'lost' | 'unknown';

/** The reads of one turn of the event loop share a statement, and so do its writes. */
export class PostgresStore implements Store {
  readonly #database: Database;
  readonly #reads = new Batcher(BATCH, (keys: Key[]) => this.#read(keys));
  readonly #writes = new Batcher<Write, Map<Write | undefined, Result>>(
    { ...BATCH, bytes: { most: BATCH_BYTES, of: ({ body }) => body?.length ?? 0 } },
    (writes) => this.#writeAll(writes),
  );
  // A sequence in the database would repeat itself after a backup was restored.
  readonly #versionPrefix = randomBytes(9).toString('base64url');
  #versions = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  async get(key: Key): Promise<Item | undefined> {
    const row = (await this.#reads.add('', key)).get(key);
    return row && toItem(key.partition, key.id, row);
  }

  async put(key: Key, body: string, expected: string | undefined, due?: number): Promise<string | undefined> {
    // It would fail the writes that only share its turn.
    if (Buffer.byteLength(key.partition + key.id) > LONGEST_KEY_BYTES) throw new Error('The key is too long to store');
    const version = `${this.#versionPrefix}.${(this.#versions++).toString(36)}`;
    return (await this.#write({ key, expected, version, due, body: Buffer.from(body) })) ? version : undefined;
  }

  remove(key: Key, expected: string): Promise<boolean> {
    return this.#write({ key, expected });
  }

  async list(partition: string, from: string, limit: number): Promise<Item[]> {
    const values = [Buffer.from(partition), Buffer.from(from), limit];
    const rows = await this.#database.repeat<Row & { id: Buffer }>(LIST, values);
    return rows.map((row) => toItem(partition, row.id.toString(), row));
  }

  async overdue(now: number, limit: number): Promise<Key[]> {
    const rows = await this.#database.repeat<Record<keyof Key, Buffer>>(OVERDUE, [now, limit]);
    return rows.map(({ partition, id }) => ({ partition: partition.toString(), id: id.toString() }));
  }

  async #read(keys: Key[]): Promise<Map<Key | undefined, Row>> {
    const rows = await this.#database.repeat<Row & { n: number }>(GET, columnsOf(keys));
    return new Map(rows.map((row) => [keys[row.n - 1], row]));
  }

  async #write(write: Write): Promise<boolean> {
    this.#database.assertWritable();
    const result = (await this.#writes.add('', write)).get(write);
    if (result !== 'unknown') return result === 'won';
    throw new Outage(`PostgreSQL's ${this.#database.name} was cut off during a write, which may have been stored`);
  }

  #writeAll(writes: Write[]): Promise<Map<Write | undefined, Result>> {
    const fields = (['expected', 'version', 'due', 'body'] as const).map((name) => writes.map((it) => it[name]));
    const values = [...columnsOf(writes.map(({ key }) => key)), ...fields];
    return this.#database.patiently(async (isRepeat) => {
      const rows = await this.#database.query<{ n: number; won: boolean }>(WRITE, values);
      // The first try may have won, and been overwritten since. A caller that is told it lost may undo what led to it.
      return new Map(rows.map(({ n, won }) => [writes[n - 1], won ? 'won' : isRepeat ? 'unknown' : 'lost']));
    });
  }
}

function columnsOf(keys: Key[]): Buffer[][] {
  return [keys.map(({ partition }) => Buffer.from(partition)), keys.map(({ id }) => Buffer.from(id))];
}

function toItem(partition: string, id: string, { version, body }: Row): Item {
  return { key: { partition, id }, body: body.toString(), version };
}
