// What a command fills in for the references in its provisioners and local files.

import {
  type Diagnostic,
  holdsSealed,
  type Input,
  isAboutResource,
  isOutput,
  isSecret,
  type Json,
  type JsonObject,
  mapSome,
} from '../../base/index.ts';
import type { Runtime } from '../model/ports.ts';
import { type Instance, instancesOf, type LocalState, type ResourceRecord } from '../model/records.ts';
import { secretValue } from '../resource/conceal.ts';
import { isHidden, outputAt, sourcesFor } from '../resource/evaluate.ts';
import { Keyring } from '../resource/keyring.ts';
import { longTextOf } from '../resource/long-texts.ts';
import { plainFields } from '../resource/spec.ts';
import { logicalIdFor } from '../runtime/identity.ts';
import { resources } from '../runtime/tables.ts';

/** Up to this many records are read one by one, and not with the whole stack. */
const FEW = 20;

export interface InstanceKey {
  logicalId: string;
  token: string;
}

/** What a command knows of an instance without asking for a value. */
export interface LocalInstance extends InstanceKey {
  kind: string;
  /** Left out once its file is written and its provisioners have run. */
  create?: LocalState['create'];
  /** A local file's, unless it is sensitive. */
  filename?: string;
}

/** A secret, an output, or a field of the spec that was last sent. `of` stands in for the output's resource. */
export type WantedValue = { input: Input; of?: InstanceKey } | { field: string; of: InstanceKey };

/** In clear. Empty if the resource is not there, the output is hidden, or the field holds a secret. */
export interface LocalValue {
  value?: Json;
  isSensitive?: boolean;
  error?: Diagnostic;
}

export interface LocalReading {
  /** What another request has asked for since this revision is left out. */
  revision?: number;
  /** Throws a `ProviderError` unless the caller may have the secret. */
  checkSecret(name: string): void;
  mayOpen(instance: Instance): boolean;
}

export function localInstanceOf(logicalId: string, { token, kind, local, applied }: Instance): LocalInstance {
  const filename = typeof applied.filename === 'string' ? applied.filename : undefined;
  return { logicalId, token, kind, create: local?.create, filename };
}

/** The instance that each of these names has now. */
export async function localInstances(
  runtime: Runtime,
  stack: string,
  names: string[],
): Promise<(LocalInstance & { name: string })[]> {
  const records = byName(await recordsFor(runtime, stack, names, []));
  return names.flatMap((name) => {
    const record = records.get(name);
    return record?.current ? { name, ...localInstanceOf(record.desired.logicalId, record.current) } : [];
  });
}

export async function localValues(
  runtime: Runtime,
  stack: string,
  wanted: WantedValue[],
  { revision, checkSecret, mayOpen }: LocalReading,
): Promise<LocalValue[]> {
  const names = wanted.flatMap((it) => ('input' in it && !it.of && isOutput(it.input) ? it.input.resource : []));
  const logicalIds = wanted.flatMap(({ of }) => of?.logicalId ?? []);
  const all = await recordsFor(runtime, stack, names, logicalIds);
  const named = byName(all.filter(({ desired }) => desired.revision === (revision ?? desired.revision)));
  const byToken = new Map(all.flatMap(instancesOf).map((instance) => [instance.token, instance]));
  const keyring = new Keyring(runtime, stack);
  const opened = (instance: Instance, stored: Json = null): LocalValue =>
    holdsSealed(stored) && !mayOpen(instance) ? {} : { value: keyring.open(stored), isSensitive: holdsSealed(stored) };

  const fieldOf = (instance: Instance, field: string): LocalValue => {
    const found = opened(instance, Object.hasOwn(instance.applied, field) ? instance.applied[field] : null);
    const text = longTextOf(instance, field, keyring);
    const fields: JsonObject = { field: found.value };
    if (text !== undefined && 'value' in found) return { ...found, value: text };
    return 'field' in plainFields(fields) ? found : {};
  };
  const valueFor = (it: WantedValue): LocalValue => {
    const own = it.of && byToken.get(it.of.token);
    if ('field' in it) return own ? fieldOf(own, it.field) : {};
    const { input } = it;
    if (isSecret(input)) {
      checkSecret(input.secret);
      return { value: secretValue(runtime, input.secret), isSensitive: true };
    }
    const instance = it.of ? own : named.get(input.resource)?.current;
    const sources = sourcesFor(runtime, stack, { logicalId: '', time: 0 }, () => instance?.outputs);
    return instance && !isHidden(sources, input) ? opened(instance, outputAt(sources, input)) : {};
  };
  return wanted.map((it) => {
    try {
      return valueFor(it);
    } catch (error) {
      if (!isAboutResource(error)) throw error;
      return { error: error.problem };
    }
  });
}

/** At least the records with these names and logical ids. */
async function recordsFor(
  runtime: Runtime,
  stack: string,
  names: string[],
  logicalIds: string[],
): Promise<ResourceRecord[]> {
  const table = resources(runtime, stack);
  const ids = [...new Set([...logicalIds, ...names.map((name) => logicalIdFor(stack, name))])];
  if (ids.length > FEW) return table.all();
  const records = (await mapSome(ids, (id) => table.get(id))).flatMap((row) => row?.value ?? []);
  const found = new Set(records.flatMap(({ desired }) => (desired.action === 'apply' ? desired.name : [])));
  // A resource that was renamed keeps its logical id.
  return names.every((name) => found.has(name)) ? records : table.all();
}

/** Of two records with one name, the one that is wanted counts. */
function byName(records: ResourceRecord[]): Map<string, ResourceRecord> {
  const isWanted = ({ desired }: ResourceRecord): number => Number(desired.action === 'apply');
  return new Map(records.toSorted((a, b) => isWanted(a) - isWanted(b)).map((it) => [it.desired.name, it]));
}
