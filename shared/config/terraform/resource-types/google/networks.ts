import { applying } from '../../../../language/evaluate/residual.ts';
import { tuple } from '../../../../language/values/make.ts';
import { BOOL, NUMBER, STRING } from '../../../../language/values/types.ts';
import { argument, either, NULL, onlyIf } from '../arguments.ts';
import type { Declarations } from '../declaration.ts';
import { COUNT, each, LINK, LINKS, NOT_YET, TEXTS, unshown, unsupported, within } from './common.ts';
import { byNameOrLink } from './machines.ts';
import { dataSource, type Resource, resource } from './resource.ts';

const NAMED = { required: 'name', plain: 'name project self_link', fixed: { deletion_policy: 'DELETE' } };

const NUMERIC_ID = { numeric_id: { type: STRING, output: 'network_id' } };

const NETWORK: Resource = {
  ...NAMED,
  kind: 'google.network',
  gives: 'self_link gateway_ipv4 network_id',
  attributes: {
    ...NUMERIC_ID,
    ...unsupported({
      flag: 'bgp_always_compare_med delete_bgp_always_compare_med delete_default_routes_on_create',
      text: 'bgp_inter_region_cost network_profile',
    }),
  },
  computed: 'project mtu routing_mode internal_ipv6_range',
  dropsEmpty: 'enable_ula_internal_ipv6',
  defaults: { auto_create_subnetworks: true, network_firewall_policy_enforcement_order: 'AFTER_CLASSIC_FIREWALL' },
  fixed: { ...NAMED.fixed, bgp_best_path_selection_mode: 'LEGACY' },
  lacks: 'params',
};

const PREFIXES = 'internal_ipv6_prefix external_ipv6_prefix';

const SUBNETWORK: Resource = {
  ...NAMED,
  kind: 'google.subnetwork',
  gives: 'self_link creation_timestamp gateway_address ipv6_cidr_range',
  attributes: {
    network: LINK,
    subnetwork_id: COUNT,
    state: { type: STRING, output: 'status' },
    send_secondary_ip_range_if_empty: { type: BOOL, optional: true, field: false, output: false },
    ...each(PREFIXES, { type: STRING, optional: true, field: false, refused: NOT_YET }),
    ...unshown('fingerprint ipv6_gce_endpoint'),
    ...unsupported({
      flag: 'allow_subnet_cidr_routes_overlap',
      text: 'ip_collection reserved_internal_range resolve_subnet_mask secondary_ip_range.reserved_internal_range',
    }),
  },
  computed: `project region private_ip_google_access private_ipv6_google_access purpose stack_type secondary_ip_range
    ${PREFIXES}`,
  sets: 'log_config.metadata_fields',
  defaults: within('log_config', {
    aggregation_interval: 'INTERVAL_5_SEC',
    flow_sampling: 0.5,
    metadata: 'INCLUDE_ALL_METADATA',
    filter_expr: 'true',
  }),
  lacks: 'params',
  // Without that flag, the provider leaves the ranges as they are when the last block goes.
  adjust(spec, config) {
    const isSent = applying('v == true', { v: argument(config, 'send_secondary_ip_range_if_empty') });
    spec.set('secondary_ip_range', either(spec.get('secondary_ip_range') ?? NULL, onlyIf(isSent, tuple([]))));
  },
};

/** Each is sent even when it is empty, so that what somebody adds to the rule is drift. */
const ENDS = 'source_ranges source_tags source_service_accounts target_tags target_service_accounts';

const FIREWALL: Resource = {
  ...NAMED,
  kind: 'google.firewall',
  gives: 'self_link creation_timestamp',
  attributes: { network: LINK, ...unsupported({ flag: 'enable_logging' }) },
  computed: 'project direction destination_ranges',
  sets: `${ENDS} destination_ranges allow deny`,
  defaults: { priority: 1000, disabled: false, ...each(ENDS, []) },
  lacks: 'params',
};

const ADDRESS: Resource = {
  ...NAMED,
  kind: 'google.address',
  labels: 'labels',
  gives: 'self_link creation_timestamp address_id',
  attributes: {
    ...each('network subnetwork', LINK),
    prefix_length: { read: COUNT.read },
    users: { type: TEXTS, ...LINKS },
    ...unshown('label_fingerprint'),
    ...unsupported({ text: 'ip_collection' }),
  },
  computed: 'project region address network_tier prefix_length purpose subnetwork',
  plain: `${NAMED.plain} address`,
  defaults: { address_type: 'EXTERNAL' },
};

export const NETWORKS: Declarations = {
  compute_network: resource(NETWORK),
  compute_subnetwork: resource(SUBNETWORK),
  compute_firewall: resource(FIREWALL),
  compute_address: resource(ADDRESS),
};

export const NETWORKS_DATA: Declarations = {
  compute_network: dataSource({ ...NETWORK, attributes: NUMERIC_ID }, 'description internal_ipv6_range', {
    required: 'name',
    attributes: {
      network_id: { ...COUNT, type: NUMBER },
      subnetworks_self_links: { type: TEXTS, output: 'subnetworks', ...LINKS },
      ...unsupported({ text: 'network_profile' }),
    },
  }),
  compute_subnetwork: dataSource(
    {
      ...SUBNETWORK,
      gives: `self_link gateway_address ${PREFIXES}`,
      attributes: { network: LINK, subnetwork_id: COUNT },
    },
    'description network ip_cidr_range secondary_ip_range private_ip_google_access stack_type ipv6_access_type',
    byNameOrLink('self_link'),
  ),
  compute_address: dataSource(
    {
      kind: ADDRESS.kind,
      plain: ADDRESS.plain,
      attributes: { ...each('network subnetwork', LINK), prefix_length: COUNT },
    },
    'self_link address address_type network network_tier purpose status subnetwork',
    { required: 'name', without: 'labels address' },
  ),
};
