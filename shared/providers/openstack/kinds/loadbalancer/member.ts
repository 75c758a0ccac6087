import * as z from 'zod';
import { flag, integer } from '../../../../sdk/fields.ts';
import type { Context, Reference } from '../../../../sdk/index.ts';
import { path, service, unlessMissing } from '../../client.ts';
import { address, addressOrEmpty, canonical, sameAddress } from '../network/addresses.ts';
import { nullable, restKind } from '../rest/index.ts';
import { RESERVED } from '../support/marks.ts';
import { asList, inPlace } from '../support/rules.ts';
import { adminStateUp, id, portNumber } from '../support/schemas.ts';
import { child, classifyConflict } from './family.ts';
import { healthIn } from './health.ts';
import type { Answer } from './octavia.ts';
import * as common from './octavia.ts';
import { withVersions } from './versions.ts';

export const MEMBER = 'openstack.lb_member';

/** Starts the tag on each member that an `lb_members` made. */
export const BATCH_TAG = `${RESERVED}batch=`;

export const isBatched = ({ tags }: Answer): boolean => asList(tags).some((tag) => tag.startsWith(BATCH_TAG));

/** The resource that a member is, or is part of. */
export function resourceOf(pool: string, member: Answer): Reference {
  return isBatched(member) ? { kind: 'openstack.lb_members', id: pool } : { kind: MEMBER, id: `${pool}/${member.id}` };
}

export const memberArgs = {
  address: address().describe('The address that gets the traffic.'),
  protocol_port: portNumber().describe('The port number there.'),
  subnet_id: id().optional().describe("The subnet to reach it on. By default, the load balancer's."),
  weight: integer(0, 256).optional().describe('Its share of the traffic. 1 by default; 0 takes no new connections.'),
  backup: flag().optional().describe('Whether it gets traffic only when all the others are down.'),
  monitor_address: addressOrEmpty().optional().describe('Another address for the monitor to check.'),
  monitor_port: portNumber().optional().describe('Another port number for the monitor to check.'),
  admin_state_up: adminStateUp,
};

/** A pool has at most one member with this. */
export function placeOf(member: Record<string, unknown>): string {
  return `${canonical(member.address)} ${member.protocol_port}`;
}

export const membersUrl = (pool: string): string => path`/lbaas/pools/${pool}/members`;

export async function membersOf(context: Context, pool: string): Promise<Answer[]> {
  const listing = service(context, 'load-balancer').list(membersUrl(pool), 'members', common.answer);
  return (await unlessMissing(listing)) ?? [];
}

const kind = restKind({
  name: MEMBER,
  description: 'One address and port that a pool sends traffic to.',
  ...child,
  path: '/lbaas/pools/:pool_id/members',
  one: 'member',
  schema: z.strictObject({ ...common.namedArgs, pool_id: id().describe('The pool.'), ...memberArgs }),
  fields: {
    ...common.rules,
    address: sameAddress,
    weight: inPlace(1),
    backup: inPlace(false),
    monitor_address: { ...nullable, ...sameAddress },
    monitor_port: nullable,
  },
  outputs: {
    ...common.outputs,
    member_id: { meaning: "Octavia's id for it, without the pool.", read: (raw) => raw.id },
  },
  role: 'part',
  health(context, id) {
    const [pool = '', own = ''] = id.split('/');
    return healthIn(context, pool, async () => {
      const url = membersUrl(pool) + path`/${own}`;
      const found = await service(context, 'load-balancer').getOrMissing(url, z.object({ member: common.answer }));
      return found ? [found.member] : [];
    });
  },
  listed: (raw) => !isBatched(raw),
  refused: (error, { spec, ...call }) =>
    classifyConflict(error, call, async () => {
      const { pool_id = '' } = spec;
      const rival = (await membersOf(call.context, pool_id)).find((other) => placeOf(other) === placeOf(spec));
      return rival && { ...resourceOf(pool_id, rival), leaving: rival.provisioning_status === 'PENDING_DELETE' };
    }),
  lookup: {
    schema: z.strictObject({
      ...common.filters,
      pool_id: id().describe('Its pool.'),
      member_id: id().optional().describe("Octavia's id for it, without the pool."),
      address: address().optional().describe('Its address.'),
      protocol_port: portNumber().optional().describe('Its port number.'),
      weight: integer(0, 256).optional().describe('Its weight.'),
    }),
  },
});

export const member = withVersions(kind);
