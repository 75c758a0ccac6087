import type { Upload } from '../../base/http/network.ts';
import { once } from '../../base/http/once.ts';
import { httpUrl } from '../../base/http/url.ts';
import { type HttpAnswer, ProviderError } from '../../base/index.ts';
import type { Context } from '../../sdk/index.ts';
import { addressOf, SERVICES, type ServiceFacts, type ServiceName } from './catalog.ts';
import { settingName } from './config.ts';
import { compareVersions, discover, type Endpoint, evidentBase, type Range } from './discovery.ts';
import { type CloudError, errorOf } from './errors.ts';
import { JSON_HEADERS } from './headers.ts';
import { checkProject, sessionAt } from './place.ts';
import type { Session } from './session.ts';
import type { Token } from './token.ts';

/** One microversion, or the least that a call needs and the most that its caller understands. */
export type Microversion = string | { min?: string; max: string };

const MOST_REDIRECTS = 3;

export const isRead = (method: string): boolean => method === 'GET' || method === 'HEAD';

/** One service of one cloud, logged in, for the length of one step. */
export class Connection {
  readonly #facts: ServiceFacts;
  readonly #context: Context;
  readonly #name: ServiceName;
  readonly #session: Session;
  readonly #address: URL;
  #token: Token;

  static async open(context: Context, name: ServiceName): Promise<Connection> {
    const { session, token } = await sessionAt(context.host, context.place);
    return new Connection(context, name, session, token);
  }

  private constructor(context: Context, name: ServiceName, session: Session, token: Token) {
    this.#facts = SERVICES[name];
    this.#context = context;
    this.#name = name;
    this.#session = session;
    this.#token = token;
    this.#address = addressOf(session.config, token, name, context.place.region);
  }

  async base(): Promise<string> {
    return evidentBase(this.#facts, this.#address, this.#token.project.id) ?? (await this.#endpoint()).base;
  }

  async range(): Promise<Range | undefined> {
    return (await this.#endpoint()).range;
  }

  /** The highest microversion that both sides know. A single version is sent unasked, and the cloud says if it cannot. */
  async versionHeaders(wanted: Microversion | undefined): Promise<Record<string, string>> {
    const { header, title } = this.#facts;
    if (wanted === undefined) return {};
    const { min, max } = typeof wanted === 'string' ? { min: wanted, max: wanted } : wanted;
    if (![min ?? max, max].every((version) => /^\d+\.\d+$/.test(version))) {
      throw new TypeError(`A microversion is pinned by its number, and ${JSON.stringify(wanted)} is not`);
    }
    const range = header && min === max ? undefined : await this.range();
    let version = min;
    if (range) {
      version = compareVersions(range.max, max) < 0 ? range.max : max;
      if (compareVersions(version, min ?? version) < 0 || compareVersions(version, range.min) < 0) {
        const needs = min === max ? max : `${min ?? 'up'} to ${max}`;
        const message = `This needs ${title}'s API version ${needs}, and the cloud offers ${range.min} to ${range.max}`;
        throw new ProviderError('unsupported', message);
      }
    }
    if (!header || !version) return {};
    // Nova before 2.27 reads only its own header.
    const legacy: Record<string, string> = header === 'compute' ? { 'x-openstack-nova-api-version': version } : {};
    return { 'openstack-api-version': `${header} ${version}`, ...legacy };
  }

  /** Sends with the token, and after a 401 once more with a new one. A read follows redirects within the origin. */
  async send(method: string, url: URL, headers: Record<string, string>, body?: string | Upload): Promise<HttpAnswer> {
    let target = url;
    let renewed = false;
    for (let redirects = 0; ; ) {
      const answer = await this.#sendOnce(method, target, headers, body);
      if (answer.status === 401 && !renewed) {
        renewed = true;
        this.#token = await this.#session.token(this.#token);
        checkProject(this.#session.config, this.#token, this.#context.place);
        // What is left of an upload must not pass for the whole.
        if (typeof body === 'object') return answer;
        continue;
      }
      const location = isRead(method) && answer.status > 300 && answer.status < 400 && answer.headers.location;
      const next = location ? httpUrl(location, target.href) : undefined;
      if (next?.origin !== url.origin || redirects === MOST_REDIRECTS) return answer;
      redirects += 1;
      target = next;
    }
  }

  errorOf(answer: HttpAnswer, method: string, url: URL, isUpload = false): CloudError {
    const now = this.#context.host.clock.now();
    const { title } = this.#facts;
    const error = errorOf(answer, { service: title, changing: !isRead(method), now, secret: this.#token.id });
    if (answer.status !== 401 || !this.#token.hasAccessRules) return error;
    // A call that the rules forbid gets the same 401 as a bad token, and no new login fixes it.
    const message =
      `${title} answered 401 to ${method} ${url.pathname}. The application credential's access rules do not allow ` +
      `that call, or the cloud has not set ${title} up for access rules`;
    // An upload is not sent twice, so its token may just have been old.
    return isUpload
      ? error.as('credentials', 'retry', `${message}, or the token had expired`)
      : error.as('forbidden', 'final', message);
  }

  #sendOnce(method: string, url: URL, headers: Record<string, string>, content?: string | Upload): Promise<HttpAnswer> {
    const context = this.#context;
    const [body, upload] = typeof content === 'object' ? [undefined, content] : [content, undefined];
    const { channel, config } = this.#session;
    const override = `${this.#facts.types[0]?.replaceAll('-', '_')}_endpoint_override`;
    return channel.send(
      { method, url: url.href, headers: { ...JSON_HEADERS, ...headers, 'x-auth-token': this.#token.id }, body },
      {
        beforeChange: isRead(method) ? undefined : () => context.beforeChange(upload?.timeoutMs),
        upload,
        logFields: { service: this.#name, ...context.logFields },
        addressAdvice: `That is ${this.#facts.title}. For another address, set one of ${settingName(config, 'interface', override)}`,
      },
    );
  }

  #endpoint(): Promise<Endpoint> {
    const project = this.#token.project.id;
    return once(this.#session.endpoints, `${this.#name} ${project} ${this.#address.href}`, () =>
      discover(this.#facts, this.#address, project, {
        get: (url) => this.send('GET', new URL(url), {}),
        errorOf: (answer) => this.errorOf(answer, 'GET', this.#address),
      }),
    );
  }
}
