import { SECOND } from '../../shared/base/index.ts';
import type { Delivery, QueueName, Runtime } from '../../shared/engine/index.ts';
import { Bell } from './bell.ts';
import { deliveryOf, type Taken, type WorkQueue } from './queue.ts';
import { POOLS, type Pool } from './routing.ts';

const RECOVER_MS = SECOND;
/** A stack's steps share list calls if they start together, so a full worker waits for this part of it to be free. */
const BATCH_SHARE = 1 / 8;
const BATCH_WAIT_MS = 250;
const STOP_MS = 2 * SECOND;
const LONGEST_REASON = 2000;

export interface WorkerOptions {
  runtime: Pick<Runtime, 'worker' | 'clock' | 'log'> & Required<Pick<Runtime, 'hasEnded'>>;
  queue: WorkQueue;
  /** How many messages of each pool run at once. */
  caps: Record<Pool, number>;
  stacks?: readonly string[];
  /** How long running steps get to finish after the signal. */
  stopMs?: number;
  handle(queue: QueueName, delivery: Delivery): Promise<void>;
  recover(): Promise<unknown>;
}

/** Takes due messages and runs their functions. It runs once. */
export class Worker {
  readonly #options: WorkerOptions;
  readonly #bell = new Bell();
  readonly #running = new Map<Taken, Promise<void>>();
  readonly #busy: Record<Pool, number> = { steps: 0, requests: 0, notices: 0 };
  readonly #reclaimIsDue: () => boolean;
  readonly #recoverIsDue = every(RECOVER_MS);
  readonly #startedAt: Record<Pool, number> = { steps: 0, requests: 0, notices: 0 };
  #recovering: Promise<void> | undefined;
  #fatal: unknown;

  constructor(options: WorkerOptions) {
    this.#options = options;
    this.#reclaimIsDue = every(options.queue.pace.reclaimMs);
  }

  /** Resolves after the signal, and rejects if the store fails. */
  async run(signal: AbortSignal): Promise<void> {
    const stopListening = this.#options.queue.onSend(this.#bell.ring);
    signal.addEventListener('abort', this.#bell.ring);
    try {
      while (!signal.aborted && !this.#fatal) await this.#turn();
    } catch (error) {
      this.#fatal ??= error;
    }
    stopListening();
    signal.removeEventListener('abort', this.#bell.ring);
    await this.#letStepsFinish();
    if (this.#fatal) throw this.#fatal;
  }

  /** Resolves when no step is running, not even one that outlasted the stop. */
  async idle(): Promise<void> {
    await Promise.all([...this.#running.values(), this.#recovering]);
  }

  async #turn(): Promise<void> {
    const { runtime, queue } = this.#options;
    if (this.#reclaimIsDue()) await queue.reclaim(runtime.worker, runtime.hasEnded);
    if (!this.#recovering && this.#recoverIsDue()) {
      this.#recovering = this.#recover().finally(() => {
        this.#recovering = undefined;
      });
    }
    const nextDue = Math.min(...(await Promise.all(POOLS.map((pool) => this.#fill(pool)))));
    const waitMs = nextDue - runtime.clock.now();
    if (waitMs > 0) await this.#bell.wait(Math.min(waitMs, queue.pace.lookMs));
  }

  /** Starts what is due, all in one tick so that polls can share a call. Gives the time to look again. */
  async #fill(pool: Pool): Promise<number> {
    const { runtime, queue, caps, stacks } = this.#options;
    const room = caps[pool] - this.#busy[pool];
    const batch = pool === 'steps' ? Math.ceil(caps[pool] * BATCH_SHARE) : 1;
    const isGathering = room < batch && performance.now() - this.#startedAt[pool] < BATCH_WAIT_MS;
    if (room === 0 || isGathering) return Number.POSITIVE_INFINITY;
    const due = await queue.nextDue(pool, stacks, runtime.worker);
    if (due <= runtime.clock.now()) {
      for (const message of await queue.take(runtime.worker, pool, room, stacks, batch)) this.#start(message);
      this.#startedAt[pool] = performance.now();
    }
    return due;
  }

  #start(message: Taken): void {
    this.#busy[message.pool]++;
    const delivered = this.#deliver(message)
      .catch((error: unknown) => {
        this.#fatal ??= error;
      })
      .finally(() => {
        this.#busy[message.pool]--;
        this.#running.delete(message);
        this.#bell.ring();
      });
    this.#running.set(message, delivered);
  }

  async #deliver(message: Taken): Promise<void> {
    const { runtime, queue, handle } = this.#options;
    try {
      await handle(message.queue, deliveryOf(message));
    } catch (error) {
      if (queue.isFatal(error)) throw error;
      const reason = reasonOf(error);
      const fields = { step: message.queue, stack: message.stack || undefined, attempt: message.failures + 1, reason };
      if ((await queue.fail(message, reason)) === 'dead') runtime.log('error', 'Gave up on a message', fields);
      else runtime.log('warn', 'A step failed and will run again', fields);
      return;
    }
    await queue.acknowledge(message);
  }

  async #recover(): Promise<void> {
    try {
      await this.#options.recover();
    } catch (error) {
      if (this.#options.queue.isFatal(error)) this.#fatal ??= error;
      else this.#options.runtime.log('warn', 'Overdue records could not be woken', { reason: reasonOf(error) });
    }
  }

  /**
   * A step that takes longer keeps its message until it finishes or this worker has ended. Handed back sooner, the
   * message would find a living worker's lease and be dropped, and the record would sleep until that lease ran out.
   */
  async #letStepsFinish(): Promise<void> {
    const finished = new Bell();
    void this.idle().then(finished.ring);
    await finished.wait(this.#options.stopMs ?? STOP_MS);
  }
}

/** True at most once in `ms`, by a clock that is never set back. */
function every(ms: number): () => boolean {
  let last = Number.NEGATIVE_INFINITY;
  return () => {
    if (performance.now() - last < ms) return false;
    last = performance.now();
    return true;
  };
}

function reasonOf(error: unknown): string {
  return (error instanceof Error ? error.message : String(error)).slice(0, LONGEST_REASON);
}
