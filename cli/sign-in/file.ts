// The login to each server is a file of its own in the user's config folder.

import { randomUUID } from 'node:crypto';
import { access, constants, mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, isAbsolute, join } from 'node:path';
import * as z from 'zod';
import { cleanText, digest, type Host, jsonIn, SECOND } from '../../shared/base/index.ts';
import { ServerError } from '../../shared/service/http/protocol.ts';

/** Longer than a call to the provider may take. The lock of a command that was killed is broken after it. */
const STALE_MS = 15 * SECOND;
const WAITING = { retries: 600, factor: 1, minTimeout: 100 };

/** It holds the provider's addresses, so that no later answer of a server can send the refresh token elsewhere. */
const loginSchema = z.object({
  url: z.string(),
  client_id: z.string(),
  token_endpoint: z.url(),
  revocation_endpoint: z.url().optional(),
  id_token: z.string(),
  refresh_token: z.string().optional(),
  /** Both are by this machine's clock. */
  refresh_at: z.number(),
  expires_at: z.number(),
});
export type Login = z.output<typeof loginSchema>;

export class LoginFile {
  /** Undefined if the user has no home folder. */
  readonly path: string | undefined;
  readonly #url: string;

  constructor(env: Host['env'], url: string) {
    const home = env.HOME || env.USERPROFILE;
    const config = [env.XDG_CONFIG_HOME, env.APPDATA, home && join(home, '.config')].find((it) => it && isAbsolute(it));
    this.path = config && join(config, 'pawl', 'logins', `${digest(url)}.json`);
    this.#url = url;
  }

  /** A damaged file counts as none, since a new login mends it. */
  async read(): Promise<Login | undefined> {
    if (!this.path) return undefined;
    const text = await readFile(this.path, 'utf8').catch((error: NodeJS.ErrnoException) =>
      error.code === 'ENOENT' || error.code === 'ENOTDIR' ? '' : this.#fail('read', error),
    );
    const { data } = loginSchema.safeParse(jsonIn(cleanText(text)));
    return data?.url === this.#url ? data : undefined;
  }

  /** The file appears whole, and nobody else could ever read it. */
  async write(login: Login): Promise<void> {
    const path = await this.prepare();
    const draft = `${path}.${randomUUID()}`;
    try {
      await writeFile(draft, `${JSON.stringify(login, null, 2)}\n`, { flag: 'wx', mode: 0o600, flush: true });
      await rename(draft, path);
    } catch (error) {
      await rm(draft, { force: true });
      this.#fail('write', error);
    }
  }

  async remove(): Promise<void> {
    if (this.path) await rm(this.path, { force: true }).catch((error) => this.#fail('remove', error));
  }

  /** Commands take turns to change a login, as a provider ends one whose refresh token is used twice. */
  async locked<T>(work: () => Promise<T>): Promise<T> {
    const { lock } = (await import('proper-lockfile')).default;
    const options = { realpath: false, stale: STALE_MS, retries: WAITING, onCompromised: () => {} };
    const release = await lock(await this.prepare(), options).catch((error) => this.#fail('lock', error));
    try {
      return await work();
    } finally {
      await release().catch(() => {});
    }
  }

  /** Makes the folder, and gives the file's path. */
  async prepare(): Promise<string> {
    if (!this.path) throw new ServerError('invalid', 'There is no folder to keep a login in. Set HOME');
    const folder = dirname(this.path);
    try {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      // The lock would otherwise be tried for a minute.
      await access(folder, constants.W_OK);
    } catch (error) {
      this.#fail('write', error);
    }
    return this.path;
  }

  #fail(verb: string, error: unknown): never {
    throw new ServerError('invalid', `Cannot ${verb} ${this.path} (${(error as NodeJS.ErrnoException).code})`);
  }
}
