// The entries about a stack's requests. Each is put in the outbox of the write that it tells of.

import { durationText, type JsonObject } from '../../base/index.ts';
import type { AuditFacts, Logged } from '../model/audit.ts';
import { isTroubled, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Action, Request } from '../model/request.ts';
import { firstFew } from '../stack/declared.ts';
import { failureOf } from '../stack/overview.ts';
import type { Difference } from './changes.ts';
import { aboutRequest, entryOf, whoIs } from './log.ts';

/** One stack's entries never share a time, so they keep their order whatever the workers' clocks say. */
export function withEntry<T extends StackRecord>(record: T, now: number, facts: AuditFacts): T {
  const { stack, revision, outbox } = record;
  const loggedAt = Math.max(Math.floor(now), (record.loggedAt ?? 0) + 1);
  const entry = entryOf(loggedAt, stack, { stack, revision, ...facts });
  return { ...record, loggedAt, outbox: { events: [], ...outbox, audit: [...(outbox?.audit ?? []), entry] } };
}

/** The entries in the outbox of `previous` must be in the log by now. */
export function withAccepted(
  next: StackRecord,
  previous: StackRecord | undefined,
  { action, origin, caller }: Request,
  difference: Difference,
): StackRecord {
  let record: StackRecord = { ...next, outbox: next.outbox && { ...next.outbox, audit: undefined } };
  if (previous?.logged?.outcome === 'accepted')
    record = withEntry(record, next.updatedAt, resultOf(previous, { ...previous.logged, outcome: 'superseded' }));
  const logged = { type: `pawl.${action.type}`, outcome: 'accepted', ...whoIs(caller, origin.actor) } as const;
  const details = origin.approved_by ? { ...detailsOf(action), approved_by: origin.approved_by } : detailsOf(action);
  const facts = { ...logged, ...aboutRequest(origin, caller), details, ...difference };
  return { ...withEntry(record, next.updatedAt, facts), logged };
}

/** A request that has failed may yet succeed, once what was in its way has gone. That is another entry. */
export function withResult<T extends StackRecord>(summed: T, records: ResourceRecord[]): T {
  const { logged, revision, errors, updatedAt } = summed;
  const own = records.filter(({ desired }) => desired.revision >= revision);
  const outcome = errors || own.some(isTroubled) ? 'failed' : 'done';
  if (!logged || logged.outcome === outcome) return summed;
  const reason = outcome === 'failed' ? failureOf(own, errors) : undefined;
  const result = { ...logged, outcome } as const;
  return { ...withEntry(summed, updatedAt, { ...resultOf(summed, result), reason }), logged: result };
}

function resultOf({ revision, origin: { source, id } }: StackRecord, result: Logged): AuditFacts {
  return { ...result, revision, request: { source, id } };
}

/** What a request asks for besides its changes. */
export function detailsOf(action: Action): JsonObject | undefined {
  const { ttlMs, drift } = action.type === 'stack.apply' ? action.manifest : { ttlMs: undefined, drift: undefined };
  const { approve, dry_run, expire } = action.type === 'sweep' ? action.options : ({} as JsonObject);
  const all = {
    ...{ ttl: ttlMs && durationText(ttlMs), drift, approve, dry_run, expire },
    ...{ targets: firstFew(action.targets), replace: firstFew(action.replace), saved_plan: action.ifPlan },
  };
  const given = Object.entries(all).filter(([, value]) => value);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}
