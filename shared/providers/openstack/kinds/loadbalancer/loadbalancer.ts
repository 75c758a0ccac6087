import * as z from 'zod';
import { type Json, objectsIn } from '../../../../base/index.ts';
import { text, textList } from '../../../../sdk/fields.ts';
import type { Context, Holder, Observed, Reference } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { address, sameAddress } from '../network/addresses.ts';
import { floatingIpsHolding, goneWithPort } from '../network/cascades.ts';
import { ifUnchanged } from '../network/neutron.ts';
import { preflightOf } from '../network/preflight.ts';
import { type Port, portAnswer } from '../network/users.ts';
import { type Filter, type Item, item, nullable, restKind } from '../rest/index.ts';
import { ifOffered } from '../support/optional.ts';
import { asList, filled, mergedSet, tagsRule } from '../support/rules.ts';
import { id, idFilter, idOrEmpty, name } from '../support/schemas.ts';
import { everythingUnder, foreignUnder } from './cascade.ts';
import { childHolders, classifyConflict, lockOn } from './family.ts';
import * as common from './octavia.ts';
import { type Answer, idsIn } from './octavia.ts';
import { withVersions } from './versions.ts';

const schema = z
  .strictObject({
    ...common.describedArgs,
    vip_subnet_id: id().optional().describe('The subnet that its address comes from.'),
    vip_network_id: id().optional().describe('The network that its address comes from.'),
    vip_port_id: id().optional().describe('A port that exists, to take its address from.'),
    vip_address: address().optional().describe('The address to get. By default, any that is free.'),
    vip_qos_policy_id: idOrEmpty().optional().describe('The QoS policy of its port.'),
    flavor_id: id().optional().describe("Octavia's flavor, as `openstack.lb_flavor` finds it."),
    loadbalancer_provider: name().optional().describe('The provider, such as `amphora` or `ovn`.'),
    availability_zone: name().optional().describe("Octavia's availability zone."),
    security_group_ids: textList(z.string().min(1))
      .optional()
      .describe('Security groups for its port. Those that Octavia or others put there stay.'),
  })
  .refine((spec) => spec.vip_subnet_id ?? spec.vip_network_id ?? spec.vip_port_id, {
    message: 'Give vip_subnet_id, vip_network_id or vip_port_id',
  });

/** Security groups are Neutron's to tell, and some clouds hide the port. */
async function withPort(context: Context, raw: Answer): Promise<Answer> {
  if (!raw.vip_port_id || /CREATE|DELETE/.test(raw.provisioning_status)) return raw;
  const url = path`/ports/${String(raw.vip_port_id)}`;
  const found = await ifOffered(service(context, 'network').getOrMissing(url, z.object({ port: item })));
  return { ...raw, port: found?.port, security_group_ids: found?.port.security_groups };
}

const isBroken = (raw: Answer): boolean => raw.provisioning_status === 'ERROR';

/** Octavia deletes the port that it made, and leaves one that it was given. */
function ownPort({ id, port }: Answer): Port | undefined {
  const found = portAnswer.safeParse(port).data;
  return found?.device_id === `lb-${id}` ? found : undefined;
}

async function holders(context: Context, { raw }: Observed<Answer>): Promise<Holder[]> {
  const port = ownPort(raw);
  const children = isBroken(raw)
    ? await foreignUnder(context, raw)
    : [
        ...childHolders('openstack.lb_listener', idsIn(raw.listeners)),
        ...childHolders('openstack.lb_pool', idsIn(raw.pools)),
      ];
  return [...children, ...(port ? await floatingIpsHolding(context, port) : [])];
}

async function takesWith(context: Context, { raw }: Observed<Answer>): Promise<Reference[]> {
  const port = ownPort(raw);
  return [
    ...(isBroken(raw) ? await everythingUnder(context, raw) : []),
    ...(port ? [{ kind: 'openstack.port', id: port.id }, ...(await goneWithPort(context, port))] : []),
  ];
}

function byTags(keeps: (present: number, wanted: number) => boolean): Filter<Answer> {
  return ({ fields }, wanted) => {
    const present = asList(wanted).filter((tag) => asList(fields.tags).includes(tag));
    return keeps(present.length, asList(wanted).length);
  };
}

const kind = restKind({
  name: 'openstack.loadbalancer',
  role: 'node',
  description:
    'An Octavia load balancer. It is deleted once it has no listener and no pool, or in `ERROR` together with them.',
  ...common.tagged,
  path: '/lbaas/loadbalancers',
  one: 'loadbalancer',
  schema,
  complete: withPort,
  status: { field: 'provisioning_status', states: common.STATES },
  parent: (_spec, _context, own) => lockOn(own),
  fields: {
    ...common.rules,
    vip_address: sameAddress,
    vip_qos_policy_id: nullable,
    loadbalancer_provider: { api: 'provider' },
    security_group_ids: {
      ...tagsRule,
      sendAlone(change, { context, observed: { raw } }) {
        const port = { security_groups: mergedSet(asList(change.from), change) };
        const options = ifUnchanged((raw.port ?? {}) as Item);
        return service(context, 'network').change('PUT', path`/ports/${String(raw.vip_port_id)}`, { port }, options);
      },
    },
  },
  outputs: {
    ...common.outputs,
    listeners: 'Its listeners when Pawl last read it, each with its `id`.',
    pools: 'Its pools when Pawl last read it, each with its `id`.',
    additional_vips: {
      meaning: 'Its further addresses.',
      read: (raw): Json => objectsIn(raw.additional_vips).map(({ ip_address }) => ip_address ?? null),
    },
  },
  preflight: preflightOf(undefined, {
    vip_subnet_id: 'subnet',
    vip_network_id: 'network',
    vip_port_id: 'port',
    vip_qos_policy_id: 'QoS policy',
    security_group_ids: 'security group',
  }),
  holders,
  takesWith,
  deleteQuery: (raw) => (isBroken(raw) ? { cascade: true } : {}),
  explain: async (_, { raw }) => (isBroken(raw) ? 'ask the operator for a failover, or destroy it' : undefined),
  refused(error, call) {
    if (/it has children/.test(error.reason)) return error.as('in_use', 'retry');
    return call.action === 'create' || /Invalid state/.test(error.reason) ? classifyConflict(error, call) : undefined;
  },
  specOf: ({ fields }) => filled(common.without(fields, 'vip_network_id', 'vip_port_id', 'security_group_ids')),
  lookup: {
    schema: z.strictObject({
      ...common.filters,
      loadbalancer_id: idFilter,
      description: text().optional().describe('The exact description.'),
      vip_address: address().optional().describe('Its address.'),
      tags_any: textList().optional().describe('Tags of which it must have at least one.'),
      tags_not: textList().optional().describe('Tags that it must not have all of.'),
      tags_not_any: textList().optional().describe('Tags of which it must have none.'),
    }),
    filters: {
      loadbalancer_id: 'id',
      tags_any: byTags((present, wanted) => present > 0 || wanted === 0),
      tags_not: byTags((present, wanted) => present < wanted || wanted === 0),
      tags_not_any: byTags((present) => present === 0),
    },
  },
});

export const loadbalancer = withVersions(kind, { flavor_id: '2.6', availability_zone: '2.14' });
