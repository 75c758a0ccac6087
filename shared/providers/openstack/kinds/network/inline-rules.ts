import * as z from 'zod';
import { type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { blocks, flag, integer, text } from '../../../../sdk/fields.ts';
import type { Context } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { type Field, type Item, inDescription } from '../rest/index.ts';
import { addIssue, idOrEmpty } from '../support/schemas.ts';
import { addressOrCidr, versionOf } from './addresses.ts';
import { meaning } from './security-group-rule.ts';

// The `rule` blocks of a security group, in the terms of Nova's former API, which made Neutron's rules of them.

const ALL = -1;
const RULE = 'openstack.security_group_rule';

const block = z
  .strictObject({
    ip_protocol: text(
      z
        .string()
        .trim()
        .toLowerCase()
        .regex(/^(tcp|udp|icmp)$/, 'Must be tcp, udp or icmp'),
    ).describe('`tcp`, `udp` or `icmp`.'),
    from_port: integer(ALL, 65535).describe('The lowest port, or the ICMP type. -1 for all.'),
    to_port: integer(ALL, 65535).describe('The highest port, or the ICMP code. -1 for all.'),
    cidr: z
      .union([z.literal(''), addressOrCidr()], 'Must be an IP address or a CIDR, such as 192.0.2.0/24')
      .optional()
      .describe('The addresses that may connect.'),
    from_group_id: idOrEmpty().optional().describe('The security group whose ports may connect, over IPv4.'),
    self: flag().optional().describe("Whether the group's own ports may connect, over IPv4."),
  })
  .superRefine(({ ip_protocol, from_port: from, to_port: to, cidr, from_group_id, self }, context) => {
    if ([cidr, from_group_id, self].filter(Boolean).length !== 1)
      addIssue(context, 'cidr', 'Give one of cidr, from_group_id and self');
    if (from === ALL && to === ALL) return;
    if (ip_protocol !== 'icmp' && (from < 1 || from > to))
      addIssue(context, 'from_port', 'Give ports from 1 to 65535, the lower first, or -1 twice for all');
    if (ip_protocol === 'icmp' && (from === ALL || from > 255 || to > 255))
      addIssue(context, 'from_port', 'Give an ICMP type and code from 0 to 255. The code, or both, may be -1 for all');
  });

export const inlineRules = blocks(block)
  .optional()
  .describe(
    'What may come in. With these, any other incoming rule is deleted, unless an `openstack.security_group_rule` has it.',
  );

function asNeutronRule(group: string, rule: JsonObject): JsonObject {
  return {
    security_group_id: group,
    direction: 'ingress',
    ethertype: `IPv${versionOf(String(rule.cidr))}`,
    protocol: rule.ip_protocol,
    port_range_min: rule.from_port === ALL ? undefined : rule.from_port,
    port_range_max: rule.to_port === ALL ? undefined : rule.to_port,
    remote_ip_prefix: rule.cidr || undefined,
    remote_group_id: rule.self ? group : rule.from_group_id || undefined,
  };
}

function asBlock(rule: JsonObject): JsonObject {
  const self = rule.remote_group_id === rule.security_group_id;
  const anywhere = rule.ethertype === 'IPv6' ? '::/0' : '0.0.0.0/0';
  return {
    id: rule.id,
    ip_protocol: rule.protocol ?? '',
    from_port: rule.port_range_min ?? ALL,
    to_port: rule.port_range_max ?? ALL,
    cidr: rule.remote_ip_prefix ?? (rule.remote_group_id ? '' : anywhere),
    from_group_id: self ? '' : (rule.remote_group_id ?? ''),
    self,
  };
}

const incoming = (group: Item): JsonObject[] =>
  objectsIn(group.security_group_rules).filter(({ direction }) => direction === 'ingress');

export const isInline = ({ description }: JsonObject): boolean => !inDescription.split(description).mark;

/** Neutron cannot mark a rule afterwards, so only the store knows of one that is, or is about to be, taken over. */
export async function unowned(context: Context, rules: JsonObject[]): Promise<JsonObject[]> {
  if (rules.length === 0) return [];
  // Read before the claims, so that a rule that is taken over in between is in one of the two.
  const awaited = await context.awaited(RULE);
  const spared = new Set(awaited.map((it) => it.import ?? (it.spec && meaning(it.spec))));
  const owners = await Promise.all(rules.map(({ id }) => context.otherOwnerOf({ kind: RULE, id: String(id) })));
  return rules.filter((rule, at) => !owners[at] && !spared.has(String(rule.id)) && !spared.has(meaning(rule)));
}

async function mismatchIn(
  context: Context,
  group: Item,
  to: Json | undefined,
): Promise<{ missing: JsonObject[]; extra: JsonObject[] }> {
  const rules = objectsIn(to).map((rule) => asNeutronRule(group.id, rule));
  const wanted = new Map(rules.map((rule) => [meaning(rule), rule]));
  const held = new Set(incoming(group).map(meaning));
  return {
    missing: [...wanted].flatMap(([allows, rule]) => (held.has(allows) ? [] : [rule])),
    extra: await unowned(
      context,
      incoming(group).filter((rule) => isInline(rule) && !wanted.has(meaning(rule))),
    ),
  };
}

export const inlineRulesField: Field<unknown> = {
  inPlace: true,
  cleared: [],
  read: (group) => incoming(group).filter(isInline).map(asBlock),
  async same({ to }, { raw }, context) {
    const { missing, extra } = await mismatchIn(context, raw, to);
    return missing.length + extra.length === 0;
  },
  // It adds before it deletes, so that no connection that both lists allow is ever cut.
  async sendAlone({ to }, { context, observed: { raw } }) {
    const { missing, extra } = await mismatchIn(context, raw, to);
    const neutron = service(context, 'network');
    const security_group_rules = missing.map((rule) => ({ ...rule, tenant_id: String(raw.tenant_id) }));
    if (missing.length > 0) await neutron.change('POST', '/security-group-rules', { security_group_rules });
    else if (extra[0]) await neutron.remove(path`/security-group-rules/${String(extra[0].id)}`);
    return extra.length > (missing.length > 0 ? 0 : 1) ? 'unfinished' : {};
  },
};
