import { retryAfterOf } from '../../base/http/channel.ts';
import {
  type Code,
  type Handling,
  type HttpAnswer,
  isObject,
  type JsonObject,
  jsonIn,
  objectsIn,
  ProviderError,
  withoutSecrets,
} from '../../base/index.ts';
import { LASTING_CONFLICTS } from './conflicts.ts';

interface Fault {
  status: number;
  /** The cloud's own words. */
  reason: string;
  /** The cloud's name for the fault, such as `itemNotFound` or `OverQuota`. */
  type?: string;
  /** The service itself said that something it was asked about does not exist. */
  missing: boolean;
  requestId?: string;
  retryAfterMs?: number;
}

/** An answer that is not a success. Kinds recognise a cloud's quirks by `status`, `type` and `reason`. */
export class CloudError extends ProviderError {
  readonly status: number;
  readonly reason: string;
  readonly type: string | undefined;
  readonly missing: boolean;
  readonly #fault: Fault;

  constructor(code: Code, handling: Handling, message: string, fault: Fault) {
    super(code, message, { handling, requestId: fault.requestId, retryAfterMs: fault.retryAfterMs });
    this.status = fault.status;
    this.reason = fault.reason;
    this.type = fault.type;
    this.missing = fault.missing;
    this.#fault = fault;
  }

  /** The same answer, classified differently by a kind that knows better. */
  as(code: Code, handling: Handling, message: string = this.message): CloudError {
    // A 404 that means something else, such as Keystone's for a deleted credential, must not pass for "gone".
    const missing = this.missing && code === 'not_found';
    return new CloudError(code, handling, message, { ...this.#fault, missing });
  }
}

/** Whether the service itself answered 404 for a resource. A proxy's 404, or one for an unknown route, is not that. */
export function isMissing(error: unknown): error is CloudError {
  return error instanceof CloudError && error.missing;
}

/** Undefined in place of such a 404. */
export async function unlessMissing<T>(call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

export function requestIdOf({ headers }: HttpAnswer): string | undefined {
  const id = headers['x-openstack-request-id'] ?? headers['x-compute-request-id'] ?? headers['x-trans-id'];
  return id?.split(',')[0]?.slice(0, 100);
}

/** Older clouds, and some gateways, throttle with a 413 in place of a 429. */
export function isRateLimit({ status, body }: HttpAnswer): boolean {
  return status === 413 && /rate.?limit/i.test(body);
}

export function parseJson(text: string): unknown {
  return jsonIn(text.replace(/^\uFEFF/, ''));
}

interface Asked {
  /** Such as "Cinder". */
  service: string;
  changing: boolean;
  now: number;
  /** Taken out of the reason, should the cloud echo it. */
  secret: string | string[];
}

const NO_SUCH_ROUTE =
  /^(404 Not Found\s*)?(The resource could not be found\.?|Not Found\.?)?$|API version .* not supported/i;
const OVER_QUOTA =
  /quota (exceeded|has been met)|over quota|is over a limit for|(maximum number of|limit)\b.*\bexceed/i;

export function errorOf(answer: HttpAnswer, asked: Asked): CloudError {
  const { status } = answer;
  const requestId = requestIdOf(answer);
  const { text, type, recognised } = faultOf(answer);
  const reason = withoutSecrets(text, [asked.secret].flat());
  const fromService = recognised || requestId !== undefined;
  // Swift has no unknown routes, and gives no reason.
  const isSwift = 'x-trans-id' in answer.headers;
  const missing = status === 404 && fromService && (isSwift || !NO_SUCH_ROUTE.test(reason));
  const fault = { status, reason, type, missing, requestId, retryAfterMs: retryAfterOf(answer, asked.now) };
  const [code, handling] = classify(answer, fault, fromService, asked.changing);
  const speaker = fromService ? asked.service : `${asked.service}, or a proxy in front of it,`;
  return new CloudError(code, handling, `${speaker} answered ${status}${reason && `: ${reason}`}`, fault);
}

function classify(answer: HttpAnswer, fault: Fault, fromService: boolean, changing: boolean): [Code, Handling] {
  const { status, reason, type, missing } = fault;
  const unsure = changing ? 'unknown' : 'retry';
  // Neutron answers 500 when a subnet pool has no room.
  if (type === 'SubnetAllocationError') return ['bad_request', 'final'];
  if (status >= 500 || status === 408 || status === 303) return ['cloud_error', unsure];
  if (status === 429 || isRateLimit(answer)) return ['busy', 'retry'];
  if (status === 413 && fromService) return ['quota', 'final'];
  if (type === 'OverQuota' || ([403, 409].includes(status) && OVER_QUOTA.test(reason))) return ['quota', 'final'];
  // Only a 401 for a token that Keystone has just issued gets this far. Its keys may not have spread yet.
  if (status === 401) return ['credentials', 'retry'];
  if (status === 403) return ['forbidden', 'final'];
  if (missing) return ['not_found', 'final'];
  if (status === 404 && !fromService) return ['unreachable', 'retry'];
  if ([404, 405, 406].includes(status)) return ['unsupported', 'final'];
  if (status === 409 && LASTING_CONFLICTS.has(type ?? '')) return ['bad_request', 'final'];
  if ([409, 412, 423].includes(status)) return ['busy', 'retry'];
  return [status < 400 || status === 407 ? 'unreachable' : 'bad_request', 'final'];
}

/** Every service wraps its reason in its own way. */
function faultOf({ status, headers, body }: HttpAnswer): { text: string; type?: string; recognised: boolean } {
  if (status < 400 && headers.location) {
    return { text: `it redirects to ${headers.location.split('?')[0]}`, recognised: false };
  }
  const json = parseJson(body);
  if (!isObject(json)) return { text: withoutMarkup(body), recognised: false };
  const word = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);
  const said = (part: JsonObject): string | undefined =>
    word(part.message) ?? word(part.faultstring) ?? word(part.detail) ?? word(part.description) ?? word(part.title);

  if (typeof json.code === 'number' && typeof json.type === 'string')
    return { text: designateReason(json) || json.type, type: json.type, recognised: true };
  // Octavia and Glance
  const plain = said(json);
  if (plain) return { text: plain.replace(/<br ?\/?>/g, ' '), recognised: 'faultcode' in json || isGlance(json) };
  // Magnum
  const [first] = Array.isArray(json.errors) ? json.errors : [];
  if (isObject(first)) return { text: said(first) ?? '', recognised: 'request_id' in first || 'links' in first };
  // Nova, Cinder, Neutron and Keystone
  for (const [key, part] of Object.entries(json)) {
    const text = isObject(part) ? said(part) : word(part);
    if (!text) continue;
    const wrapped = isObject(part) && 'message' in part && (key === 'error' ? 'title' in part : 'code' in part);
    const recognised = wrapped || key === 'NeutronError' || key === 'itemNotFound';
    return { text, type: (isObject(part) && word(part.type)) || key, recognised };
  }
  return { text: '', recognised: false };
}

function designateReason({ message, errors }: JsonObject): string {
  const mistakes = objectsIn(isObject(errors) ? errors.errors : undefined);
  const placed = mistakes.map((it) => `${[it.path].flat().join('.')}: ${it.message}`);
  return typeof message === 'string' ? message : placed.join('; ');
}

function isGlance(json: JsonObject): boolean {
  return typeof json.code === 'string' && typeof json.title === 'string' && json.code.endsWith(json.title);
}

function withoutMarkup(page: string): string {
  return page
    .slice(0, 8000)
    .replace(/<(head|script|style)\b.*?<\/\1>/gis, ' ')
    .replace(/<[^<>]*>/g, ' ');
}
