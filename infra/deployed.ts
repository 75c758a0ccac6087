// What the platforms on AWS and Google Cloud do alike.

import { randomUUID } from 'node:crypto';
import { type Host, ProviderError, refuse } from '../shared/base/index.ts';
import { showBytes } from '../shared/config/manifest/problems.ts';
import type { Queue, QueueName, Store } from '../shared/engine/index.ts';
import { KINDS } from '../shared/providers/kinds.ts';
import { EVENT_BYTES } from '../shared/service/events/envelope.ts';
import type { Platform } from './platform.ts';

interface TextQueue extends Queue {
  sendText(queue: QueueName, text: string, delayMs?: number): Promise<void>;
}

/** A deployment as the command line sees it. The functions run in the cloud, so there is no `work`. */
export function fromCommandLine(
  host: Host,
  { store, queue }: { store: Store & Pick<Platform, 'contents'>; queue: TextQueue },
  readOnly: boolean | undefined,
): Pick<Platform, 'runtime' | 'publish' | 'sendText' | 'contents'> {
  const ports = readOnly ? { store: onlyReading(store), queue: { send: refuseWrite } } : { store, queue };
  return {
    runtime: { ...host, ...ports, kinds: KINDS, worker: `cli/${randomUUID()}` },
    publish: readOnly ? refuseWrite : (eventText) => publishTo(queue, eventText),
    sendText: readOnly ? refuseWrite : (name, text, delayMs) => queue.sendText(name, text, delayMs),
    contents: () => store.contents(),
  };
}

export async function publishTo(queue: TextQueue, eventText: string): Promise<void> {
  if (Buffer.byteLength(eventText) > EVENT_BYTES)
    refuse('too_large', `The event is larger than ${showBytes(EVENT_BYTES)}`);
  await queue.sendText('intake', eventText);
}

/** A function is frozen once it answers, so a failure waits for the other calls. */
export async function allSent(calls: Promise<void>[]): Promise<void> {
  for (const result of await Promise.allSettled(calls)) if (result.status === 'rejected') throw result.reason;
}

function onlyReading(store: Store): Store {
  return {
    get: (key) => store.get(key),
    list: (partition, from, limit) => store.list(partition, from, limit),
    overdue: (now, limit) => store.overdue(now, limit),
    put: refuseWrite,
    remove: refuseWrite,
  };
}

async function refuseWrite(): Promise<never> {
  throw new ProviderError('store', 'The deployment was opened only for reading');
}
