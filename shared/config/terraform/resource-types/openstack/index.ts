import { namesIn, type Provider } from '../declaration.ts';
import { ADMINISTRATION, ADMINISTRATION_DATA } from './administration.ts';
import { ASSOCIATIONS } from './associations.ts';
import { CLUSTERS, CLUSTERS_DATA } from './clusters.ts';
import { COMPUTE, COMPUTE_DATA } from './compute.ts';
import { DNS, DNS_DATA } from './dns.ts';
import { LOAD_BALANCING, LOAD_BALANCING_DATA } from './load-balancing.ts';
import { NETWORK_EXTENSIONS, NETWORK_EXTENSIONS_DATA } from './network-extensions.ts';
import { NETWORKING, NETWORKING_DATA } from './networking.ts';
import { OBJECT_STORAGE } from './object-storage.ts';
import { PORT, PORT_DATA } from './port.ts';
import { PROJECT_FACTS_DATA } from './project-facts.ts';
import { STORAGE, STORAGE_DATA } from './storage.ts';

// The types of versions 1.54 and 3.4 that have no kind.
const OTHER_RESOURCES = `
  blockstorage_qos_association_v3 blockstorage_qos_v3 blockstorage_quotaset_v2
  blockstorage_volume_attach_v2 blockstorage_volume_attach_v3 blockstorage_volume_type_access_v3
  blockstorage_volume_type_v3 compute_aggregate_v2
  containerinfra_nodegroup_v1 db_configuration_v1 db_database_v1 db_instance_v1 db_user_v1 dns_quota_v2
  dns_transfer_accept_v2 dns_transfer_request_v2 dns_zone_share_v2 fw_firewall_v1
  fw_group_v2 fw_policy_v1 fw_policy_v2 fw_rule_v1 fw_rule_v2
  identity_group_v3 identity_inherit_role_assignment_v3 identity_limit_v3
  identity_registered_limit_v3 identity_service_v3
  identity_user_membership_v3 images_image_access_accept_v2 images_image_access_v2
  keymanager_container_v1 keymanager_order_v1 keymanager_secret_v1 lb_flavor_v2 lb_flavorprofile_v2 lb_member_v1
  lb_monitor_v1 lb_pool_v1 lb_vip_v1 networking_address_group_v2 networking_bgp_peer_v2
  networking_bgp_speaker_v2
  networking_segment_v2
  objectstorage_account_v1
  objectstorage_tempurl_v1 orchestration_stack_v1 sharedfilesystem_securityservice_v2
  sharedfilesystem_share_access_v2 sharedfilesystem_share_v2 sharedfilesystem_sharenetwork_v2 taas_tap_mirror_v2
  vpnaas_endpoint_group_v2 vpnaas_ike_policy_v2 vpnaas_ipsec_policy_v2 vpnaas_service_v2 vpnaas_site_connection_v2
  workflow_cron_trigger_v2`;

const OTHER_DATA_SOURCES = `
  compute_aggregate_v2
  compute_hypervisor_v2 containerinfra_nodegroup_v1
  dns_zone_share_v2 fw_group_v2 fw_policy_v1 fw_policy_v2 fw_rule_v2
  identity_group_v3 identity_service_v3
  keymanager_container_v1 keymanager_secret_v1 lb_flavorprofile_v2
  networking_agent_v2 networking_bgp_peer_v2 networking_bgp_speaker_v2
  networking_segment_v2
  sharedfilesystem_availability_zones_v2 sharedfilesystem_share_v2 sharedfilesystem_sharenetwork_v2
  sharedfilesystem_snapshot_v2 workflow_cron_trigger_v2 workflow_workflow_v2`;

const CINDER_ATTACH = 'For a server, use openstack_compute_volume_attach_v2';

export const OPENSTACK: Provider = {
  managed: {
    ...COMPUTE,
    ...STORAGE,
    ...NETWORKING,
    ...NETWORK_EXTENSIONS,
    ...PORT,
    ...ASSOCIATIONS,
    ...LOAD_BALANCING,
    ...DNS,
    ...OBJECT_STORAGE,
    ...CLUSTERS,
    ...ADMINISTRATION,
  },
  data: {
    ...COMPUTE_DATA,
    ...STORAGE_DATA,
    ...NETWORKING_DATA,
    ...NETWORK_EXTENSIONS_DATA,
    ...PORT_DATA,
    ...PROJECT_FACTS_DATA,
    ...LOAD_BALANCING_DATA,
    ...DNS_DATA,
    ...CLUSTERS_DATA,
    ...ADMINISTRATION_DATA,
  },
  others: { managed: namesIn(OTHER_RESOURCES), data: namesIn(OTHER_DATA_SOURCES) },
  advice: {
    blockstorage_volume_attach_v2: CINDER_ATTACH,
    blockstorage_volume_attach_v3: CINDER_ATTACH,
  },
};
