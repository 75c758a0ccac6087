import type { Attachment } from '../cinder/state.ts';
import { fault } from '../errors.ts';
import { type Context, getOwned } from '../service.ts';
import type { OpenStack } from '../state.ts';
import { after, type Operation } from '../timing.ts';

export interface Flavor {
  id: string;
  name: string;
  vcpus: number;
  ram: number;
  disk: number;
  description?: string | null;
  extra_specs?: Record<string, string>;
  'os-flavor-access:is_public'?: boolean;
  /** Those that may use it, if it is private. */
  projects?: string[];
}

/** Nova's own record of an attached volume. Cinder keeps `attachment`, and the two can disagree. */
export interface Disk {
  id: string;
  volumeId: string;
  attachment: Attachment;
  device: string;
  tag: string | null;
  deleteOnTermination: boolean;
  root: boolean;
}

export interface Nic {
  portId: string;
  /** Nova deletes the ports that it made, and only unbinds the others. */
  madeByNova: boolean;
  tag: string | null;
}

export type VmState =
  | 'building'
  | 'active'
  | 'stopped'
  | 'paused'
  | 'suspended'
  | 'rescued'
  | 'resized'
  | 'shelved'
  | 'shelved_offloaded'
  | 'error'
  | 'soft-delete'
  | 'deleted';

export interface Server {
  id: string;
  projectId: string;
  userId: string;
  name: string;
  hostname: string;
  description: string | null;
  vmState: VmState;
  taskState: string | null;
  flavor: Flavor;
  /** Null when it boots from a volume. */
  imageId: string | null;
  zone: string;
  metadata: Record<string, string>;
  tags: string[];
  keyName: string | null;
  userData: string | null;
  configDrive: boolean;
  locked: boolean;
  groupId?: string;
  disks: Disk[];
  nics: Nic[];
  fault: { code: number; message: string; createdAt: number } | null;
  /** What a resize that is not yet confirmed would go back to. */
  beforeResize: { flavor: Flavor; vmState: VmState } | null;
  /** Counts up from the first server, since many share one creation time. */
  sequence: number;
  createdAt: number;
  updatedAt: number;
  launchedAt: number | null;
  /** When each rebuild began, newest first. */
  rebuilds: number[];
}

export interface ServerGroup {
  id: string;
  projectId: string;
  userId: string;
  name: string;
  policy: string;
  rules: { max_server_per_host?: number };
}

export interface Keypair {
  name: string;
  userId: string;
  type: string;
  publicKey: string;
  fingerprint: string;
  createdAt: number;
}

export class NovaState {
  servers = new Map<string, Server>();
  /** Nova keeps these for `changes-since` and as paging markers. */
  deletedServers = new Map<string, Server>();
  keypairs: Keypair[] = [];
  serverGroups = new Map<string, ServerGroup>();
  /** How many compute hosts an anti-affinity group can spread over. */
  hosts = 100;
  flavors: Flavor[] = [
    { id: '1', name: 'tiny', vcpus: 1, ram: 128, disk: 1 },
    { id: '2', name: 'small', vcpus: 2, ram: 256, disk: 2 },
  ];
  zones = ['nova'];
  /** How long a deleted server can be restored: `reclaim_instance_interval`. With 0 it goes at once. */
  reclaimSeconds = 0;
  /** Whether a shelved server leaves its host at once, as with a `shelved_offload_time` of 0. */
  offloadsShelved = true;
  /** -1 is no limit. */
  quota = {
    instances: 1000,
    cores: 4000,
    ram: 512_000,
    keypairs: 1000,
    metadataItems: 128,
    serverGroups: 1000,
    serverGroupMembers: 1000,
  };
}

export function getServer(context: Context, id: string): Server {
  return getOwned(context, 'Instance', context.cloud.nova.servers, id);
}

export function ownKeypairs({ cloud, token }: Context): Keypair[] {
  return cloud.nova.keypairs.filter(({ userId }) => userId === token.user.id);
}

export function setState(
  { world }: OpenStack,
  server: Server,
  vmState: VmState,
  taskState: string | null = null,
): void {
  Object.assign(server, { vmState, taskState, updatedAt: world.now() });
}

/** Sets the task state now, and runs `finish` later unless a delete has taken over. */
export function beginTask(
  cloud: OpenStack,
  server: Server,
  task: string | null,
  operation: Operation,
  finish: () => void,
): void {
  setState(cloud, server, server.vmState, task);
  after(cloud, operation, [server.id], () => {
    if (server.taskState === task) finish();
  });
}

/** A task that a test can make fail, which leaves the server as it was. */
export function attemptTask(
  cloud: OpenStack,
  server: Server,
  task: string,
  operation: Operation,
  finish: () => void,
): void {
  beginTask(cloud, server, task, operation, () => {
    if (cloud.world.failure(operation, [server.id])) setState(cloud, server, server.vmState);
    else finish();
  });
}

export function failServer(cloud: OpenStack, server: Server, message: string): void {
  server.fault = { code: 500, message, createdAt: cloud.world.now() };
  setState(cloud, server, 'error');
}

export function requireUnlocked({ token }: Context, server: Server): void {
  if (server.locked && !token.user.admin) throw fault(409, `Instance ${server.id} is locked`);
}

export function requireVmState(server: Server, verb: string, allowed: VmState[]): void {
  if (allowed.includes(server.vmState)) return;
  throw fault(409, `Cannot '${verb}' instance ${server.id} while it is in vm_state ${server.vmState}`);
}

/** The check before most changes: unlocked, in an allowed state, busy with nothing, and once launched. */
export function requireIdle(context: Context, server: Server, verb: string, allowed: VmState[]): void {
  requireUnlocked(context, server);
  requireVmState(server, verb, allowed);
  const cannot = `Cannot '${verb}' instance ${server.id} while it is in`;
  if (server.taskState) throw fault(409, `${cannot} task_state ${server.taskState}`);
  if (server.launchedAt === null) throw fault(409, `Instance ${server.id} is not ready`);
}

export function usage({ nova }: OpenStack): { instances: number; cores: number; ram: number } {
  const used = { instances: nova.servers.size, cores: 0, ram: 0 };
  for (const { flavor } of nova.servers.values()) {
    used.cores += flavor.vcpus;
    used.ram += flavor.ram;
  }
  return used;
}

export function checkQuota(cloud: OpenStack, asked: ReturnType<typeof usage>): void {
  const { quota } = cloud.nova;
  const used = usage(cloud);
  const over = (['cores', 'instances', 'ram'] as const).filter(
    (key) => quota[key] >= 0 && asked[key] > 0 && used[key] + asked[key] > quota[key],
  );
  if (over.length === 0) return;
  const names = over.join(', ');
  const figures = (source: typeof used): string => over.map((key) => source[key]).join(', ');
  throw fault(
    403,
    `Quota exceeded for ${names}: Requested ${figures(asked)}, but already used ${figures(used)} of ${figures(quota)} ${names}`,
  );
}

export function checkMetadataQuota({ nova }: OpenStack, metadata: object): void {
  const { metadataItems } = nova.quota;
  if (metadataItems >= 0 && Object.keys(metadata).length > metadataItems) {
    throw fault(403, `Maximum number of metadata items exceeds ${metadataItems}`);
  }
}
