import { byBlock, type DesiredResource, isGroupName } from '../../engine/index.ts';

/** Cycles that share no resource, each as a path that ends where it starts. Chains may be long, so it does not recurse. */
export function findCycles(resources: Pick<DesiredResource, 'name' | 'dependencies'>[]): string[][] {
  const unvisited = new Map(resources.map(({ name, dependencies }) => [name, dependencies]));
  for (const [block, instances] of byBlock(resources)) {
    unvisited.set(
      block,
      instances.map(({ name }) => name),
    );
  }
  const cycles: string[][] = [];
  const chain: { name: string; dependencies: string[]; next: number }[] = [];
  const depths = new Map<string, number>();
  const enter = (name: string): void => {
    const dependencies = unvisited.get(name);
    if (!dependencies) return;
    unvisited.delete(name);
    depths.set(name, chain.length);
    chain.push({ name, dependencies, next: 0 });
  };
  for (const { name } of resources) {
    enter(name);
    for (let top = chain.at(-1); top; top = chain.at(-1)) {
      const dependency = top.dependencies[top.next++];
      const depth = dependency === undefined ? chain.length - 1 : depths.get(dependency);
      if (depth === undefined) {
        enter(dependency as string);
        continue;
      }
      const left = chain.splice(depth).map((step) => step.name);
      for (const done of left) depths.delete(done);
      const own = dependency === undefined ? [] : left.filter((name) => !isGroupName(name));
      if (own.length > 0) cycles.push([...own, ...own.slice(0, 1)]);
    }
  }
  return cycles;
}

export function showCycle(cycle: string[]): string {
  if (cycle.length === 2) return `${cycle[0]} refers to or depends on itself`;
  const shown = cycle.length > 14 ? [...cycle.slice(0, 6), `(${cycle.length - 12} more)`, ...cycle.slice(-6)] : cycle;
  const who = cycle.some((name) => /(^|\.)(local|var|output)\./.test(name)) ? 'These' : 'These resources';
  return `${who} wait for each other in a cycle: ${shown.join(' -> ')}`;
}
