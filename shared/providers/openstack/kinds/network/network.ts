import * as z from 'zod';
import { equal, type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { blocks, flag, integer, text } from '../../../../sdk/fields.ts';
import { type Change, Conflict } from '../../../../sdk/index.ts';
import { type Field, type Item, item, nullable, restKind, type Sending } from '../rest/index.ts';
import { anyOrder, bothEmpty, filled, inPlace } from '../support/rules.ts';
import { adminStateUp, idFilter, idOrEmpty } from '../support/schemas.ts';
import { canonical, cidr } from './addresses.ts';
import { portsOnNetwork } from './blockers.ts';
import { asPolicy, goneWithNetwork, policiesOn } from './cascades.ts';
import * as common from './neutron.ts';
import { args, filters, having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { inTheWay, portsWith, stillUsed } from './users.ts';

const segment = z.strictObject({
  network_type: text().optional().describe('The type, such as `flat`, `vlan` or `vxlan`.'),
  physical_network: text().optional().describe('The physical network that carries it.'),
  segmentation_id: integer().optional().describe('Its id there, such as a VLAN id.'),
});

const schema = z.strictObject({
  ...args,
  admin_state_up: adminStateUp,
  shared: flag().optional().describe('Whether every project may use it.'),
  external: flag().optional().describe('Whether routers and floating IPs can use it as their way out.'),
  segments: blocks(segment).optional().describe('The provider segments, for an administrator.'),
  availability_zone_hints: common.zoneHints,
  transparent_vlan: flag().optional().describe('Whether it passes VLAN tags through.'),
  port_security_enabled: flag().optional().describe('Whether its new ports get port security.'),
  mtu: integer(68).optional().describe('The largest packet, in bytes.'),
  dns_domain: text(z.string().regex(/^$|\.$/, 'Must end in a dot'))
    .optional()
    .describe("The domain that its ports' names are published in. It ends in a dot."),
  qos_policy_id: idOrEmpty().optional().describe('The QoS policy of its ports.'),
  value_specs: common.valueSpecs,
});

const SEGMENT_FIELDS = Object.keys(segment.shape);

/** Only an administrator sees them. One segment is shown, and sent, as fields of the network itself. */
function segmentsOf(raw: Item): Json | undefined {
  const shown = raw.segments ? objectsIn(raw.segments) : raw['provider:network_type'] ? [raw as JsonObject] : undefined;
  return shown?.map((each) => filled(Object.fromEntries(SEGMENT_FIELDS.map((key) => [key, each[`provider:${key}`]]))));
}

function sendSegments({ to }: Change, { observed }: Sending<unknown, Item>): JsonObject {
  if (observed) return { 'provider:segmentation_id': objectsIn(to)[0]?.segmentation_id };
  const [first = {}, ...more] = objectsIn(to).map((each) =>
    Object.fromEntries(Object.entries(each).flatMap(([key, value]) => (value ? [[`provider:${key}`, value]] : []))),
  );
  return more.length > 0 ? { segments: [first, ...more] } : first;
}

function sameSegments({ from, to }: Change): boolean {
  const [held, wanted] = [objectsIn(from), objectsIn(to)];
  const fits = (desired: JsonObject): boolean =>
    held.some((each) => Object.entries(desired).every(([key, value]) => !value || equal(each[key], value)));
  return wanted.length === 0 || (wanted.length === held.length && wanted.every(fits));
}

/** All that Neutron changes of a network's segments is the VLAN id of its only one. */
function isOtherVlanId({ from, to }: Change): boolean {
  const [[held, ...others], [{ segmentation_id, ...rest } = {}, ...more]] = [objectsIn(from), objectsIn(to)];
  const isVlan = held?.network_type === 'vlan' && others.length + more.length === 0;
  return isVlan && Boolean(segmentation_id) && Object.entries(rest).every(([key, it]) => !it || it === held[key]);
}

const segments: Field<unknown> = {
  read: segmentsOf,
  send: sendSegments,
  same: sameSegments,
  inPlaceIf: isOtherVlanId,
  whyReplaced: "Neutron changes only the `segmentation_id` of a network's one VLAN segment.",
};

/** Neutron would delete every policy that makes it external for a project. The one for all is the flag itself. */
const external: Field<unknown> = {
  ...inPlace(false),
  api: 'router:external',
  async send({ to }, { context, observed }) {
    const policies = observed && !to ? await policiesOn(context, observed.id) : [];
    const lost = policies.find(({ action, target_tenant }) => action === 'access_as_external' && target_tenant !== '*');
    if (!lost) return { 'router:external': to };
    const message = `"external: false" would delete RBAC policy ${lost.id}. Remove that first, or leave "external" out`;
    throw new Conflict(asPolicy(lost), message);
  },
};

export const network = restKind({
  name: 'openstack.network',
  namedBy: ['network.name', 'pool', 'fixed_network', 'external_network_id'],
  description:
    'A Neutron network. Deleting it waits for its ports to go, and takes its subnets and RBAC policies with it.',
  ...common.described,
  path: '/networks',
  one: 'network',
  answer: item,
  schema,
  status: common.statusWith({ BUILD: 'pending' }),
  createFirst: true,
  conflicts: (_, spec) => spec.segments !== undefined || spec.value_specs !== undefined,
  defaults: common.extraFields,
  fields: {
    ...common.rules,
    shared: inPlace(false),
    external,
    segments,
    availability_zone_hints: anyOrder,
    transparent_vlan: { api: 'vlan_transparent', same: bothEmpty },
    port_security_enabled: inPlace(true),
    mtu: inPlace(),
    dns_domain: {
      ...inPlace(''),
      ...common.sentIfGiven,
      same: ({ from, to }) => String(from ?? '').toLowerCase() === String(to).toLowerCase(),
    },
    qos_policy_id: nullable,
  },
  outputs: { status: "Neutron's status.", subnets: 'The ids of its subnets.', all_tags: common.allTags },
  preflight: preflightOf('network', { qos_policy_id: 'QoS policy' }),
  takesWith: (context, { raw }) => goneWithNetwork(context, raw),
  blockers: (context, { id }) => portsOnNetwork(context, id),
  async refused(error, { action, context, observed }) {
    if (!observed) return undefined;
    if (action === 'delete') return stillUsed(error, () => portsOnNetwork(context, observed.id));
    return inTheWay(error, ['ExternalNetworkInUse'], async () => {
      const [gateway] = await portsWith(context, { network_id: observed.id, device_owner: 'network:router_gateway' });
      return gateway && { kind: 'openstack.router', id: gateway.device_id };
    });
  },
  lookup: {
    schema: z.strictObject({
      ...filters,
      network_id: idFilter,
      status: common.statusFilter,
      external: flag().optional().describe('Whether it is an external network.'),
      shared: flag().optional().describe('Whether it is shared.'),
      transparent_vlan: flag().optional().describe('Whether it passes VLAN tags through.'),
      mtu: integer().optional().describe('The MTU.'),
      matching_subnet_cidr: cidr().optional().describe('The CIDR of one of its subnets.'),
    }),
    removed: common.removedFilters,
    filters: {
      network_id: 'id',
      transparent_vlan: ({ raw }, wanted) => !raw.vlan_transparent === !wanted,
      matching_subnet_cidr: {
        async keep(found, wanted, context) {
          const subnets = await having(context, '/subnets', item, {}, { fields: ['id', 'network_id', 'cidr'] });
          const matching = subnets.filter((each) => canonical(each.cidr) === canonical(wanted));
          return found.filter(({ id }) => matching.some(({ network_id }) => network_id === id));
        },
      },
    },
  },
});
