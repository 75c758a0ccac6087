import * as z from 'zod';
import { equal, equalSets, type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { blocks, number, text } from '../../../../sdk/fields.ts';
import type { Change, Sent } from '../../../../sdk/index.ts';
import { cidr, rangeOf } from '../../../addresses.ts';
import { idFrom, pathOf } from '../../names.ts';
import { act, start } from '../../operations.ts';
import { computeKind, type Edit, type Update } from '../support/compute-kind.ts';
import { checkNetworks } from '../support/preflight.ts';
import { addedToRule, asList, camel, covers, referenceRule, snake } from '../support/rules.ts';
import * as field from '../support/schemas.ts';
import { NETWORKS, SUBNETWORKS, usersOf } from './users.ts';

const INTERVALS = [
  'INTERVAL_30_SEC',
  'INTERVAL_1_MIN',
  'INTERVAL_5_MIN',
  'INTERVAL_10_MIN',
  'INTERVAL_15_MIN',
] as const;
const LOGGING = {
  aggregation_interval: 'INTERVAL_5_SEC',
  flow_sampling: 0.5,
  metadata: 'INCLUDE_ALL_METADATA',
  metadata_fields: [],
  filter_expr: 'true',
};

const schema = z.strictObject({
  project: field.project,
  region: field.region,
  name: field.name,
  description: field.description,
  network: field.requiredText('The network.'),
  ip_cidr_range: cidr().describe('The primary range. It can grow in place, to one that contains it.'),
  secondary_ip_range: blocks(
    z.strictObject({
      range_name: text(field.legalText()).describe('Its name.'),
      ip_cidr_range: cidr().describe('The range.'),
    }),
  )
    .optional()
    .describe('Ranges for alias addresses. Those that others add, as GKE does, are left alone.'),
  private_ip_google_access: field.optionalFlag("Whether instances with no public address reach Google's APIs."),
  private_ipv6_google_access: field.optionalText('The same for IPv6, such as `ENABLE_OUTBOUND_VM_ACCESS_TO_GOOGLE`.'),
  purpose: field.optionalText('Such as `REGIONAL_MANAGED_PROXY`. By default `PRIVATE`.'),
  role: field.choice('ACTIVE', 'BACKUP').optional().describe('For a subnetwork of proxies.'),
  stack_type: field.choice('IPV4_ONLY', 'IPV4_IPV6').optional().describe('By default `IPV4_ONLY`.'),
  ipv6_access_type: field.choice('EXTERNAL', 'INTERNAL').optional().describe('Needed with `IPV4_IPV6`.'),
  log_config: field.block(
    {
      aggregation_interval: field
        .choice('INTERVAL_5_SEC', ...INTERVALS)
        .optional()
        .describe('By default 5 seconds.'),
      flow_sampling: number(z.number().min(0).max(1)).optional().describe('The share that is kept. By default 0.5.'),
      metadata: field
        .choice('INCLUDE_ALL_METADATA', 'EXCLUDE_ALL_METADATA', 'CUSTOM_METADATA')
        .optional()
        .describe('By default all is included.'),
      metadata_fields: field.optionalTexts('The fields for `CUSTOM_METADATA`.'),
      filter_expr: field.optionalText('Which flows are logged. By default all.'),
    },
    'Turns flow logs on.',
  ),
});
type Spec = z.infer<typeof schema>;

const answer = field.resourceAnswer.extend({
  network: z.string(),
  ipCidrRange: field.answerText,
  secondaryIpRanges: z.array(z.looseObject({ rangeName: z.string(), ipCidrRange: field.answerText })).default([]),
  privateIpGoogleAccess: z.boolean().default(false),
  privateIpv6GoogleAccess: z.string().default('DISABLE_GOOGLE_ACCESS'),
  purpose: z.string().default('PRIVATE'),
  role: field.answerText,
  stackType: z.string().default('IPV4_ONLY'),
  ipv6AccessType: field.answerText,
  logConfig: z.looseObject({ enable: z.boolean().default(false) }).prefault({}),
  state: z.string().default('READY'),
  gatewayAddress: field.answerText,
  ipv6CidrRange: field.answerText,
  internalIpv6Prefix: field.answerText,
  externalIpv6Prefix: field.answerText,
  fingerprint: z.string().optional(),
});
type Subnetwork = z.infer<typeof answer>;
type Editing = Edit<Spec, Subnetwork>;

const PLAIN = ['private_ipv6_google_access', 'purpose', 'role', 'stack_type', 'ipv6_access_type'];

const loggingOf = (given: Json | undefined): JsonObject[] => objectsIn(given).map((it) => ({ ...LOGGING, ...it }));

function logBody(given: Json | undefined): JsonObject {
  const [logging] = loggingOf(given);
  return logging ? { enable: true, ...camel(logging) } : { enable: false };
}

function grows({ from, to }: Change): boolean {
  const [old, wanted] = [rangeOf(from), rangeOf(to)];
  return Boolean(old && wanted && wanted[0] <= old[0] && wanted[1] >= old[1]);
}

const rangeField = (range: object): JsonObject => snake(range, ['range_name', 'ip_cidr_range']);

const patch = ({ context, id, raw }: Editing, body: object): Promise<Sent> =>
  start(context, { method: 'PATCH', path: id, body: { ...body, fingerprint: raw.fingerprint } });

/** Google changes no range that is there, and does not add and remove in one call. So ranges come off first. */
function changeRanges(edit: Editing): Promise<Sent> {
  const { raw, changes } = edit;
  const [{ previous, to }] = changes;
  const isIn = (list: Json | undefined, range: Json): boolean => asList(list).some((it) => equal(it, range));
  const kept = raw.secondaryIpRanges.filter((range) => {
    const isInTheWay = objectsIn(to).some(({ range_name }) => range_name === range.rangeName);
    return isIn(to, rangeField(range)) || !(isInTheWay || isIn(previous, rangeField(range)));
  });
  const missing = objectsIn(to).filter((range) => !isIn(kept.map(rangeField), range));
  const added = kept.length < raw.secondaryIpRanges.length ? [] : missing.map(camel);
  return patch(edit, { secondaryIpRanges: [...kept, ...added] });
}

/** A patch takes one setting at a time. */
const patching = (...fields: string[]): Update<Spec, Subnetwork> => ({
  fields,
  send: (edit) => patch(edit, camel(Object.fromEntries(edit.changes.map((it) => [it.field, it.to])))),
});

export const subnetwork = computeKind<Spec, Subnetwork>({
  name: 'google.subnetwork',
  namedBy: ['subnetwork', 'network_interface.subnetwork'],
  description: 'A range of addresses of a VPC network, in one region.',
  ...SUBNETWORKS,
  schema,
  answer,
  markInDescription: true,
  states: { READY: 'ready', DRAINING: 'pending' },
  outputs: {
    subnetwork_id: "Google's number for it.",
    network: 'The id of the network.',
    ip_cidr_range: 'The primary range.',
    secondary_ip_range: 'The secondary ranges, each with `range_name` and `ip_cidr_range`.',
    gateway_address: 'The gateway.',
    private_ip_google_access: "Whether instances with no public address reach Google's APIs.",
    private_ipv6_google_access: 'The same for IPv6.',
    purpose: 'What it is for.',
    stack_type: '`IPV4_ONLY` or `IPV4_IPV6`.',
    ipv6_access_type: '`EXTERNAL`, `INTERNAL` or empty.',
    ipv6_cidr_range: 'Its IPv6 range, or empty.',
    internal_ipv6_prefix: 'The same, if it is internal.',
    external_ipv6_prefix: 'The same, if it is external.',
    status: '`READY`, or `DRAINING` while its proxies move to another.',
  },
  fields: {
    description: { cleared: '' },
    network: referenceRule,
    ip_cidr_range: { inPlaceIf: grows },
    secondary_ip_range: { ...addedToRule(equal), inPlace: true, merges: true },
    private_ip_google_access: { inPlace: true },
    private_ipv6_google_access: { inPlace: true },
    purpose: {
      inPlace: true,
      same: ({ from, to }) => [from, to].every((it) => it === 'PRIVATE' || it === 'PRIVATE_RFC_1918'),
    },
    role: { inPlace: true },
    stack_type: { inPlace: true },
    ipv6_access_type: { inPlaceIf: ({ from }) => from === '', whyReplaced: 'Google sets it only once.' },
    log_config: {
      inPlace: true,
      cleared: [],
      same: ({ from, to }) => covers(from, loggingOf(to), { metadata_fields: equalSets }),
    },
  },
  view: (raw) => ({
    status: raw.state,
    fields: {
      ...snake(raw, [...PLAIN, 'ip_cidr_range', 'private_ip_google_access']),
      network: pathOf(raw.network),
      secondary_ip_range: raw.secondaryIpRanges.map(rangeField),
      log_config: raw.logConfig.enable ? loggingOf([snake(raw.logConfig, Object.keys(LOGGING))]) : [],
    },
    outputs: {
      ...snake(raw, ['gateway_address', 'ipv6_cidr_range', 'internal_ipv6_prefix', 'external_ipv6_prefix']),
      subnetwork_id: raw.id,
    },
  }),
  async insert(_context, spec, where) {
    const {
      project: _project,
      region: _region,
      network,
      secondary_ip_range: ranges,
      log_config: logs,
      ...plain
    } = spec;
    return {
      ...camel(plain),
      network: idFrom(network, NETWORKS, where),
      secondaryIpRanges: ranges?.map(camel),
      logConfig: logs?.length ? logBody(logs) : undefined,
    };
  },
  updates: [
    {
      fields: ['ip_cidr_range'],
      send: ({ context, id, changes }) => act(context, id, 'expandIpCidrRange', { ipCidrRange: changes[0].to }),
    },
    {
      fields: ['private_ip_google_access'],
      send: ({ context, id, changes }) =>
        act(context, id, 'setPrivateIpGoogleAccess', { privateIpGoogleAccess: changes[0].to }),
    },
    { fields: ['secondary_ip_range'], send: changeRanges },
    { fields: ['log_config'], send: (edit) => patch(edit, { logConfig: logBody(edit.changes[0].to) }) },
    patching('stack_type', 'ipv6_access_type'),
    patching('private_ipv6_google_access'),
    patching('purpose'),
    patching('role'),
  ],
  checks: (context, { spec, replaces }, where) => ({
    network: () => replaces && checkNetworks(context, where, [spec]),
  }),
  blockers: (context, { id }) => usersOf(context, [id], ['instance', 'address']),
});
