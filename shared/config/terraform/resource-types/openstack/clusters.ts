import { bool } from '../../../../language/values/make.ts';
import { STRING } from '../../../../language/values/types.ts';
import type { Attribute, Declarations } from '../declaration.ts';
import { TEXT_LIST, TEXT_MAP } from './common.ts';

const RECORD = 'project_id user_id created_at updated_at';
const CLUSTER_OUTPUTS = `${RECORD} api_address coe_version container_version stack_id`;

const CLUSTER_ARGUMENTS = `create_timeout discovery_url docker_volume_size flavor master_flavor keypair labels
  master_count master_lb_enabled fixed_network fixed_subnet floating_ip_enabled`;

/** The provider writes UTC as `Z`, and has Go's zero time for none. */
const TIME: Attribute = {
  type: STRING,
  read: 'v == null || v == "" ? "0001-01-01T00:00:00Z" : replace(v, "+00:00", "Z")',
};
const TIMES = { created_at: TIME, updated_at: TIME };

const OF_CLUSTER = {
  ...TIMES,
  master_addresses: TEXT_LIST,
  node_addresses: TEXT_LIST,
};

const KUBECONFIG_OF_ANOTHER: Attribute = {
  ...TEXT_MAP,
  unreadable: 'Only the resource has one. Get it with "openstack coe cluster config"',
};

export const CLUSTERS: Declarations = {
  containerinfra_cluster_v1: {
    kind: 'openstack.cluster',
    without: 'issue_kubeconfig',
    gives: CLUSTER_OUTPUTS,
    attributes: { ...OF_CLUSTER, kubeconfig: TEXT_MAP },
    computed: `name ${CLUSTER_ARGUMENTS}`,
    sensitive: 'kubeconfig',
    keepsEmpty: 'create_timeout',
    defaults: { node_count: 1 },
    adjust: (spec) => void spec.set('issue_kubeconfig', bool(true)),
  },
  containerinfra_clustertemplate_v1: {
    kind: 'openstack.cluster_template',
    gives: RECORD,
    attributes: TIMES,
    required: 'name',
    computed: 'cluster_distro network_driver server_type',
    // Magnum's own default is true, but the provider always sends it.
    defaults: { floating_ip_enabled: false },
  },
};

export const CLUSTERS_DATA: Declarations = {
  containerinfra_cluster_v1: {
    kind: 'openstack.cluster',
    lookup: 'one',
    without: 'id labels',
    gives: `${CLUSTER_OUTPUTS} ${CLUSTER_ARGUMENTS} cluster_template_id node_count`,
    attributes: { ...OF_CLUSTER, kubeconfig: KUBECONFIG_OF_ANOTHER },
    required: 'name',
    sensitive: 'kubeconfig',
  },
  containerinfra_clustertemplate_v1: {
    kind: 'openstack.cluster_template',
    lookup: 'one',
    without: 'id labels',
    gives: `${RECORD} apiserver_port coe cluster_distro dns_nameserver docker_storage_driver docker_volume_size
      external_network_id fixed_network fixed_subnet flavor master_flavor floating_ip_enabled http_proxy https_proxy
      image insecure_registry keypair_id labels master_lb_enabled network_driver no_proxy public registry_enabled
      server_type tls_disabled volume_driver hidden`,
    attributes: TIMES,
    required: 'name',
  },
};
