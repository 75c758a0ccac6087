import { setTimeout as sleep } from 'node:timers/promises';
import { hasEventsToSend } from '../../infra/hosting.ts';
import type { WorkOptions } from '../../infra/platform.ts';
import { type JsonObject, ProviderError, SECOND, ValidationError } from '../../shared/base/index.ts';
import type { Origin, ResourceProgress, Taken } from '../../shared/service/index.ts';
import { Interrupt } from '../failure.ts';
import { type Session, stackNamed } from '../session.ts';
import { dim } from '../terminal/text.ts';
import { FRAME_MS, Progress } from '../views/progress.ts';
import { byName } from '../views/words.ts';
import { awaitDecision } from './approval.ts';
import { outgoing } from './event.ts';

/** How often one record is read, and all of a stack's. A store elsewhere is slower, and charges for each read. */
const PACE = { here: { lookMs: 10, scanMs: 150 }, elsewhere: { lookMs: 250, scanMs: SECOND } };
/** Reading every record takes at most one part in this many of the time, however large the stack. */
const SCAN_SHARE = 25;
const DRAIN_MS = 2 * SECOND;
const SLOW_INTAKE_MS = 10 * SECOND;

export interface Accepted {
  request: Origin;
  stack: string;
  revision: number;
}

/**
 * Submits the event and waits for intake. Throws a `ValidationError` if it is rejected. No step runs yet, so none acts
 * on what this replaces.
 */
export async function submit(session: Session, event: JsonObject): Promise<Accepted> {
  const { stack: named, ...request } = await session.service.submit(outgoing(session, event));
  // A check's first step must find this process among those that could take it.
  const worksOn = event.type === 'pawl.check' ? undefined : named;
  const { accepted, errors = [], stack = '', revision = 0 } = await takenIn(session, request, worksOn);
  if (!accepted) throw new ValidationError(errors);
  return { request, stack, revision };
}

/** Waits until intake has accepted or rejected the request. Throws if it has become a dead letter. */
export function takenIn(
  session: Session,
  request: Origin,
  stack: string | undefined,
  ask = (): Promise<Taken | undefined> => session.service.result(request),
): Promise<Taken> {
  const { name, terminal, now } = session;
  const began = now();
  let slowLooks = 0;
  return working(session, { stacks: stack ? [stack] : [], intakeOnly: true }, async (pause) => {
    for (; ; await pause()) {
      const outcome = await ask();
      if (outcome?.approval) return awaitDecision(session, request, outcome, pause);
      if (outcome) return outcome;
      if (now() <= began + (slowLooks + 1) * SLOW_INTAKE_MS) continue;
      await throwIfDead(session, request, began);
      if (slowLooks++ === 0) terminal.say(dim(`The event is queued, and intake on ${name} has yet to take it.`));
    }
  });
}

/** A request that failed on every delivery gets no receipt. */
async function throwIfDead({ service }: Session, request: Origin, since: number): Promise<void> {
  const { id, reason } = (await service.letterOf(request, since)) ?? {};
  if (id === undefined) return;
  const message = `Intake gave up on the request: ${reason}. Run the command again, and discard this try with "pawl dead-letters ${id} --discard"`;
  throw new ProviderError('dead_letter', message);
}

/** Works on the stack and shows its progress, until its phase is no longer `working`. Gives each resource's part in that. */
export function follow(session: Session, name: string, revision: number, started: number): Promise<ResourceProgress[]> {
  const { service, terminal } = session;
  const progress = new Progress(terminal, started);
  const update = async (): Promise<ResourceProgress[]> => {
    const parts = (await service.progress(name, revision)).sort((a, b) => byName(a.name, b.name));
    progress.update(parts);
    return parts;
  };
  return working(session, { stacks: [name] }, async (pause) => {
    let [scanAt, drawAt] = [session.now() + paceOf(session).scanMs, 0];
    try {
      while ((await stackNamed(session, name)).phase === 'working') {
        const now = session.now();
        if (now >= scanAt) {
          await update();
          scanAt = now + Math.max(paceOf(session).scanMs, (session.now() - now) * SCAN_SHARE);
        }
        if (now >= drawAt) {
          progress.tick(now);
          drawAt = now + FRAME_MS;
        }
        await pause();
      }
      const parts = await update();
      await drain(session, name, pause);
      return parts;
    } finally {
      progress.finish(session.now());
    }
  });
}

/** Gives the stack's outbound events a moment to leave. Any that are left go with the next command. */
export async function drain({ platform, now }: Session, name: string, pause: () => Promise<void>): Promise<void> {
  const deadline = now() + DRAIN_MS;
  while (platform && now() < deadline && (await hasEventsToSend(platform, name))) await pause();
}

/** Runs the functions beside `watch`, where they run in this process. `pause` throws on Ctrl-C, or if they fail. */
export async function working<T>(
  session: Session,
  options: WorkOptions,
  watch: (pause: () => Promise<void>) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const work = session.platform?.work?.(stop.signal, options).catch((error: unknown) => stop.abort(error));
  try {
    return await watch(async () => {
      await sleep(paceOf(session).lookMs);
      // Whatever is waited for has been sent.
      if (session.signal.reason instanceof Interrupt) session.signal.reason.advice = adviceFor(session);
      session.signal.throwIfAborted();
      stop.signal.throwIfAborted();
    });
  } finally {
    stop.abort();
    await work;
  }
}

export function adviceFor({ platform, name }: Session): string {
  return platform?.work
    ? 'Nothing is lost. To carry on, run the same command again, or "pawl serve".'
    : `The work goes on, on ${name}. To follow it, run "pawl status" or the same command again.`;
}

function paceOf({ platform }: Session): { lookMs: number; scanMs: number } {
  return platform?.work ? PACE.here : PACE.elsewhere;
}
