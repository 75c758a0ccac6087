import type { JsonObject } from '../../../engine/json.ts';
import type { Change, Context, Seen, Sent } from '../../../engine/kind.ts';
import { Failure } from '../../../engine/problem.ts';
import { CloudError, path, service } from '../../client.ts';
import { securityGroupNamed } from '../support/names.ts';
import { NOVA_VERSION, type Server } from '../support/nova.ts';
import { asList, changeTo, mergedMap, mergedSet } from '../support/rules.ts';
import { flavorOf } from './create.ts';
import { changeDisks } from './disks.ts';
import { compareGroups } from './groups.ts';
import type { ServerSpec } from './schema.ts';
import type { Detailed } from './seen.ts';

const options = { version: NOVA_VERSION };

export async function act(context: Context, id: string, action: JsonObject): Promise<void> {
  await service(context, 'compute').change('POST', path`/servers/${id}/action`, action, options);
}

/** The action that makes a server active, from each status in which it rests. */
const WAKE: Record<string, string> = {
  SHUTOFF: 'os-start',
  PAUSED: 'unpause',
  SUSPENDED: 'resume',
  RESCUE: 'unrescue',
  SHELVED: 'unshelve',
  SHELVED_OFFLOADED: 'unshelve',
};

const REST: Record<string, string> = { shutoff: 'os-stop', paused: 'pause', shelved_offloaded: 'shelve' };

/** Most states are reached only from `ACTIVE`. */
function powerAction(status: string, wanted: string): string {
  if (wanted === 'shelved_offloaded' && status !== 'RESCUE') return 'shelve';
  return WAKE[status] ?? String(REST[wanted]);
}

/** Nova answers 409, as if it were busy, to a change that a server's status will never allow. */
export function requireStatus({ status }: Server, allowed: string[], what: string): void {
  if (allowed.includes(status)) return;
  throw new Failure(
    'unsupported',
    `Nova cannot change the ${what} of a server that is ${status}. Make it active first`,
  );
}

export const EDITABLE = ['ACTIVE', 'SHUTOFF', 'PAUSED', 'SUSPENDED'];

/** Adds before it removes, so that no connection that both sets allow is ever cut. */
async function changeGroups(context: Context, server: Detailed, { to }: Change): Promise<void> {
  const { missing, extra } = await compareGroups(context, server, asList(to));
  const [[added], [removed]] = [missing, extra];
  if (!added && !removed) {
    throw new Failure('busy', "Nova and Neutron do not yet agree on the server's security groups", {
      handling: 'retry',
    });
  }
  // Nova takes an id for the name. To a name that two groups have it answers 409, as if it were busy.
  const action = added
    ? { addSecurityGroup: { name: (await securityGroupNamed(context, added)).id } }
    : { removeSecurityGroup: { name: removed } };
  try {
    await act(context, server.id, action);
  } catch (error) {
    // An earlier call whose answer was lost has landed since the read.
    if (!(error instanceof CloudError) || !/not associated with|Duplicate items/.test(error.reason)) throw error;
  }
}

async function confirmResize(context: Context, id: string): Promise<void> {
  try {
    await act(context, id, { confirmResize: null });
  } catch (error) {
    // While Nova confirms, for us or on its own, the server still says `VERIFY_RESIZE` and has no task.
    const isUnderWay = error instanceof CloudError && error.status === 400 && /not been resized/.test(error.reason);
    throw isUnderWay ? error.as('busy', 'retry', 'Waiting for Nova to finish confirming the resize') : error;
  }
}

async function changeOne(context: Context, server: Detailed, change: Change, spec: ServerSpec): Promise<void> {
  const nova = service(context, 'compute');
  const { id } = server;
  switch (change.field) {
    case 'name':
      return nova.change('PUT', path`/servers/${id}`, { server: { name: change.to } }, options);
    case 'metadata':
      requireStatus(server, EDITABLE, 'metadata');
      return nova.change(
        'PUT',
        path`/servers/${id}/metadata`,
        { metadata: mergedMap(server.metadata, change) },
        options,
      );
    case 'tags':
      requireStatus(server, EDITABLE, 'tags');
      return nova.change('PUT', path`/servers/${id}/tags`, { tags: mergedSet(server.tags, change) }, options);
    case 'security_groups':
      return changeGroups(context, server, change);
    case 'admin_pass':
      requireStatus(server, ['ACTIVE'], 'password');
      return act(context, id, { changePassword: { adminPass: change.to } });
    case 'flavor_id':
    case 'flavor_name':
      requireStatus(server, ['ACTIVE', 'SHUTOFF'], 'flavor');
      return act(context, id, { resize: { flavorRef: (await flavorOf(context, spec)).id } });
    case 'power_state':
      return act(context, id, { [powerAction(server.status, String(change.to))]: null });
    default:
      throw new Failure('unsupported', `A server's ${change.field} cannot change in place`);
  }
}

/** Nova has a call for each field, so each step makes one. */
export async function update(
  context: Context,
  { raw: server }: Seen<Detailed>,
  changes: Change[],
  spec: ServerSpec,
): Promise<Sent & { changed: string[] }> {
  if (server.status === 'VERIFY_RESIZE') {
    if (spec.vendor_options?.[0]?.ignore_resize_confirmation) {
      throw new Failure('busy', 'Waiting for the cloud to confirm the resize', { handling: 'retry' });
    }
    await confirmResize(context, server.id);
    return { changed: [spec.flavor_id ? 'flavor_id' : 'flavor_name'] };
  }

  // A server is woken before its other changes, and put to rest after them.
  const power = changeTo(changes, 'power_state');
  const others = changes.filter((change) => change !== power);
  const wakes = power && (power.to === 'active' || !['ACTIVE', 'SHUTOFF'].includes(server.status));
  const change = wakes && power.to !== 'shelved_offloaded' ? power : (others[0] ?? power);
  if (!change) return { changed: [] };
  if (change.field === 'block_device') {
    const sent = await changeDisks(context, server, change);
    return { ...sent, changed: sent ? [] : ['block_device'] };
  }
  await changeOne(context, server, change, spec);
  return { changed: [change.field] };
}
