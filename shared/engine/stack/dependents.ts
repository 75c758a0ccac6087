import { getOrAdd } from '../../base/index.ts';
import { instanceAddresses } from '../model/addresses.ts';
import type { DesiredState } from '../model/records.ts';

/** Finds what needs any of some names. A block is needed under the name of its group. */
export function dependentsAmong(
  desiredStates: Iterable<DesiredState>,
): (needed: string[], transitive: boolean) => DesiredState[] {
  const direct = new Map<string, DesiredState[]>();
  for (const other of desiredStates) {
    for (const { name } of other.dependencies) getOrAdd(direct, name, () => []).push(other);
  }
  return (needed, transitive) => {
    const found = new Set<DesiredState>();
    const names = new Set(needed);
    for (const name of names) {
      for (const next of direct.get(name) ?? []) {
        if (transitive && !found.has(next)) for (const further of instanceAddresses(next.name)) names.add(further);
        found.add(next);
      }
    }
    return [...found];
  };
}
