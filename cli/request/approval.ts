// The asker's side of a request that needs approval.

import { setTimeout as sleep } from 'node:timers/promises';
import { type JsonObject, SECOND } from '../../shared/base/index.ts';
import { fingerprintOf, type Origin, type Taken } from '../../shared/service/index.ts';
import { Interrupt, LeftWaiting, unlessInterrupted } from '../failure.ts';
import type { Session } from '../session.ts';
import { success } from '../terminal/text.ts';
import { askLines } from '../views/approvals.ts';

/** People are slow, so the looks grow further apart, up to this. */
const LONGEST_PAUSE_MS = 2 * SECOND;

/** The event under the id of the caller's request for the same, if one waits. So a repeated command asks only once. */
export async function orWaiting({ service, signal }: Session, event: JsonObject): Promise<JsonObject> {
  const own = (await unlessInterrupted(signal, service.approvals())).filter(({ fingerprint }) => fingerprint);
  const wanted = own.length > 0 && fingerprintOf(event);
  const { request } = own.find(({ fingerprint }) => fingerprint === wanted) ?? {};
  return request ? { ...event, id: request.id, source: request.source } : event;
}

/** Says what the request waits for, and gives its outcome once intake has accepted or rejected it. */
export async function awaitDecision(
  { service, terminal, flags, signal, now }: Session,
  request: Origin,
  first: Taken,
  pause: () => Promise<void>,
): Promise<Taken> {
  const began = now();
  let [outcome, told] = [first, ''];
  for (let { approval } = outcome; approval; { approval } = outcome) {
    const { id, state, decided_by = '' } = approval;
    const isNews = told !== `${id} ${state}`;
    told = `${id} ${state}`;
    if (isNews && state === 'approved') terminal.say(success(`Approved by ${decided_by}`));
    if (isNews && state === 'waiting') terminal.say(...askLines(approval));
    if (state === 'waiting' && flags.has('no-wait')) throw new LeftWaiting({ ...outcome, request });
    try {
      await unlessInterrupted(signal, sleep(Math.min((now() - began) / 10, LONGEST_PAUSE_MS)));
      await pause();
      outcome = (await service.result(request)) ?? outcome;
    } catch (error) {
      if (error instanceof Interrupt && state === 'waiting') {
        error.advice = `The request still waits. Run the same command to follow it, or "pawl withdraw ${id}".`;
        error.isAwaitingApproval = true;
      }
      throw error;
    }
  }
  return outcome;
}
