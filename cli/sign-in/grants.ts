// How a command gets a person's tokens from the identity provider, and gives them back.

import { decodeJwt } from 'jose';
import * as z from 'zod';
import {
  awaitConfirmation,
  DEVICE_GRANT,
  deviceIn,
  type Form,
  faultIn,
  isPassing,
  pkce,
  whatWasSaid,
} from '../../shared/base/http/oauth.ts';
import { isTaken } from '../../shared/base/http/post.ts';
import {
  type Host,
  type HttpAnswer,
  jsonIn,
  MINUTE,
  type Prompter,
  ProviderError,
  SECOND,
} from '../../shared/base/index.ts';
import { ask, discover, endpointIn } from '../../shared/service/sign-in/provider.ts';
import type { Login } from './file.ts';
import type { Provider } from './server.ts';

/** Entra refuses a scope that it does not know, and Dex gives no groups without theirs. */
const SCOPES = ['profile', 'email', 'groups', 'offline_access'];

const tokensSchema = z.object({ id_token: z.string().optional(), refresh_token: z.string().optional() });

export async function deviceLogin(host: Host, prompter: Prompter, url: string, provider: Provider): Promise<Login> {
  const { issuer, client_id } = provider;
  const document = await discover(host, issuer);
  const start = endpointIn(document, 'device_authorization_endpoint');
  const end = endpointIn(document, 'token_endpoint');
  const revocation = document.revocation_endpoint ? endpointIn(document, 'revocation_endpoint') : undefined;
  const offered = SCOPES.filter((scope) => document.scopes_supported?.includes(scope) ?? scope !== 'groups');
  const proof = document.code_challenge_methods_supported?.includes('S256') ? pkce('S256') : undefined;

  const opening = { client_id, scope: provider.scope ?? ['openid', ...offered].join(' '), ...proof?.challenge };
  const opened = await ask(host, start, opening);
  const device = deviceIn(opened);
  if (!device)
    throw refusal(start, opening, opened, 'The client must be public, and may need the device flow turned on');
  const page = device.verification_uri_complete ?? device.verification_uri;
  prompter.say(`To log in to ${url}, open ${page}`, `and confirm the code ${device.user_code}`);

  const form = { client_id, grant_type: DEVICE_GRANT, device_code: device.device_code, ...proof?.verifier };
  const answer = await awaitConfirmation(device, () => ask(host, end, form), host.clock, prompter);
  if (!answer) throw new ProviderError('credentials', 'The code was not confirmed in time. Run "pawl login" again');
  if (!isTaken(answer) || faultIn(answer)) throw refusal(end, form, answer);
  const endpoints = { token_endpoint: end.href, revocation_endpoint: revocation?.href };
  return { url, client_id, ...endpoints, ...tokensIn(host, end, answer) };
}

export async function refreshed(host: Host, login: Login, refresh_token: string): Promise<Login> {
  const url = new URL(login.token_endpoint);
  const form = { client_id: login.client_id, grant_type: 'refresh_token', refresh_token };
  const answer = await ask(host, url, form);
  if (!isTaken(answer) || faultIn(answer)) throw refusal(url, form, answer);
  // Without a new refresh token, the old one holds.
  return { ...login, ...tokensIn(host, url, answer) };
}

/** RFC 7009. Does nothing if the provider has no way to. */
export async function revoke(host: Host, { client_id, revocation_endpoint, refresh_token }: Login): Promise<void> {
  if (!revocation_endpoint || !refresh_token) return;
  const url = new URL(revocation_endpoint);
  const form = { client_id, token: refresh_token, token_type_hint: 'refresh_token' };
  const answer = await ask(host, url, form);
  if (!isTaken(answer)) throw refusal(url, form, answer);
}

type Tokens = Pick<Login, 'id_token' | 'refresh_token' | 'refresh_at' | 'expires_at'>;

/** The server is sent the ID token: every provider makes that a JWT for this client, which an access token need not be. */
function tokensIn({ clock }: Host, url: URL, { body, headers }: HttpAnswer): Tokens {
  const { id_token = '', refresh_token } = tokensSchema.safeParse(jsonIn(body)).data ?? {};
  const expiry = expiryOf(id_token);
  if (expiry === undefined) throw new ProviderError('credentials', `${url.origin} gave no ID token`);
  const now = clock.now();
  // By the provider's clock, as this machine's may be wrong.
  const leftMs = expiry * SECOND - (Date.parse(headers.date ?? '') || now);
  const times = { refresh_at: now + leftMs - Math.min(MINUTE, leftMs / 2), expires_at: now + leftMs };
  return { id_token, ...(refresh_token && { refresh_token }), ...times };
}

function expiryOf(token: string): number | undefined {
  try {
    return z.number().parse(decodeJwt(token).exp);
  } catch {
    return undefined;
  }
}

function refusal(url: URL, form: Form, answer: HttpAnswer, advice?: string): ProviderError {
  const said = `The identity provider ${whatWasSaid(url, form, answer)}`;
  if (isPassing(answer)) return new ProviderError('unreachable', said, { handling: 'retry' });
  return new ProviderError('credentials', advice ? `${said}. ${advice}` : said);
}
