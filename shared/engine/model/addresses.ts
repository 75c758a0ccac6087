// The addresses in a request's `target` and `replace`, and the resources that each one means.

import { didYouMean, ValidationError } from '../../base/index.ts';
import { groupName } from './groups.ts';
import { blockOf, hasKey, isAddress, stepsOf, withoutKeys } from './names.ts';

const MOST_TOLD = 5;

/** A manifest's name has no quotes round its key, and people who know Terraform write them. */
export function asName(address: string): string {
  return isAddress(address) ? address : address.replace(/\["(.*)"\]$/s, '[$1]');
}

/** The addresses that mean this instance itself: its name and, if it has a key, `BLOCK[*]`. */
export function instanceAddresses(name: string): string[] {
  return hasKey(name) ? [name, groupName(name)] : [name];
}

/** Those, its block, and each module that it is in, with and without that module's key. */
export function enclosingAddresses(name: string): string[] {
  const steps = stepsOf(name);
  const modules: string[] = [];
  for (let end = 2; end < steps.length && steps[end - 2] === 'module'; end += 2)
    modules.push(steps.slice(0, end).join('.'));
  return [...instanceAddresses(name), blockOf(name), ...modules, ...modules.map(blockOf)];
}

export function matching(addresses: string[], addressesOf: (name: string) => string[]): (name: string) => boolean {
  const given = new Set(addresses.map(asName));
  return (name) => addressesOf(name).some((it) => given.has(it));
}

/** Throws a `ValidationError` for the addresses that mean none of the names. */
export function refuseUnmatched(
  field: 'target' | 'replace',
  addresses: string[],
  names: string[],
  addressesOf: (name: string) => string[],
): void {
  const known = new Set(names.flatMap(addressesOf));
  const unmatched = addresses.map(asName).filter((it) => !known.has(it));
  if (unmatched.length === 0) return;
  const hintFor = (address: string): string => {
    const member = names.find((name) => enclosingAddresses(name).includes(address));
    if (member) {
      const all = blockOf(member) === address ? `, or all with ${groupName(member)}` : '';
      return `. Name one instance, such as ${member}${all}`;
    }
    const namesake = [...known].find((it) => withoutKeys(it) === withoutKeys(address));
    return (
      didYouMean(address, known) || (namesake ? ` (did you mean "${namesake}"?)` : '. "pawl status" lists the names')
    );
  };
  throw new ValidationError(
    unmatched.slice(0, MOST_TOLD).map((address) => ({
      code: 'not_found',
      message: `There is no resource ${address} to ${field}${hintFor(address)}`,
    })),
  );
}
