// The way back: a record keeps its turn until its whole node is in service again.

import { SECOND } from '../../base/index.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import type { ResourceRecord } from '../model/records.ts';
import { type Roll, rollOf } from '../model/rolls.ts';
import type { Step } from '../resource/step.ts';
import { healthOf, isMonitored, loadNode, type Node } from './nodes.ts';
import { carryTurnOver } from './queue.ts';
import { releaseTurn } from './turns.ts';
import {
  awaitHealth,
  awaitRecord,
  hasConverged,
  isHeldUp,
  lookAgain,
  NOT_REACHED,
  progressInRoll,
  wakeIfWaiting,
} from './waits.ts';

export async function endTurn(step: Step, block: string): Promise<Outcome> {
  const { record } = step;
  const roll = rollOf(record.desired);
  // What the node needs to come back looks for its turn under the block's new name.
  if (roll && roll.block !== block && record.desired.action === 'apply') {
    await carryTurnOver(step, roll);
    return proceed();
  }
  const waiting = roll && (await awaitReturn(step, roll));
  if (waiting) return waiting;
  await releaseTurn(step, block);
  record.turn = undefined;
  record.progress.returning = undefined;
  return proceed();
}

async function awaitReturn(step: Step, roll: Roll): Promise<Outcome | undefined> {
  const { runtime, record, now } = step;
  record.progress.returning ??= { since: now };
  const { returning } = record.progress;
  const node = await loadNode(runtime, record.stack, roll.node);
  if (!node) return lookAgain(step, NOT_REACHED, returning.since);
  const others = node.records.filter(({ desired }) => desired.logicalId !== record.desired.logicalId);
  const waiting = await awaitAll(step, roll, others, returning.since);
  if (waiting) {
    returning.readyAt = undefined;
    return waiting;
  }
  returning.readyAt ??= now;
  return (await awaitAll(step, roll, node.pools, returning.readyAt)) ?? awaitMonitors(step, node, returning.readyAt);
}

/** Each must be in order, or have come as far as it can at a look after `since`. */
async function awaitAll(
  step: Step,
  roll: Roll,
  records: ResourceRecord[],
  since: number,
): Promise<Outcome | undefined> {
  const unready: ResourceRecord[] = [];
  for (const record of records) {
    const { provisionalAt } = progressInRoll(record);
    if (hasConverged(record) || (provisionalAt !== undefined && (record.turn || provisionalAt >= since))) continue;
    await wakeIfWaiting(step, record);
    unready.push(record);
  }
  // One that is blocked by a later node is about to go on without it.
  for (const record of unready.filter(({ phase }) => phase === 'blocked')) {
    if (await isHeldUp(step, record, [roll.block])) return lookAgain(step, `waiting for ${record.desired.name}`, since);
  }
  const awaited = unready.find(({ phase }) => phase === 'failed') ?? unready[0];
  return awaited && awaitRecord(step, awaited, `waiting for ${awaited.desired.name}`, since);
}

async function awaitMonitors(step: Step, node: Node, readyAt: number): Promise<Outcome | undefined> {
  const health = isMonitored(step.runtime, node) ? await healthOf(step, node) : [];
  if (health === 'down') return undefined;
  // Of a node that was down before, no more is asked. No healthy one goes while it stays so.
  const unwell = step.record.progress.went === 'ahead' ? undefined : health.find(({ state }) => state !== 'healthy');
  if (unwell) return awaitHealth(step, node, unwell, readyAt);
  const lagMs = Math.max(0, ...health.map((it) => it.lagMs));
  if (step.now >= readyAt + lagMs) return undefined;
  const note = `waiting ${Math.ceil(lagMs / SECOND)} s for the monitor to check ${node.own.desired.name} anew`;
  return lookAgain(step, note, readyAt);
}
