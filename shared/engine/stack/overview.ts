// What a stack's record keeps of its resources, so that a list of stacks reads none of them.

import type { Diagnostic } from '../../base/index.ts';
import { isGroup, isShown } from '../model/groups.ts';
import { type DesiredState, isTroubled, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Request } from '../model/request.ts';

const LONGEST_FAILURE = 400;

export function sizeOf(desiredStates: DesiredState[]): number {
  return desiredStates.filter((desired) => !desired.lookup && !isGroup(desired)).length;
}

export function overviewOf(records: ResourceRecord[], errors?: Diagnostic[]): Pick<StackRecord, 'size' | 'failure'> {
  const kept = records.filter(({ phase }) => phase !== 'deleted').map(({ desired }) => desired);
  return { size: sizeOf(kept), failure: failureOf(records, errors) };
}

/** The first cause, and not what only waits for it. */
export function failureOf(records: ResourceRecord[], errors: Diagnostic[] = []): string | undefined {
  const troubled = records.filter((it) => isTroubled(it) && isShown(it));
  const cause = troubled.find(({ error }) => error?.code !== 'dependency_failed') ?? troubled[0];
  const text = cause ? `${cause.desired.name}: ${cause.error?.message ?? `It is ${cause.phase}`}` : errors[0]?.message;
  const others = troubled.length + errors.length - 1;
  return text && text.slice(0, LONGEST_FAILURE) + (others > 0 ? ` (and ${others} more)` : '');
}

/** Whoever applies a stack that is new, or has been destroyed, makes it. */
export function madeBy(
  { action, origin }: Request,
  previous: StackRecord | undefined,
  at: number,
): StackRecord['made'] {
  const isNew = action.type.endsWith('apply') && (!previous || previous.phase === 'destroyed');
  return isNew ? { by: origin.actor ?? origin.source, at } : previous?.made;
}
