// What a login asks of the server.

import type * as z from 'zod';
import { Caller, ErrorBody, SignIn } from '../../shared/api/schemas.ts';
import { post } from '../../shared/base/http/post.ts';
import { type Host, jsonIn, ProviderError, refuse } from '../../shared/base/index.ts';
import { serverUrl } from '../../shared/service/http/connection.ts';
import { directToLoopback, isIssuer } from '../../shared/service/sign-in/provider.ts';
import { isRemote } from '../remote/url.ts';

export type Provider = z.output<typeof SignIn>;

export function serverIn(env: Host['env']): string {
  if (!isRemote(env)) refuse('invalid', 'Set PAWL_URL to the address of your Pawl server');
  return serverUrl(env.PAWL_URL ?? '', 'PAWL_URL');
}

export function providerOf(host: Host, url: string): Promise<Provider> {
  return get(
    host,
    url,
    'sign-in',
    SignIn.refine(({ issuer }) => isIssuer(issuer)),
  );
}

export function callerWith(host: Host, url: string, headers: Record<string, string>): Promise<z.output<typeof Caller>> {
  return get(host, url, 'whoami', Caller, headers);
}

async function get<T>(host: Host, url: string, path: string, schema: z.ZodType<T>, headers = {}): Promise<T> {
  const target = new URL(`${url}/${path}`);
  const { status, body } = await post(directToLoopback(host, target), target, undefined, headers);
  const { data } = schema.safeParse(jsonIn(body));
  if (status === 200 && data) return data;
  const said = ErrorBody.safeParse(jsonIn(body)).data?.error.message;
  if (status >= 500) throw new ProviderError('unreachable', `${url} answered ${status}${said ? `: ${said}` : ''}`);
  if (!said) refuse('invalid', `${url} answered ${status}, and not as Pawl does. Check the address`);
  return refuse('credentials', `Cannot log in to ${url}. ${said}`);
}
