import { createHash, randomBytes } from 'node:crypto';
import {
  type AttributeValue,
  DeleteItemCommand,
  type DynamoDBServiceException,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type QueryCommandInput,
  ScanCommand,
} from '@aws-sdk/client-dynamodb';
import { Limiter } from '../../shared/base/http/limiter.ts';
import { ProviderError } from '../../shared/base/index.ts';
import type { Item, Key, Store } from '../../shared/engine/index.ts';
import type { ItemEntry } from '../backup/entry.ts';
import { type Deployment, errorName } from './deployment.ts';

type Attributes = Record<string, AttributeValue>;

/** One key of an index takes 1,000 writes a second. Items keep their shard, so this number may grow and never shrink. */
const SHARDS = 8;
const SORT_KEY_BYTES = 1024;
/** Below the number of sockets, so that no call's time-out runs while it waits for one. */
const CALLS_AT_ONCE = 64;

/**
 * One table, keyed by `pk` and `sk`. Only an item with a due time has `shard` and `due`, so the index `overdue` holds
 * nothing that is at rest. A version is random, so it cannot repeat after a removal.
 */
export class DynamoStore implements Store {
  readonly #deployment: Deployment;
  readonly #limiter = new Limiter(CALLS_AT_ONCE);

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  async get(key: Key): Promise<Item | undefined> {
    const found = await this.#read(key);
    return found && itemOf(found);
  }

  async put(key: Key, body: string, version: string | undefined, due?: number): Promise<string | undefined> {
    const { dynamo, name } = this.#deployment;
    const next = randomBytes(12).toString('base64url');
    const Item: Attributes = { ...keyAttributes(key), body: { S: body }, version: { S: next } };
    if (Item.sk?.S !== key.id) Item.id = { S: key.id };
    if (version !== undefined) Item.previous = { S: version };
    if (due !== undefined) Object.assign(Item, { shard: { N: `${shardOf(key)}` }, due: { N: due.toFixed(3) } });

    const command = new PutItemCommand({ TableName: name, Item, ...conditionFor(version) });
    const result = await this.#write(() => dynamo.send(command));
    if (result !== 'refused on a retry') return result === 'done' ? next : undefined;

    // The first try may have landed and lost its answer. What is there now says whose write followed `version`.
    const found = await this.#read(key);
    if (found?.version?.S === next || found?.previous?.S === next) return next;
    if (found && found.previous?.S === version) return undefined;
    throw new ProviderError('store', `DynamoDB did not say whether ${key.partition}/${key.id} was written. Try again`);
  }

  async remove(key: Key, version: string): Promise<boolean> {
    const { dynamo, name } = this.#deployment;
    const command = new DeleteItemCommand({ TableName: name, Key: keyAttributes(key), ...conditionFor(version) });
    const result = await this.#write(() => dynamo.send(command));
    return result === 'refused on a retry' ? (await this.#read(key)) === undefined : result === 'done';
  }

  async list(partition: string, from: string, limit: number): Promise<Item[]> {
    const found = await this.#query(limit, {
      ConsistentRead: true,
      // DynamoDB refuses an empty key, even as a bound.
      KeyConditionExpression: from ? 'pk = :pk AND sk >= :from' : 'pk = :pk',
      ExpressionAttributeValues: { ':pk': { S: partition }, ...(from ? { ':from': { S: sortKey(from) } } : {}) },
    });
    return found.map(itemOf);
  }

  async overdue(now: number, limit: number): Promise<Key[]> {
    const shards = Array.from({ length: SHARDS }, (_, shard) =>
      this.#query(limit, {
        IndexName: 'overdue',
        KeyConditionExpression: '#shard = :shard AND due <= :now',
        ExpressionAttributeNames: { '#shard': 'shard' },
        ExpressionAttributeValues: { ':shard': { N: `${shard}` }, ':now': { N: now.toFixed(3) } },
      }),
    );
    const found = (await Promise.all(shards)).flat().sort((a, b) => Number(a.due?.N) - Number(b.due?.N));
    return found.slice(0, limit).map(keyOf);
  }

  /** A scan is no snapshot. But no version repeats, so two scans that agree show the table as it was between them. */
  async *contents(): AsyncGenerator<ItemEntry> {
    const [first, second] = [createHash('sha256'), createHash('sha256')];
    const stateOf = (found: Attributes): string => JSON.stringify([found.pk, found.sk, found.version]);
    for await (const found of this.#scan()) {
      first.update(stateOf(found));
      const { key, body } = itemOf(found);
      yield { type: 'item', ...key, due: found.due && Number(found.due.N), body };
    }
    for await (const found of this.#scan()) second.update(stateOf(found));
    if (first.digest('hex') === second.digest('hex')) return;
    const advice = 'Try again when no stack is at work, or back up a copy from its point-in-time recovery';
    throw new ProviderError('busy', `The table ${this.#deployment.name} changed while it was read. ${advice}`);
  }

  async *#scan(): AsyncGenerator<Attributes> {
    const { dynamo, name } = this.#deployment;
    let after: Attributes | undefined;
    do {
      const command = new ScanCommand({ TableName: name, ConsistentRead: true, ExclusiveStartKey: after });
      const page = await this.#call('scan', () => dynamo.send(command));
      yield* page.Items ?? [];
      after = page.LastEvaluatedKey;
    } while (after);
  }

  async #read(key: Key): Promise<Attributes | undefined> {
    const { dynamo, name } = this.#deployment;
    const command = new GetItemCommand({ TableName: name, Key: keyAttributes(key), ConsistentRead: true });
    return (await this.#call('read', () => dynamo.send(command))).Item;
  }

  /** A page ends at 1 MB, so one that is short or empty need not be the last. */
  async #query(limit: number, query: Omit<QueryCommandInput, 'TableName'>): Promise<Attributes[]> {
    const { dynamo, name } = this.#deployment;
    const found: Attributes[] = [];
    for (let after: Attributes | undefined; found.length < limit; ) {
      const input = { ...query, TableName: name, Limit: limit - found.length, ExclusiveStartKey: after };
      const page = await this.#call('read', () => dynamo.send(new QueryCommand(input)));
      found.push(...(page.Items ?? []));
      after = page.LastEvaluatedKey;
      if (!after) break;
    }
    return found;
  }

  #write(send: () => Promise<unknown>): Promise<'done' | 'refused' | 'refused on a retry'> {
    return this.#call('write to', async () => {
      try {
        await send();
        return 'done';
      } catch (error) {
        if (errorName(error) !== 'ConditionalCheckFailedException') throw error;
        return (error as DynamoDBServiceException).$metadata.attempts === 1 ? 'refused' : 'refused on a retry';
      }
    });
  }

  async #call<T>(verb: string, send: () => Promise<T>): Promise<T> {
    const release = await this.#limiter.take();
    try {
      return await send();
    } catch (error) {
      throw this.#deployment.failure(`${verb} the table ${this.#deployment.name}`, error);
    } finally {
      release();
    }
  }
}

function conditionFor(version: string | undefined): {
  ConditionExpression: string;
  ExpressionAttributeValues?: Attributes;
} {
  if (version === undefined) return { ConditionExpression: 'attribute_not_exists(pk)' };
  return { ConditionExpression: 'version = :version', ExpressionAttributeValues: { ':version': { S: version } } };
}

function keyAttributes({ partition, id }: Key): Attributes {
  return { pk: { S: partition }, sk: { S: sortKey(id) } };
}

/** An id too long for a key keeps its start, for order, and is stored whole in `id`. */
function sortKey(id: string): string {
  if (Buffer.byteLength(id) <= SORT_KEY_BYTES) return id;
  return [...id].slice(0, 240).join('') + createHash('sha256').update(id).digest('hex');
}

function shardOf({ partition, id }: Key): number {
  return createHash('sha256').update(`${partition}\n${id}`).digest().readUInt16BE() % SHARDS;
}

function keyOf({ pk, sk, id }: Attributes): Key {
  return { partition: pk?.S ?? '', id: (id ?? sk)?.S ?? '' };
}

function itemOf(found: Attributes): Item {
  return { key: keyOf(found), body: found.body?.S ?? '', version: found.version?.S ?? '' };
}
