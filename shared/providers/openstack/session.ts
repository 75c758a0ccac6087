import { Channel } from '../../base/http/channel.ts';
import type { Tls } from '../../base/http/network.ts';
import { once } from '../../base/http/once.ts';
import { cachePer, type Host, MINUTE, ProviderError, SECOND } from '../../base/index.ts';
import { definitionOf, isLoginName } from '../logins.ts';
import { type Config, loadConfig, settingName } from './config.ts';
import { type Credentials, credentialsOf } from './credentials.ts';
import type { Endpoint } from './discovery.ts';
import { isRateLimit, requestIdOf } from './errors.ts';
import { logIn } from './login.ts';
import { loadBlockConfig } from './provider-block.ts';
import { loadTls } from './tls.ts';
import type { Token } from './token.ts';

const RENEW_BEFORE_MS = 5 * MINUTE;
const BETWEEN_RENEWALS_MS = 10 * SECOND;
/** Keystone locks an account after a few wrong passwords, so a whole stack must not each try its own. */
const REFUSAL_STANDS_MS = 30 * SECOND;

/** One login to one cloud, with all that is kept between calls. */
export class Session {
  readonly config: Config;
  readonly channel: Channel;
  /** What discovery found, by service and address. */
  readonly endpoints = new Map<string, Promise<Endpoint>>();
  readonly #host: Host;
  readonly #credentials: Credentials;
  #token: Token | undefined;
  #renewAt = 0;
  #loggingIn: Promise<Token> | undefined;
  #refusal: { failure: ProviderError; until: number } | undefined;

  constructor(host: Host, config: Config, credentials: Credentials, tls: Tls) {
    this.config = config;
    this.#host = host;
    this.#credentials = credentials;
    this.channel = new Channel(host, {
      tls,
      requestIdOf,
      throttles: isRateLimit,
      advice: {
        trust: `Set ${settingName(config, 'cacert')} to the file of the authority that signed it`,
        identify: `If it wants a client certificate, set ${settingName(config, 'cert', 'key')}`,
      },
    });
  }

  /** Its login failed for good a while ago, so the settings should be read again: someone may have corrected them. */
  get spent(): boolean {
    return this.#refusal !== undefined && this.#host.clock.now() >= this.#refusal.until;
  }

  /** A token that should work. `rejected` is one that got a 401; all who report the same one share a new login. */
  async token(rejected?: Token): Promise<Token> {
    if (rejected === this.#token) this.#token = undefined;
    if (this.#token && this.#host.clock.now() < this.#renewAt) return this.#token;
    if (this.#refusal) throw this.#refusal.failure;
    this.#loggingIn ??= this.#renew().finally(() => {
      this.#loggingIn = undefined;
    });
    return this.#loggingIn;
  }

  async #renew(): Promise<Token> {
    const { clock } = this.#host;
    try {
      const token = await logIn({
        host: this.#host,
        channel: this.channel,
        config: this.config,
        credentials: this.#credentials,
      });
      // A token made from a token expires with it, so renewals come ever closer, down to a floor.
      const left = token.expiresAt - clock.now();
      this.#renewAt = clock.now() + Math.max(left - RENEW_BEFORE_MS, left / 2, BETWEEN_RENEWALS_MS);
      this.#token = token;
      return token;
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      const now = clock.now();
      if (error.handling === 'final') this.#refusal = { failure: error, until: now + REFUSAL_STANDS_MS };
      if (!this.#token || now >= this.#token.expiresAt) throw error;
      this.#renewAt = now + (this.#refusal ? REFUSAL_STANDS_MS : BETWEEN_RENEWALS_MS);
      return this.#token;
    }
  }
}

const configsOf = cachePer((_: Host) => new Map<string, Promise<Config>>());
/** By the settings themselves, so that regions and spellings of one cloud share a login and a cap. */
const sessionsOf = cachePer((_: Host) => new Map<string, Promise<Session>>());
const sessionKeyOf = cachePer(({ cloud, values, statements }: Config) => JSON.stringify([cloud, values, statements]));

/** The session for a cloud, and the region that its settings choose when none is given. */
export async function sessionFor(
  host: Host,
  cloud: string | undefined,
  region: string | undefined,
): Promise<{ session: Session; region: string | undefined }> {
  const configs = configsOf(host);
  const sessions = sessionsOf(host);
  const config = await once(configs, JSON.stringify([cloud, region, definitionOf(host, cloud)]), () =>
    isLoginName(cloud) ? loadBlockConfig(host, cloud, region) : loadConfig(host, cloud, region),
  );
  const key = sessionKeyOf(config);
  const opening = once(sessions, key, async () => {
    const credentials = credentialsOf(config, host.prompter?.canAsk);
    return new Session(host, config, credentials, host.transport ? {} : await loadTls(host, config));
  });
  const session = await opening.catch((error: unknown) => {
    configs.clear();
    throw error;
  });
  if (!session.spent) return { session, region: config.region };
  if (sessions.get(key) === opening) {
    sessions.delete(key);
    configs.clear();
  }
  return sessionFor(host, cloud, region);
}
