import { bound, inProcess } from '../infra/hosting.ts';
import { jsonLog } from '../infra/log.ts';
import { openPlatform, type Platform } from '../infra/platform.ts';
import { didYouMean, type Log, ProviderError, refuse, timingOf } from '../shared/base/index.ts';
import { quote } from '../shared/config/manifest/problems.ts';
import {
  EVERYTHING,
  type Origin,
  type PawlService,
  patiently,
  type StackInfo,
  type StackStatus,
} from '../shared/service/index.ts';
import { actorOf } from './actor.ts';
import type { Invocation } from './command.ts';
import { unlessInterrupted } from './failure.ts';
import { isRemote } from './remote/url.ts';
import { dim, warning } from './terminal/text.ts';

/** A command with its way to the service. */
export interface Session extends Invocation {
  service: PawlService;
  /** Only to run the functions in this process. A command that talks to a server has none. */
  platform?: Platform;
  /** The platform's name, or the server's address. */
  name: string;
  now(): number;
  attend?: Attend;
}

/** Stands by for the provisioners and local files of a request that is about to be sent. */
export type Attend = (
  session: Session,
  request: Origin,
) => Promise<{ start(revision: number): void; stop(): Promise<void> }>;

/** With the server in `PAWL_URL`, or else with this machine's platform. */
export async function withSession<T>(
  invocation: Invocation,
  access: 'read' | 'write',
  work: (session: Session) => Promise<T>,
): Promise<T> {
  if (!isRemote(invocation.env)) return withPlatform(invocation, access, work);
  try {
    return await work(await (await import('./remote/session.ts')).remoteSession(invocation));
  } finally {
    invocation.terminal.erase();
  }
}

/** For a command that needs the platform itself, whatever `PAWL_URL` says. */
export async function withPlatform<T>(
  invocation: Invocation,
  access: 'read' | 'write',
  work: (session: Session & { platform: Platform }) => Promise<T>,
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
      name: platform.name,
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
    patience: (isOptional) =>
      patiently({
        // Where the functions run elsewhere, a cloud that does not answer is usually one that this machine never sees.
        ifUnreachable: !isOptional || platform.work !== undefined,
        onRetry: (message) => invocation.terminal.say(dim(`Trying again after this: ${message}`)),
        signal: invocation.signal,
      }),
    shell: {
      actor: actorOf(invocation.env),
      bind: (event, action) => unlessInterrupted(invocation.signal, bound(platform.runtime, event, action)),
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

export function whereStateIs({ name, env }: Pick<Session, 'name' | 'env'>): string {
  return name === 'local' ? `in the state folder ${env.PAWL_STATE || '.pawl'}` : `on ${name}`;
}
