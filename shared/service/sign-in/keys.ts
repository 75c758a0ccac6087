import { setTimeout as sleep } from 'node:timers/promises';
import { createLocalJWKSet, errors, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import { HOUR, type Host, jsonIn, MINUTE, ProviderError, SECOND } from '../../base/index.ts';
import { discover, endpointIn, published } from './provider.ts';

/** A key that the provider has withdrawn is trusted this long. */
const FRESH_MS = 10 * MINUTE;
/** The same, while the provider cannot be asked. */
const USABLE_MS = HOUR;
/** How often it is then asked by a request that could do without the answer. */
const RENEW_MS = MINUTE;
/** Anybody can send a token that names an unknown key, and must not make Pawl flood the provider. */
const APART_MS = SECOND;
const AFTER_FAILURE_MS = 5 * SECOND;

/** An issuer's signing keys. jose's own remote set would drop them in an outage, and refuse a key that is just new. */
export class IssuerKeys {
  readonly #host: Host;
  readonly #issuer: string;
  #known: { at: number; find: JWTVerifyGetKey } | undefined;
  #lastTry: { at: number; failure?: unknown } = { at: Number.NEGATIVE_INFINITY };
  #reading: Promise<JWTVerifyGetKey> | undefined;

  constructor(host: Host, issuer: string) {
    this.#host = host;
    this.#issuer = issuer;
  }

  /** Throws a `ProviderError` if only the provider could tell, and it does not. */
  readonly find: JWTVerifyGetKey = async (header, token) => {
    await this.#renew();
    if (this.#known && this.#since(this.#known) < USABLE_MS) {
      try {
        return await this.#known.find(header, token);
      } catch (error) {
        if (!(error instanceof errors.JWKSNoMatchingKey)) throw error;
      }
    }
    return (await this.#read())(header, token);
  };

  async #renew(): Promise<void> {
    const age = this.#known ? this.#since(this.#known) : 0;
    if (age < FRESH_MS || age >= USABLE_MS || this.#reading || this.#since(this.#lastTry) < RENEW_MS) return;
    await this.#read().catch(({ message: reason }: Error) =>
      this.#host.log('warn', "The identity provider's keys were not refreshed, so the earlier ones stand", { reason }),
    );
  }

  #read(): Promise<JWTVerifyGetKey> {
    const { failure } = this.#lastTry;
    if (failure && this.#since(this.#lastTry) < AFTER_FAILURE_MS) return Promise.reject(failure);
    this.#reading ??= this.#fetch().finally(() => {
      this.#reading = undefined;
    });
    return this.#reading;
  }

  async #fetch(): Promise<JWTVerifyGetKey> {
    const host = this.#host;
    const early = APART_MS - this.#since(this.#lastTry);
    if (early > 0) await sleep(Math.min(early, APART_MS));
    try {
      const url = endpointIn(await discover(host, this.#issuer), 'jwks_uri');
      this.#known = { find: keysIn(await published(host, url), url), at: host.clock.now() };
      this.#lastTry = { at: this.#known.at };
      return this.#known.find;
    } catch (error) {
      // A client waits for a server that is unavailable, and not for one that is set wrongly.
      const isOutage = error instanceof ProviderError && error.handling === 'retry';
      const failure = isOutage
        ? new ProviderError('unavailable', `The identity provider is down. ${error.message}`)
        : error;
      this.#lastTry = { at: host.clock.now(), failure };
      throw failure;
    }
  }

  #since({ at }: { at: number }): number {
    return this.#host.clock.now() - at;
  }
}

function keysIn(text: string, { origin, pathname }: URL): JWTVerifyGetKey {
  try {
    return createLocalJWKSet(jsonIn(text) as unknown as JSONWebKeySet);
  } catch {
    throw new ProviderError('unreachable', `${origin}${pathname} gave no list of keys`, { handling: 'retry' });
  }
}
