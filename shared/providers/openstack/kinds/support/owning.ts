// For what belongs to the whole cloud or to a user, where being in the project says nothing of whose it is.

import { ProviderError } from '../../../../base/index.ts';
import {
  Conflict,
  type Context,
  type Holder,
  type Observed,
  type Page,
  type Reference,
} from '../../../../sdk/index.ts';
import type { CloudError } from '../../client.ts';
import { ifOffered } from './optional.ts';

/** Cleanup sees only what has Pawl's mark, and nothing where the user may not list. */
export async function onlyMarked<Raw>(listing: Promise<Observed<Raw>[]>): Promise<Page<Raw>> {
  return { items: ((await ifOffered(listing)) ?? []).filter(({ mark }) => mark) };
}

/** A holder that Pawl never removes to make way. The delete waits for it if a stack is deleting `link`. */
export function keptBy({ name, why }: { name: string; why: string }, link?: Reference): Holder {
  return { name, fixed: why, link, release: () => Promise.reject(new ProviderError('in_use', `${name}: ${why}`)) };
}

/** For a 409 about a name that must be unique. `rival` has the name now. */
export function nameTaken(error: CloudError, { mark }: Context, kind: string, rival?: Observed): ProviderError {
  // An earlier attempt may have landed since the engine looked, so it must look again.
  const isOwn =
    rival?.mark?.installation === mark.installation &&
    (rival.mark.token === mark.token || (rival.mark.stack === mark.stack && rival.mark.resource === mark.resource));
  if (!rival) return error.as('already_exists', 'retry');
  const requestId = error.problem.request_id;
  if (isOwn) return new Conflict({ kind, id: rival.id }, error.message, { requestId, handling: 'retry' });
  const message = `${kind} ${rival.id} has that name or id already. Choose another, or import it`;
  return new Conflict({ kind, id: rival.id }, message, { requestId });
}
