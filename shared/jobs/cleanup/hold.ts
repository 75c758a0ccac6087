// Cleanup acts on what the store does not mention, so it stops when the store may have lost something.

import { equal, MINUTE, SECOND } from '../../base/index.ts';
import {
  audit,
  FORMAT,
  knownInstallation,
  type Runtime,
  type StackRecord,
  Table,
  untilWon,
  whoIs,
} from '../../engine/index.ts';

const BEAT_MS = 5 * MINUTE;
const SILENCE_MS = 20 * MINUTE;
/** How long a heartbeat's echo stays in the queue, and how many heartbeats the store keeps to compare it with. */
const ECHO = { delayMs: 14 * MINUTE, kept: 12 };

/**
 * - `silence`: the schedule's heartbeat is old. From within, a restored backup looks just like an outage, so this
 *   sign goes once a sweep has read the whole cloud and found none of the others.
 * - `restored`: `pawl restore` has filled the store, or the queue has brought back a heartbeat that the store lacks.
 * - `orphans`: the cloud holds marks of this installation that the store cannot have issued.
 * - `strangers`: it holds another installation's marks that are older than the store.
 */
type Sign = 'silence' | 'restored' | 'orphans' | 'strangers' | 'paused';

/** How far the store is trusted. Any other sign stays until the operator resumes, as its cause can pass before the harm does. */
export interface Trust {
  signs: Partial<Record<Sign, { at: number; why: string }>>;
  beat?: { at: number; lateAt: number };
  /** The times of the last few heartbeats. */
  beats?: number[];
  /** The earliest time at which the store is known to have been in use. */
  bornAt?: number;
  /** The operator has said that it takes no lost store's place. */
  isVouchedFor?: boolean;
  /** Warnings, marks and observations from before this count for nothing. */
  resumedAt?: number;
  /** When the last silence was noticed. Nothing goes before it has been announced again. */
  wokeAt?: number;
}

const minuteOf = (time: number): string => `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

const tableOf = ({ store }: Runtime): Table<Trust> => new Table(store, 'sweep-trust');

/** A copy in which a heartbeat that is late has become a sign. */
function asOf(now: number, stored: Trust = { signs: {} }): Trust {
  const trust = structuredClone(stored);
  if (trust.beat && now > trust.beat.lateAt) {
    const why = `the store has no trace of the schedule from ${minuteOf(trust.beat.at)} to ${minuteOf(now)}, so either Pawl was down or this is an old backup`;
    trust.signs.silence = { at: now, why };
    delete trust.beat;
  }
  if (trust.signs.silence) trust.wokeAt = trust.signs.silence.at;
  return trust;
}

/** Writes nothing, for a caller that may only read the store. */
export async function isOnHold(runtime: Runtime): Promise<boolean> {
  const row = await tableOf(runtime).get('trust');
  return holdOf(asOf(runtime.clock.now(), row?.value)) !== undefined;
}

/** Whether there is any sign that the store is an old one. Writes nothing. */
export async function mayBeOld(runtime: Runtime): Promise<boolean> {
  const { signs } = asOf(runtime.clock.now(), (await tableOf(runtime).get('trust'))?.value);
  return Object.keys(signs).some((sign) => sign !== 'strangers');
}

/** Whoever looks first notices a silence, as an alarm may ring before the first tick after a restore. */
export function trustOf(runtime: Runtime, change?: (trust: Trust, now: number) => void): Promise<Trust> {
  const table = tableOf(runtime);
  return untilWon(async () => {
    const row = await table.get('trust');
    const before = row?.value ?? { signs: {} };
    const now = runtime.clock.now();
    const trust = asOf(now, before);
    change?.(trust, now);
    if (equal(trust, before)) return trust;
    if (!(await table.put('trust', trust, row?.version))) return undefined;
    const hold = holdOf(trust);
    // The deployments' alarms watch for this line, so each heartbeat repeats it. A silence gets time to pass by itself.
    const mayPass = isOnlySilence(trust) && now < (trust.wokeAt ?? 0) + BEAT_MS;
    if (hold && !mayPass && (hold !== holdOf(before) || trust.beat?.at !== before.beat?.at))
      runtime.log('warn', hold, { step: 'sweep', hold: Object.keys(trust.signs) });
    return trust;
  });
}

function isOnlySilence({ signs }: Trust): boolean {
  return Object.keys(signs).join() === 'silence';
}

/** Why cleanup is on hold and what to do about it, if it is. */
export function holdOf(trust: Trust): string | undefined {
  const reasons = Object.values(trust.signs).map(({ why }) => why);
  if (reasons.length === 0) return undefined;
  const wayOut = isOnlySilence(trust)
    ? 'It goes on by itself once a sweep has read the whole cloud and found that it agrees with the store'
    : 'If the store was lost or restored, adopt what it lacks with "pawl sweep --adopt" and apply each manifest again. Then, or if all is well, run "pawl sweep --resume"';
  return `Cleanup is on hold: ${reasons.join('; and ')}. ${wayOut}`;
}

/** Whether what the store says of a stack is known to be in doubt. A new store's stacks are its own. */
export function isInDoubt({ signs: { strangers, silence, ...signs } }: Trust, { wholeTime }: StackRecord): boolean {
  return Object.values(signs).some(({ at }) => wholeTime <= at);
}

/** A sweep that began after the silence at `wokeAt` has read everything, and noted any sign that it found. */
export function endSilence(runtime: Runtime, wokeAt: number | undefined): Promise<Trust> {
  return trustOf(runtime, ({ signs }) => {
    if (signs.silence?.at === wokeAt) delete signs.silence;
  });
}

/** The schedule's tick leaves its trace in the store, and an echo of it in the queue. */
export async function beat(runtime: Runtime): Promise<Trust> {
  const tickMs = (Number(runtime.env.PAWL_TICK_SECONDS) || 0) * SECOND;
  let isNew = false;
  const after = await trustOf(runtime, (trust, now) => {
    isNew = !trust.beat || now >= trust.beat.at + BEAT_MS;
    if (!isNew) return;
    trust.beat = { at: now, lateAt: now + Math.max(SILENCE_MS, 3 * tickMs) };
    trust.beats = [...(trust.beats ?? []), now].slice(-ECHO.kept);
  });
  const installation = isNew ? await knownInstallation(runtime) : undefined;
  if (installation && after.beat) {
    const message = { format: FORMAT, type: 'heartbeat', beat: after.beat.at, installation } as const;
    await runtime.queue.send([{ queue: 'sweep', message, delayMs: ECHO.delayMs }]);
  }
  return after;
}

/** An outage leaves every heartbeat in the store. A backup lacks the later ones, whatever else it lacks. */
export async function hearEcho(runtime: Runtime, echo: { beat: number; installation: string }): Promise<void> {
  if (echo.installation !== (await knownInstallation(runtime))) return;
  await trustOf(runtime, ({ signs, beats = [], resumedAt = 0 }, at) => {
    const isTooOld = echo.beat <= resumedAt || (beats.length >= ECHO.kept && echo.beat < Math.min(...beats));
    if (isTooOld || beats.includes(echo.beat)) return;
    const why = `the store has no trace of the schedule's heartbeat at ${minuteOf(echo.beat)}, so it is an old backup`;
    signs.restored ??= { at, why };
  });
}

/** Takes note of what a listing showed. */
export function suspect(runtime: Runtime, hasOrphans: boolean, stranger: string | undefined): Promise<Trust> {
  return trustOf(runtime, ({ signs, isVouchedFor }, at) => {
    if (hasOrphans) {
      const why = 'the store has no trace of making resources that carry its mark, so it may be an old backup';
      signs.orphans ??= { at, why };
    }
    if (stranger && !isVouchedFor) {
      const why = `installation ${stranger} has resources that are older than this store, which may have taken its place (to adopt them, add "--installation ${stranger}")`;
      signs.strangers ??= { at, why };
    }
  });
}

export async function pause(runtime: Runtime, actor: string, caller?: string): Promise<void> {
  const { resumedAt } = await trustOf(runtime);
  await audit(runtime, [actor, resumedAt], { type: 'pawl.cleanup.pause', outcome: 'done', ...whoIs(caller, actor) });
  await trustOf(runtime, ({ signs }, at) => {
    signs.paused = { at, why: `${actor.slice(0, 100)} paused it at ${minuteOf(at)}` };
  });
}

/** A backup knows nothing of a later extension or `protect`. */
export async function noteRestore(runtime: Runtime, backedUpAt: number): Promise<void> {
  await trustOf(runtime, ({ signs }, at) => {
    signs.restored = { at, why: `the store was restored from a backup of ${minuteOf(backedUpAt)}` };
  });
}

/** Lifts the hold, unless it has come to be for other reasons than the operator was `shown`. Says whether it did. */
export async function resume(
  runtime: Runtime,
  actor: string,
  shown: string | undefined,
  caller?: string,
): Promise<boolean> {
  const before = await trustOf(runtime);
  const facts = { type: 'pawl.cleanup.resume', outcome: 'done', ...whoIs(caller, actor), reason: shown } as const;
  // With no hold, the first resume still vouches for the store.
  if (holdOf(before) === shown && (shown || !before.isVouchedFor))
    await audit(runtime, [actor, shown, before.resumedAt], facts);
  const after = await trustOf(runtime, (trust, now) => {
    if (holdOf(trust) !== shown) return;
    Object.assign(trust, { signs: {}, isVouchedFor: true }, shown && { resumedAt: now });
  });
  if (holdOf(after)) return false;
  runtime.log('info', 'Cleanup was resumed', { step: 'sweep', actor });
  return true;
}
