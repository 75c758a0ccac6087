import { CHECK_STACK } from '../../infra/hosting.ts';
import { type JsonObject, MINUTE, refuse, SECOND } from '../../shared/base/index.ts';
import type { Asked } from '../../shared/jobs/check/request.ts';
import type { CheckReport, Origin } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { Interrupt } from '../failure.ts';
import { existingStack, type Session, withSession } from '../session.ts';
import { dim, warning } from '../terminal/text.ts';
import { showVerdict } from '../views/check.ts';
import { submit, working } from './follow.ts';

const DRAIN_MS = 2 * SECOND;
const CLEANING_MS = 10 * MINUTE;

export function checkStack(invocation: Invocation, data: Asked & { stack: string }): Promise<number> {
  return withSession(invocation, 'write', async (session) => {
    await existingStack(session, data.stack);
    return checkBy(session, { type: 'pawl.check', data });
  });
}

/** Sends a `pawl.check` event, works on checks until this one is over, and shows its verdict. */
export async function checkBy(session: Session, event: JsonObject): Promise<number> {
  const { terminal, flags, platform } = session;
  const { request } = await submit(session, event);
  if (flags.has('no-wait')) {
    const { id } = await reportOf(session, request);
    terminal.result({ id }, () => [`Accepted as check ${id}`]);
    return 0;
  }
  const goesOn = platform?.work ? 'It goes on under "pawl serve", or with the next check of a stack.' : 'It goes on.';
  const report = await follow(session, request).catch((error: unknown) => {
    if (error instanceof Interrupt) error.advice = goesOn;
    throw error;
  });
  terminal.erase();
  if (report.phase === 'cleaning') terminal.say(warning(`Sonobuoy's removal is not over. ${goesOn}`));
  return showVerdict(terminal, report);
}

async function reportOf({ service }: Session, request: Origin): Promise<CheckReport> {
  return (await service.result(request))?.verdict ?? refuse('not_found', 'The check is no longer kept');
}

function follow(session: Session, request: Origin): Promise<CheckReport> {
  const { now, platform, terminal } = session;
  return working(session, { stacks: [CHECK_STACK], intakeOnly: true }, async (pause) => {
    let [phase, since] = ['', 0];
    for (; ; await pause()) {
      const report = await reportOf(session, request);
      if (report.phase !== phase) {
        [phase, since] = [report.phase, now()];
        terminal.draw([dim(phase === 'cleaning' ? 'Removing Sonobuoy…' : `Checking ${report.cluster}…`)]);
      }
      const waitedMs = now() - since;
      if (phase === 'cleaning' && waitedMs > CLEANING_MS) return report;
      if (phase === 'done' && (waitedMs > DRAIN_MS || !(await platform?.hasNotices?.(CHECK_STACK)))) return report;
    }
  });
}
