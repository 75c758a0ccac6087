// What a worker needs of a queue, and what becomes of a message that was not handled.

import { MINUTE, SECOND } from '../../shared/base/index.ts';
import {
  type DeadLetter,
  type Delivery,
  FORMAT,
  type Queue,
  type QueueName,
  type Sending,
} from '../../shared/engine/index.ts';
import { type Pool, stackOf } from './routing.ts';

const MOST_FAILURES = 5;
/** Far more than anybody kills a command by hand, yet a message that crashes its worker does not do so for ever. */
const MOST_DEATHS = 25;
/** From here on, a dead worker's messages come back spread out, so that one that kills it does not condemn the rest. */
const SUSPICIOUS_DEATHS = 5;

/** A message that a worker holds. */
export interface Taken {
  row: number | string;
  queue: QueueName;
  pool: Pool;
  /** The lane that it waited in. */
  stack: string;
  queuedAt: number;
  holder: string;
  failures: number;
  deaths: number;
  body: string;
}

/** The messages of one queue that are due and that nobody holds. */
export interface Backlog {
  queue: QueueName;
  count: number;
  oldest: number;
}

/** The messages of one stack in one pool wait in a lane, and the lanes take turns. */
export interface WorkQueue extends Queue {
  /** How often to look for other processes' messages, and for those of workers that have ended. */
  readonly pace: { lookMs: number; reclaimMs: number };
  /** Sends text as it is, readable or not. With `worker`, no other takes it while that one lives. */
  sendText(queue: QueueName, body: string, worker?: string, delayMs?: number): Promise<void>;
  /** Calls `listener` whenever this process has sent something, until the returned function is called. */
  onSend(listener: () => void): () => void;
  /** When `take` will next find something. Infinity if nothing waits. */
  nextDue(pool: Pool, stacks?: readonly string[], worker?: string): Promise<number>;
  /** Up to `limit` due messages, shared evenly between the stacks whose turn it is, about `batch` or more to each. */
  take(holder: string, pool: Pool, limit: number, stacks?: readonly string[], batch?: number): Promise<Taken[]>;
  acknowledge(message: Taken): Promise<void>;
  /** Delivers it again later or, after too many failures, makes it a dead letter. */
  fail(message: Taken, reason: string): Promise<'again' | 'dead'>;
  /** Whether a function's error must end the worker, and is no failure of its message. */
  isFatal(error: unknown): boolean;
  /** Frees the messages of workers that have ended. */
  reclaim(self: string, hasEnded: (worker: string) => boolean): Promise<void>;
  backlog(): Promise<Backlog[]>;
}

/** Either the message, to deliver again after a delay, or the dead letter that takes its place. */
export type Fate = { again: Taken; delayMs: number } | { letter: DeadLetter };

/** What a worker has published waits in a lane of its own, as only it knows which cloud and secrets were meant. */
export const laneOfWorker = (worker: string): string => `~${worker}`;

export function laneOf({ message, pinned }: Sending, sender: string | undefined): string {
  return pinned && sender ? laneOfWorker(sender) : stackOf(message);
}

export function deliveryOf({ row, queuedAt, body }: Taken): Delivery {
  // The time keeps ids apart when a restored backup numbers its rows again.
  return { id: `${queuedAt.toString(36)}-${row}`, body, queuedAt };
}

export function afterFailure(message: Taken, reason: string): Fate {
  const failures = message.failures + 1;
  if (failures >= MOST_FAILURES && message.queue !== 'dead-letter')
    return deadLetter(message, `${failures} deliveries failed, the last with: ${reason}`);
  return { again: { ...message, failures }, delayMs: backoffMs(failures) };
}

export function afterDeath(message: Taken): Fate {
  const deaths = message.deaths + 1;
  if (deaths >= MOST_DEATHS && message.queue !== 'dead-letter')
    return deadLetter(message, `${deaths} workers ended while they were handling it`);
  return { again: { ...message, deaths }, delayMs: deaths < SUSPICIOUS_DEATHS ? 0 : Math.random() * 2 * SECOND };
}

function deadLetter(message: Taken, reason: string): Fate {
  const { id: messageId, body, queuedAt } = deliveryOf(message);
  return { letter: { format: FORMAT, type: 'dead-letter', queue: message.queue, body, reason, messageId, queuedAt } };
}

/** Up to 0.5, 2, 8 and 32 seconds, and at most five minutes. The jitter parts messages that failed together. */
function backoffMs(failures: number): number {
  return Math.min(0.5 * SECOND * 4 ** (failures - 1), 5 * MINUTE) * (0.75 + Math.random() / 4);
}
