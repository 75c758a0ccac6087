// A dependency that goes before its successor comes waits for every instance that uses it, while its dependents wait
// for that successor. `makeWay` ends that for a current instance and a direct dependency, and this for the rest.

import { mapSome } from '../../base/index.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import { hasBegun, instancesOf, logicalIdOf, type ResourceRecord, useOf, usesOf } from '../model/records.ts';
import { nextToDelete, turnToEnd } from '../model/route.ts';
import { resources } from '../runtime/tables.ts';
import type { Step } from './step.ts';

/**
 * For a record that is to wait for `awaited`, one of the `lacking` dependencies. It lets go of what could otherwise never
 * be deleted. A delete that the cloud then refuses is blocked, and says why.
 */
export async function avoidDeadlock(
  step: Step,
  awaited: ResourceRecord | undefined,
  lacking: ResourceRecord[],
): Promise<Outcome | undefined> {
  const { record } = step;
  const direct = lacking.flatMap(({ desired, progress, current }) =>
    current && progress.replacing ? useOf(desired.logicalId, current) : [],
  );
  const circular = awaited && (await mayBeAwaited(step, awaited)) ? await closingUse(step, awaited) : undefined;
  const former = await formerUsesInRoll(step);
  for (const instance of instancesOf(record)) {
    const isLeaving = (use: string): boolean =>
      use === circular || former.includes(use) || (instance !== record.current && direct.includes(use));
    if (!instance.uses.some(isLeaving)) continue;
    // Nothing needs it, so it can go now. An earlier generation must stay until its own dependents have moved.
    if (instance.source === 'owned') record.progress.clearing = true;
    else if (instance.source !== 'duplicate') instance.uses = instance.uses.filter((use) => !isLeaving(use));
  }
  const isClearing = record.progress.clearing && record.deposed.some(({ source }) => source === 'owned');
  return isClearing ? proceed('seeing to what went along with it') : undefined;
}

/** Whether `other` waits for this step's record, directly or not, and so will not get out of its way by itself. */
export async function waitsForThis({ runtime, record }: Step, other: ResourceRecord): Promise<boolean> {
  const seen = new Set<string>();
  let waiter = other.stack === record.stack ? other : undefined;
  while (waiter && hasBegun(waiter)) {
    const { waitingFor } = waiter.progress;
    if (waitingFor === record.desired.logicalId) return true;
    if (!waitingFor || seen.has(waitingFor)) break;
    seen.add(waitingFor);
    waiter = (await resources(runtime, record.stack).get(waitingFor))?.value;
  }
  return false;
}

/** Its uses of other nodes that it no longer depends on, and that are to be deleted in their turns, which come before its own. */
async function formerUsesInRoll({ runtime, record }: Step): Promise<string[]> {
  const { roll, dependencies } = record.desired;
  if (!roll) return [];
  const needed = new Set(dependencies.map(({ logicalId }) => logicalId));
  const former = [...usesOf(record)].filter((use) => !needed.has(logicalIdOf(use)));
  const rows = await mapSome(former, (use) => resources(runtime, record.stack).get(logicalIdOf(use)));
  return former.filter((_, at) => {
    const { desired, progress } = rows[at]?.value ?? {};
    return (
      progress?.replacing && desired?.roll?.block === roll.block && desired.roll.node.logicalId !== roll.node.logicalId
    );
  });
}

/** Spares the usual wait, in a long line of dependencies, from reading the whole line. */
async function mayBeAwaited({ runtime, record }: Step, awaited: ResourceRecord): Promise<boolean> {
  if (!awaited.progress.waitingFor) return false;
  const used = [...new Set([...usesOf(record)].map(logicalIdOf))];
  const rows = await mapSome(used, (logicalId) => resources(runtime, record.stack).get(logicalId));
  return rows.some((row) => row?.value.progress.waitingFor === record.desired.logicalId);
}

/** Follows who waits for whom. If that leads back here, gives the use that the last one waits for this one to give up. */
async function closingUse({ runtime, record }: Step, awaited: ResourceRecord): Promise<string | undefined> {
  const seen = new Set<string>();
  for (let waiter = awaited; ; ) {
    const { waitingFor } = waiter.progress;
    if (!waitingFor || !hasBegun(waiter) || seen.has(waitingFor)) return undefined;
    const doomed = turnToEnd(waiter) ? undefined : nextToDelete(waiter);
    const use = doomed && useOf(waiter.desired.logicalId, doomed);
    if (waitingFor === record.desired.logicalId) return use;
    seen.add(waitingFor);
    const next = (await resources(runtime, record.stack).get(waitingFor))?.value;
    // The wait may be over, and its message still on the way.
    if (!next || (use ? !usesOf(next).has(use) : next.progress.converged && !next.turn)) return undefined;
    waiter = next;
  }
}
