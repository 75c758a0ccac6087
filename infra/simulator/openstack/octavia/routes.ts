import * as z from 'zod';
import { type Answer, empty, json } from '../../core/http.ts';
import { parseBody } from '../errors.ts';
import { matchesTags, pagedList } from '../paging.ts';
import { type Context, maySee, type Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { zonedTime } from '../timing.ts';
import { allocateVip } from './balancers.ts';
import { members, policiesLeadingTo, type Shape } from './shapes.ts';
import { childrenOf, type Fields, forbidden, invalid, octaviaFault, type Part } from './state.ts';
import { add, beginDelete, checkMutable, checkQuota, getPart, workOn, workUnder } from './work.ts';

const COMMON = { admin_state_up: true, tags: [] };
const anyFields = z.record(z.string(), z.unknown());

export function bodyOf({ call }: Context, key: string): Fields {
  return parseBody(call, z.object({ [key]: anyFields }), octaviaFault)[key] ?? {};
}

function checkKnown({ sort }: Shape, given: Fields, known: Fields): void {
  const unknown = Object.keys(given).find((key) => !(key in known));
  if (unknown) throw octaviaFault(400, `Unknown attribute for argument ${sort}: ${unknown}`);
}

function newFields(shape: Shape, given: Fields): Fields {
  const defaults = { ...COMMON, ...shape.fixed, ...shape.changeable };
  checkKnown(shape, given, { ...defaults, project_id: null });
  const fields: Fields = { ...defaults, ...given };
  const lacking = Object.keys(fields).find((key) => fields[key] === undefined);
  if (lacking) throw octaviaFault(400, `Invalid input for field/attribute ${lacking}. Mandatory field missing.`);
  return fields;
}

function operatingStatus(cloud: OpenStack, { sort, above, fields }: Part): string {
  const { check } = cloud.octavia;
  if (!check || fields.admin_state_up === false) return 'OFFLINE';
  if (sort !== 'member' || !above) return 'ONLINE';
  return childrenOf(cloud, above, 'healthmonitor').length > 0 ? check(String(fields.address)) : 'NO_MONITOR';
}

function view(cloud: OpenStack, shape: Shape, part: Part): Fields {
  return {
    ...part.fields,
    id: part.id,
    project_id: part.project,
    provisioning_status: part.status,
    operating_status: operatingStatus(cloud, part),
    created_at: zonedTime(part.createdAt).slice(0, -1),
    ...shape.view?.(cloud, part),
  };
}

function create(context: Context, shape: Shape, named = ''): Answer {
  const { cloud } = context;
  const { sort } = shape;
  const given = bodyOf(context, sort);
  const fields = newFields(shape, given);
  const above = shape.above?.(context, fields, named);
  const project = above?.project ?? String(given.project_id ?? context.projectId);
  if (!maySee(context, project)) throw forbidden();
  shape.check?.(context, fields, above, given);
  checkQuota(cloud, sort, project);
  if (above) checkMutable(above);
  const conflict =
    above && childrenOf(cloud, above, sort).flatMap((sibling) => shape.conflict?.(fields, sibling) ?? []);
  if (conflict?.[0]) throw octaviaFault(409, conflict[0]);

  const id = cloud.world.uuid();
  const vip = above ? {} : allocateVip(context, id, project, fields);
  const part = add(cloud, { sort, id, above, project }, { ...fields, ...vip });
  shape.stored?.(cloud, part);
  begin(cloud, part);
  return json(201, { [sort]: view(cloud, shape, part) });
}

function checkState(part: Part, ...allowed: string[]): void {
  if (part.above) checkMutable(part);
  else if (!allowed.includes(part.status)) {
    throw octaviaFault(409, `Invalid state ${part.status} of loadbalancer resource ${part.id}`);
  }
}

function begin(cloud: OpenStack, part: Part): void {
  if (part.above) workUnder(cloud, part.above, [part]);
  else workOn(cloud, part);
}

function update(context: Context, shape: Shape, part: Part): Answer {
  const { cloud } = context;
  const given = bodyOf(context, shape.sort);
  checkKnown(shape, given, { ...COMMON, ...shape.changeable });
  const fields = { ...part.fields, ...given };
  shape.check?.(context, fields, part.above, given);
  checkState(part, 'ACTIVE');
  Object.assign(part, { fields, status: 'PENDING_UPDATE' });
  shape.stored?.(cloud, part);
  begin(cloud, part);
  return json(200, { [shape.sort]: view(cloud, shape, part) });
}

function remove({ cloud, call }: Context, part: Part): Answer {
  const [policy] = policiesLeadingTo(cloud, part);
  if (policy) throw octaviaFault(409, `Pool ${part.id} is in use by L7 policy ${policy.id}`);
  if (!part.above && childrenOf(cloud, part).length > 0 && !/^true$/i.test(call.query.get('cascade') ?? '')) {
    throw invalid(`Cannot delete Load Balancer ${part.id} - it has children`);
  }
  checkState(part, 'ACTIVE', 'ERROR');
  beginDelete(cloud, part);
  begin(cloud, part);
  return empty(204);
}

function list(context: Context, shape: Shape, above?: Part): Answer {
  const { cloud, call } = context;
  const asked = [...call.query].filter(([key]) => key !== 'limit' && key !== 'marker');
  const known = { ...COMMON, ...shape.fixed, ...shape.changeable, id: null, project_id: null };
  if (asked.some(([key]) => !(key in known)))
    throw octaviaFault(400, 'One or more arguments are either duplicate or invalid');
  const passes = ({ id, project, fields }: Part, key: string, wanted: string): boolean =>
    key === 'tags'
      ? matchesTags(key, wanted, fields.tags as string[])
      : String({ ...fields, id, project_id: project }[key]) === wanted;
  const name = shape.path.slice(shape.path.lastIndexOf('/') + 1);
  return pagedList(context, name, {
    all: [...cloud.octavia.parts.values()].filter(
      (part) => part.sort === shape.sort && (!above || part.above === above),
    ),
    visible: (part) => maySee(context, part.project),
    matches: (part) => asked.every(([key, wanted]) => passes(part, key, wanted)),
    createdAt: (part) => part.createdAt,
    view: (_, part) => view(cloud, shape, part),
    badMarker: (marker) => octaviaFault(400, `Supplied pagination marker '${marker}' is not valid.`),
  });
}

export function partRoutes(shape: Shape): Routes {
  const path = `/lbaas${shape.path}`;
  const aboveIn = (context: Context, [named = '']: string[]): Part | undefined =>
    path.includes(':above') ? shape.above?.(context, {}, named) : undefined;
  const partIn = (context: Context, ids: string[]): Part =>
    getPart(context, shape.sort, ids.at(-1), aboveIn(context, ids));
  return {
    [`POST ${path}`]: (context, named) => create(context, shape, named),
    [`GET ${path}`]: (context, ...ids) => list(context, shape, aboveIn(context, ids)),
    [`GET ${path}/:id`]: (context, ...ids) =>
      json(200, { [shape.sort]: view(context.cloud, shape, partIn(context, ids)) }),
    [`PUT ${path}/:id`]: (context, ...ids) => update(context, shape, partIn(context, ids)),
    [`DELETE ${path}/:id`]: (context, ...ids) => remove(context, partIn(context, ids)),
  };
}

/** Members are matched by address and port. Those left out are deleted, unless the call is `additive_only`. */
export function setMembers(context: Context, poolId: string): Answer {
  const { cloud, call } = context;
  const pool = getPart(context, 'pool', poolId);
  const held = childrenOf(cloud, pool, 'member');
  const wishes = parseBody(call, z.object({ members: z.array(anyFields) }), octaviaFault).members.map((given) => {
    const fields = newFields(members, given);
    members.check?.(context, fields, pool, given);
    return { given, fields, known: held.find((member) => members.conflict?.(fields, member)) };
  });
  checkMutable(pool);
  const isAdditive = /^true$/i.test(call.query.get('additive_only') ?? '');
  const surplus = held.filter((member) => !isAdditive && !wishes.some(({ known }) => known === member));
  checkQuota(cloud, 'member', pool.project, wishes.filter(({ known }) => !known).length - surplus.length);

  for (const member of surplus) beginDelete(cloud, member);
  const written = wishes.map(({ given, fields, known }) => {
    if (known) return Object.assign(known, { status: 'PENDING_UPDATE', fields: { ...known.fields, ...given } });
    return add(
      cloud,
      { sort: 'member', id: cloud.world.uuid(), above: pool, project: pool.project, partOf: pool.id },
      fields,
    );
  });
  if (written.length + surplus.length > 0) workUnder(cloud, pool, [...written, ...surplus]);
  return empty(202);
}
