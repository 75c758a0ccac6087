import { DAY, type Diagnostic, digest } from '../../base/index.ts';
import { aboutRequest, append, entryOf, reasonOf } from '../audit/log.ts';
import { detailsOf } from '../audit/requests.ts';
import type { Runtime } from '../model/ports.ts';
import type { Receipt, StackRecord } from '../model/records.ts';
import type { Origin, Request } from '../model/request.ts';
import { installationOf } from '../runtime/identity.ts';
import { notice, outboundEvent } from '../runtime/outbox.ts';
import { receipts, untilWon } from '../runtime/tables.ts';

/** Longer than any platform keeps a message. After that, a repeat is refused by its time. */
const KEEP_MS = 30 * DAY;
const MOST_PROBLEMS = 50;

const keyOf = ({ source, id }: Origin): string => digest(source, id);

export async function receiptOf(runtime: Runtime, origin: Origin): Promise<Receipt | undefined> {
  return (await receipts(runtime).get(keyOf(origin)))?.value;
}

/** Notes that a stack's revision came from its request. It is done before the stack moves on, by whoever moves it. */
export async function noteAccepted(
  runtime: Runtime,
  { origin, stack, revision }: Pick<StackRecord, 'origin' | 'stack' | 'revision'>,
): Promise<void> {
  const at = runtime.clock.now();
  await untilWon(async () => {
    const row = await receipts(runtime).get(keyOf(origin));
    if (row?.value.accepted) return row;
    return receipts(runtime).put(
      keyOf(origin),
      { origin, at, accepted: true, stack, revision },
      row?.version,
      at + KEEP_MS,
    );
  });
}

/** The first decision on a request stands. */
export async function reject(
  runtime: Runtime,
  origin: Origin,
  stack: string | undefined,
  all: Diagnostic[],
  { type, caller }: { type?: string; caller?: string },
): Promise<void> {
  const at = runtime.clock.now();
  const problems = all
    .slice(0, MOST_PROBLEMS)
    .map((problem) => ({ ...problem, message: problem.message.slice(0, 800) }));
  const receipt = { origin, at, accepted: false, stack, problems, type, caller } as const;
  await receipts(runtime).put(keyOf(origin), receipt, undefined, at + KEEP_MS);
  await publishRejection(runtime, origin);
}

/** Does nothing for an accepted request. A repeat of a rejected one comes here too, in case the event never went out. */
export async function publishRejection(runtime: Runtime, origin: Origin): Promise<void> {
  const receipt = await receiptOf(runtime, origin);
  if (receipt?.accepted !== false) return;
  await logRejection(runtime, receipt);
  const { stack } = receipt;
  const errors = receipt.problems.map((problem) => ({ ...problem }));
  const data = { stack, error: errors[0], errors };
  const event = { type: 'request.rejected', subject: stack ?? 'request', origin, data };
  runtime.log('warn', `request rejected: ${errors[0]?.message}`, { stack, step: 'intake', event_id: origin.id });
  await runtime.queue.send([notice(outboundEvent(runtime, await installationOf(runtime), event))]);
}

/** Lets an operator have a rejected request judged again. */
export async function forgetRejection(runtime: Runtime, origin: Origin): Promise<void> {
  const row = await receipts(runtime).get(keyOf(origin));
  if (!row || row.value.accepted) return;
  await logRejection(runtime, row.value);
  await receipts(runtime).remove(row);
}

function logRejection(runtime: Runtime, receipt: Extract<Receipt, { accepted: false }>): Promise<void> {
  const { origin, at, stack, problems, type = 'unknown', caller } = receipt;
  const facts = { type, stack, ...aboutRequest(origin, caller), reason: reasonOf(problems) };
  return append(runtime, [entryOf(at, `rejected ${keyOf(origin)}`, { ...facts, outcome: 'rejected' })]);
}

/** Logs a sweep or a check, which has no stack's record to do that. */
export async function logStarted(runtime: Runtime, { origin, caller, action }: Request, stack?: string): Promise<void> {
  const receipt = await receiptOf(runtime, origin);
  if (!receipt?.accepted) return;
  const facts = { type: `pawl.${action.type}`, stack, ...aboutRequest(origin, caller), details: detailsOf(action) };
  await append(runtime, [entryOf(receipt.at, keyOf(origin), { ...facts, outcome: 'accepted' })]);
}
