import { type DesiredResource, hasKey } from '../../engine/index.ts';
import { type Path, type Problems, quote } from './problems.ts';

export function baseOf(name: string): string {
  return name.replace(/\[.*/, '');
}

/**
 * The earlier name of one instance. Another resource's bare name means its instance with the same key. The resource's
 * own name means that it was single, and is now the first instance.
 */
export function earlierName(name: string, movedFrom: string, isFirst: boolean): string | undefined {
  const base = baseOf(name);
  if (base === name || hasKey(movedFrom)) return movedFrom;
  if (movedFrom === base) return isFirst ? base : undefined;
  return `${movedFrom}${name.slice(base.length)}`;
}

/** No two resources may take over the same record or cloud resource. */
export function checkTakeovers(resources: DesiredResource[], pathOf: (name: string) => Path, problems: Problems): void {
  const names = new Set(resources.map(({ name }) => name));
  const heirs = new Map<string, string>();
  const importers = new Map<string, string>();
  for (const { name, kind, cloud, spec, movedFrom, import: id } of resources) {
    if (movedFrom !== undefined) {
      const path = [...pathOf(name), 'moved_from'];
      const heir = heirs.get(movedFrom);
      if (names.has(movedFrom)) problems.add(path, `${quote(movedFrom)} is still in the manifest, so it has not moved`);
      else if (heir) problems.add(path, `${heir} and ${name} cannot both be moved from ${quote(movedFrom)}`);
      heirs.set(movedFrom, name);
    }
    // Any number of built-in resources may have one id.
    if (id !== undefined && !kind.startsWith('builtin.')) {
      const key = JSON.stringify([kind, cloud, spec.project, spec.region, spec.zone, id]);
      const importer = importers.get(key);
      if (importer)
        problems.add([...pathOf(name), 'import'], `${importer} and ${name} cannot both import ${quote(id)}`);
      importers.set(key, name);
    }
    problems.settle();
  }
}
