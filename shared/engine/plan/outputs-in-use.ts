// What a request would take away from the stacks that read its stack's outputs.

import {
  equal,
  fill,
  isAboutResource,
  isObject,
  isOutput,
  type Json,
  type JsonObject,
  mapSome,
  partsOf,
} from '../../base/index.ts';
import type { Runtime } from '../model/ports.ts';
import type { ResourceRecord, StackRecord } from '../model/records.ts';
import type { Request } from '../model/request.ts';
import { evaluate, sourcesFor } from '../resource/evaluate.ts';
import { isOwnStack } from '../resource/untrusted.ts';
import { resources, stacks } from '../runtime/tables.ts';
import { desiredOutputsOf } from '../stack/declared.ts';
import type { Proposal } from '../stack/proposal.ts';
import { readersOf } from '../stack/readers.ts';
import type { Findings } from './findings.ts';

const MOST_NAMED = 10;

/** Refuses a destroy, or the loss of an output, while that is in use. `mayChange` says that an output gets a new value. */
export async function checkReaders(findings: Findings, request: Request, mayChange: boolean): Promise<void> {
  const { runtime, proposal, refusals, warnings } = findings;
  const { stack, previous } = proposal;
  if (!previous) return;
  const isDestroy = request.action.type === 'stack.destroy' && !request.action.targets;
  const lost = isDestroy ? [] : lostOutputs(proposal, previous);
  const lookups = isDestroy || lost.length > 0 || mayChange ? await readersOf(runtime, stack) : [];
  if (lookups.length === 0) return;
  // Why an expiry is held up is shown to whoever applied the stack.
  const asker = (request.unattended && proposal.before.find(({ scope }) => scope)) || request;
  if (isDestroy) {
    const message = `The outputs of ${stack} are in use by ${namesOf(lookups, asker)}. Destroy that first, or apply it without the lookup`;
    refusals.push({ resource: '', code: 'in_use', message });
    return;
  }

  const used = await mapSome(lookups, (lookup) => usedAmong(runtime, lookup, previous, lost));
  for (const name of lost) {
    const users = lookups.filter((_, at) => used[at]?.includes(name));
    if (users.length === 0) continue;
    const message = `The output ${name} would go, and is in use by ${namesOf(users, asker)}. Apply that without it first`;
    refusals.push({ resource: '', code: 'in_use', message });
  }
  const message = `The outputs are read by ${namesOf(lookups, asker)}, which will see the change at the next apply`;
  if (mayChange) warnings.push({ resource: '', code: 'in_use', message });
}

/** Those that a manifest leaves out, or that are made from a resource which is deleted. */
function lostOutputs({ declared, desiredStates, removed }: Proposal, previous: StackRecord): string[] {
  const deleted = desiredStates.filter(({ logicalId, action }) => action === 'delete' && removed.has(logicalId));
  const gone = new Set(deleted.map(({ name }) => name));
  for (const { name, action } of desiredStates) if (action === 'apply') gone.delete(name);
  const next = declared ?? previous;
  const written = gone.size > 0 ? desiredOutputsOf(next) : {};
  return Object.keys(previous.desiredOutputs).filter(
    (name) =>
      !Object.hasOwn(next.desiredOutputs, name) ||
      partsOf(written[name]).some((part) => isOutput(part) && gone.has(part.resource)),
  );
}

/** A limited sender is not told the names of other people's stacks. */
function namesOf(lookups: ResourceRecord[], asker: Pick<Request, 'scope'>): string {
  const all = [...new Set(lookups.map(({ stack }) => stack))];
  const named = all.filter((stack) => isOwnStack(asker, stack)).slice(0, MOST_NAMED);
  const rest = all.length - named.length;
  if (named.length === 0) return rest > 1 ? `${rest} other stacks` : 'another stack';
  return `the stack${all.length > 1 ? 's' : ''} ${named.join(', ')}${rest > 0 ? ` and ${rest} more` : ''}`;
}

/** Those of `names` without which some expression of the reader would fail, or come out otherwise. */
async function usedAmong(
  runtime: Runtime,
  lookup: ResourceRecord,
  producer: StackRecord,
  names: string[],
): Promise<string[]> {
  const { stack, desired, current, deposed } = lookup;
  // What is on its way out no longer says what it was made from.
  if (names.length === 0 || desired.action !== 'apply' || deposed.some(({ id }) => id === producer.stack)) return names;
  const records = (await resources(runtime, stack).all()).filter((it) => it.desired.action === 'apply');
  const reader = (await stacks(runtime).get(stack))?.value;
  const written = [...records.map((it) => it.desired.spec), reader ? desiredOutputsOf(reader) : {}];
  const stored = new Map(records.map((it) => [it.desired.name, it.current?.outputs]));
  const read = current?.id === producer.stack && isObject(current.outputs.outputs) ? current.outputs.outputs : {};
  const given = Object.entries({ ...(lookup.progress.converged ? {} : producer.outputs), ...read });

  const resultOf = async (value: Json, absent: string[]): Promise<JsonObject | undefined> => {
    const own = { id: producer.stack, outputs: Object.fromEntries(given.filter(([name]) => !absent.includes(name))) };
    const sources = sourcesFor(runtime, stack, desired, (name) => (name === desired.name ? own : stored.get(name)));
    try {
      return (await evaluate(sources, { value })).template;
    } catch (error) {
      if (!isAboutResource(error)) throw error;
      return undefined;
    }
  };
  let unused = names;
  for (const expression of expressionsOver(desired.name, written)) {
    const today = await resultOf(expression, []);
    const needs = async (some: string[]): Promise<boolean> => !today || !equal(today, await resultOf(expression, some));
    if (unused.length === 0 || !(await needs(unused))) continue;
    const needed = await Promise.all(unused.map((name) => needs([name])));
    // Where any one of them would do, it is their loss together that counts.
    unused = needed.includes(true) ? unused.filter((_, at) => !needed[at]) : [];
  }
  return names.filter((name) => !unused.includes(name));
}

/** Each different reference to a resource, or computation that takes one of its outputs. */
function expressionsOver(resource: string, values: Json[]): Json[] {
  const found = new Map<string, Json>();
  fill({ values }, (part) => {
    const expression = { $expr: [part] };
    if (partsOf(expression).some((it) => isOutput(it) && it.resource === resource))
      found.set(JSON.stringify(part), expression);
    return undefined;
  });
  return [...found.values()];
}
