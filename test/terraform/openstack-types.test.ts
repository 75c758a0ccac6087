import { expect, test } from 'vitest';
import { typeNames, withNullForUnreadable } from '../../shared/config/terraform/resource-types/index.ts';
import { Keyring } from '../../shared/engine/resource/keyring.ts';
import { resources as records } from '../../shared/engine/runtime/tables.ts';
import { serve } from '../scenarios/openstack/images.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';
import type { Raw } from '../scenarios/openstack/witness.ts';
import { instanceOf, type Outputs, sent, settled } from '../support/resource-types.ts';

const ADMIN = { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' };
const KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl test\n';

test('every type is made or found on the simulator, plans empty, and gives all its attributes', async () => {
  const stage = simulatedStage({ env: { ...ADMIN, PAWL_KEY: 'the key of this test' } });
  const [resources, outputs, used, unreadable] = [
    {} as Record<string, object>,
    {} as Outputs,
    new Set(),
    [] as string[],
  ];

  /** Applies one more resource. It gives that one's attributes: as references, and in `now` as they turned out. */
  async function add(short: string, config: object) {
    const address = short.replace(/^(data\.)?/, '$1openstack_');
    const name = `r${Object.keys(resources).length}`;
    const { type, spec, refusals, attributes, get } = instanceOf(address, config, name);
    expect(refusals).toEqual([]);
    const fields = sent(spec, outputs);
    const lookup = { ...fields, ...(type.lookup === 'all' && { all: true }) };
    resources[name] = { kind: type.kind, ...(type.lookup ? { lookup } : { spec: fields }) };
    await stage.apply(resources);
    const { runtime } = stage.pawl;
    const stored = (await records(runtime, stage.stack).get(name))?.value.current?.outputs;
    outputs[name] = { ...(await stage.resource(name)).outputs, ...new Keyring(runtime, stage.stack).open(stored) };
    used.add(address);
    for (const [key, value] of attributes.entries)
      if (value.kind === 'unknown' && value.residual?.type === 'fail') unreadable.push(`${short}.${key}`);
    return {
      get,
      id: type.lookup === 'all' ? undefined : get('id'),
      now: settled(withNullForUnreadable(attributes), outputs),
    };
  }

  async function find(short: string, filters: object, made: { now: Raw }) {
    const { now } = await add(`data.${short}`, filters);
    expect(now.ids ?? [now.id], short).toEqual([made.now.id]);
    return now;
  }

  const outside = await add('data.networking_network_v2', { name: 'public', external: true });
  const net = await add('networking_network_v2', { name: 'lan', admin_state_up: 'true', tags: ['a'], external: false });
  const network_id = net.id;
  const route = { destination_cidr: '192.0.2.0/24', next_hop: '10.9.0.2' };
  const subnet = await add('networking_subnet_v2', { network_id, cidr: '10.9.0.0/24', host_routes: route });
  expect(subnet.now).toMatchObject({
    gateway_ip: '10.9.0.1',
    allocation_pool: [{ end: '10.9.0.254' }],
    ipv6_ra_mode: '',
  });
  const subnet_id = subnet.id;
  const router = await add('networking_router_v2', { name: 'gate', external_gateway: outside.id });
  expect(router.now).toMatchObject({
    external_network_id: outside.now.id,
    external_fixed_ip: [{ ip_address: expect.stringMatching(/\d/) }],
  });
  await add('networking_router_interface_v2', { router_id: router.id, subnet_id });
  const group = await add('networking_secgroup_v2', { name: 'web', delete_default_rules: true });
  const ping = { ip_protocol: 'icmp', from_port: -1, to_port: -1 };
  const old = await add('compute_secgroup_v2', {
    name: 'old',
    description: 'Old',
    rule: [
      { ...ping, self: true },
      { ip_protocol: 'tcp', from_port: '22', to_port: '22', from_group_id: group.id },
    ],
  });
  expect(old.now.rule).toContainEqual({ ...ping, id: expect.any(String), self: true, cidr: '', from_group_id: '' });
  const rule = { security_group_id: group.id, direction: 'ingress', ethertype: 'IPv4', remote_group_id: '' };
  await add('networking_secgroup_rule_v2', { ...rule, protocol: 'ICMP', port_range_min: 0, port_range_max: 0 });
  const port = await add('networking_port_v2', {
    network_id,
    name: 'nic',
    fixed_ip: { subnet_id },
    security_group_ids: [group.id],
  });
  const ip = await add('networking_floatingip_v2', { pool: outside.get('name'), port_id: port.id });
  const spare = await add('compute_floatingip_v2', { pool: 'public' });
  const [internal_ip_address] = port.now.all_fixed_ips;
  const inner = await add('networking_port_v2', { network_id, binding: { vnic_type: 'normal' } });
  await add('networking_portforwarding_v2', {
    floatingip_id: spare.id,
    internal_port_id: inner.id,
    internal_ip_address: inner.now.all_fixed_ips[0],
    internal_port: 22,
    external_port: 2222,
    protocol: 'tcp',
  });
  await add('networking_rbac_policy_v2', {
    action: 'access_as_shared',
    object_type: 'network',
    object_id: network_id,
    target_tenant: '*',
  });
  const realm = await add('networking_addressscope_v2', { name: 'realm' });
  const stock = await add('networking_subnetpool_v2', {
    name: 'stock',
    prefixes: ['10.70.0.0/24', '10.70.1.0/24'],
    default_prefixlen: 25,
    address_scope_id: realm.id,
  });
  expect(stock.now).toMatchObject({ min_prefixlen: 8, ip_version: 4, prefixes: ['10.70.0.0/24', '10.70.1.0/24'] });
  await find('networking_addressscope_v2', { name: 'realm' }, realm);
  expect((await find('networking_subnetpool_v2', { name: 'stock' }, stock)).prefixes).toEqual(['10.70.0.0/23']);
  const gold = await add('networking_qos_policy_v2', { name: 'gold' });
  const qos_policy_id = gold.id;
  await find('networking_qos_policy_v2', { name: 'gold' }, gold);
  const shaping = {
    bandwidth_limit: { max_kbps: 9, max_burst_kbps: 0 },
    dscp_marking: { dscp_mark: 0 },
    minimum_bandwidth: { min_kbps: 1 },
  };
  for (const [type, set] of Object.entries(shaping)) {
    const name = `networking_qos_${type}_rule_v2`;
    const made = await add(name, { qos_policy_id, ...set });
    expect(await find(name, { qos_policy_id }, made)).toMatchObject(set);
    expect(made.now.id).toContain(`${gold.now.id}/`);
  }
  const estate = { network_id: (await add('networking_network_v2', { qos_policy_id })).id };
  expect((await add('networking_subnet_v2', { ...estate, subnetpool_id: stock.id })).now.cidr).toBe('10.70.0.0/25');
  const [stem, twig] = [await add('networking_port_v2', estate), await add('networking_port_v2', estate)];
  const vlan = { segmentation_type: 'vlan', segmentation_id: 5 };
  const trunk = await add('networking_trunk_v2', { port_id: stem.id, sub_port: { port_id: twig.id, ...vlan } });
  expect((await find('networking_trunk_v2', { port_id: stem.id }, trunk)).sub_port).toEqual([
    { port_id: twig.now.id, ...vlan },
  ]);
  const bgpvpn_id = (await add('bgpvpn_v2', { name: 'vpn', route_targets: ['64512:1'] })).id;
  await add('bgpvpn_network_associate_v2', { bgpvpn_id, network_id: (await add('networking_network_v2', {})).id });
  await add('bgpvpn_router_associate_v2', { bgpvpn_id, router_id: router.id });
  await add('bgpvpn_port_associate_v2', {
    bgpvpn_id,
    port_id: inner.id,
    routes: { type: 'prefix', prefix: '192.0.2.0/24' },
  });
  expect(await find('networking_subnet_v2', { network_id }, subnet)).toMatchObject({ host_routes: [route] });
  await find('networking_subnet_ids_v2', { network_id }, subnet);
  await find('networking_port_v2', { fixed_ip: internal_ip_address }, port);
  await find('networking_port_ids_v2', { name: 'nic' }, port);
  await find('networking_router_v2', { name: 'gate' }, router);
  await find('networking_secgroup_v2', { name: 'web' }, group);
  expect(await find('networking_floatingip_v2', { address: ip.get('address') }, ip)).toMatchObject({
    pool: outside.now.id,
  });

  const image_source_url = `${await serve(stage, { '/a.img': { body: Buffer.from('disk') } })}/a.img`;
  const image = await add('images_image_v2', {
    name: 'mine',
    container_format: 'bare',
    disk_format: 'raw',
    image_source_url,
  });
  expect(await find('images_image_v2', { name: 'mine', most_recent: true }, image)).toMatchObject({ size_bytes: 4 });
  await find('images_image_ids_v2', { name_regex: '^mi' }, image);
  const flavor = await add('data.compute_flavor_v2', { min_ram: 200 });
  expect(flavor.now).toMatchObject({ name: 'small', vcpus: 2, swap: 0, is_public: true, extra_specs: {} });
  const key = await add('compute_keypair_v2', { name: 'key', public_key: KEY });
  expect(await find('compute_keypair_v2', { name: 'key' }, key)).toMatchObject({
    user_id: expect.stringMatching(/\w/),
  });
  const server = await add('compute_instance_v2', {
    name: 'box',
    image_name: 'tiny',
    flavor_id: flavor.id,
    key_pair: key.id,
    user_data: '#!/bin/sh',
    network: [{ uuid: network_id }, { port: port.id, access_network: true }],
  });
  expect(server.now).toMatchObject({
    access_ip_v4: internal_ip_address,
    flavor_name: 'small',
    network: [{ name: 'lan' }, { mac: port.now.mac_address }],
  });
  await add('compute_instance_v2', {
    name: 'rooted',
    image_name: 'not used',
    flavor_name: 'tiny',
    network: { name: 'lan' },
    security_groups: [group.get('name')],
    block_device: { source_type: 'image', destination_type: 'volume', uuid: image.id, volume_size: 1 },
  });
  await find('compute_instance_v2', { id: server.id }, server);
  const loose = await add('networking_port_v2', { network_id, fixed_ip: { subnet_id } });
  const [lead, second] = [
    await add('networking_floatingip_v2', { pool: 'public' }),
    await add('networking_floatingip_v2', { pool: 'public' }),
  ];
  const toPort = await add('networking_floatingip_associate_v2', {
    floating_ip: lead.get('address'),
    port_id: loose.id,
  });
  expect(toPort.now).toMatchObject({ id: lead.now.id, fixed_ip: loose.now.all_fixed_ips[0] });
  const toServer = await add('compute_floatingip_associate_v2', {
    floating_ip: second.get('address'),
    instance_id: server.id,
    wait_until_associated: true,
  });
  expect(toServer.now.id).toBe(`${second.now.address}/${server.now.id}/`);
  const plug = await add('compute_interface_attach_v2', { instance_id: server.id, port_id: loose.id });
  expect(plug.now).toMatchObject({ id: `${server.now.id}/${loose.now.id}`, network_id: net.now.id });
  const guard = await add('networking_port_secgroup_associate_v2', {
    port_id: loose.id,
    security_group_ids: [old.id],
    enforce: true,
  });
  expect(guard.now).toMatchObject({ id: loose.now.id, all_security_group_ids: [old.now.id] });
  const fixed = await add('networking_router_route_v2', { router_id: router.id, ...route });
  expect(fixed.now.id).toBe(`${router.now.id}-route-192.0.2.0/24-10.9.0.2`);
  const further = { ...route, destination_cidr: '198.51.100.0/24' };
  await add('networking_router_routes_v2', { router_id: router.id, routes: further });
  await add('networking_subnet_route_v2', { subnet_id, ...further });
  const flock = await add('compute_servergroup_v2', { name: 'flock', policies: ['affinity'] });
  expect(await find('compute_servergroup_v2', { name: 'flock' }, flock)).toMatchObject({
    policies: ['affinity'],
    members: [],
  });
  for (const name of ['compute_availability_zones_v2', 'blockstorage_availability_zones_v3'])
    expect((await add(`data.${name}`, {})).now.names).toContain('nova');
  const scope = await add('data.identity_auth_scope_v3', { name: 'me' });
  expect(scope.now).toMatchObject({ id: 'me', user_name: 'admin', project_id: net.now.tenant_id });
  expect(scope.now.service_catalog[0].endpoints[0].url).toMatch(/^http/);
  const limits = await add('data.compute_limits_v2', { project_id: scope.get('project_id') });
  expect(limits.now.total_server_groups_used).toBe(1);
  const volume = await add('blockstorage_volume_v3', { name: 'data', size: 1, image_id: '', multiattach: false });
  const snapshot = await stage.cloud.send('volume', 'POST', '/snapshots', { snapshot: { volume_id: volume.now.id } });
  await stage.pawl.pass(60_000);
  await add('compute_volume_attach_v2', { instance_id: server.id, volume_id: volume.id });
  for (const version of ['v1', 'v2']) await add(`blockstorage_volume_${version}`, { size: 1 });
  for (const version of ['v2', 'v3']) {
    const found = await find(`blockstorage_volume_${version}`, { name: 'data' }, volume);
    expect(found).toMatchObject({ bootable: 'false', attachment: [{ instance_id: server.now.id }] });
    await find(`blockstorage_snapshot_${version}`, { volume_id: volume.id }, { now: snapshot });
  }

  const balancer = await add('lb_loadbalancer_v2', { name: 'lb', vip_subnet_id: subnet_id });
  const listener = await add('lb_listener_v2', { loadbalancer_id: balancer.id, protocol: 'HTTP', protocol_port: 80 });
  const balanced = { protocol: 'HTTP', lb_method: 'ROUND_ROBIN' };
  const pool = await add('lb_pool_v2', {
    ...balanced,
    name: 'a',
    listener_id: listener.id,
    persistence: { type: 'SOURCE_IP' },
  });
  const pool_id = pool.id;
  const member = await add('lb_member_v2', {
    pool_id,
    address: server.get('access_ip_v4'),
    protocol_port: 80,
    weight: 0,
  });
  const other = await add('lb_pool_v2', { ...balanced, loadbalancer_id: balancer.id });
  const batch = await add('lb_members_v2', { pool_id: other.id, member: { address: '10.9.0.77', protocol_port: 80 } });
  expect(batch.now.member).toMatchObject([{ id: expect.stringMatching(/\w/), weight: 1, backup: false }]);
  const monitor = await add('lb_monitor_v2', {
    pool_id,
    type: 'HTTP',
    delay: 5,
    timeout: 3,
    max_retries: 2,
    url_path: '',
  });
  const policy = await add('lb_l7policy_v2', { listener_id: listener.id, action: 'reject', redirect_url: '' });
  await add('lb_l7rule_v2', { l7policy_id: policy.id, type: 'PATH', compare_type: 'EQUAL_TO', value: '/a' });
  await add('lb_quota_v2', { project_id: net.get('tenant_id'), listener: 50 });
  await find('lb_loadbalancer_v2', { name: 'lb' }, balancer);
  await find('lb_listener_v2', { protocol_port: 80 }, listener);
  expect(await find('lb_pool_v2', { name: 'a' }, pool)).toMatchObject({ members: [{ id: member.now.id }] });
  await find('lb_member_v2', { pool_id, member_id: member.id }, member);
  await find('lb_monitor_v2', { pool_id }, monitor);
  const octavia = (path: string, body: object) => stage.cloud.send('load-balancer', 'POST', `/lbaas/${path}`, body);
  const profile = await octavia('flavorprofiles', {
    flavorprofile: { name: 'p', provider_name: 'amphora', flavor_data: '{}' },
  });
  const size = await octavia('flavors', { flavor: { name: 'big', flavor_profile_id: profile.id } });
  for (const name of ['lb_flavor_v2', 'loadbalancer_flavor_v2']) await find(name, { name: 'big' }, { now: size });

  const service = await stage.cloud.send('identity', 'POST', '/services', { service: { name: 's', type: 's' } });
  const endpoint = await add('identity_endpoint_v3', {
    service_id: service.id,
    endpoint_region: 'far',
    url: 'http://127.0.0.1:1',
  });
  await find('identity_endpoint_v3', { service_name: 's' }, endpoint);
  const team = await add('identity_project_v3', { name: 'team', tags: ['a'] });
  const project_id = team.id;
  const person = await add('identity_user_v3', {
    name: 'ann',
    default_project_id: project_id,
    extra: { email: 'a@b' },
  });
  const duty = await add('identity_role_v3', { name: 'duty' });
  await add('identity_role_assignment_v3', { project_id, user_id: person.id, role_id: duty.id });
  await find('identity_project_v3', { name: 'team' }, team);
  await find('identity_project_ids_v3', { name_regex: '^te', tags: ['a'] }, team);
  await find('identity_user_v3', { name: 'ann' }, person);
  await find('identity_role_v3', { name: 'duty' }, duty);
  const access_rules = { service: 'compute', method: 'GET', path: '/**' };
  await add('identity_application_credential_v3', { name: 'robot', roles: ['member'], access_rules });
  await add('identity_ec2_credential_v3', {});
  const own = await add('compute_flavor_v2', { name: 'own', ram: '64', vcpus: 1, disk: 0, extra_specs: { a: 1 } });
  await add('compute_flavor_access_v2', { flavor_id: own.id, tenant_id: project_id });
  const quotas = {
    compute_quotaset_v2: { cores: 0 },
    networking_quota_v2: { port: 5 },
    blockstorage_quotaset_v3: { volumes: 5 },
  };
  for (const [name, set] of Object.entries(quotas))
    expect(await find(name, { project_id }, await add(name, { project_id, ...set }))).toMatchObject(set);
  const zone = await add('dns_zone_v2', { name: 'shop.example.org.', email: 'ops@example.org' });
  expect(zone.now).toMatchObject({ ttl: 3600, type: 'PRIMARY', masters: [], attributes: {}, description: '' });
  const www = { zone_id: zone.id, name: 'www.shop.example.org.', type: 'A', records: ['192.0.2.1'] };
  expect((await add('dns_recordset_v2', www)).now).toMatchObject({
    ttl: 0,
    id: expect.stringMatching(`^${zone.now.id}/`),
  });
  expect(await find('dns_zone_v2', { name: 'shop.example.org.' }, zone)).toMatchObject({
    transferred_at: '0001-01-01T00:00:00Z',
    created_at: expect.stringMatching(/:\d\dZ$/),
  });
  const files = await add('objectstorage_container_v1', { name: 'files', content_type: 'text/html' });
  expect(files.now).toMatchObject({ id: 'files', storage_policy: 'standard', versioning: false, metadata: null });
  const page = await add('objectstorage_object_v1', { container_name: files.get('name'), name: 'a/b', content: 'hi' });
  expect(page.now).toMatchObject({ id: 'files/a/b', content_length: 2, etag: '49f68a5c8493ec2c0bf489821c21fc3b' });
  const template = await add('containerinfra_clustertemplate_v1', {
    name: 't',
    coe: 'kubernetes',
    image: 'tiny',
    flavor: 'tiny',
    external_network_id: 'public',
  });
  const cluster = await add('containerinfra_cluster_v1', { name: 'k', cluster_template_id: template.id });
  expect(cluster.now.kubeconfig).toMatchObject({ host: cluster.now.api_address });
  await find('containerinfra_clustertemplate_v1', { name: 't' }, template);
  await find('containerinfra_cluster_v1', { name: 'k' }, cluster);

  await stage.expectNoChanges(resources);
  const all = [...typeNames('managed'), ...typeNames('data').map((name) => `data.${name}`)];
  expect(all.filter((address) => /^(data\.)?openstack_/.test(address) && !used.has(address))).toEqual([]);
  expect(unreadable.sort()).toEqual([
    'compute_floatingip_v2.instance_id',
    'data.containerinfra_cluster_v1.kubeconfig',
    'data.identity_project_ids_v3.id',
    'data.identity_project_ids_v3.region',
    'data.images_image_ids_v2.id',
    'data.images_image_ids_v2.region',
    'data.lb_listener_v2.default_pool',
    'data.lb_listener_v2.pools',
    'data.networking_port_ids_v2.id',
    'data.networking_port_ids_v2.region',
    'data.networking_subnet_ids_v2.id',
    'data.networking_subnet_ids_v2.region',
    'objectstorage_object_v1.date',
    'objectstorage_object_v1.trans_id',
  ]);
});
