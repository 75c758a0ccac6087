import { randomUUID } from 'node:crypto';
import { type JsonObject, refuse, SECOND } from '../base/index.ts';
import { checkMaxTtl, type Request, receiptOf } from '../engine/index.ts';
import { approvals, keyOf } from './approvals/records.ts';
import { admit } from './backlog.ts';
import { ADMIN, actorFor, requireWriting } from './caller.ts';
import { type CallContext, verifiedName } from './context.ts';
import {
  BARE_SOURCE,
  CALLER_ATTRIBUTE,
  EVENT_BYTES,
  envelopeSchema,
  RESTRICTIONS_ATTRIBUTE,
  SCOPE_ATTRIBUTE,
} from './events/envelope.ts';
import { type ParsedEvent, readEvent } from './events/incoming.ts';
import { refuseBlindSweep, restrictionsOf } from './restrictions.ts';
import { limitsOf, permit, stackNamedBy, withScope } from './rights.ts';
import type { Submitted } from './service.ts';

const MOST_SKEW_MS = 30 * SECOND;

/** The event as intake will read it. Throws a `ValidationError` if it is wrong, or beyond the caller's scope. */
export async function requestOf({ runtime, name, scope }: CallContext, event: JsonObject): Promise<ParsedEvent> {
  requireWriting(scope);
  const own = [SCOPE_ATTRIBUTE, RESTRICTIONS_ATTRIBUTE].find((attribute) => attribute in event);
  if (name !== undefined && own) refuse('forbidden', `Only Pawl sets the attribute "${own}"`);
  const delivery = { id: randomUUID(), body: JSON.stringify(event), queuedAt: runtime.clock.now() };
  const request = await readEvent(delivery, runtime.kinds);
  await permit(runtime, scope, request.action);
  const limits = limitsOf(scope, runtime.env);
  const restrictions = restrictionsOf(scope, name);
  const held = { ...request, ...(limits && { scope: limits }), ...(restrictions && { restrictions }) };
  checkMaxTtl(held);
  refuseBlindSweep(held);
  return held;
}

export async function submit(call: CallContext, event: JsonObject): Promise<Submitted> {
  const { runtime, name, scope } = call;
  const request = await requestOf(call, event);
  const { id, source } = request.origin;
  const bound = (await call.shell?.bind(event, request.action)) ?? event;
  const sender: JsonObject = {
    ...(name !== undefined && senderOf(name, call, request, runtime.clock.now())),
    [CALLER_ATTRIBUTE]: verifiedName(call),
  };
  const fixed = request.isEvaluated && { time: event.time ?? new Date(request.time).toISOString() };
  const text = JSON.stringify(
    withScope({ ...bound, id: event.id ?? id, ...fixed, ...sender }, scope, runtime.env, name),
  );
  if (Buffer.byteLength(text) > EVENT_BYTES)
    refuse('too_large', 'The event is too large once its sender is noted in it');
  // Its time may have been put back, and rights must hold for what intake will make of it.
  const { action } = fixed && sender.time ? await readEvent({ id, body: text, queuedAt: 0 }, runtime.kinds) : request;
  if (action !== request.action) await permit(runtime, scope, action);
  const queued = { source: sourceFor(name, source), id };
  const isTaken = async (): Promise<unknown> =>
    (await receiptOf(runtime, queued)) ?? approvals(runtime).get(keyOf(queued));
  if (name !== undefined) await admit(runtime, { name, scope }, isTaken);
  await call.publish(text);
  return { ...request.origin, stack: stackNamedBy(action) };
}

/** Each further token has sources of its own, so that no id of its can stand for somebody else's or for Pawl's. */
export function sourceFor(name: string | undefined, given: string): string {
  const isPlain = name === undefined || (name === ADMIN && (given === BARE_SOURCE || !given.startsWith('pawl:')));
  return isPlain ? given : `pawl:token:${name}/${given}`;
}

/** The source as its sender gave it. */
export function givenSource(stored: string): string {
  return stored.replace(/^pawl:token:[^/]*\//, '');
}

/** The attributes that a token does not choose freely. */
function senderOf(name: string, { person }: CallContext, { origin, time }: Request, now: number): JsonObject {
  const source = sourceFor(name, origin.source);
  if (!envelopeSchema.shape.source.safeParse(source).success) refuse('too_large', 'The source is too long');
  return { source, actor: actorFor({ name, person }, origin.actor), ...timeFor(name, time, now) };
}

/** A later event makes earlier ones stale, so a time that is ahead would shut others out of the stack until then. */
function timeFor(name: string, time: number, now: number): { time?: string } {
  if (name === ADMIN || time <= now) return {};
  if (time <= now + MOST_SKEW_MS) return { time: new Date(now).toISOString() };
  const ahead = `The event's time is ${Math.round((time - now) / SECOND)} s ahead, which only PAWL_TOKEN may send`;
  return refuse('forbidden', `${ahead}. Check the sender's clock, or leave the time out`);
}
