import type { AuditEntry, Origin, Runtime } from '../../../shared/engine/index.ts';
import { auditByStack, auditLog, receiptOf } from '../../../shared/engine/index.ts';

/** What is wrong with the entries about these requests, once all work has come to rest. */
export async function misloggedAmong(observer: Runtime, requests: Origin[]) {
  const log = (await auditLog(observer).all()).reverse();
  const faults: string[] = [];
  for (const { source, id } of requests) {
    const receipt = await receiptOf(observer, { source, id });
    const isOwn = ({ request }: AuditEntry) => request?.id === id && request.source === source;
    const own = log.filter(isOwn);
    const outcomes = own.map(({ outcome }) => outcome);
    const isExtension = own[0]?.type === 'pawl.stack.extend';
    const results = isExtension ? /^done$/ : /^accepted( superseded|( done)?( failed done)*( failed)?(?<!accepted))$/;
    // Of two deliveries, one may be rejected just before the other is accepted. Both decisions are then published.
    const decided = outcomes.filter((it, at) => it !== 'rejected' || at !== outcomes.indexOf('rejected')).join(' ');
    const isRight = receipt?.accepted
      ? (receipt.revision > 0 ? results : /^accepted$/).test(decided)
      : outcomes.join() === 'rejected';
    if (!isRight) faults.push(`The audit log says of ${id}: ${outcomes.join(', ') || 'nothing'}`);
    for (const entry of own.filter(({ stack }) => stack))
      if (!(await auditByStack(observer, entry.stack).get(entry.id)))
        faults.push(`The audit log of ${entry.stack} lacks that ${id} was ${entry.outcome}`);
  }
  return faults;
}
