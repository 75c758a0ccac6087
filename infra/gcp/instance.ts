import { randomUUID } from 'node:crypto';
import type { ApiBackend } from '../../shared/api/context.ts';
import { type Clock, equal, type Host, type Log, MINUTE, SECOND } from '../../shared/base/index.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import { realClock, realHost } from '../host.ts';
import { deployedKey } from '../key.ts';
import { type Connection, connect } from './connect.ts';
import { cloudLog } from './log.ts';
import { readSecrets, type Secret, settingsIn } from './settings.ts';

/** Messages that were published together are pushed one by one, so they need longer to meet than in one process. */
const GATHER_MS = 25;
const REREAD_MS = MINUTE;
/** While the secret is still empty, its first version is expected at any moment. */
const FIRST_READ_MS = 2 * SECOND;

type Started = ApiBackend & Connection;

/** One process of a function. Its runtime stays the same object until the operator's settings change. */
export class Instance {
  readonly log: Log;
  readonly #env: Host['env'];
  readonly #clock: Clock;
  readonly #worker = randomUUID();
  #started: Started | undefined;
  #secrets: Secret[] = [];
  #freshUntil = 0;
  #loading: Promise<Started> | undefined;

  constructor(env: Host['env'], clock: Clock = realClock(GATHER_MS), log: Log = cloudLog(env)) {
    this.#env = env;
    this.#clock = clock;
    this.log = log;
  }

  async start(): Promise<Started> {
    if (this.#started && this.#clock.now() < this.#freshUntil) return this.#started;
    this.#loading ??= this.#load().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  async #load(): Promise<Started> {
    const connection = this.#started ?? (await connect(this.#env, this.#clock));
    let secrets = this.#secrets;
    try {
      secrets = await readSecrets(connection.api, this.#env);
    } catch (error) {
      if (!this.#started) throw error;
      // It raises an alert, as a token that the new version drops is still let in.
      this.log('error', 'Keeping the earlier settings', { wrong_settings: true, reason: (error as Error).message });
    }
    const [own] = secrets;
    const isEmpty = own !== undefined && !own.values;
    if (isEmpty && !this.#started) this.log('warn', `The secret ${own.name} has no version, so no settings`);
    if (!this.#started || !equal(secrets, this.#secrets)) {
      const settings = settingsIn(secrets, this.log);
      const { store, queue } = connection;
      // The deployment's variables win, as its time-outs were worked out from them.
      const host = realHost({ ...settings, ...this.#env }, this.log, this.#clock);
      const outlets = { pubsub: queue.announce.bind(queue) };
      const runtime = { ...host, store, queue, outlets, kinds: KINDS, worker: this.#worker };
      const key = async (): Promise<string> => deployedKey(host.env.PAWL_KEY, "add it to the deployment's settings");
      const confined = this.#env.PAWL_GCP_SETTINGS ? undefined : 'Deploy it with "-var commands=true"';
      this.#started = { ...connection, runtime, key, confined };
    }
    this.#secrets = secrets;
    this.#freshUntil = this.#clock.now() + (isEmpty ? FIRST_READ_MS : REREAD_MS);
    return this.#started;
  }
}
