import type { Host } from '../../shared/base/index.ts';
import { realHost } from '../host.ts';
import { deployedKey } from '../key.ts';
import type { OpenOptions, Platform } from '../platform.ts';
import { capsOf, workingHere } from '../worker/platform.ts';
import { addressOf } from './address.ts';
import { contentsOf } from './contents.ts';
import { Database } from './database.ts';
import { Presence } from './presence.ts';
import { PostgresQueue } from './queue.ts';
import { PostgresStore } from './store.ts';

/** Every server asks once a period. The first to ask gets the tick, and a timer that is a little early still does. */
const CLAIM_TICK = `UPDATE pawl.installation SET ticked_at = now()
  WHERE ticked_at NOT BETWEEN now() - 0.9 * $1::float8 * interval '1 millisecond' AND now() + interval '1 minute'
  RETURNING 1`;

export async function openPostgres(env: Host['env'], { readOnly, log }: OpenOptions): Promise<Platform> {
  const host = realHost(env, log);
  const caps = capsOf(env);
  const database = await Database.open(addressOf(env), { readOnly, log: host.log });
  const presence = new Presence(database, readOnly);
  try {
    await presence.enter();
  } catch (error) {
    await database.close();
    throw error;
  }

  const key = async (): Promise<string> =>
    deployedKey(env.PAWL_KEY, 'give the same one to every server and command that uses this database');
  const parts = {
    store: new PostgresStore(database),
    queue: new PostgresQueue(database, host.clock, presence),
    worker: presence.worker,
    peers: presence,
    makeKey: key,
    hasEnded: (worker: string): boolean => presence.hasEnded(worker),
  };
  const { stop, idle: _, ...working } = workingHere(host, parts, caps, readOnly);

  return {
    name: 'postgres',
    ...working,
    key,
    contents: () => database.stream(contentsOf),
    lookForWorkers: () => database.patiently(() => presence.look()),
    isAlone: () => presence.isAlone(),
    claimTick: async (periodMs) => (await database.query(CLAIM_TICK, [periodMs])).length > 0,

    async close(): Promise<void> {
      await stop();
      await presence.leave();
      await database.close();
    },
  };
}
