import { isLoopback } from '../../shared/base/http/url.ts';
import { getOrAdd } from '../../shared/base/index.ts';
import { stayInSimulator } from '../../shared/providers/simulated.ts';
import { overHttp } from '../../shared/service/http/client.ts';
import { Connection, serverUrl } from '../../shared/service/http/connection.ts';
import type { Invocation } from '../command.ts';
import type { Session } from '../session.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { dim } from '../terminal/text.ts';
import { bearerFor, groupHeader } from './bearer.ts';

type Reached = Pick<Session, 'service' | 'name' | 'now'>;

/** A command may open several sessions, and has one terminal. */
const reached = new WeakMap<Terminal, Promise<Reached>>();

/** A session with the server in `PAWL_URL`. */
export async function remoteSession(invocation: Invocation): Promise<Session> {
  return { ...invocation, ...(await getOrAdd(reached, invocation.terminal, () => reach(invocation))) };
}

async function reach(invocation: Invocation): Promise<Reached> {
  const { env, signal, terminal } = invocation;
  const url = serverUrl(env.PAWL_URL ?? '', 'PAWL_URL');
  // A server that was started in the same shell uses the simulator.
  if (!isLoopback(new URL(url))) stayInSimulator(env, `the server ${url}`);
  const connection = new Connection({
    url,
    env,
    signal,
    bearer: () => bearerFor(url, invocation),
    headers: groupHeader(env),
    tokenAdvice: env.PAWL_TOKEN?.trim() ? undefined : 'Run "pawl login"',
    onWait: (reason) => terminal.say(dim(`${reason}. Trying again…`)),
  });
  const service = overHttp(connection);
  // An event's time orders it among those of other machines, so the server's clock must be known before the first.
  await service.health();
  return { service, name: url, now: () => connection.now() };
}
