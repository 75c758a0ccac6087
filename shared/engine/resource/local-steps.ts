// Provisioners and local files, as a step sees them. It never runs one: it waits for the command that sent its request,
// which has them in its own configuration. See stack/attendance.ts for that side.

import { canonical, digest } from '../../base/index.ts';
import type { Managed } from '../../sdk/index.ts';
import { block, fail, type Outcome, requeueAfter, waitForCommand } from '../model/outcome.ts';
import {
  type DesiredState,
  type Instance,
  isRolledOut,
  type LocalActivity,
  type LocalState,
} from '../model/records.ts';
import { commands, stacks } from '../runtime/tables.ts';
import { textsToKeep } from './long-texts.ts';
import type { Prepared } from './spec.ts';
import type { Step } from './step.ts';

const TAINTED = 'It is tainted, so the next apply replaces it';

export const presenceKey = (stack: string, requestId: string): string => digest(stack, requestId);

export function confirmationOf({ name }: DesiredState, { applied }: Instance): string {
  return digest(name, canonical(applied));
}

/** Stored with the create, so that only what Pawl has made is provisioned, and no crash loses that it is due. */
export function localStateFor(kind: Managed, { local }: DesiredState): LocalState | undefined {
  return local?.create || local?.skipped || kind.builtin?.isLocal ? { create: 'due' } : undefined;
}

async function isAttended({ runtime, record: { stack, desired }, now }: Step): Promise<boolean> {
  const presence = (await commands(runtime).get(presenceKey(stack, desired.origin.id)))?.value;
  return presence !== undefined && presence.until > now && (presence.revision ?? desired.revision) === desired.revision;
}

function ask({ record }: Step, activity: LocalActivity, { token }: Instance, what: string): Outcome {
  record.progress.awaitsCommand = { activity, token };
  return waitForCommand(`waiting for the pawl command to ${what}`);
}

const failure = (message: string): Outcome => fail({ code: 'provisioner_failed', message });

/** For an instance that equals its spec. Undefined once dependents may use it. */
export async function awaitLocalCreate(
  step: Step,
  kind: Managed,
  current: Instance,
  spec: Prepared,
): Promise<Outcome | undefined> {
  const { desired, progress } = step.record;
  if (!desired.local && !current.local) return undefined;
  const local: LocalState = { ...current.local, destroy: desired.local?.destroy };
  local.texts = local.destroy ? textsToKeep(current, spec) : undefined;
  current.local = local;
  progress.awaitsCommand = undefined;
  const isFile = kind.builtin?.isLocal;
  if (local.create === 'due') {
    if (isFile && !desired.local?.create)
      return fail({ code: 'unsupported', message: 'A local file is written only from a resource block in a .tf file' });
    local.skipped = desired.local?.skipped;
    if (!desired.local?.create) local.create = undefined;
  }
  if (local.skipped) step.warn('Its provisioners were skipped when it was made');
  if (local.create === 'failed') return failure(`${progress.localError ?? 'A provisioner failed'}. ${TAINTED}`);
  if (progress.localError) return failure(progress.localError);

  if (!local.create) {
    const isConfirmed = !local.destroy || local.confirmed === confirmationOf(desired, current);
    return isConfirmed || !(await isAttended(step)) ? undefined : ask(step, 'confirm', current, 'confirm its spec');
  }
  const what = isFile ? 'write its file' : 'run its provisioners';
  const isOwn = local.create === 'due' || local.revision === desired.revision;
  if (isOwn && (await isAttended(step))) return ask(step, 'create', current, what);
  if (local.create === 'running') return failure(`A provisioner was cut off, and its outcome is unknown. ${TAINTED}`);
  const message = `No pawl command is at hand to ${what}. Run "pawl apply" in the folder that has its configuration`;
  return block({ code: 'needs_command', message });
}

/** For an instance that is free to go. A delete waits only for a command that is at hand, so that nothing leaks. */
export async function awaitLocalDestroy(step: Step, kind: Managed, instance: Instance): Promise<Outcome | undefined> {
  const { stack, progress } = step.record;
  const { local } = instance;
  if (!local?.destroy || instance.deleteSent) return undefined;
  progress.awaitsCommand = undefined;
  if (progress.localError)
    return failure(`${progress.localError}. It is not deleted. To go on without that, pass --skip-provisioners`);
  const isFile = kind.builtin?.isLocal;
  if (await isAttended(step))
    return ask(step, 'destroy', instance, isFile ? 'remove its file' : 'run its destroy-time provisioners');
  // The request of a command that was run again may have yet to reach the record.
  const row = await stacks(step.runtime).get(stack);
  if (row && !isRolledOut(row.value)) return requeueAfter('waiting for the request to reach the whole stack');
  local.destroy = undefined;
  const left = isFile ? 'Its file is left where it is' : 'Its destroy-time provisioners did not run';
  if (!local.create) step.warn(`${left}, as no pawl command had that to do`);
  return undefined;
}
