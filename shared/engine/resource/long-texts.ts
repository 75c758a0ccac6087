// A stored spec has only the digest of a long text. A plan shows how the text changes, and a destroy-time provisioner may
// read it in `self`.

import {
  digest,
  holdsSealed,
  type Json,
  type JsonObject,
  LIMITS,
  MOST_UNPACKED,
  pack,
  unpack,
} from '../../base/index.ts';
import type { Instance, ResourceRecord } from '../model/records.ts';
import type { Keyring } from './keyring.ts';
import { isDigest, type Prepared } from './spec.ts';

/** The one among `candidates` that a field of an opened spec is the digest of. */
function textFor(field: Json | undefined, keyring: Keyring, candidates: (Json | undefined)[]): string | undefined {
  if (!isDigest(field) || field.secret) return undefined;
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

const unpacked = ({ packedTexts }: Instance): JsonObject => (packedTexts ? (unpack(packedTexts) as JsonObject) : {});

const withDigest = (wanted: string, candidates: (Json | undefined)[]): Json | undefined =>
  candidates.find((it) => it !== undefined && digest(JSON.stringify(it)) === wanted);

/** The long texts that an instance was given and that are not sensitive, as far as its record has room for them. */
export function packedTextsOf(instance: Instance, { longTexts }: Prepared): string | undefined {
  const texts = Object.entries(instance.applied).flatMap(([name, field]) => {
    if (!isDigest(field)) return [];
    const text = withDigest(field.$digest, [longTexts[name]]) ?? withDigest(field.$digest, [unpacked(instance)[name]]);
    return text === undefined ? [] : [[name, text]];
  });
  if (texts.length === 0) return undefined;
  const packedTexts = pack(Object.fromEntries(texts));
  const size = Buffer.byteLength(JSON.stringify({ ...instance, packedTexts }));
  return size <= LIMITS.resourceBytes && Buffer.byteLength(JSON.stringify(texts)) <= MOST_UNPACKED
    ? packedTexts
    : undefined;
}

/** The text with this digest, wherever the record has it in clear. */
export function formerTextOf({ current, desired }: ResourceRecord, name: string, wanted: string): Json | undefined {
  const kept = current ? [unpacked(current)[name], current.local?.texts?.[name], current.outputs[name]] : [];
  return withDigest(wanted, [...kept, desired.spec[name]]);
}
