// One call to a server: where the token may go, what each answer means, and what is worth sending again.

import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { retryAfterOf } from '../../base/http/channel.ts';
import { Network, NoAnswer } from '../../base/http/network.ts';
import { proxyFor } from '../../base/http/proxy.ts';
import { httpUrl, isLoopback } from '../../base/http/url.ts';
import {
  type Code,
  type Diagnostic,
  durationText,
  type Host,
  type HttpAnswer,
  jsonIn,
  ProviderError,
  refuse,
  SECOND,
  USER_AGENT,
  unpack,
  ValidationError,
  VERSION,
} from '../../base/index.ts';
import { METHODS, type MethodName } from './methods.ts';
import {
  bodyOf,
  CLOUD_FAILED,
  OUTAGE_MS,
  SERVICE_PATH,
  ServerError,
  TIME_HEADER,
  VERSION_HEADER,
  versionMismatch,
} from './protocol.ts';

/** How long a call is tried again: through a restart or a failover, and when more likely something is set wrongly. */
const PATIENCE_MS = { outage: OUTAGE_MS, mistake: 10 * SECOND };
const LONGEST_PAUSE_MS = 4 * SECOND;
/** Several heartbeats, and more than a function may take. */
const SILENCE_MS = 75 * SECOND;
/** For a command that is interrupted to say how far it came. */
const GRACE_MS = 2 * SECOND;
const LARGEST_RESULT = 256 * 2 ** 20;
/** A gateway that has given up on a call after this long will do so again. */
const SLOW_MS = 20 * SECOND;
const MOST_SLOW_TRIES = 3;

export interface Server {
  url: string;
  /** Asked before each try, so that a token can be renewed. */
  bearer(): Promise<string>;
  headers?: Record<string, string>;
  /** What to do if the token is refused. */
  tokenAdvice?: string;
  /** For the proxy's settings. */
  env: Host['env'];
  /** From then on no call is tried again, and each has only a moment. One that fails throws its reason. */
  signal?: AbortSignal;
  /** Told once for each outage. */
  onWait?(reason: string): void;
  /** Stands in for the network and for time in a simulation. */
  simulated?: Required<Pick<Host, 'transport'>> & { now(): number; sleep(ms: number): Promise<void> };
}

/** A try that may go better later. With `mayHaveActed`, the server may have carried it out. */
type Setback = { reason: string; patienceMs: number; mayHaveActed: boolean; waitMs?: number; isGateway?: boolean };

/** A later server may have other codes. */
const problem = z.looseObject({ code: z.string(), message: z.string() }).transform((it) => it as unknown as Diagnostic);
const answerSchema = z.object({
  result: z.unknown().optional(),
  error: problem.optional(),
  problems: z.array(problem).min(1).optional(),
  handling: z.enum(['retry', 'unknown', 'final']).optional(),
  retry_after_ms: z.number().optional(),
  status: z.int().optional(),
});

/** A server's address, with no slash at its end. Refuses one to which a token must not be sent. */
export function serverUrl(text: string, setting: string): string {
  const url = httpUrl(text.trim());
  // It is not quoted, since it may hold a password.
  if (!url || url.username || url.password || url.search || url.hash)
    refuse('invalid', `${setting} must be an address such as https://pawl.example.com, with no login or query in it`);
  if (url.protocol === 'http:' && !isLoopback(url))
    refuse('invalid', `${setting} is plain HTTP to another machine, which would expose the token. Use https://`);
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export class Connection {
  readonly #server: Server;
  readonly #network = new Network({}, SILENCE_MS, 'silence');
  #hasAnswered = false;
  #skewMs: number | undefined;
  /** Shared by all calls, so that one outage is waited for once. */
  #outage: { since: number; last: number; isTold?: boolean } | undefined;

  constructor(server: Server) {
    this.#server = server;
  }

  /** By the server's clock, once it has answered. */
  now(): number {
    return this.#ownTime() + (this.#skewMs ?? 0);
  }

  async call(name: MethodName, args: unknown[]): Promise<unknown> {
    const { url, signal, onWait, simulated } = this.#server;
    const { access, removes } = METHODS[name];
    const body = bodyOf({ args: args.slice(0, args.findLastIndex((it) => it !== undefined) + 1) });
    let [since, slowTries, mayHaveActed] = [Number.POSITIVE_INFINITY, 0, false];
    const doubt = (): string =>
      mayHaveActed && access === 'write' ? '. An earlier try got no answer, and may have taken effect' : '';
    for (let tries = 0; ; tries++) {
      const began = this.#ownTime();
      let setback: Setback;
      try {
        const answer = await this.#try(name, body);
        if ('result' in answer) {
          this.#outage = undefined;
          return answer.result;
        }
        setback = answer;
      } catch (error) {
        if (!(error instanceof ValidationError) || !doubt()) throw error;
        if (removes && error.problems[0]?.code === 'not_found') return undefined;
        throw new ValidationError(error.problems.map((it) => ({ ...it, message: it.message + doubt() })));
      }
      signal?.throwIfAborted();
      const now = this.#ownTime();
      mayHaveActed ||= setback.mayHaveActed;
      const goesOn = this.#outage && began - this.#outage.last < 2 * LONGEST_PAUSE_MS;
      this.#outage = { since: now, ...(goesOn && this.#outage), last: now };
      since = Math.min(since, this.#outage.since);
      const isSlow = setback.isGateway && now - began > SLOW_MS;
      if (isSlow && ++slowTries === MOST_SLOW_TRIES) {
        const slow = `${url} did not finish "${name}" in the ${Math.round((now - began) / SECOND)} s that it gives a call`;
        throw new ServerError('deadline', `${slow}${doubt()}. Use --target or a smaller stack, or "pawl serve"`);
      }
      if (!isSlow && now - since >= setback.patienceMs) {
        const waited = `Pawl tried for ${durationText(setback.patienceMs)}`;
        throw new ServerError('unreachable', `${setback.reason}. ${waited}${doubt()}`);
      }
      // One dropped connection is not worth a word.
      if (tries >= 2 && !this.#outage.isTold) {
        this.#outage.isTold = true;
        onWait?.(setback.reason);
      }
      const backoffMs = Math.min(100 * 2 ** tries, LONGEST_PAUSE_MS) * (1 + Math.random() / 4);
      const askedMs = Math.min(setback.waitMs ?? 0, tries * SECOND, LONGEST_PAUSE_MS);
      const pauseMs = Math.max(0, Math.min(Math.max(backoffMs, askedMs), since + setback.patienceMs - now));
      await (simulated?.sleep(pauseMs) ?? sleep(pauseMs, undefined, { signal }).catch(() => {}));
      signal?.throwIfAborted();
    }
  }

  #ownTime(): number {
    return this.#server.simulated?.now() ?? Date.now();
  }

  async #try(name: MethodName, body: string): Promise<{ result: unknown } | Setback> {
    const { url, bearer, env, simulated, signal } = this.#server;
    const token = await bearer();
    if (!/^[!-~]+$/.test(token)) throw new ServerError('credentials', 'A token is text with no space or line break');
    const target = new URL(`${url}${SERVICE_PATH}/${name}`);
    // A proxy would read a plain call, and its loopback is another machine's.
    const proxy = isLoopback(target) ? undefined : proxyFor(target, env)?.url;
    const cut = new AbortController();
    const exchange = simulated?.transport ?? (await this.#network.route(proxy, undefined, cut.signal));
    const cutSoon = (): void => void setTimeout(() => cut.abort(), GRACE_MS).unref();
    if (signal?.aborted) cutSoon();
    signal?.addEventListener('abort', cutSoon);
    const headers = {
      ...this.#server.headers,
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
      'user-agent': USER_AGENT,
      [VERSION_HEADER]: VERSION,
    };
    let answer: HttpAnswer;
    try {
      answer = await exchange({ method: 'POST', url: target.href, headers, body });
    } catch (error) {
      return this.#noAnswer(error instanceof NoAnswer ? error : new NoAnswer(true, 'BROKEN', 'the connection broke'));
    } finally {
      signal?.removeEventListener('abort', cutSoon);
    }
    return this.#read(answer, body.length);
  }

  #noAnswer({ code, message, sent }: NoAnswer): Setback {
    const { url } = this.#server;
    const reason = `No answer from ${url}: ${code === 'ECONNREFUSED' ? 'nothing listens there' : message.split('\n')[0]}`;
    if (/CERT|SIGNATURE|ISSUER/.test(code)) {
      const advice = 'If your own authority signed its certificate, name that in NODE_EXTRA_CA_CERTS';
      throw new ServerError('invalid', `${url} is not trusted: ${message}. ${advice}`);
    }
    if (code === 'TOO_LARGE') throw new ServerError('too_large', reason);
    if (!this.#hasAnswered && /^ENOTFOUND|^ERR_SSL|^HPE_/.test(code))
      throw new ServerError('invalid', `${reason}. Check the address`);
    const isOutage = this.#hasAnswered || (sent && code !== 'TIMEOUT');
    return { reason, mayHaveActed: sent, patienceMs: isOutage ? PATIENCE_MS.outage : PATIENCE_MS.mistake };
  }

  #read(answer: HttpAnswer, sentBytes: number): { result: unknown } | Setback {
    const { url } = this.#server;
    const { headers } = answer;
    const version = headers[VERSION_HEADER];
    const { data } = answerSchema.safeParse(unpacked(answer.body));
    if (version === undefined) return this.#readStranger(answer, data?.error, sentBytes);
    this.#hasAnswered = true;
    const mismatch = versionMismatch(VERSION, version);
    if (mismatch) throw new ServerError('unsupported', mismatch);
    // Each answer is late by some time, so the one that seems latest is closest, and this clock never goes back.
    const skewMs = Number(headers[TIME_HEADER]) - this.#ownTime();
    if (Number.isFinite(skewMs)) this.#skewMs = Math.max(skewMs, this.#skewMs ?? skewMs);
    if (!data)
      return { reason: `The answer of ${url} was cut short`, mayHaveActed: true, patienceMs: PATIENCE_MS.outage };
    const { error, problems, status = answer.status } = data;
    if (!error) return { result: data.result };
    if (status === 401) {
      const words = [`${url} refused the token`, error.message, this.#server.tokenAdvice];
      throw new ServerError('credentials', words.filter(Boolean).join('. '));
    }
    if (status === 404) throw new ServerError('unsupported', `${url} is Pawl ${version}, which lacks this. Upgrade it`);
    if (status === CLOUD_FAILED) {
      const details = { handling: data.handling, retryAfterMs: data.retry_after_ms, requestId: error.request_id };
      throw new ProviderError(error.code, error.message, details);
    }
    if (status < 500) throw new ValidationError(problems ?? [error]);
    // A wrong setting or a bug does not pass, as trouble with the store does.
    const patienceMs = ['store', 'unavailable'].includes(error.code) ? PATIENCE_MS.outage : PATIENCE_MS.mistake;
    const reason = `${url} cannot answer now (${error.code}), and its log says why`;
    if (status !== 503) throw new ServerError('unavailable', `${url} failed at this call, and its log says why`);
    return { reason, mayHaveActed: true, patienceMs };
  }

  /** An answer from a proxy, from a gateway, or from something else at that address. */
  #readStranger(answer: HttpAnswer, error: Diagnostic | undefined, sentBytes: number): Setback {
    const { url } = this.#server;
    const { status, headers } = answer;
    const fail = (code: Code, message: string): never => {
      throw new ServerError(code, message);
    };
    if (status >= 300 && status < 400) {
      const to = httpUrl(headers.location ?? '', url)?.origin ?? 'another address';
      fail('invalid', `${url} redirects to ${to}, and a token follows no redirect. Give the server's own address`);
    }
    if (status === 413) {
      const size = `${(sentBytes / 2 ** 20).toFixed(1)} MiB`;
      fail(
        'too_large',
        `A proxy or gateway at ${url} refuses a request of ${size}. Raise its limit, or split the stack`,
      );
    }
    if (status >= 500 || status === 429 || status === 408) {
      const waitMs = retryAfterOf(answer, this.now());
      const isGateway = status >= 500;
      return {
        reason: `${url} answered ${status}`,
        mayHaveActed: isGateway,
        patienceMs: status === 500 ? PATIENCE_MS.mistake : PATIENCE_MS.outage,
        waitMs,
        isGateway,
      };
    }
    if (status === 404 && error?.code === 'not_found')
      fail('unsupported', `${url} is an older Pawl that takes no commands, or its path is wrong`);
    return fail('invalid', `${url} answered ${status}, and not as Pawl does. Check the address`);
  }
}

function unpacked(body: string): unknown {
  const value = jsonIn(body);
  const { packed } = Object(value);
  try {
    return typeof packed === 'string' ? unpack(packed, LARGEST_RESULT) : value;
  } catch {
    return undefined;
  }
}
