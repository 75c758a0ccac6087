import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect } from 'vitest';
import { lifecycle } from '../lifecycle.ts';
import type { OpenStackStage, Scenarios } from './stage.ts';

export const container = (spec: object = {}) => ({ kind: 'openstack.object_container', spec });
export const object = (name: string, spec: object = { content: name }) => ({
  kind: 'openstack.object',
  spec: { container_name: '${box.name}', name, ...spec },
});

const md5 = (data: string | Buffer) => createHash('md5').update(data).digest('hex');
const bytesOf = (text: string) => Buffer.from(text).toString('latin1');
const lacking = (header: string) => expect.not.objectContaining({ [header]: expect.anything() });

/** Swift decodes the whole path, so an id can go as one segment. */
export function swiftOf({ cloud }: OpenStackStage) {
  const send = (method: 'HEAD' | 'PUT' | 'POST' | 'DELETE', id: string, headers = {}) =>
    cloud.exchange('object-store', method, `/${encodeURIComponent(id)}`, headers);
  return {
    send,
    read: async (id: string) => (await send('HEAD', id))?.headers,
    remove: (id: string) => send('DELETE', id),
  };
}

export function objectStorage({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.object_container', (stage) => {
    const { send, read, remove } = swiftOf(stage);
    const name = `${stage.stack} ü?#%2F`;
    const legacy = { type: 'History', location: 'old ü' };
    return {
      spec: { name, container_read: '.referrer : *, .rlistings', metadata: { Team_Name: 'Zoë', tier: 1 } },
      read,
      remove,
      shows: { 'x-container-read': '.r:*,.rlistings', 'x-container-meta-team-name': bytesOf('Zoë') },
      updates: [
        { set: { container_read: undefined, versioning: true }, shows: lacking('x-container-read') },
        { set: { metadata: { Team_Name: 'Zoë' } }, shows: lacking('x-container-meta-tier') },
        {
          set: { versioning: undefined, versioning_legacy: legacy },
          shows: { 'x-versions-enabled': 'False', 'x-history-location': 'old%20%C3%BC' },
        },
        { set: { versioning: true, versioning_legacy: undefined }, shows: { 'x-versions-enabled': 'True' } },
        {
          set: { container_write: 'other:*', container_sync_key: 'k', metadata: { 'Temp-URL-Key': 'signs' } },
          shows: {
            'x-container-write': 'other:*',
            'x-container-sync-key': 'k',
            'x-container-meta-temp-url-key': 'signs',
          },
        },
      ],
      replacement: { set: { name: `${name}2` }, shows: { 'x-container-write': 'other:*' } },
      lookup: () => ({ name }),
      tamper: (id) => send('POST', id, { 'x-container-meta-temp-url-key': 'other' }),
    };
  });

  lifecycle(scenario, 'openstack.object', (stage) => {
    const { send, read, remove } = swiftOf(stage);
    const binary = Buffer.from(Array.from({ length: 256 }, (_, at) => at));
    const name = 'docs/ü ?#%41&+.txt';
    const expiry = { delete_at: '2100-01-01T01:00:00+01:00', content_disposition: 'attachment; filename="ü"' };
    return {
      dependencies: { box: container() },
      spec: object(name, { content: 'Zoë', content_type: 'text/plain', ...expiry }).spec,
      read,
      remove,
      shows: { etag: md5('Zoë'), 'content-type': 'text/plain', 'x-delete-at': '4102444800' },
      updates: [
        {
          set: { metadata: { a: 1 } },
          shows: {
            'x-object-meta-a': '1',
            'x-delete-at': '4102444800',
            'content-disposition': bytesOf(expiry.content_disposition),
          },
        },
        { set: { delete_at: undefined }, shows: lacking('x-delete-at') },
        { set: { delete_after: 9000 }, shows: { 'x-delete-at': expect.any(String) } },
        { set: { delete_after: undefined, content: '' }, shows: lacking('x-delete-at') },
        {
          set: { content: undefined, content_base64: binary.toString('base64') },
          shows: { etag: md5(binary), 'content-length': '256', 'x-object-meta-a': '1', 'content-type': 'text/plain' },
        },
      ],
      replacement: { set: { name: 'other' }, shows: { etag: md5(binary) } },
      lookup: ({ container_name }) => ({ container_name, name }),
      // All that stays is the mark.
      async tamper(id) {
        const mark = Object.entries((await read(id)) ?? {}).filter(([header]) => header.includes('pawl'));
        await send('PUT', id, Object.fromEntries(mark));
      },
    };
  });

  scenario('any name is text, and force_destroy takes every object and version along', async (stage) => {
    const { send, read } = swiftOf(stage);
    const names = ['..', '../up', 'a/./b', 'a//b', '/lead', 'folder/', 'line\nbreak', '%2e%2e', '名?x=1#y'];
    const resources = {
      box: container({ versioning: true, force_destroy: true }),
      ...Object.fromEntries(names.map((name, at) => [`o${at}`, object(name)])),
      copy: object('copy', { copy_from: '${o8.id}' }),
      whole: object('whole', { object_manifest: '${box.name}/名?' }),
    };
    const box = (await stage.apply(resources))('box');
    for (const name of names) expect(await read(`${box}/${name}`), name).toMatchObject({ etag: md5(name) });
    expect(await read(`${box}/copy`)).toMatchObject({ etag: md5('名?x=1#y') });
    await stage.expectNoChanges(resources);
    await send('PUT', `${box}/./theirs`);
    const { changes } = await stage.plan({}, { allow_delete: true });
    expect(changes.find(({ resource }) => resource === 'box')?.reason).toContain('deletes 1 object along');
    await stage.destroy();
    expect(await read(box)).toBeUndefined();
  });

  scenario('a large file is streamed, and not stored if it has changed since the plan', async (stage) => {
    const folder = mkdtempSync(join(tmpdir(), 'pawl-source-'));
    stage.afterwards(async () => rmSync(folder, { recursive: true }));
    const [file, bytes] = [join(folder, 'file'), Buffer.alloc(1_200_000, 'é')];
    writeFileSync(file, bytes);
    const [source_md5, stale] = [md5(bytes), md5('earlier')];
    stage.pawl.runtime.ownSources = new Map([source_md5, stale].map((it) => [it, file]));
    const id = (await stage.apply({ box: container(), big: object('big', { source_md5 }) }))('big');
    const { resources } = await stage.attempt({ box: container(), big: object('big', { source_md5: stale }) });
    expect(resources.big?.error?.message).toContain('changed since the plan');
    expect(await swiftOf(stage).read(id)).toMatchObject({ etag: source_md5, 'content-length': '1200000' });
    await stage.destroy();
  });

  scenario("somebody else's container or object is neither overwritten nor deleted", async (stage) => {
    const { pawl, stack } = stage;
    const { send, read, remove } = swiftOf(stage);
    const ours = { box: container(), page: object('page') };
    const box = (await stage.apply(ours))('box');
    const theirs = [`${stack}-theirs`, `${box}/theirs`, `${box}/page`];
    for (const id of theirs) {
      await send('PUT', id);
      stage.afterwards(() => remove(id));
    }
    const untouched = async () => {
      for (const id of theirs) expect(JSON.stringify(await read(id)), id).toMatch(/^(?!.*(pawl-mark|\.r:))\{/);
    };

    const more = { open: container({ name: theirs[0], container_read: '.r:*' }), second: object('theirs') };
    expect((await stage.attempt({ ...ours, ...more })).resources).toMatchObject({
      open: { error: { code: 'already_exists' } },
      second: { error: { code: 'already_exists' } },
      page: { error: { code: 'not_ours' } },
    });
    await untouched();
    await stage.ask('forget', 'page');
    expect((await pawl.destroy(stack)).resources.box).toMatchObject({
      phase: 'blocked',
      error: { code: 'in_use', message: expect.stringContaining('force_destroy') },
    });
    await untouched();
  });
}
