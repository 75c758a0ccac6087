// OpenID Connect: an identity provider gives a token, for which Keystone gives an unscoped one of its own.

import {
  awaitConfirmation,
  DEVICE_GRANT,
  deviceIn,
  discoveryIn,
  type Form,
  faultIn,
  isPassing,
  pkce,
  whatWasSaid,
} from '../../base/http/oauth.ts';
import { httpUrl, path } from '../../base/http/url.ts';
import { type HttpAnswer, isObject, ProviderError } from '../../base/index.ts';
import { cloudName, settingName } from './config.ts';
import { errorOf, parseJson } from './errors.ts';
import { JSON_HEADERS } from './headers.ts';
import { type Answers, prompterFor } from './login-answers.ts';
import { onwardFrom, publicDocument } from './public-document.ts';
import { type Attempt, callKeystone, isTokenText } from './token.ts';

export const worksOnce = ({ config, credentials: { grant } }: Attempt): boolean =>
  grant === 'deviceauthz' || (grant === 'password' && Boolean(config.values.idp_otp_key));

export async function federatedToken(attempt: Attempt, answers: Answers): Promise<string> {
  const { host, config, credentials } = attempt;
  const { identity_provider: provider = '', protocol = '' } = config.values;
  const secret = await providersToken(attempt, answers);
  const url = credentials.keystone + path`/OS-FEDERATION/identity_providers/${provider}/protocols/${protocol}/auth`;
  const headers = { ...JSON_HEADERS, authorization: `Bearer ${secret}` };
  const answer = await callKeystone(attempt, { method: 'POST', url, headers });
  const id = answer.headers['x-subject-token'];
  if (answer.status < 300 && id) return id;

  const error = errorOf(answer, { service: 'Keystone', changing: false, now: host.clock.now(), secret });
  if (answer.status >= 500 || error.problem.code === 'busy') throw error;
  const isGiven = credentials.grant === 'accesstoken';
  const keys = ['identity_provider', 'protocol', isGiven ? 'access_token' : 'openid_scope'];
  const advice = `Check ${settingName(config, ...keys)}.${isGiven ? ' The access token may have expired.' : ''}`;
  const refused = `The single sign-on to ${cloudName(config)} was refused. ${advice}`;
  // A page that is no error is a sign-in form for browsers.
  throw error.as(
    'credentials',
    'final',
    `${refused} ${answer.status < 300 ? 'Keystone gave no token' : error.message}`,
  );
}

async function providersToken(attempt: Attempt, answers: Answers): Promise<string> {
  const { config, credentials } = attempt;
  const { values } = config;
  const scope = values.openid_scope ?? values.scope;
  if (credentials.grant === 'accesstoken') {
    const token = values.access_token?.trim() ?? '';
    if (isTokenText(token)) return token;
    throw new ProviderError('credentials', `${settingName(config, 'access_token')} is not a token`);
  }
  if (credentials.grant === 'deviceauthz') return deviceToken(attempt, scope);

  const isPassword = credentials.grant === 'password';
  const form: Form = { grant_type: isPassword ? 'password' : 'client_credentials', scope: scope ?? 'openid profile' };
  const url = (await discover(attempt, form.grant_type ?? ''))('access_token_endpoint');
  let passcode = '';
  if (isPassword) {
    const { client_id = '', username = '', idp_otp_key: otpField } = values;
    Object.assign(form, { client_id, username, password: await answers.password(attempt) });
    if (otpField) form[otpField] = passcode = await answers.passcode(attempt);
  }
  const answer = await post(attempt, url, form);
  answers.judged(answer, passcode);
  return tokenIn(attempt, url, form, answer);
}

/** RFC 8628: the user confirms a code in a browser, while Pawl polls. */
async function deviceToken(attempt: Attempt, scope: string | undefined): Promise<string> {
  const { host, config } = attempt;
  const prompter = prompterFor(attempt, 'must be confirmed in a browser', 'Run the command at one');
  const { challenge, verifier } = pkceOf(attempt);
  const endpoint = await discover(attempt, DEVICE_GRANT);
  const [start, url] = [endpoint('device_authorization_endpoint'), endpoint('access_token_endpoint')];
  const opening = await post(attempt, start, { ...challenge, ...(scope && { scope }) });
  const device = deviceIn(opening);
  if (!device) throw refusal(attempt, start, {}, opening);

  const page = device.verification_uri_complete ?? device.verification_uri;
  prompter.say(`To log in to ${cloudName(config)}, open ${page}`, `and confirm the code ${device.user_code}`);
  const form = { grant_type: DEVICE_GRANT, device_code: device.device_code, ...verifier };
  const answer = await awaitConfirmation(device, () => post(attempt, url, form), host.clock, prompter);
  if (answer) return tokenIn(attempt, url, form, answer);
  throw new ProviderError('credentials', `The code for ${cloudName(config)} was not confirmed in time. Try again`);
}

function pkceOf({ config }: Attempt): { challenge?: Form; verifier?: Form } {
  const method = config.values.code_challenge_method;
  if (!method) return {};
  if (method !== 'S256' && method !== 'plain') {
    throw new ProviderError('credentials', `${settingName(config, 'code_challenge_method')} must be S256 or plain`);
  }
  return pkce(method);
}

type Endpoint = 'access_token_endpoint' | 'device_authorization_endpoint';

/** The provider's endpoints. A setting wins over its discovery document. */
async function discover(attempt: Attempt, grantType: string): Promise<(endpoint: Endpoint) => URL> {
  const { host, channel, config } = attempt;
  const configured = (key: string): URL | undefined => {
    const url = httpUrl(config.values[key] ?? '');
    if (!config.values[key] || (url && !url.username)) return url;
    throw new ProviderError('credentials', `${settingName(config, key)} must be an address that starts with https://`);
  };
  const address = configured('discovery_endpoint');
  const setting = settingName(config, 'discovery_endpoint');
  const text = address ? await publicDocument(host, channel, address, `Check ${setting}`) : '{}';
  const document = discoveryIn(text);
  if (!document) {
    const usual = 'It usually ends in /.well-known/openid-configuration';
    throw new ProviderError('credentials', `${setting} leads to no OpenID Connect discovery document. ${usual}`);
  }
  const offered = document.grant_types_supported ?? [];
  if (offered.length > 0 && !offered.includes(grantType)) {
    const lack = `${address?.origin} does not offer the grant "${grantType}"`;
    throw new ProviderError('credentials', `${lack}. Check ${settingName(config, 'auth_type')}`);
  }
  return (endpoint) => {
    const listed = document[endpoint === 'access_token_endpoint' ? 'token_endpoint' : endpoint];
    const url = configured(endpoint) ?? (address && listed && onwardFrom(host, address, listed));
    if (url) return url;
    throw new ProviderError('credentials', `${setting} names no such endpoint: set ${settingName(config, endpoint)}`);
  };
}

const basicOf = ({ config: { values } }: Attempt): string =>
  Buffer.from(`${values.client_id}:${values.client_secret}`).toString('base64');

/** A redirect is never followed, as the form holds secrets. */
function post(attempt: Attempt, url: URL, form: Form): Promise<HttpAnswer> {
  const { channel, config } = attempt;
  const { client_id = '', client_secret: secret } = config.values;
  const headers = {
    ...JSON_HEADERS,
    'content-type': 'application/x-www-form-urlencoded',
    ...(secret && { authorization: `Basic ${basicOf(attempt)}` }),
  };
  const body = new URLSearchParams(secret ? form : { ...form, client_id }).toString();
  const addressAdvice = `That is the identity provider of ${cloudName(config)}`;
  return channel.send({ method: 'POST', url: url.href, headers, body }, { addressAdvice });
}

function tokenIn(attempt: Attempt, url: URL, form: Form, answer: HttpAnswer): string {
  const { config } = attempt;
  const json = parseJson(answer.body);
  if (answer.status >= 300 || !isObject(json) || faultIn(answer)) throw refusal(attempt, url, form, answer);
  const type = config.values.access_token_type ?? 'access_token';
  const token = json[type];
  if (typeof token === 'string' && isTokenText(token)) return token;
  const advice = `Check ${settingName(config, 'access_token_type', 'openid_scope')}`;
  throw new ProviderError('credentials', `${url.origin} gave no ${type}. ${advice}`);
}

function refusal(attempt: Attempt, url: URL, form: Form, answer: HttpAnswer): ProviderError {
  const { config } = attempt;
  const fault = faultIn(answer);
  const said = whatWasSaid(url, form, answer, [config.values.client_secret ?? '', basicOf(attempt)]);
  if (isPassing(answer))
    return new ProviderError('unreachable', `The identity provider ${said}`, { handling: 'retry' });
  const suspects = fault
    ? [...(form.password ? ['username', 'password'] : []), 'client_id', 'client_secret']
    : ['discovery_endpoint', 'access_token_endpoint'];
  const advice = fault?.error === 'access_denied' ? '' : ` Check ${settingName(config, ...suspects)}.`;
  return new ProviderError(
    'credentials',
    `The identity provider of ${cloudName(config)} refused the login.${advice} ${said}`,
  );
}
