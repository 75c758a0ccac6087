import { setTimeout as sleep } from 'node:timers/promises';
import { bound, inProcess } from '../infra/hosting.ts';
import { jsonLog } from '../infra/log.ts';
import { openPlatform, type Platform } from '../infra/platform.ts';
import { didYouMean, type Log, ProviderError, refuse, SECOND, timingOf } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import {
  EVERYTHING,
  type PawlService,
  type Repeat,
  type StackInfo,
  type StackStatus,
} from '../shared/service/index.ts';
import type { Invocation } from './command.ts';
import { unlessInterrupted } from './failure.ts';
import { dim, warning } from './terminal/text.ts';

const WAITS_MS = [SECOND / 4, SECOND];
const LONGEST_RETRY_AFTER_MS = 30 * SECOND;

/** A command with its platform open. */
export interface Session extends Invocation {
  service: PawlService;
  /** Only to run the functions in this process, and to say where they run. */
  platform: Platform;
  now(): number;
  attend?: Attend;
}

/** Stands by for the provisioners and local files of a request that is about to be sent. */
export type Attend = (
  session: Session,
  requestId: string,
) => Promise<{ start(revision: number): void; stop(): Promise<void> }>;

export async function withSession<T>(
  invocation: Invocation,
  access: 'read' | 'write',
  work: (session: Session) => Promise<T>,
  log: Log = quietLog(invocation),
): Promise<T> {
  // A wrong setting is told now, and not by each step that meets it.
  timingOf(invocation);
  const platform = await openPlatform(invocation.env, { readOnly: access === 'read', log });
  platform.runtime.prompter = invocation.terminal;
  try {
    return await work({
      ...invocation,
      platform,
      service: serviceOn(platform, invocation, access),
      now: () => platform.runtime.clock.now(),
    });
  } finally {
    invocation.terminal.erase();
    await platform.close();
  }
}

/** Whoever can open the platform may do everything. */
function serviceOn(platform: Platform, invocation: Invocation, access: 'read' | 'write'): PawlService {
  return inProcess(platform, {
    scope: EVERYTHING,
    shell: {
      bind: (event, action) => unlessInterrupted(invocation.signal, bound(platform.runtime, event, action)),
      // Where the functions run elsewhere, a cloud that does not answer is usually one that this machine never sees.
      patience: (isOptional) => patienceOf(invocation, { ifUnreachable: !isOptional || platform.work !== undefined }),
      isUnattended: () => access === 'read' && platform.isAlone?.() === true,
    },
  });
}

/** Unless `PAWL_LOG` asks for the log, only what no record would show: a function that threw. */
function quietLog({ env, terminal }: Invocation): Log {
  if (env.PAWL_LOG) return jsonLog(env, { write: terminal.log });
  const told = new Set<string>();
  return (level, message, { reason } = {}) => {
    const text = typeof reason === 'string' ? `${message}: ${reason}` : message;
    if (!(level === 'error' || (level === 'warn' && reason)) || told.has(text)) return;
    told.add(text);
    terminal.say(warning(text));
  };
}

export async function existingStack(session: Session, name: string): Promise<StackInfo> {
  const found = await session.service.stack(name);
  if (found) return found;
  const names = (await session.service.stacks()).map(({ stack }) => stack);
  const listing = names.length > 0 ? '. "pawl status" lists them' : '';
  const hint = didYouMean(name, names) || `${listing}. If the state was lost, "pawl sweep --adopt" finds its stacks`;
  return refuse('not_found', `There is no stack ${quote(name)} ${whereStateIs(session)}${hint}`);
}

export async function stackNamed({ service }: Session, name: string): Promise<StackInfo> {
  return (await service.stack(name)) ?? gone(name);
}

export async function statusNamed({ service }: Session, name: string): Promise<StackStatus> {
  return (await service.status(name)) ?? gone(name);
}

function gone(name: string): never {
  throw new ProviderError('store', `The record of stack ${name} has gone from the store`);
}

export function whereStateIs({ platform, env }: Session): string {
  return platform.name === 'local' ? `in the state folder ${env.PAWL_STATE || '.pawl'}` : `on ${platform.name}`;
}

/** Gives a read that was slow, cut or throttled two more tries. The first such failure is told. */
function patienceOf({ terminal, signal }: Invocation, { ifUnreachable = true } = {}): Repeat {
  let hasTold = false;
  return async (work) => {
    for (const waitMs of WAITS_MS) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof ProviderError) || error.handling !== 'retry') throw error;
        const { retryAfterMs = 0, problem } = error;
        if (retryAfterMs > LONGEST_RETRY_AFTER_MS || (problem.code === 'unreachable' && !ifUnreachable)) throw error;
        if (!hasTold) terminal.say(dim(`Trying again after this: ${problem.message}`));
        hasTold = true;
        await sleep(waitMs + retryAfterMs, undefined, { signal });
      }
    }
    return work();
  };
}
