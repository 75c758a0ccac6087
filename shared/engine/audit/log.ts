// The audit log. An entry's key holds its time, which is first fixed in some other item: a stack's record, a receipt or
// an intent. So whoever repeats an append writes the same key, and a write never replaces an item.

import { DAY, type Diagnostic, digest, timingOf } from '../../base/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import type { AuditEntry, AuditFacts, AuditIntent, Who } from '../model/audit.ts';
import type { Runtime } from '../model/ports.ts';
import type { Origin } from '../model/request.ts';
import { auditByActor, auditByStack, auditIntents, auditLog, type Row, untilWon } from '../runtime/tables.ts';

const LAST_TIME = 9_999_999_999_999;
/** As long as a receipt is kept. */
const KEEP_INTENT_MS = 30 * DAY;
const LONGEST_REASON = 500;

/** A store lists in rising order, so a key counts down. */
export function auditKeyAt(at: number): string {
  return String(Math.min(LAST_TIME, Math.max(0, LAST_TIME - Math.floor(at)))).padStart(13, '0');
}

/** `occasion` tells it from others of the same millisecond. */
export function entryOf(at: number, occasion: string, { stack, reason, ...facts }: AuditFacts): AuditEntry {
  return {
    id: `${auditKeyAt(at)}-${digest(occasion).slice(0, 12)}`,
    time: new Date(at).toISOString(),
    ...facts,
    ...(stack && !isAdHoc(stack) && { stack }),
    ...(reason && { reason: reason.slice(0, LONGEST_REASON) }),
  };
}

/** An actor that a front end has verified is written as `CALLER (for CLAIMED)`, or by chat as `CALLER (NAME)`. */
export function whoIs(caller: string | undefined, actor: string | undefined): Who {
  if (caller === undefined || !actor?.startsWith(caller)) return { caller, actor };
  return { caller, actor: /^ \((?:for )?(.*)\)$/s.exec(actor.slice(caller.length))?.[1] };
}

export function aboutRequest({ source, id, actor }: Origin, caller?: string): Who & Pick<AuditFacts, 'request'> {
  return { ...whoIs(caller, actor), request: { source, id } };
}

/** A person is `NAME #ID`, and is looked for by the name alone. */
export function plainName(name: string): string {
  return name.replace(/ #[\da-f]{8}$/, '');
}

export function reasonOf([first, ...rest]: Diagnostic[]): string | undefined {
  const more = rest.length > 0 ? ` (and ${rest.length} more)` : '';
  return first && `${first.field ? `${first.field}: ` : ''}${first.message}`.slice(0, LONGEST_REASON - 20) + more;
}

/** Writes whichever copies are missing: one in the whole log, one under the stack, and one under each name. */
export async function append(runtime: Runtime, entries: AuditEntry[] = []): Promise<void> {
  const writes = entries.flatMap((entry) => {
    const names = [...new Set([entry.caller, entry.actor].flatMap((name) => (name ? plainName(name) : [])))];
    const tables = [auditLog(runtime), ...names.map((name) => auditByActor(runtime, name))];
    if (entry.stack) tables.push(auditByStack(runtime, entry.stack));
    return tables.map((table) => table.put(entry.id, entry, undefined));
  });
  await Promise.all(writes);
}

/**
 * Logs something once for each `occasion`, however often it is called within 30 days. If the caller dies after the
 * first write, the sweep does the rest.
 */
export async function audit(
  runtime: Runtime,
  occasion: (string | number | undefined)[],
  facts: AuditFacts,
): Promise<void> {
  const table = auditIntents(runtime);
  const id = digest(facts.type, facts.outcome, ...occasion);
  const now = runtime.clock.now();
  const intent = { until: now + KEEP_INTENT_MS, entry: entryOf(now, id, facts) };
  const due = now + timingOf(runtime).graceMs;
  await finishIntent(
    runtime,
    await untilWon(async () => (await table.put(id, intent, undefined, due)) ?? table.get(id)),
  );
}

export async function finishIntent(runtime: Runtime, { id, value, version }: Row<AuditIntent>): Promise<void> {
  const { entry, until } = value;
  if (!entry) return;
  await append(runtime, [entry]);
  await auditIntents(runtime).put(id, { until }, version, until);
}
