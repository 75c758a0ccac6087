// Before an expiry destroys a stack, its marks in the cloud must agree with the store, which may be an old backup.

import { type Diagnostic, isAboutResource, mapSome, ValidationError } from '../../base/index.ts';
import {
  type Instance,
  ifUnknown,
  installationOf,
  instancesOf,
  type Marked,
  marksOfStack,
  nameHash,
  type Runtime,
  readAlone,
  resources,
  takenOver,
} from '../../engine/index.ts';
import type { Context, Managed, Observed } from '../../sdk/index.ts';
import { mayBeOld, suspect } from './hold.ts';
import { isExplained } from './orphans.ts';
import { type Site, watches, watchKey } from './records.ts';
import { isKnown, type References, referencesOf } from './references.ts';
import { addSite, configuredKinds, contextFor, listable } from './sites.ts';
import { isAbsent } from './stage.ts';

const LISTS_AT_ONCE = 8;

interface Comparison {
  runtime: Runtime;
  startedAt: number;
  references: References;
  instances: Instance[];
  /** The `nameHash` of each of the stack's records. */
  hashes: Set<string>;
}

/**
 * Names a resource that bears the stack's mark and that the store knows nothing of. It costs a list for each kind.
 * Throws if a list fails, unless it is `lenient` and the stack has nothing of that kind there.
 */
export async function disagreement(runtime: Runtime, stack: string, lenient: boolean): Promise<Diagnostic | undefined> {
  const startedAt = runtime.clock.now();
  const installation = await installationOf(runtime);
  const records = await resources(runtime, stack).all();
  const instances = records.flatMap(instancesOf).filter(({ source }) => source !== 'lookup');
  const hashes = new Set(records.map(({ desired }) => nameHash(stack, desired.logicalId)));
  const references = new Set(records.flatMap((record) => referencesOf(runtime, record)));
  const comparison = { runtime, startedAt, references, instances, hashes };
  const sites: Site[] = [];
  for (const { kind, place } of [...instances, ...records.flatMap(({ pendingCreates }) => pendingCreates)])
    addSite(sites, kind, place);
  if (sites.length === 0) await addDefaultSites(runtime, sites);

  const lists = sites.flatMap(({ provider, place }) =>
    listable(runtime, provider)
      .filter(({ identity }) => identity !== 'key')
      .map((kind) => ({ kind, place })),
  );
  const compare = async ({ kind, place }: (typeof lists)[number]): Promise<Diagnostic | undefined> => {
    const reading = contextFor(runtime, installation, kind.name, place);
    try {
      return await disagreementIn(comparison, kind, { ...reading, mark: { ...reading.mark, stack } });
    } catch (error) {
      const isUsed = instances.some((it) => it.kind === kind.name && it.place.project === place.project);
      if (!isAboutResource(error) || !(isAbsent(error.problem) || (lenient && !isUsed))) throw error;
      return undefined;
    }
  };
  return (await mapSome(lists, compare, LISTS_AT_ONCE)).find(Boolean);
}

/**
 * A destroy's plan lists only the kinds that the store knows the stack to have. The others are worth their calls once
 * the store is in doubt. A cloud that does not answer is left to the steps.
 */
export async function refusePartialDestroy(runtime: Runtime, stack: string): Promise<void> {
  if (!(await mayBeOld(runtime))) return;
  const left = await disagreement(runtime, stack, true).catch((error: unknown) => {
    if (!isAboutResource(error)) throw error;
  });
  if (left) throw new ValidationError([left]);
}

/** For a stack that has nothing, so that nothing is at stake if the default project cannot be reached. */
async function addDefaultSites(runtime: Runtime, sites: Site[]): Promise<void> {
  for (const kind of configuredKinds(runtime)) {
    try {
      addSite(sites, kind.name, await kind.locate(runtime, undefined, {}));
    } catch (error) {
      if (!isAboutResource(error)) throw error;
    }
  }
}

async function disagreementIn(
  comparison: Comparison,
  kind: Managed,
  context: Context,
): Promise<Diagnostic | undefined> {
  const { runtime, startedAt, references, instances, hashes } = comparison;
  const index = await marksOfStack(kind, context, `expiry/${startedAt}`);
  // A destroy would spare what another has adopted, and still delete the attachments and keypairs that have no mark.
  const marks = new Map([...index.values()].flat().map(({ id, mark }) => [id, mark]));
  const lost = instances.map((it) => takenOver(it, marks.get(it.id), context.mark)).find(Boolean);
  if (lost) return lost;

  // A short mark has no room for names, and is known by their hash.
  const { installation, stack } = context.mark;
  const own = [...index].flatMap(([hash, all]) =>
    all.filter(({ mark }) => mark.installation === installation && (mark.stack === stack || hashes.has(hash))),
  );
  for (const marked of own) {
    const observed = await ifUnrecorded(comparison, kind, context, marked);
    if (!observed) continue;
    // If the store cannot have made it, no other stack's record can be trusted either.
    if (!(await isExplained(runtime, references, observed))) await suspect(runtime, true, undefined);
    return {
      code: 'store',
      message: `${kind.name} ${observed.id} carries the stack's mark and the store has no record of making it, so the store may be an old backup. Adopt it with "pawl sweep --adopt", and then apply the manifest again or destroy the stack`,
    };
  }
  return undefined;
}

async function ifUnrecorded(
  { runtime, references, instances }: Comparison,
  kind: Managed,
  context: Context,
  marked: Marked,
): Promise<Observed | undefined> {
  const { id, mark } = marked;
  if (isKnown(references, 'issued', mark.token) || isKnown(references, 'awaits', mark.token)) return undefined;
  // Where the id is a name, a replacement differs only in its token.
  const namesake = instances.find((it) => it.kind === kind.name && it.id === id);
  if (namesake) return namesake.source === 'created' ? readAlone(kind, context, id) : undefined;
  const resource = mark.resource ?? '~';
  const observed = await ifUnknown(runtime, kind, { ...context, mark: { ...context.mark, resource } }, marked);
  const watch = observed && (await watches(runtime).get(watchKey(kind.name, context.place, observed)));
  return watch?.value.sparedBy ? undefined : observed;
}
