// Which block of the configuration each entry of a state belongs to.

import { withoutKeys } from '../../../engine/index.ts';
import type { CompiledResource } from '../compile/compilation.ts';
import type { Compiled } from '../compile/compile.ts';
import { showKey } from '../module/address.ts';
import { builtinKindOf } from './generated.ts';
import type { Sought } from './locate.ts';
import type { Entry } from './read.ts';
import type { LeftOut } from './survey.ts';
import { counterpartOf } from './types.ts';

export interface Match extends Sought {
  /** Its address once the pending moves are made. */
  name: string;
  /** Missing if the configuration no longer has it, or cannot tell yet. */
  resource?: CompiledResource;
}

const NO_KIND =
  'The configuration no longer has it, and Pawl has no kind for its type. If it is anything in a cloud, delete it there';

export function match(entries: Entry[], { resources, manifest }: Compiled): { matches: Match[]; leftOut: LeftOut[] } {
  const managed = entries.filter(({ standing }) => standing !== 'data');
  const names = new Set(managed.map(nameOf));
  const heirs = new Map<string, CompiledResource>();
  for (const resource of resources.values()) {
    const { name, renames = [] } = resource.desired;
    const former = [name, ...renames].find((it) => names.has(it) && !heirs.has(it));
    if (former) heirs.set(former, resource);
  }
  const clouds = new Map(
    managed.flatMap((entry) => {
      const heir = heirs.get(nameOf(entry));
      return heir && !heir.isDeferred ? [[entry.provider, heir.desired.cloud]] : [];
    }),
  );
  const isForgotten = ({ block }: Entry): boolean => isAmong(block, manifest.forget);

  const matches: Match[] = [];
  const leftOut: LeftOut[] = [];
  for (const entry of managed) {
    const { address, provider } = entry;
    const resource = heirs.get(nameOf(entry));
    const cloud = resource?.desired.cloud ?? (resource && !resource.isDeferred ? undefined : clouds.get(provider));
    if (resource) matches.push({ entry, name: resource.desired.name, resource, cloud });
    else if (isForgotten(entry)) leftOut.push({ address, reason: 'A removed block lets go of it' });
    else if (!counterpartOf(entry) && !builtinKindOf(entry)) leftOut.push({ address, reason: NO_KIND });
    else matches.push({ entry, name: nameOf(entry), cloud });
  }
  return { matches, leftOut };
}

/** Whether an address is one of these blocks, or in one of these modules, whatever its keys. */
export function isAmong(address: string, blocks: string[] = []): boolean {
  const own = `${withoutKeys(address)}.`;
  return blocks.some((block) => own.startsWith(`${withoutKeys(block)}.`));
}

/** The blocks of these resources, with no keys. */
export function blocksOf(names: string[]): Set<string> {
  return new Set(names.map(withoutKeys));
}

function nameOf({ module, type, name, key }: Entry): string {
  return [module, type, name].filter(Boolean).join('.') + showKey(key);
}
