import { decodeJwt, errors, type JWTPayload, jwtVerify } from 'jose';
import { cachePer, getOrAdd, type Host } from '../../base/index.ts';
import { IssuerKeys } from './keys.ts';
import type { SignIn } from './settings.ts';

/** Only those with a public key. */
const ALGORITHMS = 'RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA Ed25519'.split(' ');
const SKEW_SECONDS = 30;

const keysOf = cachePer((_: Host) => new Map<string, IssuerKeys>());

export type Claims = JWTPayload & { sub: string };

/** What the issuer says of a token's holder, or else why it is refused. No reason quotes the token. */
export async function verify(
  host: Host,
  { issuer, clientId }: SignIn,
  token: string,
): Promise<{ claims: Claims } | { refused: string }> {
  try {
    // This needs no key, so it is told even while the provider is down.
    if (decodeJwt(token).iss !== issuer) return { refused: 'The token is from another issuer' };
    const keys = getOrAdd(keysOf(host), issuer, () => new IssuerKeys(host, issuer));
    const { payload } = await jwtVerify(token, keys.find, {
      issuer,
      audience: clientId,
      algorithms: ALGORITHMS,
      requiredClaims: ['exp'],
      clockTolerance: SKEW_SECONDS,
      currentDate: new Date(host.clock.now()),
    });
    const { sub, azp = clientId } = payload;
    // Keycloak names Pawl as an audience in the tokens of other applications, if their user has one of its roles.
    if (azp !== clientId) return { refused: 'The token was given to another client' };
    return typeof sub === 'string' && sub ? { claims: { ...payload, sub } } : { refused: 'The token names nobody' };
  } catch (error) {
    if (error instanceof errors.JOSEError) return { refused: reasonOf(error) };
    throw error;
  }
}

function reasonOf(error: errors.JOSEError): string {
  if (error instanceof errors.JWTExpired) return 'The token has expired';
  if (error instanceof errors.JWTClaimValidationFailed)
    return error.claim === 'aud' ? 'The token is for another audience' : `The token's "${error.claim}" is not valid`;
  if (error instanceof errors.JOSEAlgNotAllowed) return 'The token is not signed with an algorithm that Pawl allows';
  if (error instanceof errors.JWTInvalid || error instanceof errors.JWSInvalid) return 'The token is wrong';
  return 'The token is not signed by a key of its issuer';
}
