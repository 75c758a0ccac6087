// The way down: a step that would take its node out of service first gets a turn.

import { mapSome } from '../../base/index.ts';
import type { Outcome } from '../model/outcome.ts';
import { isTroubled, type ResourceRecord } from '../model/records.ts';
import { type Roll, type RollProgress, rollOf, type Turn } from '../model/rolls.ts';
import { avoidDeadlock } from '../resource/deadlock.ts';
import type { Step } from '../resource/step.ts';
import { resources, untilWon } from '../runtime/tables.ts';
import { isPaced } from './members.ts';
import { healthOf, isFailing, isLost, isMonitored, loadNode, loadRecord, type Node } from './nodes.ts';
import { mayHaveTurn, readTurns, releaseTurn, writeTurns } from './turns.ts';
import {
  awaitHealth,
  awaitMessageFrom,
  awaitRecord,
  hasConverged,
  isDone,
  isHeldUp,
  lookAgain,
  NOT_REACHED,
  progressInRoll,
  wakeIfWaiting,
} from './waits.ts';

type Queue = NonNullable<RollProgress['queue']>;

/** How many nodes one step looks at. */
const STRIDE = 100;
/** How many of the oldest turns are looked into. One that has failed soon is among them. */
const MOST_CHECKED = 16;

/** Undefined once the step may take its node down. */
export async function awaitTurn(step: Step): Promise<Outcome | undefined> {
  const { runtime, record } = step;
  const roll = rollOf(record.desired);
  const waiting = roll && isPaced(runtime.kinds, record.desired) ? await queueUp(step, roll) : undefined;
  const logicalId = waiting && 'logicalId' in waiting ? waiting.logicalId : undefined;
  if (!logicalId) return waiting;
  // The node in its turn may be waiting to be deleted until this one lets go of something that has left the stack.
  const awaited = await loadRecord(runtime, record.stack, { logicalId, revision: 0 });
  return (await avoidDeadlock(step, awaited, [])) ?? waiting;
}

async function queueUp(step: Step, roll: Roll): Promise<Outcome | undefined> {
  const { runtime, record, now } = step;
  if ((await takeTurn(step, roll, 'shared')) === true) return undefined;
  const node = await loadNode(runtime, record.stack, roll.node);
  if (!node) return lookAgain(step, NOT_REACHED, now);

  // Its block has been renamed during its turn. The others wait for that turn, so it must not wait for them.
  if (node.records.some(({ turn }) => turn !== undefined && turn !== roll.block)) {
    await carryTurnOver(step, roll);
    return undefined;
  }

  const health = await healthOf(step, node);
  const isDown = health === 'down' || health.some(isFailing);
  const start = { next: node.own.desired.roll?.previous, left: roll.size - 1, since: now };
  const queue = { ...(progressInRoll(step.before).queue ?? start), isDown };
  record.progress.queue = queue;
  const waiting = isDown
    ? undefined
    : ((await awaitOthers(step, roll, queue)) ?? (await awaitNeeds(step, roll, node, queue)));
  if (waiting) return waiting;

  const holder = await takeTurn(step, roll, health === 'down' ? 'extra' : 'free');
  if (typeof holder === 'object') {
    await wakeIfWaiting(step, holder);
    const note = behind((await loadRecord(runtime, record.stack, holder.desired.roll?.node ?? roll.node)) ?? holder);
    return roll.batch === 1 && holder.turn
      ? awaitMessageFrom(step, holder, note)
      : awaitRecord(step, holder, note, queue.since);
  }
  record.progress.queue = undefined;
  record.progress.went = isDown ? 'ahead' : 'in-order';
  return undefined;
}

/** A renamed block's turns are counted under its new name. */
export async function carryTurnOver(step: Step, roll: Roll): Promise<void> {
  if (step.record.turn) await releaseTurn(step, step.record.turn);
  await takeTurn(step, roll, 'extra');
}

const behind = ({ desired }: ResourceRecord): string => `waiting for its turn, after ${desired.name}`;

/**
 * Takes a place: one that its node has already, a free one or, for a node on which nothing runs, an extra one. Otherwise it
 * gives false, or the record to wait for.
 */
function takeTurn(step: Step, roll: Roll, place: 'shared' | 'free' | 'extra'): Promise<boolean | ResourceRecord> {
  const { record } = step;
  const { logicalId, revision } = record.desired;
  const own: Turn = { node: roll.node.logicalId, by: logicalId, revision };
  return untilWon(async () => {
    let { row, taken } = await readTurns(step, roll.block);
    const earlier = taken.find(({ by, node }) => by === logicalId && node === own.node);
    if (!taken.some(({ node }) => node === own.node) && place !== 'extra') {
      if (place === 'shared') return false;
      const checked = taken.slice(0, MOST_CHECKED);
      const holders = await mapSome(checked, (turn) => holderOf(step, roll, turn));
      taken = taken.filter((_, at) => at >= MOST_CHECKED || holders[at]);
      const isFull = new Set(taken.map(({ node }) => node)).size >= roll.batch;
      const awaited = holders.find((it) => it && isTroubled(it)) ?? (isFull ? holders.find(Boolean) : undefined);
      if (awaited) return awaited;
      if (isFull) return void (await writeTurns(step, roll.block, { row, taken }));
    }
    const isStored = earlier !== undefined && earlier.revision >= revision && record.turn === roll.block;
    const all = earlier
      ? taken.map((turn) => (turn === earlier ? { ...own, revision: Math.max(revision, turn.revision) } : turn))
      : [...taken, own];
    if (!isStored && !(await writeTurns(step, roll.block, { row, taken: all }))) return undefined;
    record.turn = roll.block;
    record.progress.provisionalAt = undefined;
    record.progress.returning = undefined;
    return true;
  });
}

/** Undefined if the turn no longer counts. */
async function holderOf(step: Step, roll: Roll, { by, node }: Turn): Promise<ResourceRecord | undefined> {
  const holder = (await resources(step.runtime, step.record.stack).get(by))?.value;
  return holder && mayHaveTurn(holder, roll.block) && holder.desired.roll?.node.logicalId === node ? holder : undefined;
}

/**
 * Goes back through the ring of nodes, up to one that has had its turn in order. So the first to go looks at all the
 * others, and each later one only at those in between.
 */
async function awaitOthers(step: Step, roll: Roll, queue: Queue): Promise<Outcome | undefined> {
  const { runtime, record } = step;
  const wentInOrder = ({ progress }: ResourceRecord): boolean =>
    progress.went === 'in-order' && progress.revision === record.desired.revision;
  for (let looked = 0; queue.next && queue.left > 0; looked++) {
    if (looked === STRIDE) return lookAgain(step, 'looking at the other instances', step.now);
    const node = await loadNode(runtime, record.stack, queue.next);
    if (!node) return lookAgain(step, NOT_REACHED, queue.since);
    const theirs = node.own.desired.roll;
    if (theirs?.block !== roll.block || theirs.node.logicalId === roll.node.logicalId) break;
    const isEarlier = theirs.position < roll.position;
    if (isEarlier && node.records.some(wentInOrder)) break;
    const waiting = await awaitNode(step, roll, node, isEarlier, queue.since);
    if (waiting) return waiting;
    Object.assign(queue, { next: theirs.previous, left: queue.left - 1, since: step.now });
  }
  queue.next = undefined;
  return undefined;
}

/** Another node is out of the way once it is in order and healthy, or is up and waits for a later turn. */
async function awaitNode(
  step: Step,
  roll: Roll,
  node: Node,
  isEarlier: boolean,
  since: number,
): Promise<Outcome | undefined> {
  const queued = node.records.find((it) => progressInRoll(it).queue);
  if (queued && !node.records.some(({ turn }) => turn)) {
    if (!isEarlier && !queued.progress.queue?.isDown) return undefined;
    return awaitMessageFrom(step, queued, behind(node.own));
  }
  const unready = node.records.filter((it) => it.turn || !isDone(it));
  for (const record of unready.toSorted((a, b) => Number(b.phase === 'failed') - Number(a.phase === 'failed'))) {
    if (record.turn || !(await isHeldUp(step, record, [roll.block])))
      return awaitRecord(step, record, behind(node.own), since);
  }
  if (unready.includes(node.own) && (await isLost(step, node.own))) {
    await sendAhead(step, roll, node.own);
    return awaitRecord(step, node.own, behind(node.own), since);
  }
  // One that is in order and stopped is meant to be.
  const health = isMonitored(step.runtime, node) ? await healthOf(step, node) : [];
  const failing = health === 'down' ? undefined : health.find(isFailing);
  return failing && awaitHealth(step, node, failing, since);
}

/** A node that waits for a later one never looks at the cloud, so it cannot tell that it is missing and needs a turn. */
async function sendAhead(step: Step, { block }: Roll, lost: ResourceRecord): Promise<void> {
  const { logicalId, revision } = lost.desired;
  await untilWon(async () => {
    const { row, taken } = await readTurns(step, block);
    const turn: Turn = { node: logicalId, by: logicalId, revision };
    const isGiven = taken.some(({ by }) => by === logicalId);
    return isGiven || (await writeTurns(step, block, { row, taken: [...taken, turn] })) || undefined;
  });
  await wakeIfWaiting(step, lost);
}

/** A node is not taken down while any part of it would have to wait for something else before it could come back. */
async function awaitNeeds(step: Step, roll: Roll, { records }: Node, { since }: Queue): Promise<Outcome | undefined> {
  const needs = new Map(records.flatMap(({ desired }) => desired.dependencies).map((it) => [it.logicalId, it]));
  for (const { desired } of records) needs.delete(desired.logicalId);
  const loaded = await mapSome([...needs.values()], (it) => loadRecord(step.runtime, step.record.stack, it));
  for (const record of loaded) {
    if (!record) return lookAgain(step, NOT_REACHED, since);
    if ((hasConverged(record) && !record.turn) || (await isHeldUp(step, record, [roll.block]))) continue;
    return awaitRecord(step, record, `waiting for ${record.desired.name}`, since);
  }
  return undefined;
}
