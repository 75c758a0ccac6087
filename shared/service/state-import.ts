import { type JsonObject, refuse, ValidationError } from '../base/index.ts';
import { type Linked, link } from '../config/terraform/state/links.ts';
import { objectionsIn } from '../config/terraform/state/objections.ts';
import { type Destination, type Found, survey } from '../config/terraform/state/survey.ts';
import { type Runtime, readRevision, type StackRecord, stacks } from '../engine/index.ts';
import { type CallContext, patienceOf } from './context.ts';
import { problemsIn } from './events/incoming.ts';
import { asWritten, canBeWritten, manifestOf, resourceOf } from './manifest.ts';
import { planOf } from './review.ts';
import type { StateImport, StateToImport } from './service.ts';

/** Leaves resources out until the plan does nothing but adopt. */
export async function planStateImport(call: CallContext, wanted: StateToImport): Promise<StateImport> {
  const { runtime } = call;
  const { record, ...destination } = await destinationOf(runtime, wanted);
  const { stack, desiredStates } = destination;
  const surveyed = await survey(runtime, wanted.entries, destination, patienceOf(call));
  const { leftOut } = surveyed;
  const without = (all: Found[], reasonFor: (found: Found) => string | undefined): Found[] =>
    all.filter((found) => {
      const reason = reasonFor(found);
      if (reason) leftOut.push({ address: found.entry.address, reason });
      return !reason;
    });
  const terms = { if_revision: record?.revision ?? 0 };
  const kept = desiredStates.map(({ name, dependencies }) => ({
    name,
    dependencies: dependencies.map((need) => need.name),
  }));

  let found = without(surveyed.found, (it) => mistakeIn(runtime, stack, it));
  while (found.length > 0) {
    const linked = link(found, kept);
    const manifest = manifestWith(runtime, linked, destination, record);
    const objections = objectionsIn(await planOf(call, { type: 'pawl.stack.apply', data: manifest }));
    if (objections.size === 0) return { manifest, terms, imported: found.map(importedAs), left_out: leftOut };

    // What refers to a resource in trouble seems to be in trouble too, and may be fine with the plain id.
    const causes = linked
      .filter(({ dependencies }) => !dependencies.some((need) => objections.has(need)))
      .map((it) => it.found);
    const droppable = new Set(causes.filter(({ name, desired }) => !desired && objections.has(name)));
    if (droppable.size === 0) refuseToDisturb(stack, objections);
    found = without(found, (it) => (droppable.has(it) ? objections.get(it.name) : undefined));
  }
  return { terms, imported: [], left_out: leftOut };
}

function importedAs({ entry, name, kind, observed, withheld }: Found): StateImport['imported'][number] {
  return { address: entry.address, name, kind, id: observed.id, withheld };
}

async function destinationOf(
  runtime: Runtime,
  { stack, cloud, region }: StateToImport,
): Promise<Destination & { record?: StackRecord }> {
  const record = (await stacks(runtime).get(stack))?.value;
  // If the revision has just been succeeded, `if_revision` stops the request.
  const desiredStates = ((record && (await readRevision(runtime, record))) ?? []).filter(
    ({ action }) => action === 'apply',
  );
  if (!canBeWritten(desiredStates)) {
    refuse(
      'unsupported',
      `Stack ${stack} uses count or for_each, so Pawl cannot print its manifest. Import into a new stack`,
    );
  }
  const ownCloud = desiredStates.length > 0 ? record?.cloud : undefined;
  return { stack, cloud: cloud ?? ownCloud, region, desiredStates, record };
}

/** The cloud may hold what a manifest cannot say. */
function mistakeIn(
  { kinds }: Runtime,
  stack: string,
  { name, kind, observed, spec, desired }: Found,
): string | undefined {
  if (desired?.spec === spec) return undefined;
  const data = { stack, name, kind, import: asWritten(observed.id), spec: asWritten(spec) };
  const { message } = new ValidationError(problemsIn({ type: 'pawl.resource.apply', data }, kinds));
  return message ? `A manifest cannot describe it: ${message.replaceAll('\n', '; ')}` : undefined;
}

/** The whole stack, as whatever a manifest leaves out is deleted. */
function manifestWith(
  runtime: Runtime,
  linked: Linked[],
  { stack, cloud, desiredStates }: Destination,
  record: StackRecord | undefined,
): JsonObject {
  const base =
    record && desiredStates.length > 0 ? manifestOf(record, desiredStates, runtime.clock.now()) : { stack, cloud };
  const resources = linked.map(({ found: { name, kind, observed, desired }, spec, dependencies }) => {
    const wanted = {
      ...(desired ?? { name, kind, cloud, import: observed.id }),
      spec,
      dependencies: dependencies.map((name) => ({ name })),
    };
    return [name, resourceOf(wanted, base.cloud as string | undefined)];
  });
  return { ...base, resources: { ...(base.resources as JsonObject), ...Object.fromEntries(resources) } };
}

function refuseToDisturb(stack: string, objections: Map<string, string>): never {
  const advice = `Apply the stack's own manifest first, "pawl forget" those, or import into a new stack`;
  const some = [...objections].slice(0, 10).map(([name, reason]) => `${name}: ${reason}`);
  return refuse(
    'invalid',
    `Stack ${stack} differs from the cloud, and an import must change nothing (${some.join('; ')}). ${advice}`,
  );
}
