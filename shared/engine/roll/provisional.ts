// What a node needs to come back may itself wait for a later node, as a pool's list of all members does. It then goes on
// with its dependencies as they are, and is finished once they are.

import { isOutput, partsOf } from '../../base/index.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import type { DesiredState, ResourceRecord } from '../model/records.ts';
import { rollOf } from '../model/rolls.ts';
import type { Step } from '../resource/step.ts';
import { readTurns } from './turns.ts';

/** What a step went on without. */
export interface Provisional {
  /** When it looked at its dependencies. */
  at: number;
  waiting: Outcome;
}

/** The blocks whose rolls are waiting for this record, with the nodes that are out in their turns. */
export async function rollsAwaiting(step: Step): Promise<{ blocks: string[]; out: string[] } | undefined> {
  const { record } = step;
  const { follows = [], logicalId } = record.desired;
  const roll = rollOf(record.desired);
  const blocks = roll ? [roll.block] : follows;
  const turns = (await Promise.all(blocks.map((block) => readTurns(step, block)))).flatMap(({ taken }) => taken);
  const awaiting = turns.filter(({ node }) => !roll || node === roll.node.logicalId);
  // A step that was killed may have taken it.
  if (awaiting.some(({ by }) => by === logicalId)) record.turn = roll?.block;
  return awaiting.length > 0 ? { blocks, out: turns.map(({ node }) => node) } : undefined;
}

/** Whether all that the desired state reads of these dependencies is there to be read. */
export function canGoOnWith({ spec, preconditions, postconditions }: DesiredState, lacking: ResourceRecord[]): boolean {
  const conditions = [...(preconditions ?? []), ...(postconditions ?? [])].map(({ holds, message }) => [
    holds,
    message,
  ]);
  const read = new Set(partsOf([spec, conditions]).flatMap((part) => (isOutput(part) ? part.resource : [])));
  return lacking.every(({ desired, current, progress }) => {
    const isThere = current && (desired.lookup || current.reached === 'converged') && !current.deleteSent;
    return !progress.replacing && (isThere || !read.has(desired.name));
  });
}

/** It has come as far as it can. */
export function pause({ record }: Step, { at, waiting }: Provisional): Outcome {
  const { current, desired } = record;
  // It is made from what its dependencies were before, so this revision may yet have to replace it.
  if (current?.revision === desired.revision) current.revision -= 1;
  record.progress.provisionalAt = at;
  return record.turn ? proceed() : waiting;
}
