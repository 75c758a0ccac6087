// The calls that both a server and a command make to the identity provider.

import { type Discovery, discoveryIn, type Form, isPassing } from '../../base/http/oauth.ts';
import { isTaken, post } from '../../base/http/post.ts';
import { httpUrl, isLoopback } from '../../base/http/url.ts';
import { type Host, type HttpAnswer, ProviderError } from '../../base/index.ts';
import { quote } from '../../config/manifest/problems.ts';

/** Keys and tokens travel by HTTPS, or stay on this machine. */
function secureUrl(text: string): URL | undefined {
  const url = httpUrl(text);
  return url && !url.username && !url.password && (url.protocol === 'https:' || isLoopback(url)) ? url : undefined;
}

export function isIssuer(text: string): boolean {
  return secureUrl(text) !== undefined && !/[?#\s\p{C}]|\/\.well-known\//u.test(text);
}

/** A proxy would read a plain call, and its loopback is another machine's. */
export function directToLoopback(host: Host, url: URL): Host {
  return isLoopback(url) ? { ...host, env: {} } : host;
}

/** Posts the form, or with none sends a GET. Follows no redirect. */
export function ask(host: Host, url: URL, form?: Form): Promise<HttpAnswer> {
  const headers = { accept: 'application/json', 'content-type': 'application/x-www-form-urlencoded' };
  return post(directToLoopback(host, url), url, form && String(new URLSearchParams(form)), headers);
}

/** The text of a page that the provider shows to everybody. */
export async function published(host: Host, url: URL): Promise<string> {
  const answer = await ask(host, url);
  if (isTaken(answer)) return answer.body;
  const handling = isPassing(answer) ? 'retry' : 'final';
  throw new ProviderError('unreachable', `${url.origin}${url.pathname} answered ${answer.status}`, { handling });
}

export async function discover(host: Host, issuer: string): Promise<Discovery> {
  const url = new URL(`${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`);
  const document = discoveryIn(await published(host, url));
  if (document?.issuer === issuer) return document;
  const found = document?.issuer ? `is that of the issuer ${quote(document.issuer)}` : 'is no discovery document';
  throw new ProviderError('invalid', `${url.href} ${found}. Check PAWL_OIDC_ISSUER where the server runs`);
}

export function endpointIn(
  document: Discovery,
  name: Extract<keyof Discovery, 'jwks_uri' | `${string}_endpoint`>,
): URL {
  const url = secureUrl(document[name] ?? '');
  if (url && (url.protocol === 'https:' || document.issuer?.startsWith('http:'))) return url;
  throw new ProviderError('unsupported', `The identity provider ${document.issuer} has no ${name} with https://`);
}
