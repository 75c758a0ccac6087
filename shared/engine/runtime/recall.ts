import type { JsonObject } from '../../base/index.ts';
import type { Builtin, Context, Observed } from '../../sdk/index.ts';
import type { DesiredState, Instance } from '../model/records.ts';

/** Stands in for a read of a built-in resource. It shows no field, so each is compared with what was last applied. */
export function recall(
  builtin: Builtin<JsonObject>,
  { host, mark }: Context,
  { id, token, applied, outputs, until = 0, deleteSent }: Instance,
  { local }: Pick<DesiredState, 'local'> = {},
): Observed | undefined {
  if (builtin.isLocal && local?.lost === token) return undefined;
  const isWaiting = host.clock.now() < until;
  if (deleteSent && !isWaiting) return undefined;
  return {
    id,
    state: deleteSent ? 'deleting' : isWaiting ? 'pending' : 'ready',
    status: isWaiting ? `waiting until ${new Date(until).toISOString()}` : 'present',
    mark: { installation: mark.installation, token },
    fields: {},
    outputs,
    until: isWaiting ? until : undefined,
    expiresAt: builtin.expiresAt?.(outputs, applied),
    raw: undefined,
  };
}
