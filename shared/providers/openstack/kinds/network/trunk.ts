import * as z from 'zod';
import { type Json, type JsonObject, objectsIn, type ProviderError } from '../../../../base/index.ts';
import { blocks, flag, integer, text } from '../../../../sdk/fields.ts';
import { type Context, defineKind } from '../../../../sdk/index.ts';
import { type CloudError, service } from '../../client.ts';
import { type Field, type Item, item, restMembers } from '../rest/index.ts';
import { inPlace } from '../support/rules.ts';
import { addIssue, adminStateUp, id, idFilter } from '../support/schemas.ts';
import * as common from './neutron.ts';
import { args, filters, having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { asTrunk, removeSubPorts, subPortsOf, switchOn } from './trunk-ports.ts';
import { inTheWay, readPort, stillUsed } from './users.ts';

const subPort = z
  .strictObject({
    port_id: id().describe('The port.'),
    segmentation_type: text(z.string().min(1))
      .optional()
      .describe("`vlan`, the default, or `inherit` for the type and the id of the port's network."),
    segmentation_id: integer().optional().describe('The VLAN id that its traffic has on the parent port.'),
  })
  .superRefine(({ segmentation_type = 'vlan', segmentation_id = 0 }, context) => {
    if (segmentation_type === 'vlan' && (segmentation_id < 1 || segmentation_id > 4094))
      addIssue(context, 'segmentation_id', 'Give a VLAN id from 1 to 4094');
  });

const schema = z.strictObject({
  ...args,
  port_id: id().describe('The parent port, which a server is plugged into.'),
  admin_state_up: adminStateUp,
  sub_port: blocks(subPort).optional().describe('All its sub-ports, in any order. A change keeps those that stay.'),
});

type Spec = z.infer<typeof schema>;

const asSent = (blocks: Json | undefined): JsonObject[] =>
  objectsIn(blocks).map((block) => ({ ...block, segmentation_type: block.segmentation_type ?? 'vlan' }));

/** Neutron shows an inherited segment as the network's own type and id. */
function compared(held: Json | undefined, wanted: Json | undefined): { extra: JsonObject[]; lacking: JsonObject[] } {
  const byPort = new Map(objectsIn(held).map((each) => [each.port_id, each]));
  const lacking = asSent(wanted).filter(({ port_id, segmentation_type: type, segmentation_id: segment }) => {
    const it = byPort.get(port_id);
    const isThere = it && (type === 'inherit' || (it.segmentation_type === type && it.segmentation_id === segment));
    if (isThere) byPort.delete(port_id);
    return !isThere;
  });
  return { extra: [...byPort.values()], lacking };
}

const subPorts: Field<Spec> = {
  ...inPlace([]),
  api: 'sub_ports',
  same: ({ from, to }) => Object.values(compared(from, to)).flat().length === 0,
  send: ({ to }) => ({ sub_ports: asSent(to) }),
  async sendAlone({ from, to }, { context, observed: { raw } }, url) {
    const { extra, lacking } = compared(from, to);
    const leaving = extra.map(({ port_id }) => port_id);
    if (!raw.admin_state_up) await switchOn(context, raw);
    else if (leaving.length > 0) await removeSubPorts(context, raw, leaving);
    else return service(context, 'network').change('PUT', `${url}/add_subports`, { sub_ports: lacking });
    return 'unfinished';
  },
};

const BOUND =
  "The cloud's driver makes no trunk on a port that a server has. Give the server the trunk's port_id, so that it comes later";

/** Neutron says the same of a port that is in a trunk as of one that the driver will not take while it is bound. */
async function portTaken(context: Context, error: CloudError, own?: string): Promise<ProviderError | undefined> {
  const port = /^Port (\S+) is/.exec(error.reason)?.[1];
  if (!port || !['ParentPortInUse', 'TrunkPortInUse'].includes(error.type ?? '')) return undefined;
  const held = await readPort(context, port);
  const trunks = held ? await having(context, '/trunks', item, {}, common.nearTo(context, held)) : [];
  const rival = trunks.find((it) => it.port_id === port || (it.id !== own && subPortsOf(it).includes(port)));
  if (!rival && error.type === 'ParentPortInUse' && held?.device_id)
    return error.as('in_use', 'final', `${BOUND}. ${error.message}`);
  return inTheWay(error, [error.type ?? ''], async () => (rival ? asTrunk(rival.id) : 'gone'));
}

const members = restMembers<Spec, Item>({
  name: 'openstack.trunk',
  role: 'part',
  description:
    'Carries the traffic of several ports, each as a VLAN, over one parent port. Deleting it keeps them all.',
  ...common.described,
  path: '/trunks',
  one: 'trunk',
  answer: item,
  schema,
  // `DEGRADED` says that a host has not wired a sub-port, which only a change to the trunk or the host can mend.
  status: common.statusWith({ BUILD: 'pending', DEGRADED: 'ready' }),
  within: ['port_id'],
  coexists: (changed, spec) => changed.includes('port_id') && objectsIn(spec.sub_port).length === 0,
  fields: { ...common.rules, sub_port: subPorts },
  outputs: { status: "Neutron's status. It is `DOWN` until a server has the parent port.", all_tags: common.allTags },
  preflight: preflightOf('trunk', { port_id: 'port' }),
  refused(error, { context, observed }) {
    if (error.type !== 'TrunkInUse' || !observed) return portTaken(context, error, observed?.id);
    return stillUsed(error, async () => {
      const parent = await readPort(context, String(observed.raw.port_id));
      return parent?.device_id ? [{ name: `server ${parent.device_id}, which has its parent port` }] : [];
    });
  },
  lookup: {
    schema: z.strictObject({
      ...filters,
      trunk_id: idFilter,
      project_id: id().optional().describe('The same as `tenant_id`.'),
      port_id: id().optional().describe('The parent port.'),
      admin_state_up: flag().optional().describe('Whether it is switched on.'),
      status: common.statusFilter,
    }),
    removed: common.removedFilters,
    filters: { trunk_id: 'id', project_id: 'tenant_id' },
  },
});

export const trunk = defineKind<Spec, Item>({
  ...members,
  // The engine sees that it is still there, and asks again.
  delete: (context, observed, spec) =>
    observed.raw.admin_state_up ? members.delete(context, observed, spec) : switchOn(context, observed.raw),
});
