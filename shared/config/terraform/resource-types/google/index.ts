import type { Provider } from '../declaration.ts';
import { CLUSTER, CLUSTER_DATA } from './cluster.ts';
import { DISKS, DISKS_DATA } from './disks.ts';
import { GROUP, GROUP_DATA } from './group.ts';
import { MACHINES, MACHINES_DATA } from './machines.ts';
import { NETWORKS, NETWORKS_DATA } from './networks.ts';
import { STORAGE, STORAGE_DATA } from './storage.ts';

export const GOOGLE: Provider = {
  managed: {
    ...DISKS,
    ...MACHINES,
    ...NETWORKS,
    ...STORAGE,
    compute_region_instance_group_manager: GROUP,
    container_cluster: CLUSTER,
  },
  data: {
    ...DISKS_DATA,
    ...MACHINES_DATA,
    ...NETWORKS_DATA,
    ...STORAGE_DATA,
    compute_region_instance_group_manager: GROUP_DATA,
    container_cluster: CLUSTER_DATA,
  },
};
