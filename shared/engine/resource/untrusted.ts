// A limited token chooses its resources' names and tags, so one of them could pass for what an operator looks up.

import { digest, holdsSealed, isObject, type JsonObject, mapSome } from '../../base/index.ts';
import { type Context, ifManaged, type Kind, type Observed, type Reference, STACK_KIND } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState } from '../model/records.ts';
import { released } from '../runtime/tables.ts';
import { ownerOf } from './claims.ts';

function prefixOf({ scope }: Pick<DesiredState, 'scope'>): string | undefined {
  return typeof scope?.prefix === 'string' ? scope.prefix : undefined;
}

/** Whether the sender may act on a stack, as any but a limited token may on all. */
export function isOwnStack(sent: Pick<DesiredState, 'scope'>, stack: string): boolean {
  return stack.startsWith(prefixOf(sent) ?? '');
}

/** A lookup that somebody with more rights has applied may hold sensitive outputs of a stack that is not the sender's. */
export function outputsShownTo(
  sent: Pick<DesiredState, 'scope'>,
  kind: string | undefined,
  stored: JsonObject | undefined,
): JsonObject | undefined {
  if (kind !== STACK_KIND || !isObject(stored?.outputs) || isOwnStack(sent, String(stored.id))) return stored;
  return {
    ...stored,
    outputs: Object.fromEntries(Object.entries(stored.outputs).filter(([, it]) => !holdsSealed(it))),
  };
}

/** Forgetting takes the mark and the claim off, and must not make the resource look like the operator's. */
export async function noteReleased(runtime: Runtime, desired: DesiredState, { kind, id }: Reference): Promise<void> {
  const prefix = prefixOf(desired);
  if (prefix) await released(runtime).put(digest(kind, id), prefix, undefined);
}

/** The ids of the matches that a limited token made, and that the lookup does not plainly ask for. */
export async function untrustedMatches(
  runtime: Runtime,
  kind: Kind,
  { place, mark }: Context,
  desired: DesiredState,
  filters: JsonObject,
  matches: Observed[],
): Promise<Set<string>> {
  // A limited lookup has stricter rules, and a name that is the id cannot be had twice.
  if (desired.scope || ifManaged(kind)?.identity !== 'token') return new Set();
  const names = [mark.stack, String(filters.name ?? '')];
  const untrusted = await mapSome(matches, async ({ id }) => {
    if (Object.values(filters).includes(id)) return [];
    const owner = await ownerOf(runtime, { kind: kind.name, id, place });
    const prefix = owner ? prefixOf(owner.desired) : (await released(runtime).get(digest(kind.name, id)))?.value;
    return prefix === undefined || names.some((name) => name.startsWith(prefix)) ? [] : [id];
  });
  return new Set(untrusted.flat());
}
