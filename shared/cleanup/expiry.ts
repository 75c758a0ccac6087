import { plan } from '../engine/plan.ts';
import type { Runtime } from '../engine/ports.ts';
import { type Problem, Refusal } from '../engine/problem.ts';
import { receiptOf } from '../engine/receipts.ts';
import type { StackRecord } from '../engine/records.ts';
import type { Origin } from '../engine/request.ts';
import { alarms, stacks, untilWon } from '../engine/tables.ts';
import { MINUTE, timingOf } from '../engine/timing.ts';
import { holdOf, isInDoubt, trustOf } from './hold.ts';
import { originFor, requestOf } from './stage.ts';
import { announceStack, type Expiry, expiryAlarm, noticeOf } from './ttl.ts';

/** A destroy that is found later than this was missed: Pawl was down, or the store is a backup that lacks an extension. */
const MISSED_MS = 15 * MINUTE;
/** How often an expiry that is on hold looks whether it still is. */
const HELD_MS = 5 * MINUTE;

/** Handles a stack's alarm: warns, and then asks for the destroy until the stack has no expiry. */
export async function tendExpiry(runtime: Runtime, name: string): Promise<void> {
  await untilWon(async () => {
    // The alarm is read first, so a request that changes the stack after this also makes the write below lose.
    const row = await alarms(runtime).get(expiryAlarm(name));
    if (!row) return 'dropped';
    const stack = (await stacks(runtime).get(name))?.value;
    if (!stack?.expiresAt) return (await alarms(runtime).remove(row)) || undefined;
    const { message, ...said }: Expiry = row.value;
    const next = await nextOf(runtime, stack, said.expiresAt === stack.expiresAt ? { ...said, message } : { message });
    const value: Expiry = { ...next, expiresAt: stack.expiresAt };
    return alarms(runtime).put(row.id, value, row.version, value.at);
  });
}

async function nextOf(runtime: Runtime, stack: StackRecord, expiry: Expiry): Promise<Expiry> {
  const { expiresAt = 0, origin } = stack;
  const now = runtime.clock.now();
  const noticeMs = noticeOf(stack);
  if (now < expiresAt - noticeMs) return { ...expiry, at: expiresAt - noticeMs };
  if (expiry.destroyAt !== undefined && now < expiry.destroyAt) return { ...expiry, at: expiry.destroyAt };

  const blocked = now >= expiresAt ? await obstacleTo(runtime, stack) : undefined;
  if (blocked) {
    const error = { ...blocked, message: `Stack ${stack.stack} has expired and is kept: ${blocked.message}` };
    if (!expiry.toldBlocked)
      await announceStack(runtime, 'expiry_blocked', stack, origin, { occasion: `${expiresAt}`, error });
    // It rests until the stack's next request, and whatever frees the stack then brings a new warning.
    return { message: expiry.message, toldBlocked: true };
  }
  const trust = await trustOf(runtime);
  if (now >= expiresAt && isInDoubt(trust, stack)) {
    const message = `Stack ${stack.stack} has expired and is kept. ${holdOf(trust)}`;
    const data = { occasion: `${expiresAt}/store/${trust.resumedAt}`, error: { code: 'store', message } };
    if (!expiry.toldSuspect) await announceStack(runtime, 'expiry_blocked', stack, origin, data);
    return { ...expiry, toldSuspect: true, at: now + HELD_MS };
  }
  const isWarned = expiry.destroyAt !== undefined && (expiry.warnedAt ?? 0) >= (trust.resumedAt ?? 0);
  if (!isWarned || now > (expiry.destroyAt ?? 0) + MISSED_MS) {
    // A warning that is late still leaves time to act on it.
    const destroyAt = now > expiresAt - noticeMs / 2 ? now + noticeMs : expiresAt;
    const data = {
      occasion: `${expiresAt}/${expiry.destroyAt}/${stack.revision}`,
      expires_at: new Date(destroyAt).toISOString(),
    };
    await announceStack(runtime, 'expiring', stack, origin, data);
    return { message: expiry.message, warnedAt: now, destroyAt, at: destroyAt };
  }
  return { ...expiry, at: (await askToExpire(runtime, stack)) ? now + timingOf(runtime).graceMs : undefined };
}

/** Why intake would refuse the destroy, by the records alone. */
export async function obstacleTo(runtime: Runtime, { stack, time, origin }: StackRecord): Promise<Problem | undefined> {
  try {
    await plan(runtime, { origin, time, action: { type: 'stack.destroy', stack } }, false);
    return undefined;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return error.problems.find(({ code }) => code === 'protected');
  }
}

/**
 * The request is bound to the stack's revision and expiry, and bears the time of its last event, so an apply or an
 * extension that races it wins. Undefined if intake has refused this very request.
 */
export async function askToExpire(runtime: Runtime, record: StackRecord): Promise<Origin | undefined> {
  const { stack, revision, time, expiresAt = 0 } = record;
  const origin = originFor('ttl', 'expiry', stack, revision, expiresAt);
  if (await receiptOf(runtime, origin)) return undefined;
  const data = { stack, if_revision: revision, if_expires_at: new Date(expiresAt).toISOString() };
  await runtime.queue.send([requestOf(origin, 'pawl.stack.destroy', data, { time: new Date(time).toISOString() })]);
  return origin;
}
