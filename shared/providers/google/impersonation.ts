import * as z from 'zod';
import type { Channel } from '../../base/http/channel.ts';
import { httpUrl } from '../../base/http/url.ts';
import { type Host, jsonIn, MINUTE, ProviderError, USER_AGENT } from '../../base/index.ts';
import { stayInSimulator } from '../simulated.ts';
import { SCOPES, type Token } from './credentials.ts';
import { errorOf } from './errors.ts';

const ACCOUNT = 'GOOGLE_IMPERSONATE_SERVICE_ACCOUNT';
const ENDPOINT = 'GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT';
const ROOT = 'https://iamcredentials.googleapis.com/v1/';

/** Such a token lasts an hour. */
const RENEW_AFTER_MS = 55 * MINUTE;

const grant = z.object({ accessToken: z.string().regex(/^[!-~]+$/) });

/** The token of the service account that the settings ask to act as, or else the caller's own. */
export async function impersonate({ env, clock }: Host, channel: Channel, own: Token): Promise<Token> {
  const account = env[ACCOUNT]?.trim();
  if (!account) return own;
  if (!/^([\w.+-]+@[\w.-]+|\d+)$/.test(account))
    throw new ProviderError('credentials', `${ACCOUNT} must be the email of a service account`);
  const root = env[ENDPOINT]?.trim() || ROOT;
  if (!httpUrl(root)) throw new ProviderError('invalid', `${ENDPOINT} must be an address such as ${ROOT}`);
  stayInSimulator(env, `the account in ${ACCOUNT}`, root);
  const answer = await channel.send({
    method: 'POST',
    url: `${root.replace(/\/*$/, '/')}projects/-/serviceAccounts/${account}:generateAccessToken`,
    headers: { authorization: `Bearer ${own.value}`, 'content-type': 'application/json', 'user-agent': USER_AGENT },
    body: JSON.stringify({ scope: SCOPES }),
  });
  const value = answer.status < 300 && grant.safeParse(jsonIn(answer.body)).data?.accessToken;
  if (value) return { value, renewAt: clock.now() + RENEW_AFTER_MS };
  if (answer.status < 300) throw new ProviderError('cloud_error', 'IAM gave no token', { handling: 'retry' });
  const error = errorOf(answer, { title: 'IAM', changing: false, now: clock.now(), token: own.value });
  // Not passed on as it is: IAM's 404 for the account must not pass for the resource's.
  const code = error.handling === 'final' ? 'credentials' : error.problem.code;
  throw new ProviderError(code, `Cannot act as the account in ${ACCOUNT}. ${error.message}`, {
    handling: error.handling,
  });
}
