import type { Kind } from '../../../sdk/index.ts';
import { quotaKind } from './support/quota.ts';

const computeQuota = quotaKind({
  name: 'openstack.compute_quota',
  title: 'Nova',
  service: 'compute',
  path: '/os-quota-sets',
  one: 'quota_set',
  defaults: 'defaults',
  force: { force: true },
  limits: {
    instances: 'servers',
    cores: 'virtual CPUs',
    ram: 'memory, in MB',
    key_pairs: 'key pairs for each user',
    metadata_items: 'metadata keys on a server',
    server_groups: 'server groups',
    server_group_members: 'servers in a group',
    injected_files: 'injected files',
    injected_file_content_bytes: 'bytes in an injected file',
    injected_file_path_bytes: "bytes in an injected file's path",
  },
});

const networkQuota = quotaKind({
  name: 'openstack.network_quota',
  title: 'Neutron',
  service: 'network',
  path: '/quotas',
  one: 'quota',
  defaults: 'default',
  limits: {
    network: 'networks',
    subnet: 'subnets',
    subnetpool: 'subnet pools',
    port: 'ports',
    router: 'routers',
    floatingip: 'floating IPs',
    security_group: 'security groups',
    security_group_rule: 'security group rules',
    rbac_policy: 'RBAC policies',
  },
});

const volumeQuota = quotaKind({
  name: 'openstack.volume_quota',
  title: 'Cinder',
  service: 'volume',
  path: '/os-quota-sets',
  one: 'quota_set',
  defaults: 'defaults',
  byType: true,
  limits: {
    volumes: 'volumes',
    snapshots: 'snapshots',
    gigabytes: 'GB in volumes and snapshots',
    per_volume_gigabytes: 'GB in one volume',
    backups: 'backups',
    backup_gigabytes: 'GB in backups',
    groups: 'volume groups',
  },
});

export const QUOTAS: Kind[] = [computeQuota, networkQuota, volumeQuota];
