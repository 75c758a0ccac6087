import { ErrorBody, RequestResult } from '../shared/api/schemas.ts';
import { type JsonObject, lazily, ProviderError, USER_AGENT, ValidationError } from '../shared/base/index.ts';
import { overHttp } from '../shared/service/http/client.ts';
import { Connection, serverUrl } from '../shared/service/http/connection.ts';
import { METHOD_NAMES, type MethodName } from '../shared/service/http/methods.ts';
import { EVERYTHING, type Origin, type PawlService, type RequestOutcome } from '../shared/service/index.ts';
import { PawlError } from './error.ts';
import type { Destination } from './types.ts';

/** One way to reach Pawl. `submit` and `result` work with a server of any version. Failures are `PawlError`s. */
export interface Route {
  service: PawlService;
  submit(event: JsonObject): Promise<unknown>;
  /** Undefined until intake has taken the event. */
  result(origin: Origin, signal: AbortSignal): Promise<RequestOutcome | undefined>;
  close(): Promise<void>;
}

const CALL_MS = 30_000;

/** Only this field is checked, as a later server may add values to the others. */
const outcome = RequestResult.pick({ result: true });

export function httpRoute({ url, token }: Extract<Destination, { url: string }>): Route {
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) {
    throw new PawlError([{ code: 'invalid', field: 'url', message: 'Must be an http or https address' }]);
  }
  if (!/^[!-~]+$/.test(token ?? '')) {
    throw new PawlError([{ code: 'invalid', field: 'token', message: 'Must be text with no space or line break' }]);
  }
  const { origin } = new URL(url);
  const call = async (
    path: string,
    body?: string,
    signal?: AbortSignal,
  ): Promise<{ status: number; json: unknown }> => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', 'user-agent': USER_AGENT };
    try {
      const answer = await fetch(url.replace(/\/+$/, '') + path, {
        method: body === undefined ? 'GET' : 'POST',
        headers,
        body,
        redirect: 'manual',
        signal: AbortSignal.any([AbortSignal.timeout(CALL_MS), ...(signal ? [signal] : [])]),
      });
      return { status: answer.status, json: await answer.json().catch(() => undefined) };
    } catch (cause) {
      throw new PawlError([{ code: 'unreachable', message: `No answer from ${origin}` }], { cause });
    }
  };
  const failure = ({ status, json }: { status: number; json: unknown }): PawlError => {
    const { error, problems } = ErrorBody.safeParse(json).data ?? {};
    const code = status >= 500 || status === 429 ? 'unavailable' : 'bad_request';
    return new PawlError(
      problems ?? [error ?? { code, message: `${origin} answered ${status}, and not as Pawl does` }],
    );
  };
  const remote = lazily(() =>
    overHttp(new Connection({ url: serverUrl(url, 'url'), bearer: async () => token, env: process.env })),
  );
  return {
    service: translated(remote),
    async submit(event) {
      const answer = await call('/events', JSON.stringify(event));
      if (answer.status !== 202) throw failure(answer);
    },
    async result({ id, source }, signal) {
      const answer = await call(`/requests?${new URLSearchParams({ id, source })}`, undefined, signal);
      if (answer.status === 404 && ErrorBody.safeParse(answer.json).success) return undefined;
      if (answer.status !== 200 || !outcome.safeParse(answer.json).success) throw failure(answer);
      return answer.json as RequestOutcome;
    },
    close: async () => {},
  };
}

/** Publishes through the platform's own queue, and reads the result from its store. */
export async function platformRoute({
  platform: name,
  env,
}: Extract<Destination, { platform: string }>): Promise<Route> {
  if (name !== 'aws' && name !== 'gcp') {
    throw new PawlError([
      { code: 'invalid', field: 'platform', message: 'Must be "aws" or "gcp". Or give "url" and "token"' },
    ]);
  }
  const [{ openPlatform }, { inProcess }] = await Promise.all([
    import('../infra/platform.ts'),
    import('../shared/service/host.ts'),
  ]);
  const platform = await openPlatform({ ...(env ?? process.env), PAWL_PLATFORM: name }, { log: () => {} }).catch(
    translate,
  );
  // The cloud's own access control decides what this caller may do.
  const service = inProcess(platform, { scope: EVERYTHING });
  return {
    service: translated(() => service),
    submit: (event) => service.submit(event).catch(translate),
    result: (origin) => service.result(origin).catch(translate),
    close: () => platform.close(),
  };
}

function translated(serviceOf: () => PawlService): PawlService {
  const call = async (name: MethodName, args: unknown[]): Promise<unknown> =>
    Reflect.apply(serviceOf()[name], undefined, args);
  const methods = METHOD_NAMES.map((name) => [name, (...args: unknown[]) => call(name, args).catch(translate)]);
  return Object.fromEntries(methods);
}

function translate(cause: unknown): never {
  if (cause instanceof ValidationError) throw new PawlError(cause.problems, { cause });
  throw cause instanceof ProviderError ? new PawlError([cause.problem], { cause }) : cause;
}
