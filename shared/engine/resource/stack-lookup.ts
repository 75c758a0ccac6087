// A lookup of another stack's outputs. That stack is the producer, and the one with the lookup is its reader.

import { holdsSealed, type JsonObject, newToken, ProviderError } from '../../base/index.ts';
import { STACK_KIND } from '../../sdk/index.ts';
import { hiddenIn, shownOutputs } from '../model/hidden.ts';
import { type Outcome, proceed, requeueAfter } from '../model/outcome.ts';
import type { Runtime } from '../model/ports.ts';
import type { DesiredState, StackRecord } from '../model/records.ts';
import { stacks } from '../runtime/tables.ts';
import { addReader, isReaderOf, outdateRequests } from '../stack/readers.ts';
import { checkConditions, withOwn } from './conditions.ts';
import type { Resolved } from './converge.ts';
import { Keyring } from './keyring.ts';
import type { Prepared } from './spec.ts';
import type { Step } from './step.ts';
import { isOwnStack } from './untrusted.ts';

export async function lookUpStack(step: Step, { spec, uses, sources }: Resolved): Promise<Outcome> {
  const { runtime, record } = step;
  const { stack, desired, current } = record;
  const name = producerName(stack, desired, spec);
  let producer = await readableStack(runtime, name);
  // Added before it waits or looks for a circle, so that of two stacks that ask for each other, one is refused.
  await addReader(runtime, name, record);
  await refuseCircle(runtime, stack, name);
  if (producer.phase !== 'working') {
    await outdateRequests(runtime, name);
    producer = await readableStack(runtime, name);
  }
  if (producer.phase === 'working') {
    if (!runtime.peers?.isIdle?.(name)) return requeueAfter(`waiting for stack ${name}`);
    throw notReady(name, 'has an unfinished request, and nothing is working on it');
  }

  const outputs = outputsFor(runtime, stack, desired, producer, (note) => step.warn(note));
  const isSame = current?.id === name;
  // The stack that it read until now stays in use until every dependent has moved over.
  if (current && !isSame) record.deposed.push({ ...current, outputs: {} });
  const made = { kind: STACK_KIND, place: { project: '', region: '' }, applied: {}, uses, revision: desired.revision };
  record.current = { ...made, token: isSame ? current.token : newToken(runtime), id: name, source: 'lookup', outputs };
  await checkConditions(withOwn(sources, desired.name, outputs), desired.postconditions, 'postcondition');
  record.progress.converged = true;
  return proceed();
}

export function producerName(reader: string, { lookup }: DesiredState, { values, stored }: Prepared): string {
  const invalid = (message: string): never => {
    throw new ProviderError('invalid', message);
  };
  if (lookup === 'all') invalid(`A lookup of ${STACK_KIND} names one stack, and takes no "all"`);
  if (holdsSealed(stored.name) || typeof stored.name !== 'string')
    invalid("A stack's name must be plain text, as it is stored and shown");
  if (values.name === reader) invalid('A stack cannot read its own outputs. Refer to its resources');
  return String(values.name);
}

/** Throws unless the stack has outputs to go by, or is at work on them. */
export async function readableStack(runtime: Runtime, name: string): Promise<StackRecord> {
  const stack = (await stacks(runtime).get(name))?.value;
  if (!stack) throw new ProviderError('not_found', `There is no stack ${name} in this store. Apply it first`);
  const { destroy, phase, deferred, desiredOutputs, outputs } = stack;
  if (destroy)
    throw new ProviderError('not_found', `Stack ${name} is ${phase === 'destroyed' ? '' : 'being '}destroyed`);
  if (phase === 'working') return stack;
  // An output that is only absent for now would pass for one that it does not have, and a default would take its place.
  if (deferred) throw notReady(name, 'has blocks left for a later round');
  const present = shownOutputs(outputs);
  const lacking = Object.keys(desiredOutputs).find((output) => !Object.hasOwn(present, output));
  if (phase === 'failed' && lacking) throw notReady(name, `has failed, and its output ${lacking} has no value`);
  return stack;
}

function notReady(name: string, why: string): ProviderError {
  return new ProviderError('dependency_failed', `Stack ${name} ${why}. Apply it again first`);
}

export async function refuseCircle(runtime: Runtime, reader: string, producer: string): Promise<void> {
  if (!(await isReaderOf(runtime, producer, reader))) return;
  const why = `Stack ${producer} reads the outputs of ${reader}, directly or through others, so neither could be destroyed`;
  throw new ProviderError('invalid', `${why}. Move what they share to a stack of its own`);
}

/** The lookup's outputs. Each sensitive value is sealed again, as one stack's keys open nothing of another's. */
export function outputsFor(
  runtime: Runtime,
  reader: string,
  desired: DesiredState,
  { stack, outputs: stored }: StackRecord,
  warn: (note: string) => void,
): JsonObject {
  const [theirs, ours] = [new Keyring(runtime, stack), new Keyring(runtime, reader)];
  const entries = Object.keys(shownOutputs(stored)).flatMap((name) => {
    const value = stored[name] ?? null;
    const isWithheld = holdsSealed(value) && !isOwnStack(desired, stack);
    if (!isWithheld && !hiddenIn(stored).includes(name))
      return [[name, ours.seal(theirs.open(value), holdsSealed(value))]];
    const why = isWithheld ? "it is sensitive, and the stack is not this token's" : 'it holds a secret';
    warn(`The output ${name} of stack ${stack} is left out, as ${why}`);
    return [];
  });
  return { id: stack, outputs: Object.fromEntries(entries) };
}
