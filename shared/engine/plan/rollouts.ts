// Which instances of each block a request takes down, and in what order.

import { groupBy } from '../../base/index.ts';
import type { DesiredState, ResourceRecord } from '../model/records.ts';
import type { Pointer, Roll } from '../model/rolls.ts';
import { isPaced } from '../roll/members.ts';
import { healthOf, isFailing, type Reader } from '../roll/nodes.ts';
import type { Findings } from './findings.ts';
import type { PlannedRollout } from './plan.ts';

type InRoll = DesiredState & { roll: Roll };

/** It needs every resource's planned change. */
export async function planRollouts(findings: Findings, reader: Reader): Promise<PlannedRollout[]> {
  const { runtime, proposal, changes } = findings;
  const all = new Map(proposal.desiredStates.map((it) => [it.logicalId, it]));
  const goesDown = (desired: DesiredState): boolean => {
    const change = changes.get(desired.logicalId);
    return (change?.action === 'replace' || change?.disruption !== undefined) && isPaced(runtime.kinds, desired);
  };
  const affected = new Set([...all.values()].filter(goesDown).map(({ roll }) => all.get(roll?.node.logicalId ?? '')));
  const nodes = [...affected].filter((it): it is InRoll => it?.roll !== undefined);
  const blocks = [...groupBy(nodes, ({ roll }) => roll.block)].filter(([, some]) => some.length > 1);
  return Promise.all(
    blocks.map(async ([block, some]) => {
      const ranked = await Promise.all(
        some.map(async (node) => ({ node, rank: await rankOf(findings, reader, node) })),
      );
      ranked.sort((a, b) => a.rank - b.rank || a.node.roll.position - b.node.roll.position);
      return { block, batch: batchOf(findings, all, block, some), order: ranked.map(({ node }) => node.name) };
    }),
  );
}

/** A node that an earlier request left in its turn comes first, then those that are down, and then the rest. */
async function rankOf(findings: Findings, reader: Reader, { name, roll }: InRoll): Promise<number> {
  const recordsOf = (pointers: Pointer[] = []): ResourceRecord[] =>
    pointers.flatMap(({ logicalId }) => findings.proposal.records.get(logicalId) ?? []);
  const [own] = recordsOf([roll.node]);
  const records = recordsOf([roll.node, ...(roll.parts ?? [])]);
  if (!own || records.some(({ turn }) => turn)) return 0;
  if (!findings.thorough) return 2;
  const health = await findings.noting(name, () => healthOf(reader, { own, records, pools: recordsOf(roll.pools) }));
  return health === 'down' || health?.some(isFailing) ? 1 : 2;
}

/** What the nodes hold on to can be deleted only once they have all let go of it. */
function batchOf(findings: Findings, all: Map<string, DesiredState>, block: string, nodes: InRoll[]): number {
  const batch = Math.min(nodes[0]?.roll.batch ?? 1, nodes.length);
  const causes = nodes.map(({ logicalId, roll }) =>
    [logicalId, ...(roll.parts ?? []).map((it) => it.logicalId)]
      .flatMap((member) => findings.madeWayFor.get(member) ?? [])
      .map((cause) => all.get(cause))
      .find((cause) => cause && cause.roll?.node.logicalId !== logicalId),
  );
  const [cause, ...others] = causes.filter((it) => it !== undefined);
  if (!cause || others.length < batch) return batch;
  const message = `${others.length + 1} instances of ${block} go down together, as ${cause.name} is deleted before its successor is made, and they must let go of it first. To roll them, add the successor under another name, move them to it, and remove the old one`;
  findings.warn(cause, { code: 'in_use', message });
  return others.length + 1;
}
