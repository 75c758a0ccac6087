// A request's `replace`. It is turned into the tokens of the instances that are there when the request is accepted, so
// no successor is ever replaced for it, however often a step or the command is repeated.

import { refuse } from '../../base/index.ts';
import { asName, instanceAddresses, matching, refuseUnmatched } from '../model/addresses.ts';
import { isGroup } from '../model/groups.ts';
import { within } from '../model/names.ts';
import { type DesiredState, instancesOf, isTroubled, type ResourceRecord, type StackRecord } from '../model/records.ts';
import type { Manifest } from '../model/request.ts';

type Records = ReadonlyMap<string, ResourceRecord>;

/** Until the last request has succeeded, with no round to follow, to ask for its replacements again is to carry on. */
export function withoutFinishedReplacements(
  desiredStates: DesiredState[],
  stack: StackRecord | undefined,
  records: Records,
): DesiredState[] {
  const hasFailed = [...records.values()].some((it) => it.desired.revision === stack?.revision && isTroubled(it));
  if (stack?.phase === 'working' || stack?.deferred || stack?.errors || hasFailed) return desiredStates;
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
    return { ...desired, replace: earlier.get(logicalId) ?? (record ? instancesOf(record) : []).map((it) => it.token) };
  });
}
