import * as z from 'zod';
import { type JsonObject, ProviderError } from '../../base/index.ts';

/** Each desired state keeps a copy, so the lists are short. */
export const patterns = z.array(z.string().trim().min(1).max(255)).max(50);

/** What a limited token may reach. It travels with the event, and is stored as the `scope` of each desired state. */
export const limitsSchema = z.object({
  prefix: z.string(),
  byId: z.boolean(),
  clouds: z.array(z.string()),
  secrets: z.array(z.string()),
  shared: z.array(z.string()),
});
export type Limits = z.output<typeof limitsSchema>;

export function limitsIn(scope: JsonObject): Limits {
  const { data } = limitsSchema.safeParse(scope);
  if (!data) throw new ProviderError('forbidden', "The limits of the sender's token cannot be read");
  return data;
}

/** An entry is the text itself, or its start and a `*`. A path or an address cannot climb out of that start. */
export function isListed(entries: readonly string[], text: string): boolean {
  // A URL's parser drops tabs and line ends. A signed address has encoded slashes in its query, where they lead nowhere.
  const climbs = (start: string): boolean =>
    /\.\.|\\|[^\S ]/.test(text) || /%2e|%2f|%5c/i.test(start.includes('?') ? text : text.replace(/\?.*/s, ''));
  return entries.some(
    (entry) => entry === text || (entry.endsWith('*') && text.startsWith(entry.slice(0, -1)) && !climbs(entry)),
  );
}

/** Whether `shared` has one of the names that a thing goes by, alone or after its kind and a colon. */
export function isShared({ shared }: Pick<Limits, 'shared'>, kind: string, names: readonly string[]): boolean {
  const ofKind = shared.flatMap((entry) => (entry.startsWith(`${kind}:`) ? entry.slice(kind.length + 1) : []));
  // Whoever may name a resource could otherwise call it after an entry for another kind.
  const ofAny = shared.filter((entry) => !/^(openstack|google|pawl)\./.test(entry));
  return names.some((name) => name !== '' && (isListed(ofKind, name) || isListed(ofAny, name)));
}

/** An id is matched whole, or by the start of its path. `db*` is meant for names, and would match ids by chance. */
export function isSharedId({ shared }: Limits, kind: string, id: string): boolean {
  const meant = shared.filter((entry) => !entry.endsWith('*') || entry.includes('/'));
  return isShared({ shared: meant }, kind, [id]);
}

/** How a refusal ends. */
export function wayOut(list: 'clouds' | 'secrets' | 'shared', what = 'it'): string {
  return `The operator can list ${what} under the token's "${list}"`;
}
