import { map, string } from '../../../../language/values/make.ts';
import { STRING } from '../../../../language/values/types.ts';
import { argument, isSet } from '../arguments.ts';
import type { Declarations } from '../declaration.ts';
import { TEXT_LIST, TEXT_MAP, under } from './common.ts';
import { SERVER, SERVER_DATA } from './server.ts';

export const COMPUTE: Declarations = {
  compute_instance_v2: SERVER,
  compute_keypair_v2: {
    kind: 'openstack.keypair',
    gives: 'fingerprint',
    attributes: {
      // Pawl's id for another user's key pair names the user too.
      id: { value: (config) => (isSet(argument(config, 'user_id')) === false ? undefined : argument(config, 'name')) },
      user_id: { output: 'owner_id' },
      private_key: {
        type: STRING,
        value: (config) => (isSet(argument(config, 'public_key')) ? string('') : undefined),
      },
    },
    required: 'name',
    computed: 'public_key user_id',
    sensitive: 'private_key',
    plain: 'fingerprint public_key user_id',
    importId: under('user_id'),
  },
  compute_servergroup_v2: {
    kind: 'openstack.server_group',
    attributes: { members: TEXT_LIST },
    required: 'name',
    computed: 'rules',
  },
  compute_volume_attach_v2: {
    kind: 'openstack.volume_attachment',
    attributes: { multiattach: { output: false } },
    computed: 'device',
    sets: 'vendor_options',
    plain: 'device',
    defaults: { 'vendor_options.ignore_volume_confirmation': false },
  },
  identity_endpoint_v3: {
    kind: 'openstack.identity_endpoint',
    gives: 'service_name service_type',
    defaults: { interface: 'public' },
  },
};

export const COMPUTE_DATA: Declarations = {
  compute_instance_v2: SERVER_DATA,
  compute_servergroup_v2: {
    kind: 'openstack.server_group',
    lookup: 'one',
    without: 'id',
    gives: 'policies rules project_id user_id',
    // Nova's is always empty.
    attributes: { members: TEXT_LIST, metadata: { ...TEXT_MAP, value: () => map(STRING, []) } },
    required: 'name',
  },
  compute_keypair_v2: {
    kind: 'openstack.keypair',
    lookup: 'one',
    without: 'fingerprint',
    gives: 'fingerprint public_key',
    attributes: {
      id: { output: 'name' },
      user_id: { output: 'owner_id' },
      // Without its line end, a user_data that holds the key would differ from Terraform's.
      public_key: { type: STRING, output: 'exact_public_key' },
    },
    required: 'name',
    plain: 'id fingerprint public_key user_id',
  },
  compute_flavor_v2: {
    kind: 'openstack.flavor',
    lookup: 'one',
    attributes: { extra_specs: TEXT_MAP },
    plain: 'name flavor_id',
    keepsEmpty: 'disk swap',
  },
  identity_endpoint_v3: {
    kind: 'openstack.identity_endpoint',
    lookup: 'one',
    gives: 'url',
    defaults: { interface: 'public' },
  },
};
