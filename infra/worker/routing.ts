import { isObject, jsonIn } from '../../shared/base/index.ts';
import { outerStackOf, type QueueName, STEPS, SWEEP_STACK } from '../../shared/engine/index.ts';

/** Each pool has its own share of a worker, so a slow receiver of events never holds up provisioning. */
export const POOLS = ['steps', 'requests', 'notices'] as const;
export type Pool = (typeof POOLS)[number];

export function poolOf(queue: QueueName): Pool {
  if (queue === 'notify') return 'notices';
  return STEPS.some((step) => step === queue) ? 'steps' : 'requests';
}

const LONGEST_STACK = 200;

/** The stack that a wake, an event, a notice or a dead letter is about. Empty if it names none. */
export function stackOf(message: unknown): string {
  if (!isObject(message)) return '';
  const stack = message.stack ?? stackInData(message) ?? stackInData(message.event);
  // A sweep and its deletes share one turn, and one command can work on them all.
  if (typeof stack === 'string' && stack.startsWith(SWEEP_STACK)) return SWEEP_STACK;
  if (typeof stack === 'string' || typeof stack === 'number')
    return outerStackOf(String(stack)).slice(0, LONGEST_STACK);
  return typeof message.body === 'string' ? stackOfText(message.body) : '';
}

export function stackOfText(body: string): string {
  return stackOf(jsonIn(body.trimStart()));
}

function stackInData(event: unknown): unknown {
  return isObject(event) && isObject(event.data) ? event.data.stack : undefined;
}
