// Reading the audit log, within a caller's scope.

import * as z from 'zod';
import { LIMITS, refuse, ValidationError } from '../base/index.ts';
import {
  type AuditChange,
  type AuditEntry,
  auditByActor,
  auditByStack,
  auditChanges,
  auditKeyAt,
  auditLog,
  plainName,
} from '../engine/index.ts';
import { isLimited, type Scope } from './caller.ts';
import type { CallContext } from './context.ts';
import { timestamp } from './events/envelope.ts';
import { covers, requireStack } from './rights.ts';
import type { AuditChanges, AuditPage, AuditQuery } from './service.ts';

const PAGE = { usual: 50, most: 500 };
/** A page ends after so many entries were passed over, so that no call reads the whole log. */
const MOST_PASSED = 2000;

const entryId = z.string().regex(/^\d{13}-[\da-f]{12}$/, "Must be an entry's id");
const name = (most: number): z.ZodString =>
  z
    .string()
    .min(1)
    .max(most)
    .regex(/^\P{Cc}*$/u, 'Must have no control character');

export const auditQuerySchema = z.strictObject({
  stack: name(LIMITS.stackNameLength).optional(),
  actor: name(200).optional().describe("A token's or a person's name, or an actor that one has claimed."),
  type: name(100).optional(),
  since: timestamp.optional(),
  until: timestamp.optional(),
  limit: z.int().min(1).max(PAGE.most).optional().describe(`By default ${PAGE.usual}.`),
  after: entryId.optional().describe('The `next` of the page before.'),
});

export async function readAudit({ runtime, scope }: CallContext, query: AuditQuery = {}): Promise<AuditPage> {
  const { data, error } = auditQuerySchema.safeParse(query);
  if (error)
    throw new ValidationError(
      error.issues.map(({ path, message }) => ({ code: 'invalid', field: path.join('.'), message })),
    );
  const { stack, actor, type, since, until, after, limit = PAGE.usual } = data;
  if (stack !== undefined) requireStack(scope, stack);
  const table = stack
    ? auditByStack(runtime, stack)
    : actor
      ? auditByActor(runtime, plainName(actor))
      : auditLog(runtime);
  // Every id has the same length, so a longer key comes just after it.
  const starts = [until ? auditKeyAt(Date.parse(until)) : '', after ? `${after}0` : ''];
  const isActor = (name = ''): boolean => name === actor || plainName(name) === actor;
  const isWanted = (entry: AuditEntry): boolean =>
    maySee(scope, entry) && (!type || entry.type === type) && (!actor || [entry.caller, entry.actor].some(isActor));

  const entries: AuditEntry[] = [];
  let [last, passed] = [after, 0];
  for await (const { id, value } of table.scan(starts.sort().at(-1), limit + 1)) {
    if (since && Date.parse(value.time) < Date.parse(since)) break;
    if (isWanted(value)) {
      if (entries.length === limit) return { entries, next: last };
      entries.push(scope.readOnly && value.changes ? { ...value, changes: withoutValues(value.changes) } : value);
    } else if (++passed >= MOST_PASSED) return { entries, next: id };
    last = id;
  }
  return { entries };
}

export async function readChanges({ runtime, scope }: CallContext, id: string, part = 0): Promise<AuditChanges> {
  const entry = entryId.safeParse(id).success ? (await auditLog(runtime).get(id))?.value : undefined;
  if (!entry || !maySee(scope, entry)) refuse('not_found', 'The audit log has no entry with that id');
  const { more_changes: stored, changes: inline = [] } = entry;
  const parts = stored?.parts ?? 1;
  if (part >= parts) refuse('not_found', `The last part of this entry's changes is ${parts - 1}`);
  const changes = stored ? (await auditChanges(runtime).get(`${stored.id}/${part}`))?.value : inline;
  if (!changes) refuse('not_found', `The store lacks part ${part} of this entry's changes`);
  return { changes: scope.readOnly ? withoutValues(changes) : changes, ...(part + 1 < parts && { next: part + 1 }) };
}

/** What is about no stack takes the rights of a sweep. */
function maySee(scope: Scope, { stack }: AuditEntry): boolean {
  return stack === undefined ? scope.byId && !isLimited(scope) : covers(scope, stack);
}

/** A reader may make no plan, and so is shown no spec. */
function withoutValues(changes: AuditChange[]): AuditChange[] {
  return changes.map((it) => (it.fields ? { ...it, fields: it.fields.map(({ field }) => ({ field })) } : it));
}
