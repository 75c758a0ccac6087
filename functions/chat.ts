import { MINUTE, refuse } from '../shared/base/index.ts';
import { type Asking, askingOf, callerOf, cloudEventOf, tokenOf } from '../shared/chat/command.ts';
import { understand } from '../shared/chat/commands/index.ts';
import { keepCode, withCode } from '../shared/chat/confirm.ts';
import { canHear, follow } from '../shared/chat/follow.ts';
import {
  CHAT_SOURCE,
  type ChatMessage,
  chatMessageSchema,
  type Decision,
  jobs,
  KEEP_JOB_MS,
} from '../shared/chat/records.ts';
import { refusalOf } from '../shared/chat/refusal.ts';
import { aboutRequest, audit } from '../shared/engine/audit/log.ts';
import { FORMAT } from '../shared/engine/model/format.ts';
import { readMessage } from '../shared/engine/model/message.ts';
import type { Delivery, Runtime, Sending } from '../shared/engine/model/ports.ts';
import { untilWon } from '../shared/engine/runtime/tables.ts';
import { withScope } from '../shared/service/host.ts';

// Here, since a front end does not reach into the engine.
declare module '../shared/engine/index.ts' {
  interface Messages {
    chat: { queue: 'chat'; message: ChatMessage };
  }
}

/** Whoever asked has stopped expecting it. */
const STALE_MINUTES = 30;

/** Does what a command needs after its quick answer: decides once, then publishes the event and says the reply. */
export async function chat(runtime: Runtime, { body }: Delivery): Promise<void> {
  const { job } = readMessage(chatMessageSchema, body);
  const publish = (text: string): Promise<void> =>
    runtime.queue.send([{ queue: 'intake', message: JSON.parse(text), pinned: true }]);
  const asking = askingOf({ runtime, publish }, job);
  const table = jobs(runtime);
  const due = runtime.clock.now() + KEEP_JOB_MS;
  const row = await untilWon(
    async () =>
      (await table.get(job.id)) ??
      table.put(job.id, { ...(await decide(asking)), conversation: job.conversation, at: job.at }, undefined, due),
  );
  const { done, event, reply, unconfirmed, conversation, at } = row.value;
  if (done) return;

  if (row.value.refused) {
    // Not its text, which may set a sensitive variable.
    const about = aboutRequest({ source: CHAT_SOURCE, id: job.id, actor: job.actor }, callerOf(job));
    await audit(runtime, [job.id], {
      type: 'pawl.chat.command',
      outcome: 'rejected',
      ...about,
      reason: reply?.lines?.[0],
    });
  }
  if (unconfirmed) await keepCode(asking, unconfirmed);
  if (row.value.follow) await follow(runtime, row.value.follow, conversation);
  const sendings: Sending[] = [];
  if (event)
    sendings.push({
      queue: 'intake',
      message: withScope(cloudEventOf({ ...job, at }, event), job.scope, runtime.env, tokenOf(job)),
      pinned: true,
    });
  if (reply && canHear(conversation))
    sendings.push({
      queue: 'notify',
      message: { format: FORMAT, type: 'post', post: { id: job.id, conversation, reply } },
    });
  await runtime.queue.send(sendings);
  await table.put(
    job.id,
    { ...row.value, event: event && { type: event.type, data: {} }, done: true },
    row.version,
    due,
  );
  runtime.log('info', 'Chat command', { step: 'chat', actor: job.actor, event_id: job.id, type: event?.type });
}

async function decide(asking: Asking): Promise<Decision> {
  const { runtime, job } = asking;
  try {
    if (runtime.clock.now() - job.at > STALE_MINUTES * MINUTE)
      refuse('stale_event', `It waited for more than ${STALE_MINUTES} minutes. Send it again`);
    return withCode(asking, await understand(runtime.env, job).work(asking));
  } catch (error) {
    return refusalOf(job, error);
  }
}
