import { cachePer, digest, type Host, newToken, ProviderError, randomText } from '../../base/index.ts';
import { isAddress, ownWordsOf } from '../model/names.ts';
import type { Runtime } from '../model/ports.ts';
import { settings, untilWon } from './tables.ts';

/** With the hash and a suffix for a revision, it fits the shortest place for a mark, which is one of Nova's tags. */
const READABLE_LENGTH = 30;
/** What a mark in a description has for that and the stack's name together. */
const SHARED_LENGTH = 53;

function hashOf(length: number, ...parts: string[]): string {
  return (Number.parseInt(digest(...parts).slice(0, 12), 16) % 36 ** length).toString(36).padStart(length, '0');
}

/**
 * The logical id that a name gets if it is free. An address may be long and hold any character, so it gets one such as
 * `net-main-a-0k3x9q2m`, which any store's key, any mark and any cloud's name can hold. That is a manifest's name too,
 * so a resource can be adopted under it.
 */
export function logicalIdFor(stack: string, name: string): string {
  if (!isAddress(name)) return name;
  const words = ownWordsOf(name).join(' ').normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const whole = (words.match(/[a-z0-9]+/g) ?? []).join('-');
  const room = Math.max(0, Math.min(READABLE_LENGTH, SHARED_LENGTH - stack.length));
  // The end says most about the resource. A word that is cut goes, unless it is the only one.
  const readable = whole.length <= room ? whole : whole.slice(-room - 1).replace(/^\w*-|^./, '');
  return [readable, hashOf(8, name)].filter(Boolean).join('-');
}

/** A logical id that took a name in use has a suffix, which another store would have chosen otherwise. */
export function baseLogicalId(logicalId: string): string {
  return logicalId.replace(/~.*/, '');
}

/** The revision in which a logical id took a name that was in use, or 0 if it has no suffix. */
export function revisionOfId(logicalId: string): number {
  return Number(/~r(\d+)$/.exec(logicalId)?.[1] ?? 0);
}

/** Six characters that stand for a stack's and a resource's name, or its logical id. */
export function nameHash(stack: string, name: string): string {
  return hashOf(6, stack, baseLogicalId(logicalIdFor(stack, name)));
}

/** A mark's token starts with `nameHash`, so that even a mark with no room for names tells whose the resource is. */
export function newMarkToken(host: Host, stack: string, logicalId: string): string {
  return nameHash(stack, logicalId) + randomText(host, 6, 36);
}

const known = cachePer((_: Runtime): { installation?: string } => ({}));

/** The setting that holds the installation's id. */
export const INSTALLATION = 'installation';
/** Starts what a restore keeps in the id's place until it has finished, as no work begins without the id. */
export const RESTORING = 'restoring:';

/**
 * The id that tells this store's resources from another installation's. Undefined until it first makes one. It throws
 * for a store that is half restored.
 */
export async function knownInstallation(runtime: Runtime): Promise<string | undefined> {
  const id = known(runtime).installation ?? (await settings(runtime).get(INSTALLATION))?.value;
  if (id?.startsWith(RESTORING)) {
    const advice = 'If it is no longer running, run the same "pawl restore" again';
    throw new ProviderError('store', `A restore into this store has not finished. ${advice}`);
  }
  known(runtime).installation ??= id;
  return known(runtime).installation;
}

export function installationOf(runtime: Runtime): Promise<string> {
  return untilWon(
    async () =>
      (await knownInstallation(runtime)) ??
      (await settings(runtime).put(INSTALLATION, newToken(runtime), undefined))?.value,
  );
}

/** Starts the names of the stacks of a sweep's deletes, so that they never take the place of a user's request. */
export const SWEEP_STACK = '~sweep';

/** Holds what was adopted by a mark that has no room for its stack's name. */
export const ADOPTED_STACK = 'adopted';

/** Ends the shown name of a resource on its way out, when another has taken its name. */
export const OLD_SUFFIX = '~old';
