// What the rest of Pawl uses of cleanup. To extend a stack, publish `pawl.stack.extend`.

import { digest, type JsonObject, mapSome, refuse, timingOf } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import {
  type Action,
  audit,
  type Binding,
  bind,
  noteAccepted,
  type Origin,
  type Row,
  type Runtime,
  SWEEP_STACK,
  whoIs,
} from '../../engine/index.ts';
import { overwrite, wasAccepted } from '../common.ts';
import type { Rules, SweepOptions } from './policy.ts';
import {
  type Finding,
  KEEP_REPORT_MS,
  notes,
  type Run,
  runs,
  setRunAlarm,
  stepOf,
  unspared,
  type Watch,
  watches,
} from './records.ts';
import { findingsOf, type Report, reportOf } from './report.ts';
import { operatorSettings } from './settings.ts';

export type { Candidate, Report } from './report.ts';

export const SCHEDULE = 'pawl:schedule';

const MOST_LOGGED = 200;

/** The id of the report that a request gives. */
export function sweepIdOf({ source, id }: Origin): string {
  return digest('sweep', source, id).slice(0, 12);
}

/**
 * Queues a sweep and gives its id, just as a `pawl.sweep` event does. The same origin starts one sweep, however often
 * it is given. Its end is told by `pawl.sweep.completed`, whose `data` is a short `Report` with the origin as `request`.
 * With `dry_run` it only reports. Throws a `ValidationError` if the operator's policies are wrong.
 */
export async function startSweep(
  runtime: Runtime,
  origin: Origin,
  asked: SweepOptions = {},
  given?: Binding,
): Promise<string> {
  const id = sweepIdOf(origin);
  if (await wasAccepted(runtime, origin)) return id;
  const { policies, orphans, ...options } = asked;
  const approved = options.approve ? await finishedRun(runtime, options.approve) : undefined;
  const own = approved?.ownRules ? approved.rules : (policies ?? orphans) && { policies, orphans };
  const { every, ...rules }: Rules & { every?: number } = own ?? operatorSettings(runtime);
  const action = { type: 'sweep', options: { policies: rules.policies }, binding: given } as Action;
  const binding = runtime.peers?.mayBind() ? await bind(runtime, action) : given;
  const now = runtime.clock.now();
  const run: Run = {
    ...{ binding, worker: runtime.peers && runtime.worker },
    ...{ id, origin, rules, ownRules: own !== undefined, scheduled: origin.source === SCHEDULE },
    options: options.installation ? { ...options, dry_run: true } : options,
    ...{ stage: 'queued', seq: 0, errors: 0, startedAt: now, updatedAt: now, chunks: 0, pages: 0, bornAt: now },
    ...{ sites: [], tallies: {}, states: {}, freesGb: 0, unexplained: 0, strangers: {} },
    ...{ expired: [], asked: [], drift: [], problems: [], fingerprint: '' },
  };
  await runs(runtime).put(id, run, undefined, now + KEEP_REPORT_MS);
  await setRunAlarm(runtime, id, now + timingOf(runtime).graceMs);
  await runtime.queue.send([stepOf(run)]);
  await noteAccepted(runtime, { origin, stack: SWEEP_STACK, revision: 0 });
  return id;
}

/** A report by its id, or else the last that was completed. It lists at most `limit` candidates. */
export async function readReport(runtime: Runtime, id?: string, limit = 50): Promise<Report | undefined> {
  const run = await runNamed(runtime, id);
  return run && reportOf(runtime, run, limit);
}

interface Sparing {
  /** By default, the latest. */
  report?: string;
  /** Cloud ids or names. By default, all its findings. */
  ids?: string[];
  actor: string;
  /** The token or person that a front end has verified. */
  caller?: string;
}

/**
 * No sweep lists or deletes these findings until they are unspared. Gives their ids. Throws a `ValidationError` if one
 * is not in the report.
 */
export async function spareFindings(runtime: Runtime, { report, ids, actor, caller }: Sparing): Promise<string[]> {
  const run = await finishedRun(runtime, report);
  const chosen: Finding[] = [];
  for await (const finding of findingsOf(runtime, run)) {
    if (!ids || ids.includes(finding.id) || ids.includes(finding.name)) chosen.push(finding);
  }
  const missing = ids?.find((wanted) => !chosen.some(({ id, name }) => id === wanted || name === wanted));
  if (missing !== undefined) refuse('not_found', `Report ${run.id} does not list ${quote(missing)}`);
  // To spare them again is another act only if something was unspared in between.
  const occasion = [actor, (await unspared(runtime).get('last'))?.version, ...chosen.map(({ key }) => key)];
  const details = { report: run.id, ...listed(chosen) };
  await audit(runtime, occasion, { type: 'pawl.cleanup.spare', outcome: 'done', ...whoIs(caller, actor), details });
  const spared = { firstSeen: runtime.clock.now(), marks: {}, sparedBy: actor };
  await mapSome(chosen, ({ key, id, name }) => overwrite(watches(runtime), key, { ...spared, called: { id, name } }));
  runtime.log('info', `spared ${chosen.length} of a sweep's findings`, { step: 'sweep', report: run.id, actor });
  return chosen.map(({ id }) => id);
}

/** Takes cloud ids or names, and gives the ids. Each gets a whole grace period again. Refuses one that is not spared. */
export async function unspare(runtime: Runtime, wanted: string[], actor: string, caller?: string): Promise<string[]> {
  const spared: { row: Row<Watch>; id: string; name: string }[] = [];
  for await (const row of watches(runtime).scan()) if (row.value.called) spared.push({ row, ...row.value.called });
  const chosen = wanted.flatMap((text) => {
    const found = spared.filter(({ id, name }) => [id, name].some((it) => it.toLowerCase() === text.toLowerCase()));
    if (found.length === 1) return found;
    const some = (found.length > 0 ? found : spared).slice(0, 20).map(({ id, name }) => `${id} ${quote(name)}`);
    if (found.length > 1) refuse('ambiguous', `${quote(text)} is the name of ${some.join(', ')}. Give an id`);
    return refuse('not_found', `${quote(text)} is not spared. Spared: ${some.join(', ') || 'nothing'}`);
  });
  const occasion = chosen.flatMap(({ row }) => [row.id, row.version]);
  const details = listed(chosen);
  await audit(runtime, occasion, { type: 'pawl.cleanup.unspare', outcome: 'done', ...whoIs(caller, actor), details });
  await overwrite(unspared(runtime), 'last', runtime.clock.now());
  await mapSome(chosen, ({ row }) => watches(runtime).remove(row));
  runtime.log('info', `unspared ${chosen.length}`, { step: 'sweep', actor });
  return [...new Set(chosen.map(({ id }) => id))];
}

function listed(findings: { id: string }[]): JsonObject {
  return { total: findings.length, ids: findings.slice(0, MOST_LOGGED).map(({ id }) => id) };
}

async function runNamed(runtime: Runtime, id: string | undefined): Promise<Run | undefined> {
  const wanted = id ?? (await notes(runtime).get('latest'))?.value;
  return wanted && /^\w{1,64}$/.test(wanted) ? (await runs(runtime).get(wanted))?.value : undefined;
}

async function finishedRun(runtime: Runtime, id: string | undefined): Promise<Run> {
  const run = await runNamed(runtime, id);
  if (!run)
    refuse('not_found', id ? `There is no report ${quote(id)}. One is kept for 7 days` : 'No sweep has run yet');
  if (run.stage !== 'done' && run.stage !== 'announce') refuse('busy', `Sweep ${run.id} is still running`);
  return run;
}
