// Nova's scheduler sees only those members of a group that have a host. Two that it places at once can get the same
// one, and under a strict policy both then fail or are tried elsewhere, as often as there are hosts.

import type { Context } from '../../../../sdk/index.ts';
import { serverGroup } from '../server-group.ts';
import { together } from '../support/sharing.ts';
import type { ServerSpec } from './schema.ts';

/** The creates in a strict group take turns. */
export async function parent(spec: Partial<ServerSpec>, context: Context, id?: string): Promise<string | undefined> {
  const group = id === undefined ? spec.scheduler_hints?.[0]?.group : undefined;
  if (!group) return undefined;
  const name = `server group ${group}`;
  const found = await together(context, name, () => serverGroup.read(context, group));
  return found && !String(found.fields.policies).startsWith('soft-') ? name : undefined;
}
