// Which of a server's interfaces stands for which `network` block, and which are somebody else's.

import * as z from 'zod';
import { equal, type Json, objectsIn } from '../../../../base/index.ts';
import type { Change, Context } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { canonical, versionOf } from '../network/addresses.ts';
import { attachmentOf } from '../network/users.ts';
import { networkNamed } from '../support/names.ts';
import { NOVA_VERSION } from '../support/nova.ts';
import { unlessFailed } from '../support/optional.ts';
import type { Detailed, Interface } from './observed.ts';
import type { NetworkBlock } from './schema.ts';

/** The device tag of each interface that an update plugs in. It is all that tells a lost call's from a stranger's. */
export const TAG = 'pawl';

/** Stein: the first that shows an interface's tag. */
export const TAGS_VERSION = '2.70';

export interface Pairing {
  /** Each wanted block, with its interface if it has one. */
  pairs: { block: NetworkBlock; has?: Interface }[];
  /** The server's own interfaces that no block wants. */
  surplus: Interface[];
  /** Those that an attachment or a stranger added. */
  others: Interface[];
  /** The blocks that were last sent, each with its interface. */
  before: Pairing['pairs'];
}

export interface Plugged {
  all: Interface[];
  tagged: Interface[];
}

export function blocksIn(value: Json | undefined): NetworkBlock[] {
  return objectsIn([value].flat()).map(({ access_network: _unused, ...block }) => block);
}

export const addressOf = ({ fixed_ip_v4, fixed_ip_v6 }: NetworkBlock): string | undefined => fixed_ip_v4 ?? fixed_ip_v6;

const isExact = (block: NetworkBlock): boolean => Boolean(block.port ?? addressOf(block));

const isOn = ({ uuid, name }: NetworkBlock, it: Interface): boolean => (uuid ? uuid === it.uuid : name === it.name);

/** By what Nova is sent of a block: a port alone, or else a network and one address. */
function fits(block: NetworkBlock, it: Interface): boolean {
  if (block.port) return block.port === it.port;
  const address = addressOf(block);
  const held = [it.fixed_ip_v4, it.fixed_ip_v6].map(canonical);
  return isOn(block, it) && (!address || held.includes(canonical(address)));
}

const isSame = (a: Interface, b: Interface): boolean => (a.port && b.port ? a.port === b.port : a.mac === b.mac);

const interfacesIn = (pairs: Pairing['pairs']): Interface[] => pairs.flatMap(({ has }) => has ?? []);

/** Gives each block that has none the first free interface that fits. The exact ones choose first. */
function assign(pairs: Pairing['pairs'], among: Interface[], suits = fits): Pairing['pairs'] {
  for (const pair of pairs.toSorted((a, b) => Number(isExact(b.block)) - Number(isExact(a.block)))) {
    pair.has ??= among.find((it) => suits(pair.block, it) && !pairs.some(({ has }) => has === it));
  }
  return pairs;
}

const unpaired = (value: Json | undefined): Pairing['pairs'] => blocksIn(value).map((block) => ({ block }));

async function networkOf(context: Context, { uuid, name }: NetworkBlock): Promise<string | undefined> {
  if (uuid || typeof name !== 'string') return uuid;
  return (await unlessFailed(networkNamed(context, name), ['not_found', 'ambiguous']))?.id;
}

/** The last outputs say which interfaces the blocks had, so one that has gone is not mistaken for a stranger's beside it. */
async function pairedBefore(
  context: Context,
  { previous, lastOutput }: Change,
  { all, tagged }: Plugged,
): Promise<Pairing['pairs']> {
  if (lastOutput === undefined) {
    const likely = interfacesIn(assign(unpaired(previous), [...tagged, ...all]));
    return assign(
      unpaired(previous),
      all.filter((it) => likely.includes(it)),
    );
  }
  const known = objectsIn(lastOutput) as Interface[];
  const pairs = assign(unpaired(previous), known);
  for (const [at, pair] of pairs.entries()) {
    const inItsPlace = known[at];
    if (pair.has || pair.block.port || !inItsPlace || interfacesIn(pairs).includes(inItsPlace)) continue;
    // Somebody has renamed its network, or changed its address.
    if ([undefined, inItsPlace.uuid].includes(await networkOf(context, pair.block))) pair.has = inItsPlace;
  }
  return pairs.map(({ block, has }) => ({ block, has: has && all.find((it) => isSame(it, has)) }));
}

async function pairAmong(context: Context, server: string, change: Change, plugged: Plugged): Promise<Pairing> {
  const before = await pairedBefore(context, change, plugged);
  const pairs = unpaired(change.to);
  for (const pair of pairs) {
    const isFree = (it: Interface | undefined): boolean => !!it && !interfacesIn(pairs).includes(it);
    pair.has = before.find(({ block, has }) => equal(block, pair.block) && isFree(has))?.has;
  }
  const own = new Set([...interfacesIn(before), ...plugged.tagged]);
  const loose = plugged.all.filter((it) => !interfacesIn(pairs).includes(it));
  const lacking = pairs.filter(({ has }) => !has);

  const [spare, candidates] = [new Set<Interface>(), [] as Interface[]];
  for (const it of loose.filter((each) => own.has(each) || lacking.length > 0)) {
    const attachment = await context.otherOwnerOf(attachmentOf(server, it.port));
    if (attachment) own.delete(it);
    // An attachment that is to go will unplug it.
    if (attachment?.isWanted !== false) candidates.push(it);
    // A stack's port does not stand in for one that Nova makes, as it may be on its way out.
    const wasGiven = plugged.tagged.includes(it) || before.some(({ block, has }) => has === it && block.port);
    const isStacks = wasGiven && (await context.otherOwnerOf({ kind: 'openstack.port', id: it.port }));
    if (change.previous === undefined || (own.has(it) && !isStacks)) spare.add(it);
  }
  const suits = (block: NetworkBlock, it: Interface): boolean => fits(block, it) && (isExact(block) || spare.has(it));
  assign(lacking, candidates, suits);
  // Nova shows a network's name late, and takes its id for it.
  for (const pair of lacking.filter(({ has, block }) => !has && !block.port && candidates.length > 0)) {
    const block = { ...pair.block, uuid: await networkOf(context, pair.block) };
    pair.has = candidates.find((it) => suits(block, it) && !interfacesIn(pairs).includes(it));
  }

  const left = loose.filter((it) => !interfacesIn(pairs).includes(it));
  return { pairs, before, surplus: left.filter((it) => own.has(it)), others: left.filter((it) => !own.has(it)) };
}

const attached = z.object({
  port_id: z.string(),
  net_id: z.string(),
  mac_addr: z.string(),
  fixed_ips: z.array(z.object({ ip_address: z.string() })).nullish(),
  tag: z.string().nullish(),
});

/** A server's own list of addresses is a cache, which lags and has no tags. This one comes from Neutron. */
async function readPlugged(context: Context, { id, interfaces }: Detailed): Promise<Plugged> {
  const schema = z.object({ interfaceAttachments: z.array(attached) });
  const options = { version: { min: NOVA_VERSION, max: TAGS_VERSION } };
  const answer = await service(context, 'compute').getOrMissing(path`/servers/${id}/os-interface`, schema, options);
  const rankOf = ({ mac_addr }: z.infer<typeof attached>): number => {
    const at = interfaces.findIndex(({ mac }) => mac === mac_addr);
    return at < 0 ? interfaces.length : at;
  };
  const listed = (answer?.interfaceAttachments ?? []).toSorted((a, b) => rankOf(a) - rankOf(b));
  const all = listed.map((each) => {
    const ip = (version: number): string =>
      each.fixed_ips?.find(({ ip_address }) => versionOf(ip_address) === version)?.ip_address ?? '';
    const name = interfaces[rankOf(each)]?.name ?? '';
    return { uuid: each.net_id, name, port: each.port_id, mac: each.mac_addr, fixed_ip_v4: ip(4), fixed_ip_v6: ip(6) };
  });
  return { all, tagged: all.filter((_, at) => listed[at]?.tag === TAG) };
}

export const isComplete = ({ pairs, surplus }: Pairing): boolean =>
  surplus.length === 0 && pairs.every(({ has }) => has);

/** It makes a call only where something has changed since the last outputs. */
export async function pairUp(context: Context, server: Detailed, change: Change): Promise<Pairing> {
  const { id, interfaces, ports } = server;
  if (interfaces.length === ports.length && interfaces.every(({ port }) => port)) {
    const pairing = await pairAmong(context, id, change, { all: interfaces, tagged: [] });
    const known = objectsIn(change.lastOutput) as Interface[];
    const isKnown = (it: Interface): boolean => known.some((other) => isSame(it, other));
    if (isComplete(pairing) && pairing.others.every(isKnown)) return pairing;
  }
  server.plugged ??= readPlugged(context, server);
  return pairAmong(context, id, change, await server.plugged);
}
