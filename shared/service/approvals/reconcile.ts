// Does whatever the record of a request that was asked about calls for. Anyone may repeat it, at any time.

import { durationText, HOUR } from '../../base/index.ts';
import {
  alarms,
  type Delivery,
  publishRejection,
  type Runtime,
  receiptOf,
  reject,
  untilWon,
} from '../../engine/index.ts';
import { announce, logAsk, logDecision } from './news.ts';
import {
  type Asked,
  approvals,
  described,
  isAsked,
  LAPSE_MS,
  LOOK_MS,
  type Look,
  ownAlarm,
  readText,
  removeTexts,
  saveApproval,
} from './records.ts';

/** An alarm is set before its record is written, and no worker takes this long over that. */
const ORPHANED_MS = HOUR;

/** Gives the request's event if that is approved, for intake to take again. */
export async function reconcileApproval(runtime: Runtime, look: Look): Promise<Delivery | undefined> {
  return (await untilWon(() => tryOnce(runtime, look))) ?? undefined;
}

/** Undefined if it lost a race. */
async function tryOnce(runtime: Runtime, look: Look): Promise<Delivery | null | undefined> {
  const now = runtime.clock.now();
  const [row, alarm] = await Promise.all([approvals(runtime).get(look.key), ownAlarm(runtime, look)]);
  if (!alarm) return null;
  const record = row?.value;
  if (!row || !isAsked(record) || record.ask.alarm !== look.alarm) {
    if (now > (alarm.value.at ?? 0) + ORPHANED_MS) await alarms(runtime).remove(alarm);
    return null;
  }

  const { origin, state, ask } = record;
  if (!record.announced) await logAsk(runtime, record);
  if (state === 'rejected' || state === 'withdrawn' || state === 'lapsed') await turnDown(runtime, record);
  else if (await receiptOf(runtime, origin)) await publishRejection(runtime, origin);
  if (await closeIfOver(runtime, look)) return null;

  const event = state === 'waiting' ? null : await readText<Delivery>(runtime, ask.delivery);
  // An approval is for the cloud as it was then, so one that no worker could carry out lapses too.
  const isLate = state !== 'admitted' && now >= (record.decision?.at ?? ask.at) + LAPSE_MS;
  if (isLate || event === undefined) {
    await saveApproval(runtime, { ...record, state: 'lapsed', decision: undefined }, row.version);
    return undefined;
  }
  const news = state === 'waiting' ? 'waiting' : 'approved';
  if (record.announced !== news) {
    await logDecision(runtime, record);
    await announce(runtime, news, record);
    if (!(await saveApproval(runtime, { ...record, announced: news }, row.version))) return undefined;
  }
  const at = now + LOOK_MS;
  await alarms(runtime).put(alarm.id, { ...alarm.value, at }, alarm.version, at);
  return event;
}

/** Once the request has a receipt, only its record is kept. The alarm goes last, as it brings a worker back here. */
export async function closeIfOver(runtime: Runtime, { key, alarm }: Look): Promise<boolean> {
  const record = (await approvals(runtime).get(key))?.value;
  if (!record || !(await receiptOf(runtime, record.origin))) return false;
  await removeTexts(runtime, key);
  return untilWon(async () => {
    const row = await ownAlarm(runtime, { key, alarm });
    return !row || (await alarms(runtime).remove(row)) || undefined;
  });
}

async function turnDown(runtime: Runtime, record: Asked): Promise<void> {
  const { id, type, state, stack, decided_by: by, comment } = described(record, runtime.clock.now());
  const fate = state === 'lapsed' ? `lapsed after ${durationText(LAPSE_MS)}` : `was ${state} by ${by}`;
  const message = `Request ${id} ${fate}${comment ? `: ${comment}` : ''}`;
  const origin = { ...record.origin, ...(state === 'rejected' && { rejected_by: by }) };
  await logDecision(runtime, record);
  await reject(runtime, origin, stack, [{ code: 'not_approved', message }], { type, caller: record.caller });
}
