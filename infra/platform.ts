import type { Metric } from '../shared/api/prometheus.ts';
import { type Host, type Log, refuse } from '../shared/base/index.ts';
import { knownInstallation, type QueueName, type Runtime } from '../shared/engine/index.ts';
import type { Entry } from './backup/entry.ts';
import { strongKey } from './key.ts';

export interface OpenOptions {
  /** For commands that only look. Nothing is created, missing state reads as empty, and every write is refused. */
  readOnly?: boolean;
  /** Opens even a store that is half restored. */
  toRestore?: boolean;
  /** By default, JSON lines on standard error. */
  log?: Log;
}

export interface WorkOptions {
  /**
   * Work on these stacks only, since another may need credentials that this process lacks. Events that this platform
   * published are taken in as well, and by no other process while this one lives.
   */
  stacks?: readonly string[];
  /** Accept or reject requests, and take no step in a cloud. */
  intakeOnly?: boolean;
  /** How long running steps get to finish after the signal. By default, a moment. */
  stopMs?: number;
}

/** Where Pawl's store and queues are, as the command line sees them. */
export interface Platform {
  name: 'local' | 'postgres' | 'aws' | 'gcp';
  runtime: Runtime;
  /** Puts the text on the intake queue as it is. Resolves once it is stored. */
  publish(eventText: string): Promise<void>;
  /** Puts the text on any queue as it is, for any worker. */
  sendText(queue: QueueName, text: string, delayMs?: number): Promise<void>;
  /**
   * Every item as of one moment and, where the queues can be read, the messages of `KEPT_QUEUES`. A store that finds
   * at the end that it has changed meanwhile throws `busy`.
   */
  contents(): AsyncIterable<Entry>;
  /** Rejects if the queue cannot be read. */
  checkQueue?(): Promise<unknown>;
  /**
   * The key to seal sensitive values with. Ask only when there is one to seal, as the local platform may make a file
   * for it, and a deployment may have none.
   */
  key(): Promise<string>;
  /**
   * Runs the functions in this process until `signal` aborts, and rejects if the store fails. A platform whose
   * functions run elsewhere leaves it out.
   */
  work?(signal: AbortSignal, options?: WorkOptions): Promise<void>;
  /** Whether outbound events of this stack are waiting for `work` to send them. */
  hasNotices?(stack: string): Promise<boolean>;
  /** Whether it is certain that no other process runs the functions. */
  isAlone?(): boolean;
  /** Brings `isAlone` up to date, where that may lag. */
  lookForWorkers?(): Promise<void>;
  /** Where several servers share a schedule: whether this one is to send the tick of this period. */
  claimTick?(periodMs: number): Promise<boolean>;
  /** What `work` has done, and what waits for it. */
  metrics?(): Promise<Metric[]>;
  close(): Promise<void>;
}

type Opener = (env: Host['env'], options: OpenOptions) => Promise<Platform>;

// Imported on demand, so that a command loads only its own platform's libraries.
const PLATFORMS = new Map<string, () => Promise<Opener>>([
  ['local', async () => (await import('./local/platform.ts')).openLocal],
  ['postgres', async () => (await import('./postgres/platform.ts')).openPostgres],
  ['aws', async () => (await import('./aws/platform.ts')).openAws],
  ['gcp', async () => (await import('./gcp/platform.ts')).openGcp],
]);

export async function openPlatform(env: Host['env'], options: OpenOptions = {}): Promise<Platform> {
  const name = env.PAWL_PLATFORM?.trim().toLowerCase() || 'local';
  const load = PLATFORMS.get(name);
  if (!load) {
    const known = [...PLATFORMS.keys()].join(', ');
    refuse('invalid', `PAWL_PLATFORM is ${JSON.stringify(env.PAWL_PLATFORM)}. Unset it, or set it to one of: ${known}`);
  }
  // A second, empty store would build again what the database already has.
  if (env.PAWL_DATABASE_URL?.trim() && !env.PAWL_PLATFORM?.trim())
    refuse('invalid', 'PAWL_DATABASE_URL is set, and PAWL_PLATFORM is not. Set it to postgres, or to local for SQLite');
  if (env.PAWL_KEY) strongKey(env.PAWL_KEY);
  const platform = await (await load())(env, options);
  try {
    // It throws for a store that is half restored. Whoever publishes to a deployment may have no right to its store.
    if (platform.work && !options.toRestore) await knownInstallation(platform.runtime);
    return platform;
  } catch (error) {
    await platform.close();
    throw error;
  }
}
