import { resolve } from 'node:path';
import type { Host } from '../../shared/base/index.ts';
import { realHost } from '../host.ts';
import type { OpenOptions, Platform } from '../platform.ts';
import { capsOf, workingHere } from '../worker/platform.ts';
import { contentsOf } from './contents.ts';
import { Database } from './database.ts';
import { LocalKey } from './key.ts';
import { LocalPeers } from './peers.ts';
import { Presence } from './presence.ts';
import { SqliteQueue } from './queue.ts';
import { SqliteStore } from './store.ts';

export async function openLocal(env: Host['env'], { readOnly, log }: OpenOptions): Promise<Platform> {
  const host = realHost(env, log);
  const caps = capsOf(env);
  const folder = resolve(env.PAWL_STATE || '.pawl');
  const database = await Database.open(folder, { readOnly });
  const presence = new Presence(folder);
  try {
    if (!readOnly) presence.enter();
  } catch (error) {
    await database.close();
    throw error;
  }

  const key = new LocalKey(env, database, readOnly);
  const parts = {
    store: new SqliteStore(database),
    queue: new SqliteQueue(database, host.clock, presence.worker),
    worker: presence.worker,
    peers: new LocalPeers(folder, presence),
    makeKey: () => key.get(),
    hasEnded: (worker: string): boolean => presence.hasEnded(worker),
  };
  const { stop, idle, ...working } = workingHere({ ...host, env: key.env }, parts, caps, readOnly);

  return {
    name: 'local',
    ...working,
    key: () => key.get(),
    contents: () => contentsOf(folder),
    isAlone: () => presence.isAlone(),

    async close(): Promise<void> {
      await stop();
      await database.close();
      // A step that outlasted the stop may still be calling the cloud, so this worker has not ended until it has.
      const left = idle().then(() => presence.leave());
      await Promise.race([left, new Promise((done) => setImmediate(done))]);
    },
  };
}
