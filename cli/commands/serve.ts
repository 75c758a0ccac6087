import { resumeAll } from '../../infra/hosting.ts';
import { serveHttp } from '../../infra/local/http.ts';
import { jsonLog } from '../../infra/log.ts';
import type { Platform } from '../../infra/platform.ts';
import { drain, drainMsOf } from '../../infra/worker/drain.ts';
import { startSchedule } from '../../infra/worker/schedule.ts';
import { replyOrigins } from '../../shared/chat/settings.ts';
import { readTemplates } from '../../shared/chat/templates.ts';
import { sinksOf } from '../../shared/notify/sinks.ts';
import { signInOf } from '../../shared/service/sign-in/settings.ts';
import { tokensOf } from '../../shared/service/token.ts';
import type { Invocation } from '../command.ts';
import { untilInterrupted } from '../failure.ts';
import { portOf } from '../operands.ts';
import { withPolicies } from '../policies.ts';
import { type Session, whereStateIs, withPlatform } from '../session.ts';
import { bold, dim } from '../terminal/text.ts';

const DEFAULT_PORT = 8080;

export async function run(invocation: Invocation): Promise<number> {
  const port = portOf(invocation.flags, DEFAULT_PORT);
  invocation.terminal.stopAsking();
  const log = jsonLog(invocation.env, { write: invocation.terminal.log });
  return withPlatform(await withPolicies(invocation), 'write', (session) => serve(session, port), log);
}

async function serve(session: Session & { platform: Platform }, port: number): Promise<number> {
  const { platform, terminal, flags, env, signal } = session;
  const { runtime } = platform;
  const tokens = tokensOf(env);
  // A mistake in a setting is told now, and not when the first event or command meets it.
  const signIn = signInOf(env);
  sinksOf(env);
  replyOrigins(env);
  await readTemplates(env);
  const drainMs = drainMsOf(env);
  const server = await serveHttp(platform, { port, host: flags.get('host'), stopping: signal });
  let stopSchedule: (() => void) | undefined;
  try {
    if (platform.work) stopSchedule = startSchedule(platform);
    terminal.result({ url: server.url }, () => [
      ['Pawl is listening on ', bold(server.url), dim(` with the stacks ${whereStateIs(session)}`)],
    ]);
    if (tokens.length === 0 && !signIn) runtime.log('warn', 'PAWL_TOKEN is not set, so HTTP takes no events');
    if (platform.work) await resumeAll(platform);
    const working = platform.work?.(signal, { stopMs: drainMs }) ?? untilInterrupted(signal);
    await Promise.race([working, untilInterrupted(signal)]);
    stopSchedule?.();
    runtime.log('info', 'Draining. A second signal stops it at once', { within_ms: drainMs });
    await drain(server, working, drainMs);
    runtime.log('info', 'Stopped. Unfinished work goes on at another server, or at the next start');
    return 0;
  } finally {
    stopSchedule?.();
    await server.close();
  }
}
