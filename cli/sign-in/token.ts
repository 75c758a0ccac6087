import { realHost } from '../../infra/host.ts';
import { cachePer, MINUTE, ProviderError, SECOND } from '../../shared/base/index.ts';
import { ServerError } from '../../shared/service/http/protocol.ts';
import type { Invocation } from '../command.ts';
import { unlessInterrupted } from '../failure.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { dim } from '../terminal/text.ts';
import { LoginFile } from './file.ts';

/** How long a command that is under way waits for a provider that is down. */
const PATIENCE_MS = 5 * MINUTE;
const PAUSE_MS = 2 * SECOND;

type Command = Pick<Invocation, 'env' | 'terminal' | 'signal'>;

/** A command has one terminal, and its calls share one refresh. */
const stateOf = cachePer((_: Terminal): { isUnderWay?: boolean; refreshing?: Promise<string | undefined> } => ({}));

/** The token of the user's login to `url`, refreshed if it is about to expire. Undefined if there is no login. */
export async function loginToken(url: string, command: Command): Promise<string | undefined> {
  const state = stateOf(command.terminal);
  const file = new LoginFile(command.env, url);
  const login = await file.read();
  let token = login?.id_token;
  if (login && Date.now() >= login.refresh_at) {
    state.refreshing ??= patiently(command, state.isUnderWay ? PATIENCE_MS : 0, () =>
      file.locked(() => refresh(file, command)),
    ).finally(() => {
      state.refreshing = undefined;
    });
    token = await unlessInterrupted(command.signal, state.refreshing);
  }
  state.isUnderWay = true;
  return token;
}

async function refresh(file: LoginFile, { env }: Command): Promise<string | undefined> {
  // Another command may have done it meanwhile.
  const login = await file.read();
  if (!login || Date.now() < login.refresh_at) return login?.id_token;
  const isValid = (): boolean => Date.now() < login.expires_at;
  const expired = `Your login to ${login.url} has expired. Run "pawl login"`;
  if (!login.refresh_token) {
    if (isValid()) return login.id_token;
    throw new ServerError('credentials', expired);
  }
  const { refreshed } = await import('./grants.ts');
  const next = await refreshed(realHost(env), login, login.refresh_token).catch((error: unknown) => {
    if (!(error instanceof ProviderError)) throw error;
    if (error.handling !== 'retry') throw new ServerError('credentials', `${expired}. ${error.message}`);
    if (!isValid()) throw error;
  });
  if (next) await file.write(next);
  return (next ?? login).id_token;
}

async function patiently<T>({ terminal }: Command, patienceMs: number, work: () => Promise<T>): Promise<T> {
  const end = Date.now() + patienceMs;
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ProviderError) || error.handling !== 'retry') throw error;
      const reason = `Your login cannot be refreshed. ${error.message}`;
      if (Date.now() >= end) throw new ServerError('unreachable', reason);
      if (tries === 0) terminal.say(dim(`${reason}. Trying again…`));
      await terminal.sleep(PAUSE_MS);
    }
  }
}
