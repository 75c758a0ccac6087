// What the platforms whose functions run in this process do alike.

import { type Host, refuse } from '../../shared/base/index.ts';
import { type Runtime, recover } from '../../shared/engine/index.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import type { Platform, WorkOptions } from '../platform.ts';
import { Meter } from './meter.ts';
import { leavesNotices, noteSinks } from './notices.ts';
import { lazyOutlets } from './outlets.ts';
import type { Roster } from './peers.ts';
import type { WorkQueue } from './queue.ts';
import type { Pool } from './routing.ts';
import { Worker } from './worker.ts';

interface Parts extends Pick<Runtime, 'store' | 'worker' | 'makeKey'> {
  queue: WorkQueue;
  peers: Roster;
  hasEnded(worker: string): boolean;
}

interface InProcess
  extends Required<
    Pick<Platform, 'runtime' | 'publish' | 'sendText' | 'checkQueue' | 'work' | 'metrics' | 'hasNotices'>
  > {
  /** Ends `work`, which gives running steps a moment to finish. */
  stop(): Promise<void>;
  /** Resolves when no step is running, not even one that outlasted the stop. */
  idle(): Promise<unknown>;
}

export function workingHere(host: Host, parts: Parts, caps: Record<Pool, number>, readOnly = false): InProcess {
  const { queue, peers } = parts;
  const meter = new Meter();
  const runtime = { ...host, ...parts, log: meter.listening(host.log), outlets: lazyOutlets(host), kinds: KINDS };
  const closing = new AbortController();
  const workers: Worker[] = [];
  let working: Promise<void> | undefined;

  async function run(worker: Worker, signal: AbortSignal, { stacks, intakeOnly }: WorkOptions): Promise<void> {
    // Until its request is taken in, a command may not know which stack that is about.
    const role = { isServer: !stacks, stacks: intakeOnly && !stacks?.length ? undefined : stacks };
    const end = readOnly ? undefined : await peers.begin(role);
    await worker.run(AbortSignal.any([signal, closing.signal])).finally(end);
  }

  return {
    runtime,
    publish: (eventText) => queue.sendText('intake', eventText, parts.worker),
    sendText: (name, text, delayMs) => queue.sendText(name, text, undefined, delayMs),
    checkQueue: () => queue.nextDue('requests', []),

    async work(signal: AbortSignal, { stacks, intakeOnly, stopMs }: WorkOptions = {}): Promise<void> {
      // A command that only looks never loads the functions.
      const { handle } = await import('../../functions/index.ts');
      if (!stacks) await noteSinks(runtime);
      const notices = (await leavesNotices(runtime)) ? 0 : caps.notices;
      if (working) throw new Error('This platform is already at work');
      const worker = new Worker({
        runtime,
        queue,
        caps: { ...caps, notices, steps: intakeOnly ? 0 : caps.steps },
        stacks,
        stopMs,
        handle: (name, delivery) => meter.time(name, () => handle(runtime, name, delivery)),
        recover: () => recover(runtime),
      });
      workers.push(worker);
      working = run(worker, signal, { stacks, intakeOnly });
      try {
        await working;
      } finally {
        working = undefined;
      }
    },

    metrics: async () => meter.metrics(await queue.backlog(), host.clock.now()),

    hasNotices: async (stack) =>
      (await queue.nextDue('notices', [stack])) <= host.clock.now() && !(await leavesNotices(runtime)),

    async stop(): Promise<void> {
      closing.abort();
      await Promise.allSettled([working]);
    },

    idle: () => Promise.all(workers.map((worker) => worker.idle())),
  };
}

/** How many messages of each pool run at once. */
export function capsOf(env: Host['env']): Record<Pool, number> {
  const steps = Number(env.PAWL_CONCURRENCY || 256);
  if (!Number.isInteger(steps) || steps < 1 || steps > 10_000) {
    refuse(
      'invalid',
      `PAWL_CONCURRENCY is ${JSON.stringify(env.PAWL_CONCURRENCY)}. Set it to a number from 1 to 10000`,
    );
  }
  return { steps, requests: 32, notices: 32 };
}
