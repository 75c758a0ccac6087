import { wake } from '../../infra/hosting.ts';
import { type JsonObject, ProviderError, refuse, ValidationError } from '../../shared/base/index.ts';
import {
  type PlannedChange,
  type RequestOutcome,
  type ResourceProgress,
  ServerError,
  type StackStatus,
} from '../../shared/service/index.ts';
import { Interrupt } from '../failure.ts';
import { type Session, stackNamed, statusNamed } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { orWaiting } from './approval.ts';
import { outgoing } from './event.ts';
import { type Accepted, adviceFor, follow, submit } from './follow.ts';

const ROUNDS = 4;

export interface Outcome extends Accepted, Pick<RequestOutcome, 'superseded_by'> {
  /** `accepted`: the command did not wait. */
  result: RequestOutcome['result'] | 'accepted';
  status: StackStatus;
  parts: ResourceProgress[];
  isById: boolean;
  tookMs: number;
  /** What to do after a failure, if not to run the command again. */
  advice?: string;
}

/**
 * The path of every command that changes something, on every platform. `prepare` checks, shows and asks, and gives
 * the event. If the stack moves on between that and intake, it is called again, unless `mayRepeat` is false.
 */
export async function change(session: Session, prepare: () => Promise<JsonObject>, mayRepeat = true): Promise<Outcome> {
  if (session.attend && session.flags.has('no-wait'))
    refuse('invalid', 'Provisioners and local files need this command until the end. Leave out --no-wait');
  for (let round = 1; ; round++) {
    // Filled in here, since the result is judged by the very event that was sent.
    const event = await orWaiting(session, outgoing(session, await prepare()));
    session.signal.throwIfAborted();
    const started = session.now();
    const attending = await session.attend?.(session, { source: String(event.source), id: String(event.id) });
    try {
      const accepted = await submit(session, event);
      attending?.start(accepted.revision);
      return await awaitOutcome(session, event, accepted, started);
    } catch (error) {
      if (error instanceof Interrupt && !error.isAwaitingApproval) error.advice = adviceFor(session);
      if (error instanceof ServerError)
        session.terminal.say(dim('If the server has taken the request, the work goes on there.'));
      if (!hasMovedOn(error) || !mayRepeat || round === ROUNDS) throw error;
      session.terminal.say(dim('Another request came first, so Pawl looks again.'));
    } finally {
      await attending?.stop();
    }
  }
}

/** A rename takes no step, and an import may end as an update, so only the plan knows of them. */
export function notePlanned({ parts }: Outcome, changes: PlannedChange[]): void {
  const actions = new Map(changes.map(({ resource, action }) => [resource, action]));
  for (const part of parts) {
    const action = actions.get(part.name);
    if (part.result === 'unchanged' && action === 'rename') part.result = 'renamed';
    if (part.result === 'updated' && action === 'import') part.result = 'imported';
  }
}

export function hasMovedOn(error: unknown): boolean {
  return (
    error instanceof ValidationError &&
    error.problems.some(({ code }) => code === 'revision_mismatch' || code === 'stale_event')
  );
}

async function awaitOutcome(
  session: Session,
  event: JsonObject,
  accepted: Accepted,
  started: number,
): Promise<Outcome> {
  const { service, platform, flags } = session;
  const { request, stack, revision } = accepted;
  if (platform) await wake(platform, stack, started);
  const known = { ...accepted, isById: (await stackNamed(session, stack)).by_id };
  if (flags.has('no-wait'))
    return { ...known, result: 'accepted', status: await statusNamed(session, stack), parts: [], tookMs: 0 };
  // Yet another request may set the stack to work again before the result is read.
  for (;;) {
    const parts = await follow(session, stack, revision, started);
    const tookMs = session.now() - started;
    const { result, status, superseded_by } = (await service.result(request, { event, at: started })) ?? {};
    if (!result) throw new ProviderError('store', 'The receipt of the request has gone from the store');
    if (status) return { ...known, result, status, superseded_by, parts, tookMs };
  }
}
