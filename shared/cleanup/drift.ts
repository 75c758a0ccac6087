import { digest, isAdHoc } from '../engine/identity.ts';
import { type Plan, plan } from '../engine/plan.ts';
import type { Runtime } from '../engine/ports.ts';
import { Refusal } from '../engine/problem.ts';
import type { StackRecord } from '../engine/records.ts';
import { stacks } from '../engine/tables.ts';
import { askToExpire, obstacleTo } from './expiry.ts';
import { isInDoubt, trustOf } from './hold.ts';
import { note, notes, type Run } from './records.ts';
import { enter, fail, givenUp, originFor, requestOf, type Stage } from './stage.ts';
import { announceStack } from './ttl.ts';

const STACKS_IN_A_STEP = 500;
const MOST_REPORTED = 50;
const MOST_FOLLOWED = 200;

/** Goes through the stacks up to the next one that needs a look at the cloud or a request. */
export const drift: Stage = async (runtime, run) => {
  let passed = 0;
  for await (const { id, value: stack } of stacks(runtime).scan(String(run.cursor?.from ?? ''), 32)) {
    if (isAdHoc(id) || run.options.approve || run.options.installation) break;
    run.cursor = { from: `${id} ` };
    if (run.options.expire && !run.options.dry_run && run.expired.includes(id)) return expire(runtime, run, stack);
    // A stack that failed by its user's request is the user's to apply again.
    const isAtRest = stack.phase === 'ready' || (stack.phase === 'failed' && stack.mends);
    if (stack.drift && isAtRest && !stack.destroy) return check(runtime, run, stack);
    if (++passed >= STACKS_IN_A_STEP) return undefined;
  }
  return enter(run, 'announce');
};

async function mayChange(runtime: Runtime, run: Run, stack: StackRecord): Promise<boolean> {
  return !run.options.dry_run && !run.isPartial && !isInDoubt(await trustOf(runtime), stack);
}

async function expire(runtime: Runtime, run: Run, stack: StackRecord): Promise<undefined> {
  if (!stack.expiresAt || stack.expiresAt > runtime.clock.now() || !(await mayChange(runtime, run, stack))) return;
  const blocked = await obstacleTo(runtime, stack);
  if (blocked) fail(run, { ...blocked, message: `Stack ${stack.stack} has expired and is kept: ${blocked.message}` });
  const origin = blocked ? undefined : await askToExpire(runtime, stack);
  if (origin) run.asked.push({ stack: stack.stack, origin });
}

async function check(runtime: Runtime, run: Run, record: StackRecord): Promise<undefined> {
  const { stack, revision } = record;
  const origin = originFor('drift', 'mend', run.id, stack);
  let planned: Plan;
  try {
    const action = { type: 'stack.mend', stack, ifRevision: revision } as const;
    planned = await plan(runtime, { origin, time: runtime.clock.now(), action, unattended: true });
  } catch (error) {
    // A refusal means that a request has come meanwhile.
    if (!(error instanceof Refusal)) fail(run, givenUp(run, error, `Checking stack ${stack} for drift`));
    return;
  }
  const { changes, problems, refusals } = planned;
  const loss = changes.find(({ destroys_data }) => destroys_data);
  const reason = (
    loss ? `Mending would replace ${loss.resource}, which holds data` : [...refusals, ...problems][0]?.message
  )?.slice(0, 200);
  const mending = record.drift === 'mend' && !reason && changes.length > 0 && (await mayChange(runtime, run, record));
  const found = changes.map(({ resource, action, fields }) => ({
    resource,
    action,
    fields: fields.map(({ field }) => field),
  }));
  const hasDrifted = changes.length > 0 || reason !== undefined;
  if (hasDrifted && run.drift.length < MOST_REPORTED) {
    const resources = changes.slice(0, 3).map(({ resource }) => resource);
    run.drift.push({ stack, changes: changes.length, resources, mending, reason });
  }
  if (run.options.dry_run) return;

  // The same drift from the same request is announced once, not by every sweep.
  const state = hasDrifted ? digest(JSON.stringify(found), reason, revision - (record.mends ?? 0)) : '';
  const told = (await notes(runtime).get(`drift/${stack}`))?.value ?? '';
  if (hasDrifted && (state !== told || mending)) {
    const data = { changes: found.slice(0, MOST_REPORTED), total: found.length, mending, reason };
    await announceStack(runtime, 'drifted', record, record.origin, { occasion: run.id, ...data });
  }
  if (state !== told) await note(runtime, `drift/${stack}`, state);
  if (!mending) return;
  await runtime.queue.send([requestOf(origin, 'pawl.stack.mend', { stack, if_revision: revision })]);
  if (run.asked.length < MOST_FOLLOWED) run.asked.push({ stack, origin });
}
