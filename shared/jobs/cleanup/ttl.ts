import { DAY, digest, durationText, equal, HOUR, type JsonObject, refuse, ValidationError } from '../../base/index.ts';
import {
  aboutRequest,
  addToHistory,
  alarms,
  type Expiry,
  endOf,
  expiryAlarm,
  expiryOf,
  FORMAT,
  flush,
  installationOf,
  lifeOf,
  noteAccepted,
  notice,
  type Origin,
  type OutboundEvent,
  outboundEvent,
  type Request,
  type Runtime,
  receiptOf,
  type StackRecord,
  save,
  stacks,
  summaryOf,
  untilWon,
  withEntry,
} from '../../engine/index.ts';

const LONGEST_LIFE_MS = 3650 * DAY;

/** How long before the destroy its warning goes out. Whole, as an expiry must come back the same from its text. */
export function noticeOf({ ttlMs = Number.POSITIVE_INFINITY }: StackRecord): number {
  return Math.min(HOUR, Math.ceil(ttlMs / 4));
}

/** Has `sweep` look at the stack by the time that its warning is due. Looking too early does no harm. */
export async function watchExpiry(runtime: Runtime, stack: StackRecord): Promise<void> {
  const { stack: name } = stack;
  if (endOf(stack) === undefined) return;
  await untilWon(async () => {
    const row = await alarms(runtime).get(expiryAlarm(name));
    const endsAt = endOf(stack, row?.value) ?? 0;
    const at = Math.min(endsAt - noticeOf(stack), row?.value.at ?? endsAt);
    // A time in the past would pass for an alarm that nobody has heard.
    const due = Math.max(at, Math.min(runtime.clock.now(), row?.value.at ?? Number.POSITIVE_INFINITY));
    const sending = { queue: 'sweep', message: { format: FORMAT, type: 'expiry', expiry: name } } as const;
    const value: Expiry = { sending, ...row?.value, endsAt, at: due };
    return alarms(runtime).put(expiryAlarm(name), value, row?.version, due);
  });
}

/** Moves the expiry on, and makes no revision. Throws a `ValidationError` if there is none to move. */
export async function extend(
  runtime: Runtime,
  { origin, time, caller, restrictions }: Request,
  { stack: name, ttlMs }: { stack: string; ttlMs: number },
): Promise<void> {
  const stack = await untilWon(async () => {
    const loaded = await stacks(runtime).get(name);
    const row = loaded && (await flush(runtime, stacks(runtime), loaded));
    if (loaded && !row) return undefined;
    const last = row?.value.extendedBy;
    // As with revisions, a receipt is written before the record moves on, so a repeat never extends twice.
    if (last && equal([last.source, last.id], [origin.source, origin.id])) return row.value;
    if (await receiptOf(runtime, origin)) throw new ValidationError([]);
    if (!row) refuse('not_found', `There is no stack ${name}`);
    const { destroy, wholeTime, revision } = row.value;
    const before = expiryOf(row.value);
    if (destroy) refuse('not_found', `Stack ${name} is destroyed or on its way there. Apply it again to bring it back`);
    if (!before) refuse('invalid', `Stack ${name} has no ttl, so it never expires`);
    if (time < wholeTime) refuse('stale_event', `Stack ${name} was applied again after this event was sent`);
    const said: Expiry | undefined = (await alarms(runtime).get(expiryAlarm(name)))?.value;
    const now = runtime.clock.now();
    // A warning that came late has announced a later time.
    const expiresAt = Math.max(before, now, (said?.expiresAt === before && said.destroyAt) || 0) + ttlMs;
    if (expiresAt > now + LONGEST_LIFE_MS) refuse('invalid', 'A stack can expire at most 3650d from now');
    const maxTtlMs = restrictions?.maxTtlMs;
    const life = maxTtlMs ? lifeOf(row.value, maxTtlMs, now) : undefined;
    if (maxTtlMs && life && expiresAt > life.until) {
      const limit = `This token's stacks live at most ${durationText(maxTtlMs)}, extensions included`;
      refuse('forbidden', `${limit}, so ${name} must expire by ${new Date(life.until).toISOString()}`);
    }

    if (last) await noteAccepted(runtime, { ...row.value, origin: last });
    const extendedAt = Math.max(time, row.value.extendedAt ?? 0);
    const lifeBegan = life?.began ?? row.value.lifeBegan;
    const next = { ...row.value, expiresAt, ttlMs: expiresAt - now, extendedBy: origin, extendedAt, lifeBegan };
    const note = `pawl.stack.extend, until ${new Date(expiresAt).toISOString()}`;
    addToHistory(next, { at: now, revision, phase: 'extended', note, actor: origin.actor ?? origin.source });
    const outbox = { events: [await stackEvent(runtime, 'extended', next, origin)] };
    const details = { expires_at: new Date(expiresAt).toISOString() };
    const facts = { type: 'pawl.stack.extend', outcome: 'done', ...aboutRequest(origin, caller), details } as const;
    const saved = await save(runtime, stacks(runtime), row, withEntry({ ...next, outbox }, now, facts));
    if (saved) await flush(runtime, stacks(runtime), saved);
    return saved?.value;
  });
  await watchExpiry(runtime, stack);
  await noteAccepted(runtime, { ...stack, origin });
}

/** For news that its caller notes only afterwards, so that a death in between repeats it. */
export async function announceStack(...news: Parameters<typeof stackEvent>): Promise<void> {
  const [runtime] = news;
  await runtime.queue.send([notice(await stackEvent(...news))]);
}

/** `pawl.stack.WHAT` with the stack's summary. Its id depends on `origin` and `occasion` alone. */
async function stackEvent(
  runtime: Runtime,
  what: string,
  stack: StackRecord,
  origin: Origin,
  { occasion, ...data }: JsonObject & { occasion?: string } = {},
): Promise<OutboundEvent> {
  const event = outboundEvent(runtime, await installationOf(runtime), {
    type: `stack.${what}`,
    subject: stack.stack,
    origin,
    data: { ...summaryOf(stack), ...data },
  });
  return { ...event, id: digest(event.id, occasion) };
}
