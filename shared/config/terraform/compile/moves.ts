// `moved` and `removed` blocks: the names that each resource may have had, and what is to be forgotten.

import { groupBy, LIMITS } from '../../../base/index.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import { showAddress, showKey } from '../module/address.ts';
import type { Address, Moved } from '../module/model.ts';
import { COSTS, type Compilation } from './compilation.ts';
import type { Key, ModuleNode } from './instance.ts';

/** An address as a list: `module.NAME` or `TYPE.NAME`, each with its key. */
type Steps = { name: string; key?: Key }[];

interface Move {
  written: Moved;
  /** How many modules lie above the one that it is written in. It holds in each instance of those. */
  depth: number;
  from: Steps;
  to: Steps;
  /** The names along the way to each end, with no keys. */
  source: string;
  target: string;
}

function stepsOf({ modules, resource }: Address): Steps {
  const steps: Steps = modules.map(({ name, key }) => ({ name: `module.${name}`, key }));
  if (!resource) return steps;
  return [
    ...steps,
    { name: showAddress({ modules: [], resource: { ...resource, key: undefined } }), key: resource.key },
  ];
}

const shown = (steps: Steps): string => steps.map(({ name, key }) => name + showKey(key)).join('.');
const keyless = (steps: Steps): string => steps.map(({ name }) => name).join('.');

/** Gives each resource its `renames`. */
export function applyMoves(compilation: Compilation, nodes: ModuleNode[]): void {
  const { diagnostics, resources, world } = compilation;
  const moves = nodes.flatMap((node) => movesIn(compilation, node));
  const lookUp = (end: 'source' | 'target'): ((steps: Steps) => Move[]) => {
    const byEnd = groupBy(moves, (move) => move[end]);
    return (steps) => {
      const found = steps.flatMap((_, last) => byEnd.get(keyless(steps.slice(0, last + 1))) ?? []);
      world.budget.step(steps.length + (found.length >> 3));
      return found;
    };
  };
  const [movesFrom, movesTo] = [lookUp('source'), lookUp('target')];
  const taken = new Set([...resources].flatMap(([name, { isStandIn }]) => (isStandIn ? [] : name)));
  const managed = [...resources.values()].filter(({ desired, isStandIn }) => !desired.lookup && !isStandIn);
  const histories = managed.map(({ address, desired }) => {
    const steps = stepsOf(address);
    for (const move of movesFrom(steps)) {
      if (before(steps, { ...move, from: move.to, to: move.from }))
        diagnostics.error(move.written.range, `${desired.name} is still in the configuration, so it cannot be moved`);
    }
    return { desired, history: historyOf(compilation, steps, movesTo) };
  });
  for (const { desired, history } of histories)
    desired.renames = [...history.keys()].filter((name) => !taken.has(name));
  // What a `moved` block says comes before what is implied.
  for (const { history } of histories) for (const name of history.keys()) taken.add(name);
  for (const { desired, history } of histories) {
    const implied = new Set([...history.values()].flatMap(withCountChanged).map(shown));
    const all = [...(desired.renames ?? []), ...[...implied].filter((name) => !taken.has(name))];
    for (const name of all) taken.add(name);
    world.budget.step(all.length * COSTS.storedValue);
    if (all.length > 0) desired.renames = all.slice(0, LIMITS.renames);
    else delete desired.renames;
  }
}

/** An instance's address and each that leads to it, the latest first. */
function historyOf({ diagnostics }: Compilation, last: Steps, movesTo: (steps: Steps) => Move[]): Map<string, Steps> {
  const history = new Map([[shown(last), last]]);
  // A move out of a nested module into its parent would apply without end.
  const ways = [{ steps: last, used: [] as Move[] }];
  for (const { steps, used } of ways) {
    for (const move of movesTo(steps)) {
      const former = used.includes(move) ? undefined : before(steps, move);
      if (!former || history.has(shown(former))) continue;
      if (history.size > LIMITS.renames / 2)
        diagnostics.stop(move.written.range, `${shown(last)} has been moved too often. Remove the oldest moved blocks`);
      history.set(shown(former), former);
      ways.push({ steps: former, used: [...used, move] });
    }
  }
  return history;
}

function movesIn({ diagnostics, world }: Compilation, { module, prefix }: ModuleNode): Move[] {
  world.budget.step(module.moved.length * COSTS.task);
  const seen = new Map<string, Moved>();
  return module.moved.flatMap((written) => {
    const [from, to] = [stepsOf(written.from), stepsOf(written.to)];
    for (const [end, own, other] of [
      ['from', shown(from), 'to'],
      ['to', shown(to), 'from'],
    ] as const) {
      const first = seen.get(`${end} ${own}`) ?? written;
      seen.set(`${end} ${own}`, first);
      if (showAddress(first[other]) !== showAddress(written[other]))
        diagnostics.error(written.range, `There is another move ${end} ${own} at ${placeOf(first.range)}`);
    }
    // Nothing is lost when a lookup is made anew.
    if (written.to.resource?.mode === 'data') return [];
    const depth = (prefix.split('.').length - 1) / 2;
    return { written, depth, from, to, source: prefix + keyless(from), target: prefix + keyless(to) };
  });
}

/** The address before a move, if the move leads to this one. The names along the way are known to match. */
function before(steps: Steps, { depth, from, to }: Move): Steps | undefined {
  const end = depth + to.length;
  // With a key on neither side, every instance moves and keeps its key.
  const isWhole = from.at(-1)?.key === undefined && to.at(-1)?.key === undefined;
  const fits = to.every(({ key }, at) => steps[depth + at]?.key === key || (isWhole && at === to.length - 1));
  if (!fits) return undefined;
  const moved = from.map((step, at) =>
    isWhole && at === from.length - 1 ? { ...step, key: steps[end - 1]?.key } : step,
  );
  return [...steps.slice(0, depth), ...moved, ...steps.slice(end)];
}

/** A block that gains or loses `count` keeps its first instance, with no `moved` block. */
function withCountChanged(steps: Steps): Steps[] {
  return steps.flatMap(({ name, key }, at) =>
    key === undefined || key === 0 ? [steps.with(at, { name, key: key === 0 ? undefined : 0 })] : [],
  );
}

/** The addresses that `removed` blocks let go of. */
export function forgottenBy(nodes: ModuleNode[]): string[] {
  const forgotten = nodes.flatMap(({ module, prefix }) =>
    module.removed.flatMap(({ from, destroy }) => (destroy ? [] : prefix + showAddress(from))),
  );
  return [...new Set(forgotten)];
}
