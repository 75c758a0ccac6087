import { LIMITS, refuse } from '../../base/index.ts';
import type { StackRecord } from '../model/records.ts';
import type { Manifest } from '../model/request.ts';
import { type Renamed, withNewNames } from './renames.ts';

/** What a stack's own record keeps of its manifest. */
export type Declared = Pick<StackRecord, 'desiredOutputs' | 'deferred' | 'conditions' | 'checks'>;

export const NOTHING_DECLARED: Declared = {
  desiredOutputs: {},
  deferred: undefined,
  conditions: undefined,
  checks: undefined,
};

/** The deferred blocks are kept only to be shown, so the first few will do. */
const DEFERRED_BYTES = 16 * 1024;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
const unlessEmpty = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);

/** A round that leaves blocks for later keeps the outputs that it lacks, as it keeps the resources. */
export function declaredBy(manifest: Manifest, stack: StackRecord | undefined, renamed: Renamed): Declared {
  const { outputs, deferred = [], conditions, checks } = manifest;
  const kept = deferred.length > 0 && stack ? withNewNames(stack.desiredOutputs, renamed) : {};
  const desiredOutputs = { ...kept, ...outputs };
  if (bytesOf(desiredOutputs) > 2 * LIMITS.outputsBytes)
    refuse('too_large', "This round's outputs are too large to store with those that it keeps from earlier ones");
  let room = DEFERRED_BYTES;
  const shown = deferred.filter((block) => {
    room -= bytesOf(block);
    return room >= 0;
  });
  return {
    desiredOutputs,
    deferred: unlessEmpty(shown),
    conditions: unlessEmpty(conditions),
    checks: unlessEmpty(checks),
  };
}
