// What a plan and a step both ask about the resource that is to take an instance's place.

import { type Diagnostic, isOutput, type JsonObject, ProviderError, partsOf } from '../../base/index.ts';
import { type Context, ifManaged, type Managed, type Place } from '../../sdk/index.ts';
import type { Runtime } from '../model/ports.ts';
import { type DesiredState, type Instance, type ResourceRecord, useOf } from '../model/records.ts';
import { readAlone } from '../runtime/reader.ts';
import { ID_FIELDS } from './spec.ts';

/** Where it is made, unless its spec says otherwise. */
export function placeAfter({ kinds }: Runtime, { kind, id, place, source }: Instance): Place {
  return (source !== 'lookup' && ifManaged(kinds.get(kind))?.placeIn?.(id, place)) || place;
}

/** What `createFirst` deposed for a successor that never became ready. The next request starts from it again. */
export function predecessorOf(record: ResourceRecord, desired: DesiredState): Instance | undefined {
  if (desired.action !== 'apply' || (desired.import ?? record.imported) !== record.imported) return undefined;
  return record.deposed.findLast(({ deposedBy = Infinity, deleteSent }) => deposedBy < desired.revision && !deleteSent);
}

/**
 * Whether the instance holds something that its successor's spec refers to too, such as a port or a volume. `staying`
 * are the records of the dependencies that are not replaced.
 */
export async function holdsWhatIsNeeded(
  runtime: Runtime,
  desired: DesiredState,
  instance: Instance,
  staying: ResourceRecord[],
  contextOf: (record: ResourceRecord, instance: Instance) => Context,
): Promise<boolean> {
  // A parent lists its children as holders, and has room for many. One that is freed early only orders their creates.
  const own = ifManaged(runtime.kinds.get(desired.kind));
  if (own?.parent && !own.freesParent) return false;
  const referred = new Set(partsOf(desired.spec).flatMap((part) => (isOutput(part) ? part.resource : [])));
  for (const record of staying.filter((it) => referred.has(it.desired.name))) {
    const { current } = record;
    const kind = ifManaged(runtime.kinds.get(record.desired.kind));
    if (!current || !kind?.holders || !instance.uses.includes(useOf(record.desired.logicalId, current))) continue;
    const context = contextOf(record, current);
    const observed = await readAlone(kind, context, current.id);
    const holders = observed ? await kind.holders(context, observed, []) : [];
    const { id } = instance;
    if (holders.some(({ name, link }) => link?.id === id || (kind.holdsData && name.split(' ').includes(id))))
      return true;
  }
  return false;
}

/** A field that is a part of most ids, such as a location, may be no part of this one. */
export function takesSameId(kind: Managed, context: Context, { id }: Instance, spec: JsonObject): boolean {
  const isKnown = ID_FIELDS.every((field) => partsOf(spec[field]).length === 0);
  return kind.identity === 'name' && isKnown && kind.idOf?.(context, spec) === id;
}

/** Why its create would fail for its name. One that the stack holds may be let go by the same request. */
export async function whyNameIsTaken(
  kind: Managed,
  context: Context,
  replaced: string,
  spec: JsonObject,
): Promise<Diagnostic | undefined> {
  const id = kind.identity === 'name' ? kind.idOf?.(context, spec) : undefined;
  if (id === undefined || id === replaced) return undefined;
  const taken = (how: string): Diagnostic => ({
    code: 'already_exists',
    message: `${replaced} cannot be replaced, as ${id} ${how}. Give it another name`,
  });
  try {
    const rival = await readAlone(kind, context, id);
    const isOwn = rival?.mark?.installation === context.mark.installation && rival.mark.stack === context.mark.stack;
    return !rival || isOwn || rival.state === 'deleting' ? undefined : taken('exists already');
  } catch (error) {
    if (!(error instanceof ProviderError)) throw error;
    // Other failures prove nothing, or are for the kind's own checks to report.
    return error.problem.code === 'forbidden' ? taken("is somebody else's, or cannot be read") : undefined;
  }
}
