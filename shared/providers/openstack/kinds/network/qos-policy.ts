import * as z from 'zod';
import { objectsIn } from '../../../../base/index.ts';
import { flag } from '../../../../sdk/fields.ts';
import type { Blocker, Context } from '../../../../sdk/index.ts';
import { path, service } from '../../client.ts';
import { type Field, type Item, item, projectIn, restKind } from '../rest/index.ts';
import { asList, inPlace, mergedSet } from '../support/rules.ts';
import { portsUsing } from './blockers.ts';
import { asPolicy, listedNear, policiesOn } from './cascades.ts';
import * as common from './neutron.ts';
import { rulesIn } from './qos-rules.ts';
import { inTheWay, stillUsed } from './users.ts';

const KIND = 'openstack.qos_policy';

const settings = {
  shared: flag().optional().describe('Whether every project may use it.'),
  is_default: flag().optional().describe("Whether the project's new networks get it. A project has one such policy."),
};

/** Neutron 26 answers 400 to a whole list of a policy's tags, so each takes a call. */
const tags: Field<unknown> = {
  ...common.rules.tags,
  async sendAlone(change, { context }, url) {
    const neutron = service(context, 'network');
    const held = asList(change.from);
    const wanted = mergedSet(held, change);
    const stale = held.find((tag) => !wanted.includes(tag));
    if (stale !== undefined) await neutron.remove(url + path`/tags/${stale}`);
    else await neutron.change('PUT', url + path`/tags/${String(wanted.find((tag) => !held.includes(tag)))}`);
    return 'unfinished';
  },
  merges: true,
};

/** Neutron cannot list by policy, so these are only the users in its own project and in this one. */
async function blockers(context: Context, policy: Item): Promise<Blocker[]> {
  const hasIt = (user: Record<string, unknown>): boolean =>
    [user, ...objectsIn([user.external_gateway_info])].some(({ qos_policy_id }) => qos_policy_id === policy.id);
  const among = async (url: string, kind: string, noun = kind): Promise<Blocker[]> =>
    (await listedNear(context, url, policy))
      .filter(hasIt)
      .map(({ id }) => ({ name: `${noun} ${id}`, resources: [{ kind: `openstack.${kind}`, id }] }));
  const found = await Promise.all([
    among('/networks', 'network'),
    portsUsing(context, {}, common.nearTo(context, policy), hasIt),
    among('/routers', 'router'),
    among('/floatingips', 'floating_ip', 'floating IP'),
  ]);
  return found.flat();
}

export const qosPolicy = restKind({
  name: KIND,
  description:
    'A set of QoS rules for networks, ports and gateways. Deleting it waits until none has it, and takes its rules along.',
  ...common.described,
  path: '/qos/policies',
  one: 'policy',
  answer: item,
  schema: z.strictObject({ ...common.projectArgs, ...settings, value_specs: common.valueSpecs }),
  createFirst: true,
  conflicts: ({ raw }, spec) => raw.is_default === true && spec.is_default === true,
  defaults: common.extraFields,
  fields: { ...common.rules, tags, shared: inPlace(false), is_default: inPlace(false) },
  outputs: { ...common.revisionOutputs, all_tags: common.allTags },
  takesWith: async (context, { id, raw }) => [
    ...rulesIn(raw).map((rule) => ({ kind: rule.kind, id: rule.id })),
    ...(await policiesOn(context, id)).map(asPolicy),
  ],
  blockers: (context, { raw }) => blockers(context, raw),
  refused(error, { action, context, spec, observed }) {
    if (action === 'delete' && observed) return stillUsed(error, () => blockers(context, observed.raw));
    return inTheWay(error, ['QoSPolicyDefaultAlreadyExists'], async () => {
      const tenant_id = projectIn(observed?.fields ?? spec) ?? context.place.project;
      const rival = (await common.having(context, '/qos/policies', item, { tenant_id })).find((it) => it.is_default);
      return rival ? { kind: KIND, id: rival.id } : 'gone';
    });
  },
  lookup: { schema: z.strictObject({ ...common.projectFilters, ...settings }), removed: common.removedFilters },
});
