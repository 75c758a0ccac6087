import { setTimeout as sleep } from 'node:timers/promises';
import { refuse, SECOND } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import type { Deciding, PlannedApproval } from '../../shared/service/index.ts';
import { actorOf } from '../actor.ts';
import type { Invocation } from '../command.ts';
import { confirm } from '../request/review.ts';
import { type Session, withSession } from '../session.ts';
import { bold, type Line, success, yellow } from '../terminal/text.ts';
import { approvalLines, approvalListLines } from '../views/approvals.ts';
import { planLines } from '../views/plan.ts';

type Subcommand = { run(invocation: Invocation): Promise<number> };

/** How long `approve` waits to hear whether the plan still stands. */
const PATIENCE_MS = 10 * SECOND;
const LOOK_MS = 200;

async function approvalNamed({ service, operands: [id = ''] }: Session): Promise<PlannedApproval> {
  const found = await service.approval(id);
  return found ?? refuse('not_found', `There is no request ${quote(id)}. "pawl approvals" lists those that wait`);
}

async function wholeLines(approval: PlannedApproval): Promise<Line[]> {
  const { plan } = approval;
  // Its asker has given that consent already.
  const shown = plan && (await planLines(plan, { asksConsent: false }));
  return [...approvalLines(approval), ...(shown && plan.changes.length > 0 ? ['', ...shown] : [])];
}

function deciding({ env, flags }: Session, id: string): Deciding {
  return { id, actor: actorOf(env), comment: flags.get('comment') };
}

export const show: Subcommand = {
  run: (invocation) =>
    withSession(invocation, 'read', async (session) => {
      const { service, terminal, operands, now } = session;
      if (operands.length === 0) {
        const approvals = await service.approvals();
        terminal.result({ approvals }, () => approvalListLines(approvals, now()));
        return 0;
      }
      const approval = await approvalNamed(session);
      const lines = await wholeLines(approval);
      terminal.result(approval, () => lines);
      return 0;
    }),
};

/** Looked for without writing, so that a command in the wrong folder leaves no state there. */
function deciderOf(work: (session: Session, approval: PlannedApproval) => Promise<number>): Subcommand {
  return {
    async run(invocation) {
      const approval = await withSession(invocation, 'read', approvalNamed);
      return withSession(invocation, 'write', (session) => work(session, approval));
    },
  };
}

export const approve: Subcommand = deciderOf(async (session, shown) => {
  const {
    service,
    terminal,
    flags,
    operands: [typed = ''],
  } = session;
  // The id of the request's event names no plan, so the one that is shown here must be agreed to.
  const namesPlan = typed !== shown.request.id && typed.includes('-');
  const id = namesPlan ? typed : shown.id;
  if (shown.may_approve && id === shown.id) {
    terminal.say(...(await wholeLines(shown)), '');
    if (terminal.canAsk || !namesPlan) await confirm(session, 'Let it run?', `This would approve request ${id}`);
  }
  const approved = await service.approve(deciding(session, id));
  const later = flags.has('no-wait') ? undefined : await askedAgain(session, id);
  if (later) {
    const lines = [
      [yellow('! '), 'The plan has changed, so nothing was done, and it is asked again.'],
      ...(await wholeLines(later)),
    ];
    terminal.result(later, () => lines);
    return 1;
  }
  terminal.result(approved, () => [success('Approved request ', bold(id))]);
  return 0;
});

async function askedAgain({ service, signal, now }: Session, id: string): Promise<PlannedApproval | undefined> {
  const key = id.slice(0, id.indexOf('-'));
  for (const deadline = now() + PATIENCE_MS; now() < deadline && !signal.aborted; await sleep(LOOK_MS)) {
    const open = (await service.approvals()).find((it) => it.id.startsWith(key));
    if (open?.id !== id) return open && service.approval(open.id);
  }
  return undefined;
}

const turningDown = (method: 'reject' | 'withdraw', done: string): Subcommand =>
  deciderOf(async (session, { id }) => {
    const decided = await session.service[method](deciding(session, id));
    session.terminal.result(decided, () => [success(`${done} request `, bold(decided.id))]);
    return 0;
  });

export const reject: Subcommand = turningDown('reject', 'Rejected');
export const withdraw: Subcommand = turningDown('withdraw', 'Withdrew');
