import { LIMITS, TOO_MANY_DEPENDENCIES } from '../../../base/index.ts';
import { SMALL_BLOCK } from '../../../engine/index.ts';
import type { Range } from '../../../language/syntax/source.ts';
import type { Need } from './instance.ts';
import type { Site } from './scope.ts';

/** The `dependencies` of a resource. `read` are those whose outputs it uses, which must be listed themselves. */
export function dependenciesOf(site: Site, name: string, needs: Need[], read: string[], range: Range): string[] {
  const { compilation, instance } = site;
  const names = needs.filter((need) => typeof need === 'string');
  // What a whole module waits for, only its first resources need to list.
  const isImplied = instance.needs.size > SMALL_BLOCK && names.some((other) => other.startsWith(instance.prefix));
  const all = new Set([...(isImplied ? names.filter((other) => !instance.needs.has(other)) : names), ...read]);
  all.delete(name);
  compilation.dependencies += all.size;
  if (compilation.dependencies > LIMITS.dependenciesInStack) compilation.diagnostics.stop(range, TOO_MANY_DEPENDENCIES);
  return [...all];
}
