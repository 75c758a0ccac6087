import type { PoolClient } from 'pg';
import { MINUTE } from '../../shared/base/index.ts';
import { type Entry, KEPT_QUEUES } from '../backup/entry.ts';
import { deliveryOf } from '../worker/queue.ts';
import { EVERY_JOB, type JobRow, toTaken } from './jobs.ts';

/** Rows in memory at once. An item has up to 350 KB, and a message several MB. */
const PAGE = { items: 64, messages: 4 };

// The reader may wait for a slow disk between pages.
const BEGIN = `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL idle_in_transaction_session_timeout = ${5 * MINUTE}`;
const EVERY_ITEM = 'SELECT partition, id, due, body FROM pawl.items';

type ItemRow = Record<'partition' | 'id' | 'body', Buffer> & { due: number | null };

/** Reads in one transaction, which sees one moment and holds up no writer. It ends with the connection. */
export async function* contentsOf(client: PoolClient): AsyncGenerator<Entry> {
  async function* rows<Row>(page: number, select: string, values?: unknown[]): AsyncGenerator<Row> {
    await client.query(`DECLARE contents NO SCROLL CURSOR FOR ${select}`, values);
    for (let count = page; count === page; ) {
      const found = await client.query(`FETCH ${page} FROM contents`);
      count = found.rows.length;
      yield* found.rows;
    }
    await client.query('CLOSE contents');
  }
  await client.query(BEGIN);
  for await (const { partition, id, due, body } of rows<ItemRow>(PAGE.items, EVERY_ITEM))
    yield { type: 'item', partition: String(partition), id: String(id), due: due ?? undefined, body: String(body) };
  for await (const row of rows<JobRow & { due: number }>(PAGE.messages, EVERY_JOB, [KEPT_QUEUES])) {
    const message = toTaken({ ...row, output: { holder: '' } });
    yield { type: 'message', queue: message.queue, due: row.due, ...deliveryOf(message) };
  }
}
