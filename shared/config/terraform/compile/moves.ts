// `moved` and `removed` blocks: the names that each resource may have had, and what is to be forgotten.

import { groupBy, LIMITS } from '../../../base/index.ts';
import { placeOf } from '../../../language/syntax/position.ts';
import { showAddress, showKey } from '../module/address.ts';
import type { Address, Moved } from '../module/model.ts';
import type { Compilation } from './compilation.ts';
import type { Key, ModuleNode } from './instance.ts';

/** An address as a list: `module.NAME` or `TYPE.NAME`, each with its key. */
type Steps = { name: string; key?: Key }[];

interface Move {
  written: Moved;
  /** How many modules lie above the one that it is written in. It holds in each instance of those. */
  depth: number;
  from: Steps;
  to: Steps;
  /** The names along the way to its target, with no keys. */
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
  const byTarget = groupBy(moves, ({ target }) => target);
  for (const { address, desired } of resources.values()) {
    if (desired.lookup) continue;
    const names = new Map([[desired.name, stepsOf(address)]]);
    for (const steps of names.values()) {
      const candidates = steps.flatMap((_, end) => byTarget.get(keyless(steps.slice(0, end + 1))) ?? []);
      world.budget.step(1 + (candidates.length >> 3));
      for (const move of candidates) {
        const former = before(steps, move);
        if (!former) continue;
        const name = shown(former);
        if (resources.has(name)) {
          const fault =
            name === desired.name ? 'These moves go round in a circle' : `${name} is still in the configuration`;
          diagnostics.error(move.written.range, `${fault}, so ${desired.name} cannot take its place`);
        } else if (names.size > LIMITS.renames / 2) {
          diagnostics.stop(
            move.written.range,
            `${desired.name} has been moved too often. Remove the oldest moved blocks`,
          );
        } else names.set(name, former);
      }
    }
    const implied = [...names.values()].flatMap(withCountChanged).map(shown);
    const all = [...new Set([...names.keys(), ...implied])];
    desired.renames = all.filter((name) => !resources.has(name)).slice(0, LIMITS.renames);
    if (desired.renames.length === 0) delete desired.renames;
  }
}

function movesIn({ diagnostics }: Compilation, { module, prefix }: ModuleNode): Move[] {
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
    return { written, depth, from, to, target: prefix + keyless(to) };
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
export function forgottenBy({ diagnostics }: Compilation, nodes: ModuleNode[]): string[] {
  const forgotten = nodes.flatMap((node) =>
    node.module.removed.flatMap(({ from, destroy, range }) => {
      const holder = from.modules.reduce<ModuleNode | undefined>((at, { name }) => at?.children.get(name), node);
      const address = node.prefix + showAddress(from);
      if (holder && (!from.resource || holder.module.resources.has(showAddress({ ...from, modules: [] }))))
        diagnostics.error(range, `${address} is still in the configuration. Delete its block, or this one`);
      return destroy ? [] : address;
    }),
  );
  return [...new Set(forgotten)];
}
