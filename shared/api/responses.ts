import { type Code, type Log, ProviderError, type ValidationError } from '../base/index.ts';

export const JSON_HEADERS = {
  'content-type': 'application/json; charset=utf-8',
  'cache-control': 'no-store',
  'x-content-type-options': 'nosniff',
};

export function json(status: number, body: unknown, headers: Record<string, string> = {}): Response {
  return new Response(`${JSON.stringify(body)}\n`, { status, headers: { ...JSON_HEADERS, ...headers } });
}

export function problem(status: number, code: Code, message: string, headers?: Record<string, string>): Response {
  return json(status, { error: { code, message } }, headers);
}

/** Where to ask about an id. A gateway or a client may decode or tidy a path, so any but a plain id goes in the query. */
export function locationOf(path: string, id: string, more: Record<string, string> = {}): string {
  const isPlain = /^\w[\w.-]*$/.test(id);
  const query = String(new URLSearchParams(isPlain ? more : { id, ...more }));
  return `${path}${isPlain ? `/${id}` : ''}${query && `?${query}`}`;
}

export function refused({ problems, message }: ValidationError): Response {
  const code = problems[0]?.code ?? 'invalid';
  if (code === 'busy') return problem(429, code, message, { 'retry-after': '2' });
  return json(code === 'forbidden' ? 403 : 400, { error: { code, message }, problems });
}

/** The reason may name paths or addresses, so only the operator's log gets it. */
export function unavailable(log: Log, request: string, error: Error, status = 503): Response {
  log('error', 'A request failed', { step: 'http', request: request.slice(0, 200), reason: error.message });
  const code = error instanceof ProviderError ? error.problem.code : 'unavailable';
  return problem(status, code, 'Pawl cannot answer now, and its log says why. Try again', { 'retry-after': '5' });
}
