import { applying } from '../../../../language/evaluate/residual.ts';
import { convert } from '../../../../language/values/convert.ts';
import { bool, list, nullOf, object, string, tuple } from '../../../../language/values/make.ts';
import { markedLike } from '../../../../language/values/marks.ts';
import { BOOL, listOf, STRING } from '../../../../language/values/types.ts';
import type { ObjectValue, Value } from '../../../../language/values/value.ts';
import { argument, blocksIn, either, isSet, NULL, onlyIf, prefer } from '../arguments.ts';
import type { Attribute, Declaration, Output, Refuse } from '../declaration.ts';
import { reshape } from '../reshape.ts';
import { record, TEXT_MAP, TEXT_SET } from './common.ts';

const OF_INTERFACE = ['uuid', 'name', 'port', 'fixed_ip_v4', 'fixed_ip_v6', 'mac'];
const NETWORK = record(OF_INTERFACE, { access_network: BOOL });

/** Each block adds to the expressions that read the server, so their number has a limit. No hypervisor has room for more. */
const MOST_NETWORKS = 256;

const NO_IMAGE = 'Attempt to boot from volume - no image supplied';

const TIME: Attribute = { type: STRING, read: `formatdate("YYYY-MM-DD hh:mm:ss '+0000 UTC'", v)` };

const networksIn = (config: ObjectValue): readonly Value[] =>
  blocksIn(argument(config, 'network')).slice(0, MOST_NETWORKS);

/** The interface of each `network` block. The kind lists them in that order. */
const interfacesOf = (config: ObjectValue, output: Output): Value[] =>
  networksIn(config).map((_, index) => output('network', index));

function network(config: ObjectValue, output: Output): Value | undefined {
  const blocks = networksIn(config);
  if (blocks.length === 0) return undefined;
  const items = interfacesOf(config, output).map((v, index) => {
    const attribute = (name: string): [string, Value] => {
      const given = argument(blocks[index], name);
      return [name, isSet(given) ? given : reshape(`try(v.${name}, "")`, STRING, v)];
    };
    const isAccess = either(argument(blocks[index], 'access_network'), bool(false));
    return object([...OF_INTERFACE.map(attribute), ['access_network', isAccess]]);
  });
  return markedLike(list(NETWORK, items), argument(config, 'network'));
}

/** That of the last access network that has one. Otherwise it is the first, as the kind gives it. */
function accessAddress(version: string): Attribute {
  const value = (config: ObjectValue, output: Output): Value | undefined => {
    const flags = networksIn(config).map((block) => either(argument(block, 'access_network'), bool(false)));
    if (flags.length < 2 || flags.every((flag) => flag.kind === 'bool' && !flag.value)) return undefined;
    const addresses = interfacesOf(config, output).map((v) => applying(`try(v.fixed_ip_${version}, "")`, { v }));
    const variables = { flags: tuple(flags), addresses: tuple(addresses), first: output(`access_ip_${version}`) };
    const text = 'reverse(concat([first], [for i, it in addresses : it if flags[i] && it != ""]))[0]';
    return convert(applying(text, variables), STRING);
  };
  return { type: STRING, value };
}

/** With any `block_device`, the provider sends the image only if one of them is a local copy of an image. */
function usesImage(config: ObjectValue): Value {
  const disks = argument(config, 'block_device');
  if (!isSet(disks)) return bool(true);
  return applying('[for it in disks : 1 if it.source_type == "image" && it.destination_type == "local"] != []', {
    disks,
  });
}

function imageId(config: ObjectValue): Value | undefined {
  const uses = usesImage(config);
  const isNone = uses.kind === 'bool' && !uses.value && isSet(argument(config, 'image_id')) === false;
  return isNone ? string(NO_IMAGE) : undefined;
}

function adjust(spec: Map<string, Value>, config: ObjectValue, refuse: Refuse): void {
  if (blocksIn(argument(config, 'network')).length > MOST_NETWORKS)
    refuse(['network', MOST_NETWORKS], `A server takes at most ${MOST_NETWORKS} network blocks`);
  const uses = usesImage(config);
  for (const field of ['image_id', 'image_name']) spec.set(field, onlyIf(uses, spec.get(field) ?? NULL));
  prefer(spec, 'image_id', 'image_name');
  prefer(spec, 'flavor_id', 'flavor_name');
  // Nova shows only the zone of `zone:host:node`.
  const zone = spec.get('availability_zone');
  if (zone?.kind === 'string' && zone.value.includes(':') && !spec.has('availability_zone_hints'))
    spec.set('availability_zone_hints', zone).delete('availability_zone');
}

const FLOATING_IP = 'Use an openstack_networking_floatingip_associate_v2 for the port of the server';
const ACCESS_IP = 'It can only be read. To choose the network that it is on, set access_network in that network block';

export const SERVER: Declaration = {
  kind: 'openstack.server',
  attributes: {
    image_id: { value: imageId },
    user_data: { show: 'sha1(v)' },
    availability_zone: { decides: ['availability_zone_hints'] },
    network: { value: network },
    'network.mac': { type: STRING },
    'network.access_network': { field: false },
    access_ip_v4: accessAddress('v4'),
    access_ip_v6: accessAddress('v6'),
    all_metadata: TEXT_MAP,
    all_tags: TEXT_SET,
    created: TIME,
    updated: TIME,
  },
  required: 'name',
  computed: `image_id image_name flavor_id flavor_name security_groups availability_zone hypervisor_hostname network
    network.uuid network.name network.port network.fixed_ip_v4 network.fixed_ip_v6`,
  sets: 'security_groups scheduler_hints personality tags vendor_options',
  sensitive: 'admin_pass',
  plain: 'name image_id image_name flavor_id flavor_name availability_zone access_ip_v4 access_ip_v6',
  dropsEmpty: 'scheduler_hints',
  defaults: {
    power_state: 'active',
    config_drive: false,
    stop_before_destroy: false,
    force_delete: false,
    'network.access_network': false,
    'block_device.boot_index': 0,
    'block_device.delete_on_termination': false,
    'block_device.multiattach': false,
    'vendor_options.ignore_resize_confirmation': false,
    'vendor_options.detach_ports_before_destroy': false,
  },
  advice: {
    floating_ip: FLOATING_IP,
    'network.floating_ip': FLOATING_IP,
    volume: 'Use an openstack_compute_volume_attach_v2 for each volume, or block_device to boot from one',
    access_ip_v4: ACCESS_IP,
    access_ip_v6: ACCESS_IP,
  },
  adjust,
};

const BY_ID = 'A server is found by its id alone. Leave it out';

export const SERVER_DATA: Declaration = {
  kind: 'openstack.server',
  lookup: 'one',
  without: 'name power_state flavor_name image_id metadata tags',
  gives: `name power_state flavor_id flavor_name image_id image_name metadata tags security_groups availability_zone
    key_pair access_ip_v4 access_ip_v6`,
  attributes: {
    network: { type: listOf(record(OF_INTERFACE)) },
    // The provider never fills it in.
    user_data: { type: STRING, value: () => nullOf(STRING) },
    created: TIME,
    updated: TIME,
  },
  required: 'id',
  sets: 'tags security_groups',
  plain: 'name flavor_id flavor_name image_id image_name availability_zone key_pair access_ip_v4 access_ip_v6',
  advice: { network: BY_ID, user_data: BY_ID },
};
