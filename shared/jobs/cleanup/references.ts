import { once } from '../../base/http/once.ts';
import { cachePer, DAY, digest, holdsSealed, type Json, MINUTE, newToken, ProviderError } from '../../base/index.ts';
import {
  idsAndNamesIn,
  instancesOf,
  Keyring,
  type ResourceRecord,
  type Runtime,
  resources,
  shownOutputs,
  stacks,
  Table,
} from '../../engine/index.ts';
import { isAdHoc, type Managed, type Observed } from '../../sdk/index.ts';
import { traitOf } from './match.ts';
import { type Run, SNAPSHOT_STACK } from './records.ts';
import { SWEEP_SOURCE } from './stage.ts';

/**
 * What the stacks' records say of the cloud, as short digests.
 * - `has`: the id of an instance. `awaits` and `issued`: the token of a pending create, and of an instance.
 * - `names`: any text in a spec or an output, since it may be an id or a name.
 * The scan adds what it learns of clusters: `stem` and `prefix` start the names of what one made, `piece` is the id of
 * such a thing, and `serves` is any text in a cluster's fields.
 */
type Relation = 'has' | 'awaits' | 'issued' | 'names' | 'stem' | 'prefix' | 'piece' | 'serves';
export type References = Set<string>;

/** The fields in which a resource describes itself, and names no other. */
const OWN_WORDS = ['name', 'description', 'metadata', 'all_metadata', 'labels', 'tags', 'all_tags', 'status'];
/** What a spec may name a resource by, besides its id. A cluster names its nodes by address. */
const ALIASES = ['name', 'address', 'access_ip_v4'];
/** Stands among the names for a value that could not be opened, and so may name anything. */
export const UNOPENED = '$sealed';
const LONGEST_ID = 400;
const CHUNK_ENTRIES = 15_000;

export const entry = (relation: Relation, text: string): string => digest(relation, text.toLowerCase()).slice(0, 12);

export const isKnown = (references: References, relation: Relation, text: string): boolean =>
  references.has(entry(relation, text));

const referenceChunks = ({ store }: Runtime, run: string): Table<string[]> => new Table(store, `references/${run}`);

export async function storeReferences(runtime: Runtime, run: Run, entries: string[]): Promise<void> {
  for (let start = 0; start < entries.length; start += CHUNK_ENTRIES) {
    // A step that runs twice stores two chunks, and more references only ever keep more.
    const chunk = entries.slice(start, start + CHUNK_ENTRIES);
    await referenceChunks(runtime, run.id).put(newToken(runtime), chunk, undefined, run.startedAt + DAY);
    run.chunks += 1;
  }
}

export function aliasesOf(observed: Observed): string[] {
  return [observed.id, ...ALIASES.flatMap((name) => traitOf(observed, name) || [])].map(String);
}

function textsIn(value: Json | undefined): string[] {
  if (typeof value === 'string') return value && value.length <= LONGEST_ID ? [value, value.replace(/^.*\//, '')] : [];
  if (typeof value !== 'object' || value === null) return [];
  return Object.values(value).flatMap(textsIn);
}

export function othersIn(...objects: Observed['fields'][]): string[] {
  return objects.flatMap((object) =>
    Object.entries(object).flatMap(([key, value]) => (OWN_WORDS.includes(key) ? [] : textsIn(value))),
  );
}

/** Only these are taken from what is sealed, as a password could be guessed from its digest. */
function sealedNamesIn(runtime: Runtime, record: ResourceRecord): string[] {
  const keyring = new Keyring(runtime, record.stack);
  const made = [...instancesOf(record), ...record.pendingCreates.filter(({ settled }) => !settled)];
  return [record.desired.spec, ...made.map(({ applied }) => applied)].filter(holdsSealed).flatMap((spec) => {
    const opened = keyring.openIfAble(spec);
    return holdsSealed(opened) ? UNOPENED : textsIn(idsAndNamesIn(runtime.kinds, opened));
  });
}

export function referencesOf(runtime: Runtime, record: ResourceRecord): string[] {
  const { desired, pendingCreates } = record;
  const instances = instancesOf(record);
  // A sweep's copy names what it was made from, which is to go.
  const isCopy = record.stack.startsWith(SNAPSHOT_STACK) && desired.origin.source === SWEEP_SOURCE;
  const texts = [
    ...(isCopy
      ? []
      : othersIn(desired.spec, ...instances.flatMap(({ applied, outputs }) => [applied, shownOutputs(outputs)]))),
    ...sealedNamesIn(runtime, record),
    ...instances.flatMap(({ id, takesWith = [] }) => [id, ...takesWith.map((other) => other.id)]),
    // What a create without a mark may have made is known only by its name.
    ...pendingCreates.flatMap(({ applied }) => othersIn(applied).concat(textsIn(applied.name))),
    ...(desired.action === 'apply' ? textsIn(desired.import) : []),
  ];
  const owned = instances.filter(({ source }) => source !== 'lookup');
  return [
    ...[...new Set(texts)].map((text) => entry('names', text)),
    ...owned.flatMap(({ id, token }) => [entry('has', id), entry('issued', token)]),
    ...pendingCreates.map(({ token }) => entry('awaits', token)),
  ];
}

/** Whether a stack has it or names it, or it is a part of something that a stack has, as a group's rules are. */
export function belongsToStack(references: References, kind: Managed, observed: Observed): boolean {
  if (aliasesOf(observed).some((text) => isKnown(references, 'names', text))) return true;
  return (
    !kind.holdsData && othersIn(observed.fields, observed.outputs).some((text) => isKnown(references, 'has', text))
  );
}

const lastLoaded = cachePer((_: Runtime) => new Map<string, Promise<References>>());

/** What the run's survey stored. Throws unless all of it is there. */
export function surveyed(runtime: Runtime, run: Run): Promise<References> {
  const loaded = lastLoaded(runtime);
  const state = `${run.id}/${run.chunks}`;
  if (!loaded.has(state)) loaded.clear();
  return once(loaded, state, async () => {
    const chunks = await referenceChunks(runtime, run.id).all();
    if (chunks.length < run.chunks)
      throw new ProviderError('not_found', `Part of what sweep ${run.id} read is missing`);
    return new Set(chunks.flat());
  });
}

/** What the stacks that have changed since a survey began say now. */
export async function referencesSince(runtime: Runtime, time: number): Promise<References> {
  const references: References = new Set();
  for await (const { id, value } of stacks(runtime).scan('', 32)) {
    // These sort last.
    if (isAdHoc(id)) break;
    if (value.updatedAt < time - MINUTE && value.due === undefined) continue;
    for await (const row of resources(runtime, id).scan())
      for (const it of referencesOf(runtime, row.value)) references.add(it);
  }
  return references;
}
