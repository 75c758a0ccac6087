import { handle, loadFunction } from '../../../functions/index.ts';
import type { Answer } from '../../../infra/simulator/core/http.ts';
import type { Simulator } from '../../../infra/simulator/simulator.ts';
import type { HttpRequest } from '../../../shared/base/host.ts';
import { type OutboundEvent, QUEUES, type QueueName } from '../../../shared/engine/model/message.ts';
import type { Delivery, Key, Runtime, Sending } from '../../../shared/engine/model/ports.ts';
import { recover } from '../../../shared/engine/stack/recover.ts';
import { MemoryStore } from '../../support/memory.ts';
import { type Change, observed } from './observed.ts';
import type { Scheduler } from './scheduler.ts';
import { LATEST_MS, MINUTE, SECOND, SETTINGS, TIMING, WEBHOOK, type Weather } from './weather.ts';

class Injected extends Error {}

type Message = Delivery & { queue: QueueName };

export interface Watcher {
  stored(key: Key, body: string): void;
  sent(sending: Sending): void;
  heard(event: OutboundEvent): void;
  /** A changing call for a record sets out. Gives what to call when it has been answered. */
  calling(record: string, untilMs: number): () => void;
  fault(text: string): void;
  trace(text: () => string): void;
}

/** One worker's place. The process that follows a dead one has the same settings. */
export interface Seat {
  env: Runtime['env'];
  /** Like `pawl serve`, whose settings stand in for those that a sender left open. */
  isServer?: boolean;
}

/** The store and the queues at one moment. */
export interface Backup {
  items: MemoryStore['items'];
  messages: [Message, dueAt: number][];
}

interface Process {
  runtime: Runtime;
  seat: Seat;
  dead: boolean;
  holding: Set<Message>;
  calls: Set<() => void>;
  /** The changing calls that have just passed their lease checks, in order. */
  sendings: (Change & { at: number })[];
}

// The scheduler does not wait for a file to load.
await Promise.all(QUEUES.map(loadFunction));

/** A new one each time: a shared promise would keep every run that waits on it in memory. */
const never = () => new Promise<never>(() => {});

/** Workers, a queue, a store and a network around the real functions, each as unreliable as the weather says. */
export class Platform {
  readonly store = new MemoryStore();
  readonly met: Record<string, number> = {};
  weather: Weather;
  /** Makes each changing call of a worker land. */
  aroundChange?: <T>(call: () => T) => T;
  /** Sees each call of a worker as it lands. `change` is given for a changing one. */
  onCall?: (request: HttpRequest, answer: Answer, change?: Change) => void;
  /** Sees each changing call as it passes its lease check. */
  onChange?: (change: Change) => void;
  onLog?: Runtime['log'];
  /** Messages that are queued or being handled, each with the time at which it is due. */
  readonly #messages = new Map<Message, number>();
  readonly #seats: Seat[];
  readonly #hasPeers: boolean;
  readonly #scheduler: Scheduler;
  readonly #simulator: Simulator;
  readonly #watcher: Watcher;
  readonly #processes: Process[] = [];
  readonly #ended = new Set<string>();
  readonly #knowsDeaths: boolean;
  #serial = 0;
  #sweepAt = Infinity;

  constructor(scheduler: Scheduler, simulator: Simulator, weather: Weather, watcher: Watcher, seats?: Seat[]) {
    this.#scheduler = scheduler;
    this.#simulator = simulator;
    this.#watcher = watcher;
    this.weather = weather;
    this.#knowsDeaths = scheduler.chance(0.5);
    this.#hasPeers = seats !== undefined;
    this.#seats = [...(seats ?? Array.from({ length: scheduler.between(1, 2) }, () => ({ env: simulator.env })))];
    this.start();
  }

  get outstanding() {
    return this.#messages.size;
  }

  backUp(): Backup {
    return { items: this.store.items, messages: [...this.#messages] };
  }

  /** Ends every worker, and loses the store and the queues. Calls that have left still land. */
  lose() {
    for (const process of this.#processes.splice(0)) this.#end(process);
    this.#messages.clear();
    this.store.restore([]);
  }

  start({ items, messages }: Backup = { items: [], messages: [] }) {
    this.store.restore(items);
    this.#processes.push(...this.#seats.map((seat) => this.#spawn(seat)));
    for (const [message, dueAt] of messages) this.#deliver({ ...message }, Math.max(0, dueAt - this.#scheduler.now()));
    this.#sweepBy(this.store.nextDue);
  }

  join(seat: Seat) {
    this.#seats.push(seat);
    this.#processes.push(this.#spawn(seat));
  }

  /** Changes a setting of the workers that are running now. */
  set(name: string, value: string | undefined) {
    for (const { runtime } of this.#processes) Object.assign(runtime.env, { [name]: value });
  }

  /** Counts something for the run's summary. */
  count(what: string) {
    this.met[what] = (this.met[what] ?? 0) + 1;
    this.#watcher.trace(() => `met: ${what}`);
  }

  hits(fault: keyof Weather) {
    if (!this.#scheduler.chance(this.weather[fault])) return false;
    this.count(fault);
    return true;
  }

  /** A request or an outbound event may be late or doubled. If it were lost, nobody could know. */
  enqueue(queue: QueueName, body: string, delayMs = 0) {
    const { between, pick } = this.#scheduler;
    if (queue !== 'intake' && queue !== 'notify' && this.hits('lost')) return;
    const message = { id: `m${++this.#serial}`, queue, body, queuedAt: this.#scheduler.now() };
    for (let copies = this.hits('doubled') ? 2 : 1; copies > 0; copies--) {
      this.#deliver(
        { ...message },
        delayMs + (this.hits('late') ? between(0, 40 * SECOND) : between(0, copies > 1 ? pick(6, 100, 3 * SECOND) : 6)),
      );
    }
  }

  #deliver(message: Message, delayMs: number) {
    this.#messages.set(message, this.#scheduler.now() + delayMs);
    this.#scheduler.after(delayMs, () => {
      if (!this.#messages.has(message)) return;
      const process = this.#scheduler.pick(...this.#processes);
      process.holding.add(message);
      this.#watcher.trace(() => `${process.runtime.worker} ${message.queue} ${message.body.slice(0, 400)}`);
      handle(process.runtime, message.queue, message).then(
        () => {
          if (process.holding.delete(message)) this.#messages.delete(message);
        },
        (error) => {
          this.#expect(error);
          if (process.holding.delete(message)) this.#deliver(message, this.#scheduler.between(SECOND, 10 * SECOND));
        },
      );
    });
  }

  #expect(error: Error) {
    if (!(error instanceof Injected)) this.#watcher.fault(`A function threw: ${error.stack}`);
  }

  /** The schedule, which skips the ticks at which nothing is due. */
  #sweepBy(due: number) {
    const scheduler = this.#scheduler;
    const at = Math.ceil(Math.max(due + TIMING.skewMs, scheduler.now() + 1) / (2 * SECOND)) * 2 * SECOND;
    if (at >= this.#sweepAt) return;
    this.#sweepAt = at;
    scheduler.after(at - scheduler.now(), () => {
      if (this.#sweepAt !== at) return;
      this.#sweepAt = Infinity;
      const { nextDue } = this.store;
      if (nextDue <= scheduler.now())
        recover(scheduler.pick(...this.#processes).runtime).catch((error) => this.#expect(error));
      this.#sweepBy(nextDue);
    });
  }

  /** Comes before and after every effect: the process may die here, or stand still for longer than any lease. */
  async #hazard(process: Process, mayStall = true) {
    if (!process.dead && this.hits('death')) this.#kill(process);
    if (mayStall && !process.dead && this.hits('stall'))
      await this.#scheduler.pause(this.#scheduler.between(SECOND, 2 * MINUTE));
    if (process.dead) await never();
  }

  #kill(process: Process) {
    this.#processes[this.#processes.indexOf(process)] = this.#spawn(process.seat);
    for (const message of process.holding) this.#deliver(message, this.#scheduler.between(0, 30 * SECOND));
    this.#end(process);
  }

  #end(process: Process) {
    process.dead = true;
    this.#ended.add(process.runtime.worker);
    process.holding.clear();
    // Where a death is known, the lease ends with it, and only the settle window covers a call that has left.
    if (this.#knowsDeaths) for (const answered of process.calls) answered();
  }

  async #effect<T>(process: Process, fails: keyof Weather, act: () => T | Promise<T>, lies?: keyof Weather) {
    await this.#scheduler.pause(this.#scheduler.between(0, 4));
    await this.#hazard(process);
    if (this.hits(fails)) throw new Injected(fails);
    const result = await act();
    await this.#hazard(process);
    if (lies && this.hits(lies)) throw new Injected(lies);
    return result;
  }

  #spawn(seat: Seat): Process {
    const scheduler = this.#scheduler;
    const { store } = this;
    const skew = this.hits('skew') ? scheduler.between(-TIMING.skewMs, TIMING.skewMs) : 0;
    const write = <T>(act: () => Promise<T>) => this.#effect(process, 'writeFails', act, 'writeLies');
    const read = <T>(act: () => Promise<T>) => this.#effect(process, 'readFails', act);
    let gathering: Promise<void> | undefined;
    const others = () => this.#processes.filter((other) => other !== process);
    const peers = {
      workingOn: () => others().map(({ runtime }) => runtime.worker),
      mayBind: () => seat.isServer === true || !others().some((other) => other.seat.isServer),
    };
    const process: Process = {
      seat,
      dead: false,
      holding: new Set(),
      calls: new Set(),
      sendings: [],
      runtime: {
        env: { ...seat.env, ...SETTINGS },
        peers: this.#hasPeers ? peers : undefined,
        worker: `w${++this.#serial}`,
        hasEnded: this.#knowsDeaths ? (worker) => this.#ended.has(worker) : undefined,
        random: scheduler.random,
        log: (level, text, fields) => {
          this.onLog?.(level, text, fields);
          if (fields?.phase) this.#watcher.trace(() => `  ${fields.stack}/${fields.resource} ${fields.phase}: ${text}`);
          else if (level === 'warn') this.#watcher.trace(() => `  ${text}`);
        },
        kinds: observed((sending) => {
          // An upload checks its lease twice, and may give up between the two.
          const at = scheduler.now();
          const beside = process.sendings.filter((other) => other.at === at && other.record !== sending.record);
          const change = { ...sending, at };
          process.sendings = [...beside, change];
          this.onChange?.(change);
        }),
        clock: {
          now: () => scheduler.now() + skew,
          gather: () => {
            gathering ??= scheduler.pause(15).then(() => {
              gathering = undefined;
            });
            return gathering;
          },
        },
        transport: (request) => (request.url === WEBHOOK ? this.#post(process, request) : this.#call(process, request)),
        store: {
          get: (key) => read(() => store.get(key)),
          list: (...args) => read(() => store.list(...args)),
          overdue: (...args) => read(() => store.overdue(...args)),
          remove: (...args) => write(() => store.remove(...args)),
          put: (key, body, version, due) =>
            write(async () => {
              const written = await store.put(key, body, version, due);
              if (written) this.#watcher.stored(key, body);
              if (written && due !== undefined) this.#sweepBy(due);
              return written;
            }),
        },
        queue: { send: (sendings) => this.#effect(process, 'sendFails', () => this.#send(sendings), 'sendFails') },
      },
    };
    return process;
  }

  #send(sendings: Sending[]) {
    for (const sending of sendings) {
      this.#watcher.sent(sending);
      if ('declined' in sending.message) this.count('stepDeclined');
      this.enqueue(sending.queue, JSON.stringify(sending.message), sending.delayMs);
    }
  }

  async #post(process: Process, { body = '' }: HttpRequest) {
    const answer = (status: number) => ({ status, headers: {}, body: '' });
    await this.#scheduler.pause(this.#scheduler.between(1, 40));
    await this.#hazard(process);
    if (this.hits('webhookFails')) return answer(this.#scheduler.pick(429, 500, 503));
    this.#watcher.heard(JSON.parse(body));
    await this.#hazard(process);
    if (this.hits('webhookFails')) throw new Error('The connection was cut');
    return answer(204);
  }

  /**
   * The bound that the guarantee needs is kept here: a call lands within the settle window after its caller gave up,
   * unless it is a create that carries a mark. A stall between the lease check and the sending also has the call's time-out.
   */
  async #call(process: Process, request: HttpRequest) {
    const scheduler = this.#scheduler;
    // Calls that waited for one login set out together, so a read may come between a lease check and its call.
    const sending = ['GET', 'HEAD'].includes(request.method) ? undefined : process.sendings.shift();
    await this.#hazard(process, !sending);
    const answered = sending && this.#watcher.calling(sending.record, TIMING.callMs);
    if (answered) process.calls.add(answered);
    const land = () => {
      if (this.hits('tokenExpires')) this.#simulator.expireTokens();
      const handle = () => this.#simulator.handle(request);
      const answer = sending && this.aroundChange ? this.aroundChange(handle) : handle();
      this.onCall?.(request, answer, sending);
      this.#watcher.trace(
        () =>
          `  ${request.method} ${request.url.slice(18, 150)} ${answer.status}${answer.status >= 400 ? ` ${answer.body.slice(0, 200)}` : ''}`,
      );
      return answer;
    };
    const gateway = (status: number, headers = {}) => ({
      status,
      headers: { 'content-type': 'text/html', ...headers },
      body: '<html></html>',
    });
    const broken = () => {
      if (scheduler.chance(0.5)) throw new Error('The connection was cut');
      return gateway(scheduler.pick(500, 502, 503, 504));
    };
    try {
      const isStalled = sending && this.hits('stallsBeforeSending');
      const isSlow = isStalled || (sending && this.hits('slowCall'));
      await scheduler.pause(
        isSlow ? scheduler.between(0, LATEST_MS + (isStalled ? TIMING.callMs : 0)) : scheduler.between(1, 40),
      );
      if (isStalled && process.dead) await never();
      if (this.hits('throttled')) return gateway(429, scheduler.pick({}, { 'retry-after': '3' }));
      if (this.hits('serverError')) return gateway(scheduler.pick(500, 502, 503));
      const veryLate = sending?.marked && this.hits('landsVeryLate');
      if (veryLate || (sending && !isSlow && this.hits('landsLate'))) {
        scheduler.after(scheduler.between(0, veryLate ? 3 * MINUTE : LATEST_MS), land);
        return broken();
      }
      const answer = land();
      return sending && this.hits('answerLost') ? broken() : answer;
    } finally {
      if (answered && process.calls.delete(answered)) answered();
      await this.#hazard(process);
    }
  }
}
