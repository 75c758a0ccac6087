import { describe, expect, it } from 'vitest';
import { deletionsIn } from '../../../shared/engine/plan/plan.ts';
import { allowing, box, compiled, startKeyed } from './compiled.ts';

const block_device = [{ source_type: 'blank', volume_size: 1, delete_on_termination: true }];
const stack = (user_data: string) => allowing(compiled([box({ block_device, user_data }, { createFirst: true })]));
const destroy = { stack: 'shop' };

/** A replacement that has failed at this call, so the old server and its disk are still there. */
async function interrupted(method: string) {
  const world = startKeyed();
  await world.pawl.apply(stack('one'));
  const [{ id }] = world.volumes();
  world.simulator.inject({ method, path: 'servers', times: 1, status: 403 });
  expect((await world.pawl.apply(stack('two'))).phase).toBe('failed');
  return { ...world, disk: id };
}

describe('the disk of a server that an earlier request left to be deleted', () => {
  it.each([
    ['an apply', 'DELETE', 'pawl.stack.apply', stack('two'), 'ready'],
    ['a destroy', 'DELETE', 'pawl.stack.destroy', destroy, 'destroyed'],
    ['a destroy with no successor', 'POST', 'pawl.stack.destroy', destroy, 'destroyed'],
  ])('is in the plan of %s, and goes', async (_, method, type, data, end) => {
    const { pawl, volumes, disk } = await interrupted(method);
    const plan = await pawl.plan(data, type);
    expect(plan.changes).toContainEqual(
      expect.objectContaining({ destroys_data: true, also_deletes: [{ kind: 'openstack.volume', id: disk }] }),
    );
    const { phase } = await pawl.request(type, { ...data, may_delete: deletionsIn(plan) });
    expect([phase, volumes().some(({ id }) => id === disk)]).toEqual([end, false]);
  });

  it('stays if the plan did not show it', async () => {
    const { pawl, volumes, disk } = await interrupted('DELETE');
    const { phase } = await pawl.apply({ ...stack('two'), may_delete: { 'box~old': [] } });
    expect([phase, volumes().some(({ id }) => id === disk)]).toEqual(['failed', true]);
  });
});
