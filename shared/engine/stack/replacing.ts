// A request's `replace`. It is turned into the tokens of the instances that are there when the request is accepted, so
// no successor is ever replaced for it, however often a step or the command is repeated.

import { DAY, digest, refuse } from '../../base/index.ts';
import { asName, instanceAddresses, matching, refuseUnmatched } from '../model/addresses.ts';
import { isGroup } from '../model/groups.ts';
import { within } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import { type DesiredState, instancesOf, isTroubled, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Manifest } from '../model/request.ts';
import { commands } from '../runtime/tables.ts';

type Records = ReadonlyMap<string, ResourceRecord>;

const AWAITED_MS = DAY;

const awaitedKey = (stack: string, requestId: string): string => digest(stack, requestId, 'result');

/**
 * Notes that a command waits for the result of a request that replaces, or takes the note back. A command that is killed
 * leaves it, and so is known when it is run again, though other workers have finished meanwhile.
 */
export async function awaitResult(runtime: Runtime, stack: string, requestId: string, waits: boolean): Promise<void> {
  const [table, key] = [commands(runtime), awaitedKey(stack, requestId)];
  const until = runtime.clock.now() + AWAITED_MS;
  const row = await table.get(key);
  if (waits) await table.put(key, { until }, row?.version, until);
  else if (row) await table.remove(row);
}

/**
 * To ask for a replacement again is to carry on, until the last request has succeeded, no round is to follow, and its
 * command has seen that.
 */
export async function withoutFinishedReplacements(
  runtime: Runtime,
  desiredStates: DesiredState[],
  stack: StackRecord | undefined,
  records: Records,
): Promise<DesiredState[]> {
  if (!stack || !desiredStates.some(({ replace }) => replace)) return desiredStates;
  const hasFailed = [...records.values()].some((it) => it.desired.revision === stack.revision && isTroubled(it));
  if (stack.phase === 'working' || stack.deferred || stack.errors || hasFailed) return desiredStates;
  const awaited = await commands(runtime).get(awaitedKey(stack.stack, stack.origin.id));
  if (awaited && awaited.value.until > runtime.clock.now()) return desiredStates;
  return desiredStates.map((desired) => (desired.replace ? { ...desired, replace: undefined } : desired));
}

interface Revising {
  manifest: Manifest;
  revision: number;
  before: DesiredState[];
  records: Records;
}

/** Throws a `ValidationError` for an address that means nothing that this request can replace. */
export function withReplacements(
  desiredStates: DesiredState[],
  addresses: string[],
  { manifest, revision, before, records }: Revising,
): DesiredState[] {
  const isDeferred = within(manifest.deferred);
  const now = addresses.filter((it) => !isDeferred(asName(it)));
  const names = manifest.resources.map(({ name }) => name);
  refuseUnmatched('replace', now, names, instanceAddresses);

  const isNamed = matching(addresses, instanceAddresses);
  const earlier = new Map(before.map(({ logicalId, replace }) => [logicalId, replace]));
  const asked = new Set(desiredStates.flatMap((it) => (it.revision === revision ? it.name : [])));
  const outside = names.find((name) => isNamed(name) && !asked.has(name));
  if (outside) refuse('invalid', `${outside} is to be replaced, and is not among the targets. Target it too`);
  return desiredStates.map((desired) => {
    const { name, logicalId, action, lookup } = desired;
    if (action !== 'apply' || isGroup(desired) || !isNamed(name)) return desired;
    if (lookup) refuse('invalid', `${name} is a lookup, and Pawl never replaces what it looks up`);
    const record = records.get(logicalId);
    // A plan refuses the rest. This one would pass for a failed create now, and be refused by its step.
    if (desired.protect && record?.current && !record.current.reached)
      refuse('protected', `${name} is protected, and its create is unfinished. Apply without --replace`);
    return { ...desired, replace: earlier.get(logicalId) ?? (record ? instancesOf(record) : []).map((it) => it.token) };
  });
}
