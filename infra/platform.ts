import type { Metric } from '../shared/api/prometheus.ts';
import { type Host, type Log, refuse } from '../shared/base/index.ts';
import type { Runtime } from '../shared/engine/index.ts';
import { strongKey } from './key.ts';

export interface OpenOptions {
  /** For commands that only look. Nothing is created, missing state reads as empty, and every write is refused. */
  readOnly?: boolean;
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
}

/** Where Pawl's store and queues are, as the command line sees them. */
export interface Platform {
  name: 'local' | 'postgres' | 'aws' | 'gcp';
  runtime: Runtime;
  /** Puts the text on the intake queue as it is. Resolves once it is stored. */
  publish(eventText: string): Promise<void>;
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
  if (env.PAWL_KEY) strongKey(env.PAWL_KEY);
  return (await load())(env, options);
}
