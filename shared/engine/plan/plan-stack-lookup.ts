// A lookup of another stack's outputs, in its reader's plan.

import {
  cachePer,
  didYouMean,
  getOrAdd,
  isAboutResource,
  isObject,
  isOutput,
  type JsonObject,
  ProviderError,
  partsOf,
} from '../../base/index.ts';
import type { DesiredState } from '../model/records.ts';
import { isAboutSettings } from '../resource/binding.ts';
import type { Prepared } from '../resource/spec.ts';
import { outputsFor, producerName, readableStack, refuseCircle } from '../resource/stack-lookup.ts';
import { isOwnStack } from '../resource/untrusted.ts';
import { desiredOutputsOf } from '../stack/declared.ts';
import type { Findings } from './findings.ts';

/** With `mayChange`, something that the lookup waits for may yet apply the producer. */
export async function planStackLookup(
  findings: Findings,
  desired: DesiredState,
  filters: Prepared,
  mayChange: boolean,
): Promise<JsonObject | undefined> {
  const { runtime, proposal, thorough, provisional } = findings;
  const current = proposal.records.get(desired.logicalId)?.current;
  const last = current?.id === filters.values.name ? current?.outputs : undefined;
  // A limited sender's right to a name that is written out has been checked. Only the step checks any other.
  const mayRead = typeof desired.spec.name === 'string' || isOwnStack(desired, String(filters.values.name));
  if (mayChange || !mayRead) provisional.add(desired.name);
  if (!thorough || !mayRead) return last;

  const warn = (message: string): void => findings.warn(desired, { code: 'dependency_failed', message });
  try {
    const name = producerName(proposal.stack, desired, filters);
    const producer = await readableStack(runtime, name);
    await refuseCircle(runtime, proposal.stack, name);
    const outputs = outputsFor(runtime, proposal.stack, desired, producer, warn);
    if (producer.phase !== 'working') {
      if (!mayChange) checkReferences(findings, desired, outputs);
      return outputs;
    }
    warn(`Stack ${name} is at work, so its outputs may yet change. An apply waits for it`);
    provisional.add(desired.name);
    const isWhole = Object.keys(producer.desiredOutputs).every((output) => Object.hasOwn(producer.outputs, output));
    return isWhole && !producer.deferred ? outputs : last;
  } catch (error) {
    if (!isAboutResource(error) || isAboutSettings(error) || desired.optional || mayChange) throw error;
    findings.refuse(desired, error.problem);
    provisional.add(desired.name);
    // Without them, all that is built on the lookup would seem to be replaced.
    return last;
  }
}

/** By resource, the keys of its `outputs` that the request refers to. */
const keysReferredTo = cachePer(({ proposal: { desiredStates, declared } }: Findings) => {
  const values = [...desiredStates.map(({ spec }) => spec), declared ? desiredOutputsOf(declared) : {}];
  const keys = new Map<string, Set<string>>();
  for (const { resource, path } of partsOf(values).filter(isOutput))
    if (path[0] === 'outputs' && path.length > 1) getOrAdd(keys, resource, () => new Set()).add(String(path[1]));
  return keys;
});

function checkReferences(findings: Findings, { name }: DesiredState, { id, outputs }: JsonObject): void {
  const present = Object.keys(isObject(outputs) ? outputs : {});
  const lacking = [...(keysReferredTo(findings).get(name) ?? [])].find((key) => !present.includes(key));
  if (lacking === undefined) return;
  const hint = didYouMean(lacking, present) || `. It has ${present.slice(0, 10).join(', ') || 'none'}`;
  throw new ProviderError('not_found', `Stack ${id} has no output "${lacking}"${hint}`);
}
