import type { Approval, Candidate, Plan, Report, ResourceStatus, StackStatus, StackSummary } from '../service/index.ts';
import { md, more, problemLines, type Reply, showSpan, showTime, table } from './reply.ts';

export function expiryOf({ expires_at: at }: Pick<StackSummary, 'expires_at'>, now: number): string {
  return at ? ` It expires in ${showSpan(Date.parse(at) - now)}, at ${showTime(at)}.` : '';
}

export function resourceLines(resources: [string, ResourceStatus][]): string[] {
  const troubledFirst = resources.toSorted(([, a], [, b]) => Number(!a.error) - Number(!b.error));
  return table(
    troubledFirst.map(([name, { kind, phase, id, error }]) => [name, kind, phase, error?.message ?? id ?? '']),
  );
}

/** The outputs come first, as they are what the asker waits for. */
export function statusLines({ outputs, resources, incomplete, drifted, overdue }: StackStatus): string[] {
  const notes = [
    overdue?.reason,
    ...Object.entries(resources).map(
      ([name, { snapshots }]) => snapshots?.overdue && `A snapshot of ${name} is overdue: ${snapshots.overdue.reason}`,
    ),
    incomplete && `It lacks ${incomplete.join(', ')}, which its manifest has.`,
    drifted && `A sweep found drift in ${Object.keys(drifted.resources).join(', ')}.`,
  ].flatMap((note) => (note ? [[note]] : []));
  const shown = Object.entries(outputs).map(([name, it]) => [
    name,
    '=',
    typeof it === 'string' ? it : JSON.stringify(it),
  ]);
  return [...table(notes), ...table(shown), ...resourceLines(Object.entries(resources))];
}

/** What loses data comes first, so that a long plan that is cut short still shows it. */
export function planLines({ changes, problems, rollouts = [] }: Plan): string[] {
  const weight = ({ action, destroys_data }: Plan['changes'][number]): number =>
    Number(destroys_data === true) + Number(action === 'delete' || action === 'replace');
  const rows = changes
    .toSorted((a, b) => weight(b) - weight(a))
    .flatMap((change) => {
      const { resource, kind, id = '', destroys_data, detaches = [], reason, moved_from, also_deletes } = change;
      const action = change.disruption ?? change.action;
      const notes = [destroys_data && 'its data is lost', ...detaches.map((it) => `detached from ${it}`), reason];
      const said = [...notes, moved_from && `was ${moved_from}`].filter(Boolean).join('; ');
      const along = (also_deletes ?? []).map((it) => ['delete', '', it.kind, it.id, `goes with ${resource}`]);
      return [[action, resource, kind, id, said], ...along];
    });
  const paces = rollouts.map(({ block, batch, order }) => [block, `${order.length} go down, ${batch} at a time`]);
  return [
    ...table(rows),
    ...table(paces),
    ...problemLines(problems.map(({ resource, message }) => ({ field: resource, message }))),
  ];
}

/** With the whole plan, if that is at hand. */
export function approvalReply(approval: Approval & { plan?: Plan }, command: string): Reply {
  const { id, state, stack, asked_by, asked_again, decided_by, reasons, changes, total_changes, plan } = approval;
  const subject = md`Request ${id} by ${asked_by}` + (stack ? md` for stack ${stack}` : '');
  if (state !== 'waiting')
    return { title: `${subject} ${decided_by ? `was ${state} ${md`by ${decided_by}`}` : `has ${state}`}.` };
  const brief = {
    stack: '',
    revision: 0,
    problems: [],
    refusals: [],
    changes: changes.map((it) => ({ ...it, fields: [] })),
  };
  const again = asked_again ? ' again, as its plan has changed' : '';
  const typed = (verb: string): string => `${command} ${verb} ${id}`.trim();
  return {
    title: `${subject} waits for approval${again}. It lapses at ${showTime(approval.lapses_at)}.`,
    lines: [
      ...table(reasons.map((it) => [it])),
      ...planLines(plan ?? brief),
      ...more(plan ? 0 : total_changes - changes.length),
    ],
    hint: md`To let it run: ${typed('approve')}. To turn it down: ${typed('reject')}`,
  };
}

export function candidateLines(candidates: Candidate[]): string[] {
  return table(
    candidates.map(({ state, name, id, gb, policy, reason, note, delete_after: after }) => [
      state === 'marked' && after ? `goes ${showTime(after)}` : state.replace('_', ' '),
      name || '(no name)',
      id,
      gb ? `${gb} GB` : '',
      `${policy}: ${note ?? reason}`,
    ]),
  );
}

export function reportReply(report: Report, command: string): Reply {
  const { id, total, states, candidates, frees_gb: gb } = report;
  if (report.phase === 'running') return { title: md`Sweep ${id} is still running.` };
  const counts = Object.entries(states).flatMap(([state, count]) =>
    count ? `${count} ${state.replace('_', ' ')}` : [],
  );
  const found = total > 0 ? `${counts.join(', ')}.${gb > 0 ? ` That frees ${gb} GB.` : ''}` : 'nothing to clean up.';
  const notes = [
    ...(report.warning ? [report.warning] : []),
    ...report.policies.flatMap(({ name, stopped }) => (stopped ? `${name}: ${stopped}` : [])),
    ...problemLines(report.problems),
    ...report.expired.map((stack) => `stack ${stack} is past its ttl`),
    ...report.drift.map(({ stack, mending }) => `stack ${stack} has drifted${mending ? ', and is being mended' : ''}`),
  ];
  const isOpen = Boolean(states.would_delete || states.marked);
  return {
    title: md`Sweep ${id}: ` + found,
    lines: [
      ...notes.slice(0, 10),
      ...more(notes.length - 10),
      ...candidateLines(candidates),
      ...more(total - candidates.length),
    ],
    hint: isOpen
      ? md`To delete them now: ${`${command} approve ${id}`}. To keep one: ${`${command} spare ${id} NAME`}`
      : undefined,
  };
}
