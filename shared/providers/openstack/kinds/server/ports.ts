import * as z from 'zod';
import { MINUTE } from '../../../../base/index.ts';
import type { Context } from '../../../../sdk/index.ts';
import { service } from '../../client.ts';
import { inDescription } from '../rest/marking.ts';
import type { Server } from '../support/nova.ts';
import { answerText, timeOf } from '../support/schemas.ts';
import { stateOf } from '../support/server-statuses.ts';
import type { ServerSpec } from './schema.ts';

const port = z.object({
  id: z.string(),
  network_id: z.string(),
  device_id: z.string(),
  device_owner: answerText,
  tenant_id: answerText,
  mac_address: z.string(),
  name: answerText,
  description: answerText,
  created_at: answerText,
  fixed_ips: z.array(z.object({ subnet_id: z.string(), ip_address: z.string() })).default([]),
  tags: z.array(z.string()).nullish(),
  port_security_enabled: z.boolean().nullish(),
  security_groups: z
    .array(z.string())
    .nullish()
    .transform((ids) => ids ?? []),
});
export type Port = z.infer<typeof port>;

/** As many ids as fit in a URL that any proxy takes. */
const SERVERS_A_CALL = 80;

/** Nova has made the ports of a server's create by then. */
const BUILD_MS = 30 * MINUTE;

export async function portsOf(context: Context, servers: Server[]): Promise<Port[]> {
  const connected = servers.filter((server) => stateOf(server) !== 'deleting' && Object.keys(server.addresses).length);
  const ports: Port[] = [];
  for (let from = 0; from < connected.length; from += SERVERS_A_CALL) {
    const query = { device_id: connected.slice(from, from + SERVERS_A_CALL).map(({ id }) => id) };
    ports.push(...(await service(context, 'network').list('/ports', 'ports', port, { query })));
  }
  return ports;
}

export const isMarked = ({ description }: { description: string }): boolean =>
  inDescription.split(description).mark !== undefined;

/** How long after the server the port was made, in milliseconds. */
function delayOf(server: Server, { created_at }: Port): number {
  const [portAt, serverAt] = [timeOf(created_at), timeOf(server.created)];
  return portAt === undefined || serverAt === undefined ? 0 : portAt - serverAt;
}

/** Nova does not say which ports it made. They have no name or description, and are no older than the server. */
export function looksGiven(server: Server, port: Port): boolean {
  return port.name !== '' || port.description !== '' || delayOf(server, port) < 0;
}

/** The ports that Nova made for the spec's networks, even if they were named since: the first on each network. */
export function portsMadeFor(server: Server, ports: Port[], { network, network_mode }: Partial<ServerSpec>): Port[] {
  const blocks = network?.length ? network : network_mode === 'none' ? [] : [{}];
  // Nova lists a network's interfaces in the order that they were plugged in. One that was attached later may be older.
  const order = Object.values(server.addresses).flatMap((all) => all.map((it) => it['OS-EXT-IPS-MAC:mac_addr']));
  const rankOf = ({ mac_address }: Port): number =>
    order.includes(mac_address) ? order.indexOf(mac_address) : order.length;
  const free = ports
    .filter(({ id }) => !network?.some((block) => block.port === id))
    .filter((port) => !looksGiven(server, port) || (delayOf(server, port) >= 0 && delayOf(server, port) < BUILD_MS))
    .sort((a, b) => rankOf(a) - rankOf(b));
  return blocks.flatMap(({ port, uuid, name }: NonNullable<typeof network>[number]) => {
    const macs = server.addresses[name ?? '']?.map((address) => address['OS-EXT-IPS-MAC:mac_addr']);
    const at = free.findIndex((it) => (uuid ? it.network_id === uuid : !name || macs?.includes(it.mac_address)));
    return port || at < 0 ? [] : free.splice(at, 1);
  });
}
