import { isIPv4, isIPv6 } from 'node:net';
import * as z from 'zod';
import { type Answer, json, raise } from '../../core/http.ts';
import type { Effect } from '../../core/world.ts';
import type { Context, Routes } from '../service.ts';
import type { OpenStack } from '../state.ts';
import {
  bodyOf,
  changeable,
  checkUuid,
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
import type { Recordset, Zone } from './state.ts';

const updateSchema = z.strictObject({ ...changeable, records: z.array(z.string()).optional() });
const createSchema = updateSchema.extend({
  name: fullName,
  type: z.string(),
  records: z.array(z.string()).default([]),
});

const FORMATS: Record<string, (record: string) => boolean> = {
  A: isIPv4,
  AAAA: isIPv6,
  CNAME: (record) => record.endsWith('.'),
  TXT: (record) => !/\s/.test(record) || /^".*"$/.test(record),
};

function checkRecords(type: string, records: string[] = []): void {
  const at = records.findIndex((record) => FORMATS[type]?.(record) === false);
  if (at >= 0) throw invalid(['records', at], `'${records[at]}' is not a '${type}' Record`);
}

function emit({ world }: OpenStack, action: Effect['action'], recordset: Recordset): void {
  const id = `${recordset.zone_id}/${recordset.id}`;
  world.emit({ action, kind: 'openstack.dns_recordset', id, resource: recordset });
}

export function recordsetsOf({ designate }: OpenStack, { id }: Zone): Recordset[] {
  return [...designate.recordsets.values()].filter(({ zone_id }) => zone_id === id);
}

export function addRecordset(
  context: Context,
  zone: Zone,
  given: Pick<Recordset, 'name' | 'type' | 'records' | 'partOf'>,
): Recordset {
  const recordset = { ...newEntry(context), zone_id: zone.id, zone_name: zone.name, ...given };
  context.cloud.designate.recordsets.set(recordset.id, recordset);
  emit(context.cloud, 'create', recordset);
  return recordset;
}

function recordsetOf({ cloud, projectId }: Context, zoneId: string, id: string): Recordset {
  checkUuid('recordset_id', id);
  const found = cloud.designate.recordsets.get(id);
  const isThere = found?.zone_id === zoneId && found.project_id === projectId;
  return isThere ? found : raise(refusal(404, 'recordset_not_found', 'Could not find RecordSet'));
}

function create(context: Context, zoneId: string): Answer {
  const given = bodyOf(context, createSchema);
  const { name, type } = given;
  checkRecords(type, given.records);
  const zone = zoneOf(context, zoneId);
  refuseDeleting(zone);
  const misplaced = (message: string): never => raise(refusal(400, 'invalid_recordset_location', message));
  if (!`.${name}`.endsWith(`.${zone.name}`)) misplaced("RecordSet is not contained within it's parent zone");
  if (type === 'CNAME' && name === zone.name) misplaced('CNAME recordsets may not be created at the zone apex');
  const types = recordsetsOf(context.cloud, zone)
    .filter((other) => other.name.toLowerCase() === name.toLowerCase())
    .map((other) => other.type);
  if (types.length > 0 && [type, ...types].includes('CNAME'))
    misplaced('CNAME recordsets may not share a name with any other records');
  if (types.includes(type)) throw refusal(409, 'duplicate_recordset', 'Duplicate RecordSet');
  const recordset = addRecordset(context, zone, given);
  publish(context.cloud, recordset, 'CREATE');
  publish(context.cloud, zone, 'UPDATE');
  return json(202, view(recordset));
}

/** Every change to a record set is one to its zone too. */
function changing(context: Context, zoneId: string, id: string): Recordset {
  const recordset = recordsetOf(context, zoneId, id);
  const zone = zoneOf(context, zoneId);
  if (recordset.partOf) throw refusal(400, 'bad_request', 'Managed records may not be updated');
  refuseDeleting(zone);
  publish(context.cloud, zone, 'UPDATE');
  return recordset;
}

function update(context: Context, zoneId: string, id: string): Answer {
  const given = bodyOf(context, updateSchema);
  checkRecords(recordsetOf(context, zoneId, id).type, given.records);
  const recordset = Object.assign(changing(context, zoneId, id), given);
  publish(context.cloud, recordset, 'UPDATE');
  return json(202, view(recordset));
}

function remove(context: Context, zoneId: string, id: string): Answer {
  const recordset = changing(context, zoneId, id);
  emit(context.cloud, 'delete', recordset);
  context.cloud.designate.recordsets.delete(id);
  emit(context.cloud, 'gone', recordset);
  return json(202, view({ ...recordset, status: 'PENDING', action: 'DELETE' }));
}

export const recordsetRoutes: Routes = {
  'POST /zones/:zone/recordsets': create,
  'GET /zones/:zone/recordsets': (context, zone) => {
    const all = recordsetsOf(context.cloud, zoneOf(context, zone));
    return list(context, 'recordsets', all, ['name', 'type', 'ttl', 'status', 'description']);
  },
  'GET /zones/:zone/recordsets/:id': (context, zone, id) => json(200, view(recordsetOf(context, zone, id))),
  'PUT /zones/:zone/recordsets/:id': update,
  'DELETE /zones/:zone/recordsets/:id': remove,
};
