import { createSimulator } from '../../../infra/simulator/simulator.ts';
import { stackStatus } from '../../../shared/engine/stack/status.ts';
import { seeded } from '../../support/memory.ts';
import { Administrator, WITH_SERVERS } from './administrator.ts';
import { Audit, eventAt, MAIN, SOURCE } from './audit.ts';
import { Compiler } from './compiler.ts';
import { FRAGMENTS, mount, os, server } from './fragments.ts';
import { followAdvice, isPartial } from './hidden-needs.ts';
import { Janitor } from './janitor.ts';
import { type Asked, Judge } from './judge.ts';
import { prepareFor } from './load-balancing.ts';
import { Platform } from './platform.ts';
import { drawPlot, type Plot } from './plots.ts';
import { Restore } from './restore.ts';
import { Outages, ROLLING } from './rolling.ts';
import { Scheduler } from './scheduler.ts';
import { withPlan } from './sender.ts';
import { Snapshots } from './snapshots.ts';
import { Stranger } from './stranger.ts';
import { sendPartial } from './targets.ts';
import { IN_ANY_PROJECT, SECRET_HOLDERS, Tenants } from './tenants.ts';
import { CALM, drawWeather, MINUTE, SECOND, TIMING, type Weather } from './weather.ts';

/** Once the faults stop, everything must have come to rest within this time. */
const BOUND_MS = 10 * MINUTE;
const GUEST = 'guest';

export interface Options {
  trace?: boolean;
  /** The fragments to choose from. All of them by default. */
  only?: string[];
  /** Brings sweeps and an expiry into every run, and not only into some. */
  cleanup?: boolean;
  /** Gives every run this plot. */
  plot?: Plot;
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
  readonly hasTargets: boolean;
  /** Another installation has a stack of the same name, so each apply says `fresh`. */
  readonly hasNamesake: boolean;
  /** The share of requests that are held to a plan. */
  readonly planned: number;
  readonly janitor: Janitor | undefined;
  readonly restore: Restore | undefined;
  readonly administrator: Administrator | undefined;
  readonly tenants: Tenants | undefined;
  readonly compiler: Compiler | undefined;
  readonly snapshots: Snapshots | undefined;
  readonly #weather: Weather;

  constructor(seed: number, { trace = false, only, cleanup, plot: given }: Options) {
    const scheduler = new Scheduler(seed);
    const { pick, chance, between } = scheduler;
    const weather = drawWeather(scheduler);
    const plot = given ?? (cleanup ? pick('plain', 'plain', 'logins') : drawPlot(scheduler));
    this.scheduler = scheduler;
    this.simulator = createSimulator({
      now: scheduler.now,
      random: seeded(-seed - 1),
      log: false,
      delays: { scale: between(1, 15), jitter: 0.5 },
    });
    this.judge = new Judge(scheduler, this.simulator, trace);
    this.judge.strict = weather.landsVeryLate === 0 && weather.partialList === 0;
    this.#weather = weather;
    this.tenants = plot === 'projects' ? new Tenants(this) : undefined;
    this.platform = new Platform(scheduler, this.simulator, weather, this.judge, this.tenants?.seats);
    this.stranger = new Stranger(this.simulator);
    const suited = { servers: WITH_SERVERS, projects: IN_ANY_PROJECT }[plot as string] ?? Object.keys(FRAGMENTS);
    const choice = only && !this.tenants ? only : suited.filter((name) => only?.includes(name) ?? true);
    this.fragments = [...new Set([pick(...choice), ...(chance(0.3) ? [pick(...choice)] : [])])].filter(Boolean);
    prepareFor(this.fragments, this.simulator.openstack);
    const outages = this.fragments.some((name) => ROLLING[name]) ? new Outages(this) : undefined;
    this.platform.aroundChange = outages?.around.bind(outages);
    this.audit = new Audit(scheduler, this.simulator, this.platform, this.judge);
    this.hasVault = chance(0.1) && plot !== 'compiled';
    this.hasGuest = plot === 'plain' && chance(0.1);
    this.hasTargets = plot === 'targets';
    this.hasNamesake = plot !== 'restore' && chance(0.3);
    this.planned = pick(0, 0, 0, 0.7);
    const hasCleanup = plot === 'logins' || (plot === 'plain' && (chance(0.1) || cleanup));
    this.janitor = hasCleanup ? new Janitor(this, plot === 'logins') : undefined;
    this.restore = plot === 'restore' ? new Restore(this) : undefined;
    this.administrator = plot === 'servers' ? new Administrator(this) : undefined;
    this.compiler = plot === 'compiled' ? new Compiler(this) : undefined;
    this.snapshots = plot === 'snapshots' ? new Snapshots(this) : undefined;
    this.audit.compile = this.compiler?.compile.bind(this.compiler);
    this.judge.trace(
      () => `${plot}: ${this.fragments} in ${JSON.stringify(weather, (_key, value) => value || undefined)}`,
    );
  }

  async tell() {
    const { simulator, platform, judge } = this;
    const { staleList, partialList, unfilteredList } = platform.weather;
    this.asStranger(() => this.stranger.moveIn(MAIN, this.hasNamesake ? MAIN : 'theirs'));
    this.tenants?.moveIn();
    await this.janitor?.moveIn();
    if (this.compiler) await this.compiler.moveIn();
    simulator.inject({ method: 'GET', chance: staleList, staleMs: TIMING.staleMs });
    simulator.inject({ method: 'GET', chance: partialList, omit: 0.5 });
    simulator.inject({ method: 'GET', chance: unfilteredList, unfiltered: true });

    if (this.snapshots) return this.snapshots.tell();
    await this.storm();
    platform.weather = CALM;
    simulator.heal();
    judge.trace(() => 'the faults stop');
    await this.rest(BOUND_MS);
    await this.restore?.catchUp();
    await this.janitor?.lockout?.outlast();
    if (!(await this.awaitsTheRest())) await this.audit.checkOutcomes();
    const whole = judge.accepted.get(MAIN)?.findLast(({ asked }) => !asked.data.name)?.asked.data;
    // Parts of two manifests may not fit together.
    if (
      whole?.deferred ||
      (this.hasTargets && isPartial(this) && (await stackStatus(this.audit.observer, MAIN))?.phase !== 'ready')
    )
      await this.ask('pawl.stack.apply', { ...this.manifest(), allow_delete: true });
    const hadNoWorker = await this.tenants?.settle();

    // What somebody else undid or stood in the way of is mended by the next request, and not before.
    const wasHindered =
      judge.disturbed.size > 0 || hadNoWorker || this.janitor?.lockout || this.administrator?.hasActed;
    const staysBroken = await this.administrator?.leave();
    if (!staysBroken && (wasHindered || (await this.audit.gaveUpForGoodReason()))) await this.askAgain();
    if (!staysBroken && (await this.administrator?.unshelve())) await this.askAgain();
    // To clear the way for a backup's replacement may show that its volume has none.
    if (!staysBroken && (await followAdvice(this))) await followAdvice(this);
    await this.janitor?.finish();
    if (!staysBroken) await this.audit.checkCloud();
    this.compiler?.checkTrigger();
    await this.compiler?.forget();
    await this.compiler?.destroyWithoutKey();
    await this.destroy(staysBroken && judge.disturbed.size > 0);
    await this.tenants?.moveOver();
  }

  /** A route keeps asking for an interface that a round or a target left out, and a disk for a name that is not freed. */
  async awaitsTheRest() {
    const whole = this.judge.accepted.get(MAIN)?.findLast(({ asked }) => !asked.data.name)?.asked.data;
    if (!whole?.deferred && !(this.hasTargets && isPartial(this))) return false;
    const all = Object.values((await stackStatus(this.audit.observer, MAIN))?.resources ?? {});
    const working = all.filter(({ phase }) => !['ready', 'deleted', 'waiting', 'blocked', 'failed'].includes(phase));
    const isForWant = ({ error }) => /router_interface on|device name .* is in use/.test(error?.message ?? '');
    return working.length > 0 && working.every(isForWant);
  }

  async askAgain() {
    const { scheduler, judge } = this;
    const last = judge.last(MAIN);
    if (judge.faults.length > 0) return;
    this.asStranger(() => this.stranger.detachAll());
    await scheduler.run(scheduler.now() + 10 * SECOND, () => false);
    if (this.hasGuest) await this.ask('pawl.stack.destroy', { stack: GUEST });
    // A late twin that they had put to use goes when it is next looked for.
    await this.rest(BOUND_MS / 2);
    if (last?.asked.type === 'pawl.stack.destroy' && !last.asked.data.target)
      await this.ask('pawl.stack.destroy', { stack: MAIN });
    else if (last) await this.ask('pawl.stack.apply', { stack: MAIN, resources: last.resources, allow_delete: true });
  }

  /** A late twin that a stranger uses outlasts the destroy, and must go once they let go of it. */
  async destroy(strangerStayed = false) {
    const vault = this.judge.last(MAIN)?.resources.vault;
    if (vault) await this.ask('pawl.resource.apply', { stack: MAIN, name: 'vault', ...vault, protect: false });
    const destroy = await this.ask('pawl.stack.destroy', { stack: MAIN });
    if (destroy && this.judge.last(MAIN)?.asked !== destroy) this.judge.fault('The last destroy was rejected');
    if (strangerStayed) {
      this.asStranger(() => this.stranger.detachAll());
      await this.scheduler.run(this.scheduler.now() + BOUND_MS, () => this.judge.faults.length > 0);
    }
    await this.audit.checkCloud();
  }

  /** A few requests at awkward moments, while the faults are on. */
  async storm() {
    const { between, pick, chance } = this.scheduler;
    await this.apply();
    // Only what has come up can be rolled.
    if (this.platform.aroundChange && chance(0.7)) {
      await this.scheduler.run(this.scheduler.now() + 2 * MINUTE, () => this.judge.faults.length > 0);
      await this.apply();
    }
    const isBusy = this.hasGuest || this.hasTargets || this.janitor || this.administrator || this.compiler;
    const moves = between(0, 3) + (isBusy ? 2 : 0);
    const backUpBefore = this.restore && between(0, moves);
    for (let done = 0; done <= moves; done++) {
      await this.pause();
      if (done === backUpBefore) this.restore?.backUp();
      if (done === moves) break;
      if (this.platform.hits('stranger')) this.meddle();
      await this.administrator?.move();
      this.janitor?.move();
      const move = pick(
        'apply',
        'apply',
        'apply',
        'destroy',
        this.administrator || this.compiler ? 'apply' : 'destroy',
        'one',
      );
      if (this.hasGuest && chance(0.5)) this.visit();
      else if (this.hasTargets && chance(0.7)) await sendPartial(this, MAIN);
      else if (move === 'apply') await this.apply();
      else if (move === 'destroy') await this.send('pawl.stack.destroy', { stack: MAIN });
      else if (chance(0.6))
        await this.send('pawl.resource.apply', { stack: MAIN, name: 'extra', ...os('volume', { size: 1 }) });
      else this.publish('pawl.resource.delete', { stack: MAIN, name: 'extra' });
    }
    await this.pause();
    await this.restore?.strike();
  }

  /** Brings the faults back for one request. */
  async underFaults(send: () => Promise<unknown>) {
    this.platform.weather = this.#weather;
    await send();
    await this.pause();
    this.platform.weather = CALM;
    await this.rest(BOUND_MS);
  }

  apply() {
    const manifest = this.manifest();
    return this.send('pawl.stack.apply', this.compiler?.round(manifest) ?? manifest);
  }

  pause() {
    const { scheduler, judge } = this;
    const ms = scheduler.between(1, scheduler.pick(200, 5 * SECOND, 20 * SECOND, 90 * SECOND));
    return scheduler.run(scheduler.now() + ms, () => judge.faults.length > 0);
  }

  manifest() {
    const { pick, chance } = this.scheduler;
    const parts = this.fragments.filter(() => chance(0.9)).map((name) => FRAGMENTS[name]?.(pick, MAIN));
    const resources = Object.assign(
      {},
      ...parts,
      this.tenants && SECRET_HOLDERS(pick, MAIN),
      this.compiler?.resources(),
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

  /** Sends a request as a person would: with its sender's binding, and sometimes held to a plan. */
  async send(type: string, given: Asked['data'], mayPlan = true) {
    const fresh = (this.hasNamesake && type.endsWith('apply')) || undefined;
    const data = { ...given, fresh };
    const compiled = type === 'pawl.stack.apply' ? this.compiler?.compile(data) : undefined;
    const sender = this.tenants?.sender ?? this.audit.observer;
    const isPlanned = mayPlan && this.scheduler.chance(this.planned);
    const planned = isPlanned ? await withPlan(sender, type, compiled ?? data) : undefined;
    if (planned) this.platform.count('heldToPlan');
    this.judge.checkConcealed('a plan', planned?.text ?? '');
    const binding = await this.tenants?.bindingOf(type, data);
    const terms = { ...planned?.terms, binding };
    return this.publish(type, { ...data, ...terms }, { shown: planned?.shown }, compiled && { ...compiled, ...terms });
  }

  /** The judge goes by `data`, and the event holds `sent`. */
  publish(type: string, data: Asked['data'], more: Partial<Asked> = {}, sent: object = data) {
    const id = `request-${this.judge.asked.size + 1}`;
    const asked = { source: SOURCE, id, type, data, time: this.scheduler.now(), ...more };
    this.judge.asked.set(id, asked);
    this.judge.trace(() => `${id}: ${type} ${JSON.stringify(data)}`);
    this.platform.enqueue('intake', eventAt(this.scheduler.now(), type, sent, id));
    return asked;
  }

  /** Sends a request once the faults have stopped, and waits for all that follows from it. */
  async ask(type: string, data: Asked['data']) {
    if (this.judge.faults.length > 0) return undefined;
    const asked = await this.send(type, data, false);
    await this.rest(0);
    if (!this.restore?.isBehind) await this.audit.checkOutcomes();
    return asked;
  }

  /** Lets at least `ms` pass, and then the work in hand end. */
  async rest(ms: number) {
    const { scheduler, platform, judge, simulator } = this;
    const failed = () => judge.faults.length > 0;
    await scheduler.run(scheduler.now() + ms, failed);
    await scheduler.run(scheduler.now() + 5 * MINUTE, () => failed() || platform.outstanding === 0);
    simulator.advance();
    if (!failed() && platform.outstanding > 0 && !this.restore?.isBehind && !(await this.awaitsTheRest()))
      judge.fault(`The queues still hold ${platform.outstanding} messages`);
  }
}
