import { expect, test } from 'vitest';
import { typeNames, withNullForUnreadable } from '../../shared/config/terraform/resource-types/index.ts';
import { DEBIAN } from '../scenarios/google/stage.ts';
import { simulatedStage } from '../scenarios/google/venues.ts';
import { instanceOf, type Outputs, sent, settled } from '../support/resource-types.ts';

const API = 'https://www.googleapis.com/compute/v1/';

test('every type is made or found on the simulator, plans empty, also once imported, and gives its attributes', async () => {
  const stage = simulatedStage();
  const [resources, imports, outputs] = [{} as Record<string, object>, {} as Record<string, object>, {} as Outputs];
  const used = new Set();

  /** Applies one more resource. It gives that one's attributes: as references, and in `now` as they turned out. */
  async function add(short: string, config: object) {
    const address = short.replace(/^(data\.)?/, '$1google_');
    const name = `r${Object.keys(resources).length}`;
    const { type, spec, refusals, attributes, get, config: whole } = instanceOf(address, config, name);
    expect(refusals).toEqual([]);
    resources[name] = { kind: type.kind, [type.lookup ? 'lookup' : 'spec']: sent(spec, outputs) };
    await stage.apply(resources);
    outputs[name] = (await stage.resource(name)).outputs;
    used.add(address);
    const now = settled(withNullForUnreadable(attributes), outputs);
    if (!type.lookup) imports[name] = { ...resources[name], import: type.importId(now.id, whole) };
    return { get, now };
  }

  async function find(short: string, filters: object, made: { now: { id: string } }) {
    const { now } = await add(`data.${short}`, filters);
    expect(now.id, short).toBe(made.now.id);
    return now;
  }

  const [project, [zone, other]] = [stage.project, stage.zones];
  const debian = await add('data.compute_image', { project: 'debian-cloud', family: 'debian-12' });
  const disk = await add('compute_disk', { name: 'data', size: 10, zone, labels: { a: 'b' }, snapshot: '' });
  expect(disk.now).toMatchObject({
    id: `projects/${project}/zones/${zone}/disks/data`,
    type: 'pd-standard',
    effective_labels: { a: 'b' },
    provisioned_iops: 0,
    users: [],
  });
  const both = await add('compute_region_disk', { name: 'both', size: 200, replica_zones: [zone, other] });
  const shot = await add('compute_snapshot', { name: 'shot', source_disk: disk.get('id'), zone: other });
  expect(shot.now).toMatchObject({ disk_size_gb: 10, snapshot_id: expect.any(Number) });
  const image = await add('compute_image', { name: 'mine', family: 'ours', source_snapshot: shot.get('self_link') });

  const vpc = await add('compute_network', { name: 'vpc', auto_create_subnetworks: false, mtu: 0 });
  expect(vpc.now).toMatchObject({ mtu: 1460, routing_mode: 'REGIONAL', numeric_id: vpc.now.network_id });
  const pods = { range_name: 'pods', ip_cidr_range: '10.1.0.0/16' };
  const range = await add('compute_subnetwork', {
    name: 'range',
    network: vpc.get('name'),
    ip_cidr_range: '10.0.0.0/24',
    secondary_ip_range: pods,
    log_config: { flow_sampling: 0 },
  });
  expect(range.now).toMatchObject({ gateway_address: '10.0.0.1', purpose: 'PRIVATE', region: zone.slice(0, -2) });
  const allow = [{ protocol: 'TCP', ports: [22, '80-81'] }, { protocol: 'icmp' }];
  const gate = await add('compute_firewall', {
    name: 'gate',
    network: vpc.get('self_link'),
    priority: 0,
    allow,
    source_tags: ['a'],
  });
  expect(gate.now).toMatchObject({ direction: 'INGRESS', priority: 0 });
  expect(await stage.cloud.get(gate.now.id)).toMatchObject({ priority: 0 });
  const inner = await add('compute_address', {
    name: 'inner',
    address_type: 'INTERNAL',
    subnetwork: range.get('id'),
    labels: { a: 'b' },
  });
  expect(inner.now).toMatchObject({
    address: '10.0.0.2',
    purpose: 'GCE_ENDPOINT',
    effective_labels: { a: 'b' },
    users: [],
  });
  expect(await find('compute_network', { name: 'vpc' }, vpc)).toMatchObject({
    subnetworks_self_links: [range.now.self_link],
  });
  expect(await find('compute_subnetwork', { self_link: range.get('self_link') }, range)).toMatchObject({
    network: vpc.now.self_link,
    secondary_ip_range: [pods],
  });
  expect(await find('compute_address', { name: 'inner' }, inner)).toMatchObject({
    address: '10.0.0.2',
    status: 'RESERVED',
  });

  const box = await add('compute_instance', {
    name: 'box',
    machine_type: 'e2-micro',
    tags: ['web'],
    enable_display: false,
    boot_disk: { initialize_params: { image: debian.get('self_link') } },
    attached_disk: { source: disk.get('name') },
    network_interface: { network: 'default', subnetwork: '', access_config: {} },
    service_account: { scopes: ['storage-ro'] },
    guest_accelerator: { type: 'nvidia-tesla-t4', count: 0 },
    scheduling: { preemptible: true, automatic_restart: false },
    metadata_startup_script: 'echo hi',
  });
  const address = expect.stringMatching(/^\d+\./);
  expect(box.now).toMatchObject({
    project,
    zone,
    current_status: 'RUNNING',
    network_interface: [{ name: 'nic0', network_ip: address, access_config: [{ nat_ip: address }] }],
    boot_disk: [{ source: `${API}projects/${project}/zones/${zone}/disks/box`, initialize_params: [{ size: 10 }] }],
    attached_disk: [{ device_name: 'persistent-disk-1', mode: 'READ_WRITE' }],
    service_account: [{ scopes: ['https://www.googleapis.com/auth/devstorage.read_only'] }],
    scheduling: [{ on_host_maintenance: 'TERMINATE' }],
  });
  const plug = await add('compute_attached_disk', { instance: box.get('id'), disk: both.now.self_link, zone: other });
  expect(plug.now).toMatchObject({ id: `${box.now.id}/both`, zone, device_name: 'persistent-disk-2' });

  const mould = await add('compute_instance_template', {
    name_prefix: 'web-',
    machine_type: 'e2-micro',
    disk: [{ source_image: DEBIAN, boot: false }, { disk_size_gb: 20 }],
    network_interface: { network: 'default' },
  });
  expect(mould.now).toMatchObject({
    name: expect.stringMatching(/^web-./),
    self_link_unique: `${mould.now.self_link}?uniqueId=${mould.now.numeric_id}`,
    disk: [{ device_name: 'persistent-disk-0', disk_type: 'pd-standard' }, { auto_delete: true }],
  });
  const template = mould.get('self_link_unique');
  const cast = await add('compute_instance_from_template', { name: 'cast', source_instance_template: template });
  expect(cast.now).toMatchObject({ machine_type: 'e2-micro', network_interface: [{ network_ip: address }] });
  const group = await add('compute_region_instance_group_manager', {
    name: 'fleet',
    base_instance_name: 'fleet',
    target_size: 1,
    version: { instance_template: template },
    named_port: { name: 'http', port: 80 },
    update_policy: { type: 'PROACTIVE', minimal_action: 'REPLACE', max_surge_fixed: 3 },
  });
  expect(group.now).toMatchObject({
    instance_group: expect.stringMatching(/^https:.*instanceGroups\/fleet$/),
    update_policy: [{ max_unavailable_fixed: 0 }],
    status: [{ is_stable: true }],
  });

  const bucket = await add('storage_bucket', {
    name: 'files',
    location: 'us',
    lifecycle_rule: { action: { type: 'Delete' }, condition: { age: 0, num_newer_versions: 2 } },
  });
  expect(bucket.now).toMatchObject({
    id: 'files',
    url: 'gs://files',
    location: 'US',
    versioning: [{ enabled: false }],
  });
  await stage.cloud.upload('files', 'a/o/b');
  const acl = await add('storage_bucket_acl', { bucket: bucket.get('name'), predefined_acl: 'private' });
  const grant = await add('storage_object_acl', { bucket: 'files', object: 'a/o/b', role_entity: ['READER:allUsers'] });
  expect([acl.now.id, grant.now.id]).toEqual(['files-acl', 'a/o/b-acl']);

  const cluster = await add('container_cluster', {
    name: 'k8s',
    location: zone,
    initial_node_count: 1,
    master_auth: { client_certificate_config: { issue_client_certificate: false } },
    node_config: { metadata: { 'disable-legacy-endpoints': 'true' } },
  });
  const access = { endpoint: address, master_auth: [{ cluster_ca_certificate: expect.stringMatching(/^LS0t/) }] };
  expect(cluster.now).toMatchObject(access);

  expect(await find('compute_disk', { name: 'data' }, disk)).toMatchObject({ size: 10, users: [API + box.now.id] });
  await find('compute_region_disk', { name: 'both' }, both);
  await find('compute_snapshot', { name: 'shot' }, shot);
  await find('compute_image', { family: 'ours' }, image);
  expect(await find('compute_instance', { self_link: box.get('self_link'), zone: other }, box)).toMatchObject({
    network_interface: [{ network: `${API}projects/${project}/global/networks/default`, network_ip: address }],
    tags: ['web'],
    metadata: null,
  });
  await find('compute_instance_template', { self_link_unique: template }, mould);
  await find('compute_region_instance_group_manager', { name: 'fleet' }, group);
  await find('storage_bucket', { name: 'files' }, bucket);
  expect(await find('container_cluster', { name: 'k8s', location: zone }, cluster)).toMatchObject(access);

  const all = [...typeNames('managed'), ...typeNames('data').map((name) => `data.${name}`)];
  expect(all.filter((name) => name.includes('google_') && !used.has(name))).toEqual([]);
  await stage.expectNoChanges(resources);

  for (const name of Object.keys(resources).reverse())
    await stage.pawl.request('pawl.resource.forget', { stack: stage.stack, name });
  const { changes, problems } = await stage.plan(imports);
  expect(problems).toEqual([]);
  expect(changes.filter((it) => it.action !== 'import' || it.fields?.length)).toEqual([]);
  await stage.apply(imports);
  await stage.expectNoChanges(imports);
});
