import {
  alarms,
  boundPart,
  type Expiry,
  endOf,
  expiryAlarm,
  instancesOf,
  isGroup,
  managedKind,
  placedAt,
  placeOf,
  type Runtime,
  resources,
  type StackRecord,
  stacks,
} from '../../engine/index.ts';
import { isAdHoc } from '../../sdk/index.ts';
import { trustOf } from './hold.ts';
import type { Run } from './records.ts';
import { referencesOf, storeReferences } from './references.ts';
import { addSite, configuredKinds, MOST_SITES } from './sites.ts';
import { enter, fail, givenUp, halt, isAbsent, leaveOut, type Stage } from './stage.ts';
import { watchExpiry } from './ttl.ts';

const READS_IN_A_STEP = 1000;
const STACK_COST = 5;
const MOST_EXPIRED = 200;

/** Finds out where each policy looks, and where orphans may be even if the store is empty. */
export async function locateSites(runtime: Runtime, run: Run): Promise<void> {
  for (const { name, kind, cloud, region } of run.rules.policies ?? []) {
    try {
      const placed = placedAt({ kind, cloud, region });
      const meant = { ...placed, ...boundPart(placed, run.binding) };
      addSite(run.sites, kind, await placeOf(runtime, managedKind(runtime, kind), meant, { region }), name);
    } catch (error) {
      const problem = givenUp(run, error, `Policy ${name}`);
      if (isAbsent(problem)) leaveOut(run, problem, [{ name }]);
      else halt(run, problem);
    }
  }
  for (const kind of configuredKinds(runtime)) {
    try {
      addSite(run.sites, kind.name, await kind.locate(runtime, undefined, {}));
    } catch (error) {
      const problem = givenUp(run, error, 'Looking for orphans');
      // With several regions and no default, the records say where to look.
      if (problem.code !== 'ambiguous') halt(run, problem);
    }
  }
}

/** Reads some of the stacks' records, and stores what they have and name. */
export const survey: Stage = async (runtime, run) => {
  const from = (run.cursor ?? { stack: '' }) as { stack: string; logicalId?: string };
  const entries = new Set<string>();
  let reads = 0;
  const read = async (): Promise<Run['cursor']> => {
    for await (const { id: stack, value } of stacks(runtime).scan(from.stack, 32)) {
      if (isAdHoc(stack)) break;
      if (reads >= READS_IN_A_STEP) return { stack };
      const start = stack === from.stack ? from.logicalId : undefined;
      if (start === undefined) await noteStack(runtime, run, value);
      reads += STACK_COST;
      for await (const { id: logicalId, value: record } of resources(runtime, stack).scan(start)) {
        if (reads++ >= READS_IN_A_STEP + STACK_COST) return { stack, logicalId };
        if (isGroup(record.desired)) continue;
        for (const reference of referencesOf(runtime, record)) entries.add(reference);
        for (const { kind, place } of [...instancesOf(record), ...record.pendingCreates])
          addSite(run.sites, kind, place);
        if (record.place) addSite(run.sites, record.desired.kind, record.place);
      }
    }
    return undefined;
  };
  run.cursor = await read();

  if (!run.cursor && run.sites.length >= MOST_SITES) {
    const message = `Only the first ${MOST_SITES} projects and regions are searched for orphans`;
    fail(run, { code: 'too_large', message });
  }
  await storeReferences(runtime, run, [...entries]);
  if (!run.cursor) await trustOf(runtime, (trust) => Object.assign(trust, { bornAt: run.bornAt }));
  return run.cursor ? undefined : enter(run, 'scan');
};

async function noteStack(runtime: Runtime, run: Run, stack: StackRecord): Promise<void> {
  run.bornAt = Math.min(run.bornAt, stack.history[0]?.at ?? run.bornAt);
  if (endOf(stack) === undefined) return;
  const alarm: Expiry | undefined = (await alarms(runtime).get(expiryAlarm(stack.stack)))?.value;
  const isOver = (endOf(stack, alarm) ?? Number.POSITIVE_INFINITY) <= runtime.clock.now();
  if (isOver && run.expired.length < MOST_EXPIRED) run.expired.push(stack.stack);
  if (alarm?.at === undefined) await watchExpiry(runtime, stack);
}
