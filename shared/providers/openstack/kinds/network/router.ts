import * as z from 'zod';
import type { JsonObject } from '../../../../base/index.ts';
import { blocks, flag, textList } from '../../../../sdk/fields.ts';
import { type Change, defineKind, type Holder, option } from '../../../../sdk/index.ts';
import { type Field, item, restMembers, type Sending } from '../rest/index.ts';
import { anyOrder, bothEmpty, filled } from '../support/rules.ts';
import { addIssue, adminStateUp, id, idFilter, idOrEmpty } from '../support/schemas.ts';
import { canonical } from './addresses.ts';
import { portsUsing, routedThrough } from './blockers.ts';
import { associationsWith, goneWithPort } from './cascades.ts';
import { addressRequests, match, request, requestsIn } from './fixed-ips.ts';
import * as common from './neutron.ts';
import { args, filters } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { interfaceAsHolder } from './router-interface.ts';
import { heldAddress, inTheWay, isInterface, portsWith, stillUsed } from './users.ts';

const vendorOptions = z.strictObject({
  set_router_gateway_after_create: flag().optional().describe('Whether the gateway is set by a call of its own.'),
});

const GATEWAY_SETTINGS = ['enable_snat', 'external_fixed_ip', 'external_subnet_ids', 'external_qos_policy_id'];

const schema = z
  .strictObject({
    ...args,
    admin_state_up: adminStateUp,
    distributed: flag().optional().describe('Whether it is distributed, for an administrator.'),
    external_network_id: idOrEmpty().optional().describe('The external network of its gateway.'),
    enable_snat: flag().optional().describe('Whether the gateway translates source addresses. It does, by default.'),
    external_fixed_ip: addressRequests().optional().describe("An entry for each of the gateway's addresses."),
    external_subnet_ids: textList(z.string().min(1))
      .optional()
      .describe('External subnets, tried in order when it is made, until one has an address for the gateway.'),
    external_qos_policy_id: idOrEmpty().optional().describe('The QoS policy of the gateway.'),
    availability_zone_hints: common.zoneHints,
    flavor_id: id().optional().describe('The router flavor.'),
    vendor_options: blocks(vendorOptions, 1).optional().describe('Ways round the habits of some clouds.'),
    value_specs: common.valueSpecs,
  })
  .superRefine((spec, context) => {
    for (const field of GATEWAY_SETTINGS) {
      if (field in filled(spec) && !spec.external_network_id) addIssue(context, field, 'It needs external_network_id');
    }
    if (spec.external_fixed_ip?.length && spec.external_subnet_ids?.length) {
      addIssue(context, 'external_subnet_ids', 'Give external_fixed_ip or external_subnet_ids, not both');
    }
  });

const answer = item.extend({
  external_gateway_info: z
    .object({
      network_id: z.string(),
      enable_snat: z.boolean().optional(),
      qos_policy_id: z.string().nullish(),
      external_fixed_ips: z.array(heldAddress).default([]),
    })
    .nullish(),
});

type Spec = z.infer<typeof schema>;
type Router = z.infer<typeof answer>;

/** The gateway is one value in the API, so a change to any part of it sends it whole. */
async function gateway({ field, to, previous }: Change, sending: Sending<Spec, Router>): Promise<JsonObject> {
  const { context, spec, observed } = sending;
  const held = observed?.raw.external_gateway_info;
  const network_id = spec.external_network_id;
  if (!observed && (!network_id || spec.vendor_options?.[0]?.set_router_gateway_after_create)) return {};
  if (!network_id) return { external_gateway_info: {} };

  const stays = held?.network_id === network_id;
  const first = stays ? [] : (spec.external_subnet_ids ?? []).slice(0, 1).map((subnet_id) => ({ subnet_id }));
  const wanted = [...requestsIn(spec.external_fixed_ip), ...first];
  const before = field === 'external_fixed_ip' ? requestsIn(previous) : wanted;
  const { granted } = match(wanted, stays ? held.external_fixed_ips : [], before);
  // Left out, SNAT would go back to the cloud's default. Members may not send it at all.
  const keptSnat = held?.enable_snat === false && field !== 'enable_snat' ? false : undefined;
  const info = {
    network_id,
    enable_snat: spec.enable_snat ?? (field === 'enable_snat' ? to : keptSnat),
    qos_policy_id: spec.external_qos_policy_id || (field === 'external_qos_policy_id' && observed ? null : undefined),
    external_fixed_ips: wanted.length > 0 ? await request(context, network_id, wanted, granted) : undefined,
  };
  return { external_gateway_info: info };
}

const ofGateway = (rule: Field<Spec, Router>): Field<Spec, Router> => ({ inPlace: true, send: gateway, ...rule });

const ANYWHERE = ['0.0.0.0/0'];

const members = restMembers({
  name: 'openstack.router',
  description: 'A Neutron router, with its gateway. `openstack.router_interface` joins subnets to it.',
  ...common.described,
  path: '/routers',
  one: 'router',
  answer,
  schema,
  removed: { external_gateway: 'Use "external_network_id"' },
  status: common.statusWith({ ALLOCATING: 'pending' }),
  createFirst: true,
  conflicts: ({ raw }, spec) =>
    (raw.external_gateway_info?.external_fixed_ips ?? []).some((held) =>
      spec.external_fixed_ip?.some(({ ip_address }) => canonical(ip_address) === canonical(held.ip_address)),
    ),
  defaults: common.extraFields,
  fields: {
    distributed: {
      whyReplaced: 'Neutron changes it only while the router is switched off, and only for an administrator.',
    },
    ...common.rules,
    external_network_id: ofGateway({
      read: (raw) => raw.external_gateway_info?.network_id ?? null,
      cleared: null,
      same: bothEmpty,
    }),
    enable_snat: ofGateway({
      read: (raw) => raw.external_gateway_info?.enable_snat ?? null,
      cleared: true,
      same: ({ from }) => from === null,
    }),
    external_qos_policy_id: ofGateway({
      read: (raw) => raw.external_gateway_info?.qos_policy_id ?? null,
      cleared: null,
      same: bothEmpty,
    }),
    external_fixed_ip: ofGateway({
      read: (raw) => raw.external_gateway_info?.external_fixed_ips ?? [],
      same({ to }, { raw }) {
        const { granted, spare } = match(requestsIn(to), raw.external_gateway_info?.external_fixed_ips ?? [], []);
        return granted.length === 0 || (granted.every(Boolean) && spare.length === 0);
      },
    }),
    external_subnet_ids: { ...option, api: false },
    vendor_options: { ...option, api: false },
    availability_zone_hints: anyOrder,
  },
  outputs: {
    status: "Neutron's status.",
    routes: 'Its static routes, each with `destination` and `nexthop`.',
    all_tags: common.allTags,
  },
  // Members may not ask for these, so a spec that had them could not make the router again.
  specOf: ({ fields }) => filled({ ...fields, external_fixed_ip: [], enable_snat: fields.enable_snat && undefined }),
  preflight: preflightOf('router', { external_network_id: 'network', external_qos_policy_id: 'QoS policy' }),
  async holders(context, { id }): Promise<Holder[]> {
    const holders = (await portsWith(context, { device_id: id })).filter(isInterface).map(async (port) => {
      const holder = interfaceAsHolder(port);
      const [lost] = holder.fixed ? [] : await goneWithPort(context, port);
      return lost ? { ...holder, fixed: `removing that would delete ${lost.kind} ${lost.id}` } : holder;
    });
    return Promise.all(holders);
  },
  takesWith: (context, { id }) => associationsWith(context, 'router', id),
  blockers: (context, { id }) => routedThrough(context, id, ANYWHERE),
  refused(error, { action, context, observed }) {
    if (!observed) return undefined;
    if (action === 'delete')
      return stillUsed(error, () => portsUsing(context, { device_id: observed.id }, {}, isInterface));
    return inTheWay(error, ['RouterExternalGatewayInUseByFloatingIp'], async () => {
      const [first] = await routedThrough(context, observed.id, ANYWHERE);
      return first?.resources[0] ?? 'gone';
    });
  },
  lookup: {
    schema: z.strictObject({
      ...filters,
      router_id: idFilter,
      status: common.statusFilter,
      admin_state_up: flag().optional().describe('Whether it is switched on.'),
      distributed: flag().optional().describe('Whether it is distributed.'),
      enable_snat: flag().optional().describe('Whether its gateway translates source addresses.'),
      external_network_id: id().optional().describe('The external network of its gateway.'),
      flavor_id: id().optional().describe('The router flavor.'),
    }),
    removed: common.removedFilters,
    filters: {
      router_id: 'id',
      distributed: ({ raw }, wanted) => !raw.distributed === !wanted,
    },
  },
});

export const router = defineKind<Spec, Router>({
  ...members,
  create: (context, spec) =>
    common.onFirstWithRoom(spec.external_subnet_ids ?? [], (subnet) =>
      members.create(context, { ...spec, external_subnet_ids: subnet ? [subnet] : [] }),
    ),
});
