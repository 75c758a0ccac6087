import { createHash } from 'node:crypto';
import type { Effect } from '../../../infra/simulator/core/world.ts';
import type { Simulator } from '../../../infra/simulator/simulator.ts';
import type { OutboundEvent, Wake } from '../../../shared/engine/model/message.ts';
import type { Key, Sending } from '../../../shared/engine/model/ports.ts';
import type { StackRecord } from '../../../shared/engine/model/records.ts';
import { KINDS } from '../../../shared/providers/kinds.ts';
import { ifManaged } from '../../../shared/sdk/index.ts';
import { Ledger } from './ledger.ts';
import type { Watcher } from './platform.ts';
import type { Scheduler } from './scheduler.ts';
import { afterTargets, asksToReplace } from './targets.ts';

export type Resources = Record<
  string,
  {
    kind: string;
    spec?: object;
    count?: number;
    protect?: boolean;
    import?: string;
    depends_on?: string[];
    rollout?: { batch: number };
  }
>;

export interface Asked {
  source: string;
  id: string;
  time: number;
  type: string;
  data: {
    stack?: string;
    resources?: Resources;
    name?: string;
    deferred?: string[];
    forget?: string[];
    target?: string[];
    replace?: string[];
    [field: string]: unknown;
  };
  /** The names and the ids that its sender's plan showed as deleted or replaced. */
  shown?: Set<string>;
  /** Sent by `sweep --adopt`, so it says what is there and not what is wanted. */
  adopts?: boolean;
}

/** What a stack should hold after a request, by the test's own reckoning. */
export interface Accepted {
  asked: Asked;
  resources: Resources;
}

/** It is in every value that must stay sealed. */
export const SENSITIVE_WORD = 'hush-hush';

const ATTACHMENT = 'openstack.volume_attachment';
/** A record with one chain of messages waits once a tick, or a few times where clocks differ. */
const MOST_WAITS_IN_A_TICK = 8;

/** Watches the cloud, and the little that a user can see of Pawl, for anything that must never happen. */
export class Judge implements Watcher {
  readonly faults: string[] = [];
  readonly lines: string[] | undefined;
  readonly asked = new Map<string, Asked>();
  /** For each stack, by revision. */
  accepted = new Map<string, Accepted[]>();
  readonly ledger = new Ledger();
  /** Outbound events that have reached the queue of `notify`. */
  readonly queued: OutboundEvent[] = [];
  /** What the cloud holds, as `kind id`. */
  readonly live = new Map<string, Effect>();
  readonly foreign = new Set<string>();
  /** What the cloud has agreed to delete. */
  readonly doomed = new Set<string>();
  /** Stacks that somebody else has had a hand in, which may then replace things that nobody asked them to. */
  readonly disturbed = new Set<string>();
  /** Whether two volumes for one resource are a fault even for a moment. */
  strict = false;
  strangerAtWork = false;
  /** Sees each write of a stack's record, before the judge does. */
  onStack?: (record: StackRecord) => void;
  /** After a restore: whether this delete is one that the guarantee cannot prevent. */
  excuses?: (effect: Effect, isChangedBy: (accepted: Accepted) => boolean) => boolean;
  /** What a webhook has been sent. Like a real subscriber, it drops an event whose id it knows. */
  readonly #heard = new Map<string, OutboundEvent>();
  readonly #scheduler: Scheduler;
  readonly #simulator: Simulator;
  readonly #ready = new Map<string, { name: string; under: Accepted }>();
  /** In the order of their acceptance, also by a store that has since been lost. */
  readonly #everAccepted: Accepted[] = [];
  readonly #deletedByStranger = new Set<string>();
  readonly #calls = new Map<string, number>();
  readonly #chains = new Map<string, number>();
  readonly #hash = createHash('sha256');

  constructor(scheduler: Scheduler, simulator: Simulator, traced: boolean) {
    this.#scheduler = scheduler;
    this.#simulator = simulator;
    this.lines = traced ? [] : undefined;
    simulator.onEffect((effect) => this.#effect(effect));
  }

  /** Stands for everything that happened to the cloud, and when. */
  get fingerprint() {
    return this.#hash.copy().digest('hex');
  }

  fault(text: string) {
    this.trace(() => `FAULT ${text}`);
    this.faults.push(text);
  }

  trace(text: () => string) {
    this.lines?.push(`${((this.#scheduler.now() - this.#scheduler.start) / 1000).toFixed(3).padStart(9)} ${text()}`);
  }

  checkConcealed(where: string, text: string) {
    if (text.includes(SENSITIVE_WORD)) this.fault(`A sensitive value is in clear in ${where}: ${text}`);
  }

  last(stack: string) {
    return this.accepted.get(stack)?.at(-1);
  }

  stored({ partition }: Key, body: string) {
    this.checkConcealed('the store', body);
    if (partition === 'dead-letters') this.fault(`A dead letter: ${body}`);
    if (partition.startsWith('resources/')) this.ledger.note(body);
    if (partition !== 'stacks') return;
    const record = JSON.parse(body).value;
    const { stack, revision, origin } = record;
    this.onStack?.(record);
    const history = this.accepted.get(stack) ?? [];
    const asked = this.asked.get(origin.id);
    if (revision <= history.length || !asked) return;
    if (history.some((earlier) => earlier.asked === asked)) this.fault(`${asked.id} was accepted twice`);
    const overtaken = history.find(
      ({ asked: it }) =>
        it.time > asked.time &&
        (!(it.data.name || it.data.target) || !asked.data.name || it.data.name === asked.data.name),
    );
    if (overtaken) this.fault(`${asked.id} was accepted after the later ${overtaken.asked.id}`);
    this.trace(() => `accepted ${asked.id} as ${stack} revision ${revision}`);
    const accepted = { asked, resources: after(history.at(-1)?.resources ?? {}, asked) };
    this.accepted.set(stack, [...history, accepted]);
    this.#everAccepted.push(accepted);
  }

  sent({ queue, message, delayMs }: Sending) {
    this.checkConcealed('a queue', JSON.stringify(message));
    const { event } = message as { event?: OutboundEvent };
    if (queue === 'notify' && event) {
      const { kind, id, stack, name, revision } = event.data as Record<string, never>;
      this.queued.push(event);
      const under = this.accepted.get(stack)?.[revision - 1];
      const isManaged = under?.resources[baseOf(name ?? '')]?.spec && !under.asked.adopts;
      const isLatest = under && under.asked.time >= (this.#ready.get(`${kind} ${id}`)?.under.asked.time ?? 0);
      if (event.type === 'pawl.resource.ready' && isManaged && isLatest)
        this.#ready.set(`${kind} ${id}`, { name: plainName(name), under });
    }
    const { stack, logicalId, seq, declined } = message as Wake;
    if (!logicalId || seq === undefined || !delayMs || declined) return;
    const tick = `${stack}/${logicalId}/${Math.floor(this.#scheduler.now() / 2000)}`;
    this.#chains.set(tick, (this.#chains.get(tick) ?? 0) + 1);
    if (this.#chains.get(tick) === MOST_WAITS_IN_A_TICK) this.fault(`Messages for ${stack}/${logicalId} multiply`);
  }

  heard(event: OutboundEvent) {
    this.trace(() => `heard ${event.type} ${event.subject} ${event.id}`);
    if (!this.#heard.has(event.id)) this.#heard.set(event.id, event);
  }

  heardOf(type: string, request: string, name?: string) {
    return [...this.#heard.values()].find(
      ({ type: its, data }) =>
        its === type && (data.request as { id: string }).id === request && (!name || data.name === name),
    );
  }

  /** Events that were queued and have not reached the webhook. */
  get unheard() {
    return this.queued.filter(({ id }) => !this.#heard.has(id));
  }

  calling(record: string, forMs: number) {
    const now = this.#scheduler.now();
    if (now < (this.#calls.get(record) ?? 0)) this.fault(`Two changing calls for ${record} are under way at once`);
    this.#calls.set(record, now + forMs);
    return () => {
      if (this.#calls.get(record) === now + forMs) this.#calls.delete(record);
    };
  }

  #effect(effect: Effect) {
    const { action, kind, id, holder, cause } = effect;
    const isMount = kind === 'openstack.volume' && (action === 'attach' || action === 'detach');
    const key = isMount ? `${ATTACHMENT} ${holder}/${id}` : `${kind} ${id}`;
    this.#hash.update(`${this.#scheduler.now()} ${action} ${key}\n`);
    this.trace(() => `cloud: ${action} ${key}${cause ? ` with ${cause}` : ''}`);
    if (this.strangerAtWork && (action === 'create' || (action === 'attach' && isMount))) this.foreign.add(key);
    if (action === 'create') {
      this.#checkSingle(effect);
      this.live.set(key, effect);
      this.doomed.delete(key);
    } else if (action === 'gone') this.live.delete(key);
    else if (action === 'delete' || (action === 'detach' && isMount)) {
      this.doomed.add(key);
      if (this.strangerAtWork) this.#deletedByStranger.add(id);
      else if (!this.#deletedByStranger.has(cause ?? '')) this.#checkDelete(key, effect);
      this.#ready.delete(key);
    }
  }

  #checkSingle({ kind, resource }: Effect) {
    const logicalIdOf = ({ metadata }) =>
      metadata?.['pawl.stack'] && `${metadata['pawl.stack']}/${metadata['pawl.resource']}`;
    const logicalId = kind === 'openstack.volume' && logicalIdOf(resource);
    if (!this.strict || !logicalId || this.strangerAtWork) return;
    const isDuplicate = ([key, other]) =>
      other.kind === kind &&
      !this.foreign.has(key) &&
      !this.doomed.has(key) &&
      !this.ledger.predecessors.has(other.id) &&
      logicalIdOf(other.resource) === logicalId;
    if ([...this.live].some(isDuplicate))
      this.fault(`A second volume was made for ${logicalId}, though no call was later than the settle window`);
  }

  #checkDelete(key: string, effect: Effect) {
    const { action, kind, id, cause } = effect;
    if (this.foreign.has(key)) this.fault(`${key} is somebody else's, and was deleted`);
    const servers =
      kind === 'openstack.volume' && action === 'delete' && !cause ? this.#simulator.openstack.nova.servers : [];
    if ([...servers.values()].some(({ disks }) => disks.some(({ volumeId }) => volumeId === id))) {
      this.fault(`${key} was deleted while Nova listed it`);
    }

    const holdsData = action === 'delete' && ifManaged(KINDS.get(kind))?.holdsData;
    if (this.excuses && !holdsData) return;
    this.#checkShown(key, effect, holdsData);
    const was = this.#ready.get(key);
    if (!was) return;
    const { asked, resources: then } = was.under;
    const { stack = '' } = asked.data;
    const name = baseOf(was.name);
    const isAbout = ({ asked: { data, adopts } }: Accepted) =>
      data.stack === stack && (data.name ?? name) === name && !adopts;
    // What was ready under a request is not replaced for that request again.
    const isReplacedBy = (it: Accepted) => it !== was.under && asksToReplace(it.asked, then, name);
    const isChangedBy = (it: Accepted) =>
      isAbout(it) && (closure(it.resources, name) !== closure(then, name) || isReplacedBy(it));
    if (this.excuses?.(effect, isChangedBy)) return;
    const since = this.#everAccepted.filter((it) => it.asked.time >= asked.time && isAbout(it));
    const wasProtected = then[name]?.protect && since.every(({ resources }) => resources[name]?.protect !== false);
    if (wasProtected) this.fault(`${key} is protected, and was deleted`);
    // A volume needs nothing, so nothing that others do is a reason to replace it.
    const mayFollow = this.disturbed.has(stack) && kind !== 'openstack.volume';
    if (!since.some(isChangedBy) && !mayFollow) {
      this.fault(`${key} was ${stack}/${was.name}, and was deleted though no request changed it`);
    }
  }

  /** A request that is held to its plan deletes nothing that was ready, or takes no data along, unless that was shown. */
  #checkShown(key: string, { cause }: Effect, holdsData: boolean | undefined) {
    const id = key.slice(key.indexOf(' ') + 1);
    const deleter = this.ledger.deleterOf(cause ?? id);
    const asked = this.asked.get(deleter?.request ?? '');
    if (!asked?.shown || asked.shown.has(id)) return;
    const name = this.#ready.get(key)?.name;
    // A group makes members until its very end, and no plan can name those.
    const isMember = cause !== undefined && /\/(instanceGroupManagers|clusters)\//.test(cause);
    const isJudged = cause ? holdsData && deleter?.wasConverged && !isMember : name !== undefined;
    if (isJudged && !asked.shown.has(name ?? '') && !this.#wasReplacedEarlier(key, asked))
      this.fault(`${key} was deleted for ${asked.id}, whose plan did not show that`);
  }

  /** A request that was still at work may begin a replacement, with leave of its own, just after the plan was made. */
  #wasReplacedEarlier(key: string, later: Asked) {
    const was = this.#ready.get(key);
    if (!was) return false;
    const name = baseOf(was.name);
    return this.#everAccepted.some(
      ({ asked, resources }) =>
        asked !== later &&
        asked.data.stack === later.data.stack &&
        asked.time > was.under.asked.time &&
        asked.time <= later.time &&
        (asked.shown?.has(was.name) ?? true) &&
        (closure(resources, name) !== closure(was.under.resources, name) || asksToReplace(asked, resources, name)),
    );
  }
}

/** The name in the manifest, of a resource that was sent under an address. */
export const plainName = (name: string) => name.replace(/^(.*\.)?t\./, '');

export const baseOf = (name: string) => plainName(name).replace(/\[.*/, '');

/** A resource's declaration with those of everything that it refers to. */
function closure(resources: Resources, name: string): string {
  const text = resources[name] ? JSON.stringify({ ...resources[name], import: undefined }) : '';
  return text + [...text.matchAll(/\$\{(\w+)/g)].map(([, other]) => closure(resources, other ?? '')).join('');
}

function after(resources: Resources, asked: Asked): Resources {
  const { type, data } = asked;
  if (data.target) return afterTargets(resources, asked);
  if (type === 'pawl.stack.apply') return { ...(data.deferred && resources), ...data.resources };
  if (type === 'pawl.stack.destroy') return {};
  const { [data.name ?? '']: _replaced, ...others } = resources;
  return type === 'pawl.resource.apply'
    ? { ...others, [data.name ?? '']: { kind: data.kind, spec: data.spec, protect: data.protect } }
    : others;
}
