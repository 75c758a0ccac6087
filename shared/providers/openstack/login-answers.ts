// What a person types for a login, and what is kept of it. Nothing here outlives the process.

import {
  cachePer,
  getOrAdd,
  type HttpAnswer,
  type JsonObject,
  type Prompter,
  ProviderError,
} from '../../base/index.ts';
import { cloudName, settingName } from './config.ts';
import { OIDC_ENDPOINTS } from './scope.ts';
import type { Attempt } from './token.ts';

/** With the user, these tell one login from another. The project does not. */
const WHO = ['password', 'username', 'identity_provider', 'protocol', 'client_id', 'access_token', ...OIDC_ENDPOINTS];

const everyonesAnswers = cachePer((_: object) => new Map<string, Answers>());

export function answersFor({ host, config, credentials: { keystone, user, grant } }: Attempt): Answers {
  const key = JSON.stringify([keystone, user, grant, WHO.map((setting) => config.values[setting])]);
  return getOrAdd(everyonesAnswers(host.prompter ?? host), key, () => new Answers());
}

/** `needs` completes "The login …". */
export function prompterFor({ host, config }: Attempt, needs: string, advice: string): Prompter {
  if (host.prompter?.canAsk) return host.prompter;
  const lack = `The login to ${cloudName(config)} ${needs}, and Pawl has no terminal to ask at`;
  const lasting = 'For a server, a function or a script, use an application credential';
  throw new ProviderError('credentials', `${lack}. ${advice}. ${lasting}`);
}

export class Answers {
  /** The Keystone token that a passcode or a visit to a browser gave. */
  kept: { id: string; scope?: JsonObject } | undefined;
  #typedPassword: string | undefined;
  /** Keystone counts a stale passcode as a failed login, and may lock the account. */
  readonly #spent = new Set<string>();
  #lastLogin: Promise<unknown> = Promise.resolve();

  /** One login at a time, so that the second can use what the first was told. */
  inTurn<T>(logIn: () => Promise<T>): Promise<T> {
    const result = this.#lastLogin.then(logIn);
    this.#lastLogin = result.catch(() => {});
    return result;
  }

  async password(attempt: Attempt): Promise<string> {
    const { config } = attempt;
    if (config.values.password) return config.values.password;
    const advice = `Set ${settingName(config, 'password')}`;
    this.#typedPassword ??= await ask(attempt, 'Password', prompterFor(attempt, 'needs a password', advice));
    return this.#typedPassword;
  }

  async passcode(attempt: Attempt): Promise<string> {
    const given = digitsOf(attempt.config.values.passcode ?? '');
    if (given && !this.#spent.has(given)) return given;
    const needs =
      given || this.kept ? 'needs a new passcode, as each works once' : 'needs a passcode as a second factor';
    const prompter = prompterFor(attempt, needs, 'Run the command at one, or set OS_PASSCODE to a fresh passcode');
    return digitsOf(await ask(attempt, this.kept ? 'New passcode' : 'Passcode', prompter));
  }

  /** Notes the answer to a request that held the password, this passcode or both. */
  judged({ status, headers }: HttpAnswer, passcode: string): void {
    if (status >= 500 || status === 429) return;
    this.#spent.add(passcode);
    if (status >= 400 && !headers['openstack-auth-receipt']) this.#typedPassword = undefined;
  }
}

/** Apps show a passcode in groups. */
const digitsOf = (passcode: string): string => passcode.replace(/\s/g, '');

async function ask({ config }: Attempt, what: string, prompter: Prompter): Promise<string> {
  const { username, user_id: id } = config.values;
  const answer = await prompter.askSecret(`${what} of ${username ?? id} for ${cloudName(config)}:`);
  if (answer.trim()) return answer;
  throw new ProviderError('credentials', `No ${what.toLowerCase()} was given for ${cloudName(config)}`);
}
