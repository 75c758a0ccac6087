import * as z from 'zod';
import { decodeText, isObject, type Json, type JsonObject, LIMITS, positionOf, refuse } from '../../base/index.ts';
import { jsonSyntaxError, repeatedKey } from '../../base/syntax/json.ts';
import { checkFields } from '../../config/manifest/check.ts';
import { showValue } from '../../config/manifest/issues.ts';
import { plain, plainData } from '../../config/manifest/plain.ts';
import { type Problems, printable, quote, showBytes } from '../../config/manifest/problems.ts';
import { label } from '../../config/manifest/scalars.ts';

/** The source of a bare event that names none. */
export const BARE_SOURCE = 'pawl:bare';

/** The largest manifest in base64, and its attributes. */
export const EVENT_BYTES = LIMITS.manifestBytes * 1.5;

/** The extension in which a front end notes the limits of the sender's token, as JSON. No caller may set it. */
export const SCOPE_ATTRIBUTE = 'pawlscope';

/** The extension in which a front end notes the token or person that it has verified. It replaces what a caller set. */
export const CALLER_ATTRIBUTE = 'pawlcaller';

/** The same, for the token's `needs_approval` and `max_ttl`. */
export const RESTRICTIONS_ATTRIBUTE = 'pawlrestrictions';

const MOST_ATTRIBUTES = 1000;

export const NO_BATCH = 'A batch of events is not accepted. Send each event on its own';

export const timestamp = z
  .string()
  .overwrite((text) =>
    text
      .trim()
      .toUpperCase()
      .replace(' ', 'T')
      .replace(/([+-]\d\d)(\d\d)$/, '$1:$2'),
  )
  .check(z.iso.datetime({ offset: true, error: 'Must be a time with its zone, such as 2030-01-31T12:00:00Z' }));

export const envelopeSchema = z.object({
  specversion: z.literal('1.0', 'Pawl reads CloudEvents whose specversion is "1.0"').optional(),
  type: z.string(),
  id: label(256).optional().describe('With `source`, tells a repeat from a new event.'),
  source: label(512).optional(),
  time: timestamp.optional().describe('Orders the events of one stack. By default, when the event was queued.'),
  actor: label(200).optional().describe("Who asked, for the stack's history."),
});

export type Envelope = Partial<z.output<typeof envelopeSchema>> & { data?: Json };

/** Throws a `ValidationError` unless the text is JSON, with no key given twice and not too many values. */
export function parseJson(text: string, what: string): Json {
  if (Buffer.byteLength(text) > EVENT_BYTES) refuse('too_large', `${what} is larger than ${showBytes(EVENT_BYTES)}`);
  const json = text.replace(/^\uFEFF/, '');
  if (leastValuesIn(json) > LIMITS.values)
    refuse('too_large', `${what} has more than ${LIMITS.values} keys and values`);
  const place = (offset: number): string => {
    const { line, column } = positionOf(json, offset);
    return ` (line ${line}, column ${column})`;
  };
  let value: Json;
  try {
    value = JSON.parse(json);
  } catch {
    if (!json.trim()) refuse('invalid', `${what} is empty`);
    const error = jsonSyntaxError(json);
    return refuse('invalid', `${what} is not JSON${error ? `: ${error.cause}${place(error.offset)}` : ''}`);
  }
  const twice = repeatedKey(json);
  if (twice) refuse('invalid', `${what} gives the key ${quote(twice.key)} twice${place(twice.offset)}`);
  return value;
}

/** Counted without parsing, as each value costs the parser far more than its bytes. */
function leastValuesIn(json: string): number {
  let [separators, containers] = [0, 0];
  for (let at = 0; at < json.length; at++) {
    const sign = json[at];
    if (sign === ',' || sign === ':') separators++;
    else if (sign === '[' || sign === '{') containers++;
    else if (sign === '"') for (at++; at < json.length && json[at] !== '"'; at++) if (json[at] === '\\') at++;
  }
  return Math.max(separators, containers);
}

export function parseObject(text: string): JsonObject {
  const event = parseJson(text, 'The event');
  if (isObject(event) && Object.keys(event).length > MOST_ATTRIBUTES)
    refuse('too_large', `An event has at most ${MOST_ATTRIBUTES} attributes`);
  if (isObject(event)) return event;
  if (Array.isArray(event)) refuse('invalid', NO_BATCH);
  return refuse('invalid', `An event is a JSON object with "type" and "data", not ${showValue(event)}`);
}

/** The attributes that are right, and the data. What is wrong goes to `problems`. */
export function readEnvelope(event: JsonObject, problems: Problems): Envelope {
  const { data, data_base64: encoded, ...others } = event;
  const attributes = plain(others, [], problems) as JsonObject;
  const envelope = checkFields(envelopeSchema, attributes, { at: [], problems });
  if (isCloudEvent(event)) {
    for (const name of ['id', 'source'].filter((name) => (event[name] ?? null) === null)) {
      problems.add([name], `A CloudEvent needs "${name}"`);
    }
  }
  // Any other attribute is an extension, but a misplaced `if_revision` must not be passed over as one.
  for (const name of Object.keys(attributes).filter((name) =>
    /^(if_?revision|allow_?delete|may_?delete|if_?plan|targets?|replace|vars)$/i.test(name),
  )) {
    problems.add([name], `${quote(name)} belongs in "data"`);
  }
  problems.settle();
  const payload = (encoded ?? null) === null ? data : decoded(encoded, data, problems);
  return { ...envelope, data: (payload ?? null) === null ? undefined : plainData(payload, ['data'], problems) };
}

export function isCloudEvent(event: JsonObject): boolean {
  return (event.specversion ?? null) !== null;
}

function decoded(encoded: Json | undefined, data: Json | undefined, problems: Problems): Json {
  const path = ['data_base64'];
  if ((data ?? null) !== null) problems.stop(path, 'An event has either "data" or "data_base64", not both', 'invalid');
  if (typeof encoded !== 'string' || !/^[\w+/\s-]*={0,2}$/.test(encoded.trim()))
    problems.stop(path, 'Must be base64', 'invalid');
  try {
    return parseJson(decodeText(Buffer.from(encoded, 'base64')), 'What it encodes');
  } catch (error) {
    return problems.stop(path, printable((error as Error).message), 'invalid');
  }
}
