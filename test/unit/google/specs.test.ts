import { expect, test } from 'vitest';
import { GOOGLE_KINDS } from '../../../shared/providers/google/kinds/index.ts';

const MACHINE = { machine_type: 'e2-micro', network_interface: {} };

test.each([
  ['disk', { name: 'Data' }, /lower-case/],
  ['disk', { image: 'a', snapshot: 'b' }, /only one of image and snapshot/],
  ['disk', { labels: { Env: 'a' } }, /A key takes/],
  ['disk', { labels: { env: 'A' } }, /A value takes/],
  ['disk', { labels: { 'pawl-mark': 'a' } }, /Pawl's mark/],
  ['region_disk', { replica_zones: ['a', 'zones/a'] }, /exactly two/],
  ['instance', { ...MACHINE, boot_disk: {} }, /initialize_params or source/],
  ['instance_template', { ...MACHINE, disk: {}, name: 'a', name_prefix: 'b' }, /only one of name and name_prefix/],
  ['region_instance_group_manager', {}, /one of version, instance_template/],
  [
    'region_instance_group_manager',
    { instance_template: 'a', update_strategy: 'ROLLING_UPDATE', update_policy: { type: 'OPPORTUNISTIC' } },
    /contradicts/,
  ],
  ['firewall', { network: 'a', source_tags: 'a' }, /either allow or deny/],
  ['firewall', { network: 'a', allow: { protocol: 'tcp' }, source_ranges: [] }, /INGRESS rule needs one of/],
  ['firewall', { network: 'a', allow: { protocol: 'tcp', ports: '80,443' }, source_tags: 'a' }, /Takes a port/],
  ['firewall', { network: 'a', deny: { protocol: 'all' }, source_tags: 'a', target_service_accounts: 'b' }, /not both/],
  ['subnetwork', { network: 'a', ip_cidr_range: '10.0.0.0' }, /Must be a CIDR/],
  ['storage_bucket_acl', { bucket: 'b', predefined_acl: 'private', role_entity: [] }, /only one of/],
  ['storage_bucket_acl', { bucket: 'b', role_entity: ['READER:allUsers', 'WRITER:allUsers'] }, /only one role/],
  ['storage_bucket_acl', { bucket: 'b', role_entity: 'READER:project-viewers-shop' }, /project's number/],
  ['storage_object_acl', { bucket: 'b', object: 'o', role_entity: 'WRITER:allUsers' }, /OWNER, READER/],
])('google.%s refuses %j', (name, spec, message) => {
  const { schema } = GOOGLE_KINDS.find((kind) => kind.name === `google.${name}`);
  expect(JSON.stringify(schema.safeParse(spec).error?.issues)).toMatch(message);
});
