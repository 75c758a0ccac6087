import { type JsonObject, newToken, ProviderError } from '../../base/index.ts';
import type { Context, Managed, Observed } from '../../sdk/index.ts';
import { type Outcome, proceed } from '../model/outcome.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState, Instance, ResourceRecord } from '../model/records.ts';
import { kindNamed, managedKind } from '../runtime/context.ts';
import { ADOPTED_STACK, newMarkToken } from '../runtime/identity.ts';
import { readAlone } from '../runtime/reader.ts';
import { resources } from '../runtime/tables.ts';
import { placeForStep } from './binding.ts';
import { claim, claimedBy, ownerOf } from './claims.ts';
import { checkConditions, withOwn } from './conditions.ts';
import type { Resolved } from './converge.ts';
import { imported } from './generated.ts';
import { isMadeFor } from './marks.ts';
import { lookupOutputs } from './outputs.ts';
import { plainFields, specFor } from './spec.ts';
import type { Step } from './step.ts';
import { gone } from './teardown.ts';

/** Takes on a resource that exists: to keep it when there is a spec, or else only to detach or delete it. */
export async function adopt(step: Step, resolved?: Resolved): Promise<Outcome> {
  const { record, runtime } = step;
  const { desired, current } = record;
  const kind = managedKind(runtime, desired.kind);
  const applied = resolved?.spec.stored ?? desired.spec;
  const place = await placeForStep(runtime, kind, record, plainFields(applied), current?.place);
  const made = {
    kind: kind.name,
    token: newMarkToken(runtime, record.stack, desired.logicalId),
    place,
    applied,
    uses: resolved?.uses ?? [],
    revision: desired.revision,
  };
  const given = resolved && (await imported(kind, desired, resolved.spec));
  const observed =
    kind.builtin && given
      ? await step.read({ ...made, id: '', source: 'imported', outputs: {}, ...given })
      : await readAlone(kind, step.context(made), desired.import ?? '');
  const missing = `${kind.name} ${desired.import} does not exist in region ${place.region} of project ${place.project}`;

  if (!observed && desired.action !== 'delete') throw new ProviderError('not_found', missing);
  if (current && current.id !== observed?.id) {
    if (await step.read(current, true)) throw importOverAnother(desired, current);
    return gone(step, current);
  }
  // Its token is all that tells whose it was, so that the stack does not make it again.
  if (record.stack === ADOPTED_STACK && observed?.mark)
    made.token = observed.mark.token.slice(0, 6) + made.token.slice(6);
  const located = observed && { ...made, id: observed.id };
  const rival = located && ((await creatorOf(step, observed)) ?? (await claim(runtime, record, located)));
  if (rival) throw claimedBy(runtime, rival, located);

  record.imported = desired.import;
  if (!observed || !located) {
    step.warn(missing);
    return proceed('it is gone already');
  }
  record.current = {
    ...(current ?? located),
    source: resolved ? 'imported' : 'named',
    outputs: {},
    ...given,
    ...(kind.builtin && current && { outputs: current.outputs }),
    reached: 'converged',
    recovered: (resolved && !current && isRecovery(step, kind, step.context(made), observed)) || undefined,
  };
  return proceed(`found ${located.id}`);
}

/** Whether it returns under the name in its mark, with a spec that was read from the cloud and is no manifest's. */
function isRecovery(
  { record: { stack, desired } }: Step,
  kind: Managed,
  context: Context,
  observed: Observed,
): boolean {
  const isRead =
    desired.dependencies.length === 0 &&
    Object.keys(specFor(kind, context, observed)).every((it) => it in desired.spec);
  return isRead && isMadeFor(observed, stack, desired.logicalId);
}

export function importOverAnother({ name, import: id }: DesiredState, current: Instance): ProviderError {
  return new ProviderError(
    'already_exists',
    `${name} is ${current.id} already. Forget or delete it before importing ${id}`,
  );
}

/** Makes a resource that was found in the cloud the record's own. False if another record has it. */
export async function takeOver({ runtime, record }: Step, instance: Instance): Promise<boolean> {
  if (await claim(runtime, record, instance)) return false;
  record.current = instance;
  // Nothing was created after all.
  record.progress.activity = undefined;
  return true;
}

/** Whether what stands in a create's way is a mere part of resources that this stack manages. */
export async function isOwnPart(
  runtime: Runtime,
  kind: Managed,
  context: Context,
  spec: JsonObject,
  found: string,
): Promise<boolean> {
  const wholes = kind.partOf?.(context, spec, found) ?? [];
  const owners = await Promise.all(wholes.map((whole) => ownerOf(runtime, { ...whole, place: context.place })));
  return wholes.length > 0 && owners.every((owner) => owner?.stack === context.mark.stack);
}

/** A create whose answer was lost has no claim yet, but its mark says whose it is. */
async function creatorOf(
  { runtime, installation, record }: Step,
  { mark }: Observed,
): Promise<ResourceRecord | undefined> {
  if (mark?.installation !== installation || !mark.stack || !mark.resource) return undefined;
  if (mark.stack === record.stack && mark.resource === record.desired.logicalId) return undefined;
  const creator = (await resources(runtime, mark.stack).get(mark.resource))?.value;
  return creator?.pendingCreates.some(({ token, settled }) => token === mark.token && !settled) ? creator : undefined;
}

/** `narrow` leaves the matches that the desired state's sender may see. */
export async function lookUp(
  step: Step,
  { spec, uses, sources }: Resolved,
  narrow: (matches: Observed[]) => Promise<Observed[]>,
): Promise<Outcome> {
  const { record, runtime } = step;
  const { desired, current } = record;
  const kind = kindNamed(runtime, desired.kind);
  const place = await placeForStep(runtime, kind, record, spec.values, current?.place);
  const made = {
    kind: kind.name,
    token: current?.token ?? newToken(runtime),
    place,
    applied: {},
    uses,
    revision: desired.revision,
  };
  const outputs = await lookupOutputs(runtime, kind, step.context(made), desired, spec, narrow);
  record.current = { ...made, id: typeof outputs.id === 'string' ? outputs.id : '', source: 'lookup', outputs };
  await checkConditions(withOwn(sources, desired.name, outputs), desired.postconditions, 'postcondition');
  record.progress.converged = true;
  return proceed();
}
