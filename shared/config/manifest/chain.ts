import type { Path, Problems } from './problems.ts';
import { Mistake } from './template.ts';

/** In levels of an expression, each of which takes a few frames of the stack. */
const DEEPEST = 600;
const LINK_DEPTH = 12;

export function showValueCycle(cycle: string[]): string {
  if (cycle.length === 2) return `${cycle[0]} depends on itself`;
  const shown = cycle.length > 14 ? [...cycle.slice(0, 6), `(${cycle.length - 12} more)`, ...cycle.slice(-6)] : cycle;
  return `These depend on each other in a cycle: ${shown.join(' -> ')}`;
}

/** The values that are being worked out, each waiting for the next: locals, a module's inputs, a block's instances. */
export class Chain {
  readonly #problems: Problems;
  readonly #names: string[] = [];
  #depth = 0;

  constructor(problems: Problems) {
    this.#problems = problems;
  }

  /** Throws a `Mistake` if the value is being worked out already. */
  link<T>(name: string, path: Path, work: () => T): T {
    const first = this.#names.indexOf(name);
    if (first >= 0) throw new Mistake(showValueCycle([...this.#names.slice(first), name]));
    this.#names.push(name);
    try {
      return this.nest(LINK_DEPTH, path, work);
    } finally {
      this.#names.pop();
    }
  }

  nest<T>(depth: number, path: Path, work: () => T): T {
    this.#depth += depth;
    try {
      if (this.#depth <= DEEPEST) return work();
      return this.#problems.stop(path, 'Too many values wait for each other here. Write each before those that use it');
    } finally {
      this.#depth -= depth;
    }
  }
}
