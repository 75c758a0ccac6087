import type * as z from 'zod';
import {
  type Diagnostic,
  didYouMean,
  digest,
  isObject,
  type JsonObject,
  objectIn,
  ValidationError,
} from '../../base/index.ts';
import { showValue } from '../../config/manifest/issues.ts';
import { type Language, withLanguage } from '../../config/manifest/language.ts';
import { childOf } from '../../config/manifest/plain.ts';
import { Problems, quote } from '../../config/manifest/problems.ts';
import { type Kinds, startReading } from '../../config/manifest/reading.ts';
import { stackName } from '../../config/manifest/scalars.ts';
import type { Action, Delivery, Origin, Request } from '../../engine/index.ts';
import { restrictionsSchema } from '../restrictions.ts';
import { limitsSchema } from '../scope/limits.ts';
import {
  BARE_SOURCE,
  CALLER_ATTRIBUTE,
  EVENT_BYTES,
  envelopeSchema,
  parseObject,
  RESTRICTIONS_ATTRIBUTE,
  readEnvelope,
  SCOPE_ATTRIBUTE,
} from './envelope.ts';
import { EVENT_TYPES } from './types.ts';

/** `isEvaluated` if it has expressions, whose values may depend on its id and its time. */
export type ParsedEvent = Request & { isEvaluated?: true };

/** Like `parseEvent`, and loads the language if the event has an expression. */
export function readEvent(delivery: Delivery, kinds: Kinds): Promise<ParsedEvent> {
  return withLanguage((language) => parseEvent(delivery, kinds, language));
}

/** Validates a CloudEvent or a bare `{ type, data }`. Throws a `ValidationError` with every mistake, or `NEEDS_LANGUAGE`. */
export function parseEvent(delivery: Delivery, kinds: Kinds, language?: Language): ParsedEvent {
  const problems: Problems = new Problems();
  const event = parseObject(delivery.body);
  const { type: name, time, data = {} } = readEnvelope(event, problems);
  if (name === undefined) problems.throwIfAny();
  const type = EVENT_TYPES.get(name ?? '');
  if (!type) {
    const known = [...EVENT_TYPES.keys()];
    const hint = didYouMean(name ?? '', known) || `. The types are ${known.join(', ')}`;
    problems.stop(['type'], `Unknown event type ${quote(name ?? '')}${hint}`, 'invalid');
  }
  if (!isObject(data)) problems.stop(['data'], `Must be a JSON object, not ${showValue(data)}`, 'invalid');
  const origin = originIn(event, delivery);
  const now = time ? Date.parse(time) : delivery.queuedAt;
  // Not the source, which the service rewrites between a plan and its apply.
  const seed = language ? digest(origin.id, JSON.stringify([data.stack, data.name, data.vars])) : '';
  const reading = startReading(kinds, problems, { language, request: { now, seed } });
  const action = type.read(data, reading);
  const scope = notedIn(event, SCOPE_ATTRIBUTE, limitsSchema, problems);
  const restrictions = notedIn(event, RESTRICTIONS_ATTRIBUTE, restrictionsSchema, problems);
  problems.throwIfAny();
  const request: ParsedEvent = {
    origin,
    time: now,
    action,
    ...callerIn(event),
    ...(scope && { scope }),
    ...(restrictions && { restrictions }),
  };
  if (reading.isEvaluated()) request.isEvaluated = true;
  return isUnattended(action) ? { ...request, unattended: true } : request;
}

/** Everything that intake would find wrong with an event. */
export function problemsIn(event: unknown, kinds: Kinds, language?: Language): Diagnostic[] {
  try {
    parseEvent({ id: '', body: JSON.stringify(event) ?? '', queuedAt: Date.now() }, kinds, language);
    return [];
  } catch (error) {
    if (error instanceof ValidationError) return error.problems;
    throw error;
  }
}

/** Limits that cannot be read must not pass for none. */
function notedIn<T>(event: JsonObject, attribute: string, schema: z.ZodType<T>, problems: Problems): T | undefined {
  const text = event[attribute];
  if (text === undefined) return undefined;
  const { data } = schema.safeParse(typeof text === 'string' ? objectIn(text) : undefined);
  if (!data) problems.add([attribute], 'Only Pawl sets this attribute');
  return data;
}

function isUnattended(action: Action): boolean {
  return action.type === 'stack.mend' || 'ifExpiresAt' in action || ('target' in action && 'order' in action.target);
}

/** What can be known of an event however wrong it is, so that its rejection can name it. */
export function originOf(
  delivery: Delivery,
): { origin: Origin; stack?: string; type?: string; caller?: string } | undefined {
  const { body } = delivery;
  const event = Buffer.byteLength(body) <= EVENT_BYTES && objectIn(body.replace(/^\uFEFF/, ''));
  if (!event) return undefined;
  const data = event.data ?? unlessRefused(() => readEnvelope(event, new Problems()).data);
  const stack = stackName.safeParse(asText(childOf(data, 'stack'))).data;
  const type = typeof event.type === 'string' && EVENT_TYPES.has(event.type) ? { type: event.type } : {};
  return { origin: originIn(event, delivery), ...(stack ? { stack } : {}), ...type, ...callerIn(event) };
}

function callerIn({ [CALLER_ATTRIBUTE]: caller }: JsonObject): { caller?: string } {
  return typeof caller === 'string' && caller ? { caller: caller.slice(0, 200) } : {};
}

function originIn(event: JsonObject, delivery: Delivery): Origin {
  const [source = BARE_SOURCE, id = delivery.id, actor] = (['source', 'id', 'actor'] as const).map(
    (name) => envelopeSchema.shape[name].safeParse(asText(event[name])).data,
  );
  return { source, id, ...(actor ? { actor } : {}) };
}

function asText(value: unknown): unknown {
  return typeof value === 'number' || typeof value === 'boolean' ? String(value) : value;
}

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof ValidationError) return undefined;
    throw error;
  }
}
