// A request's `target`: which resources it is about. Every other desired state stays as it is, at its old revision.

import { getOrAdd, groupBy, isOutput, type Json, partsOf, refuse } from '../../base/index.ts';
import { STACK_KIND } from '../../sdk/index.ts';
import { asName, enclosingAddresses, instanceAddresses, matching, refuseUnmatched } from '../model/addresses.ts';
import { byBlock, isGroup, isGroupName } from '../model/groups.ts';
import { prefixesOf, within, withoutKeys } from '../model/names.ts';
import {
  type DesiredState,
  hasBegun,
  logicalIdOf,
  type ResourceRecord,
  type StackRecord,
  usesOf,
} from '../model/records.ts';
import type { Condition, Manifest } from '../model/request.ts';
import { desiredOutputsOf } from './declared.ts';
import { dependentsAmong } from './dependents.ts';
import { earlierNames, type Renamed, withNewNames } from './renames.ts';

/** The stack as the request finds it. */
export interface Standing {
  desiredStates: DesiredState[];
  records: ReadonlyMap<string, ResourceRecord>;
}

/** What a request with targets takes up. */
export interface Selection {
  /** The names of the manifest's resources that it applies. */
  wanted: Set<string>;
  /** The logical ids of what it takes out of the stack, or tries again to. */
  leaving: Set<string>;
}

const isLive = (desired: DesiredState): boolean => desired.action === 'apply' && !isGroup(desired);

/** What is deleted already still counts as known, so that a command can be run again. */
function targeted(targets: string[], { desiredStates, records }: Standing, more: string[] = []): Set<string> {
  const known = [...desiredStates, ...[...records.values()].map(({ desired }) => desired)].filter((it) => !isGroup(it));
  const names = [...new Set([...more, ...known.map(({ name }) => name)])];
  refuseUnmatched('target', targets, names, enclosingAddresses);
  return new Set(names.filter(matching(targets, enclosingAddresses)));
}

/** The targets and whatever depends on them. */
export function selectToDestroy(targets: string[], standing: Standing): Selection['leaving'] {
  const names = targeted(targets, standing);
  const dependentsOf = dependentsAmong(standing.desiredStates.filter(isLive));
  const dependents = dependentsOf([...names].flatMap(instanceAddresses), true);
  const named = standing.desiredStates.filter((it) => names.has(it.name) && !isGroup(it));
  return withLeavingUsers([...named, ...dependents], standing);
}

/**
 * The targets and whatever they depend on. A target that the manifest lacks is removed, so whatever depends on that
 * is taken up too. A resource that has moved is taken up under either of its names.
 */
export function selectToApply(targets: string[], manifest: Manifest, standing: Standing): Selection {
  const { resources, deferred = [] } = manifest;
  refuseDeferred(targets, deferred);
  const byName = new Map(resources.map((it) => [it.name, it]));
  const blocks = byBlock(resources);
  const held = new Set(standing.desiredStates.map(({ name }) => name));
  const heirs = new Map<string, string>();
  for (const resource of resources)
    for (const former of earlierNames(resource).filter((it) => held.has(it) && !byName.has(it)))
      getOrAdd(heirs, former, () => resource.name);
  const dependentsOf = dependentsAmong(standing.desiredStates.filter(isLive));

  const names = targeted(targets, standing, [...byName.keys()]);
  const lost = new Set<string>();
  const following = (name: string): string[] => {
    const [resource, heir] = [byName.get(name), heirs.get(name)];
    if (resource) return [...resource.dependencies, ...earlierNames(resource).flatMap((it) => heirs.get(it) ?? [])];
    if (heir) return [heir];
    if (isGroupName(name)) return (blocks.get(name) ?? []).map((it) => it.name);
    const needed = instanceAddresses(name).filter((it) => !lost.has(it));
    for (const it of needed) lost.add(it);
    return held.has(name) ? dependentsOf(needed, false).map((it) => it.name) : [];
  };
  for (const name of names) for (const next of following(name)) names.add(next);

  // Under a name that the manifest has, only what another kind left behind is on its way out.
  const leaving = standing.desiredStates.filter(
    (it) => !isGroup(it) && (lost.has(it.name) || (names.has(it.name) && it.action !== 'apply')),
  );
  const unsure = deferred.length > 0 && leaving.find(isLive);
  if (unsure) {
    const why = `${unsure.name} may belong to ${deferred[0]}, which waits for a later round`;
    refuse('invalid', `${why}, so it cannot be removed yet. Apply without a target`);
  }
  return { wanted: new Set([...names].filter((it) => byName.has(it))), leaving: withLeavingUsers(leaving, standing) };
}

/** What a deferred block depends on is not known either. */
function refuseDeferred(targets: string[], deferred: string[]): void {
  const isInside = within(deferred);
  const around = new Set(deferred.flatMap(prefixesOf));
  const target = targets.map(asName).find((it) => isInside(it) || around.has(withoutKeys(it)));
  if (target === undefined) return;
  const advice = 'First target what its count or for_each needs, or apply without a target';
  refuse('invalid', `${target} cannot be targeted, as its instances are not known until others are made. ${advice}`);
}

/** A delete waits for what still uses it, so an earlier request's delete of that is tried again too. */
function withLeavingUsers(chosen: DesiredState[], { desiredStates, records }: Standing): Set<string> {
  const users = new Map<string, string[]>();
  for (const { logicalId } of desiredStates.filter(({ action }) => action !== 'apply')) {
    const record = records.get(logicalId);
    for (const use of record ? usesOf(record) : []) getOrAdd(users, logicalIdOf(use), () => []).push(logicalId);
  }
  const all = new Set(chosen.map(({ logicalId }) => logicalId));
  for (const logicalId of all) for (const user of users.get(logicalId) ?? []) all.add(user);
  return all;
}

/**
 * The resources that are no targets and cannot be left alone, as they depend on one that the request asks for. Either
 * they must let go of an instance that is to be deleted, or they are unfinished, and would wait for its old revision.
 * `replaced` has the names of those that are replaced.
 */
export function followersAmong(
  live: DesiredState[],
  revision: number,
  replaced: ReadonlySet<string>,
  records: Standing['records'],
): DesiredState[] {
  const isFinished = (wanted: { logicalId: string; revision: number }): boolean => {
    const record = records.get(wanted.logicalId);
    return record?.desired.revision === wanted.revision && hasBegun(record) && record.progress.finished === true;
  };
  const isAtRest = (desired: DesiredState): boolean =>
    isFinished(desired) && desired.dependencies.every((it) => !isGroupName(it.name) || isFinished(it));
  const goes = ({ name, logicalId }: DesiredState): boolean =>
    replaced.has(name) || !!records.get(logicalId)?.deposed.some(({ source }) => source !== 'duplicate');

  const dependentsOf = dependentsAmong(live);
  const followers = new Set<DesiredState>();
  const seen = new Set<string>();
  const asked = live.filter((it) => it.revision === revision);
  const queue = asked.map((it): [DesiredState, boolean] => [it, goes(it)]);
  // The rest of a roll that has stopped would go on once a target is mended, so the plan must show it.
  const rolling = groupBy(
    live.filter((it) => it.revision !== revision && it.roll && !isFinished(it)),
    (it) => it.roll?.block,
  );
  for (const [{ name, logicalId }, isGoing] of queue) {
    const block = records.get(logicalId)?.desired.roll?.block;
    for (const other of rolling.get(block) ?? []) {
      followers.add(other);
      queue.push([other, goes(other)]);
    }
    rolling.delete(block);
    const needed = instanceAddresses(name).filter((it) => !seen.has(`${isGoing} ${it}`));
    for (const it of needed) seen.add(`${isGoing} ${it}`);
    for (const dependent of dependentsOf(needed, false).filter((it) => isGoing || !isAtRest(it))) {
      if (dependent.revision !== revision) followers.add(dependent);
      // A lookup passes on what it finds.
      queue.push([dependent, goes(dependent) || (isGoing && dependent.lookup !== undefined)]);
    }
  }
  return [...followers];
}

/**
 * The part of a manifest that a request with targets puts in force. An output or a condition is the manifest's if all
 * that it refers to is applied, and otherwise stays as it was.
 */
export function partOf(
  manifest: Manifest,
  { wanted }: Selection,
  stack: StackRecord | undefined,
  desiredStates: DesiredState[],
  renamed: Renamed,
): Manifest {
  const live = new Set(desiredStates.filter(isLive).map(({ name }) => name));
  const namesIn = (value: Json | undefined): string[] =>
    partsOf(value).flatMap((part) => (isOutput(part) ? part.resource : []));
  const isApplied = (names: string[]): boolean => names.length > 0 && names.every((it) => wanted.has(it));
  const canStay = (value: Json | undefined): boolean => namesIn(value).every((it) => live.has(it));
  // A lookup of a stack that is not made again may hold outputs that this sender may not read.
  const unread = new Set(
    desiredStates.flatMap(({ kind, name }) => (kind === STACK_KIND && !wanted.has(name) ? name : [])),
  );
  const canCome = (value: Json | undefined): boolean => canStay(value) && !namesIn(value).some((it) => unread.has(it));
  const before = stack ? withNewNames(desiredOutputsOf(stack), renamed) : {};
  const outputs = [
    ...Object.entries(before).filter(([, value]) => canStay(value)),
    ...Object.entries(manifest.outputs).filter(
      ([name, value]) =>
        isApplied(namesIn(value)) || (Object.hasOwn(before, name) && !canStay(before[name]) && canCome(value)),
    ),
  ];
  const about = ({ holds, message }: Condition): string[] => namesIn([holds, message]);
  const isUntouched = (names: string[]): boolean =>
    names.length > 0 && names.every((it) => live.has(it) && !wanted.has(it));
  const merged = (earlier: Condition[] = [], given: Condition[] = []): Condition[] => [
    ...earlier.filter((it) => isUntouched(about(it))),
    ...given.filter((it) => about(it).every((name) => wanted.has(name))),
  ];
  return {
    ...manifest,
    resources: manifest.resources.filter(({ name }) => wanted.has(name)),
    outputs: Object.fromEntries(outputs),
    conditions: merged(stack?.conditions, manifest.conditions),
    checks: merged(stack?.checks, manifest.checks),
    deferred: undefined,
  };
}
