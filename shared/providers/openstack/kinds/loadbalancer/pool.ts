import * as z from 'zod';
import { isObject, type Json, objectsIn, ProviderError } from '../../../../base/index.ts';
import { blocks, flag, text } from '../../../../sdk/fields.ts';
import { type Blocker, type Context, defineKind, type Holder, type Observed } from '../../../../sdk/index.ts';
import { service } from '../../client.ts';
import { type Item, isAnothers, nullable, restMembers } from '../rest/index.ts';
import { filled, inPlace } from '../support/rules.ts';
import { atMostOneOf, id, idFilter, idOrEmpty } from '../support/schemas.ts';
import { child, childHolders, classifyConflict, readAncestor } from './family.ts';
import { MEMBER, membersOf, resourceOf } from './member.ts';
import * as common from './octavia.ts';
import { type Answer, idsIn, word } from './octavia.ts';
import { withVersions } from './versions.ts';

const KIND = 'openstack.lb_pool';
const protocol = word('TCP', 'UDP', 'SCTP', 'HTTP', 'HTTPS', 'PROXY', 'PROXYV2');
const method = word('ROUND_ROBIN', 'LEAST_CONNECTIONS', 'SOURCE_IP', 'SOURCE_IP_PORT');

const persistence = z
  .strictObject({
    type: word('SOURCE_IP', 'HTTP_COOKIE', 'APP_COOKIE').describe('What tells one client from another.'),
    cookie_name: text(z.string().trim().min(1).max(255)).optional().describe('The cookie, for `APP_COOKIE`.'),
  })
  .refine(({ type, cookie_name }) => (type === 'APP_COOKIE') === (cookie_name !== undefined), {
    path: ['cookie_name'],
    message: 'APP_COOKIE needs a cookie_name, and no other type takes one',
  });

const schema = z
  .strictObject({
    ...common.describedArgs,
    loadbalancer_id: id().optional().describe('The load balancer, for a pool that listeners or L7 policies refer to.'),
    listener_id: id().optional().describe('The listener whose default pool it is, in place of `loadbalancer_id`.'),
    protocol: protocol.describe('What its members speak.'),
    lb_method: method.describe('How a member is chosen.'),
    persistence: blocks(persistence, 1).optional().describe('Keeps a client with one member.'),
    tls_enabled: flag().optional().describe('Whether it reaches its members over TLS.'),
    tls_container_ref: idOrEmpty().optional().describe("The key manager's address of the certificate to show members."),
    ca_tls_container_ref: idOrEmpty().optional().describe("The key manager's address of the members' CA."),
    crl_container_ref: idOrEmpty().optional().describe("The key manager's address of that CA's revocation list."),
    ...common.tlsArgs,
  })
  .superRefine(atMostOneOf('loadbalancer_id', 'listener_id'))
  .refine((spec) => spec.loadbalancer_id ?? spec.listener_id, { message: 'Give loadbalancer_id or listener_id' });

type Spec = z.infer<typeof schema>;

function persistenceOf({ session_persistence: held }: Item): Json {
  return isObject(held) ? [filled(held, ['type', 'cookie_name'])] : [];
}

async function holders(context: Context, { id: own, raw }: Observed<Answer>): Promise<Holder[]> {
  const ids = idsIn(raw.members).map((member) => `${own}/${member}`);
  const all = ids.length > 0 ? await membersOf(context, own) : [];
  const links = new Map(all.map((member) => [`${own}/${member.id}`, resourceOf(own, member)]));
  return [
    ...childHolders(MEMBER, ids).map((holder, at) => ({ ...holder, link: links.get(ids[at] ?? '') ?? holder.link })),
    ...childHolders('openstack.lb_monitor', [raw.healthmonitor_id]),
  ];
}

async function policiesLeadingTo(context: Context, own: string): Promise<Blocker[]> {
  const options = { query: { redirect_pool_id: own } };
  const found = await service(context, 'load-balancer').list('/lbaas/l7policies', 'l7policies', common.answer, options);
  return found
    .filter(({ redirect_pool_id }) => redirect_pool_id === own)
    .map(({ id }) => ({ name: `L7 policy ${id}`, resources: [{ kind: 'openstack.lb_l7_policy', id }] }));
}

/** Other stacks' listeners, which Octavia would leave without a default pool. A pool that names its listener may go. */
async function listenersRelying(context: Context, { id: own, raw }: Observed<Answer>): Promise<Blocker[]> {
  const found = (context.given.includes('loadbalancer_id') ? idsIn(raw.listeners) : []).map(
    async (id): Promise<Blocker[]> => {
      const listener = await readAncestor(context, 'listener', id);
      const { mark } = common.tagged.mark.split(listener?.tags);
      if (listener?.default_pool_id !== own || !isAnothers(mark, context.mark)) return [];
      const whose = mark.stack ? `stack ${mark.stack}` : 'another stack';
      return [{ name: `listener ${id} of ${whose}`, resources: [{ kind: 'openstack.lb_listener', id }] }];
    },
  );
  return (await Promise.all(found)).flat();
}

async function blockers(context: Context, observed: Observed<Answer>): Promise<Blocker[]> {
  const found = await Promise.all([policiesLeadingTo(context, observed.id), listenersRelying(context, observed)]);
  return found.flat();
}

const members = restMembers({
  name: KIND,
  description: 'A group of members that share the traffic. It is deleted only once it has no member and no monitor.',
  ...child,
  path: '/lbaas/pools',
  one: 'pool',
  schema,
  removed: { member: 'Use an openstack.lb_member for each member, or one openstack.lb_members for them all' },
  // Octavia keeps a pool that an L7 policy leads to, so the policy needs somewhere else to go first.
  createFirst: true,
  conflicts: ({ raw }, spec) => idsIn(raw.listeners).includes(spec.listener_id ?? ''),
  fields: {
    ...common.rules,
    loadbalancer_id: { read: (raw) => idsIn(raw.loadbalancers)[0] },
    listener_id: {
      read: (raw) => idsIn(raw.listeners)[0] ?? null,
      same: ({ to }, { raw }) => idsIn(raw.listeners).includes(String(to)),
    },
    lb_method: { ...inPlace(), api: 'lb_algorithm' },
    persistence: {
      ...inPlace([]),
      read: persistenceOf,
      send: ({ to }) => ({ session_persistence: objectsIn(to)[0] ?? null }),
    },
    tls_enabled: inPlace(false),
    tls_container_ref: nullable,
    ca_tls_container_ref: nullable,
    crl_container_ref: nullable,
  },
  outputs: {
    ...common.outputs,
    loadbalancers: 'Its load balancer, as a list of one with its `id`.',
    listeners: 'The listeners that use it, each with its `id`.',
    members: 'Its members when Pawl last read it, each with its `id`.',
    healthmonitor_id: 'Its monitor when Pawl last read it.',
    session_persistence: { meaning: 'As `persistence`.', read: persistenceOf },
  },
  holders,
  blockers,
  refused: (error, { spec, ...call }) =>
    classifyConflict(error, call, async () => {
      const listener = spec.listener_id ? await readAncestor(call.context, 'listener', spec.listener_id) : undefined;
      const rival = listener?.default_pool_id
        ? await readAncestor(call.context, 'pool', String(listener.default_pool_id))
        : undefined;
      return rival ? { kind: KIND, id: rival.id, leaving: rival.provisioning_status === 'PENDING_DELETE' } : undefined;
    }),
  // An imported listener names its default pool, and the two must not refer to each other.
  specOf: ({ fields }) => filled(common.without(fields, 'listener_id')),
  lookup: {
    schema: z.strictObject({
      ...common.filters,
      pool_id: idFilter,
      loadbalancer_id: id().optional().describe('Its load balancer.'),
      protocol: protocol.optional().describe('What its members speak.'),
      lb_method: method.optional().describe('How a member is chosen.'),
    }),
    filters: { pool_id: 'id' },
  },
});

const kind = defineKind<Spec, Answer>({
  ...members,
  async delete(context, observed, spec) {
    const [listener] = await listenersRelying(context, observed);
    if (listener) throw new ProviderError('in_use', `It is the default pool of ${listener.name}`);
    return members.delete(context, observed, spec);
  },
});

export const pool = withVersions(kind, {
  protocol: { PROXYV2: '2.22', SCTP: '2.23' },
  lb_method: { SOURCE_IP_PORT: '2.13' },
  tls_enabled: '2.8',
  tls_container_ref: '2.8',
  ca_tls_container_ref: '2.8',
  crl_container_ref: '2.8',
  tls_ciphers: '2.15',
  tls_versions: '2.18',
  alpn_protocols: '2.24',
});
