import { getOrAdd } from '../../../base/index.ts';

/** Which resource waits for which. It takes no edge that would close a cycle. */
export class Graph {
  readonly #dependencies = new Map<string, Set<string>>();
  readonly #dependents = new Map<string, Set<string>>();

  dependenciesOf(name: string): string[] {
    return [...(this.#dependencies.get(name) ?? [])];
  }

  /** All that it waits for, however indirectly. */
  below(name: string): Set<string> {
    return reach(this.#dependencies, name);
  }

  /** Lets `name` wait for those that do not wait for it, and gives them. */
  add(name: string, dependencies: string[]): string[] {
    const above = reach(this.#dependents, name);
    const safe = dependencies.filter((dependency) => dependency !== name && !above.has(dependency));
    for (const dependency of safe) {
      getOrAdd(this.#dependencies, name, () => new Set<string>()).add(dependency);
      getOrAdd(this.#dependents, dependency, () => new Set<string>()).add(name);
    }
    return safe;
  }
}

function reach(edges: Map<string, Set<string>>, from: string): Set<string> {
  const found = new Set(edges.get(from));
  for (const name of found) for (const next of edges.get(name) ?? []) found.add(next);
  return found;
}
