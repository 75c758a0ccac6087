import { ProviderError } from '../../../../base/index.ts';
import {
  type Change,
  type Context,
  type Disruption,
  mergedMap,
  type Observed,
  type Sent,
} from '../../../../sdk/index.ts';
import { CloudError, path, service } from '../../client.ts';
import { act, NOVA_VERSION, type Server } from '../support/nova.ts';
import { changeTo, mergedSet } from '../support/rules.ts';
import { type Aspect, meaningOf, whyNot } from '../support/server-statuses.ts';
import { flavorOf } from './create.ts';
import { changeDisks } from './disks.ts';
import { changeGroups } from './groups.ts';
import { changeInterfaces, dropsFirstBlock } from './interfaces.ts';
import type { Detailed } from './observed.ts';
import { rebuild, rebuilds } from './rebuild.ts';
import type { ServerSpec } from './schema.ts';

const options = { version: NOVA_VERSION };

const REST: Record<string, string> = { shutoff: 'os-stop', paused: 'pause', shelved_offloaded: 'shelve' };

/** The fields that Nova changes only in some statuses. */
const ASPECTS: Record<string, Aspect> = {
  metadata: 'metadata',
  tags: 'tags',
  admin_pass: 'password',
  flavor_id: 'flavor',
  flavor_name: 'flavor',
  power_state: 'power state',
  network: 'ports',
  image_id: 'image',
  image_name: 'image',
};

/** A rebuild comes last, so that the new image first boots with the flavor, disks and interfaces that it is to have. */
const LAST = ['block_device', 'image_id', 'image_name'];

function aspectOf(server: Server, change: Change): Aspect | undefined {
  if (change.field !== 'block_device') return ASPECTS[change.field];
  return rebuilds(server, change) ? 'image' : 'volumes';
}

/** Most states are reached only from `ACTIVE`. */
function powerAction(server: Server, wanted: string): string {
  if (wanted === 'shelved_offloaded' && server.status !== 'RESCUE') return 'shelve';
  return meaningOf(server).wake ?? String(REST[wanted]);
}

export function requireStatus(server: Server, aspect: Aspect | undefined): void {
  const reason = aspect && whyNot(server, aspect);
  if (reason) throw new ProviderError('unsupported', reason);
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

async function changeOne(context: Context, server: Detailed, change: Change, spec: ServerSpec): Promise<Sent> {
  const nova = service(context, 'compute');
  const { id } = server;
  requireStatus(server, ASPECTS[change.field]);
  switch (change.field) {
    case 'name':
      return nova.change('PUT', path`/servers/${id}`, { server: { name: change.to } }, options);
    case 'metadata': {
      const metadata = mergedMap(server.metadata, change);
      return nova.change('PUT', path`/servers/${id}/metadata`, { metadata }, options);
    }
    case 'tags':
      return nova.change('PUT', path`/servers/${id}/tags`, { tags: mergedSet(server.tags, change) }, options);
    case 'network':
      return changeInterfaces(context, server, change);
    case 'image_id':
    case 'image_name':
      return (await rebuild(context, server, spec)) ?? {};
    case 'security_groups':
      return changeGroups(context, server, change, spec);
    case 'admin_pass':
      return act(context, id, { changePassword: { adminPass: change.to } });
    case 'flavor_id':
    case 'flavor_name':
      return act(context, id, { resize: { flavorRef: (await flavorOf(context, spec)).id } });
    case 'power_state':
      return act(context, id, { [powerAction(server, String(change.to))]: null });
    default:
      throw new ProviderError('unsupported', `A server's ${change.field} cannot change in place`);
  }
}

/** Nothing runs on a server in these statuses, so nothing is interrupted. */
const AT_REST = ['SHUTOFF', 'PAUSED', 'SUSPENDED', 'SHELVED', 'SHELVED_OFFLOADED'];

export const isStopped = ({ raw }: Observed<Detailed>): boolean => AT_REST.includes(raw.status);

export function disruption({ raw }: Observed<Detailed>, changes: Change[]): Disruption | undefined {
  if (changes.some((change) => rebuilds(raw, change))) return 'rebuild';
  const stops = (change: Change): boolean =>
    ASPECTS[change.field] === 'flavor' ||
    (change.field === 'power_state' && change.to !== 'active') ||
    dropsFirstBlock(change);
  return !AT_REST.includes(raw.status) && changes.some(stops) ? 'restart' : undefined;
}

/** Undefined when nothing is left to do. A server in `ERROR` takes only the rebuild. */
async function changeDisksOrImage(
  context: Context,
  server: Detailed,
  change: Change,
  spec: ServerSpec,
): Promise<Sent | undefined> {
  const sent = server.status === 'ERROR' ? undefined : await changeDisks(context, server, change);
  if (sent || !rebuilds(server, change)) return sent;
  requireStatus(server, 'image');
  return rebuild(context, server, spec);
}

/** Nova has a call for each field, so each step makes one. */
export async function update(
  context: Context,
  { raw: server }: Observed<Detailed>,
  changes: Change[],
  spec: ServerSpec,
): Promise<Sent & { changed: string[] }> {
  if (server.status === 'VERIFY_RESIZE') {
    if (spec.vendor_options?.[0]?.ignore_resize_confirmation) {
      throw new ProviderError('busy', 'Waiting for the cloud to confirm the resize', { handling: 'retry' });
    }
    if (server.locked) requireStatus(server, 'flavor');
    await confirmResize(context, server.id);
    return { changed: [spec.flavor_id ? 'flavor_id' : 'flavor_name'] };
  }

  // A server whose power state changes is woken before its other changes, and put to rest after them.
  const power = changeTo(changes, 'power_state');
  const others = changes
    .filter((change) => change !== power)
    .sort((a, b) => LAST.indexOf(a.field) - LAST.indexOf(b.field));
  const { wake, allows = [] } = meaningOf(server);
  const aspects = others.map((change) => aspectOf(server, change));
  const mustWake = aspects.some((aspect) => aspect && !allows.includes(aspect));
  if (power && wake && (mustWake || powerAction(server, String(power.to)) === wake)) {
    requireStatus(server, 'power state');
    await act(context, server.id, { [wake]: null });
    return { changed: ['power_state'] };
  }
  const change = others[0] ?? power;
  if (!change) return { changed: [] };
  if (change.field === 'block_device') {
    const sent = await changeDisksOrImage(context, server, change, spec);
    return { ...sent, changed: sent ? [] : ['block_device'] };
  }
  return { ...(await changeOne(context, server, change, spec)), changed: [change.field] };
}
