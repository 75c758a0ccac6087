import { type Fault, Faults } from './core/faults.ts';
import { type Answer, answering, type Cloud, json, type ListFaults, type Request } from './core/http.ts';
import { type Delays, type Effect, type Failure, World, type WorldOptions } from './core/world.ts';
import { createGoogle } from './google/index.ts';
import type { Google } from './google/state.ts';
import { createOpenStack } from './openstack/index.ts';
import type { OpenStack } from './openstack/state.ts';

export interface SimulatorOptions extends WorldOptions {
  /** Whether to keep `calls`. On by default. */
  log?: boolean;
}

interface Sent {
  method: string;
  /** With the query. */
  path: string;
  headers: Record<string, string>;
  body: string;
}

interface LoggedCall extends Sent {
  time: number;
  /** What the caller got: 0 for a lost answer. */
  status: number;
}

/** Every simulated cloud behind one origin. It does no I/O and sets no timer: time moves when somebody looks. */
export class Simulator {
  readonly calls: LoggedCall[] = [];
  /** The environment variables that point a client at every cloud here. */
  readonly env: Record<string, string>;
  #world: World;
  #faults: Faults;
  #log: boolean;
  #clouds;
  #services: Cloud['services'];

  constructor({ log = true, ...options }: SimulatorOptions) {
    this.#world = new World(options);
    this.#faults = new Faults(this.#world);
    this.#log = log;
    this.#clouds = {
      openstack: createOpenStack(this.#world),
      google: createGoogle(this.#world),
    };
    const clouds: Cloud[] = Object.values(this.#clouds);
    this.#services = clouds.flatMap((cloud) => cloud.services);
    this.env = Object.assign({}, ...clouds.map((cloud) => cloud.env));
  }

  /** The cloud's live state, brought up to the present. */
  get openstack(): OpenStack {
    this.advance();
    return this.#clouds.openstack.state;
  }

  get google(): Google {
    this.advance();
    return this.#clouds.google.state;
  }

  /** A change applies to the operations that start after it. */
  get delays(): Delays {
    this.advance();
    return this.#world.delays;
  }

  /** When the next transition is due, or undefined if the clouds are at rest or held. */
  get nextDue(): number | undefined {
    this.advance();
    return this.#world.nextDue;
  }

  /** Runs the transitions that are due. */
  advance(): void {
    this.#world.advance();
  }

  readonly handle = (request: Request): Answer => {
    this.advance();
    const sent = normalised(request);
    const answer = this.#world.atomically(() =>
      this.#faults.apply(sent.method, sent.path, (list) => this.#dispatch(sent, list)),
    );
    if (this.#log) this.calls.push({ time: this.#world.now(), ...sent, status: answer.status });
    return answer;
  };

  /** Answers past every fault and the log: for what a test does as somebody other than the client it tests. */
  handleDirectly(request: Request): Answer {
    this.advance();
    return this.#world.atomically(() => this.#dispatch(normalised(request), {}));
  }

  /** Bends the calls that match. Like `hold`, `fail` and `onEffect`, it returns what switches it off. */
  inject(fault: Fault): () => void {
    return this.#faults.add(fault);
  }

  /** Keeps an operation from ending, on one resource or on all. */
  hold(operation: string, id?: string): () => void {
    return this.#world.hold(operation, id);
  }

  /** Makes an operation that the cloud has accepted go wrong. */
  fail(operation: string, failure?: Failure): () => void {
    return this.#world.fail(operation, failure);
  }

  expireTokens(): void {
    this.advance();
    this.#world.tokenEpoch++;
  }

  /** Switches off every fault, failure and hold. A request that is to land late still lands. */
  heal(): void {
    this.#faults.clear();
    this.#world.heal();
  }

  onEffect(listener: (effect: Effect) => void): () => void {
    this.advance();
    this.#world.listeners.add(listener);
    return () => void this.#world.listeners.delete(listener);
  }

  #dispatch({ method, path: target, headers, body }: Sent, list: ListFaults): Answer {
    const mark = target.indexOf('?');
    const whole = mark < 0 ? target : target.slice(0, mark);
    const service = this.#services.find(({ prefix }) => whole === prefix || whole.startsWith(`${prefix}/`));
    if (!service) return json(404, { error: { code: 404, message: `The simulator has no service at ${whole}.` } });
    const path = whole.slice(service.prefix.length).replace(/\/$/, '');
    const query = new URLSearchParams(mark < 0 ? '' : target.slice(mark));
    return answering(() =>
      service.handle({ method, path, endsInSlash: whole.endsWith('/'), query, headers, body, list }),
    );
  }
}

function normalised({ method, url, headers, body = '' }: Request): Sent {
  const lowerCased = Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]);
  return { method, path: url.replace(/^https?:\/\/[^/?]*/, ''), headers: Object.fromEntries(lowerCased), body };
}

export function createSimulator(options: SimulatorOptions = {}): Simulator {
  return new Simulator(options);
}
