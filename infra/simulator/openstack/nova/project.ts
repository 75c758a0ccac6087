import { type Answer, json, raise } from '../../core/http.ts';
import { fault, notFound } from '../errors.ts';
import { pagedList, type View } from '../paging.ts';
import { each, quotaRoutes } from '../quotas.ts';
import type { Context, Routes } from '../service.ts';
import { type Flavor, usage } from './state.ts';
import { links } from './views.ts';

function flavorSummary(context: Context, { id, name }: Flavor): object {
  return { id, name, links: links(context, `flavors/${id}`), ...(context.version >= 55 && { description: null }) };
}

export function flavorDetail(context: Context, flavor: Flavor): object {
  const { projects: _projects, extra_specs = {}, ...shown } = flavor;
  return {
    ...flavorSummary(context, flavor),
    swap: context.version >= 75 ? 0 : '',
    'OS-FLV-EXT-DATA:ephemeral': 0,
    'OS-FLV-DISABLED:disabled': false,
    'os-flavor-access:is_public': true,
    rxtx_factor: 1,
    ...shown,
    ...(context.version >= 61 && { extra_specs }),
  };
}

function listFlavors(context: Context, view: View<Flavor>): Answer {
  const { query } = context.call;
  return pagedList(context, 'flavors', {
    all: context.cloud.nova.flavors,
    matches: ({ ram, disk }) => ram >= Number(query.get('minRam')) && disk >= Number(query.get('minDisk')),
    view,
    badMarker: (marker) => fault(400, `marker [${marker}] not found`),
  });
}

export function getFlavor({ cloud }: Context, id: string): Flavor {
  return cloud.nova.flavors.find((it) => it.id === id) ?? raise(notFound('Flavor', id));
}

function showLimits({ cloud }: Context): Answer {
  const { quota } = cloud.nova;
  const used = usage(cloud);
  const absolute = {
    maxTotalInstances: quota.instances,
    maxTotalCores: quota.cores,
    maxTotalRAMSize: quota.ram,
    maxServerMeta: quota.metadataItems,
    maxTotalKeypairs: quota.keypairs,
    maxServerGroups: quota.serverGroups,
    maxServerGroupMembers: quota.serverGroupMembers,
    totalRAMUsed: used.ram,
    totalCoresUsed: used.cores,
    totalInstancesUsed: used.instances,
    totalServerGroupsUsed: cloud.nova.serverGroups.size,
  };
  return json(200, { limits: { rate: [], absolute } });
}

export const projectRoutes: Routes = {
  'GET /flavors': (context) => listFlavors(context, flavorSummary),
  'GET /flavors/detail': (context) => listFlavors(context, flavorDetail),
  'GET /flavors/:id': (context, id) => json(200, { flavor: flavorDetail(context, getFlavor(context, id)) }),
  'GET /flavors/:id/os-extra_specs': (context, id) =>
    json(200, { extra_specs: getFlavor(context, id).extra_specs ?? {} }),
  'GET /limits': showLimits,
  ...quotaRoutes({
    service: 'nova',
    path: '/os-quota-sets',
    one: 'quota_set',
    defaultsPath: 'defaults',
    defaults: ({ cloud: { nova } }) => ({
      ...each(
        'server_groups server_group_members injected_files injected_file_content_bytes injected_file_path_bytes',
        1000,
      ),
      instances: nova.quota.instances,
      cores: nova.quota.cores,
      ram: nova.quota.ram,
      key_pairs: nova.quota.keypairs,
      metadata_items: nova.quota.metadataItems,
    }),
  }),
  'GET /os-availability-zone': ({ cloud }) =>
    json(200, {
      availabilityZoneInfo: cloud.nova.zones.map((zoneName) => ({
        zoneName,
        zoneState: { available: true },
        hosts: null,
      })),
    }),
};
