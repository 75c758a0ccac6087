import { resolve } from 'node:path';
import { type Host, refuse } from '../../shared/base/index.ts';
import { recover } from '../../shared/engine/index.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { realHost } from '../host.ts';
import type { OpenOptions, Platform, WorkOptions } from '../platform.ts';
import { Database } from './database.ts';
import { LocalKey } from './key.ts';
import { Meter } from './meter.ts';
import { leavesNotices, noteSinks } from './notices.ts';
import { lazyOutlets } from './outlets.ts';
import { LocalPeers } from './peers.ts';
import { Presence } from './presence.ts';
import { SqliteQueue } from './queue.ts';
import type { Pool } from './routing.ts';
import { SqliteStore } from './store.ts';
import { Worker } from './worker.ts';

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

  const queue = new SqliteQueue(database, host.clock, presence.worker);
  const meter = new Meter();
  const peers = new LocalPeers(folder, presence);
  const key = new LocalKey(env, database, readOnly);
  const runtime = {
    ...host,
    env: key.env,
    log: meter.listening(host.log),
    outlets: lazyOutlets(host),
    store: new SqliteStore(database),
    queue,
    kinds: KINDS,
    worker: presence.worker,
    peers,
    makeKey: () => key.get(),
    hasEnded: (worker: string): boolean => presence.hasEnded(worker),
  };
  const closing = new AbortController();
  const workers: Worker[] = [];
  let working: Promise<void> | undefined;

  return {
    name: 'local',
    runtime,
    publish: (eventText) => queue.sendText('intake', eventText, presence.worker),
    key: () => key.get(),

    async work(signal: AbortSignal, { stacks, intakeOnly }: WorkOptions = {}): Promise<void> {
      // A command that only looks never loads the functions.
      const { handle } = await import('../../functions/index.ts');
      if (!stacks) await noteSinks(runtime);
      const notices = (await leavesNotices(runtime)) ? 0 : caps.notices;
      if (working) throw new Error('This platform is already at work');
      // Until its request is taken in, a command may not know which stack that is about.
      if (!readOnly) peers.announce({ isServer: !stacks, stacks: intakeOnly && !stacks?.length ? undefined : stacks });
      const worker = new Worker({
        runtime,
        queue,
        caps: { ...caps, notices, steps: intakeOnly ? 0 : caps.steps },
        stacks,
        handle: (name, delivery) => meter.time(name, () => handle(runtime, name, delivery)),
        recover: () => recover(runtime),
      });
      workers.push(worker);
      working = worker.run(AbortSignal.any([signal, closing.signal]));
      const stopBeating = peers.keepAwake();
      try {
        await working;
      } finally {
        stopBeating();
        working = undefined;
      }
    },

    isAlone: () => presence.isAlone(),
    metrics: async () => meter.metrics(await queue.backlog(), host.clock.now()),

    hasNotices: async (stack) =>
      (await queue.nextDue('notices', [stack])) <= host.clock.now() && !(await leavesNotices(runtime)),

    async close(): Promise<void> {
      closing.abort();
      await Promise.allSettled([working]);
      await database.close();
      // A step that outlasted the stop may still be calling the cloud, so this worker has not ended until it has.
      const left = Promise.all(workers.map((worker) => worker.idle())).then(() => presence.leave());
      await Promise.race([left, new Promise((done) => setImmediate(done))]);
    },
  };
}

function capsOf(env: Host['env']): Record<Pool, number> {
  const steps = Number(env.PAWL_CONCURRENCY || 256);
  if (!Number.isInteger(steps) || steps < 1 || steps > 10_000) {
    refuse(
      'invalid',
      `PAWL_CONCURRENCY is ${JSON.stringify(env.PAWL_CONCURRENCY)}. Set it to a number from 1 to 10000`,
    );
  }
  return { steps, requests: 32, notices: 32 };
}
