import * as z from 'zod';
import { type Host, ProviderError } from '../../base/index.ts';
import { listSetting } from '../../config/settings.ts';
import type { Scope } from '../caller.ts';
import { scopeOf, tokenSchema } from '../token.ts';
import { isIssuer } from './provider.ts';

/** Who signs people in, and what each of their groups may do. */
export interface SignIn {
  issuer: string;
  clientId: string;
  /** What a client asks the provider for, if not the usual. */
  scope: string | undefined;
  groupsClaim: string;
  /** In the operator's order. `group` is what the provider calls it. */
  groups: { name: string; group: string; scope: Scope }[];
}

export const groupSchema = tokenSchema.omit({ token: true }).extend({ group: z.string().min(1).optional() });
const groupsOf = listSetting('PAWL_OIDC_GROUPS', groupSchema);

const SETTINGS = ['PAWL_OIDC_ISSUER', 'PAWL_OIDC_CLIENT_ID', 'PAWL_OIDC_GROUPS'];

/** Undefined if nobody signs in. Throws a `ProviderError` if a setting is wrong. */
export function signInOf(env: Host['env']): SignIn | undefined {
  const setting = (name: string): string => env[name]?.trim() ?? '';
  const missing = SETTINGS.filter((name) => !setting(name));
  if (missing.length === SETTINGS.length) return undefined;
  if (missing.length > 0) throw new ProviderError('invalid', `Sign-in also needs ${missing.join(' and ')}`);
  const issuer = setting('PAWL_OIDC_ISSUER');
  if (!isIssuer(issuer)) {
    const form = 'an address that starts with https://, with no query and no /.well-known/ part';
    throw new ProviderError('invalid', `PAWL_OIDC_ISSUER must be ${form}`);
  }
  const scope = setting('PAWL_OIDC_SCOPE') || undefined;
  if (scope && !scope.split(' ').includes('openid'))
    throw new ProviderError('invalid', 'PAWL_OIDC_SCOPE lists scopes with spaces between them, and must have "openid"');
  return {
    issuer,
    clientId: setting('PAWL_OIDC_CLIENT_ID'),
    scope,
    groupsClaim: setting('PAWL_OIDC_GROUPS_CLAIM') || 'groups',
    groups: groupsOf(env).map(({ name, group = name, ...rights }) => ({ name, group, scope: scopeOf(rights) })),
  };
}
