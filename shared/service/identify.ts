import type { Host } from '../base/index.ts';
import type { Caller } from './caller.ts';
import { sameSecret, tokensOf } from './token.ts';

const JWT = /^[\w-]+\.[\w-]+\.[\w-]*$/;

/**
 * Whose token an `Authorization` header carries, or else why it is refused. With no token and no sign-in set, nobody is
 * let in. `group` is the one that a person chooses to act in.
 */
export async function identify(host: Host, authorization = '', group?: string): Promise<Caller | { refused: string }> {
  const tokens = tokensOf(host.env);
  const hasSignIn = Boolean(host.env.PAWL_OIDC_ISSUER?.trim());
  if (tokens.length === 0 && !hasSignIn)
    return { refused: 'This Pawl has no token, so it refuses every request. Set PAWL_TOKEN where it runs' };
  const given = /^bearer +(\S.*)$/i.exec(authorization)?.[1];
  if (given === undefined) return { refused: 'Send the header "Authorization: Bearer TOKEN"' };
  const [known] = tokens.filter(({ token }) => sameSecret(given, token));
  if (known) return { name: known.name, scope: known.scope };
  if (hasSignIn && JWT.test(given)) return (await import('./sign-in/person.ts')).personWith(host, given, group);
  return { refused: 'The token is wrong' };
}
