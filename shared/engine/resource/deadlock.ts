// A dependency that goes before its successor comes waits for every instance that uses it, while its dependents wait
// for that successor. `makeWay` ends that for a current instance and a direct dependency, and this for the rest.

import { mapSome } from '../../base/index.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import { type Dependency, hasBegun, instancesOf, logicalIdOf, type ResourceRecord, useOf } from '../model/records.ts';
import { resources } from '../runtime/tables.ts';
import type { Step } from './step.ts';

/** For a record that waits for the `awaited` dependencies. A delete that the cloud then refuses is blocked, and says why. */
export async function avoidDeadlock(step: Step, awaited: (ResourceRecord | undefined)[]): Promise<Outcome | undefined> {
  const { record } = step;
  const direct = awaited.flatMap(leavingUse);
  const indirect = await leavingIndirectly(step);
  for (const instance of instancesOf(record)) {
    const leaving = instance === record.current ? indirect : [...direct, ...indirect];
    if (!instance.uses.some((use) => leaving.includes(use))) continue;
    // Nothing needs it, so it can go now. An earlier generation must stay until its own dependents have moved.
    if (instance.source === 'owned') record.progress.clearing = true;
    else if (instance.source !== 'duplicate') instance.uses = instance.uses.filter((use) => !leaving.includes(use));
  }
  const isClearing = record.progress.clearing && record.deposed.some(({ source }) => source === 'owned');
  return isClearing ? proceed('seeing to what went along with it') : undefined;
}

function leavingUse(record: ResourceRecord | undefined): string[] {
  const isLeaving = record?.current && hasBegun(record) && record.progress.replacing;
  return isLeaving && record.current ? [useOf(record.desired.logicalId, record.current)] : [];
}

/** Of what its instances still use, those that it now needs only by way of others. */
async function leavingIndirectly({ runtime, record }: Step): Promise<string[]> {
  const table = resources(runtime, record.stack);
  const idsOf = (dependencies: Dependency[] = []): string[] => dependencies.map(({ logicalId }) => logicalId);
  const needed = new Set(idsOf(record.desired.dependencies));
  const used = new Set(instancesOf(record).flatMap(({ uses }) => uses.map(logicalIdOf)));
  const former = await mapSome(
    [...used].filter((logicalId) => !needed.has(logicalId)),
    (logicalId) => table.get(logicalId),
  );
  const leaving = former.flatMap((row) => leavingUse(row?.value));
  if (leaving.length === 0) return [];
  for (const logicalId of needed)
    for (const further of idsOf((await table.get(logicalId))?.value.desired.dependencies)) needed.add(further);
  return leaving.filter((use) => needed.has(logicalIdOf(use)));
}
