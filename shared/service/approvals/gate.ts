// Intake asks here before it accepts a request of a token with `needs_approval`, whichever front end has sent it.

import { canonical, digest, isObject, refuse, ValidationError } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import {
  type Addressed,
  type Delivery,
  deletionsIn,
  digestOf,
  type Plan,
  type PlannedChange,
  proposeAndPlan,
  type Request,
  type Runtime,
  receiptOf,
  SWEEP_STACK,
  stacks,
} from '../../engine/index.ts';
import { readReport } from '../../jobs/cleanup/api.ts';
import { planSnapshots } from '../../jobs/snapshots/plan.ts';
import { parseObject } from '../events/envelope.ts';
import { refuseBlindSweep } from '../restrictions.ts';
import { checkBeforePlan } from '../scope/index.ts';
import { fingerprintOf } from './fingerprint.ts';
import { changeReasons, inWords, needsApproval, type Reason, reasonsFor } from './reasons.ts';
import { reconcileApproval } from './reconcile.ts';
import {
  type ApprovalRecord,
  type Ask,
  approvals,
  keyOf,
  ownAlarm,
  readText,
  saveApproval,
  takeAlarm,
  writeText,
} from './records.ts';

const MOST_CHANGES = 30;

interface Assessment {
  plan: Plan;
  planDigest: string;
  reasons: Reason[];
}

/**
 * Gives the request as it may be accepted on top of the stack as `addressed` read it, held to its plan. Undefined if
 * it lost a race. Throws a `ValidationError` for a request that cannot stand. A sweep has no `addressed`.
 */
export async function passGate(
  runtime: Runtime,
  request: Request,
  delivery: Delivery,
  addressed?: Addressed,
): Promise<Request | 'held' | undefined> {
  const { origin, restrictions, action } = request;
  if (!restrictions?.needsApproval) return request;
  refuseBlindSweep(request);
  if (action.type === 'sweep' && (action.options.dry_run || (await receiptOf(runtime, origin)))) return request;

  const key = keyOf(origin);
  const row = await approvals(runtime).get(key);
  const known = row?.value;
  // A dead letter's redrive takes the receipt away.
  if (known?.ask && !(await ownAlarm(runtime, { key, alarm: known.ask.alarm })))
    refuse('already_decided', 'The request is over. Send it again under a new id');
  const eventDigest = digest(delivery.body);
  // An approval is in the audit log before anything comes of it.
  const isDue = known?.state === 'admitted' || (known?.state === 'approved' && known.announced === 'approved');
  if (known && (known.eventDigest !== eventDigest || !isDue)) return hold(runtime, known);

  const basis = { stack: addressed?.stack ?? SWEEP_STACK, version: addressed?.row?.version };
  const approved = known?.ask ? asApproved(request, known) : request;
  if (known?.state === 'admitted' && known.basis) {
    // Another worker may be about to store it, so it is too late to ask again.
    if (known.basis.stack === basis.stack && known.basis.version === basis.version) {
      if (!known.ask) return heldTo(approved, undefined);
      const plan = await readText<Plan>(runtime, known.ask.plan);
      return plan && heldTo(approved, plan);
    }
    if (known.basis.stack !== basis.stack) refuse('revision_mismatch', 'The resource has changed its stack meanwhile');
    // That worker has lost only if this one has read the stack later.
    if ((await stacks(runtime).get(basis.stack))?.version !== basis.version) return undefined;
  }

  const found = addressed ? await assess(runtime, approved, addressed) : await assessSweep(runtime, approved);
  if (!found) return undefined;
  const record = { origin, sender: restrictions.sender, caller: request.caller, eventDigest };
  if (known?.ask ? isWithin(found, known.ask) : found.reasons.length === 0) {
    const admitted = await saveApproval(runtime, { ...known, ...record, state: 'admitted', basis }, row?.version);
    return admitted && heldTo(approved, found.plan);
  }
  const ask = await askFor(runtime, record, found, delivery, known?.ask);
  const waiting = await saveApproval(runtime, { ...record, state: 'waiting', ask }, row?.version);
  return waiting && hold(runtime, waiting.value);
}

async function hold(runtime: Runtime, { origin, ask }: ApprovalRecord): Promise<'held'> {
  if (ask) await reconcileApproval(runtime, { key: keyOf(origin), alarm: ask.alarm });
  return 'held';
}

/** The approved plan takes the place of the one that its sender saw. A saved plan stays exact, or is refused. */
function asApproved(request: Request, { decision }: ApprovalRecord): Request {
  const { origin, action } = request;
  const loosened = action.ifPlan === undefined && { ifRevision: undefined, mayDelete: undefined };
  return { ...request, origin: { ...origin, approved_by: decision?.actor }, action: { ...action, ...loosened } };
}

/** No step then deletes or restarts what the plan did not show, whatever the cloud does next. */
function heldTo(request: Request, plan: Plan | undefined): Request {
  const mayRestart = plan?.changes.filter(needsApproval).map(({ resource }) => resource) ?? [];
  return { ...request, action: { ...request.action, mayDelete: plan ? deletionsIn(plan) : {}, mayRestart } };
}

async function assess(runtime: Runtime, request: Request, addressed: Addressed): Promise<Assessment | undefined> {
  // This binding is intake's own. Intake has already refused one that a limited token sent.
  await checkBeforePlan(runtime, { ...request, action: { ...request.action, binding: undefined } });
  const planned = await proposeAndPlan(runtime, request, addressed, true, undefined, planSnapshots);
  if (!planned) return undefined;
  const { plan, proposal } = planned;
  if (plan.refusals.length > 0) throw new ValidationError(plan.refusals);
  const reasons = reasonsFor(request, plan, proposal, runtime.clock.now());
  return { plan: { ...plan, known: undefined }, planDigest: await digestOf(runtime, request, plan), reasons };
}

async function assessSweep(runtime: Runtime, { action }: Request): Promise<Assessment> {
  const { approve, ids } = action.type === 'sweep' ? action.options : {};
  const report = await readReport(runtime, String(approve), Number.POSITIVE_INFINITY);
  if (!report) refuse('not_found', `There is no report ${quote(String(approve))}. One is kept for 7 days`);
  if (report.phase === 'running') refuse('busy', `Sweep ${report.id} is still running`);
  const changes = report.candidates
    .filter((it) => it.action === 'delete' && it.state !== 'deleted' && (!Array.isArray(ids) || ids.includes(it.id)))
    .map(({ name, id, kind, gb, policy, reason }): PlannedChange => {
      const loss = gb > 0 && { destroys_data: true };
      return { resource: name || id, kind, action: 'delete', id, fields: [], reason: `${policy}: ${reason}`, ...loss };
    });
  const plan = { stack: SWEEP_STACK, revision: 0, changes, problems: [], refusals: [] };
  const reasons = [{ what: `It carries out sweep ${report.id}`, names: [] }, ...changeReasons(plan)];
  return { plan, planDigest: digest(canonical(changes)), reasons };
}

const digestOfReason = ({ what, names }: Reason): string => digest(what, names.join('\n'));

/** A reason may pass with time, as when a ttl no longer shortens the stack's life. None may be new. */
function isWithin({ planDigest, reasons }: Assessment, ask: Ask): boolean {
  return planDigest === ask.planDigest && reasons.every((it) => ask.reasonDigests.includes(digestOfReason(it)));
}

async function askFor(
  runtime: Runtime,
  { origin, sender }: Pick<ApprovalRecord, 'origin' | 'sender'>,
  { plan, planDigest, reasons }: Assessment,
  { id, body, queuedAt }: Delivery,
  earlier: Ask | undefined,
): Promise<Ask> {
  const key = keyOf(origin);
  const alarm = earlier?.alarm ?? (await takeAlarm(runtime, sender, key));
  const event = parseObject(body);
  // The same command would now send the deletions of this plan.
  const data = isObject(event.data) && event.data.may_delete && { ...event.data, may_delete: deletionsIn(plan) };
  const changes = plan.changes
    .toSorted((a, b) => Number(needsApproval(b)) - Number(needsApproval(a)))
    .slice(0, MOST_CHANGES)
    .map(({ resource, kind, action, id, disruption, destroys_data }) => {
      return { resource, kind, action, id, disruption, destroys_data };
    });
  return {
    number: (earlier?.number ?? 0) + 1,
    at: runtime.clock.now(),
    stack: plan.stack,
    type: String(event.type),
    planDigest,
    reasonDigests: reasons.map(digestOfReason),
    reasons: reasons.length > 0 ? reasons.map(inWords) : ['Its plan is no longer the one that was approved'],
    changes,
    totalChanges: plan.changes.length,
    fingerprint: fingerprintOf(data ? { ...event, data } : event),
    plan: await writeText(runtime, key, plan),
    delivery: earlier?.delivery ?? (await writeText(runtime, key, { id, body, queuedAt })),
    alarm,
  };
}
