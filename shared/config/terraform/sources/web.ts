import type { Download } from '../../../base/http/download.ts';
import { httpUrl } from '../../../base/http/url.ts';
import { type Host, MINUTE, readUpTo, USER_AGENT } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { showBytes } from '../../manifest/problems.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { showUrl } from './source.ts';

export interface Answer {
  /** After the redirects. */
  url: URL;
  status: number;
  headers: Record<string, string>;
  body: Buffer;
}

const REDIRECTS = [301, 302, 303, 307, 308];

/** Downloads for `pawl init`. Every failure but an interruption is a `LanguageError`. */
export class Web {
  readonly #host: Host;
  readonly #signal: AbortSignal | undefined;

  constructor(env: Host['env'], signal: AbortSignal | undefined) {
    // A download reads only the settings of its host.
    this.#host = { env } as Host;
    this.#signal = signal;
  }

  /** The authorization goes to the first origin alone. */
  async get(first: URL, limit: number, authorization: string | undefined): Promise<Answer> {
    let url = first;
    for (let redirects = 0; redirects <= FETCH_LIMITS.redirects; redirects++) {
      const login = url.origin === first.origin ? authorization : undefined;
      const answer = await this.#once(url, limit, {
        'user-agent': USER_AGENT,
        ...(login ? { authorization: login } : {}),
      });
      if (!REDIRECTS.includes(answer.status)) return answer;
      const next = httpUrl(answer.headers.location ?? 'none:', url.href);
      if (!next || (url.protocol === 'https:' && next.protocol === 'http:')) {
        throw new LanguageError(`${showUrl(url)} redirects to an address that is not ${url.protocol.slice(0, -1)}`);
      }
      url = next;
    }
    throw new LanguageError(`${showUrl(first)} redirects more than ${FETCH_LIMITS.redirects} times`);
  }

  async #once(url: URL, limit: number, headers: Record<string, string>): Promise<Answer> {
    const { download } = await import('../../../base/http/download.ts');
    this.#signal?.throwIfAborted();
    let stop = (_: Error): void => {};
    const stopped = new Promise<never>((_, reject) => {
      stop = reject;
    });
    const interrupt = (): void => stop(new Error('interrupted'));
    const timer = setTimeout(
      () => stop(new Error(`it takes over ${FETCH_LIMITS.minutes} minutes`)),
      FETCH_LIMITS.minutes * MINUTE,
    );
    this.#signal?.addEventListener('abort', interrupt);
    const started = download(this.#host, url, headers);
    try {
      return await Promise.race([started.then((it) => whole(url, it, limit)), stopped]);
    } catch (error) {
      this.#signal?.throwIfAborted();
      const { message, code } = error as NodeJS.ErrnoException;
      throw new LanguageError(`Cannot download ${showUrl(url)}: ${message || code}`);
    } finally {
      clearTimeout(timer);
      this.#signal?.removeEventListener('abort', interrupt);
      started.then(
        (it) => it.close(),
        () => {},
      );
    }
  }
}

export function checkSuccess({ status, url }: Answer, advice = ''): void {
  if (status < 200 || status > 299) throw new LanguageError(`${showUrl(url)} answers with HTTP ${status}${advice}`);
}

async function whole(url: URL, { status, headers, body }: Download, limit: number): Promise<Answer> {
  const tooLarge = new Error(`it is larger than ${showBytes(limit)}`);
  if (status > 299) return { url, status, headers, body: Buffer.alloc(0) };
  if (Number(headers['content-length']) > limit) throw tooLarge;
  const bytes = await readUpTo(body, limit);
  if (bytes.length > limit) throw tooLarge;
  return { url, status, headers, body: bytes };
}
