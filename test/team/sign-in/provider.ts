// A real OpenID Connect provider on loopback, and a browser that a person uses on its pages.

import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { SignJWT } from 'jose';
import Provider from 'oidc-provider';
import { DEVICE_GRANT } from '../../../shared/base/http/oauth.ts';

export const CLIENT = 'pawl';

export function newKey() {
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return { ...privateKey.export({ format: 'jwk' }), kid: randomUUID(), alg: 'ES256' };
}

export class IdentityProvider {
  issuer = '';
  /** The first signs. */
  keys = [newKey()];
  /** Each account's groups. */
  people: Record<string, string[]> = {};
  idTokenSeconds = 3600;
  isDown = false;
  /** The path of each call, or for the token endpoint its grant. */
  calls: string[] = [];
  /** Every token and code that it has given out. */
  secrets: string[] = [];
  /** Changes an answer before it leaves. */
  alter: ((ctx: { path: string; status: number; body: Record<string, unknown> }) => void) | undefined;
  #handle;
  readonly #server = createServer((request, response) => {
    if (!this.isDown) return this.#handle(request, response);
    this.calls.push('down');
    response.writeHead(502).end('Bad gateway');
  });

  static async start() {
    const it = new IdentityProvider();
    await once(it.#server.listen(0, '127.0.0.1'), 'listening');
    it.issuer = `http://127.0.0.1:${it.#server.address().port}`;
    it.useKeys(it.keys);
    return it;
  }

  useKeys(keys) {
    this.keys = keys;
    const provider = new Provider(this.issuer, {
      jwks: { keys },
      cookies: { keys: ['for-tests'] },
      clients: [
        {
          client_id: CLIENT,
          token_endpoint_auth_method: 'none',
          id_token_signed_response_alg: 'ES256',
          grant_types: [DEVICE_GRANT, 'refresh_token'],
          response_types: [],
          redirect_uris: [],
        },
      ],
      features: { deviceFlow: { enabled: true }, revocation: { enabled: true } },
      claims: { openid: ['sub'], profile: ['preferred_username'], groups: ['groups'] },
      conformIdTokenClaims: false,
      ttl: {
        ...Object.fromEntries(
          ['AccessToken', 'DeviceCode', 'Grant', 'Interaction', 'RefreshToken', 'Session'].map((it) => [it, 3600]),
        ),
        IdToken: () => this.idTokenSeconds,
      },
      findAccount: (_, sub) => ({
        accountId: sub,
        claims: () => ({ sub, preferred_username: sub, groups: this.people[sub] }),
      }),
    });
    provider.use(async (ctx, next) => {
      await next();
      this.calls.push(ctx.oidc?.params?.grant_type ?? ctx.path);
      // Without it, a client waits five seconds.
      if (ctx.body?.device_code) ctx.body.interval = 1;
      const given = ['device_code', 'id_token', 'access_token', 'refresh_token'];
      this.secrets.push(...given.flatMap((name) => ctx.body?.[name] ?? []));
      this.alter?.(ctx);
    });
    this.#handle = provider.callback();
  }

  /** A transport that reaches this provider, and leaves every other address to a simulated cloud's. */
  beside(simulated) {
    return async (request) => {
      if (new URL(request.url).origin !== this.issuer) return simulated(request);
      const response = await fetch(request.url);
      return { status: response.status, headers: {}, body: await response.text() };
    };
  }

  count(call: string) {
    return this.calls.filter((it) => it === call).length;
  }

  /** A token as the provider would sign it, for the claims that it would never give. */
  sign(claims: object, key = this.keys[0]) {
    const exp = Math.floor(Date.now() / 1000) + 3600;
    return new SignJWT({ iss: this.issuer, aud: CLIENT, sub: 'alice', exp, ...claims })
      .setProtectedHeader({ alg: key.alg, kid: key.kid })
      .sign({ ...key });
  }

  /** Opens the address that a command has printed, and sends each form: the code, the login and the consent. */
  async confirm(address: string, account: string, more: Record<string, string> = {}) {
    const cookies = new Map<string, string>();
    let [url, body] = [address, undefined];
    for (let pages = 0; pages < 20; pages++) {
      if (new URL(url).origin !== this.issuer) throw new Error(`${url} is not the provider's`);
      const headers = { cookie: [...cookies.values()].join('; ') };
      const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
      for (const line of response.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0]);
      const page = await response.text();
      const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
      if (/Sign-in Success|request was interrupted/.test(page)) return;
      const next = response.headers.get('location') ?? action;
      if (!next) throw new Error(`The provider answered ${response.status}: ${page.slice(-600)}`);
      const hidden = [...page.matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g)].map((it) => it.slice(1));
      const fields = { ...Object.fromEntries(hidden), login: account, password: 'any' };
      url = new URL(next, url).href;
      body = action && new URLSearchParams({ ...fields, ...(fields.confirm && more) });
    }
    throw new Error('The pages did not end');
  }

  async close() {
    this.#server.closeAllConnections();
    await new Promise((closed) => this.#server.close(closed));
  }
}
