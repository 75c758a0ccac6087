import * as z from 'zod';
import { isObject, type JsonObject, objectsIn } from '../../../../base/index.ts';
import { text, textList } from '../../../../sdk/fields.ts';
import {
  asLastSent,
  type Blocker,
  type Context,
  defineKind,
  type Observed,
  option,
  type Reference,
} from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { type Dialect, type Field, type Item, item, nullable, restMembers } from '../rest/index.ts';
import { pick } from '../support/names.ts';
import { check } from '../support/preflight.ts';
import { addIssue, answerText, atMostOneOf, id, idOrEmpty, name } from '../support/schemas.ts';
import { remembered, together } from '../support/sharing.ts';
import { address, addressOrEmpty, overlap } from './addresses.ts';
import { forwardingsOf } from './cascades.ts';
import * as common from './neutron.ts';
import { args, filters, having } from './neutron.ts';
import { preflightOf } from './preflight.ts';
import { awaitingRouter, inTheWay, type Rival, ROUTER_PATIENCE, stillUsed } from './users.ts';

const { name: _name, ...unnamed } = args;
const { name: _nameFilter, ...unnamedFilters } = filters;

const schema = z
  .strictObject({
    ...unnamed,
    pool: name().describe('The name or id of the external network.'),
    address: address().optional().describe('The address to get, where the cloud allows a choice.'),
    subnet_id: id().optional().describe('The external subnet to get it from.'),
    subnet_ids: textList(z.string().min(1))
      .optional()
      .describe('External subnets, tried in order when it is made, until one has an address left.'),
    port_id: idOrEmpty().optional().describe('The port that it leads to.'),
    fixed_ip: addressOrEmpty().optional().describe("Which of the port's addresses. Needed if it has several."),
    dns_name: text(z.string().trim().toLowerCase()).optional().describe('Its name in DNS. It needs `dns_domain`.'),
    dns_domain: text(z.string().trim().toLowerCase()).optional().describe('The domain of that name, ending in a dot.'),
    value_specs: common.valueSpecs,
  })
  .superRefine(atMostOneOf('subnet_id', 'subnet_ids'))
  // Neutron would refuse these only once the address that is being replaced is gone.
  .superRefine(({ dns_name: name = '', dns_domain: domain = '' }, context) => {
    if (!name !== !domain)
      addIssue(context, name ? 'dns_domain' : 'dns_name', 'Give both dns_name and dns_domain, or neither');
    if (/\.$/.test(name)) addIssue(context, 'dns_name', 'Must not end in a dot. The domain goes in dns_domain');
    if (typeof domain === 'string' && /[^.]$/.test(domain)) addIssue(context, 'dns_domain', 'Must end in a dot');
  });

const answer = item.extend({ floating_network_id: z.string(), floating_ip_address: z.string() });

type Spec = z.infer<typeof schema>;
type FloatingIp = z.infer<typeof answer>;

async function poolNamed(context: Context, wanted: string): Promise<string> {
  const named = z.object({ id: z.string(), name: answerText, 'router:external': z.boolean().optional() });
  const query = { 'router:external': true };
  const all = await together(context, 'external networks', () =>
    service(context, 'network').list('/networks', 'networks', named, { query }),
  );
  const external = all.filter((network) => network['router:external']);
  return pick('external network', wanted, external).id;
}

async function withPool(context: Context, raw: FloatingIp): Promise<FloatingIp> {
  const id = raw.floating_network_id;
  const found = await remembered(context, `network ${id}`, () =>
    service(context, 'network').getOrMissing(path`/networks/${id}`, z.object({ network: item })),
  );
  return { ...raw, pool: found?.network.name || id };
}

/** Neutron works out the association anew on each update, and fails or lets go unless it is told it again. */
const dialect: Dialect = {
  ...common.neutron,
  edit(wrapped: JsonObject, raw: Item) {
    const fields = isObject(wrapped.floatingip) ? wrapped.floatingip : {};
    const held = { port_id: String(raw.port_id), fixed_ip_address: String(raw.fixed_ip_address) };
    const kept = raw.port_id && !('port_id' in fields) ? held : {};
    return common.neutron.edit({ floatingip: { ...kept, ...fields } }, raw);
  },
};

const association = ({ port_id, fixed_ip }: Spec): JsonObject =>
  port_id ? { port_id, fixed_ip_address: fixed_ip || undefined } : { port_id: null };

async function rivalOf(context: Context, spec: Partial<Spec>, own?: string): Promise<Rival> {
  const all = await having(context, '/floatingips', answer, {}, spec.address ? {} : { port_id: spec.port_id });
  const hasPort = ({ port_id, fixed_ip_address }: Item): boolean =>
    port_id === spec.port_id && (!spec.fixed_ip || fixed_ip_address === spec.fixed_ip);
  const rival = all.find((each) => each.id !== own && (each.floating_ip_address === spec.address || hasPort(each)));
  if (rival) return { kind: 'openstack.floating_ip', id: rival.id };
  return spec.address ? undefined : 'gone';
}

/** Only later releases show their ids in the floating IP. */
async function forwardingsOn(context: Context, raw: Item): Promise<Reference[]> {
  const all = objectsIn(raw.port_forwardings).length > 0 ? await forwardingsOf(context, raw.id) : [];
  return all.map(({ id }) => ({ kind: 'openstack.port_forwarding', id }));
}

async function blockers(context: Context, { raw }: Observed<FloatingIp>): Promise<Blocker[]> {
  return (await forwardingsOn(context, raw)).map((each) => ({ name: `port forwarding ${each.id}`, resources: [each] }));
}

/** A successor would lose them in the same way, so the address stays. */
const dns: Field<Spec, FloatingIp> = {
  ...common.sentIfGiven,
  refuse: (change) =>
    change.from === '' && asLastSent(change)
      ? 'Neutron has not kept it, as happens where it has no external DNS service. Leave out dns_name and dns_domain'
      : undefined,
};

const preflightIds = preflightOf('floatingip', { port_id: 'port' });

const members = restMembers({
  name: 'openstack.floating_ip',
  role: 'part',
  description: 'An address on an external network, which can lead to a port. Moving it to another port keeps it.',
  ...common.described,
  dialect,
  path: '/floatingips',
  one: 'floatingip',
  answer,
  complete: withPool,
  schema,
  status: common.statusWith(),
  timeouts: ROUTER_PATIENCE,
  createFirst: true,
  linkedOutputs: ['port_id', 'fixed_ip'],
  conflicts: ({ raw }, spec) => raw.floating_ip_address === spec.address || raw.port_id === spec.port_id,
  defaults: common.extraFields,
  fields: {
    ...common.rules,
    pool: {
      read: (raw) => String(raw.pool),
      send: async (_, { context, spec }) => ({ floating_network_id: await poolNamed(context, spec.pool) }),
      // A network that is renamed must not cost the address.
      same: async (change, { raw }, context) =>
        asLastSent(change) || (await poolNamed(context, String(change.to))) === raw.floating_network_id,
    },
    address: { api: 'floating_ip_address' },
    subnet_id: {
      whyReplaced: "It says where the address comes from, and Neutron never changes a floating IP's address.",
      output: false,
      async same({ to }, { raw }, context) {
        const [subnet] = await having(context, '/subnets', item, { id: String(to) });
        return overlap(String(subnet?.cidr), raw.floating_ip_address);
      },
    },
    subnet_ids: { ...option, api: false },
    port_id: {
      ...nullable,
      send: (_, { spec, observed }) => (observed || spec.port_id ? association(spec) : {}),
    },
    fixed_ip: {
      api: 'fixed_ip_address',
      inPlace: true,
      same: ({ from, to }) => !to || from === null,
      send: ({ to }, { spec }) => (spec.port_id ? association(spec) : { fixed_ip_address: to || undefined }),
    },
    dns_name: dns,
    dns_domain: dns,
  },
  outputs: {
    status: "Neutron's status.",
    floating_network_id: 'The id of the external network.',
    all_tags: common.allTags,
  },
  // Releases differ: some delete its forwardings with it, and others refuse.
  takesWith: (context, { raw }) => forwardingsOn(context, raw),
  blockers,
  async preflight(context, planned) {
    const pools = planned
      .filter(({ observed }) => !observed)
      .map(({ resource, spec }) => check(resource, 'pool', spec.pool, (pool) => poolNamed(context, pool)));
    return (await Promise.all([...pools, preflightIds(context, planned)])).flat();
  },
  async refused(error, { action, context, spec, observed }) {
    if (action === 'delete' && observed) return stillUsed(error, () => blockers(context, observed));
    const forwarding = async (): Promise<Rival> =>
      observed && ((await forwardingsOn(context, observed.raw))[0] ?? 'gone');
    const taken = ['FloatingIPPortAlreadyAssociated', 'IpAddressAlreadyAllocated'];
    return (
      awaitingRouter(error) ??
      (await inTheWay(error, taken, () => rivalOf(context, spec, observed?.id))) ??
      inTheWay(error, ['FipInUseByPortForwarding'], forwarding)
    );
  },
  lookup: {
    schema: z.strictObject({
      ...unnamedFilters,
      address: address().optional().describe('The address.'),
      pool: name().optional().describe('The name or id of the external network.'),
      port_id: id().optional().describe('The port that it leads to.'),
      fixed_ip: address().optional().describe('The address that it leads to.'),
      status: common.statusFilter,
    }),
    removed: common.removedFilters,
    filters: {
      pool: ({ raw }, wanted) => [raw.pool, raw.floating_network_id].includes(wanted),
    },
  },
});

export const floatingIp = defineKind<Spec, FloatingIp>({
  ...members,
  create: (context, spec) =>
    common.onFirstWithRoom(spec.subnet_ids ?? [], (subnet) =>
      members.create(context, { ...spec, subnet_id: subnet || spec.subnet_id }),
    ),
});
