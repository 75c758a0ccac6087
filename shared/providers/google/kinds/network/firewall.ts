import * as z from 'zod';
import { equalSets, type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { blocks, integer, text, textList } from '../../../../sdk/fields.ts';
import type { Change, FieldRule } from '../../../../sdk/index.ts';
import { canonical, isAddress, isCidr } from '../../../addresses.ts';
import { idFrom, pathOf } from '../../names.ts';
import { start } from '../../operations.ts';
import { computeKind } from '../support/compute-kind.ts';
import { markedDescription } from '../support/marks.ts';
import { checkNetworks } from '../support/preflight.ts';
import { asList, camel, only, referenceRule, snake } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { FIREWALLS, NETWORKS } from './users.ts';

const SOURCES = ['source_ranges', 'source_tags', 'source_service_accounts'] as const;
const PLAIN = [...SOURCES, 'destination_ranges', 'target_tags', 'target_service_accounts', 'priority', 'disabled'];
const PROTOCOLS: Record<string, string> = {
  1: 'icmp',
  4: 'ipip',
  6: 'tcp',
  17: 'udp',
  50: 'esp',
  51: 'ah',
  132: 'sctp',
};

const port = z.string().regex(/^\d+(-\d+)?$/, 'Takes a port, or a range such as 8000-8080');
const traffic = z.strictObject({
  protocol: text(z.string().min(1)).describe('Such as `tcp`, `icmp` or `all`, or its number.'),
  ports: z
    .preprocess((given) => (typeof given === 'number' ? [given] : given), textList(port))
    .optional()
    .describe('Ports and ranges of them. By default all.'),
});
const ranges = textList(z.string().refine((it) => isAddress(it) || isCidr(it), 'Takes a CIDR, such as 192.0.2.0/24'));
const tags = textList(field.legalText());

const shape = z.strictObject({
  project: field.project,
  name: field.name,
  description: field.description,
  network: field.requiredText('The network.'),
  direction: field.choice('INGRESS', 'EGRESS').optional().describe('By default `INGRESS`.'),
  priority: integer(0, 65535).optional().describe('The lowest number wins. By default 1000.'),
  allow: blocks(traffic).optional().describe('What it allows. Give this or `deny`.'),
  deny: blocks(traffic).optional().describe('What it denies.'),
  source_ranges: ranges.optional().describe('Where the traffic comes from. `INGRESS` needs one of the three sources.'),
  source_tags: tags.optional().describe('The network tags of the instances that it comes from.'),
  source_service_accounts: field.optionalTexts('The accounts of the instances that it comes from.'),
  destination_ranges: ranges.optional().describe('Where the traffic goes. By default anywhere.'),
  target_tags: tags.optional().describe('The network tags of the instances that the rule is for. By default all.'),
  target_service_accounts: field.optionalTexts('The accounts of the instances that the rule is for.'),
  disabled: field.optionalFlag('Whether it is switched off.'),
  log_config: field.block(
    { metadata: field.choice('INCLUDE_ALL_METADATA', 'EXCLUDE_ALL_METADATA').describe('How much is logged.') },
    'Turns its logs on.',
  ),
});
type Spec = z.infer<typeof shape>;

const schema = shape.superRefine((spec, context) => {
  const has = (...names: (keyof Spec)[]): boolean => names.some((name) => asList(spec[name]).length > 0);
  const refuse = (message: string): void => context.addIssue({ code: 'custom', message });
  if (has('allow') === has('deny')) refuse('Give either allow or deny');
  // Google would take the rule to be about the whole internet.
  if (spec.direction !== 'EGRESS' && !has(...SOURCES)) refuse(`An INGRESS rule needs one of ${SOURCES.join(', ')}`);
  if (has('source_tags', 'target_tags') && has('source_service_accounts', 'target_service_accounts'))
    refuse('A rule takes tags or service accounts, and not both');
});

const trafficAnswer = z.array(z.object({ IPProtocol: z.string(), ports: field.answerTexts })).default([]);
const answer = field.resourceAnswer.extend({
  network: z.string(),
  direction: z.string().default('INGRESS'),
  priority: z.number().default(1000),
  allowed: trafficAnswer,
  denied: trafficAnswer,
  sourceRanges: field.answerTexts,
  sourceTags: field.answerTexts,
  sourceServiceAccounts: field.answerTexts,
  destinationRanges: field.answerTexts,
  targetTags: field.answerTexts,
  targetServiceAccounts: field.answerTexts,
  disabled: z.boolean().default(false),
  logConfig: z
    .object({ enable: z.boolean().default(false), metadata: z.string().default('INCLUDE_ALL_METADATA') })
    .prefault({}),
});
type Firewall = z.infer<typeof answer>;

const trafficField = (all: Firewall['allowed']): JsonObject[] =>
  all.map(({ IPProtocol: protocol, ports }) => ({ protocol, ports }));

const trafficBody = (all: Json | undefined): JsonObject[] =>
  objectsIn(all).map(({ protocol, ports }) => ({ IPProtocol: String(protocol).toLowerCase(), ports }));

/** However they are grouped and spelt. */
const openings = (all: Json | undefined): string[] =>
  trafficBody(all).flatMap(({ IPProtocol: protocol, ports }) =>
    (asList(ports).length > 0 ? asList(ports) : ['']).map(
      (port) => `${PROTOCOLS[String(protocol)] ?? protocol}:${port}`,
    ),
  );

/** A rule cannot change its action. */
const trafficRule: FieldRule = {
  cleared: [],
  inPlaceIf: ({ from, to }) => asList(from).length > 0 && asList(to).length > 0,
  whyReplaced: 'Google cannot turn a rule that allows into one that denies, or back.',
  fixedPart: () => undefined,
  same: ({ from, to }) => equalSets(openings(from), openings(to)),
};
const setRule: FieldRule = { inPlace: true, cleared: [], same: ({ from, to }) => equalSets(from, to) };

const sameRanges = (from: Json | undefined, to: Json | undefined): boolean =>
  equalSets(asList(from).map(canonical), asList(to).map(canonical));

/** Google writes the whole internet into an `EGRESS` rule that names no destination. */
const sameDestinations = ({ from, to }: Change): boolean =>
  sameRanges(from, asList(to).length > 0 ? to : ['0.0.0.0/0']);

/** The API's form of those fields that are given. */
function bodyOf({ allow, deny, log_config: logs, ...rest }: JsonObject): JsonObject {
  return {
    ...camel(Object.fromEntries(PLAIN.map((name) => [name, rest[name]]))),
    allowed: asList(allow).length > 0 ? trafficBody(allow) : undefined,
    denied: asList(deny).length > 0 ? trafficBody(deny) : undefined,
    logConfig: logs && { enable: asList(logs).length > 0, ...only(logs) },
  };
}

export const firewall = computeKind<Spec, Firewall>({
  name: 'google.firewall',
  description: 'A rule that allows or denies traffic in a VPC network.',
  ...FIREWALLS,
  schema,
  answer,
  markInDescription: true,
  states: { READY: 'ready' },
  outputs: {
    network: 'The id of the network.',
    direction: '`INGRESS` or `EGRESS`.',
    priority: 'Its priority.',
    disabled: 'Whether it is switched off.',
    allow: 'What it allows.',
    deny: 'What it denies.',
    source_ranges: 'Where the traffic comes from.',
    destination_ranges: 'Where the traffic goes.',
    target_tags: 'The network tags of the instances that it is for.',
  },
  fields: {
    description: { inPlace: true, cleared: '' },
    network: referenceRule,
    direction: { cleared: 'INGRESS' },
    priority: { inPlace: true, cleared: 1000 },
    allow: trafficRule,
    deny: trafficRule,
    source_ranges: { ...setRule, same: ({ from, to }) => sameRanges(from, to) },
    source_tags: setRule,
    source_service_accounts: setRule,
    destination_ranges: { ...setRule, same: sameDestinations },
    target_tags: setRule,
    target_service_accounts: setRule,
    disabled: { inPlace: true, cleared: false },
    log_config: { inPlace: true, cleared: [] },
  },
  view: (raw) => ({
    status: 'READY',
    fields: {
      ...snake(raw, [...PLAIN, 'direction']),
      network: pathOf(raw.network),
      allow: trafficField(raw.allowed),
      deny: trafficField(raw.denied),
      log_config: raw.logConfig.enable ? [{ metadata: raw.logConfig.metadata }] : [],
    },
  }),
  insert: async (_context, spec, where) => ({
    ...bodyOf(spec),
    network: idFrom(spec.network, NETWORKS, where),
    direction: spec.direction,
  }),
  updates: [
    {
      // All in one call, since half of a change could let in what neither the old rule nor the new one does.
      fields: [...PLAIN, 'allow', 'deny', 'log_config', 'description'],
      send({ context, id, changes }) {
        const changed = Object.fromEntries(changes.map((it) => [it.field, it.to]));
        const { description: text } = changed;
        const description = typeof text === 'string' ? markedDescription(text, context.mark, id) : undefined;
        return start(context, { method: 'PATCH', path: id, body: { ...bodyOf(changed), description } });
      },
    },
  ],
  setMark: (context, { id, raw }, mark) =>
    start(context, { method: 'PATCH', path: id, body: { description: markedDescription(raw.description, mark, id) } }),
  checks: (context, { spec, replaces }, where) => ({
    network: () => replaces && checkNetworks(context, where, [spec]),
  }),
});
