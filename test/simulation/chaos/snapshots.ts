import type { Effect } from '../../../infra/simulator/core/world.ts';
import { stackStatus } from '../../../shared/engine/stack/status.ts';
import { withSnapshots } from '../../../shared/jobs/snapshots/status.ts';
import { MAIN } from './audit.ts';
import type { Story } from './run.ts';
import { CALM, MINUTE } from './weather.ts';

const EVERY_MS = 10 * MINUTE;

interface Made {
  effect: Effect;
  /** The logical id in its mark, which holds the time at which it was asked for. */
  name: string;
  /** Counts the volumes, as a disk's successor has its id. */
  volume: number;
  isDeleted?: boolean;
}

const statusOf = ({ effect: { resource } }: Made) => (resource.body ?? resource).status;
const isGood = (made: Made) => ['available', 'READY'].includes(statusOf(made));

function periodOf({ name }: Made) {
  const time = name.replace(/^scheduled-(....)(..)(..)-(..)(..)(..)$/, '$1-$2-$3T$4:$5:$6Z');
  return Math.floor(Date.parse(time) / EVERY_MS);
}

/** A volume or a disk has a schedule for some periods, and is destroyed at any moment of one. */
export class Snapshots {
  readonly #story: Story;
  readonly #isGoogle: boolean;
  readonly #made: Made[] = [];
  #leastKept = Infinity;
  #keep = 0;
  #size = 10;
  #volumes = 0;
  /** A destroy has been sent, which may still be deleting snapshots. */
  #mayAllGo = false;

  constructor(story: Story) {
    this.#story = story;
    this.#isGoogle = story.scheduler.chance(0.4);
    story.simulator.onEffect((effect) => this.#watch(effect));
  }

  async tell() {
    const { scheduler, simulator, platform, judge } = this.#story;
    const { between, chance, pick } = scheduler;
    const wait = (ms: number) => scheduler.run(scheduler.now() + ms, () => judge.faults.length > 0);
    // The next period begins in a moment, or has just begun.
    const nearPeriod = () => wait(EVERY_MS - (scheduler.now() % EVERY_MS) + between(-2000, pick(3000, 20_000)));
    simulator.fail(this.#isGoogle ? 'gce_snapshot_create' : 'snapshot_create', { chance: pick(0, 0.3) });
    await this.#story.send('pawl.stack.apply', this.#manifest());
    for (let moves = between(2, 4); moves > 0; moves--) {
      await nearPeriod();
      if (chance(0.15)) await this.#destroy();
      if (this.#mayAllGo || chance(0.4)) await this.#story.send('pawl.stack.apply', this.#manifest());
      await wait(MINUTE);
    }

    platform.weather = CALM;
    simulator.heal();
    await this.#story.rest(10 * MINUTE);
    await this.#story.send('pawl.stack.apply', this.#manifest(), false);
    await wait((this.#keep + 1) * EVERY_MS - (scheduler.now() % EVERY_MS) + EVERY_MS / 2);
    await this.#checkKept();

    await nearPeriod();
    await this.#story.underFaults(() => this.#destroy());
    await this.#story.send('pawl.stack.destroy', { stack: MAIN }, false);
    await this.#story.rest(10 * MINUTE);
    if (judge.faults.length > 0) return;
    const left = this.#made.find(({ isDeleted }) => !isDeleted);
    if (left) judge.fault(`The snapshot ${left.effect.id} is leaked`);
    if ((await this.#status())?.phase !== 'destroyed') judge.fault('The stack with snapshots is not destroyed');
    platform.count('destroyedWithSnapshots');
  }

  #manifest() {
    const { between, chance } = this.#story.scheduler;
    this.#keep = between(1, 2);
    this.#leastKept = Math.min(this.#leastKept, this.#keep);
    this.#size += Number(chance(0.3));
    const kind = this.#isGoogle ? 'google.disk' : 'openstack.volume';
    const spec = { size: this.#size, ...(this.#isGoogle && { zone: 'us-central1-a' }) };
    return { stack: MAIN, resources: { saved: { kind, spec, snapshots: { every: '10m', keep: this.#keep } } } };
  }

  async #destroy() {
    this.#mayAllGo = true;
    await this.#story.send('pawl.stack.destroy', { stack: MAIN }, false);
    await this.#story.pause();
  }

  async #status() {
    const { observer } = this.#story.audit;
    const status = await stackStatus(observer, MAIN);
    return status && withSnapshots(observer, status);
  }

  /** Some periods after the faults have stopped, the cloud has exactly the newest, and status says so. */
  async #checkKept() {
    const { judge, scheduler, platform } = this.#story;
    if (judge.faults.length > 0) return;
    const live = this.#made.filter(({ isDeleted }) => !isDeleted);
    const now = Math.floor(scheduler.now() / EVERY_MS);
    const ages = live.map((it) => (isGood(it) ? now - periodOf(it) : 'failed')).reverse();
    if (ages.join() !== [0, 1].slice(0, this.#keep).join())
      judge.fault(`With keep: ${this.#keep}, the snapshots are of ${ages.join(', ')} periods ago`);
    const { items = [], overdue } = (await this.#status())?.resources.saved?.snapshots ?? {};
    const ids = live.map(({ effect }) => effect.id).reverse();
    if (overdue || items.map(({ id }) => id).join() !== ids.join())
      judge.fault(`Status shows ${JSON.stringify({ items, overdue })}, and the cloud has ${ids}`);
    const news = judge.queued.filter(({ type }) => type.startsWith('pawl.stack.snapshots_'));
    if (news.length > 0) platform.count('snapshotAlert');
    if (!this.#mayAllGo && news.at(-1)?.type.endsWith('overdue')) judge.fault('The alert was never called off');
  }

  #watch(effect: Effect) {
    const { judge, platform } = this.#story;
    const { action, kind, id, resource } = effect;
    if (judge.strangerAtWork) return;
    if (action === 'create' && /\.(volume|disk)$/.test(kind)) this.#volumes += 1;
    if (!kind.endsWith('snapshot')) return;
    if (action === 'create') {
      const name = this.#isGoogle ? resource.body.labels['pawl-resource'] : resource.metadata['pawl.resource'];
      return this.#checkOnce({ effect, name, volume: this.#volumes });
    }
    const made = this.#made.findLast((it) => it.effect.id === id);
    if (!made || made.isDeleted) return;
    made.isDeleted = true;
    if (!isGood(made) || action === 'gone') return platform.count('snapshotFailed');
    const isDuplicate = this.#made.some((it) => it !== made && it.name === made.name);
    if (this.#mayAllGo || isDuplicate) return;
    const newer = this.#made.filter((it) => !it.isDeleted && isGood(it) && it.name > made.name);
    platform.count('snapshotPruned');
    if (newer.length < this.#leastKept) judge.fault(`${id} was pruned, and only ${newer.length} newer ones are good`);
  }

  #checkOnce(made: Made) {
    const { judge } = this.#story;
    const mayBeGood = (it: Made) => !it.isDeleted && !['error', 'FAILED'].includes(statusOf(it));
    const twin = this.#made.find((it) => it.volume === made.volume && mayBeGood(it) && periodOf(it) === periodOf(made));
    // Only a call that is later than the settle window may double one, for a while.
    const isLate = twin && this.#made.some((it) => it.name === made.name || (it !== twin && it.name === twin.name));
    if (twin && (isLate ? judge.strict : !this.#mayAllGo))
      judge.fault(`A second snapshot was made for the period of ${twin.name}`);
    this.#made.push(made);
  }
}
