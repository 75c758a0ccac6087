// What a plan can tell of the stack as a whole, once every resource is planned.

import {
  equal,
  holdsSealed,
  isAboutResource,
  isOutput,
  type JsonObject,
  partsOf,
  SENSITIVE,
} from '../../base/index.ts';
import { isGroup } from '../model/groups.ts';
import { certainOutputs, shownOutputs } from '../model/hidden.ts';
import { within } from '../model/names.ts';
import type { Manifest } from '../model/request.ts';
import { isKnown, type Sources, sourcesFor } from '../resource/evaluate.ts';
import { kindNamed } from '../runtime/context.ts';
import { stacks } from '../runtime/tables.ts';
import { evaluateOutputs } from '../stack/outputs.ts';
import type { Findings } from './findings.ts';
import type { Plan } from './plan.ts';
import { awaitsChange } from './plan-lookup.ts';
import { failuresOf } from './values.ts';

type Whole = Pick<Plan, 'deferred' | 'known' | 'outputs' | 'changed_outputs' | 'unknown_outputs' | 'previous_outputs'>;

/** `outputs` are those that the plan knows, by the resource's name. */
export async function planStack(
  findings: Findings,
  manifest: Manifest,
  time: number,
  outputs: Map<string, JsonObject | undefined>,
): Promise<Whole> {
  const sources = sourcesFor(
    findings.runtime,
    manifest.stack,
    { logicalId: '', time },
    (name) => outputs.get(name),
    findings,
  );
  await noteConditions(findings, sources, manifest);
  const { deferred = [] } = manifest;
  if (deferred.length > 0) spareForgotten(findings, manifest);
  if (!findings.thorough) return deferred.length > 0 ? { deferred } : {};
  return {
    ...(deferred.length > 0 && { deferred, known: knownIn(findings, outputs) }),
    ...(await planOutputs(findings, sources, manifest)),
  };
}

/** A round keeps what is to be forgotten, and would have it follow its dependencies like anything else that it keeps. */
function spareForgotten(findings: Findings, { forget, resources }: Manifest): void {
  const isListed = within(forget);
  const asked = new Set(resources.map(({ name }) => name));
  for (const { resource, action } of findings.changes.values()) {
    if ((action !== 'replace' && action !== 'create') || asked.has(resource) || !isListed(resource)) continue;
    const message = `${resource} is to be forgotten once no block is deferred, and this round would ${action} it. Let go of it first with "pawl forget"`;
    findings.refusals.push({ resource, code: 'invalid', message });
  }
}

/** For a request with targets: says why something else changes, and spares what the manifest lets go of. */
export function noteFollowers({ proposal: { manifest }, changes, refusals, warnings }: Findings): void {
  if (!manifest) return;
  const isListed = within(manifest.forget);
  const asked = new Set(manifest.resources.map(({ name }) => name));
  for (const { resource, action } of changes.values()) {
    if (asked.has(resource) || action === 'delete') continue;
    if (isListed(resource) && action !== 'update') {
      const message = `${resource} is to be forgotten, and this request would ${action} it. Target it too`;
      refusals.push({ resource, code: 'invalid', message });
    } else {
      const message =
        'It is not a target, but must follow one. Edits to its own configuration are left for a later apply';
      warnings.push({ resource, code: 'in_use', message });
    }
  }
}

async function noteConditions(
  findings: Findings,
  sources: Sources,
  { conditions = [], checks = [] }: Manifest,
): Promise<void> {
  for (const condition of conditions) {
    const failures = await findings.noting('', () => failuresOf(findings, sources, [condition], 'condition'));
    for (const failure of failures ?? []) findings.refusals.push({ ...failure, resource: '' });
  }
  for (const check of findings.thorough ? checks : []) {
    const failures = await failuresOf(findings, sources, [check], 'check').catch((error: unknown) => {
      if (!isAboutResource(error)) throw error;
      return [error.problem];
    });
    for (const failure of failures) findings.warnings.push({ ...failure, resource: '' });
  }
}

function knownIn(findings: Findings, outputs: Map<string, JsonObject | undefined>): Record<string, JsonObject> {
  const known = findings.proposal.desiredStates.flatMap((desired) => {
    const own = desired.action === 'apply' && !isGroup(desired) && outputs.get(desired.name);
    const action = findings.changes.get(desired.logicalId)?.action;
    if (!own || action === 'create' || action === 'replace' || (desired.lookup && awaitsChange(findings, desired)))
      return [];
    const names = desired.lookup === 'all' ? [] : Object.keys(kindNamed(findings.runtime, desired.kind).outputs);
    return [[desired.name, certainOutputs(own, names)]];
  });
  return Object.fromEntries(known);
}

async function planOutputs(findings: Findings, sources: Sources, { stack, outputs: wanted }: Manifest): Promise<Whole> {
  const { outputs, failures, waiting } = await evaluateOutputs(sources, wanted);
  for (const [name, { problem }] of failures)
    findings.problems.push({ ...problem, message: `The output ${problem.message}`, field: name, resource: '' });
  const today = (await stacks(findings.runtime).get(stack))?.value.outputs ?? {};
  const [before, after] = [shownOutputs(today), shownOutputs(outputs)];
  // One value may be sealed in parts or as a whole.
  const [was, is] = [sources.keyring.openIfAble(today), sources.keyring.openIfAble(outputs)];
  const changed = Object.keys({ ...before, ...after }).filter((name) =>
    Object.hasOwn(after, name)
      ? !equal([before[name], was[name]], [after[name], is[name]])
      : !Object.hasOwn(wanted, name),
  );
  // The rest refer to what a finished resource lacks, and will have no value afterwards either.
  const unknown = [...waiting.keys()].filter((name) =>
    partsOf(wanted[name]).some((part) => isOutput(part) && !isKnown(sources, part)),
  );
  // What comes to be sensitive may be the very value that was shown until now.
  const previous = [...changed, ...unknown]
    .filter((name) => Object.hasOwn(before, name))
    .map((name) => [name, holdsSealed([wanted[name] ?? null, outputs[name] ?? null]) ? SENSITIVE : before[name]]);
  return {
    ...(unknown.length > 0 && { unknown_outputs: unknown }),
    ...(previous.length > 0 && { previous_outputs: Object.fromEntries(previous) }),
    ...(Object.keys(after).length > 0 && { outputs: after }),
    ...(changed.length > 0 && { changed_outputs: changed }),
  };
}
