// Changing a server's `network` blocks in place.

import { equal, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Change, Context, FieldRule, Sent } from '../../../../sdk/index.ts';
import { type CloudError, service } from '../../client.ts';
import { canonical } from '../network/addresses.ts';
import { goneWithPort, othersFloatingIps } from '../network/cascades.ts';
import { attachmentOf, inTheWay, type Port, portsWith, type Rival, readPort, rivalPort } from '../network/users.ts';
import { networkNamed } from '../support/names.ts';
import { awaitPendingCall } from '../support/nova.ts';
import { plug, unplug } from '../support/plugging.ts';
import type { Detailed, Interface } from './observed.ts';
import { addressOf, blocksIn, isComplete, pairUp, TAG, TAGS_VERSION } from './pairing.ts';
import { looksGiven } from './ports.ts';
import type { NetworkBlock } from './schema.ts';

const canTag = (context: Context): Promise<boolean> => service(context, 'compute').supports(TAGS_VERSION);

const isUnchanged = ({ previous, to }: Change): boolean => equal(blocksIn(previous), blocksIn(to));

/** The first interface is how a server is reached, so without it the server is as good as down. */
export function dropsFirstBlock({ field, previous, to }: Change): boolean {
  const [first] = field === 'network' ? blocksIn(previous) : [];
  return first !== undefined && !blocksIn(to).some((block) => equal(block, first));
}

export const networkRule: FieldRule<Detailed> = {
  asksAlways: true,
  whyReplaced:
    'Before Stein, Nova cannot say who attached an interface. Nor can Pawl tell which to detach if the server had no `network`.',
  async same(change, { raw, state }, context) {
    // An empty list asks for the project's only network, and a server that is being built has none yet.
    if (isUnchanged(change) && (state !== 'ready' || blocksIn(change.to).length === 0)) return true;
    return isComplete(await pairUp(context, raw, change)) || (isUnchanged(change) && !(await canTag(context)));
  },
  async inPlaceIf(change, { raw }, context) {
    const { pairs, others } = await pairUp(context, raw, change);
    if (pairs.every(({ has }) => has)) return pairs.length > 0;
    // With no earlier blocks, nothing says whether the interfaces that are left over were the server's own.
    return (blocksIn(change.previous).length > 0 || others.length === 0) && canTag(context);
  },
  replacesIfUnknown: async (_change, _observed, context) => !(await canTag(context)),
  async held(change, { raw }, context) {
    const { pairs, before, surplus } = await pairUp(context, raw, change);
    const kept = before.filter(({ has }) => has && (surplus.includes(has) || pairs.some((it) => it.has === has)));
    const isNew = (it: Interface | undefined): boolean => !!it && !kept.some(({ has }) => has === it);
    const added = pairs.filter(({ has }) => isNew(has));
    return [...[...kept, ...added].map(({ block }) => block), ...surplus.filter(isNew).map(({ port }) => ({ port }))];
  },
  async arrange(change, { raw, state }, context) {
    if (state !== 'ready') return {};
    const { pairs, others } = await pairUp(context, raw, change);
    const all = [...pairs.map(({ has }) => has ?? null), ...others];
    const first = (key: 'fixed_ip_v4' | 'fixed_ip_v6', otherwise: string): string | undefined => {
      const found = all.find((it) => it === null || it[key]);
      return found === null ? undefined : (found?.[key] ?? otherwise);
    };
    return {
      network: all,
      access_ip_v4: first('fixed_ip_v4', raw.accessIPv4),
      access_ip_v6: first('fixed_ip_v6', raw.accessIPv6),
    };
  },
};

/** Makes one call. It detaches first, which frees an address or a port for whichever server is to have it next. */
export async function changeInterfaces(context: Context, server: Detailed, change: Change): Promise<Sent> {
  const { pairs, before, surplus } = await pairUp(context, server, change);
  const extra = surplus.at(-1);
  if (extra) {
    const port = server.ports.find(({ id }) => id === extra.port);
    const block = before.find(({ has }) => has === extra)?.block;
    const isNovas = block ? !block.port : !port || !looksGiven(server, port);
    if (isNovas) await requireUnused(context, extra);
    return { operation: `interface ${await unplug(context, server.id, extra.port)}` };
  }
  const missing = pairs.find(({ has }) => !has);
  return missing ? attach(context, server.id, missing.block) : {};
}

/** Nova deletes a port of its own making as it detaches it. */
async function requireUnused(context: Context, { port: id }: Interface): Promise<void> {
  const port = await readPort(context, id);
  if (!port) return;
  const refuse = (why: string): never => {
    throw new ProviderError('in_use', `Removing the interface would delete port ${id}, ${why}`);
  };
  const [held] = await othersFloatingIps(context, port);
  if (held) refuse(`to which floating IP ${held.ip.floating_ip_address} of another stack leads`);
  for (const it of [{ kind: 'openstack.port', id }, ...(await goneWithPort(context, port))]) {
    const owner = await context.otherOwnerOf(it);
    // What the same stack built on the interface follows the server's outputs.
    if (!owner?.isWanted || (it.id !== id && owner.stack === context.mark.stack)) continue;
    refuse(
      `${it.id === id ? '' : `and with it ${it.kind} ${it.id}, `}which stack ${owner.stack} keeps as ${owner.name}`,
    );
  }
}

/** The resource that may be about to let go of a port. */
async function userOf(context: Context, { id, device_id }: Port): Promise<Rival> {
  const [attachment, server] = [attachmentOf(device_id, id), { kind: 'openstack.server', id: device_id }];
  return !(await context.otherOwnerOf(attachment)) && (await context.otherOwnerOf(server)) ? server : attachment;
}

/** Nova makes the port for a network, so that it goes with the server whoever deletes that. */
async function attach(context: Context, server: string, block: NetworkBlock): Promise<Sent> {
  const options = { version: TAGS_VERSION, userOf: (port: Port) => userOf(context, port) };
  if (block.port) return plug(context, server, { port_id: block.port, tag: TAG }, options);
  awaitPendingCall(context);
  const network_id = block.uuid ?? (await networkNamed(context, String(block.name))).id;
  const address = addressOf(block);
  const hasAddress = (port: Port): boolean =>
    port.fixed_ips.some((ip) => canonical(ip.ip_address) === canonical(address));
  const refused = (error: CloudError): Promise<ProviderError | undefined> =>
    inTheWay(error, /already in use/.test(error.reason) ? [error.type ?? ''] : [], async () => {
      const port = (await portsWith(context, { network_id })).find(hasAddress);
      return port?.device_owner.startsWith('compute:')
        ? userOf(context, port)
        : rivalPort(context, network_id, hasAddress);
    });
  const request: JsonObject = { net_id: network_id, fixed_ips: address && [{ ip_address: address }], tag: TAG };
  return plug(context, server, request, { ...options, refused });
}
