import {
  isTroubled,
  isWorking,
  type Origin,
  plan,
  type Request,
  type Runtime,
  receiptOf,
  resources,
  SWEEP_STACK,
  stacks,
  statusOf,
} from '../engine/index.ts';
import { readCheckReport } from '../jobs/check/api.ts';
import { CHECK_STACK } from '../jobs/check/records.ts';
import { readReport, sweepIdOf } from '../jobs/cleanup/api.ts';
import { planSnapshots } from '../jobs/snapshots/plan.ts';
import { isAdHoc } from '../sdk/index.ts';
import { approvalOf } from './approvals/calls.ts';
import type { RequestOutcome } from './service.ts';

interface Followed {
  at: number;
  /** Called only if a later request has come, as a large event is slow to parse. */
  request(): Promise<Request>;
}

/** What became of a request. Undefined until intake has taken it. */
export async function outcomeOf(
  runtime: Runtime,
  origin: Origin,
  sent?: Followed,
): Promise<RequestOutcome | undefined> {
  const receipt = await receiptOf(runtime, origin);
  if (!receipt) {
    const approval = await approvalOf(runtime, origin);
    return approval && { accepted: false, result: 'waiting', stack: approval.stack, approval };
  }
  if (!receipt.accepted) return { accepted: false, result: 'rejected', stack: receipt.stack, errors: receipt.problems };
  const { stack, revision } = receipt;
  if (stack === SWEEP_STACK) {
    const report = await readReport(runtime, sweepIdOf(origin));
    return { accepted: true, result: report?.phase === 'running' ? 'working' : 'done', report };
  }
  if (stack === CHECK_STACK) {
    const verdict = await readCheckReport(runtime, origin);
    const result = verdict?.phase === 'running' ? 'working' : verdict?.result === 'fail' ? 'failed' : 'done';
    return { accepted: true, result, verdict };
  }
  const known = { accepted: true, stack, revision };
  const record = (await stacks(runtime).get(stack))?.value;
  // Mending changes nothing that was asked for.
  const isOvertaken = !record || record.revision - (record.mends ?? 0) > revision;
  if (!record || (isOvertaken && !sent)) return { ...known, result: 'superseded' };
  if (record.phase === 'working') return { ...known, result: 'working' };
  const records = await resources(runtime, stack).all();
  const status = statusOf(record, records);
  const later = record.history.findLast((entry) => entry.revision > revision && entry.phase === 'working');
  // A repeat of an old event is answered with its old revision, and has nothing left to do.
  const cameSince = isOvertaken && sent && later && later.at >= sent.at;
  if (cameSince && !isAdHoc(stack) && !(await isMet(runtime, await sent.request()))) {
    const by = { revision: later.revision, type: later.note, actor: later.actor };
    return { ...known, result: 'superseded', status, superseded_by: by };
  }
  const own = records.filter(({ desired }) => desired.revision >= revision);
  // One that has taken up its work again since the stack failed is not done either.
  const hasFailed = own.some((it) => isTroubled(it) || (record.phase === 'failed' && isWorking(it)));
  return { ...known, result: hasFailed || status.errors ? 'failed' : 'done', status };
}

/** Whether a later request has left things as this one wanted them, as the same apply from another terminal does. */
async function isMet(runtime: Runtime, request: Request): Promise<boolean> {
  const action = { ...request.action, ifRevision: undefined, ifPlan: undefined };
  const again = { ...request, action, time: runtime.clock.now() };
  const planned = await plan(runtime, again, true, undefined, planSnapshots).catch(() => undefined);
  return planned?.changes.length === 0;
}
