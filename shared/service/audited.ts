// What the service itself puts in the audit log. An act is logged before it is done, so none is ever missing.

import { randomUUID } from 'node:crypto';
import { HOUR, holdsSealed, type JsonObject, ValidationError } from '../base/index.ts';
import {
  aboutRequest,
  audit,
  type KeptLetter,
  openOutputs,
  reasonOf,
  type StackRecord,
  type Who,
} from '../engine/index.ts';
import { type CallContext, verifiedName } from './context.ts';
import { originOf } from './events/incoming.ts';
import { sourceFor } from './requests.ts';

function whoCalls(call: CallContext): Who {
  return { caller: verifiedName(call), actor: call.shell?.actor };
}

/** Each answer with a value in clear is an entry. If that cannot be written, there is no answer. */
export async function revealOutputs(call: CallContext, record: StackRecord): Promise<JsonObject> {
  const { stack, revision } = record;
  const opened = openOutputs(call.runtime, record);
  const outputs = Object.keys(record.outputs).filter((name) => holdsSealed(record.outputs[name]));
  const facts = { stack, revision, ...whoCalls(call), details: { outputs: outputs.slice(0, 50) } };
  if (outputs.length > 0)
    await audit(call.runtime, [randomUUID()], { type: 'pawl.output.reveal', outcome: 'done', ...facts });
  return opened;
}

/** A remote command may need thousands of values, so a token has one entry an hour for each stack. */
export async function logOpening(call: CallContext, stack: string): Promise<void> {
  if (call.name === undefined) return;
  const hour = Math.floor(call.runtime.clock.now() / HOUR);
  const facts = { type: 'pawl.value.open', outcome: 'done', stack, ...whoCalls(call) } as const;
  await audit(call.runtime, [facts.caller, stack, hour], facts);
}

/** Never its body, nor its reason, which may quote that. */
export function logLetter(call: CallContext, act: 'redrive' | 'discard', letter: KeptLetter): Promise<void> {
  const { id, at, queue, body, messageId = id } = letter;
  const event = queue === 'intake' ? originOf({ id: messageId, body, queuedAt: at }) : undefined;
  return audit(call.runtime, [id, at], {
    type: `pawl.dead_letter.${act}`,
    outcome: 'done',
    stack: event?.stack,
    request: event && aboutRequest(event.origin).request,
    ...whoCalls(call),
    details: { letter: id, queue },
  });
}

/** A token's event that never reaches intake. One that is only told to come again is not yet decided. */
export async function logRefusal(call: CallContext, event: JsonObject, error: unknown): Promise<never> {
  const { runtime, name, scope, confined } = call;
  // A confined function cannot write to the store.
  if (name === undefined || scope.readOnly || confined || !(error instanceof ValidationError)) throw error;
  if (error.problems.some(({ code }) => code === 'busy')) throw error;
  const fallback = { id: randomUUID(), queuedAt: 0 };
  // Of an event that is too large, the attributes can still be read.
  const known =
    originOf({ ...fallback, body: JSON.stringify(event) }) ??
    originOf({ ...fallback, body: JSON.stringify({ type: event.type, id: event.id, source: event.source }) });
  const { id, source, actor } = known?.origin ?? { id: fallback.id, source: '' };
  const request = { source: sourceFor(name, source), id };
  const who = { caller: verifiedName(call), actor: call.person ? undefined : actor };
  const facts = { stack: known?.stack, ...who, request, reason: reasonOf(error.problems) };
  await audit(runtime, [name, source, id, facts.reason], {
    type: known?.type ?? 'unknown',
    outcome: 'rejected',
    ...facts,
  });
  throw error;
}
