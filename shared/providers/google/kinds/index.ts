import type { Kind } from '../../../sdk/index.ts';
import { attachedDisk } from './attached-disk.ts';
import { cluster } from './cluster/index.ts';
import { disk, regionDisk } from './disk.ts';
import { regionInstanceGroupManager } from './group/index.ts';
import { image } from './image.ts';
import { instance, instanceFromTemplate } from './instance/index.ts';
import { instanceTemplate } from './instance/template.ts';
import { address } from './network/address.ts';
import { firewall } from './network/firewall.ts';
import { network } from './network/network.ts';
import { subnetwork } from './network/subnetwork.ts';
import { snapshot } from './snapshot.ts';
import { storageBucket } from './storage/bucket.ts';
import { storageBucketAcl } from './storage/bucket-acl.ts';
import { storageObjectAcl } from './storage/object-acl.ts';

export const GOOGLE_KINDS: Kind[] = [
  disk,
  regionDisk,
  attachedDisk,
  snapshot,
  image,
  instance,
  instanceTemplate,
  instanceFromTemplate,
  regionInstanceGroupManager,
  network,
  subnetwork,
  firewall,
  address,
  storageBucket,
  storageBucketAcl,
  storageObjectAcl,
  cluster,
];
