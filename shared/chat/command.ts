import { digest } from '../base/index.ts';
import { type Backend, CALLER_ATTRIBUTE, type InboundEvent, inProcess, type Runtime } from '../service/host.ts';
import { type PawlService, type Review, withTerms } from '../service/index.ts';
import { CHAT_SOURCE, type ChatEvent, type Decision, type Job } from './records.ts';
import { planLines } from './views.ts';

export interface Asking {
  /** For chat's own settings and tables. */
  runtime: Runtime;
  /** With the asker's scope. */
  service: PawlService;
  /** The same, but under a bot's own name, by which its requests are told from those that it may approve. */
  named: PawlService;
  job: Job;
}

export function askingOf(backend: Backend, job: Job): Asking {
  const caller = { scope: job.scope, chatUser: callerOf(job) };
  const named = inProcess(backend, { ...caller, name: tokenOf(job) });
  return { runtime: backend.runtime, service: inProcess(backend, caller), named, job };
}

/** The name of the token that sent the command, if one did. */
export function tokenOf({ conversation: { system, channel } }: Job): string | undefined {
  return system === 'bot' ? channel : undefined;
}

export type Work = (asking: Asking) => Promise<Decision>;

export interface Command {
  /** What follows its name. */
  usage: string;
  about: string;
  aliases?: string[];
  /**
   * - `store`: it reads the store only, and is answered in the response.
   * - `cloud`: it reads what may be slow, so the answer follows.
   * - `change`: the answer follows, and only operators may ask.
   */
  touches: 'store' | 'cloud' | 'change';
  /** Checks the words and does no I/O, so that a mistake is answered at once. Undefined if they do not fit `usage`. */
  read(words: string[]): Work | undefined;
}

/** The `read` of a command that takes one word after its name. */
export function oneWord(work: (asking: Asking, typed: string) => Promise<Decision>): Command['read'] {
  return ([typed, ...rest]) => (typed && rest.length === 0 ? (asking) => work(asking, typed) : undefined);
}

export function noWords(work: Work): Command['read'] {
  return (words) => (words.length === 0 ? work : undefined);
}

/** The bot's token, or the user whom the chat server vouches for. */
export function callerOf({ conversation: { system, channel }, user }: Job): string {
  return system === 'bot' ? channel : `${system}:${user}`;
}

export function cloudEventOf(job: Job, event: ChatEvent): InboundEvent {
  const { id, at, actor } = job;
  const sender = { actor, [CALLER_ATTRIBUTE]: callerOf(job) };
  return { specversion: '1.0', source: CHAT_SOURCE, id, time: new Date(at).toISOString(), ...sender, ...event };
}

/** Throws a `ValidationError` if the event is wrong, or beyond the asker's rights. */
export async function checked({ service, job }: Asking, event: ChatEvent): Promise<ChatEvent> {
  await service.validate(cloudEventOf(job, event));
  return event;
}

export function reviewed({ service, job }: Asking, event: ChatEvent): Promise<Review> {
  return service.review(cloudEventOf(job, event));
}

/** Shows the plan, and holds the event back until it is confirmed. */
export function toConfirm({ job }: Asking, title: string, { plan, terms }: Review, event: ChatEvent): Decision {
  // `may_delete` only repeats the changes.
  const asked = withTerms(event, { if_revision: terms.if_revision });
  return {
    event: withTerms(event, terms),
    reply: { title, lines: planLines(plan) },
    unconfirmed: { text: job.text, plan: digest(JSON.stringify([asked, plan.stack, plan.changes])) },
  };
}
