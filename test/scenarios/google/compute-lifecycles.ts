import { expect } from 'vitest';
import { type Lifecycle, lifecycle } from '../lifecycle.ts';
import type { Scenario } from '../stage.ts';
import { attachment, DEBIAN, disk, type GoogleStage, instance, template } from './stage.ts';

const ending = (text: string) => expect.stringMatching(new RegExp(`${text}$`));
const without = (key: string) => expect.not.objectContaining({ [key]: expect.anything() });
const RELABEL = { set: { labels: { tier: 2 } }, shows: { labels: { tier: '2' } } };

export function computeLifecycles(scenario: Scenario<GoogleStage>) {
  const life = (
    kind: string,
    declare: (stage: GoogleStage) => Omit<Lifecycle, 'read' | 'remove'> & Partial<Lifecycle>,
  ) =>
    lifecycle(scenario, `google.${kind}`, (stage) => ({
      read: (id) => stage.cloud.get(id),
      remove: (id) => stage.cloud.send('DELETE', id),
      lookup: ({ name }) => ({ name }),
      tamper: (id) => stage.cloud.relabel(id, { tier: '9' }),
      ...declare(stage),
    }));

  life('disk', ({ stack }) => ({
    spec: { size: '10', type: 'pd-balanced', description: 'first', labels: { tier: 1, team: stack } },
    shows: { name: `${stack}-it`, status: 'READY', sizeGb: '10', type: ending('/pd-balanced'), labels: { tier: '1' } },
    updates: [
      { set: { size: 11 }, shows: { sizeGb: '11' } },
      { set: { labels: { tier: 1 } }, shows: { labels: without('team') } },
      { set: { size: 12, labels: { tier: 2, of: stack } }, shows: { sizeGb: '12', labels: { tier: '2' } } },
    ],
    lookup: () => ({ labels: { of: stack } }),
    replacement: { set: { image: 'debian-12' }, shows: { sourceImage: expect.stringContaining('/debian-cloud/') } },
  }));

  life('region_disk', ({ zones }) => ({
    spec: { size: 10, type: 'pd-balanced', replica_zones: zones },
    shows: { replicaZones: expect.arrayContaining(zones.map(ending)) },
    updates: [{ set: { size: 11 }, shows: { sizeGb: '11' } }, RELABEL],
    replacement: { set: { type: 'pd-ssd' }, shows: { type: ending('/pd-ssd') } },
  }));

  life('snapshot', ({ stack }) => ({
    dependencies: { data: disk() },
    spec: { source_disk: '${data.name}', storage_locations: 'us' },
    shows: { status: 'READY', sourceDisk: ending(`/${stack}-data`), storageLocations: ['us'] },
    updates: [RELABEL],
    lookup: ({ source_disk }) => ({ source_disk }),
    replacement: { set: { description: 'nightly' }, shows: { description: 'nightly' } },
  }));

  life('image', ({ stack }) => ({
    spec: { source_image: DEBIAN, family: `${stack}-a`, description: 'first' },
    shows: { status: 'READY', family: `${stack}-a`, licenses: [expect.stringContaining('debian-12')] },
    updates: [
      { set: { family: `${stack}-b`, description: undefined }, shows: without('description') },
      { set: RELABEL.set, shows: { ...RELABEL.shows, family: `${stack}-b` } },
    ],
    lookup: ({ family }) => ({ family }),
    replacement: {
      set: { licenses: ['projects/vm-options/global/licenses/enable-vmx'] },
      shows: { licenses: expect.arrayContaining([ending('/enable-vmx')]) },
    },
  }));

  life('attached_disk', ({ cloud, stack }) => {
    const holder = (id: string) => id.replace(/\/disks\/[^/]+$/, '');
    const read = async (id: string) => (await cloud.get(holder(id)))?.disks[1];
    return {
      dependencies: { box: instance(), data: disk() },
      spec: attachment('box', 'data').spec,
      read,
      shows: { deviceName: `${stack}-data`, mode: 'READ_WRITE', autoDelete: false },
      lookup: ({ instance }) => ({ instance }),
      tamper: undefined,
      replacement: {
        set: { mode: 'READ_ONLY', device_name: 'logs' },
        shows: { mode: 'READ_ONLY', deviceName: 'logs' },
      },
      remove: (id) => cloud.send('POST', `${holder(id)}/detachDisk`, undefined, { deviceName: 'logs' }),
    };
  });

  life('instance', ({ stack }) => ({
    spec: instance({ tags: ['web', 'blue'], metadata: { role: 'web', old: true }, allow_stopping_for_update: true })
      .spec,
    shows: { name: `${stack}-it`, status: 'RUNNING', tags: { items: ['blue', 'web'] }, disks: [{ autoDelete: true }] },
    updates: [
      { set: { machine_type: 'e2-small' }, shows: { status: 'RUNNING', machineType: ending('/e2-small') } },
      {
        set: { metadata: { role: 'db' }, tags: 'red' },
        shows: { metadata: { items: [{ key: 'role', value: 'db' }] }, tags: { items: ['red'] } },
      },
      { set: { description: 'the box', can_ip_forward: true }, shows: { description: 'the box', canIpForward: true } },
      {
        set: {
          desired_status: 'TERMINATED',
          service_account: { scopes: 'storage-ro' },
          shielded_instance_config: { enable_secure_boot: true },
        },
        shows: {
          status: 'TERMINATED',
          serviceAccounts: [{ scopes: [ending('devstorage.read_only')] }],
          shieldedInstanceConfig: { enableSecureBoot: true },
        },
      },
      {
        set: { desired_status: 'RUNNING', shielded_instance_config: undefined },
        shows: { status: 'RUNNING', shieldedInstanceConfig: { enableSecureBoot: false } },
      },
      { set: { scheduling: { automatic_restart: false } }, shows: { scheduling: { automaticRestart: false } } },
      {
        set: { scheduling: undefined, deletion_protection: true },
        shows: { scheduling: { automaticRestart: true }, deletionProtection: true },
      },
      { set: { deletion_protection: undefined }, shows: { deletionProtection: false } },
      {
        set: { network_interface: { network: 'default', access_config: {} } },
        shows: { networkInterfaces: [{ accessConfigs: [{ natIP: expect.any(String) }] }] },
      },
      ...['/28', '/27'].map((size) => ({
        set: { network_interface: { network: 'default', alias_ip_range: { ip_cidr_range: size } } },
        shows: { networkInterfaces: [{ aliasIpRanges: [{ ipCidrRange: expect.stringContaining(size) }] }] },
      })),
      { set: { network_interface: { network: 'default' } }, shows: { networkInterfaces: [without('accessConfigs')] } },
      {
        set: { boot_disk: { auto_delete: false, initialize_params: { image: DEBIAN } } },
        shows: { disks: [{ autoDelete: false }] },
      },
      {
        set: {
          boot_disk: { auto_delete: true, initialize_params: { image: DEBIAN, size: 12, labels: { os: 'yes' } } },
        },
        shows: { disks: [{ autoDelete: true }] },
      },
      RELABEL,
    ],
    replacement: {
      set: { metadata_startup_script: 'echo hello', scheduling: { preemptible: true } },
      shows: {
        metadata: { items: expect.arrayContaining([{ key: 'startup-script', value: 'echo hello' }]) },
        scheduling: { preemptible: true },
      },
    },
  }));

  life('instance_template', ({ stack }) => ({
    spec: template({
      description: 'web',
      labels: { role: 'web' },
      metadata: { a: 1 },
      metadata_startup_script: 'echo hello',
      service_account: { scopes: ['cloud-platform'] },
      network_interface: { subnetwork: 'default', access_config: {} },
      disk: [
        { source_image: DEBIAN, disk_type: 'pd-balanced' },
        { disk_size_gb: 10, device_name: 'data' },
      ],
    }).spec,
    shows: {
      name: `${stack}-it`,
      properties: { machineType: 'e2-micro', labels: { role: 'web' }, disks: [{ boot: true }, { deviceName: 'data' }] },
    },
    tamper: undefined,
    replacement: { set: { machine_type: 'e2-small' }, shows: { properties: { machineType: 'e2-small' } } },
  }));

  life('instance_from_template', () => ({
    dependencies: { base: template({ tags: 'web', labels: { from: 'base' }, metadata: { a: 1 } }) },
    spec: {
      source_instance_template: '${base.id}',
      labels: { tier: 1 },
      metadata: { b: 2 },
      boot_disk: { initialize_params: { size: 12 } },
    },
    shows: {
      machineType: ending('/e2-micro'),
      tags: { items: ['web'] },
      labels: { from: 'base', tier: '1' },
      metadata: { items: [{ key: 'a' }, { key: 'b' }] },
    },
    updates: [
      {
        set: { machine_type: 'e2-small', allow_stopping_for_update: true },
        shows: { machineType: ending('/e2-small'), status: 'RUNNING' },
      },
      { set: RELABEL.set, shows: { labels: { from: 'base', tier: '2' } } },
    ],
    replacement: {
      set: { hostname: 'web.example.com' },
      shows: { hostname: 'web.example.com', tags: { items: ['web'] } },
    },
  }));

  life('region_instance_group_manager', ({ cloud, stack, zones }) => ({
    dependencies: { blue: template(), green: template({ tags: 'green' }) },
    spec: { version: { instance_template: '${blue.self_link}' }, target_size: 1, description: 'web' },
    shows: { baseInstanceName: `${stack}-it`, targetSize: 1, status: { isStable: true } },
    updates: [
      {
        set: { named_port: { name: 'http', port: 80 }, description: 'site' },
        shows: { namedPorts: [{ port: 80 }], description: expect.stringMatching(/^site/) },
      },
      {
        set: {
          version: { instance_template: '${green.name}' },
          update_policy: { type: 'PROACTIVE', max_surge_fixed: 4 },
        },
        shows: {
          instanceTemplate: ending('-green'),
          updatePolicy: { type: 'PROACTIVE', maxSurge: { fixed: 4 } },
          status: { versionTarget: { isReached: true } },
        },
      },
      { set: { target_size: 2, named_port: undefined }, shows: { targetSize: 2, status: { isStable: true } } },
    ],
    tamper: (id) => cloud.send('POST', `${id}/resize`, undefined, { size: 0 }),
    replacement: { set: { distribution_policy_zones: zones }, shows: { distributionPolicy: { zones: [{}, {}] } } },
  }));
}
