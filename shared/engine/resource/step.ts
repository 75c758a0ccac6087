import { holdsSealed, type JsonObject, newToken, newUuid, ProviderError, timingOf } from '../../base/index.ts';
import { Conflict, type Context, type Observed, type Sent } from '../../sdk/index.ts';
import type { StepName } from '../model/message.ts';
import { type Outcome, requeueAfter } from '../model/outcome.ts';
import type { Runtime } from '../model/ports.ts';
import {
  type Activity,
  draftOf,
  type Instance,
  instancesOf,
  type Lease,
  type ResourceRecord,
} from '../model/records.ts';
import { managedKind, readingContext, type Target } from '../runtime/context.ts';
import type { Checkpoint } from '../runtime/job.ts';
import { readAlone, readTogether, unlessHidden } from '../runtime/reader.ts';
import { recall } from '../runtime/recall.ts';
import { lockParent } from './claims.ts';
import { type Concealed, concealedBy, concealedIn, hideIn } from './conceal.ts';
import { classifyConflict } from './conflicts.ts';
import { Keyring } from './keyring.ts';
import { plainFields } from './spec.ts';

/** How often one change is sent with no effect before the resource fails. */
export const MOST_TRIES = 8;

/** Another resource of the same parent is being changed. */
export class ParentLocked extends Error {
  readonly parent: string;

  constructor(parent: string) {
    super(`waiting for its turn at ${parent}`);
    this.parent = parent;
  }
}

export interface Call<T extends Sent> {
  activity: Activity;
  /** Names the change, for counting its tries. */
  name: string;
  target: Target & { applied: JsonObject; id?: string };
  /** Notes on the record what may be true once the call is on its way. Undone if the cloud refuses it. */
  intend?(): void;
  send(context: Context): Promise<T>;
}

/** One look at one resource: a draft of its record, and the only way to change the cloud. */
export class Step {
  readonly runtime: Runtime;
  readonly installation: string;
  readonly name: StepName;
  /** The record as it was loaded. */
  readonly before: ResourceRecord;
  record: ResourceRecord;
  /** The lease that this step took. */
  lease: Lease | undefined;
  readonly keyring: Keyring;
  /** What this step has evaluated, and must not pass on if the cloud repeats it. */
  readonly concealed: Concealed[] = [];
  readonly #checkpoint: Checkpoint<ResourceRecord>;

  constructor(
    runtime: Runtime,
    installation: string,
    name: StepName,
    record: ResourceRecord,
    checkpoint: Checkpoint<ResourceRecord>,
  ) {
    this.runtime = runtime;
    this.installation = installation;
    this.name = name;
    this.before = record;
    this.record = draftOf(record);
    this.keyring = new Keyring(runtime, record.stack);
    this.#checkpoint = checkpoint;
  }

  get now(): number {
    return this.runtime.clock.now();
  }

  /** A call whose answer was lost may still land. */
  get hasPendingCall(): boolean {
    return this.now < (this.record.pendingCall?.until ?? 0);
  }

  /** Says what the resource is doing. Its time-out runs from here; detaching counts towards a delete. */
  begin(activity: Activity): void {
    const { progress } = this.record;
    const leaving = (it?: Activity): boolean => it === 'detach' || it === 'delete';
    if (progress.activity !== activity && !(leaving(activity) && leaving(progress.activity))) progress.since = this.now;
    progress.activity = activity;
  }

  /** Until an instance has first equalled its spec, every change to it is a part of its create. */
  beginConverging({ reached }: Instance): void {
    this.begin(reached === 'converged' ? 'update' : 'create');
  }

  context(target: Target): Context {
    const { stack, desired, generation } = this.record;
    const subject = { installation: this.installation, stack, logicalId: desired.logicalId, generation };
    return {
      ...readingContext(this.runtime, subject, target),
      warn: (message) => this.warn(message),
      logFields: { stack, resource: desired.name, step: this.name },
    };
  }

  /** Takes out of a text the secrets and sensitive values that the resource is to have, or was given. */
  hide(text: string): string {
    const { runtime, keyring, before } = this;
    const wanted = concealedIn(runtime, keyring, before.desired.spec);
    return hideIn(text, [wanted, ...concealedBy(runtime, keyring, before), ...this.concealed]);
  }

  /** Whether the resource was given a sensitive value that `hide` cannot know, for lack of the key. */
  get lacksKey(): boolean {
    const made = [...instancesOf(this.before), ...this.before.pendingCreates];
    return made.some(({ applied, generated }) => holdsSealed(this.keyring.openIfAble({ applied, generated })));
  }

  /** What a kind is told of the spec that was last sent. Without the key, it lacks the sensitive fields too. */
  lastSent({ applied }: { applied: JsonObject }): JsonObject {
    return plainFields(this.keyring.openIfAble(applied));
  }

  warn(message: string): void {
    this.record.warnings = [...new Set([...(this.record.warnings ?? []), this.hide(message).slice(0, 500)])].slice(-10);
  }

  /** A list may lag, so whatever could lead to a call being sent again is decided on a read of its own. */
  async read(instance: Instance, alone = false): Promise<Observed | undefined> {
    const kind = managedKind(this.runtime, instance.kind);
    const context = this.context(instance);
    if (kind.builtin) return recall(kind.builtin, context, instance, this.record.desired);
    const reading = (alone ? readAlone : readTogether)(kind, context, instance.id);
    const observed = await unlessHidden(kind, context, instance, reading);
    // The instance has gone, and one of the record's lost creates has landed under its name since.
    const token = kind.identity === 'name' && instance.source === 'created' ? observed?.mark?.token : undefined;
    const isLateCreate = token !== instance.token && this.record.pendingCreates.some((it) => it.token === token);
    return isLateCreate ? undefined : observed;
  }

  /** For a poll, any list will do that was started after the record's last step, unless a call may have landed since. */
  readForPoll(instance: Instance): Promise<Observed | undefined> {
    const { pendingCall, operation, updatedAt } = this.before;
    const since = pendingCall || operation?.id ? undefined : updatedAt;
    const kind = managedKind(this.runtime, instance.kind);
    const context = this.context(instance);
    return unlessHidden(kind, context, instance, readTogether(kind, context, instance.id, since));
  }

  /** Looks again when the passing state ends, or at the usual pace if nobody knows when that is. */
  waitOut({ status, until }: Observed): Outcome {
    return requeueAfter(status, until && Math.max(until - this.now, 0));
  }

  tries(name: string): number {
    return this.record.progress.tries[name] ?? 0;
  }

  /** Makes the step's one changing call, under a lease, and leaves the record watching for its effect. */
  async change<T extends Sent>(call: Call<T>): Promise<T> {
    const { activity, target } = call;
    await this.#lockParent(target);
    const untouched = draftOf(this.record);
    const signature = `${target.token}/${call.name}`;
    const { pendingCall } = this.record;
    const requestId =
      pendingCall?.unanswered?.call === signature ? pendingCall.unanswered.requestId : newUuid(this.runtime);
    const { callMs, leaseMs, settleMs } = timingOf(this.runtime);

    const beforeChange = async (longerMs = 0): Promise<void> => {
      if (!this.lease) {
        const until = this.now + leaseMs + longerMs;
        call.intend?.();
        this.record.progress.tries[call.name] = this.tries(call.name) + 1;
        if (activity !== 'create')
          this.record.pendingCall = { until: until + settleMs, unanswered: { call: signature, requestId } };
        await this.#takeLease({
          id: newToken(this.runtime),
          worker: this.runtime.worker,
          activity,
          token: target.token,
          until,
        });
      }
      if (this.now + callMs > (this.lease?.until ?? 0)) {
        throw new ProviderError('busy', 'The lease ran short before the call was sent', { handling: 'retry' });
      }
    };

    try {
      const sent = await call.send({
        ...this.context(target),
        requestId,
        beforeChange,
        hasPendingCall: this.hasPendingCall,
      });
      if (!this.lease) call.intend?.();
      this.record.lease = undefined;
      // An earlier call may still land, but this one's outcome is known, so its request id is spent.
      this.record.pendingCall = pendingCall && { until: pendingCall.until };
      this.record.operation = { activity, token: target.token, since: this.now, id: sent.operation };
      return sent;
    } catch (error) {
      if (error instanceof ProviderError && error.handling !== 'unknown') this.record = untouched;
      throw error instanceof Conflict
        ? await classifyConflict(this.runtime, this.record, this.context(target), error)
        : error;
    }
  }

  async #lockParent(target: Call<Sent>['target']): Promise<void> {
    const kind = managedKind(this.runtime, target.kind);
    const parent = await kind.parent?.(this.lastSent(target), this.context(target), target.id);
    if (parent === undefined) return;
    if (!(await lockParent(this.runtime, this.record, parent))) throw new ParentLocked(parent);
    this.record.parentLock = parent;
  }

  async #takeLease(lease: Lease): Promise<void> {
    this.record.lease = lease;
    this.record.due = lease.until;
    await this.#checkpoint(this.record);
    this.lease = lease;
  }
}
