/** Every error code that a user can meet, with its meaning. The reference page is generated from this. */
export const CODES = {
  invalid: 'A manifest, event or spec is wrong.',
  too_large: 'The input is past a stated limit.',
  stale_event: 'A later event for the same stack or resource was already accepted.',
  future_event: "The event's time is more than five minutes ahead.",
  revision_mismatch: 'The stack is no longer at `if_revision`.',
  plan_mismatch: 'The request would no longer do what its saved plan showed.',
  not_approved: 'The request needed approval, and was rejected, was withdrawn or has lapsed.',
  already_decided: 'The request no longer waits for approval.',
  delete_not_allowed: 'The request would delete or replace something that holds data, and does not allow it.',
  protected: 'The resource has `protect: true`.',
  in_use: 'Another resource depends on this one, or holds it.',
  claimed: 'Another stack manages this cloud resource.',
  not_ours: "The cloud resource does not carry Pawl's mark, so Pawl will not touch it.",
  already_exists: 'The resource exists already and Pawl did not make it. Import it, or choose another name.',
  not_found: 'A stack, a resource or something that a spec names does not exist.',
  ambiguous: 'A name or a lookup matches more than one resource.',
  unsupported: 'The cloud or the kind cannot make this change.',
  condition_failed: 'A precondition, a postcondition or a check does not hold.',
  provisioner_failed: 'A provisioner failed or was cut off, or a local file could not be written.',
  needs_command: 'A provisioner or a local file waits for `pawl apply` in the folder that has its configuration.',
  dependency_failed: 'A resource that this one waits for has failed or is stuck.',
  credentials: 'Credentials are missing or were refused.',
  wrong_project: 'The credentials lead to another project than the one that the resource was made in, or is meant for.',
  secret_in_clear: 'A password is written out where a `${secret.NAME}` belongs. The event is not kept.',
  secret_missing:
    'A `${secret.NAME}` or `PAWL_KEY` is not set, or has another value than it had for the sender of the request.',
  unreachable: 'The cloud did not answer.',
  forbidden: "The cloud, or the sender's token, does not permit this.",
  quota: 'A quota is used up.',
  busy: 'The cloud asked Pawl to come back later, or a token has too many requests waiting.',
  bad_request: 'The cloud refused the request.',
  cloud_error: 'The cloud failed, or put the resource in an error state.',
  not_converging: 'The cloud accepted a change several times, and it never took effect.',
  deadline: 'The resource is past its time-out. Pawl keeps looking.',
  dead_letter: 'A message failed on every delivery.',
  newer_format: 'A record or message was written by a newer Pawl.',
  store: 'The state store cannot be read or written.',
  unavailable: 'Pawl could not answer an HTTP request. Its log says why.',
} as const;

export type Code = keyof typeof CODES;

export interface Diagnostic {
  code: Code;
  message: string;
  /** The cloud's id for the request that failed. */
  request_id?: string;
  /** Where in the input: `file:line:column` when known, and the path of the field. */
  at?: string;
  field?: string;
  /** The line at `at`, with secrets masked, and the part of that text which is wrong. */
  excerpt?: { text: string; start: number; length: number };
}

/**
 * What the engine does about a failure. A cloud's client decides it, once.
 * - `retry`: nothing happened; send the same again later.
 * - `unknown`: a changing call may have acted; look before repeating.
 * - `final`: repeating would not help.
 */
export type Handling = 'retry' | 'unknown' | 'final';

export interface ProviderErrorDetails {
  handling?: Handling;
  requestId?: string;
  retryAfterMs?: number;
  cause?: unknown;
}

/** A failure that Pawl understands. Any other error is a bug or an outage, and the message is delivered again. */
export class ProviderError extends Error {
  readonly problem: Diagnostic;
  readonly handling: Handling;
  readonly retryAfterMs: number | undefined;

  constructor(code: Code, message: string, details: ProviderErrorDetails = {}) {
    super(message, { cause: details.cause });
    this.problem = { code, message, ...(details.requestId ? { request_id: details.requestId } : {}) };
    this.handling = details.handling ?? 'final';
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** Trouble with Pawl's own store says nothing about a resource or a request, and neither does a bug. */
export function isAboutResource(error: unknown): error is ProviderError {
  return error instanceof ProviderError && error.problem.code !== 'store' && error.problem.code !== 'newer_format';
}

/** Bad input or a refused request, with everything that is wrong with it. Nothing was changed. */
export class ValidationError extends Error {
  readonly problems: Diagnostic[];

  constructor(problems: Diagnostic[]) {
    super(problems.map(({ at, field, message }) => [at, field, message].filter(Boolean).join(': ')).join('\n'));
    this.problems = problems;
  }
}

export function refuse(code: Code, message: string): never {
  throw new ValidationError([{ code, message }]);
}
