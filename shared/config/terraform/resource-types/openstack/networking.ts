import { applying } from '../../../../language/evaluate/residual.ts';
import { string } from '../../../../language/values/make.ts';
import { BOOL, listOf, STRING } from '../../../../language/values/types.ts';
import { argument, either, isSet, NULL } from '../arguments.ts';
import type { Declaration, Declarations } from '../declaration.ts';
import { CHILD_ID, NOT_READ, record, SORTING, TAGGED, TEXT_LIST, TEXT_SET, under } from './common.ts';

const ROUTES = listOf(record(['destination', 'nexthop']));

const routesAs = (name: string): Record<string, string> => ({
  [`${name}.destination`]: 'destination_cidr',
  [`${name}.nexthop`]: 'next_hop',
});

const association = (end: string, more: Partial<Declaration> = {}): Declaration => ({
  kind: `openstack.bgpvpn_${end}_association`,
  computed: 'project_id',
  importId: under('bgpvpn_id'),
  ...more,
});

export const NETWORKING: Declarations = {
  networking_network_v2: {
    kind: 'openstack.network',
    attributes: { all_tags: TEXT_SET },
    computed: `admin_state_up shared external tenant_id segments segments.segmentation_id availability_zone_hints
      transparent_vlan port_security_enabled mtu dns_domain qos_policy_id`,
    sets: 'segments tags availability_zone_hints',
    plain: 'name tenant_id',
    dropsEmpty: 'external transparent_vlan segments',
  },
  networking_subnet_v2: {
    kind: 'openstack.subnet',
    aliases: { allocation_pools: 'allocation_pool' },
    attributes: { all_tags: TEXT_SET, prefix_length: NOT_READ },
    renamed: routesAs('host_routes'),
    computed: `cidr tenant_id allocation_pool allocation_pools gateway_ip ipv6_address_mode ipv6_ra_mode service_types`,
    sets: 'allocation_pool tags',
    plain: 'name tenant_id cidr',
    dropsEmpty: 'dns_publish_fixed_ip',
    defaults: { ip_version: 4, enable_dhcp: true, no_gateway: false },
  },
  networking_router_v2: {
    kind: 'openstack.router',
    aliases: { external_gateway: 'external_network_id' },
    attributes: { all_tags: TEXT_SET },
    computed: `admin_state_up distributed external_network_id external_gateway external_qos_policy_id enable_snat
      external_fixed_ip external_fixed_ip.subnet_id external_fixed_ip.ip_address tenant_id availability_zone_hints
      flavor_id`,
    sets: 'tags vendor_options',
    plain: 'name tenant_id',
    defaults: { 'vendor_options.set_router_gateway_after_create': false },
  },
  networking_router_interface_v2: {
    kind: 'openstack.router_interface',
    attributes: { id: { output: 'port_id' } },
    computed: 'subnet_id port_id',
    plain: 'id port_id',
    defaults: { force_destroy: false },
  },
  networking_floatingip_v2: {
    kind: 'openstack.floating_ip',
    attributes: {
      all_tags: TEXT_SET,
      subnet_id: {
        unreadable: 'Neutron does not show which of subnet_ids the address came from',
        value: (config) =>
          isSet(argument(config, 'subnet_ids')) === false
            ? either(argument(config, 'subnet_id'), string(''))
            : undefined,
      },
    },
    computed: 'address port_id tenant_id fixed_ip subnet_id dns_name dns_domain',
    sets: 'tags',
    plain: 'address tenant_id',
  },
  compute_floatingip_v2: {
    kind: 'openstack.floating_ip',
    without: 'description tenant_id tags address subnet_id subnet_ids port_id fixed_ip dns_name dns_domain value_specs',
    gives: 'address fixed_ip instance_id',
    attributes: { instance_id: { unreadable: "Refer to the server's own id" } },
    plain: 'address',
  },
  networking_portforwarding_v2: {
    kind: 'openstack.port_forwarding',
    without: 'tenant_id',
    attributes: { id: CHILD_ID },
    importId: under('floatingip_id'),
  },
  networking_secgroup_v2: {
    kind: 'openstack.security_group',
    without: 'rule exclusive',
    attributes: { all_tags: TEXT_SET, stateful: { read: 'v != false' } },
    required: 'name',
    computed: 'description tenant_id stateful',
    sets: 'tags',
    plain: 'tenant_id',
    // Terraform would refuse a new argument, so a tag stands for it.
    adjust(spec, config) {
      const v = argument(config, 'tags');
      if (v.kind !== 'null')
        spec.set('exclusive', applying('try(contains(v, "pawl-exclusive"), false) ? true : null', { v }));
    },
  },
  compute_secgroup_v2: {
    kind: 'openstack.security_group',
    without: 'tenant_id tags stateful delete_default_rules exclusive',
    required: 'name description',
    attributes: { 'rule.id': { type: STRING } },
    computed: 'rule',
    sets: 'rule',
    defaults: { 'rule.self': false },
  },
  networking_secgroup_rule_v2: {
    kind: 'openstack.security_group_rule',
    attributes: { remote_ip_prefix: { show: 'lower(v)' } },
    required: 'ethertype',
    computed: 'remote_group_id remote_ip_prefix remote_address_group_id tenant_id',
    plain: 'tenant_id',
  },
  networking_rbac_policy_v2: {
    kind: 'openstack.rbac_policy',
    attributes: { project_id: { type: STRING, output: 'tenant_id' } },
  },
  bgpvpn_v2: {
    kind: 'openstack.bgpvpn',
    attributes: { networks: TEXT_SET, routers: TEXT_SET, ports: TEXT_SET, shared: { type: BOOL } },
    computed: 'type project_id route_distinguishers route_targets import_targets export_targets',
    sets: 'route_distinguishers route_targets import_targets export_targets',
  },
  bgpvpn_network_associate_v2: association('network'),
  bgpvpn_router_associate_v2: association('router', { computed: 'project_id advertise_extra_routes' }),
  bgpvpn_port_associate_v2: association('port', {
    attributes: { 'routes.type': { send: 'v == "bgpvpn_id" ? "bgpvpn" : v' } },
    computed: 'project_id advertise_fixed_ips',
    sets: 'routes',
  }),
};

export const NETWORKING_DATA: Declarations = {
  networking_network_v2: {
    kind: 'openstack.network',
    lookup: 'one',
    without: 'id shared',
    gives: 'availability_zone_hints segments dns_domain',
    attributes: {
      ...TAGGED,
      status: NOT_READ,
      admin_state_up: { type: STRING },
      shared: { type: STRING },
      subnets: TEXT_LIST,
    },
    sets: 'tags segments',
    plain: 'name tenant_id',
  },
  networking_subnet_v2: {
    kind: 'openstack.subnet',
    lookup: 'one',
    without: 'id name_regex',
    gives: 'enable_dhcp dns_nameservers service_types',
    attributes: {
      ...TAGGED,
      dhcp_disabled: { type: BOOL, optional: true, field: false, decides: ['dhcp_enabled'] },
      allocation_pools: { type: listOf(record(['start', 'end'])) },
      host_routes: { type: ROUTES },
    },
    renamed: routesAs('host_routes'),
    sets: 'tags dns_nameservers service_types',
    plain: 'name tenant_id network_id cidr',
    dropsEmpty: 'dns_publish_fixed_ip',
    adjust(spec, config) {
      const v = argument(config, 'dhcp_disabled');
      if (v.kind !== 'null')
        spec.set('dhcp_enabled', either(spec.get('dhcp_enabled') ?? NULL, applying('v == true ? false : null', { v })));
    },
  },
  networking_subnet_ids_v2: {
    kind: 'openstack.subnet',
    lookup: 'all',
    without: 'id subnet_id',
    attributes: { ids: TEXT_LIST },
    sets: 'tags',
    dropsEmpty: 'dns_publish_fixed_ip',
    advice: SORTING,
  },
  networking_router_v2: {
    kind: 'openstack.router',
    lookup: 'one',
    without: 'id external_network_id',
    gives: 'external_network_id availability_zone_hints external_fixed_ip external_qos_policy_id',
    attributes: { ...TAGGED, routes: { type: ROUTES } },
    renamed: routesAs('routes'),
    sets: 'tags',
    plain: 'name tenant_id',
  },
  networking_floatingip_v2: {
    kind: 'openstack.floating_ip',
    lookup: 'one',
    without: 'id',
    gives: 'dns_name dns_domain',
    attributes: { ...TAGGED, pool: { output: 'floating_network_id' } },
    sets: 'tags',
    plain: 'address tenant_id pool',
  },
  networking_secgroup_v2: {
    kind: 'openstack.security_group',
    lookup: 'one',
    without: 'id',
    attributes: { ...TAGGED, stateful: { read: 'v != false' } },
    sets: 'tags',
    plain: 'name tenant_id',
  },
};
