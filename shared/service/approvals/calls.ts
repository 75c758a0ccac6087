// The service's methods for approvals.

import { refuse } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import { type Origin, type Plan, type Runtime, receiptOf, untilWon } from '../../engine/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import { actorFor, isLimited, type Scope } from '../caller.ts';
import { type CallContext, verifiedName } from '../context.ts';
import { givenSource } from '../requests.ts';
import { covers } from '../rights.ts';
import {
  type Asked,
  approvals,
  described,
  isAsked,
  keyOf,
  lookAt,
  openApprovals,
  readText,
  saveApproval,
} from './records.ts';
import type { Approval, Deciding, ListedApproval, PlannedApproval } from './types.ts';

const ID = /^([\da-f]{16})(-\d{1,9})?$/;
const LONGEST_COMMENT = 500;

/** What no stack manages may be anybody's. */
function reaches(scope: Scope, { ask: { stack } }: Asked): boolean {
  return isAdHoc(stack) ? scope.byId && !isLimited(scope) : covers(scope, stack);
}

const isAsker = ({ name }: CallContext, { sender }: Asked): boolean => name === sender;
const maySee = (call: CallContext, record: Asked): boolean => isAsker(call, record) || reaches(call.scope, record);

function listed(call: CallContext, record: Asked): ListedApproval {
  const { origin, ask } = record;
  const approval = described(record, call.runtime.clock.now());
  const isOwn = isAsker(call, record);
  const source = givenSource(origin.source);
  return {
    ...approval,
    request: { ...origin, source },
    may_approve: approval.state === 'waiting' && call.scope.approver === true && !isOwn,
    // What a bot asked for in chat is chat's request, and its token cannot follow that.
    fingerprint: isOwn && source !== origin.source ? ask.fingerprint : undefined,
  };
}

export async function listApprovals(call: CallContext): Promise<ListedApproval[]> {
  const all = await openApprovals(call.runtime);
  return all.filter((record) => maySee(call, record)).map((record) => listed(call, record));
}

/** By an approval's id or, while the request is open, by its event's. */
async function named(call: CallContext, id: string): Promise<Asked | undefined> {
  const key = ID.exec(id)?.[1];
  const record = key ? (await approvals(call.runtime).get(key))?.value : undefined;
  if (isAsked(record) && maySee(call, record)) return record;
  const found = (await openApprovals(call.runtime)).filter((it) => it.origin.id === id && maySee(call, it));
  if (found.length > 1) refuse('ambiguous', `Several requests have the id ${quote(id)}. "pawl approvals" lists them`);
  return found[0];
}

export async function showApproval(call: CallContext, id: string): Promise<PlannedApproval | undefined> {
  const record = await named(call, id);
  if (!record) return undefined;
  // A spec may hold more than a reader is shown.
  const isShown = !call.scope.readOnly || call.scope.approver;
  return { ...listed(call, record), plan: isShown ? await readText<Plan>(call.runtime, record.ask.plan) : undefined };
}

/** Undefined unless the request has been put to the approvers. */
export async function approvalOf(runtime: Runtime, origin: Origin): Promise<Approval | undefined> {
  const record = (await approvals(runtime).get(keyOf(origin)))?.value;
  return isAsked(record) ? described(record, runtime.clock.now()) : undefined;
}

/** The first decision stands. Its caller may repeat it, and anybody else is refused. */
export async function decide(
  call: CallContext,
  state: 'approved' | 'rejected' | 'withdrawn',
  { id, actor: given, comment }: Deciding,
): Promise<Approval> {
  const { runtime, name, scope } = call;
  if (state !== 'withdrawn' && !scope.approver) refuse('forbidden', 'This token does not have "approver: true"');
  if (comment && comment.length > LONGEST_COMMENT)
    refuse('too_large', `A comment has at most ${LONGEST_COMMENT} characters`);
  const missing = (): never => refuse('not_found', `There is no request ${quote(id)} that this token may see`);
  const key = keyOf(((await named(call, id)) ?? missing()).origin);
  const actor = name === undefined ? (given ?? 'an operator') : actorFor({ ...call, name }, given);

  const decided = await untilWon(async () => {
    const row = await approvals(runtime).get(key);
    const record = row?.value;
    if (!row || !isAsked(record) || !maySee(call, record)) return missing();
    if (isAsker(call, record) !== (state === 'withdrawn')) {
      const own = 'This token asked for it, so somebody else must decide. "pawl withdraw" takes it back';
      refuse('forbidden', state === 'withdrawn' ? 'Only the token that asked for it may withdraw a request' : own);
    }
    const at = runtime.clock.now();
    const now = described(record, at);
    if (state === 'approved' && id !== now.id) {
      const why = ID.exec(id)?.[2] ? 'Its plan has changed since' : 'An approval names the plan that was seen';
      refuse('plan_mismatch', `${why}. Look at request ${now.id}, and approve that`);
    }
    if (now.state === state && record.decision?.name === name && record.decision?.actor === actor) return record;
    if (now.state !== 'waiting') {
      const fate = now.decided_by ? `was ${now.state} by ${now.decided_by}` : `has ${now.state}`;
      refuse('already_decided', `Request ${now.id} ${fate}`);
    }
    if (await receiptOf(runtime, record.origin)) refuse('already_decided', `Request ${now.id} is over`);
    const next = { ...record, state, decision: { name, caller: verifiedName(call), actor, at, comment } };
    return (await saveApproval(runtime, next, row.version)) && next;
  });
  // If this is never sent, the request's alarm does the same.
  await runtime.queue.send([lookAt({ key, alarm: decided.ask.alarm })]);
  return described(decided, runtime.clock.now());
}
