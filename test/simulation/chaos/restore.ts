import type { Effect } from '../../../infra/simulator/core/world.ts';
import { MAIN } from './audit.ts';
import type { Accepted, Resources } from './judge.ts';
import { Operator } from './operator.ts';
import type { Backup } from './platform.ts';
import type { Story } from './run.ts';
import { MINUTE, TIMING } from './weather.ts';

/** A backup, with the judge's own account of what it holds. */
interface Moment {
  backup: Backup;
  at: number;
  accepted: Map<string, Accepted[]>;
  queued: number;
  asked: number;
}

/** Loses the store, or puts an older one in its place, and watches for what must not follow from that. */
export class Restore {
  /** Until the operator has caught up, a delete may wait for something that the store does not know of. */
  isBehind = false;
  readonly #story: Story;
  /** For each token that a create has carried, its record as `stack/name`. */
  readonly #marks = new Map<string, string>();
  /** By id, what was in the cloud when Pawl started again and has been in every list that it belongs in. */
  readonly #findable = new Map<string, Effect>();
  /** They apply at once, and read the manual only afterwards. */
  readonly #isHasty: boolean;
  #moment: Moment = { backup: { items: [], messages: [] }, at: 0, accepted: new Map(), queued: 0, asked: 0 };
  #sentBefore = new Set<string>();
  #operator: Operator | undefined;

  constructor(story: Story) {
    this.#story = story;
    this.#isHasty = story.scheduler.chance(0.5);
    story.platform.onChange = ({ marked, token, record }) =>
      marked && this.#marks.set(token, record.replace(/~.*/, ''));
  }

  backUp() {
    const { platform, judge, scheduler } = this.#story;
    if (scheduler.chance(0.3)) return;
    const counts = { queued: judge.queued.length, asked: judge.asked.size };
    this.#moment = { backup: platform.backUp(), at: scheduler.now(), accepted: new Map(judge.accepted), ...counts };
    judge.trace(() => 'the backup is made');
  }

  async strike() {
    const story = this.#story;
    const { platform, judge, scheduler, audit, simulator } = story;
    const { backup, at, accepted, queued, asked } = this.#moment;
    const today: Resources = judge.last(MAIN)?.resources ?? {};
    this.#operator = new Operator(story, today, platform.backUp());
    if (platform.outstanding > 0) platform.count('lostAtWork');
    if (backup.messages.length > 0) platform.count('backupAtWork');
    platform.count(at ? 'storeRestored' : 'storeLost');
    platform.lose();
    this.#sentBefore = new Set(this.#marks.keys());
    this.isBehind = true;
    await scheduler.run(scheduler.now() + scheduler.between(TIMING.callMs + TIMING.settleMs, MINUTE), () => false);
    simulator.advance();

    judge.accepted = new Map(accepted);
    judge.queued.length = queued;
    judge.strict = false;
    for (const id of [...judge.asked.keys()].slice(asked)) audit.lost.add(id);
    audit.observer = audit.observerWith(simulator.env);
    this.#watch();
    platform.start(backup);
    await story.pause();
    if (!this.#isHasty) return;
    await this.#operator.sendToday();
    await story.pause();
    await story.pause();
  }

  /** A create that was on its way when the store was lost has landed by now, and only this can find it. */
  async catchUp() {
    await this.#operator?.catchUp();
    this.isBehind = false;
    await this.#story.rest(0);
  }

  #watch() {
    const { platform, judge, simulator } = this.#story;
    for (const [key, effect] of judge.live) if (!judge.foreign.has(key)) this.#findable.set(effect.id, effect);
    for (const effect of this.#findable.values()) this.#noteIfForgotten(effect);
    simulator.onEffect((effect) => {
      if (effect.action !== 'create') return;
      this.#noteIfForgotten(effect);
      this.#checkSingle(effect);
    });
    platform.onCall = (request, { body }) => {
      if (request.method !== 'GET' || platform.weather.partialList + platform.weather.staleList === 0) return;
      const truth = simulator.handleDirectly(request).body;
      for (const id of this.#findable.keys()) {
        if (truth.includes(id) && !body.includes(id) && this.#findable.delete(id)) platform.count('hiddenAfterRestore');
      }
    };
    judge.excuses = (effect, isChangedBy) =>
      this.#operator?.hasGivenUp(effect.id) === true || this.#wasUnderWay(effect, isChangedBy);
  }

  /** The backup holds a request that removes this very resource, and cannot know that a later one wanted it again. */
  #wasUnderWay(effect: Effect, isChangedBy: (accepted: Accepted) => boolean) {
    const { judge, platform } = this.#story;
    const { backup, at, accepted } = this.#moment;
    // A request for one resource leaves the one before it at work.
    const lastWhole = accepted.get(MAIN)?.findLastIndex(({ asked }) => !asked.data.name) ?? 0;
    const since = judge.accepted.get(MAIN)?.slice(Math.max(0, lastWhole)) ?? [];
    const isAsked = since.some((it) => it.asked.time <= at && isChangedBy(it));
    if (!isAsked || !this.#knows(backup.items, [this.#tokenOf(effect)])) return false;
    platform.count('backupsDelete');
    return true;
  }

  #noteIfForgotten(effect: Effect) {
    const token = this.#tokenOf(effect) ?? '';
    if (this.#sentBefore.has(token) && !this.#knows(this.#moment.backup.items, [token]))
      this.#story.audit.forgotten.add(effect.id);
  }

  #checkSingle(made: Effect) {
    const { judge, platform } = this.#story;
    this.#findable.delete(made.id);
    const token = this.#tokenOf(made);
    const record = this.#marks.get(token ?? '');
    // No design can call back a create that was on its way when the store was lost.
    if (!record || this.#sentBefore.has(token ?? '')) return;
    for (const other of this.#findable.values()) {
      const key = `${other.kind} ${other.id}`;
      if (other.kind !== made.kind || judge.doomed.has(key)) continue;
      const its = this.#tokenOf(other);
      if (this.#marks.get(its ?? '') === record && !this.#knows(platform.store.items, [its, other.id]))
        judge.fault(`${record} was doubled in silence: ${key} bears its mark, and ${made.id} was made`);
    }
  }

  #tokenOf({ resource }: Effect) {
    const text = JSON.stringify(resource);
    return [...this.#marks.keys()].find((token) => text.includes(token));
  }

  #knows(items: Backup['items'], words: (string | undefined)[]) {
    const records = items.filter(({ key }) => key.partition.startsWith('resources/'));
    return records.some(({ body }) => words.some((word) => word && body.includes(word)));
  }
}
