// What a plan evaluates and shows of one resource.

import type * as z from 'zod';
import { holdsSealed, type JsonObject, SENSITIVE } from '../../base/index.ts';
import { masked } from '../model/hidden.ts';
import type { DesiredState, Instance } from '../model/records.ts';
import type { Condition } from '../model/request.ts';
import { concealedBy, concealedIn, hideIn } from '../resource/conceal.ts';
import { failureOf, type Role } from '../resource/conditions.ts';
import type { Sources } from '../resource/evaluate.ts';
import { Keyring } from '../resource/keyring.ts';
import { isConcealed, isDigest, type Prepared, preparePlanned, sensitiveRefusal } from '../resource/spec.ts';
import { kindNamed } from '../runtime/context.ts';
import type { Difference } from './diff.ts';
import type { Findings } from './findings.ts';
import type { FieldChange, ResourceDiagnostic } from './plan.ts';

/** An instance has outputs once it has equalled its spec. */
export function storedOutputs(instance: Instance | undefined): JsonObject | undefined {
  return instance && Object.keys(instance.outputs).length > 0 ? instance.outputs : undefined;
}

/** Undefined if the spec is refused. */
export async function prepareFor(
  findings: Findings,
  desired: DesiredState,
  sources: Sources,
  schema: z.ZodType<JsonObject>,
): Promise<Prepared | undefined> {
  const spec = await preparePlanned(sources, schema, desired.spec);
  findings.concealed.set(desired.name, spec.concealed);
  for (const [field, value] of Object.entries(findings.thorough ? spec.stored : {}))
    if (isDigest(value)) findings.longTexts.set(value.$digest, spec.longTexts[field]);
  // Intake goes by stored outputs, which may be sealed for the last time.
  const refusal = sensitiveRefusal(
    kindNamed(findings.runtime, desired.kind),
    findings.thorough ? spec.stored : desired.spec,
  );
  if (refusal) findings.refuse(desired, refusal);
  return refusal ? undefined : spec;
}

/** Those that can be told not to hold. What may be out of date is not gone by, or it would refuse its own remedy. */
export async function failuresOf(
  findings: Findings,
  sources: Sources,
  conditions: Condition[] | undefined,
  role: Role,
): Promise<Omit<ResourceDiagnostic, 'resource'>[]> {
  const isSure = (name: string): boolean => findings.thorough && !findings.provisional.has(name);
  const sure: Sources = { ...sources, outputsOf: (name) => (isSure(name) ? sources.outputsOf(name) : undefined) };
  const failures = await Promise.all((conditions ?? []).map((it) => failureOf(sure, it, role, true)));
  return failures.filter((failure) => failure !== undefined);
}

/** What the cloud holds in place of a secret or a sensitive value is never shown. */
export function shownChange(
  { field, from, to, previous, replaces }: Difference,
  spec: Prepared,
  { applied, outputs }: Pick<Instance, 'applied' | 'outputs'>,
): FieldChange {
  const was = isConcealed(previous) || isConcealed(spec.opened[field]) ? previous && masked(previous) : from;
  const isSensitive = [spec.stored, applied, outputs].some((it) => holdsSealed(it[field]));
  return {
    field,
    from: isSensitive && was !== undefined ? SENSITIVE : was,
    to: spec.shown[field] ?? to,
    ...(replaces ? { replaces } : {}),
  };
}

/** A kind or its cloud may quote what it was asked about. */
export function hiderFor({ runtime, proposal, concealed }: Findings): (resource: string, text: string) => string {
  const keyring = new Keyring(runtime, proposal.stack);
  const byName = new Map(proposal.desiredStates.map((desired) => [desired.name, desired]));
  return (resource, text) => {
    const desired = byName.get(resource);
    if (!desired) return text;
    const record = proposal.records.get(desired.logicalId);
    const wanted = concealed.get(resource) ?? concealedIn(runtime, keyring, desired.spec);
    return hideIn(text, [wanted, ...(record ? concealedBy(runtime, keyring, record) : [])]);
  };
}
