import { createHash, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import { type Host, ProviderError } from '../base/index.ts';
import { plainName, positiveDuration, stackName } from '../config/manifest/scalars.ts';
import { listSetting } from '../config/settings.ts';
import { ADMIN, type Caller, EVERYTHING, type Scope } from './caller.ts';
import { patterns } from './scope/limits.ts';

const list = z.preprocess((value) => (typeof value === 'string' ? [value] : value), patterns).optional();

export const tokenSchema = z.strictObject({
  name: plainName.max(40).refine((name) => name !== ADMIN, `"${ADMIN}" is the name of PAWL_TOKEN`),
  token: z.string().trim().min(16, 'Must have at least 16 characters'),
  read_only: z.stringbool().default(false),
  prefix: stackName.optional(),
  by_id: z.stringbool().default(false),
  clouds: list,
  secrets: list,
  shared: list,
  max_ttl: positiveDuration.optional(),
  needs_approval: z.stringbool().optional(),
  approver: z.stringbool().optional(),
});
const furtherTokens = listSetting('PAWL_TOKENS', tokenSchema);

type Rights = Omit<z.output<typeof tokenSchema>, 'name' | 'token'>;

/** What a token may do, or a group of people. */
export function scopeOf({ read_only: readOnly, prefix = '', by_id: byId, ...rest }: Rights): Scope {
  const { max_ttl: maxTtlMs, needs_approval: needsApproval, ...others } = rest;
  return { readOnly, prefix, byId, maxTtlMs, needsApproval, ...others };
}

/** Every token. Throws a `ProviderError` if the setting is wrong. */
export function tokensOf(env: Host['env']): (Caller & { token: string })[] {
  // A token read from a file often ends in a newline, which no header can carry.
  const admin = env.PAWL_TOKEN?.trim();
  const all = [
    ...(admin ? [{ name: ADMIN, token: admin, scope: EVERYTHING }] : []),
    ...furtherTokens(env).map(({ name, token, ...rights }) => ({ name, token, scope: scopeOf(rights) })),
  ];
  const shared = all.find((one, index) => all.findIndex(({ token }) => token === one.token) < index);
  if (shared) throw new ProviderError('invalid', `PAWL_TOKENS gives "${shared.name}" a token that another has`);
  return all;
}

/** Digests are compared, so that the time taken tells nothing of the secret's length either. */
export function sameSecret(given: string, secret: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(given), digest(secret));
}
