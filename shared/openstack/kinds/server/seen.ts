import * as z from 'zod';
import type { JsonObject } from '../../../engine/json.ts';
import type { Context, Seen, State } from '../../../engine/kind.ts';
import { service } from '../../client.ts';
import { isReserved, markInTags } from '../support/marks.ts';
import { type Flavor, listFlavors, readImage } from '../support/names.ts';
import type { Server } from '../support/nova.ts';
import { ifOffered } from '../support/optional.ts';
import { filled } from '../support/rules.ts';
import { timeOf } from '../support/schemas.ts';
import { remembered } from '../support/sharing.ts';

export type Interface = Record<'uuid' | 'name' | 'port' | 'mac' | 'fixed_ip_v4' | 'fixed_ip_v6', string>;

/** A server with what only Neutron knows of its interfaces. */
export type Detailed = Server & { interfaces: Interface[]; groupIds: string[] };

const AT_REST = ['ACTIVE', 'SHUTOFF', 'PAUSED', 'SUSPENDED', 'RESCUE', 'SHELVED', 'SHELVED_OFFLOADED', 'VERIFY_RESIZE'];

/** The status changes only when a task ends, so a server that is being deleted or stopped still says `ACTIVE`. */
function stateOf({ status, 'OS-EXT-STS:task_state': task }: Server): State {
  if (status === 'DELETED' || status === 'SOFT_DELETED' || /^(soft-)?deleting$/.test(task)) return 'deleting';
  if (task) return 'pending';
  if (status === 'ERROR') return 'failed';
  return AT_REST.includes(status) ? 'ready' : 'pending';
}

const port = z.object({
  id: z.string(),
  network_id: z.string(),
  device_id: z.string(),
  mac_address: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  security_groups: z.array(z.string()).nullish(),
});
type Port = z.infer<typeof port>;

/** As many ids as fit in a URL that any proxy takes. */
const SERVERS_A_CALL = 80;

async function portsOf(context: Context, servers: Server[]): Promise<Port[]> {
  const connected = servers.filter((server) => stateOf(server) !== 'deleting' && Object.keys(server.addresses).length);
  const ports: Port[] = [];
  for (let from = 0; from < connected.length; from += SERVERS_A_CALL) {
    const query = { device_id: connected.slice(from, from + SERVERS_A_CALL).map(({ id }) => id) };
    ports.push(...(await service(context, 'network').list('/ports', 'ports', port, { query })));
  }
  return ports;
}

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

export async function seenOf(context: Context, servers: Server[]): Promise<Seen<Detailed>[]> {
  const [ports, ...labels] = await Promise.all([
    portsOf(context, servers),
    ...servers.map((server) => labelsOf(context, server)),
  ]);
  return servers.map((server, index) => {
    const own = ports.filter(({ device_id }) => device_id === server.id);
    // Nova gives the server's groups only to the ports that it makes, which have no name or description.
    const made = own.filter(({ name, description }) => !name && !description);
    const groupIds = [
      ...new Set((made.length > 0 ? made : own).flatMap(({ security_groups }) => security_groups ?? [])),
    ];
    return describe(context, { ...server, interfaces: interfacesOf(server, own), groupIds }, labels[index] ?? {});
  });
}

function describe({ place }: Context, raw: Detailed, labels: Record<string, string>): Seen<Detailed> {
  const { id, name, status, metadata, interfaces, created, updated } = raw;
  const tags = raw.tags.filter((tag) => !isReserved(tag)).sort();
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
  const fields = { ...shared, ...unconfirmed, config_drive: /^true$/i.test(String(raw.config_drive)) };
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
    state: stateOf(raw),
    mark: markInTags(raw.tags),
    fields,
    outputs,
    createdAt: timeOf(created),
    raw,
  };
}

export function specOf({ fields, raw }: Seen<Detailed>): JsonObject {
  const plain = ['region', 'name', 'image_id', 'key_pair', 'availability_zone', 'security_groups', 'metadata', 'tags'];
  const network = raw.interfaces.map(({ uuid, name }) => (uuid ? { uuid } : { name }));
  // Nova lists the volume that a server boots from first.
  const [root] = raw.image ? [] : raw['os-extended-volumes:volumes_attached'];
  const { id: uuid, delete_on_termination } = root ?? {};
  return {
    ...filled(fields, plain),
    flavor_name: raw.flavor.original_name,
    ...(network.length > 0 ? { network } : { network_mode: 'none' }),
    ...(root && { block_device: [{ source_type: 'volume', uuid, boot_index: 0, delete_on_termination }] }),
    ...(fields.config_drive === true && { config_drive: true }),
    ...(['SHUTOFF', 'PAUSED', 'SHELVED_OFFLOADED'].includes(raw.status) && { power_state: fields.power_state }),
  };
}
