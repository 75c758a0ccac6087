import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { BOOL, listOf, objectOf, STRING } from '../../../../language/values/types.ts';
import type { Attribute, Declaration } from '../declaration.ts';
import type { Node } from '../outline.ts';
import { each, NOT_YET, unshown, unsupported, within } from './common.ts';
import { dataSource, type Resource, resource } from './resource.ts';

const CERTIFICATE_CONFIG = listOf(objectOf([['issue_client_certificate', BOOL]]));
const MASTER_AUTH = listOf(
  objectOf([
    ['client_certificate', STRING],
    ['client_certificate_config', CERTIFICATE_CONFIG],
    ['client_key', STRING],
    ['cluster_ca_certificate', STRING],
  ]),
);

/** Pawl asks for no client certificate. */
const masterAuth: Attribute['value'] = (_config, output) => {
  const text = `[{
    client_certificate = "", client_key = "", cluster_ca_certificate = v
    client_certificate_config = [{ issue_client_certificate = false }]
  }]`;
  return convert(applying(text, { v: output('cluster_ca_certificate') }), MASTER_AUTH);
};

/** For what the kind has no field for. */
const SETTABLE = { optional: true, field: false, computed: false } satisfies Partial<Node>;
const BLOCK: Partial<Node> = { ...SETTABLE, max: 1 };
const ONE_POOL = 'Pawl makes one pool, from initial_node_count and node_config, and cannot manage others yet';

const NODE_BLOCKS = `advanced_machine_features boot_disk confidential_nodes containerd_config
  ephemeral_storage_local_ssd_config fast_socket gcfs_config guest_accelerator gvnic host_maintenance_policy
  kubelet_config linux_node_config local_nvme_ssd_block_config reservation_affinity sandbox_config secondary_boot_disks
  shielded_instance_config sole_tenant_config taint windows_node_config workload_metadata_config effective_taints`;
const RANGE_BLOCKS = `additional_ip_ranges_config additional_pod_ranges_config auto_ipam_config network_tier_config
  pod_cidr_overprovision_config`;

const GKE: Resource = {
  kind: 'google.cluster',
  labels: 'resource_labels',
  gives: 'self_link endpoint master_version services_ipv4_cidr',
  attributes: {
    master_auth: { type: MASTER_AUTH, ...BLOCK, value: masterAuth },
    'master_auth.client_certificate_config': BLOCK,
    'master_auth.client_certificate_config.issue_client_certificate': { ...SETTABLE, refused: NOT_YET },
    'workload_identity_config.workload_pool': { optional: true },
    ...unshown('label_fingerprint operation tpu_ipv4_cidr_block'),
    ...unsupported({
      flag: `allow_net_admin disable_l4_lb_firewall_reconciliation enable_cilium_clusterwide_network_policy
        enable_fqdn_network_policy enable_intranode_visibility enable_kubernetes_alpha enable_l4_ilb_subsetting
        enable_legacy_abac enable_multi_networking enable_tpu`,
      text: 'cluster_ipv4_cidr datapath_provider in_transit_encryption_config node_version private_ipv6_google_access',
      texts: 'autopilot_privileged_admission',
      number: 'default_max_pods_per_node',
    }),
    remove_default_node_pool: { type: BOOL, optional: true, field: false, refused: ONE_POOL },
    ...within(
      'node_config',
      unsupported({
        text: 'boot_disk_kms_key local_ssd_encryption_mode max_run_duration min_cpu_platform node_group',
        flag: 'enable_confidential_storage flex_start',
        number: 'local_ssd_count',
        texts: 'storage_pools',
        map: 'resource_labels resource_manager_tags',
      }),
    ),
  },
  required: 'name',
  computed: `project location node_locations subnetwork cluster_ipv4_cidr node_version node_config release_channel
    ip_allocation_policy workload_identity_config node_config.disk_size_gb node_config.disk_type node_config.image_type
    node_config.labels node_config.machine_type node_config.metadata node_config.oauth_scopes node_config.service_account
    ip_allocation_policy.cluster_ipv4_cidr_block ip_allocation_policy.cluster_secondary_range_name
    ip_allocation_policy.services_ipv4_cidr_block ip_allocation_policy.services_secondary_range_name`,
  sets: 'node_locations node_config.oauth_scopes',
  plain: 'name project location self_link endpoint',
  dropsEmpty: 'workload_identity_config',
  defaults: { deletion_protection: true, network: 'default' },
  fixed: {
    deletion_policy: 'DELETE',
    enable_shielded_nodes: true,
    networking_mode: 'VPC_NATIVE',
    logging_service: 'logging.googleapis.com/kubernetes',
    monitoring_service: 'monitoring.googleapis.com/kubernetes',
    'ip_allocation_policy.stack_type': 'IPV4',
    'node_config.logging_variant': 'DEFAULT',
  },
  lacks: `addons_config anonymous_authentication_config authenticator_groups_config autopilot_cluster_policy_config
    binary_authorization cluster_autoscaling confidential_nodes control_plane_endpoints_config cost_management_config
    database_encryption default_snat_status dns_config enable_k8s_beta_apis enterprise_config fleet gateway_api_config
    gke_auto_upgrade_config identity_service_config logging_config maintenance_policy master_authorized_networks_config
    mesh_certificates monitoring_config network_performance_config network_policy node_pool_auto_config
    node_pool_defaults notification_config pod_autoscaling private_cluster_config rbac_binding_config
    resource_usage_export_config secret_manager_config secret_sync_config security_posture_config
    service_external_ips_config user_managed_keys_config vertical_pod_autoscaling pod_security_policy_config
    cluster_telemetry protect_config tpu_config workload_alts_config enable_binary_authorization`,
  advice: {
    node_pool: ONE_POOL,
    ...each('zone region', 'Use location'),
    additional_zones: 'Use node_locations',
    ...each('master_auth.username master_auth.password', 'GKE no longer has basic authentication. Remove it'),
    ...within('node_config', each(NODE_BLOCKS, NOT_YET)),
    ...within('ip_allocation_policy', each(RANGE_BLOCKS, NOT_YET)),
  },
};

export const CLUSTER: Declaration = resource(GKE);

export const CLUSTER_DATA: Declaration = dataSource(
  GKE,
  'resource_labels description node_locations network subnetwork',
  {
    without: 'resource_labels',
    required: 'name',
    attributes: { master_auth: { type: MASTER_AUTH, value: masterAuth } },
  },
);
