import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Host, ProviderError, refuse } from '../../shared/base/index.ts';
import { newKey, strongKey } from '../key.ts';
import { STATE_FILE } from './connect.ts';
import type { Database } from './database.ts';
import { codeOf } from './failures.ts';

/** Named after the database, so that the folder's `.gitignore` covers it. */
export const KEY_FILE = `${STATE_FILE}.key`;

const FIRST_SEALED = `SELECT partition, id FROM items
  WHERE (partition = 'stacks' OR partition GLOB 'resources/*' OR partition GLOB 'revisions/*')
    AND instr(body, '{"sealed":"v') > 0 LIMIT 1`;

/** The key of the local platform: `PAWL_KEY`, or else a file beside the database. */
export class LocalKey {
  /** The settings, with the file's key as `PAWL_KEY`. It is read when asked for, as another process may make it later. */
  readonly env: Host['env'];
  readonly #database: Database;
  readonly #file: string;
  readonly #readOnly: boolean;
  #throwAway: string | undefined;

  constructor(env: Host['env'], database: Database, readOnly = false) {
    this.#database = database;
    this.#file = join(database.folder, KEY_FILE);
    this.#readOnly = readOnly;
    this.env = new Proxy(env, {
      get: (given, name) =>
        name === 'PAWL_KEY' ? given.PAWL_KEY || (this.#throwAway ?? this.#read()) : Reflect.get(given, name),
    });
  }

  /** Makes the file if there is no key yet. A command that only looks gets a key that lasts as long as it runs. */
  async get(): Promise<string> {
    const database = this.#database;
    // The database's lock lets one process at a time look and write.
    const key =
      this.env.PAWL_KEY ??
      (await (this.#readOnly ? database.read(() => this.#make()) : database.write(() => this.#make())));
    return strongKey(key, `The key in ${this.#file}`, 'Restore the file from a backup');
  }

  #read(): string | undefined {
    try {
      return readFileSync(this.#file, 'utf8').trim();
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw new ProviderError('secret_missing', `The key in ${this.#file} cannot be read (${codeOf(error)})`);
    }
  }

  #make(): string {
    // A key is made before anything is sealed with it, so they are asked for in the other order.
    const sealed = this.#database.sql<{ partition: string; id: string }>(FIRST_SEALED).get();
    const made = this.#throwAway ?? this.#read();
    if (made !== undefined) return made;
    if (sealed) {
      const stack = sealed.partition.split('/')[1] ?? sealed.id;
      const advice = 'Restore that file, or set PAWL_KEY to the key. If it is lost, set PAWL_KEY to a new one';
      refuse('secret_missing', `Stack ${stack} has sealed values, and there is no key in ${this.#file}. ${advice}`);
    }
    const key = newKey();
    if (this.#readOnly) this.#throwAway = key;
    else this.#write(key);
    return key;
  }

  /** The file appears whole, and is on the disk before anything is sealed with it. */
  #write(key: string): void {
    const draft = `${this.#file}.new`;
    rmSync(draft, { force: true });
    writeFileSync(draft, `${key}\n`, { flag: 'wx', mode: 0o600, flush: true });
    renameSync(draft, this.#file);
    // Windows cannot sync a folder.
    if (process.platform === 'win32') return;
    const folder = openSync(this.#database.folder, 'r');
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  }
}
