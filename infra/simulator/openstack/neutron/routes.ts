import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { parseBody } from '../errors.ts';
import { matchesTags, PAGING_PARAMETERS, pagedList, TAG_FILTER } from '../paging.ts';
import { type Context, maySee, type Routes } from '../service.ts';
import {
  type Collection,
  createItem,
  deleteItem,
  type Fields,
  findItem,
  getItem,
  storePlain,
  touch,
} from './collection.ts';
import { badRequest, invalidInput, neutronFault, notAuthorized } from './errors.ts';
import { checkFilters } from './filters.ts';
import type { Standard } from './state.ts';

const fieldsSchema = z.record(z.string(), z.unknown());
const bodySchema = z.record(z.string(), fieldsSchema);
const tagsSchema = z.object({ tags: z.array(z.string().max(255)) });

const pluralOf = ({ singular }: { singular: string }): string => `${singular}s`.replace(/ys$/, 'ies');

function viewOf(context: Context, { view }: Collection, item: Standard): Fields {
  const { partOf: _hidden, ...shown } = view?.(context, item) ?? item;
  return shown;
}

function isUnder({ parent }: Collection, item: Standard, parentId?: string): boolean {
  return !parent || item[parent.field] === parentId;
}

function readFields({ call }: Context, collection: Collection): Fields {
  const fields = parseBody(call, bodySchema, badRequest)[collection.singular];
  if (!fields) throw badRequest(400, `Unable to find '${collection.singular}' in request body`);
  return checked(fields, collection);
}

/** Makes all of them or none. Undefined if the body has no list. */
function createInBulk(context: Context, collection: Collection): Answer | undefined {
  const key = pluralOf(collection);
  const orders = parseBody(context.call, z.object({ [key]: z.array(fieldsSchema).optional() }), badRequest)[key];
  if (!orders) return undefined;
  const made: Standard[] = [];
  try {
    for (const fields of orders) made.push(createItem(context, collection, checked(fields, collection)));
  } catch (error) {
    for (const item of made) deleteItem(context.cloud, collection, item);
    throw error;
  }
  return json(201, { [key]: made.map((item) => viewOf(context, collection, item)) });
}

function checked(fields: Fields, { plain, special = [] }: Collection): Fields {
  const known = ['name', 'description', 'project_id', 'tenant_id', ...plain, ...special];
  const unknown = Object.keys(fields).filter((key) => !known.includes(key));
  if (unknown.length > 0) throw badRequest(400, `Unrecognized attribute(s) '${unknown.join(', ')}'`);
  for (const key of ['name', 'description']) {
    const text = String(fields[key]);
    if (text.length > 255)
      throw badRequest(400, `Invalid input for ${key}. Reason: '${text}' exceeds maximum length of 255.`);
  }
  return fields;
}

/** A repeated parameter means any of its values. */
function matches(item: Standard, key: string, values: string[]): boolean {
  if (TAG_FILTER.test(key)) return matchesTags(key, values.join(), item.tags);
  const held = item[key];
  if (typeof held === 'boolean') return values.some((value) => value.toLowerCase() === String(held));
  if (!Array.isArray(held)) return values.includes(String(held));
  const spell = (entry: object): string[] => Object.entries(entry).map((pair) => pair.join('='));
  return held
    .flatMap((entry) => (typeof entry === 'object' ? spell(entry) : entry))
    .some((entry) => values.includes(entry));
}

function list(context: Context, collection: Collection, parentId?: string): Answer {
  const { query } = context.call;
  const keys = [...new Set(query.keys())].filter((key) => key !== 'fields' && !PAGING_PARAMETERS.includes(key));
  checkFilters(collection.singular, keys);
  const fields = query.getAll('fields');
  return pagedList(context, pluralOf(collection), {
    all: [...collection.items(context.cloud).values()],
    visible: (item) => isUnder(collection, item, parentId) && findItem(context, collection, item.id) !== undefined,
    matches: (item) => keys.every((key) => matches(item, key, query.getAll(key))),
    createdAt: (item) => Date.parse(item.created_at),
    sortValue: (item, key) => item[key],
    maxLimit: Number.POSITIVE_INFINITY,
    badMarker: (id) =>
      neutronFault(404, `${collection.title}NotFound`, `${collection.title} ${id} could not be found.`),
    view(_, item) {
      const shown = viewOf(context, collection, item);
      return fields.length > 0 ? Object.fromEntries(fields.map((key) => [key, shown[key]])) : shown;
    },
  });
}

function checkRevision({ call }: Context, item: Standard): void {
  const expected = /^revision_number=(\d+)$/.exec(call.headers['if-match'] ?? '')?.[1];
  if (!expected) return;
  // The calls for tags fail on the header itself, whatever it says.
  if (call.path.endsWith('/tags')) {
    const message = 'Request Failed: internal server error while processing your request.';
    throw neutronFault(500, 'HTTPInternalServerError', message);
  }
  if (Number(expected) === item.revision_number) return;
  const message = `Constrained to ${expected}, but current revision is ${item.revision_number}`;
  throw neutronFault(412, 'RevisionNumberConstraintFailed', message);
}

export function collectionRoutes(collection: Collection): Routes {
  const { singular, parent, fixed = [] } = collection;
  const path = collection.path ?? `/${pluralOf(collection).replaceAll('_', '-')}`;
  const answer = (status: number, context: Context, item: Standard): Answer =>
    json(status, { [singular]: viewOf(context, collection, item) });

  const get = (context: Context, [first = '', id = first]: string[]): Standard => {
    parent?.check(context, first);
    const item = getItem(context, collection, id);
    return isUnder(collection, item, first) ? item : getItem(context, collection, '');
  };
  const getForChange = (context: Context, ids: string[]): Standard => {
    const item = get(context, ids);
    if (!maySee(context, item.project_id)) throw notAuthorized();
    checkRevision(context, item);
    return item;
  };

  return {
    [`GET ${path}`]: (context, parentId = '') => {
      parent?.check(context, parentId);
      return list(context, collection, parentId);
    },
    [`GET ${path}/:id`]: (context, ...ids) => answer(200, context, get(context, ids)),
    [`POST ${path}`]: (context, parentId = '') => {
      parent?.check(context, parentId);
      const several = parent ? undefined : createInBulk(context, collection);
      if (several) return several;
      const fields = { ...readFields(context, collection), ...(parent && { [parent.field]: parentId }) };
      return answer(201, context, createItem(context, collection, fields));
    },
    [`PUT ${path}/:id`]: (context, ...ids) => {
      const item = getForChange(context, ids);
      const fields = readFields(context, collection);
      const isFixed = (key: string): boolean => fixed === 'all' || [...fixed, 'tenant_id', 'project_id'].includes(key);
      const refused = Object.keys(fields).find(isFixed);
      if (refused) throw badRequest(400, `Cannot update read-only attribute ${refused}`);
      collection.update?.(context, item, fields);
      storePlain(collection, item, fields);
      touch(context.cloud, item);
      return answer(200, context, item);
    },
    [`DELETE ${path}/:id`]: (context, ...ids) => {
      const item = getForChange(context, ids);
      collection.guardDelete?.(item, context.cloud);
      deleteItem(context.cloud, collection, item);
      return empty(204);
    },
    [`PUT ${path}/:id/tags/:tag`]: (context, ...ids) => {
      const [item, tag = ''] = [getForChange(context, ids.slice(0, -1)), ids.at(-1)];
      item.tags = [...new Set([...item.tags, tag])];
      touch(context.cloud, item);
      return empty(201);
    },
    [`DELETE ${path}/:id/tags/:tag`]: (context, ...ids) => {
      const [item, tag = ''] = [getForChange(context, ids.slice(0, -1)), ids.at(-1)];
      if (!item.tags.includes(tag)) throw neutronFault(404, 'TagNotFound', `Tag ${tag} could not be found.`);
      item.tags = item.tags.filter((other) => other !== tag);
      touch(context.cloud, item);
      return empty(204);
    },
    [`PUT ${path}/:id/tags`]: (context, ...ids) => {
      const item = getForChange(context, ids);
      // Neutron 26 loses the body of this call where the collection's path has a prefix.
      if (path.startsWith('/qos/')) throw invalidInput('Invalid tags body');
      item.tags = parseBody(context.call, tagsSchema, badRequest).tags;
      touch(context.cloud, item);
      return json(200, { tags: item.tags });
    },
  };
}
