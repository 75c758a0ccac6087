import { createHash, randomUUID } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import * as z from 'zod';
import { ProviderError } from '../../shared/base/index.ts';
import type { Item, Key, Store } from '../../shared/engine/index.ts';
import type { ItemEntry } from '../backup/entry.ts';
import { Batcher } from '../batcher.ts';
import { type GoogleApi, GoogleFailure, persist } from './api.ts';
import type { Deployment } from './config.ts';

const COLLECTION = 'items';
const LARGEST_PAGE = 256;
/** An index on a time takes about 500 writes a second, as they all land at its end. Each shard has an end of its own. */
const SHARDS = Array.from({ length: 16 }, (_, shard) => shard);

const text = z.object({ stringValue: z.string() }).transform(({ stringValue }) => stringValue);
const keyFields = z.object({ partition: text, id: text });
const documentSchema = z.object({
  name: z.string(),
  fields: keyFields.extend({ body: text, write: text }),
  updateTime: z.string(),
});
type Document = z.output<typeof documentSchema>;

const gotSchema = z.array(z.union([z.object({ found: documentSchema }), z.object({ missing: z.string() })]));
const listedSchema = z.array(z.object({ document: documentSchema.optional() }));
const dueSchema = z.array(z.object({ document: z.object({ fields: keyFields }).optional() }));
const wholeSchema = z.array(
  z.object({
    document: z
      .object({
        name: z.string(),
        fields: keyFields.extend({ body: text, due: z.object({ doubleValue: z.number() }).optional() }),
      })
      .optional(),
    readTime: z.string(),
  }),
);
const writtenSchema = z.object({ writeResults: z.tuple([z.object({ updateTime: z.string() })]) });

/** A document an item, at `partitions/HASH/items/ID`. Its version is its update time, kept as text to the microsecond. */
export class FirestoreStore implements Store {
  readonly #api: GoogleApi;
  readonly #root: string;
  readonly #reads = new Batcher({ window: nextTurn, items: 32 }, (names: string[]) => this.#readAll(names));

  constructor(api: GoogleApi, { project, name }: Deployment) {
    this.#api = api;
    this.#root = `projects/${project}/databases/${name}/documents`;
  }

  async get(key: Key): Promise<Item | undefined> {
    const document = await this.#read(this.#name(key));
    return document && itemOf(document);
  }

  put(key: Key, body: string, version: string | undefined, due?: number): Promise<string | undefined> {
    const name = this.#name(key);
    // Firestore keeps the update time of a write that changes nothing, so every write changes this.
    const write = randomUUID();
    const texts = Object.entries({ partition: key.partition, id: key.id, body, write });
    const fields = {
      ...Object.fromEntries(texts.map(([field, stringValue]) => [field, { stringValue }])),
      ...(due === undefined ? {} : { due: { doubleValue: due }, shard: { integerValue: String(shardOf(name)) } }),
    };
    const currentDocument = version === undefined ? { exists: false } : { updateTime: version };

    return persist(async (isDoubtful) => {
      const written = await this.#commit({ update: { name, fields }, currentDocument }, writtenSchema);
      if (written || !isDoubtful) return written?.writeResults[0].updateTime;
      // What beat this try may be the earlier one, whose answer was lost.
      const latest = await this.#read(name);
      if (latest?.fields.write === write) return latest.updateTime;
      throw new ProviderError('store', `Firestore never said whether it wrote ${key.partition}/${key.id}`);
    });
  }

  async remove(key: Key, version: string): Promise<boolean> {
    const write = { delete: this.#name(key), currentDocument: { updateTime: version } };
    return (await persist(() => this.#commit(write, z.object({})))) !== undefined;
  }

  async list(partition: string, from: string, limit: number): Promise<Item[]> {
    const items: Item[] = [];
    let start = from ? cursor(this.#name({ partition, id: from }), true) : undefined;
    for (let page = limit; items.length < limit; ) {
      const wanted = Math.min(page, limit - items.length);
      const query = { from: [{ collectionId: COLLECTION }], orderBy: ascending('__name__'), startAt: start };
      const rows = await this.#query(this.#parent(partition), { ...query, limit: wanted }, listedSchema).catch(
        (error) => {
          page = smallerPage(wanted, error);
        },
      );
      if (!rows) continue;
      const documents = rows.flatMap(({ document }) => document ?? []);
      items.push(...documents.map(itemOf));
      const last = documents[wanted - 1];
      if (!last) break;
      start = cursor(last.name, false);
    }
    return items;
  }

  async overdue(now: number, limit: number): Promise<Key[]> {
    const shards = { arrayValue: { values: SHARDS.map((shard) => ({ integerValue: String(shard) })) } };
    const filters = [
      { fieldFilter: { field: { fieldPath: 'shard' }, op: 'IN', value: shards } },
      { fieldFilter: { field: { fieldPath: 'due' }, op: 'LESS_THAN_OR_EQUAL', value: { doubleValue: now } } },
    ];
    const query = {
      select: { fields: [{ fieldPath: 'partition' }, { fieldPath: 'id' }] },
      from: [{ collectionId: COLLECTION, allDescendants: true }],
      where: { compositeFilter: { op: 'AND', filters } },
      orderBy: ascending('due'),
      limit,
    };
    return (await this.#query(this.#root, query, dueSchema)).flatMap(({ document }) => document?.fields ?? []);
  }

  /** Every page is read as of the first one's time, which Firestore allows for an hour. */
  async *contents(): AsyncGenerator<ItemEntry> {
    const all = { from: [{ collectionId: COLLECTION, allDescendants: true }], orderBy: ascending('__name__') };
    let readTime: string | undefined;
    let startAt: object | undefined;
    for (let limit = LARGEST_PAGE; ; ) {
      const rows = await this.#query(this.#root, { ...all, startAt, limit }, wholeSchema, readTime).catch((error) => {
        limit = smallerPage(limit, error);
      });
      if (!rows) continue;
      readTime ??= rows[0]?.readTime;
      const documents = rows.flatMap(({ document }) => document ?? []);
      for (const { fields } of documents) yield { type: 'item', ...fields, due: fields.due?.doubleValue };
      const last = documents[limit - 1];
      if (!last) return;
      startAt = cursor(last.name, false);
    }
  }

  async #read(name: string): Promise<Document | undefined> {
    const found = await this.#reads.add('', name);
    // Only Firestore's own word means absent.
    if (!found.has(name)) throw new ProviderError('store', `Firestore's answer left out ${name}`);
    return found.get(name);
  }

  async #readAll(names: string[]): Promise<Map<string, Document | undefined>> {
    const request = { documents: [...new Set(names)] };
    const rows = await persist(() => this.#api.call('firestore', `/v1/${this.#root}:batchGet`, request, gotSchema));
    return new Map(rows.map((row) => ('found' in row ? [row.found.name, row.found] : [row.missing, undefined])));
  }

  /** Undefined if the precondition did not hold. */
  async #commit<T>(write: object, schema: z.ZodType<T>): Promise<T | undefined> {
    try {
      return await this.#api.call('firestore', `/v1/${this.#root}:commit`, { writes: [write] }, schema);
    } catch (error) {
      if (error instanceof GoogleFailure && isLostRace(error)) return undefined;
      throw error;
    }
  }

  #query<T>(parent: string, structuredQuery: object, schema: z.ZodType<T>, readTime?: string): Promise<T> {
    return persist(() => this.#api.call('firestore', `/v1/${parent}:runQuery`, { structuredQuery, readTime }, schema));
  }

  #parent(partition: string): string {
    return `${this.#root}/partitions/${sha256(partition).toString('hex', 0, 16)}`;
  }

  /** An id may not hold a slash, nor be `..` or `__x__`. The dot sorts just before the slash, so order is kept. */
  #name({ partition, id }: Key): string {
    return `${this.#parent(partition)}/${COLLECTION}/k${id.replace(/[./]/g, (mark) => (mark === '.' ? '.0' : '.1'))}`;
  }
}

/** The size of page to try after this error, which is thrown if a smaller one would not help. */
function smallerPage(size: number, error: unknown): number {
  if (!(error instanceof GoogleFailure) || error.status !== 'TOO_LARGE' || size === 1) throw error;
  return Math.ceil(size / 4);
}

function isLostRace({ status, reason }: GoogleFailure): boolean {
  // A database that does not exist is NOT_FOUND as well.
  if (status === 'NOT_FOUND') return /no (document|entity) to/i.test(reason);
  return status === 'ALREADY_EXISTS' || status === 'FAILED_PRECONDITION';
}

function itemOf({ fields: { partition, id, body }, updateTime }: Document): Item {
  return { key: { partition, id }, body, version: updateTime };
}

const sha256 = (value: string): Buffer => createHash('sha256').update(value).digest();
const shardOf = (name: string): number => sha256(name).readUInt8() % SHARDS.length;
const ascending = (fieldPath: string): object[] => [{ field: { fieldPath }, direction: 'ASCENDING' }];
const cursor = (referenceValue: string, before: boolean): object => ({ values: [{ referenceValue }], before });
