import * as z from 'zod';
import { type Refusal, raise } from '../../core/http.ts';
import { isTrue } from '../cinder/filters.ts';
import { fault, invalidField, parseBody, refuseNewerFields, unexpectedField } from '../errors.ts';
import { findImage } from '../glance/state.ts';
import { novaMetadata, shortText } from '../metadata.ts';
import { findGroup } from '../neutron/ports.ts';
import { type Context, maySee } from '../service.ts';
import { checkAttachable, tagSchema } from './disks.ts';
import { checkNic, defaultNics, type NicOrder, nicOrderSchema } from './interfaces.ts';
import { groupAsked } from './server-groups.ts';
import { checkMetadataQuota, checkQuota, type Flavor, ownKeypairs } from './state.ts';

const flag = z.union([z.boolean(), z.string()]).transform(isTrue);
const mappingSchema = z.strictObject({
  source_type: z.enum(['volume', 'image', 'snapshot', 'blank']),
  destination_type: z.enum(['volume', 'local']).optional(),
  uuid: z.string().optional(),
  boot_index: z.coerce.number().nullish(),
  volume_size: z.coerce.number().int().min(1).optional(),
  volume_type: z.string().nullish(),
  delete_on_termination: flag.optional(),
  device_name: z.string().optional(),
  device_type: z.string().optional(),
  disk_bus: z.string().optional(),
  guest_format: z.string().optional(),
  tag: tagSchema.optional(),
});
export const tagsSchema = z.array(tagSchema).max(50);
export const serverNameSchema = shortText.min(1).regex(/^\S(.*\S)?$/);
const serverSchema = z.strictObject({
  name: serverNameSchema,
  flavorRef: z.union([z.string().min(1), z.number()]),
  imageRef: z.union([z.literal(''), z.guid()]).optional(),
  networks: z.union([z.array(nicOrderSchema), z.enum(['auto', 'none'])]).optional(),
  block_device_mapping_v2: z.array(mappingSchema).optional(),
  security_groups: z.array(z.strictObject({ name: z.string() })).optional(),
  metadata: novaMetadata.optional(),
  tags: tagsSchema.optional(),
  description: shortText.nullish(),
  hostname: z.string().optional(),
  key_name: z.string().optional(),
  user_data: z.base64().max(65_535).optional(),
  availability_zone: z.string().optional(),
  config_drive: flag.optional(),
  adminPass: z.string().optional(),
  personality: z.array(z.strictObject({ path: z.string(), contents: z.base64() })).optional(),
  accessIPv4: z.string().optional(),
  accessIPv6: z.string().optional(),
  'OS-DCF:diskConfig': z.string().optional(),
  min_count: z.coerce.number().min(1).max(1).optional(),
  max_count: z.coerce.number().min(1).max(1).optional(),
});
const bodySchema = z.object({ server: serverSchema });

export type Mapping = z.infer<typeof mappingSchema>;

export interface BootOrder {
  fields: z.infer<typeof serverSchema>;
  flavor: Flavor;
  imageId: string | null;
  /** Only those that become Cinder volumes. */
  mappings: Mapping[];
  nics: NicOrder[];
  groupIds: string[] | undefined;
  serverGroup: string | undefined;
}

export function flavorByRef({ cloud }: Context, ref: string | number): Flavor {
  const flavor = cloud.nova.flavors.find(({ id }) => id === String(ref).split('/').at(-1));
  return flavor ?? raise(fault(400, `Flavor ${ref} could not be found.`));
}

/** Makes every check that Nova's API makes before it accepts a server, and changes nothing. */
export function readBootOrder(context: Context): BootOrder {
  const { cloud, version } = context;
  const fields = parseBody(context.call, bodySchema).server;
  refuseNewerFields('server', fields, version, { description: 19, tags: 52, hostname: 90 });
  if (version >= 57 && fields.personality) throw unexpectedField('server', fields, 'personality');
  if (version >= 37 && !fields.networks)
    throw fault(400, invalidField('server', fields, "'networks' is a required property"));
  const mappings = (fields.block_device_mapping_v2 ?? []).filter(
    (mapping) => mapping.destination_type === 'volume' || ['volume', 'snapshot'].includes(mapping.source_type),
  );
  if (!fields.imageRef && !fields.block_device_mapping_v2?.length) throw fault(400, 'Missing imageRef attribute');
  if (fields.availability_zone && !cloud.nova.zones.includes(fields.availability_zone)) {
    throw fault(400, 'The requested availability zone is not available');
  }
  const flavor = flavorByRef(context, fields.flavorRef);
  if (fields.imageRef && !findImage(context, fields.imageRef)) throw fault(400, 'Can not find requested image');
  const roots = fields.block_device_mapping_v2?.filter((mapping) => mapping.boot_index === 0).length;
  if (fields.block_device_mapping_v2?.length && roots !== 1) {
    throw badMapping('Boot sequence for the instance and image/block device mapping combination is not valid.');
  }
  for (const mapping of mappings) checkMapping(context, mapping);

  const groupIds = fields.security_groups?.map(({ name }) => {
    const group = findGroup(context, name);
    if (!group) throw fault(400, `Unable to find security_group with name or id '${name}'`);
    return group.id;
  });
  const nics = Array.isArray(fields.networks)
    ? fields.networks
    : fields.networks === 'none'
      ? []
      : defaultNics(context);
  for (const nic of nics) checkNic(context, nic, 400);
  if (fields.key_name && !ownKeypairs(context).some(({ name }) => name === fields.key_name)) {
    throw fault(400, 'Invalid key_name provided.');
  }
  checkMetadataQuota(cloud, fields.metadata ?? {});
  checkQuota(cloud, { instances: 1, cores: flavor.vcpus, ram: flavor.ram });
  return {
    fields,
    flavor,
    imageId: fields.imageRef || null,
    mappings,
    nics,
    groupIds: groupIds?.length ? groupIds : undefined,
    serverGroup: groupAsked(context),
  };
}

function badMapping(reason: string): Refusal {
  return fault(400, `Block Device Mapping is Invalid: ${reason}`);
}

function checkMapping(context: Context, mapping: Mapping): void {
  const { cinder } = context.cloud;
  const { source_type: source, uuid = '', volume_type: type } = mapping;
  refuseNewerFields('0', mapping, context.version, { tag: 42, volume_type: 67 });
  if (type && !cinder.types.some(({ id, name }) => id === type || name === type)) {
    throw fault(400, `Volume type ${type} could not be found.`);
  }
  if (source === 'volume') {
    const volume = cinder.volumes.get(uuid);
    if (!volume || !maySee(context, volume.projectId)) throw badMapping(`failed to get volume ${uuid}.`);
    if (mapping.boot_index === 0 && !volume.bootable) throw fault(400, `Block Device ${uuid} is not bootable.`);
    checkAttachable(context, volume, 'Invalid volume: ');
  } else if (source === 'snapshot') {
    if (!cinder.snapshots.has(uuid)) throw badMapping(`failed to get snapshot ${uuid}.`);
  } else if (source === 'image' && !findImage(context, uuid)) {
    throw badMapping(`failed to get image ${uuid}.`);
  } else if (!mapping.volume_size) {
    const what =
      source === 'image' ? "Images with destination_type 'volume'" : "Blank volumes (source: 'blank', dest: 'volume')";
    throw fault(400, `${what} need to have ${source === 'image' ? 'a non-zero size specified' : 'non-zero size'}`);
  }
}
