import { equalSets } from '../../../engine/json.ts';
import type { Change, Context, Seen } from '../../../engine/kind.ts';
import { listSecurityGroups } from '../support/names.ts';
import { asList } from '../support/rules.ts';
import type { Detailed } from './seen.ts';

// Nova shows only the names of a server's groups, and names can repeat or change. Its ports show the ids.

/** `missing` is as the spec writes it, and `extra` holds ids. A name stands for any group of the server's that has it. */
export async function compareGroups(
  context: Context,
  { groupIds }: Detailed,
  wanted: string[],
): Promise<Record<'missing' | 'extra', string[]> & { isWhole: boolean }> {
  const has = (await listSecurityGroups(context)).filter(({ id }) => groupIds.includes(id));
  return {
    missing: wanted.filter((group) => !has.some(({ id, name }) => group === id || group === name)),
    extra: has.filter(({ id, name }) => !wanted.includes(id) && !wanted.includes(name)).map(({ id }) => id),
    isWhole: has.length === groupIds.length,
  };
}

export async function sameGroups(
  { from, to, previous }: Change,
  { raw }: Seen<Detailed>,
  context: Context,
): Promise<boolean> {
  // Groups belong to ports, so a server without any shows none.
  if (raw.interfaces.length === 0 || equalSets(raw.groupIds, to)) return true;
  // Nova's names take in the groups of a given port, so they do not show that a change has been made.
  if (equalSets(from, to) && equalSets(previous ?? to, to)) return true;
  const { missing, extra, isWhole } = await compareGroups(context, raw, asList(to));
  return missing.length === 0 && extra.length === 0 && isWhole;
}
