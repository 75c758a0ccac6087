import { type Diagnostic, timingOf } from '../../base/index.ts';
import type { Observed } from '../../sdk/index.ts';
import type { Instance } from '../model/records.ts';
import { outdatedProblem } from '../plan/decide.ts';
import { managedKind } from '../runtime/context.ts';
import type { Step } from './step.ts';

/** A rebuild keeps the id and the mark, so only the cloud can tell a restored store that the root disk is a later one. */
export async function laterRebuildRefusal(
  step: Step,
  instance: Instance,
  observed: Observed,
): Promise<Diagnostic | undefined> {
  const { runtime, record } = step;
  if (instance.deleteSent) return undefined;
  const { callMs, settleMs } = timingOf(runtime);
  const knownUntil = Math.max(record.desired.time, (instance.rebuildSentAt ?? -Infinity) + callMs + settleMs);
  const isLater = await managedKind(runtime, instance.kind).isRebuiltSince?.(
    step.context(instance),
    observed,
    knownUntil,
  );
  return isLater ? outdatedProblem(record.desired, instance, 'rebuilt') : undefined;
}
