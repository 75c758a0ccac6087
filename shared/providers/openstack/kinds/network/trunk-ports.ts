import { type Json, objectsIn } from '../../../../base/index.ts';
import type { Context, Holder, Reference, Sent } from '../../../../sdk/index.ts';
import { path, service, unlessMissing } from '../../client.ts';
import type { Item } from '../rest/index.ts';
import { listedNear } from './cascades.ts';
import type { Port } from './users.ts';

// How a trunk holds its parent port and its sub-ports.

export const asTrunk = (id: unknown): Reference => ({ kind: 'openstack.trunk', id: String(id) });

export const subPortsOf = ({ sub_ports }: Item): Json[] => objectsIn(sub_ports).map(({ port_id = null }) => port_id);

/** While a trunk is switched off, Neutron neither deletes it nor changes its sub-ports. */
export async function switchOn(context: Context, { id }: Item): Promise<Sent> {
  const body = { trunk: { admin_state_up: true } };
  return (await unlessMissing(service(context, 'network').change('PUT', path`/trunks/${id}`, body))) ?? {};
}

export async function removeSubPorts(context: Context, { id }: Item, ports: (Json | undefined)[]): Promise<Sent> {
  const body = { sub_ports: ports.map((port_id) => ({ port_id })) };
  const url = path`/trunks/${id}/remove_subports`;
  return (await unlessMissing(service(context, 'network').change('PUT', url, body))) ?? {};
}

async function asHolder(context: Context, trunk: Item, port: string): Promise<Holder> {
  const owner = await context.otherOwnerOf(asTrunk(trunk.id));
  // The stack's own trunk waits for this port's successor, and then puts itself right.
  const isOwn = owner?.stack === context.mark.stack && owner.isWanted;
  const advice = `it is switched off. To switch it on: openstack network trunk set --enable ${trunk.id}`;
  return {
    name: `trunk ${trunk.id}`,
    link: isOwn ? undefined : asTrunk(trunk.id),
    fixed: isOwn || trunk.admin_state_up ? undefined : advice,
    release: (now) => (trunk.admin_state_up ? removeSubPorts(now, trunk, [port]) : switchOn(now, trunk)),
  };
}

/** Not every driver notes the trunk on a sub-port, so the trunks are listed. */
export async function trunksHolding(context: Context, port: Port): Promise<Holder[]> {
  const [details] = objectsIn([port.trunk_details]);
  if (details) {
    const fixed = "it is that trunk's parent port. Delete the trunk first";
    return [{ name: `trunk ${details.trunk_id}`, link: asTrunk(details.trunk_id), fixed, release: async () => ({}) }];
  }
  const trunks = (await listedNear(context, '/trunks', port)).filter((trunk) => subPortsOf(trunk).includes(port.id));
  return Promise.all(trunks.map((trunk) => asHolder(context, trunk, port.id)));
}
