// Reads one entry of a state from its cloud.

import { ProviderError } from '../../../base/index.ts';
import { type Runtime, readAlone, readingContext } from '../../../engine/index.ts';
import { filled } from '../../../providers/openstack/kinds/support/rules.ts';
import type { Managed, Observed, Place } from '../../../sdk/index.ts';
import { type Entry, textOf } from './read.ts';
import { type Counterpart, counterpartOf } from './types.ts';

const isGoogle = ({ name }: Managed): boolean => name.startsWith('google.');

/** `region` is for an entry that names none. */
export async function look(
  runtime: Runtime,
  kind: Managed,
  { ids, isIt }: Counterpart,
  entry: Entry,
  { cloud, region }: { cloud?: string; region?: string },
): Promise<{ place: Place; observed?: Observed }> {
  const attribute = (name: string): string => textOf(entry, name);
  const where = filled({
    region: attribute('region') || (isGoogle(kind) ? '' : region),
    ...(isGoogle(kind) && { project: attribute('project'), zone: attribute('zone') }),
  });
  const place = await kind.locate(runtime, cloud, where);
  const subject = { installation: '', stack: '', logicalId: '', generation: 0 };
  const context = readingContext(runtime, subject, { kind: kind.name, place, token: '' });
  for (const id of ids?.(attribute) ?? [attribute('id')]) {
    const observed = await readAlone(kind, context, id);
    if (observed && isIt?.(observed, attribute) !== false) return { place, observed };
  }
  return { place };
}

export function showPlace(kind: Managed, { project, region }: Place): string {
  return `project ${project}${isGoogle(kind) ? '' : `, ${region}`}`;
}

/** Why it cannot be adopted as it is now, if it cannot. */
export function whyNotNow(counterpart: Counterpart, observed: Observed): string | undefined {
  if (observed.state !== 'ready') return `It is in status ${observed.status}`;
  const unmarkable = counterpart.whyNot?.(observed);
  return unmarkable && `Pawl cannot put its mark on it. ${unmarkable}`;
}

/** The ids of the ports among them. */
export function portsIn(entries: Entry[]): Set<string> {
  return new Set(entries.flatMap((it) => (counterpartOf(it)?.kind === 'openstack.port' ? textOf(it, 'id') : [])));
}

/** A failure that may pass, or that is about the whole cloud, ends the import. */
export function asReason(error: unknown): { reason: string } {
  if (!(error instanceof ProviderError) || error.handling !== 'final') throw error;
  const { code } = error.problem;
  if (['credentials', 'wrong_project', 'store', 'unreachable'].includes(code)) throw error;
  return { reason: code === 'invalid' ? 'The state does not give a valid id and place for it' : error.message };
}
