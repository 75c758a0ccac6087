import type { Diagnostic } from '../../base/index.ts';

/** How a step ends. A wait is a value that names its reason; nothing sleeps. */
export type Outcome =
  /** Go on to whatever the record needs next. */
  | { type: 'proceed'; note?: string }
  /** The cloud is at work, or asked for patience: look again after a delay. */
  | { type: 'requeue'; note: string; afterMs?: number; problem?: Diagnostic; logicalId?: string }
  /** Send nothing, as the resource in this logical id, or else a command, enqueues this one when it changes. */
  | { type: 'wait'; note: string; logicalId?: string }
  /** Something is in the way, and may yet go. */
  | { type: 'block'; problem: Diagnostic; logicalId?: string }
  /** Only a new request tries again. */
  | { type: 'fail'; problem: Diagnostic };

export const proceed = (note?: string): Outcome => ({ type: 'proceed', note });
export const requeueAfter = (note: string, afterMs?: number, logicalId?: string): Outcome => ({
  type: 'requeue',
  note,
  afterMs,
  logicalId,
});
export const retry = (note: string, problem: Diagnostic, afterMs: number): Outcome => ({
  type: 'requeue',
  note,
  problem,
  afterMs,
});
export const waitOutPendingCall = (): Outcome => requeueAfter('waiting out a call whose answer was lost');
export const waitFor = (logicalId: string, note: string): Outcome => ({ type: 'wait', logicalId, note });
export const waitForCommand = (note: string): Outcome => ({ type: 'wait', note });
export const block = (problem: Diagnostic, logicalId?: string): Outcome => ({ type: 'block', problem, logicalId });
export const fail = (problem: Diagnostic): Outcome => ({ type: 'fail', problem });

export function isOutcome(value: object): value is Outcome {
  return 'type' in value;
}
