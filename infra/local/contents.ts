import { type Entry, KEPT_QUEUES } from '../backup/entry.ts';
import { deliveryOf, type Taken } from '../worker/queue.ts';
import { Database } from './database.ts';
import { checkedItem, type ItemRow } from './store.ts';

/** Rows in memory at once. An item has up to 350 KB, and a message several MB. */
const PAGE = { items: 64, messages: 4 };

const ITEMS = `SELECT rowid AS row, partition, id, version, due, checksum, body FROM items
               WHERE rowid > ? ORDER BY rowid LIMIT +?`;
const MESSAGES = `SELECT id AS row, queue, queued_at AS queuedAt, due, body FROM messages
                  WHERE id > ? AND queue IN (SELECT value FROM json_each(?)) ORDER BY id LIMIT +?`;

/** Reads in one transaction on a connection of its own. In WAL mode, that sees one moment and holds up no writer. */
export async function* contentsOf(folder: string): AsyncGenerator<Entry> {
  const database = await Database.open(folder, { readOnly: true });
  async function* rows<Row extends { row: number }>(sql: string, ...values: (string | number)[]): AsyncGenerator<Row> {
    for (let last: Row | undefined; ; ) {
      const page = await database.read(() => database.sql<Row>(sql).all(last?.row ?? 0, ...values));
      last = page.at(-1);
      if (!last) return;
      yield* page;
    }
  }
  try {
    await database.read(() => database.sql('BEGIN').run());
    for await (const row of rows<ItemRow & { row: number; due: number | null }>(ITEMS, PAGE.items)) {
      const { key, body } = checkedItem(folder, row);
      yield { type: 'item', ...key, due: row.due ?? undefined, body };
    }
    for await (const row of rows<Taken & { row: number; due: number }>(
      MESSAGES,
      JSON.stringify(KEPT_QUEUES),
      PAGE.messages,
    ))
      yield { type: 'message', queue: row.queue, due: row.due, ...deliveryOf(row) };
  } finally {
    await database.close();
  }
}
