import { addressPattern } from '../../config/manifest/scalars.ts';
import type { Resource, StackSummary } from '../../service/index.ts';
import type { Asking } from '../command.ts';
import { pick } from '../words.ts';

export async function findStack({ service }: Asking, typed: string): Promise<StackSummary> {
  const exact = await service.stack(typed);
  if (exact && !exact.by_id) return exact;
  return pickBy('stack', typed, await service.stacks(), ({ stack }) => stack)[0] as StackSummary;
}

/** `STACK/NAME`, or else the id or the name of a resource of `kind` in the operator's default cloud. */
export async function findResource(asking: Asking, kind: string, typed: string): Promise<Resource> {
  const [, stack, name = ''] = /^(\w[\w.-]*)\/(.*)$/s.exec(typed) ?? [];
  if (!stack || !(/^\w[\w.[\]-]*$/.test(name) || addressPattern().test(name))) return asking.service.find(kind, typed);
  const all = await asking.service.resources((await findStack(asking, stack)).stack);
  const named = pickBy('resource', name, all, (it) => it.name);
  return named.find(({ is_leaving }) => !is_leaving) ?? (named[0] as Resource);
}

/** The items that have the name which was typed. There is at least one. */
function pickBy<T>(what: string, typed: string, items: T[], nameOf: (item: T) => string): T[] {
  const name = pick(what, typed, items.map(nameOf));
  return items.filter((item) => nameOf(item) === name);
}

export function labelOf({ stack, name }: Resource): string {
  return stack ? `${stack}/${name}` : name;
}
