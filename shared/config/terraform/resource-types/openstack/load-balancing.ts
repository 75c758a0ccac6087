import { BOOL, listOf, NUMBER, STRING, setOf } from '../../../../language/values/types.ts';
import { prefer } from '../arguments.ts';
import type { Attribute, Declaration, Declarations } from '../declaration.ts';
import { CHILD_ID, record, TEXT_SET, under } from './common.ts';

const UP = { admin_state_up: true };
const TLS = 'alpn_protocols tls_ciphers tls_versions';
const TIMEOUTS = 'timeout_client_data timeout_member_connect timeout_member_data timeout_tcp_inspect';

export const LOAD_BALANCING: Declarations = {
  lb_loadbalancer_v2: {
    kind: 'openstack.loadbalancer',
    computed: `vip_network_id vip_subnet_id vip_port_id tenant_id vip_address flavor_id loadbalancer_provider
      security_group_ids`,
    sets: 'security_group_ids tags',
    plain: 'name vip_address vip_port_id vip_subnet_id vip_network_id',
    defaults: UP,
  },
  lb_listener_v2: {
    kind: 'openstack.lb_listener',
    computed: `tenant_id name default_pool_id connection_limit ${TLS} ${TIMEOUTS}`,
    sets: 'alpn_protocols tls_versions tags',
    dropsEmpty: 'hsts_include_subdomains hsts_preload',
    defaults: UP,
  },
  lb_pool_v2: {
    kind: 'openstack.lb_pool',
    computed: `tenant_id ${TLS}`,
    sets: 'alpn_protocols tls_versions tags',
    dropsEmpty: 'tls_enabled',
    defaults: UP,
    // Older providers take both, and a listener has only one load balancer.
    adjust: (spec) => prefer(spec, 'listener_id', 'loadbalancer_id'),
  },
  lb_member_v2: {
    kind: 'openstack.lb_member',
    attributes: { id: { output: 'member_id' } },
    computed: 'tenant_id weight',
    sets: 'tags',
    plain: 'id',
    keepsEmpty: 'weight',
    dropsEmpty: 'backup',
    defaults: UP,
    importId: under('pool_id'),
  },
  lb_members_v2: {
    kind: 'openstack.lb_members',
    attributes: { 'member.id': { type: STRING } },
    sets: 'member',
    dropsEmpty: 'member.backup',
    defaults: { 'member.weight': 1, 'member.admin_state_up': true },
  },
  lb_monitor_v2: {
    kind: 'openstack.lb_monitor',
    without: 'tags',
    computed: 'tenant_id max_retries_down url_path http_method expected_codes',
    defaults: UP,
    importId: (id) => id.replace(/\/.*/, ''),
  },
  lb_l7policy_v2: {
    kind: 'openstack.lb_l7_policy',
    without: 'tags',
    computed: 'tenant_id position redirect_http_code',
    defaults: UP,
  },
  lb_l7rule_v2: {
    kind: 'openstack.lb_l7_rule',
    without: 'tags',
    gives: 'listener_id',
    attributes: { id: CHILD_ID },
    computed: 'tenant_id',
    defaults: { ...UP, invert: false },
    importId: under('l7policy_id'),
  },
  lb_quota_v2: {
    kind: 'openstack.lb_quota',
    computed: 'loadbalancer listener member pool health_monitor l7_policy l7_rule',
    keepsEmpty: 'loadbalancer listener member pool health_monitor l7_policy l7_rule',
  },
};

const IDS: Attribute = { type: setOf(record(['id'])) };
const ID: Attribute = { output: 'id' };
const STATUS = 'project_id admin_state_up provisioning_status operating_status';

/** Octavia shows only the id of each of a pool's members, so the rest is empty in the provider too. */
const MEMBER = record(
  [
    'id',
    'name',
    'project_id',
    'subnet_id',
    'pool_id',
    'address',
    'provisioning_status',
    'operating_status',
    'monitor_address',
  ],
  {
    weight: NUMBER,
    admin_state_up: BOOL,
    protocol_port: NUMBER,
    backup: BOOL,
    monitor_port: NUMBER,
    tags: listOf(STRING),
  },
);

const flavor: Declaration = {
  kind: 'openstack.lb_flavor',
  lookup: 'one',
  gives: 'description flavor_profile_id',
  attributes: { enabled: { type: BOOL } },
  plain: 'name flavor_id',
};

export const LOAD_BALANCING_DATA: Declarations = {
  lb_flavor_v2: flavor,
  loadbalancer_flavor_v2: flavor,
  lb_loadbalancer_v2: {
    kind: 'openstack.loadbalancer',
    lookup: 'one',
    gives: `${STATUS} vip_port_id vip_subnet_id vip_network_id vip_qos_policy_id flavor_id availability_zone
      loadbalancer_provider`,
    attributes: { loadbalancer_id: ID, listeners: IDS, pools: IDS, additional_vips: TEXT_SET },
  },
  lb_listener_v2: {
    kind: 'openstack.lb_listener',
    lookup: 'one',
    gives: `${STATUS} ${TLS} ${TIMEOUTS} description default_pool_id default_pool connection_limit sni_container_refs
      default_tls_container_ref insert_headers allowed_cidrs client_authentication client_ca_tls_container_ref
      client_crl_container_ref hsts_include_subdomains hsts_max_age hsts_preload`,
    attributes: {
      listener_id: ID,
      loadbalancers: IDS,
      l7policies: IDS,
      default_pool: { unreadable: 'Use default_pool_id' },
      pools: { ...IDS, unreadable: 'Use default_pool_id' },
    },
  },
  lb_pool_v2: {
    kind: 'openstack.lb_pool',
    lookup: 'one',
    gives: `${STATUS} ${TLS} description healthmonitor_id ca_tls_container_ref crl_container_ref tls_enabled
      tls_container_ref`,
    attributes: {
      pool_id: ID,
      listeners: IDS,
      loadbalancers: IDS,
      members: { type: setOf(MEMBER) },
      session_persistence: { type: listOf(record(['type', 'cookie_name'])) },
    },
    sets: 'alpn_protocols tls_versions',
  },
  lb_member_v2: {
    kind: 'openstack.lb_member',
    lookup: 'one',
    without: 'protocol_port',
    gives: `${STATUS} protocol_port subnet_id backup monitor_address monitor_port`,
    attributes: { id: { output: 'member_id' } },
    plain: 'id',
  },
  lb_monitor_v2: {
    kind: 'openstack.lb_monitor',
    lookup: 'one',
    gives: `${STATUS} delay timeout max_retries max_retries_down http_version domain_name`,
    attributes: { monitor_id: ID, status: { output: 'provisioning_status' }, pools: IDS },
  },
};
