import { expect } from 'vitest';
import { lifecycle } from '../lifecycle.ts';
import { os } from './networking/parts.ts';
import type { Scenarios } from './stage.ts';

export const backup = (spec: object = {}, more: object = {}) =>
  os('volume_backup', { volume_id: '${data.id}', ...spec }, more);

export function backups({ scenario }: Scenarios) {
  lifecycle(scenario, 'openstack.volume_backup', (stage) => {
    const { cloud, stack } = stage;
    return {
      dependencies: { data: stage.volume(), other: stage.volume({ size: 2 }) },
      spec: backup({ description: 'Nightly', metadata: { a: '1' } }).spec,
      read: (id) => cloud.get('volume', `/backups/${id}`),
      shows: { name: `${stack}-it`, status: 'available', description: 'Nightly', size: 1, metadata: { a: '1' } },
      updates: [
        { set: { description: undefined, metadata: { b: '2' } }, shows: { description: '', metadata: { b: '2' } } },
      ],
      replacement: { set: { volume_id: '${other.id}' }, shows: { size: 2 } },
      lookup: ({ volume_id }) => ({ volume_id, metadata: { b: '2' }, most_recent: true }),
      async tamper(id) {
        const metadata = { ...(await cloud.get('volume', `/backups/${id}`))?.metadata, b: '3' };
        await cloud.send('volume', 'PUT', `/backups/${id}`, { backup: { metadata } });
      },
      remove: (id) => cloud.remove('volume', `/backups/${id}`),
    };
  });

  scenario('an incremental backup holds up its parent, and a volume is made from it', async (stage) => {
    const base = { data: stage.volume({ metadata: { role: 'db' } }), full: backup() };
    const stack = { ...base, step: backup({ incremental: true }), copy: stage.volume({ backup_id: '${step.id}' }) };
    const id = await stage.apply(stack);
    expect(await stage.cloud.get('volume', `/backups/${id('step')}`)).toMatchObject({ is_incremental: true });
    // The restore gave it the mark of the first volume.
    expect((await stage.cloud.volume(id('copy')))?.metadata).toMatchObject({
      src_backup_id: id('step'),
      role: 'db',
      'pawl.resource': 'copy',
    });
    await stage.expectNoChanges(stack);

    const { full: _, ...rest } = stack;
    expect((await stage.plan(rest)).refusals).toMatchObject([{ resource: 'full', code: 'delete_not_allowed' }]);
    const { problems } = await stage.plan(rest, { allow_delete: true });
    expect(problems).toMatchObject([{ resource: 'full', message: expect.stringContaining(id('step')) }]);
    await stage.destroy();
    expect(await stage.cloud.list('volume', '/backups', 'backups', { volume_id: id('data') })).toEqual([]);
    await stage.expectNothingLeft();
  });
}
