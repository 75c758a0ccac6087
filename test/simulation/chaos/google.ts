import type { Fragment } from './fragments.ts';

const DEBIAN = 'debian-cloud/debian-12';
const MACHINE = { machine_type: 'e2-micro', network_interface: { network: 'default' } };

const google = (kind: string, spec: object, more: object = {}) => ({ kind: `google.${kind}`, spec, ...more });
const vm = (spec: object = {}) =>
  google('instance', { ...MACHINE, boot_disk: { initialize_params: { image: DEBIAN } }, ...spec });
const template = (spec: object) => google('instance_template', { ...MACHINE, disk: { source_image: DEBIAN }, ...spec });

export const GOOGLE: Record<string, Fragment> = {
  google_disks: (pick) => ({
    pd: google(
      'disk',
      { size: 10, type: pick('pd-ssd', undefined), labels: pick({ a: '1' }, { b: '2' }, undefined) },
      { count: pick(1, 2) },
    ),
  }),
  google_copies: (pick) => ({
    origin: google('disk', { size: 10, description: pick('a', 'a', 'b') }),
    shot: google('snapshot', { source_disk: '${origin.id}', labels: pick({ a: '1' }, {}) }),
    baked: google('image', { source_snapshot: '${shot.name}', family: pick('one', 'two', undefined) }),
  }),
  google_attached: (pick) => {
    const plug = google('attached_disk', {
      instance: '${vm.id}',
      disk: pick('${left.id}', '${right.id}'),
      device_name: 'data',
    });
    return {
      vm: vm({ metadata_startup_script: pick('one', 'one', 'two') }),
      left: google('disk', { size: 10, description: pick('a', 'a', 'b') }),
      right: google('region_disk', { size: 10, replica_zones: ['us-central1-a', 'us-central1-b'] }),
      ...pick({ cable: plug }, { cable: plug }, { cord: plug }, {}),
    };
  },
  google_instance: (pick) => ({
    machine: vm({
      machine_type: pick('e2-micro', 'e2-small'),
      allow_stopping_for_update: true,
      desired_status: pick('RUNNING', 'RUNNING', 'TERMINATED'),
      metadata: pick({ a: '1' }, { b: '2' }, undefined),
      tags: pick(['web'], undefined),
    }),
  }),
  google_templated: (pick) => ({
    mould: template({
      tags: pick(['a'], ['b']),
      ...pick({ name: 'fixed' }, { name: 'fixed' }, { name_prefix: 'cast-' }),
    }),
    cast: google('instance_from_template', { source_instance_template: '${mould.id}', labels: pick({ a: '1' }, {}) }),
  }),
  google_group: (pick) => ({
    base: template({ machine_type: pick('e2-micro', 'e2-small') }),
    fleet: google('region_instance_group_manager', {
      instance_template: '${base.id}',
      target_size: pick(1, 2),
      update_strategy: 'ROLLING_UPDATE',
    }),
  }),
  google_network: (pick) => {
    const [network, subnetwork] = ['${vpc.id}', '${span.id}'];
    const pods = (ip_cidr_range: string) => [{ range_name: 'pods', ip_cidr_range }];
    const reached = {
      outer: google('address', { description: pick('a', 'a', 'b'), labels: pick({ a: '1' }, undefined) }),
      node: vm({ network_interface: { subnetwork, access_config: { nat_ip: '${outer.address}' } } }),
    };
    return {
      vpc: google('network', {
        auto_create_subnetworks: false,
        description: pick('a', 'a', 'a', 'b'),
        mtu: pick(1460, 1500),
      }),
      span: google('subnetwork', {
        network,
        ip_cidr_range: pick('10.0.0.0/24', '10.0.0.0/24', '10.0.0.0/23'),
        secondary_ip_range: pick(pods('10.1.0.0/24'), pods('10.2.0.0/24'), []),
      }),
      filter: google('firewall', {
        network,
        [pick('allow', 'allow', 'deny')]: { protocol: 'tcp', ports: pick('22', '443') },
        ...pick<object>({ source_ranges: '192.0.2.0/24' }, { source_tags: 'web' }),
        description: pick('a', undefined),
      }),
      ...pick({ private_ip: google('address', { address_type: 'INTERNAL', subnetwork }) }, {}),
      ...pick<object>(reached, reached, { node: vm({ network_interface: { subnetwork, access_config: {} } }) }),
    };
  },
  google_storage: (pick) => {
    const acl = () =>
      pick<object>(
        { predefined_acl: 'publicRead' },
        { predefined_acl: 'private' },
        { role_entity: ['READER:user-a@example.com'] },
      );
    return {
      files: google('storage_bucket', { location: pick('US', 'US', 'EU'), labels: pick({ a: '1' }, undefined) }),
      ...pick({ access: google('storage_bucket_acl', { bucket: '${files.name}', ...acl() }) }, {}),
      ...pick({ latch: google('storage_object_acl', { bucket: 'pawl-samples', object: 'hello.txt', ...acl() }) }, {}),
    };
  },
};
