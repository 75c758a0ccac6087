import { digest, getOrAdd } from '../../base/index.ts';
import { byBlock, GROUP_KIND, isGroupName } from '../model/groups.ts';
import type { Dependency, DesiredState } from '../model/records.ts';
import { logicalIdFor } from '../runtime/identity.ts';

type Stamp = Pick<DesiredState, 'revision' | 'origin' | 'time'>;

/** Every member and dependent reads a group's whole record, so a larger block gets a tree of them. */
const MOST_MEMBERS = 32;

/**
 * Meets each dependency on a whole block with a group, and deletes the `earlier` groups that nothing needs any more.
 *
 * A group's logical id is made from its members and its dependents. When either changes there is a new group, and the old
 * one keeps the old members until the old dependents have gone or moved over, as plain edges would.
 */
export function withGroups(
  stack: string,
  desiredStates: DesiredState[],
  earlier: DesiredState[],
  stamp: Stamp,
): DesiredState[] {
  const groups = new Map(earlier.map((group) => [group.logicalId, group]));
  const blocks = byBlock(desiredStates.filter(({ action }) => action === 'apply'));
  const asking = new Map<string, DesiredState[]>();
  const standing = new Map<string, Dependency>();
  for (const desired of desiredStates) {
    for (const dependency of desired.dependencies.filter(({ name }) => isGroupName(name))) {
      if (desired.revision === stamp.revision) getOrAdd(asking, dependency.name, () => []).push(desired);
      else standing.set(dependency.logicalId.replace(/~\w+$/, ''), dependency);
    }
  }

  const addGroup = (name: string, logicalId: string, members: Dependency[]): Dependency => {
    const size = Math.max(MOST_MEMBERS, Math.ceil(members.length / MOST_MEMBERS));
    const branch = (_: unknown, index: number): Dependency =>
      addGroup(name, `${logicalId}.${index}`, members.slice(index * size, (index + 1) * size));
    const dependencies =
      members.length <= size ? members : Array.from({ length: Math.ceil(members.length / size) }, branch);
    groups.set(logicalId, {
      name,
      logicalId,
      kind: GROUP_KIND,
      lookup: 'all',
      spec: {},
      dependencies,
      action: 'apply',
      ...stamp,
    });
    return { name, logicalId, revision: stamp.revision };
  };
  const met = new Map<string, Dependency>();
  for (const [name, dependents] of asking) {
    const members = (blocks.get(name) ?? []).map(({ name, logicalId, revision }) => ({ name, logicalId, revision }));
    const stem = `${logicalIdFor(stack, name)}~${fingerprint(members)}`;
    // A request for one resource shares the group of those that it leaves alone, unless a member has moved on since.
    const shared = standing.get(stem);
    const isCurrent = shared && members.every(({ revision }) => revision <= shared.revision);
    met.set(name, isCurrent ? shared : addGroup(name, `${stem}~${fingerprint(dependents)}`, members));
  }

  const linked = desiredStates.map((desired) =>
    desired.revision === stamp.revision
      ? { ...desired, dependencies: desired.dependencies.map((dependency) => met.get(dependency.name) ?? dependency) }
      : desired,
  );
  const needed = new Set(
    linked.flatMap(({ dependencies }) => dependencies.flatMap(({ logicalId }) => groups.get(logicalId) ?? [])),
  );
  for (const group of needed)
    for (const { logicalId } of group.dependencies) needed.add(groups.get(logicalId) ?? group);
  const unneeded = [...groups.values()].filter((group) => !needed.has(group));
  // Last, so that a group looks at its dependents only once the revision has reached them.
  return [
    ...linked,
    ...needed,
    ...unneeded.map((group): DesiredState => ({ ...group, dependencies: [], action: 'delete', ...stamp })),
  ];
}

function fingerprint(desiredStates: { logicalId: string }[]): string {
  return digest(...desiredStates.map(({ logicalId }) => logicalId).sort()).slice(0, 12);
}
