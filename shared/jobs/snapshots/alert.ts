// The alert for a snapshot that has failed or is late.

import { DAY } from '../../base/index.ts';
import type { ResourceRecord, Runtime, StackRecord } from '../../engine/index.ts';
import { announceStack } from '../cleanup/ttl.ts';
import { isLeaving, SCHEDULE_SOURCE, type Tracked } from './entries.ts';
import { goodOf, overdueOf, type Schedule } from './schedule.ts';

/**
 * Gives the alert, while there is one. It notes an event once a day, and another when there is a good snapshot again.
 * That is stored before it is sent, as a look that has stalled may see trouble where there is none.
 */
export function noteAlert(
  runtime: Runtime,
  schedule: Schedule,
  record: ResourceRecord,
  all: Tracked[],
  wasOverdue: boolean,
): string | undefined {
  const { name: resource } = record.desired;
  const { toldAt, trouble, source = '' } = schedule;
  const now = runtime.clock.now();
  const overdue = overdueOf(runtime, schedule, record);
  if (!overdue) {
    const snapshot = goodOf(schedule.entries, source)[0]?.good?.id;
    if (toldAt !== undefined && wasOverdue && snapshot)
      schedule.news = { what: 'snapshots_resumed', data: { occasion: `${toldAt}`, resource, snapshot } };
    schedule.toldAt = undefined;
    return undefined;
  }
  const cause = trouble ?? all.find((it) => !isLeaving(it) && it.record?.error)?.record?.error;
  const message = `A snapshot of ${resource} is overdue: ${cause?.message ?? overdue.reason}`;
  if (toldAt === undefined || now >= toldAt + DAY) {
    const error = { code: cause?.code ?? 'deadline', message };
    schedule.news = { what: 'snapshots_overdue', data: { occasion: `${now}`, resource, since: overdue.since, error } };
    schedule.toldAt = now;
  }
  return message;
}

/** Takes the event off the draft. False if there was none. */
export async function sendNews(runtime: Runtime, stack: StackRecord, schedule: Schedule): Promise<boolean> {
  const { news, logicalId } = schedule;
  if (!news) return false;
  await announceStack(
    runtime,
    news.what,
    stack,
    { source: SCHEDULE_SOURCE, id: `${stack.stack}/${logicalId}` },
    news.data,
  );
  schedule.news = undefined;
  return true;
}
