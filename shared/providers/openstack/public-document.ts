import type { Channel } from '../../base/http/channel.ts';
import { httpUrl } from '../../base/http/url.ts';
import { type Host, ProviderError } from '../../base/index.ts';
import { stayInSimulator } from '../simulated.ts';
import { JSON_HEADERS } from './headers.ts';

const MOST_REDIRECTS = 5;

/** An address that a document or a redirect gives. It may not lead from HTTPS to HTTP. */
export function onwardFrom({ env }: Host, from: URL, address: string): URL {
  const to = httpUrl(address, from.href);
  if (!to || to.username || (from.protocol === 'https:' && to.protocol !== 'https:')) {
    const message = `${from.origin}${from.pathname} leads to ${to?.origin ?? 'an address'}, which is not safe for a login`;
    throw new ProviderError('credentials', message);
  }
  stayInSimulator(env, to.origin, to.href);
  return to;
}

/** The text of a page that says where to log in. No secret is sent for it, so it may redirect to another host. */
export async function publicDocument(host: Host, channel: Channel, address: URL, advice: string): Promise<string> {
  let url = address;
  for (let redirects = 0; ; redirects += 1) {
    const request = { method: 'GET', url: url.href, headers: JSON_HEADERS };
    const { status, headers, body } = await channel.send(request, { addressAdvice: advice });
    if (status < 300) return body;
    if (status >= 400 || !headers.location || redirects === MOST_REDIRECTS) {
      const handling = status >= 500 || status === 429 ? 'retry' : 'final';
      throw new ProviderError('unreachable', `${url.origin}${url.pathname} answered ${status}. ${advice}`, {
        handling,
      });
    }
    url = onwardFrom(host, url, headers.location);
  }
}
