import { inUse, invalidField, notReady, parsed } from '../errors.ts';
import type { Google } from '../state.ts';
import { isOffered } from './catalog.ts';
import { imageAt } from './images.ts';
import { type Machine, machineShape, platformOf, schedulingOf } from './machine.ts';
import { link, resolve } from './paths.ts';
import { add, type Body, entriesOf, get, named } from './store.ts';
import { placeOf, usable } from './topology.ts';
import { type Collection, creating, deleting } from './work.ts';

const shape = named.omit({ labels: true }).extend({ properties: machineShape });

/** A template names types and disks without a zone. This gives its properties as an instance in `home` needs them. */
export function propertiesIn(google: Google, id: string, home: string): Machine {
  const { properties } = templateAt(google, id);
  const within = (collection: string, name?: string): string | undefined =>
    !name || name.includes('/') ? name : `${home}/${collection}/${name}`;
  const disks = properties.disks.map(({ source, initializeParams: params, ...disk }) => ({
    ...disk,
    source: within('disks', source),
    initializeParams: params && { ...params, diskType: within('diskTypes', params.diskType) },
  }));
  return structuredClone({ ...properties, machineType: `${home}/machineTypes/${properties.machineType}`, disks });
}

export function templateAt(google: Google, id: string): Body & { properties: Machine } {
  const entry = get<Body & { properties: Machine }>(google, id, 'instanceTemplates');
  if (entry.busy) throw notReady(id);
  return entry.body;
}

export const instanceTemplates: Collection = {
  scopes: ['global', 'regions'],

  insert({ google, home, body }) {
    const given = parsed(shape, body);
    const { machineType, disks, networkInterfaces, scheduling } = given.properties;
    if (!isOffered(`machineTypes/${machineType}`))
      throw invalidField('resource.properties.machineType', machineType, 'Must be the name of a machine type.');
    for (const { initializeParams: params } of disks) {
      if (params?.sourceImage) imageAt(google, resolve(home, 'sourceImage', params.sourceImage));
    }
    const properties = {
      ...given.properties,
      minCpuPlatform: platformOf(given.properties.minCpuPlatform),
      scheduling: schedulingOf(scheduling),
      disks: disks.map((disk, index) => ({
        kind: 'compute#attachedDisk',
        deviceName: `persistent-disk-${index}`,
        index,
        ...disk,
      })),
      networkInterfaces: networkInterfaces.map(({ network, subnetwork, ...each }) => ({
        ...each,
        network: subnetwork
          ? placeOf(google, home, { network, subnetwork }).network
          : usable(google, home, 'network', network ?? 'global/networks/default'),
        subnetwork: subnetwork && usable(google, home, 'subnetwork', subnetwork),
      })),
    };
    const entry = add(google, `${home}/instanceTemplates/${given.name}`, 'google.instance_template', {
      ...given,
      properties,
    });
    return creating(google, entry, 'gce_template_create', 100);
  },

  remove({ google }, entry) {
    const groups = entriesOf<Body & { versions: { instanceTemplate: string }[] }>(google, 'instanceGroupManagers');
    const user = groups.find(({ body }) =>
      body.versions.some(({ instanceTemplate }) => instanceTemplate === link(entry.id)),
    );
    if (user) throw inUse('instance_template', entry.id, user.id);
    return deleting(google, entry, 'gce_template_delete', 100);
  },
};
