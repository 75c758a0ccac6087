// An instance's `network_interface` blocks.

import { isObject, type Json, type JsonObject, objectsIn } from '../../../../base/index.ts';
import type { Change, Context, FieldRule, Sent } from '../../../../sdk/index.ts';
import { compute, unlessForbidden } from '../../client.ts';
import { collectionPath, whereIs } from '../../names.ts';
import { act, start } from '../../operations.ts';
import { ADDRESSES } from '../network/users.ts';
import type { Edit } from '../support/compute-kind.ts';
import { idOf } from '../support/listing.ts';
import { markInDescription } from '../support/marks.ts';
import { asList, asObject, camel, covers, only } from '../support/rules.ts';
import { answerText, resourceAnswer } from '../support/schemas.ts';
import { accessConfigOf, blocksAgree, COMPARISONS, MACHINE_RULES, wantedBlocks } from './machine.ts';
import type { Instance, InstanceSpec } from './schema.ts';

const IN_PLACE = ['access_config', 'alias_ip_range', 'stack_type'];
const addressAnswer = resourceAnswer.extend({ address: answerText });

const accessAt = (blocks: Json | undefined, at: number): Json | undefined => asObject(asList(blocks)[at]).access_config;

/** Whether it still has a static address of its stack that its spec has stopped naming, and that may be about to go. */
async function keepsDropped(context: Context, id: string, change: Change, at: number): Promise<boolean> {
  const [has, had, wants] = [change.from, change.previous, change.to].map((it) => only(accessAt(it, at)).nat_ip);
  if (!has || has !== had || wants) return false;
  const request = { method: 'GET', path: collectionPath(ADDRESSES, whereIs(id)) } as const;
  const reserved = (await unlessForbidden(compute(context).all(request, addressAnswer)))?.find(
    (it) => it.address === has,
  );
  const mark = reserved && markInDescription(reserved.description, idOf(reserved));
  return mark?.installation === context.mark.installation && mark.stack === context.mark.stack;
}

export const interfaceRule: FieldRule<Instance> = {
  ...MACHINE_RULES.network_interface,
  inPlaceIf: (change) => blocksAgree(change, IN_PLACE),
  whyReplaced:
    'Google moves an interface to another network only between a stop and a start, and a crash there would leave the instance stopped. Its `access_config`, `alias_ip_range` and `stack_type` change in place.',
  fixedPart: (blocks = []) =>
    [blocks]
      .flat()
      .map((block) =>
        isObject(block) ? { ...block, ...Object.fromEntries(IN_PLACE.map((key) => [key, null])) } : block,
      ),
  async same(change, { id }, context) {
    if (!blocksAgree(change)) return false;
    return !(await Promise.all(asList(change.to).map((_, at) => keepsDropped(context, id, change, at)))).includes(true);
  },
};

/** An address is changed by taking the old one off first. */
async function changeAccess({ context, id, raw, changes: [change] }: Edit<InstanceSpec, Instance>): Promise<Sent> {
  for (const [at, { access_config: wanted }] of wantedBlocks(change).entries()) {
    if (covers(accessAt(change.from, at), wanted) && !(await keepsDropped(context, id, change, at))) continue;
    const { name: networkInterface, accessConfigs: [old] = [] } = raw.networkInterfaces?.[at] ?? {};
    if (old) return act(context, id, 'deleteAccessConfig', undefined, { networkInterface, accessConfig: old.name });
    return act(context, id, 'addAccessConfig', accessConfigOf(asList(wanted)[0] as JsonObject), { networkInterface });
  }
  return {};
}

/** One call for one interface. Google takes no patch that both adds and removes alias ranges, so those that go, go first. */
export function changeInterface(edit: Edit<InstanceSpec, Instance>): Promise<Sent> {
  const {
    context,
    id,
    raw,
    changes: [change],
  } = edit;
  for (const [at, { alias_ip_range: ranges, stack_type }] of wantedBlocks(change).entries()) {
    const held = asObject(asList(change.from)[at]);
    const { name: networkInterface, fingerprint } = raw.networkInterfaces?.[at] ?? {};
    const patch = (body: JsonObject): Promise<Sent> =>
      start(context, {
        method: 'PATCH',
        path: `${id}/updateNetworkInterface`,
        query: { networkInterface },
        body: { ...body, fingerprint },
      });
    if (!covers(held.stack_type, stack_type)) return patch({ stackType: stack_type });
    if (covers(held.alias_ip_range, ranges, COMPARISONS)) continue;
    const free = objectsIn(held.alias_ip_range);
    const next = objectsIn(ranges).map((range) => {
      const found = free.findIndex((it) => covers(it, range, COMPARISONS));
      return { isKept: found >= 0, range: camel(found < 0 ? range : (free.splice(found, 1)[0] ?? range)) };
    });
    return patch({ aliasIpRanges: next.filter(({ isKept }) => isKept || free.length === 0).map(({ range }) => range) });
  }
  return changeAccess(edit);
}
