import { type JsonObject, objectIn, refuse } from '../base/index.ts';
import { commandHasPassword, eventHasPassword } from '../config/passwords.ts';
import {
  deadLetters,
  forgetRejection,
  type KeptLetter,
  messageIn,
  type Origin,
  QUEUES,
  type Runtime,
  redrive,
  type Sending,
  wakeSchema,
} from '../engine/index.ts';
import { BARE_SOURCE, parseObject } from './events/envelope.ts';
import { originOf } from './events/incoming.ts';

/** A body is kept in parts, as a message may be larger than an item. */
const PART_LENGTH = 50_000;

const WITHHELD = 'Its body is not kept, as it has a password where a ${secret.NAME} belongs. ';

const keyOf = (id: string, part: number): string => (part === 0 ? id : `${id}/${part}`);

export async function keepLetter(runtime: Runtime, letter: KeptLetter): Promise<void> {
  const { id, queue } = letter;
  const isWithheld = mayHoldPassword(runtime, letter);
  const body = isWithheld ? '' : letter.body;
  const reason = (isWithheld ? WITHHELD : '') + letter.reason.slice(0, 4000);
  runtime.log('error', `dead letter: ${reason}`, { step: 'dead-letter', queue, letter: id });
  const parts = Math.max(1, Math.ceil(body.length / PART_LENGTH));
  // The first part goes last, so a letter that is listed is whole.
  for (let part = parts - 1; part >= 0; part--) {
    const slice = body.slice(part * PART_LENGTH, (part + 1) * PART_LENGTH);
    await deadLetters(runtime).put(keyOf(id, part), { ...letter, reason, body: slice, part, parts }, undefined);
  }
}

/** Only what people wrote is screened. A letter whose queue is not known may be from any. */
function mayHoldPassword({ kinds }: Runtime, { queue, body }: KeptLetter): boolean {
  if ((queue ?? 'chat') === 'chat' && commandHasPassword(body)) return true;
  return (queue ?? 'intake') === 'intake' && eventHasPassword(kinds, body);
}

/** Oldest first, each with only the start of its body. */
export async function listLetters(runtime: Runtime): Promise<KeptLetter[]> {
  const letters: KeptLetter[] = [];
  for await (const { value } of deadLetters(runtime).scan('', 16)) {
    if (!value.part) letters.push({ ...value, body: value.body.slice(0, 200) });
  }
  return letters.sort((a, b) => a.at - b.at);
}

/** The letter that a request has become since that time. */
export async function letterOf(
  runtime: Runtime,
  { source, id }: Origin,
  since: number,
): Promise<KeptLetter | undefined> {
  for (const listed of await listLetters(runtime)) {
    if ((listed.queue ?? 'intake') !== 'intake' || listed.at < since) continue;
    const { origin } = originOf({ id: '', body: (await wholeLetter(runtime, listed)).body, queuedAt: 0 }) ?? {};
    if (origin?.id === id && origin.source === source) return listed;
  }
  return undefined;
}

export async function wholeLetter(runtime: Runtime, letter: KeptLetter): Promise<KeptLetter> {
  let body = '';
  for (let part = 0; part < (letter.parts ?? 1); part++) {
    const row = await deadLetters(runtime).get(keyOf(letter.id, part));
    body += row?.value.body ?? refuse('not_found', `Dead letter ${letter.id} has just been removed`);
  }
  return { ...letter, body };
}

export async function discardLetter(runtime: Runtime, { id, parts = 1 }: KeptLetter): Promise<void> {
  for (let part = 0; part < parts; part++) {
    const row = await deadLetters(runtime).get(keyOf(id, part));
    if (row) await deadLetters(runtime).remove(row);
  }
}

/** Sends a letter to its queue again, and then removes it. Doing so twice acts once. `before` is told of one that can be sent. */
export async function redriveLetter(
  runtime: Runtime,
  listed: KeptLetter,
  before?: (whole: KeptLetter) => Promise<void>,
): Promise<void> {
  const letter = await wholeLetter(runtime, listed);
  const message = objectIn(letter.body) ?? refuse('invalid', 'It is not a JSON object, so it would only fail again');
  const queue = QUEUES.find((name) => name === letter.queue) ?? refuse('invalid', 'Its queue is not known');
  const { stack, logicalId } = messageIn(wakeSchema, letter.body) ?? {};
  // A letter may hold anything. The queue's function parses it again.
  const resend = (body: JsonObject): Promise<void> => runtime.queue.send([{ queue, message: body } as Sending]);
  const event = queue === 'intake' ? await asItWas(runtime, letter, message) : undefined;
  await before?.(letter);
  if (event) await resend(event);
  else if (stack && logicalId) await redrive(runtime, stack, logicalId);
  else await resend(message);
  await discardLetter(runtime, letter);
}

/** An event keeps its first id and time, so that a redrive neither acts twice nor undoes what came after it. */
async function asItWas(runtime: Runtime, letter: KeptLetter, event: JsonObject): Promise<JsonObject> {
  // What another version of Pawl queued for itself is no event.
  if (event.type === undefined && event.format !== undefined) return event;
  const { messageId: id = letter.id, body, queuedAt = letter.at } = letter;
  // Written anew, an event that gives a key twice would pass.
  parseObject(body);
  const origin = originOf({ id, body, queuedAt })?.origin ?? { id, source: BARE_SOURCE };
  await forgetRejection(runtime, origin);
  return { ...event, id: origin.id, time: event.time ?? new Date(queuedAt).toISOString() };
}
