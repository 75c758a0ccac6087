import type { Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import type { HttpAnswer, HttpRequest } from '../host.ts';
import { once } from './once.ts';

/** PEM text, not file names. */
export interface Tls {
  ca?: string;
  cert?: string;
  key?: string;
  insecure?: boolean;
}

/** A call that got no whole answer. Unless `sent`, not one byte of it left, and none will. */
export class NoAnswer extends Error {
  readonly sent: boolean;
  readonly code: string;

  constructor(sent: boolean, code: string, message: string) {
    super(message);
    this.sent = sent;
    this.code = code;
  }
}

const LARGEST_ANSWER_MB = 64;

/** A body of any size, which is read once, as it is sent. If `data` throws, the connection is cut. */
export interface Upload {
  data: AsyncIterable<Uint8Array>;
  /** In place of the call's time-out. */
  timeoutMs: number;
}

export type Exchange = (request: HttpRequest) => Promise<HttpAnswer>;

/** Connections to one cloud, kept alive between calls. Idle ones do not keep the process running. */
export class Network {
  readonly #dispatchers = new Map<string, Promise<Dispatcher>>();
  readonly #tls: Tls;
  readonly #timeoutMs: number;
  readonly #timed: 'call' | 'silence';

  /** With `silence`, a call may take any time for as long as bytes of its answer come. */
  constructor(tls: Tls, timeoutMs: number, timed: 'call' | 'silence' = 'call') {
    this.#timed = timed;
    this.#tls = tls;
    this.#timeoutMs = timeoutMs;
  }

  /** Loads what the route needs, so that the exchange itself starts at once. */
  async route(proxy: URL | undefined, upload?: Upload, signal?: AbortSignal): Promise<Exchange> {
    const dispatcher = await this.dispatcher(proxy);
    const limits = { timeoutMs: upload?.timeoutMs ?? this.#timeoutMs, isRenewed: this.#timed === 'silence', signal };
    return (request) => exchange(dispatcher, request, limits, upload?.data);
  }

  dispatcher(proxy: URL | undefined): Promise<Dispatcher> {
    return once(this.#dispatchers, proxy?.href ?? '', () => this.#dispatcher(proxy));
  }

  async #dispatcher(proxy: URL | undefined): Promise<Dispatcher> {
    const { ca, cert, key, insecure } = this.#tls;
    // A connection gets less than the whole call, so that a dead address is told from a slow answer.
    const trust = { ca, rejectUnauthorized: !insecure, timeout: Math.min(10_000, this.#timeoutMs) };
    const connect = { ...trust, cert, key };
    const noOtherTimers = { headersTimeout: 0, bodyTimeout: 0 };
    if (!proxy) {
      const { default: Agent } = await import('undici/lib/dispatcher/agent.js');
      return new Agent({ ...noOtherTimers, connect });
    }
    // Its tunnel needs methods that only the index adds. In a bundle, the index has no named exports.
    const { ProxyAgent } = (await import('undici')).default;
    const login = Buffer.from(`${unescaped(proxy.username)}:${unescaped(proxy.password)}`).toString('base64');
    return new ProxyAgent({
      ...noOtherTimers,
      uri: proxy.origin,
      token: proxy.username ? `Basic ${login}` : undefined,
      requestTls: connect,
      proxyTls: trust,
      // Many proxies allow CONNECT to port 443 alone.
      proxyTunnel: false,
    });
  }
}

export function joined(headers: Record<string, string | string[] | undefined>): HttpAnswer['headers'] {
  return Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat().join(', ')]));
}

function unescaped(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function exchange(
  dispatcher: Dispatcher,
  request: HttpRequest,
  { timeoutMs, isRenewed, signal }: { timeoutMs: number; isRenewed: boolean; signal?: AbortSignal },
  data?: Upload['data'],
): Promise<HttpAnswer> {
  return new Promise((resolve, reject) => {
    const url = new URL(request.url);
    const chunks: Buffer[] = [];
    const answer: HttpAnswer = { status: 0, headers: {}, body: '' };
    let size = 0;
    let started: Dispatcher.DispatchController | undefined;
    let failure: NoAnswer | undefined;

    const fail = (code: string, message: string): void => {
      if (failure) return;
      failure = new NoAnswer(started !== undefined, code, message);
      end();
      reject(failure);
      started?.abort(failure);
    };
    const timer = setTimeout(() => fail('TIMEOUT', `nothing came in ${timeoutMs / 1000} s`), timeoutMs);
    const giveUp = (): void => fail('ABORTED', 'the call was given up');
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    };
    if (signal?.aborted) return giveUp();
    signal?.addEventListener('abort', giveUp);

    dispatcher.dispatch(
      {
        origin: url.origin,
        path: url.pathname + url.search,
        method: request.method,
        headers: { ...request.headers },
        // Undici takes any async iterable, though its types name only streams.
        body: (data as Readable | undefined) ?? request.body,
      },
      {
        // Called once there is a connection, just before the first byte is written.
        onRequestStart(controller) {
          started = controller;
          if (failure) controller.abort(failure);
        },
        onResponseStart(_, status, headers) {
          answer.status = status;
          answer.headers = joined(headers);
        },
        onResponseData(_, chunk) {
          if (isRenewed) timer.refresh();
          size += chunk.length;
          if (size > LARGEST_ANSWER_MB * 2 ** 20) fail('TOO_LARGE', `the answer is over ${LARGEST_ANSWER_MB} MB`);
          else chunks.push(chunk);
        },
        onResponseEnd() {
          end();
          resolve({ ...answer, body: Buffer.concat(chunks).toString() });
        },
        onResponseError(_, error: Error & { code?: string; reason?: string }) {
          // A proxy that wants a login has passed nothing on.
          if (/^Proxy Authentication Required/.test(error.message)) started = undefined;
          fail(String(error.code ?? 'UNKNOWN'), error.reason || error.message || String(error.code));
        },
      },
    );
  });
}
