import { equalSets, type JsonObject, objectsIn } from '../../../../base/index.ts';
import type { Change, Context, Observed, Sent } from '../../../../sdk/index.ts';
import { CloudError, path, service } from '../../client.ts';
import { isAssociated } from '../network/group-tags.ts';
import { listSecurityGroups, securityGroupNamed } from '../support/names.ts';
import { act } from '../support/nova.ts';
import { asList } from '../support/rules.ts';
import type { Detailed } from './observed.ts';
import { isMarked, looksGiven, type Port } from './ports.ts';

// Groups belong to ports. Nova shows only their names, which can repeat or change, and for all ports together.
// Its own calls change every port, and stop at one that has the group already. So with several, Pawl asks Neutron.

/** The ports that a server's groups are for: those that Nova made, or if it made none, those that it was given. */
function governed(server: Detailed, spec?: JsonObject): Port[] {
  const made = server.ports.filter((port) => !looksGiven(server, port));
  // Any other was plugged in later, as by an interface attachment.
  const given = server.ports.filter(({ id }) => objectsIn(spec?.network).some(({ port }) => port === id));
  const ports = [made, given].find((each) => each.length > 0) ?? server.ports;
  const secured = ports.filter(({ port_security_enabled }) => port_security_enabled !== false);
  return secured.length > 0 ? secured : ports;
}

const areAlike = (ports: Port[]): boolean =>
  ports.every(({ security_groups }) => equalSets(security_groups, ports[0]?.security_groups));

/** Nova's names, if they hold for every port. Otherwise the ids, port after port. */
export function groupsShown(server: Detailed): string[] {
  if (areAlike(server.ports)) return [...new Set(server.security_groups.map(({ name }) => name))].sort();
  return governed(server).flatMap(({ security_groups }) => security_groups);
}

interface Mismatch {
  port: Port;
  /** Ids of the port's groups that stay. */
  kept: string[];
  /** As the spec writes them. */
  missing: string[];
}

/** The first port whose groups are not as wanted. A name stands for any group of the port's that has it. */
async function mismatchIn(
  context: Context,
  server: Detailed,
  change: Change,
  spec?: JsonObject,
): Promise<Mismatch | undefined> {
  const wanted = asList(change.to);
  const ports = governed(server, spec).filter(({ security_groups }) => !equalSets(security_groups, wanted));
  if (ports.length === 0) return undefined;
  const names = new Map((await listSecurityGroups(context)).map(({ id, name }) => [id, name]));
  const isIn = (groups: string[], id: string): boolean => groups.some((it) => it === id || it === names.get(id));
  return ports
    .map((port) => {
      // A port that a stack manages has groups of its own, and loses only those that the server's spec has dropped.
      const stays = (id: string): boolean =>
        isIn(wanted, id) || isAssociated(port, id) || (isMarked(port) && !isIn(asList(change.previous), id));
      const missing = wanted.filter((group) => !port.security_groups.some((id) => isIn([group], id)));
      return { port, kept: port.security_groups.filter(stays), missing };
    })
    .find(({ port, kept, missing }) => missing.length > 0 || kept.length < port.security_groups.length);
}

export async function sameGroups(
  change: Change,
  { raw }: Observed<Detailed>,
  context: Context,
  spec?: JsonObject,
): Promise<boolean> {
  if (areAlike(raw.ports) && equalSets(change.from, change.to)) return true;
  return (await mismatchIn(context, raw, change, spec)) === undefined;
}

/** Makes one call. It adds before it removes, so that no connection that both sets allow is ever cut. */
export async function changeGroups(
  context: Context,
  server: Detailed,
  change: Change,
  spec: JsonObject,
): Promise<Sent> {
  const mismatch = await mismatchIn(context, server, change, spec);
  if (!mismatch) return {};
  const { port, kept, missing } = mismatch;
  const added = await Promise.all(missing.map(async (group) => (await securityGroupNamed(context, group)).id));
  if (server.ports.length > 1) {
    const security_groups = [...new Set([...kept, ...added])];
    return service(context, 'network').change('PUT', path`/ports/${port.id}`, { port: { security_groups } });
  }
  // Nova takes an id for the name. To a name that two groups have it answers 409, as if it were busy.
  const action = added[0]
    ? { addSecurityGroup: { name: added[0] } }
    : { removeSecurityGroup: { name: port.security_groups.find((id) => !kept.includes(id)) } };
  try {
    return await act(context, server.id, action);
  } catch (error) {
    // An earlier call whose answer was lost has landed since the read.
    if (!(error instanceof CloudError) || !/not associated with|Duplicate items/.test(error.reason)) throw error;
    return {};
  }
}
