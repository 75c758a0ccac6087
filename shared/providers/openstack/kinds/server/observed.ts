import type { JsonObject } from '../../../../base/index.ts';
import { type Context, NOT_IMPORTED, type Observed } from '../../../../sdk/index.ts';
import { rootVolumeOf } from '../support/attaching.ts';
import { markInTags, ownTags } from '../support/marks.ts';
import { type Flavor, listFlavors, readImage } from '../support/names.ts';
import { readServer, type Server, volumeIdsOf } from '../support/nova.ts';
import { ifOffered } from '../support/optional.ts';
import { isElsewhere } from '../support/project.ts';
import { asList, filled } from '../support/rules.ts';
import { timeOf } from '../support/schemas.ts';
import { stateOf } from '../support/server-statuses.ts';
import { remembered } from '../support/sharing.ts';
import { groupsShown } from './groups.ts';
import type { Plugged } from './pairing.ts';
import { type Port, portsOf } from './ports.ts';
import { type Needed, neededFrom } from './soft-delete.ts';

export type Interface = Record<'uuid' | 'name' | 'port' | 'mac' | 'fixed_ip_v4' | 'fixed_ip_v6', string>;

/** A server with what only Neutron knows of its interfaces. */
export type Detailed = Server & {
  interfaces: Interface[];
  ports: Port[];
  /** The volume that it boots from. Known only when it was read by itself. */
  root?: string;
  /** Its interfaces with their tags, once somebody has asked. */
  plugged?: Promise<Plugged>;
  /** What a soft-deleted server must give back before it counts as gone. */
  needed?: Needed;
};

/** In Nova's order, which keeps the interfaces on one network together. */
function interfacesOf(server: Server, ports: Port[]): Interface[] {
  return Object.entries(server.addresses).flatMap(([name, addresses]) => {
    const fixed = addresses.filter((address) => address['OS-EXT-IPS:type'] !== 'floating');
    return [...new Set(fixed.map((address) => address['OS-EXT-IPS-MAC:mac_addr']))].map((mac) => {
      const ip = (version: number): string =>
        fixed.find((each) => each['OS-EXT-IPS-MAC:mac_addr'] === mac && each.version === version)?.addr ?? '';
      const found = ports.find(({ mac_address }) => mac_address === mac);
      return {
        uuid: found?.network_id ?? '',
        name,
        port: found?.id ?? '',
        mac,
        fixed_ip_v4: ip(4),
        fixed_ip_v6: ip(6),
      };
    });
  });
}

/** A flavor cannot be edited, so operators make it anew under its name, and a server keeps the size that it had. */
export function hasFlavor({ flavor: had }: Server, { name, vcpus, ram, disk }: Flavor): boolean {
  return name === had.original_name && vcpus === had.vcpus && ram === had.ram && disk === had.disk;
}

/** Nova shows a flavor's name without its id, and an image's id without its name. */
async function labelsOf(context: Context, server: Server): Promise<Record<string, string>> {
  const { flavor, image } = server;
  const [flavors, found] = await Promise.all([
    remembered(context, `flavors with ${flavor.original_name}`, () => ifOffered(listFlavors(context))),
    image ? remembered(context, `image ${image}`, () => ifOffered(readImage(context, image))) : undefined,
  ]);
  return {
    flavor_id: flavors?.find((each) => hasFlavor(server, each))?.id ?? '',
    image_name: found?.name ?? '',
  };
}

export async function toObserved(context: Context, servers: Server[]): Promise<Observed<Detailed>[]> {
  const [ports, ...labels] = await Promise.all([
    portsOf(context, servers),
    ...servers.map((server) => labelsOf(context, server)),
  ]);
  return Promise.all(
    servers.map(async (server, index) => {
      const own = ports.filter(({ device_id }) => device_id === server.id);
      const raw: Detailed = { ...server, interfaces: interfacesOf(server, own), ports: own };
      if (stateOf(server) === 'gone') raw.needed = await neededFrom(context, raw);
      return describe(context, raw, labels[index] ?? {});
    }),
  );
}

/** By id, which is how an import reads it, and how an administrator's token can reach into another project. */
export async function read(context: Context, id: string): Promise<Observed<Detailed> | undefined> {
  const server = await readServer(context, id);
  const [observed] = server ? await toObserved(context, [server]) : [];
  if (!observed) return undefined;
  if (isElsewhere(context, observed.raw.tenant_id)) return { ...observed, state: 'gone' };
  if (observed.state === 'ready') {
    const key = `root of ${id} among ${volumeIdsOf(observed.raw)}`;
    observed.raw.root = await remembered(context, key, () => rootVolumeOf(context, observed.raw));
  }
  return observed;
}

function describe({ place }: Context, raw: Detailed, labels: Record<string, string>): Observed<Detailed> {
  const { id, name, status, metadata, interfaces, created, updated } = raw;
  const tags = ownTags(raw.tags).sort();
  const shared = {
    region: place.region,
    name,
    metadata,
    tags,
    ...labels,
    image_id: raw.image,
    flavor_name: raw.flavor.original_name,
    key_pair: raw.key_name,
    availability_zone: raw['OS-EXT-AZ:availability_zone'],
    security_groups: [...new Set(raw.security_groups.map((group) => group.name))].sort(),
    power_state: status.toLowerCase(),
    network: interfaces,
  };
  // Until a resize is confirmed the flavor is still a difference, so that `update` is asked again.
  const unconfirmed = status === 'VERIFY_RESIZE' && {
    flavor_name: `${shared.flavor_name} (resize not confirmed)`,
    flavor_id: `${labels.flavor_id} (resize not confirmed)`,
  };
  const config_drive = /^true$/i.test(String(raw.config_drive));
  const fields = { ...shared, ...unconfirmed, config_drive, security_groups: groupsShown(raw) };
  const outputs = {
    ...shared,
    id,
    created,
    updated,
    all_metadata: metadata,
    all_tags: tags,
    access_ip_v4: interfaces.find(({ fixed_ip_v4 }) => fixed_ip_v4)?.fixed_ip_v4 ?? raw.accessIPv4,
    access_ip_v6: interfaces.find(({ fixed_ip_v6 }) => fixed_ip_v6)?.fixed_ip_v6 ?? raw.accessIPv6,
    hypervisor_hostname: raw['OS-EXT-SRV-ATTR:hypervisor_hostname'],
  };
  return {
    id,
    status,
    state: raw.needed ? 'failed' : stateOf(raw),
    mark: markInTags(raw.tags),
    fields,
    outputs,
    createdAt: timeOf(created),
    raw,
  };
}

export function specOf({ fields, raw }: Observed<Detailed>): JsonObject {
  const plain = ['region', 'name', 'image_id', 'key_pair', 'availability_zone', 'security_groups', 'metadata', 'tags'];
  const network = raw.interfaces.map(({ uuid, name }) => (uuid ? { uuid } : { name }));
  const root = raw['os-extended-volumes:volumes_attached'].find(({ id }) => id === raw.root);
  const { id: uuid, delete_on_termination } = root ?? {};
  return {
    ...filled({ ...fields, security_groups: [...new Set(asList(fields.security_groups))] }, plain),
    ...(raw['OS-EXT-SRV-ATTR:user_data'] !== null && { user_data: NOT_IMPORTED }),
    flavor_name: raw.flavor.original_name,
    ...(network.length > 0 ? { network } : { network_mode: 'none' }),
    ...(root && { block_device: [{ source_type: 'volume', uuid, boot_index: 0, delete_on_termination }] }),
    ...(fields.config_drive === true && { config_drive: true }),
    ...(['SHUTOFF', 'PAUSED', 'SHELVED_OFFLOADED'].includes(raw.status) && { power_state: fields.power_state }),
  };
}
