import * as z from 'zod';
import { invalid, parsed } from '../errors.ts';
import { mergePatch } from '../json.ts';
import { add, named } from './store.ts';
import { usable } from './topology.ts';
import { type Collection, changing, creating, deleting } from './work.ts';

const texts = z.array(z.string()).default([]);
const traffic = z.array(z.object({ IPProtocol: z.string(), ports: texts })).default([]);

const shape = named.omit({ labels: true }).extend({
  network: z.string().default('global/networks/default'),
  direction: z.enum(['INGRESS', 'EGRESS']).default('INGRESS'),
  priority: z.number().min(0).max(65535).default(1000),
  disabled: z.boolean().default(false),
  logConfig: z.looseObject({ enable: z.boolean() }).default({ enable: false }),
  allowed: traffic,
  denied: traffic,
  sourceRanges: texts,
  sourceTags: texts,
  sourceServiceAccounts: texts,
  destinationRanges: texts,
});
type Firewall = z.infer<typeof shape>;

/** A rule that names no other end is about the whole internet. */
function ruleIn(body: unknown): Firewall {
  const rule = parsed(shape, body);
  const { allowed, denied, direction, sourceRanges, sourceTags, sourceServiceAccounts, destinationRanges } = rule;
  if (allowed.length > 0 === denied.length > 0) throw invalid('Exactly one of allowed and denied must be specified.');
  if (
    [...allowed, ...denied].some(
      ({ IPProtocol, ports }) => ports.length > 0 && !/^(tcp|udp|sctp|6|17|132)$/.test(IPProtocol),
    )
  )
    throw invalid('Ports may only be specified on rules whose protocol is one of [TCP, UDP, SCTP].');
  const ends = direction === 'EGRESS' ? destinationRanges : [...sourceRanges, ...sourceTags, ...sourceServiceAccounts];
  return ends.length > 0
    ? rule
    : { ...rule, [direction === 'EGRESS' ? 'destinationRanges' : 'sourceRanges']: ['0.0.0.0/0'] };
}

export const firewalls: Collection<Firewall> = {
  scopes: ['global'],

  insert({ google, home, body }) {
    const given = ruleIn(body);
    const rule = { ...given, network: usable(google, home, 'network', given.network) };
    return creating(
      google,
      add(google, `${home}/firewalls/${given.name}`, 'google.firewall', rule),
      'gce_firewall_create',
      100,
    );
  },

  remove: ({ google }, entry) => deleting(google, entry, 'gce_firewall_delete', 100),

  methods: {
    PATCH({ body }, entry) {
      const rule = ruleIn(mergePatch(entry.body, body));
      const fixed = ({ name, network, direction, allowed }: Firewall): string =>
        [name, network, direction, allowed.length > 0].join();
      if (fixed(rule) !== fixed(entry.body))
        throw invalid('The name, network, direction and action of a rule cannot be changed.');
      return changing(entry, 'gce_firewall_update', rule);
    },
  },
};
