import type { Kind } from '../sdk/index.ts';
import { LOCAL_FILES } from './builtin/local-files.ts';
import { PLACEHOLDERS } from './builtin/placeholders.ts';
import { RANDOM } from './builtin/random/index.ts';
import { stack } from './builtin/stack.ts';
import { TEMPLATES } from './builtin/templates/index.ts';
import { TIME } from './builtin/time.ts';
import { TLS } from './builtin/tls/index.ts';
import { GOOGLE_KINDS } from './google/kinds/index.ts';
import { CLUSTERS } from './openstack/kinds/cluster/index.ts';
import { DNS } from './openstack/kinds/dns/index.ts';
import { flavor } from './openstack/kinds/flavor.ts';
import { flavorAccess } from './openstack/kinds/flavor-access.ts';
import { IDENTITY } from './openstack/kinds/identity/index.ts';
import { identityEndpoint } from './openstack/kinds/identity-endpoint.ts';
import { image } from './openstack/kinds/image/index.ts';
import { interfaceAttachment } from './openstack/kinds/interface-attachment.ts';
import { keypair } from './openstack/kinds/keypair.ts';
import { LOAD_BALANCING } from './openstack/kinds/loadbalancer/index.ts';
import { NETWORKING } from './openstack/kinds/network/index.ts';
import { OBJECT_STORAGE } from './openstack/kinds/object-storage/index.ts';
import { PROJECT_FACTS } from './openstack/kinds/project-facts.ts';
import { QUOTAS } from './openstack/kinds/quotas.ts';
import { server } from './openstack/kinds/server/index.ts';
import { serverGroup } from './openstack/kinds/server-group.ts';
import { volume } from './openstack/kinds/volume/index.ts';
import { volumeAttachment } from './openstack/kinds/volume-attachment.ts';
import { volumeBackup } from './openstack/kinds/volume-backup/index.ts';
import { volumeSnapshot } from './openstack/kinds/volume-snapshot.ts';

const ALL: Kind[] = [
  // OpenStack: storage and compute
  volume,
  volumeSnapshot,
  volumeBackup,
  volumeAttachment,
  server,
  serverGroup,
  interfaceAttachment,
  flavor,
  ...PROJECT_FACTS,
  keypair,
  image,
  // OpenStack: networking
  ...NETWORKING,
  ...LOAD_BALANCING,
  ...DNS,
  ...OBJECT_STORAGE,
  identityEndpoint,
  ...IDENTITY,
  flavorAccess,
  ...QUOTAS,
  ...CLUSTERS,
  ...GOOGLE_KINDS,
  // In no cloud
  ...LOCAL_FILES,
  ...PLACEHOLDERS,
  ...RANDOM,
  ...TEMPLATES,
  ...TIME,
  ...TLS,
  stack,
];

/** Every kind, by name. */
export const KINDS: ReadonlyMap<string, Kind> = new Map(ALL.map((kind) => [kind.name, kind]));
