import type { Approval } from '../../shared/service/index.ts';
import { bold, columns, dim, type Line, yellow } from '../terminal/text.ts';
import { counted, showDuration, showTime } from './words.ts';

const reasonLines = ({ reasons }: Approval): Line[] => reasons.map((reason) => `  ${reason}`);

/** What a command says of its own request. */
export function askLines(approval: Approval): Line[] {
  const { id, asked_again, lapses_at } = approval;
  const again = asked_again ? ' again, as its plan has changed' : '';
  return [
    [yellow('! '), 'Request ', bold(id), ` waits for approval${again}`],
    ...reasonLines(approval),
    `Somebody else lets it run with "pawl approve ${id}".`,
    dim(`It lapses at ${showTime(Date.parse(lapses_at))}.`),
  ];
}

export function approvalLines(approval: Approval): Line[] {
  const { id, state, type, stack, asked_by, asked_at, lapses_at, decided_by, comment } = approval;
  const fate =
    state === 'waiting'
      ? `waits until ${showTime(Date.parse(lapses_at))}`
      : [state, decided_by && ` by ${decided_by}`, comment && `: ${comment}`].filter(Boolean).join('');
  return [
    ['Request ', bold(id), `: ${type}${stack ? ` of ${stack}` : ''}, ${fate}`],
    dim(`Asked by ${asked_by} at ${showTime(Date.parse(asked_at))}`),
    ...reasonLines(approval),
  ];
}

export function approvalListLines(all: Approval[], now: number): Line[] {
  if (all.length === 0) return ['No request waits for approval.'];
  const rows = all.map(({ id, state, stack = '', asked_by, lapses_at, reasons: [first = '', ...others] }) => [
    bold(id),
    stack,
    asked_by,
    state === 'waiting' ? showDuration(Date.parse(lapses_at) - now) : state,
    first + (others.length > 0 ? `, and ${counted(others.length, 'other reason')}` : ''),
  ]);
  return columns([['REQUEST', 'STACK', 'ASKED BY', 'LAPSES IN', 'WHY'].map(dim), ...rows], '');
}

/** For `pawl status`. */
export function waitingLines(count: number): Line[] {
  const waiting = `${counted(count, 'request')} ${count === 1 ? 'waits' : 'wait'} for approval.`;
  return count > 0 ? ['', [yellow('! '), `${waiting} "pawl approvals" shows more.`]] : [];
}
