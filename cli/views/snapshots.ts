import type { ResourceStatus, StackSummary } from '../../shared/service/index.ts';
import { columns, dim, type Line, red, success, yellow } from '../terminal/text.ts';
import { showDuration, showPhase, showTime } from './words.ts';

const INDENT = '      ';
const MOST_SHOWN = 10;
const MOST_NAMED = 10;

/** A resource's schedule, and its newest snapshots. */
export function snapshotLines({ snapshots }: ResourceStatus, now: number): Line[] {
  if (!snapshots) return [];
  const { every, keep, next_at, overdue, items } = snapshots;
  const leftMs = Date.parse(next_at ?? '') - now;
  const next = next_at && (leftMs > 0 ? ` The next is due in ${showDuration(leftMs)}.` : ' One is due now.');
  const schedule = every ? `A snapshot every ${every}, keeping ${keep}.` : 'These snapshots have no schedule any more.';
  const late =
    overdue && `A snapshot is overdue by ${showDuration(now - Date.parse(overdue.since))}: ${overdue.reason}`;
  const rows = items
    .slice(0, MOST_SHOWN)
    .map(({ id, time, phase, note = '' }) => [showTime(Date.parse(time)), showPhase(phase), id ?? '', yellow(note)]);
  return [
    ...(every || items.length > 0 ? [dim(INDENT + schedule + (overdue ? '' : (next ?? '')))] : []),
    ...(late ? [red(INDENT + late)] : []),
    ...columns(rows, INDENT),
    ...(items.length > MOST_SHOWN ? [dim(`${INDENT}and ${items.length - MOST_SHOWN} more, which --json lists`)] : []),
  ];
}

export function overdueSnapshotLines({ snapshots }: Pick<StackSummary, 'snapshots'>, lead = '  '): Line[] {
  const { overdue = [] } = snapshots ?? {};
  const more = overdue.length > MOST_NAMED ? ' and more' : '';
  return overdue.length > 0
    ? [red(`${lead}A snapshot is overdue for ${overdue.slice(0, MOST_NAMED).join(', ')}${more}`)]
    : [];
}

/** How each stack's schedules stand after a sweep. */
export function scheduleLines(schedules: Record<string, StackSummary['snapshots']> = {}): Line[] {
  return Object.entries(schedules).flatMap(([stack, snapshots]) =>
    snapshots?.overdue.length
      ? [[overdueSnapshotLines({ snapshots }, `✗ ${stack}: `), red(`. See "pawl status ${stack}"`)]]
      : [success(`No snapshot of ${stack} is overdue`)],
  );
}
