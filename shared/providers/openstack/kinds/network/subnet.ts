import * as z from 'zod';
import { equal, equalSets, type Json, objectsIn } from '../../../../base/index.ts';
import { blocks, flag, integer, number, textList } from '../../../../sdk/fields.ts';
import { item, restKind } from '../rest/index.ts';
import { byNameRegex, nameRegex } from '../support/pattern.ts';
import { anyOrder, asList, filled, inPlace } from '../support/rules.ts';
import { addIssue, id, idFilter } from '../support/schemas.ts';
import { address, canonical, cidr, overlap, sameAddress, usualGateway, versionOf } from './addresses.ts';
import { portsOnSubnet } from './blockers.ts';
import * as common from './neutron.ts';
import { args, filters, having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { mergedRoutes, routesRule } from './route-lists.ts';
import { awaitingRoom } from './subnet-pool.ts';
import { inTheWay, stillUsed } from './users.ts';

const pool = z.strictObject({
  start: address().describe('The first address.'),
  end: address().describe('The last address.'),
});
const route = z.strictObject({
  destination: cidr().describe('The range that it leads to.'),
  nexthop: address().describe('The address of the next router.'),
});
const ipVersion = number(z.literal([4, 6])).optional();
const ipv6Mode = z.enum(['dhcpv6-stateful', 'dhcpv6-stateless', 'slaac']).optional();

const schema = z
  .strictObject({
    ...args,
    network_id: id().describe('The network.'),
    cidr: cidr().optional().describe('The range of addresses. Needed unless it comes from a subnet pool.'),
    subnetpool_id: id().optional().describe('The subnet pool to take the range from.'),
    prefix_length: integer(0, 128).optional().describe('The length of the prefix to take from the subnet pool.'),
    ip_version: ipVersion.describe('4 or 6. By default that of `cidr`, or else 4.'),
    ipv6_address_mode: ipv6Mode.describe('How ports get their IPv6 addresses.'),
    ipv6_ra_mode: ipv6Mode.describe('What the router advertises.'),
    allocation_pool: blocks(pool).optional().describe('The ranges that addresses are handed out from.'),
    gateway_ip: address().optional().describe('The gateway. By default, the first address.'),
    no_gateway: flag().optional().describe('Whether it has no gateway.'),
    enable_dhcp: flag().optional().describe('Whether it has DHCP. It has, by default.'),
    dns_nameservers: textList(z.string().trim().min(1)).optional().describe('The name servers, in order.'),
    host_routes: blocks(route)
      .optional()
      .describe('The routes that DHCP hands out. Those that others add are left alone.'),
    dns_publish_fixed_ip: flag().optional().describe('Whether its addresses are published in DNS.'),
    service_types: textList(z.string().min(1)).optional().describe('The only device owners that get addresses here.'),
    segment_id: id().optional().describe('Its segment, on a routed provider network.'),
    value_specs: common.valueSpecs,
  })
  .superRefine((spec, context) => {
    if (!spec.cidr && !spec.subnetpool_id && !spec.value_specs) addIssue(context, 'cidr', 'Give cidr or subnetpool_id');
    if (spec.cidr && spec.prefix_length) addIssue(context, 'prefix_length', 'Give cidr or prefix_length, not both');
    if (spec.gateway_ip && spec.no_gateway) addIssue(context, 'no_gateway', 'Give gateway_ip or no_gateway, not both');
    if (typeof spec.cidr === 'string' && spec.ip_version && versionOf(spec.cidr) !== spec.ip_version) {
      addIssue(context, 'ip_version', `${spec.cidr} is not an IPv${spec.ip_version} range`);
    }
  });

const poolsIn = (value: Json | undefined): string[] =>
  objectsIn(value).map(({ start, end }) => `${canonical(start)} ${canonical(end)}`);

export const subnet = restKind({
  name: 'openstack.subnet',
  namedBy: ['fixed_subnet'],
  description: 'A range of addresses on a network. Deleting it waits until no port has an address in it.',
  ...common.described,
  path: '/subnets',
  one: 'subnet',
  answer: item.extend({ network_id: z.string(), cidr: z.string() }),
  schema,
  removed: {
    allocation_pools: 'Use "allocation_pool", with a "start" and an "end" for each range',
  },
  within: ['network_id'],
  createFirst: true,
  conflicts: ({ raw }, spec) =>
    (overlap(raw.cidr, spec.cidr ?? '') && (raw.network_id === spec.network_id || spec.subnetpool_id !== undefined)) ||
    // A network's subnets must all come from one pool, or from none.
    (raw.network_id === spec.network_id &&
      !spec.value_specs &&
      (raw.subnetpool_id ?? undefined) !== spec.subnetpool_id),
  defaults: (spec) => ({ ip_version: versionOf(spec.cidr ?? ''), ...common.extraFields(spec) }),
  fields: {
    ...common.rules,
    cidr: sameAddress,
    prefix_length: { api: 'prefixlen', read: (raw) => Number(raw.cidr.split('/')[1]) },
    allocation_pool: {
      api: 'allocation_pools',
      inPlace: true,
      same: ({ from, to }) => equalSets(poolsIn(from), poolsIn(to)),
    },
    gateway_ip: { ...sameAddress, inPlace: true },
    no_gateway: {
      ...inPlace(false),
      read: (raw) => raw.gateway_ip === null,
      send({ to }, { spec, observed }) {
        if (to) return { gateway_ip: null };
        return observed && !spec.gateway_ip ? { gateway_ip: usualGateway(observed.raw.cidr) } : {};
      },
    },
    enable_dhcp: inPlace(true),
    dns_nameservers: {
      ...inPlace([]),
      same: ({ from, to }) => equal(asList(from).map(canonical), asList(to).map(canonical)),
    },
    host_routes: { ...routesRule, send: (change) => ({ host_routes: mergedRoutes(change.from, change) }) },
    dns_publish_fixed_ip: inPlace(false),
    service_types: { ...inPlace([]), ...anyOrder },
    segment_id: inPlace(),
  },
  outputs: {
    allocation_pools: 'The same as `allocation_pool`.',
    all_tags: common.allTags,
  },
  specOf: ({ fields }) => filled({ ...fields, prefix_length: undefined, no_gateway: fields.no_gateway || undefined }),
  preflight: preflightOf('subnet', { network_id: 'network' }),
  blockers: (context, { raw }) => portsOnSubnet(context, raw),
  async refused(error, { action, context, spec, observed }) {
    if (action === 'delete' && observed) return stillUsed(error, () => portsOnSubnet(context, observed.raw));
    if (!/overlaps with another subnet/.test(error.reason)) return awaitingRoom(context, error, spec);
    return inTheWay(error, [error.type ?? ''], async () => {
      const others = await having(context, '/subnets', item, { network_id: spec.network_id ?? '' });
      const other = others.find((each) => overlap(String(each.cidr), spec.cidr ?? ''));
      return other ? { kind: 'openstack.subnet', id: other.id } : 'gone';
    });
  },
  lookup: {
    schema: z.strictObject({
      ...filters,
      subnet_id: idFilter,
      name_regex: nameRegex,
      network_id: id().optional().describe('The network.'),
      cidr: cidr().optional().describe('The range.'),
      gateway_ip: address().optional().describe('The gateway.'),
      ip_version: ipVersion.describe('4 or 6.'),
      ipv6_address_mode: ipv6Mode.describe('How ports get their IPv6 addresses.'),
      ipv6_ra_mode: ipv6Mode.describe('What the router advertises.'),
      dhcp_enabled: flag().optional().describe('Whether it has DHCP.'),
      dns_publish_fixed_ip: flag().optional().describe('Whether its addresses are published in DNS.'),
      segment_id: id().optional().describe('The segment.'),
      subnetpool_id: id().optional().describe('The subnet pool.'),
    }),
    removed: { ...common.removedFilters, dhcp_disabled: 'Use "dhcp_enabled: false"' },
    filters: {
      subnet_id: 'id',
      dhcp_enabled: 'enable_dhcp',
      cidr: ({ raw }, wanted) => canonical(raw.cidr) === canonical(wanted),
      dns_publish_fixed_ip: ({ raw }, wanted) => !raw.dns_publish_fixed_ip === !wanted,
      name_regex: byNameRegex,
    },
  },
});
