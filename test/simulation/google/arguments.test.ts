import { expect, test } from 'vitest';
import { DEBIAN, disk, google, instance, template } from '../../scenarios/google/stage.ts';
import { simulatedStage } from '../../scenarios/google/venues.ts';
import { sent } from './calls.ts';

// The rarer arguments, which a real project would need quotas or other resources for. Each must fit Google's schema,
// and read back as no difference.

const MACHINE = {
  min_cpu_platform: 'Intel Ice Lake',
  guest_accelerator: { type: 'nvidia-tesla-t4', count: 1 },
  scheduling: { provisioning_model: 'spot', instance_termination_action: 'STOP' },
  service_account: { email: 'app@example.com', scopes: ['logging-write', 'https://www.googleapis.com/auth/pubsub'] },
  shielded_instance_config: { enable_vtpm: false },
  network_interface: {
    subnetwork: 'default',
    subnetwork_project: 'host',
    network_ip: '10.128.0.9',
    nic_type: 'GVNIC',
    stack_type: 'IPV4_ONLY',
    access_config: { nat_ip: '198.18.0.1', network_tier: 'STANDARD' },
    alias_ip_range: { ip_cidr_range: '/24', subnetwork_range_name: 'pods' },
  },
};

test('the rarer arguments of disks, snapshots and images', async () => {
  const stage = simulatedStage();
  const stack = (tuning: object) => ({
    fast: disk({
      type: 'hyperdisk-balanced',
      physical_block_size_bytes: 16384,
      guest_os_features: { type: 'GVNIC' },
      ...tuning,
    }),
    clone: google('disk', {
      source_disk: '${fast.self_link}',
      licenses: 'projects/vm-options/global/licenses/enable-vmx',
    }),
    both: google('region_disk', { image: DEBIAN, replica_zones: ['europe-west1-b', 'europe-west1-c'] }),
    cold: google('snapshot', { source_disk: '${both.id}', snapshot_type: 'archive', chain_name: 'year' }),
    copied: google('image', { source_disk: '${clone.id}', disk_size_gb: 20, storage_locations: ['eu'] }),
    raw: google('image', { raw_disk: { source: 'https://storage.googleapis.com/b/disk.tar.gz', sha1: 'AAAA' } }),
  });
  await stage.apply(stack({ provisioned_iops: 3000, provisioned_throughput: 140 }));
  const tuned = stack({ provisioned_iops: 4000, provisioned_throughput: 140, access_mode: 'READ_WRITE_MANY' });
  const id = await stage.apply(tuned);
  expect(await stage.cloud.get(id('fast'))).toMatchObject({
    provisionedIops: '4000',
    provisionedThroughput: '140',
    accessMode: 'READ_WRITE_MANY',
  });
  await stage.expectNoChanges(tuned);
  await stage.destroy();
});

test('the rarer arguments of instances and templates', async () => {
  const stage = simulatedStage();
  const disks = [
    { source_image: DEBIAN, labels: { os: 'yes' }, interface: 'NVME' },
    { source: '${shared.name}', mode: 'READ_ONLY' },
    { type: 'SCRATCH', disk_type: 'local-ssd', disk_size_gb: 375 },
  ];
  const stack = (box: object) => ({
    shared: disk(),
    snap: google('snapshot', { source_disk: '${shared.id}' }),
    box: instance({
      ...MACHINE,
      network_interface: {
        ...MACHINE.network_interface,
        network_ip: '10.128.0.8',
        access_config: { nat_ip: '198.18.1.1' },
      },
      scratch_disk: { interface: 'NVME' },
      boot_disk: { device_name: 'root', initialize_params: { snapshot: '${snap.id}', type: 'pd-ssd' } },
      ...box,
    }),
    base: template({ ...MACHINE, region: 'us-central1', instance_description: 'one of many', disk: disks }),
    copy: google('instance_from_template', {
      source_instance_template: '${base.id}',
      boot_disk: { initialize_params: { image: 'ubuntu-2204-lts' } },
      scheduling: { instance_termination_action: 'DELETE' },
    }),
  });
  const id = await stage.apply(stack({}));
  expect((await stage.cloud.get(id('copy'))).disks).toMatchObject([
    { interface: 'NVME' },
    { mode: 'READ_ONLY' },
    { type: 'SCRATCH' },
  ]);
  await stage.cloud.send('POST', `${id('box')}/suspend`);
  const next = stack({ description: 'changed', desired_status: 'RUNNING' });
  expect(await stage.stepsDuring(() => stage.apply(next))).toEqual(['PUT scene-box', 'POST resume']);
  await stage.expectNoChanges(next);
  await stage.apply(stack({ description: 'changed', desired_status: 'TERMINATED' }));
  expect((await stage.cloud.get(id('box'))).status).toBe('TERMINATED');
  await stage.destroy();
  expect(stage.simulator.google.resources.size).toBe(0);
});

test('the rarer arguments of groups, with a canary', async () => {
  const stage = simulatedStage();
  const stack = (spec: object) => ({
    blue: template(),
    green: template(),
    web: google('region_instance_group_manager', { target_size: 4, update_strategy: 'ROLLING_UPDATE', ...spec }),
  });
  const canary = stack({
    version: [
      { instance_template: '${blue.id}' },
      { instance_template: '${green.id}', name: 'canary', target_size: { percent: 25 } },
    ],
    update_policy: {
      minimal_action: 'RESTART',
      most_disruptive_allowed_action: 'REPLACE',
      max_surge_percent: 20,
      instance_redistribution_type: 'NONE',
    },
    auto_healing_policies: { health_check: 'alive', initial_delay_sec: 60 },
    target_pools: 'pool',
    distribution_policy_target_shape: 'BALANCED',
    base_instance_name: 'node',
  });
  const plain = stack({ instance_template: '${green.id}', update_policy: { max_surge_fixed: 3 } });
  const web = (await stage.apply(stack({ instance_template: '${blue.id}' })))('web');
  await stage.apply(canary);
  await stage.expectNoChanges(canary);
  expect((await stage.cloud.templatesIn(web)).sort()).toEqual([
    'scene-blue',
    'scene-blue',
    'scene-blue',
    'scene-green',
  ]);
  await stage.apply(plain);
  await stage.expectNoChanges(plain);
  expect(await stage.cloud.templatesIn(web)).toEqual(Array(4).fill('scene-green'));
  expect(Object.keys(await stage.cloud.get(web))).not.toContain('autoHealingPolicies');
});

test('the rarer arguments of buckets, in a stack whose name a bucket may not have', async () => {
  const stage = simulatedStage();
  const spec = {
    logging: { log_bucket: 'logs' },
    encryption: { default_kms_key_name: 'key' },
    default_event_based_hold: true,
  };
  const manifest = (more = {}) => ({
    stack: 'google-files',
    resources: { files: google('storage_bucket', { location: 'EU', ...more }) },
  });
  const { id } = (await stage.pawl.apply(manifest(spec))).resources.files ?? {};
  expect((await stage.pawl.plan(manifest(spec))).changes).toEqual([]);
  expect((await stage.pawl.apply(manifest())).phase).toBe('ready');
  expect(JSON.stringify(await stage.cloud.stored(`b/${id}`))).not.toMatch(/logBucket|KmsKey|Hold":true/);
});

test('what Google writes in its own way, or fills in, is no difference', async () => {
  const stage = simulatedStage();
  const stack = (min_cpu_platform: string) => ({
    data: disk(),
    loud: google('snapshot', { source_disk: '${data.id}', storage_locations: 'EU' }),
    anywhere: google('image', { source_disk: '${data.id}', storage_locations: [] }),
    box: instance({ min_cpu_platform, allow_stopping_for_update: true }),
    base: template({ min_cpu_platform }),
  });
  await stage.apply(stack('Intel Ice Lake'));
  const id = await stage.apply(stack('Automatic'));
  expect(await stage.cloud.get(id('box'))).not.toHaveProperty('minCpuPlatform');
  expect(await stage.cloud.get(id('loud'))).toMatchObject({ storageLocations: ['eu'] });
  await stage.expectNoChanges(stack('AUTOMATIC'));
});

test.each([undefined, true])(
  'a restart and a stop erase local SSDs only on request (%s)',
  async (discard_local_ssd) => {
    const stage = simulatedStage();
    const box = { scratch_disk: { interface: 'NVME' }, allow_stopping_for_update: true, discard_local_ssd };
    await stage.apply({ box: instance(box) });
    await stage.apply({ box: instance({ ...box, machine_type: 'e2-small' }) });
    await stage.apply({ box: instance({ ...box, machine_type: 'e2-small', desired_status: 'TERMINATED' }) });
    const asked = { path: expect.stringContaining(`discardLocalSsd=${discard_local_ssd ?? false}`) };
    expect([...sent(stage, 'PUT', ''), ...sent(stage, 'POST', '/stop')]).toMatchObject([asked, asked]);
  },
);
