// One item says which nodes of a block may be down, so that no two steps can both take the last place.

import { DAY, digest } from '../../base/index.ts';
import type { ResourceRecord } from '../model/records.ts';
import type { Turn, Turns } from '../model/rolls.ts';
import type { Step } from '../resource/step.ts';
import { type Row, rolls, untilWon } from '../runtime/tables.ts';

/** Only a turn that a killed step took, and that its record never came to need, is left for this long. */
const KEPT_MS = 90 * DAY;

export interface Taken {
  row: Row<Turns> | undefined;
  taken: Turn[];
}

export async function readTurns({ runtime, record }: Step, block: string): Promise<Taken> {
  const row = await rolls(runtime).get(digest(record.stack, block));
  return { row, taken: row?.value.taken ?? [] };
}

/** False if somebody else wrote first. */
export async function writeTurns(step: Step, block: string, { row, taken }: Taken): Promise<boolean> {
  const table = rolls(step.runtime);
  if (taken.length === 0) return !row || table.remove(row);
  const until = step.now + KEPT_MS;
  return (await table.put(digest(step.record.stack, block), { taken, until }, row?.version, until)) !== undefined;
}

export async function releaseTurn(step: Step, block: string): Promise<void> {
  const { logicalId, revision } = step.record.desired;
  await untilWon(async () => {
    const { row, taken } = await readTurns(step, block);
    // A step that was overtaken must not end the turn that a later revision has taken.
    const others = taken.filter((turn) => turn.by !== logicalId || turn.revision > revision);
    return others.length === taken.length || (await writeTurns(step, block, { row, taken: others })) || undefined;
  });
}

/** A turn is stored before its record says so. It counts while that record has it, or may be about to. */
export function mayHaveTurn({ turn, desired, progress }: ResourceRecord, block: string): boolean {
  if (desired.action !== 'apply' || desired.roll?.block !== block) return false;
  return turn === block || progress.revision !== desired.revision || !(progress.converged || progress.finished);
}
