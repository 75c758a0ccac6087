import { DAY, type Diagnostic, MINUTE, SECOND, timingOf } from '../../base/index.ts';
import { ifManaged, isAdHoc } from '../../sdk/index.ts';
import { isGroup } from '../model/groups.ts';
import { isNested } from '../model/nested.ts';
import type { Outcome } from '../model/outcome.ts';
import { addToHistory, hasBegun, instancesOf, isTroubled, isWorking, logicalIdOf, usesOf } from '../model/records.ts';
import { nextToDelete, route } from '../model/route.ts';
import { outboundEvent } from '../runtime/outbox.ts';
import { idleDelay, pollDelay } from '../runtime/pace.ts';
import { resourceStatus } from '../stack/status.ts';
import { releaseClaim } from './claims.ts';
import { advance } from './lifecycle.ts';
import type { Step } from './step.ts';

const DEFAULT_TIMEOUT_MS = 15 * MINUTE;
const KEEP_DELETED_MS = 7 * DAY;

/**
 * Applies a step's outcome to the draft: phase, due time, history and outbox. Gives the next message's delay, if any.
 */
export async function conclude(step: Step, outcome: Outcome): Promise<number | undefined> {
  const { record, runtime, now } = step;
  if (record.progress.finished) {
    record.due = restingDue(step);
    return undefined;
  }
  const { progress } = record;
  if (hasSearchedInVain(step, outcome)) {
    progress.queue = step.before.progress.queue;
    record.due = now + timingOf(runtime).graceMs;
    return 0;
  }
  const problem = 'problem' in outcome ? redacted(step, outcome.problem) : undefined;
  const note = ['note' in outcome && outcome.note, problem?.message].filter(Boolean).join(': ');
  progress.errors = outcome.type === 'requeue' && problem ? (progress.errors ?? 0) + 1 : undefined;
  progress.waitingFor = 'logicalId' in outcome ? outcome.logicalId : undefined;
  record.error = problem;

  let delayMs: number | undefined = 0;
  if (!(outcome.type === 'fail' && problem && leaveDuplicate(step, problem))) {
    const standing = advance(record, outcome, now, timeoutOf(step));
    if (standing === 'finished') await finish(step);
    if (record.phase === 'stuck') reportStuck(step, outcome.type === 'requeue' ? note : record.history.at(-1)?.note);
    if (standing !== 'working') delayMs = undefined;
    else if (outcome.type === 'requeue') delayMs = outcome.afterMs ?? pollDelay(runtime, record);
  }
  record.due = progress.finished ? restingDue(step) : now + (delayMs ?? 0) + timingOf(runtime).graceMs;

  if (note || record.phase !== step.before.phase || !hasBegun(step.before)) {
    addToHistory(record, { at: now, revision: progress.revision, phase: record.phase, note });
  }
  if (isTroubled(record)) progress.wasTroubled = true;
  enqueueAffected(step);
  return delayMs;
}

/** A blocked record keeps looking for its lost creates. Finding none is no news, so it stays blocked for its next step. */
function hasSearchedInVain({ name, before, record }: Step, { type }: Outcome): boolean {
  const hasSearched = type === 'proceed' && record.progress.searched === true && !before.progress.searched;
  const isUnchanged = instancesOf(record).length === instancesOf(before).length && route(record) !== undefined;
  return name === 'poll' && record.phase === 'blocked' && hasSearched && isUnchanged;
}

/** The cloud's words may repeat a secret, and be of any length. */
function redacted(step: Step, problem: Diagnostic | undefined): Diagnostic | undefined {
  if (problem?.request_id && step.lacksKey)
    return { ...problem, message: "The cloud's words are left out, as they may repeat a value that PAWL_KEY sealed" };
  return problem && { ...problem, message: step.hide(problem.message).slice(0, 2000) };
}

function reportStuck(step: Step, last: string | undefined): void {
  const { record } = step;
  const { progress } = record;
  const operands = isAdHoc(record.stack) ? ` ${record.desired.kind} ${record.desired.name}` : '';
  const message = `Not done within ${Math.round(timeoutOf(step) / SECOND)} s (${last}). Pawl forces nothing and keeps looking. Ask the cloud's operator to mend it, or let go of it with "pawl forget${operands}"`;
  record.error = { code: 'deadline', message };
  if (!progress.toldStuck) announce(step, 'stuck');
  progress.toldStuck = true;
}

function timeoutOf({ record: { desired, progress }, runtime }: Step): number {
  const doing = progress.activity ?? (desired.action === 'apply' ? 'create' : 'delete');
  const activity = doing === 'detach' ? 'delete' : doing;
  const kind = ifManaged(runtime.kinds.get(desired.kind));
  return desired.timeouts?.[activity] ?? kind?.timeouts?.[activity] ?? DEFAULT_TIMEOUT_MS;
}

async function finish(step: Step): Promise<void> {
  const { record, runtime } = step;
  const { action, detach } = record.desired;
  if (!isTroubled(record)) {
    record.place = undefined;
    if (action !== 'apply') record.imported = undefined;
    return announce(step, { apply: 'ready', delete: 'deleted', forget: detach ? 'detached' : 'forgotten' }[action]);
  }
  // What was only named by id is not kept for a later try.
  if (record.current?.source === 'named') {
    await releaseClaim(runtime, record, record.current);
    record.current = undefined;
    record.imported = undefined;
  }
  announce(step, 'failed');
}

/** A duplicate that cannot go now is no fault of the resource. Its pending create stays, so it is looked at again. */
function leaveDuplicate(step: Step, problem: Diagnostic): boolean {
  const { record } = step;
  const duplicate = nextToDelete(record);
  if (duplicate?.source !== 'duplicate') return false;
  record.deposed = record.deposed.filter((instance) => instance !== duplicate);
  record.operation = undefined;
  record.error = undefined;
  record.progress.held = undefined;
  step.warn(`A duplicate, ${duplicate.id}, cannot be deleted yet: ${problem.message}`);
  return true;
}

/** A finished record wakes only to look for lost creates, or to be pruned. */
function restingDue({ record, runtime, now }: Step): number | undefined {
  const newest = Math.max(...record.pendingCreates.map(({ settleAt }) => settleAt));
  if (record.pendingCreates.length > 0) return now + idleDelay(runtime, newest, DAY);
  return record.phase === 'deleted' ? now + KEEP_DELETED_MS : undefined;
}

function announce({ record, runtime, installation }: Step, what: string): void {
  const { stack, desired } = record;
  if (isGroup(desired) || isNested(stack)) return;
  const data = { stack, name: desired.name, revision: desired.revision, ...resourceStatus(record) };
  const subject = `${stack}/${desired.logicalId}`;
  record.outbox ??= { events: [] };
  record.outbox.events.push(
    outboundEvent(runtime, installation, { type: `resource.${what}`, subject, origin: desired.origin, data }),
  );
}

/** Works out from the change itself who may now move, so that no step can forget to say. */
function enqueueAffected({ before, record }: Step): void {
  const was = hasBegun(before) ? before.progress : undefined;
  const { progress } = record;
  const hasSettled = !isWorking(record) && (isWorking(before) || before.phase !== record.phase);
  const hasGivenUp = hasSettled && isTroubled(record);
  const stillUsed = usesOf(record);
  // Whatever waits for this one to let go must also hear when it never will.
  const concernsAll = hasGivenUp || (progress.leaversGone && !was?.leaversGone);
  const released = [...usesOf(before)].filter((use) => !stillUsed.has(use) || concernsAll);
  const movesRoll =
    record.turn !== before.turn || (was?.queue && !progress.queue) || (progress.provisionalAt && !was?.provisionalAt);
  const dependents =
    (progress.converged && !was?.converged) || (progress.replacing && !was?.replacing) || hasGivenUp || movesRoll;
  if (!hasSettled && !dependents && released.length === 0) return;
  record.outbox = {
    events: record.outbox?.events ?? [],
    logicalIds: released.map(logicalIdOf),
    dependents: dependents || undefined,
    stack: hasSettled ? (was?.wasTroubled ? 'recheck' : 'enqueue') : undefined,
  };
}
