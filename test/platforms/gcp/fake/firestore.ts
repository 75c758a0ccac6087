import { isDeepStrictEqual } from 'node:util';
import { demand, Status } from './status.ts';

const INDEXED_BYTES = 1500;
const numberOf = (value) => value && Number(value.doubleValue ?? value.integerValue);
const byBytes = (a, b) => Buffer.compare(a.id, b.id);

/** The part of Firestore that Pawl uses, with its documented limits. It refuses any query that it does not model. */
export class Firestore {
  /** As billed: a query costs a read even when it finds nothing. */
  billed = { reads: 0, writes: 0, deletes: 0 };
  /** For each collection, its documents by name. */
  #collections = new Map();
  /** All documents, as of each time at which they were first listed. */
  #snapshots = new Map();
  #micros = 0;
  #layout;

  /** Without a layout, every database exists and any query has its index, as in Google's emulator. */
  constructor(layout) {
    this.#layout = layout;
  }

  get documents() {
    return [...this.#collections.values()].flatMap((collection) => [...collection.values()].map((it) => it.document));
  }

  BatchGetDocuments({ database, documents }) {
    demand(new Set(documents).size === documents.length, 'A document is named twice');
    this.billed.reads += documents.length;
    const readTime = this.#time();
    // Google promises no order.
    return documents.toReversed().map((name) => {
      const found = this.#collectionOf(database, name).get(name)?.document;
      return found ? { found, readTime } : { missing: name, readTime };
    });
  }

  Commit({ database, writes }) {
    demand(writes.length === 1, 'The fake takes one write a commit');
    const [{ update, delete: removed, currentDocument: wanted = {} }] = writes;
    const name = update?.name ?? removed;
    const collection = this.#collectionOf(database, name);
    const stored = collection.get(name)?.document;
    if (wanted.exists === false && stored) throw new Status('ALREADY_EXISTS', `Document already exists: ${name}`);
    if (wanted.exists && !stored) throw new Status('NOT_FOUND', `No document to update: ${name}`);
    if (wanted.updateTime && wanted.updateTime !== stored?.updateTime) {
      throw new Status('FAILED_PRECONDITION', 'the stored version does not match the required base version');
    }
    const commitTime = this.#time();
    if (!update) {
      this.billed.deletes++;
      collection.delete(name);
      return { writeResults: [{}], commitTime };
    }
    this.#checkFields(update);
    this.billed.writes++;
    const updateTime = isDeepStrictEqual(stored?.fields, update.fields) ? stored.updateTime : commitTime;
    const document = { ...update, createTime: stored?.createTime ?? commitTime, updateTime };
    collection.set(name, { id: Buffer.from(name), document });
    return { writeResults: [{ updateTime }], commitTime };
  }

  RunQuery({ parent, structuredQuery: query, readTime: asOf }) {
    this.#checkDatabase(parent.replace(/\/documents.*/, ''));
    const [{ collectionId, allDescendants }] = query.from;
    const [order, ...more] = query.orderBy;
    demand(order.direction === 'ASCENDING' && more.length === 0, 'The fake takes one ascending order');
    const readTime = asOf ?? this.#time();
    const isWhole = allDescendants && order.field.fieldPath === '__name__';
    demand(!asOf || (isWhole && this.#snapshots.has(asOf)), 'The fake goes back only to an earlier whole list');
    const found = isWhole
      ? this.#whole(collectionId, readTime, query)
      : allDescendants
        ? this.#byField(collectionId, order.field.fieldPath, query)
        : this.#byName(`${parent}/${collectionId}`, order.field.fieldPath, query);
    const shown = query.select?.fields.map(({ fieldPath }) => fieldPath);
    const rows = found.slice(0, query.limit).map((document) => {
      const fields = Object.entries(document.fields).filter(([name]) => shown?.includes(name) ?? true);
      return { document: { ...document, fields: Object.fromEntries(fields) }, readTime };
    });
    this.billed.reads += Math.max(1, rows.length);
    return rows.length > 0 ? rows : [{ readTime }];
  }

  #whole(collection, readTime, { where, startAt }) {
    demand(!where && !startAt?.before, 'The fake lists every collection with no filter, and from after a name');
    if (!this.#snapshots.has(readTime)) this.#snapshots.set(readTime, this.documents);
    const after = { id: Buffer.from(startAt?.values[0].referenceValue ?? '') };
    return this.#snapshots
      .get(readTime)
      .map((document) => ({ id: Buffer.from(document.name), document }))
      .filter((it) => it.document.name.split('/').at(-2) === collection && byBytes(it, after) > 0)
      .sort(byBytes)
      .map(({ document }) => document);
  }

  #byName(path, field, { where, startAt }) {
    demand(field === '__name__' && !where, 'The fake lists one collection by name only');
    const all = [...(this.#collections.get(path)?.values() ?? [])];
    const start = startAt && { id: Buffer.from(startAt.values[0].referenceValue) };
    demand(!start || start.id.toString().startsWith(`${path}/`), 'The cursor is outside the collection');
    const rest = start ? all.filter((it) => byBytes(it, start) >= (startAt.before ? 0 : 1)) : all;
    return rest.sort(byBytes).map(({ document }) => document);
  }

  #byField(collection, field, { where, startAt }) {
    demand(where.compositeFilter.op === 'AND' && !startAt, 'The fake takes AND and no cursor');
    const filters = where.compositeFilter.filters.map(({ fieldFilter }) => fieldFilter);
    const fields = [...filters.filter(({ op }) => op === 'IN').map((it) => it.field.fieldPath), field];
    const needed = { collection, scope: 'COLLECTION_GROUP', fields: fields.map((name) => `${name} ASCENDING`) };
    if (this.#layout && !this.#layout.indexes.some((index) => isDeepStrictEqual(index, needed))) {
      throw new Status('FAILED_PRECONDITION', 'The query requires an index');
    }
    const tests = filters.map(({ field: { fieldPath }, op, value }) => {
      demand(op === 'IN' ? value.arrayValue.values.length <= 30 : op === 'LESS_THAN_OR_EQUAL', `Cannot do this ${op}`);
      const allowed = value.arrayValue?.values.map(numberOf);
      return ({ fields: { [fieldPath]: held } }) =>
        held && (allowed ? allowed.includes(numberOf(held)) : numberOf(held) <= numberOf(value));
    });
    return this.documents
      .filter((document) => document.name.split('/').at(-2) === collection && tests.every((test) => test(document)))
      .sort((a, b) => numberOf(a.fields[field]) - numberOf(b.fields[field]));
  }

  #checkFields({ name, fields }) {
    const bytes = Object.values(fields).reduce((sum, it) => sum + Buffer.byteLength(it.stringValue ?? '12345678'), 0);
    demand(bytes + name.length < 2 ** 20 - 100, 'The document is too large');
    // Google would index it, and charge for that on every write.
    const indexed = Object.keys(fields).filter((field) => this.#layout?.unindexed.includes(field) === false);
    demand(indexed.length === 0, `The deployment leaves ${indexed} indexed`);
  }

  #collectionOf(database, name) {
    this.#checkDatabase(database);
    demand(name.startsWith(`${database}/documents/`), `${name} is in another database`);
    const segments = name.slice(`${database}/documents/`.length).split('/');
    const isValid = (id) => !/^(\.{0,2}|__.*__)$/s.test(id) && Buffer.byteLength(id) <= INDEXED_BYTES;
    demand(segments.length % 2 === 0 && segments.every(isValid), `${name} is not a document's name`);
    const path = name.slice(0, name.lastIndexOf('/'));
    if (!this.#collections.has(path)) this.#collections.set(path, new Map());
    return this.#collections.get(path);
  }

  #checkDatabase(database) {
    if (!this.#layout || this.#layout.database === database) return;
    throw new Status('NOT_FOUND', `The database ${database.split('/').at(-1)} does not exist`);
  }

  /** Rises by a microsecond at least, so that a version cut to milliseconds would not match. */
  #time() {
    this.#micros = Math.max(this.#micros + 1, Date.now() * 1000 + 1);
    const whole = new Date(Math.floor(this.#micros / 1000)).toISOString();
    return whole.replace('Z', `${String(this.#micros % 1000).padStart(3, '0')}Z`);
  }
}
