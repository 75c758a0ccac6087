import type { Effect } from '../../core/world.ts';
import { type Context, maySee } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { zonedTime } from '../timing.ts';
import { neutronFault, notAuthorized } from './errors.ts';
import { type Standard, standard } from './state.ts';

export type Fields = Record<string, unknown>;

/** What sets one kind of Neutron resource apart. `routes.ts` gives it the calls that they all share. */
export interface Collection<T extends Standard = Standard> {
  /** As in a body: `security_group`. */
  singular: string;
  /** As in an error's type: `SecurityGroup`. */
  title: string;
  /** Where it is not the usual one. A nested collection's has `:parent` in it. */
  path?: string;
  /** Pawl's name for it, where that is not `singular`. */
  kind?: string;
  /** The field that holds a nested item's parent. `check` throws if the caller cannot see that one. */
  parent?: { field: string; check(context: Context, id: string): void };
  /** What the API shows, where that is not the item as it is kept. */
  view?(context: Context, item: T): Fields;
  /** Fields that only a create takes. `all` refuses any update. */
  fixed?: string[] | 'all';
  /** The message of a 404, where it is not the usual one. */
  missing?(id: string): string;
  items(cloud: OpenStack): Map<string, T>;
  /** Whether other projects see it. */
  shared?(item: T, context: Context): boolean;
  /** Fields that a create or an update stores as given, beside the name and description. */
  plain: string[];
  /** Fields that `create` and `update` read for themselves. */
  special?: string[];
  create(context: Context, base: Standard, fields: Fields): T;
  /** Makes what comes with the item, once that is stored. */
  afterCreate?(context: Context, item: T, fields: Fields): void;
  update?(context: Context, item: T, fields: Fields): void;
  /** Throws if the item is in use. */
  checkDelete?(cloud: OpenStack, item: T): void;
  /** Throws if only the cloud itself may delete the item. */
  guardDelete?(item: T, cloud: OpenStack): void;
  /** Lets go of what the item held. */
  release?(cloud: OpenStack, item: T): void;
}

export function findItem<T extends Standard>(context: Context, collection: Collection<T>, id: string): T | undefined {
  const item = collection.items(context.cloud).get(id);
  return item && (maySee(context, item.project_id) || collection.shared?.(item, context)) ? item : undefined;
}

export function getItem<T extends Standard>(context: Context, collection: Collection<T>, id: string): T {
  const item = findItem(context, collection, id);
  if (item) return item;
  const { title, missing } = collection;
  throw neutronFault(404, `${title}NotFound`, missing?.(id) ?? `${title} ${id} could not be found.`);
}

export function overQuota(cloud: OpenStack, collection: Collection): boolean {
  const limit = cloud.neutron.quota[collection.singular] ?? -1;
  return limit >= 0 && collection.items(cloud).size >= limit;
}

function effectOn({ kind, singular, parent }: Collection, item: Standard): Omit<Effect, 'action'> {
  const id = parent ? `${item[parent.field]}/${item.id}` : item.id;
  return { kind: `openstack.${kind ?? singular}`, id, resource: item };
}

export function createItem<T extends Standard>(context: Context, collection: Collection<T>, fields: Fields): T {
  const { cloud, projectId } = context;
  const { singular } = collection;
  if (overQuota(cloud, collection))
    throw neutronFault(409, 'OverQuota', `Quota exceeded for resources: ['${singular}'].`);
  const owner = String(fields.project_id ?? fields.tenant_id ?? projectId);
  if (!maySee(context, owner)) throw notAuthorized();
  const item = collection.create(context, standard(cloud.world.uuid(), owner, cloud.world.now()), fields);
  storePlain(collection, item, fields);
  collection.items(cloud).set(item.id, item);
  cloud.world.emit({ action: 'create', ...effectOn(collection, item) });
  collection.afterCreate?.(context, item, fields);
  return item;
}

export function deleteItem<T extends Standard>(
  cloud: OpenStack,
  collection: Collection<T>,
  item: T,
  cause?: string,
): void {
  const effect = { ...effectOn(collection, item), cause };
  collection.checkDelete?.(cloud, item);
  cloud.world.emit({ action: 'delete', ...effect });
  collection.release?.(cloud, item);
  collection.items(cloud).delete(item.id);
  cloud.world.emit({ action: 'gone', ...effect });
}

/** Deletes what goes with `cause`. */
export function deleteAll<T extends Standard>(
  cloud: OpenStack,
  collection: Collection<T>,
  goes: (item: T) => boolean,
  cause: string,
): void {
  for (const item of [...collection.items(cloud).values()].filter(goes)) deleteItem(cloud, collection, item, cause);
}

export function touch({ world }: OpenStack, item: Standard): void {
  item.revision_number++;
  item.updated_at = zonedTime(world.now());
}

export function storePlain({ plain }: Collection, item: Standard, fields: Fields): void {
  for (const key of ['name', 'description', ...plain]) if (key in fields) item[key] = fields[key];
}
