import type { Diagnostic } from '../base/index.ts';
import { SWEEP_SOURCE } from '../jobs/cleanup/stage.ts';
import { isAdHoc, type OutboundEvent } from '../service/host.ts';
import type { Approval, CheckReport, Origin, Report, ResourceStatus, StackStatus } from '../service/index.ts';
import { md, more, problemLines, type Reply, table } from './reply.ts';
import { approvalReply, expiryOf, reportReply, resourceLines, statusLines } from './views.ts';

const MOST_DETAILS = 5;
const CHECK_RESULTS = {
  pass: 'passed its checks',
  warn: 'passed its checks, with a warning',
  fail: 'failed its checks',
  unknown: 'failed no check, but some could not be judged',
};

type Data = StackStatus & ResourceStatus & { name: string; errors?: Diagnostic[]; request?: Origin };
type Drifted = {
  changes?: { action: string; resource: string; fields: string[] }[];
  total?: number;
  mending?: boolean;
  reason?: string;
};

/** An outbound event in words. `command` is what people type before a command. */
export function newsOf({ type, subject, time, data: given }: OutboundEvent, command: string): Reply {
  const data = given as unknown as Data;
  const { stack = subject, request } = data;
  const actor = request?.source === SWEEP_SOURCE ? undefined : request?.actor;
  const by = actor ? md` Asked by ${actor}.` : '';
  const errorLines = problemLines(data.error ? [data.error] : []);
  const expiry = expiryOf(data, Date.parse(time));
  switch (type) {
    case 'pawl.stack.ready':
      return { title: md`Stack ${stack} is ready.` + expiry + by, lines: statusLines(data) };
    case 'pawl.stack.failed': {
      const troubled = Object.entries(data.resources).filter(([, { error }]) => error);
      return { title: md`Stack ${stack} failed.` + by, lines: resourceLines(troubled) };
    }
    case 'pawl.stack.expiring':
      return {
        title: md`Stack ${stack} is expiring.` + expiry,
        hint: md`To keep it: ${`${command} extend ${stack} 2h`}`,
      };
    case 'pawl.stack.extended':
      return { title: md`Stack ${stack} is extended.` + expiry + by };
    case 'pawl.stack.expiry_blocked':
      return { title: md`Stack ${stack} has expired, and is kept.`, lines: errorLines };
    case 'pawl.stack.snapshots_overdue':
      return { title: md`A snapshot of ${`${stack}/${given.resource}`} is overdue.`, lines: errorLines };
    case 'pawl.stack.snapshots_resumed':
      return { title: md`${`${stack}/${given.resource}`} has a good snapshot again.` };
    case 'pawl.stack.drifted': {
      const { changes = [], total = 0, mending, reason } = given as Drifted;
      const rows = changes.map(({ action, resource, fields }) => [action, resource, fields.join(', ')]);
      const title = md`Stack ${stack} differs from its manifest` + (mending ? ', and is being mended.' : '.');
      return { title, lines: [...(reason ? [reason] : []), ...table(rows), ...more(total - rows.length)] };
    }
    case 'pawl.stack.destroyed':
      return { title: md`Stack ${stack} is gone.` + by };
    case 'pawl.request.rejected': {
      const about = data.stack && !isAdHoc(stack) ? md` for stack ${stack}` : '';
      return {
        title: `A request${about} was rejected, and changed nothing.${by}`,
        lines: problemLines(data.errors ?? []),
      };
    }
    case 'pawl.request.waiting':
    case 'pawl.request.approved':
      return approvalReply(given.approval as Approval, command);
    case 'pawl.check.completed':
      return checkReply(given as CheckReport);
    case 'pawl.sweep.completed':
      return reportReply(given as unknown as Report, command);
  }
  if (!type.startsWith('pawl.resource.')) return { title: md`${type}: ${subject}` };
  const what = isAdHoc(stack) ? md`${data.kind} ${data.name}` : md`${`${stack}/${data.name}`}`;
  const state = type.endsWith('failed') ? 'failed' : `is ${type.slice('pawl.resource.'.length)}`;
  return { title: `${what} ${state}.${by}`, lines: errorLines };
}

function checkReply({ cluster, result, checks, error }: CheckReport): Reply {
  const heads = table(checks.map((check) => [check.result, check.id, check.message]));
  const lines = checks.flatMap(({ details = [], omitted = 0 }, index) => [
    heads[index] ?? '',
    ...[...details.slice(0, MOST_DETAILS), ...more(Math.max(0, details.length - MOST_DETAILS) + omitted)].map(
      (line) => `    ${line}`,
    ),
  ]);
  return { title: `${md`Cluster ${cluster}`} ${CHECK_RESULTS[result]}.`, lines: error ? [error.message] : lines };
}
