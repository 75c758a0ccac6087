import {
  type Host,
  isAboutResource,
  isOutput,
  isSecret,
  type JsonObject,
  LIMITS,
  ProviderError,
  partsOf,
  showPart,
} from '../../base/index.ts';
import { hiding, needsMask, shownOutputs } from '../model/hidden.ts';
import type { StackRecord } from '../model/records.ts';
import { evaluate, isHidden, type Sources } from '../resource/evaluate.ts';
import { Keyring } from '../resource/keyring.ts';
import { DESIRED_OUTPUTS_BYTES } from './declared.ts';

interface Outputs {
  /** To store. What is sensitive in them is sealed, and one that needs a secret or a hidden output is hidden. */
  outputs: JsonObject;
  /** Those that cannot be evaluated. Each message starts with the name. */
  failures: Map<string, ProviderError>;
  /** For each of the rest that has no value, a reference that has none. */
  waiting: Map<string, string>;
}

/** What is computed may be far larger than what was written, and must fit in the stack's record. */
const COMPUTED_BYTES = 4 * LIMITS.outputsBytes;

export async function evaluateOutputs(sources: Sources, wanted: JsonObject): Promise<Outputs> {
  const values: [string, JsonObject[string]][] = [];
  const hidden: string[] = [];
  const [failures, waiting] = [new Map<string, ProviderError>(), new Map<string, string>()];
  let room = COMPUTED_BYTES;
  const isPacked = Buffer.byteLength(JSON.stringify(wanted)) > DESIRED_OUTPUTS_BYTES;
  for (const [name, written] of Object.entries(wanted)) {
    if (partsOf(written).some((part) => isOutput(part) && isHidden(sources, part))) {
      hidden.push(name);
      continue;
    }
    try {
      const value = (await evaluate(sources, { [name]: written })).template[name];
      const parts = partsOf(value);
      const missing = parts.filter(isOutput);
      const first = missing.find(({ resource }) => !sources.outputsOf(resource)) ?? missing[0];
      const size = isPacked || needsMask(written) ? Buffer.byteLength(JSON.stringify(value ?? null)) : 0;
      if (first) waiting.set(name, showPart(first));
      else if (parts.some(isSecret)) hidden.push(name);
      else if (size > room)
        throw new ProviderError('too_large', `The outputs come to more than ${COMPUTED_BYTES / 1024} KiB`);
      else {
        room -= size;
        values.push([name, value]);
      }
    } catch (error) {
      if (!isAboutResource(error)) throw error;
      const { code, message } = error.problem;
      failures.set(name, message.startsWith(`${name}: `) ? error : new ProviderError(code, `${name}: ${message}`));
    }
  }
  return { outputs: hiding(Object.fromEntries(values), hidden), failures, waiting };
}

/** A stack's outputs with the sensitive ones in clear. Throws `secret_missing` if that takes a key which the host lacks. */
export function openOutputs(
  host: Pick<Host, 'env'>,
  { stack, outputs }: Pick<StackRecord, 'stack' | 'outputs'>,
): JsonObject {
  return shownOutputs(new Keyring(host, stack).open(outputs));
}
