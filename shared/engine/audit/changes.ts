// The difference that a request makes, as the log keeps it.

import { digest, equal, groupBy, type Json, mapSome, newToken } from '../../base/index.ts';
import type { AuditChange, AuditFacts } from '../model/audit.ts';
import { isGroup } from '../model/groups.ts';
import { masked } from '../model/hidden.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import type { Plan, PlannedChange } from '../plan/plan.ts';
import { auditChanges } from '../runtime/tables.ts';
import type { ObservedStack } from '../stack/condition.ts';
import type { Proposal } from '../stack/proposal.ts';

/** An entry is stored several times over, so a longer list is stored once, in parts that fit any store. */
const INLINE_BYTES = 2048;
const PART_BYTES = 200 * 1024;
const LONGEST_VALUE = 1100;
const FIRST_FEW = 5;
const MOST_ALONG = 500;

export type Difference = Pick<AuditFacts, 'counts' | 'changes' | 'more_changes'>;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** Intake's plan reads only what may refuse a request, so the rest is told from the revision and the last drift check. */
export function changesMade(proposal: Proposal, plan: Plan): AuditChange[] {
  const { desiredStates, revision, records, before } = proposal;
  const planned = groupBy(plan.changes, ({ resource, kind }) => `${kind} ${resource}`);
  const earlier = new Map(before.map((desired) => [desired.logicalId, desired]));
  const drift = new Map(Object.entries((proposal.previous as ObservedStack | undefined)?.drifted?.resources ?? {}));
  const unplanned = (desired: DesiredState): AuditChange[] => {
    const { name: resource, kind, logicalId, action, spec } = desired;
    const current = records.get(logicalId)?.current;
    const subject = { resource, kind, id: current?.id ?? desired.import };
    const was = earlier.get(logicalId);
    const guard = { field: 'protect', from: was?.protect === true, to: desired.protect === true };
    const guarding: AuditChange[] =
      action === 'apply' && was && guard.from !== guard.to ? [{ ...subject, action: 'update', fields: [guard] }] : [];
    if (planned.has(`${kind} ${resource}`)) return guarding;
    if (desired.detach) return [{ ...subject, action: 'detach' }];
    if (action !== 'apply') return action === 'forget' ? [{ ...subject, action }] : [];
    const old = (current && was?.spec) || {};
    const fields = Object.keys({ ...old, ...spec })
      .filter((field) => !equal(old[field], spec[field]))
      .map((field) => ({ field, from: kept(old[field]), to: kept(spec[field]) }));
    if (!current) return [{ ...subject, action: desired.import ? 'import' : 'create', fields }];
    return drift.has(resource) ? [{ ...subject, action: 'mend', reason: `it ${drift.get(resource)}` }] : guarding;
  };
  const asked = desiredStates.filter((it) => it.revision === revision && !it.lookup && !isGroup(it));
  return [...plan.changes.map(changeOf), ...asked.flatMap(unplanned)];
}

export function changeOf(change: PlannedChange): AuditChange {
  const { resource, kind, action, id, moved_from, reason } = change;
  const fields = change.fields.map(({ field, from, to }) => ({ field, from: kept(from), to: kept(to) }));
  const also_deletes = change.also_deletes?.slice(0, MOST_ALONG).map((it) => it.id);
  return { resource, kind, action, id, moved_from, reason, also_deletes, ...(fields.length > 0 && { fields }) };
}

/** A long text, such as a script, may hold a password that nobody marked, and the log is for good. */
function kept(value: Json | undefined): Json | undefined {
  if (value === undefined) return undefined;
  const shown = masked(value);
  const text = JSON.stringify(shown);
  return text.length > LONGEST_VALUE ? { $digest: digest(text) } : shown;
}

/** Stores a long list. Like a revision, it counts for nothing until an entry points to it. */
export async function storeChanges(runtime: Runtime, all: AuditChange[]): Promise<Difference> {
  const counts = Object.fromEntries([...groupBy(all, ({ action }) => action)].map(([it, { length }]) => [it, length]));
  if (bytesOf(all) <= INLINE_BYTES) return { counts, changes: all };
  const parts: AuditChange[][] = [];
  let room = 0;
  for (const change of all) {
    const size = bytesOf(change);
    if (size > room) {
      parts.push([]);
      room = PART_BYTES;
    }
    parts.at(-1)?.push(change);
    room -= size;
  }
  const id = newToken(runtime);
  await mapSome([...parts.entries()], ([index, part]) => auditChanges(runtime).put(`${id}/${index}`, part, undefined));
  const changes = all.slice(0, FIRST_FEW).map(({ resource, kind, action, id }) => ({ resource, kind, action, id }));
  return { counts, changes, more_changes: { id, parts: parts.length } };
}

/** For a request that lost its race, so that no entry points to them. */
export async function dropChanges(runtime: Runtime, { more_changes: stored }: Difference): Promise<void> {
  for (let part = 0; stored && part < stored.parts; part++) {
    const row = await auditChanges(runtime).get(`${stored.id}/${part}`);
    if (row) await auditChanges(runtime).remove(row);
  }
}
