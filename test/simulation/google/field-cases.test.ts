import { describe, expect, test } from 'vitest';
import { attachment, DEBIAN, disk, google, instance } from '../../scenarios/google/stage.ts';
import { simulatedStage } from '../../scenarios/google/venues.ts';
import { expectPhase } from '../../scenarios/stage.ts';

import { begin, MINUTE, refusal, requestIds, sent } from './calls.ts';

describe('what happens in the field', () => {
  test('a newer image in the family is no difference, for a disk or a boot disk', async () => {
    const stage = simulatedStage();
    const stack = (image: string) => ({
      data: disk({ image }),
      box: instance({ boot_disk: { initialize_params: { image } } }),
    });
    await stage.apply(stack(DEBIAN));
    stage.simulator.google.families.get(DEBIAN)?.push('debian-12-v20270101');
    await stage.expectNoChanges(stack(DEBIAN));
    await stage.expectNoChanges(stack('debian-12'));
    const id = await stage.apply({ ...stack(DEBIAN), fresh: disk({ image: DEBIAN }) });
    expect((await stage.cloud.get(id('fresh'))).sourceImage).toMatch(/v20270101$/);
  });

  test("an interface's stack type and a Spot VM's termination action change in place", async () => {
    const stage = simulatedStage();
    const stack = (stack_type: string, instance_termination_action: string) => ({
      box: instance({
        network_interface: { network: 'default', stack_type },
        scheduling: { provisioning_model: 'SPOT', instance_termination_action },
      }),
    });
    await stage.apply(stack('IPV4_ONLY', 'STOP'));
    const id = await stage.apply(stack('IPV4_IPV6', 'DELETE'));
    expect(await stage.cloud.get(id('box'))).toMatchObject({
      networkInterfaces: [{ stackType: 'IPV4_IPV6' }],
      scheduling: { instanceTerminationAction: 'DELETE' },
    });
  });

  test('many disks for one instance take turns, and their reads share lists', async () => {
    const stage = simulatedStage();
    const plug = { ...attachment('box', 'data[index]'), count: 8 };
    const stack = { box: instance(), data: disk({}, { count: 8 }), plug };
    await stage.apply(stack);
    expect(sent(stage, 'POST', '/attachDisk').map(({ status }) => status)).toEqual(Array(8).fill(200));
    expect((await stage.callsDuring(() => stage.expectNoChanges(stack))).length).toBeLessThanOrEqual(4);
    await stage.destroy();
    expect(sent(stage, 'POST', '/detachDisk').map(({ status }) => status)).toEqual(Array(8).fill(200));
  });

  test('a slow detach is polled past its time-out and a new request, and never sent again', async () => {
    const stage = simulatedStage();
    const rest = { box: instance(), data: disk() };
    await stage.apply({ ...rest, plug: attachment('box', 'data') });
    const release = stage.simulator.hold('gce_detach');
    await begin(stage, rest);
    await stage.pawl.pass(20 * MINUTE);
    expect((await stage.resource('plug')).phase).toBe('stuck');
    await begin(stage, rest);
    await stage.pawl.pass(MINUTE);
    release();
    await stage.pawl.until(async () => (await stage.pawl.status(stage.stack)).phase === 'ready');
    expect(sent(stage, 'POST', '/detachDisk')).toHaveLength(1);
  });

  test('a disk that is not yet READY is waited for, and so is resourceNotReady', async () => {
    const stage = simulatedStage({ delays: { gce_disk_create: MINUTE } });
    const path = `projects/${stage.project}/zones/${stage.zones[0]}/disks`;
    const headers = { authorization: `Bearer ${stage.simulator.env.GOOGLE_OAUTH_ACCESS_TOKEN}` };
    stage.simulator.handle({ method: 'POST', url: `/google/compute/v1/${path}`, headers, body: '{"name":"slow"}' });
    await stage.apply({ box: instance(), plug: google('attached_disk', { instance: '${box.id}', disk: 'slow' }) });
    expect(new Set(sent(stage, 'POST', '/attachDisk').map(({ status }) => status))).toEqual(new Set([400, 200]));
  });

  test('an operation that is DONE with an error fails with that error, and the next apply mends it', async () => {
    const stage = simulatedStage();
    stage.simulator.fail('gce_disk_create', { times: 1, reason: "QUOTA_EXCEEDED: Quota 'SSD_TOTAL_GB' exceeded." });
    expect((await stage.attempt({ data: disk() })).resources.data).toMatchObject({
      phase: 'failed',
      error: {
        code: 'quota',
        message: expect.stringContaining('SSD_TOTAL_GB'),
        request_id: expect.stringMatching(/^operation-/),
      },
    });
    await stage.apply({ data: disk() });
  });

  test('an operation that fails for a passing reason is sent again, with a new request id', async () => {
    const stage = simulatedStage();
    stage.simulator.fail('gce_disk_create', { times: 1, reason: 'RESOURCE_OPERATION_RATE_EXCEEDED: Too often.' });
    await stage.apply({ data: disk() });
    expect(new Set(requestIds(sent(stage, 'POST', '/disks'))).size).toBe(2);
  });

  test('a 403 for a rate limit is retried, and one for a permission is final', async () => {
    const stage = simulatedStage();
    stage.simulator.inject({ method: 'POST', times: 3, ...refusal(403, 'rateLimitExceeded') });
    await stage.apply({ data: disk() });
    stage.simulator.inject({
      method: 'POST',
      ...refusal(403, 'forbidden', "Required 'compute.disks.resize' permission"),
    });
    const { error } = (await stage.attempt({ data: disk({ size: 11 }) })).resources.data ?? {};
    expect(error).toMatchObject({ code: 'forbidden', message: expect.stringContaining('compute.disks.resize') });
    expect(sent(stage, 'POST', '/resize')).toHaveLength(1);
  });

  test("a label update that gets 412 reads again, and keeps the other writer's label", async () => {
    const stage = simulatedStage();
    const id = (await stage.apply({ data: disk({ labels: { a: 1 } }) }))('data');
    const { transport } = stage.pawl.runtime;
    const { body } = stage.simulator.google.resources.get(id) ?? {};
    stage.pawl.runtime.transport = (request) => {
      if (request.url.includes('setLabels'))
        Object.assign(body, { labels: { ...body.labels, theirs: 'x' }, labelFingerprint: 'bmV3' });
      return transport(request);
    };
    await stage.apply({ data: disk({ labels: { b: 2 } }) });
    expect(sent(stage, 'POST', '/setLabels').map(({ status }) => status)).toEqual([412, 200]);
    expect((await stage.resource('data')).outputs.labels).toEqual({ b: '2', theirs: 'x' });
  });
});

describe('operations', () => {
  test('a call whose outcome is unknown is repeated with the same request id', async () => {
    const stage = simulatedStage();
    await stage.apply({ data: disk() });
    stage.simulator.inject({ path: '/resize', status: 503, times: 1 });
    await stage.apply({ data: disk({ size: 11 }) });
    const ids = requestIds(sent(stage, 'POST', '/resize'));
    expect(ids).toEqual([expect.stringMatching(/^[-0-9a-f]{36}$/), ids[0]]);
  });

  test('a create whose answer is lost is found by its mark', async () => {
    const stage = simulatedStage();
    stage.simulator.inject({ method: 'POST', lose: 'cut', times: 1 });
    await stage.apply({ data: disk() });
    expect(sent(stage, 'POST', '/disks')).toHaveLength(1);
  });

  test("an operation's warning reaches the status", async () => {
    const stage = simulatedStage();
    await stage.apply({ data: disk({ image: DEBIAN, size: 20 }) });
    expect((await stage.resource('data')).warnings).toEqual([
      expect.stringContaining('DISK_SIZE_LARGER_THAN_IMAGE_SIZE'),
    ]);
  });

  test('an operation that has expired leaves the verdict to a read', async () => {
    const stage = simulatedStage();
    await begin(stage, { data: disk() });
    await stage.idOnceSent('data');
    stage.simulator.google.operations.clear();
    expectPhase(await stage.pawl.settle(stage.stack), 'ready');
  });
});
