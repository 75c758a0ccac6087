import * as z from 'zod';
import { type Answer, json, type Refusal } from '../../core/http.ts';
import { parseBody, validate } from '../errors.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { type Collection, type Fields, getItem, touch } from './collection.ts';
import { badRequest, invalidInput, neutronFault, portInUse } from './errors.ts';
import { ports } from './ports.ts';
import type { Port, SubPort, Trunk } from './state.ts';

const subPortList = z.array(
  z.object({ port_id: z.string(), segmentation_type: z.string().optional(), segmentation_id: z.number().optional() }),
);
const createSchema = z.object({ port_id: z.string(), sub_ports: subPortList.default([]) });
const actionSchema = z.object({ sub_ports: subPortList });

const trunkOn = ({ neutron }: OpenStack, port: string): Trunk | undefined =>
  [...neutron.trunks.values()].find(({ port_id }) => port_id === port);

const trunkWith = ({ neutron }: OpenStack, port: string): Trunk | undefined =>
  [...neutron.trunks.values()].find(({ sub_ports }) => sub_ports.some(({ port_id }) => port_id === port));

/** What a parent port shows of its trunk. */
export function trunkDetails(cloud: OpenStack, { id }: Port): Fields {
  const trunk = trunkOn(cloud, id);
  return trunk ? { trunk_details: { trunk_id: trunk.id, sub_ports: trunk.sub_ports } } : {};
}

export function checkNotTrunked(cloud: OpenStack, { id }: Port): void {
  const [below, above] = [trunkWith(cloud, id), trunkOn(cloud, id)];
  if (below) throw neutronFault(409, 'PortInUseAsSubPort', `Port ${id} is currently a subport for trunk ${below.id}.`);
  if (above)
    throw neutronFault(409, 'PortInUseAsTrunkParent', `Port ${id} is currently a parent port for trunk ${above.id}.`);
}

const noParent = (id: string): Refusal =>
  neutronFault(409, 'ParentPortInUse', `Port ${id} is currently in use and is not eligible for use as a parent port.`);

function freePort(context: Context, id: string): Port {
  if (trunkWith(context.cloud, id)) throw neutronFault(409, 'TrunkPortInUse', `Port ${id} is in use by another trunk.`);
  if (trunkOn(context.cloud, id)) throw noParent(id);
  return getItem(context, ports, id);
}

const isFrozen = ({ neutron }: OpenStack, parent: string): boolean =>
  !neutron.trunksBoundPorts && Boolean(neutron.ports.get(parent)?.device_id);

function checkEnabled({ id, admin_state_up }: Trunk): void {
  if (!admin_state_up) throw neutronFault(409, 'TrunkDisabled', `Trunk ${id} is currently disabled.`);
}

/** The trunk's sub-ports once these are added. */
function withSubPorts(context: Context, trunk: Trunk, added: z.infer<typeof subPortList>): SubPort[] {
  const { networks, ports: all } = context.cloud.neutron;
  const networkOf = (port: string): Fields => networks.get(all.get(port)?.network_id ?? '') ?? {};
  const result = [...trunk.sub_ports];
  for (const { port_id, ...asked } of added) {
    if (port_id === trunk.port_id) throw noParent(port_id);
    const [own, parent] = [networkOf(port_id), networkOf(trunk.port_id)];
    if (Number(own.mtu) > Number(parent.mtu)) {
      const message = `MTU ${own.mtu} of subport ${port_id} cannot be greater than MTU ${parent.mtu} of trunk ${trunk.port_id}.`;
      throw neutronFault(409, 'SubPortMtuGreaterThanTrunkPortMtu', message);
    }
    const inherits = asked.segmentation_type === 'inherit';
    const type = inherits ? (own['provider:network_type'] ?? 'vxlan') : asked.segmentation_type;
    const segment = Number(inherits ? own['provider:segmentation_id'] : asked.segmentation_id);
    if (type !== 'vlan') throw invalidInput(`Unknown segmentation_type '${type}'`);
    if (!(segment >= 1 && segment <= 4094)) throw invalidInput(`Segmentation ID '${segment}' is not in range`);
    const port = freePort(context, port_id);
    if (port.device_id) throw portInUse(port);
    if (result.some((other) => other.port_id === port_id))
      throw invalidInput(`Non unique UUID for subport: '${port_id}'`);
    if (result.some((other) => other.segmentation_id === segment)) {
      const message = `segmentation_type vlan and segmentation_id ${segment} already in use on trunk ${trunk.id}.`;
      throw neutronFault(409, 'DuplicateSubPort', message);
    }
    result.push({ port_id, segmentation_type: type, segmentation_id: segment });
  }
  return result;
}

export const trunks: Collection<Trunk> = {
  singular: 'trunk',
  title: 'Trunk',
  items: (cloud) => cloud.neutron.trunks,
  plain: ['admin_state_up'],
  special: ['port_id', 'sub_ports'],
  fixed: ['port_id', 'sub_ports'],
  create(context, base, fields) {
    const { port_id, sub_ports } = validate(fields, createSchema, badRequest);
    if (isFrozen(context.cloud, freePort(context, port_id).id)) throw noParent(port_id);
    const trunk: Trunk = { ...base, port_id, admin_state_up: true, status: 'ACTIVE', sub_ports: [] };
    return { ...trunk, sub_ports: withSubPorts(context, trunk, sub_ports) };
  },
  checkDelete(cloud, trunk) {
    checkEnabled(trunk);
    if (isFrozen(cloud, trunk.port_id)) throw neutronFault(409, 'TrunkInUse', `Trunk ${trunk.id} is currently in use.`);
  },
};

function withoutSubPorts(_: Context, { id, sub_ports }: Trunk, removed: z.infer<typeof subPortList>): SubPort[] {
  const absent = removed.find(({ port_id }) => !sub_ports.some((held) => held.port_id === port_id));
  if (absent)
    throw neutronFault(404, 'SubPortNotFound', `SubPort ${absent.port_id} on trunk ${id} could not be found.`);
  return sub_ports.filter((held) => !removed.some(({ port_id }) => port_id === held.port_id));
}

function changeSubPorts(context: Context, id: string, change: typeof withSubPorts): Answer {
  const trunk = getItem(context, trunks, id);
  checkEnabled(trunk);
  trunk.sub_ports = change(context, trunk, parseBody(context.call, actionSchema, badRequest).sub_ports);
  touch(context.cloud, trunk);
  return json(200, trunk);
}

export const subPortRoutes: Routes = {
  'PUT /trunks/:id/add_subports': (context, id) => changeSubPorts(context, id, withSubPorts),
  'PUT /trunks/:id/remove_subports': (context, id) => changeSubPorts(context, id, withoutSubPorts),
};
