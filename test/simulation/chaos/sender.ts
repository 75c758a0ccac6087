import { ProviderError, ValidationError } from '../../../shared/base/errors.ts';
import type { Runtime } from '../../../shared/engine/model/ports.ts';
import { deletionsIn, plan } from '../../../shared/engine/plan/plan.ts';
import { parseEvent } from '../../../shared/service/events/incoming.ts';
import { eventAt } from './audit.ts';
import { plainName } from './judge.ts';

/** A request as intake would read it, if it were sent now. */
export function requestOf({ clock, kinds }: Runtime, type: string, data: object) {
  const id = `plan-${clock.now()}`;
  return parseEvent({ id, body: eventAt(clock.now(), type, data, id), queuedAt: clock.now() }, kinds);
}

/** Holds a request to its plan, as `pawl apply` and `pawl destroy` do. Undefined if the sender can make none. */
export async function withPlan(sender: Runtime, type: string, data: object) {
  try {
    const planned = await plan(sender, requestOf(sender, type, data));
    const shown = planned.changes
      .filter(({ action }) => action === 'delete' || action === 'replace')
      .flatMap(({ resource, id, also_deletes = [] }) => [
        plainName(resource),
        id ?? resource,
        ...also_deletes.map((it) => it.id),
      ]);
    return {
      terms: { if_revision: planned.revision, may_delete: deletionsIn(planned) },
      text: JSON.stringify(planned),
      shown: new Set(shown),
    };
  } catch (error) {
    if (error instanceof ValidationError || error instanceof ProviderError) return undefined;
    throw error;
  }
}
