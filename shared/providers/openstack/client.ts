import * as z from 'zod';
import type { Upload } from '../../base/http/network.ts';
import { type Query, withQuery } from '../../base/http/url.ts';
import { type HttpAnswer, isObject, type Json, type JsonObject, ProviderError } from '../../base/index.ts';
import { type Context, everyPage, type Sent } from '../../sdk/index.ts';
import { SERVICES, type ServiceName } from './catalog.ts';
import { Connection, isRead, type Microversion } from './connection.ts';
import { compareVersions } from './discovery.ts';
import { CloudError, parseJson, requestIdOf, unlessMissing } from './errors.ts';
import { atCursor, cursorOf, cutShort } from './paging.ts';

export { path, type Query } from '../../base/http/url.ts';
export type { ServiceName } from './catalog.ts';
export type { Microversion } from './connection.ts';
export { CloudError, isMissing, unlessMissing } from './errors.ts';
export { locate, loginAt } from './place.ts';

interface CallOptions {
  query?: Query;
  /** `{ min: '3.42', max: '3.70' }` sends the highest that the cloud has. Without it, the API's base version. */
  version?: Microversion;
  /** One that is undefined is not sent, even if it would be by default. */
  headers?: Record<string, string | undefined>;
  /** A better classification of an answer that is no success than the client's, if there is one. May read. */
  refused?(error: CloudError): ProviderError | undefined | Promise<ProviderError | undefined>;
}

export interface ChangeOptions extends CallOptions {
  /** A 409 means "not yet", and is retried, unless this says otherwise. */
  conflict?: 'retry' | 'final';
  /** Bytes to stream, in place of a JSON body. */
  upload?: Upload;
}

type Method = 'POST' | 'PUT' | 'PATCH' | 'DELETE';

/** Paths start after the API's version and project, as in `/volumes/detail`. Put ids in them with the `path` tag. */
export function service(context: Context, name: ServiceName): Service {
  return new Service(context, name);
}

export class Service {
  readonly #context: Context;
  readonly #name: ServiceName;
  readonly #title: string;

  constructor(context: Context, name: ServiceName) {
    this.#context = context;
    this.#name = name;
    this.#title = SERVICES[name].title;
  }

  /** Whether the cloud has this microversion, or for Glance and Octavia this minor version. False if it will not say. */
  async supports(version: string): Promise<boolean> {
    const range = await (await Connection.open(this.#context, this.#name)).range();
    return range !== undefined && compareVersions(range.max, version) >= 0;
  }

  async get<T>(path: string, schema: z.ZodType<T>, options: CallOptions = {}): Promise<T> {
    const { answer } = await this.#call('GET', path, undefined, options);
    return this.#parse(answer, parseJson(answer.body), schema, 'retry');
  }

  /** Undefined only if the service itself says that the resource does not exist. */
  getOrMissing<T>(path: string, schema: z.ZodType<T>, options: CallOptions = {}): Promise<T | undefined> {
    return unlessMissing(this.get(path, schema, options));
  }

  /** One page of the list under `key`. `next` is the `cursor` of the page after it, to be asked with the same query. */
  async page<Item>(
    path: string,
    key: string,
    item: z.ZodType<Item>,
    options: CallOptions & { cursor?: string } = {},
  ): Promise<{ items: Item[]; next?: string }> {
    const { cursor } = options;
    const { answer, url } = await this.#call('GET', path, undefined, options, cursor).catch((error: unknown) => {
      // The item that a marker names may be deleted between two pages.
      const lostPlace = cursor && error instanceof CloudError && (error.status === 400 || error.status === 404);
      throw lostPlace ? cutShort(this.#title, key, error.reason) : error;
    });
    const json = parseJson(answer.body);
    const body: JsonObject = isObject(json) ? json : {};
    const items = this.#parse(answer, body[key], z.array(item), 'retry', key);
    const next = cursorOf(body, key, url, this.#title);
    if (next !== undefined && next === cursor) throw cutShort(this.#title, key, 'a page leads to itself');
    return next === undefined ? { items } : { items, next };
  }

  /** Every item of every page, or an error. */
  list<Item>(path: string, key: string, item: z.ZodType<Item>, options: CallOptions = {}): Promise<Item[]> {
    return everyPage(
      (cursor) => this.page(path, key, item, { cursor, ...options }),
      () => cutShort(this.#title, key, 'its pages go round in a circle'),
    );
  }

  /**
   * One changing call, sent straight after `context.beforeChange()`. With a `schema`, gives the parsed answer. Without,
   * gives what a kind returns to the engine when there is no operation to follow.
   */
  change<T>(
    method: Method,
    path: string,
    body: Json | undefined,
    options: ChangeOptions & { schema: z.ZodType<T> },
  ): Promise<T>;
  change(method: Method, path: string, body?: Json, options?: ChangeOptions): Promise<Sent>;
  async change<T>(
    method: Method,
    path: string,
    body?: Json,
    options: ChangeOptions & { schema?: z.ZodType<T> } = {},
  ): Promise<T | Sent> {
    const { answer } = await this.#call(method, path, body, options);
    const json = parseJson(answer.body);
    // A proxy's own page, such as a sign-in form, says nothing of what the cloud did.
    const foreign = answer.status === 200 && answer.body.trim() !== '' && !requestIdOf(answer);
    if (foreign && json === undefined) this.#parse(answer, json, z.never(), 'unknown');
    return options.schema ? this.#parse(answer, json, options.schema, 'unknown') : {};
  }

  /** For an API that answers in its status and headers. Any method but HEAD makes it a changing call. */
  async exchange(method: Method | 'HEAD', path: string, options: ChangeOptions = {}): Promise<HttpAnswer> {
    return (await this.#call(method, path, undefined, options)).answer;
  }

  async urlOf(path: string): Promise<string> {
    return (await (await Connection.open(this.#context, this.#name)).base()) + path;
  }

  /** A DELETE for which "it does not exist" is success. */
  async remove(path: string, options: ChangeOptions = {}): Promise<Sent> {
    return (await unlessMissing(this.change('DELETE', path, undefined, options))) ?? {};
  }

  /** `url` is the address without the cursor. */
  async #call(
    method: Method | 'GET' | 'HEAD',
    path: string,
    body: Json | undefined,
    options: ChangeOptions,
    cursor?: string,
  ): Promise<{ answer: HttpAnswer; url: URL }> {
    const changing = !isRead(method);
    const connection = await Connection.open(this.#context, this.#name);
    const url = withQuery((await connection.base()) + path, options.query);
    const headers = await connection.versionHeaders(options.version);
    if (body !== undefined) headers['content-type'] = 'application/json';
    if (options.upload) headers['content-type'] = 'application/octet-stream';
    // Services log this id beside their own, so an operator can trace a call whose answer was lost.
    if (changing) headers['x-openstack-request-id'] = `req-${this.#context.requestId}`;
    for (const [name, value] of Object.entries(options.headers ?? {})) {
      if (value === undefined) delete headers[name.toLowerCase()];
      else headers[name.toLowerCase()] = value;
    }

    const text = body === undefined ? undefined : JSON.stringify(body);
    const answer = await connection.send(method, atCursor(url, cursor), headers, options.upload ?? text);
    if (answer.status < 300) return { answer, url };
    const error = connection.errorOf(answer, method, url, options.upload !== undefined);
    const settled = options.conflict === 'final' && error.status === 409 && error.handling === 'retry';
    throw (await options.refused?.(error)) ?? (settled ? error.as('bad_request', 'final') : error);
  }

  #parse<T>(answer: HttpAnswer, json: unknown, schema: z.ZodType<T>, handling: 'retry' | 'unknown', key?: string): T {
    const result = schema.safeParse(json);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    const field = [key ?? [], issue?.path ?? []].flat().join('.');
    const why = field ? `${field}: ${issue?.message}` : 'it is not the JSON that was expected';
    const message = `Pawl cannot read ${this.#title}'s ${answer.status} answer (${why})`;
    throw new ProviderError('cloud_error', message, { handling, requestId: requestIdOf(answer) });
  }
}
