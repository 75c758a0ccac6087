import * as z from 'zod';
import { type Json, type JsonObject, ProviderError } from '../../../../base/index.ts';
import { Conflict, type Context, type PlannedResource, type Sent } from '../../../../sdk/index.ts';
import { type CloudError, service } from '../../client.ts';
import { readPort } from '../network/users.ts';
import { whyTiedUp } from '../support/attaching.ts';
import { readVolume } from '../support/cinder.ts';
import { markAsTags } from '../support/marks.ts';
import {
  checkZone,
  type Flavor,
  flavorNamed,
  flavorWithId,
  imageNamed,
  imageWithId,
  listNetworks,
  networkNamed,
  securityGroupNamed,
  volumeTypeNamed,
} from '../support/names.ts';
import { NOVA_VERSION, type Server } from '../support/nova.ts';
import { check, type Demand, mustExist, overQuota, type PreflightProblem } from '../support/preflight.ts';
import { currentImage, disksOf, isMadeByNova } from './disks.ts';
import { whyIncomplete } from './not-imported.ts';
import type { ServerSpec } from './schema.ts';
import { freeAddress } from './soft-delete.ts';
import { base64, encoded } from './user-data.ts';

export function flavorOf(context: Context, spec: Partial<ServerSpec>): Promise<Flavor> {
  return spec.flavor_id ? flavorWithId(context, spec.flavor_id) : flavorNamed(context, String(spec.flavor_name));
}

export async function imageOf(context: Context, spec: ServerSpec): Promise<string | undefined> {
  if (disksOf(spec).some((disk) => disk.boot_index === 0 && disk.destination_type === 'volume')) return undefined;
  if (spec.image_name) return (await imageNamed(context, spec.image_name)).id;
  return spec.image_id ?? disksOf(spec).find((disk) => disk.boot_index === 0 && disk.source_type === 'image')?.uuid;
}

async function networksOf(context: Context, { network, network_mode }: ServerSpec): Promise<Json> {
  if (network_mode) return network_mode;
  if (network?.length) {
    const requests = network.map(async ({ port, uuid, name, fixed_ip_v4, fixed_ip_v6 }) => {
      if (port) return { port };
      return { uuid: uuid ?? (await networkNamed(context, String(name))).id, fixed_ip: fixed_ip_v4 ?? fixed_ip_v6 };
    });
    return Promise.all(requests);
  }
  // Left to itself, Nova would build a network and a router that no stack owns.
  const usable = (await listNetworks(context)).filter(
    (each) => each.shared || each.project_id === context.place.project,
  );
  const [only, ...others] = usable;
  if (only && others.length === 0) return [{ uuid: only.id }];
  const has = only ? `several networks (${usable.map(({ name, id }) => name || id).join(', ')})` : 'no network';
  throw new ProviderError(only ? 'ambiguous' : 'not_found', `The project has ${has}. Give network, or network_mode`);
}

function hintsOf({ scheduler_hints }: ServerSpec): JsonObject | undefined {
  const [block] = scheduler_hints ?? [];
  if (!block) return undefined;
  const { additional_properties, query, build_near_host_ip, ...hints } = block;
  const [address, prefix] = build_near_host_ip?.split('/') ?? [];
  const near = { build_near_host_ip: address, cidr: prefix && `/${prefix}` };
  return { ...hints, ...near, query: query && JSON.stringify(query), ...additional_properties };
}

/** Files went with 2.57. Multiattach came with 2.60, a disk's type with 2.67, and a choice of hypervisor with 2.74. */
function versionFor(spec: ServerSpec): { min: string; max: string } {
  if (spec.personality?.length) return { min: NOVA_VERSION, max: '2.56' };
  const typed = spec.block_device?.some(({ volume_type }) => volume_type);
  return { min: spec.hypervisor_hostname ? '2.74' : typed ? '2.67' : NOVA_VERSION, max: '2.74' };
}

export function filesOf({ personality }: ServerSpec): JsonObject[] | undefined {
  return personality?.length
    ? personality.map(({ file, content }) => ({ path: file, contents: base64(content) }))
    : undefined;
}

function requireComplete(spec: Partial<ServerSpec>): void {
  const reason = whyIncomplete(spec);
  if (reason) throw new ProviderError('invalid', reason);
}

export async function create(context: Context, spec: ServerSpec): Promise<Sent & { id: string }> {
  requireComplete(spec);
  const [flavor, imageRef, networks] = await Promise.all([
    flavorOf(context, spec),
    imageOf(context, spec),
    networksOf(context, spec),
  ]);
  const disks = disksOf(spec);
  // Once there is any mapping, Nova wants one for the image too.
  if (imageRef && disks.length > 0 && !disks.some(({ boot_index }) => boot_index === 0)) {
    const local = { source_type: 'image', destination_type: 'local', delete_on_termination: true } as const;
    disks.unshift({ ...local, uuid: imageRef, boot_index: 0 });
  }
  const server = {
    name: spec.name ?? context.defaultName,
    flavorRef: flavor.id,
    imageRef,
    networks,
    tags: [...new Set(spec.tags), ...markAsTags(context.mark)],
    metadata: spec.metadata,
    key_name: spec.key_pair,
    adminPass: spec.admin_pass,
    config_drive: spec.config_drive,
    user_data: spec.user_data ? encoded(spec.user_data) : undefined,
    security_groups: spec.security_groups?.map((name) => ({ name })),
    availability_zone: spec.availability_zone ?? spec.availability_zone_hints,
    hypervisor_hostname: spec.hypervisor_hostname,
    block_device_mapping_v2: disks.length > 0 ? disks : undefined,
    personality: filesOf(spec),
  };
  // The answer also holds a password, which this schema drops.
  const schema = z.object({ server: z.object({ id: z.string() }) });
  const body = { server, 'os:scheduler_hints': hintsOf(spec) };
  const refused = async (error: CloudError): Promise<ProviderError | undefined> =>
    (await heldByServer(context, error)) ?? classifyRefusal(context, error, spec);
  const options = { schema, version: versionFor(spec), conflict: 'final', refused } as const;
  return (await service(context, 'compute').change('POST', '/servers', body, options)).server;
}

/** A stack's server that has the address or the port may be about to let go of it. */
async function heldByServer(context: Context, error: CloudError): Promise<Conflict | undefined> {
  const port = /Port (\S+) is still in use/.exec(error.reason)?.[1];
  const id = port
    ? (await readPort(context, port))?.device_id
    : /already in use on instance ([\da-f-]{36})/.exec(error.reason)?.[1];
  const rival = id && { kind: 'openstack.server', id };
  if (!rival || !(await context.otherOwnerOf(rival))) return undefined;
  return new Conflict(rival, error.message, { requestId: error.problem.request_id }, error.problem.code);
}

async function classifyRefusal(context: Context, error: CloudError, spec: ServerSpec): Promise<CloudError | undefined> {
  if (error.status !== 400) return undefined;
  if (await freeAddress(context, error)) return error.as('busy', 'retry');
  const passing = /status (is|:)\W*(creating|downloading|reserved|attaching|detaching|extending|retyping)/i;
  if (!passing.test(error.reason)) return error;
  for (const { source_type, uuid } of disksOf(spec)) {
    const volume = source_type === 'volume' ? await readVolume(context, String(uuid)) : undefined;
    const tiedUp = volume && (await whyTiedUp(context, volume));
    if (tiedUp) return error.as('in_use', 'final', tiedUp);
  }
  return error.as('busy', 'retry');
}

/** The image that a boot disk has already may since have been deleted. */
async function newImageExists(context: Context, server: Server, id: string): Promise<void> {
  if ((await currentImage(context, server)) !== id) await imageWithId(context, id);
}

export async function preflight(context: Context, planned: PlannedResource<ServerSpec>[]): Promise<PreflightProblem[]> {
  const compute: Demand<'compute'>[] = [];
  const storage: Demand<'volume'>[] = [];
  const checks = planned.flatMap(({ resource, spec, observed, replaces, changed: differing = [] }) => {
    // What a server that stays has already may since have been deleted or renamed, and is no obstacle.
    const kept = replaces ? undefined : observed;
    const changed = (field: 'image_id' | 'image_name' | 'flavor_id' | 'flavor_name'): string | undefined =>
      spec[field] === kept?.fields[field] ? undefined : spec[field];
    const had = (observed?.raw as Server | undefined)?.flavor;
    const demand: Demand<'compute'> = { resource, more: { instances: observed ? 0 : 1 } };
    compute.push(demand);
    const made = observed ? [] : disksOf(spec).filter(isMadeByNova);
    const gigabytes = made.reduce((sum, disk) => sum + (disk.volume_size ?? 0), 0);
    storage.push({ resource, more: { volumes: made.length, gigabytes } });

    const bootImage = disksOf(spec).find((disk) => disk.boot_index === 0 && disk.source_type === 'image')?.uuid;
    const flavorField = spec.flavor_id ? 'flavor_id' : 'flavor_name';
    return [
      check(resource, flavorField, changed(flavorField), async () => {
        const { vcpus, ram } = await flavorOf(context, spec);
        Object.assign(demand.more, { cores: vcpus - (had?.vcpus ?? 0), ram: ram - (had?.ram ?? 0) });
      }),
      check(resource, 'user_data', observed ? undefined : spec, async (it) => requireComplete(it)),
      check(resource, 'image_id', changed('image_id'), (id) => imageWithId(context, id)),
      check(resource, 'image_name', changed('image_name'), (name) => imageNamed(context, name)),
      // A keypair is a user's, and the worker may be another user. So it stops only what would cost a server.
      check(resource, 'key_pair', (replaces && spec.key_pair) || undefined, (it) => mustExist(context, 'keypair', it)),
      check(resource, 'scheduler_hints', kept ? undefined : spec.scheduler_hints?.[0]?.group, (it) =>
        mustExist(context, 'server group', it),
      ),
      check(resource, 'availability_zone', spec.availability_zone, (zone) => checkZone(context, 'compute', zone)),
      ...(spec.network ?? []).map(({ port, uuid, name }, index) =>
        check(resource, `network[${index}]`, port ? undefined : (uuid ?? name), (it) => networkNamed(context, it)),
      ),
      ...(spec.security_groups ?? []).map((group, index) =>
        check(resource, `security_groups[${index}]`, group, (it) => securityGroupNamed(context, it)),
      ),
      check(resource, 'block_device', kept && differing.includes('block_device') ? bootImage : undefined, (id) =>
        newImageExists(context, kept?.raw as Server, id),
      ),
      ...(kept ? [] : disksOf(spec)).flatMap(({ source_type, uuid, volume_type }, index) => [
        check(resource, `block_device[${index}].volume_type`, volume_type, (it) => volumeTypeNamed(context, it)),
        check(resource, `block_device[${index}].uuid`, uuid, async (it) => {
          if (source_type === 'image') await imageWithId(context, it);
          else if (source_type === 'snapshot' || source_type === 'volume') await mustExist(context, source_type, it);
        }),
      ]),
    ];
  });
  const unknown = (await Promise.all(checks)).flat();
  const quotas = await Promise.all([overQuota(context, 'compute', compute), overQuota(context, 'volume', storage)]);
  return [...unknown, ...quotas.flat()];
}
