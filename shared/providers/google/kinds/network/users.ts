// What keeps Google from deleting a network or a subnetwork.

import * as z from 'zod';
import { type Blocker, type Context, everyPage } from '../../../../sdk/index.ts';
import { unlessForbidden } from '../../client.ts';
import { type Collection, nameOf, pathOf, whereIs } from '../../names.ts';
import { INSTANCES } from '../support/attachments.ts';
import { idOf, pageOfProject } from '../support/listing.ts';
import { answerText, resourceAnswer } from '../support/schemas.ts';

export const NETWORKS: Collection = { collection: 'networks', scope: 'global' };
export const SUBNETWORKS: Collection = { collection: 'subnetworks', scope: 'region' };
export const FIREWALLS: Collection = { collection: 'firewalls', scope: 'global' };
export const ADDRESSES: Collection = { collection: 'addresses', scope: 'region' };

const placed = z.object({ network: answerText, subnetwork: answerText });
const userAnswer = resourceAnswer.extend({
  ...placed.shape,
  networkInterfaces: z.array(placed).default([]),
  metadata: z.object({ items: z.array(z.object({ key: z.string() })).default([]) }).prefault({}),
});
type User = z.infer<typeof userAnswer>;

const USERS = { instance: INSTANCES, firewall: FIREWALLS, address: ADDRESSES };

/** A group or a cluster makes these, and deletes them as it goes. */
const isMember = ({ name, description, metadata }: User): boolean =>
  metadata.items.some(({ key }) => key === 'created-by') ||
  /^gke-/.test(name) ||
  description.includes('kubernetes.io/');

/** Only those of its own project. With a Shared VPC, Google's refusal names the others. */
export async function usersOf(
  context: Context,
  ids: [string, ...string[]],
  kinds: (keyof typeof USERS)[],
): Promise<Blocker[]> {
  const isIn = ({ network, subnetwork }: z.infer<typeof placed>): boolean =>
    [network, subnetwork].some((link) => ids.includes(pathOf(link)));
  const found = kinds.map(async (kind) => {
    const all = everyPage((cursor) => pageOfProject(context, USERS[kind], whereIs(ids[0]), userAnswer, cursor));
    const users = ((await unlessForbidden(all)) ?? []).filter((it) => [it, ...it.networkInterfaces].some(isIn));
    return users.filter((it) => !isMember(it)).map((it) => blockerOf(kind, idOf(it)));
  });
  return (await Promise.all(found)).flat();
}

export const blockerOf = (kind: string, id: string): Blocker => ({
  name: `${kind} ${nameOf(id)}`,
  resources: [{ kind: `google.${kind}`, id }],
});
