import { expect, test } from 'vitest';
import { backup } from '../scenarios/openstack/backups.ts';
import { os } from '../scenarios/openstack/networking/parts.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';
import { expectPhase, idsOf } from '../scenarios/stage.ts';
import { compiled, ref, resource } from '../support/compiled.ts';

test.each([false, true])('a backup outlasts its replaced volume (successor first: %s)', async (createFirst) => {
  const { pawl } = simulatedStage();
  const stack = (spec: object) =>
    compiled([
      resource('t.data', 'openstack.volume', { size: 1, ...spec }, { createFirst }),
      resource('t.saved', 'openstack.volume_backup', { volume_id: ref('t.data') }),
    ]);
  const before = idsOf(await pawl.apply(stack({})));
  const restored = { ...stack({ backup_id: before('t.saved') }), allow_delete: true };
  const { changes } = await pawl.plan(restored);
  expect(changes.filter(({ action }) => action === 'replace')).toMatchObject([{ resource: 't.data' }]);
  const status = await pawl.apply(restored);
  expectPhase(status, 'ready');
  expect([idsOf(status)('t.data') === before('t.data'), idsOf(status)('t.saved')]).toEqual([false, before('t.saved')]);
  expect(JSON.stringify(status.resources['t.saved'])).toContain(`earlier volume ${before('t.data')}`);
  expect((await pawl.plan(restored)).changes).toEqual([]);
});

test('a backup is taken of a snapshot, and of an attached volume unless force is false', async () => {
  const stage = simulatedStage();
  const base = { data: stage.volume(), box: stage.server(), plug: stage.attachment('box', 'data') };
  const id = await stage.apply({ ...base, snap: os('volume_snapshot', { volume_id: '${plug.volume_id}' }) });
  const { resources } = await stage.attempt({
    ...base,
    snap: os('volume_snapshot', { volume_id: '${plug.volume_id}' }),
    hot: backup(),
    cold: backup({ force: false }),
    one: backup({ snapshot_id: '${snap.id}' }),
    two: backup({ snapshot_id: '${snap.id}' }),
  });
  const ofSnapshot = { phase: 'ready', outputs: { snapshot_id: id('snap') } };
  expect(resources).toMatchObject({
    hot: { phase: 'ready' },
    cold: { phase: 'failed', error: { message: expect.stringContaining('force') } },
    one: ofSnapshot,
    two: ofSnapshot,
  });
});

test('an incremental backup with nothing to build on fails, and says what to do', async () => {
  const stage = simulatedStage();
  const { step } = (await stage.attempt({ data: stage.volume(), step: backup({ incremental: true }) })).resources;
  expect(step).toMatchObject({ phase: 'failed', error: { message: expect.stringContaining('Take a full one first') } });
});

test("a failed backup gives Cinder's reason, and the next apply replaces it", async () => {
  const stage = simulatedStage();
  stage.simulator.fail('backup_create', { reason: 'The store is full.' });
  const stack = { data: stage.volume(), saved: backup() };
  expect((await stage.attempt(stack)).resources.saved?.error?.message).toContain('The store is full.');
  stage.simulator.heal();
  const id = await stage.apply(stack);
  expect([...stage.simulator.openstack.cinder.backups.keys()]).toEqual([id('saved')]);
});
