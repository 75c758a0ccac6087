import * as z from 'zod';
import { Channel } from '../../../shared/base/http/channel.ts';
import { newUuid } from '../../../shared/base/ids.ts';
import { type Api, Client, COMPUTE, type Request, STORAGE } from '../../../shared/providers/google/client.ts';
import { logIn } from '../../../shared/providers/google/credentials.ts';
import { operation, start } from '../../../shared/providers/google/operations.ts';
import type { Context } from '../../../shared/sdk/index.ts';
import type { Pawl } from '../../support/pawl.ts';
import { Stage } from '../stage.ts';

export const DEBIAN = 'debian-cloud/debian-12';

export const google = (kind: string, spec: object = {}, more: object = {}) => ({
  kind: `google.${kind}`,
  spec,
  ...more,
});

export const disk = (spec: object = {}, more?: object) => google('disk', { size: 10, ...spec }, more);

export const instance = (spec: object = {}, more?: object) =>
  google(
    'instance',
    {
      machine_type: 'e2-micro',
      boot_disk: { initialize_params: { image: DEBIAN } },
      network_interface: { network: 'default' },
      ...spec,
    },
    more,
  );

export const template = (spec: object = {}) =>
  google('instance_template', {
    machine_type: 'e2-micro',
    disk: { source_image: DEBIAN },
    network_interface: { network: 'default' },
    ...spec,
  });

/** Joins two resources of the stack, by their names. */
export const attachment = (on: string, of: string, spec: object = {}) =>
  google('attached_disk', { instance: `\${${on}.id}`, disk: `\${${of}.id}`, ...spec });

/** Another user of the project, who shares Pawl's client and none of its kinds. */
class Witness {
  readonly #pawl: Pawl;
  readonly #context: Context;

  constructor(pawl: Pawl) {
    this.#pawl = pawl;
    const host = { ...pawl.runtime, log: () => {} };
    const place = { project: host.env.GOOGLE_PROJECT, region: '' };
    this.#context = { host, place, beforeChange: async () => {}, warn: () => {}, logFields: {} } as unknown as Context;
  }

  get(path: string, query?: Request['query'], api: Api = COMPUTE) {
    return new Client(this.#context, api).getOrMissing(path, z.any(), query);
  }

  /** Changes something in Compute Engine, and waits for the operation. */
  async send(method: Request['method'], path: string, body?: object, query?: Request['query']) {
    const context = { ...this.#context, requestId: newUuid(this.#context.host) };
    const sent = await start(context, { method, path, body, query });
    const result = await this.#pawl.until(() => operation(context, sent.operation ?? ''));
    if (result !== true) throw result;
  }

  async relabel(id: string, labels: object) {
    const now = await this.get(id);
    await this.send('POST', `${id}/setLabels`, {
      labels: { ...now.labels, ...labels },
      labelFingerprint: now.labelFingerprint,
    });
  }

  /** The template of each of a group's instances, by name. */
  async templatesIn(group: string) {
    const request = { method: 'POST', path: `${group}/listManagedInstances` } as const;
    const members = await new Client(this.#context, COMPUTE).all(request, z.any(), 'managedInstances');
    return members.map(({ version }) => version?.instanceTemplate.replace(/.*\//, ''));
  }

  /** A bucket or an object, with its ACL as sorted `ROLE:entity` in `grants`. */
  async stored(path: string) {
    const found = await this.get(path, { projection: 'full' }, STORAGE);
    return found && { ...found, grants: found.acl?.map(({ role, entity }) => `${role}:${entity}`).sort() };
  }

  store(method: Request['method'], path: string, body?: object, query?: Request['query']) {
    return new Client(this.#context, STORAGE).change({ method, path, body, query }, z.any());
  }

  async upload(bucket: string, name: string) {
    const { host } = this.#context;
    const channel = new Channel(host);
    const root = (host.env[STORAGE.variable] ?? STORAGE.root).replace('/storage/v1', '/upload/storage/v1');
    const headers = { authorization: `Bearer ${(await logIn(host, channel)).value}`, 'content-type': 'text/plain' };
    const url = `${root}b/${bucket}/o?uploadType=media&name=${encodeURIComponent(name)}`;
    const { status, body } = await channel.send({ method: 'POST', url, headers, body: 'hello' });
    if (status !== 200) throw new Error(body);
  }
}

export class GoogleStage extends Stage {
  readonly cloud: Witness;
  readonly project: string;
  /** `GOOGLE_ZONE`, and another zone of its region. */
  readonly zones: [string, string];

  constructor(pawl: Pawl, stack: string) {
    super(pawl, stack);
    const { GOOGLE_PROJECT = '', GOOGLE_ZONE = '' } = pawl.runtime.env;
    this.cloud = new Witness(pawl);
    this.project = GOOGLE_PROJECT;
    this.zones = [GOOGLE_ZONE, GOOGLE_ZONE.replace(/.$/, (letter) => (letter === 'b' ? 'c' : 'b'))];
  }

  /** Google lists a group's instances with a POST. */
  override async changesDuring(work: () => Promise<unknown>) {
    return (await super.changesDuring(work)).filter(({ path }) => !path.endsWith('/listManagedInstances'));
  }

  /** Each change as its verb and the last part of its path, such as `POST detachDisk`. */
  async stepsDuring(work: () => Promise<unknown>) {
    return (await this.changesDuring(work)).map(({ method, path }) => `${method} ${path.replace(/.*\//, '')}`);
  }

  /** The instance's disks besides its boot disk, as device name and disk name. */
  async devicesOf(id: string) {
    const { disks } = await this.cloud.get(id);
    return Object.fromEntries(disks.slice(1).map(({ deviceName, source }) => [deviceName, source.replace(/.*\//, '')]));
  }
}
