import * as z from 'zod';
import { blocks, flag, integer, text, textList, textMap } from '../../../../sdk/fields.ts';
import { MARK_TAGS } from '../support/marks.ts';
import {
  addIssue,
  atMostOneOf,
  basicFilters,
  id,
  mapFilter,
  metadata,
  name,
  novaTag,
  optionalName,
  region,
  tags,
} from '../support/schemas.ts';
import { userData } from './user-data.ts';

const NOVA_TAGS = 50;

/** One of a few words, in any letter case. */
function word<const T extends readonly [string, ...string[]]>(words: T): z.ZodType<T[number]> {
  return z.preprocess((value) => (typeof value === 'string' ? value.toLowerCase() : value), z.enum(words));
}

const network = z
  .strictObject({
    uuid: id().optional().describe('The id of the network.'),
    name: name().optional().describe('The name of the network.'),
    port: id().optional().describe('The id of a port to use, in place of one that Nova makes.'),
    fixed_ip_v4: text().optional().describe('The IPv4 address to ask for.'),
    fixed_ip_v6: text().optional().describe('The IPv6 address to ask for, where no IPv4 address is asked for.'),
    access_network: flag().optional().describe('Accepted for the sake of Terraform users; it has no effect.'),
  })
  .refine(({ uuid, name, port }) => uuid || name || port, 'A network needs a uuid, a name or a port');

const blockDevice = z
  .strictObject({
    source_type: word(['blank', 'image', 'volume', 'snapshot']).describe('What the disk starts from.'),
    uuid: id().optional().describe('The id of the image, volume or snapshot.'),
    destination_type: word(['volume', 'local'])
      .optional()
      .describe("A volume, or a disk on the server's host. By default `volume`."),
    volume_size: integer(1).optional().describe('The size in GB of a disk that Nova makes.'),
    volume_type: name().optional().describe('The type of a volume that Nova makes.'),
    boot_index: integer(-1)
      .optional()
      .describe('0 for the disk to boot from, -1 for any other. By default the first is 0, unless an image is given.'),
    delete_on_termination: flag()
      .optional()
      .describe(
        'Whether the volume goes with the server. By default it stays, as does a multiattach volume that another ' +
          'server still has.',
      ),
    guest_format: text().optional().describe('The file system of a blank local disk, such as `ext4` or `swap`.'),
    device_type: text().optional().describe('The kind of device, such as `disk` or `cdrom`.'),
    disk_bus: text().optional().describe('The bus, such as `virtio` or `scsi`.'),
    multiattach: flag().optional().describe('Not needed: a multiattach volume is always allowed.'),
  })
  .superRefine((block, context) => {
    if (block.source_type !== 'blank' && !block.uuid)
      addIssue(context, 'uuid', `Give the id of the ${block.source_type}`);
    const fromImage = block.source_type === 'image' && block.destination_type !== 'local';
    if ((fromImage || block.source_type === 'blank') && !block.volume_size)
      addIssue(context, 'volume_size', 'Give a size in GB');
  });

const schedulerHints = z.strictObject({
  group: id().optional().describe('The id of a server group to join.'),
  different_host: textList().optional().describe('Ids of servers whose hosts this one must not share.'),
  same_host: textList().optional().describe('Ids of servers whose host this one must share.'),
  query: textList().optional().describe('A condition on the host, such as `[">=", "$free_ram_mb", "1024"]`.'),
  target_cell: text().optional().describe('The cell to build in.'),
  different_cell: textList().optional().describe('Cells not to build in.'),
  build_near_host_ip: text().optional().describe('A range in CIDR form that the host must be in.'),
  additional_properties: textMap().optional().describe('Further hints, passed on as they are.'),
});

const personality = z.strictObject({
  file: text().describe('The absolute path in the server.'),
  content: text().describe('What the file holds.'),
});

const vendorOptions = z.strictObject({
  ignore_resize_confirmation: flag().optional().describe('Leave it to the cloud to confirm a resize.'),
  detach_ports_before_destroy: flag().optional().describe('Detach every port before the server is deleted.'),
});

export const serverSchema = z
  .strictObject({
    region,
    name: optionalName,
    image_id: id()
      .optional()
      .describe(
        'The id of the image to boot. A change rebuilds the server, which erases its root disk. Leave it out to boot from a `block_device`.',
      ),
    image_name: name().optional().describe('The name of the image to boot, in place of `image_id`.'),
    flavor_id: id().optional().describe('The id of the flavor. A change resizes the server, which restarts it.'),
    flavor_name: name().optional().describe('The name of the flavor, in place of `flavor_id`.'),
    key_pair: name().optional().describe('The name of a keypair to put on the server.'),
    user_data: text(userData)
      .optional()
      .describe(
        'Data for the first boot, such as a cloud-init file; may be base64. An import writes `(not imported)`, and ' +
          'the server cannot be replaced until you write what it is.',
      ),
    config_drive: flag().optional().describe('Whether the server gets its metadata on a disk.'),
    admin_pass: text()
      .optional()
      .describe("The administrator's password. It must be a `${secret.NAME}`.")
      .meta({ secret: true }),
    metadata: metadata({ slash: false }),
    tags: tags(novaTag, NOVA_TAGS - MARK_TAGS)
      .optional()
      .describe('Tags. Tags that others add are left alone.'),
    security_groups: textList(z.string().min(1))
      .optional()
      .describe(
        'Names or ids of security groups, for the ports that Nova makes. A named `port` keeps its own groups, and ' +
          'gets these only if the server has no other kind of port. A name does not follow a rename.',
      ),
    network: blocks(network)
      .optional()
      .describe(
        "The networks to join. By default, the project's only one. A change attaches and detaches interfaces, and leaves the others as they are.",
      ),
    network_mode: word(['auto', 'none']).optional().describe('Let Nova pick or make a network, or join none.'),
    block_device: blocks(blockDevice)
      .optional()
      .describe(
        'Disks to start with. On a change, an existing volume is attached or detached, the boot volume grows or is ' +
          'rebuilt from a new image, and anything else is refused. Another existing volume to boot from replaces the server.',
      ),
    power_state: word(['active', 'shutoff', 'paused', 'shelved_offloaded'])
      .optional()
      .describe('The state to keep it in. If it is never given, the server starts and is then left as it is.'),
    availability_zone: name().optional().describe('The availability zone.'),
    availability_zone_hints: name().optional().describe('A zone with a host or node, as `zone:host:node`.'),
    hypervisor_hostname: name().optional().describe('The hypervisor to build on. For administrators.'),
    scheduler_hints: blocks(schedulerHints, 1).optional().describe('Where Nova should place a new server.'),
    personality: blocks(personality).optional().describe('Files to put in the server. Prefer `user_data`.'),
    stop_before_destroy: flag().optional().describe('Shut the server down before it is deleted.'),
    force_delete: flag().optional().describe('Delete it at once on a cloud that keeps deleted servers for a while.'),
    vendor_options: blocks(vendorOptions, 1).optional().describe('Options for clouds that behave differently.'),
  })
  .superRefine(atMostOneOf('image_id', 'image_name'))
  .superRefine(atMostOneOf('flavor_id', 'flavor_name'))
  .superRefine(atMostOneOf('network', 'network_mode'))
  .superRefine(atMostOneOf('availability_zone', 'availability_zone_hints'))
  .superRefine(atMostOneOf('personality', 'hypervisor_hostname'))
  .superRefine((spec, context) => {
    if (!spec.flavor_id && !spec.flavor_name) addIssue(context, 'flavor_name', 'Give flavor_name or flavor_id');
    if (!spec.image_id && !spec.image_name && !spec.block_device?.length) {
      addIssue(context, 'image_name', 'Give image_name, image_id, or a block_device to boot from');
    }
  });

export type ServerSpec = z.infer<typeof serverSchema>;
export type NetworkBlock = z.infer<typeof network>;
export type BlockDevice = z.infer<typeof blockDevice>;

export const serverFilters = z.strictObject({
  ...basicFilters,
  power_state: text().optional().describe('The state, such as `active`.'),
  flavor_name: name().optional().describe('The name of its flavor.'),
  image_id: id().optional().describe('The id of its image.'),
  metadata: mapFilter,
  tags: textList().optional().describe('Tags that it must have.'),
});

export const SERVER_OUTPUTS = {
  id: 'The id.',
  region: 'The region.',
  name: 'The name.',
  access_ip_v4: 'Its first fixed IPv4 address, or empty.',
  access_ip_v6: 'Its first fixed IPv6 address, or empty.',
  network:
    'Its interfaces, those of `network` first and in that order, each with `uuid`, `name`, `port`, `mac`, `fixed_ip_v4` and `fixed_ip_v6`.',
  power_state: "Nova's status in lower case, such as `active`, `shutoff` or `build`.",
  flavor_id: 'The id of its flavor. Empty if the flavor was deleted.',
  flavor_name: 'The name of its flavor.',
  image_id: 'The id of its image. Empty if it boots from a volume.',
  image_name: 'The name of its image. Empty if it boots from a volume, or the image was deleted.',
  key_pair: 'The name of its keypair, or empty.',
  availability_zone: 'The availability zone.',
  hypervisor_hostname: 'Its hypervisor. Empty unless you are an administrator.',
  security_groups: 'The names of its security groups.',
  metadata: 'All its metadata.',
  all_metadata: 'The same as `metadata`.',
  tags: 'All its tags.',
  all_tags: 'The same as `tags`.',
  created: 'When it was made.',
  updated: 'When it last changed.',
};
