import { type JsonObject, LIMITS, MOST_UNPACKED, pack, refuse, unpack } from '../../base/index.ts';
import type { StackRecord } from '../model/records.ts';
import type { Manifest } from '../model/request.ts';
import { type Renamed, withNewNames } from './renames.ts';

/** What a stack's own record keeps of its manifest. */
export type Declared = Pick<
  StackRecord,
  'desiredOutputs' | 'packedOutputs' | 'targets' | 'deferred' | 'conditions' | 'checks'
>;

export const NOTHING_DECLARED: Declared = {
  desiredOutputs: {},
  packedOutputs: undefined,
  targets: undefined,
  deferred: undefined,
  conditions: undefined,
  checks: undefined,
};

/** Deferred blocks and targets are kept only to be shown, so the first few will do. */
const SHOWN_BYTES = 16 * 1024;
/** The room in the stack's record for its desired outputs. */
export const DESIRED_OUTPUTS_BYTES = 2 * LIMITS.outputsBytes;

const bytesOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));
const unlessEmpty = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);

/** A round that leaves blocks for later keeps the outputs that it lacks, as it keeps the resources. */
export function declaredBy(manifest: Manifest, stack: StackRecord | undefined, renamed: Renamed): Declared {
  const { outputs, deferred = [], conditions, checks } = manifest;
  const kept = deferred.length > 0 && stack ? withNewNames(desiredOutputsOf(stack), renamed) : {};
  return {
    ...storedOutputs({ ...kept, ...outputs }),
    targets: undefined,
    deferred: firstFew(deferred),
    conditions: unlessEmpty(conditions),
    checks: unlessEmpty(checks),
  };
}

export function firstFew(addresses: string[] = []): string[] | undefined {
  let room = SHOWN_BYTES;
  const shown = addresses.filter((address) => {
    room -= bytesOf(address);
    return room >= 0;
  });
  return unlessEmpty(shown);
}

function storedOutputs(outputs: JsonObject): Pick<Declared, 'desiredOutputs' | 'packedOutputs'> {
  const size = bytesOf(outputs);
  if (size <= DESIRED_OUTPUTS_BYTES) return { desiredOutputs: outputs, packedOutputs: undefined };
  const names = Object.fromEntries(Object.keys(outputs).map((name) => [name, null]));
  const stored = { desiredOutputs: names, packedOutputs: pack(outputs) };
  if (size > MOST_UNPACKED || bytesOf(stored) > DESIRED_OUTPUTS_BYTES)
    refuse('too_large', 'The outputs are too large to store, even compressed. Give only the attributes that you need');
  return stored;
}

export function desiredOutputsOf({ desiredOutputs, packedOutputs }: Declared): JsonObject {
  return packedOutputs ? (unpack(packedOutputs) as JsonObject) : desiredOutputs;
}
