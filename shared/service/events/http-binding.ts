import { decodeText, type JsonObject, refuse } from '../../base/index.ts';
import { plain, plainData } from '../../config/manifest/plain.ts';
import { Problems } from '../../config/manifest/problems.ts';
import { BARE_SOURCE, isCloudEvent, NO_BATCH, parseJson, parseObject } from './envelope.ts';

interface HttpEvent {
  headers: Headers;
  body: Uint8Array;
}

/**
 * The one event in an HTTP request: a CloudEvent in structured or binary mode, or a bare one. It gets a time if it has
 * none, and a bare one an id and a source, so that it is the same event on every delivery. Throws a `ValidationError`
 * if the request holds no event; whether the event is right is for `parseEvent` to say.
 */
export function eventFromHttp({ headers, body }: HttpEvent, fallback: { id: string; now: number }): JsonObject {
  const mediaType = (headers.get('content-type') ?? '').replace(/;.*/s, '').trim().toLowerCase();
  if (mediaType.startsWith('application/cloudevents-batch')) refuse('invalid', NO_BATCH);
  const structured = mediaType.startsWith('application/cloudevents');
  if (structured && mediaType.includes('+') && !mediaType.endsWith('+json')) {
    refuse('invalid', 'Pawl reads CloudEvents only as JSON. Send application/cloudevents+json');
  }
  const text = decodeText(body);
  const binary = !structured && (headers.has('ce-specversion') || headers.has('ce-type'));
  const { data, ...attributes } = binary ? fromHeaders(headers, text) : parseObject(text);
  // Whoever queues the event writes it out again, which would overflow on deep nesting and hide lost digits.
  const problems = new Problems();
  const event = plain(attributes, [], problems) as JsonObject;
  if (data !== undefined) event.data = plainData(data, ['data'], problems);
  problems.throwIfAny();
  event.time ??= new Date(fallback.now).toISOString();
  if (isCloudEvent(event)) return event;
  return {
    ...event,
    id: event.id ?? (headers.get('idempotency-key') || fallback.id),
    source: event.source ?? BARE_SOURCE,
  };
}

function fromHeaders(headers: Headers, body: string): JsonObject {
  const attributes = [...headers]
    .filter(([name]) => /^ce-[a-z0-9]+$/.test(name) && name !== 'ce-data')
    .map(([name, value]) => [name.slice('ce-'.length), headerValue(name, value)]);
  return { ...Object.fromEntries(attributes), data: body.trim() ? parseJson(body, "The event's data") : undefined };
}

/** The binding has a receiver unquote a value, then undo one round of percent-encoding. */
function headerValue(name: string, value: string): string {
  const unquoted = /^".*"$/s.test(value) ? value.slice(1, -1).replace(/\\(.)/gs, '$1') : value;
  try {
    return unquoted.replace(/(%[\da-f]{2})+/gi, decodeURIComponent);
  } catch {
    return refuse('invalid', `The header ${name.slice(0, 40)} is not percent-encoded UTF-8`);
  }
}
