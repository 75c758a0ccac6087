import { digest, type Json, ProviderError } from '../../base/index.ts';
import type { Place } from '../../sdk/index.ts';
import type { AuditChange, AuditEntry, AuditIntent } from '../model/audit.ts';
import { convertItem, FORMAT } from '../model/format.ts';
import type { Item, Key, Store } from '../model/ports.ts';
import type {
  Alarm,
  Claim,
  DesiredState,
  KeptLetter,
  ParentLock,
  Presence,
  Receipt,
  ResourceRecord,
  StackReader,
  StackRecord,
} from '../model/records.ts';
import type { Turns } from '../model/rolls.ts';

export interface Row<T> {
  id: string;
  value: T;
  version: string;
}

const LARGEST_PAGE = 512;

/** One partition of the store, typed. Every item carries the format that it was written in. */
export class Table<T> {
  readonly #store: Store;
  readonly #partition: string;

  constructor(store: Store, partition: string) {
    this.#store = store;
    this.#partition = partition;
  }

  async get(id: string): Promise<Row<T> | undefined> {
    const item = await this.#store.get(this.#key(id));
    return item && decode<T>(item);
  }

  /** Compare-and-set. Undefined when somebody else wrote first. */
  async put(id: string, value: T, version: string | undefined, due?: number): Promise<Row<T> | undefined> {
    const body = JSON.stringify({ format: FORMAT, value });
    const written = await this.#store.put(this.#key(id), body, version, due === undefined ? due : Math.ceil(due));
    return written === undefined ? undefined : { id, value, version: written };
  }

  remove({ id, version }: Row<T>): Promise<boolean> {
    return this.#store.remove(this.#key(id), version);
  }

  /** Pages grow, so a caller that stops early has read little. */
  async *scan(from = '', firstPage = LARGEST_PAGE): AsyncGenerator<Row<T>> {
    let last: string | undefined;
    for (let limit = firstPage; ; limit = Math.min(limit * 4, LARGEST_PAGE)) {
      const items = await this.#store.list(this.#partition, last ?? from, limit);
      for (const item of items) if (item.key.id !== last) yield decode<T>(item);
      if (items.length < limit) return;
      last = items.at(-1)?.key.id;
    }
  }

  async all(): Promise<T[]> {
    const values: T[] = [];
    for await (const { value } of this.scan()) values.push(value);
    return values;
  }

  #key(id: string): Key {
    return { partition: this.#partition, id };
  }
}

function decode<T>({ key, body, version }: Item): Row<T> {
  const where = `The record ${key.partition}/${key.id}`;
  let stored: { format?: number; value?: Json } | undefined;
  try {
    stored = JSON.parse(body);
  } catch {
    // Reported below.
  }
  if (typeof stored?.format === 'number' && stored.format > FORMAT) {
    throw new ProviderError(
      'newer_format',
      `${where} has format ${stored.format}, and this Pawl reads ${FORMAT}. Upgrade Pawl`,
    );
  }
  if (stored?.value === undefined)
    throw new ProviderError('store', `${where} is damaged. Restore the store from a backup`);
  return { id: key.id, value: convertItem(key.partition, stored.format, stored.value) as T, version };
}

type Stored = { store: Store };

export const stacks = ({ store }: Stored): Table<StackRecord> => new Table(store, 'stacks');
export const resources = ({ store }: Stored, stack: string): Table<ResourceRecord> =>
  new Table(store, `resources/${stack}`);
export const revisions = ({ store }: Stored, stack: string): Table<DesiredState[]> =>
  new Table(store, `revisions/${stack}`);
/** The logical ids that may rely on one, each with the revision that last said so. Their records have the last word. */
export const dependents = ({ store }: Stored, stack: string, logicalId: string): Table<number> =>
  new Table(store, `dependents/${stack}/${logicalId}`);
/** The lookups that may have a stack's outputs. Their records have the last word. */
export const readers = ({ store }: Stored, stack: string): Table<StackReader> => new Table(store, `readers/${stack}`);
/** When each resource that has left the revision was last asked about. */
export const lastTimes = ({ store }: Stored, stack: string): Table<number> => new Table(store, `times/${stack}`);
export const receipts = ({ store }: Stored): Table<Receipt> => new Table(store, 'receipts');
export const claims = ({ store }: Stored): Table<Claim> => new Table(store, 'claims');
/** When Pawl let go of each resource whose mark it could not take off. */
export const forgotten = ({ store }: Stored): Table<number> => new Table(store, 'forgotten');
/** The prefix of the limited token that made each resource and then let go of it. */
export const released = ({ store }: Stored): Table<string> => new Table(store, 'released');
/** What the first worker made of a cloud or a secret that a request's sender left open. */
export const bindings = ({ store }: Stored): Table<{ bound: Place | string }> => new Table(store, 'bindings');
export const parentLocks = ({ store }: Stored): Table<ParentLock> => new Table(store, 'turns');
/** By a digest of the stack and the block. */
export const rolls = ({ store }: Stored): Table<Turns> => new Table(store, 'rolls');
/** By a digest of the stack and the request's id. */
export const commands = ({ store }: Stored): Table<Presence> => new Table(store, 'commands');
export const auditLog = ({ store }: Stored): Table<AuditEntry> => new Table(store, 'audit');
export const auditByStack = ({ store }: Stored, stack: string): Table<AuditEntry> =>
  new Table(store, `audit-stacks/${stack}`);
export const auditByActor = ({ store }: Stored, name: string): Table<AuditEntry> =>
  new Table(store, `audit-actors/${digest(name)}`);
export const auditChanges = ({ store }: Stored): Table<AuditChange[]> => new Table(store, 'audit-changes');
export const auditIntents = ({ store }: Stored): Table<AuditIntent> => new Table(store, 'audit-intents');
export const deadLetters = ({ store }: Stored): Table<KeptLetter> => new Table(store, 'dead-letters');
export const alarms = ({ store }: Stored): Table<Alarm> => new Table(store, 'alarms');
export const settings = ({ store }: Stored): Table<string> => new Table(store, 'settings');

const ROUNDS = 25;

/** Repeats a read-decide-write that gives undefined when it lost a race. Past a limit, the message comes again. */
export async function untilWon<T>(tryOnce: () => Promise<T | undefined>): Promise<T> {
  for (let round = 0; round < ROUNDS; round++) {
    const result = await tryOnce();
    if (result !== undefined) return result;
  }
  throw new Error(`Lost ${ROUNDS} races in a row for one record`);
}
