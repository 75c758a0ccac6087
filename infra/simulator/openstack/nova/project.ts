import { type Answer, json, raise } from '../../core/http.ts';
import { fault, notFound } from '../errors.ts';
import { pagedList, type View } from '../paging.ts';
import type { Context, Routes } from '../service.ts';
import { type Flavor, usage } from './state.ts';
import { links } from './views.ts';

function flavorSummary(context: Context, { id, name }: Flavor): object {
  return { id, name, links: links(context, `flavors/${id}`), ...(context.version >= 55 && { description: null }) };
}

function flavorDetail(context: Context, flavor: Flavor): object {
  return {
    ...flavorSummary(context, flavor),
    ...flavor,
    swap: context.version >= 75 ? 0 : '',
    'OS-FLV-EXT-DATA:ephemeral': 0,
    'OS-FLV-DISABLED:disabled': false,
    'os-flavor-access:is_public': true,
    rxtx_factor: 1,
    ...(context.version >= 61 && { extra_specs: {} }),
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

function getFlavor({ cloud }: Context, id: string): Flavor {
  return cloud.nova.flavors.find((each) => each.id === id) ?? raise(notFound('Flavor', id));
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
  'GET /flavors/:id/os-extra_specs': (context, id) => {
    getFlavor(context, id);
    return json(200, { extra_specs: {} });
  },
  'GET /limits': showLimits,
  'GET /os-availability-zone': ({ cloud }) =>
    json(200, {
      availabilityZoneInfo: cloud.nova.zones.map((zoneName) => ({
        zoneName,
        zoneState: { available: true },
        hosts: null,
      })),
    }),
};
