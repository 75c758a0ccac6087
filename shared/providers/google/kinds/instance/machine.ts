import { equalSets, type Json, type JsonObject } from '../../../../base/index.ts';
import type { TextMap } from '../../../../sdk/fields.ts';
import type { Change, FieldRule } from '../../../../sdk/index.ts';
import { collectionPath, globalIdFrom, idFrom, nameOf, pathOf, whereIs } from '../../names.ts';
import type { Where } from '../../place.ts';
import {
  asList,
  type Comparisons,
  camel,
  covers,
  ignoring,
  namedRule,
  sameName,
  sameResource,
  snake,
  withCleared,
} from '../support/rules.ts';
import type { Machine, MachineAnswer } from './machine-schema.ts';
import { wasNotImported } from './not-imported.ts';

export const STARTUP_SCRIPT = 'startup-script';

/** The short names of gcloud that are not simply the end of their URL. */
export const SCOPE_NAMES: Record<string, string> = {
  'cloud-source-repos': 'source.full_control',
  'cloud-source-repos-ro': 'source.read_only',
  'compute-ro': 'compute.readonly',
  'compute-rw': 'compute',
  'logging-write': 'logging.write',
  'monitoring-read': 'monitoring.read',
  'monitoring-write': 'monitoring.write',
  'service-control': 'servicecontrol',
  'service-management': 'service.management.readonly',
  sql: 'sqlservice',
  'sql-admin': 'sqlservice.admin',
  'storage-full': 'devstorage.full_control',
  'storage-ro': 'devstorage.read_only',
  'storage-rw': 'devstorage.read_write',
  trace: 'trace.append',
  'userinfo-email': 'userinfo.email',
};

export const scopeUrl = (scope: Json): string =>
  String(scope).includes('/')
    ? String(scope)
    : `https://www.googleapis.com/auth/${SCOPE_NAMES[String(scope)] ?? scope}`;

export const metadataOf = ({ metadata }: MachineAnswer): TextMap =>
  Object.fromEntries(metadata?.items?.map(({ key, value = '' }) => [key, value]) ?? []);

export const metadataItems = (map: TextMap): JsonObject[] =>
  Object.entries(map).map(([key, value]) => ({ key, value }));

export const accessConfigOf = (config: object): JsonObject => ({
  name: 'external-nat',
  type: 'ONE_TO_ONE_NAT',
  ...camel(config),
});

/** A template names a type by itself, and an instance by its path in the zone. */
export function typeIn(zonal: Where | undefined, collection: string, type: string): string {
  return zonal ? `${collectionPath({ collection, scope: 'zone' }, zonal)}/${nameOf(type)}` : nameOf(type);
}

function interfaceBody(given: NonNullable<Machine['network_interface']>[number], where: Where): JsonObject {
  const { network, subnetwork, subnetwork_project, access_config, alias_ip_range, ...plain } = given;
  const project = subnetwork_project ?? where.project;
  return {
    ...camel(plain),
    network: network || !subnetwork ? globalIdFrom(network ?? 'default', 'networks', where) : undefined,
    subnetwork: subnetwork && idFrom(subnetwork, { collection: 'subnetworks', scope: 'region' }, { ...where, project }),
    accessConfigs: access_config?.map(accessConfigOf),
    aliasIpRanges: alias_ip_range?.map(camel),
  };
}

/** Google refuses to restart or move a machine that it may preempt, so those two need not be spelt out. */
function schedulingBody(given: NonNullable<Machine['scheduling']>[number]): JsonObject {
  const isSpot = given.preemptible || given.provisioning_model === 'SPOT';
  return { ...(isSpot && { automaticRestart: false, onHostMaintenance: 'TERMINATE' }), ...camel(given) };
}

/** Only what the spec gives is in it. `inherited` is the metadata of a template, which a list of items would hide. */
export function machineBody(spec: Machine, where: Where, zonal: boolean, inherited: TextMap = {}): JsonObject {
  const zone = zonal ? where : undefined;
  const script = spec.metadata_startup_script;
  const metadata = { ...spec.metadata, ...(script && { [STARTUP_SCRIPT]: script }) };
  return {
    machineType: spec.machine_type && typeIn(zone, 'machineTypes', spec.machine_type),
    canIpForward: spec.can_ip_forward,
    minCpuPlatform: spec.min_cpu_platform,
    labels: spec.labels,
    tags: spec.tags && { items: spec.tags },
    metadata: Object.keys(metadata).length > 0 ? { items: metadataItems({ ...inherited, ...metadata }) } : undefined,
    networkInterfaces: spec.network_interface?.map((each) => interfaceBody(each, where)),
    scheduling: spec.scheduling?.map(schedulingBody)[0],
    serviceAccounts: spec.service_account?.map(({ email = 'default', scopes }) => ({
      email,
      scopes: scopes.map(scopeUrl),
    })),
    shieldedInstanceConfig: spec.shielded_instance_config?.map(camel)[0],
    guestAccelerators: spec.guest_accelerator?.map(({ type, count }) => ({
      acceleratorType: typeIn(zone, 'acceleratorTypes', type),
      acceleratorCount: count,
    })),
  };
}

const SCHEDULING = {
  automatic_restart: true,
  on_host_maintenance: 'MIGRATE',
  preemptible: false,
  provisioning_model: 'STANDARD',
};
const SHIELDS = { enable_secure_boot: false, enable_vtpm: true, enable_integrity_monitoring: true };

/** Metadata is not among them, as it often holds secrets. */
export const MACHINE_OUTPUTS = {
  machine_type: 'The machine type.',
  tags: 'The network tags.',
  can_ip_forward: 'Whether it may route packets for others.',
  min_cpu_platform: 'The oldest CPU that it may run on, or empty.',
  scheduling: 'How Google may move or stop it.',
  service_account: 'Its identity, with `email` and `scopes`.',
  shielded_instance_config: 'Its Shielded VM settings.',
  guest_accelerator: 'Its GPUs.',
};

export function machineFields(raw: MachineAnswer): JsonObject {
  const metadata = metadataOf(raw);
  return {
    machine_type: nameOf(raw.machineType),
    can_ip_forward: raw.canIpForward ?? false,
    min_cpu_platform: raw.minCpuPlatform ?? '',
    tags: raw.tags?.items ?? [],
    metadata,
    metadata_startup_script: metadata[STARTUP_SCRIPT] ?? '',
    network_interface: (raw.networkInterfaces ?? []).map((each) => ({
      ...snake(each, ['network_ip', 'nic_type', 'stack_type']),
      network: pathOf(each.network),
      subnetwork: pathOf(each.subnetwork),
      subnetwork_project: whereIs(pathOf(each.subnetwork)).project,
      access_config: (each.accessConfigs ?? []).map((config) => snake(config, ['nat_ip', 'network_tier'])),
      alias_ip_range: (each.aliasIpRanges ?? []).map((range) =>
        snake(range, ['ip_cidr_range', 'subnetwork_range_name']),
      ),
    })),
    scheduling: [
      { ...SCHEDULING, ...snake(raw.scheduling, [...Object.keys(SCHEDULING), 'instance_termination_action']) },
    ],
    service_account: (raw.serviceAccounts ?? []).map(({ email, scopes = [] }) => ({ email, scopes })),
    shielded_instance_config: raw.shieldedInstanceConfig
      ? [snake(raw.shieldedInstanceConfig, Object.keys(SHIELDS))]
      : [],
    guest_accelerator: (raw.guestAccelerators ?? []).map((each) => ({
      type: nameOf(each.acceleratorType),
      count: each.acceleratorCount,
    })),
  };
}

export const COMPARISONS: Comparisons = {
  network: sameResource,
  subnetwork: sameResource,
  type: sameName,
  ip_cidr_range: (from, to) => from === to || (String(to).startsWith('/') && String(from).endsWith(String(to))),
  email: (from, to) =>
    from === to || (to === 'default' && String(from).endsWith('-compute@developer.gserviceaccount.com')),
  scopes: (from, to) => equalSets(from, asList(to).map(scopeUrl)),
};

/** For each block, what a key goes back to when the user removes it. */
const DEFAULTS: Record<string, JsonObject> = {
  network_interface: { access_config: [], alias_ip_range: [] },
  scheduling: SCHEDULING,
  shielded_instance_config: SHIELDS,
  service_account: { email: 'default' },
};

/** The blocks that a change asks for. */
export const wantedBlocks = (change: Change): JsonObject[] => withCleared(change, DEFAULTS[change.field] ?? {});

/** Whether the cloud has what the change asks for, leaving some keys aside. */
export function blocksAgree(change: Change, ignored: string[] = []): boolean {
  return covers(change.from, wantedBlocks(change), { ...COMPARISONS, ...ignoring(ignored) });
}

const blockRule = (cleared?: Json): FieldRule => ({ cleared, same: (change) => blocksAgree(change) });

/** Google takes `Automatic` in any letter case, and shows it as no platform. */
const platformOf = (name: Json | undefined): string =>
  String(name)
    .toLowerCase()
    .replace(/^automatic$/, '');

/** As for a template, in which every change replaces. An instance makes some of them in place. */
export const MACHINE_RULES = {
  machine_type: namedRule,
  tags: { cleared: [], same: ({ from, to }) => equalSets(from, to) },
  metadata_startup_script: { cleared: '', same: wasNotImported },
  can_ip_forward: { cleared: false },
  min_cpu_platform: { same: ({ from, to }) => platformOf(from) === platformOf(to) },
  network_interface: blockRule(),
  scheduling: blockRule([{}]),
  service_account: blockRule([]),
  shielded_instance_config: blockRule([{}]),
  guest_accelerator: blockRule([]),
} satisfies Record<string, FieldRule>;
