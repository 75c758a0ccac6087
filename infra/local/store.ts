import { randomBytes } from 'node:crypto';
import { crc32 } from 'node:zlib';
import type { Item, Key, Store } from '../../shared/engine/index.ts';
import type { Database } from './database.ts';
import { damaged } from './failures.ts';

export interface ItemRow extends Key {
  version: string;
  checksum: number;
  body: string;
}

const SELECT = 'SELECT partition, id, version, checksum, body FROM items';
const INSERT = `INSERT INTO items (version, due, checksum, body, partition, id) VALUES (?, ?, ?, ?, ?, ?)
                ON CONFLICT DO NOTHING`;
const UPDATE = `UPDATE items SET version = ?, due = ?, checksum = ?, body = ?
                WHERE partition = ? AND id = ? AND version = ?`;

export class SqliteStore implements Store {
  readonly #database: Database;
  // A counter in the file would repeat itself after a backup was restored.
  readonly #versionPrefix = randomBytes(9).toString('base64url');
  #versions = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  get({ partition, id }: Key): Promise<Item | undefined> {
    return this.#database.read(() => {
      const row = this.#database.sql<ItemRow>(`${SELECT} WHERE partition = ? AND id = ?`).get(partition, id);
      return row && checkedItem(this.#database.folder, row);
    });
  }

  put({ partition, id }: Key, body: string, version: string | undefined, due?: number): Promise<string | undefined> {
    const next = `${this.#versionPrefix}.${(this.#versions++).toString(36)}`;
    return this.#database.write(() => {
      const values = [next, due ?? null, crc32(body), body, partition, id];
      const { changes } =
        version === undefined
          ? this.#database.sql(INSERT).run(...values)
          : this.#database.sql(UPDATE).run(...values, version);
      return changes === 1 ? next : undefined;
    });
  }

  remove({ partition, id }: Key, version: string): Promise<boolean> {
    return this.#database.write(() => {
      const statement = this.#database.sql('DELETE FROM items WHERE partition = ? AND id = ? AND version = ?');
      return statement.run(partition, id, version).changes === 1;
    });
  }

  list(partition: string, from: string, limit: number): Promise<Item[]> {
    return this.#database.read(() =>
      this.#database
        .sql<ItemRow>(`${SELECT} WHERE partition = ? AND id >= ? ORDER BY id LIMIT +?`)
        .all(partition, from, limit)
        .map((row) => checkedItem(this.#database.folder, row)),
    );
  }

  overdue(now: number, limit: number): Promise<Key[]> {
    return this.#database.read(() =>
      this.#database.sql<Key>('SELECT partition, id FROM items WHERE due <= ? ORDER BY due LIMIT +?').all(now, limit),
    );
  }
}

/** SQLite checks the shape of its pages and not their content, and one wrong byte could name another resource. */
export function checkedItem(folder: string, { partition, id, version, checksum, body }: ItemRow): Item {
  if (typeof body !== 'string' || crc32(body) !== checksum)
    throw damaged(folder, `the record ${JSON.stringify(`${partition}/${id}`)} fails its checksum`);
  return { key: { partition, id }, body, version };
}
