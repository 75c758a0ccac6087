import { cachePer, HOUR, type Host, MINUTE, SECOND, timingOf } from '../../base/index.ts';
import type { Operation, ResourceRecord } from '../model/records.ts';

/** How long each kind of change has lately taken at its quickest. Losing it only costs a few polls. */
const durations = cachePer((_: Host) => new Map<string, number>());

const keyOf = ({ desired }: ResourceRecord, { activity }: Operation): string =>
  `${desired.cloud}/${desired.kind}/${activity}`;

export function learnDuration(host: Host, record: ResourceRecord, operation: Operation): void {
  const known = durations(host);
  const took = host.clock.now() - operation.since;
  const usual = known.get(keyOf(record, operation)) ?? took;
  known.set(keyOf(record, operation), Math.min(took, 0.9 * usual + 0.1 * took));
}

/** Waits out most of the usual time, polls closely around it, then backs off. */
export function pollDelay(host: Host, record: ResourceRecord): number {
  const now = host.clock.now();
  const { pollMs } = timingOf(host);
  const { operation, progress } = record;
  const usual = Math.min((operation && durations(host).get(keyOf(record, operation))) ?? 0, MINUTE);
  const lateBy = now - (progress.since ?? now) - usual;
  const wanted = record.phase === 'stuck' ? Math.min(lateBy / 2, 5 * MINUTE) : Math.min(lateBy / 20, 30 * SECOND);
  // Every interval is a multiple of every shorter one, so slow polls coincide with quick ones.
  const interval = pollMs * 2 ** Math.max(0, Math.floor(Math.log2(Math.max(wanted, 1) / pollMs)));
  const earliest = Math.max(now + 1, (operation?.since ?? now) + 0.75 * usual);
  return Math.ceil(earliest / interval) * interval - now;
}

/** For a wait that began at `since`, and whose end sends no message for certain. */
export function waitDelay(host: Host, since: number): number {
  return Math.max(timingOf(host).pollMs, Math.min((host.clock.now() - since) / 20, 30 * SECOND));
}

export function retryDelay(host: Host, errors: number, askedMs = 0): number {
  const ceiling = Math.min(timingOf(host).pollMs * 2 ** errors, MINUTE);
  return Math.min(askedMs, HOUR) + ceiling * (0.5 + host.random() / 2);
}

/** How long to leave alone something that has been idle since `since`. */
export function idleDelay(host: Host, since: number, longest = HOUR): number {
  return Math.max(timingOf(host).graceMs, Math.min((host.clock.now() - since) / 4, longest));
}
