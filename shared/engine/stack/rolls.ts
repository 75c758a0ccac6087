// Which resources are nodes, and which hang on them. It follows from the desired states alone.

import { getOrAdd, groupBy, isOutput, partsOf } from '../../base/index.ts';
import { ifManaged, type Managed } from '../../sdk/index.ts';
import { isGroupName } from '../model/groups.ts';
import { withoutKeys } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import type { Batch } from '../model/request.ts';
import type { Pointer, Roll } from '../model/rolls.ts';

/** A node's record lists these, and must stay small. */
const MOST_PARTS = 100;
const MOST_POOLS = 32;
const ID_OUTPUTS = ['id', 'self_link'];

type KindOf = (desired: DesiredState) => Partial<Managed>;
/** For each resource, those that it names or that name it, and whether that is by id. */
type Neighbours = Map<DesiredState, { other: DesiredState; isById: boolean }[]>;

const pointerTo = ({ logicalId, revision }: DesiredState): Pointer => ({ logicalId, revision });

/** Gives each desired state of this revision its place in a roll, if it has one. `asked` overrides every `rollout`. */
export function withRolls(
  kinds: Runtime['kinds'],
  desiredStates: DesiredState[],
  revision: number,
  asked: Batch | undefined,
): DesiredState[] {
  const kindOf: KindOf = ({ kind }) => ifManaged(kinds.get(kind)) ?? {};
  const live = desiredStates.filter(({ action, lookup }) => action === 'apply' && !lookup);
  const owners = ownersAmong(live, kindOf);
  const members = groupBy([...owners.keys()], (it) => owners.get(it));
  const nodes = live.filter((it) => owners.get(it) === it);
  const blocks = [...groupBy(nodes, ({ name }) => withoutKeys(name))].filter(([, all]) => all.length > 1);
  const pools = poolsOf(live, owners, kindOf);

  const rolls = new Map<DesiredState, Roll>();
  const follows = new Map<DesiredState, Set<string>>();
  const byName = blocks.length > 0 ? new Intl.Collator('en', { numeric: true }) : undefined;
  for (const [block, all] of blocks) {
    const ordered = all.toSorted((a, b) => byName?.compare(a.name, b.name) ?? 0);
    const size = ordered.length;
    const written = all.flatMap((node) => members.get(node) ?? []).flatMap(({ rollout }) => rollout?.batch ?? []);
    const batches = (asked ? [asked] : written).map((it) => (it === 'all' ? size : it));
    const batch = batches.length > 0 ? Math.min(size, ...batches) : 1;
    for (const [position, node] of ordered.entries()) {
      const roll = { block, size, batch, position, node: pointerTo(node) };
      const parts = (members.get(node) ?? []).filter((it) => it !== node).slice(0, MOST_PARTS);
      const listing = [...(pools.get(node) ?? [])];
      for (const part of parts) rolls.set(part, roll);
      for (const pool of listing) getOrAdd(follows, pool, () => new Set()).add(block);
      const previous = pointerTo(ordered.at(position - 1) ?? node);
      rolls.set(node, { ...roll, previous, parts: parts.map(pointerTo), pools: listing.map(pointerTo) });
    }
  }
  return desiredStates.map((desired) => {
    const [roll, followed] = [rolls.get(desired), follows.get(desired)];
    if (desired.revision !== revision || !(roll || followed || desired.roll || desired.follows)) return desired;
    return { ...desired, roll, follows: followed && [...followed] };
  });
}

/** The node of each resource that has one. A node is its own. */
function ownersAmong(live: DesiredState[], kindOf: KindOf): Map<DesiredState, DesiredState> {
  // Provisioners of its own, as in a `null_resource`, are often what puts a node to work.
  const isPart = (it: DesiredState): boolean => {
    const { role, builtin } = kindOf(it);
    return role === 'part' || (builtin !== undefined && !builtin.isLocal && it.local?.create === true);
  };
  const neighbours = neighboursAmong(live.filter((it) => kindOf(it).role || isPart(it) || it.rollout));
  const owners = new Map<DesiredState, DesiredState>();
  const seen = new Set<DesiredState>();
  const spreadFrom = (isNode: (desired: DesiredState) => unknown): void => {
    let edge = live.filter((it) => !seen.has(it) && isNode(it));
    for (const node of edge) {
      seen.add(node);
      owners.set(node, node);
    }
    while (edge.length > 0) {
      const claims = edge.flatMap((near) =>
        (neighbours.get(near) ?? [])
          .filter(({ other }) => !seen.has(other) && isPart(other))
          .map(({ other, isById }) => ({ part: other, node: owners.get(near), isById })),
      );
      edge = [];
      for (const [part, all] of groupBy(claims, (it) => it.part)) {
        seen.add(part);
        // Every node's script may hold a port's address, and only its own node has its id.
        const byId = all.filter(({ isById }) => isById);
        const [owner, rival] = new Set((byId.length > 0 ? byId : all).map(({ node }) => node));
        if (!owner || rival) continue;
        owners.set(part, owner);
        edge.push(part);
      }
    }
  };
  spreadFrom((it) => kindOf(it).role === 'node');
  // What serves something outside the stack stands in for that.
  spreadFrom((it) => it.rollout || (isPart(it) && (kindOf(it).link || kindOf(it).health)));
  return owners;
}

/** To wait for a whole block is to pick none of it. */
function neighboursAmong(some: DesiredState[]): Neighbours {
  const byLogicalId = new Map(some.map((it) => [it.logicalId, it]));
  const neighbours: Neighbours = new Map();
  for (const desired of some) {
    const outputs = partsOf(desired.spec).filter(isOutput);
    const named = new Set(outputs.map(({ resource }) => resource));
    const ids = new Set(outputs.filter(({ path }) => ID_OUTPUTS.includes(`${path[0]}`)).map((it) => it.resource));
    const needed = desired.dependencies.flatMap(({ logicalId }) => byLogicalId.get(logicalId) ?? []);
    for (const alike of groupBy(needed, ({ name }) => withoutKeys(name)).values()) {
      for (const other of alike.filter(({ name }) => alike.length === 1 || named.has(name))) {
        getOrAdd(neighbours, desired, () => []).push({ other, isById: ids.has(other.name) });
        getOrAdd(neighbours, other, () => []).push({ other: desired, isById: ids.has(other.name) });
      }
    }
  }
  return neighbours;
}

/** For each node, the lists of pool members that need it or a part of it. */
function poolsOf(
  live: DesiredState[],
  owners: Map<DesiredState, DesiredState>,
  kindOf: KindOf,
): Map<DesiredState, Set<DesiredState>> {
  const pools = new Map<DesiredState, Set<DesiredState>>();
  const lists = live.filter((it) => kindOf(it).health && !kindOf(it).role && !owners.has(it));
  if (lists.length === 0) return pools;
  const byName = groupBy([...owners.keys()], ({ name }) => name);
  const byBlock = groupBy([...owners.keys()], ({ name }) => withoutKeys(name));
  for (const list of lists) {
    for (const { name } of list.dependencies) {
      for (const needed of (isGroupName(name) ? byBlock.get(withoutKeys(name)) : byName.get(name)) ?? []) {
        const known = getOrAdd(pools, owners.get(needed) ?? needed, () => new Set());
        if (known.size < MOST_POOLS) known.add(list);
      }
    }
  }
  return pools;
}
