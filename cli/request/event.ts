import { randomUUID } from 'node:crypto';
import type { JsonObject } from '../../shared/base/index.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { parseEvent } from '../../shared/service/events/incoming.ts';
import { actorOf } from '../actor.ts';
import type { Session } from '../session.ts';

/** Fills in the attributes that `event` lacks. */
export function outgoing({ env, now }: Session, event: JsonObject): JsonObject {
  const attributes = { specversion: '1.0', source: 'pawl:cli', id: randomUUID(), time: new Date(now()).toISOString() };
  return { ...attributes, actor: actorOf(env), ...event };
}

/** The event as intake will read it. Throws the `ValidationError` that intake would give a malformed one. */
export function parsed(event: JsonObject): ReturnType<typeof parseEvent> {
  return parseEvent({ id: '', body: JSON.stringify(event), queuedAt: 0 }, KINDS);
}
