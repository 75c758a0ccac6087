import { mapSome, ProviderError, refuse, ValidationError } from '../../shared/base/index.ts';
import {
  INSTALLATION,
  type Key,
  RESTORING,
  type Store,
  settings,
  stacks,
  untilWon,
} from '../../shared/engine/index.ts';
import { noteRestore } from '../../shared/jobs/cleanup/hold.ts';
import { parseObject } from '../../shared/service/events/envelope.ts';
import { fingerprintOf } from '../key.ts';
import type { Platform } from '../platform.ts';
import type { Entry, ItemEntry, MessageEntry } from './entry.ts';
import type { BackupFile, Summary } from './file.ts';

/** Writes that are made together share a commit. */
const BATCH = { entries: 256, bytes: 8 * 2 ** 20 };

const INSTALLATION_KEY: Key = { partition: 'settings', id: INSTALLATION };

interface Restore {
  file: BackupFile;
  /** From a first reading of the whole file. */
  summary: Summary;
  /** Names the store, for an error. */
  where: string;
  withoutKey: boolean;
  signal: AbortSignal;
}

/**
 * Fills an unused store from a backup. Until the last write, a note stands in the place of the installation's id. No
 * worker or command gets past that note, except a restore of the same backup, which writes everything again.
 */
export async function restore(platform: Platform, options: Restore): Promise<void> {
  const { runtime } = platform;
  const { file, summary, signal } = options;
  if (!options.withoutKey) requireKey(runtime.env.PAWL_KEY, summary);
  const version = await begin(platform, options);

  let installation: string | undefined;
  let batch: Entry[] = [];
  let bytes = 0;
  const flush = async (): Promise<void> => {
    const write = (entry: Entry) => (entry.type === 'item' ? overwrite(runtime.store, entry) : send(platform, entry));
    await mapSome(batch, write, BATCH.entries);
    [batch, bytes] = [[], 0];
  };
  const { sha256 } = await file.read(signal, async (entry) => {
    if (entry.type === 'item' && entry.partition === INSTALLATION_KEY.partition && entry.id === INSTALLATION) {
      installation = entry.body;
      return;
    }
    bytes += entry.body.length;
    if (batch.push(entry) >= BATCH.entries || bytes >= BATCH.bytes) await flush();
  });
  if (sha256 !== summary.sha256) refuse('invalid', 'The backup was changed while it was being restored');
  await flush();

  await noteRestore(runtime, Date.parse(summary.time));
  const isDone =
    installation === undefined
      ? await runtime.store.remove(INSTALLATION_KEY, version)
      : await runtime.store.put(INSTALLATION_KEY, installation, version);
  if (!isDone) throw overtaken();
}

function requireKey(key: string | undefined, { hasSealed, keyFingerprint }: Summary): void {
  if (!hasSealed) return;
  const advice = 'Set PAWL_KEY to the key that they were sealed with. If that is lost, add --without-key';
  if (!key) refuse('secret_missing', `The backup has sensitive values, and there is no key here. ${advice}`);
  const own = fingerprintOf(key);
  if (keyFingerprint === undefined || keyFingerprint === own) return;
  refuse('secret_missing', `The backup has sensitive values, and was made with another key than this one. ${advice}`);
}

/** Puts the note in the store, and gives its version. */
async function begin(platform: Platform, { summary, where }: Restore): Promise<string> {
  const table = settings(platform.runtime);
  const note = `${RESTORING}${summary.sha256}`;
  const inUse = (): never =>
    refuse('in_use', `Another Pawl is running ${where}, or was killed seconds ago. Stop it, and try again`);
  if (await hasWorkers(platform)) inUse();
  const found = await table.get(INSTALLATION);
  if (found?.value.startsWith(RESTORING) && found.value !== note) {
    const advice = 'Run that one again, or restore into an empty store';
    refuse('already_exists', `The restore of another backup was cut short ${where}. ${advice}`);
  }
  // A deployment's functions remember the id, and would go on marking resources with it.
  if (found?.value !== note && ((found && !platform.work) || (await hasRequests(platform)))) {
    const advice = 'Restore into an empty store, such as a new state folder or database';
    refuse('already_exists', `Pawl has already been used ${where}, and a restore never writes over that. ${advice}`);
  }
  const written = await table.put(INSTALLATION, note, found?.version);
  if (!written) throw overtaken();
  // A worker announces itself and then looks for the note, so at least one of the two sees the other.
  if (!(await hasWorkers(platform))) return written.version;
  await (found ? table.put(INSTALLATION, found.value, written.version) : table.remove(written));
  return inUse();
}

/** A deployment's functions are always there, and only the note holds them back. */
async function hasWorkers(platform: Platform): Promise<boolean> {
  await platform.lookForWorkers?.();
  return platform.isAlone?.() === false;
}

/** What the schedule notes in a store that nobody has used does not count. */
async function hasRequests(platform: Platform): Promise<boolean> {
  for await (const _ of stacks(platform.runtime).scan('', 1)) return true;
  if (!platform.work) return false;
  for await (const entry of platform.contents()) if (entry.type === 'message' && entry.queue === 'intake') return true;
  return false;
}

async function overwrite(store: Store, { partition, id, body, due }: ItemEntry): Promise<void> {
  const key = { partition, id };
  if (await store.put(key, body, undefined, due)) return;
  await untilWon(async () => store.put(key, body, (await store.get(key))?.version, due));
}

function send({ runtime, sendText }: Platform, message: MessageEntry): Promise<void> {
  const body = message.queue === 'intake' ? withIdAndTime(message) : message.body;
  return sendText(message.queue, body, Math.max(0, message.due - runtime.clock.now()));
}

/** An event with no id or time has those of its delivery. With new ones, it could act twice or undo a later request. */
function withIdAndTime({ id, queuedAt, body }: MessageEntry): string {
  try {
    const event = parseObject(body);
    if (event.type === undefined || (event.id != null && event.time != null)) return body;
    return JSON.stringify({ ...event, id: event.id ?? id, time: event.time ?? new Date(queuedAt).toISOString() });
  } catch (error) {
    // Intake rejects it, as it would have done.
    if (error instanceof ValidationError) return body;
    throw error;
  }
}

function overtaken(): ProviderError {
  return new ProviderError('in_use', 'Another Pawl wrote to the store during the restore. Stop it, and try again');
}
