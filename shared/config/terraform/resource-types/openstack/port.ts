import { listOf, mapOf, STRING } from '../../../../language/values/types.ts';
import type { Declarations } from '../declaration.ts';
import { NOT_READ, SORTING, TEXT_LIST, TEXT_MAP, TEXT_SET } from './common.ts';

const SHOWN = {
  all_fixed_ips: TEXT_LIST,
  all_security_group_ids: TEXT_SET,
  all_tags: TEXT_SET,
  dns_assignment: { type: listOf(mapOf(STRING)) },
  // The kind takes it as JSON text too.
  'binding.profile': { type: STRING, read: 'v == null ? "" : jsonencode(v)' },
  'binding.vif_type': { type: STRING },
  'binding.vif_details': {
    ...TEXT_MAP,
    read: '{ for key, it in merge({}, v) : key => try(tostring(it), jsonencode(it)) }',
  },
};

export const PORT: Declarations = {
  networking_port_v2: {
    kind: 'openstack.port',
    attributes: SHOWN,
    computed: `admin_state_up mac_address tenant_id device_owner device_id port_security_enabled binding binding.host_id
      dns_name qos_policy_id`,
    sets: 'security_group_ids allowed_address_pairs extra_dhcp_option tags',
    plain: 'name tenant_id mac_address',
    dropsEmpty: 'fixed_ip',
    defaults: { 'extra_dhcp_option.ip_version': 4, 'binding.vnic_type': 'normal' },
  },
};

export const PORT_DATA: Declarations = {
  networking_port_v2: {
    kind: 'openstack.port',
    lookup: 'one',
    without: 'id',
    gives: 'allowed_address_pairs extra_dhcp_option binding',
    attributes: {
      ...SHOWN,
      port_id: { output: 'id' },
      project_id: { output: 'tenant_id' },
      status: NOT_READ,
      tags: NOT_READ,
      security_group_ids: NOT_READ,
    },
    sets: 'security_group_ids allowed_address_pairs tags',
    plain: 'name tenant_id project_id network_id mac_address',
  },
  networking_port_ids_v2: {
    kind: 'openstack.port',
    lookup: 'all',
    without: 'id port_id',
    attributes: { ids: TEXT_LIST },
    sets: 'security_group_ids tags',
    advice: SORTING,
  },
};
