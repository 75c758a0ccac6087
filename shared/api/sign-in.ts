import type { MiddlewareHandler } from 'hono';
import { refuse } from '../base/index.ts';
import type { ApiContext, ApiEnv } from './context.ts';
import { json, problem } from './responses.ts';

/** All that a client needs to sign somebody in. None of it is secret. */
export async function getSignIn({ var: { backend } }: ApiContext): Promise<Response> {
  const signIn = (await import('../service/sign-in/settings.ts')).signInOf(backend.runtime.env);
  return signIn
    ? json(200, { issuer: signIn.issuer, client_id: signIn.clientId, scope: signIn.scope })
    : problem(404, 'not_found', 'This Pawl has no sign-in, and takes only tokens');
}

export function getCaller({ var: { caller } }: ApiContext): Response {
  const { label, ...groups } = caller.person ?? { label: caller.name };
  return json(200, { name: label, ...groups });
}

/** A bot says whom it speaks for, and a person could say that of anybody. */
export const requireBot: MiddlewareHandler<ApiEnv> = (c, next) =>
  c.var.caller.person ? refuse('forbidden', 'This route is for bots, and needs a token from PAWL_TOKENS') : next();
