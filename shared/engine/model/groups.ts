import { groupBy } from '../../base/index.ts';
import { blockOf, hasKey } from './names.ts';

/**
 * A group stands between a large block and whatever depends on all of it, so that n dependents of m instances take n +
 * m edges and not n × m. It is a desired state with a record, but it is nothing in any cloud, and users never see it.
 */
export const GROUP_KIND = 'pawl.group';

/** A block of up to this many instances is needed one instance at a time. */
export const SMALL_BLOCK = 10;

/** A key holds a star only in quotes, so no resource can have such a name. */
const WHOLE = '[*]';

export function isGroup({ kind }: { kind: string }): boolean {
  return kind === GROUP_KIND;
}

/** Whether a record is one that users know of. */
export function isShown({ desired }: { desired: { kind: string } }): boolean {
  return !isGroup(desired);
}

/** The name under which a block's groups are needed: `data[*]` for `data` or `data[0]`. */
export function groupName(name: string): string {
  return blockOf(name) + WHOLE;
}

export function isGroupName(name: string): boolean {
  return name.endsWith(WHOLE);
}

/** The instances of each block, by the name of its group. */
export function byBlock<T extends { name: string }>(resources: Iterable<T>): Map<string, T[]> {
  const instances = [...resources].filter(({ name }) => hasKey(name));
  return groupBy(instances, ({ name }) => groupName(name));
}
