// A stored spec has only the digest of a long text, and a destroy-time provisioner may read the text itself in `self`.

import { digest, holdsSealed, isObject, type Json, type JsonObject } from '../../base/index.ts';
import type { Instance } from '../model/records.ts';
import type { Keyring } from './keyring.ts';
import type { Prepared } from './spec.ts';

/** The one among `candidates` that a field of an opened spec is the digest of. */
function textFor(field: Json | undefined, keyring: Keyring, candidates: (Json | undefined)[]): string | undefined {
  if (!isObject(field) || !('$digest' in field) || field.secret) return undefined;
  return candidates
    .map((it) => keyring.openIfAble({ it }).it)
    .find((it): it is string => typeof it === 'string' && digest(JSON.stringify(it)) === field.$digest);
}

/** Leaves out a text that an output repeats, as a record has no room for a third copy. */
export function textsToKeep(
  { applied, outputs, local }: Instance,
  { values, keyring }: Prepared,
): JsonObject | undefined {
  const kept = Object.entries(keyring.open(applied)).flatMap(([name, field]) => {
    const text = textFor(field, keyring, [values[name], local?.texts?.[name]]);
    if (text === undefined || textFor(field, keyring, Object.values(outputs)) !== undefined) return [];
    return [[name, keyring.seal(text, holdsSealed(applied[name]))]];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

export function longTextOf({ applied, outputs, local }: Instance, name: string, keyring: Keyring): string | undefined {
  return textFor(keyring.open(applied[name]), keyring, [local?.texts?.[name], ...Object.values(outputs)]);
}
