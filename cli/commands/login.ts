import { realHost } from '../../infra/host.ts';
import { ProviderError } from '../../shared/base/index.ts';
import type { Invocation } from '../command.ts';
import { unlessInterrupted } from '../failure.ts';
import { groupHeader } from '../remote/bearer.ts';
import { LoginFile } from '../sign-in/file.ts';
import { deviceLogin, revoke } from '../sign-in/grants.ts';
import { callerWith, providerOf, serverIn } from '../sign-in/server.ts';
import { bold, dim, success, warning } from '../terminal/text.ts';

const TOKEN_WINS = warning('PAWL_TOKEN is set, and commands use that for as long as it is');

export const login = { run: (it: Invocation) => unlessInterrupted(it.signal, logIn(it)) };
export const logout = { run: logOut };

async function logIn({ env, terminal }: Invocation): Promise<number> {
  const [host, url, group] = [realHost(env), serverIn(env), groupHeader(env)];
  const file = new LoginFile(env, url);
  const provider = await providerOf(host, url);
  await file.prepare();
  const made = await deviceLogin(host, terminal, url, provider);
  // A login that the server refuses must not take the place of one that works.
  const caller = await callerWith(host, url, { authorization: `Bearer ${made.id_token}`, ...group });
  await file.locked(() => file.write(made));

  const others = caller.groups?.filter((group) => group !== caller.group) ?? [];
  terminal.result({ url, ...caller }, () => [
    success(`Logged in to ${url} as `, bold(caller.name), `, in the group ${caller.group}`),
    ...(others.length > 0 ? [dim(`To act in another, set PAWL_GROUP to ${others.join(' or ')}.`)] : []),
  ]);
  if (!made.refresh_token) {
    const end = new Date(made.expires_at).toISOString();
    terminal.say(warning(`The identity provider gave no refresh token, so this login ends at ${end}`));
  }
  if (env.PAWL_TOKEN?.trim()) terminal.say(TOKEN_WINS);
  return 0;
}

async function logOut({ env, terminal, signal }: Invocation): Promise<number> {
  const url = serverIn(env);
  const file = new LoginFile(env, url);
  const take = async (): ReturnType<LoginFile['read']> => {
    const last = await file.read();
    await file.remove();
    return last;
  };
  // A refresh that is under way would otherwise bring the file back.
  const ended = await unlessInterrupted(signal, (await file.read()) ? file.locked(take) : take());
  if (ended) {
    await revoke(realHost(env), ended).catch((error: unknown) => {
      if (!(error instanceof ProviderError)) throw error;
      terminal.say(warning(`The login is gone from this machine, and was not revoked. ${error.message}`));
    });
  }
  terminal.result({ url, logged_out: ended !== undefined }, () => [
    ended ? success(`Logged out of ${url}`) : `You are not logged in to ${url}`,
  ]);
  if (env.PAWL_TOKEN?.trim()) terminal.say(TOKEN_WINS);
  return 0;
}
