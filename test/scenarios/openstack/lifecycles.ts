import { generateKeyPairSync } from 'node:crypto';
import { expect } from 'vitest';
import { lifecycle } from '../lifecycle.ts';
import type { Scenarios } from './stage.ts';

export function publicKey(comment: string) {
  const key = generateKeyPairSync('ed25519').publicKey.export({ format: 'der', type: 'spki' }).subarray(-32);
  const header = Buffer.from('\0\0\0\x0bssh-ed25519\0\0\0\x20', 'latin1');
  return `ssh-ed25519 ${Buffer.concat([header, key]).toString('base64')} ${comment}`;
}

const without = (key: string) => expect.not.objectContaining({ [key]: expect.anything() });

export function lifecycles({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.volume', async (stage) => {
    const { cloud, offer, stack } = stage;
    const image_id = await stage.imageId();
    return {
      spec: { size: '1', description: 'first', metadata: { tier: 1, team: 'a' }, availability_zone: offer.zone },
      read: (id) => cloud.volume(id),
      shows: {
        name: `${stack}-it`,
        status: 'available',
        size: 1,
        availability_zone: offer.zone,
        metadata: { tier: '1' },
      },
      updates: [
        { set: { size: 2 }, shows: { size: 2, status: 'available' } },
        { set: { volume_type: offer.otherType }, shows: { volume_type: offer.otherType, status: 'available' } },
        {
          set: { metadata: { tier: 2 }, description: undefined },
          shows: { metadata: without('team'), description: '' },
        },
        { set: { name: `${stack} données` }, shows: { name: `${stack} données`, metadata: { tier: '2' } } },
      ],
      replacement: { set: { image_id, size: offer.bootSize }, shows: { bootable: 'true', size: offer.bootSize } },
      lookup: ({ name }) => ({ name, metadata: { tier: 2 } }),
      tamper: (id) => cloud.send('volume', 'POST', `/volumes/${id}/metadata`, { metadata: { tier: '9' } }),
      remove: (id) => cloud.remove('volume', `/volumes/${id}`),
    };
  });

  lifecycle(scenario, 'openstack.volume_snapshot', (stage) => ({
    dependencies: { data: stage.volume() },
    spec: { volume_id: '${data.id}', metadata: { keep: 'week' } },
    read: (id) => stage.cloud.get('volume', `/snapshots/${id}`),
    shows: { name: `${stage.stack}-it`, status: 'available', metadata: { keep: 'week' } },
    updates: [
      {
        set: { name: `${stage.stack}-night`, description: 'nightly', metadata: { by: 'cron' } },
        shows: { name: `${stage.stack}-night`, description: 'nightly', metadata: without('keep') },
      },
    ],
    lookup: ({ volume_id }) => ({ volume_id, most_recent: true }),
    tamper: (id) => stage.cloud.send('volume', 'PUT', `/snapshots/${id}`, { snapshot: { name: 'other' } }),
    remove: (id) => stage.cloud.remove('volume', `/snapshots/${id}`),
  }));

  lifecycle(scenario, 'openstack.keypair', ({ cloud, stack }) => {
    const [first, second] = [publicKey('first'), publicKey('second')];
    return {
      spec: { public_key: `${first}\n` },
      read: (id) => cloud.get('compute', `/os-keypairs/${id}`),
      shows: { name: `${stack}-it`, public_key: first },
      lacks: ['private_key'],
      replacement: { set: { public_key: second }, shows: { public_key: second } },
      lookup: ({ name }) => ({ name }),
      remove: (id) => cloud.remove('compute', `/os-keypairs/${id}`),
    };
  });

  lifecycle(scenario, 'openstack.server', (stage) => {
    const { cloud, offer, stack } = stage;
    return {
      dependencies: { key: { kind: 'openstack.keypair', spec: { public_key: publicKey('server') } } },
      spec: {
        ...stage.server().spec,
        key_pair: '${key.name}',
        user_data: '#cloud-config\n',
        metadata: { role: 'web', old: 'yes' },
        tags: ['blue', 'green'],
      },
      read: (id) => cloud.server(id),
      shows: {
        status: 'ACTIVE',
        name: `${stack}-it`,
        key_name: `${stack}-key`,
        metadata: { role: 'web' },
        tags: expect.arrayContaining(['blue', 'green']),
      },
      updates: [
        {
          set: { flavor_name: offer.largerFlavor },
          shows: { status: 'ACTIVE', flavor: { original_name: offer.largerFlavor } },
        },
        { set: { power_state: 'shutoff' }, shows: { status: 'SHUTOFF' } },
        {
          set: { power_state: 'active', name: `${stack} (web)`, metadata: { role: 'db' }, tags: ['green', 'red'] },
          shows: {
            status: 'ACTIVE',
            name: `${stack} (web)`,
            metadata: without('old'),
            tags: expect.not.arrayContaining(['blue']),
          },
        },
      ],
      replacement: { set: { user_data: '#!/bin/sh\n' }, shows: { status: 'ACTIVE', metadata: { role: 'db' } } },
      lookup: ({ name }) => ({ name, tags: ['red'] }),
      tamper: (id) => cloud.send('compute', 'POST', `/servers/${id}/action`, { 'os-stop': null }),
      remove: (id) => cloud.remove('compute', `/servers/${id}`),
    };
  });

  lifecycle(scenario, 'openstack.volume_attachment', (stage) => {
    const path = (id: string) => `/servers/${id.replace('/', '/os-volume_attachments/')}`;
    return {
      dependencies: { box: stage.server(), data: stage.volume() },
      spec: stage.attachment('box', 'data', { tag: 'logs' }).spec,
      read: (id) => stage.cloud.get('compute', path(id)),
      shows: { tag: 'logs', delete_on_termination: false },
      replacement: { set: { tag: 'cache' }, shows: { tag: 'cache' } },
      lookup: ({ instance_id }) => ({ instance_id }),
      remove: (id) => stage.cloud.remove('compute', path(id)),
    };
  });
}
