import { resourceName } from '../../manifest/scalars.ts';
import type { Entry } from './read.ts';

/** Leaves room for a kind and a number. */
const LONGEST_STEM = 80;

/** `module.app["eu"].TYPE.data[0]` is `app_eu_data_0`. */
function stemOf({ module, name, key }: Entry): string {
  return [module.replace(/(^|\.)module\./g, '_'), name, key ?? '']
    .join('_')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/[^A-Za-z0-9-]+/g, '_')
    .slice(0, LONGEST_STEM)
    .replace(/^[_-]+|[_-]+$/g, '');
}

/** A name for each. Those that several kinds share, such as `main`, get the kind, and any that still collide a number. */
export function namesFor(resources: { entry: Entry; kind: string }[], taken: string[]): string[] {
  const stems = resources.map(({ entry }) => stemOf(entry));
  const kinds = new Map(stems.map((stem) => [stem, new Set<string>()]));
  for (const [index, { kind }] of resources.entries()) kinds.get(stems[index] ?? '')?.add(kind);
  const used = new Set(taken);
  return resources.map(({ kind }, index) => {
    const stem = stems[index] ?? '';
    const isEnough = kinds.get(stem)?.size === 1 && !taken.includes(stem) && resourceName.safeParse(stem).success;
    const wanted = isEnough ? stem : [stem, kind.replace(/^.*\./, '')].filter(Boolean).join('_');
    let name = wanted;
    for (let count = 2; used.has(name); count++) name = `${wanted}_${count}`;
    used.add(name);
    return name;
  });
}
