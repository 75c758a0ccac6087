import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR, SECOND } from '../shared/base/index.ts';
import { languageOfEvents } from '../shared/config/manifest/expressions/evaluator.ts';
import { KINDS } from '../shared/providers/kinds.ts';
import { problemsIn } from '../shared/service/events/incoming.ts';
import { PawlError } from './error.ts';
import { httpRoute, platformRoute, type Route } from './routes.ts';
import type {
  Client,
  Destination,
  EventAttributes,
  EventData,
  Outcome,
  PawlEvent,
  Problem,
  WaitOptions,
} from './types.ts';

export type {
  Client,
  CompiledStack,
  Destination,
  EventData,
  Manifest,
  Module,
  Outcome,
  PawlEvent,
  PawlService,
  Problem,
  Resource,
  Status,
} from './types.ts';
export { PawlError };

/** Failures in a row that a wait rides out. */
const MOST_FAILURES = 5;

/** @example createEvent('pawl.stack.destroy', { stack: 'analytics' }, { id: 'build-42' }) */
export function createEvent<Type extends keyof EventData>(
  type: Type,
  data: EventData[Type],
  { id = randomUUID(), source = 'pawl:client', time = new Date(), actor }: EventAttributes = {},
): PawlEvent<Type> {
  const stamp = typeof time === 'string' ? time : time.toISOString();
  return { specversion: '1.0', type, id, source, time: stamp, ...(actor ? { actor } : {}), data };
}

/** Everything that is wrong with an event, by intake's own rules. It needs no cloud and no deployment. */
export function validateEvent(event: unknown): Problem[] {
  return problemsIn(event, KINDS, languageOfEvents);
}

/** @example const pawl = await connect({ url: 'http://127.0.0.1:8080', token }) */
export async function connect(destination: Destination): Promise<Client> {
  const route = 'url' in destination ? httpRoute(destination) : await platformRoute(destination);
  return {
    service: route.service,
    async publish(event) {
      const problems = validateEvent(event);
      if (problems.length > 0) throw new PawlError(problems);
      await route.submit(JSON.parse(JSON.stringify(event)));
    },
    wait: (event, options = {}) => wait(route, event, options),
    close: () => route.close(),
  };
}

async function wait(
  route: Route,
  { id, source }: Pick<PawlEvent, 'id' | 'source'>,
  options: WaitOptions,
): Promise<Outcome> {
  const { timeoutMs = HOUR, signal, onApprovalNeeded } = options;
  const stop = AbortSignal.any([signal ?? new AbortController().signal]);
  const deadline = Date.now() + timeoutMs;
  let failures = 0;
  let awaited: string | undefined;
  for (let pause = 100; ; pause = Math.min(pause * 1.3, 2 * SECOND)) {
    try {
      const { result, stack, revision, errors, status, report, verdict, approval } =
        (await route.result({ id, source }, stop)) ?? {};
      if (result && result !== 'working' && result !== 'waiting')
        return { result, stack, revision, errors, status, report, verdict };
      const waiting = approval?.state === 'waiting' ? approval : undefined;
      if (waiting && waiting.id !== awaited) onApprovalNeeded?.(waiting);
      awaited = waiting?.id;
      failures = 0;
    } catch (error) {
      stop.throwIfAborted();
      const mayPass = error instanceof PawlError && ['unreachable', 'unavailable', 'store'].includes(error.code);
      if (!mayPass || ++failures === MOST_FAILURES) throw error;
    }
    if (Date.now() >= deadline) {
      const state = awaited ? `It waits for approval, as request ${awaited}` : 'The work goes on';
      throw new PawlError([{ code: 'deadline', message: `Event ${id} has no result after ${timeoutMs} ms. ${state}` }]);
    }
    await sleep(Math.min(pause * 2 ** failures, deadline - Date.now()), undefined, { signal: stop }).catch(() =>
      stop.throwIfAborted(),
    );
  }
}
