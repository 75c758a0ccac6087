// What a rename means for the resource itself, and for whatever a request keeps as it was asked for.

import { type Input, isCompute, isExpression, isObject, isOutput, type Json, type Part } from '../../base/index.ts';
import { groupName, isGroupName } from '../model/groups.ts';
import { blockOf, hasKey, isAddress } from '../model/names.ts';
import type { DesiredState } from '../model/records.ts';
import type { DesiredResource } from '../model/request.ts';

/** Each new name, by the former one. */
export type Renamed = ReadonlyMap<string, string>;

/** The names that it may have had, the likeliest first. */
export function earlierNames({ movedFrom, renames = [] }: DesiredResource): string[] {
  // A resource that is renamed and counted at once was a single one, and becomes the first instance.
  return movedFrom === undefined ? renames : [...new Set([movedFrom, blockOf(movedFrom)])];
}

/** Why a rename cannot be carried out. It would delete the very resource that it means to keep. */
export function renameRefusal(
  { name, kind, lookup }: DesiredResource,
  former: DesiredState,
  previous: DesiredState | undefined,
): string | undefined {
  if (former.lookup || former.kind === 'unknown') return undefined;
  const refusal = `${name} cannot be moved from ${former.name}`;
  const drop = isAddress(name) ? 'drop the moved block' : 'drop moved_from';
  if (former !== previous)
    return `${refusal}, as the stack has both. Remove or forget ${name} first or, to delete ${former.name}, ${drop}`;
  if (former.kind === kind && !lookup) return undefined;
  return `${refusal}, which is ${lookup ? 'no lookup' : `of kind ${former.kind}`}. To delete that, ${drop}`;
}

/** The value, with each reference to a renamed resource under its new name. */
export function withNewNames<T extends Json>(value: T, renamed: Renamed): T {
  const inInput = (input: Input): Input =>
    isOutput(input) ? { ...input, resource: renamed.get(input.resource) ?? input.resource } : input;
  const inPart = (part: Part): Part => {
    if (isCompute(part)) return { ...part, inputs: part.inputs.map(inInput) };
    return isOutput(part) ? inInput(part) : part;
  };
  const walk = (it: Json): Json => {
    if (isExpression(it)) return { $expr: it.$expr.map(inPart) };
    if (Array.isArray(it)) return it.map(walk);
    return isObject(it) ? Object.fromEntries(Object.entries(it).map(([key, item]) => [key, item && walk(item)])) : it;
  };
  return walk(value) as T;
}

/**
 * Makes a desired state follow the renames. One that needs a whole block comes to need the blocks that its instances
 * have moved to as well. The dependencies are still to be linked.
 */
export function following(renamed: Renamed): (desired: DesiredState) => DesiredState {
  const successors = new Map<string, Set<string>>();
  for (const [former, name] of renamed) {
    if (!hasKey(former)) continue;
    const blocks = successors.get(groupName(former)) ?? new Set([groupName(former)]);
    successors.set(groupName(former), blocks.add(hasKey(name) ? groupName(name) : name));
  }
  const inConditions = (conditions: DesiredState['preconditions']): DesiredState['preconditions'] =>
    conditions?.map((it) => ({ ...it, ...withNewNames({ holds: it.holds, message: it.message }, renamed) }));
  return (desired) => {
    if (!desired.dependencies.some(({ name }) => renamed.has(name) || successors.has(name))) return desired;
    const names = desired.dependencies.flatMap(({ name }) =>
      isGroupName(name) ? [...(successors.get(name) ?? [name])] : (renamed.get(name) ?? name),
    );
    return {
      ...desired,
      spec: withNewNames(desired.spec, renamed),
      dependencies: [...new Set(names)].map((name) => ({ name, logicalId: name, revision: 0 })),
      replaceTriggers: desired.replaceTriggers?.map((it) => ({
        ...it,
        resource: renamed.get(it.resource) ?? it.resource,
      })),
      preconditions: inConditions(desired.preconditions),
      postconditions: inConditions(desired.postconditions),
    };
  };
}
