import type { StackSummary } from '../../shared/service/index.ts';
import { bold, clip, columns, dim, type Line, red, widthOf, yellow } from '../terminal/text.ts';
import { overdueSnapshotLines } from './snapshots.ts';
import { standingOf } from './status.ts';
import { counted, showDuration, showTime } from './words.ts';

const HEADINGS = ['  STACK', 'PHASE', 'SIZE', 'OWNER', 'EXPIRES'];
const [NAME, OWNER] = [0, 3];
/** What the two columns that give way keep at least. */
const LEAST = { name: 16, owner: 14 };

/** A row for each stack, and under it whatever is wrong. A name is never cut: one that is too long has its own line. */
export function stackListLines(stacks: StackSummary[], now: number, width: number): Line[] {
  const rows = [HEADINGS.map(dim), ...stacks.map((it) => rowOf(it, now))];
  const widths = HEADINGS.map((_, at) => rows.reduce((most, row) => Math.max(most, widthOf(row[at] ?? '')), 0));
  const [names = 0, owners = 0] = [widths[NAME], widths[OWNER]];
  const room = width - widths.reduce((sum, it) => sum + it + 2, -2) + names + owners;
  const forName = Math.max(LEAST.name, Math.min(names, room - Math.min(owners, LEAST.owner)));
  const isLong = (row: Line[] = []): boolean => widthOf(row[NAME] ?? '') > forName;
  const taken = rows.reduce((most, row) => (isLong(row) ? most : Math.max(most, widthOf(row[NAME] ?? ''))), 0);
  const forOwner = Math.max(LEAST.owner, room - taken);
  const [heading = '', ...lines] = columns(
    rows.map((row) =>
      row.with(OWNER, clip(row[OWNER] ?? '', forOwner)).with(NAME, isLong(row) ? '' : (row[NAME] ?? '')),
    ),
    '',
  );
  return [
    heading,
    ...stacks.flatMap((it, index) => [
      ...(isLong(rows[index + 1]) ? [rows[index + 1]?.[NAME] ?? ''] : []),
      lines[index] ?? '',
      ...troubleOf(it, width),
      ...overdueSnapshotLines(it),
    ]),
  ];
}

function rowOf(summary: StackSummary, now: number): Line[] {
  const { stack, size, owner, expires_at, overdue } = summary;
  const [sign, phase] = standingOf(summary);
  const left = expires_at ? Date.parse(expires_at) - now : undefined;
  const expiry = left === undefined ? '' : yellow(left > 0 ? `in ${showDuration(left)}` : 'expired');
  return [
    [sign, ' ', bold(stack)],
    phase,
    size?.toLocaleString('en') ?? dim('-'),
    owner ?? dim('-'),
    overdue ? red(`${showDuration(now - Date.parse(overdue.since))} overdue`) : expiry,
  ];
}

function troubleOf({ failure, drifted, overdue }: StackSummary, width: number): Line[] {
  const drift =
    drifted && `Drift in ${counted(drifted.total, 'resource')}, found ${showTime(Date.parse(drifted.found_at))}`;
  return [
    ...(failure ? wrapped(failure, width - 4).map((line) => red(`    ${line}`)) : []),
    ...(drift ? [yellow(`    ${drift}`)] : []),
    ...(overdue ? wrapped(overdue.reason, width - 4).map((line) => red(`    ${line}`)) : []),
  ];
}

function wrapped(text: string, width: number): string[] {
  const most = Math.max(20, Math.min(width, 1000));
  return text.replace(/\s+/g, ' ').match(new RegExp(`\\S.{0,${most - 1}}(?= |$)|\\S{${most}}`, 'gu')) ?? [];
}
