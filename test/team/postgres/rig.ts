import { afterAll, beforeAll, onTestFinished, vi } from 'vitest';
import { addressOf } from '../../../infra/postgres/address.ts';
import { Database } from '../../../infra/postgres/database.ts';
import { Presence } from '../../../infra/postgres/presence.ts';
import { PostgresQueue } from '../../../infra/postgres/queue.ts';
import { PostgresStore } from '../../../infra/postgres/store.ts';
import { type Postgres, startPostgres } from '../../support/postgres.ts';
import { manualClock } from '../../unit/local/rig.ts';

export const until = (check: () => unknown) => vi.waitFor(check, { timeout: 100_000, interval: 20 });

/** One PostgreSQL for the tests of a file. */
export function usePostgres(options?: () => Parameters<typeof startPostgres>[0]) {
  const postgres = {} as Postgres;
  beforeAll(async () => void Object.assign(postgres, await startPostgres(options?.())));
  afterAll(() => postgres.close?.());
  return postgres;
}

/** The store and the queue, as one worker has them. */
export async function openParts(env: Record<string, string>, clock = manualClock()) {
  const log = vi.fn();
  const database = await Database.open(addressOf(env), { log });
  const presence = new Presence(database);
  await presence.enter();
  onTestFinished(() => presence.leave().then(() => database.close()));
  const queue = new PostgresQueue(database, clock, presence);
  const { worker } = presence;
  return { database, presence, worker, queue, store: new PostgresStore(database), clock, log };
}
