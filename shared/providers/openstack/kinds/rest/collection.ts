import * as z from 'zod';
import { equal, type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import type { Context, Observed, Page } from '../../../../sdk/index.ts';
import { path, type Query, type Service, service, unlessMissing } from '../../client.ts';
import { timeOf } from '../support/schemas.ts';
import type { Declaration, Field, Item } from './declaration.ts';
import type { Marking } from './marking.ts';

const PAGE = 500;
const PARENTS_A_PAGE = 20;

export const keyAtEnd = (address: string): string => address.slice(address.lastIndexOf('/') + 1).replaceAll('-', '_');

/** The `answer` of a kind that reads nothing for itself. Others extend it. */
export const item = z.looseObject({ id: z.string() });

/** What does not show its project is the caller's, unless it says that it is shared. */
export function isInProject({ place }: Context, raw: Item, project = place.project): boolean {
  const owner = raw.project_id ?? raw.tenant_id ?? raw.owner;
  return owner === undefined || owner === null ? raw.shared !== true : owner === project;
}

/** The addresses of a declared kind, and the reads that turn its answers into the spec's terms. */
export class Collection<Spec, Raw extends Item> {
  readonly declared: Declaration<Spec, Raw>;
  readonly marking: Marking | undefined;
  /** The argument that names the parent of a nested resource. */
  readonly parentField: string | undefined;
  /** Every argument but `region`. */
  readonly fields: Map<string, Field<Spec, Raw>>;
  /** The key around a list. */
  readonly #key: string;
  /** The path of the parents' collection, for a nested kind. */
  readonly #parentsPath: string;

  constructor(declared: Declaration<Spec, Raw>) {
    this.declared = declared;
    this.marking = 'field' in declared.mark ? declared.mark : undefined;
    this.parentField = /:(\w+)/.exec(declared.path)?.[1];
    this.#key = keyAtEnd(declared.path);
    this.#parentsPath = declared.path.replace(/\/:.*/, '');
    const rules: Record<string, Field<Spec, Raw> | undefined> = declared.fields ?? {};
    const names = Object.keys(declared.schema.shape).filter((name) => name !== 'region');
    this.fields = new Map(names.map((name) => [name, { api: name, ...rules[name] }]));
  }

  api(context: Context): Service {
    return service(context, this.declared.dialect.service);
  }

  parentIn(spec: unknown): string | undefined {
    const parent = this.parentField && (spec as JsonObject)[this.parentField];
    return typeof parent === 'string' ? parent : undefined;
  }

  url(parent?: string): string {
    if (this.parentField && !parent)
      throw new ProviderError('invalid', `${this.declared.name} needs ${this.parentField}`);
    return this.declared.path.replace(/\/:\w+/, () => path`/${parent ?? ''}`);
  }

  urlOf(id: string): string {
    if (!this.parentField) return this.url() + path`/${id}`;
    const [parent, child, ...more] = id.split('/');
    if (parent && child && more.length === 0) return this.url(parent) + path`/${child}`;
    const form = `${this.parentField.toUpperCase()}/ID`;
    throw new ProviderError('invalid', `The id of ${this.declared.name} is written ${form}, and "${id}" is not`);
  }

  wrap(body: JsonObject): JsonObject {
    return this.declared.one ? { [this.declared.one]: body } : body;
  }

  unwrapping<T>(schema: z.ZodType<T>): z.ZodType<T> {
    const { one } = this.declared;
    return one ? z.object({ [one]: schema }).transform((body) => body[one] as T) : schema;
  }

  /** The outputs that are arguments too. */
  echoed(): string[] {
    return [...this.fields].filter(([, { api, read, output }]) => output ?? (read || api)).map(([name]) => name);
  }

  toObserved({ place }: Context, answer: Raw, parent?: string): Observed<Raw> {
    const { marking, parentField, declared } = this;
    const raw: Raw = parentField ? { ...answer, [parentField]: parent } : answer;
    const parted = marking?.split(raw[marking.field]);
    const unmarked: Raw = marking ? { ...raw, [marking.field]: parted?.own } : raw;
    const fields: JsonObject = { region: place.region };
    for (const [name, { api, read }] of this.fields) {
      const value = read ? read(unmarked) : api ? (unmarked[api] as Json | undefined) : undefined;
      if (value !== undefined) fields[name] = value;
    }

    const id = parentField ? `${parent}/${raw.id}` : raw.id;
    const outputs: JsonObject = { id, region: place.region };
    for (const name of this.echoed()) outputs[name] = fields[name] ?? null;
    for (const [name, output] of Object.entries(declared.outputs ?? {})) {
      // The engine has those that Pawl made or was issued.
      if (declared.sensitiveOutputs?.includes(name)) continue;
      outputs[name] = (typeof output === 'string' ? (unmarked[name] as Json) : output.read(unmarked)) ?? null;
    }
    const status = declared.status ? String(raw[declared.status.field]) : 'present';
    const state = declared.status ? (declared.status.states[status] ?? 'pending') : 'ready';
    const createdAt = typeof raw.created_at === 'string' ? timeOf(raw.created_at) : undefined;
    return { id, status, state, mark: parted?.mark, fields, outputs, createdAt, raw };
  }

  async read(context: Context, id: string): Promise<Observed<Raw> | undefined> {
    const raw = await this.api(context).getOrMissing(this.urlOf(id), this.unwrapping(this.declared.answer));
    return raw && (await this.#observeAll(context, [raw], id.split('/')[0]))[0];
  }

  async search(context: Context, query: Query, parent?: string): Promise<Observed<Raw>[]> {
    return this.#observeAll(context, await this.#answers(context, query, parent), parent);
  }

  /** As the lists show them, without the reads that `complete` makes for each. With no `filter`, the project's. */
  async survey(context: Context, project: string, filter?: Query): Promise<Observed<Raw>[]> {
    const inProject = { ...this.declared.dialect.inProject?.(project), limit: PAGE };
    const under = async (parent: string | undefined, query: Query): Promise<Observed<Raw>[]> =>
      (await this.#answers(context, query, parent)).map((raw) => this.toObserved(context, raw, parent));
    if (!this.parentField) return under(undefined, filter ? { ...filter, limit: PAGE } : inProject);
    const parents = await this.#list(context, this.#parentsPath, keyAtEnd(this.#parentsPath), item, inProject);
    const children = this.#withChildren(context, parents, project).map((id) => under(id, filter ?? {}));
    return (await Promise.all(children)).flat();
  }

  /** A parent that is gone has no children. */
  async #answers(context: Context, query: Query, parent?: string): Promise<Raw[]> {
    const { listPath, answer } = this.declared;
    const listing = this.#list(context, listPath ?? this.url(parent), this.#key, answer, query);
    return parent ? ((await unlessMissing(listing)) ?? []) : listing;
  }

  /** One page of the project's resources. For a nested kind, the children of one page of parents. */
  async page(context: Context, cursor?: string): Promise<Page<Raw>> {
    const { dialect, answer, listPath = this.declared.path } = this.declared;
    const inProject = dialect.inProject?.(context.place.project);
    if (!this.parentField) {
      const query = this.#accepted(this.#key, { ...inProject, limit: PAGE });
      const page = await this.api(context).page(listPath, this.#key, answer, { cursor, query });
      return { ...page, items: await this.#observeAll(context, page.items) };
    }
    const key = keyAtEnd(this.#parentsPath);
    const query = this.#accepted(key, { ...inProject, limit: PARENTS_A_PAGE });
    const page = await this.api(context).page(this.#parentsPath, key, item, { cursor, query });
    const children = this.#withChildren(context, page.items).map((id) => this.search(context, {}, id));
    return { ...page, items: (await Promise.all(children)).flat() };
  }

  /** Most parents list their children, so those with none cost no call. */
  #withChildren(context: Context, parents: Item[], project?: string): string[] {
    return parents
      .filter((raw) => isInProject(context, raw, project) && !equal(raw[this.#key] as Json, []))
      .map(({ id }) => id);
  }

  #list<T>(context: Context, address: string, key: string, schema: z.ZodType<T>, query: Query): Promise<T[]> {
    return this.api(context).list(address, key, schema, { query: this.#accepted(key, query) });
  }

  #accepted(key: string, query: Query): Query {
    return this.declared.dialect.accepted?.(key, query) ?? query;
  }

  async #observeAll(context: Context, items: Raw[], parent?: string): Promise<Observed<Raw>[]> {
    const { complete } = this.declared;
    const above = this.parentField ? { [this.parentField]: parent } : {};
    const whole = complete ? await Promise.all(items.map((raw) => complete(context, { ...raw, ...above }))) : items;
    return whole.map((raw) => this.toObserved(context, raw, parent));
  }
}
