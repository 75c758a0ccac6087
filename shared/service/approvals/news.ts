// What the audit log and the sinks are told of an approval. To repeat any of it tells nothing new.

import { digest } from '../../base/index.ts';
import {
  aboutRequest,
  audit,
  changeOf,
  installationOf,
  notice,
  outboundEvent,
  type Plan,
  type Runtime,
  storeChanges,
} from '../../engine/index.ts';
import { type Asked, described, readText } from './records.ts';

export async function logAsk(runtime: Runtime, record: Asked): Promise<void> {
  const { id, type, stack, reasons } = described(record, runtime.clock.now());
  const plan = await readText<Plan>(runtime, record.ask.plan);
  await audit(runtime, [id], {
    ...{ type, stack, outcome: 'waiting', reason: reasons.join('. '), details: { approval: id } },
    ...aboutRequest(record.origin, record.caller),
    ...(plan && (await storeChanges(runtime, plan.changes.map(changeOf)))),
  });
}

/** Under the approver's name. The request's own result is another entry, under its asker's. */
export async function logDecision(runtime: Runtime, record: Asked): Promise<void> {
  const { id, type, stack, state } = described(record, runtime.clock.now());
  const { origin, decision } = record;
  if (!decision || (state !== 'approved' && state !== 'rejected')) return;
  await audit(runtime, [id], {
    ...(state === 'approved' ? { type, outcome: state } : { type: 'pawl.request.reject', outcome: 'done' }),
    ...aboutRequest({ ...origin, actor: decision.actor }, decision.caller),
    ...{ stack, reason: decision.comment, details: { approval: id } },
  });
}

export async function announce(runtime: Runtime, news: 'waiting' | 'approved', record: Asked): Promise<void> {
  const approval = described(record, runtime.clock.now());
  const event = outboundEvent(runtime, await installationOf(runtime), {
    type: `request.${news}`,
    subject: approval.stack ?? 'request',
    origin: record.origin,
    data: { stack: approval.stack, approval },
  });
  await runtime.queue.send([notice({ ...event, id: digest(event.id, approval.id) })]);
}
