import * as z from 'zod';
import { integer } from '../../../../sdk/fields.ts';
import type { Context, Holder, Observed } from '../../../../sdk/index.ts';
import { address as ipAddress, sameAddress } from '../../../addresses.ts';
import { compute, unlessMissing } from '../../client.ts';
import { checked, idFrom, nameOf, pathOf } from '../../names.ts';
import { act } from '../../operations.ts';
import { computeKind } from '../support/compute-kind.ts';
import { markInLabels } from '../support/marks.ts';
import { checkNetworks } from '../support/preflight.ts';
import { camel, filled, referenceRule, snake } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { ADDRESSES, NETWORKS, SUBNETWORKS } from './users.ts';

const schema = z.strictObject({
  project: field.project,
  region: field.region,
  name: field.name,
  description: field.description,
  labels: field.labels,
  address: ipAddress().optional().describe('The address. By default Google picks one.'),
  address_type: field.choice('EXTERNAL', 'INTERNAL').optional().describe('By default `EXTERNAL`.'),
  network_tier: field.choice('PREMIUM', 'STANDARD').optional().describe('For an external one. By default `PREMIUM`.'),
  subnetwork: field.optionalText('The subnetwork of an internal one.'),
  purpose: field.optionalText('Such as `SHARED_LOADBALANCER_VIP`. For an internal one, by default `GCE_ENDPOINT`.'),
  network: field.optionalText('The network, for the purposes that take a range.'),
  prefix_length: integer(1, 128).optional().describe('The length of that range.'),
  ip_version: field.choice('IPV4', 'IPV6').optional().describe('By default `IPV4`.'),
  ipv6_endpoint_type: field.choice('VM', 'NETLB').optional().describe('What an external IPv6 range is for.'),
});

const answer = field.resourceAnswer.extend({
  status: z.string(),
  address: field.answerText,
  addressType: z.string().default('EXTERNAL'),
  networkTier: field.answerText,
  subnetwork: field.answerText,
  purpose: field.answerText,
  network: field.answerText,
  prefixLength: z.number().optional(),
  ipVersion: z.string().default('IPV4'),
  ipv6EndpointType: field.answerText,
  users: field.answerTexts,
});
type Address = z.infer<typeof answer>;

const PLAIN = [
  'address',
  'address_type',
  'network_tier',
  'purpose',
  'prefix_length',
  'ip_version',
  'ipv6_endpoint_type',
];

const accessConfigs = z.array(z.object({ name: field.answerText, natIP: field.answerText })).default([]);
const instanceAnswer = field.resourceAnswer.extend({
  networkInterfaces: z.array(z.object({ name: field.answerText, accessConfigs })).default([]),
});

/** Only an instance of its own stack is made to let go, as that is given the successor. */
async function holderOf(context: Context, { raw, mark }: Observed<Address>, user: string): Promise<Holder[]> {
  const isInstance = user.includes('/instances/');
  const name = isInstance ? `instance ${nameOf(user)}` : user;
  const fixed: Holder = { name, fixed: 'take the address off it first', release: async () => ({}) };
  if (!isInstance) return [fixed];
  const instance = await compute(context).getOrMissing(checked(user), instanceAnswer);
  if (!instance) return [];
  const its = markInLabels(instance.labels, user);
  const isOwn = mark?.stack !== undefined && its?.stack === mark.stack && its.installation === mark.installation;
  const [held] = instance.networkInterfaces.flatMap(({ name: networkInterface, accessConfigs: all }) =>
    all
      .filter(({ natIP }) => natIP === raw.address)
      .map(({ name: accessConfig }) => ({ networkInterface, accessConfig })),
  );
  const link = { kind: 'google.instance', id: user };
  if (!held || !isOwn) return [{ ...fixed, link }];
  const release: Holder['release'] = async (changing) =>
    (await unlessMissing(act(changing, user, 'deleteAccessConfig', undefined, held))) ?? {};
  return [{ name, release }];
}

export const address = computeKind<z.infer<typeof schema>, Address>({
  name: 'google.address',
  description: 'A static address in one region, public or internal.',
  role: 'part',
  ...ADDRESSES,
  schema,
  answer,
  // Its labels can be set only once it exists.
  markInDescription: true,
  states: { RESERVING: 'pending', RESERVED: 'ready', IN_USE: 'ready' },
  outputs: {
    address: 'The address.',
    address_id: "Google's number for it.",
    address_type: '`EXTERNAL` or `INTERNAL`.',
    labels: 'The labels.',
    network_tier: '`PREMIUM` or `STANDARD`.',
    subnetwork: 'The id of the subnetwork, or empty.',
    network: 'The id of the network, or empty.',
    purpose: 'What it is for, or empty.',
    prefix_length: 'The length of a range, or empty.',
    status: '`RESERVED` or `IN_USE`, when it was last read.',
    users: 'The ids of what used it then.',
  },
  fields: { description: { cleared: '' }, address: sameAddress, subnetwork: referenceRule, network: referenceRule },
  filters: { labels: field.labelFilter, address: field.optionalText('The address.') },
  view: (raw) => ({
    status: raw.status,
    fields: { ...snake(raw, [...PLAIN, 'labels']), subnetwork: pathOf(raw.subnetwork), network: pathOf(raw.network) },
    outputs: { address_id: raw.id, users: raw.users.map(pathOf) },
  }),
  insert: async (
    _context,
    { project: _project, region: _region, labels: _labels, subnetwork, network, ...plain },
    where,
  ) => ({
    ...camel(plain),
    subnetwork: subnetwork && idFrom(subnetwork, SUBNETWORKS, where),
    network: network && idFrom(network, NETWORKS, where),
  }),
  checks: (context, { spec, replaces }, where) => ({
    [spec.subnetwork ? 'subnetwork' : 'network']: () => replaces && checkNetworks(context, where, [spec]),
  }),
  holders: async (context, observed) =>
    (await Promise.all(observed.raw.users.map((user) => holderOf(context, observed, pathOf(user))))).flat(),
  // A public address that is released cannot be asked for again, and an internal one takes no tier.
  specOf: ({ fields, raw }) =>
    filled({ ...fields, [raw.addressType === 'EXTERNAL' ? 'address' : 'network_tier']: undefined }),
});
