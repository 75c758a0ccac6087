import * as z from 'zod';
import type { Json, JsonObject } from '../../../../base/index.ts';
import { integer, text } from '../../../../sdk/fields.ts';
import { type Field, item, restKind } from '../rest/index.ts';
import { addIssue, id, idOrEmpty } from '../support/schemas.ts';
import { addressOrCidr, canonical, versionOf } from './addresses.ts';
import { args, described, filters, removedFilters } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { inTheWay } from './users.ts';

const KIND = 'openstack.security_group_rule';

// biome-ignore format: a table
const PROTOCOLS: Record<string, number> = {
  icmp: 1, igmp: 2, ipip: 4, tcp: 6, egp: 8, udp: 17, dccp: 33, 'ipv6-encap': 41, 'ipv6-route': 43, 'ipv6-frag': 44,
  rsvp: 46, gre: 47, esp: 50, ah: 51, 'ipv6-icmp': 58, icmpv6: 58, 'ipv6-nonxt': 59, 'ipv6-opts': 60, ospf: 89,
  vrrp: 112, pgm: 113, sctp: 132, udplite: 136, hopopt: 0, ip: 0,
};

const isProtocol = (value: string): boolean =>
  value === '' || Object.hasOwn(PROTOCOLS, value) || (/^\d{1,3}$/.test(value) && Number(value) < 256);
const numberOf = (protocol: unknown): number | undefined =>
  protocol ? (PROTOCOLS[String(protocol)] ?? Number(protocol)) : undefined;
const isIcmp = (protocol: unknown): boolean => [1, 58].includes(numberOf(protocol) ?? 0);

const direction = z.enum(['ingress', 'egress']);
const ethertype = z.enum(['IPv4', 'IPv6']).optional();
const BOUNDS = ['port_range_min', 'port_range_max'] as const;
const REMOTES = ['remote_ip_prefix', 'remote_group_id', 'remote_address_group_id'] as const;

const schema = z
  .strictObject({
    region: args.region,
    description: args.description,
    tenant_id: args.tenant_id,
    security_group_id: id().describe('The group.'),
    direction: direction.describe('Whether it allows traffic in or out.'),
    ethertype: ethertype.describe('The IP version. By default that of `remote_ip_prefix`, or else `IPv4`.'),
    protocol: text(z.string().trim().toLowerCase().refine(isProtocol, 'Must be a name such as tcp, or 0 to 255'))
      .optional()
      .describe('A name such as `tcp`, `udp` or `icmp`, or a number. By default, any.'),
    port_range_min: integer(0, 65535)
      .optional()
      .describe('The lowest port, or the ICMP type. By default, all. For ICMP 0 is a type, unlike in Terraform.'),
    port_range_max: integer(0, 65535)
      .optional()
      .describe('The highest port, or the ICMP code. By default, all. For ICMP 0 is a code, unlike in Terraform.'),
    remote_ip_prefix: z
      .union([z.literal(''), addressOrCidr()], 'Must be an IP address or a CIDR, such as 192.0.2.0/24')
      .optional()
      .describe('The addresses at the other end.'),
    remote_group_id: idOrEmpty().optional().describe('The security group at the other end.'),
    remote_address_group_id: idOrEmpty().optional().describe('The address group at the other end.'),
  })
  .superRefine((spec, context) => {
    const { protocol, port_range_min: min = 0, port_range_max: max = 0, remote_ip_prefix: prefix } = spec;
    const [remote, second] = REMOTES.filter((field) => spec[field]);
    if (second) addIssue(context, second, `Give ${remote} or ${second}, not both`);
    if ((min || max) && !protocol) addIssue(context, 'protocol', 'Ports need a protocol');
    else if (!isIcmp(protocol) && (min > max || (max && !min))) {
      addIssue(
        context,
        'port_range_max',
        'Give port_range_min and port_range_max, the lower first. For one port, the same twice',
      );
    }
    if (isIcmp(protocol)) {
      for (const field of BOUNDS.filter((each) => (spec[each] ?? 0) > 255)) {
        addIssue(context, field, 'An ICMP type or code is 0 to 255. Leave it out to allow all');
      }
      if (spec.port_range_min === undefined && spec.port_range_max !== undefined) {
        addIssue(context, 'port_range_min', 'An ICMP code needs a type. Leave out both to allow all');
      }
    }
    if (typeof prefix === 'string' && prefix && spec.ethertype && spec.ethertype !== `IPv${versionOf(prefix)}`) {
      addIssue(context, 'ethertype', `${prefix} is not an ${spec.ethertype} range`);
    }
  });

type Spec = z.infer<typeof schema>;

const ethertypeOf = (rule: JsonObject): Json => rule.ethertype ?? `IPv${versionOf(String(rule.remote_ip_prefix))}`;

/** Null for "all". There is no port 0, but ICMP has a type 0 and a code 0. */
const boundOf = (value: Json | undefined, protocol: unknown): Json =>
  (isIcmp(protocol) ? value : value || null) ?? null;

/** What a rule allows, spelt one way. Neutron refuses a second rule that allows the same. */
export function meaning(rule: JsonObject): string {
  const protocol = ethertypeOf(rule) === 'IPv6' && isIcmp(rule.protocol) ? 58 : numberOf(rule.protocol);
  const ports = BOUNDS.map((field) => boundOf(rule[field], rule.protocol))
    .join('-')
    .replace(/^1-65535$/, '-');
  const remotes = REMOTES.map((field) => (String(rule[field]).endsWith('/0') ? '' : canonical(rule[field])));
  return [rule.security_group_id, rule.direction, ethertypeOf(rule), protocol, ports, remotes].join(' ');
}

/** Leaving it out makes another rule, so it is cleared. It is the same if the rule would allow the same with it. */
const part: Field<Spec> = {
  cleared: null,
  same: ({ field, to }, { fields }) => meaning({ ...fields, [field]: to }) === meaning(fields),
  send: ({ field, to }) => (to ? { [field]: to } : {}),
};

/** A prefix also gives the IP version where the spec does not, so `::/0` is not `0.0.0.0/0`, nor sure to be none. */
const remotePrefix: Field<Spec> = {
  ...part,
  same(change, observed, context) {
    const version = (prefix: Json | undefined): number => versionOf(String(prefix));
    const keepsVersion = change.to
      ? `IPv${version(change.to)}` === observed.fields.ethertype
      : version(change.previous) === 4;
    return keepsVersion && (part.same?.(change, observed, context) ?? false);
  },
};

/** Neutron stores 1 to 65535 as no range at all. */
function portBound(widest: number): Field<Spec> {
  return {
    cleared: null,
    same: ({ from, to }, { raw }) =>
      (from ?? null) === boundOf(to, raw.protocol) ||
      (to === widest && raw.port_range_min === null && !isIcmp(raw.protocol)),
    send: ({ field, to }, { spec }) => (boundOf(to, spec.protocol) === null ? {} : { [field]: to }),
  };
}

export const securityGroupRule = restKind({
  name: KIND,
  description: 'A rule of a security group. Neutron cannot change a rule, so any change replaces it.',
  ...described,
  path: '/security-group-rules',
  one: 'security_group_rule',
  answer: item,
  schema,
  within: ['security_group_id'],
  update: undefined,
  setMark: undefined,
  createFirst: true,
  conflicts: ({ fields }, spec) => meaning(fields) === meaning(spec),
  defaults: (spec) => ({ ethertype: ethertypeOf(spec) }),
  fields: {
    description: { cleared: '' },
    ethertype: { cleared: (_, spec) => ethertypeOf(spec) },
    protocol: part,
    port_range_min: portBound(1),
    port_range_max: portBound(65535),
    remote_ip_prefix: remotePrefix,
    remote_group_id: part,
    remote_address_group_id: part,
  },
  preflight: preflightOf('security_group_rule', {
    security_group_id: 'security group',
    remote_group_id: 'security group',
  }),
  partOf: (_, { security_group_id }) => [{ kind: 'openstack.security_group', id: security_group_id }],
  refused(error) {
    const id = /Rule id is ([\w-]+)/.exec(error.reason)?.[1];
    const told = error.as(
      'already_exists',
      'final',
      `${error.message} To adopt it, use "import: ${id}" or an import block`,
    );
    return inTheWay(told, ['SecurityGroupRuleExists'], async () => (id ? { kind: KIND, id } : undefined));
  },
  lookup: {
    schema: z.strictObject({
      region: filters.region,
      id: filters.id,
      description: filters.description,
      security_group_id: id().optional().describe('The group.'),
      direction: direction.optional().describe('The direction.'),
      ethertype: ethertype.describe('The IP version.'),
      protocol: text().optional().describe('The protocol, as the rule has it.'),
      port_range_min: integer().optional().describe('The lowest port.'),
      port_range_max: integer().optional().describe('The highest port.'),
    }),
    removed: removedFilters,
  },
});
