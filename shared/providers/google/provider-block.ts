// The login of a Terraform `provider` block is a host of its own, whose variables are the block's arguments.

import { cachePer, digest, getOrAdd, type Host, ProviderError } from '../../base/index.ts';
import type { Place } from '../../sdk/index.ts';
import { blockOf, endpointsOf, isLoginName, type Login, loginNamed, loginsOf, missingLogin } from '../logins.ts';
import { ENDPOINT_VARIABLES } from './credentials.ts';

/** The variable that the provider reads in place of each argument. */
export const BLOCK_ARGUMENTS = {
  credentials: 'GOOGLE_CREDENTIALS',
  access_token: 'GOOGLE_OAUTH_ACCESS_TOKEN',
  impersonate_service_account: 'GOOGLE_IMPERSONATE_SERVICE_ACCOUNT',
  user_project_override: 'USER_PROJECT_OVERRIDE',
  billing_project: 'GOOGLE_BILLING_PROJECT',
  request_reason: 'CLOUDSDK_CORE_REQUEST_REASON',
  compute_custom_endpoint: 'GOOGLE_COMPUTE_CUSTOM_ENDPOINT',
  container_custom_endpoint: 'GOOGLE_CONTAINER_CUSTOM_ENDPOINT',
  storage_custom_endpoint: 'GOOGLE_STORAGE_CUSTOM_ENDPOINT',
  iam_credentials_custom_endpoint: 'GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT',
};

/** A hash of the custom endpoints, if there are any. */
export function endpointsIn(env: Host['env']): string | undefined {
  const addresses = ENDPOINT_VARIABLES.map((name) => env[name]?.trim().replace(/\/\/.*@|\/+$/gs, '') ?? '');
  return addresses.some(Boolean) ? digest(...addresses).slice(0, 8) : undefined;
}

const hostsOf = cachePer((_: Host) => new Map<string, Host>());

export function hostWith(host: Host, login: Login | undefined): Host {
  if (!login) return host;
  const { settings } = login;
  // A token wins over a key, but not over the block's.
  const hidden = settings.GOOGLE_CREDENTIALS ? { GOOGLE_OAUTH_ACCESS_TOKEN: undefined } : {};
  return getOrAdd(hostsOf(host), JSON.stringify(settings), () => ({
    ...host,
    env: { ...host.env, ...hidden, ...settings },
  }));
}

/** Names the block's arguments in place of the variables that stand for them. */
function inTermsOf(login: Login | undefined, error: ProviderError): ProviderError {
  if (!login) return error;
  const message = Object.entries(BLOCK_ARGUMENTS)
    .filter(([, variable]) => login.settings[variable])
    .reduce((text, [name, variable]) => text.replace(variable, `${name} of ${blockOf(login.cloud)}`), error.message);
  return new ProviderError(error.problem.code, message, { handling: error.handling });
}

/**
 * The logins that may serve a place, best first, where undefined is the environment's. An id names its project, so any
 * account gets a true answer or a refusal. But at other endpoints a 404 would pass for "gone".
 */
function loginsFor(host: Host, { cloud, project }: Place): (Login | undefined)[] {
  const own = loginNamed(host, cloud, 'google');
  if (own) return [own];
  const blocks = loginsOf(host, 'google').filter(({ settings }) => (settings.GOOGLE_PROJECT ?? project) === project);
  const wanted = endpointsOf(cloud) ?? endpointsIn(host.env);
  return [undefined, ...blocks].filter((login) => endpointsIn(hostWith(host, login).env) === wanted);
}

/** Does the work with each login that may serve the place, until one is let in. What was refused had no effect. */
export async function withLogin<T>(host: Host, place: Place, work: (host: Host) => Promise<T>): Promise<T> {
  const refusals: ProviderError[] = [];
  for (const login of loginsFor(host, place)) {
    try {
      return await work(hostWith(host, login));
    } catch (error) {
      const isRefusal = error instanceof ProviderError && ['credentials', 'forbidden'].includes(error.problem.code);
      if (!isRefusal || error.handling !== 'final') throw error;
      refusals.push(error.problem.code === 'credentials' ? inTermsOf(login, error) : error);
    }
  }
  const [first] = refusals;
  const forbidden = refusals.find(({ problem }) => problem.code === 'forbidden');
  if (forbidden || !isLoginName(place.cloud) || loginNamed(host, place.cloud, 'google')) throw forbidden ?? first;
  throw missingLogin(place.cloud, first?.message ?? 'The custom endpoints here are not those of the block');
}
