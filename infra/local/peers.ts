import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, utimes, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { objectIn } from '../../shared/base/index.ts';
import { type Role, type Roles, Roster, roleSchema } from '../worker/peers.ts';
import { codeOf, storeFailure } from './failures.ts';
import type { Presence } from './presence.ts';

/** A role is read again after this long, as a thousand declined steps would otherwise each read the folder. */
const FRESH_MS = 20;
const BEAT_MS = 5000;

/** What each living worker of a state folder works on. Each says so in a file of its own. */
export class LocalPeers extends Roster {
  readonly #stateFolder: string;
  readonly #folder: string;
  readonly #presence: Presence;
  #known: { at: number; roles: Roles } | undefined;

  constructor(stateFolder: string, presence: Presence) {
    super();
    this.#stateFolder = stateFolder;
    this.#folder = join(stateFolder, 'roles');
    this.#presence = presence;
  }

  protected async announce(role: Role): Promise<() => void> {
    const file = join(this.#folder, this.#presence.worker);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(`${file}.new`, JSON.stringify(role), { mode: 0o600 });
      renameSync(`${file}.new`, file);
    } catch (error) {
      throw storeFailure(this.#stateFolder, error) ?? error;
    }
    for (const name of readdirSync(this.#folder)) {
      if (this.#presence.hasEnded(name.replace(/\.new$/, ''))) rmSync(join(this.#folder, name), { force: true });
    }
    // If the folder has gone, the store says so.
    const timer = setInterval(() => utimes(file, new Date(), new Date(), () => {}), BEAT_MS).unref();
    return () => clearInterval(timer);
  }

  isAwake(worker: string): boolean {
    const touchedAt = statSync(join(this.#folder, worker), { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return Date.now() - touchedAt < 12 * BEAT_MS;
  }

  protected override recent(): Roles {
    return this.#known && performance.now() - this.#known.at < FRESH_MS ? this.#known.roles : [];
  }

  protected others(): Roles {
    const roles = readdirSync(this.#folder).flatMap((worker): Roles => {
      if (worker === this.#presence.worker || worker.endsWith('.new') || this.#presence.hasEnded(worker)) return [];
      try {
        const role = roleSchema.safeParse(objectIn(readFileSync(join(this.#folder, worker), 'utf8'))).data;
        return role ? [[worker, role]] : [];
      } catch (error) {
        if (codeOf(error) === 'ENOENT') return [];
        throw error;
      }
    });
    this.#known = { at: performance.now(), roles };
    return roles;
  }
}
