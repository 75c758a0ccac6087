import * as z from 'zod';
import { once } from '../../../base/http/once.ts';
import { httpUrl } from '../../../base/http/url.ts';
import { decodeUnchecked, type Host, jsonIn } from '../../../base/index.ts';
import { LanguageError } from '../../../language/errors.ts';
import { FETCH_LIMITS } from '../limits.ts';
import { type CliConfig, readCliConfig, tokenPlace } from './cli-config.ts';
import { PUBLIC_REGISTRY, type RegistrySource, showSource, showUrl } from './source.ts';
import { type Constraint, newest, showConstraint } from './version.ts';
import { type Answer, checkSuccess, type Web } from './web.ts';

/** A client of the module registry protocol. It throws a `LanguageError`. */
export class Registries {
  readonly #web: Web;
  readonly #env: Host['env'];
  readonly #services = new Map<string, Promise<URL>>();
  #read: CliConfig | undefined;

  constructor(web: Web, env: Host['env']) {
    this.#web = web;
    this.#env = env;
  }

  /** The newest version that fits, and its source, which may be relative to `base`. */
  async find(
    source: RegistrySource,
    constraint: Constraint,
  ): Promise<{ version: string; location: string; base: URL }> {
    const { host = PUBLIC_REGISTRY, name } = source;
    const service = await once(this.#services, host, () => this.#discover(host));
    const listed = await this.#get(host, new URL(`${name}/versions`, service));
    if (listed.status === 404) throw new LanguageError(`The registry ${host} has no module ${name}`);
    const listing = z.object({ versions: z.array(z.object({ version: z.string() })).nullish() });
    const { modules } = jsonOf(listed, z.object({ modules: z.array(listing) }));
    const versions = (modules[0]?.versions ?? []).map(({ version }) => version);
    const version = newest(versions, constraint);
    if (!version) {
      const latest = newest(versions, []);
      const what = constraint.length > 0 ? `version that fits ${showConstraint(constraint)}` : 'released version';
      throw new LanguageError(`${showSource(source)} has no ${what}${latest ? `. The newest is ${latest}` : ''}`);
    }
    const answer = await this.#get(host, new URL(`${name}/${version}/download`, service));
    checkSuccess(answer);
    const inBody = z.object({ location: z.string() }).safeParse(jsonIn(decodeUnchecked(answer.body))).data?.location;
    const location = inBody || answer.headers['x-terraform-get'];
    if (!location) throw new LanguageError(`${showUrl(answer.url)} does not say where the module is`);
    return { version, location, base: answer.url };
  }

  get #config(): CliConfig {
    this.#read ??= readCliConfig(this.#env);
    return this.#read;
  }

  async #discover(host: string): Promise<URL> {
    let base = new URL(`https://${host}/.well-known/terraform.json`);
    let address = this.#config.services.get(host);
    if (address === undefined) {
      const answer = await this.#get(host, base);
      const schema = z.object({ 'modules.v1': z.string().optional() });
      address = answer.status === 404 ? undefined : jsonOf(answer, schema)['modules.v1'];
      base = answer.url;
    }
    const service = address ? httpUrl(address, base.href) : undefined;
    if (!service)
      throw new LanguageError(`${host} is no registry of modules. For a git repository, start with "git::https://"`);
    if (!service.pathname.endsWith('/')) service.pathname += '/';
    return service;
  }

  async #get(host: string, url: URL): Promise<Answer> {
    const { tokens, services } = this.#config;
    // A server cannot pass its token on to another. The user's own host block can.
    const isOwn = url.origin === `https://${host}` || services.has(host);
    const token = isOwn ? tokens.get(host)?.trim() : undefined;
    const answer = await this.#web.get(url, FETCH_LIMITS.answerBytes, token && `Bearer ${token}`);
    if (answer.status !== 401 && answer.status !== 403) return answer;
    const missing = isOwn
      ? `Set a token in ${tokenPlace(host)}`
      : `To send it the token for ${host}, name it in a host block`;
    throw new LanguageError(
      `${showUrl(answer.url)} refuses access. ${token ? `Check the token for ${host}` : missing}`,
    );
  }
}

function jsonOf<T>(answer: Answer, schema: z.ZodType<T>): T {
  checkSuccess(answer);
  const { data } = schema.safeParse(jsonIn(decodeUnchecked(answer.body)));
  if (data === undefined)
    throw new LanguageError(`${showUrl(answer.url)} does not answer as a registry of modules does`);
  return data;
}
