// The request that ends an expired stack.

import { type Diagnostic, ValidationError } from '../../base/index.ts';
import {
  type ExpiringStack,
  type Origin,
  plan,
  type Runtime,
  type StackRecord,
  save,
  stacks,
  untilWon,
} from '../../engine/index.ts';
import { originFor, requestOf } from './stage.ts';

/** The protection, or the readers of its outputs, for which intake would refuse the destroy, by the records alone. */
export async function obstacleTo(
  runtime: Runtime,
  { stack, time, origin }: StackRecord,
): Promise<Diagnostic | undefined> {
  try {
    const action = { type: 'stack.destroy', stack } as const;
    const { refusals } = await plan(runtime, { origin, time, action, unattended: true }, false);
    const inUse = refusals.find(({ code, resource }) => code === 'in_use' && !resource);
    return inUse && { code: inUse.code, message: inUse.message };
  } catch (error) {
    if (!(error instanceof ValidationError)) throw error;
    return error.problems.find(({ code }) => code === 'protected');
  }
}

/** Intake's first decision on an origin stands, so asking again after a refusal takes another `occasion`. */
export function expiryOrigin({ stack, revision }: StackRecord, end: number, occasion: string | number): Origin {
  return originFor('ttl', 'expiry', stack, revision, end, occasion);
}

/**
 * The request is bound to the stack's revision and expiry, and bears the time of its last event, so an apply or an
 * extension that races it wins. False if one has won already.
 */
export async function askToExpire(
  runtime: Runtime,
  record: StackRecord,
  end: number,
  origin: Origin,
): Promise<boolean> {
  const { stack, revision, time, destroy } = record;
  if (destroy && !(await putExpiryBack(runtime, record, end))) return false;
  const data = { stack, if_revision: revision, if_expires_at: new Date(end).toISOString() };
  await runtime.queue.send([requestOf(origin, 'pawl.stack.destroy', data, { time: new Date(time).toISOString() })]);
  return true;
}

/** The last destroy cleared the expiry, and only a request that names it leaves strangers' attachments alone. */
function putExpiryBack(runtime: Runtime, { stack, revision }: StackRecord, end: number): Promise<boolean> {
  return untilWon(async () => {
    const row = await stacks(runtime).get(stack);
    if (row?.value.revision !== revision || row.value.phase === 'destroyed') return false;
    if (row.value.expiresAt === end) return true;
    const next: ExpiringStack = { ...row.value, expiresAt: end, retriedExpiry: end };
    return (await save(runtime, stacks(runtime), row, next)) && true;
  });
}
