import { mapSome, refuse } from '../base/index.ts';
import {
  hasBegun,
  isShown,
  isTroubled,
  isWorking,
  namesAmong,
  type Origin,
  type ResourceRecord,
  receiptOf,
} from '../engine/index.ts';
import { sweepIdOf } from '../jobs/cleanup/api.ts';
import { runs } from '../jobs/cleanup/records.ts';
import type { CallContext } from './context.ts';
import { sourceFor } from './requests.ts';
import type { ResourceProgress, SweepProgress } from './service.ts';

const DOING = { create: 'creating', update: 'updating', detach: 'detaching', delete: 'deleting' };

export function progressIn(records: ResourceRecord[], revision: number): ResourceProgress[] {
  const nameOf = namesAmong(records);
  return records
    .filter((record) => isShown(record) && record.desired.revision >= revision)
    .map((record) => ({
      ...progressOf(record),
      isRolling: record.turn !== undefined || (record.progress.queue && !record.progress.queue.next) || undefined,
      isLookup: record.desired.lookup && true,
      warnings: record.warnings,
      error: record.error && { ...record.error, resource: nameOf(record) },
    }));
}

function progressOf(record: ResourceRecord): ResourceProgress {
  const { desired, history, current, error } = record;
  const wordFor = (phase: string): string =>
    phase === 'deleted' && desired.action === 'forget' ? (desired.detach ? 'detached' : 'forgotten') : phase;
  const steps = history.flatMap((it) => (it.revision === desired.revision ? { ...it, phase: wordFor(it.phase) } : []));
  const phase = hasBegun(record) ? wordFor(record.phase) : 'waiting';
  // Work that an earlier request left half done may need no more than one look, and is this one's all the same.
  const before = history.findLast(({ revision }) => revision < desired.revision)?.phase;
  const work = [before, ...steps.map((step) => step.phase)].filter((it) => it !== 'waiting' && it?.endsWith('ing'));
  // What is taken back by its mark counts as created once it is found to be right, and only `madeAt` tells.
  const isImport =
    (current?.source === 'imported' || current?.madeAt !== undefined) && (before ?? 'deleted') === 'deleted';
  const first = steps.find((step) => step.phase !== 'waiting' && step.phase !== 'ready');
  const began = (first ?? (work.length > 0 || isImport ? steps.find((it) => it.phase === 'ready') : undefined))?.at;
  const made = work.includes('creating') ? (work.includes('deleting') ? 'replaced' : 'created') : 'updated';
  // Whatever removes an instance leaves a note.
  const wasAbsent = phase === 'deleted' && work.length === 0 && steps.every(({ note }) => !note);
  const done = began === undefined ? 'unchanged' : isImport ? 'imported' : made;
  const part = {
    name: desired.name,
    kind: desired.kind,
    id: current?.id,
    phase,
    note: (hasBegun(record) && error?.message) || steps.at(-1)?.note || '',
    steps,
    began,
    ended: isWorking(record) ? undefined : steps.at(-1)?.at,
    isUntouched: began === undefined,
    isTroubled: isTroubled(record),
    result: wasAbsent ? 'absent' : phase === 'ready' ? done : phase,
  };
  if (phase !== 'waiting' || !record.lease) return part;
  // The phase moves only once the call is answered, and a cloud can take its time.
  const calling = { phase: DOING[record.lease.activity], note: "waiting for the cloud's answer" };
  return { ...part, ...calling, began: began ?? record.updatedAt, isUntouched: false };
}

export async function sweepProgress({ runtime, name }: CallContext, request: Origin): Promise<SweepProgress> {
  const id = sweepIdOf({ id: request.id, source: sourceFor(name, request.source) });
  const run =
    (await runs(runtime).get(id))?.value ?? refuse('not_found', `The report of sweep ${id} is no longer kept`);
  const { stage, startedAt, copying = [], asked, tallies } = run;
  const findings = Object.values(tallies).reduce((sum, tally) => sum + tally.matches, 0);
  // They are the sweep's own, so no token could ask for their `result`.
  const requests = await mapSome(asked, async (it): Promise<SweepProgress['requests'][number]> => {
    const receipt = stage === 'done' ? await receiptOf(runtime, it.origin) : undefined;
    if (!receipt) return it;
    const { accepted, stack } = receipt;
    return {
      ...it,
      taken: { accepted, stack, ...(accepted ? { revision: receipt.revision } : { errors: receipt.problems }) },
    };
  });
  return { id, stage, started: startedAt, findings, copying, requests };
}
