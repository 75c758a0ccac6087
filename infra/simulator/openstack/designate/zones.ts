import * as z from 'zod';
import { type Answer, json } from '../../core/http.ts';
import type { Context, Routes } from '../service.ts';
import { after } from '../timing.ts';
import {
  bodyOf,
  changeable,
  fullName,
  invalid,
  list,
  newEntry,
  publish,
  refusal,
  refuseDeleting,
  view,
  zoneOf,
} from './common.ts';
import { addRecordset, recordsetsOf } from './recordsets.ts';
import type { Zone } from './state.ts';

const KIND = 'openstack.dns_zone';
const POOL = '794ccc2c-d751-44fe-b57f-8894c9f5c842';

const updateSchema = z.strictObject({
  ...changeable,
  email: z.email().optional(),
  masters: z.array(z.string()).optional(),
});
const createSchema = updateSchema.extend({
  name: fullName,
  type: z.enum(['PRIMARY', 'SECONDARY']).default('PRIMARY'),
  attributes: z.record(z.string(), z.string()).default({}),
});

const show = (zone: Zone): object => ({ ...view(zone), pool_id: POOL, serial: zone.version, transferred_at: null });

const isBelow = (name: string, other: string): boolean => name.toLowerCase().endsWith(`.${other.toLowerCase()}`);

function create(context: Context): Answer {
  const { cloud, projectId } = context;
  const given = bodyOf(context, createSchema);
  const needed = given.type === 'PRIMARY' ? 'email' : 'masters';
  if (!given[needed]) throw invalid(['type', needed], `'${needed}' is a required property`);
  for (const { name, project_id } of cloud.designate.zones.values()) {
    if (name.toLowerCase() === given.name.toLowerCase()) throw refusal(409, 'duplicate_zone', 'Duplicate Zone');
    if (project_id !== projectId && isBelow(given.name, name))
      throw refusal(400, 'illegal_child', 'Unable to create subzone in another tenants zone');
  }
  const zone: Zone = { ...newEntry(context), ttl: 3600, email: 'hostmaster@example.com', masters: [], ...given };
  cloud.world.add(KIND, cloud.designate.zones, zone);
  const own = { NS: 'ns.lab.test.', SOA: `ns.lab.test. ${zone.email.replace('@', '.')}. 1 3600 600 86400 3600` };
  for (const [type, record] of Object.entries(own))
    addRecordset(context, zone, { name: zone.name, type, records: [record], partOf: zone.id });
  publish(cloud, zone, 'CREATE');
  return json(202, show(zone));
}

function update(context: Context, id: string): Answer {
  const zone = zoneOf(context, id);
  refuseDeleting(zone);
  publish(context.cloud, Object.assign(zone, bodyOf(context, updateSchema)), 'UPDATE');
  return json(202, show(zone));
}

function remove(context: Context, id: string): Answer {
  const { cloud } = context;
  const { world, designate } = cloud;
  const zone = zoneOf(context, id);
  if ([...designate.zones.values()].some(({ name }) => isBelow(name, zone.name)))
    throw refusal(400, 'zone_has_sub_zone', 'Please delete any subzones before deleting this zone');
  if (zone.action === 'DELETE') return json(202, show(zone));
  const kind = 'openstack.dns_recordset';
  const taken = recordsetsOf(cloud, zone).map((it) => ({ kind, id: `${id}/${it.id}`, resource: it, cause: id }));
  world.emit({ action: 'delete', kind: KIND, id, resource: zone });
  for (const effect of taken) world.emit({ action: 'delete', ...effect });
  Object.assign(zone, { status: 'PENDING', action: 'DELETE', version: zone.version + 1 });
  after(cloud, 'dns_zone_delete', [id], () => {
    for (const effect of taken) {
      designate.recordsets.delete(effect.resource.id);
      world.emit({ action: 'gone', ...effect });
    }
    world.drop(KIND, designate.zones, zone);
  });
  return json(202, show(zone));
}

export const zoneRoutes: Routes = {
  'POST /zones': create,
  'GET /zones': (context) => {
    const own = [...context.cloud.designate.zones.values()].filter((it) => it.project_id === context.projectId);
    return list(context, 'zones', own, ['name', 'type', 'email', 'status', 'description', 'ttl'], show);
  },
  'GET /zones/:id': (context, id) => json(200, show(zoneOf(context, id))),
  'PATCH /zones/:id': update,
  'DELETE /zones/:id': remove,
};
