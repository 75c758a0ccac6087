import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import type { Effect } from '../../core/world.ts';
import { fault, parseBody, refuseNewerFields } from '../errors.ts';
import { createItem, deleteItem, findItem, overQuota, touch } from '../neutron/collection.ts';
import { networks } from '../neutron/networks.ts';
import { ports } from '../neutron/ports.ts';
import type { Port } from '../neutron/state.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { after } from '../timing.ts';
import { tagSchema } from './disks.ts';
import { getServer, type Nic, requireIdle, type Server } from './state.ts';
import { portsOf } from './views.ts';

export const nicOrderSchema = z.strictObject({
  uuid: z.string().optional(),
  port: z.string().nullish(),
  fixed_ip: z.string().optional(),
  tag: tagSchema.optional(),
});

export type NicOrder = z.infer<typeof nicOrderSchema>;

const attachSchema = z.object({
  interfaceAttachment: z.strictObject({
    net_id: z.string().optional(),
    port_id: z.string().optional(),
    fixed_ips: z
      .array(z.object({ ip_address: z.string() }))
      .max(1)
      .optional(),
    tag: tagSchema.optional(),
  }),
});

/** What Nova picks when a request names no network. */
export function defaultNics({ cloud, projectId }: Context): NicOrder[] {
  const usable = [...cloud.neutron.networks.values()].filter(
    (network) => network.project_id === projectId || network.shared,
  );
  if (usable.length > 1) throw fault(409, 'Multiple possible networks found, use a Network ID to be more specific.');
  return usable.map(({ id }) => ({ uuid: id }));
}

/** A boot answers 400 for what is missing or taken, and an attach 404 or 409. */
export function checkNic(
  context: Context,
  { uuid = '', port: portId, fixed_ip: address }: NicOrder,
  missing: number,
): void {
  const { neutron } = context.cloud;
  if (portId) {
    const port = findItem(context, ports, portId);
    if (!port) throw fault(missing, `Port id ${portId} could not be found.`);
    if (port.device_id) throw fault(409, `Port ${portId} is still in use.`);
    return;
  }
  const network = findItem(context, networks, uuid);
  if (!network) throw fault(missing, `Network ${uuid} could not be found.`);
  if (network.subnets.length === 0)
    throw fault(400, `Network ${uuid} requires a subnet in order to boot instances on.`);
  if (address && network.subnets.some((id) => neutron.allocated.has(`${id}/${address}`))) {
    const holder = [...neutron.ports.values()].find((port) => port.fixed_ips.some((ip) => ip.ip_address === address));
    const message = `Fixed IP address ${address} is already in use on instance ${holder?.device_id}.`;
    throw fault(missing === 400 ? 400 : 409, message);
  }
  if (overQuota(context.cloud, ports)) throw fault(403, 'Maximum number of ports exceeded');
}

function emitBinding({ world }: OpenStack, action: Effect['action'], port: Port, server: Server, cause?: string): void {
  world.emit({ action, kind: 'openstack.port', id: port.id, resource: port, holder: server.id, cause });
}

export function plug(context: Context, server: Server, order: NicOrder, groupIds?: string[]): Port {
  const { cloud } = context;
  checkNic(context, order, 404);
  const given = order.port ? cloud.neutron.ports.get(order.port) : undefined;
  const port =
    given ??
    createItem(context, ports, {
      network_id: order.uuid,
      fixed_ips: order.fixed_ip ? [{ ip_address: order.fixed_ip }] : undefined,
      security_groups: groupIds,
    });
  Object.assign(port, { device_id: server.id, device_owner: `compute:${server.zone}`, status: 'ACTIVE' });
  touch(cloud, port);
  server.nics.push({ portId: port.id, madeByNova: !given, tag: order.tag ?? null });
  emitBinding(cloud, 'attach', port, server);
  return port;
}

export function unplug(cloud: OpenStack, server: Server, nic: Nic, cause?: string): void {
  const port = cloud.neutron.ports.get(nic.portId);
  if (port) emitBinding(cloud, 'detach', port, server, cause);
  server.nics = server.nics.filter((other) => other !== nic);
  if (!port) return;
  Object.assign(port, { device_id: '', device_owner: '', status: 'DOWN' });
  touch(cloud, port);
  if (nic.madeByNova) deleteItem(cloud, ports, port, server.id);
}

function interfaceView({ version }: Context, server: Server, port: Port): object {
  return {
    net_id: port.network_id,
    port_id: port.id,
    mac_addr: port.mac_address,
    port_state: port.status,
    fixed_ips: port.fixed_ips,
    ...(version >= 70 && { tag: server.nics.find(({ portId }) => portId === port.id)?.tag ?? null }),
  };
}

function attach(context: Context, id: string): Answer {
  const order = parseBody(context.call, attachSchema).interfaceAttachment;
  refuseNewerFields('interfaceAttachment', order, context.version, { tag: 49 });
  if (order.net_id && order.port_id) throw fault(400, 'Must not input both network_id and port_id');
  const server = getServer(context, id);
  requireIdle(context, server, 'attach_interface', ['active', 'paused', 'stopped']);
  const uuid = order.port_id ? undefined : (order.net_id ?? defaultNics(context)[0]?.uuid);
  const port = plug(context, server, {
    uuid,
    port: order.port_id,
    fixed_ip: order.fixed_ips?.[0]?.ip_address,
    tag: order.tag,
  });
  port.status = 'DOWN';
  after(context.cloud, 'port_attach', [port.id, id], () => {
    if (port.device_id === id) port.status = 'ACTIVE';
  });
  return json(200, { interfaceAttachment: interfaceView(context, server, port) });
}

/** Answers 202 even when the port is not attached. */
function detach(context: Context, id: string, portId: string): Answer {
  const { cloud } = context;
  const server = getServer(context, id);
  requireIdle(context, server, 'detach_interface', ['active', 'paused', 'stopped']);
  after(cloud, 'port_detach', [portId, id], () => {
    const nic = server.nics.find((each) => each.portId === portId);
    if (nic && !cloud.world.failure('port_detach', [portId, id])) unplug(cloud, server, nic);
  });
  return empty(202);
}

export const interfaceRoutes: Routes = {
  'GET /servers/:id/os-interface': (context, id) => {
    const server = getServer(context, id);
    return json(200, {
      interfaceAttachments: portsOf(context.cloud, server).map((port) => interfaceView(context, server, port)),
    });
  },
  'GET /servers/:id/os-interface/:port': (context, id, portId) => {
    const server = getServer(context, id);
    const port = portsOf(context.cloud, server).find((each) => each.id === portId);
    if (!findItem(context, ports, portId)) throw fault(404, `Port id ${portId} could not be found.`);
    if (!port) throw fault(404, `Instance ${id} does not have a port with id ${portId}`);
    return json(200, { interfaceAttachment: interfaceView(context, server, port) });
  },
  'POST /servers/:id/os-interface': attach,
  'DELETE /servers/:id/os-interface/:port': detach,
};
