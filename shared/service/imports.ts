// Works out the data of the event that adopts a resource as it is. Nothing here changes anything.

import { type JsonObject, refuse, ValidationError } from '../base/index.ts';
import { quote } from '../config/manifest/problems.ts';
import { instanceName, stackName } from '../config/manifest/scalars.ts';
import { fieldsAt } from '../config/manifest/zod-fields.ts';
import { withReferences } from '../config/secret-references.ts';
import {
  ADOPTED_STACK,
  baseLogicalId,
  logicalIdFor,
  managedKind,
  type Plan,
  type ResourceRecord,
  readAlone,
  readingContext,
  resources,
  revisionOfId,
  specFor,
  stacks,
} from '../engine/index.ts';
import { type Candidate, readReport } from '../jobs/cleanup/api.ts';
import { ORPHANS } from '../jobs/cleanup/records.ts';
import type { Context, Observed } from '../sdk/index.ts';
import { type CallContext, patienceOf } from './context.ts';
import { asWritten } from './manifest.ts';
import { look } from './resources.ts';
import { planOf } from './review.ts';
import type { Adoption } from './service.ts';

export async function planImport(call: CallContext, wanted: Adoption): Promise<JsonObject> {
  const { runtime } = call;
  const { stack, name, kind, id, region } = wanted;
  const cloud = wanted.cloud ?? (await stacks(runtime).get(stack))?.value.cloud;
  const found = await look(call, { kind, id, cloud, region });
  const taken = (await resources(runtime, stack).all()).find(
    ({ desired }) => desired.name === name && desired.action === 'apply',
  );
  if (taken && taken.desired.import !== found.observed.id && !(await isVacant(call, taken, kind))) {
    const holder = [taken.desired.kind, taken.current?.id].filter(Boolean).join(' ');
    refuse('already_exists', `${name} of stack ${stack} is ${holder} already. Choose another name`);
  }
  const { data, plan } = await importing(call, { ...wanted, cloud }, found);
  const claims = plan.refusals.filter(({ code }) => code === 'claimed');
  if (claims.length > 0) throw new ValidationError(claims);
  return data;
}

/** The sweep, and not the user, gave the region, so it is written only if the kind's own spec has it. */
export async function planAdoption(call: CallContext, { region, ...adoption }: Adoption): Promise<JsonObject> {
  return (await importing(call, adoption, await look(call, { ...adoption, region: region || undefined }))).data;
}

/** Adopting never changes a resource, so a field that does not read back as it is written is left alone. */
async function importing(
  call: CallContext,
  { stack, name, kind, cloud, region, protect }: Adoption,
  { observed, context }: { observed: Observed; context: Context },
): Promise<{ data: JsonObject; plan: Plan }> {
  const managed = managedKind(call.runtime, kind);
  const spec = asWritten({ region, ...withReferences(specFor(managed, context, observed), call.runtime.env) });
  const data = { stack, name, cloud, protect, kind, import: asWritten(observed.id), spec };
  const plan = await planOf(call, { type: 'pawl.resource.apply', data });
  const fields = plan.changes.find(({ resource }) => resource === name)?.fields.map(({ field }) => field) ?? [];
  const differing = fields.filter((field) => fieldsAt(managed.schema).includes(field));
  return { data: { ...data, ignore_changes: differing.length > 0 ? differing : undefined }, plan };
}

export async function orphansIn(call: CallContext, id: string, only: string | undefined): Promise<Adoption[]> {
  const report = await readReport(call.runtime, id, Number.POSITIVE_INFINITY);
  if (!report) refuse('not_found', `There is no report ${quote(id)}`);
  const orphans = report.candidates.filter(({ policy, stack }) => policy === ORPHANS && (only ?? stack) === stack);
  return nameOrphans(call, orphans.toSorted(latestNameFirst));
}

/** A logical id with a suffix took its name from a resource that had been renamed. */
export function latestNameFirst(a: Candidate, b: Candidate): number {
  return revisionOfId(b.resource ?? '') - revisionOfId(a.resource ?? '');
}

/**
 * An orphan takes the place of a resource that the cloud no longer has. Beside one that it still has, or another
 * orphan of the name, it gets a number. No manifest has that name, so it is protected from the next apply.
 */
export async function nameOrphans(call: CallContext, orphans: Candidate[]): Promise<Adoption[]> {
  const known = new Map<string, { records: ResourceRecord[]; given: Set<string> }>();
  const adoptions: Adoption[] = [];
  for (const { kind, id, cloud, region, ...mark } of orphans) {
    const stack = stackName.safeParse(mark.stack).data ?? ADOPTED_STACK;
    const { records, given } = known.get(stack) ?? {
      records: (await resources(call.runtime, stack).all()).filter(({ desired }) => desired.action === 'apply'),
      given: new Set<string>(),
    };
    known.set(stack, { records, given });
    const marked = instanceName.safeParse(mark.resource && baseLogicalId(mark.resource)).data;
    // A mark keeps a renamed resource's first name.
    const wanted =
      records.find(({ desired }) => desired.logicalId === mark.resource)?.desired.name ??
      marked ??
      kind.replace(/^.*\./, '');
    const holderOf = (name: string): ResourceRecord | undefined => records.find(({ desired }) => desired.name === name);
    const holder = holderOf(wanted);
    const isFree = !given.has(wanted) && (!holder || (await isVacant(call, holder, kind)));
    let name = wanted;
    for (let count = 2; !isFree && (given.has(name) || holderOf(name)); count++)
      name = `${logicalIdFor(stack, wanted).replace(/\W+/g, '-').slice(0, 100)}_${count}`;
    given.add(name);
    adoptions.push({ stack, name, kind, id, cloud, region, protect: !isFree || undefined });
  }
  return adoptions;
}

/** Whether a record wants a resource of this kind and has none, or one that the cloud no longer has. */
async function isVacant(
  call: CallContext,
  { stack, desired, current }: ResourceRecord,
  kind: string,
): Promise<boolean> {
  if (desired.kind !== kind || desired.lookup) return false;
  if (!current) return true;
  const subject = { installation: '', stack, logicalId: desired.logicalId, generation: 0 };
  const context = readingContext(call.runtime, subject, current);
  const observed = await patienceOf(call)(() => readAlone(managedKind(call.runtime, kind), context, current.id));
  return observed === undefined;
}
