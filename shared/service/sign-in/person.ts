import { digest, type Host, isObject, refuse } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';
import type { Caller } from '../caller.ts';
import { type SignIn, signInOf } from './settings.ts';
import { type Claims, verify } from './verify.ts';

const LONGEST_NAME = 64;

/**
 * The person who holds a provider's token, with the rights of one group: the one that they name, or else the first of
 * theirs in the operator's list. Rights are never merged, as one team's secrets would then reach another's stacks.
 */
export async function personWith(host: Host, token: string, wanted?: string): Promise<Caller | { refused: string }> {
  const signIn = signInOf(host.env);
  const verified = signIn && (await verify(host, signIn, token));
  if (!verified || 'refused' in verified) return verified ?? { refused: 'The token is wrong' };
  const { claims } = verified;
  // A name or an address can be changed, or pass to somebody else. The subject cannot.
  const id = digest(signIn.issuer, claims.sub);
  const label = `${nameIn(claims)} #${id.slice(0, 8)}`;

  const claimed = groupsIn(claims, signIn.groupsClaim);
  const theirs = signIn.groups.filter(({ group }) => claimed?.includes(group));
  if (theirs.length === 0) refuse('forbidden', `${label} ${lackOf(claims, signIn, claimed)}`);
  const groups = theirs.map(({ name }) => name);
  const { name: group, scope } =
    theirs.find(({ name }) => !wanted || name === wanted) ??
    refuse('forbidden', `${label} is not in the group ${quote(wanted ?? '')}, only in ${groups.join(', ')}`);
  // No token's name has a colon.
  return { name: `person:${id}`, scope, person: { label, group, groups } };
}

/** People may choose these themselves, so none can bring a "#" or a "(for …)" of its own. */
function nameIn({ preferred_username, email, name, sub }: Claims): string {
  const given = [preferred_username, email, name].find((it) => typeof it === 'string' && it.trim()) ?? sub;
  const plain = String(given).replace(/[^\p{L}\p{M}\p{N}@.+' -]/gu, '_');
  return [...plain.trim()].slice(0, LONGEST_NAME).join('');
}

function groupsIn(claims: Claims, claim: string): unknown[] | undefined {
  const value = valueAt(claims, claim);
  return value === undefined || value === null ? undefined : [value].flat();
}

/** A dot leads into a claim, as in `realm_access.roles`, or is part of a name, as in `https://example.com/groups`. */
function valueAt(holder: unknown, path: string): unknown {
  if (!isObject(holder)) return undefined;
  if (Object.hasOwn(holder, path)) return holder[path];
  const step = Object.keys(holder).find((key) => path.startsWith(`${key}.`));
  return step === undefined ? undefined : valueAt(holder[step], path.slice(step.length + 1));
}

function lackOf(claims: Claims, { groupsClaim }: SignIn, claimed: unknown[] | undefined): string {
  if (claimed) {
    const some = claimed.slice(0, 10).map((group) => quote(String(group)));
    const has =
      some.length > 0 ? `. The provider gives ${some.join(', ')}${claimed.length > 10 ? ' and more' : ''}` : '';
    return `is in no group that PAWL_OIDC_GROUPS lists${has}`;
  }
  // Entra leaves the groups out, and says where to ask for them, if there are more than 200.
  return valueAt(claims._claim_names, groupsClaim)
    ? 'has more groups than the provider puts in a token. The operator can have it send only those assigned to Pawl'
    : `is in no group: the token has no claim ${quote(groupsClaim)}`;
}
