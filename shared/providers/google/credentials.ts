import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { AuthClient } from 'google-auth-library';
import * as z from 'zod';
import type { Channel } from '../../base/http/channel.ts';
import { decodeUnchecked, type Host, MINUTE, ProviderError, SECOND } from '../../base/index.ts';
import { stayInSimulator } from '../simulated.ts';

export interface Token {
  value: string;
  /** By the host's clock. */
  renewAt: number;
  /** The operator gave the token itself, so logging in again would not help. */
  isFixed?: boolean;
}

export const SCOPES = ['https://www.googleapis.com/auth/cloud-platform'];
/** Each holds a key's JSON, or the path of its file. */
const KEY_VARIABLES = [
  'GOOGLE_CREDENTIALS',
  'GOOGLE_CLOUD_KEYFILE_JSON',
  'GCLOUD_KEYFILE_JSON',
  'GOOGLE_APPLICATION_CREDENTIALS',
];
export const ENDPOINT_VARIABLES = [
  'GOOGLE_COMPUTE_CUSTOM_ENDPOINT',
  'GOOGLE_CONTAINER_CUSTOM_ENDPOINT',
  'GOOGLE_STORAGE_CUSTOM_ENDPOINT',
];
const NONE =
  'There are no Google credentials. Run "gcloud auth application-default login", or set ' +
  'GOOGLE_APPLICATION_CREDENTIALS, GOOGLE_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN';

const keyShape = z.looseObject({ type: z.string(), project_id: z.string().optional() });

interface Key {
  /** For messages. */
  source: string;
  json: z.infer<typeof keyShape>;
}

async function keyOf({ env }: Host): Promise<Key | undefined> {
  stayInSimulator(env, 'other Google credentials than its GOOGLE_OAUTH_ACCESS_TOKEN');
  const variable = KEY_VARIABLES.find((name) => env[name]?.trim());
  const home = process.platform === 'win32' ? env.APPDATA : env.HOME && join(env.HOME, '.config');
  const folder = env.CLOUDSDK_CONFIG || (home && join(home, 'gcloud'));
  const given = variable ? env[variable]?.trim() : folder && join(folder, 'application_default_credentials.json');
  if (!given) return undefined;
  const source = variable ?? given;
  let text = given;
  try {
    if (!given.startsWith('{'))
      text = decodeUnchecked(
        await readFile(env.HOME && given.startsWith('~/') ? join(env.HOME, given.slice(2)) : given),
      );
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (!variable && code === 'ENOENT') return undefined;
    // The value is not repeated: it may be a key that was pasted badly.
    throw new ProviderError('credentials', `${source} is neither JSON nor a file that can be read (${code})`);
  }
  try {
    return { source, json: keyShape.parse(JSON.parse(text)) };
  } catch {
    throw new ProviderError('credentials', `${source} does not hold Google credentials, which are JSON with a "type"`);
  }
}

export async function projectOfCredentials(host: Host): Promise<string> {
  return host.env.GOOGLE_OAUTH_ACCESS_TOKEN ? '' : ((await keyOf(host))?.json.project_id ?? '');
}

export async function logIn(host: Host, channel: Channel): Promise<Token> {
  const { env, clock, transport } = host;
  // No call goes to Google without a token, so this stops them all.
  for (const name of ENDPOINT_VARIABLES) stayInSimulator(env, `Google Cloud, where ${name} now leads`, env[name]);
  const fixed = env.GOOGLE_OAUTH_ACCESS_TOKEN?.trim();
  if (fixed && !/^[!-~]+$/.test(fixed)) {
    throw new ProviderError('credentials', 'GOOGLE_OAUTH_ACCESS_TOKEN holds a space or a character that no token has');
  }
  if (fixed) return { value: fixed, renewAt: Number.POSITIVE_INFINITY, isFixed: true };

  const key = await keyOf(host);
  if (!key && (transport || env.METADATA_SERVER_DETECTION === 'none')) throw new ProviderError('credentials', NONE);
  // In a bundle, a CommonJS package has only its default export.
  const { GoogleAuth } = (await import('google-auth-library')).default;
  // The engine does the retrying, and never by sleeping.
  const transporterOptions = { fetchImplementation: fetchThrough(channel), retryConfig: { shouldRetry: () => false } };
  const options = key && { credentials: key.json, clientOptions: { transporterOptions } };
  try {
    // Without a project the library would look for one, and run gcloud to do so.
    const client = await new GoogleAuth({ scopes: SCOPES, projectId: '-', ...options }).getClient();
    // It gives no options to the client through which it impersonates an account.
    for (let source = sourceOf(client); source; source = sourceOf(source)) {
      Object.assign(source.transporter.defaults, transporterOptions);
    }
    const { token, res } = await client.getAccessToken();
    if (!token) throw new Error('no token came');
    // The client for a workforce identity keeps its expiry to itself.
    const { expiry_date: expiry } = client.credentials;
    const lifeMs = expiry ? expiry - Date.now() : (Number(res?.data?.expires_in) || 0) * SECOND;
    return { value: token, renewAt: clock.now() + Math.max(MINUTE, Math.floor(lifeMs / MINUTE - 5) * MINUTE) };
  } catch (error) {
    throw loginFailure(error as LoginError, key);
  }
}

const sourceOf = (client: object): AuthClient | undefined => (client as { sourceClient?: AuthClient }).sourceClient;

type LoginError = Error & { status?: number; code?: unknown };

/** The library's error is not kept as the cause, since it holds the request and so the key. */
function loginFailure({ message, cause, status, code }: LoginError, key: Key | undefined): ProviderError {
  if (cause instanceof ProviderError) return cause;
  if (/Could not load the default credentials/.test(message)) return new ProviderError('credentials', NONE);
  const passes = status ? status === 429 || status >= 500 : /^E(CONN|TIMEDOUT|AI_AGAIN)/.test(String(code));
  const reason = message.replace(/\s+/g, ' ').slice(0, 300);
  const text = `Cannot log in to Google with ${key?.source ?? "this machine's service account"}: ${reason}`;
  return passes
    ? new ProviderError('unreachable', text, { handling: 'retry' })
    : new ProviderError('credentials', text);
}

/** So that a login obeys the same proxy, time-out and log as every other call. */
function fetchThrough(channel: Channel): typeof fetch {
  return async (url, { method = 'GET', headers, body } = {}) => {
    const answer = await channel.send({
      method,
      url: String(url),
      headers: Object.fromEntries(new Headers(headers)),
      body: body ? String(body) : undefined,
    });
    return new Response(answer.body || null, { status: answer.status, headers: answer.headers });
  };
}
