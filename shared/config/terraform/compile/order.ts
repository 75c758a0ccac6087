import type { Range } from '../../../language/syntax/source.ts';
import { showCycle } from '../../manifest/cycles.ts';
import type { Diagnostics } from '../diagnostics.ts';

/** One block or value of a module, to be evaluated in every instance of that. */
export interface Task {
  /** Such as `module.a.local.b`. */
  name: string;
  range: Range | undefined;
  /** The names of the tasks that come first. One that does not exist is passed over. */
  after: string[];
  run(): void;
}

/** Each task after those that it waits for, and otherwise as given. Chains may be long, so it does not recurse. */
export function inOrder(tasks: Task[], diagnostics: Diagnostics): Task[] {
  const unvisited = new Map(tasks.map((task) => [task.name, task]));
  const ordered: Task[] = [];
  const chain: { task: Task; next: number }[] = [];
  const depths = new Map<string, number>();
  const inCycle = new Set<string>();
  const enter = (name: string): void => {
    const task = unvisited.get(name);
    if (!task) return;
    unvisited.delete(name);
    depths.set(name, chain.length);
    chain.push({ task, next: 0 });
  };
  for (const { name } of tasks) {
    enter(name);
    for (let top = chain.at(-1); top; top = chain.at(-1)) {
      const awaited = top.task.after[top.next++];
      const depth = awaited === undefined ? undefined : depths.get(awaited);
      if (awaited === undefined) {
        chain.pop();
        depths.delete(top.task.name);
        ordered.push(top.task);
      } else if (depth === undefined) enter(awaited);
      else if (!inCycle.has(awaited) && !inCycle.has(top.task.name)) {
        const cycle = chain.slice(depth).map(({ task }) => task);
        for (const task of cycle) inCycle.add(task.name);
        const names = [...new Set(cycle.map((task) => task.name.replace(/ .*/, '')))];
        diagnostics.error(cycle.find(({ range }) => range)?.range, showCycle([...names, ...names.slice(0, 1)]));
      }
    }
  }
  return ordered;
}
