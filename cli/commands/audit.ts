import { refuse } from '../../shared/base/index.ts';
import { quote } from '../../shared/config/manifest/problems.ts';
import { duration } from '../../shared/config/manifest/scalars.ts';
import { timestamp } from '../../shared/service/events/envelope.ts';
import type { AuditChange, AuditEntry, AuditPage, AuditQuery, PawlService } from '../../shared/service/index.ts';
import type { Invocation } from '../command.ts';
import { whereStateIs, withSession } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { auditLines } from '../views/audit.ts';

const USUAL_LIMIT = 20;
const PAGE = 500;

export function run(invocation: Invocation): Promise<number> {
  const { flags, operands, terminal } = invocation;
  const limit = limitIn(flags.get('limit'));
  return withSession(invocation, 'read', async (session) => {
    const { service } = session;
    const [since, until] = (['since', 'until'] as const).map((flag) => timeIn(flag, flags.get(flag), session.now()));
    const type = flags.get('type')?.replace(/^(pawl\.)?/, 'pawl.');
    const query = { stack: operands[0], actor: flags.get('actor'), type, since, until, after: flags.get('after') };
    const page = await readUpTo(service, query, limit);
    if (flags.has('changes')) for (const entry of page.entries) await fillIn(service, entry);
    const isFiltered = Object.values(query).some(Boolean);
    const none = `The audit log ${whereStateIs(session)} has no ${isFiltered ? 'such ' : ''}entries.`;
    terminal.result(page, () =>
      page.entries.length === 0
        ? [none]
        : [
            ...auditLines(page.entries, { width: terminal.size.width, isWhole: flags.has('changes') }),
            ...(page.next ? ['', dim(`For older entries, add --after ${page.next}`)] : []),
          ],
    );
    return 0;
  });
}

/** A page may be short, or empty, and still have a next. */
async function readUpTo(service: PawlService, query: AuditQuery, limit: number): Promise<AuditPage> {
  const entries: AuditEntry[] = [];
  let next = query.after;
  do {
    const page = await service.audit({ ...query, after: next, limit: Math.min(PAGE, limit - entries.length) });
    entries.push(...page.entries);
    next = page.next;
  } while (next && entries.length < limit);
  return { entries, next };
}

async function fillIn(service: PawlService, entry: AuditEntry): Promise<void> {
  if (!entry.more_changes) return;
  const all: AuditChange[] = [];
  for (let part: number | undefined = 0; part !== undefined; ) {
    const { changes, next } = await service.auditChanges(entry.id, part);
    all.push(...changes);
    part = next;
  }
  Object.assign(entry, { changes: all, more_changes: undefined });
}

function limitIn(text: string | undefined): number {
  if (text === undefined) return USUAL_LIMIT;
  if (text === 'all') return Number.POSITIVE_INFINITY;
  return /^[1-9]\d*$/.test(text)
    ? Number(text)
    : refuse('invalid', `--limit takes a number or "all", not ${quote(text)}`);
}

/** A day alone is the whole of it, in UTC. */
function timeIn(flag: 'since' | 'until', text: string | undefined, now: number): string | undefined {
  if (text === undefined) return undefined;
  const hour = flag === 'since' ? '00:00:00' : '23:59:59.999';
  const written = /^\d{4}-\d\d-\d\d$/.test(text)
    ? `${text}T${hour}Z`
    : text.replace(/ UTC$/, flag === 'since' ? 'Z' : '.999Z');
  const time = timestamp.safeParse(written).data;
  if (time) return time;
  const ago = duration.safeParse(text).data;
  if (ago !== undefined) return new Date(now - ago).toISOString();
  return refuse('invalid', `--${flag} takes a time such as 2h, 2030-01-31 or 2030-01-31T12:00:00Z, not ${quote(text)}`);
}
