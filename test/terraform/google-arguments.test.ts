// What the kinds take because Terraform projects commonly say it.

import { expect, test } from 'vitest';
import { attachment, disk, google, instance } from '../scenarios/google/stage.ts';
import { simulatedStage } from '../scenarios/google/venues.ts';

const ALLOW = { allow_delete: true };

test("an instance's attached_disk changes in place, outlives either end's replacement, and leaves others alone", async () => {
  const stage = simulatedStage();
  const on = (name: string, more = {}) => ({ source: `\${${name}.id}`, device_name: name, ...more });
  const stack = (attached_disk?: object[], box = {}, a = {}) => ({
    a: disk({ name: 'a', ...a }),
    b: disk({ name: 'b' }),
    c: disk({ name: 'c' }),
    box: instance({ attached_disk, ...box }),
    plug: attachment('box', 'c'),
  });
  const box = (await stage.apply(stack([on('a')])))('box');
  const settle = async (resources: Record<string, object>, ...devices: string[]) => {
    const { problems, refusals } = await stage.plan(resources, ALLOW);
    expect([...problems, ...refusals]).toEqual([]);
    await stage.apply(resources, ALLOW);
    expect(Object.keys(await stage.devicesOf(box)).sort()).toEqual(devices);
    await stage.expectNoChanges(resources);
  };
  expect(await stage.actions(stack([on('b'), on('a', { device_name: 'x' })]))).toMatchObject({ box: 'update' });
  await settle(stack([on('b'), on('a', { device_name: 'x' })]), 'b', 'c', 'x');
  await settle(stack([on('a'), on('b')], {}, { type: 'pd-ssd' }), 'a', 'b', 'c');
  const moved = [{ hostname: 'a.example.com' }, { type: 'pd-ssd' }];
  await settle(stack([on('a'), on('b')], ...moved), 'a', 'b', 'c');
  await settle(stack(undefined, ...moved), 'c');
  await settle(stack([on('b')], ...moved), 'b', 'c');
  await stage.destroy();
});

test('a cluster with deletion_protection stays until that is applied as false', async () => {
  const stage = simulatedStage();
  const k8s = (deletion_protection: boolean) => ({ k8s: google('cluster', { deletion_protection }) });
  await stage.apply(k8s(true));
  expect(JSON.stringify((await stage.plan({}, ALLOW)).problems)).toContain('deletion_protection');
  const changes = await stage.changesDuring(async () => {
    await stage.pawl.submit('pawl.stack.destroy', { stack: stage.stack });
    await stage.pawl.pass(600_000);
  });
  expect(changes).toEqual([]);
  await stage.apply(k8s(false));
  await stage.destroy();
});
