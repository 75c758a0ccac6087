import { isExpression, isObject, type Json, type JsonObject } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import type { Observed, Reference } from '../../sdk/index.ts';
import { isShared, wayOut } from './limits.ts';
import type { Reach } from './reach.ts';

/**
 * What a spec does with a resource that it names.
 * - `use`: it is only read or joined, as an image or a network is. What the cloud offers to everybody will do.
 * - `touch`: it is attached, copied, changed or built on. It must be the token's own, or shared with it.
 * - `own`: it may be deleted or handed on, so sharing is not enough.
 */
export type Need = 'use' | 'touch' | 'own';

/** One value in a spec. A list gives one for each item. */
export interface Argument {
  /** Such as `block_device.uuid`. */
  path: string;
  value: Json;
  /** The block that it stands in, or the whole spec. */
  block: JsonObject;
  /** The resource was not given it before. */
  isNew: boolean;
}

/** Gives the reason why the token may not have this argument, if there is one. */
export type Rule = (reach: Reach, argument: Argument) => Promise<string | undefined> | string | undefined;

/** What a limited token may do with one kind. An argument that is neither `plain` nor in `rules` is refused. */
export interface KindRules {
  /** The arguments that reach nothing of anybody else's, apart by spaces. */
  plain?: string;
  rules?: Record<string, Rule>;
  /** Why a token may have the kind only if `shared` names it. */
  closed?: string;
  /** For what a create reaches with no argument that says so. */
  implied?(reach: Reach): Promise<string | undefined>;
  /** In place of the provider's. */
  lookupPlace?: string[];
  /** Whether everybody may `use` it. */
  isPublic?(observed: Observed, reach: Reach, isManaged: boolean): boolean | Promise<boolean>;
  /** What it comes with, as a port does with a server. If no stack manages it, it is theirs who have one of these. */
  partOf?(observed: Observed): Reference[];
  /** The ids of what a spec gives it to keep, which was not made along with it. It may hold `ANY_ID`. */
  borrowed?(reach: Reach, spec: JsonObject): string[];
}

export interface Provider {
  /** The arguments that mean the same in every kind that has them. */
  everywhere: Required<Pick<KindRules, 'plain' | 'rules'>>;
  /** The filters that say where a lookup looks, and so are judged as arguments are. */
  lookupPlace: string[];
  kinds: Record<string, KindRules>;
  /** Whether the token's credentials were meant for the project that it is in. */
  isInReach(observed: Observed, reach: Reach): boolean | Promise<boolean>;
}

const NEEDS: Record<Need, string> = {
  use: 'is not public, and is neither managed by a stack of this token nor shared with it',
  touch: 'is neither managed by a stack of this token nor shared with it',
  own: 'is not managed by a stack of this token, which may therefore neither delete it nor hand it on',
};

/** It reads the same whether or not the resource exists, so it tells nothing of what others have. */
export function outOfReach(need: Need, value: Json): string {
  const reason = `${quote(String(value))} does not exist, or ${NEEDS[need]}`;
  return need === 'own' ? reason : `${reason}. ${wayOut('shared')}`;
}

/** The resources that an argument may mean. */
export type Finder = (reach: Reach, text: string, block: JsonObject) => Promise<{ kind: string; observed: Observed }[]>;

/** Everything that the argument may mean must be in reach, since the cloud picks among them. */
export function naming(find: Finder, need: Need | ((block: JsonObject) => Need)): Rule {
  return async (reach, { value, block, isNew }) => {
    const needed = typeof need === 'function' ? need(block) : need;
    const found = await find(reach, String(value), block);
    // A server outlives its image.
    if (found.length === 0) return isNew ? outOfReach(needed, value) : undefined;
    const allowed = await Promise.all(found.map(({ kind, observed }) => reach.allows(kind, observed, needed)));
    return allowed.every(Boolean) ? undefined : outOfReach(needed, value);
  };
}

/** Finds by an id, which may first be made from a shorter form. */
export function byId(kind: string, idOf: (reach: Reach, text: string) => string = (_, text) => text): Finder {
  return async (reach, text) => {
    const observed = await reach.read(kind, idOf(reach, text));
    return observed ? [{ kind, observed }] : [];
  };
}

/** For an argument whose effect Pawl cannot judge. `isHarmless` picks the values that have none. */
export function closed(why: string, isHarmless = (value: Json): boolean => value === false): Rule {
  return ({ kind, limits }, { path, value }) => {
    const entry = `${kind}.${path}`;
    if (isHarmless(value) || limits.shared.includes(entry)) return undefined;
    return `A limited token may not set it, as it ${why}. ${wayOut('shared', entry)}`;
  };
}

export const isEmpty = (value: Json): boolean => isObject(value) && Object.keys(value).length === 0;
export const unchecked = closed('is passed to the cloud unchecked', isEmpty);

/** For what no stack can manage, such as a backup, a file or a service account. */
export const listed: Rule = ({ kind, limits }, { path, value }) =>
  limits.shared.includes(`${kind}.${path}`) || isShared(limits, kind, [String(value)])
    ? undefined
    : `${quote(String(value))} is not shared with this token. ${wayOut('shared')}`;

/** For a name by which others pick the newest, so that a token could get its own resource into their stacks. */
export const prefixed: Rule = (reach, { value, isNew }) =>
  !isNew || reach.hasPrefix(String(value)) || isShared(reach.limits, reach.kind, [String(value)])
    ? undefined
    : `Others could pick it up by this name, which must therefore start with "${reach.limits.prefix}"`;

/** For a name by which others find a resource, which a second one would make ambiguous. */
export const unique: Rule = async (reach, { value, isNew }) => {
  if (!isNew) return undefined;
  const named = await reach.find(reach.kind, { name: value });
  // One with the mark of its own stacks may be this very resource, whose create is not answered yet.
  const others = named.filter(({ mark }) => !mark?.stack?.startsWith(reach.limits.prefix));
  const own = await Promise.all(others.map((observed) => reach.allows(reach.kind, observed, 'own')));
  return own.every(Boolean) ? undefined : `The name ${quote(String(value))} is taken. Choose another`;
};

export function words(text = ''): string[] {
  return text.split(/\s+/).filter(Boolean);
}

/** The blocks of an argument, whether it is one or a list. */
export function blocksOf(value: Json | undefined): JsonObject[] {
  return [value].flat().filter(isObject);
}

/** Stands for an id that cannot be read, and so may be any. */
export const ANY_ID = '*';

/** Whether any of these stored values is a secret, is sealed, or is kept only as a digest. */
export function isUnreadable(...values: (Json | undefined)[]): boolean {
  return values.some((value) => isExpression(value) || (isObject(value) && '$digest' in value));
}
