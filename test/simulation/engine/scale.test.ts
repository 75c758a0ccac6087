import { describe, expect, it } from 'vitest';
import { fan, meter, plain, spread } from '../../bench/scale/stacks.ts';
import { mount, refusalOf, server, stackOf, start, volume } from './stacks.ts';

const DAY = 86_400_000;

/** Applies and destroys, and gives what that asked of the store and the queue for each resource. */
async function costOfEach(manifests: { stack: string }[]) {
  const { pawl, volumes } = start();
  const used = meter(pawl.runtime);
  // It reads no record, so only the functions are counted.
  const announced = (type: string) =>
    pawl.until(() => pawl.events.filter((it) => it.type === type).length === manifests.length);
  for (const manifest of manifests) await pawl.publish(JSON.stringify(pawl.event('pawl.stack.apply', manifest)));
  await announced('pawl.stack.ready');
  const count = volumes().length;
  for (const { stack } of manifests) await pawl.publish(JSON.stringify(pawl.event('pawl.stack.destroy', { stack })));
  await announced('pawl.stack.destroyed');
  return Object.entries(used).map(([what, amount]) => [what, amount / count] as const);
}

describe('store traffic and steps for each resource', () => {
  it.each([
    ['stacks', spread(100), spread(300)],
    ['resources in one stack', [plain('app', 40)], [plain('app', 320)]],
    ['dependents of one resource', [fan(40)], [fan(320)]],
  ])('do not grow with the number of %s', async (_what, few, many) => {
    const before = new Map(await costOfEach(few));
    for (const [what, cost] of await costOfEach(many)) expect(cost / Number(before.get(what)), what).toBeLessThan(1.15);
  });
});

it('rolls a block at a cost for each node that does not grow with it', async () => {
  const costOf = async (count: number) => {
    const { pawl } = start();
    const block = (at: number) =>
      stackOf({
        node: { kind: 'builtin.terraform_data', spec: { triggers_replace: at }, count, rollout: { batch: 1 } },
      });
    await pawl.apply(block(1));
    const used = meter(pawl.runtime);
    await pawl.publish(JSON.stringify(pawl.event('pawl.stack.apply', block(2))));
    await pawl.until(() => pawl.events.filter(({ type }) => type === 'pawl.stack.ready').length === 2);
    return new Map(Object.entries(used).map(([what, amount]) => [what, amount / count]));
  };
  const few = await costOf(30);
  for (const [what, cost] of await costOf(240)) expect(cost / Number(few.get(what)), what).toBeLessThan(1.15);
});

describe('calls to the cloud', () => {
  it('are at most four for the whole life of each of 50 volumes', async () => {
    const { pawl, simulator } = start({ delays: { volume_create: 5000, volume_delete: 4000 } });
    await pawl.apply(plain('app', 50));
    await pawl.destroy('app');
    expect(simulator.calls.length).toBeGreaterThan(3 * 50);
    expect(simulator.calls.length).toBeLessThanOrEqual(4 * 50);
  });

  it('are not made by a resource that waits for its turn', async () => {
    const { pawl, simulator } = start();
    const release = simulator.hold('volume_attach');
    const plugs = { ...mount('box', 'data[index]'), count: 6 };
    await pawl.submit('pawl.stack.apply', stackOf({ box: server(), data: volume({}, { count: 6 }), plugs }));
    await pawl.pass(60_000);
    const probes = simulator.calls.filter(
      ({ path, status }) => path.includes('os-volume_attachments') && status === 404,
    );
    expect(probes).toHaveLength(6);
    release();
    expect((await pawl.settle('app')).phase).toBe('ready');
  });

  it('thin out while the cloud throttles, and the work is done when it stops', async () => {
    const { pawl, simulator, volumes } = start();
    const stop = simulator.inject({ path: '/volumes', status: 429 });
    await pawl.submit('pawl.stack.apply', plain('app', 20));
    const callsIn = async (ms: number) => {
      const before = simulator.calls.length;
      await pawl.pass(ms);
      return simulator.calls.length - before;
    };
    const [first, second] = [await callsIn(30_000), await callsIn(30_000)];
    expect(second).toBeGreaterThan(0);
    expect(second).toBeLessThanOrEqual(first / 2);
    expect(first + second).toBeLessThan(4 * 20);
    stop();
    expect([(await pawl.settle('app')).phase, volumes().length]).toEqual(['ready', 20]);
  });

  it('mostly keep within a rate limit whose 429 names no pause', async () => {
    const { pawl, simulator } = start();
    const { handle } = simulator;
    const seconds: number[] = [];
    let refused = 0;
    simulator.handle = (request) => {
      const second = Math.floor(pawl.runtime.clock.now() / 1000);
      if (seconds.push(second) - seconds.indexOf(second) <= 25) return handle(request);
      refused += 1;
      return { status: 429, headers: {}, body: '' };
    };
    expect((await pawl.apply(plain('app', 50))).phase).toBe('ready');
    await pawl.destroy('app');
    expect(refused).toBeGreaterThan(0);
    expect(refused / seconds.length).toBeLessThan(0.25);
  });
});

it('keeps one record of a destroyed stack, whatever its size', async () => {
  const left = async (dependents: number) => {
    const { pawl } = start();
    await pawl.apply(fan(dependents));
    await pawl.destroy('fan');
    await pawl.pass(31 * DAY);
    const items = pawl.store.state;
    const partitions = items.map(({ key }) => key.partition).sort();
    const bytes = items.reduce((sum, { body }) => sum + body.length, 0);
    const tooOld = { time: new Date(pawl.clock.now() - 32 * DAY).toISOString() };
    expect(await refusalOf(pawl.submit('pawl.stack.apply', fan(1), tooOld))).toEqual(['stale_event']);
    expect((await pawl.apply(fan(1))).phase).toBe('ready');
    return { partitions, bytes };
  };
  const [small, large] = [await left(2), await left(300)];
  expect(large.partitions).toEqual(small.partitions);
  expect(large.bytes).toBeLessThan(small.bytes + 100);
  expect(large.partitions.filter((it) => /^(resources|revisions|dependents|claims|receipts)/.test(it))).toEqual([]);
  expect(large.partitions).toContain('stacks');
});
