import type { Refusal } from '../../core/http.ts';
import { keystoneFault } from '../errors.ts';
import type { Context } from '../service.ts';
import type { OpenStack } from '../state.ts';

export const forbidden = (): Refusal => keystoneFault(403, 'You are not authorized to perform the requested action.');

/** Tells of a create, or of a delete that is over at once. */
export function tell(
  { world }: OpenStack,
  action: 'create' | 'delete',
  kind: string,
  id: string,
  resource: object,
): void {
  const effect = { kind: `openstack.${kind}`, id, resource };
  world.emit({ ...effect, action });
  if (action === 'delete') world.emit({ ...effect, action: 'gone' });
}

export function passesFilters({ call: { list, query } }: Context, known: string[]): (item: object) => boolean {
  const asked = list.unfiltered ? [] : known.filter((key) => query.has(key));
  return (item) => asked.every((key) => String((item as Record<string, unknown>)[key]) === query.get(key));
}
