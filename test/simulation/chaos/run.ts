import { createSimulator } from '../../../infra/simulator/simulator.ts';
import { seeded } from '../../support/memory.ts';
import { Audit, eventAt, MAIN, SOURCE } from './audit.ts';
import { FRAGMENTS, mount, os, server } from './fragments.ts';
import { Janitor } from './janitor.ts';
import { type Asked, Judge } from './judge.ts';
import { prepareFor } from './load-balancing.ts';
import { Platform } from './platform.ts';
import { Scheduler } from './scheduler.ts';
import { Stranger } from './stranger.ts';
import { CALM, drawWeather, MINUTE, SECOND, TIMING } from './weather.ts';

/** Once the faults stop, everything must have come to rest within this time. */
const BOUND_MS = 10 * MINUTE;
const GUEST = 'guest';

export interface Options {
  trace?: boolean;
  /** The fragments to choose from. All of them by default. */
  only?: string[];
  /** Brings sweeps and an expiry into every run, and not only into some. */
  cleanup?: boolean;
}

/** Runs the story that a seed stands for. It passed if `faults` is empty. */
export async function runSeed(seed: number, options: Options = {}) {
  const story = new Story(seed, options);
  await story.tell().catch((error) => story.judge.fault(`The run threw: ${error.stack}`));
  const { faults, lines, fingerprint } = story.judge;
  return { seed, faults, lines, fingerprint, met: story.platform.met };
}

export class Story {
  readonly scheduler: Scheduler;
  readonly simulator;
  readonly judge: Judge;
  readonly platform: Platform;
  readonly stranger: Stranger;
  readonly audit: Audit;
  readonly fragments: string[];
  readonly hasVault: boolean;
  readonly hasGuest: boolean;
  readonly janitor: Janitor | undefined;

  constructor(seed: number, { trace = false, only = Object.keys(FRAGMENTS), cleanup }: Options) {
    const scheduler = new Scheduler(seed);
    const { pick, chance, between } = scheduler;
    const weather = drawWeather(scheduler);
    this.scheduler = scheduler;
    this.simulator = createSimulator({
      now: scheduler.now,
      random: seeded(-seed - 1),
      log: false,
      delays: { scale: between(1, 15), jitter: 0.5 },
    });
    this.judge = new Judge(scheduler, this.simulator, trace);
    this.judge.strict = weather.landsVeryLate === 0 && weather.partialList === 0;
    this.platform = new Platform(scheduler, this.simulator, weather, this.judge);
    this.stranger = new Stranger(this.simulator);
    this.fragments = [...new Set([pick(...only), ...(chance(0.3) ? [pick(...only)] : [])])];
    prepareFor(this.fragments, this.simulator.openstack);
    this.audit = new Audit(scheduler, this.simulator, this.platform, this.judge);
    this.hasVault = chance(0.1);
    this.hasGuest = chance(0.07);
    this.janitor = chance(0.1) || cleanup ? new Janitor(this) : undefined;
    this.judge.trace(() => `${this.fragments} in ${JSON.stringify(weather, (_key, value) => value || undefined)}`);
  }

  async tell() {
    const { scheduler, simulator, platform, judge } = this;
    const { staleList, partialList, unfilteredList } = platform.weather;
    this.asStranger(() => this.stranger.moveIn(MAIN));
    await this.janitor?.moveIn();
    simulator.inject({ method: 'GET', chance: staleList, staleMs: TIMING.staleMs });
    simulator.inject({ method: 'GET', chance: partialList, omit: 0.5 });
    simulator.inject({ method: 'GET', chance: unfilteredList, unfiltered: true });

    await this.storm();
    platform.weather = CALM;
    simulator.heal();
    judge.trace(() => 'the faults stop');
    await this.rest(BOUND_MS);
    await this.audit.checkOutcomes();

    // What somebody else undid or stood in the way of is mended by the next request, and not before.
    const last = judge.last(MAIN);
    if (last && !judge.faults.length && (judge.disturbed.size > 0 || (await this.audit.gaveUpForGoodReason()))) {
      this.asStranger(() => this.stranger.detachAll());
      await scheduler.run(scheduler.now() + 10 * SECOND, () => false);
      if (this.hasGuest) await this.ask('pawl.stack.destroy', { stack: GUEST });
      // A late twin that they had put to use goes when it is next looked for.
      await this.rest(BOUND_MS / 2);
      const isGone = last.asked.type === 'pawl.stack.destroy';
      await this.ask(isGone ? 'pawl.stack.destroy' : 'pawl.stack.apply', {
        stack: MAIN,
        ...(isGone ? {} : { resources: last.resources, allow_delete: true }),
      });
    }
    await this.janitor?.finish();
    await this.audit.checkCloud();

    const vault = judge.last(MAIN)?.resources.vault;
    if (vault) await this.ask('pawl.resource.apply', { stack: MAIN, name: 'vault', ...vault, protect: false });
    await this.ask('pawl.stack.destroy', { stack: MAIN });
    await this.audit.checkCloud();
  }

  /** A few requests at awkward moments, while the faults are on. */
  async storm() {
    const { between, pick, chance } = this.scheduler;
    const pause = () =>
      this.scheduler.run(
        this.scheduler.now() + between(1, pick(200, 5 * SECOND, 20 * SECOND, 90 * SECOND)),
        () => this.judge.faults.length > 0,
      );
    this.publish('pawl.stack.apply', this.manifest());
    for (let moves = between(0, 3) + (this.hasGuest || this.janitor ? 2 : 0); moves > 0; moves--) {
      await pause();
      if (this.platform.hits('stranger')) this.meddle();
      this.janitor?.move();
      const move = pick('apply', 'apply', 'apply', 'destroy', 'destroy', 'one');
      if (this.hasGuest && chance(0.5)) this.visit();
      else if (move === 'apply') this.publish('pawl.stack.apply', this.manifest());
      else if (move === 'destroy') this.publish('pawl.stack.destroy', { stack: MAIN });
      else if (chance(0.6))
        this.publish('pawl.resource.apply', { stack: MAIN, name: 'extra', ...os('volume', { size: 1 }) });
      else this.publish('pawl.resource.delete', { stack: MAIN, name: 'extra' });
    }
    await pause();
    await pause();
  }

  manifest() {
    const { pick, chance } = this.scheduler;
    const parts = this.fragments.filter(() => chance(0.9)).map((name) => FRAGMENTS[name]?.(pick, MAIN));
    const resources = Object.assign(
      {},
      ...parts,
      this.hasVault && chance(0.7) && { vault: os('volume', { size: 1 }, { protect: true }) },
      this.hasGuest && chance(0.8) && { common: os('volume', { size: 1, volume_type: 'multiattach' }) },
    );
    return { stack: MAIN, resources: JSON.parse(JSON.stringify(resources)), allow_delete: chance(0.9) };
  }

  /** A second stack attaches a volume of the first. */
  visit() {
    const found = { kind: 'openstack.volume', lookup: { name: `${MAIN}-common` } };
    this.judge.disturbed.add('between the stacks');
    if (this.scheduler.chance(0.25)) this.publish('pawl.stack.destroy', { stack: GUEST });
    else
      this.publish('pawl.stack.apply', {
        stack: GUEST,
        resources: { host: server(), found, visit: mount('host', 'found') },
      });
  }

  meddle() {
    const { pick, chance } = this.scheduler;
    const { live, foreign } = this.judge;
    const theirs = ([key, { kind, resource }]) =>
      /\.(volume|server)$/.test(kind) && !foreign.has(key) && resource.name?.startsWith(MAIN);
    const target = pick(...[...live].filter(theirs))?.[1];
    if (!target) return;
    this.judge.disturbed.add(MAIN).add(GUEST);
    this.asStranger(() => {
      if (target.kind === 'openstack.server') this.stranger.deleteServer(target.id);
      else if (chance(0.6)) this.stranger.attach(target.id);
      else this.stranger.deleteVolume(target.id);
    });
  }

  asStranger(act: () => void) {
    this.simulator.advance();
    this.judge.strangerAtWork = true;
    act();
    this.judge.strangerAtWork = false;
  }

  publish(type: string, data: Asked['data']) {
    const id = `request-${this.judge.asked.size + 1}`;
    this.judge.asked.set(id, { source: SOURCE, id, type, data, time: this.scheduler.now() });
    this.judge.trace(() => `${id}: ${type} ${JSON.stringify(data)}`);
    this.platform.enqueue('intake', eventAt(this.scheduler.now(), type, data, id));
  }

  async ask(type: string, data: Asked['data']) {
    if (this.judge.faults.length > 0) return;
    this.publish(type, data);
    await this.rest(0);
    await this.audit.checkOutcomes();
  }

  /** Lets at least `ms` pass, and then the work in hand end. */
  async rest(ms: number) {
    const { scheduler, platform, judge, simulator } = this;
    const failed = () => judge.faults.length > 0;
    await scheduler.run(scheduler.now() + ms, failed);
    await scheduler.run(scheduler.now() + 5 * MINUTE, () => failed() || platform.outstanding === 0);
    simulator.advance();
    if (!failed() && platform.outstanding > 0) judge.fault(`The queues still hold ${platform.outstanding} messages`);
  }
}
