import * as z from 'zod';
import type { Host } from '../../../shared/base/host.ts';
import type { Json } from '../../../shared/base/json.ts';
import {
  locate,
  type Query,
  type ServiceName,
  service,
  unlessMissing,
} from '../../../shared/providers/openstack/client.ts';
import type { Context } from '../../../shared/sdk/index.ts';

// biome-ignore lint/suspicious/noExplicitAny: tests read the cloud's answers as they come
export type Raw = Record<string, any>;

const VERSIONS: Partial<Record<ServiceName, { max: string }>> = {
  compute: { max: '2.85' },
  volume: { max: '3.60' },
  'container-infra': { max: '1.10' },
};

/** Somebody else with a login. Sees and changes the cloud by its plain API, with no kind and no store in between. */
export class Witness {
  readonly #host: Host;
  readonly #cloud: string | undefined;
  #context: Promise<Context> | undefined;

  constructor({ env, clock, transport }: Host, login: { env?: Host['env']; cloud?: string } = {}) {
    // Its calls are not repeated, and may queue behind those of every other scenario.
    const patient = { ...env, ...login.env, PAWL_CALL_SECONDS: '180' };
    this.#host = { env: patient, clock, transport, random: Math.random, log: () => {} };
    this.#cloud = login.cloud;
  }

  async #service(name: ServiceName) {
    this.#context ??= locate(this.#host, this.#cloud, {}).then((place) => ({
      host: this.#host,
      place,
      mark: { installation: '', token: '', stack: '', resource: '' },
      defaultName: '',
      requestId: crypto.randomUUID(),
      beforeChange: async () => {},
      warn: () => {},
      logFields: {},
    }));
    return service(await this.#context, name);
  }

  /** What is under the answer's one key, as `volume`. Undefined for a 404. */
  async get(name: ServiceName, path: string): Promise<Raw | undefined> {
    const answer = await (await this.#service(name)).getOrMissing(path, z.any(), { version: VERSIONS[name] });
    return answer && unwrapped(answer);
  }

  async list(name: ServiceName, path: string, key: string, query?: Query): Promise<Raw[]> {
    return (await this.#service(name)).list(path, key, z.any(), { query, version: VERSIONS[name] });
  }

  async send(name: ServiceName, method: 'POST' | 'PUT' | 'PATCH', path: string, body: object): Promise<Raw> {
    const options = { schema: z.any(), version: VERSIONS[name] };
    return unwrapped((await (await this.#service(name)).change(method, path, body as Json, options)) ?? {});
  }

  /** For Swift, which speaks in headers. Undefined for a 404. */
  async exchange(name: ServiceName, method: 'HEAD' | 'PUT' | 'POST' | 'DELETE', path: string, headers = {}) {
    return unlessMissing((await this.#service(name)).exchange(method, path, { headers }));
  }

  async patchImage(id: string, path: string, value: Json) {
    const headers = { 'content-type': 'application/openstack-images-v2.1-json-patch' };
    await (await this.#service('image')).change('PATCH', `/images/${id}`, [{ op: 'add', path, value }], { headers });
  }

  async remove(name: ServiceName, path: string) {
    await (await this.#service(name)).remove(path, { version: VERSIONS[name] });
  }

  volume(id: string) {
    return this.get('volume', `/volumes/${id}`);
  }

  server(id: string) {
    return this.get('compute', `/servers/${id}`);
  }

  async volumesNamed(prefix: string) {
    return (await this.list('volume', '/volumes/detail', 'volumes')).filter(({ name }) => name?.startsWith(prefix));
  }

  async serversNamed(prefix: string) {
    return this.list('compute', '/servers/detail', 'servers', { name: `^${prefix}` });
  }

  /** The servers that Cinder shows a volume attached to. */
  async serversOf(volume: string): Promise<string[]> {
    return (await this.volume(volume))?.attachments.map(({ server_id }: Raw) => server_id).sort();
  }

  /** The volumes that Nova lists for a server. */
  async volumesOf(server: string): Promise<string[]> {
    return (await this.server(server))?.['os-extended-volumes:volumes_attached'].map(({ id }: Raw) => id).sort();
  }

  portsOf(server: string) {
    return this.list('network', '/ports', 'ports', { device_id: server });
  }
}

function unwrapped(answer: Raw): Raw {
  const [only, ...others] = Object.values(answer);
  return only && typeof only === 'object' && others.length === 0 ? only : answer;
}
