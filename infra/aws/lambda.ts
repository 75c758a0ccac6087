// The entry point of the bundle. Each export is the handler of one function in serverless.yml.
import { randomUUID } from 'node:crypto';
import type { Context, ScheduledEvent, SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { handle, loadFunction } from '../../functions/index.ts';
import { type Host, type Log, lazily, refuse, SECOND, timingOf } from '../../shared/base/index.ts';
import type { QueueName, Runtime } from '../../shared/engine/index.ts';
import { TICK } from '../../shared/jobs/cleanup/messages.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { realClock, realHost } from '../host.ts';
import { deployedKey } from '../key.ts';
import { jsonLog } from '../log.ts';
import { SETTINGS_OF } from '../setting-groups.ts';
import { runBatch } from './batch.ts';
import { deploymentOf } from './deployment.ts';
import type { HttpHandler } from './http.ts';
import { withMetrics } from './metrics.ts';
import { sqsOutlet } from './outlet.ts';
import { SqsQueue } from './queue.ts';
import { receive } from './receive.ts';
import { following, type Settings, settingsReader } from './settings.ts';
import { DynamoStore } from './store.ts';

/** The steps of one batch get their answers from DynamoDB within about this long of each other. */
const GATHER_MS = 15;
/** Half the functions' time-out. The rest is for the login and the reads that come before a change. */
const LONGEST_CALL_MS = 60 * SECOND;

const deployment = deploymentOf(process.env);
const clock = realClock(GATHER_MS);
const store = new DynamoStore(deployment);
const queue = new SqsQueue(deployment, store, clock, process.env.PAWL_AWS_INTAKE_URL);
const outlets = { sqs: sqsOutlet(deployment) };
const worker = `lambda/${randomUUID()}`;
const log = logFor(process.env);
const readSettings = readerFor(process.env.PAWL_AWS_SETTINGS);
const currentRuntime = following(readSettings, runtimeFor, { clock, log });

function readerFor(group: string | undefined): () => Promise<Settings> {
  if (group === 'http' || group === 'notify') return settingsReader(deployment, SETTINGS_OF[group]);
  return group === 'none' ? async () => ({}) : settingsReader(deployment);
}

function logFor(env: Host['env']): Log {
  const write = (line: string): void => void process.stdout.write(line);
  return withMetrics(jsonLog(env, { write }), deployment.name, write);
}

function runtimeFor(settings: Settings): Runtime {
  const env = { ...process.env, ...settings };
  if (timingOf({ env }).callMs > LONGEST_CALL_MS) {
    refuse(
      'invalid',
      `On AWS, PAWL_CALL_SECONDS is at most ${LONGEST_CALL_MS / SECOND}, to fit the functions' time-out`,
    );
  }
  return { ...realHost(env, logFor(env), clock), store, queue, outlets, kinds: KINDS, worker };
}

function consumerOf(name: QueueName): (event: SQSEvent, context: Context) => Promise<SQSBatchResponse> {
  return async ({ Records: records }, context) => {
    const batch = { name, records, sqs: deployment.sqs, queueUrl: await queue.urlOf(name), log };
    // Each message awaits it, so that settings that cannot be read fail them like any other fault.
    const loading = currentRuntime();
    // It may fail before any does, and Lambda ends a process for an unhandled rejection.
    loading.catch(() => {});
    return runBatch({ ...batch, remainingMs: context.getRemainingTimeInMillis() }, async (record) => {
      const runtime = await loading;
      const delivery = await receive({ queue, store, clock }, name, record);
      if (delivery) await handle(runtime, name, delivery);
    });
  };
}

export const intake = consumerOf('intake');
export const create = consumerOf('create');
export const poll = consumerOf('poll');
export const update = consumerOf('update');
export const detach = consumerOf('detach');
export const remove = consumerOf('delete');
export const check = consumerOf('check');
export const chat = consumerOf('chat');
export const notify = consumerOf('notify');
export const deadLetter = consumerOf('dead-letter');

/** Takes both its own queue and the schedule. */
export async function sweep(event: SQSEvent | ScheduledEvent, context: Context): Promise<SQSBatchResponse | undefined> {
  if ('Records' in event) return consumerOf('sweep')(event, context);
  const delivery = { id: event.id, body: JSON.stringify(TICK), queuedAt: Date.parse(event.time) };
  await handle(await currentRuntime(), 'sweep', delivery);
  return undefined;
}

/** The routes are loaded here, so that the other functions start without them. */
const routes = lazily(async () => {
  const publish = (text: string): Promise<void> => queue.sendText('intake', text);
  const confined = process.env.PAWL_AWS_SETTINGS === 'http' ? 'Deploy it with "--param commands=yes"' : undefined;
  return (await import('./http.ts')).httpHandler(async () => {
    const runtime = await currentRuntime();
    const key = async (): Promise<string> =>
      deployedKey(runtime.env.PAWL_KEY, `write it to the parameter /${deployment.name}/PAWL_KEY`);
    return { runtime, publish, key, confined };
  }, log);
});

export const http: HttpHandler = async (event) => (await routes())(event);

const OWN_CODE: Record<string, () => Promise<unknown>> = {
  intake: () => loadFunction('intake'),
  sweep: () => loadFunction('sweep'),
  check: () => loadFunction('check'),
  chat: () => loadFunction('chat'),
  notify: () => loadFunction('notify'),
  deadLetter: () => loadFunction('dead-letter'),
  // Node loads the classes of `fetch`, on which the routes are built, when one is first used.
  http: () => Promise.all([routes(), new Response('').arrayBuffer()]),
};

// A function loads its own code as it starts, when Lambda gives it more CPU than it does for an event.
await OWN_CODE[process.env._HANDLER?.split('.').pop() ?? '']?.();
