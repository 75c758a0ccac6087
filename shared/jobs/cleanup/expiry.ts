import { DAY, type Diagnostic, HOUR, MINUTE, ProviderError, SECOND } from '../../base/index.ts';
import {
  alarms,
  type Expiry,
  endOf,
  expiryAlarm,
  isShown,
  isTroubled,
  overdueOf,
  type Runtime,
  receiptOf,
  resources,
  type StackRecord,
  stacks,
  untilWon,
} from '../../engine/index.ts';
import { disagreement } from './agreement.ts';
import { askToExpire, expiryOrigin, obstacleTo } from './destroy.ts';
import { holdOf, isInDoubt, type Trust, trustOf } from './hold.ts';
import { announceStack, noticeOf } from './ttl.ts';

/** An alarm that is heard later than this was missed: Pawl was down, or the store is a backup that lacks an extension. */
const MISSED_MS = 15 * MINUTE;
/** An expired stack is looked at this often, as the deployments' alarms want their log line every 5 minutes. */
const LOOK_MS = 3 * MINUTE;
/** The wait between tries doubles from the first to the last. */
const RETRY = { firstMs: 5 * SECOND, lastMs: HOUR };
/** After a silence, this long is left to the sweep that compares the whole cloud with the store. */
const SWEEP_MS = 3 * MINUTE;
/** After so many tries, a service that the stack does not use is no longer waited for. */
const STRICT_TRIES = 2;
/** Failures that last longer than this, or than the stack's notice, raise the alert. */
const ALERT_MS = 5 * MINUTE;

/** One look at a stack that is to be gone at `end`. */
interface Look {
  runtime: Runtime;
  stack: StackRecord;
  end: number;
  now: number;
}

/** Handles a stack's alarm: warns, then asks for the destroy until it is done, and raises the alert while it is late. */
export async function reconcileExpiry(runtime: Runtime, name: string): Promise<void> {
  await untilWon(async () => {
    // The alarm is read first, so a request that changes the stack after this also makes the write below lose.
    const row = await alarms(runtime).get(expiryAlarm(name));
    if (!row) return 'dropped';
    const stack = (await stacks(runtime).get(name))?.value;
    const said: Expiry = row.value;
    const end = stack && endOf(stack, said);
    if (!stack || end === undefined) return (await alarms(runtime).remove(row)) || undefined;

    const look = { runtime, stack, end, now: runtime.clock.now() };
    const next = await nextOf(look, said.expiresAt === end ? said : { sending: said.sending });
    const value = await raiseAlert(look, { ...next, expiresAt: end, endsAt: end });
    if (look.now >= end) value.at = Math.min(value.at ?? Number.POSITIVE_INFINITY, look.now + LOOK_MS);
    return alarms(runtime).put(row.id, value, row.version, value.at);
  });
}

async function nextOf(look: Look, expiry: Expiry): Promise<Expiry> {
  const { runtime, stack, end, now } = look;
  // What is being destroyed already needs no warning.
  const firstAt = stack.destroy ? end : Math.max(end - noticeOf(stack), expiry.destroyAt ?? 0);
  if (now < firstAt) return { ...expiry, at: firstAt };

  const trust = await trustOf(runtime);
  if (now >= end) {
    if (isInDoubt(trust, stack)) return kept(look, expiry, { code: 'store', message: holdOf(trust) ?? '' });
    if (trust.signs.silence && now < trust.signs.silence.at + SWEEP_MS)
      return { ...expiry, warnedAt: undefined, at: now + RETRY.firstMs };
  }
  try {
    return await (stack.destroy ? tryAgain(look, expiry) : expireLive(look, expiry, trust));
  } catch (error) {
    // Thrown on, this would end as a dead letter that raises no alert for the stack.
    const problem =
      error instanceof ProviderError ? error.problem : ({ code: 'unavailable', message: `${error}` } as const);
    return backOff(look, troubled(look, expiry, problem));
  }
}

async function expireLive(look: Look, expiry: Expiry, trust: Trust): Promise<Expiry> {
  const { runtime, stack, end, now } = look;
  const { tries = 0, tryAt = now, trouble } = expiry;
  if (expiry.protectedOn === stack.revision) return { ...expiry, at: undefined };
  const hasWarned = isWarned(look, expiry, trust);
  const hadPendingCall = trouble?.code === 'store';
  if (now < tryAt && (hasWarned || hadPendingCall)) return { ...expiry, at: tryAt };
  const obstacle = now >= end ? await obstacleTo(runtime, stack) : undefined;
  // A reader lets go with no new revision of this stack, so that is looked at again.
  const protectedOn = obstacle?.code === 'protected' ? stack.revision : undefined;
  if (obstacle) return { ...kept(look, expiry, obstacle), protectedOn };
  if (!hasWarned && !hadPendingCall) return warn(look, expiry);

  const mismatch = await disagreement(runtime, stack.stack, tries >= STRICT_TRIES);
  if (mismatch) return backOff(look, { ...kept(look, expiry, mismatch), tries });
  return hasWarned ? ask(look, expiry) : warn(look, expiry);
}

function isWarned({ now }: Look, { warnedAt, at = now }: Expiry, { resumedAt = 0, wokeAt = 0 }: Trust): boolean {
  return warnedAt !== undefined && warnedAt >= Math.max(resumedAt, wokeAt) && now <= at + MISSED_MS;
}

async function warn({ runtime, stack, end, now }: Look, expiry: Expiry): Promise<Expiry> {
  const noticeMs = noticeOf(stack);
  // A warning that is late still leaves time to act on it.
  const destroyAt = now > end - noticeMs / 2 ? now + noticeMs : end;
  const data = {
    occasion: `${end}/${expiry.destroyAt}/${stack.revision}`,
    expires_at: new Date(destroyAt).toISOString(),
  };
  await announceStack(runtime, 'expiring', stack, stack.origin, data);
  return { sending: expiry.sending, warnedAt: now, destroyAt, at: destroyAt };
}

/** A request that was lost is sent again as it was, and one that was refused as a new one. */
async function ask(look: Look, before: Expiry): Promise<Expiry> {
  const { runtime, stack, end } = look;
  const { refusals = 0 } = before;
  const receipt = await receiptOf(runtime, expiryOrigin(stack, end, refusals));
  const [refusal] = receipt?.accepted === false ? receipt.problems : [];
  const expiry = refusal ? { ...troubled(look, before, refusal), refusals: refusals + 1 } : before;
  await askToExpire(runtime, stack, end, expiryOrigin(stack, end, expiry.refusals ?? 0));
  return backOff(look, expiry);
}

/** A resource that is only blocked is looked at by the engine, and goes as soon as it can. */
async function tryAgain(look: Look, before: Expiry): Promise<Expiry> {
  const { runtime, stack, now } = look;
  const soon = now + Math.max(RETRY.firstMs, (now - stack.updatedAt) / 2);
  if (stack.phase === 'working') return { ...before, at: soon };
  const failed = (await resources(runtime, stack.stack).all()).filter((it) => isTroubled(it) && isShown(it));
  const cause = failed.find(({ error }) => error?.code !== 'dependency_failed') ?? failed[0];
  const expiry = cause?.error
    ? troubled(look, before, { ...cause.error, message: `${cause.desired.name}: ${cause.error.message}` })
    : before;
  const isWaiting = failed.length > 0 && failed.every(({ phase }) => phase === 'blocked');
  if (isWaiting) return { ...expiry, at: soon };
  const { tries = 0, tryAt = now } = expiry;
  if (now < tryAt) return { ...expiry, at: tryAt };
  const mismatch = await disagreement(runtime, stack.stack, tries >= STRICT_TRIES);
  return mismatch ? backOff(look, troubled(look, expiry, mismatch)) : ask(look, expiry);
}

function backOff({ now }: Look, expiry: Expiry): Expiry {
  const { tries = 0 } = expiry;
  const tryAt = now + Math.min(RETRY.firstMs * 2 ** tries, RETRY.lastMs);
  return { ...expiry, tries: tries + 1, tryAt, at: tryAt };
}

/** For a failure that may pass. */
function troubled({ stack, now }: Look, expiry: Expiry, { code, message }: Diagnostic): Expiry {
  const alertAt = expiry.trouble?.alertAt ?? now + Math.min(noticeOf(stack), ALERT_MS);
  return { ...expiry, trouble: { code, message: message.slice(0, 1000), alertAt } };
}

/** For what only a person can clear. Whatever then frees the stack brings a new warning. */
function kept({ now }: Look, { sending, told, destroyAt }: Expiry, problem: Diagnostic): Expiry {
  return { sending, told, destroyAt, trouble: { code: problem.code, message: problem.message, alertAt: now } };
}

/** The log line comes with each look. The event comes once a day, and when the cause becomes another sort. */
async function raiseAlert({ runtime, stack, end, now }: Look, expiry: Expiry): Promise<Expiry> {
  const { trouble, told, at = Number.POSITIVE_INFINITY } = expiry;
  const overdue = overdueOf(stack, expiry, now);
  if (!overdue) return trouble && trouble.alertAt > now ? { ...expiry, at: Math.min(at, trouble.alertAt) } : expiry;
  const { code = 'deadline' } = trouble ?? {};
  const message = `Stack ${stack.stack} has expired and is still there: ${overdue.reason}`;
  runtime.log('warn', message, { step: 'sweep', stack: stack.stack, overdue_expiry: stack.stack });
  const about = code === 'protected' || code === 'store' ? code : 'failure';
  if (told?.about === about && now < told.at + DAY) return expiry;
  const data = { occasion: `${end}/${about}/${told?.at}/${expiry.destroyAt}`, overdue, error: { code, message } };
  await announceStack(runtime, 'expiry_blocked', stack, stack.origin, data);
  return { ...expiry, told: { about, at: now } };
}
