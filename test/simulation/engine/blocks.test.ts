import { describe, expect, it, vi } from 'vitest';
import { stacks } from '../../../shared/engine/runtime/tables.ts';
import { readRevision } from '../../../shared/engine/stack/revisions.ts';
import { meter } from '../../bench/scale/stacks.ts';
import { seeded } from '../../support/memory.ts';
import { IMAGE } from '../chaos/fragments.ts';
import { mount, refusalOf, server, stackOf, start, volume } from './stacks.ts';

const MINUTE = 60_000;
const block = (name: string, count: number, more = {}, spec = {}) =>
  volume({ name: `${name}\${index}`, ...spec }, { count, ...more });
/** More than one group's worth of `a`, for which each `b` waits. */
const layers = (a = 40, b = 3, spec = {}, depends_on: unknown = ['a']) =>
  stackOf({ a: block('a', a, {}, spec), b: block('b', b, { depends_on }) }, { allow_delete: true });
const oneByOne = (count: number) => Array.from({ length: count }, (_, n) => `a[${n}]`);

function watched() {
  const rig = start();
  const { pawl, simulator, volumes } = rig;
  const effects: string[] = [];
  simulator.onEffect(({ action, resource }) => void effects.push(`${action} ${resource.name}`));
  const idOf = (name: string) => volumes().find((it) => it.name === name).id;
  /** Runs a request while `slow` cannot be deleted, and gives the `a`s that were deleted meanwhile. */
  const whileHeld = async (slow: string, type: string, data: object) => {
    const release = simulator.hold('volume_delete', idOf(slow));
    effects.length = 0;
    await pawl.submit(type, data);
    await pawl.pass(MINUTE);
    const early = effects.filter((it) => it.startsWith('delete a'));
    release();
    return early;
  };
  const desiredStates = async () => readRevision(pawl.runtime, (await stacks(pawl.runtime).get('app')).value);
  return { ...rig, effects, idOf, whileHeld, desiredStates };
}

describe('depending on a whole block', () => {
  it('costs what as many independent resources cost', async () => {
    const costOf = async (depends_on: string[]) => {
      const { pawl } = start();
      const used = meter(pawl.runtime);
      const run = async (type: string, data: object, verdict: string) => {
        pawl.events.length = 0;
        await pawl.publish(JSON.stringify(pawl.event(type, data)));
        await pawl.until(() => pawl.events.some((it) => it.type === verdict));
      };
      await run('pawl.stack.apply', layers(100, 90, {}, depends_on), 'pawl.stack.ready');
      const edges = pawl.store.items.filter(({ key }) => key.partition.startsWith('dependents/')).length;
      await run('pawl.stack.apply', layers(100, 90, {}, depends_on), 'pawl.stack.ready');
      await run('pawl.stack.destroy', { stack: 'app' }, 'pawl.stack.destroyed');
      return { ...used, edges };
    };
    const [alone, waiting] = [await costOf([]), await costOf(['a'])];
    expect(waiting.edges).toBeLessThan(200);
    for (const what of ['steps', 'storeItems', 'storeBytes']) expect(waiting[what] / alone[what], what).toBeLessThan(2);
  });

  it('is planned for the largest stack, whose limit counts resources alone', async () => {
    const { pawl, simulator } = start();
    Object.assign(simulator.openstack.cinder.quota, { volumes: -1, gigabytes: -1 });
    const { changes, refusals } = await pawl.plan(layers(2500, 2500));
    expect([changes.length, refusals]).toEqual([5000, []]);
  });

  it('waits for every instance on the way up, and is waited for on the way down', async () => {
    const { pawl, simulator, volumes, whileHeld } = watched();
    const releases = [];
    simulator.onEffect(({ action, resource, id }) => {
      if (action === 'create' && resource.name === 'a35') releases.push(simulator.hold('volume_create', id));
    });
    await pawl.submit('pawl.stack.apply', layers());
    await pawl.pass(MINUTE);
    expect(volumes()).toHaveLength(40);
    releases[0]();
    expect([(await pawl.settle('app')).phase, volumes().length]).toEqual(['ready', 43]);

    expect(await whileHeld('b1', 'pawl.stack.destroy', { stack: 'app' })).toEqual([]);
    expect([(await pawl.settle('app')).phase, volumes()]).toEqual(['destroyed', []]);
  });

  it('shows nothing but the resources', async () => {
    const { pawl } = watched();
    const plan = await pawl.plan(layers());
    const status = await pawl.apply(layers());
    const [again, history] = [await pawl.plan(layers()), await pawl.history('app')];
    const leaving = await pawl.plan({ stack: 'app' }, 'pawl.stack.destroy');
    await pawl.destroy('app');
    expect([plan, again, leaving].map(({ changes }) => changes.length)).toEqual([43, 0, 43]);
    expect(Object.keys(status.resources)).toHaveLength(43);
    expect(history.filter(({ resource }) => resource?.includes('*'))).toEqual([]);
    expect(JSON.stringify([plan, leaving, status, pawl.events])).not.toMatch(/\[\*\]|pawl\.group/);
  });

  it('names the instance that failed, and goes on once that is mended', async () => {
    const { pawl, simulator } = watched();
    simulator.openstack.cinder.quota.volumes = 39;
    const failed = await pawl.apply(layers());
    const [name] = Object.entries(failed.resources).find(([, { phase }]) => phase === 'failed');
    expect(failed.resources['b[0]'].error.message).toBe(`It needs ${name}, which is failed`);
    simulator.openstack.cinder.quota.volumes = 100;
    expect((await pawl.apply(layers())).phase).toBe('ready');
  });

  it('does not look for what the block is yet to make', async () => {
    const found = { kind: 'openstack.volume', lookup: { name: 'a39' }, depends_on: ['a'] };
    expect((await start().pawl.plan(stackOf({ a: block('a', 40), found }))).problems).toEqual([]);
  });

  it('cannot close a cycle, nor be written as a kind', async () => {
    const { pawl } = watched();
    const cyclic = stackOf({ a: block('a', 40, { depends_on: ['b'] }), b: volume({}, { depends_on: ['a'] }) });
    await expect(pawl.plan(cyclic)).rejects.toThrow('a[0] -> b -> a[0]');
    await expect(pawl.plan(stackOf({ g: { kind: 'pawl.group', lookup: {}, all: true } }))).rejects.toThrow(
      'Unknown kind',
    );
    await pawl.apply(layers());
    for (const [name, need] of [
      ['a[3]', 'b[0]'],
      ['a[40]', 'b[0]'],
      ['a[40]', 'a'],
    ]) {
      const data = { stack: 'app', name, ...volume({}, { depends_on: [need] }) };
      expect(await refusalOf(pawl.submit('pawl.resource.apply', data))).toEqual(['invalid']);
    }
  });
});

describe('a change to the block', () => {
  const REPLACED = { image_id: IMAGE };

  it.each([
    ['as it was', layers(), layers(40, 3, REPLACED)],
    ['while it grows', layers(), layers(45, 3, REPLACED)],
    ['while it becomes small', layers(), layers(4, 3, REPLACED)],
    ['while it becomes large', layers(4), layers(40, 3, REPLACED)],
    ['that was stored with an edge to each', layers(40, 3, {}, oneByOne(40)), layers(40, 3, REPLACED)],
    ['that is needed one by one', layers(40, 3, {}, oneByOne(40)), layers(40, 3, REPLACED, oneByOne(40))],
    ['that is then needed one by one', layers(), layers(40, 3, REPLACED, oneByOne(40))],
  ])('replaces the instances %s, and keeps the dependents', async (_, before, after) => {
    const { pawl, idOf, whileHeld, volumes } = watched();
    await pawl.apply(before);
    const [a, b, began] = [idOf('a0'), idOf('b0'), pawl.clock.now()];
    expect((await pawl.apply(after)).phase).toBe('ready');
    expect([idOf('a0') === a, idOf('b0') === b]).toEqual([false, true]);
    // On the virtual clock: no step waited for a lost nudge.
    expect(pawl.clock.now() - began).toBeLessThan(20_000);
    expect(await whileHeld('b1', 'pawl.stack.destroy', { stack: 'app' })).toEqual([]);
    expect([(await pawl.settle('app')).phase, volumes()]).toEqual(['destroyed', []]);
  });

  it.each([
    ['removes', layers(38, 2), 40],
    ['replaces', layers(40, 2, REPLACED), 42],
  ])('%s no instance before a dependent that goes with it', async (_, after, left) => {
    const { pawl, whileHeld, volumes } = watched();
    await pawl.apply(layers());
    expect(await whileHeld('b2', 'pawl.stack.apply', after)).toEqual([]);
    expect([(await pawl.settle('app')).phase, volumes().length]).toEqual(['ready', left]);
  });

  it.each([1, 2, 3])('keeps the order when messages are lost or doubled (seed %i)', async (seed) => {
    const { pawl, simulator, volumes } = watched();
    const [random, deliver] = [seeded(seed), pawl.deliver];
    pawl.deliver = async (message) => {
      if (message.queue === 'intake' || random() > 0.2) await deliver(message);
      if (random() < 0.2) await deliver(message);
    };
    let last = 'b4';
    const early: string[] = [];
    simulator.onEffect(({ action, resource: { name } }) => {
      if (action === 'delete' && name.startsWith('a') && volumes().some((it) => it.name === last)) early.push(name);
    });
    expect((await pawl.apply(layers(35, 5))).phase).toBe('ready');
    expect((await pawl.apply(layers(33, 4, REPLACED))).phase).toBe('ready');
    last = 'b0';
    expect([(await pawl.destroy('app')).phase, volumes(), early]).toEqual(['destroyed', [], []]);
  });

  it('keeps the order for a destroy after it failed half way', async () => {
    const { pawl, simulator, whileHeld, volumes } = watched();
    await pawl.apply(layers());
    simulator.openstack.cinder.quota.volumes = 43;
    expect((await pawl.apply(layers(41))).phase).toBe('failed');
    expect(await whileHeld('b1', 'pawl.stack.destroy', { stack: 'app' })).toEqual([]);
    expect([(await pawl.settle('app')).phase, volumes()]).toEqual(['destroyed', []]);
  });
});

it('does not read every instance that it refers to each time that one of them is done', async () => {
  const { pawl, simulator, idOf } = watched();
  const sized = (size: number) => layers(40, 1, { size }, '${a[*].id}');
  await pawl.apply(sized(1));
  const releases = Array.from({ length: 40 }, (_, n) => simulator.hold('volume_extend', idOf(`a${n}`)));
  await pawl.submit('pawl.stack.apply', sized(2));
  await pawl.pass(2000);
  const { deliver, store } = pawl;
  const reading = vi.spyOn(store, 'get');
  let reads = 0;
  pawl.deliver = async (message) => {
    if (!message.body.includes('b[0]')) return deliver(message);
    await new Promise(setImmediate);
    reading.mockClear();
    await deliver(message);
    reads += reading.mock.calls.length;
  };
  for (const [n, release] of releases.entries()) {
    release();
    await pawl.until(async () => (await pawl.status('app')).resources[`a[${n}]`].phase === 'ready');
  }
  expect((await pawl.settle('app')).phase).toBe('ready');
  expect(reads).toBeGreaterThan(40);
  expect(reads).toBeLessThan(40 * 20);
});

describe('a request for one resource', () => {
  const one = (name: string, more = {}, spec = {}) => ({ stack: 'app', name, ...volume({ name, ...spec }, more) });

  it('may depend on a block, and shares what its other dependents wait on', async () => {
    const { pawl, whileHeld, desiredStates } = watched();
    await pawl.apply(layers());
    const before = (await desiredStates()).length;
    expect((await pawl.request('pawl.resource.apply', one('c', { depends_on: ['a'] }))).phase).toBe('ready');
    expect(await desiredStates()).toHaveLength(before + 1);
    expect(await whileHeld('c', 'pawl.stack.destroy', { stack: 'app' })).toEqual([]);
  });

  it('replaces an instance under its dependents', async () => {
    const { pawl, idOf } = watched();
    await pawl.apply(layers());
    const old = idOf('a3');
    const data = one('a[3]', { allow_delete: true }, { image_id: IMAGE });
    const status = await pawl.request('pawl.resource.apply', data);
    expect([status.phase, status.resources['a[3]'].id === old]).toEqual(['ready', false]);
  });

  it('deletes an instance only once nothing depends on its block', async () => {
    const { pawl, volumes } = watched();
    await pawl.apply(layers(40, 1));
    const remove = (name: string) => pawl.request('pawl.resource.delete', { stack: 'app', name });
    await expect(remove('a[3]')).rejects.toThrow('a[3] is needed by b[0].');
    await remove('b[0]');
    expect([(await remove('a[3]')).phase, volumes().length]).toEqual(['ready', 39]);
  });

  it("takes along no link that only waits for the instance's block", async () => {
    const { pawl } = watched();
    const plug = { ...mount('box', 'a[0]'), depends_on: ['a'] };
    await pawl.apply(stackOf({ a: block('a', 12), box: server(), plug }));
    expect(await refusalOf(pawl.submit('pawl.resource.delete', { stack: 'app', name: 'a[3]' }))).toEqual(['in_use']);
  });
});
