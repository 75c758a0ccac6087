// What being in a roll means for a resource. A plan and a step both ask here.

import { ifManaged } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';

type Kinds = Runtime['kinds'];

/** Whether to replace or restart it takes its node down. */
export function isPaced(kinds: Kinds, { roll, kind, logicalId }: DesiredState): boolean {
  return roll !== undefined && (roll.node.logicalId === logicalId || ifManaged(kinds.get(kind))?.role !== undefined);
}

/**
 * Whether it stays while a dependency is deleted ahead of its successor, and follows in its own turn. Otherwise one new
 * key pair or password would take every node down at once. What a node can hold on to, such as a subnet, is the exception.
 */
export function outlasts(kinds: Kinds, desired: DesiredState, dependency: DesiredState): boolean {
  const [own, its] = [desired, dependency].map(({ kind }) => ifManaged(kinds.get(kind)));
  if (!desired.roll || !own?.role || own.link || own.health || !its) return false;
  if (dependency.roll && dependency.roll.node.logicalId !== desired.roll.node.logicalId) return true;
  return its.role === 'node' || !(its.holders || its.blockers || its.takesWith);
}
