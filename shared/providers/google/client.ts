import * as z from 'zod';
import { Channel } from '../../base/http/channel.ts';
import { once } from '../../base/http/once.ts';
import { httpUrl, type Query, withQuery } from '../../base/http/url.ts';
import { cachePer, type Host, type HttpAnswer, jsonIn, ProviderError, USER_AGENT } from '../../base/index.ts';
import { type Context, everyPage } from '../../sdk/index.ts';
import { logIn, type Token } from './credentials.ts';
import { errorOf, GoogleError, isRateLimit, requestIdOf, requireWhole } from './errors.ts';
import { impersonate } from './impersonation.ts';
import { withLogin } from './provider-block.ts';

export interface Api {
  title: string;
  /** Up to and with the version. */
  root: string;
  /** The operator's variable for another root. */
  variable: string;
}

export const COMPUTE: Api = {
  title: 'Compute Engine',
  root: 'https://compute.googleapis.com/compute/v1/',
  variable: 'GOOGLE_COMPUTE_CUSTOM_ENDPOINT',
};

export const STORAGE: Api = {
  title: 'Cloud Storage',
  root: 'https://storage.googleapis.com/storage/v1/',
  variable: 'GOOGLE_STORAGE_CUSTOM_ENDPOINT',
};

export interface Request {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** From the root, and escaped already. */
  path: string;
  query?: Query;
  body?: object;
}

/** One page of a list. */
export type Listed<T> = { items: T[]; next?: string };

const sessionOf = cachePer((host: Host) => ({
  channel: new Channel(host, { requestIdOf, throttles: isRateLimit }),
  tokens: new Map<'token', Promise<Token>>(),
}));

/** Calls that find the same token spent share one login. */
export async function tokenOf(host: Host, refused?: Token): Promise<Token> {
  const { channel, tokens } = sessionOf(host);
  const current = (): Promise<Token> =>
    once(tokens, 'token', async () => impersonate(host, channel, await logIn(host, channel)));
  const held = current();
  const token = await held;
  if (token !== refused && host.clock.now() < token.renewAt) return token;
  if (tokens.get('token') === held) tokens.delete('token');
  return current();
}

export const tokenFor = ({ host, place }: Context): Promise<Token> => withLogin(host, place, tokenOf);

/** One of Google's APIs, for one step. */
export class Client {
  readonly #context: Context;
  readonly #api: Api;

  constructor(context: Context, api: Api) {
    this.#context = context;
    this.#api = api;
  }

  get<T>(path: string, shape: z.ZodType<T>, query?: Query): Promise<T> {
    return this.#call({ method: 'GET', path, query }, shape, false);
  }

  getOrMissing<T>(path: string, shape: z.ZodType<T>, query?: Query): Promise<T | undefined> {
    return unlessMissing(this.get(path, shape, query));
  }

  async page<T>(request: Request, item: z.ZodType<T>, key = 'items'): Promise<Listed<T>> {
    const shape = z.object({ nextPageToken: z.string().optional(), [key]: z.array(item).default([]) });
    const page = await this.#call(request, shape, false);
    return { items: page[key] as T[], next: (page.nextPageToken as string | undefined) || undefined };
  }

  all<T>(request: Request, item: z.ZodType<T>, key?: string): Promise<T[]> {
    return everyPage((pageToken) => this.page({ ...request, query: { ...request.query, pageToken } }, item, key));
  }

  change<T>(request: Request, shape: z.ZodType<T>): Promise<T> {
    return this.#call(request, shape, true);
  }

  #call<T>(request: Request, shape: z.ZodType<T>, changing: boolean): Promise<T> {
    const { host, place } = this.#context;
    return withLogin(host, place, (chosen) => this.#callAs(chosen, request, shape, changing));
  }

  async #callAs<T>(host: Host, request: Request, shape: z.ZodType<T>, changing: boolean): Promise<T> {
    const { title } = this.#api;
    let token = await tokenOf(host);
    let answer = await this.#send(host, request, token, changing);
    if (answer.status === 401 && !token.isFixed) {
      token = await tokenOf(host, token);
      answer = await this.#send(host, request, token, changing);
    }
    if (answer.status >= 300) throw errorOf(answer, { title, changing, now: host.clock.now(), token: token.value });
    const body = jsonIn(answer.body);
    if (!changing) requireWhole(title, body);
    const parsed = shape.safeParse(body);
    if (parsed.success) return parsed.data;
    const [issue] = parsed.error.issues;
    const message = `${title} gave an answer that Pawl cannot read (${issue?.path.join('.') || 'body'}: ${issue?.message})`;
    throw new ProviderError('cloud_error', message, { handling: changing ? 'unknown' : 'retry' });
  }

  #send(host: Host, { method, path, query, body }: Request, token: Token, changing: boolean): Promise<HttpAnswer> {
    const { beforeChange, logFields, place } = this.#context;
    const { root, variable } = this.#api;
    const override = host.env[variable]?.trim();
    if (override && !httpUrl(override))
      throw new ProviderError('invalid', `${variable} must be an address such as ${root}`);
    const headers = {
      accept: 'application/json',
      authorization: `Bearer ${token.value}`,
      'user-agent': USER_AGENT,
      ...auditHeaders(host, place.project),
      ...(body && { 'content-type': 'application/json' }),
    };
    const url = withQuery((override || root).replace(/\/*$/, '/') + path, query).href;
    return sessionOf(host).channel.send(
      { method, url, headers, body: body && JSON.stringify(body) },
      { beforeChange: changing ? beforeChange : undefined, logFields, addressAdvice: override && `Check ${variable}` },
    );
  }
}

/** Which project's quota a call uses, and the reason that its audit log gives. */
function auditHeaders({ env }: Host, project: string): Record<string, string> {
  const billed = /^(true|1)$/i.test(env.USER_PROJECT_OVERRIDE ?? '') && (env.GOOGLE_BILLING_PROJECT || project);
  const reason = env.CLOUDSDK_CORE_REQUEST_REASON?.replace(/[^ -~]/g, '?');
  return { ...(billed && { 'x-goog-user-project': billed }), ...(reason && { 'x-goog-request-reason': reason }) };
}

export const compute = (context: Context): Client => new Client(context, COMPUTE);
export const storage = (context: Context): Client => new Client(context, STORAGE);

/** Undefined if the call fails in the way that is expected. */
export async function unless<T>(isExpected: (error: GoogleError) => boolean, call: Promise<T>): Promise<T | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof GoogleError && isExpected(error)) return undefined;
    throw error;
  }
}

export const unlessMissing = <T>(call: Promise<T>): Promise<T | undefined> => unless(({ missing }) => missing, call);

/** For a read that helps, and that the change itself takes no right to. */
export const unlessForbidden = <T>(call: Promise<T>): Promise<T | undefined> =>
  unless(({ problem }) => problem.code === 'forbidden', call);
