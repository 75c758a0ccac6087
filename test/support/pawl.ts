import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { handle } from '../../functions/index.ts';
import { createSimulator, type SimulatorOptions } from '../../infra/simulator/simulator.ts';
import { ProviderError, ValidationError } from '../../shared/base/errors.ts';
import type { OutboundEvent } from '../../shared/engine/model/message.ts';
import type { Runtime } from '../../shared/engine/model/ports.ts';
import type { Repeat } from '../../shared/engine/plan/findings.ts';
import { plan } from '../../shared/engine/plan/plan.ts';
import { receiptOf } from '../../shared/engine/stack/receipts.ts';
import { recover } from '../../shared/engine/stack/recover.ts';
import { stackHistory, stackStatus } from '../../shared/engine/stack/status.ts';
import { planSnapshots } from '../../shared/jobs/snapshots/plan.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { readEvent } from '../../shared/service/events/incoming.ts';
import { MemoryQueue, MemoryStore, type Queued, seeded, VirtualClock } from './memory.ts';

const HOUR = 3_600_000;

/** Drives the real functions by events, as a user would. */
export abstract class Pawl {
  /** Outbound events, in the order that they were queued. */
  readonly events: OutboundEvent[] = [];
  readonly logs: object[] = [];
  abstract runtime: Runtime;
  #requests = 0;

  abstract publish(text: string): Promise<void>;
  /** Lets Pawl work until `check` gives something truthy, and gives that. Throws after `withinMs`. */
  abstract until<T>(check: () => T | Promise<T>, withinMs?: number): Promise<NonNullable<T>>;
  /** Lets Pawl work for this long. */
  abstract pass(ms: number): Promise<void>;
  async close() {}
  /** How a read outside the functions is made. */
  patiently: Repeat = (read) => read();

  protected recordEvents() {
    const { queue } = this.runtime;
    const send = queue.send.bind(queue);
    queue.send = async (sendings) => {
      await send(sendings);
      for (const { message } of sendings) if ('event' in message) this.events.push(message.event as OutboundEvent);
    };
  }

  event(type: string, data: object, attributes: object = {}) {
    const time = new Date(this.runtime.clock.now()).toISOString();
    return { specversion: '1.0', source: 'test', id: `request-${++this.#requests}`, time, type, data, ...attributes };
  }

  /** Publishes an event and waits for intake's verdict only. Throws a `ValidationError` if it is rejected. */
  async submit(type: string, data: object, attributes?: object) {
    const event = this.event(type, data, attributes);
    await this.publish(JSON.stringify(event));
    const receipt = await this.until(() => receiptOf(this.runtime, event));
    if (!receipt.accepted) throw new ValidationError(receipt.problems);
    return receipt;
  }

  /** As `submit`, then waits until the stack is no longer working. */
  async request(type: string, data: object, attributes?: object) {
    return this.settle((await this.submit(type, data, attributes)).stack);
  }

  /** `manifest` may hold `allow_delete` and `if_revision`. */
  apply(manifest: object) {
    return this.request('pawl.stack.apply', manifest);
  }

  destroy(stack: string) {
    return this.request('pawl.stack.destroy', { stack });
  }

  async plan(data: object, type = 'pawl.stack.apply') {
    const body = JSON.stringify(this.event(type, data));
    const request = await readEvent({ id: 'plan', body, queuedAt: this.runtime.clock.now() }, this.runtime.kinds);
    return plan(this.runtime, request, true, this.patiently, planSnapshots);
  }

  async status(stack: string) {
    const status = await stackStatus(this.runtime, stack);
    if (!status) throw new Error(`There is no stack ${stack}`);
    return status;
  }

  history(stack: string) {
    return stackHistory(this.runtime, stack);
  }

  async settle(stack: string) {
    try {
      return await this.until(async () => {
        const status = await this.status(stack);
        return status.phase === 'working' ? undefined : status;
      });
    } catch (cause) {
      const last = (await this.history(stack))
        ?.slice(-12)
        .map((it) => `${it.resource ?? stack} ${it.phase} ${it.note}`);
      throw new Error(`${(cause as Error).message}\n${last?.join('\n')}`, { cause });
    }
  }
}

interface SimulatedOptions {
  env?: Record<string, string | undefined>;
  delays?: SimulatorOptions['delays'];
  kinds?: Runtime['kinds'];
  seed?: number;
}

/** On a virtual clock, with the store, the queue and the clouds in memory. An error in a function fails the test. */
export class SimulatedPawl extends Pawl {
  readonly clock = new VirtualClock();
  readonly store = new MemoryStore();
  readonly queue = new MemoryQueue(this.clock);
  readonly simulator;
  runtime: Runtime;
  /** Stands between the queue and the functions, for tests that lose, double or break deliveries. */
  deliver = (message: Queued) => handle(this.runtime, message.queue, message);

  constructor({ env, delays, kinds = KINDS, seed = 1 }: SimulatedOptions = {}) {
    super();
    this.simulator = createSimulator({ now: this.clock.now, random: seeded(-seed - 1), delays });
    this.runtime = {
      env: { ...this.simulator.env, ...env },
      clock: this.clock,
      random: seeded(seed),
      log: (level, message, fields) => void this.logs.push({ level, message, ...fields }),
      transport: async (request) => {
        const answer = this.simulator.handle(request);
        if (answer.status === 0) throw new Error('The connection was cut');
        return answer;
      },
      store: this.store,
      queue: this.queue,
      kinds,
      worker: 'worker',
    };
    this.recordEvents();
  }

  async publish(text: string) {
    this.queue.sendText('intake', text);
  }

  async until<T>(check: () => T | Promise<T>, withinMs = 2 * HOUR) {
    const deadline = this.clock.now() + withinMs;
    for (;;) {
      const result = await check();
      if (result) return result;
      if (this.clock.now() >= deadline) throw new Error(`It did not happen within ${withinMs} ms of virtual time`);
      await this.#work(deadline);
    }
  }

  async pass(ms: number) {
    const deadline = this.clock.now() + ms;
    while (this.clock.now() < deadline) await this.#work(deadline);
  }

  /** One round: what is due runs together, as on a platform. With nothing due, time jumps to what is next. */
  async #work(deadline: number) {
    await recover(this.runtime);
    const due = this.queue.take();
    const next = Math.min(this.queue.nextDue, this.store.nextDue, this.simulator.nextDue ?? Infinity, deadline);
    await Promise.all(due.map((message) => this.deliver(message)));
    this.clock.advance(due.length > 0 ? 1 : Math.max(1, next - this.clock.now()));
  }
}

/** In real time, on the local platform in a temporary folder, against whatever cloud `env` names. */
export class RealPawl extends Pawl {
  runtime: Runtime;
  readonly #platform;
  readonly #folder: string;
  readonly #working: Promise<void> | undefined;
  #failure: unknown;

  static async open(env: Record<string, string | undefined> = process.env) {
    const { openPlatform } = await import('../../infra/platform.ts');
    const folder = mkdtempSync(join(tmpdir(), 'pawl-test-'));
    const logs: object[] = [];
    const log = (level: string, message: string, fields?: object) => void logs.push({ level, message, ...fields });
    const pawl = new RealPawl(
      await openPlatform({ ...env, PAWL_PLATFORM: 'local', PAWL_STATE: folder }, { log }),
      folder,
    );
    return Object.assign(pawl, { logs });
  }

  constructor(platform: import('../../infra/platform.ts').Platform, folder: string) {
    super();
    this.runtime = platform.runtime;
    this.#platform = platform;
    this.#folder = folder;
    this.recordEvents();
    this.#working = platform.work?.(new AbortController().signal).catch((error) => {
      this.#failure = error;
    });
  }

  publish(text: string) {
    return this.#platform.publish(text);
  }

  /** On a real cloud, a change by anybody can spoil a read for a moment. */
  override patiently: Repeat = async (read) => {
    for (let tries = 1; ; tries++) {
      try {
        return await read();
      } catch (error) {
        if (!(error instanceof ProviderError) || error.handling !== 'retry' || tries === 30) throw error;
        await sleep(1000);
      }
    }
  };

  async until<T>(check: () => T | Promise<T>, withinMs = 480_000) {
    for (const deadline = Date.now() + withinMs; Date.now() < deadline; await sleep(150)) {
      if (this.#failure) throw this.#failure;
      const result = await check();
      if (result) return result;
    }
    throw new Error(`It did not happen within ${withinMs} ms`);
  }

  async pass(ms: number) {
    await sleep(ms);
  }

  override async close() {
    await this.#platform.close();
    await this.#working;
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
