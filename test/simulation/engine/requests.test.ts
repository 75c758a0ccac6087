import { describe, expect, it } from 'vitest';
import { deadLetters } from '../../../shared/engine/runtime/tables.ts';
import { mounted, phasesOf, refusalOf, stackOf, start, volume } from './stacks.ts';

const DAY = 86_400_000;

describe('events coming in', () => {
  const at = (pawl, offset: number) => ({ time: new Date(pawl.clock.now() + offset).toISOString() });

  it('ignores a repeat, also after later requests', async () => {
    const { pawl, volumes } = start();
    const event = JSON.stringify(pawl.event('pawl.stack.apply', stackOf({ data: volume() })));
    await Promise.all([pawl.publish(event), pawl.publish(event)]);
    await pawl.pass(5000);
    expect((await pawl.status('app')).revision).toBe(1);
    await pawl.destroy('app');
    await pawl.publish(event);
    await pawl.pass(5000);
    expect(await pawl.status('app')).toMatchObject({ phase: 'destroyed', revision: 2 });
    expect(volumes()).toEqual([]);
    expect(pawl.events.filter(({ type }) => type === 'pawl.request.rejected')).toEqual([]);
  });

  it('tells apart the same id from two sources', async () => {
    const { pawl } = start();
    await pawl.request('pawl.stack.apply', stackOf({}), { id: 'same', source: 'a' });
    expect((await pawl.request('pawl.stack.apply', stackOf({}), { id: 'same', source: 'b' })).revision).toBe(2);
  });

  it('rejects an apply that its destroy overtook, even after everything else was pruned', async () => {
    const { pawl, volumes, types } = start();
    const early = at(pawl, -1000);
    await pawl.destroy('app');
    await pawl.pass(60 * DAY);
    expect(pawl.store.state.map(({ key }) => key.partition).sort()).toEqual(['revisions/app', 'settings', 'stacks']);
    expect(await refusalOf(pawl.submit('pawl.stack.apply', stackOf({ data: volume() }), early))).toEqual([
      'stale_event',
    ]);
    expect(types()).toContain('pawl.request.rejected');
    expect(volumes()).toEqual([]);
  });

  it('orders events for each resource apart, and remembers a deleted one', async () => {
    const { pawl } = start();
    const early = at(pawl, -1000);
    const apply = (name: string, attributes?: object) =>
      pawl.request('pawl.resource.apply', { stack: 'app', name, ...volume() }, attributes);
    await pawl.request('pawl.resource.delete', { stack: 'app', name: 'a' });
    await apply('b', early);
    await apply('c');
    expect(await refusalOf(apply('a', early))).toEqual(['stale_event']);
    expect(phasesOf(await pawl.status('app'))).toEqual({ b: 'ready', c: 'ready' });
  });

  it('rejects a time far ahead, and a revision that has passed', async () => {
    const { pawl } = start();
    expect(await refusalOf(pawl.submit('pawl.stack.apply', stackOf({}), at(pawl, 360_000)))).toEqual(['future_event']);
    await pawl.apply(stackOf({}, { if_revision: 0 }));
    expect(await refusalOf(pawl.apply(stackOf({}, { if_revision: 0 })))).toEqual(['revision_mismatch']);
  });

  it('keeps what it cannot read as a dead letter, whole, and goes on', async () => {
    const { pawl } = start();
    const huge = 'é'.repeat(120_000);
    await pawl.publish(huge);
    pawl.queue.sendText('poll', '{"format":3,"stack":"app"}');
    expect((await pawl.apply(stackOf({ data: volume() }))).phase).toBe('ready');
    const kept = await deadLetters(pawl.runtime).all();
    expect(kept.flatMap(({ queue, body }) => (queue === 'intake' ? body : [])).join('')).toBe(huge);
    expect(kept.find(({ queue }) => queue === 'poll')?.reason).toMatch(/format 3.*Upgrade/);
  });

  it('fails the resource whose message was given up on', async () => {
    const { pawl } = start();
    const { deliver } = pawl;
    pawl.deliver = async (message) => {
      if (message.queue !== 'create') return deliver(message);
      await pawl.queue.send([
        {
          queue: 'dead-letter',
          message: { format: 2, type: 'dead-letter', queue: 'create', body: message.body, reason: 'a bug' },
        },
      ]);
    };
    const status = await pawl.apply(stackOf({ data: volume() }));
    expect(status.resources.data?.error).toMatchObject({
      code: 'dead_letter',
      message: expect.stringContaining('a bug'),
    });
    pawl.deliver = deliver;
    expect((await pawl.apply(stackOf({ data: volume() }))).phase).toBe('ready');
  });
});

describe('requests for one resource', () => {
  it('leaves the others alone, drift and all', async () => {
    const { pawl, other, volumes } = start();
    const { resources } = await pawl.apply(stackOf({ a: volume() }));
    other('DELETE', 'cinder', `/volumes/${resources.a?.id}`);
    await pawl.request('pawl.resource.apply', { stack: 'app', name: 'b', ...volume() });
    expect(volumes().map(({ name }) => name)).toEqual(['app-b']);
  });

  it('builds a stack from many events at once', async () => {
    const { pawl, volumes } = start();
    for (let at = 0; at < 40; at++) {
      await pawl.publish(
        JSON.stringify(pawl.event('pawl.resource.apply', { stack: 'app', name: `v${at}`, ...volume() })),
      );
    }
    await pawl.pass(10_000);
    expect(await pawl.status('app')).toMatchObject({ phase: 'ready', revision: 40 });
    expect(volumes()).toHaveLength(40);
  });

  it('refuses a reference to nothing, and a cycle', async () => {
    const { pawl } = start();
    await pawl.apply(stackOf({ a: volume(), b: volume({ description: '${a.id}' }) }));
    const apply = (description: string) =>
      pawl.submit('pawl.resource.apply', { stack: 'app', name: 'a', ...volume({ description }) });
    expect(await refusalOf(apply('${c.id}'))).toEqual(['not_found']);
    expect(await refusalOf(apply('${b.id}'))).toEqual(['invalid']);
    expect(await refusalOf(pawl.submit('pawl.resource.delete', { stack: 'app', name: 'a' }))).toEqual(['in_use']);
  });

  it('takes the attachment along when its volume is detached or deleted', async () => {
    const { pawl, volumes, servers } = start();
    await pawl.apply(stackOf(mounted()));
    const detached = await pawl.request('pawl.resource.detach', { stack: 'app', name: 'data' });
    expect(phasesOf(detached)).toEqual({ box: 'ready', data: 'ready', plug: 'deleted' });
    expect(detached.resources.data?.outputs.attachment).toEqual([]);
    const { resources } = await pawl.apply(stackOf(mounted()));
    expect(resources.data?.outputs.attachment).toMatchObject([{ instance_id: resources.box?.id }]);

    const deleted = await pawl.request('pawl.resource.delete', { kind: 'openstack.volume', id: resources.data?.id });
    expect(phasesOf(deleted)).toEqual({ box: 'ready', data: 'deleted', plug: 'deleted' });
    expect([volumes().length, servers().length]).toEqual([0, 1]);
  });
});

describe('events going out', () => {
  it('names the request, and carries the status with its outputs', async () => {
    const { pawl } = start();
    const manifest = stackOf({ data: volume() }, { outputs: { size: '${data.size}', text: 'id ${data.id}' } });
    const status = await pawl.request('pawl.stack.apply', manifest, { id: 'mine' });
    expect(status.outputs).toEqual({ size: 1, text: `id ${status.resources.data?.id}` });
    expect(pawl.events).toMatchObject([
      { type: 'pawl.resource.ready', data: { stack: 'app', name: 'data', phase: 'ready', request: { id: 'mine' } } },
      { type: 'pawl.stack.ready', data: { ...status, request: { id: 'mine' } } },
    ]);
  });

  it('sums up a large stack, and stores no item that grows with it', async () => {
    const { pawl } = start();
    await pawl.apply(stackOf({ data: volume({}, { count: 600 }) }));
    const event = pawl.events.find(({ type }) => type === 'pawl.stack.ready');
    expect(event?.data).toMatchObject({ summary: { ready: 600 }, resources: {} });
    expect(Math.max(...pawl.store.items.map(({ body }) => body.length))).toBeLessThan(100_000);
    expect(pawl.store.partitions.get('stacks')?.get('app')?.body.length).toBeLessThan(2000);
  });
});
