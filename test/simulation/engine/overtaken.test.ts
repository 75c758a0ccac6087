import { describe, expect, it, vi } from 'vitest';
import { intake } from '../../../functions/intake.ts';
import { server, stackOf, start, volume } from './stacks.ts';

const block_device = [{ source_type: 'volume', uuid: '${cargo.id}', delete_on_termination: true }];
const bare = stackOf({ box: server(), cargo: volume() });
const laden = stackOf({ box: server({ block_device }), cargo: volume() });

describe('an apply that overtakes', () => {
  it.each([
    ['an attach', bare, laden, 0],
    ['a detach', laden, bare, 1],
  ])('%s of a block device undoes it', async (_, first, second, disks) => {
    const { pawl, servers, changes } = start();
    await pawl.apply(first);
    const before = changes().length;
    await pawl.submit('pawl.stack.apply', second);
    await pawl.until(() =>
      changes()
        .slice(before)
        .some(({ method }) => method !== 'PUT'),
    );
    expect((await pawl.apply(first)).phase).toBe('ready');
    expect(servers()[0].disks).toHaveLength(disks);
  });

  it('a create that lands late keeps the volume that the duplicate would take along', async () => {
    const { pawl, simulator, servers, volumes } = start();
    simulator.inject({ method: 'POST', path: 'servers', times: 1, landsAfterMs: 300_000 });
    await pawl.submit('pawl.stack.apply', laden);
    await pawl.pass(15_000);
    const { resources } = await pawl.apply(bare);
    await pawl.pass(1_800_000);
    expect(simulator.calls.filter(({ method }) => method === 'DELETE')).toHaveLength(1);
    expect(servers().map(({ id }) => id)).toEqual([resources.box.id]);
    expect(volumes().map(({ id }) => id)).toEqual([resources.cargo.id]);
  });

  it('a request that has not reached its records yet counts what that will make', async () => {
    const { pawl } = start();
    const stack = stackOf({ cargo: volume() });
    await pawl.apply(stack);
    await pawl.destroy('app');
    const { store } = pawl.runtime;
    const put = store.put.bind(store);
    vi.spyOn(store, 'put').mockImplementation((key, ...rest) =>
      key.partition === 'resources/app' ? Promise.reject(new Error('killed')) : put(key, ...rest),
    );
    const body = JSON.stringify(pawl.event('pawl.stack.apply', stack));
    await expect(intake(pawl.runtime, { id: 'again', body, queuedAt: pawl.runtime.clock.now() })).rejects.toThrow(
      'killed',
    );

    const { changes, refusals } = await pawl.plan(stackOf({ other: volume() }));
    expect(changes).toContainEqual(
      expect.objectContaining({ resource: 'cargo', action: 'delete', destroys_data: true }),
    );
    expect(refusals).toMatchObject([{ code: 'delete_not_allowed' }]);
  });

  it("a server's delete does not call the volume ready that goes with it", async () => {
    const { pawl, volumes, changes } = start({ delays: { scale: 20 } });
    await pawl.apply(laden);
    await pawl.submit('pawl.stack.destroy', { stack: 'app' });
    await pawl.until(() => changes().some(({ method }) => method === 'DELETE'));
    const { phase, resources } = await pawl.apply(laden);
    expect([phase, volumes().map(({ id }) => id)]).toEqual(['ready', [resources.cargo.id]]);
  });

  it.each([
    ['lands late', { landsAfterMs: 20_000 }, false],
    ['never lands', { status: 502 }, true],
  ])("a server's delete that %s ends with the server and its volume", async (_, fault, isKept) => {
    const { pawl, simulator, servers, volumes } = start();
    const before = await pawl.apply(laden);
    simulator.inject({ method: 'DELETE', path: 'servers', times: 1, ...fault });
    await pawl.submit('pawl.stack.destroy', { stack: 'app' });
    await pawl.until(async () => (await pawl.history('app')).some(({ note }) => note.includes('outcome unknown')));
    const { phase, resources } = await pawl.apply(laden);
    await pawl.pass(60_000);
    expect([phase, resources.cargo.id === before.resources.cargo.id]).toEqual(['ready', isKept]);
    expect([...servers(), ...volumes()].map(({ id }) => id)).toEqual([resources.box.id, resources.cargo.id]);
  });
});
