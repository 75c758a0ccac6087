import { equal, isAboutResource, type JsonObject, partsOf } from '../../base/index.ts';
import { STACK_KIND } from '../../sdk/index.ts';
import { isAddress } from '../model/names.ts';
import type { DesiredState } from '../model/records.ts';
import { isAboutSettings, placeOf } from '../resource/binding.ts';
import type { Sources } from '../resource/evaluate.ts';
import { lookupOutputs } from '../resource/outputs.ts';
import { kindNamed } from '../runtime/context.ts';
import type { Findings } from './findings.ts';
import { planStackLookup } from './plan-stack-lookup.ts';
import { prepareFor, storedOutputs } from './values.ts';

/** Reads a lookup, unless it has cause to wait. */
export async function planLookup(
  findings: Findings,
  desired: DesiredState,
  sources: Sources,
): Promise<JsonObject | undefined> {
  try {
    return await read(findings, desired, sources);
  } catch (error) {
    if (!isAboutResource(error) || error.handling !== 'final' || isAboutSettings(error)) throw error;
    // Terraform would not have read it yet.
    const isEarly = isAddress(desired.name) && awaitsChange(findings, desired);
    if (isEarly && ['not_found', 'ambiguous'].includes(error.problem.code)) return undefined;
    if (!desired.optional) throw error;
    findings.warn(desired, error.problem);
    return undefined;
  }
}

/** Whether something that it waits for is to change. An import by itself changes nothing. */
export function awaitsChange(findings: Findings, desired: DesiredState): boolean {
  const dependencies = desired.dependencies.filter(({ logicalId }) => {
    const change = findings.changes.get(logicalId);
    return change?.action !== 'import' || change.fields.length > 0;
  });
  return findings.awaited({ ...desired, dependencies }).length > 0;
}

async function read(findings: Findings, desired: DesiredState, sources: Sources): Promise<JsonObject | undefined> {
  const { runtime, proposal } = findings;
  const record = proposal.records.get(desired.logicalId);
  const current = record?.current;
  const kind = kindNamed(runtime, desired.kind);
  if (!findings.thorough && !(desired.lookup === 'one' && findings.removesKind(desired.kind)))
    return storedOutputs(current);
  const filters = kind.lookup && (await prepareFor(findings, desired, sources, kind.lookup.schema));
  // What it is to find may be made by something that it waits for.
  const isEarly = findings.awaits(desired, ['replace']) || (!current && awaitsChange(findings, desired));
  if (!filters || partsOf(filters.values).length > 0) return undefined;
  if (kind.lookup?.isPure && findings.mayCompute(desired)) {
    const context = findings.context(desired, await kind.locate(runtime, undefined, {}));
    return lookupOutputs(runtime, kind, context, desired, filters);
  }
  if (isEarly) return undefined;
  if (kind.name === STACK_KIND) return planStackLookup(findings, desired, filters, awaitsChange(findings, desired));
  if (desired.scope || awaitsChange(findings, desired)) findings.provisional.add(desired.name);
  // Only the step knows what a limited sender may see.
  if (desired.scope) {
    if (!desired.optional && !kind.lookup?.isPure) await noteOwnMatch(findings, desired, filters.values);
    return equal(desired.spec, record?.desired.spec) ? storedOutputs(current) : undefined;
  }
  const place = await placeOf(runtime, kind, desired, filters.values, current?.place);
  const outputs = await lookupOutputs(runtime, kind, findings.context(desired, place), desired, filters);
  if (typeof outputs.id === 'string' && !desired.optional) findings.lookedUp.set(desired, outputs.id);
  return outputs;
}

/** What a lookup finds among the stack's own resources, which any sender may see and the request may be deleting. */
async function noteOwnMatch(findings: Findings, desired: DesiredState, filters: JsonObject): Promise<void> {
  if (desired.lookup !== 'one' || !findings.removesKind(desired.kind)) return;
  const { runtime, proposal } = findings;
  const kind = kindNamed(runtime, desired.kind);
  const place = await placeOf(runtime, kind, desired, filters, proposal.records.get(desired.logicalId)?.current?.place);
  const ids = new Set([...proposal.records.values()].map(({ current }) => current?.id));
  const own = ((await kind.lookup?.find(findings.context(desired, place), filters)) ?? []).filter(({ id }) =>
    ids.has(id),
  );
  const [match, another] = kind.lookup?.choose?.(own, filters) ?? own;
  if (match && !another) findings.lookedUp.set(desired, match.id);
}
