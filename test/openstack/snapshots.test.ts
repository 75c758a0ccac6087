import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { withSnapshots } from '../../shared/jobs/snapshots/status.ts';
import { Witness } from '../scenarios/openstack/witness.ts';
import { RealPawl } from '../support/pawl.ts';

test.skipIf(!process.env.OS_CLOUD)(
  'a schedule prunes, keeps what was restored, and leaves with its volume',
  async () => {
    const stack = `pawl-test-${randomBytes(4).toString('hex')}`;
    const pawl = await RealPawl.open(
      Object.fromEntries(Object.entries(process.env).filter(([name]) => /^(OS_|HOME$)/.test(name))),
    );
    onTestFinished(async () => {
      await pawl.destroy(stack);
      await pawl.close();
    }, 480_000);
    const witness = new Witness(pawl.runtime);
    // The worker's clock skips to each period, so that the test need not wait for one.
    let skippedMs = 0;
    pawl.runtime.clock.now = () => Date.now() + skippedMs;
    const shown = async () => (await withSnapshots(pawl.runtime, await pawl.status(stack))).resources.data.snapshots;
    const next = async () => {
      const { items, next_at } = await shown();
      const known = items.filter(({ phase }) => phase === 'ready').map(({ id }) => id);
      if (known.length > 0) skippedMs += Math.max(0, Date.parse(next_at) - pawl.runtime.clock.now());
      return pawl.until(async () => {
        const now = await shown();
        const isSettled = now.items.every(({ phase }) => phase === 'ready') && now.next_at > next_at;
        return isSettled && !known.includes(now.items[0].id) ? now.items.map(({ id }) => id) : undefined;
      });
    };

    const data = { kind: 'openstack.volume', spec: { size: 1 }, snapshots: { every: '10m', keep: 1 } };
    const { id } = (await pawl.apply({ stack, resources: { data } })).resources.data;
    const inCloud = async () =>
      (await witness.list('volume', '/snapshots', 'snapshots', { volume_id: id })).map((it) => it.id).sort();
    const [first] = await next();
    const restored = { kind: 'openstack.volume', spec: { size: 1, snapshot_id: first } };
    expect((await pawl.apply({ stack, resources: { data, restored } })).phase).toBe('ready');
    const [second] = await next();
    const [third] = await next();
    expect(new Set([first, second, third]).size).toBe(3);
    expect(await inCloud()).toEqual([first, third].sort());

    const { changes, problems } = await pawl.plan({ stack }, 'pawl.stack.destroy');
    expect([changes.flatMap(({ also_deletes = [] }) => also_deletes.map((it) => it.id)), problems]).toEqual([
      [first, third],
      [],
    ]);
    expect((await pawl.destroy(stack)).phase).toBe('destroyed');
    expect([await inCloud(), await witness.volume(id)]).toEqual([[], undefined]);
  },
);
