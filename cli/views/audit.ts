import type { AuditChange, AuditEntry } from '../../shared/service/index.ts';
import { bold, clip, cyan, dim, green, type Line, type Paint, red, yellow } from '../terminal/text.ts';
import { showTime, showValue } from './words.ts';

const FIRST_FEW = 5;
const PAINTS: Record<AuditEntry['outcome'], Paint> = {
  waiting: yellow,
  approved: green,
  accepted: cyan,
  rejected: red,
  done: green,
  failed: red,
  superseded: dim,
};

interface AuditOptions {
  width: number;
  /** Every change with its fields, and no line cut short. */
  isWhole: boolean;
}

export function auditLines(entries: AuditEntry[], { width, isWhole }: AuditOptions): Line[] {
  return entries.flatMap((entry) => {
    const { time, type, outcome, stack, revision, reason, changes = [] } = entry;
    const subject = stack ? ['  ', bold(stack), revision ? dim(` revision ${revision}`) : ''] : '';
    const shown = isWhole ? changes : changes.slice(0, FIRST_FEW);
    const hidden = Object.values(entry.counts ?? {}).reduce((sum, count) => sum + count, 0) - shown.length;
    const below = [
      remarksOn(entry),
      ...(reason ? [PAINTS[outcome](reason)] : []),
      ...shown.flatMap((change) => changeLines(change, isWhole)),
      ...(hidden > 0 ? [dim(`and ${hidden.toLocaleString('en')} more, which --changes lists`)] : []),
    ];
    return [
      [dim(showTime(Date.parse(time))), '  ', type.replace(/^pawl\./, ''), ' ', PAINTS[outcome](outcome), subject],
      ...below.map((line) => (isWhole ? ['    ', line] : clip(['    ', line], width))),
    ];
  });
}

/** Only a caller's name is verified, so any other says where it came from. */
function remarksOn({ caller, actor, request, counts, details = {} }: AuditEntry): Line {
  const from = request ? `from ${request.source}` : 'from a command';
  const who = caller ? `by ${caller}${actor ? ` (for ${actor})` : ''}` : `${from}${actor ? `, as ${actor}` : ''}`;
  const tally = Object.entries(counts ?? {}).map(([action, count]) => `${count.toLocaleString('en')} to ${action}`);
  const more = Object.entries(details).flatMap(([name, it]) =>
    it === undefined ? [] : `${name}: ${[it].flat().join(', ')}`,
  );
  return [who, counts ? tally.join(', ') || 'no changes' : [], more].flat().join('; ');
}

function changeLines(change: AuditChange, withFields: boolean): Line[] {
  const { action, resource, kind, id, moved_from, reason, also_deletes, fields = [] } = change;
  const head = [action.padEnd(8), resource, dim(`  ${kind}${withFields && id && id !== resource ? `  ${id}` : ''}`)];
  if (!withFields) return [head];
  const values = fields.map(({ field, from, to }) => {
    if (from === undefined && to === undefined) return field;
    return `${field}: ${from === undefined ? '' : `${showValue(from)} → `}${showValue(to)}`;
  });
  const notes = [moved_from && `was ${moved_from}`, reason, also_deletes && `also deletes ${also_deletes.join(', ')}`];
  return [head, ...[...notes, ...values].flatMap((text) => (text ? `          ${text}` : []))];
}
