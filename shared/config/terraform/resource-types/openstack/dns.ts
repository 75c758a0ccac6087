import { NUMBER, STRING } from '../../../../language/values/types.ts';
import type { Attribute, Declarations } from '../declaration.ts';
import { TEXT_MAP, TEXT_SET } from './common.ts';

const WAITS = { disable_status_check: false };

export const DNS: Declarations = {
  dns_zone_v2: {
    kind: 'openstack.dns_zone',
    computed: 'project_id type ttl',
    sets: 'masters',
    plain: 'name project_id type',
    defaults: WAITS,
    importId: (id) => id.replace(/:.*/, ''),
  },
  dns_recordset_v2: {
    kind: 'openstack.dns_recordset',
    attributes: { type: { optional: true } },
    computed: 'project_id type ttl',
    sets: 'records',
    plain: 'name project_id type',
    defaults: WAITS,
    importId: (id) => id.split('/').slice(-2).join('/'),
  },
};

/** The provider writes Go's zero time for one that has not come. */
const TIME: Attribute = { type: STRING, read: 'v == null ? "0001-01-01T00:00:00Z" : v' };
const NO_FILTERS = [
  'pool_id',
  'version',
  'serial',
  'created_at',
  'updated_at',
  'transferred_at',
  'attributes',
  'masters',
];

export const DNS_DATA: Declarations = {
  dns_zone_v2: {
    kind: 'openstack.dns_zone',
    lookup: 'one',
    without: 'id',
    gives: 'pool_id',
    attributes: {
      all_projects: {
        type: STRING,
        optional: true,
        refused: 'Pawl finds zones only in the project of its login. Use a provider block for the other project',
      },
      version: { type: NUMBER },
      serial: { type: NUMBER },
      created_at: TIME,
      updated_at: TIME,
      transferred_at: TIME,
      attributes: TEXT_MAP,
      masters: TEXT_SET,
    },
    plain: 'name project_id pool_id status type',
    advice: Object.fromEntries(NO_FILTERS.map((it) => [it, 'It can only be read: the provider does not filter by it'])),
  },
};
