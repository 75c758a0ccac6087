import * as z from 'zod';
import { integer } from '../../../../sdk/fields.ts';
import { pathOf } from '../../names.ts';
import { start } from '../../operations.ts';
import { computeKind, type Update } from '../support/compute-kind.ts';
import { camel, snake } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { blockerOf, NETWORKS, usersOf } from './users.ts';

const ORDER = 'network_firewall_policy_enforcement_order';

const schema = z.strictObject({
  project: field.project,
  name: field.name,
  description: field.description,
  auto_create_subnetworks: field.optionalFlag('Whether Google makes a subnetwork in each region. By default true.'),
  routing_mode: field.choice('REGIONAL', 'GLOBAL').optional().describe('Where its routers advertise routes.'),
  mtu: integer(1300, 8896).optional().describe('The largest packet, in bytes. By default 1460.'),
  [ORDER]: field
    .choice('AFTER_CLASSIC_FIREWALL', 'BEFORE_CLASSIC_FIREWALL')
    .optional()
    .describe('Whether firewall policies come after firewall rules, as by default, or before them.'),
  enable_ula_internal_ipv6: field.optionalFlag('Whether it has an internal IPv6 range.'),
  internal_ipv6_range: field.optionalText('That range, a /48 in `fd20::/20`. By default Google picks one.'),
});
type Spec = z.infer<typeof schema>;

const answer = field.resourceAnswer.extend({
  autoCreateSubnetworks: z.boolean().default(false),
  routingConfig: z.object({ routingMode: z.string().default('REGIONAL') }).prefault({}),
  mtu: z.number().default(1460),
  networkFirewallPolicyEnforcementOrder: z.string().default('AFTER_CLASSIC_FIREWALL'),
  enableUlaInternalIpv6: z.boolean().default(false),
  internalIpv6Range: field.answerText,
  gatewayIPv4: field.answerText,
  subnetworks: field.answerTexts,
});
type Network = z.infer<typeof answer>;

const patching = (name: string, bodyOf = (to: unknown): object => camel({ [name]: to })): Update<Spec, Network> => ({
  fields: [name],
  send: ({ context, id, changes: [{ to }] }) => start(context, { method: 'PATCH', path: id, body: bodyOf(to) }),
});

/** Google gives those that it makes the network's name, and deletes them with it. */
function subnetworksOf({ name, autoCreateSubnetworks, subnetworks }: Network, areAutomatic: boolean): string[] {
  return subnetworks.map(pathOf).filter((id) => (autoCreateSubnetworks && id.endsWith(`/${name}`)) === areAutomatic);
}

export const network = computeKind<Spec, Network>({
  name: 'google.network',
  namedBy: ['network', 'network_interface.network'],
  description: 'A VPC network.',
  ...NETWORKS,
  schema,
  answer,
  markInDescription: true,
  states: { READY: 'ready' },
  outputs: {
    network_id: "Google's number for it.",
    auto_create_subnetworks: 'Whether Google makes its subnetworks.',
    routing_mode: '`REGIONAL` or `GLOBAL`.',
    mtu: 'The largest packet, in bytes.',
    internal_ipv6_range: 'Its internal IPv6 range, or empty.',
    gateway_ipv4: 'The gateway of a legacy network, or empty.',
    subnetworks: 'The ids of its subnetworks, when it was last read.',
  },
  fields: {
    description: { cleared: '' },
    routing_mode: { inPlace: true },
    mtu: { inPlace: true },
    enable_ula_internal_ipv6: { inPlace: true },
    [ORDER]: { inPlace: true, cleared: 'AFTER_CLASSIC_FIREWALL' },
  },
  view: (raw) => ({
    status: 'READY',
    fields: {
      ...snake(raw, ['auto_create_subnetworks', 'mtu', ORDER, 'enable_ula_internal_ipv6', 'internal_ipv6_range']),
      routing_mode: raw.routingConfig.routingMode,
    },
    outputs: { network_id: raw.id, gateway_ipv4: raw.gatewayIPv4, subnetworks: raw.subnetworks.map(pathOf).sort() },
  }),
  insert: async (_context, { project: _project, routing_mode: routingMode, ...plain }) => ({
    // Without it, Google would make a legacy network.
    autoCreateSubnetworks: true,
    ...camel(plain),
    routingConfig: routingMode && { routingMode },
  }),
  updates: [
    patching('routing_mode', (routingMode) => ({ routingConfig: { routingMode } })),
    patching('mtu'),
    patching('enable_ula_internal_ipv6'),
    patching(ORDER),
  ],
  takesWith: async (_context, { raw }) => subnetworksOf(raw, true).map((id) => ({ kind: 'google.subnetwork', id })),
  blockers: async (context, { id, raw }) => [
    ...subnetworksOf(raw, false).map((each) => blockerOf('subnetwork', each)),
    ...(await usersOf(context, [id, ...subnetworksOf(raw, true)], ['instance', 'firewall', 'address'])),
  ],
});
