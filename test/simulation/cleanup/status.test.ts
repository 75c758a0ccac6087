import { describe, expect, test } from 'vitest';
import { historyLines } from '../../../cli/views/timeline.ts';
import { outsider } from '../../../infra/simulator/openstack/outsider.ts';
import { resources } from '../../../shared/engine/runtime/tables.ts';
import { listStacks, stackHistory } from '../../../shared/engine/stack/status.ts';
import { cliRig } from '../../support/cli-rig.ts';
import { DAY, HOUR, MINUTE, Rig, SERVER, volume } from './rig.ts';

const mount = { kind: 'openstack.volume_attachment', spec: { instance_id: '${box.id}', volume_id: '${data.id}' } };
const web = { stack: 'web', resources: { box: SERVER, data: volume(), mount }, outputs: { server: '${box.id}' } };
const named = (name: string) => ({ stack: 'web', name });

describe('a stack that lacks part of its manifest', () => {
  test.each([
    ['delete', 'box', ['box', 'mount'], ['server']],
    ['detach', 'data', ['mount'], undefined],
    ['forget', 'mount', ['mount'], undefined],
  ])('after a %s of %s says so, until it is applied', async (verb, name, incomplete, outputs) => {
    const rig = new Rig();
    await rig.apply(web);
    const status = await rig.request(`pawl.resource.${verb}`, named(name));
    expect([status.incomplete, status.missing_outputs]).toEqual([incomplete, outputs]);
    expect(rig.told('stack.ready').at(-1)?.data.incomplete).toEqual(incomplete);
    const { incomplete: after } = await rig.apply({ ...web, resources: { box: SERVER, data: volume() } });
    expect(after).toBeUndefined();
  });

  test('still says so when the records are pruned and the history has moved on', async () => {
    const rig = new Rig();
    await rig.apply(web);
    await rig.request('pawl.resource.delete', named('box'));
    await rig.pass(8 * DAY);
    for (let round = 0; round < 25; round++)
      await rig.request('pawl.resource.apply', { ...named('data'), ...volume() });
    expect(await listStacks(rig.runtime)).toMatchObject([{ incomplete: ['box', 'mount'] }]);
    expect((await rig.request('pawl.resource.apply', { ...named('box'), ...SERVER })).incomplete).toEqual(['mount']);
  });

  test.each([true, false])('lacks nothing that no manifest had (with a manifest: %s)', async (hasManifest) => {
    const rig = new Rig();
    if (hasManifest) await rig.apply(web);
    await rig.request('pawl.resource.apply', { ...named('extra'), ...volume() });
    await rig.request('pawl.resource.delete', named('extra'));
    expect((await rig.request('pawl.resource.delete', named('never'))).incomplete).toBeUndefined();
  });
});

describe('drift', () => {
  test.each([{}, { dry_run: true }])('that a sweep with %j found is shown until it is gone', async (options) => {
    const rig = new Rig();
    const manifest = { stack: 'web', drift: 'report', resources: { data: volume({ metadata: { tier: 'gold' } }) } };
    const id = (await rig.apply(manifest)).resources.data.id ?? '';
    const driftTo = async (tier: string) => {
      rig.setMetadata(id, { tier });
      await rig.sweep(options);
      return (await rig.status('web')).drifted;
    };
    expect(await driftTo('tin')).toMatchObject({ total: 1, resources: { data: 'differs in metadata' } });
    expect(await driftTo('gold')).toBeUndefined();
    await driftTo('tin');
    expect((await rig.request('pawl.resource.apply', { ...named('more'), ...volume() })).drifted?.total).toBe(1);
    expect((await rig.apply({ ...manifest, allow_delete: true })).drifted).toBeUndefined();
  });

  test.each([
    ['volume', volume(), 'cinder', '/volumes'],
    ['server', SERVER, 'nova', '/servers'],
  ])('is not mended by making a deleted %s anew', async (_, data, service, path) => {
    const rig = new Rig();
    const manifest = { stack: 'web', drift: 'mend', resources: { data } };
    rig.other('DELETE', service, `${path}/${(await rig.apply(manifest)).resources.data.id}`);
    await rig.tick(4 * HOUR);
    expect(rig.told('stack.drifted').map(({ data }) => data)).toMatchObject([
      { mending: false, reason: expect.stringMatching(/data.*apply/i) },
    ]);
    expect(await rig.status('web')).toMatchObject({ revision: 1, drifted: { resources: { data: 'is gone' } } });
    expect([rig.told('request.rejected'), rig.volumes, rig.simulator.openstack.nova.servers.size]).toEqual([[], [], 0]);
    expect((await rig.apply(manifest)).phase).toBe('ready');
  });
});

describe('an output that repeats a secret', () => {
  const SECRET = 'correct horse battery';
  const env = { PAWL_SECRET_KEY: SECRET };
  const data = volume({ metadata: { key: '${secret.KEY}' } });

  test('is shown as hidden, of a resource, a lookup and a stack', async () => {
    const rig = new Rig({ env });
    const outputs = { all: '${data.metadata}', one: 'is ${data.metadata.key}', size: '${data.size}' };
    const status = await rig.apply({ stack: 'web', resources: { data }, outputs });
    expect(status.outputs).toEqual({ all: '(hidden)', one: '(hidden)', size: 1 });
    expect([status.missing_outputs, status.resources.data.outputs.metadata]).toEqual([undefined, '(hidden)']);
    const found = { kind: 'openstack.volume', lookup: { id: status.resources.data.id } };
    const other = await rig.apply({ stack: 'other', resources: { found } });
    expect(other.resources.found.outputs.metadata).toBe('(hidden)');
    expect(JSON.stringify([status, other, rig.events])).not.toContain('$hidden');
    expect(JSON.stringify([rig.store.items, rig.events, rig.logs])).not.toContain(SECRET);
  });

  test.each([
    ['its field', { description: '${secret.KEY}' }, '${data.description}'],
    ['another field', { description: '${secret.KEY}', name: `not ${SECRET}` }, '${data.name}'],
  ])('in %s is no value for another resource', async (_, spec, description) => {
    const rig = new Rig({ env });
    const status = await rig.apply({ stack: 'web', resources: { data: volume(spec), copy: volume({ description }) } });
    expect([status.resources.copy.phase, rig.volumes.length]).toEqual(['failed', 1]);
  });
});

describe('history', () => {
  test('gives an extension a line of its own, and leaves the time that the apply took', async () => {
    const rig = new Rig();
    await rig.apply({ ...web, ttl: '8h' });
    const shown = async () =>
      historyLines((await rig.history('web')) ?? [], { now: rig.clock.now(), width: 100, steps: false });
    const before = await shown();
    await rig.pass(10 * MINUTE);
    await rig.submit('pawl.stack.extend', { stack: 'web', by: '2h' }, { actor: 'ada' });
    const after = await shown();
    expect(after.slice(0, before.length)).toEqual(before);
    expect(JSON.stringify(after.at(-1))).toMatch(/pawl\.stack\.extend.*until.*by ada/);
  });

  test('and status leave out the helper that stands for a block', async () => {
    const rig = new Rig();
    await rig.apply(web);
    const table = resources(rig.runtime, 'web');
    const { value } = (await table.get('data')) ?? expect.unreachable();
    await table.put('all', { ...value, desired: { ...value.desired, kind: 'pawl.group', name: 'all' } }, undefined);
    expect(Object.keys((await rig.status('web')).resources)).toEqual(['box', 'data', 'mount']);
    expect((await stackHistory(rig.runtime, 'web'))?.map(({ resource }) => resource)).not.toContain('all');
  });
});

test('pawl status calls neither an incomplete nor a drifted stack ready', async () => {
  const { pawl, apply, simulator } = await cliRig();
  const { resources } = await apply({ box: SERVER, data: volume() }, { drift: 'report', outputs: web.outputs });
  await pawl('delete', 'openstack.server', resources.box.id, '--yes');
  expect((await pawl('status')).stdout).toMatch(/^! web +incomplete /m);
  expect((await pawl('status', 'web')).stdout).toMatch(/lacks box.*server +\(missing\)/s);
  outsider(simulator)('DELETE', 'cinder', `/volumes/${resources.data.id}`);
  await pawl('sweep');
  expect((await pawl('status')).stdout).toMatch(/^! web +incomplete, drifted /m);
  expect((await pawl('status', 'web')).stdout).toMatch(/! data +drifted.*is gone/s);
});
