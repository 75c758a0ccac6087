import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { actOnServer } from '../../infra/simulator/openstack/outsider.ts';
import { KINDS } from '../../shared/providers/kinds.ts';
import type { Managed } from '../../shared/sdk/index.ts';
import { troubleOf } from '../scenarios/openstack/server-statuses.ts';
import { simulatedStage } from '../scenarios/openstack/venues.ts';

// Statuses that the lab cannot reach, or not for long.

const doomed = { source_type: 'volume', uuid: '${data.id}', delete_on_termination: true };

async function mounted() {
  const stage = simulatedStage();
  const ends = { box: stage.server(), data: stage.volume() };
  const whole = { ...ends, mount: stage.attachment('box', 'data') };
  const id = await stage.apply(whole);
  const setStatus = (status: string) =>
    Object.assign(stage.simulator.openstack.cinder.volumes.get(id('data')) ?? {}, { status });
  return { stage, ends, whole, id, setStatus };
}

test.each(['server', 'volume', 'volume_snapshot'])('the manual says what each status of a %s means', (name) => {
  const page = readFileSync(new URL('../../docs/servers.md', import.meta.url), 'utf8');
  const { statuses = [] } = KINDS.get(`openstack.${name}`) as Managed;
  expect(statuses.length).toBeGreaterThan(5);
  expect(statuses.filter((status) => !page.includes(`\`${status}\``))).toEqual([]);
});

describe('a server', () => {
  test('that is shelved and still on its host is ready, lets a volume go, and is destroyed', async () => {
    const { stage, ends, whole, id } = await mounted();
    stage.simulator.openstack.nova.offloadsShelved = false;
    await stage.actByHand(id('box'), { shelve: null }, 'SHELVED');
    await stage.expectNoChanges({ ...whole, box: stage.server({ power_state: 'shelved_offloaded' }) });
    await stage.apply(ends);
    expect(await stage.cloud.volume(id('data'))).toMatchObject({ status: 'available' });
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  test('whose task never ends is destroyed with its attachment', async () => {
    const { stage, whole, id } = await mounted();
    stage.simulator.hold('server_power', id('box'));
    await stage.pawl.submit(
      'pawl.stack.apply',
      stage.manifest({ ...whole, box: stage.server({ power_state: 'shutoff' }) }),
    );
    await stage.pawl.pass(60_000);
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  test('that broke while it was shelved is destroyed with its reserved volume', async () => {
    const { stage, id } = await mounted();
    await stage.shelve(id('box'));
    actOnServer(stage.simulator, id('box'), 'break');
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  test('that breaks on the shelf while a disk of it is being changed fails, and is destroyed', async () => {
    const stage = simulatedStage();
    const id = await stage.apply({ data: stage.volume(), box: stage.server({ block_device: doomed }) });
    await stage.shelve(id('box'));
    const { runtime } = stage.pawl;
    const { transport } = runtime;
    runtime.transport = async (request) => {
      const answer = await (transport?.(request) ?? Promise.reject());
      if (request.method === 'PUT' && request.url.includes('os-volume_attachments'))
        actOnServer(stage.simulator, id('box'), 'break');
      return answer;
    };
    expect(await troubleOf(stage.attempt({ data: stage.volume(), box: stage.server() }))).toContain('in status ERROR');
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  test('that is shelved between the read and the detach keeps its volume', async () => {
    const stage = simulatedStage();
    const id = await stage.apply({ data: stage.volume(), box: stage.server({ block_device: doomed }) });
    const { runtime, clock } = stage.pawl;
    const { transport } = runtime;
    runtime.transport = async (request) => {
      if (request.method === 'DELETE' && actOnServer(stage.simulator, id('box'), 'shelve')) clock.advance(5000);
      return transport?.(request) ?? Promise.reject();
    };
    await stage.apply({ data: stage.volume(), box: stage.server() });
    expect(await stage.cloud.server(id('box'))).toMatchObject({ status: 'SHELVED_OFFLOADED' });
    expect(await stage.cloud.volume(id('data'))).toMatchObject({ status: 'available' });
  });

  test('on a Nova that cannot turn off delete_on_termination lets a volume go only while it is awake', async () => {
    const stage = simulatedStage();
    stage.simulator.openstack.maxMicroversion.nova = 79;
    const id = await stage.apply({ data: stage.volume(), box: stage.server({ block_device: doomed }) });
    await stage.shelve(id('box'));
    expect(await troubleOf(stage.attempt({ data: stage.volume(), box: stage.server() }))).toContain(
      'Nova would delete',
    );
    await stage.apply({ data: stage.volume(), box: stage.server({ power_state: 'active' }) });
    expect(await stage.cloud.volume(id('data'))).toMatchObject({ status: 'available' });
  });

  test('that is locked is not deleted by an administrator either', async () => {
    const stage = simulatedStage({
      env: { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' },
    });
    const box = stage.server({ network: undefined, network_mode: 'none' });
    const server = (await stage.apply({ box }))('box');
    actOnServer(stage.simulator, server, 'lock');
    expect(await troubleOf(stage.pawl.destroy(stage.stack))).toContain('is locked');
    expect(await stage.cloud.server(server)).toMatchObject({ status: 'ACTIVE' });
  });

  test("that is another project's now is left alone by an administrator", async () => {
    const stage = simulatedStage({
      env: { OS_USERNAME: 'admin', OS_PASSWORD: 'admin-password', OS_PROJECT_NAME: 'admin' },
    });
    const server = (await stage.apply({ box: stage.server({ network: undefined, network_mode: 'none' }) }))('box');
    Object.assign(stage.simulator.openstack.nova.servers.get(server) ?? {}, { projectId: 'another' });
    expect(await stage.changesDuring(() => stage.destroy())).toEqual([]);
  });

  test('whose build failed does not hold the volume that it was given', async () => {
    const stage = simulatedStage();
    const block_device = [
      { source_type: 'volume', uuid: '${data.id}' },
      { source_type: 'blank', volume_size: 900_000 },
    ];
    await stage.attempt({ data: stage.volume(), box: stage.server({ block_device }) });
    const mended = {
      data: stage.volume({ image_id: await stage.imageId() }),
      box: stage.server({ block_device: block_device[0] }),
    };
    const id = await stage.apply(mended, { allow_delete: true });
    expect(await stage.cloud.serversOf(id('data'))).toEqual([id('box')]);
  });
});

describe('a plan', () => {
  const attempt = (stage, resources) => stage.attempt(resources, { allow_delete: true });
  const booting = async (stage, uuid: string, more = {}, spec = {}) => {
    const volume = stage.volume({ image_id: await stage.imageId() });
    const block_device = { source_type: 'volume', uuid, ...more };
    return { volume, box: stage.server({ image_name: undefined, block_device, ...spec }) };
  };

  test("refuses what a server's status rules out", async () => {
    const { stage, whole, id } = await mounted();
    await stage.shelve(id('box'));
    const box = stage.server({ metadata: { a: 'b' } });
    await expect(attempt(stage, { ...whole, box })).rejects.toThrow('openstack server unshelve');
  });

  test('refuses to replace an imported server for the sake of its boot volume', async () => {
    const stage = simulatedStage();
    const { volume, box } = await booting(stage, '${root.id}', {}, { user_data: '#1' });
    await stage.apply({ root: volume, box });
    const imported = { ...box, spec: { ...box.spec, user_data: '(not imported)' } };
    await stage.apply({ root: volume, box: imported });
    await expect(attempt(stage, { root: stage.volume({ image_id: 'tiny' }), box: imported })).rejects.toThrow(
      'user_data',
    );
  });

  test('replaces a server that is to boot from another volume, and so does the apply', async () => {
    const stage = simulatedStage();
    const { volume, box } = await booting(stage, '${a.id}');
    await stage.apply({ a: volume, box });
    const next = { a: volume, b: volume, box: (await booting(stage, '${b.id}')).box };
    expect(await stage.actions(next)).toEqual({ b: 'create', box: 'replace' });
    const id = await stage.apply(next, { allow_delete: true });
    expect(await stage.cloud.volumesOf(id('box'))).toEqual([id('b')]);
  });

  test('refuses a successor that is to boot from the volume that goes with the old server', async () => {
    const stage = simulatedStage();
    const { id } = await stage.cloud.send('volume', 'POST', '/volumes', {
      volume: { size: 1, imageRef: await stage.imageId() },
    });
    await stage.volumeReaches(id, 'available');
    const { box } = await booting(stage, id, { delete_on_termination: true });
    await stage.apply({ box });
    const next = { ...box, spec: { ...box.spec, config_drive: true } };
    await expect(attempt(stage, { box: next })).rejects.toThrow('names it in block_device');
  });
});

describe('a volume', () => {
  test('that failed while attached goes with a destroy, and is not detached for ever without one', async () => {
    const { stage, ends, setStatus } = await mounted();
    setStatus('error_extending');
    expect(await troubleOf(stage.attempt(ends))).toContain('volume set --state in-use');
    await stage.destroy();
    await stage.expectNothingLeft();
  });

  test.each(['backing-up', 'maintenance', 'uploading'])('that is %s is waited for', async (status) => {
    const { stage, setStatus, id } = await mounted();
    setStatus(status);
    await stage.pawl.submit('pawl.stack.destroy', { stack: stage.stack });
    await stage.pawl.pass(300_000);
    expect(stage.sent('DELETE', `/volumes/${id('data')}`)).toEqual([]);
    setStatus('available');
    expect((await stage.pawl.settle(stage.stack)).phase).toBe('destroyed');
  });

  test('that only an administrator can clear fails its delete at once', async () => {
    const stage = simulatedStage();
    const id = (await stage.apply({ data: stage.volume() }))('data');
    Object.assign(stage.simulator.openstack.cinder.volumes.get(id) ?? {}, { status: 'error_backing-up' });
    expect(await troubleOf(stage.pawl.destroy(stage.stack))).toContain('An administrator must reset its state');
  });

  test("is not replaced while somebody else's snapshot would stop its delete", async () => {
    const stage = simulatedStage();
    const volume_id = (await stage.apply({ data: stage.volume() }))('data');
    const { id } = await stage.cloud.send('volume', 'POST', '/snapshots', { snapshot: { volume_id } });
    const next = { data: stage.volume({ image_id: await stage.imageId() }) };
    await expect(stage.attempt(next, { allow_delete: true })).rejects.toThrow(`snapshot ${id}`);
  });
});
